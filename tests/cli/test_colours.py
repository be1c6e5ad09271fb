"""Colours are labelled as what they are, and channels keep their roles."""

import io
import struct

from peers import (
    PeerTest,
    colours,
    gdal,
    gdal_bands,
    numpy,
    pillow,
    shown,
    terrain,
    tiff_tags,
    tifffile,
    write_gdal,
)
from saved_forms import SHORT, png, png_chunk, png_chunks, tiff
from support import Picture, noise, read, write

TABLE = [(0, 0, 0), (10, 200, 30), (10, 200, 30), (255, 7, 90), (1, 2, 3)]


def classes() -> object:
    return (terrain() // 8 % 4 + 1).astype("uint8")


def profile_in(name: str) -> bytes:
    data = read(name)
    at = data.index(b"colr")
    assert data[at + 4] in (2, 3), "the colours are not given by a profile"
    return data[at + 7 : at - 4 + struct.unpack_from(">I", data, at - 4)[0]]


def as_srgb(profile: bytes, mode: str, colour: object) -> object:
    source = colours.ImageCmsProfile(io.BytesIO(profile))
    image = pillow.new(mode, (1, 1), colour)
    srgb = colours.createProfile("sRGB")
    return colours.profileToProfile(image, source, srgb, outputMode="RGB").getpixel((0, 0))


class ColourSpaces(PeerTest):
    def test_png_colour_chunks_become_a_profile(self) -> None:
        wide = struct.pack(">8I", 31270, 32900, 70800, 29200, 17000, 79700, 13100, 4600)
        for chunk, colour, expected in [  # worked out from each space's definition
            (png_chunk(b"gAMA", struct.pack(">I", 100000)), (55, 55, 55), (128, 128, 128)),
            (png_chunk(b"cHRM", wide), (150, 100, 100), (173, 91, 98)),
            (png_chunk(b"cICP", bytes([9, 13, 0, 1])), (150, 100, 100), (173, 91, 98)),
            (png_chunk(b"cICP", bytes([9, 16, 0, 1])), (192, 192, 192), (90, 90, 90)),
        ]:
            write("in.png", png(noise(), before=chunk))
            back = self.round_trip("in.png")
            self.assert_same(as_srgb(profile_in("in.png.jp2"), "RGB", colour), expected, 2)
            self.assert_valid("in.png.jp2")
            self.assertEqual(
                png_chunks(read(back)).get(b"cICP"), png_chunks(read("in.png")).get(b"cICP")
            )
            self.assertIn(b"iCCP", png_chunks(read(back)))
            self.call("encode in.png in.png.jp2")  # the same bytes each time
            self.refused("encode in.png out.j2k --strip", "cannot hold its ICC profile")
            self.refused("decode in.png.jp2 out.ppm", "cannot hold its ICC profile")
        write(
            "in.png", png(noise(components=1), before=png_chunk(b"gAMA", struct.pack(">I", 100000)))
        )
        self.round_trip("in.png")
        self.assert_same(as_srgb(profile_in("in.png.jp2"), "L", 55), [128] * 3, 2)

    def test_colours_that_cannot_be_labelled_are_refused(self) -> None:
        for points in [[1, 1, 0, 0], [2, 2, 0, 1], [9, 16, 9, 1]]:
            write("in.png", png(noise(), before=png_chunk(b"cICP", bytes(points))))
            self.refused("encode in.png out.jp2 --strip", "cICP")
        self.call("encode in.png out.jp2 --samples-only")

    def test_srgb_needs_no_profile(self) -> None:
        usual = struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)
        gamma = png_chunk(b"gAMA", struct.pack(">I", 45455))
        for chunks in [gamma + png_chunk(b"cHRM", usual), png_chunk(b"cICP", bytes([1, 13, 0, 1]))]:
            self.round_trip(write("in.png", png(noise(), before=chunks)))
            self.assertEqual(self.json_of("info in.png.jp2")["colour_space"], "sRGB")
        profile = colours.ImageCmsProfile(colours.createProfile("sRGB")).tobytes()
        pillow.fromarray(terrain(bands=3)).save("in.png", icc_profile=profile)
        self.assertIn("only sRGB", self.said("encode in.png out.j2k"))

    def test_profiles_that_are_padded_or_cut(self) -> None:
        profile = colours.ImageCmsProfile(colours.createProfile("sRGB")).tobytes()
        pillow.fromarray(terrain(bands=3)).save("in.tif", icc_profile=profile + bytes(4))
        self.assertEqual(tiff_tags(self.round_trip("in.tif"))["InterColorProfile"], profile)
        self.assert_valid("in.tif.jp2")
        pillow.fromarray(terrain(bands=3)).save("in.tif", icc_profile=profile[:300])
        self.refused("encode in.tif out.jp2 --verify", "damaged ICC profile")

    def test_code_points_in_a_jph_file(self) -> None:
        data = read(self.encode(noise(), "in.jph"))
        at, header = data.index(b"colr") - 4, data.index(b"jp2h") - 4
        colr = struct.pack(">I4s3B3HB", 18, b"colr", 5, 0, 0, 9, 16, 0, 128)
        length = struct.pack(">I", struct.unpack_from(">I", data, header)[0] + 3)
        write("in.jph", data[:header] + length + data[header + 4 : at] + colr + data[at + 15 :])
        self.call("decode in.jph out.png")
        self.assertEqual(png_chunks(read("out.png"))[b"cICP"], bytes([9, 16, 0, 1]))

    def test_rgb_in_a_narrow_range_is_not_passed_off_as_full(self) -> None:
        levels = [(532, 5, 6, [16, 1, 235, 1] * 3)]
        tifffile.imwrite("in.tif", terrain(bands=3), photometric="rgb", extratags=levels)
        self.refused("encode in.tif out.jp2", "ReferenceBlackWhite")

    def test_tiff_colorimetry_becomes_a_profile(self) -> None:
        white, primaries = (
            [3127, 10000, 329, 1000],
            [n for x in (708, 292, 170, 797, 131, 46) for n in (x, 1000)],
        )
        tifffile.imwrite(
            "in.tif", terrain(bands=3), extratags=[(318, 5, 2, white), (319, 5, 6, primaries)]
        )
        self.round_trip("in.tif")
        self.assert_same(
            as_srgb(profile_in("in.tif.jp2"), "RGB", (150, 100, 100)), (173, 91, 98), 2
        )

    def test_white_stays_white(self) -> None:
        page = terrain() > 100
        pillow.fromarray(page).save("in.tif", compression="group4")
        stated = struct.pack("<HHI", 262, SHORT, 1)
        write("fax.tif", read("in.tif").replace(stated, struct.pack("<HHI", 263, SHORT, 1)))
        expected = shown("fax.tif", "L")
        self.assert_same(expected, ~page * 255)
        self.assert_same(shown(self.round_trip("fax.tif"), "L"), expected)
        self.call("decode fax.tif.jp2 out.png")
        self.assert_same(shown("out.png", "L"), expected)

    def test_inverted_grey_keeps_its_values_and_nodata(self) -> None:
        data = write_gdal("in.tif", terrain(), "PHOTOMETRIC=MINISWHITE")
        data.GetRasterBand(1).SetNoDataValue(100)
        data.GetRasterBand(1).SetScale(2)
        del data
        [band] = gdal_bands(self.round_trip("in.tif"))
        self.assert_same(band["samples"], terrain())
        self.assertEqual((band["nodata"], band["scale"]), (100, (2, 0, "")))
        self.assertEqual(tiff_tags("back-in.tif")["PhotometricInterpretation"], 0)
        self.assert_same(shown("in.tif.jp2", "L"), 255 - terrain())
        self.assert_same(
            gdal_bands(self.round_trip("in.tif", "--quality 50"))[0]["valid"], terrain() != 100
        )

    def test_cmyk_and_lab_are_jpx(self) -> None:
        for mode, bands in [("CMYK", 4), ("LAB", 3)]:
            pillow.frombytes(mode, (64, 48), terrain(bands=bands).tobytes()).save("in.tif")
            with pillow.open(self.round_trip("in.tif")) as back:
                self.assertEqual(
                    (back.mode, back.tobytes()), (mode, terrain(bands=bands).tobytes())
                )
            self.assertEqual(self.json_of("info in.tif.jp2")["format"], "jpx")
            self.refused("decode in.tif.jp2 out.png", "write TIFF")
            self.refused("encode in.tif out.j2k", "--samples-only")
            self.refused("transcode in.tif.jp2 out.jhc", "--samples-only")
            self.call("encode in.tif.jp2 again.jph --overwrite --verify")
            self.call("decode again.jph back-in.tif")

    def test_spot_inks_are_not_cmyk(self) -> None:
        for names in [["gold", "teal", "rust", "black"], ["a<b", "c&d"]]:
            fields = {
                262: (SHORT, [5]),
                332: (SHORT, [2]),
                333: (2, "\0".join([*names, ""]).encode()),
            }
            write("in.tif", tiff(noise(components=len(names)), fields))
            tags = tiff_tags(self.round_trip("in.tif"))
            self.assertEqual((tags["PhotometricInterpretation"], tags["InkSet"]), (5, 2))
            self.assertEqual(tags["InkNames"].split("\0"), names)
            self.assertNotEqual(self.json_of("info in.tif.jp2")["colour_space"], "CMYK")
            self.refused("decode in.tif.jp2 out.png", "inks")
            self.refused("decode in.tif.jp2 out.png --samples-only", "for alpha")

    def test_ycbcr_is_the_picture(self) -> None:
        image = pillow.fromarray(terrain(bands=3))
        for compression, tolerance in [("raw", 3), ("tiff_lzw", 3), ("jpeg", 14)]:
            image.convert("YCbCr").save("in.tif", compression=compression)
            self.assert_same(shown(self.round_trip("in.tif")), terrain(bands=3), tolerance)
        blocks = Picture(
            2, 2, 3, 8, [50, 60, 70, 80, 128, 128] + [0] * 6
        )  # four lumas, then chroma
        self.round_trip(write("in.tif", tiff(blocks, {262: (SHORT, [6]), 530: (SHORT, [2, 2])})))
        self.assert_same(shown("in.tif.jp2", "L"), [[50, 60], [70, 80]])

    def test_a_container_can_name_the_colour_space(self) -> None:
        ycc = pillow.fromarray(terrain(bands=3)).convert("YCbCr").tobytes()
        self.call("encode - in.j2k --raw 64x48x3:u8 --interleaved --colour-space sycc", input=ycc)
        self.assertFalse(self.json_of("info in.j2k")["mct"])
        self.call("decode in.j2k out.png --colour-space sycc")
        self.assert_same(shown("out.png"), terrain(bands=3), 3)
        self.call("encode in.j2k in.jp2 --colour-space sycc")
        self.assert_same(shown(self.by_openjpeg("in.jp2")), terrain(bands=3), 3)
        self.call("decode in.j2k small.png --colour-space sycc --resize 20x")
        self.call("decode in.jp2 small.png --resize 20x")  # the same bytes
        studio = bytes([63, 102, 240])  # BT.709's red
        self.call("encode - red.j2k --raw 1x1x3:u8 --no-mct", input=studio)
        self.call("decode red.j2k red.png --colour-space rec709")
        self.assert_same(shown("red.png"), [[[255, 0, 0]]], 2)

    def test_subsampled_planes_are_shown_as_sycc(self) -> None:
        self.call("encode - in.j2k --raw 2x1x3:u8,u8/2x1", input=bytes([76, 76, 85, 255]))
        self.call("decode in.j2k out.png")
        self.assert_same(shown("out.png"), [[[254, 0, 0]] * 2], 1)


class Roles(PeerTest):
    def test_a_band_never_becomes_alpha_or_a_colour(self) -> None:
        for bands, options in [
            (4, {"photometric": "rgb"}),
            (3, {"photometric": "minisblack"}),
            (2, {"photometric": "minisblack"}),
        ]:
            extra = [0] * (1 if bands == 4 else bands - 1)
            tifffile.imwrite(
                "in.tif", terrain(bands=bands), extrasamples=extra, planarconfig="contig", **options
            )
            for coded in ["in.jp2", "in.j2k"]:
                self.call(f"encode in.tif {coded} --overwrite")
                self.refused(f"decode {coded} out.png", "TIFF, choose with --components")
                self.call(f"decode {coded} back.tif --overwrite")
                self.assertEqual(
                    [band["role"] for band in gdal_bands("back.tif")],
                    [band["role"] for band in gdal_bands("in.tif")],
                )
                self.call(f"decode {coded} chosen.png --components 1,0,1 --overwrite")
                self.assert_same(shown("chosen.png"), terrain(bands=bands)[..., [1, 0, 1]])

    def test_alpha_comes_back_from_a_bare_codestream(self) -> None:
        pillow.fromarray(terrain(bands=4)).save("in.png")
        self.assertEqual(self.said("encode in.png in.j2k --verify"), "")
        self.call("encode in.png in.jp2")
        self.assertEqual(self.said("transcode in.jp2 in.jhc"), "")
        self.call("transcode in.j2k stripped.jph --strip")
        for name in ["in.j2k", "in.jhc", "stripped.jph"]:
            self.call(f"decode {name} out.png --overwrite")
            self.assert_same(shown("out.png", "RGBA"), terrain(bands=4))
        pillow.fromarray(terrain(bands=4)).save("other.j2k")
        self.refused("decode other.j2k new.png", "--alpha")
        self.call("decode other.j2k out.png --alpha")  # the same bytes

    def test_alpha_need_not_be_last(self) -> None:
        tifffile.imwrite(
            "in.tif",
            terrain(bands=6),
            photometric="rgb",
            extrasamples=[2, 0, 2],
            planarconfig="contig",
        )
        back = self.round_trip("in.tif")
        self.assertEqual(tiff_tags(back)["ExtraSamples"], (2, 0, 2))
        self.assert_same(tifffile.imread(back), terrain(bands=6))


class Palettes(PeerTest):
    def write_classes(self, kind: str = "uint8") -> None:
        data = write_gdal("in.tif", numpy.asarray(classes(), kind))
        table = gdal.ColorTable()
        for index, colour in enumerate(TABLE):
            table.SetColorEntry(index, colour)
        data.GetRasterBand(1).SetColorTable(table)

    def assert_has_codes(self, name: str) -> None:
        data = gdal.Open(name)
        table = data.GetRasterBand(1).GetColorTable()
        self.assertEqual([table.GetColorEntry(index)[:3] for index in range(5)], TABLE)
        self.assert_same(data.ReadAsArray(), classes())

    def test_codes_and_table_come_back(self) -> None:
        for kind in ["uint16", "uint8"]:
            self.write_classes(kind)
            back = self.round_trip("in.tif")
            self.assert_has_codes(back)
            self.assert_same(tiff_tags(back)["ColorMap"], tiff_tags("in.tif")["ColorMap"])
        self.assert_valid("in.tif.jp2")
        self.assert_has_codes("in.tif.jp2")
        self.call("decode in.tif.jp2 out.png")
        self.assert_has_codes("out.png")
        self.assert_has_codes(self.round_trip("out.png"))
        self.call("encode in.tif.jp2 again.jph --verify")
        self.call("decode again.jph again.tif")
        self.assert_has_codes("again.tif")
        self.assertTrue(self.json_of("compare in.tif again.jph")["identical"])

    def test_expanding_is_announced(self) -> None:
        self.write_classes()
        self.assertIn("expanded", self.said("encode in.tif lossy.jp2 --quality 90 --verify"))
        self.assert_same(shown("lossy.jp2"), shown("in.tif"), 6)
        self.refused("encode in.tif out.j2k --verify --strip", "expanded")
        self.round_trip("in.tif")
        self.assertIn("expanded", self.said("decode in.tif.jp2 out.ppm"))
        self.assert_same(shown("out.ppm"), shown("in.tif"))

    def test_smaller_copies_have_no_new_codes(self) -> None:
        self.write_classes()
        self.call("encode in.tif in.jp2 --layers 3")
        for options in ["--reduce 2", "--resize 13x --filter nearest"]:
            self.call(f"decode in.jp2 out.tif --overwrite {options}")
            self.assertEqual(set(tifffile.imread("out.tif").ravel()), {1, 2, 3, 4})
        for options in ["--resize 13x", "--reduce 2"]:
            self.call(f"decode in.jp2 out.ppm --overwrite {options}")
            self.assert_same(shown("out.ppm").mean((0, 1)), shown("in.tif").mean((0, 1)), 3)
        self.refused("decode in.jp2 new.tif --layers 1", "all 3 layers")
        self.call("encode - plain.jp2 --raw 64x48x1:u8", input=bytes(numpy.asarray(classes()) * 50))
        self.call("decode plain.jp2 small.png --resize 13x --filter nearest --reduce 1")
        self.assertLessEqual(set(shown("small.png", "L").ravel()), {50, 100, 150, 200})

    def test_a_palette_with_alpha(self) -> None:
        indices, alpha = noise(components=1), terrain(21, 37)
        table = [(index * step) % 256 * 257 for step in (1, 3, 7) for index in range(256)]
        samples = numpy.dstack([numpy.reshape(indices.samples, (21, 37)), alpha])
        fields = {262: (SHORT, [3]), 320: (SHORT, table), 338: (SHORT, [2])}
        write("in.tif", tiff(Picture(37, 21, 2, 8, samples.ravel().tolist()), fields))
        self.assert_same(shown(self.round_trip("in.tif"), "RGBA"), shown("in.tif", "RGBA"))
        self.call("decode in.tif.jp2 out.png")
        self.assert_same(shown("out.png", "RGBA"), shown("in.tif", "RGBA"))
        self.assert_same(shown(self.by_openjpeg("in.tif.jp2"), "RGBA"), shown("in.tif", "RGBA"))
        image = pillow.fromarray(classes(), "P")
        image.putpalette([value for colour in TABLE for value in colour])
        image.save("in.png", transparency=bytes([255, 0, 128]))
        self.assert_same(shown(self.round_trip("in.png"), "RGBA"), shown("in.png", "RGBA"))
        self.assert_has_codes("back-in.png")
