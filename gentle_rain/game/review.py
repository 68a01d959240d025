"""Reviews a game: the expected points lost by each move, the luck, and the notable moves."""

from collections.abc import Sequence
from dataclasses import dataclass

from gentle_rain.game.guide import Difference, OpensNow, View, choose, compare, find_runner_up
from gentle_rain.game.guide.estimates import POINT, estimate_score
from gentle_rain.game.guide.position import Position, enumerate_options
from gentle_rain.game.lake import Cell
from gentle_rain.game.rules import Bloom, Game, IllegalMove, Move
from gentle_rain.game.tiles import Lily

__all__ = ["Review", "cost", "review"]

MAX_TURNING_POINTS = 3
MIN_TURNING_POINT_COST = 0.3
"""The minimum cost, in points, of a turning point. Smaller mistakes are not reported."""
MIN_BEST_MOVE_GAIN = 0.1
"""The minimum lead, in points, of a `BestMove` over its runner-up."""


@dataclass(frozen=True, slots=True)
class MoveEvaluation:
    """A rating of one move: the expected final score before and after it, rounded to 0.01 points.

    Both estimates assume that the computer player makes all later moves.
    """

    move: Move
    suggested: Move
    """The guide's move, which may equal `move`."""
    before: float
    """The expected score before the move, with the tile in hand or the blossom due."""
    after: float
    """The expected score after the move, and before the next draw. Never above `before`."""

    @property
    def cost(self) -> float:
        return round(self.before - self.after, 2)

    @property
    def blossom(self) -> Lily | None:
        """The colour of the blossom that the move opened, or None for a `Place` move."""
        return self.move.lily if isinstance(self.move, Bloom) else None


def _evaluate_move(view: View, move: Move) -> MoveEvaluation:
    """Return the expected final scores of `move` and of the best move in the position `view`.

    Raise `IllegalMove` if `move` is illegal.
    """
    outcomes_by_move = enumerate_options(view)
    if move not in outcomes_by_move:
        raise IllegalMove(f"{move} is not a legal move here")
    suggested = choose(view)
    scores = {
        candidate: _estimate_best_score(outcomes_by_move[candidate])
        for candidate in {move, suggested}
    }
    return MoveEvaluation(move, suggested, max(scores.values()), scores[move])


def cost(view: View, move: Move) -> float:
    """Return how many points of expected final score `move` loses in the position `view`.

    The loss is relative to the computer player's move, and is never negative. Raise `IllegalMove`
    if `move` is illegal.
    """
    return _evaluate_move(view, move).cost


def _estimate_best_score(outcomes: list[Position]) -> float:
    """Return the highest expected final score among `outcomes`, in points rounded to 0.01."""
    return round(max(map(estimate_score, outcomes)) / POINT, 2)


@dataclass(frozen=True, slots=True)
class TurningPoint:
    """A mistake found by a game review: the move played, a better move, and why that is better."""

    index: int
    """The move's index in `Game.moves`. The position shown is the one after that many moves."""
    move: Move
    suggested: Move
    cost: float
    reason: Difference
    """Why the suggested move is better. The reason's `other` is the figure for the move made."""
    gap: Cell | None
    """The gap that the reason is about, once the suggested move is made."""


@dataclass(frozen=True, slots=True)
class BestMove:
    """A move that a game review praises, because the computer player would have chosen it too.

    Its expected final score beats that of `runner_up` by at least `MIN_BEST_MOVE_GAIN` points.
    """

    index: int
    move: Move
    runner_up: Move
    gain: float
    """The points of expected final score that playing `runner_up` would have lost."""
    reason: Difference
    """Why the move made is better. The reason's `other` is the figure for the runner-up."""
    gap: Cell | None


def find_turning_points(
    views: Sequence[View], steps: Sequence[MoveEvaluation]
) -> tuple[TurningPoint, ...]:
    """Return a game's worst mistakes, up to `MAX_TURNING_POINTS` of them, in order of play.

    `views[n]` is the position before move n, and `steps[n]` is that move's evaluation. A mistake is
    omitted if it loses less than `MIN_TURNING_POINT_COST` points of expected score, or if no count
    that a player can verify explains the loss.
    """
    points = [
        TurningPoint(index, step.move, step.suggested, step.cost, *comparison)
        for index, (view, step) in enumerate(zip(views, steps, strict=True))
        if step.cost >= MIN_TURNING_POINT_COST
        and (comparison := compare(view, step.suggested, step.move))
    ]
    costliest = sorted(points, key=lambda point: -point.cost)[:MAX_TURNING_POINTS]
    return tuple(point for point in points if point in costliest)


def find_best_move(views: Sequence[View], steps: Sequence[MoveEvaluation]) -> BestMove | None:
    """Return the move of a game that most deserves praise, or None if no move qualifies.

    A move qualifies if the computer player would have chosen it too, and it clearly beats the next
    best move for a reason that can be stated. Moves that do more than take an available blossom are
    preferred, and then larger leads. `views[n]` is the position before move n, and `steps[n]` is
    that move's evaluation.
    """
    candidates = []
    for index, (view, step) in enumerate(zip(views, steps, strict=True)):
        if step.move == step.suggested and (alternative := find_runner_up(view, step.move)):
            runner_up, _, runner_up_outcome = alternative
            gain = round(step.before - _estimate_best_score([runner_up_outcome]), 2)
            if gain >= MIN_BEST_MOVE_GAIN and (comparison := compare(view, step.move, runner_up)):
                candidates.append(BestMove(index, step.move, runner_up, gain, *comparison))
    # Anyone takes a blossom that is offered, so prefer to praise a less obvious move.
    return max(
        candidates,
        key=lambda best: (not isinstance(best.reason, OpensNow), best.gain),
        default=None,
    )


@dataclass(frozen=True, slots=True)
class Review:
    """An analysis of a game that separates the effect of the players' moves from the luck of the
    draw.

    In points, `start - cost + luck == end`: the initially expected score, minus the points lost by
    mistakes, plus the points gained by lucky draws, is the final score.
    """

    steps: tuple[MoveEvaluation, ...]
    """The evaluation of each move in `Game.moves`."""
    end: float
    """The final score or, in an unfinished game, the score to expect from here."""
    best: BestMove | None
    """The best move played, or None if no move was clearly better than its runner-up."""
    turning_points: tuple[TurningPoint, ...]
    """Up to three of the costliest moves, in order of play."""

    @property
    def start(self) -> float:
        """The final score that was expected before the game's first move."""
        return self.steps[0].before if self.steps else self.end

    @property
    def costs(self) -> tuple[float, ...]:
        return tuple(step.cost for step in self.steps)

    @property
    def cost(self) -> float:
        """The total points of expected final score that the players lost through mistakes."""
        return round(sum(self.costs), 2)

    @property
    def luck(self) -> float:
        """The expected points gained through lucky draws. A negative value means bad luck."""
        return round(self.end - self.start + self.cost, 2)


def review(game: Game) -> Review:
    """Evaluate every move of `game` and return the review. The game need not be over."""
    *views, current_view = map(View.of, game.history())
    steps = tuple(map(_evaluate_move, views, game.moves, strict=True))
    end = (
        float(game.score)
        if game.over
        else _evaluate_move(current_view, choose(current_view)).before
    )
    return Review(steps, end, find_best_move(views, steps), find_turning_points(views, steps))
