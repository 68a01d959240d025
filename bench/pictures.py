"""What a picture costs, in CPU time, bytes and memory, and how often the camera moves.

Run `python -m bench.pictures` on an idle machine.

Time. Every position of 50 seeded games, alternately played greedily and at random, is drawn once
with `draw_lake`, on one thread, in a new process and with no `warm_up`, so the figures include
every cold sprite. Each position's finished image is then encoded alone with the same `encode_jpeg`,
which is the floor, and every tenth is saved as a default PNG. Computing the spots is the rules'
cost, and is done before the clock starts.

Camera. A turn runs from one tile in hand to the next, or to the ending. The camera has moved if
the cells' width or place differs. The baseline fits the frame afresh to every turn.

Others. Look closer is drawn for every tenth position, and a grown pond for 24 seeds.

Threads. The same positions are drawn again, warm, by pools of one thread and of two.

Memory. 10,000 pictures of further games are drawn, and the process's resident size and the bytes
in the art cache are read after every 2,000.
"""

import argparse
import resource
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from itertools import count, islice, pairwise
from pathlib import Path
from random import Random
from time import perf_counter, process_time

from gentle_rain.game.players import (
    create_greedy_player,
    create_random_player,
    play_to_end,
    shuffle_deck,
)
from gentle_rain.game.rules import Game
from gentle_rain.pond.models import Animal, Milestone, PondScene
from render.art import sprites
from render.camera import Camera
from render.move_preview import draw_lettered_gaps
from render.picture import LAKE_FRAME, draw_lake, encode_jpeg, get_camera, paint_picture
from render.pond.scene import draw_pond
from render.timelapse import draw_timelapse

GAMES = 50


def build_finished_game(seed: int) -> Game:
    rng = Random(seed)
    player = (create_greedy_player, create_random_player)[seed % 2](rng)
    return play_to_end(Game.start(shuffle_deck(rng)), player)


def measure_cpu_ms(job: Callable[[], object]) -> float:
    start = process_time()
    job()
    return (process_time() - start) * 1000


def report_time(positions: list[Game]) -> None:
    draw_times, floor, png, sizes, png_sizes = [], [], [], [], []
    for index, game in enumerate(positions):
        _ = game.spots
        draw_times.append(measure_cpu_ms(partial(draw_lake, game)))
        image = paint_picture(game)
        floor.append(measure_cpu_ms(partial(encode_jpeg, image)))
        sizes.append(len(encode_jpeg(image)))
        if index % 10 == 0:
            file = BytesIO()
            png.append(measure_cpu_ms(partial(image.save, file, "PNG")))
            png_sizes.append(file.tell())

    print(f"{len(positions)} positions, {image.width}×{image.height} pixels")
    print(f"{'':24}{'median ms':>10}{'p99 ms':>10}{'median kB':>11}{'max kB':>9}")
    for name, times, lengths in (
        ("draw_lake", draw_times, sizes),
        ("bare JPEG (the floor)", floor, sizes),
        ("default PNG, alone", png, png_sizes),
    ):
        median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[98]
        kilobytes = f"{statistics.median(lengths) / 1000:11.0f}{max(lengths) / 1000:9.0f}"
        print(f"{name:24}{median:10.1f}{p99:10.1f}{kilobytes}")
    ratio = statistics.median(draw_times) / statistics.median(floor)
    print(
        f"draw_lake is {ratio:.2f}× the floor; the first, cold picture took {draw_times[0]:.0f} ms"
    )


def report_camera(games: list[Game]) -> None:
    def fit_camera(game: Game) -> Camera:
        return Camera.from_cells(
            (*game.lake.tiles, *(spot.cell for spot in game.spots)), LAKE_FRAME
        )

    turns = [[position for position in game.history() if not position.due] for game in games]
    for name, camera_factory in ("the camera", get_camera), ("fitted afresh", fit_camera):
        views = [
            [[(s.cell_size, s.origin) for s in camera_factory(t).viewports] for t in game]
            for game in turns
        ]
        moved = statistics.fmean(a != b for game in views for a, b in pairwise(game))
        cell = statistics.fmean(view[0][0] for game in views for view in game)
        print(f"{name}: moves on {moved:.1%} of turns, with cells {cell:.1f} pixels wide")


def report_other_images(positions: list[Game]) -> None:
    def draw_grown_pond(seed: int) -> bytes:
        return draw_pond(PondScene(seed, (1000,) * 8, tuple(Milestone), tuple(Animal)), seed % 24)

    for name, jobs in (
        ("Look closer", [partial(draw_lettered_gaps, game) for game in positions[::10]]),
        ("a grown pond", [partial(draw_grown_pond, seed) for seed in range(24)]),
    ):
        median, max_bytes = (
            statistics.median(map(measure_cpu_ms, jobs)),
            max(len(job()) for job in jobs),
        )
        print(f"{name}: median {median:.1f} ms, at most {max_bytes / 1000:.0f} kB")


def report_threads(positions: list[Game]) -> None:
    for threads in (1, 2):
        with ThreadPoolExecutor(threads) as pool:
            start = perf_counter()
            for _ in pool.map(draw_lake, positions):
                pass
            rate = len(positions) / (perf_counter() - start)
        print(f"pool of {threads}: {rate:.0f} pictures a second")


def report_memory(pictures: int) -> None:
    positions: Iterator[Game] = (
        position for seed in count(GAMES) for position in build_finished_game(seed).history()
    )
    print(f"{'pictures':>8}{'resident MB':>13}{'art cache MB':>14}")
    for image_count, game in enumerate(islice(positions, pictures), 1):
        draw_lake(game)
        if image_count % max(1, pictures // 5) == 0:
            print(
                f"{image_count:8}{read_resident_bytes() / 1e6:13.1f}"
                f"{sprites.cache_art.cached_bytes / 1e6:14.1f}"
            )


def read_resident_bytes() -> int:
    """Return the current resident size on Linux. Elsewhere, only the peak is available."""
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def report_timelapse(games: list[Game]) -> None:
    seconds, sizes = [], []
    for game in games:
        start = perf_counter()
        sizes.append(len(draw_timelapse(game)))
        seconds.append(perf_counter() - start)
    print(
        f"time-lapse of {len(games)} games: "
        f"at most {max(seconds):.1f} s and {max(sizes) / 1e6:.2f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.pictures", description=__doc__)
    parser.add_argument("--games", type=int, default=GAMES)
    parser.add_argument("--pictures", type=int, default=10_000, help="to watch memory for")
    args = parser.parse_args()
    games = [build_finished_game(seed) for seed in range(args.games)]
    positions = [position for game in games for position in game.history()]
    report_time([position for position in positions if not position.over])
    report_camera(games)
    report_other_images(positions)
    report_threads(positions)
    report_memory(args.pictures)
    report_timelapse(games[:6])


if __name__ == "__main__":
    main()
