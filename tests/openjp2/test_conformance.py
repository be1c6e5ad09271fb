"""The ISO/IEC 15444-4 streams through opj_decompress. docs/testing.md describes their manifest."""

import csv
import gzip
import hashlib
import os
from pathlib import Path

import numpy as np
import pytest

from support import OURS, REAL, components, largest_error, read_pgx

FOLDER = Path(os.environ.get("GPUJ2K_TEST_DATA", "no test data"), "conformance").resolve()
MANIFEST = FOLDER / "manifest.tsv"
LINES = MANIFEST.read_text().splitlines() if MANIFEST.exists() else []
ROWS = list(csv.DictReader(LINES, delimiter="\t"))
pytestmark = pytest.mark.skipif(not ROWS, reason="GPUJ2K_TEST_DATA has no conformance streams")


def is_converted_by_the_tool(stream: Path) -> bool:
    """opj_decompress turns sYCC into RGB and applies a profile, which the references do not."""
    start = stream.read_bytes()[:999]
    return (
        b"colr\2" in start or b"colr\1\0\0\0\0\0\x12" in start or b"colr\1\0\1\0\0\0\x12" in start
    )


@pytest.mark.parametrize("name", sorted({row["stream"] for row in ROWS}))
def test_stream(name: str) -> None:
    rows, stream = [row for row in ROWS if row["stream"] == name], FOLDER / name
    found = components(OURS, str(stream), f"-r {rows[0]['reduce']}")
    if is_converted_by_the_tool(stream):
        assert largest_error(found, np.array(components(REAL, str(stream)))) == 0
        return
    for row in rows:
        samples = found[int(row["component"])]
        assert samples.shape == (int(row["height"]), int(row["width"]))
        if row["reference"].startswith("sha256:"):
            digest = hashlib.sha256(samples.astype("<i4").tobytes()).hexdigest()
            assert f"sha256:{digest}" == row["reference"]
        else:
            reference = read_pgx(gzip.decompress((FOLDER / row["reference"]).read_bytes()))
            assert largest_error(samples, reference) <= int(row["peak"])
            assert np.mean((samples - reference) ** 2) <= float(row["mse"])
