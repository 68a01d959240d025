"""Text descriptions of a game: the alt text and the Describe pages."""

import re

import pytest

from bot.locales.catalogues import get_localizer
from bot.presentation import describe
from gentle_rain.game.gaps import find_gaps
from gentle_rain.game.lake import SIDE_OFFSETS
from gentle_rain.game.tiles import DECK
from render.lessons import build_two_gap_game
from tests.cases import CASES, load_case_game

t = get_localizer("en")
SIDES = ("north", "east", "south", "west")


@pytest.mark.parametrize("name", CASES)
def test_alt_text_fits_limit_and_lists_every_spot(name):
    for game in load_case_game(name).history():
        alt = describe.describe_position(t, game, describe.MAX_ALT_TEXT_LENGTH)
        assert len(alt) <= 1024
        assert alt.startswith(f"A lake of {len(game.lake.tiles)} tile")
        assert re.findall(r"\n(\d+): ", alt) == [str(s.number) for s in game.spots]


def test_alt_text_truncates_at_line_boundary_and_mentions_describe():
    game = load_case_game("wide-frontier")
    truncated = describe.describe_position(t, game, 400)
    *_, last_spot, last_line = truncated.splitlines()
    assert last_spot in describe.describe_position(t, game, 1024).splitlines()
    assert last_line == "Describe lists the rest."
    assert len(truncated) <= 400


@pytest.mark.parametrize("name", CASES)
def test_description_pages_fit_limit_and_list_every_open_edge(name):
    for game in list(load_case_game(name).history())[:-1]:
        pages = describe.paginate_text(describe.describe_game(t, game))
        assert max(map(len, pages)) <= describe.MAX_DESCRIPTION_LENGTH
        described_edges = set()
        for line in "\n".join(pages).partition("Open edges, tile by tile:\n")[2].splitlines():
            position, _, edges = line.partition(": ")
            steps = [
                (int(n), SIDE_OFFSETS[SIDES.index(direction)])
                for n, direction in re.findall(r"(\d+) (\w+)", position)
            ]
            cell = tuple(sum(n * step[axis] for n, step in steps) for axis in (0, 1))
            described_edges |= {
                (cell, side, lily) for lily, side in re.findall(r"(\w+) \((\w+)\)", edges)
            }
        assert described_edges == {
            ((x, y), SIDES[side], tile[side])
            for (x, y), tile in game.lake.tiles.items()
            for side, (dx, dy) in enumerate(SIDE_OFFSETS)
            if (x + dx, y + dy) not in game.lake.tiles
        }


def test_describe_all_gaps_gives_position_edges_and_fitting_tiles():
    unfillable, fillable = describe.describe_all_gaps(t, build_two_gap_game()).splitlines()
    assert fillable.startswith("Gap B: 1 north 2 west. Needs: ")
    assert (
        f"Tiles to come that fit: {len(find_gaps(build_two_gap_game())[0].fitting_tiles)}."
        in fillable
    )
    assert "Opens: " in fillable
    assert unfillable == "Gap A: 1 north. Needs: orange (south), orange (west). No tile fits it."
    assert describe.build_fallback_text(t, build_two_gap_game()).endswith(fillable)


def test_description_counts_discards_and_lists_their_lilies():
    game = next(g for g in load_case_game("discard").history() if g.just_discarded)
    assert "Tiles put aside: 1" in describe.describe_position(t, game)
    assert f"Put aside: {', '.join(DECK[game.discards[0]])}." in describe.describe_game(t, game)


def test_describe_position_lists_due_holes_and_hole_count():
    *_, before, game = load_case_game("four-holes").history()
    assert "Holes: 4." in describe.describe_position(t, before)
    holes = re.findall(
        r"Hole (\d), south-east of .+ Opens: (.+)\.", describe.describe_position(t, game)
    )
    assert holes == [
        (str(n), t.join_or(game.lake.get_offered_lilies(h))) for n, h in enumerate(game.due, 1)
    ]


def test_describe_game_omits_unseen_tiles_after_game_over():
    assert "to come" not in describe.describe_game(t, load_case_game("rulebook-12"))
