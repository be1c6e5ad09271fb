"""Images that pass through in strips. A small --max-memory makes a small image count as large."""

import os
import subprocess

from saved_forms import LONG, png, tiff
from support import PROGRAM, CommandTest, noise, noise_pnm, read, write

TIGHT = "--max-memory 24M --backend cpu --threads 2"


class Large(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        write("in.ppm", noise_pnm(300, 3600))

    def test_strips_give_the_same_samples_in_every_format(self) -> None:
        self.call("encode in.ppm whole.jph")
        for form in ["ppm", "png", "tif", "tif --tiff tiled,bigtiff,lzw"]:
            with self.subTest(form=form):
                self.call(f"decode whole.jph picture --overwrite --format {form} {TIGHT}")
                self.call(f"encode picture strips.jph {TIGHT}")
                self.call("decode strips.jph back.ppm")
                self.assertTrue(read("back.ppm") == read("in.ppm"))

    def test_planes_pipes_and_recompression(self) -> None:
        self.call(f"encode - whole.jph {TIGHT}", input=read("in.ppm"))
        self.call(f"encode whole.jph again.jph --block 32x32 {TIGHT}")
        self.call(f"decode again.jph set.pgx {TIGHT}")
        self.call(f"decode again.jph planes.raw.gz {TIGHT}")
        self.call(f"encode planes.raw.gz strips.jph --raw 300x3600x3:u8 {TIGHT}")
        for name in ["again.jph", "set.pgx", "planes.raw.gz", "strips.jph"]:
            self.assertTrue(self.json_of(f"compare in.ppm {name} --raw 300x3600x3:u8")["identical"])
        self.refused("encode planes.raw.gz out.jph --max-memory 1M", "--max-memory")

    def test_buffers_that_a_header_sizes_keep_to_the_limit(self) -> None:
        vast_tiles = {322: (LONG, [1 << 27]), 323: (LONG, [16])}
        vast_rows = {256: (LONG, [1 << 24]), 257: (LONG, [1]), 278: (LONG, [1])}
        for name, data, cause in [
            ("tiles", tiff(noise(16, 16), vast_tiles, tiled=True), "each take 6442450944 bytes"),
            ("rows", tiff(noise(16, 5), vast_rows), "each take 50331648 bytes"),
            ("planes", tiff(noise(16, 5), vast_rows, planar=True), "spans take 50331648 bytes"),
        ]:
            with self.subTest(name):
                self.refused(f"encode {write(name, data)} out.jph {TIGHT}", cause)
                self.refused(f"compare {name} in.ppm {TIGHT}", "--max-memory")
        write("interlaced", png(noise(600, 700), interlaced=True))
        self.refused("encode interlaced out.jph --max-memory 1M", "samples take 1260000 bytes")
        write("wide", png(noise(140000, 1, 1, 1)))
        self.refused("encode wide out.jph --max-memory 1M", "rows may each take 1120000 bytes")

    def test_tiles_caps_and_verification(self) -> None:
        line = self.json_of(f"encode in.ppm tiled.jph --tile 256x256 --tlm --verify {TIGHT}")
        self.assertIsNone(line["psnr"])
        self.assertTrue(
            self.call(f"decode tiled.jph - --format ppm {TIGHT}").stdout == read("in.ppm")
        )
        line = self.json_of(f"encode in.ppm capped.jph --bytes 1000000 --verify {TIGHT}")
        self.assertTrue(950000 < len(read("capped.jph")) <= 1000000)
        self.assertAlmostEqual(
            line["psnr"], self.json_of("compare in.ppm capped.jph")["psnr"], places=6
        )

    def test_a_fault_in_a_late_row_leaves_no_file(self) -> None:
        self.call("encode in.ppm whole.jph")
        write("cut.png", self.call("decode whole.jph - --format png").stdout[:-5000])
        self.refused(f"encode cut.png out.jph {TIGHT}", "truncated")
        self.refused(
            f"decode {write('cut.jph', read('whole.jph')[:-5000])} out.tif {TIGHT}", "--partial"
        )

    def peak_mebibytes(self, words: str) -> float:
        with subprocess.Popen(
            [PROGRAM, *words.split(), "--backend", "cpu", "--threads", "2"]
        ) as process:
            _, process.returncode, usage = os.wait4(process.pid, 0)
        self.assertEqual(process.returncode, 0)
        return float(usage.ru_maxrss) / 1024

    def test_memory_stays_below_the_size_of_the_image(self) -> None:
        if os.environ.get("GPUJ2K_SANITIZE"):
            self.skipTest("sanitizers take memory of their own")
        with open("big.ppm", "wb") as file:
            file.write(b"P6\n4096 32768\n255\n")
            file.truncate(file.tell() + (384 << 20))
        self.assertLess(self.peak_mebibytes("encode big.ppm big.jph --tile 1024"), 192)
        self.assertLess(
            self.peak_mebibytes("decode big.jph /dev/null --format ppm --max-samples none"), 192
        )
