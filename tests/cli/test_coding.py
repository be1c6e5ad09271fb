"""The options of encode, decode and transcode do what they say."""

import math
import struct

from support import CommandTest, Picture, noise, noise_pnm, read, scene, write

SCENE = scene()
SCENE_BYTES = len(SCENE.samples)


def tile_parts(stream: bytes) -> list[int]:
    """Their lengths, from the chain of SOT segments of a bare codestream."""
    at, lengths = 2, []
    while stream[at : at + 2] != b"\xff\x90":
        at += 2 + struct.unpack_from(">H", stream, at + 2)[0]
    while stream[at : at + 2] == b"\xff\x90":
        lengths.append(struct.unpack_from(">I", stream, at + 6)[0])
        at += lengths[-1]
    return lengths


class Coding(CommandTest):
    def psnr(self, name: str, options: str = "") -> float:
        decoded = self.call(f"decode {name} - --format raw {options}").stdout
        error = sum((a - b) ** 2 for a, b in zip(decoded, SCENE.raw()))
        return 10 * math.log10(255**2 * SCENE_BYTES / error) if error else math.inf

    def assert_info(self, name: str, **expected: object) -> None:
        info = self.json_of(f"info {name}")
        self.assertEqual({key: info[key] for key in expected}, expected)

    def test_the_default_is_plain_and_lossless(self) -> None:
        self.assert_holds(self.encode(SCENE), SCENE)
        self.assert_info("in.jp2", format="jp2", lossless=True, ht=False, wavelet="5/3", levels=5)
        self.assert_info("in.jp2", layers=1, mct=True, block="64x64", tile_grid="1x1", markers=[])
        self.assertRegex(
            self.call("info in.jp2").stdout.decode(), r"components +3 with bits 8, signed no"
        )

    def test_the_extension_chooses_boxes_and_coder(self) -> None:
        for extension, form, ht in [
            ("jph", "jph", True),
            ("jhc", "codestream", True),
            ("jpc", "codestream", False),
        ]:
            self.assert_info(self.encode(noise(), f"in.{extension}"), format=form, ht=ht)
            self.assert_holds(f"in.{extension}", noise())

    def test_every_option_reaches_the_file(self) -> None:
        self.encode(
            SCENE,
            "in.j2k",
            "--levels 3 --no-mct --guard-bits 3 --block 32x16 --block-style segsym,bypass,causal "
            "--tile 96x64 --precincts 64x64,32x16 --order rpcl --tile-parts R --plt --tlm "
            "--sop --eph "
            "--layers 2 --comment café --verify",
        )
        self.assert_holds("in.j2k", SCENE)
        self.assert_info("in.j2k", levels=3, mct=False, guard_bits=3, block="32x16", layers=2)
        self.assert_info("in.j2k", block_style=["bypass", "causal", "segsym"], tile_grid="2x2")
        self.assert_info("in.j2k", precincts=["64x64", "32x16", "32x16", "32x16"], order="RPCL")
        self.assert_info("in.j2k", markers=["SOP", "EPH", "PLT", "TLM"], comments=["café"])
        self.assertIn(b"caf\xe9", read("in.j2k"))
        self.assertEqual(len(tile_parts(read("in.j2k"))), 4 * 4)

    def test_caps_hold_for_the_whole_file_and_are_used(self) -> None:
        for option, cap in {
            "--ratio 7.5": 7680,
            "--bytes 5000": 5000,
            "--bytes 6K": 6144,
            "--bytes 6KB": 6000,
        }.items():
            for name in ["in.jp2", "in.jph"]:
                size = len(read(self.encode(SCENE, name, option)))
                self.assertTrue(0.95 * cap <= size <= cap, f"{name} {option}: {size}")
                self.assert_info(name, wavelet="9/7", lossless=False)
        deep = noise(64, 64, 1, 12)
        self.assertLessEqual(
            len(read(self.encode(deep, "in.j2k", "--ratio 4"))), 64 * 64 * 12 / 8 / 4
        )
        self.refused(f"encode {write('in.ppm', SCENE.pnm())} out.jp2 --bytes 20", "bytes")

    def test_a_list_gives_layers_and_a_final_one_is_lossless(self) -> None:
        self.assert_info(self.encode(SCENE, options="--ratio 40,10,1"), layers=3, wavelet="5/3")
        first, second, last = (self.psnr("in.jp2", f"--layers {n}") for n in (1, 2, 3))
        self.assertTrue(first + 1 < second < last == math.inf)
        self.assert_holds(self.encode(noise(), options="--ratio 1"), noise())

    def test_quality(self) -> None:
        low, high = (self.psnr(self.encode(SCENE, options=f"--quality {q}")) for q in (30, 90))
        self.assertLess(low + 3, high)

    def test_verify_warns_of_a_missed_psnr(self) -> None:
        write("deep.ppm", noise_pnm(640, 480, 12))
        capped = "encode deep.ppm out.j2c --preset cinema2k --fps 60 --psnr 60"
        self.assertIn("short of the 60 of --psnr", self.said(f"{capped} --verify"))
        self.assertEqual(self.said(capped), "")
        write("in.ppm", SCENE.pnm())
        self.assertEqual(self.said("encode in.ppm out.jp2 --psnr 32,40 --verify"), "")

    def test_verify_reports_the_true_psnr(self) -> None:
        line = self.json_of(f"encode {write('in.ppm', SCENE.pnm())} out.jp2 --ratio 10 --verify")
        self.assertAlmostEqual(line["psnr"], self.psnr("out.jp2"), places=6)
        self.assertEqual((line["status"], line["bytes"]), ("ok", len(read("out.jp2"))))
        self.assertIsNone(self.json_of("encode in.ppm exact.jp2 --verify")["psnr"])

    def test_subsampled_planes_of_mixed_depth(self) -> None:
        planes = noise(9, 7, 1, 10).raw() + noise(5, 4, 1, 8).raw() + noise(5, 7, 1, 4, True).raw()
        self.call("encode - in.j2k --raw 9x7x3:u10,u8/2x2,s4/2x1 --verify", input=planes)
        self.call("encode in.j2k again.jph --verify")
        for name in ["in.j2k", "again.jph"]:
            self.assertEqual(self.call(f"decode {name} - --format raw").stdout, planes)

    def test_subsampled_chroma_is_called_sycc(self) -> None:
        planes = bytes([128] * 16 + [128] * 4 + [178] * 4)
        self.call("encode - in.j2k --raw 4x4x3:u8,u8/2x2", input=planes)
        self.call("encode - direct.jp2 --raw 4x4x3:u8,u8/2x2", input=planes)
        self.call("transcode in.j2k boxed.jph")
        for name in ["direct.jp2", "boxed.jph"]:
            shown = self.call(f"decode {name} - --format ppm").stdout
            self.assertEqual(shown[-48:], bytes([198, 92, 128] * 16))
            self.assertTrue(self.json_of(f"compare in.j2k {name}")["identical"])

    def test_less_of_the_image(self) -> None:
        self.encode(SCENE, options="--tile 64x64")
        self.assert_holds("in.jp2", SCENE.crop(50, 61, 30, 9), "--region 50,61,30,9")
        swapped = [s for pair in zip(SCENE.plane(2), SCENE.plane(0)) for s in pair]
        self.assert_holds("in.jp2", Picture(160, 120, 2, 8, swapped), "--components 2,0")
        line = self.json_of("decode in.jp2 out.png --reduce 2 --region 40,0,80,60")
        self.assertEqual((line["width"], line["height"]), (20, 15))
        self.refused("decode in.jp2 out.png --region 160,0,5,5", "region")
        self.refused("decode in.jp2 out.png --reduce 9", "level")

    def test_resizing(self) -> None:
        self.encode(SCENE)
        for size, expected in {"50x70": (50, 70), "40x": (40, 30), "x240": (320, 240)}.items():
            line = self.json_of(f"decode in.jp2 {size}.png --resize {size}")
            self.assertEqual((line["width"], line["height"]), expected)
        part = SCENE.crop(7, 9, 5, 4)
        doubled = [s for y in range(8) for x in range(10) for s in part.pixel(x // 2, y // 2)]
        options = "--region 7,9,5,4 --resize 10x --filter nearest"
        self.assert_holds("in.jp2", Picture(10, 8, 3, 8, doubled), options)
        ways = ["", "--coarse", "--filter bilinear", "--filter bicubic"]
        results = {self.call(f"decode in.jp2 - --format ppm --resize 40x {w}").stdout for w in ways}
        self.assertEqual(len(results), len(ways))

    def test_one_thread_writes_the_same_picture(self) -> None:
        self.call(f"decode {self.encode(SCENE)} out.ppm --threads 1 --backend cpu")
        self.assertEqual(read("out.ppm"), SCENE.pnm())

    def test_a_cut_file_is_an_error_unless_partial_is_accepted(self) -> None:
        write("cut.j2k", read(self.encode(SCENE, "in.j2k"))[:9000])
        self.refused("decode cut.j2k out.ppm", "--partial")
        self.assertIn("warning", self.said("decode cut.j2k out.ppm --partial"))
        self.assertEqual(self.said("decode cut.j2k out.ppm --partial -q"), "")
        self.assertTrue(20 < self.psnr("cut.j2k", "--partial") < 50)

    def test_transcoding_changes_no_sample(self) -> None:
        expected = self.call(
            f"decode {self.encode(SCENE, options='--ratio 30,8')} - --format raw"
        ).stdout
        self.assertIn("layer", self.said("transcode in.jp2 fast.jph"))
        write("back.j2k", self.call("transcode fast.jph - --format j2k --classic").stdout)
        for name, ht in [("fast.jph", True), ("back.j2k", False)]:
            self.assert_info(name, ht=ht, layers=1)
            self.assertEqual(self.call(f"decode {name} - --format raw").stdout, expected)

    def test_archive_and_geo_presets(self) -> None:
        self.assert_holds(self.encode(SCENE, options="--preset archive"), SCENE)
        self.assert_info("in.jp2", order="RPCL", tile="1024x1024", layers=6, block_style=["segsym"])
        self.assert_info(
            "in.jp2", markers=["SOP", "EPH", "PLT"], precincts=["256x256"] * 2 + ["128x128"] * 4
        )
        self.encode(SCENE, options="--preset archive --tile 64 --no-sop --ratio 20,1")
        self.assert_info("in.jp2", tile="64x64", markers=["EPH", "PLT"], layers=2)
        self.assert_holds(self.encode(SCENE, options="--preset geo"), SCENE)
        self.assert_info("in.jp2", tile="1024x1024", markers=["PLT", "TLM"])

    def test_dicom_preset_reaches_a_thumbnail(self) -> None:
        for width, levels in [(2048, 5), (2049, 6)]:
            picture = noise(width, 3, 1, 16, signed=True)
            self.assert_holds(self.encode(picture, "in.j2c", "--preset dicom-ht"), picture)
            self.assert_info("in.j2c", ht=True, order="RPCL", markers=["TLM"], levels=levels)
            self.assertEqual(len(tile_parts(read("in.j2c"))), levels + 1)

    def test_cinema_caps_hold_on_noise(self) -> None:
        write("in.ppm", noise_pnm(1024, 400, 12))
        for options, capabilities, levels, parts, frame_cap, component_cap in [
            ("cinema2k", 3, 5, 3, 1302083, 1041666),
            ("cinema2k --fps 48", 3, 5, 3, 651041, 520833),
            ("cinema4k", 4, 6, 6, 1302083, 1041666),
        ]:
            self.call(f"encode in.ppm out.j2c --overwrite --preset {options}")
            lengths = tile_parts(read("out.j2c"))
            self.assertTrue(0.95 * frame_cap < len(read("out.j2c")) <= frame_cap)
            self.assertEqual(len(lengths), parts)
            self.assertLessEqual(max(sum(lengths[c::3]) for c in range(3)), component_cap)
            self.assert_info("out.j2c", capabilities=capabilities, order="CPRL", block="32x32")
            self.assert_info(
                "out.j2c", precincts=["256x256"] * levels + ["128x128"], markers=["TLM"]
            )
            self.assert_info("out.j2c", wavelet="9/7", layers=1, guard_bits=capabilities - 2)

    def test_cinema_refuses_other_input(self) -> None:
        for picture, cause in [
            (noise(), "12-bit"),
            (noise(components=1, bits=12), "three unsigned"),
            (noise(2049, 2, bits=12), "2048x1080"),
        ]:
            self.refused(
                f"encode {write('in.pnm', picture.pnm())} out.j2c --preset cinema2k", cause
            )
