"""A series, or a multi-frame file, as one array."""

import copy
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.processing import apply_modality_lut, convert_color_space

import gpuj2k
from gpuj2k.dicom import geometry, native, streams
from gpuj2k.dicom.folders import header_of, headers_in
from gpuj2k.dicom.geometry import Slice
from gpuj2k.dicom.header import HeaderReader, Reading
from gpuj2k.dicom.instance import find_instance, has_pixels
from gpuj2k.dicom.layout import Layout
from gpuj2k.dicom.streams import Traits
from gpuj2k.errors import ArgumentError, UnsupportedError

Path = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Volume:
    """Slices and where they lie. NumPy, PyTorch and CuPy take it as they would its array."""

    array: Any = field(repr=False)
    """NumPy's or a DeviceArray: slices x rows x columns, and x 3 for colour, which is RGB."""
    spacing: tuple[float | None, float | None, float | None]
    """Millimetres along each axis of the array. None where that is unknown, or uneven."""
    positions: NDArray[np.float64] | None = field(repr=False)
    """Of each slice's first pixel, in the patient's coordinates (LPS)."""
    affine: NDArray[np.float64] | None = field(repr=False)
    """Takes (slice, row, column, 1) to those coordinates, if the slices are evenly spaced."""
    sources: list[tuple[str, int]] = field(repr=False)
    """The path and frame number of each slice."""
    photometric_interpretation: str

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.array.dtype
        return dtype

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, key: Any) -> Any:
        return self.array[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        samples = np.asarray(self.array, dtype)
        return samples.copy() if copy else samples

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> Any:
        return self.array.__cuda_array_interface__


def read_volume(
    paths: Path | Iterable[Path],
    *,
    device: Any = None,
    rescale: bool = False,
    order: Literal["spatial", "instance"] = "spatial",
    codec: gpuj2k.Codec | None = None,
) -> Volume:
    """Reads the files of one series, a folder of them, or a multi-frame file.

    `rescale` gives float32 in real units, such as Hounsfield's. `order="instance"` goes by Instance
    Number and frame, for images that have no position or that share one.
    """
    if order not in ("spatial", "instance"):
        raise ArgumentError(f'order must be "spatial" or "instance", not {order!r}')
    slices = list(_find_slices([paths] if isinstance(paths, str | os.PathLike) else paths))
    if not slices:
        raise ArgumentError("there is no DICOM image among the paths, nor directly in a folder")
    geometry.check_one_stack(slices)
    with Reading():
        sort = geometry.in_spatial_order if order == "spatial" else geometry.in_instance_order
        slices = sort(slices)
        measured = geometry.measure(slices)
    layout = slices[0].instance.layout
    array = gpuj2k.empty(
        (len(slices), *layout.shape), np.float32 if rescale else layout.dtype, device=device
    )
    _fill(array, slices, rescale, codec or gpuj2k.default_codec())
    if measured.flaw:
        warnings.warn(gpuj2k.ImageWarning(measured.flaw), stacklevel=2)
    return Volume(
        array,
        measured.spacing,
        measured.positions,
        measured.affine,
        [(piece.name, piece.frame) for piece in slices],
        "RGB" if layout.samples_per_pixel == 3 else layout.photometric_interpretation,
    )


def _find_slices(paths: Iterable[Path]) -> Iterator[Slice]:
    reader = HeaderReader()
    for path in map(os.fsdecode, paths):
        is_folder = os.path.isdir(path)
        for name, file, header in (headers_in if is_folder else header_of)(path, reader):
            with Reading(name):
                if has_pixels(header):
                    yield from geometry.slices_of(name, find_instance(file, header, name))
                elif not is_folder:
                    raise UnsupportedError("it has no pixels")


def _fill(array: Any, slices: Sequence[Slice], rescale: bool, codec: gpuj2k.Codec) -> None:
    """Decodes into the array in one batch. Slices that need more than that go by the host."""
    coded = {i: s.instance.stream(s.frame) for i, s in enumerate(slices) if s.instance.is_coded}
    images = dict(zip(coded, codec.open(list(coded.values()), errors="return"), strict=True))
    direct: list[int] = []
    by_host: dict[int, Traits] = {}
    for index, image in images.items():
        instance = slices[index].instance
        with Reading(slices[index].name):
            traits = streams.read_traits(image, instance.layout)
            streams.check_colour(traits, instance.layout)
        if (
            traits.is_luma_and_chroma
            or streams.sign_is_in_doubt(traits, instance.layout)
            or (rescale and instance.header.get("ModalityLUTSequence"))
        ):
            by_host[index] = traits
        else:
            direct.append(index)

    def decode(indices: list[int], out: Any, is_rescaled: bool) -> None:
        views = [_view(slices[index], is_rescaled) for index in indices]
        try:
            codec.decode([images[index] for index in indices], views=views, out=out)
        except gpuj2k.Error as error:
            with Reading(None if error.index is None else slices[indices[error.index]].name):
                raise

    if direct:
        decode(direct, array if len(direct) == len(slices) else [array[i] for i in direct], rescale)
    if by_host:
        layout = slices[0].instance.layout
        decoded = np.empty((len(by_host), *layout.shape), layout.dtype)
        decode(list(by_host), decoded, False)
        for (index, traits), samples in zip(by_host.items(), decoded, strict=True):
            with Reading(slices[index].name):
                streams.check_sign(samples, traits, slices[index].instance.layout)
                array[index] = _finish(slices[index], samples, traits.is_luma_and_chroma, rescale)
    for index, piece in enumerate(slices):
        if index not in coded:
            with Reading(piece.name):
                layout = piece.instance.layout
                [cells] = native.read_cells(piece.instance, piece.frame, 1)
                samples = native.values_of_cells(cells, layout)
                array[index] = _finish(piece, samples, layout.is_luma_and_chroma, rescale)


def _view(piece: Slice, rescale: bool) -> gpuj2k.View:
    scaling = (piece.slope, piece.intercept) if rescale else (None, None)
    return _shared_view(piece.instance.layout, *scaling)


@lru_cache(maxsize=64)
def _shared_view(layout: Layout, scale: float | None, offset: float | None) -> gpuj2k.View:
    return gpuj2k.View(**streams.view_of(layout), scale=scale, offset=offset)


def _finish(
    piece: Slice, samples: NDArray[Any], is_luma_and_chroma: bool, rescale: bool
) -> NDArray[Any]:
    header, layout = piece.instance.header, piece.instance.layout
    if is_luma_and_chroma:
        if layout.dtype != np.uint8 or layout.bits_stored != 8:
            raise UnsupportedError("DICOM defines Y'CbCr only for unsigned samples of 8 bits")
        samples = convert_color_space(samples, "YBR_FULL", "RGB")
    if not rescale:
        return samples
    if tables := header.get("ModalityLUTSequence"):
        holder = Dataset()
        holder.PixelRepresentation = layout.pixel_representation
        holder.ModalityLUTSequence = copy.deepcopy(tables)
        holder.set_original_encoding(False, header.syntax.is_little_endian)
        return apply_modality_lut(samples.astype(np.int64), holder).astype(np.float32)
    return samples.astype(np.float32) * np.float32(piece.slope) + np.float32(piece.intercept)
