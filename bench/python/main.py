#!/usr/bin/env python3
"""Times the installed Python package beside its peers. docs/python.md has the method.

    GPUJ2K_TEST_DATA=DIR bench/python/main.py [--seconds S] [--batches N] [PATTERN...]

The exit status is 1 if a row misses its target.
"""

import argparse
import dataclasses
import fnmatch
import importlib
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import rows_cpu
import rows_gpu
from timing import Session, skip
from workloads import LISTS, Images, Workload

import gpuj2k

Row = Callable[..., None]


def run_loader(session: Session, images: Images, name: str, ratio: float | None) -> None:
    importlib.import_module("rows_loader").run(session, images, name, ratio)


def rows_for(images: Images, batches: int) -> dict[str, Row]:
    rows: dict[str, Row] = {"cost/call": rows_cpu.run_call, "cost/import": rows_cpu.run_import}
    for name, work in LISTS.items():
        longer = dataclasses.replace(work, count=work.count * batches)
        rows[f"gpu/{name}"] = partial(rows_gpu.run, images=images, work=longer)
    for name, ratio in (("lossless", None), ("lossy", 10)):
        rows[f"gpu/loader-{name}"] = partial(run_loader, images=images, ratio=ratio)
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        count = threads * rows_cpu.FILES_FOR_A_THREAD
        for name, work in {
            "photos": Workload("photo", count, (500, 375)),
            "ct": dataclasses.replace(LISTS["ct"], count=count),
            "tiles": dataclasses.replace(LISTS["tiles"], count=4 * count),
        }.items():
            rows[f"cpu/{name}-{threads}"] = partial(
                rows_cpu.run, images=images, work=work, threads=threads
            )
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the rows to run")
    parser.add_argument("--seconds", type=float, default=1, help="for each contender in a row")
    parser.add_argument("--batches", type=int, default=1, help="in each list for the GPU")
    asked = parser.parse_args()
    session, data = Session(asked.seconds), os.environ.get("GPUJ2K_TEST_DATA")
    gpus = gpuj2k.devices()
    print(f"gpuj2k {gpuj2k.__version__}, {gpus[0].name if gpus else 'no GPU'}")
    for name, run in rows_for(Images(Path(data or "", "images")), asked.batches).items():
        if not any(fnmatch.fnmatch(name, pattern) for pattern in asked.patterns):
            continue
        if name.startswith("gpu/") and not gpus:
            skip(name, "there is no GPU")
        elif not name.startswith("cost/") and not data:
            skip(name, "GPUJ2K_TEST_DATA is not set")
        else:
            try:
                run(session, name=name)
            except ImportError as error:
                skip(name, error)
    return 1 if session.misses else 0


if __name__ == "__main__":
    sys.exit(main())
