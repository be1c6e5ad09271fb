"""Running the program in a folder of its own, and the pictures that it is given."""

from __future__ import annotations

import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAM = os.path.abspath(os.environ["GPUJ2K"])
REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass
class Picture:
    width: int
    height: int
    components: int
    bits: int
    samples: list[int]  # interleaved
    signed: bool = False

    def plane(self, component: int) -> list[int]:
        return self.samples[component :: self.components]

    def row(self, y: int) -> list[int]:
        length = self.width * self.components
        return self.samples[y * length : (y + 1) * length]

    def pixel(self, x: int, y: int) -> list[int]:
        start = (y * self.width + x) * self.components
        return self.samples[start : start + self.components]

    def crop(self, x: int, y: int, width: int, height: int) -> Picture:
        samples = [s for j in range(height) for i in range(width) for s in self.pixel(x + i, y + j)]
        return Picture(width, height, self.components, self.bits, samples, self.signed)

    def pack(self, samples: list[int], big_endian: bool) -> bytes:
        size = 1 if self.bits <= 8 else 2 if self.bits <= 16 else 4
        return b"".join(
            s.to_bytes(size, "big" if big_endian else "little", signed=self.signed) for s in samples
        )

    def raw(self) -> bytes:
        return b"".join(self.pack(self.plane(c), False) for c in range(self.components))

    def pnm(self) -> bytes:
        kind = {1: 5, 3: 6}[self.components]
        header = f"P{kind}\n{self.width} {self.height}\n{(1 << self.bits) - 1}\n"
        return header.encode() + self.pack(self.samples, True)


def noise(
    width: int = 37, height: int = 21, components: int = 3, bits: int = 8, signed: bool = False
) -> Picture:
    source = random.Random(f"{width} {height} {components} {bits}")
    bias = 1 << bits - 1 if signed else 0
    samples = [source.getrandbits(bits) - bias for _ in range(width * height * components)]
    return Picture(width, height, components, bits, samples, signed)


def scene(width: int = 160, height: int = 120) -> Picture:
    """Slopes, edges and grain, which compress as a photograph does."""
    source = random.Random(1)
    samples = [
        (x * (c + 1) + y * 2) // 4 % 200 + (x // 24 + y // 16) % 2 * 30 + source.randrange(24)
        for y in range(height)
        for x in range(width)
        for c in range(3)
    ]
    return Picture(width, height, 3, 8, samples)


def noise_pnm(width: int, height: int, bits: int = 8) -> bytes:
    """A PPM file that is too large to build sample by sample."""
    data = bytearray(random.Random(2).randbytes(width * height * 3 * (1 if bits == 8 else 2)))
    if bits > 8:
        data[::2] = data[::2].translate(bytes(b >> 16 - bits for b in range(256)))
    return f"P6\n{width} {height}\n{(1 << bits) - 1}\n".encode() + data


def read(name: str) -> bytes:
    return Path(name).read_bytes()


def write(name: str, data: bytes) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
    return name


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def call(
        self, words: str, *more: str, status: int = 0, **options: Any
    ) -> subprocess.CompletedProcess[bytes]:
        """`words` is split at spaces, and `more` is passed as it is."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300, **options}
        done = subprocess.run([PROGRAM, *words.split(), *more], check=False, **options)
        self.assertEqual(done.returncode, status, f"{words} {more}: {done.stderr!r}")
        return done

    def said(self, words: str, *more: str, status: int = 0, **options: Any) -> str:
        return self.call(words, *more, status=status, **options).stderr.decode()

    def refused(self, words: str, cause: str, status: int = 1, **options: Any) -> None:
        """The call fails, names the cause, and leaves no file behind."""
        before = sorted(Path().rglob("*"))
        self.assertIn(cause, self.said(words, status=status, **options), words)
        self.assertEqual(sorted(Path().rglob("*")), before, words)

    def json_of(self, words: str, *more: str, status: int = 0) -> Any:
        return json.loads(self.call(words, *more, "--json", status=status).stdout)

    def encode(self, picture: Picture, name: str = "in.jp2", options: str = "") -> str:
        layout = f"{picture.width}x{picture.height}x{picture.components}"
        kind = f"{'s' if picture.signed else 'u'}{picture.bits}"
        self.call(
            f"encode - {name} --raw {layout}:{kind} --overwrite {options}", input=picture.raw()
        )
        return name

    def assert_holds(self, name: str, picture: Picture, options: str = "") -> None:
        """The JPEG 2000 file decodes to the picture."""
        self.assertEqual(self.call(f"decode {name} - --format raw {options}").stdout, picture.raw())

    def assert_reads_as(self, data: bytes, picture: Picture, options: str = "") -> None:
        self.call(f"encode {write('saved', data)} saved.jp2 --overwrite {options}")
        info = self.json_of("info saved.jp2")
        self.assertEqual((info["width"], info["height"]), (picture.width, picture.height))
        depths = [(each["bits"], each["signed"]) for each in info["components"]]
        self.assertEqual(depths, [(picture.bits, picture.signed)] * picture.components)
        self.assert_holds("saved.jp2", picture)

    def assert_valid_frames(self, *names: str | Path) -> None:
        """By jpylyzer, which knows the Rsiz of cinema and IMF only from 2.2 on."""
        report = subprocess.check_output([self.tool("jpylyzer"), "-f", "j2c", *names], text=True)
        excused = {"rsizIsValid"} if re.search(r"<toolVersion>2\.[01]\.", report) else set()
        self.assertEqual(report.count("<success>True"), len(names))
        self.assertEqual(set(re.findall(r"<(\w+)>False<", report)) - excused, set())

    def tool(self, name: str) -> str:
        return shutil.which(name) or self.skipTest(f"{name} is not installed")
