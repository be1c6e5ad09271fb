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
    depths: NDArray[Any]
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
    places = {size: _places(*size, by_size[size]) for size in sizes}
    names = _order_of_paths(by_size[sizes[0]], places[sizes[0]])
    # Scanners often keep a stack only at the largest level.
    is_flat = {size: size != sizes[0] and not places[size].depths.any() for size in sizes}
    levels = [
        _level(*size, by_size[size], places[size], names, 0 if is_flat[size] else focal_plane)
        for size in sizes
    ]
    header = by_size[sizes[0]][0].header
    spacing = frame_numbers(header, 0, "PixelMeasuresSequence", "PixelSpacing", 2)
    optical_path = (header.get("OpticalPathSequence") or [{}])[0]
    return Pyramid(
        "dicom",
        levels,
        is_rgb=[plane.channels for plane in levels[0].planes] == [3],
        channel_names=tuple(names) if levels[0].channels == len(names) > 1 else None,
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


def _grid(width: int, height: int, instance: Instance) -> tuple[int, int]:
    return -(-height // instance.layout.rows), -(-width // instance.layout.columns)


def _check_concatenations(instances: list[Instance]) -> None:
    """A missing part of a sparse level would otherwise pass for bare glass."""
    parts: dict[str, list[Header]] = defaultdict(list)
    for instance in instances:
        if uid := instance.header.get("ConcatenationUID"):
            parts[uid].append(instance.header)
    for headers in parts.values():
        keywords = "InConcatenationTotalNumber", "InConcatenationNumber"
        total = max(int(header.get(keyword) or 0) for header in headers for keyword in keywords)
        if len(headers) < total:
            raise CorruptError(f"a level has {len(headers)} of its {total} files")


def _places(width: int, height: int, instances: list[Instance]) -> _Place:
    """Of all frames of a level. Their depths are the numbers of their focal planes."""
    if any(instance.layout != instances[0].layout for instance in instances):
        raise UnsupportedError(f"the files of its {width}x{height} level have unlike tiles")
    _check_concatenations(instances)
    grid = _grid(width, height, instances[0])
    places = [_place(instance, grid) for instance in instances]
    found = _Place(*map(np.concatenate, zip(*places, strict=True)))
    stated = max(int(i.header.get("TotalPixelMatrixFocalPlanes") or 1) for i in instances)
    return found._replace(depths=_focal_planes(found, stated))


def _ranks(values: NDArray[Any]) -> NDArray[Any]:
    return np.unique(values, return_inverse=True)[1]


def _focal_planes(found: _Place, stated: int) -> NDArray[Any]:
    """Depths may follow the surface of the tissue, so they are compared place by place if every
    place has as many."""
    places = np.zeros(len(found.rows), np.int64)
    for axis in (found.rows, found.columns, found.optical_paths):
        places = _ranks(places * len(places) + _ranks(axis))
    depths = _ranks(found.depths)
    tiles, tile_of_frame = np.unique(places * len(places) + depths, return_inverse=True)
    counts = np.bincount(tiles // len(places))
    if counts.min() == counts.max():
        return np.asarray(tile_of_frame % counts[0])
    if depths.max() >= max(counts.max(), stated):
        raise UnsupportedError("its focal planes are uneven and lack tiles, so they are ambiguous")
    return depths


def _listed_paths(header: Header) -> list[str]:
    paths = header.get("OpticalPathSequence") or [{}]
    return [str(path.get("OpticalPathIdentifier")) for path in paths]


def _order_of_paths(instances: list[Instance], found: _Place) -> list[str]:
    """As a file lists them all, or else by name: the order of files and frames means nothing."""
    names = set(found.optical_paths.tolist())
    lists = sorted(_listed_paths(instance.header) for instance in instances)
    by_name = sorted(names, key=lambda name: (len(name) * name.isdigit(), name))
    order = next((listed for listed in lists if names <= set(listed)), by_name)
    return [name for name in dict.fromkeys(order) if name in names]


def _level(
    width: int,
    height: int,
    instances: list[Instance],
    found: _Place,
    names: list[str],
    focal_plane: int,
) -> Level:
    layout, grid = instances[0].layout, _grid(width, height, instances[0])
    rows, columns, depths, optical_paths = found
    own_names = set(optical_paths.tolist())
    if len(own_names) == len(names) == 1:
        names = list(own_names)
    if own_names != set(names):
        raise UnsupportedError(
            f"its {width}x{height} level has the optical paths {sorted(own_names)}, and not {names}"
        )
    if not 0 <= focal_plane <= depths.max():
        raise ArgumentError(
            f"there is no focal plane {focal_plane}: its {width}x{height} level has"
            f" {depths.max() + 1}"
        )
    is_inside = (rows >= 0) & (rows < grid[0]) & (columns >= 0) & (columns < grid[1])
    frames = _Frames(instances, [0, *accumulate(i.frame_count for i in instances[:-1])])
    planes = []
    for optical_path in names:
        chosen = np.flatnonzero(
            is_inside & (depths == focal_plane) & (optical_paths == optical_path)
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
    names = _listed_paths(header)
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
