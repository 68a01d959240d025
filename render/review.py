"""Draws the review's pictures: the chart of expected score, and the comparison of two moves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from PIL import Image, ImageChops, ImageDraw

from gentle_rain.game.gaps import find_gaps
from gentle_rain.game.lake import Cell
from gentle_rain.game.rules import Game, Move, Place
from gentle_rain.game.tiles import Lily
from render import lake
from render.art import glyphs, jetty
from render.art.glyphs import get_digits_sprite
from render.art.lilies import get_blossom_sprite
from render.art.markers import Marker, apply_spotlight, get_marker_sprite, paint_gap, paint_number
from render.art.primitives import CREAM, Point, sample_bezier
from render.art.sprites import Pixel, cache_backdrop
from render.art.water import CANVAS_SIZE, create_plain_water_canvas
from render.camera import CELL_SIZES, Box, Viewport
from render.picture import encode_jpeg

CHART_HEIGHT = 640
_PLOT_AREA: Box = (112, 96, 904, 552)
_BLOSSOM_CELL_SIZE = 74
_CORAL = "#f4886c"

PANEL_HEIGHT = 620
_HEADER_HEIGHT = 112
_DIVIDER_WIDTH = 12
_PANEL_CELL_SIZES = tuple(cell for cell in CELL_SIZES if cell <= 150)
_MIN_LEGIBLE_CELL_SIZE = 100
"""The minimum cell size, in pixels, that is legible on a phone."""
_MIN_MARGIN = 1
"""The minimum distance, in cells, from a move to its panel's edge, so that adjacent lilies show."""


@dataclass(frozen=True, slots=True)
class Axes:
    """The axes of a game review's line chart, which map a move number and a score to a pixel."""

    move_count: int
    scores: range
    """The scores that have a grid line."""

    @classmethod
    def from_scores(cls, expected: Sequence[float]) -> Axes:
        # Span at least 8 points, so that a small loss does not look large.
        step = 2 if max(expected) - min(expected) <= 6 else 4
        low = max(0, math.floor((min(expected) - 1) / step) * step)
        high = max(low + 8, math.ceil(max(expected) / step) * step)
        return cls(max(1, len(expected) - 1), range(low, high + 1, step))

    def to_pixel(self, move: int, score: float) -> Pixel:
        left, top, right, bottom = _PLOT_AREA
        fraction = (score - self.scores[0]) / (self.scores[-1] - self.scores[0])
        x = left + (right - left) * move / self.move_count
        return round(x), round(bottom - (bottom - top) * fraction)


def draw_review_chart(
    expected: Sequence[float], blossoms: Sequence[tuple[int, Lily]], turning_points: Sequence[int]
) -> bytes:
    """Return a JPEG line chart of how a game's expected final score changed with each move.

    `expected[n]` is the expected score after n moves. `blossoms` has a (move number, colour) pair
    for each blossom opened, which is drawn near that point of the line. `turning_points` lists the
    move numbers to highlight in coral, and they are labelled 1, 2, ... in the order given. The
    first move is number 1.

    Raise `ValueError` if `expected` is empty or a move number is out of range.
    """
    if not expected:
        raise ValueError("a chart needs at least the opening's expected score")
    for move in (*(move for move, _ in blossoms), *turning_points):
        if not 0 <= move < len(expected):
            raise ValueError(f"move {move} is not in a game of {len(expected) - 1} moves")
    axes = Axes.from_scores(expected)
    points = [axes.to_pixel(move, score) for move, score in enumerate(expected)]
    canvas = _build_chart_backdrop()
    _paint_axes(canvas, axes)
    _paint_area(canvas, points)

    line = [*sample_bezier(*step, steps=8) for step in pairwise(points)]
    occupied: list[Pixel] = []
    steps = [points[max(0, move - 1) : move + 1] for move in turning_points]
    midpoints = [
        ((step[0][0] + step[-1][0]) // 2, (step[0][1] + step[-1][1]) // 2) for step in steps
    ]
    badges = [_reserve_label_position(middle, -1, line, occupied) for middle in midpoints]
    opened = [points[move] for move, _ in blossoms]
    flowers = [_reserve_label_position(point, 1, line, occupied) for point in opened]
    _draw_paths(canvas, list(zip(opened, flowers, strict=True)), 4, "#7cc49c")
    _draw_paths(canvas, list(zip(midpoints, badges, strict=True)), 4, _CORAL)
    _draw_paths(canvas, [points], 9, CREAM)
    _draw_paths(canvas, steps, 14, _CORAL)
    for (_, lily), centre in zip(blossoms, flowers, strict=True):
        get_blossom_sprite(lily, _BLOSSOM_CELL_SIZE).paste_onto(canvas, centre)
    for number, centre in enumerate(badges, 1):
        _draw_paths(canvas, [[centre]], 72, _CORAL)
        paint_number(canvas, number, centre, 126)
    return encode_jpeg(canvas)


def draw_comparison(
    before: Game,
    played_move: Move,
    other_move: Move | None,
    gap: Cell | None = None,
    *,
    is_guide_move: bool = True,
) -> bytes:
    """Return a JPEG that compares two moves from the position `before`, side by side.

    - `played_move` is on the left, under an icon of three people. It fills the whole width if
      `other_move` is None.
    - `other_move` is on the right. Its icon is a bulb if `is_guide_move` (the bot recommends it),
      or else a forked path.
    - `gap` is an empty cell to point out. If it is still empty after a move, it gets a dashed
      outline and shows the lilies that a tile needs there.
    - A hole that loses its chance of a blossom because of a move also gets a dashed outline.

    The picture has no numbers, so it also suits zen games, which hide the score.
    """
    moves = [played_move] if other_move is None else [played_move, other_move]
    canvas = _build_comparison_backdrop()
    for move, icon, (box, viewport) in zip(
        moves,
        (glyphs.get_team_icon, glyphs.get_guide_icon if is_guide_move else glyphs.get_fork_icon),
        compute_panel_layout(before, moves, gap),
        strict=False,
    ):
        panel = canvas.crop(box)
        _paint_outcome(panel, viewport, before, move, gap)
        canvas.paste(panel, box)
        icon(104).paste_onto(canvas, ((box[0] + box[2]) // 2, _HEADER_HEIGHT // 2))
    if other_move is not None:
        canvas.paste(
            jetty.WOOD[1],
            (
                (CANVAS_SIZE - _DIVIDER_WIDTH) // 2,
                0,
                (CANVAS_SIZE + _DIVIDER_WIDTH) // 2,
                canvas.height,
            ),
        )
    return encode_jpeg(canvas)


def compute_panel_layout(
    before: Game, moves: Sequence[Move], gap: Cell | None
) -> list[tuple[Box, Viewport]]:
    """Return a (box, viewport) pair for each of `moves`, to show the moves side by side.

    The box is the panel's pixel bounds in the picture, and the viewport maps cells to pixels within
    that panel. `before` is the position before the moves. `gap` is an empty cell that at least one
    panel should show, or None.
    """
    panel_size = (CANVAS_SIZE + _DIVIDER_WIDTH) // len(moves) - _DIVIDER_WIDTH, PANEL_HEIGHT
    move_points: list[Point] = [
        move.cell if isinstance(move, Place) else (move.hole[0] + 0.5, move.hole[1] + 0.5)
        for move in moves
    ]
    others = [] if gap is None else [gap]
    # The gap must show beside at least one move, even if that takes smaller cells.
    min_cell_size = min(
        _MIN_LEGIBLE_CELL_SIZE,
        max(_fit_cell_size([move_point, *others], panel_size) for move_point in move_points),
    )
    # One view of both moves is the easiest to compare, if they are near enough for it.
    focus_sets = [
        next(
            s
            for s in ([*move_points, *others], [move_point, *others], [move_point])
            if _fit_cell_size(s, panel_size) >= min_cell_size
        )
        for move_point in move_points
    ]
    cell_size = min(_fit_cell_size(focus_points, panel_size) for focus_points in focus_sets)
    all_points = [*before.lake.tiles, *move_points]
    result = []
    for index, focus_points in enumerate(focus_sets):
        x, y = (
            _compute_pan_origin(
                [point[axis] for point in focus_points],
                [point[axis] for point in all_points],
                panel_size[axis],
                cell_size,
            )
            for axis in (0, 1)
        )
        left = index * (panel_size[0] + _DIVIDER_WIDTH)
        box = left, _HEADER_HEIGHT, left + panel_size[0], _HEADER_HEIGHT + panel_size[1]
        result.append((box, Viewport(cell_size, (x, y), (0, 0, *panel_size))))
    return result


def _fit_cell_size(focus_points: Sequence[Point], panel_size: Pixel) -> int:
    """Return the largest cell width, in pixels, at which a panel shows all of `focus_points`.

    `focus_points` are board coordinates, and must fit in `panel_size` pixels with a margin. Return
    0 if they fit at no allowed cell width.
    """
    spans = [max(coordinates) - min(coordinates) for coordinates in zip(*focus_points, strict=True)]
    for cell_size in _PANEL_CELL_SIZES:
        margin = 2 * _MIN_MARGIN if cell_size <= _MIN_LEGIBLE_CELL_SIZE else 2.4
        if all(
            (span + margin) * cell_size <= side
            for span, side in zip(spans, panel_size, strict=True)
        ):
            return cell_size
    return 0


def _compute_pan_origin(
    focus_coordinates: Sequence[float],
    all_coordinates: Sequence[float],
    panel_length: int,
    cell_size: int,
) -> int:
    """Return the pixel position of cell 0 along one axis of a panel `panel_length` pixels long.

    The panel is centred on `all_coordinates` (the board's cells on that axis), and then shifted as
    needed to keep `focus_coordinates` in view.
    """
    half = panel_length / cell_size / 2
    middle = (max(all_coordinates) + min(all_coordinates)) / 2
    middle = min(
        max(middle, max(focus_coordinates) + _MIN_MARGIN - half),
        min(focus_coordinates) - _MIN_MARGIN + half,
    )
    return round(panel_length / 2 - middle * cell_size)


def _paint_outcome(
    panel: Image.Image, viewport: Viewport, before: Game, move: Move, gap: Cell | None
) -> None:
    # The next tile is not drawn: a move is judged only by what could be seen when it was made.
    played = before.play(move)
    after = replace(before, lake=played.lake, drawn=None)
    for remaining_gap in find_gaps(after):
        if remaining_gap.cell == gap:
            paint_gap(
                panel,
                remaining_gap.required_lilies,
                viewport.get_cell_centre(remaining_gap.cell),
                viewport.cell_size,
            )
        lake.paint_gap_status(panel, viewport, remaining_gap)
    lake.paint_move(panel, viewport, after.lake, move, played.due)
    for wasted in sorted(set(before.due) - {*played.due, *played.lake.blossoms}):
        get_marker_sprite(Marker.DASHES, viewport.cell_size * 3 // 4).paste_onto(
            panel, viewport.get_hole_centre(wasted)
        )
    spotlight_centres = [
        viewport.get_cell_centre(move.cell)
        if isinstance(move, Place)
        else viewport.get_hole_centre(move.hole)
    ]
    if gap is not None and after.lake.find_adjacent_holes(gap):
        spotlight_centres.append(viewport.get_cell_centre(gap))
    apply_spotlight(panel, spotlight_centres, viewport.cell_size * 4 // 3, panel.height)


def _paint_axes(canvas: Image.Image, axes: Axes) -> None:
    draw = ImageDraw.Draw(canvas, "RGBA")
    for score in axes.scores:
        left, y = axes.to_pixel(0, score)
        draw.line((left, y, _PLOT_AREA[2], y), "#bcf0ec40", 2)
        get_digits_sprite(str(score), 32, CREAM).paste_onto(canvas, (left - 60, y))
    for move in range(0, axes.move_count + 1, 5):
        x, y = axes.to_pixel(move, axes.scores[0])
        draw.line((x, y, x, y + 14), "#bcf0ec80", 2)
        get_digits_sprite(str(move), 26, "#9cc8cc").paste_onto(canvas, (x, y + 46))


def _paint_area(canvas: Image.Image, points: Sequence[Pixel]) -> None:
    area = Image.new("L", canvas.size)
    baseline_y = _PLOT_AREA[3]
    ImageDraw.Draw(area).polygon(
        [(points[0][0], baseline_y), *points, (points[-1][0], baseline_y)], 255
    )
    fade = Image.linear_gradient("L").point(lambda tone: 150 - tone * 0.52).resize(canvas.size)
    canvas.paste("#5fa39e", mask=ImageChops.multiply(area, fade))


def _reserve_label_position(
    anchor: Pixel, direction: int, line: Sequence[Point], occupied: list[Pixel]
) -> Pixel:
    """Choose a position for a chart label above or below `anchor`, and append it to `occupied`.

    Return the position. Where possible, it avoids the points of the chart's `line` and the earlier
    labels in `occupied`. `direction` is 1 to prefer below `anchor`, or -1 to prefer above.
    """

    def is_overlapping(position: Pixel) -> bool:
        return any(math.dist(position, other) < 70 for other in occupied) or any(
            math.dist(position, point) < 50 for point in line
        )

    heights = sorted(
        range(44, _PLOT_AREA[3] - 12, 8),
        key=lambda y: abs(y - anchor[1]) + (0 if (y - anchor[1]) * direction > 0 else 110),
    )
    positions = [(anchor[0], y) for y in heights]
    occupied.append(
        next((position for position in positions if not is_overlapping(position)), positions[0])
    )
    return occupied[-1]


def _draw_paths(
    canvas: Image.Image, paths: Sequence[Sequence[Pixel]], width: int, colour: str
) -> None:
    """Draw `paths` on `canvas` as antialiased lines with round ends."""
    mask = Image.new("L", (canvas.width * 3, canvas.height * 3))
    draw = ImageDraw.Draw(mask)
    for path in paths:
        scaled_path = [(x * 3, y * 3) for x, y in path]
        draw.line(scaled_path, 255, width * 3)
        for joint in scaled_path:
            draw.circle(joint, width * 1.5 - 0.5, 255)
    canvas.paste(colour, mask=mask.reduce(3))


@cache_backdrop
def _build_chart_backdrop() -> Image.Image:
    # Darkened, so that the rain doesn't compete with the line.
    water = create_plain_water_canvas(CHART_HEIGHT)
    return Image.blend(water, Image.new("RGB", water.size, "#163446"), 0.6)


@cache_backdrop
def _build_comparison_backdrop() -> Image.Image:
    # The jetty can only be laid along the bottom, so rotate the water, lay it, and rotate back.
    canvas = create_plain_water_canvas(_HEADER_HEIGHT + PANEL_HEIGHT).transpose(
        Image.Transpose.ROTATE_180
    )
    jetty.paint_planks(canvas, PANEL_HEIGHT, plank_count=1)
    return canvas.transpose(Image.Transpose.ROTATE_180)
