"""Metadata goes in and comes back, and text stays text."""

import json
import os
import struct
import subprocess

from saved_forms import (
    ASCII,
    BYTE,
    DOUBLE,
    LONG,
    RATIONAL,
    SHORT,
    UNDEFINED,
    Fields,
    png,
    png_chunk,
    png_chunks,
    tiff,
    tiff_fields,
)
from support import CommandTest, noise, read, write

XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">caf\xc3\xa9</x:xmpmeta>'
ICC_HEADER = struct.pack(
    ">I4xI4s4s4s12x4s28x3I48x",
    1132,
    2 << 24,
    b"mntr",
    b"RGB ",
    b"XYZ ",
    b"acsp",
    0xF6D6,
    1 << 16,
    0xD32D,
)
ICC = ICC_HEADER + bytes(4) + bytes(noise(1000, 1, 1).samples)
EXIF: Fields = {33434: (RATIONAL, [1, 250]), 36867: (ASCII, b"2001:02:03 04:05:06\0")}
UTM_33_NORTH = [1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32633]
GEO: Fields = {
    33550: (DOUBLE, [10.0, 20.0, 0.0]),
    33922: (DOUBLE, [0.0, 0.0, 0.0, 500000.0, 4000000.0, 0.0]),
    34735: (SHORT, UTM_33_NORTH),
}
FIELDS: Fields = {
    282: (RATIONAL, [300, 1]),
    283: (RATIONAL, [600, 1]),
    296: (SHORT, [2]),
    315: (ASCII, b"An archivist\0"),
    700: (BYTE, XMP),
    33723: (UNDEFINED, b"\x1c\x02\x05\x00\x03Map"),
    34675: (UNDEFINED, ICC),
    **GEO,
}
CONTROLS = r"[\x00-\x09\x0b-\x1f\x7f-\x9f]"


def with_box(file: bytes, name: bytes, contents: bytes) -> bytes:
    at = file.index(b"jp2c") - 4
    return file[:at] + struct.pack(">I", len(contents) + 8) + name + contents + file[at:]


class Metadata(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        write("in.tif", tiff(noise(), {**FIELDS, 34665: (LONG, EXIF)}, order=">"))

    def assert_all_there(self, name: str) -> None:
        self.assertEqual(self.said(f"decode {name} back.tif --overwrite"), "")
        fields = tiff_fields(read("back.tif"))
        for tag, (_, values) in FIELDS.items():
            self.assertEqual(fields[tag], list(values), tag)
        exif = tiff_fields(read("back.tif"), fields[34665][0])
        self.assertEqual(exif, {tag: list(values) for tag, (_, values) in EXIF.items()})

    def test_tiff_to_jp2_to_tiff(self) -> None:
        self.assertEqual(self.said("encode in.tif in.jp2"), "")
        self.assert_all_there("in.jp2")
        info = self.json_of("info in.jp2")
        self.assertEqual(
            [b["holds"] for b in info["boxes"] if "holds" in b], ["XMP", "EXIF", "IPTC", "GeoJP2"]
        )
        self.assertAlmostEqual(info["capture_pixels_per_metre"][0] * 0.0254, 300, places=2)

    def test_through_encode_and_transcode(self) -> None:
        self.call("encode in.tif in.jp2")
        self.call("encode in.jp2 lossy.jp2 --quality 50")
        self.assert_all_there("lossy.jp2")
        self.call("transcode in.jp2 fast.jph")
        self.assert_all_there("fast.jph")

    def test_through_png(self) -> None:
        self.call("encode in.tif in.jp2")
        self.assertIn("georeferencing is dropped", self.said("decode in.jp2 out.png"))
        self.assertEqual(png_chunks(read("out.png"))[b"pHYs"], struct.pack(">IIB", 11811, 23622, 1))
        self.call("encode out.png again.jp2")
        self.call("decode again.jp2 back.tif")
        fields = tiff_fields(read("back.tif"))
        for tag in [282, 283, 315, 700, 34675]:
            self.assertEqual(fields[tag], list(FIELDS[tag][1]), tag)

    def test_what_is_dropped_gets_a_warning_unless_stripped(self) -> None:
        self.refused("encode in.tif out.j2k", "cannot hold its ICC profile")
        self.assertIn("XMP data is dropped", self.said("encode in.tif out.j2k --samples-only"))
        self.assertEqual(self.said("encode in.tif out.jp2 --strip"), "")
        self.assertNotIn(XMP, read("out.jp2"))
        self.assertIn(ICC, read("out.jp2"))
        write("in.png", png(noise(), after=png_chunk(b"tEXt", b"Author\0Me")))
        self.assertIn('"Author" is dropped', self.said("encode in.png out.j2k"))
        self.assertEqual(self.said("encode in.png out.j2k --strip"), "")
        write("xml.jp2", with_box(read("out.jp2"), b"xml ", b"<a/>"))
        self.assertIn('"xml " is dropped', self.said("decode xml.jp2 out.tif"))

    def test_encoding_again_keeps_comments_but_no_signature(self) -> None:
        self.encode(noise(), "mine.j2k", "--comment mine")
        self.encode(noise(), "signed.j2k", "--comment Kakadu-v8")
        for words, expected in {
            "mine.j2k out.j2k": ["mine"],
            "mine.j2k out.jp2 --comment mine": ["mine"],
            "mine.j2k out.j2k --comment more": ["more", "mine"],
            "mine.j2k out.j2k --strip": [],
            "signed.j2k out.j2k": [],
        }.items():
            self.assertEqual(self.said(f"encode {words} --overwrite --verify"), "")
            self.assertEqual(self.json_of(f"info {words.split()[1]}")["comments"], expected)

    def test_georeferencing_follows_a_region_and_a_reduction(self) -> None:
        self.call("encode in.tif in.jp2")
        self.call("decode in.jp2 part.tif --region 8,3,20,12 --reduce 1")
        fields = tiff_fields(read("part.tif"))
        self.assertEqual(fields[33550], [20, 40, 0])
        self.assertEqual(fields[33922], [-4, -2, 0, 500000, 4000000, 0])
        self.assertEqual(fields[282], [150, 1])

    def test_gdal_finds_the_georeferencing(self) -> None:
        self.call(f"encode {write('in.tif', tiff(noise(), GEO))} in.jp2 --preset geo")
        self.call("decode in.jp2 part.tif --region 8,4,20,12 --reduce 1")
        self.call("decode in.jp2 small.tif --region 8,4,20,12 --resize 5x6")
        for name, expected in {
            "small.tif": [500080, 40, 0, 3999920, 0, -40],
            "in.jp2": [500000, 10, 0, 4000000, 0, -20],
            "part.tif": [500080, 20, 0, 3999920, 0, -40],
        }.items():
            found = json.loads(subprocess.check_output([self.tool("gdalinfo"), "-json", name]))
            self.assertEqual(found["geoTransform"], expected)
            self.assertIn("UTM zone 33N", found["coordinateSystem"]["wkt"])

    def test_jpylyzer_accepts_an_archive_master(self) -> None:
        self.call("encode in.tif in.jp2 --preset archive --comment café")
        verdict = subprocess.check_output([self.tool("jpylyzer"), "in.jp2"])
        self.assertIn(b'<isValid format="jp2">True</isValid>', verdict)

    def test_control_characters_never_reach_the_terminal(self) -> None:
        text = 'a"\\\x1b[2J\x7f\x9b\r\nb'
        self.call("encode in.tif in.jp2 --comment", text)
        name = write(f"{text}.jp2", with_box(read("in.jp2"), b"xml ", text.encode() + b"\xff"))
        info = self.json_of("info", name)
        self.assertEqual((info["file"], info["comments"]), (name, [text]))
        self.assertIn(text + "ÿ", [box.get("text") for box in info["boxes"]])
        for words, status in [
            ("info", 0),
            ("info --json", 0),
            ("decode -v -o out.png", 0),
            ("encode --bytes 1 -o x.jp2", 1),
        ]:
            done = self.call(words, name, status=status)
            self.assertNotRegex((done.stdout + done.stderr).decode(), CONTROLS)
        latin = os.fsdecode(b"caf\xe9.jp2")
        self.assertEqual(self.json_of("info", write(latin, read("in.jp2")))["file"], "café.jp2")
