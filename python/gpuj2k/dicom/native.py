"""Uncompressed frames (PS3.5 section 8.1.1): from their bytes to samples, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.pixels.utils import expand_ybr422

from gpuj2k.dicom.instance import Instance, native_bits, native_size
from gpuj2k.dicom.layout import Layout
from gpuj2k.errors import CorruptError, UnsupportedError


def read_cells(instance: Instance, first: int, count: int) -> NDArray[Any]:
    """Some frames, interleaved, with whatever their cells hold above Bits Stored."""
    layout, header = instance.layout, instance.header
    if header.get("HighBit") not in (None, layout.bits_stored - 1):
        raise UnsupportedError(
            f"High Bit is {header.get('HighBit')}, though Bits Stored is {layout.bits_stored}"
        )
    if layout.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
        raise CorruptError(f"it is {layout.photometric_interpretation}, yet uncompressed")
    first_bit, bit_count = first * native_bits(layout), count * native_bits(layout)
    data = _read_little_endian(instance, first_bit // 8, -(-(first_bit + bit_count) // 8))
    if layout.bits_allocated == 1:
        data = np.unpackbits(data, bitorder="little")[first_bit % 8 :][:bit_count]
    if layout.photometric_interpretation == "YBR_FULL_422":
        if layout.columns % 2:
            raise CorruptError("it is YBR_FULL_422, with an odd number of Columns")
        data = np.frombuffer(expand_ybr422(data.tobytes(), layout.bits_allocated), np.uint8)
    elif layout.samples_per_pixel > 1 and header.get("PlanarConfiguration") == 1:
        planes = data.view(layout.dtype).reshape(count, -1, layout.rows, layout.columns)
        return planes.transpose(0, 2, 3, 1)
    return data.view(layout.dtype).reshape(count, *layout.shape)


def _read_little_endian(instance: Instance, start: int, stop: int) -> NDArray[np.uint8]:
    element = instance.header.pixel_element
    assert element is not None
    word = 1
    if not instance.header.syntax.is_little_endian:
        word = max(instance.layout.dtype.itemsize, 2 if element.vr == "OW" else 1)
    lead = start % word
    data = instance.read(element.value_offset + start - lead, lead + stop - start + -stop % word)
    words = np.frombuffer(data, f">u{word}").astype(f"<u{word}", copy=False)
    return words.view(np.uint8)[lead:][: stop - start]


def values_of_cells(cells: NDArray[Any], layout: Layout) -> NDArray[Any]:
    """Drops the bits above Bits Stored, which are no part of a sample."""
    spare = layout.dtype.itemsize * 8 - layout.bits_stored
    if not spare or layout.holds(int(cells.min()), int(cells.max())):
        return cells
    values: NDArray[Any] = (cells << spare) >> spare
    return values


def values_to_keep(cells: NDArray[Any], layout: Layout) -> NDArray[Any]:
    """The same, but only if those bits say nothing: they are zeros, or copies of the sign."""
    values = values_of_cells(cells, layout)
    if values is not cells and ((cells != values) & (cells >> layout.bits_stored != 0)).any():
        raise UnsupportedError(
            f"it has data above its {layout.bits_stored} Bits Stored, such as an overlay, which"
            " coding would lose"
        )
    return values


def check_no_surplus(instance: Instance) -> None:
    [[whole]] = instance.extents
    needed = native_size(instance.layout, instance.frame_count)
    surplus = whole.size - needed
    if surplus > 1 and any(instance.read(whole.offset + needed, surplus)):
        raise UnsupportedError(
            f"Pixel Data has {surplus} bytes more than its frames need, which would be lost"
        )


def pack(samples: NDArray[Any], layout: Layout) -> bytes:
    """Frames of one bit follow each other with no padding, so give them in eights."""
    if layout.bits_allocated == 1:
        return np.packbits(samples, axis=None, bitorder="little").tobytes()
    return samples.tobytes()


def value_representation(layout: Layout) -> str:
    return "OW" if layout.bits_allocated > 8 else "OB"
