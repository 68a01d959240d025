"""Checks that the review's numbers are true and its hints compare: `python -m bench.review`."""

import argparse
import time
from collections import Counter
from random import Random
from statistics import fmean, stdev

from bench.guide import choose_guide_move, generate_held_out_orders
from gentle_rain.game.guide import View, advise, finish
from gentle_rain.game.players import (
    Strategy,
    create_aimless_player,
    create_greedy_player,
    play_to_end,
)
from gentle_rain.game.review import TurningPoint, review
from gentle_rain.game.rules import Game

RANDOM_MOVE_RATE = 0.2
"""The share of the noisy guide's moves that it makes at random."""
BATCH = 20
"""Rollouts are added in batches of this size, until the difference is significant."""
SIGNIFICANCE_THRESHOLD = 3
"""The number of standard errors from zero at which a difference is significant."""

GameTurningPoint = tuple[Game, TurningPoint]


def create_noisy_guide(rng: Random) -> Strategy:
    return lambda game: (
        rng.choice(game.legal) if rng.random() < RANDOM_MOVE_RATE else choose_guide_move(game)
    )


def create_strategies() -> dict[str, Strategy]:
    return {
        "guide": choose_guide_move,
        "noisy": create_noisy_guide(Random("noisy")),
        "greedy": create_greedy_player(Random("greedy")),
        "aimless": create_aimless_player(Random("aimless")),
    }


def compute_standard_error(values: list[float]) -> float:
    return stdev(values) / len(values) ** 0.5


def report_review_totals(name: str, games: list[Game]) -> list[GameTurningPoint]:
    """Print the mean score plus cost and the CPU time per review, and return the turning points."""
    sums, seconds, points = [], [], []
    for game in games:
        started = time.process_time()
        game_review = review(game)
        seconds.append(time.process_time() - started)
        sums.append(game.score + game_review.cost)
        points += [(game, point) for point in game_review.turning_points]
    print(
        f"{name:<8}{fmean(game.score for game in games):>6.2f}{fmean(sums):>14.2f}"
        f"{compute_standard_error(sums):>11.2f}"
        f"{1000 * fmean(seconds):>9.0f}{1000 * max(seconds):>9.0f}",
        flush=True,
    )
    return points


def estimate_advantage(game: Game, point: TurningPoint, max_rollouts: int, rng: Random) -> float:
    """Return the guide's mean score after the suggested move, minus that after the played move.

    Both moves are rolled out on the same reshuffled piles.
    """
    position = Game.replay(game.order, game.moves[: point.index])
    score_differences: list[float] = []
    while len(score_differences) < max_rollouts:
        for _ in range(BATCH):
            pile = rng.sample(position.order[position.dealt :], position.pile)
            reshuffled = Game.replay([*position.order[: position.dealt], *pile], position.moves)
            suggested_result, played_result = (
                finish(reshuffled.play(move)) for move in (point.suggested, point.move)
            )
            score_differences.append(suggested_result.score - played_result.score)
        if abs(fmean(score_differences)) > SIGNIFICANCE_THRESHOLD * compute_standard_error(
            score_differences
        ):
            break
    return fmean(score_differences)


def report_rollouts(points: list[list[GameTurningPoint]], count: int, max_rollouts: int) -> None:
    """Roll out `count` turning points, sampled evenly from each strategy that has any."""
    rng = Random("rollouts")
    pools = [rng.sample(pool, len(pool)) for pool in points if pool]
    sampled_points = [each for row in zip(*pools, strict=False) for each in row][:count]
    score_differences = [
        estimate_advantage(game, point, max_rollouts, rng) for game, point in sampled_points
    ]
    better_count = sum(difference > 0 for difference in score_differences)
    print(
        f"the suggested move was the better in {better_count} of {len(score_differences)} "
        f"turning points: by {fmean(score_differences):.2f} on average, "
        f"against a stated cost of {fmean(point.cost for _, point in sampled_points):.2f}"
    )


def count_hints(games: list[Game]) -> None:
    """Print which reasons are given, and how many quote one figure for both moves."""
    views = [
        View.of(position) for game in games for position in game.history() if not position.over
    ]
    for kind, due in (("spot", False), ("colour", True)):
        reasons = [advise(view).reason for view in views if bool(view.due) == due]
        uninformative_count = sum(
            getattr(reason, field_name) == reason.other
            for reason in reasons
            for field_name in ("blossoms", "tiles", "lilies")
            if hasattr(reason, field_name)
        )
        kinds = Counter(type(reason).__name__ for reason in reasons).most_common()
        print(
            f"{uninformative_count} of {len(reasons)} {kind} hints "
            "quote a figure that sets nothing apart"
        )
        print("  " + ", ".join(f"{name} {times}" for name, times in kinds), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.review", description=__doc__)
    parser.add_argument("--games", type=int, default=300, help="for each player; at least 2")
    parser.add_argument("--points", type=int, default=100, help="turning points to roll out")
    parser.add_argument("--rollouts", type=int, default=60, help="the maximum for each move")
    arguments = parser.parse_args()
    if arguments.games < 2 or arguments.rollouts < 1:
        parser.error("--games must be at least 2, and --rollouts at least 1")
    orders = generate_held_out_orders(arguments.games)
    print(f"{len(orders)} shuffles")
    print(f"{'player':<8}{'score':>6}{'score + cost':>14}{'std error':>11}", end="")
    print(f"{'mean ms':>9}{'max ms':>9}")
    points, sample = [], []
    for name, player in create_strategies().items():
        games = [play_to_end(Game.start(order), player) for order in orders]
        points.append(report_review_totals(name, games))
        sample += games[:20]
    count_hints(sample)
    if arguments.points > 0:
        report_rollouts(points, arguments.points, arguments.rollouts)


if __name__ == "__main__":
    main()
