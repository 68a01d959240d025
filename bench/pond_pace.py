"""How soon simulated guilds reach the pond's milestones and meet its animals.

The games are played by the real rules and judged by the real conditions. In each game, a move is
the guide's with a probability drawn from 0 to `MAX_SKILL`, and otherwise greedy. One game in ten
is a beginner's, who opens a blossom when possible and otherwise plays at random. The members'
habits are the assumptions below, and were not measured on people.
"""

import statistics
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from math import inf, log
from random import Random

from gentle_rain.game import guide
from gentle_rain.game.players import (
    create_aimless_player,
    create_greedy_player,
    play_to_end,
    shuffle_deck,
)
from gentle_rain.game.rules import Game
from gentle_rain.pond.milestones import THRESHOLDS
from gentle_rain.pond.models import Animal, Milestone
from gentle_rain.pond.wildlife import GameOutcome, list_attracted_animals

GAME_COUNT = 400
GUILD_COUNT = 400
DAY_COUNT = 730
MAX_SKILL = 0.8
BEGINNER_SHARE = 0.1
MEMBER_COUNT = 8
CASUAL_GAMES_PER_WEEK = 3
CASUAL_TEAM_SIZES = {1: 30, 2: 45, 3: 20, 4: 5}
SHARED_TEAM_SIZES = {2: 50, 3: 35, 4: 15}
"""The weight of each team size in a guild that shares a lake every day."""
SLOW_SHARE = 0.3
"""The share of games whose players are not online together. Their median duration is a day."""
END_HOURS = (*range(9, 18), *range(18, 22), *range(18, 22), *range(18, 22), 22, 23)


def play_game(rng: Random) -> Game:
    game = Game.start(shuffle_deck(rng))
    if rng.random() < BEGINNER_SHARE:
        return play_to_end(game, create_aimless_player(rng))
    skill, greedy = rng.uniform(0, MAX_SKILL), create_greedy_player(rng)
    return play_to_end(
        game, lambda g: guide.choose(guide.View.of(g)) if rng.random() < skill else greedy(g)
    )


def choose_team_size(weights: dict[int, int], rng: Random) -> int:
    return rng.choices(list(weights), list(weights.values()))[0]


def iter_casual_games(games: list[Game], rng: Random) -> Iterator[tuple[int, GameOutcome]]:
    """Yield the day and the outcome of each public game in one casual guild."""
    experienced: set[int] = set()
    for day in range(1, DAY_COUNT + 1):
        if rng.random() < CASUAL_GAMES_PER_WEEK / 7:
            team = set(rng.sample(range(MEMBER_COUNT), choose_team_size(CASUAL_TEAM_SIZES, rng)))
            hours = rng.lognormvariate(log(24), 1) if rng.random() < SLOW_SHARE else 0.3
            duration, end_hour = timedelta(hours=hours), rng.choice(END_HOURS)
            has_newcomer = not team <= experienced
            yield day, GameOutcome(rng.choice(games), len(team), duration, end_hour, has_newcomer)
            experienced |= team if len(team) > 1 else set()


def report_wildlife(games: list[Game], rng: Random) -> None:
    first_days, first_game_numbers, sighting_counts, game_count = [], [], Counter[Animal](), 0
    for _ in range(GUILD_COUNT):
        days, first_game_number = dict.fromkeys(Animal, inf), inf
        for number, (day, outcome) in enumerate(iter_casual_games(games, rng), 1):
            game_count += 1
            for animal in list_attracted_animals(outcome):
                sighting_counts[animal] += 1
                days[animal] = min(days[animal], day)
                first_game_number = min(first_game_number, number)
        first_days.append(days)
        first_game_numbers.append(first_game_number)
    print(f"{'animal':12}{'of games':>10}{'median day':>12}")
    for animal in Animal:
        median_day = statistics.median(days[animal] for days in first_days)
        print(f"{animal:12}{sighting_counts[animal] / game_count:10.1%}{median_day:12.0f}")
    early_share = statistics.mean(number <= 3 for number in first_game_numbers)
    print(f"guilds with a sighting in their first 3 games: {early_share:.0%}")
    for limit in (7, 30, 91):
        mean_count = statistics.mean(sum(d <= limit for d in days.values()) for days in first_days)
        print(f"mean animals after {limit} days: {mean_count:.1f}")
    last_day = statistics.median(max(days.values()) for days in first_days)
    print(f"median day of the eighth animal: {last_day:.0f}")


def simulate_milestones(games: list[Game], daily_count: int, rng: Random) -> dict[Milestone, int]:
    """Return the day of each milestone, given a shared lake and `daily_count` dailies a day."""
    days: dict[Milestone, int] = {}
    day = blossom_count = 0
    while len(days) < len(Milestone):
        day += 1
        for team_size in (choose_team_size(SHARED_TEAM_SIZES, rng), *[1] * daily_count):
            blossom_count += team_size * len(rng.choice(games).lake.blossoms)
        days = {m: day for m, threshold in THRESHOLDS.items() if blossom_count >= threshold} | days
    return days


def report_milestones(games: list[Game], rng: Random) -> None:
    columns = [
        [simulate_milestones(games, daily_count, rng) for _ in range(GUILD_COUNT)]
        for daily_count in (0, 2)
    ]
    print(f"{'median day':16}{'blossoms':>10}{'a shared lake':>15}{'and 2 dailies':>15}")
    for milestone, threshold in THRESHOLDS.items():
        medians = (statistics.median(days[milestone] for days in column) for column in columns)
        print(f"{milestone:16}{threshold:10,}" + "".join(f"{day:15.0f}" for day in medians))


def main() -> None:
    rng = Random(0)
    games = [play_game(rng) for _ in range(GAME_COUNT)]
    mean_score = statistics.mean(game.score for game in games)
    full_bloom_share = statistics.mean(game.all_bloomed for game in games)
    print(f"mean score {mean_score:.1f}, full bloom in {full_bloom_share:.0%} of games")
    report_milestones(games, rng)
    report_wildlife(games, rng)


if __name__ == "__main__":
    main()
