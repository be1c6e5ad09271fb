"""What the Image Pixel module (PS3.3 section C.7.6.3) says of a frame's samples."""

from typing import Any, NamedTuple

import numpy as np
from pydicom import Dataset

from gpuj2k.dicom.header import Header
from gpuj2k.errors import CorruptError, UnsupportedError

_SAMPLES_PER_PIXEL = {
    "MONOCHROME1": 1,
    "MONOCHROME2": 1,
    "PALETTE COLOR": 1,
    "RGB": 3,
    "YBR_FULL": 3,
    "YBR_FULL_422": 3,
    "YBR_ICT": 3,
    "YBR_RCT": 3,
}
_CELL_BITS = (1, 8, 16, 32)


class Layout(NamedTuple):
    rows: int
    columns: int
    samples_per_pixel: int
    photometric_interpretation: str
    bits_allocated: int
    bits_stored: int
    pixel_representation: int

    @property
    def shape(self) -> tuple[int, ...]:
        size = (self.rows, self.columns)
        return size if self.samples_per_pixel == 1 else (*size, self.samples_per_pixel)

    @property
    def is_signed(self) -> bool:
        return self.pixel_representation == 1 and self.bits_allocated > 1

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{'i' if self.is_signed else 'u'}{max(self.bits_allocated // 8, 1)}")

    @property
    def samples(self) -> int:
        return self.rows * self.columns * self.samples_per_pixel

    @property
    def is_luma_and_chroma(self) -> bool:
        """Whether decoded samples are Y'CbCr. Decoding undoes YBR_RCT and YBR_ICT."""
        return self.photometric_interpretation in ("YBR_FULL", "YBR_FULL_422")

    def holds(self, lowest: float, highest: float) -> bool:
        """Whether values in this range fit in Bits Stored."""
        least = -(1 << self.bits_stored - 1) if self.is_signed else 0
        return least <= lowest and highest < least + (1 << self.bits_stored)


def _number(header: Header | Dataset, keyword: str) -> int:
    value = header.get(keyword)
    if not isinstance(value, int):
        raise CorruptError(f"it has pixels, but no valid {keyword}")
    return value


def read_layout(header: Header | Dataset) -> Layout:
    layout = Layout(
        _number(header, "Rows"),
        _number(header, "Columns"),
        _number(header, "SamplesPerPixel"),
        str(header.get("PhotometricInterpretation")).strip(),
        _number(header, "BitsAllocated"),
        _number(header, "BitsStored"),
        _number(header, "PixelRepresentation"),
    )
    colour = layout.photometric_interpretation
    if colour not in _SAMPLES_PER_PIXEL:
        raise UnsupportedError(f"Photometric Interpretation {colour} is not supported")
    if layout.samples_per_pixel != _SAMPLES_PER_PIXEL[colour]:
        raise CorruptError(f"it is {colour}, with {layout.samples_per_pixel} Samples per Pixel")
    if layout.bits_allocated not in _CELL_BITS:
        raise UnsupportedError(f"Bits Allocated is {layout.bits_allocated}, not 1, 8, 16 or 32")
    if not 1 <= layout.bits_stored <= layout.bits_allocated:
        raise CorruptError(
            f"Bits Stored is {layout.bits_stored}, and Bits Allocated {layout.bits_allocated}"
        )
    if layout.pixel_representation not in (0, 1):
        raise CorruptError(f"Pixel Representation is {layout.pixel_representation}")
    if not layout.samples:
        raise CorruptError(f"it has {layout.rows} Rows and {layout.columns} Columns")
    return layout


def count_frames(header: Header) -> int:
    count = header.get("NumberOfFrames") or 1
    if not isinstance(count, int) or count < 0:
        raise CorruptError(f"Number of Frames is {count}")
    return int(count)
