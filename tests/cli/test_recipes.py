"""The commands of docs/recipes.md as they stand there, judged by each trade's own tools."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

from peers import (
    PeerTest,
    gdal,
    gdal_bands,
    lake,
    module,
    numpy,
    shown,
    terrain,
    tifffile,
    write_gdal,
)
from support import PROGRAM, REPOSITORY, read, write


def photograph(height: int, width: int) -> Any:
    """A corner of a real one in 16 bits, if the test data is there."""
    path = Path(os.environ.get("GPUJ2K_TEST_DATA", "")) / "images/kodim23.png"
    if not path.exists():
        return terrain(height, width, bands=3, top=65535)
    return shown(str(path))[:height, :width] * numpy.uint16(257)


class Recipes(PeerTest):
    def commands_of(self, title: str) -> str:
        text = (REPOSITORY / "docs/recipes.md").read_text(encoding="utf-8")
        [section] = [each for each in text.split("\n## ") if each.startswith(title)]
        return "\n".join(re.findall(r"^    (.*)$", section, re.MULTILINE))

    def follow(self, title: str) -> None:
        self.run_script(self.commands_of(title))

    def run_script(self, script: str, **variables: str) -> None:
        path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            env={**os.environ, "PATH": path, **variables},
            capture_output=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def ffmpeg(self, words: str) -> bytes:
        return subprocess.check_output([self.tool("ffmpeg"), "-v", "error", *words.split()])

    def test_an_archive(self) -> None:
        master = photograph(90, 700)
        for name in ["masters/a.tif", "masters/box/b.tif"]:
            tifffile.imwrite(write(name, b""), master, photometric="rgb", resolution=(400, 400))
        self.follow("An archive")
        for name in ["jp2/box/b.jp2", "other/a.jp2", "access/box/b.jp2"]:
            self.assert_valid(name)
        self.assert_same(tifffile.imread("restored/box/b.tif"), master)
        self.assert_same(shown("access/a.jp2"), master / 257, 24)
        self.assertEqual(shown("web/box/b.jpg").shape, (77, 600, 3))

    def test_a_library(self) -> None:
        pages = [(photograph(300, 200) >> 8).astype("uint8"), terrain(280, 210)]
        with tifffile.TiffWriter("book.tif") as file:
            for number, page in enumerate(pages, 1):
                file.write(page, resolution=(300, 300), metadata=None)
                write(f"mix/book_000{number}.xml", f"<mix page='{number}'/>".encode())
        self.follow("A library")
        for name in ["pages/book_0001.jp2", "copies/book_0002.jp2"]:
            self.assert_valid(name)
        self.assertIn(b'page="2"', subprocess.check_output([self.tool("jpylyzer"), name]))
        for number, page in enumerate(pages):
            self.assert_same(tifffile.imread("whole.tif", key=number), page)

    def test_a_map(self) -> None:
        scene = terrain(100, 600, bands=3)
        scene[lake(100, 600)] = 0
        data = write_gdal("scene.tif", scene)
        data.GetRasterBand(1).SetNoDataValue(0)
        del data
        self.follow("A map")
        for name in ["scene.jp2", "cloud.tif"]:
            self.assert_same_position(name, "scene.tif")
            self.assert_same(numpy.dstack([band["samples"] for band in gdal_bands(name)]), scene)
            self.assert_same(gdal_bands(name)[0]["valid"], ~lake(100, 600))
        self.assertEqual(gdal.Open("town.tif").GetGeoTransform()[::3], (402400, 5099800))
        validator = module("osgeo_utils.samples.validate_cloud_optimized_geotiff")
        self.assertEqual(validator.validate("cloud.tif", full_check=True)[:2], ([], []))

    def write_frames(self, picture: Any) -> Any:
        frames = picture.reshape(3, -1, *picture.shape[1:])
        os.mkdir("dpx")
        for number, frame in enumerate(frames, 1):
            tifffile.imwrite(write(f"dcdm/{number}.tif", b""), frame, photometric="rgb")
        self.ffmpeg("-i dcdm/%d.tif -pix_fmt gbrp10le dpx/%06d.dpx")
        return frames

    def test_a_studio(self) -> None:
        frames = self.write_frames(photograph(3 * 64, 128))
        self.follow("A studio")

        def samples_of(source: str) -> Any:
            data = self.ffmpeg(f"-i {source} -pix_fmt rgb48le -f rawvideo -")
            return numpy.frombuffer(data, "<u2").reshape(frames.shape)

        twelve_bits = (samples_of("dpx/%06d.dpx") / 65535 * 4095).round()
        self.assert_same(samples_of("master.mxf") >> 4, twelve_bits)
        self.assert_same(samples_of("lossy/frame_%06d.j2c") >> 4, twelve_bits, 4)
        for folder in "imf", "lossy":
            self.assert_valid_frames(*Path(folder).iterdir())

    def test_asdcplib_wraps_cinema_frames(self) -> None:
        wrap, unwrap = self.tool("asdcp-wrap"), self.tool("asdcp-unwrap")
        self.write_frames(photograph(3 * 64, 128))
        self.follow("A cinema lab")
        os.mkdir("back")
        subprocess.run([wrap, "j2c", "reel.mxf"], check=True)
        subprocess.run([unwrap, "reel.mxf", "back/"], check=True)
        frames = [
            [each.read_bytes() for each in sorted(Path(at).iterdir())] for at in ("j2c", "back")
        ]
        self.assertEqual(frames[1], frames[0])

    def test_several_machines(self) -> None:
        """On one machine: GNU parallel with no logins, and each task of Slurm's array in turn."""
        for number in range(3):
            tifffile.imwrite(write(f"masters/{number}.tif", b""), terrain(40, 40 + number))
        commands = self.commands_of("Several GPUs").splitlines()
        self.run_script(commands[1])
        for task in "0", "1":
            array = "\n".join(commands[commands.index("#!/bin/bash") :])
            self.run_script(array, SLURM_ARRAY_TASK_COUNT="2", SLURM_ARRAY_TASK_ID=task)
        self.assertEqual(sorted(os.listdir("jp2")), ["0.jp2", "1.jp2", "2.jp2"])
        self.assert_valid("jp2/2.jp2")
        by_slurm = read("jp2/2.jp2")
        os.remove("jp2/2.jp2")
        self.tool("parallel")
        shared_out = "\n".join(commands[2:4]).replace("--sshlogin gpu1,gpu2", "")
        self.run_script(shared_out, PARALLEL_HOME=os.getcwd())
        self.assertEqual(read("jp2/2.jp2"), by_slurm)

    def test_a_cinema_lab(self) -> None:
        frames = self.write_frames(terrain(3 * 64, 128, bands=3, top=65535))
        self.follow("A cinema lab")
        for folder in "j2c", "reel":
            self.assert_valid_frames(*Path(folder).iterdir())

        def frames_of(words: str, kind: str) -> object:
            return numpy.frombuffer(self.ffmpeg(f"{words} -f rawvideo -"), kind).reshape(
                frames.shape
            )

        self.assert_same(frames_of("-i j2c/%d.j2c -pix_fmt xyz12le", "<u2"), frames, 4 * 16)
        # ffmpeg has its own way from X'Y'Z' to sRGB's primaries, with a gamma of 2.2.
        light = (frames / 65535) ** 2.4
        by_ffmpeg = 65535 * (light * 48 / 52.37) ** (1 / 2.2)
        self.assert_same(
            frames_of("-i reel/frame_%06d.j2c -pix_fmt rgb48le", "<u2"), by_ffmpeg, 6 * 257
        )
        srgb = 255 * (1.055 * light ** (1 / 2.4) - 0.055)
        self.assert_same(frames_of("-i screener.mov -pix_fmt rgb24", "u1"), srgb, 3)
