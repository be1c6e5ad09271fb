#!/usr/bin/env python3
"""Times whole programs on OpenJPEG, on the stand-in with and without the GPU, and on a library that
returns at once. Every output is checked, outside the timing. It needs NumPy, Pillow, GDAL's tools,
ImageMagick and OpenSlide, and the photographs in images/ under $GPUJ2K_TEST_DATA."""

from __future__ import annotations

import argparse
import fnmatch
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slide import write_slide

np: Any = importlib.import_module("numpy")
Image: Any = importlib.import_module("PIL.Image")

CLIENTS = f"{sys.executable} {Path(__file__).resolve().parent / 'clients.py'}"
REAL, CPU, GPU, IDLE = "OpenJPEG", "No GPU", "GPU", "Idle"
FRAMES, PATCHES_OF_A_THREAD, SHORT_RUNS = 100, 300, 9
LOSSLESS = "-of JP2OpenJPEG -co REVERSIBLE=YES -co QUALITY=100"


@dataclass
class Row:
    name: str
    command: str  # in which {count} stands for the frames
    is_right: Callable[[str], bool]  # given what it printed
    asks_for_threads: bool = False  # otherwise OpenJPEG is told to use them all
    is_short: bool = False


def mosaic(width: int, height: int) -> Any:
    """Of photographs and their mirror images, so that it has no seams."""
    paths = sorted(Path(os.environ["GPUJ2K_TEST_DATA"], "images").glob("kodim*.png"))
    strip = np.hstack([np.asarray(Image.open(path).convert("RGB")) for path in paths])
    return np.pad(strip, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width]


def holds(name: str, samples: Any) -> bool:
    with Image.open(name) as picture:
        return bool(np.array_equal(np.asarray(picture), samples))


def band_rows(shrink: int) -> Iterator[Row]:
    side, patch = 10980 // shrink, mosaic(1500, 1100)[..., 1].astype(np.uint16)
    patch = patch * 16 + np.random.default_rng(1).integers(16, size=patch.shape, dtype=np.uint16)
    band = np.pad(patch, ((0, side), (0, side)), "symmetric")[:side, :side].copy()
    Image.fromarray(band).save("band.tif")

    def is_the_band(_: str) -> bool:
        return Path("back.tif").read_bytes().endswith(band.data.cast("B"))

    # The file of the last writer is the one that all of the readers get.
    writes = f"gdal_translate -q {LOSSLESS} band.tif band.jp2"
    yield Row(
        "gdal_translate to JPEG 2000", writes, lambda _: os.path.getsize("band.jp2") > side, True
    )
    yield Row("gdal_translate to GeoTIFF", "gdal_translate -q band.jp2 back.tif", is_the_band, True)
    yield Row("gdalinfo", "gdalinfo band.jp2", lambda told: f"{side}, {side}" in told, True, True)


def pillow_rows(shrink: int) -> Iterator[Row]:
    frame = mosaic(3840 // shrink, 2160 // shrink)
    Image.fromarray(frame).save("frame.jp2")
    command = f"{CLIENTS} frames frame.jp2 copy.jp2 {{count}}"
    yield Row("Pillow, 100 frames", command, lambda _: holds("copy.jp2", frame))


def openslide_rows(shrink: int) -> Iterator[Row]:
    side, across, tiles = 240, 200, []
    for tile in np.hsplit(mosaic(16 * side, side), 16):
        Image.fromarray(tile).save("tile.j2k", irreversible=True, quality_layers=[10], mct=1)
        tiles.append(Path("tile.j2k").read_bytes())
    write_slide(Path("slide.svs"), tiles, side, across, across)
    count, sums = max(PATCHES_OF_A_THREAD // shrink**2, 1), list[int]()

    def agrees(told: str) -> bool:
        """With OpenJPEG, which runs first. Few lossy samples are rounded the other way."""
        sums.append(int(told))
        return sums[0] > 0 and abs(sums[-1] - sums[0]) <= count

    yield Row(
        "OpenSlide, patches", f"{CLIENTS} patches slide.svs {side * across} {count}", agrees, True
    )


def imagemagick_rows(_: int) -> Iterator[Row]:
    photo = mosaic(500, 375)
    Image.fromarray(photo).save("photo.ppm")
    for source, target in [("photo.ppm", "photo.jp2"), ("photo.jp2", "back.ppm")]:
        is_right = lambda _, name=target: holds(name, photo)  # noqa: E731
        yield Row(
            f"convert to {target.split('.')[1]}",
            f"convert {source} {target}",
            is_right,
            is_short=True,
        )


def environment(library: str, row: Row, options: argparse.Namespace) -> dict[str, str]:
    ours = str(options.build / "lib/gpuj2k/libopenjp2.so.7")
    idle = f"{options.build / 'lib/libopenjp2-idle.so'}:{options.real}"
    settings = {**os.environ, "LD_PRELOAD": {REAL: options.real, IDLE: idle}.get(library, ours)}
    if library != REAL or row.asks_for_threads:
        del settings["OPJ_NUM_THREADS"]
    return {**settings, "GPUJ2K_BACKEND": "cpu"} if library == CPU else settings


def time_once(library: str, row: Row, options: argparse.Namespace) -> float:
    count: int = FRAMES // options.shrink if library in (GPU, IDLE) else options.slow_frames
    settings, start = environment(library, row, options), time.perf_counter()
    words = row.command.format(count=count).split()
    done = subprocess.run(words, env=settings, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if library != IDLE and (done.returncode or not row.is_right(done.stdout)):
        sys.exit(f"{row.name} went wrong on {library}: {done.stderr}")
    return seconds + ((FRAMES - count) * float(done.stdout) if "{count}" in row.command else 0)


def print_row(row: Row, options: argparse.Namespace) -> None:
    libraries = [IDLE] * (not row.is_short) + [REAL, CPU] + [GPU] * (not options.no_gpu)
    runs = max(SHORT_RUNS // options.shrink, 1) if row.is_short else options.runs
    rounds = [[time_once(library, row, options) for library in libraries] for _ in range(runs)]
    seconds = {
        name: statistics.median(each[i] for each in rounds) for i, name in enumerate(libraries)
    }
    cells = [f"{seconds[REAL]:.3f}"]
    for library in (CPU, GPU, IDLE):
        own = seconds.get(library)
        cells.append(f"{own:.3f} ({seconds[REAL] / own:.2f}x)" if own else "")
    print(f"| {row.name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=["*"], help="gdal, pillow, openslide, magick")
    parser.add_argument("--build", type=lambda name: Path(name).resolve(), default="build/test")
    parser.add_argument("--real", default="libopenjp2.so.7", help="OpenJPEG's library")
    parser.add_argument("--runs", type=int, default=3, help="of each long row; the median counts")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes, for a trial")
    parser.add_argument("--no-gpu", action="store_true", help="leaves that column out")
    parser.add_argument(
        "--slow-frames",
        type=int,
        default=FRAMES,
        help="frames that really run on the CPU; the rest count at their median",
    )
    options = parser.parse_args()
    os.environ["GPUJ2K_TEST_DATA"] = os.path.abspath(os.environ["GPUJ2K_TEST_DATA"])
    os.environ["OPJ_NUM_THREADS"] = "ALL_CPUS"
    groups = {
        "gdal": band_rows,
        "pillow": pillow_rows,
        "openslide": openslide_rows,
        "magick": imagemagick_rows,
    }
    print(f"| Seconds | {REAL} | {CPU} | {GPU} | {IDLE} |\n| --- |{' ---: |' * 4}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, rows in groups.items():
            if any(fnmatch.fnmatch(name, pattern) for pattern in options.groups):
                for row in rows(options.shrink):
                    print_row(row, options)


if __name__ == "__main__":
    main()
