"""Other people's readers and writers, so that no result is judged by gpuj2k's own alone."""

from __future__ import annotations

import importlib
import subprocess
import unittest
from typing import Any

from support import CommandTest


def module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise unittest.SkipTest(f"{name} is not installed") from None


numpy = module("numpy")
tifffile = module("tifffile")
pillow = module("PIL.Image")
colours = module("PIL.ImageCms")
gdal = module("osgeo.gdal")
osr = module("osgeo.osr")
gdal.UseExceptions()
gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", "YES")

PLACE = (400000.0, 10.0, 0.0, 5100000.0, 0.0, -10.0)


def terrain(height: int = 48, width: int = 64, bands: int = 0, top: int = 255) -> Any:
    """Hills and grain, from a tenth of `top` to nine tenths. With no bands it has two axes."""
    y, x, band = numpy.mgrid[:height, :width, : max(bands, 1)]
    grain = numpy.random.default_rng(bands).random(y.shape)
    hills = 0.5 + 0.2 * numpy.sin(x / 9 + band) + 0.15 * numpy.cos(y / 7) + 0.04 * grain
    samples = (hills * top).astype("uint8" if top < 256 else "uint16" if top < 65536 else "int32")
    return samples if bands else samples[..., 0]


def lake(height: int = 48, width: int = 64) -> Any:
    """True where pixels are missing: a disc, the first rows, an edge and a few single ones."""
    y, x = numpy.mgrid[:height, :width]
    disc = (x - width / 2) ** 2 + (y - height / 2) ** 2 < (height / 4) ** 2
    return disc | (y < 2) | (x > width - 4) | ((x * 7 + y * 13) % 211 == 0)


def write_gdal(name: str, samples: Any, *options: str, code: int = 32633) -> Any:
    """Gives the open data set, which is complete once the caller lets go of it."""
    planes = numpy.atleast_3d(samples).transpose(2, 0, 1)
    kind = module("osgeo.gdal_array").NumericTypeCodeToGDALTypeCode(samples.dtype)
    count, height, width = planes.shape
    data = gdal.GetDriverByName("GTiff").Create(name, width, height, count, kind, list(options))
    system = osr.SpatialReference()
    system.ImportFromEPSG(code)
    data.SetProjection(system.ExportToWkt())
    data.SetGeoTransform(PLACE)
    for index, plane in enumerate(planes):
        data.GetRasterBand(index + 1).WriteArray(plane)
    return data


def gdal_bands(name: str) -> list[dict[str, Any]]:
    data = gdal.Open(name)
    return [
        {
            "samples": band.ReadAsArray(),
            "valid": band.GetMaskBand().ReadAsArray() != 0,
            "nodata": band.GetNoDataValue(),
            "name": band.GetDescription(),
            "scale": (band.GetScale() or 1, band.GetOffset() or 0, band.GetUnitType()),
            "role": gdal.GetColorInterpretationName(band.GetColorInterpretation()),
            "items": band.GetMetadata(),
        }
        for band in map(data.GetRasterBand, range(1, data.RasterCount + 1))
    ]


def gdal_position(name: str) -> tuple[Any, Any]:
    data = gdal.Open(name)
    return data.GetGeoTransform(can_return_null=True), data.GetSpatialRef()


def shown(name: str, mode: str = "RGB") -> Any:
    with pillow.open(name) as image:
        return numpy.asarray(image.convert(mode))


def tiff_tags(name: str) -> dict[str, Any]:
    with tifffile.TiffFile(name) as file:
        return {tag.name: tag.value for tag in file.pages[0].tags}


class PeerTest(CommandTest):
    def assert_same(self, found: Any, expected: Any, tolerance: float = 0) -> None:
        self.assertEqual(numpy.shape(found), numpy.shape(expected))
        error = abs(numpy.asarray(found, float) - numpy.asarray(expected, float))
        self.assertLessEqual(error.max(), tolerance)

    def round_trip(self, name: str, options: str = "--verify", back: str = "") -> str:
        """There and back, in silence. The JPEG 2000 file is the input's name with .jp2 added."""
        result = f"back-{name}"
        self.assertEqual(self.said(f"encode {name} {name}.jp2 --overwrite {options}"), "")
        self.assertEqual(self.said(f"decode {name}.jp2 {result} --overwrite {back}"), "")
        return result

    def by_openjpeg(self, name: str) -> str:
        words = [self.tool("opj_decompress"), "-i", name, "-o", "peer.png", "-quiet"]
        subprocess.run(words, check=True)
        return "peer.png"

    def assert_valid(self, name: str) -> None:
        verdict = subprocess.check_output([self.tool("jpylyzer"), name])
        self.assertIn(b'<isValid format="jp2">True</isValid>', verdict)

    def assert_same_position(self, name: str, other: str) -> None:
        (transform, system), (expected, expected_system) = map(gdal_position, [name, other])
        self.assert_same(transform, expected, 1e-7)
        self.assertEqual(system is None, expected_system is None)
        if system:
            self.assertEqual(system.ExportToProj4(), expected_system.ExportToProj4())
