"""Access copies: JPEG in and out, sRGB, fewer bits, IIIF's regions and sizes, and embedded XML."""

import io
import struct
from typing import Any

from peers import (
    PeerTest,
    colours,
    gdal_bands,
    lake,
    module,
    numpy,
    pillow,
    shown,
    terrain,
    tiff_tags,
    tifffile,
    write_gdal,
)
from support import read, write

XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><title>\xc3\xbc</title></x:xmpmeta>'
IPTC = b"\x1c\x02\x05\x00\x04Name"
ADOBE_RGB = {"white": (0.3127, 0.329), "primaries": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)}
PHOTO = terrain(bands=3)


def segment(marker: int, contents: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(contents) + 2) + contents


def jpeg(image: Any, *segments: bytes, **options: Any) -> bytes:
    image.save(saved := io.BytesIO(), "JPEG", **options)
    return saved.getvalue()[:2] + b"".join(segments) + saved.getvalue()[2:]


def write_wide_gamut(name: str, samples: Any) -> None:
    """Adobe RGB's primaries, in the tags of TIFF 6."""
    tags = [
        (tag, "2I", len(values), [n for v in values for n in (round(v * 10000), 10000)])
        for tag, values in [(318, ADOBE_RGB["white"]), (319, ADOBE_RGB["primaries"])]
    ]
    tifffile.imwrite(name, samples, photometric="rgb", extratags=tags)


def by_formula(samples: Any, top: int) -> Any:
    """What those samples are in sRGB, from 0 to 1."""

    def to_xyz(primaries: Any) -> Any:
        x, y = numpy.reshape(primaries, (3, 2)).T
        columns = numpy.array([x / y, [1, 1, 1], (1 - x - y) / y])
        return columns * numpy.linalg.solve(columns, [0.3127 / 0.329, 1, 0.3583 / 0.329])

    signal = samples / top
    light = numpy.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    srgb = to_xyz((0.64, 0.33, 0.3, 0.6, 0.15, 0.06))
    light = (light @ numpy.linalg.solve(srgb, to_xyz(ADOBE_RGB["primaries"])).T).clip(0, 1)
    return numpy.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


class Jpeg(PeerTest):
    def test_every_kind_is_read_as_pillow_shows_it(self) -> None:
        kinds: list[dict[str, int]] = [{}, {"progressive": True}, {"subsampling": 0}]
        for mode in ["L", "RGB", "CMYK"]:
            for options in kinds:
                write("in.jpg", jpeg(pillow.fromarray(PHOTO).convert(mode), **options))
                for limit in ["", "--max-memory 2M"]:
                    self.assertEqual(
                        self.said(f"encode in.jpg in.jp2 --verify --overwrite {limit}"), ""
                    )
                self.call("decode in.jp2 out.tif --overwrite")
                self.assert_same(shown("out.tif", mode), shown("in.jpg", mode))

    def test_output_is_what_libjpeg_makes_of_the_samples(self) -> None:
        for mode in ["L", "RGB", "CMYK", "1", "P"]:
            image = pillow.fromarray(PHOTO).convert(mode)
            image.save("in.tif")
            self.call("encode in.tif in.jp2 --overwrite")
            plain = image.convert({"1": "L", "P": "RGB"}.get(mode, mode))
            for option, quality, chroma in [("", 90, 0), ("--quality 60", 60, 2)]:
                self.call(f"decode in.jp2 out.jpg --overwrite {option}")
                chosen = {"subsampling": chroma} if plain.mode == "RGB" else {}
                write("peer.jpg", jpeg(plain, quality=quality, **chosen))
                self.assert_same(shown("out.jpg", plain.mode), shown("peer.jpg", plain.mode))

    def test_metadata_goes_there_and_back(self) -> None:
        profile = colours.ImageCmsProfile(colours.createProfile("sRGB")).tobytes()
        exif = pillow.Exif()
        exif.update({0x0112: 6, 0x013B: "Artist"})
        resource = (
            b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + struct.pack(">I", len(IPTC)) + IPTC + b"\0"
        )
        segments = [
            segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP),
            segment(0xED, resource),
            segment(0xFE, b"a comment"),
        ]
        image = pillow.fromarray(PHOTO)
        write("in.jpg", jpeg(image, *segments, exif=exif, icc_profile=profile, dpi=(300, 600)))
        back = self.round_trip("in.jpg")
        with pillow.open(back) as found:
            self.assertEqual(dict(found.getexif()), dict(exif))
            self.assertEqual((found.info["dpi"], found.info["icc_profile"]), ((300, 600), profile))
        for each in segments:
            self.assertIn(each, read(back))
        self.call("decode in.jpg.jp2 crop.jpg --region 0,0,9,9")
        with pillow.open("crop.jpg") as found:
            self.assertEqual(dict(found.getexif()), {0x0112: 6})
        exif.update({0x011A: 400.0, 0x011B: 400.0, 0x0128: 2})
        self.call(f"encode {write('camera.jpg', jpeg(image, exif=exif))} camera.jp2")
        self.assert_same(
            self.json_of("info camera.jp2")["capture_pixels_per_metre"], [400 / 0.0254] * 2, 0.01
        )

    def test_nothing_is_lost_or_made_up_in_silence(self) -> None:
        whole = jpeg(pillow.fromarray(PHOTO))
        for data, cause in {
            whole[:-200]: "truncated",
            whole[:-200] + whole[-2:]: "premature end",
            whole * 3: "3 images",
            whole + b"more": "the data after",
            whole[:2] + segment(0xE5, b"vendor") + whole[2:]: "APP5",
            whole[:2] + segment(0xE2, b"ICC_PROFILE\0\1\2half") + whole[2:]: "ICC profile",
        }.items():
            self.refused(f"encode {write('in.jpg', data)} out.jp2 --verify", cause)

    def test_what_jpeg_cannot_hold_is_refused(self) -> None:
        pillow.fromarray(terrain(bands=4)).save("alpha.png")
        tifffile.imwrite("deep.tif", terrain(top=9000))
        tifffile.imwrite("wide.tif", numpy.zeros((1, 65501), "uint8"))
        for name, cause in {
            "alpha.png": "alpha",
            "deep.tif": "--bits 8",
            "wide.tif": "65500",
        }.items():
            self.call(f"encode {name} in.jp2 --overwrite")
            self.refused("decode in.jp2 out.jpg", cause)
        self.refused("decode in.jp2 out.png --quality 50", "JPEG output", status=2)


class Colours(PeerTest):
    def test_srgb_follows_the_formula(self) -> None:
        for top, tolerance in [(255, 1.5), (65535, 0.75)]:
            samples = terrain(bands=3, top=top)
            write_wide_gamut("in.tif", samples)
            expected = by_formula(samples, top) * 255
            self.assertGreater(abs(expected - samples * 255.0 / top).max(), 20)
            self.call("encode in.tif in.jp2 --overwrite")
            self.call("encode in.tif access.jp2 --overwrite --srgb --bits 8 --verify")
            self.assertEqual(self.json_of("info access.jp2")["colour_space"], "sRGB")
            self.call("decode in.jp2 out.tif --overwrite --srgb --bits 8 --keep-metadata")
            self.assertFalse(
                {"InterColorProfile", "PrimaryChromaticities"} & set(tiff_tags("out.tif"))
            )
            for name in ["out.tif", "access.jp2"]:
                self.assert_same(shown(name), expected, tolerance)

    def test_lab_becomes_rgb_and_alpha_stays(self) -> None:
        spaces = [colours.createProfile(name) for name in ["sRGB", "LAB"]]
        there = colours.buildTransform(*spaces, "RGB", "LAB")
        lab = colours.applyTransform(pillow.fromarray(PHOTO // 2 + 64), there)
        lab.info.clear()
        lab.save("in.tif")
        self.assert_same(shown(self.round_trip("in.tif", back="--srgb")), PHOTO // 2 + 64, 3)
        write_wide_gamut("in.tif", numpy.dstack([PHOTO, terrain()]))
        found = tifffile.imread(self.round_trip("in.tif", back="--srgb"))
        self.assert_same(found[..., 3], terrain())
        self.assert_same(found[..., :3], by_formula(PHOTO, 255) * 255, 1.5)

    def test_linear_grey_gets_the_curve(self) -> None:
        chunks = module("PIL.PngImagePlugin").PngInfo()
        chunks.add(b"gAMA", struct.pack(">I", 100000))
        pillow.fromarray(terrain()).save("in.png", pnginfo=chunks)
        expected = 255 * (1.055 * (terrain() / 255) ** (1 / 2.4) - 0.055)
        self.assert_same(shown(self.round_trip("in.png", back="--srgb"), "L"), expected, 1)

    def test_colours_that_nothing_describes(self) -> None:
        pillow.fromarray(PHOTO).save("in.png")
        self.assert_same(shown(self.round_trip("in.png", back="--srgb")), PHOTO)
        pillow.fromarray(PHOTO).convert("CMYK").save("in.tif")
        self.refused("encode in.tif out.jp2 --srgb", "needs an ICC profile")

    def test_fewer_bits_are_rounded(self) -> None:
        for top in [65535, 4095, 1000]:
            samples = numpy.arange(top + 1).reshape(1, -1)
            write("in.pgm", f"P5 {top + 1} 1 {top}\n".encode() + samples.astype(">u2").tobytes())
            self.call("encode in.pgm in.jp2 --overwrite")
            self.assertEqual(self.said("decode in.jp2 out.png --overwrite --bits 8"), "")
            self.assert_same(shown("out.png", "L"), samples * 255 / top, 0.5)

    def test_wide_integers_keep_their_values_or_are_refused(self) -> None:
        heights = terrain(top=1000).astype("uint32")
        tifffile.imwrite("in.tif", heights)
        self.assert_same(tifffile.imread(self.round_trip("in.tif", "", "--bits 16")), heights)
        self.refused("encode in.tif few.jp2 --bits 8", "whole range")
        data = write_gdal("in.tif", numpy.where(lake(), 2**32 - 1, heights).astype("uint32"))
        data.GetRasterBand(1).SetNoDataValue(2**32 - 1)
        del data
        self.call("encode in.tif holes.jp2")
        self.refused("decode holes.jp2 few.tif --bits 8", "whole range")
        tifffile.imwrite("full.tif", heights << 22)
        self.refused("encode full.tif few.jp2 --bits 8", "whole range")

    def test_srgb_needs_the_colours_that_a_profile_is_for(self) -> None:
        write_wide_gamut("in.tif", PHOTO)
        self.call("encode in.tif in.jp2")
        for picked in ["2,1,0", "0,1"]:
            self.refused(f"decode in.jp2 out.tif --srgb --components {picked}", "in their order")
        self.call("decode in.jp2 all.tif --srgb")
        self.call("decode in.jp2 picked.tif --srgb --components 0,1,2")
        self.assert_same(tifffile.imread("picked.tif"), tifffile.imread("all.tif"))

    def test_jpeg_says_how_to_leave_alpha_out(self) -> None:
        pillow.fromarray(terrain(bands=4)).save("in.png")
        self.call("encode in.png in.jp2")
        self.refused("decode in.jp2 out.jpg", "--components")
        self.call("decode in.jp2 out.jpg --components 0,1,2")

    def test_fewer_bits_keep_nodata_and_what_samples_stand_for(self) -> None:
        heights = numpy.where(lake(), 0, terrain(top=60000)).astype("uint16")
        heights[20, 3] = 1
        data = write_gdal("in.tif", heights)
        data.GetRasterBand(1).SetNoDataValue(0)
        data.GetRasterBand(1).SetScale(0.01)
        del data
        for there, back in [("--bits 8", ""), ("", "--bits 8"), ("--bits 8 --quality 100", "")]:
            [band] = gdal_bands(self.round_trip("in.tif", there, back))
            self.assertEqual(band["samples"].dtype, "uint8")
            self.assert_same(band["valid"], heights != 0)
            self.assert_same(
                band["samples"] * band["scale"][0],
                heights * 0.01,
                2.57 * (2 if "q" in there else 1),
            )


class Iiif(PeerTest):
    def setUp(self) -> None:
        super().setUp()
        pillow.fromarray(terrain(200, 300)).save("in.png")
        self.call("encode in.png in.jp2")

    def part(self, options: str) -> Any:
        self.call(f"decode in.jp2 out.png --overwrite {options}")
        return shown("out.png", "L")

    def test_regions(self) -> None:
        for region, (x, y, width, height) in {
            "full": (0, 0, 300, 200),
            "square": (50, 0, 200, 200),
            "125,15,120,140": (125, 15, 120, 140),
            "pct:41.6,7.5,40,70": (125, 15, 120, 140),
            "125,15,200,200": (125, 15, 175, 185),
            "pct:41.6,7.5,66.6,100": (125, 15, 175, 185),
            "299,199,4294967295,4294967295": (299, 199, 1, 1),
        }.items():
            expected = terrain(200, 300)[y : y + height, x : x + width]
            self.assert_same(self.part(f"--region {region}"), expected)
        for region in ["300,0,5,5", "pct:0,100,5,5", "pct:0,0,0.01,5"]:
            self.refused(f"decode in.jp2 none.png --region {region}", "300x200")

    def test_sizes(self) -> None:
        for size, (width, height) in {
            "max": (300, 200),
            "150,": (150, 100),
            ",150": (225, 150),
            "pct:50": (150, 100),
            "225,100": (225, 100),
            "!225,100": (150, 100),
            "!360,360": (300, 200),
            "^360,": (360, 240),
            "^pct:120": (360, 240),
            "^!360,360": (360, 240),
        }.items():
            self.assert_same(self.part(f"--resize {size}"), self.part(f"--resize {width}x{height}"))
        self.assertEqual(self.part("--region 256,0,256,256 --resize 22,").shape, (100, 22))
        for size in ["360,", "pct:120", "10,201"]:
            self.refused(f"decode in.jp2 none.png --resize {size}", "a ^ before it")
        for size in [",", "0,", "!5,", "pct:0", "pct:.", "5,5,5", "1.5,", "maximum"]:
            self.refused(f"decode in.jp2 none.png --resize {size}", "--resize takes", status=2)


class Embedded(PeerTest):
    def setUp(self) -> None:
        super().setUp()
        pillow.fromarray(PHOTO).save("in.png")

    def test_xml_comes_back_as_it_was_saved(self) -> None:
        text = '<?xml version="1.0"?>\r\n<mix>\u00fc</mix>\r\n'
        for encoding in ["utf-8", "utf-8-sig", "utf-16"]:
            write("a.xml", text.encode(encoding))
            self.call("encode in.png out.jp2 --xml a.xml --strip --verify --overwrite")
            self.assertEqual(self.call("info out.jp2 --box xml").stdout, read("a.xml"))
            self.assert_valid("out.jp2")
        write("b.xml", b"<b/>")
        self.call("transcode out.jp2 both.jph --xml a.xml --xml b.xml")
        self.refused("info both.jph --box xml", "xml:0 to xml:1")
        self.assertEqual(self.call("info both.jph --box xml:1").stdout, b"<b/>")

    def test_each_file_of_a_batch_gets_its_own(self) -> None:
        for name in ["p1", "issue/p2"]:
            write(f"scans/{name}.png", read("in.png"))
            write(f"mix/{name}.xml", f"<a>{name}</a>".encode())
        self.call("encode scans --recursive --out-dir out/ --xml mix/{}.xml")
        self.assertEqual(self.call("info out/issue/p2.jp2 --box xml").stdout, b"<a>issue/p2</a>")

    def test_what_is_not_xml_is_refused(self) -> None:
        self.refused(f"encode in.png out.jp2 --xml {write('a.xml', b'<a>')}", "not well formed")
        self.refused("encode in.png out.jp2 --xml b.xml", "b.xml cannot be opened")
        self.refused("encode in.png out.j2k --xml a.xml", "boxes", status=2)

    def test_any_box_by_its_type_or_its_use(self) -> None:
        profile = colours.ImageCmsProfile(colours.createProfile("sRGB")).tobytes()
        tifffile.imwrite(
            "in.tif",
            PHOTO,
            extratags=[(700, "B", len(XMP), XMP), (34675, "B", len(profile), profile)],
        )
        self.call("encode in.tif out.jp2")
        for name, expected in {"XMP": XMP, "icc": profile, "jP": b"\r\n\x87\n"}.items():
            self.assertEqual(self.call(f"info out.jp2 --box {name}").stdout, expected)
        self.call(
            f"decode {write('bare.j2k', self.call('info out.jp2 --box jp2c').stdout)} out.png"
        )
        self.assert_same(shown("out.png"), PHOTO)
        self.refused("info out.jp2 --box xml", 'no whole box "xml"')

    def test_xmp_in_an_xml_box_is_xmp(self) -> None:
        self.call(f"encode in.png a.jp2 --xml {write('a.xmp', XMP)}")
        self.assertEqual(self.said("decode a.jp2 out.tif"), "")
        self.assertEqual(tiff_tags("out.tif")["XMP"], XMP)
        self.call("encode a.jp2 b.jp2 --verify")
        self.assertEqual(read("b.jp2"), read("a.jp2"))
