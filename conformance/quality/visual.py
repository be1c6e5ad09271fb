#!/usr/bin/env python3
"""Says how much smaller `--tune visual` makes a file than OpenJPEG's that looks as good.

Both encoders code each photograph at several ratios, OpenJPEG decodes all the files, and libjxl's
tools score them. The saving is the mean over the scores that both reach, as in Bjontegaard's
method. The exit status is 0 if the mean saving is at least 10% by every judge that is installed.
"""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np

RATIOS = (5, 10, 20, 40, 80)
LEAST_SAVING = 0.1
SKIPPED = 77
JUDGES = {"SSIMULACRA 2": "ssimulacra2", "Butteraugli": "butteraugli_main"}

# For each judge, the logarithms of each file's visible error and of its size.
Curves = dict[str, list[tuple[float, float]]]


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True, input="").stdout


def visible_error(judge: str, source: Path, decoded: Path) -> float:
    score = float(run(JUDGES[judge], source, decoded).split()[0])
    return 100 - score if judge == "SSIMULACRA 2" else score


def measure(source: Path, encoder: list[object], ratio_option: str, judges: list[str]) -> Curves:
    """The encoder writes coded.j2k beside the source."""
    coded, decoded = source.with_name("coded.j2k"), source.with_name("decoded.ppm")
    curves: Curves = {judge: [] for judge in judges}
    for ratio in RATIOS:
        run(*encoder, ratio_option, ratio)
        run("opj_decompress", "-i", coded, "-o", decoded)
        for judge in judges:
            error = visible_error(judge, source, decoded)
            curves[judge].append((math.log(error), math.log(coded.stat().st_size)))
        coded.unlink()
    return curves


def saving(ours: list[tuple[float, float]], theirs: list[tuple[float, float]]) -> float:
    (our_errors, our_sizes), (their_errors, their_sizes) = (
        np.transpose(sorted(curve)) for curve in (ours, theirs)
    )
    shared = np.linspace(max(our_errors[0], their_errors[0]), min(our_errors[-1], their_errors[-1]))
    gap = np.interp(shared, our_errors, our_sizes) - np.interp(shared, their_errors, their_sizes)
    return 1 - math.exp(float(np.mean(gap)))


def savings_of(photograph: Path, command: list[object], judges: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        source, coded = Path(folder, "source.ppm"), Path(folder, "coded.j2k")
        run("ffmpeg", "-i", photograph, "-pix_fmt", "rgb24", source)
        theirs = measure(source, ["opj_compress", "-I", "-i", source, "-o", coded], "-r", judges)
        ours = measure(source, [*command, source, coded], "--ratio", judges)
    return [saving(ours[judge], theirs[judge]) for judge in judges]


def print_row(name: str, savings: list[float]) -> None:
    print(f"| {name} |", *(f"{each:.1%} |" for each in savings), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpuj2k", type=Path, help="the command")
    parser.add_argument(
        "photographs", type=Path, nargs="*", help="default: $GPUJ2K_TEST_DATA/images/*.png"
    )
    parser.add_argument("--effort", default="1")
    arguments = parser.parse_args()
    photographs = arguments.photographs
    if not photographs and "GPUJ2K_TEST_DATA" in os.environ:
        photographs = sorted(Path(os.environ["GPUJ2K_TEST_DATA"], "images").glob("*.png"))
    judges = [judge for judge, program in JUDGES.items() if shutil.which(program)]
    for judge in JUDGES.keys() - judges:
        print(f"Skipped: {judge}, since there is no {JUDGES[judge]}")
    if not photographs:
        print("Skipped: there are no images in $GPUJ2K_TEST_DATA/images")
    if not judges or not photographs:
        return SKIPPED

    command = [arguments.gpuj2k, "encode", "--tune", "visual", "--effort", arguments.effort]
    print("| Fewer bytes by |", *(f"{judge} |" for judge in judges))
    print("| --- |" + " ---: |" * len(judges))
    rows = []
    for photograph in photographs:
        rows.append(savings_of(photograph, command, judges))
        print_row(photograph.name, rows[-1])
    means = [fmean(column) for column in zip(*rows)]
    print_row("mean", means)
    return 0 if min(means) >= LEAST_SAVING else 1


if __name__ == "__main__":
    sys.exit(main())
