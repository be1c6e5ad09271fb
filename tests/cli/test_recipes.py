"""The commands of docs/recipes.md as they stand there, judged by each trade's own tools."""

import os
import re
import subprocess
from pathlib import Path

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
from support import PROGRAM, REPOSITORY, write


class Recipes(PeerTest):
    def follow(self, title: str) -> None:
        text = (REPOSITORY / "docs/recipes.md").read_text(encoding="utf-8")
        [section] = [each for each in text.split("\n## ") if each.startswith(title)]
        script = "\n".join(re.findall(r"^    (.*)$", section, re.MULTILINE))
        path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            env={**os.environ, "PATH": path},
            capture_output=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def ffmpeg(self, words: str) -> bytes:
        return subprocess.check_output([self.tool("ffmpeg"), "-v", "error", *words.split()])

    def test_an_archive(self) -> None:
        master = terrain(90, 700, bands=3, top=65535)
        for name in ["masters/a.tif", "masters/box/b.tif"]:
            tifffile.imwrite(write(name, b""), master, photometric="rgb", resolution=(400, 400))
        self.follow("An archive")
        for name in ["jp2/box/b.jp2", "other/a.jp2", "access/box/b.jp2"]:
            self.assert_valid(name)
        self.assert_same(tifffile.imread("restored/box/b.tif"), master)
        self.assert_same(shown("access/a.jp2"), master / 257, 24)
        self.assertEqual(shown("web/box/b.jpg").shape, (77, 600, 3))

    def test_a_library(self) -> None:
        pages = [terrain(300, 200, bands=3), terrain(280, 210)]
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

    def test_a_cinema_lab(self) -> None:
        frames = terrain(3 * 64, 128, bands=3, top=65535).reshape(3, 64, 128, 3)
        os.mkdir("dpx")
        for number, frame in enumerate(frames, 1):
            tifffile.imwrite(write(f"dcdm/{number}.tif", b""), frame, photometric="rgb")
        self.ffmpeg("-i dcdm/%d.tif -pix_fmt gbrp10le dpx/%06d.dpx")
        self.follow("A cinema lab")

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
