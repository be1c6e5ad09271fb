"""Slides in TIFF files: Aperio's SVS, OME-TIFF and plain tiled pyramids."""

import os
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

import gpuj2k
from gpuj2k.errors import ArgumentError, CorruptError, UnsupportedError, missing_extra
from gpuj2k.slide.pyramid import MISSING, Level, Plane, Pyramid, Stream, positive_number, rgb_view

try:
    from tifffile import PHOTOMETRIC, RESUNIT, TiffFile, TiffFrame, TiffPage
except ImportError as error:
    raise missing_extra("slide", error) from error

_APERIO_YCBCR = 33003
_JPEG_2000 = (_APERIO_YCBCR, 33004, 33005, 34712)
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_ASSOCIATED_IMAGE = re.compile(r"^(label|macro|thumbnail)\b", re.IGNORECASE | re.MULTILINE)
_MICRONS = {"nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
_MICRONS_IN_UNIT = {
    RESUNIT.INCH: 25400.0,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1.0,
}

Page = TiffPage | TiffFrame


@dataclass(frozen=True, eq=False)
class _Tiles:
    path: str
    offsets: NDArray[np.int64]
    sizes: NDArray[np.int64]
    is_colour: bool
    is_signed: bool
    says_luma_and_chroma: bool
    is_aperio: bool

    def streams(self, numbers: NDArray[np.int64]) -> list[Stream]:
        path, offsets, sizes = self.path, self.offsets[numbers], self.sizes[numbers]
        return [
            gpuj2k.FilePart(path, offset, size)
            for offset, size in zip(offsets.tolist(), sizes.tolist(), strict=True)
        ]

    def view(self, first: gpuj2k.Image) -> dict[str, Any]:
        if not self.is_colour:
            return {"signed": self.is_signed, "unsigned": not self.is_signed}
        # Other writers borrow Aperio's 33003 for RGB tiles, which then show it themselves.
        shows_rgb = first.mct or (first.boxed and first.colour_space == "srgb")
        return rgb_view(self.says_luma_and_chroma and (self.is_aperio or not shows_rgb))


def read_tiff(path: str, series: int, focal_plane: int) -> Pyramid:
    try:
        with TiffFile(path) as tiff:
            _check_last_page(tiff)
            return (_read_ome if tiff.is_ome else _read_pages)(tiff, series, focal_plane)
    except gpuj2k.Error:
        raise
    except (ElementTree.ParseError, LookupError, RuntimeError, ValueError, struct.error) as error:
        raise CorruptError(f"it is not a whole TIFF file: {error}") from error


def _check_last_page(tiff: TiffFile) -> None:
    """tifffile only logs a link to a page that is not there, and a level would be lost."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))[0]:
        raise CorruptError(f"it is not a whole TIFF file: page {len(tiff.pages) + 1} is missing")


def _choose(items: Sequence[Any], index: int, what: str) -> Any:
    if not 0 <= index < len(items):
        raise ArgumentError(f"there is no {what} {index}: it has {len(items)}")
    return items[index]


def _read_pages(tiff: TiffFile, series: int, focal_plane: int) -> Pyramid:
    """Levels follow the first page, or hang below it. Labels and thumbnails are none."""
    base = _choose([tiff.pages.first], series, "series")
    if (
        (tiff.is_shaped or tiff.is_imagej)
        and "C" in tiff.series[0].axes
        and len(tiff.series[0]) > 1
    ):
        raise UnsupportedError("its channels are separate pages, which are read only from OME-TIFF")
    pages = [page.aspage() for page in (*tiff.pages, *(base.pages or ()))]
    is_aperio = base.description.startswith("Aperio")
    pages = [base, *(page for page in pages[1:] if _is_level_of(base, page, is_aperio))]
    pages.sort(key=lambda page: -page.imagewidth)
    levels = [
        _level([_choose(list(stack), focal_plane, "focal plane")], is_aperio)
        for _, stack in groupby(pages, lambda page: page.imagewidth)
    ]
    is_rgb = base.photometric in _COLOUR
    if not is_aperio:
        return Pyramid("generic-tiff", levels, is_rgb, _resolution(base), None, base.iccprofile)
    pairs = (field.partition("=") for field in base.description.split("|")[1:])
    fields = {f"aperio.{key.strip()}": value.strip() for key, _, value in pairs}
    mpp, power = (positive_number(fields.get(key)) for key in ("aperio.MPP", "aperio.AppMag"))
    size = (mpp, mpp) if mpp else None
    return Pyramid("aperio", levels, is_rgb, size, power, base.iccprofile, fields)


def _is_level_of(base: TiffPage, page: TiffPage, is_aperio: bool) -> bool:
    """Aperio tiles only its levels. Elsewhere, they are known by the first page's proportions."""
    if not page.is_tiled or page.is_mask or page.imagewidth > base.imagewidth:
        return False
    if _ASSOCIATED_IMAGE.search(page.description):
        return False
    if is_aperio:
        return True
    is_padded = page.imagewidth % page.tilewidth == page.imagelength % page.tilelength == 0
    x_slack, y_slack = (page.tilewidth, page.tilelength) if is_padded else (1, 1)
    aspect = base.imagelength / base.imagewidth
    return abs(page.imagelength - page.imagewidth * aspect) <= y_slack + x_slack * aspect


def _resolution(page: TiffPage) -> tuple[float, float] | None:
    unit = _MICRONS_IN_UNIT.get(RESUNIT(page.resolutionunit))
    if not unit or "XResolution" not in page.tags or not all(page.resolution):
        return None
    return unit / page.resolution[0], unit / page.resolution[1]


def _read_ome(tiff: TiffFile, series: int, focal_plane: int) -> Pyramid:
    image = _choose(tiff.series, series, "series")
    levels = []
    for level in image.levels:
        axes = {a: n for a, n in zip(level.axes, level.shape, strict=True) if a not in "YXS"}
        numbers = np.arange(len(level)).reshape(list(axes.values()))
        plane = _choose(range(axes.get("Z", 1)), focal_plane, "focal plane")
        for axis, size in axes.items():
            if axis not in "CZ" and size > 1:
                raise UnsupportedError(f"it has {size} images along its axis {axis}")
        chosen = numbers[tuple(plane if axis == "Z" else slice(None) for axis in axes)]
        pages = [level[int(number)] for number in np.ravel(chosen)]
        if any(page is None for page in pages):
            raise CorruptError("a channel's page, or the file that holds it, is missing")
        levels.append(_level(pages, is_aperio=False))
    base = image.keyframe
    root = ElementTree.fromstring(tiff.ome_metadata or "")
    pixels = root.findall("{*}Image/{*}Pixels")[series]
    mpp, power = _ome_scale(root, pixels)
    is_rgb = base.photometric in _COLOUR and levels[0].channels == base.samplesperpixel
    names = tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel"))
    named = names if len(names) == levels[0].channels > 1 and all(names) else None
    return Pyramid("ome-tiff", levels, is_rgb, mpp, power, base.iccprofile, channel_names=named)


def _ome_scale(
    root: ElementTree.Element, pixels: ElementTree.Element
) -> tuple[tuple[float, float] | None, float | None]:
    x, y = (
        (positive_number(pixels.get(f"PhysicalSize{axis}")) or 0)
        * _MICRONS.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "XY"
    )
    objectives = root.findall("{*}Instrument/{*}Objective")
    power = objectives[0].get("NominalMagnification") if len(objectives) == 1 else None
    return (x, y) if x and y else None, positive_number(power)


def _level(pages: Sequence[Page], is_aperio: bool) -> Level:
    key = pages[0].keyframe
    assert key is not None
    if key.compression not in _JPEG_2000:
        name = getattr(key.compression, "name", key.compression)
        raise UnsupportedError(f"its compression is {name}, not JPEG 2000")
    if not key.is_tiled or key.imagedepth > 1:
        raise UnsupportedError("it is not made of flat tiles")
    if key.photometric not in (*_COLOUR, PHOTOMETRIC.MINISBLACK):
        name = getattr(key.photometric, "name", key.photometric)
        raise UnsupportedError(f"its photometric interpretation is {name}")
    if key.dtype is None or key.dtype.kind not in "ui":
        raise UnsupportedError(f"its samples are {key.dtype}, not integers")
    planes = [plane for page in pages for plane in _planes(page, key, is_aperio)]
    return Level(key.imagewidth, key.imagelength, key.tilewidth, key.tilelength, key.dtype, planes)


def _planes(page: Page, key: TiffPage, is_aperio: bool) -> list[Plane]:
    channels = key.samplesperpixel if key.planarconfig == 1 else 1
    if key.photometric == PHOTOMETRIC.YCBCR and channels < 3:
        raise UnsupportedError("it is Y'CbCr in separate planes")
    shape = (
        key.samplesperpixel // channels,
        -(-key.imagelength // key.tilelength),
        -(-key.imagewidth // key.tilewidth),
    )
    offsets, sizes = (np.array(v, np.int64) for v in (page.dataoffsets, page.databytecounts))
    if not len(offsets) == len(sizes) == np.prod(shape):
        raise CorruptError(f"a level needs {np.prod(shape)} tiles, and lists {len(offsets)}")
    tiles = _Tiles(
        os.path.abspath(page.parent.filehandle.path),
        offsets,
        sizes,
        is_colour=key.photometric in _COLOUR and channels >= 3,
        is_signed=key.dtype is not None and key.dtype.kind == "i",
        says_luma_and_chroma=key.compression == _APERIO_YCBCR
        or (key.photometric == PHOTOMETRIC.YCBCR and not is_aperio),
        is_aperio=is_aperio,
    )
    numbers = np.where((sizes > 0) & (offsets > 0), np.arange(len(sizes)), MISSING)
    return [Plane(grid, channels, tiles) for grid in numbers.reshape(shape)]
