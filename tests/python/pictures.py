"""Images for the tests, and the command and the fresh interpreters that they compare with."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import gpuj2k

COMMAND = os.path.join(os.path.dirname(gpuj2k._native.__file__), "gpuj2k")
DEVICES = [None, pytest.param("cuda", marks=pytest.mark.gpu)]
everywhere = pytest.mark.parametrize("device", DEVICES)


def picture(height=61, width=83, channels=3, dtype="uint8", bits=None, seed=0):
    """Waves and grain that fill the range of the depth. One channel has no axis."""
    dtype = np.dtype(dtype)
    bits = bits or 8 * dtype.itemsize
    random = np.random.default_rng(seed)
    y, x, c = np.ogrid[:height, :width, :channels]
    waves = np.sin(x / (7 + c) + seed) * np.cos(y / (11 - c % 5)) * 0.47 + 0.5
    values = np.clip(waves + random.normal(0, 0.02, waves.shape), 0, 1) * (2**bits - 1)
    values = np.rint(values) - (2 ** (bits - 1) if dtype.kind == "i" else 0)
    return values.astype(dtype)[:, :, 0 if channels == 1 else slice(None)].copy()


def assert_same(actual, expected):
    np.testing.assert_array_equal(gpuj2k.asarray(actual), gpuj2k.asarray(expected), strict=True)


def command(*words):
    subprocess.run([COMMAND, *map(str, words), "--backend=cpu", "--quiet"], check=True)


def decoded_by_command(folder, data, like, *words):
    """What the command writes to a raw file, in the shape and type of `like`."""
    (folder / "in.jp2").write_bytes(data)
    command("decode", folder / "in.jp2", folder / "out.raw", "--interleaved", "--overwrite", *words)
    return np.fromfile(folder / "out.raw", like.dtype).reshape(like.shape)


def run_python(code, *arguments, **environment):
    """What a fresh interpreter prints. It must end well, and say nothing on standard error."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | environment,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout[-3000:]
    return done.stdout.strip()
