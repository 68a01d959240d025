"""Text for a review and the guide's reasons. It says "you" only if `is_own_game` is true."""

from typing import assert_never

from bot.locales.localizer import Localizer
from bot.locales.markup import join_lines
from bot.locales.names import format_colour
from bot.presentation import describe
from gentle_rain.game import guide, hint
from gentle_rain.game.lake import Cell
from gentle_rain.game.review import BestMove, Review, TurningPoint
from gentle_rain.game.rules import Bloom, Game, Move

Moment = BestMove | TurningPoint

FINE_COST = 2.0
"""A game whose choices cost at most this many points in total was very well played."""
FAIR_COST = 5.0
NOTABLE_LUCK = 1.5


def list_moments(review: Review) -> list[Moment]:
    """Return the moves that `review` highlights: the best move, if any, then the worst mistakes.

    The mistakes are in order of play. There are at most `MAX_TURNING_POINTS`, and each lost at
    least `MIN_TURNING_POINT_COST` (0.3) points of expected final score.
    """
    return [*([review.best] if review.best else []), *review.turning_points]


def replay_before_moment(game: Game, moment: Moment) -> Game:
    return Game.replay(game.order, game.moves[: moment.index])


def format_verdict(t: Localizer, review: Review) -> str:
    if review.cost <= FINE_COST:
        choices = t("The choices were very good.")
    elif review.cost <= FAIR_COST:
        choices = t("The choices were good, and there is a little more to find.")
    else:
        choices = t("There was more to find in this lake.")
    if review.luck >= NOTABLE_LUCK:
        return join_lines(choices, t("The draws were lucky."))
    return join_lines(
        choices, t("The draws were unlucky.") if review.luck <= -NOTABLE_LUCK else None
    )


def format_no_turning_point(t: Localizer, review: Review) -> str | None:
    return None if review.turning_points else t("No single move stands out as a missed chance.")


def format_breakdown(t: Localizer, game: Game, review: Review, *, is_own_game: bool) -> str:
    """Return lines that split a game's score into the initial expected score, choices and luck.

    The three rounded values add up to the total exactly. With `is_own_game`, the wording addresses
    the reader as the player.
    """
    start, cost, end = (round(points, 1) for points in (review.start, review.cost, review.end))
    if game.over:
        outcome = t("Score: **{points}**", points=game.score)
    else:
        outcome = t("Expected now: **{points}**", points=t.format_number(end, 1))
    choices, luck = _format_signed(t, -cost), _format_signed(t, end - start + cost)
    return join_lines(
        # Translators: the guide's average final score, from this game's first position.
        t("Expected at the start: {points}", points=t.format_number(start, 1)),
        t("Your choices: **{points}**", points=choices)
        if is_own_game
        else t("Choices: **{points}**", points=choices),
        t("Your luck: **{points}**", points=luck)
        if is_own_game
        else t("Luck: **{points}**", points=luck),
        outcome,
    )


def list_expected_scores(review: Review) -> list[float]:
    """Return the expected final score at the start of the game and after each move."""
    if not review.steps:
        return [review.start]
    return [review.start, *(step.after for step in review.steps[:-1]), review.end]


def describe_chart(t: Localizer, review: Review) -> str:
    """Return the alt text for the chart of expected scores in `review`.

    It lists the expected final score at every fifth move and at the end.
    """
    scores = " → ".join(
        t.format_number(score) for score in (*list_expected_scores(review)[:-1:5], review.end)
    )
    return t("The expected score, every five moves: {scores}", scores=scores)


def format_moment_title(
    t: Localizer,
    review: Review,
    moment: Moment,
    *,
    show_score: bool,
    is_own_game: bool,
    player_name: str | None = None,
) -> str:
    """Return the heading for `moment`, a move that a game's review highlights.

    `player_name` is who made the move in a group game. It is shown only for the best move, never
    for a mistake. With `is_own_game`, the wording addresses the reader as the player.
    """
    if isinstance(moment, BestMove):
        if player_name:
            return t("The best move, by {name}", name=player_name)
        return t("Your best move") if is_own_game else t("The best move")
    if not show_score:
        return t("A turning point")
    return t("Turning point {number}", number=review.turning_points.index(moment) + 1)


def format_moment_value(t: Localizer, moment: Moment) -> str:
    move = moment.index + 1
    if isinstance(moment, BestMove):
        gain = t.format_number(moment.gain, 1)
        return t("Move {move} · Points won: {points}", move=move, points=gain)
    return t(
        "Move {move} · Points missed: {points}", move=move, points=t.format_number(moment.cost, 1)
    )


def get_compared_moves(t: Localizer, moment: Moment, *, is_own_game: bool) -> dict[str, Move]:
    """Return a dict from label to move, with the move played at `moment` and then its alternative.

    The alternative is the second-best move if the played move was the best, and the AI player's
    move if not. With `is_own_game`, the wording addresses the reader as the player.
    """
    if isinstance(moment, BestMove):
        played_label = t("Your move") if is_own_game else t("The move made")
        return {played_label: moment.move, t("Next best"): moment.runner_up}
    played_label = t("Your move") if is_own_game else t("The table's move")
    return {played_label: moment.move, t("The guide's move"): moment.suggested}


def format_explanation(t: Localizer, moment: Moment, *, show_score: bool, is_own_game: bool) -> str:
    """Return text that compares the move played at `moment` with its alternative.

    The text says why one is better. With `show_score`, it includes the numbers behind that reason.
    """
    played_label, other_label = get_compared_moves(t, moment, is_own_game=is_own_game)
    if isinstance(moment, BestMove):
        opening = t("**{move}** is also the guide's choice.", move=played_label)
        better, worse = played_label, other_label
    else:
        opening, better, worse = None, other_label, played_label
    return join_lines(
        opening,
        format_reason(t, moment.reason, better, worse),
        format_figures(t, moment.reason, better, worse) if show_score else None,
    )


def describe_marked_gap(
    t: Localizer, reason: guide.Reason | hint.Evidence, gap: Cell | None
) -> str | None:
    """Return a sentence that locates `gap`, the empty cell outlined in a hint's or review's image.

    Return None if `gap` is None, or if `reason` is that the better move opens more blossoms now.
    """
    if gap is None or isinstance(reason, guide.OpensNow):
        return None
    return t("The gap with the dashed line matters: {place}.", place=describe.describe_cell(t, gap))


def describe_moment(t: Localizer, position: Game, moment: Moment, *, is_own_game: bool) -> str:
    """Return the alt text for the image of `moment`, a move that a game's review highlights.

    The text locates the played move, its alternative and any outlined cell. `position` is the game
    just before the move.
    """
    moves = get_compared_moves(t, moment, is_own_game=is_own_game)
    return join_lines(
        *(f"{label}: {describe.describe_move(t, position, move)}" for label, move in moves.items()),
        describe_marked_gap(t, moment.reason, moment.gap),
    )


def get_new_tip(t: Localizer, review: Review, moment: Moment) -> str | None:
    """Return a strategy tip for `moment`, a move that `review` highlights.

    Return None if the move was the best move, or if an earlier mistake in the review has the same
    tip.
    """
    if isinstance(moment, BestMove):
        return None
    earlier_tips = {
        _get_tip(t, point) for point in review.turning_points if point.index < moment.index
    }
    return None if _get_tip(t, moment) in earlier_tips else _get_tip(t, moment)


def _get_tip(t: Localizer, point: TurningPoint) -> str:
    match point.reason:
        case guide.OpensNow():
            return t("Next time, look first for the spot that opens the most.")
        case guide.KeepsBoth():
            return t("Next time, choose colours so that every hole gets one.")
        case _ if isinstance(point.move, Bloom):
            return t("Next time, open a colour that the other gaps can't open.")
        case guide.SparesGap():
            return t("Next time, look closer before placing a tile beside a bud.")
        case guide.SetsUp():
            return t("Next time, leave gaps that many tiles fit.")
        case _:
            return t("Next time, make gaps beside colours not yet open.")


def format_review(t: Localizer, game: Game, review: Review) -> str:
    """Format the whole review as plain text for a terminal, addressing the reader as the player."""
    opening = (
        join_lines(format_verdict(t, review), format_no_turning_point(t, review))
        if game.moves
        else None
    )
    parts = [join_lines(opening, format_breakdown(t, game, review, is_own_game=True))]
    parts += [
        join_lines(
            format_moment_title(t, review, moment, show_score=True, is_own_game=True),
            format_moment_value(t, moment),
            describe_moment(t, replay_before_moment(game, moment), moment, is_own_game=True),
            format_explanation(t, moment, show_score=True, is_own_game=True),
            get_new_tip(t, review, moment),
        )
        for moment in list_moments(review)
    ]
    return "\n\n".join([*parts, describe_chart(t, review)]).replace("**", "")


def _format_signed(t: Localizer, points: float) -> str:
    points = round(points, 1)
    return ("+" if points > 0 else "−" if points < 0 else "") + t.format_number(abs(points), 1)


def format_reason(t: Localizer, reason: guide.Reason | hint.Evidence, move: str, other: str) -> str:
    """Return text that explains `reason`: why the move labelled `move` beats or equals `other`.

    `move` and `other` are display labels, such as "Spot 2".
    """
    match reason:
        case guide.OpensNow():
            # Translators: in these reasons, {move} and {other} are labels, such as "Spot 2", "Red"
            # or "Your move". They can't be inflected.
            return t("**{move}** opens more blossoms right now.", move=move)
        case guide.KeepsBoth():
            return t("**{move}** leaves more blossoms for the other holes.", move=move)
        case guide.SetsUp():
            return t("**{move}** lets more of the tiles to come open a blossom.", move=move)
        case guide.SparesGap():
            return t(
                "**{move}** keeps the dashed gap open. **{other}** leaves no tile that fits there.",
                move=move,
                other=other,
            )
        case guide.MoreColours():
            return t(
                "**{move}** lets the gaps open more colours, such as {colour}.",
                move=move,
                colour=format_colour(t, reason.gained),
            )
        case hint.MoreBuds():
            return t("**{move}** leaves more buds on the lake.", move=move)
        case hint.RarerColour():
            return t("**{move}** is on fewer of the tiles to come, so open it now.", move=move)
        case hint.BetterInTwoTurns():
            return t(
                "**{move}** lets the next two tiles open more blossoms, on average.", move=move
            )
        case guide.OnBalance():
            return t("**{move}** pays off only in later turns, by the guide's estimate.", move=move)
        case guide.Equal():
            return t("**{move}** and **{other}** are equally good.", move=move, other=other)
        case guide.LastTile():
            return t(
                "No tile is left to plan for, so **{move}** and **{other}** are equally good.",
                move=move,
                other=other,
            )
        case guide.OnlyMove():
            return t("**{move}** is the only choice.", move=move)
        case _:
            assert_never(reason)


def format_figures(
    t: Localizer, reason: guide.Reason | hint.Evidence, better_label: str, worse_label: str
) -> str | None:
    """Return two lines with the numbers that `reason` compares, such as blossoms opened by each
    move.

    `better_label` and `worse_label` name the two moves. Return None if `reason` has no numbers.
    """
    match reason:
        case guide.SetsUp() | hint.RarerColour():
            better_count, worse_count = (
                # Translators: so many tiles, of all the tiles to come.
                t("{count} of {all}", count=count, all=reason.unseen)
                for count in (reason.tiles, reason.other)
            )
        case guide.OpensNow(count) | guide.KeepsBoth(count):
            better_count, worse_count = (
                t.ngettext("{n} blossom", "{n} blossoms", n) for n in (count, reason.other)
            )
        case guide.MoreColours(count):
            better_count, worse_count = (
                t.ngettext("{n} colour", "{n} colours", n) for n in (count, reason.other)
            )
        case hint.MoreBuds(count):
            better_count, worse_count = (t.format_number(n) for n in (count, reason.other))
        case hint.BetterInTwoTurns(mean):
            better_count, worse_count = (t.format_number(n, 2) for n in (mean, reason.other))
        case _:
            return None
    return f"{better_label}: **{better_count}**\n{worse_label}: **{worse_count}**"
