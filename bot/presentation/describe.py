"""Text descriptions of a game, for alt text, fallback text and the Describe button."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from bot.locales.localizer import Localizer
from bot.locales.markup import join_lines
from bot.locales.names import format_colour, format_colours
from gentle_rain.game.buds import find_bud_spots
from gentle_rain.game.gaps import Gap, get_gaps_by_letter
from gentle_rain.game.lake import SIDE_OFFSETS, Cell, to_row_major_key
from gentle_rain.game.rules import Game, Move, Place, Spot
from gentle_rain.game.tiles import DECK, Lily

MAX_ALT_TEXT_LENGTH = 1024
MAX_DESCRIPTION_LENGTH = 2800
"""Leaves part of a message's 4,000 characters for the text around the description."""

# Cache the common phrases, because every turn builds its alt text from them on the event loop.
_cached = lru_cache(4096)


@_cached
def describe_cell(t: Localizer, cell: Cell) -> str:
    """Return the offset of `cell` from the first tile, such as "1 south 2 east"."""
    x, y = cell
    steps = []
    if y:
        # Translators: a place, counted in tiles from the first tile: "1 south 2 east".
        steps.append(t("{steps} south", steps=y) if y > 0 else t("{steps} north", steps=-y))
    if x:
        steps.append(t("{steps} east", steps=x) if x > 0 else t("{steps} west", steps=-x))
    return " ".join(steps) or t("first tile")


def describe_hole(t: Localizer, cell: Cell) -> str:
    if cell == (0, 0):
        return t("south-east of the first tile")
    # Translators: where a hole is. {place} is such as "1 south 2 east".
    return t("south-east of the tile at {place}", place=describe_cell(t, cell))


def describe_spot(t: Localizer, game: Game, spot: Spot) -> str:
    return _format_spot(
        t, spot.cell, tuple(game.lake.get_required_lilies(spot.cell)), spot.lilies, len(spot.holes)
    )


def describe_move(t: Localizer, game: Game, move: Move) -> str:
    """Return text that says where on the board `move` is played. `move` must be legal in `game`."""
    if isinstance(move, Place):
        return describe_spot(t, game, next(each for each in game.spots if each.cell == move.cell))
    return t(
        "Blossom: {colour}. Hole: {place}.",
        colour=format_colour(t, move.lily),
        place=describe_hole(t, move.hole),
    )


def describe_lake(t: Localizer, game: Game) -> str:
    """Return text that gives the board's size, the number of tiles left and the open blossoms."""
    lake = game.lake
    width, height = (len({cell[axis] for cell in lake.tiles}) for axis in (0, 1))
    opened, unopened = tuple(lake.blossoms.values()), lake.unopened_lilies
    return join_lines(
        t.ngettext(
            "A lake of {n} tile, {wide} wide and {tall} tall.",
            "A lake of {n} tiles, {wide} wide and {tall} tall.",
            len(lake.tiles),
            wide=width,
            tall=height,
        ),
        None if game.over else t("Tiles to come: {count}", count=game.pile),
        t("Tiles put aside: {count}", count=len(game.discards)) if game.discards else None,
        t("Blossoms open: {colours}.", colours=_join_colours_and(t, opened)) if opened else None,
        t("Not yet open: {colours}.", colours=_join_colours_and(t, unopened)) if unopened else None,
    )


def describe_position(t: Localizer, game: Game, limit: int = MAX_DESCRIPTION_LENGTH) -> str:
    """Return text that describes the board and every legal move in `game`.

    If the text exceeds `limit` characters, abbreviate the list of tile placements. If it is still
    too long, omit the line about placements that set up a later blossom, then truncate the list.
    """
    if game.hand is None:
        holes = (
            t(
                "Hole {number}, {place}. Opens: {opens}.",
                number=number,
                place=describe_hole(t, cell),
                opens=_join_colours_or(t, game.lake.get_offered_lilies(cell)),
            )
            for number, cell in enumerate(game.due, 1)
        )
        return join_lines(describe_lake(t, game), *holes)
    header = join_lines(
        describe_lake(t, game),
        t("In hand, clockwise: {colours}.", colours=_format_clockwise(t, game.hand)),
        t("Spots, counted from the first tile:"),
    )
    bud_line = _describe_bud_spots(t, game)
    for format_spot in (describe_spot, _format_brief_spot):
        text = join_lines(header, *(f"{s.number}: {format_spot(t, game, s)}" for s in game.spots))
        if len(text_with_buds := join_lines(text, bud_line)) <= limit:
            return text_with_buds
    return truncate_lines(text, limit, t("Describe lists the rest."))


def _describe_bud_spots(t: Localizer, game: Game) -> str | None:
    numbers = ", ".join(str(spot.number) for spot in find_bud_spots(game))
    if not numbers:
        return None
    return t(
        "Spots that plant a bud (a gap where a blossom could open): {numbers}.", numbers=numbers
    )


def format_bud_planted(t: Localizer, name: str) -> str:
    """Return the phrase saying that player `name` planted a bud. `name` must be Markdown-escaped.

    A bud marks an empty cell where a later tile could complete a square and open a blossom.
    """
    return t("{name} planted a bud", name=name)


def build_fallback_text(t: Localizer, game: Game, max_length: int = MAX_DESCRIPTION_LENGTH) -> str:
    """Return the text to send when the board image can't be uploaded.

    It describes the board and the legal moves. If they fit in `max_length` characters, it also
    lists the gaps (empty cells that would complete a square).
    """
    text = describe_position(t, game, max_length)
    text_with_gaps = join_lines(text, describe_all_gaps(t, game))
    return text_with_gaps if len(text_with_gaps) <= max_length else text


def describe_game(t: Localizer, game: Game) -> str:
    """Return a full text description of `game`, which may be too long for one message.

    It covers the board, the legal moves, the cells that would complete a square, the open edges and
    the discarded tiles.
    """
    if game.over:
        return describe_lake(t, game)
    discards = (
        t("Put aside: {colours}.", colours=_format_clockwise(t, DECK[index]))
        for index in game.discards
    )
    parts = (
        describe_position(t, game),
        describe_all_gaps(t, game),
        _describe_open_edges(t, game),
        join_lines(*discards),
    )
    return "\n\n".join(filter(None, parts))


def describe_all_gaps(t: Localizer, game: Game) -> str:
    return "" if game.over else describe_gaps(t, get_gaps_by_letter(game))


def describe_gaps(t: Localizer, gaps_by_letter: Mapping[str, Gap]) -> str:
    return join_lines(*(_describe_gap(t, name, gap) for name, gap in gaps_by_letter.items()))


def _describe_gap(t: Localizer, letter: str, gap: Gap) -> str:
    """Return text that gives the location of `gap`, how many tiles fit it, and the blossoms it can
    open.

    A gap is an empty cell where a tile would complete a square of four tiles. `letter` is its label
    in the image.
    """
    location, needs = describe_cell(t, gap.cell), _format_sides(t, gap.required_lilies)
    parts = [
        t("Gap {letter}: {place}. Needs: {needs}.", letter=letter, place=location, needs=needs)
    ]
    if gap.dead:
        return " ".join([*parts, t("No tile fits it.")])
    parts.append(t("Tiles to come that fit: {count}.", count=len(gap.fitting_tiles)))
    if gap.hand_fits:
        parts.append(t("The tile in hand fits."))
    return " ".join(
        [
            *parts,
            _format_opens(t, gap.openable_lilies)
            if gap.openable_lilies
            else t("It would open nothing."),
        ]
    )


def describe_tiles(t: Localizer, indexes: Iterable[int]) -> str:
    """Return text that lists the colours of the undrawn tiles, given their `indexes` in `DECK`.

    The tiles are sorted by index, so that the list doesn't reveal the draw order.
    """
    faces = (" ".join(format_colours(t, DECK[index])) for index in sorted(indexes))
    return join_lines(t("Each tile to come, clockwise:"), *faces)


def truncate_lines(text: str, limit: int, last_line: str = "…") -> str:
    """Shorten a text that is over `limit` to the whole lines that fit, followed by `last_line`."""
    if len(text) <= limit:
        return text
    return join_lines(text[: limit - len(last_line)].rpartition("\n")[0], last_line)


def paginate_text(text: str) -> list[str]:
    """Split `text` at line breaks into pages of up to `MAX_DESCRIPTION_LENGTH` characters."""
    pages = [""]
    for line in text.splitlines(keepends=True):
        if len(pages[-1]) + len(line) > MAX_DESCRIPTION_LENGTH:
            pages.append("")
        pages[-1] += line
    return [page.strip() for page in pages]


def _describe_open_edges(t: Localizer, game: Game) -> str:
    tiles = game.lake.tiles
    parts = []
    for x, y in sorted(tiles, key=to_row_major_key):
        open_sides = [
            side for side, (dx, dy) in enumerate(SIDE_OFFSETS) if (x + dx, y + dy) not in tiles
        ]
        if open_sides:
            edges = tuple((side, tiles[x, y][side]) for side in open_sides)
            parts.append(f"{describe_cell(t, (x, y))}: {_format_sides(t, edges)}")
    return join_lines(t("Open edges, tile by tile:"), *parts)


@_cached
def _format_spot(
    t: Localizer,
    cell: Cell,
    required_lilies: tuple[tuple[int, Lily], ...],
    lilies: tuple[Lily, ...],
    hole_count: int,
) -> str:
    parts = [
        t(
            "{place}. Touches: {touches}.",
            place=describe_cell(t, cell),
            touches=_format_sides(t, required_lilies),
        )
    ]
    if lilies:
        parts.append(_format_opens(t, lilies))
    if hole_count > 1:
        parts.append(t("Holes: {count}.", count=hole_count))
    return " ".join(parts)


def _format_brief_spot(t: Localizer, game: Game, spot: Spot) -> str:
    touches = "/".join(
        _format_colour(t, lily) for _, lily in game.lake.get_required_lilies(spot.cell)
    )
    brief = f"{_format_brief_cell(t, spot.cell)} {touches}"
    return f"{brief}. {_format_opens(t, spot.lilies)}" if spot.lilies else brief


@_cached
def _format_brief_cell(t: Localizer, cell: Cell) -> str:
    x, y = cell
    vertical = t.pgettext("compass letter", "S") if y > 0 else t.pgettext("compass letter", "N")
    horizontal = t.pgettext("compass letter", "E") if x > 0 else t.pgettext("compass letter", "W")
    return "".join(
        f"{abs(steps)}{direction}" for steps, direction in ((y, vertical), (x, horizontal)) if steps
    )


@_cached
def _format_sides(t: Localizer, edges: tuple[tuple[int, Lily], ...]) -> str:
    def format_edge(side: int, name: str) -> str:
        return (
            # Translators: a lily's colour, and the side of a tile or a spot that it is on.
            t("{colour} (north)", colour=name),
            t("{colour} (east)", colour=name),
            t("{colour} (south)", colour=name),
            t("{colour} (west)", colour=name),
        )[side]

    return ", ".join(format_edge(side, _format_colour(t, lily)) for side, lily in edges)


def _format_opens(t: Localizer, lilies: tuple[Lily, ...]) -> str:
    return t("Opens: {opens}.", opens=_join_colours_or(t, lilies))


def _format_clockwise(t: Localizer, tile: Sequence[Lily]) -> str:
    return ", ".join(_format_colour(t, lily) for lily in tile)


@_cached
def _join_colours_and(t: Localizer, lilies: tuple[Lily, ...]) -> str:
    return t.join_and(_format_colour(t, lily) for lily in lilies)


@_cached
def _join_colours_or(t: Localizer, lilies: tuple[Lily, ...]) -> str:
    return t.join_or(_format_colour(t, lily) for lily in lilies)


_format_colour = _cached(format_colour)
