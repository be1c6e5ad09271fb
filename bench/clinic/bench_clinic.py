"""Times gpuj2k.dicom and gpuj2k.slide beside pydicom with pylibjpeg, and beside OpenSlide.

docs/dicom.md and docs/slides.md give the method. The exit status is 1 if a row misses its target.
"""

import argparse
import mmap
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import openslide
import pydicom
import workloads
from numpy.typing import NDArray
from openjpeg.utils import decode as decode_by_openjpeg
from pydicom.encaps import encapsulate
from pydicom.pixels.utils import pixel_array
from pydicom.uid import HTJ2KLossless

import gpuj2k
import gpuj2k.dicom
import gpuj2k.slide
from gpuj2k.dicom.folders import headers_in
from gpuj2k.dicom.header import HeaderReader

PATCH = (256, 256)

# The peer's processes inherit this, and decode into it, so nothing is pickled.
shared_volume: NDArray[np.int16]


def peer_read(index: int, path: str) -> None:
    shared_volume[index] = pixel_array(pydicom.dcmread(path), decoding_plugin="pylibjpeg")


def peer_convert(folder: Path, path: str) -> None:
    """pylibjpeg has no HTJ2K encoder, so this takes OpenJPH's. It checks nothing."""
    ds = pydicom.dcmread(path)
    samples = pixel_array(ds, decoding_plugin="pylibjpeg")
    ds.PixelData = encapsulate([bytes(imagecodecs.htj2k_encode(samples, reversible=True))])
    ds.file_meta.TransferSyntaxUID = HTJ2KLossless
    ds.save_as(folder / Path(path).name)


def require(condition: object, what: str) -> None:
    if not condition:
        sys.exit(f"wrong result: {what}")


class Table:
    def __init__(self, passes: int, peer_passes: int) -> None:
        self.passes, self.peer_passes = passes, peer_passes
        self.misses = 0

    def time(
        self, work: Callable[[], object], is_peer: bool = False, before: Callable[[], object] = int
    ) -> float:
        """The median. gpuj2k's first pass is a warm-up, and the peers' workers are warm already."""
        seconds = []
        for _ in range(self.peer_passes if is_peer else 1 + self.passes):
            before()
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
        return statistics.median(seconds if is_peer else seconds[1:])

    def row(self, name: str, ours: float, peer: float, target: float | None = None) -> None:
        is_missed = target is not None and peer / ours < target
        self.misses += is_missed
        verdict = f"  target {target:g}x{' MISSED' * is_missed}" if target else ""
        times = f"{ours * 1e3:8.1f} ms  peer {peer * 1e3:8.1f} ms  {peer / ours:5.1f}x"
        print(f"{name:44}{times}{verdict}", flush=True)


def series_rows(
    table: Table, scratch: Path, base: NDArray[Any], pool: Executor, gpu: gpuj2k.Codec | None
) -> None:
    count, out = len(shared_volume), scratch / "out"
    paths = workloads.write_series(scratch / "ct", base, count, pool)
    expected = np.stack([workloads.ct_slice(base, index) for index in range(count)])

    def read_by_peer() -> None:
        list(pool.map(peer_read, range(count), paths, chunksize=4))

    def empty_out() -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    table.row(
        "the headers alone, on one thread",
        table.time(lambda: sum(1 for _ in headers_in(str(scratch / "ct"), HeaderReader()))),
        table.time(lambda: [pydicom.dcmread(p, stop_before_pixels=True) for p in paths], True),
    )
    read_by_peer()
    require(np.array_equal(shared_volume, expected), "the peer's volume")
    peer = table.time(read_by_peer, True)
    with gpuj2k.Codec(backend="cpu") as cpu:
        read = partial(gpuj2k.dicom.read_volume, paths, codec=cpu)
        table.row("series to a host array, with no GPU", table.time(read), peer, 1.8)
        require(np.array_equal(read(), expected), "the host volume")
    if not gpu:
        return

    read = partial(gpuj2k.dicom.read_volume, paths, device="cuda", codec=gpu)
    upload = table.time(lambda: gpuj2k.asarray(shared_volume, device="cuda"))
    table.row("series to a GPU array", table.time(read), peer + upload, 8)
    require(np.array_equal(read().array.get(), expected), "the GPU volume")

    convert_by_peer = partial(pool.map, partial(peer_convert, out), paths, chunksize=4)
    peer = table.time(lambda: list(convert_by_peer()), True, empty_out)
    convert = partial(gpuj2k.dicom.convert, scratch / "ct", out, codec=gpu)
    table.row("series to HTJ2K files", table.time(convert, before=empty_out), peer, 5)
    shared_volume[...] = 0
    list(pool.map(peer_read, range(count), sorted(map(str, out.iterdir()))))
    require(np.array_equal(shared_volume, expected), "the converted files")
    require(pydicom.dcmread(next(out.iterdir())).file_meta.TransferSyntaxUID[-3:] == "202", "HT")

    command = [sys.executable, "-m", "gpuj2k.dicom.command", "-q", f"{scratch}/ct"]
    run = partial(subprocess.run, [*command, "--out-dir", str(out)], check=True)
    table.row("the same by the command, with its start-up", table.time(run, True, empty_out), peer)


def slide_row(
    table: Table, path: Path, count: int, workers: int, codec: gpuj2k.Codec, device: str | None
) -> None:
    ours, theirs = gpuj2k.slide.open(path, codec=codec), openslide.OpenSlide(path)
    corners = np.random.default_rng(1).integers(0, ours.dimensions[0] - PATCH[0], (count, 2))
    patches = np.zeros((count, *PATCH, 3), np.uint8)

    def read_one(index: int) -> None:
        x, y = corners[index].tolist()
        patches[index] = np.asarray(theirs.read_region((x, y), 0, PATCH))[..., :3]

    with ThreadPoolExecutor(workers) as threads:
        peer = table.time(lambda: list(threads.map(read_one, range(count))), True)
    peer += table.time(lambda: gpuj2k.asarray(patches, device=device))
    read = partial(ours.read_regions, corners, 0, PATCH, device=device)
    name = f"{count} patches of {path.name} to {'the GPU' if device else 'the host'}"
    table.row(name, table.time(read), peer, 10 if device else None)
    found = gpuj2k.asarray(read())
    # Each of three lossy channels may differ by 1, before Y'CbCr becomes RGB.
    require((np.maximum(found, patches) - np.minimum(found, patches)).max() <= 3, name)


def main() -> int:
    global shared_volume
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", default=["series", "slides"], help="series, slides or both")
    add("--data", default=os.environ.get("GPUJ2K_TEST_DATA"), help="default: GPUJ2K_TEST_DATA")
    add("--scratch", default="/dev/shm", help="where the files are made")
    add("--slices", type=int, default=500)
    add("--patches", type=int, default=2048)
    add("--tiles-across", type=int, default=256)
    add("--passes", type=int, default=5)
    add("--peer-passes", type=int, default=3)
    asked = parser.parse_args()
    if not asked.data:
        parser.error("--data or GPUJ2K_TEST_DATA must name the folder that holds images/")
    images, workers = Path(asked.data) / "images", len(os.sched_getaffinity(0))
    base = decode_by_openjpeg(images / "ct-16bit-signed.j2k")
    memory = mmap.mmap(-1, asked.slices * base.nbytes)
    shared_volume = np.frombuffer(memory, np.int16).reshape(-1, *base.shape)
    table = Table(asked.passes, asked.peer_passes)

    with (
        tempfile.TemporaryDirectory(dir=asked.scratch) as folder,
        ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool,
    ):
        pool.submit(int).result()  # forks them all, before CUDA starts
        gpus = gpuj2k.devices()
        print(f"{workers} cores; {gpus[0].name if gpus else 'no GPU, so its rows are skipped'}")
        with gpuj2k.Codec(backend="cuda" if gpus else "cpu") as codec:
            if "series" in asked.rows:
                series_rows(table, Path(folder), base, pool, codec if gpus else None)
            if "slides" in asked.rows:
                photo = codec.decode(images / "photo-4k.jp2")
                for compression in (33005, 33003):
                    path = Path(folder) / f"{compression}.svs"
                    workloads.write_slide(path, photo, asked.tiles_across, compression, pool)
                    slide_row(table, path, asked.patches, workers, codec, "cuda" if gpus else None)
                    path.unlink()
    return 1 if table.misses else 0


if __name__ == "__main__":
    sys.exit(main())
