"""What a file or the command says of itself is true."""

import struct

from peers import PeerTest, numpy, pillow, shown, terrain, tiff_tags, tifffile
from saved_forms import png, png_chunk, png_chunks
from support import noise, read, scene, write


def segment(name: str, marker: bytes) -> bytes:
    data = read(name)
    at = data.index(marker)
    return data[at : at + 2 + struct.unpack_from(">H", data, at + 2)[0]]


class Info(PeerTest):
    def test_lossless_is_more_than_reversible(self) -> None:
        for options, expected in [
            ("", (True, True)),
            ("--ratio 8 --wavelet 5/3", (False, True)),
            ("--ratio 8,1", (True, True)),
            ("--ratio 8", (False, False)),
        ]:
            info = self.json_of(f"info {self.encode(scene(), options=options)}")
            self.assertEqual((info["lossless"], info["reversible"]), expected, options)

    def test_a_cut_file_is_described_and_fails(self) -> None:
        for name, options in [("a.jp2", ""), ("b.j2k", "--ratio 5 --tile 64"), ("c.jph", "")]:
            write("cut", read(self.encode(scene(), name, options))[:-300])
            info = self.json_of("info cut", status=1)
            self.assertEqual((info["width"], info["lossless"], "error" in info), (160, False, True))

    def test_a_box_that_lacks_only_its_end(self) -> None:
        write("cut.jp2", read(self.encode(noise()))[:-2])
        self.refused("info cut.jp2", "truncated")

    def test_tile_parts_are_reported(self) -> None:
        info = self.json_of(
            f"info {self.encode(scene(), options='--order RPCL --tile-parts R --tlm --plt')}"
        )
        self.assertEqual((info["tile_parts"], info["markers"]), ("R", ["PLT", "TLM"]))


class Presets(PeerTest):
    def test_a_cinema_sequence_from_dcdm_frames(self) -> None:
        calm = terrain(120, 160, 3, 4095)
        frames = [
            calm,
            calm // 9,
            numpy.random.default_rng(1).integers(0, 4096, calm.shape, "uint16"),
        ]
        for index, frame in enumerate(frames):
            tifffile.imwrite(f"{index}.tif", frame << 4, photometric="rgb")
        self.call("encode 0.tif 1.tif 2.tif --out-dir . --preset cinema2k --bytes 20000")
        self.assertEqual(len({segment(f"{index}.j2c", b"\xff\x5c") for index in range(3)}), 1)
        self.call("decode 0.j2c back.tif")
        self.assert_same(tifffile.imread("back.tif"), calm, 120)
        self.call("encode 0.tif boxed.jp2 --preset cinema2k")
        self.assertEqual(self.json_of("info boxed.jp2")["colour_space"], "ICC")
        self.call("encode 0.j2c again.jp2")
        self.assertEqual(self.json_of("info again.jp2")["colour_space"], "ICC")
        self.call("transcode boxed.jp2 bare.j2c --classic")
        self.call("transcode 0.j2c same.j2c --classic")
        self.assertEqual(self.json_of("info same.j2c")["capabilities"], 3)

    def test_a_profile_is_claimed_only_if_it_is_met(self) -> None:
        tifffile.imwrite("in.tif", terrain(bands=3, top=65535), photometric="rgb")
        self.refused("encode in.tif out.j2c --preset cinema2k --precincts none", "precinct")
        self.refused("encode in.tif out.j2c --preset cinema2k --fps 120", "at most 60", status=2)
        self.refused("encode in.tif out.j2c --preset cinema4k --fps 48", "at most 30", status=2)
        self.refused("encode in.tif out.jhc --preset dicom-ht --no-tlm", "TLM", status=2)
        for loss in ["--ratio 5", "--quality 50", "--wavelet 9/7", "--psnr 40"]:
            self.refused(f"encode in.tif out.jhc --preset dicom-ht {loss}", "lossless", status=2)

    def test_jpeg_2000_input_keeps_its_colour_transform_or_lack_of_one(self) -> None:
        for before, after, expected in [
            ("--no-mct", "", False),
            ("", "", True),
            ("--no-mct", "--mct", True),
            ("", "--no-mct", False),
        ]:
            self.encode(noise(), "in.j2k", before)
            self.call(f"encode in.j2k out.jhc --preset dicom-ht --overwrite {after}")
            self.assertEqual(self.json_of("info out.jhc")["mct"], expected)

    def test_every_layer_adds_something(self) -> None:
        self.encode(scene(), options="--layers 25 --ratio 8")
        original = numpy.reshape(scene().samples, (120, 160, 3))
        errors = []
        for count in range(1, 26):
            self.call(f"decode in.jp2 out.png --layers {count} --overwrite")
            errors.append(((shown("out.png") - original) ** 2).sum())
        self.assertEqual(errors, sorted(set(errors), reverse=True))


class Excerpts(PeerTest):
    def setUp(self) -> None:
        super().setUp()
        exif = pillow.Exif()
        exif[0x0112], exif[0x010F] = 6, "secret maker"
        xmp = b"XML:com.adobe.xmp\0\0\0\0\0<x>secret place</x>"
        late = png_chunk(b"iTXt", xmp) + png_chunk(b"tEXt", b"Author\0secret caf\xe9\x01")
        early = png_chunk(b"gAMA", struct.pack(">I", 100000)) + png_chunk(
            b"pHYs", struct.pack(">IIB", 4000, 2000, 1)
        )
        write(
            "in.png",
            png(noise(), before=early, after=late + png_chunk(b"eXIf", exif.tobytes()[6:])),
        )
        self.call("encode in.png in.jp2 --verify --comment secret")

    def assert_only_meaning(self, name: str) -> None:
        self.assertNotIn(b"secret", read(name))
        with pillow.open(name) as image:
            self.assertEqual(image.getexif()[0x0112], 6)
            self.assertIn("icc_profile", image.info)

    def test_a_crop_or_a_smaller_copy_tells_no_secrets(self) -> None:
        for form in ["png", "tif"]:
            for view in ["--region 1,1,9,9", "--reduce 1", "--resize 9x"]:
                self.assertEqual(self.said(f"decode in.jp2 out.{form} --overwrite {view}"), "")
                self.assert_only_meaning(f"out.{form}")
                self.call(f"decode in.jp2 out.{form} --overwrite {view} --keep-metadata")
                self.assertEqual(read(f"out.{form}").count(b"secret"), 4)
        self.call("decode in.jp2 whole.png")
        with pillow.open("whole.png") as image:
            self.assertEqual(image.text["Author"], "secret café\x01")

    def test_stripping_keeps_what_is_needed_to_read_the_samples(self) -> None:
        self.call("encode in.png a.jp2 --strip")
        self.call("transcode in.jp2 b.jph --strip")
        for name, option in [("a.jp2", ""), ("b.jph", ""), ("in.jp2", "--strip")]:
            self.assertEqual(b"secret" in read(name), bool(option))
            self.call(f"decode {name} out.png --overwrite {option}")
            self.assert_only_meaning("out.png")
            self.assertEqual(png_chunks(read("out.png"))[b"pHYs"], struct.pack(">IIB", 2, 1, 0))

    def test_an_aspect_with_no_unit_is_kept(self) -> None:
        aspect = struct.pack(">IIB", 2, 1, 0)
        back = self.round_trip(write("tall.png", png(noise(), before=png_chunk(b"pHYs", aspect))))
        self.assertEqual(png_chunks(read(back))[b"pHYs"], aspect)
        across, down = self.json_of("info tall.png.jp2")["display_pixels_per_metre"]
        self.assertAlmostEqual(across / down, 2)
        self.call("decode tall.png.jp2 tall.tif")
        tags = tiff_tags(self.round_trip("tall.tif"))
        self.assertEqual(
            [tags[key] for key in ["XResolution", "YResolution", "ResolutionUnit"]],
            [(2, 1), (1, 1), 1],
        )

    def test_verify_means_that_the_master_can_go(self) -> None:
        tifffile.imwrite("in.tif", terrain(), extratags=[(65000, "s", 0, "private")])
        self.assertIn("tag 65000 is not carried", self.said("encode in.tif warned.jp2"))
        self.refused("encode in.tif out.jp2 --verify", "--strip accepts that")
        self.assertEqual(self.said("encode in.tif out.jp2 --verify --strip"), "")

    def test_xmp_that_is_not_utf_8_keeps_its_bytes(self) -> None:
        tifffile.imwrite("in.tif", terrain(), extratags=[(700, 1, 8, b"<a>\xe9</a>")])
        self.assertEqual(tiff_tags(self.round_trip("in.tif"))["XMP"], b"<a>\xe9</a>")

    def test_xmp_that_ends_in_a_nul(self) -> None:
        xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'
        tifffile.imwrite("in.tif", terrain(), extratags=[(700, 1, len(xmp) + 1, xmp + b"\0")])
        self.assertEqual(tiff_tags(self.round_trip("in.tif"))["XMP"], xmp)
        self.assert_valid("in.tif.jp2")
