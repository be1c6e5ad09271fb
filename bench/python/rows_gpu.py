"""Lists from bytes to the GPU, beside the C library and nvImageCodec."""

import functools
import importlib
import os
from typing import Any

import numpy as np
from c_library import AUTO, CLibrary
from timing import Session, are_alike, check_samples, skip
from workloads import Images, Workload

import gpuj2k

LEAST_SHARE_OF_C, LEAST_GAIN, LEAST_GAIN_FOR_HT = 0.9, 8, 1.5


@functools.cache
def c_library() -> CLibrary:
    return CLibrary(AUTO)


@functools.cache
def peer_decoders() -> dict[str, Any]:
    """nvImageCodec as it comes, and with a stream for each core, which it may use better."""
    nvimgcodec = importlib.import_module("nvidia.nvimgcodec")
    cores = max(len(os.sched_getaffinity(0)) - 1, 1)  # it takes no more
    name = f"nvImageCodec {nvimgcodec.__version__}"
    return {
        name: nvimgcodec.Decoder(),
        f"{name}, {cores} streams": nvimgcodec.Decoder(
            max_num_cpu_threads=cores, options=f":num_cuda_streams={cores}"
        ),
    }


def best_of_peer(session: Session, files: list[bytes], work: Workload) -> tuple[float, str]:
    """Its rate in the way that is fastest on a part of the list, and the name of that way."""
    nvimgcodec, torch = map(importlib.import_module, ("nvidia.nvimgcodec", "torch"))
    wishes = nvimgcodec.DecodeParams(
        allow_any_depth=True, color_spec=nvimgcodec.ColorSpec.UNCHANGED
    )

    remarks: set[str] = set()

    def rate_of(name: str, some: list[bytes], reuses: bool, timer: Session, passes: int) -> float:
        decoder = peer_decoders()[name]
        images = decoder.decode(some, params=wishes)
        if None in images:
            raise ValueError(f"{name} could not decode them")
        if not are_alike(np.asarray(images[-1].cpu()), gpuj2k.decode(some[-1]), work.tolerance):
            remarks.add(", with other samples")

        def decode() -> None:
            decoder.decode(some, params=wishes, images=images if reuses else None)
            torch.cuda.synchronize()

        return len(some) / timer.seconds_each(decode, least_passes=passes, is_warm=True)[0]

    few = files[: max(len(files) // 16, 16)]
    ways = [(name, reuses) for name in peer_decoders() for reuses in (False, True)]
    name, reuses = max(ways, key=lambda way: rate_of(way[0], few, way[1], Session(0), 1))
    rate = rate_of(name, files, reuses, session, 2)
    return rate, "".join([name, ", reusing images" * reuses, *remarks])


def run(session: Session, images: Images, name: str, work: Workload) -> None:
    files = images.files(work)
    expected = gpuj2k.decode(files[-1], codec=gpuj2k.Codec("cpu"))
    out = gpuj2k.empty((len(files), *expected.shape), expected.dtype, "cuda")
    check_samples("gpuj2k", gpuj2k.decode(files, device="cuda")[-1], expected)

    # The package allocates its arrays, as callers usually let it. The C program has them already.
    ours, from_c = session.seconds_each(
        lambda: gpuj2k.decode(files, device="cuda"), c_library().decoder(files, out), least_passes=9
    )
    check_samples("the C library", out[-1], expected)
    rate = len(files) / ours
    session.compare(name, rate, "the C library", len(files) / from_c, LEAST_SHARE_OF_C)
    try:
        theirs, peer = best_of_peer(session, files, work)
    except (ImportError, ValueError) as error:
        skip(name, error)
    else:
        session.compare(name, rate, peer, theirs, LEAST_GAIN_FOR_HT if work.ht else LEAST_GAIN)
