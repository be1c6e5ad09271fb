"""Running a program on either library, and the pictures that it is given."""

from __future__ import annotations

import os
import shlex
import struct
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUJ2K_BUILD", REPOSITORY / "build/test")).resolve()
GPUJ2K = str(BUILD / "bin/gpuj2k")
STAND_IN = BUILD / "lib/gpuj2k/libopenjp2.so.7"
REAL, OURS = "real", "ours"
SIGNATURE = b"Created by gpuj2k"


def run(
    library: str, command: str, *more: str, status: int | None = 0, **settings: str
) -> subprocess.CompletedProcess[str]:
    """`command` is split as by a shell, and `settings` are environment variables."""
    words = [GPUJ2K, "exec"] * (library == OURS) + shlex.split(command) + list(more)
    path = f"{BUILD / 'bin'}:{os.environ['PATH']}"
    done = subprocess.run(
        words,
        env={**os.environ, "PATH": path, **settings},
        capture_output=True,
        encoding="latin-1",
        timeout=600,
    )
    assert status in (None, done.returncode), f"{words}: {done.stdout}{done.stderr}"
    return done


def read(name: str) -> bytes:
    return Path(name).read_bytes()


def write(name: str, data: bytes) -> str:
    Path(name).write_bytes(data)
    return name


def scene(
    width: int = 200, height: int = 150, channels: int = 3, bits: int = 8, seed: int = 1
) -> Any:
    """Slopes, edges and grain, which compress as a photograph does."""
    y, x, c = np.indices((height, width, channels))
    grain = np.random.default_rng(seed).random(x.shape)
    levels = (x * (c + 1) + y * 2) / 4 % 200 + (x // 24 + y // 16) % 2 * 30 + grain * 24
    return (levels * 2.0 ** (bits - 8)).astype(np.uint8 if bits <= 8 else np.int32)


def write_picture(name: str, samples: Any) -> str:
    Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples).save(name)
    return name


def read_picture(name: str) -> Any:
    with Image.open(name) as picture:
        return np.atleast_3d(np.asarray(picture))


def read_pgx(data: bytes) -> Any:
    line, samples = data.split(b"\n", 1)
    order, *sign_and_bits, width, height = line.decode().split()[1:]
    depth = "".join(sign_and_bits)
    size = 1 if abs(int(depth)) <= 8 else 2 if abs(int(depth)) <= 16 else 4
    kind = f"{'>' if order == 'ML' else '<'}{'i' if depth[0] == '-' else 'u'}{size}"
    return np.frombuffer(samples, kind).reshape(int(height), int(width)).astype(np.int64)


def components(library: str, name: str, options: str = "") -> list[Any]:
    """As opj_decompress gives them."""
    for old in Path().glob("component_*.pgx"):
        old.unlink()
    run(library, f"opj_decompress -o component.pgx {options} -i", name)
    count = len(list(Path().glob("component_*.pgx")))
    return [read_pgx(read(f"component_{c}.pgx")) for c in range(count)]


def largest_error(found: Any, expected: Any) -> int:
    assert np.shape(found) == np.shape(expected)
    return int(np.abs(np.asarray(found, np.int64) - expected).max())


def psnr(found: Any, expected: Any, bits: int = 8) -> float:
    error = np.mean((np.asarray(found, float) - expected) ** 2)
    return float(10 * np.log10((2**bits - 1) ** 2 / max(error, 1e-9)))


def main_header(data: bytes) -> dict[int, bytes]:
    """Its segments by marker, and under SOT all that follows."""
    at, segments = data.index(b"\xff\x4f\xff\x51") + 2, {}
    while (start := struct.unpack_from(">HH", data, at))[0] != 0xFF90:
        segments[start[0]] = data[at + 4 : at + 2 + start[1]]
        at += 2 + start[1]
    return {**segments, 0xFF90: data[at:]}


def tile_parts(data: bytes) -> list[bytes]:
    rest, parts = main_header(data)[0xFF90], []
    while rest[:2] == b"\xff\x90":
        length = int.from_bytes(rest[6:10], "big")
        parts.append(rest[:length])
        rest = rest[length:]
    return parts


def with_tile_parts(data: bytes, parts: list[bytes], end: bytes = b"\xff\xd9") -> bytes:
    return data[: -len(main_header(data)[0xFF90])] + b"".join(parts) + end
