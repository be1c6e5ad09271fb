"""The benchmark's Python clients.

clients.py frames IN OUT COUNT       prints the median seconds of a frame
clients.py patches SLIDE SIDE COUNT  prints a sum of samples
"""

from __future__ import annotations

import ctypes
import importlib
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

PATCH_THREADS, PATCH_SIDE = 16, 256


def copy_frames(source: str, target: str, count: int) -> float:
    pillow, seconds = importlib.import_module("PIL.Image"), []
    for _ in range(count):
        start = time.perf_counter()
        with pillow.open(source) as frame:
            frame.save(target)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def read_patches(path: str, slide_side: str, count: int) -> float:
    """Each thread reads that many, through OpenSlide's C interface, which lets go of the GIL."""
    openslide = ctypes.CDLL("libopenslide.so.0")
    openslide.openslide_open.restype = ctypes.c_void_p
    slide = ctypes.c_void_p(openslide.openslide_open(path.encode()))

    def read(seed: int) -> int:
        source, pixels = random.Random(seed), (ctypes.c_uint8 * (4 * PATCH_SIDE**2))()
        side, total = ctypes.c_int64(PATCH_SIDE), 0
        for _ in range(count):
            x, y = (ctypes.c_int64(source.randrange(int(slide_side) - PATCH_SIDE)) for _ in "xy")
            openslide.openslide_read_region(slide, pixels, x, y, 0, side, side)
            total += sum(pixels[:3])
        return total

    with ThreadPoolExecutor(PATCH_THREADS) as threads:
        return sum(threads.map(read, range(PATCH_THREADS)))


if __name__ == "__main__":
    client = {"frames": copy_frames, "patches": read_patches}[sys.argv[1]]
    print(client(sys.argv[2], sys.argv[3], int(sys.argv[4])))
