"""The IMF presets, judged by OpenJPEG and jpylyzer, and `check` on OpenJPEG's IMF files."""

from __future__ import annotations

import subprocess

from support import CommandTest, noise, noise_pnm, read, write

SIZ, COD = b"\xff\x51", b"\xff\x52"


def segment(name: str, marker: bytes) -> bytes:
    data, at = read(name), 2
    while data[at : at + 2] != marker:
        at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return data[at : at + 2 + int.from_bytes(data[at + 2 : at + 4], "big")]


def with_rsiz(name: str, rsiz: int) -> str:
    return write("claimed.j2c", read(name)[:6] + rsiz.to_bytes(2, "big") + read(name)[8:])


class Imf(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        write("in.ppm", noise_pnm(200, 130, bits=10))

    def levels_of(self, options: str) -> tuple[int, int]:
        self.call(f"encode in.ppm out.j2c --overwrite {options}")
        info = self.json_of("info out.j2c")
        return info["main_level"], info["sub_level"]

    def deviations(self, words: str) -> str:
        return "\n".join(self.json_of(f"check {words}", status=1)["deviations"])

    def test_frames_must_have_one_depth_and_subsampling(self) -> None:
        write("deep_1.ppm", noise_pnm(200, 130, bits=10))
        write("deep_2.ppm", noise_pnm(200, 130, bits=12))
        write("full.raw", bytes(3 * 64 * 32))
        write("halved.raw", bytes(2 * 64 * 32))
        self.call("encode full.raw planes_1.j2k --raw 64x32x3:u8")
        self.call("encode halved.raw planes_2.j2k --raw 64x32x3:u8,u8/2x1")
        for names, cause in [
            ("deep_1.ppm deep_2.ppm", "deep_2.ppm: it has 12 unsigned bits"),
            ("planes_1.j2k planes_2.j2k", "planes_2.j2k: its colours are subsampled"),
        ]:
            said = self.said(f"encode {names} --out-dir out --preset imf2k --fps 24", status=1)
            self.assertIn(cause, said)
            self.assertIn("1 done", said)

    def test_headers_are_openjpegs_and_valid(self) -> None:
        write("hd.ppm", noise_pnm(1920, 40))
        for preset, theirs, source, options in [
            ("imf2k", "2K,mainlevel=1,sublevel=1", "in.ppm", ""),
            ("imf4k", "4K,mainlevel=6,sublevel=3", "in.ppm", "--main-level 6 --sub-level 3"),
            ("imf8k", "8K,mainlevel=11,sublevel=9", "in.ppm", "--sub-level 9"),
            ("imf2k-r", "2K_R,mainlevel=1", "hd.ppm", ""),
            ("imf4k-r", "4K_R,mainlevel=1", "hd.ppm", ""),
            ("imf8k-r", "8K_R,mainlevel=2", "in.ppm", "--main-level 2"),
        ]:
            options += " --levels 5" if source == "in.ppm" else ""  # as OpenJPEG has by default
            self.call(f"encode {source} ours.j2c --overwrite --preset {preset} --fps 25 {options}")
            words = f"-i {source} -o theirs.j2k -IMF {theirs},framerate=25".split()
            said = subprocess.check_output([self.tool("opj_compress"), *words], text=True)
            self.assertNotIn("WARNING", said)
            for marker in SIZ, COD:
                self.assertEqual(segment("ours.j2c", marker), segment("theirs.j2k", marker), preset)
            self.call(f"check ours.j2c theirs.j2k --preset {preset} --fps 25 {options}")
            self.assertEqual(self.json_of("info theirs.j2k")["profile"], preset)
            self.assert_valid_frames("ours.j2c")

    def test_levels_follow_from_the_rates(self) -> None:
        for options, levels in {  # a frame has 78,000 samples
            "imf2k --fps 833": (1, 1),
            "imf2k --fps 834": (2, 1),
            "imf2k --fps 24 --main-level 6": (6, 4),
            "imf2k --fps 24 --sub-level 2": (4, 2),
            "imf2k --fps 1000 --bytes 25000": (2, 1),
            "imf2k --fps 1000 --bytes 25001": (4, 2),
            "imf2k --fps 1000 --bytes 90000 --main-level 4": (4, 2),
            "imf2k-r --fps 24000/1001": (1, 0),
            "imf2k-r --fps 24 --ratio 4": (1, 1),
        }.items():
            self.assertEqual(self.levels_of(f"--preset {options}"), levels, options)

    def test_a_sub_level_is_a_hard_cap_that_is_filled(self) -> None:
        for preset in "imf4k", "imf4k-r":
            self.levels_of(f"--preset {preset} --fps 600000/1001 --sub-level 1 --verify")
            self.assertIn(len(read("out.j2c")), range(41708 * 99 // 100, 41708 + 1))
            options = f"out.j2c --preset {preset} --sub-level 1"
            self.call(f"check {options} --fps 600000/1001")
            self.assertIn("allows 35714 bytes", self.deviations(f"{options} --fps 700"))
            self.assertIn("65 million samples", self.deviations(f"{options} --fps 900"))

    def test_reversible_frames_are_lossless_in_tiles_and_as_422(self) -> None:
        wide = noise(2100, 9, bits=12)
        self.encode(wide, "tiles.j2c", "--preset imf4k-r --fps 24 --tile 1024")
        self.assert_holds("tiles.j2c", wide)
        self.assertEqual(self.json_of("info tiles.j2c")["levels"], 4)
        planes = noise(128, 40, components=1, bits=10).raw()
        words = "--raw 64x40x3:u10,u10/2x1 --preset imf4k-r --fps 24"
        self.call(f"encode - video.j2c {words}", input=planes)
        self.assertEqual(self.call("decode video.j2c - --format raw").stdout, planes)
        self.call("check tiles.j2c video.j2c --preset imf4k-r --fps 24")

    def test_what_breaks_a_profile_is_refused(self) -> None:
        for options, cause in {
            "--preset imf2k": "needs --fps",
            "--preset imf2k --fps 24 --main-level 4 --sub-level 3": "2 below the main level",
            "--preset imf2k --fps 24 --xyz-from p3": "cinema2k",
            "--preset cinema2k --main-level 3": "IMF preset",
        }.items():
            self.refused(f"encode in.ppm out.j2c {options}", cause, status=2)
        write("wide.ppm", noise_pnm(2049, 8))
        for options, cause in {
            "in.ppm --preset imf2k --fps 900 --main-level 1": "65 million",
            "in.ppm --preset imf2k --fps 24 --levels 6": "1 to 5 wavelet levels",
            "in.ppm --preset imf2k --fps 24 --levels 0": "1 to 5 wavelet levels",
            "in.ppm --preset imf2k --fps 24 --wavelet 5/3": "9/7",
            "in.ppm --preset imf2k --fps 24 --tile 64": "one tile",
            "in.ppm --preset imf2k --fps 24 --layers 2": "one layer",
            "in.ppm --preset imf2k --fps 24 --bits 7": "8 to 16 bits",
            "in.ppm --preset imf2k --fps 24 --no-tlm": "TLM",
            "in.ppm --preset imf2k-r --fps 24 --ht": "Part 1",
            "wide.ppm --preset imf2k --fps 24": "2048x1556",
            "wide.ppm --preset imf4k-r --fps 24 --tile 512": "1024 or 2048",
            "wide.ppm --preset imf4k-r --fps 24 --levels 6": "1 to 5 wavelet levels",
        }.items():
            self.refused(f"encode -o out.j2c {options}", cause)

    def test_a_false_claim_is_found(self) -> None:
        self.call("encode in.ppm plain.j2c")
        self.assertIn("Rsiz: 0x0000", self.deviations("plain.j2c --preset imf2k-r"))
        claimed = with_rsiz("plain.j2c", 0x701)
        self.assertIn("32x32 code-blocks", self.deviations(f"{claimed} --preset imf2k-r"))
        self.assertIn("32x32 code-blocks", self.json_of(f"check {claimed}")["warnings"][0])
        self.call("encode in.ppm true.j2c --preset imf2k-r --fps 24")
        self.assertEqual(self.json_of("check true.j2c")["warnings"], [])
        self.assertIn(
            "main level: 1, not 3", self.deviations("true.j2c --preset imf2k-r --main-level 3")
        )
        self.assertIn(
            "sub level", self.deviations(f"{with_rsiz('true.j2c', 0x731)} --preset imf2k-r")
        )

    def test_a_higher_effort_keeps_to_the_profile(self) -> None:
        for preset in "imf2k --bytes 9000", "imf2k-r":
            self.levels_of(f"--preset {preset} --fps 24 --effort 3")
            self.call(f"check out.j2c --preset {preset} --fps 24")
