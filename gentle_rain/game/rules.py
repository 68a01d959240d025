"""The rules: an immutable game position, its legal moves, and the position after each move."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gentle_rain.game.lake import Cell, Lake, to_row_major_key
from gentle_rain.game.tiles import DECK, Lily, Tile

__all__ = [
    "BadShuffle",
    "Bloom",
    "BlossomDue",
    "Game",
    "GameOver",
    "IllegalMove",
    "LilyNotOnOffer",
    "NoSuchHole",
    "NoSuchSpot",
    "Place",
    "Spot",
]

BEST_SCORE = 21
"""The highest possible score: 8 blossoms need 15 tiles, which leaves 13 in the pile."""


@dataclass(frozen=True, slots=True)
class Place:
    """The move that places the tile in hand at `cell`."""

    cell: Cell


@dataclass(frozen=True, slots=True)
class Bloom:
    """The move that opens a blossom of colour `lily` in `hole`, the centre of a 2×2 square of
    tiles.
    """

    hole: Cell
    lily: Lily


Move = Place | Bloom


class BadShuffle(ValueError):  # noqa: N818 - a public name
    """Raised when a shuffle does not contain each of the 28 deck indexes exactly once."""


class IllegalMove(ValueError):  # noqa: N818 - a public name
    """The base class of the errors for a move that is not allowed in the current position."""


class GameOver(IllegalMove):
    """Raised when a move is played or requested after the game has ended."""


class BlossomDue(IllegalMove):
    """Raised when a player places a tile before choosing the blossom for a completed 2×2 square."""


class NoSuchSpot(IllegalMove):
    """Raised when the tile in hand does not fit at the given cell."""


class NoSuchHole(IllegalMove):
    """Raised when a `Bloom` move names a position that is not waiting for a blossom."""


class LilyNotOnOffer(IllegalMove):
    """Raised when a `Bloom` move chooses a colour that is not available.

    The colour must be one of the four lilies around the blossom's position, and must have no
    blossom yet.
    """


@dataclass(frozen=True, slots=True)
class Spot:
    """A cell where the tile in hand fits."""

    number: int
    """The label that players see. Spots are numbered from 1, in row-major order."""
    cell: Cell
    tile: Tile
    """The tile in hand, rotated to fit this cell."""
    holes: tuple[Cell, ...]
    """The holes that the tile would close here, and in which a blossom could open."""
    lilies: tuple[Lily, ...]
    """The colours that could open in those holes. Empty if this spot opens nothing."""


@dataclass(frozen=True)
class Game:
    """An immutable game position. Create one with `start` or `replay`, and advance with `play`."""

    order: tuple[int, ...]
    """The shuffle: the indexes of `DECK`, in the order that the tiles are drawn."""
    moves: tuple[Move, ...]
    lake: Lake
    dealt: int
    """How many tiles have left the pile."""
    drawn: int | None
    """The deck index of the tile in hand; None while a blossom is due or the game is over."""
    due: tuple[Cell, ...]
    """The holes that need a blossom before the next tile is drawn, in row-major order."""
    discards: tuple[int, ...]
    """The deck indexes of the drawn tiles that fitted nowhere."""
    just_discarded: tuple[int, ...]
    """The deck indexes of the tiles discarded since the last move."""

    @staticmethod
    def start(order: Iterable[int]) -> Game:
        """Return the opening position of the shuffle `order`, with one tile placed and one drawn.

        Raise `BadShuffle` unless `order` contains each deck index exactly once.
        """
        order = tuple(order)
        if sorted(order) != list(range(len(DECK))):
            raise BadShuffle(f"the order must hold each tile from 0 to {len(DECK) - 1} once")
        lake = Lake().with_tile((0, 0), DECK[order[0]])
        return Game(order, (), lake, 1, None, (), (), ())._build_next_state((), lake, ())

    @staticmethod
    def replay(order: Iterable[int], moves: Iterable[Move]) -> Game:
        """Return the position after playing `moves` on the shuffle `order`.

        Raise `BadShuffle` for an invalid `order`, and `IllegalMove` for an illegal move.
        """
        game = Game.start(order)
        for move in moves:
            game = game.play(move)
        return game

    def history(self) -> Iterator[Game]:
        """Yield every position of this game, from the opening to the current position."""
        game = Game.start(self.order)
        yield game
        for move in self.moves:
            game = game.play(move)
            yield game

    @property
    def pile(self) -> int:
        """The number of tiles not yet drawn."""
        return len(self.order) - self.dealt

    @property
    def unseen(self) -> frozenset[int]:
        """The deck indexes of the tiles in the pile, as a set that hides their order."""
        return frozenset(self.order[self.dealt :])

    @property
    def hand(self) -> Tile | None:
        """The drawn tile that must be placed next.

        None if a blossom must be chosen first, or if the game is over.
        """
        return None if self.drawn is None else DECK[self.drawn]

    @property
    def over(self) -> bool:
        return self.drawn is None and not self.due

    @property
    def all_bloomed(self) -> bool:
        return len(self.lake.blossoms) == len(Lily)

    @property
    def score(self) -> int:
        """One point per blossom, plus one per tile in the pile once all eight blossoms are open."""
        return len(self.lake.blossoms) + (self.pile if self.all_bloomed else 0)

    @property
    def last_placed(self) -> Cell | None:
        """The cell of the most recent `Place` move, or None before the first move."""
        return next((m.cell for m in reversed(self.moves) if isinstance(m, Place)), None)

    @property
    def barren_holes(self) -> tuple[Cell, ...]:
        """The centres of the 2×2 squares that the last tile completed, but that can't get a
        blossom.

        A square gets no blossom if all the colours around its centre are already open elsewhere.
        """
        cell = self.last_placed
        closed = () if cell is None else self.lake.find_adjacent_holes(cell)
        return tuple(h for h in closed if h not in self.lake.blossoms and h not in self.due)

    @cached_property
    def spots(self) -> tuple[Spot, ...]:
        """The cells where the tile in hand fits, in row-major order."""
        hand = self.hand
        if hand is None:
            return ()
        spots: list[Spot] = []
        for cell in sorted(self.lake.iter_frontier(), key=to_row_major_key):
            if rotated := self.lake.fit_tile(cell, hand):
                offers = {}
                if closed := self.lake.find_adjacent_holes(cell):
                    after = self.lake.with_tile(cell, rotated)
                    offers = {
                        hole: offer for hole in closed if (offer := after.get_offered_lilies(hole))
                    }
                lilies = (lily for lily in Lily if any(lily in o for o in offers.values()))
                spots.append(
                    Spot(
                        len(spots) + 1,
                        cell,
                        rotated,
                        tuple(offers),
                        tuple(lilies) if offers else (),
                    )
                )
        return tuple(spots)

    @property
    def legal(self) -> tuple[Move, ...]:
        """Every move that is allowed now.

        If a blossom must be chosen, these are `Bloom` moves, sorted by position and colour. At
        other times they are `Place` moves, sorted by cell.
        """
        if self.due:
            return tuple(
                Bloom(hole, lily)
                for hole in sorted(self.due)
                for lily in sorted(self.lake.get_offered_lilies(hole))
            )
        return tuple(Place(cell) for cell in sorted(spot.cell for spot in self.spots))

    @property
    def forced_bloom(self) -> Bloom | None:
        """A blossom move that can be played automatically because the player has no choice, or
        None.

        A move is forced if a completed 2×2 square has only one available colour, and no other
        square that is waiting for a blossom could use that colour.
        """
        offers = {hole: self.lake.get_offered_lilies(hole) for hole in self.due}
        for hole, offer in offers.items():
            if len(offer) == 1 and sum(offer[0] in other for other in offers.values()) == 1:
                return Bloom(hole, offer[0])
        return None

    def play(self, move: Move) -> Game:
        """Play `move` and return the new position, leaving this `Game` unchanged.

        The next tile is drawn automatically, unless the player must first choose a blossom. Raise a
        subclass of `IllegalMove` if the rules don't allow `move`.
        """
        if self.over:
            raise GameOver("the game is already over")
        if isinstance(move, Place):
            if self.drawn is None:
                raise BlossomDue("a blossom must open before the next tile is placed")
            rotated = self.lake.fit_tile(move.cell, DECK[self.drawn])
            if rotated is None:
                raise NoSuchSpot(f"tile {self.drawn} does not fit at {list(move.cell)}")
            lake = self.lake.with_tile(move.cell, rotated)
            holes = lake.find_adjacent_holes(move.cell)
        else:
            if move.hole not in self.due:
                raise NoSuchHole(f"no blossom is due at {list(move.hole)}")
            if move.lily not in self.lake.get_offered_lilies(move.hole):
                raise LilyNotOnOffer(f"{move.lily} can't open at {list(move.hole)}")
            lake = self.lake.with_blossom(move.hole, move.lily)
            holes = tuple(hole for hole in self.due if hole != move.hole)
        return self._build_next_state((*self.moves, move), lake, holes)

    def _build_next_state(
        self, moves: tuple[Move, ...], lake: Lake, holes: tuple[Cell, ...]
    ) -> Game:
        """Return the next position, which has the move list `moves` and the board `lake`.

        `holes` are the centres of the 2×2 squares completed this turn that have no blossom yet. If
        one of them can get a blossom, or if all blossoms are open, draw no tile. In every other
        case, draw and discard tiles until one fits the board.
        """
        due = tuple(hole for hole in holes if lake.get_offered_lilies(hole)) if holes else ()
        dealt, drawn = self.dealt, None
        discarded: tuple[int, ...] = ()
        if not due and len(lake.blossoms) < len(Lily):
            for index in self.order[dealt:]:
                dealt += 1
                if any(lake.fit_tile(cell, DECK[index]) for cell in lake.iter_frontier()):
                    drawn = index
                    break
                discarded += (index,)
        return Game(
            self.order, moves, lake, dealt, drawn, due, self.discards + discarded, discarded
        )
