"""What --preset geo writes, and cloud-optimised GeoTIFF files, as GDAL reads and validates them."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from peers import (
    PLACE,
    PeerTest,
    gdal,
    gdal_bands,
    lake,
    module,
    numpy,
    osr,
    pillow,
    terrain,
    tiff_tags,
    tifffile,
    write_gdal,
)
from support import read, write

validator = module("osgeo_utils.samples.validate_cloud_optimized_geotiff")


def write_scene(name: str = "in.tif", kind: str = "int16") -> None:
    """Three bands that are no colours, with everything that GDAL can say of them."""
    samples = terrain(bands=3, top=200).astype(kind)
    samples[lake()] = nodata = -9999 if kind.startswith("int") else 0
    data = write_gdal(name, samples, "PHOTOMETRIC=MINISBLACK")
    data.SetMetadata({"SENSOR": 'A & <B> "ü"'})
    data.SetMetadata({"CLOUDCOVER": "3"}, "IMAGERY")
    for index in range(3):
        band = data.GetRasterBand(index + 1)
        band.SetNoDataValue(nodata)
        band.SetDescription(f"B{index} <λ & µ>")
        band.SetScale(0.1 / (index + 3))
        band.SetOffset(-0.2 * index)
        band.SetUnitType("W/m²")
        band.SetMetadata({"WAVELENGTH": str(490 + index)})


class GeoPreset(PeerTest):
    def assert_like_source(self, name: str) -> None:
        self.assert_same_position(name, "in.tif")
        found, expected = gdal_bands(name), gdal_bands("in.tif")
        self.assertEqual(len(found), len(expected))
        for band, source in zip(found, expected):
            for key in ["samples", "valid"]:
                self.assert_same(band[key], source[key])
            for key in ["nodata", "name", "scale", "items"]:
                self.assertEqual(band[key], source[key])
        for domain, key in [("", "SENSOR"), ("IMAGERY", "CLOUDCOVER")]:
            items = [gdal.Open(each).GetMetadataItem(key, domain) for each in [name, "in.tif"]]
            self.assertEqual(*items)

    def test_gdal_sees_what_it_saw_in_the_source(self) -> None:
        for kind in ["uint8", "int16", "uint16", "int32"]:
            write_scene(kind=kind)
            self.assertEqual(self.said(f"encode in.tif {kind}.jp2 --preset geo --verify"), "")
            self.assert_like_source(f"{kind}.jp2")
            self.assert_valid(f"{kind}.jp2")

    def test_the_file_beside_it_repeats_nothing_and_follows_a_transcode(self) -> None:
        write_scene()
        self.call("encode in.tif a.jp2 --preset geo")
        self.call("decode a.jp2 with.tif")
        self.call("transcode a.jp2 b.jp2 --classic")
        self.assert_like_source("b.jp2")
        self.call("encode a.jp2 c.jp2 --preset geo --verify")
        self.assertEqual(read("c.jp2.aux.xml"), read("a.jp2.aux.xml"))
        os.remove("a.jp2.aux.xml")
        self.assertEqual(self.said("decode a.jp2 without.tif"), "")
        self.assert_like_source("without.tif")
        lines = [
            tiff_tags(name)["GDAL_METADATA"].split("\n") for name in ["with.tif", "without.tif"]
        ]
        self.assertEqual(*map(sorted, lines))

    def test_the_file_beside_it_is_an_output_like_any_other(self) -> None:
        write_scene()
        for options in ["", "", "--skip-existing --verify", "--overwrite"]:
            self.call(f"encode in.tif out.jp2 --preset geo {options}")
        own = read("out.jp2.aux.xml")
        os.remove("out.jp2.aux.xml")
        self.call("encode in.tif out.jp2 --preset geo --skip-existing")
        self.assertEqual(read("out.jp2.aux.xml"), own)
        write("new.jp2.aux.xml", b"<PAMDataset/>")
        self.refused("encode in.tif new.jp2 --preset geo", "new.jp2.aux.xml exists")
        os.remove("out.jp2.aux.xml")
        self.refused("encode in.tif out.jp2 --preset geo --levels 1", "out.jp2 exists")
        piped = self.call("encode in.tif - --format jp2 --preset geo")
        self.assertIn(b"no .aux.xml", piped.stderr)
        write_gdal("plain.tif", terrain())
        self.call("encode plain.tif plain.jp2 --preset geo")
        self.assertFalse(os.path.exists("plain.jp2.aux.xml"))

    def test_after_loss_gdal_is_not_given_a_value_that_marks_nothing(self) -> None:
        write_scene(kind="uint8")
        self.assertIn("not as NoData", self.said("encode in.tif out.jp2 --preset geo --quality 50"))
        *bands, mask = gdal_bands("out.jp2")
        self.assertEqual([band["nodata"] for band in bands], [None] * 3)
        self.assert_same(mask["samples"] != 0, ~lake())

    def test_gmljp2_says_the_same_as_geojp2(self) -> None:
        turned = (11.0, 0.01, 0.002, 47.0, 0.003, -0.01)
        for code, transform in [(32633, PLACE), (4326, turned), (3035, PLACE), (2193, PLACE)]:
            for raster in ["Area", "Point"]:
                data = write_gdal("in.tif", terrain(), code=code)
                data.SetMetadataItem("AREA_OR_POINT", raster)
                data.SetGeoTransform(transform)
                del data
                Path("out.jp2.aux.xml").unlink(missing_ok=True)
                self.call("encode in.tif out.jp2 --preset geo --overwrite")
                for source in ["GMLJP2", "PAM,GEOJP2"]:
                    data = gdal.OpenEx("out.jp2", open_options=[f"GEOREF_SOURCES={source}"])
                    self.assert_same(data.GetGeoTransform(), transform, 1e-9)
                    self.assertEqual(data.GetSpatialRef().GetAuthorityCode(None), str(code))
        self.assertFalse(os.path.exists("out.jp2.aux.xml"))
        words = [sys.executable, "-m", "osgeo_utils.samples.validate_jp2", "-expected_gmljp2"]
        verdict = subprocess.run([*words, "out.jp2"], capture_output=True, check=False)
        self.assertEqual(verdict.returncode, 0, verdict.stdout)

    def test_a_system_with_no_code_has_geojp2_alone(self) -> None:
        system = osr.SpatialReference()
        system.ImportFromProj4("+proj=tmerc +lon_0=12.3 +ellps=GRS80")
        write_gdal("in.tif", terrain()).SetSpatialRef(system)
        self.call("encode in.tif out.jp2 --preset geo")
        self.assert_same_position("out.jp2", "in.tif")
        self.assertNotIn(b"gml", read("out.jp2"))


class CloudOptimised(PeerTest):
    def levels_of(self, name: str, count: int) -> list[Any]:
        warnings, errors, _ = validator.validate(name, full_check=True)
        self.assertEqual((warnings, errors), ([], []))
        self.data = gdal.Open(name)
        band = self.data.GetRasterBand(1)
        self.assertEqual((band.GetBlockSize(), band.GetOverviewCount()), ([512, 512], count))
        return [band, *map(band.GetOverview, range(count))]

    def test_overviews_are_the_wavelet_levels(self) -> None:
        write_gdal("in.tif", terrain(70, 1101, bands=3))
        self.call("encode in.tif in.jp2 --preset geo")
        reduced = []
        for index in range(3):
            self.call(f"decode in.jp2 {index}.tif --reduce {index}")
            reduced.append(gdal_bands(f"{index}.tif")[0]["samples"])
        for form in ["cog", "cog,lzw,bigtiff", "cog,big-endian,planar"]:
            self.assertEqual(self.said(f"decode in.jp2 out.tif --overwrite --tiff {form}"), "")
            for level, expected in zip(self.levels_of("out.tif", 2), reduced):
                self.assert_same(level.ReadAsArray(), expected)
            self.assert_same_position("out.tif", "in.tif")
            self.assertEqual(tiff_tags("out.tif")["Compression"], 5 if "lzw" in form else 8)
        piped = self.call(f"decode in.jp2 - --format tif --tiff {form}")
        self.assertEqual(piped.stdout, read("out.tif"))
        self.call("encode out.tif again.jp2 --verify")

    def test_levels_that_the_wavelet_cannot_give_are_averaged(self) -> None:
        write_gdal("in.tif", terrain(8, 1204, top=9000))
        for coding, view, first in [("--levels 1", "", 2), ("", "--region 1,0,1200,8", 1)]:
            self.call(f"encode in.tif in.jp2 --overwrite {coding}")
            self.call(f"decode in.jp2 out.tif --tiff cog --overwrite {view}")
            levels = [level.ReadAsArray() for level in self.levels_of("out.tif", 2)]
            for above, level in zip(levels[first - 1 :], levels[first:]):
                means = above.reshape(len(level), 2, -1, 2).mean((1, 3))
                self.assert_same(level, means, 0.5)

    def test_missing_pixels_stay_out_of_the_overviews(self) -> None:
        missing = numpy.kron(lake(12, 275), numpy.ones((4, 4), bool))
        heights = numpy.where(missing, -9999, terrain(48, 1100, top=1000)).astype("int16")
        for by_mask in [False, True]:
            data = write_gdal("in.tif", heights)
            if by_mask:
                data.CreateMaskBand(gdal.GMF_PER_DATASET)
                data.GetRasterBand(1).GetMaskBand().WriteArray(~missing * 255)
            else:
                data.GetRasterBand(1).SetNoDataValue(-9999)
            del data
            self.call("encode in.tif in.jp2 --overwrite")
            self.call("decode in.jp2 out.tif --tiff cog --overwrite")
            for level, step in zip(self.levels_of("out.tif", 2), [1, 2, 4]):
                valid = ~missing[::step, ::step]
                self.assert_same(level.GetMaskBand().ReadAsArray() != 0, valid)
                self.assert_same(level.ReadAsArray()[valid], heights[::step, ::step][valid], 160)

    def test_a_palette_keeps_its_codes_and_exif_its_place(self) -> None:
        image = pillow.fromarray(terrain(8, 600) // 40 * 2, "P")
        image.putpalette(bytes(range(48)))
        exif = pillow.Exif()
        exif[0x8769] = {0x9003: "2001:02:03 04:05:06"}
        image.save("in.png", exif=exif, bits=8)
        self.call("encode in.png in.jp2")
        self.call("decode in.jp2 out.tif --tiff cog")
        _, overview = self.levels_of("out.tif", 1)
        self.assertFalse((overview.ReadAsArray() % 2).any())
        self.assert_same(tifffile.imread("out.tif"), numpy.asarray(image))
        self.assertEqual(tiff_tags("out.tif")["ExifTag"]["DateTimeOriginal"], "2001:02:03 04:05:06")

    def test_a_cut_file_leaves_nothing(self) -> None:
        write_gdal("in.tif", terrain(40, 600))
        self.call("encode in.tif in.jp2")
        write("cut.jp2", read("in.jp2")[:-2000])
        self.refused("decode cut.jp2 out.tif --tiff cog", "--partial")
