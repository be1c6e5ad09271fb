"""Resizing against Pillow, and comparing against scikit-image, where they are installed."""

from __future__ import annotations

import importlib
import os
import shutil
from pathlib import Path
from typing import Any

from support import CommandTest, noise, scene, write


class References(CommandTest):
    def module(self, name: str) -> Any:
        try:
            return importlib.import_module(name)
        except ImportError:
            self.skipTest(f"{name} is not installed")

    def setUp(self) -> None:
        super().setUp()
        self.numpy = self.module("numpy")
        self.pillow = self.module("PIL.Image")

    def samples(self, name: str) -> Any:
        with self.pillow.open(name) as image:
            return self.numpy.asarray(image, dtype=float)

    def test_enlarging_is_within_one_of_pillow(self) -> None:
        self.call(f"encode {write('in.pgm', noise(60, 40, 1).pnm())} in.jp2")
        floats = self.pillow.fromarray(self.samples("in.pgm").astype("float32"))
        for ours, theirs in ("catmull-rom", "BICUBIC"), ("bilinear", "BILINEAR"):
            self.call(f"decode in.jp2 {ours}.pgm --resize 217x93 --filter {ours}")
            expected = self.numpy.asarray(floats.resize((217, 93), getattr(self.pillow, theirs)))
            errors = abs(self.samples(f"{ours}.pgm") - expected.clip(0, 255))
            self.assertLess(errors[8:-8, 8:-8].max(), 0.51, ours)

    def test_shrinking_is_close_to_pillow(self) -> None:
        source = Path(os.environ.get("GPUJ2K_TEST_DATA", "")) / "images/kodim13.png"
        if not source.is_file():
            self.skipTest("GPUJ2K_TEST_DATA has no images/kodim13.png")
        self.call(f"encode {shutil.copy(source, 'in.png')} in.jp2")
        self.call("decode in.jp2 small.ppm --resize 150x100")
        with self.pillow.open("in.png") as image:
            image.resize((150, 100), self.pillow.BICUBIC).save("expected.ppm")
        self.assertGreater(self.json_of("compare small.ppm expected.ppm")["psnr"], 38)

    def test_psnr_and_ssim_are_those_of_scikit_image(self) -> None:
        metrics = self.module("skimage.metrics")
        self.call(f"encode {write('a.ppm', scene().pnm())} lossy.jp2 --ratio 30")
        self.call("decode lossy.jp2 b.ppm")
        a, b = self.samples("a.ppm"), self.samples("b.ppm")
        ours = self.json_of("compare a.ppm b.ppm")
        psnr = metrics.peak_signal_noise_ratio(a, b, data_range=255)
        ssim = metrics.structural_similarity(a, b, data_range=255, channel_axis=2)
        self.assertAlmostEqual(ours["psnr"], psnr, delta=1e-4)
        self.assertAlmostEqual(ours["ssim"], ssim, delta=1e-4)
