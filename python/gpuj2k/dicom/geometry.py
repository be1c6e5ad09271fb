"""Where the slices of a volume lie in the patient (PS3.3 sections C.7.6.2 and C.7.6.16)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuj2k.dicom.header import Header
from gpuj2k.dicom.instance import Instance
from gpuj2k.errors import ArgumentError, CorruptError

Numbers = tuple[float, ...]

# Scanners write positions with as few as two decimals, and direction cosines with four.
_POSITION_TOLERANCE_MM = 0.011
_COSINE_TOLERANCE = 1e-3
_SPACING_TOLERANCE = 1e-4  # relative


class Slice(NamedTuple):
    name: str
    instance: Instance
    frame: int
    position: Numbers | None
    orientation: Numbers | None
    pixel_spacing: Numbers | None
    slope: float
    intercept: float


class Geometry(NamedTuple):
    spacing: tuple[float | None, float | None, float | None]
    positions: NDArray[np.float64] | None
    affine: NDArray[np.float64] | None
    # Why the slices do not form a rectangular grid, if they do not.
    flaw: str | None


def frame_value(header: Header, frame: int, macro: str, keyword: str) -> Any:
    """An attribute from the frame's own functional groups, or else from the shared ones."""
    for groups, index in (
        (header.get("PerFrameFunctionalGroupsSequence"), frame),
        (header.get("SharedFunctionalGroupsSequence"), 0),
    ):
        if groups and (items := groups[index].get(macro)) and keyword in items[0]:
            return items[0].get(keyword)
    return None


def frame_numbers(header: Header, frame: int, macro: str, keyword: str, n: int) -> Numbers | None:
    """The same for so many decimals, which may stand at the top level too."""
    value = frame_value(header, frame, macro, keyword)
    if value is None or value == "":
        numbers = header.decimals(keyword)
    else:
        numbers = tuple(map(float, [value] if isinstance(value, str | float) else value))
    if numbers and (len(numbers) != n or not math.isfinite(sum(numbers))):
        raise CorruptError(f"{keyword} is {list(numbers)}")
    return numbers or None


def slices_of(name: str, instance: Instance) -> list[Slice]:
    header, slices = instance.header, []
    groups = header.get("PerFrameFunctionalGroupsSequence")
    if groups and len(groups) != instance.frame_count:
        raise CorruptError(f"it has {instance.frame_count} frames, and describes {len(groups)}")
    for frame in range(instance.frame_count):
        position, orientation, spacing, slope, intercept = (
            frame_numbers(header, frame, *attribute) for attribute in _SLICE_ATTRIBUTES
        )
        if instance.frame_count > 1 and not groups:
            position = _position_in_grid(header, frame, position, orientation)
        scale, offset = slope[0] if slope else 1.0, intercept[0] if intercept else 0.0
        if dose_scale := header.get("DoseGridScaling"):  # some writers add a slope of 1 beside it
            scale, offset = float(dose_scale), 0.0
        slices.append(Slice(name, instance, frame, position, orientation, spacing, scale, offset))
    return slices


_SLICE_ATTRIBUTES = (
    ("PlanePositionSequence", "ImagePositionPatient", 3),
    ("PlaneOrientationSequence", "ImageOrientationPatient", 6),
    ("PixelMeasuresSequence", "PixelSpacing", 2),
    ("PixelValueTransformationSequence", "RescaleSlope", 1),
    ("PixelValueTransformationSequence", "RescaleIntercept", 1),
)


def _normal(orientation: Numbers) -> NDArray[np.float64]:
    normal = np.cross(orientation[:3], orientation[3:]).astype(np.float64)
    if abs(np.linalg.norm(normal) - 1) > 10 * _COSINE_TOLERANCE:
        raise CorruptError(f"ImageOrientationPatient is not two unit vectors: {orientation}")
    return normal / np.linalg.norm(normal)


def _position_in_grid(
    header: Header, frame: int, first: Numbers | None, orientation: Numbers | None
) -> Numbers | None:
    """Without functional groups, only a dose grid says where its frames are (C.8.8.3.2)."""
    offsets = header.get("GridFrameOffsetVector")
    if not (offsets and first and orientation):
        return None
    return tuple(first + _normal(orientation) * (float(offsets[frame]) - float(offsets[0])))


def check_one_stack(slices: Sequence[Slice]) -> None:
    """Refuses slices that do not belong in one array."""
    first = slices[0]
    for other in slices[1:]:
        if difference := _difference(first, other):
            what, ours, theirs = difference
            raise ArgumentError(
                f"the images are mixed: {what} is {ours} in {_label(first)},"
                f" and {theirs} in {_label(other)}"
            )


def _difference(a: Slice, b: Slice) -> tuple[str, object, object] | None:
    for keyword in ("SeriesInstanceUID", "FrameOfReferenceUID"):
        ours, theirs = a.instance.header.get(keyword), b.instance.header.get(keyword)
        if ours != theirs:
            return keyword, ours, theirs
    if a.instance.layout != b.instance.layout:
        for field in ("shape", "dtype"):
            ours, theirs = getattr(a.instance.layout, field), getattr(b.instance.layout, field)
            if ours != theirs:
                return f"the {field}", ours, theirs
        ours, theirs = (s.instance.layout.photometric_interpretation for s in (a, b))
        if ours != theirs and a.instance.layout.samples_per_pixel == 1:
            return "PhotometricInterpretation", ours, theirs
    if not _are_close(a.orientation, b.orientation, 0, _COSINE_TOLERANCE):
        return "ImageOrientationPatient", a.orientation, b.orientation
    if not _are_close(a.pixel_spacing, b.pixel_spacing, _SPACING_TOLERANCE, 0):
        return "PixelSpacing", a.pixel_spacing, b.pixel_spacing
    if (a.position is None) != (b.position is None):
        return "ImagePositionPatient", a.position, b.position
    return None


def _are_close(a: Numbers | None, b: Numbers | None, relative: float, absolute: float) -> bool:
    return a == b or (a is not None and b is not None and np.allclose(a, b, relative, absolute))


def _label(piece: Slice) -> str:
    return piece.name if piece.instance.frame_count == 1 else f"frame {piece.frame} of {piece.name}"


def in_spatial_order(slices: list[Slice]) -> list[Slice]:
    """Sorts along the normal. The frames of one file that has no positions stay as they are."""
    first = slices[0]
    if first.position is None or first.orientation is None:
        if any(piece.instance is not first.instance for piece in slices):
            raise ArgumentError(
                f"{first.name} does not say where it lies in the patient, so the images have no"
                ' spatial order; order="instance" goes by their Instance Numbers'
            )
        return slices
    heights = np.array([piece.position for piece in slices]) @ _normal(first.orientation)
    order = np.argsort(heights, kind="stable")
    for twin in np.flatnonzero(np.diff(heights[order]) < _POSITION_TOLERANCE_MM / 100)[:1]:
        raise ArgumentError(
            f"the images are mixed: {_label(slices[order[twin]])} and"
            f" {_label(slices[order[twin + 1]])} lie in the same plane, as do several echoes or"
            ' times; order="instance" gives them all'
        )
    return [slices[index] for index in order]


def in_instance_order(slices: list[Slice]) -> list[Slice]:
    def numbers(piece: Slice) -> tuple[int, int]:
        get = piece.instance.header.get
        return int(get("InstanceNumber") or 0), int(get("InConcatenationNumber") or 0)

    return sorted(slices, key=numbers)


def measure(slices: Sequence[Slice]) -> Geometry:
    first = slices[0]
    between_rows, between_columns = first.pixel_spacing or (None, None)
    if first.position is None or first.orientation is None:
        return Geometry((None, between_rows, between_columns), None, None, None)
    positions = np.array([piece.position for piece in slices], np.float64)
    normal = _normal(first.orientation)
    if len(slices) == 1:
        return Geometry((None, between_rows, between_columns), positions, None, None)
    step = (positions[-1] - positions[0]) / (len(slices) - 1)
    distance = abs(float(step @ normal))
    even = positions[0] + np.arange(len(slices))[:, None] * step
    tolerance = max(_POSITION_TOLERANCE_MM, distance / 100)
    if np.abs(positions - even).max() > tolerance or not distance:
        gaps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
        flaw = (
            f"the slices are unevenly spaced, from {gaps.min():.4g} to {gaps.max():.4g} mm apart;"
            f" the widest gap follows {_label(slices[int(gaps.argmax())])}"
        )
        return Geometry((None, between_rows, between_columns), positions, None, flaw)
    affine = None
    if between_rows and between_columns:
        along_row, along_column = np.reshape(first.orientation, (2, 3))
        affine = np.eye(4)
        affine[:3] = np.column_stack(
            [step, along_column * between_rows, along_row * between_columns, positions[0]]
        )
    return Geometry(
        (distance, between_rows, between_columns), positions, affine, _tilt(step, normal)
    )


def _tilt(step: NDArray[np.float64], normal: NDArray[np.float64]) -> str | None:
    sine = float(np.linalg.norm(np.cross(step, normal)) / np.linalg.norm(step))
    if sine <= 10 * _COSINE_TOLERANCE:
        return None
    return (
        f"the slices are sheared by {np.degrees(np.arcsin(sine)):.1f} degrees, as by a tilted"
        " gantry; the affine describes that, and the spacing does not"
    )
