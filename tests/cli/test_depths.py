"""Every stored bit comes back, at a depth that other programs can read."""

import struct

from peers import PeerTest, gdal_bands, numpy, shown, terrain, tiff_tags, tifffile, write_gdal
from saved_forms import png, png_chunk, png_chunks
from support import Picture, noise, read, write


class Depths(PeerTest):
    def depths(self, name: str) -> list[int]:
        return [each["bits"] for each in self.json_of(f"info {name}")["components"]]

    def test_png_is_narrowed_only_when_the_low_bits_follow_from_the_high(self) -> None:
        high = terrain(top=4095).astype(int)
        last_differs = high << 4
        last_differs[-1, -1] += 1
        for stored, claimed, bits in [
            (high << 4 | high >> 8, 12, 12),
            (high << 4, 12, 12),
            ((high * 65535 + 2047) // 4095, 12, 12),
            ((high >> 4) * 257, 8, 8),
            (high << 4 | high % 7, 12, 16),
            (last_differs, 12, 16),
        ]:
            picture = Picture(64, 48, 1, 16, stored.ravel().tolist())
            write("in.png", png(picture, before=png_chunk(b"sBIT", bytes([claimed]))))
            back = self.round_trip("in.png")
            self.assertEqual(self.depths("in.png.jp2"), [bits])
            self.assert_same(shown(back, "I"), stored)
            self.assertEqual(png_chunks(read(back))[b"sBIT"], bytes([claimed]))

    def test_png_colours_of_unequal_depth_keep_their_bits(self) -> None:
        write("in.png", png(noise(), before=png_chunk(b"sBIT", bytes([5, 6, 5]))))
        back = self.round_trip("in.png")
        self.assert_same(shown(back), shown("in.png"))
        self.assertEqual(png_chunks(read(back))[b"sBIT"], bytes([5, 6, 5]))

    def test_tiff_has_whole_bytes_and_encodes_back_to_the_depth(self) -> None:
        for components, bits, signed in [
            (1, 12, False),
            (3, 10, False),
            (1, 13, True),
            (1, 6, False),
            (2, 19, True),
        ]:
            picture = noise(components=components, bits=bits, signed=signed)
            self.call(f"decode {self.encode(picture)} out.tif --overwrite")
            self.assert_same(tifffile.imread("out.tif").ravel(), picture.samples)
            self.assertEqual(tifffile.imread("out.tif").itemsize, (1, 2, 4)[(bits - 1) // 8])
            self.assert_reads_as(read("out.tif"), picture)
            self.call("decode in.jp2 out.tif --overwrite --tiff packed")
            self.assertEqual(numpy.max(tiff_tags("out.tif")["BitsPerSample"]), bits)
            self.assert_reads_as(read("out.tif"), picture)

    def test_a_depth_that_the_samples_have_outgrown_is_not_believed(self) -> None:
        self.call(f"decode {self.encode(Picture(2, 1, 1, 12, [0xABC, 0xDEF]))} out.tif")
        edited = read("out.tif").replace(
            struct.pack("<2H", 0xABC, 0xDEF), struct.pack("<2H", 5000, 1)
        )
        self.assert_reads_as(edited, Picture(2, 1, 1, 16, [5000, 1]))

    def test_wide_integers_are_coded_at_the_depth_of_their_values(self) -> None:
        for kind, samples, bits in [
            ("int32", terrain(top=100000) - 60000, 17),
            ("uint32", terrain(top=300), 9),
        ]:
            write_gdal("in.tif", samples.astype(kind))
            back = tifffile.imread(self.round_trip("in.tif"))
            self.assertEqual((self.depths("in.tif.jp2"), back.dtype), ([bits], kind))
            self.assert_same(back, samples)
            self.assert_same(gdal_bands("in.tif.jp2")[0]["samples"], samples)
            self.assertTrue(self.json_of("compare in.tif in.tif.jp2")["identical"])
        write_gdal("in.tif", numpy.array([[0, 1 << 30]], "int32"))
        self.refused("encode in.tif out.jp2 --ratio 2", "more than the 28 bits")
        picture = Picture(2, 1, 1, 32, [-5, 70000], signed=True)
        self.assert_holds(self.encode(picture), picture)

    def test_wide_alpha_keeps_its_values(self) -> None:
        samples = terrain(bands=2).astype("uint32")
        tifffile.imwrite("in.tif", samples, extrasamples=[2], planarconfig="contig")
        self.assert_same(tifffile.imread(self.round_trip("in.tif")), samples)

    def test_24_bits_whose_order_is_in_doubt(self) -> None:
        write_gdal("in.tif", terrain(top=1 << 22).astype("uint32"), "NBITS=24")
        self.refused("encode in.tif out.jp2", "byte order")

    def test_a_shallow_alpha_is_scaled_to_the_deepest_channel(self) -> None:
        colour, opaque = terrain(bands=3), terrain() > 128
        planes = colour.transpose(2, 0, 1).tobytes() + opaque.tobytes()
        self.call("encode - in.jp2 --raw 64x48x4:u8,u8,u8,u1 --alpha", input=planes)
        for form in ["tif", "png"]:
            self.assertEqual(self.said(f"decode in.jp2 out.{form}"), "")
            self.assert_same(shown(f"out.{form}", "RGBA"), numpy.dstack([colour, opaque * 255]))
            self.call(f"encode out.{form} lossy.jph --ratio 6 --verify --overwrite")
            self.assertEqual(self.depths("lossy.jph"), [8, 8, 8, 1])
            self.assertEqual(
                self.call("decode lossy.jph - --format raw --components 3").stdout, opaque.tobytes()
            )
        pam = self.call("decode in.jp2 - --format pam").stdout
        self.assertTrue(pam.endswith(b"RGB_ALPHA\nENDHDR\n" + shown("out.png", "RGBA").tobytes()))

    def test_bands_of_unequal_depth_keep_their_values(self) -> None:
        self.call(
            "encode - in.j2k --raw 2x1x2:u8,s12", input=struct.pack("<2B2h", 255, 2, -2048, 4)
        )
        self.call("decode in.j2k out.tif")
        self.assert_same(tifffile.imread("out.tif"), [[[255, -2048], [2, 4]]])

    def test_colours_of_unequal_depth_keep_their_white(self) -> None:
        self.call("encode - in.jp2 --raw 1x1x3:u5,u6,u5", input=bytes([31, 63, 31]))
        for form in ["png", "ppm"]:
            self.call(f"decode in.jp2 out.{form}")
            self.assert_same(shown(f"out.{form}"), [[[255] * 3]])

    def test_a_maxval_comes_back(self) -> None:
        write(
            "in.pgm",
            b"P5\n64 48\n1000\n" + numpy.minimum(terrain(top=1400), 1000).astype(">u2").tobytes(),
        )
        self.assertEqual(read(self.round_trip("in.pgm")), read("in.pgm"))
        lossy = read(self.round_trip("in.pgm", "--quality 40"))
        self.assertEqual(numpy.frombuffer(lossy[-64 * 48 * 2 :], ">u2").max(), 1000)
        self.refused("encode in.pgm out.j2k --verify --strip", "maxval")
        self.assertIn("scaled", self.said("decode in.pgm.jp2 out.png"))
        self.assertEqual(shown("out.png", "I").max(), 65535)

    def test_a_container_can_correct_the_sign(self) -> None:
        values = terrain(top=4000).astype("int16") - 2000
        self.call("encode - in.j2k --raw 64x48x1:u12", input=(values & 4095).tobytes())
        self.call("encode - true.j2k --raw 64x48x1:s12", input=values.tobytes())
        self.call("decode in.j2k out.tif --signed")
        self.assert_same(tifffile.imread("out.tif"), values)
        self.call("decode in.j2k small.tif --signed --resize 40x")
        self.call("decode true.j2k expected.tif --resize 40x")
        self.assert_same(tifffile.imread("small.tif"), tifffile.imread("expected.tif"))
        self.call("decode true.j2k back.tif --unsigned")
        self.assert_same(tifffile.imread("back.tif"), values & 4095)
        self.call("encode in.j2k mended.j2k --signed")
        self.call("encode back.tif again.j2k --signed --strip")
        self.assertEqual({read("mended.j2k"), read("again.j2k")}, {read("true.j2k")})

    def test_raw_pixels(self) -> None:
        pixels = terrain(bands=3, top=4095)
        self.call("encode - in.jp2 --raw 64x48x3:u12 --interleaved", input=pixels.tobytes())
        self.assertEqual(
            self.call("decode in.jp2 - --format raw").stdout, pixels.transpose(2, 0, 1).tobytes()
        )
        self.assertEqual(
            self.call("decode in.jp2 - --format raw --interleaved").stdout, pixels.tobytes()
        )
        self.refused("decode in.jp2 out.tif --interleaved", "needs raw output", status=2)
