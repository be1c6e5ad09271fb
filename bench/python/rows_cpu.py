"""Part 1 on the CPU beside other packages, and what the package itself costs."""

import functools
import importlib
import multiprocessing
import statistics
import subprocess
import sys
from typing import Any

import numpy as np
from c_library import CPU, CLibrary
from timing import Session, check_samples, skip
from workloads import Images, Workload

import gpuj2k

LEAST_GAIN, MOST_MICROSECONDS, MOST_IMPORT_MILLISECONDS = 2, 30, 50
PEERS = {"imagecodecs": "jpeg2k_decode", "openjpeg": "decode"}  # the second is pylibjpeg's
FILES_FOR_A_THREAD = 4
_files: list[bytes] = []  # which forked workers inherit


def peer_decode(module: str, index: int) -> Any:
    return getattr(importlib.import_module(module), PEERS[module])(_files[index])


def peer_decode_and_drop(module: str, index: int) -> None:
    peer_decode(module, index)


def run(session: Session, images: Images, name: str, work: Workload, threads: int) -> None:
    """A peer gets a process for each thread, which spares it the GIL, and sends no pixels back."""
    _files[:] = files = images.files(work)
    codec = gpuj2k.Codec("cpu", threads=threads)
    for module in PEERS:
        try:
            check_samples(module, peer_decode(module, 0), codec.decode(files[0]), work.tolerance)
        except ImportError as error:
            skip(name, error)
            continue
        with multiprocessing.get_context("fork").Pool(threads) as pool:
            each = functools.partial(peer_decode_and_drop, module)
            ours, theirs = session.seconds_each(
                lambda: codec.decode(files), functools.partial(pool.map, each, range(len(files)), 1)
            )
        beside = f"{module} {importlib.import_module(module).__version__}"
        session.compare(name, len(files) / ours, beside, len(files) / theirs, LEAST_GAIN)


def run_call(session: Session, name: str) -> None:
    """An image of 8x8 samples, so that the call is nearly all there is."""
    calls, data = 200, gpuj2k.encode(np.zeros((8, 8), np.uint8))
    codec, out = gpuj2k.Codec("cpu"), np.empty((1, 8, 8), np.uint8)

    def decode() -> None:
        for _ in range(calls):
            gpuj2k.decode(data, codec=codec)

    def decode_view() -> None:
        for _ in range(calls):
            gpuj2k.decode(data, region=(0, 0, 8, 8), components=[0], layout="CHW", codec=codec)

    from_c, *ours = session.seconds_each(
        CLibrary(CPU).decoder([data], out, calls), decode, decode_view
    )
    for suffix, seconds in zip(("", "-with-a-view"), ours, strict=True):
        note = f"added to the C library's {from_c / calls * 1e6:.1f}"
        session.bound(
            name + suffix, (seconds - from_c) / calls * 1e6, "us", MOST_MICROSECONDS, note
        )


def run_import(session: Session, name: str) -> None:
    code = (
        "import numpy, time; t = time.perf_counter(); import gpuj2k; print(time.perf_counter() - t)"
    )
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5)]
    session.bound(
        name, statistics.median(times) * 1e3, "ms", MOST_IMPORT_MILLISECONDS, "after NumPy"
    )
