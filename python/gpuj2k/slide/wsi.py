"""Slides in DICOM (PS3.3 section A.32.8): a series, with one or more files for each level."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom.uid import VLWholeSlideMicroscopyImageStorage

import gpuj2k
from gpuj2k.dicom import streams
from gpuj2k.dicom.folders import headers_in
from gpuj2k.dicom.geometry import frame_numbers, frame_value
from gpuj2k.dicom.header import Header, HeaderReader, Reading
from gpuj2k.dicom.instance import Instance, find_instance, has_pixels
from gpuj2k.dicom.targets import JPEG_2000_SYNTAXES
from gpuj2k.errors import ArgumentError, CorruptError, UnsupportedError
from gpuj2k.slide.pyramid import MISSING, Level, Plane, Pyramid, Stream, positive_number, rgb_view

_POSITION = "PlanePositionSlideSequence"


class _Place(NamedTuple):
    """Where each frame of a file lies."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    depths: NDArray[np.float64]
    optical_paths: NDArray[np.str_]


@dataclass(frozen=True, eq=False)
class _Frames:
    """The frames of a level's files, numbered one file after another."""

    instances: list[Instance]
    firsts: list[int]

    def streams(self, numbers: NDArray[np.int64]) -> list[Stream]:
        files = np.searchsorted(self.firsts, numbers, "right") - 1
        return [
            self.instances[file].stream(number - self.firsts[file])
            for file, number in zip(files.tolist(), numbers.tolist(), strict=True)
        ]

    def view(self, first: gpuj2k.Image) -> dict[str, Any]:
        layout = self.instances[0].layout
        traits = streams.read_traits(first, layout)
        if layout.samples_per_pixel == 1:
            return streams.view_of(layout)
        # Tiles taken over from Aperio's 33003 are called YBR_ICT, and have no colour transform.
        was_aperio = layout.photometric_interpretation == "YBR_ICT" and not first.mct
        return rgb_view(traits.is_luma_and_chroma or was_aperio)


def read_wsi(path: str, series: int, focal_plane: int) -> Pyramid:
    """`path` is any file of the slide, or its folder."""
    if series:
        raise ArgumentError("a DICOM slide is chosen by one of its files, not by a number")
    with Reading():
        return _read_series(path, focal_plane)


def _read_series(path: str, focal_plane: int) -> Pyramid:
    by_size: dict[tuple[int, int], list[Instance]] = defaultdict(list)
    for instance in _instances(path):
        get = instance.header.get
        by_size[int(get("TotalPixelMatrixColumns")), int(get("TotalPixelMatrixRows"))].append(
            instance
        )
    if not by_size:
        raise UnsupportedError("it has no DICOM whole-slide image of the kind VOLUME")
    sizes = sorted(by_size, reverse=True)
    levels = [_level(*size, by_size[size], focal_plane) for size in sizes]
    header = by_size[sizes[0]][0].header
    spacing = frame_numbers(header, 0, "PixelMeasuresSequence", "PixelSpacing", 2)
    optical_path = (header.get("OpticalPathSequence") or [{}])[0]
    return Pyramid(
        "dicom",
        levels,
        is_rgb=[plane.channels for plane in levels[0].planes] == [3],
        mpp=(spacing[1] * 1000, spacing[0] * 1000) if spacing and all(spacing) else None,
        objective_power=positive_number(optical_path.get("ObjectiveLensPower")),
        icc_profile=optical_path.get("ICCProfile"),
    )


def _instances(path: str) -> Iterator[Instance]:
    folder, wanted = path, None
    if not os.path.isdir(path):
        with open(path, "rb") as named:
            header = HeaderReader().read(named)
        if not _is_slide(header):
            raise UnsupportedError("it is DICOM, but not a whole-slide image")
        folder, wanted = os.path.dirname(path), header.get("SeriesInstanceUID")
    seen_series, seen_instances = set(), set()
    for name, file, header in headers_in(folder, HeaderReader()):
        series, uid = header.get("SeriesInstanceUID"), header.get("SOPInstanceUID")
        if not _is_slide(header) or wanted not in (None, series) or uid in seen_instances:
            continue
        seen_series.add(series)
        seen_instances.add(uid)
        if len(seen_series) > 1:
            raise ArgumentError("the folder holds several slides; open a file of one of them")
        with Reading(name):
            if list(header.get("ImageType") or [])[2:3] == ["VOLUME"] and has_pixels(header):
                if header.syntax not in JPEG_2000_SYNTAXES:
                    raise UnsupportedError(f"it is {header.syntax.name}, not JPEG 2000")
                yield find_instance(file, header, name, is_lazy=True)


def _is_slide(header: Header) -> bool:
    return bool(header.get("SOPClassUID") == VLWholeSlideMicroscopyImageStorage)


def _level(width: int, height: int, instances: list[Instance], focal_plane: int) -> Level:
    layout = instances[0].layout
    if any(instance.layout != layout for instance in instances):
        raise UnsupportedError(f"the files of its {width}x{height} level have unlike tiles")
    grid = (-(-height // layout.rows), -(-width // layout.columns))
    places = [_place(instance, grid) for instance in instances]
    rows, columns, depths, optical_paths = map(np.concatenate, zip(*places, strict=True))
    # Where no two tiles share a place, their depths only follow the surface of the tissue.
    if len(set(zip(rows.tolist(), columns.tolist(), optical_paths.tolist(), strict=True))) == len(
        rows
    ):
        depths[:] = 0
    focal_planes = np.unique(depths)
    if not 0 <= focal_plane < len(focal_planes):
        raise ArgumentError(f"there is no focal plane {focal_plane}: it has {len(focal_planes)}")
    is_inside = (rows >= 0) & (rows < grid[0]) & (columns >= 0) & (columns < grid[1])
    frames = _Frames(instances, [0, *accumulate(i.frame_count for i in instances[:-1])])
    planes = []
    for optical_path in dict.fromkeys(optical_paths.tolist()):
        chosen = np.flatnonzero(
            is_inside & (depths == focal_planes[focal_plane]) & (optical_paths == optical_path)
        )
        numbers = np.full(grid, MISSING, np.int64)
        numbers[rows[chosen], columns[chosen]] = chosen
        present = np.count_nonzero(numbers != MISSING)
        if present < len(chosen):
            raise UnsupportedError(f"its {width}x{height} level has several tiles for one place")
        if present < numbers.size and not any(map(_is_sparse, instances)):
            raise CorruptError(
                f"its {width}x{height} level has {present} of {numbers.size} tiles; a file may be"
                " missing"
            )
        planes.append(Plane(numbers, layout.samples_per_pixel, frames))
    return Level(width, height, layout.columns, layout.rows, layout.dtype, planes)


def _is_sparse(instance: Instance) -> bool:
    header = instance.header
    if header.get("DimensionOrganizationType") == "TILED_FULL":
        return False
    return frame_value(header, 0, _POSITION, "RowPositionInTotalImagePixelMatrix") is not None


def _place(instance: Instance, grid: tuple[int, int]) -> _Place:
    header, layout, frames = instance.header, instance.layout, range(instance.frame_count)
    names = [
        str(path.get("OpticalPathIdentifier")) for path in header.get("OpticalPathSequence") or [{}]
    ]
    if not _is_sparse(instance):
        # Along the rows, down the columns, through the focal planes, then the paths (C.7.6.17.3).
        numbers = np.array(frames) + int(header.get("ConcatenationFrameOffsetNumber") or 0)
        shape = (len(names), int(header.get("TotalPixelMatrixFocalPlanes") or 1), *grid)
        if numbers[-1] >= np.prod(shape):
            raise CorruptError(f"a level has {numbers[-1] + 1} frames for {np.prod(shape)} tiles")
        paths, depths, rows, columns = np.unravel_index(numbers, shape)
        origin = (header.get("TotalPixelMatrixOriginSequence") or [{}])[0]
        lowest = float(origin.get("ZOffsetInSlideCoordinateSystem") or 0)
        return _Place(rows, columns, depths + lowest, np.array(names)[paths])

    def of_frames(macro: str, keyword: str) -> list[Any]:
        return [frame_value(header, frame, macro, keyword) for frame in frames]

    tops = np.array(of_frames(_POSITION, "RowPositionInTotalImagePixelMatrix"), np.int64) - 1
    lefts = np.array(of_frames(_POSITION, "ColumnPositionInTotalImagePixelMatrix"), np.int64) - 1
    if (tops % layout.rows).any() or (lefts % layout.columns).any():
        raise UnsupportedError("its tiles do not lie on a grid")
    heights = [float(z or 0) for z in of_frames(_POSITION, "ZOffsetInSlideCoordinateSystem")]
    identifiers = of_frames("OpticalPathIdentificationSequence", "OpticalPathIdentifier")
    return _Place(
        tops // layout.rows,
        lefts // layout.columns,
        np.array(heights),
        np.array([str(identifier or names[0]) for identifier in identifiers]),
    )
