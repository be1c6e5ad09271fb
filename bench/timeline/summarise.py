#!/usr/bin/env python3
"""Says how busy the bus and each stage were in timelines of gpuj2k-bench's batch/ rows.

Usage: summarise.py TIMELINE...

It takes the busiest stretch in which kernels never pause, which is the timed passes, less a fifth
at either end. Stages of different chunks overlap, so their shares add up to more than the kernels'.
"""

import sys
from typing import NamedTuple

PAUSE_NANOSECONDS = 10_000_000
STAGES = {
    "wavelet": ["transform_patches"],
    "survey": ["survey"],
    "block coder, a thread to a block": ["ht_decode_patterns", "decode_planes", "code_symbols"],
    "block coder, parallel parts": [
        "ht_",
        "_planes",
        "write_symbols",
        "stuff_blocks",
        "mark_hulls",
    ],
    "gathering the file": ["copy_kernel"],
}


class Span(NamedTuple):
    start: int
    end: int
    size: int  # of a transfer; 0 for a kernel
    name: str


def stage_of(kernel: str) -> str:
    stages = (stage for stage, words in STAGES.items() if any(word in kernel for word in words))
    return next(stages, "other kernels")


def read_spans(path: str) -> list[Span]:
    with open(path, encoding="ascii") as lines:
        rows = [line.split() for line in lines]
    return sorted(
        Span(int(start), int(end), int(size), name if int(size) else stage_of(name))
        for start, end, size, name in rows
    )


def stretches(spans: list[Span], pause: int) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for span in spans:
        if found and span.start <= found[-1][1] + pause:
            found[-1] = (found[-1][0], max(found[-1][1], span.end))
        else:
            found.append((span.start, span.end))
    return found


def steady_part(spans: list[Span]) -> tuple[int, int]:
    kernels = [span for span in spans if not span.size]
    start, end = max(
        stretches(kernels, PAUSE_NANOSECONDS),
        key=lambda run: sum(k.end - k.start for k in kernels if run[0] <= k.start < run[1]),
    )
    return start + (end - start) // 5, end - (end - start) // 5


def print_share(name: str, spans: list[Span], start: int, end: int) -> None:
    busy = sum(min(last, end) - first for first, last in stretches(spans, 0))
    size = sum(span.size for span in spans)
    rate = f" at {size / busy:.1f} GB/s" if size else ""
    print(f"  {name:34} {busy / (end - start):4.0%}{rate}")


def summarise(path: str) -> None:
    spans = read_spans(path)
    start, end = steady_part(spans)
    spans = [span for span in spans if start <= span.start < end]
    print(f"{path}: shares of {(end - start) / 1e6:.0f} ms")
    for name in sorted({span.name for span in spans}):
        print_share(name, [span for span in spans if span.name == name], start, end)
    print_share("any kernel", [span for span in spans if not span.size], start, end)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for argument in sys.argv[1:]:
        summarise(argument)
