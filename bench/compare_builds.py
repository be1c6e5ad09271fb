#!/usr/bin/env python3
"""Says whether a new build is slower than an old one, in each timed row of gpuj2k-bench.

Runs of one build differ by several per cent, which hides a small loss and feigns others. So the two
take turns, and a row is judged by a 95% confidence interval around its median change of speed.
The exit status is 0 only if every row is within the limit.
"""

import argparse
import math
import re
import shlex
import statistics
import subprocess
import sys
from enum import Enum

FEWEST_ROUNDS = 6  # with fewer, not even the extremes are a 95% interval
TIMED_ROW = re.compile(r"^\| (\S+) +\| +([0-9.]+) (/s|ms) \|", re.MULTILINE)

Speeds = dict[str, float]


class Verdict(Enum):
    WITHIN = "within"
    SLOWER = "SLOWER"
    UNSETTLED = "UNSETTLED"


def measure(command: list[str]) -> Speeds:
    try:
        table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{shlex.join(command)} failed: {error}")
    speeds: Speeds = {}
    for name, figure, unit in TIMED_ROW.findall(table):
        if float(figure) == 0:
            sys.exit(f"{name} is too quick to compare: it printed {figure} {unit}")
        speeds[name] = float(figure) if unit == "/s" else 1 / float(figure)
    if not speeds:
        sys.exit(f"{shlex.join(command)} timed no row")
    return speeds


def measure_changes(old: list[str], new: list[str], rounds: int) -> dict[str, list[float]]:
    """Per cent of speed gained in each round. The order alternates, to cancel a machine's drift."""
    changes: dict[str, list[float]] = {}
    for number in range(rounds):
        if number % 2:
            after, before = measure(new), measure(old)
        else:
            before, after = measure(old), measure(new)
        if unmatched := before.keys() ^ after.keys():
            sys.exit(f"only one build timed {', '.join(sorted(unmatched))}")
        for name in before:
            changes.setdefault(name, []).append(100 * (after[name] / before[name] - 1))
    return changes


def median_interval(values: list[float]) -> tuple[float, float]:
    """From the sign test, which assumes nothing about the shape of the noise."""
    count = len(values)
    outliers = 0
    while sum(math.comb(count, below) for below in range(outliers + 2)) <= 0.025 * 2**count:
        outliers += 1
    ordered = sorted(values)
    return ordered[outliers], ordered[-1 - outliers]


def judge(low: float, high: float, limit: float) -> Verdict:
    if low >= -limit:
        return Verdict.WITHIN
    return Verdict.SLOWER if high < -limit else Verdict.UNSETTLED


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=12, help="runs of each build (default 12)")
    parser.add_argument("--limit", type=float, default=3, help="per cent of loss (default 3)")
    parser.add_argument("old", type=shlex.split, help="the old build's gpuj2k-bench, as a command")
    parser.add_argument("new", type=shlex.split, help="the new build's")
    parser.add_argument("shared", nargs=argparse.REMAINDER, help="options and patterns for both")
    options = parser.parse_args()
    if options.rounds < FEWEST_ROUNDS:
        parser.error(f"--rounds must be at least {FEWEST_ROUNDS}")
    if not options.old or not options.new:
        parser.error("a build's command is empty")
    return options


def main() -> int:
    options = parse_arguments()
    old, new = options.old + options.shared, options.new + options.shared
    changes = measure_changes(old, new, options.rounds)
    print(f"| Row | Change of speed | 95% interval | Limit of {options.limit:g}% |")
    print("| --- | ---: | ---: | --- |")
    verdicts = set()
    for name, values in changes.items():
        low, high = median_interval(values)
        verdict = judge(low, high, options.limit)
        verdicts.add(verdict)
        median = statistics.median(values)
        print(f"| {name} | {median:+.1f}% | {low:+.1f}% to {high:+.1f}% | {verdict.value} |")
    return 0 if verdicts == {Verdict.WITHIN} else 1


if __name__ == "__main__":
    sys.exit(main())
