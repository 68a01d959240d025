"""Seeded games to draw."""

from random import Random

from gentle_rain.game.players import create_greedy_player, play_to_end, shuffle_deck
from gentle_rain.game.rules import Game, Place


def build_finished_game(seed, player=create_greedy_player):
    rng = Random(seed)
    return play_to_end(Game.start(shuffle_deck(rng)), player(rng))


def build_mid_game():
    """Return a game in progress with open blossoms, where only some legal moves open another."""
    return next(
        game
        for game in build_finished_game(3).history()
        if len(game.lake.blossoms) >= 3 and {bool(s.holes) for s in game.spots} == {True, False}
    )


def build_tall_game():
    """Return a game whose lake extends as far north and south as the tiles allow."""
    game = Game.start(shuffle_deck(Random(1)))
    while game.pile > 2 or game.due:
        if game.due:
            game = game.play(game.legal[0])
        else:
            game = game.play(Place(max(game.spots, key=lambda spot: abs(spot.cell[1])).cell))
    return game
