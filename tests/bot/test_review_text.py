"""The text of a game review."""

from bot.locales.catalogues import get_localizer
from bot.presentation import review_text
from gentle_rain.game import guide
from gentle_rain.game.review import BestMove, MoveEvaluation, Review, TurningPoint
from gentle_rain.game.rules import Bloom, Place
from gentle_rain.game.tiles import Lily

t = get_localizer("en")


def build_one_move_review(before, after, end):
    return Review((MoveEvaluation(Place((1, 0)), Place((1, 0)), before, after),), end, None, ())


def test_verdict_praises_good_choices_despite_unlucky_draws():
    assert review_text.format_verdict(t, build_one_move_review(14.5, 14, 8)).splitlines() == [
        "The choices were very good.",
        "The draws were unlucky.",
    ]


def test_verdict_attributes_lucky_score_to_draws():
    assert review_text.format_verdict(t, build_one_move_review(14.5, 7, 15)).splitlines() == [
        "There was more to find in this lake.",
        "The draws were lucky.",
    ]


def test_expected_scores_run_from_opening_to_final_score():
    assert review_text.list_expected_scores(build_one_move_review(14.5, 14, 8)) == [14.5, 8]
    assert review_text.list_expected_scores(Review((), 14.5, None, ())) == [14.5]


def test_get_new_tip_returns_each_tip_once():
    place, bloom = Place((1, 0)), Bloom((0, 0), Lily.RED)
    mistakes = [
        (place, guide.OpensNow(1)),
        (place, guide.SparesGap()),
        (place, guide.SetsUp(2, 9)),
        (place, guide.MoreColours(2, 1, Lily.RED)),
        (bloom, guide.KeepsBoth(1)),
        (bloom, guide.SetsUp(2, 9)),
        (bloom, guide.MoreColours(2, 1, Lily.RED)),
    ]
    points = [
        TurningPoint(n, move, move, 1, reason, None) for n, (move, reason) in enumerate(mistakes)
    ]
    *tips, repeated = (
        review_text.get_new_tip(t, Review((), 8, None, points), point) for point in points
    )
    assert all(tips) and repeated is None


def test_format_explanation_attributes_dead_gap_to_played_move():
    point = TurningPoint(0, Place((1, 0)), Place((0, 1)), 1, guide.SparesGap(), (1, 1))
    assert review_text.format_explanation(t, point, show_score=True, is_own_game=True) == (
        "**The guide's move** keeps the dashed gap open. "
        "**Your move** leaves no tile that fits there."
    )


def test_format_explanation_attributes_best_move_to_player():
    best = BestMove(0, Place((1, 0)), Place((0, 1)), 1, guide.OpensNow(1), (1, 0))
    assert review_text.format_explanation(t, best, show_score=False, is_own_game=True) == (
        "**Your move** is also the guide's choice.\n**Your move** opens more blossoms right now."
    )
