"""Measuring, and printing a row."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import gpuj2k

Work = Callable[[], object]


@dataclass
class Session:
    seconds: float  # for which each contender is timed, at least
    misses: int = 0

    def seconds_each(
        self, *works: Work, least_passes: int = 3, is_warm: bool = False
    ) -> list[float]:
        """The median time of each. They take turns, so that all meet the same machine."""
        for work in () if is_warm else works:
            work()
        times: list[list[float]] = [[] for _ in works]
        while len(times[0]) < least_passes or sum(map(sum, times)) < self.seconds * len(works):
            for work, taken in zip(works, times, strict=True):
                start = time.perf_counter()
                work()
                taken.append(time.perf_counter() - start)
        return [statistics.median(taken) for taken in times]

    def verdict(self, holds: bool) -> str:
        self.misses += not holds
        return "holds" if holds else "MISSES"

    def compare(self, name: str, ours: float, beside: str, theirs: float, least: float) -> None:
        """Rates in images a second."""
        print(
            f"{name:32} {ours:9,.0f}/s  {theirs:9,.1f}/s {beside:44} {ours / theirs:6.2f}x"
            f"  {self.verdict(ours >= least * theirs)} {least}",
            flush=True,
        )

    def bound(self, name: str, value: float, unit: str, most: float, note: str = "") -> None:
        print(
            f"{name:32} {value:9.1f} {unit}  {self.verdict(value < most)} {most}  {note}",
            flush=True,
        )


def skip(name: str, reason: object) -> None:
    print(f"{name:32} skipped: {reason}", flush=True)


def are_alike(actual: object, expected: object, tolerance: int) -> bool:
    found, wanted = gpuj2k.asarray(actual).squeeze(), gpuj2k.asarray(expected)
    return bool(
        found.shape == wanted.shape and np.abs(found.astype(int) - wanted).max() <= tolerance
    )


def check_samples(who: str, actual: object, expected: object, tolerance: int = 0) -> None:
    if not are_alike(actual, expected, tolerance):
        raise ValueError(f"{who} gave other samples")
