import json
import pickle
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gentle_rain.game import rules
from gentle_rain.game.players import create_greedy_player, create_random_player, play_to_end
from gentle_rain.game.record import read_record, record_json, serialize_state
from gentle_rain.game.rules import Bloom, Game, Place
from gentle_rain.game.tiles import DECK, EAST, NORTH, SOUTH, WEST, Lily, rotate_tile
from tests.cases import CASES, load_case_game

finished_games = st.builds(
    lambda order, player, seed: play_to_end(Game.start(order), player(Random(seed))),
    st.permutations(range(28)),
    st.sampled_from([create_random_player, create_greedy_player]),
    st.integers(0, 2**32),
)


@pytest.mark.parametrize("name", CASES)
def test_rule_case_reaches_expected_state(name):
    assert serialize_state(load_case_game(name)) == CASES[name]["expect"]


def test_deck_has_balanced_lilies_and_pairs():
    assert Counter(lily for tile in DECK for lily in tile) == dict.fromkeys(Lily, 14)
    pairs = Counter((tile[side - 1], tile[side]) for tile in DECK for side in range(4))
    assert pairs == {(a, b): 2 for a in Lily for b in Lily if a != b}


def test_rotate_tile_moves_north_to_east():
    assert rotate_tile(DECK[0], 1) == ("blue", "white", "orange", "yellow")


@settings(max_examples=15)
@given(finished_games)
def test_play_conserves_tiles(final):
    def normalize_rotation(tile):
        return min(rotate_tile(tile, quarters) for quarters in range(4))

    for game in final.history():
        held = [] if game.drawn is None else [game.drawn]
        elsewhere = [DECK[index] for index in (*held, *game.discards, *game.unseen)]
        assert sorted(map(normalize_rotation, [*game.lake.tiles.values(), *elsewhere])) == sorted(
            map(normalize_rotation, DECK)
        )


@settings(max_examples=15)
@given(finished_games)
def test_finished_game_has_matching_edges_and_valid_score(game):
    tiles = game.lake.tiles
    for (x, y), tile in tiles.items():
        assert (x + 1, y) not in tiles or tiles[x + 1, y][WEST] == tile[EAST]
        assert (x, y + 1) not in tiles or tiles[x, y + 1][NORTH] == tile[SOUTH]
    assert 0 <= game.score <= 21
    assert (game.score >= 8) == game.all_bloomed


@settings(max_examples=15)
@given(finished_games)
def test_game_round_trips_through_record_and_pickle(game):
    assert read_record(json.dumps(record_json(game))) == game
    assert pickle.loads(pickle.dumps(game)) == game
    assert hash(Game.replay(game.order, game.moves)) == hash(game)


@settings(max_examples=15)
@given(finished_games)
def test_spot_predicts_due_holes_and_lilies(final):
    for game in list(final.history())[::5]:
        for spot in game.spots:
            after = game.play(Place(spot.cell))
            assert after.due == spot.holes
            assert {move.lily for move in after.legal if after.due} == set(spot.lilies)


def test_spots_are_numbered_in_row_major_order():
    assert [(s.number, s.cell) for s in load_case_game("opening").spots] == [
        (1, (0, -1)),
        (2, (-1, 0)),
        (3, (1, 0)),
    ]


@pytest.mark.parametrize(
    ("name", "move", "error"),
    [
        ("opening", Place((0, 0)), rules.NoSuchSpot),
        ("opening", Place((0, 1)), rules.NoSuchSpot),
        ("opening", Place((5, 5)), rules.NoSuchSpot),
        ("opening", Bloom((0, 0), Lily.RED), rules.NoSuchHole),
        ("four-holes", Place((3, 0)), rules.BlossomDue),
        ("four-holes", Bloom((0, 0), Lily.PINK), rules.LilyNotOnOffer),
        ("perfect-21", Place((5, 0)), rules.GameOver),
    ],
)
def test_play_raises_specific_error_for_illegal_move(name, move, error):
    with pytest.raises(error):
        load_case_game(name).play(move)


def test_forced_bloom_is_none_when_two_holes_share_a_lily():
    contested = [
        game
        for game in load_case_game("one-lily-two-holes").history()
        if len(game.due) == 2 and len({move.lily for move in game.legal}) == 1
    ]
    assert [game.forced_bloom for game in contested] == [None]


def test_forced_bloom_is_last_lily_in_single_hole():
    game = list(load_case_game("perfect-21").history())[-2]
    assert game.legal == (game.forced_bloom,)
