#!/usr/bin/env python3
"""Draws the rate-distortion plot of docs/compression.md from the rows of gpuj2k-quality.

    gpuj2k-quality efforts | conformance/quality/plot.py docs/compression.svg

The curves lie too close to be told apart on a scale of PSNR, so the second panel gives each one's
distance from OpenJPEG's.
"""

# Older releases of matplotlib have no annotations.
# mypy: disable-error-code="import"

import re
import sys
from collections import defaultdict
from statistics import fmean

import matplotlib as mpl
from matplotlib.figure import Figure

ROW = re.compile(r"\| \S+ (part1|ht) (\d+):1 efforts .* bytes, (\S+) dB; efforts 1 to 3:(.*)")
CODERS = {"part1": ("Part 1", "OpenJPEG", "#2b6cb0"), "ht": ("HT", "OpenJPH", "#c05621")}
LINES = ("--", ":", "-.", "-")  # the peer's, and each effort's

# For each coder and ratio, each image's PSNRs: the peer's, and each effort's.
Points = dict[tuple[str, int], list[list[float]]]


def read_points(lines: list[str]) -> Points:
    points: Points = defaultdict(list)
    for match in filter(None, map(ROW.match, lines)):
        coder, ratio, peer, efforts = match.groups()
        gains = [0.0, *map(float, efforts.split()[:6:2])]
        points[coder, int(ratio)].append([float(peer) + gain for gain in gains])
    return points


def draw(points: Points) -> Figure:
    ratios = sorted({ratio for _, ratio in points})

    def curve(coder: str, column: int) -> list[float]:
        return [fmean(image[column] for image in points[coder, ratio]) for ratio in ratios]

    figure = Figure(figsize=(9.5, 4), layout="constrained")
    whole, apart = figure.add_subplot(121), figure.add_subplot(122)
    for coder, (name, peer, colour) in CODERS.items():
        for column, line in enumerate(LINES):
            psnrs = curve(coder, column)
            gaps = [own - theirs for own, theirs in zip(psnrs, curve("part1", 0))]
            label = f"{name}, effort {column}" if column else peer
            if line in ("--", "-"):
                whole.plot(ratios, psnrs, line, color=colour, linewidth=1)
            apart.plot(ratios, gaps, line, color=colour, label=label)
    for panel, label in ((whole, "Mean PSNR, dB"), (apart, "dB over OpenJPEG")):
        panel.set(xscale="log", xlabel="Compression ratio", ylabel=label)
        panel.set_xticks(ratios, [f"{ratio}:1" for ratio in ratios])
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    apart.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def main() -> None:
    points = read_points(sys.stdin.readlines())
    if len(sys.argv) != 2 or {coder for coder, _ in points} != CODERS.keys():
        sys.exit("usage: gpuj2k-quality efforts | plot.py OUTPUT")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpuj2k"}):
        draw(points).savefig(sys.argv[1], metadata={"Date": None})


if __name__ == "__main__":
    main()
