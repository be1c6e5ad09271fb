"""The files in tests/compat/meaning, which earlier builds wrote, still mean what they did.

Each was made by `gpuj2k encode` from the picture that its test compares it with. The name's number
is the format's version: 1 is what 0.1.0 writes, and 2 adds the box that docs/meaning.md describes.
"""

from peers import (
    PLACE,
    PeerTest,
    gdal_bands,
    gdal_position,
    lake,
    shown,
    terrain,
    tiff_tags,
    tifffile,
)
from support import REPOSITORY

XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'


class Releases(PeerTest):
    def decode(self, name: str, output: str = "out.tif", *options: str) -> str:
        path = str(REPOSITORY / "tests/compat/meaning" / name)
        self.assertEqual(self.said("decode --overwrite", path, output, *options), "")
        return output

    def test_a_map_with_nodata_names_and_scales(self) -> None:
        for name, tolerance in [("1-map.jp2", 0), ("2-map.jp2", 0), ("2-map-lossy.jph", 8)]:
            bands = gdal_bands(self.decode(name))
            self.assertEqual(gdal_position("out.tif")[0], PLACE)
            self.assertEqual(len(bands), 2)
            for index, band in enumerate(bands):
                self.assertEqual(
                    (band["name"], band["scale"]), (f"b<{index}>", (0.5 + index, 3, "m"))
                )
                self.assertEqual(band["nodata"], 9999)
                valid = ~lake(20, 24)
                self.assert_same(band["valid"], valid)
                self.assert_same(
                    band["samples"][valid], terrain(20, 24, 2, 1000)[valid, index], tolerance
                )

    def test_a_master_with_a_profile_and_descriptive_metadata(self) -> None:
        tags = tiff_tags(self.decode("1-master.jp2"))
        self.assertEqual((tags["XMP"], tags["Artist"], tags["XResolution"]), (XMP, "A", (300, 1)))
        self.assertEqual((tags["InterColorProfile"][36:40], tags["ExtraSamples"]), (b"acsp", (2,)))
        self.assertIn("IPTCNAA", tags)
        self.assert_same(tifffile.imread("out.tif"), terrain(20, 24, 4))

    def test_cmyk_under_the_jp2_brand(self) -> None:
        self.assertEqual(tiff_tags(self.decode("1-cmyk.jp2"))["PhotometricInterpretation"], 5)
        self.assert_same(tifffile.imread("out.tif"), terrain(20, 24, 4))

    def test_alpha_in_a_bare_codestream(self) -> None:
        needed: dict[str, list[str]] = {"1-alpha.j2k": ["--alpha"], "2-alpha.j2k": []}
        for name, options in needed.items():
            self.assert_same(
                shown(self.decode(name, "out.png", *options), "RGBA"), terrain(20, 24, 4)
            )
