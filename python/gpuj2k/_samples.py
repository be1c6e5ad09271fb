"""Arrays and planes of samples, as the library takes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuj2k import _arguments, _native
from gpuj2k._arguments import Size
from gpuj2k._arrays import packed_copy, to_numpy
from gpuj2k._engines import HOST
from gpuj2k._native import Order, Strided
from gpuj2k._planes import Planes
from gpuj2k.errors import ArgumentError

MOST_BITS = 32
LEAST_BITS_OF_32 = 17  # fewer would decode to a smaller type than was encoded
MOST_SUBSAMPLING = 255
SIGNED, EXACT = 1, 2  # gpuj2k_channel_flags


def plain_samples(image: Any, order: Order) -> tuple[Strided, bool]:
    """The array, copied only if the library cannot read it in place, and whether it was boolean."""
    if type(image) is not np.ndarray and isinstance(image, np.ndarray) and hasattr(image, "mask"):
        raise TypeError(
            "a masked array would lose its mask; give its filled(value) with nodata=value"
        )
    array = order.borrow(image)
    dtype = array.dtype
    if dtype.kind not in "iubf" or dtype.itemsize > 4:
        raise TypeError(
            f"samples must be floats or integers of up to 32 bits, not {dtype};"
            " convert the array first"
        )
    if dtype.kind == "b" or not dtype.isnative:
        plain = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
        return order.borrow(to_numpy(array, order).astype(plain)), dtype.kind == "b"
    if array._suits_library:
        return array, False
    if array._device == HOST:
        return order.borrow(to_numpy(array, order).copy()), False
    return packed_copy(array, order), False


def bits_for_values(values: NDArray[Any]) -> int:
    lowest, highest = int(values.min()), int(values.max())
    return max(highest, ~lowest, 0).bit_length() + (values.dtype.kind == "i")


def depth(name: str, value: Any) -> int:
    return _arguments.whole(name, value, 1, MOST_BITS)


def for_each_channel(name: str, values: Sequence[Any], count: int) -> list[Any]:
    _native.check_count_of_values(name, len(values), count)
    return list(values) * (count // len(values))


def _step_for(extent: int, full: int) -> int:
    step = -(-full // extent)
    if -(-full // step) != extent:
        raise ArgumentError(f"no subsampling makes {extent} samples of {full}; state it")
    return step


class Samples:
    """One image that has been borrowed, with a native picture that points at it."""

    __slots__ = (
        "arrays",
        "channels_first",
        "count",
        "is_boolean",
        "order",
        "picture",
        "planes",
        "size",
    )

    def __init__(self, image: Any, channels_first: bool, order: Order) -> None:
        self.picture, self.order, self.channels_first = _native.Picture(), order, channels_first
        self.planes = image if isinstance(image, Planes) else None
        if self.planes is not None:
            self.take_planes(self.planes)
            return
        array, self.is_boolean = plain_samples(image, order)
        self.arrays = [array]
        width, height, self.count = self.picture.set_array(array, channels_first)
        self.size: Size = width, height

    def take_planes(self, planes: Planes) -> None:
        self.arrays = [plain_samples(array, self.order)[0] for array in planes]
        self.count, self.is_boolean = len(self.arrays), False
        shapes = [array.shape for array in self.arrays]
        if not shapes or any(len(shape) != 2 or 0 in shape for shape in shapes):
            raise ArgumentError("there must be some planes, each with two axes and some samples")
        largest = max(shape[1] for shape in shapes), max(shape[0] for shape in shapes)
        self.size = width, height = _arguments.size("size", planes.size or largest)
        steps = planes.subsampling or [
            (_step_for(w, width), _step_for(h, height)) for h, w in shapes
        ]
        steps = [_arguments.size("subsampling", step, MOST_SUBSAMPLING) for step in steps]
        self.picture.set_planes(
            self.arrays, for_each_channel("subsampling", steps, self.count), self.size
        )

    def dtypes(self) -> list[np.dtype[Any]]:
        """One for each channel."""
        return for_each_channel("arrays", [array.dtype for array in self.arrays], self.count)

    def own_bits(self) -> Sequence[int]:
        """The depths when none is stated: all the bits of each type, or for 32 what is needed."""
        if self.planes is not None and self.planes.bits is not None:
            return _arguments.several("bits", self.planes.bits, depth)
        return [1] if self.is_boolean else [self.bits_of(array) for array in self.arrays]

    def bits_of(self, array: Strided) -> int:
        if array.itemsize < 4 or array.dtype.kind == "f":
            return 8 * array.itemsize
        return max(bits_for_values(to_numpy(array, self.order)), LEAST_BITS_OF_32)

    def total_bits(self, bits: list[int]) -> int:
        if self.planes is None:
            return self.size[0] * self.size[1] * sum(bits)
        return sum(
            a.shape[0] * a.shape[1] * each for a, each in zip(self.arrays, bits, strict=True)
        )

    @property
    def has_floats(self) -> bool:
        return any(array.dtype.kind == "f" for array in self.arrays)

    def has_bits_of(self, other: "Samples") -> bool:
        """Which == cannot tell of a NaN, or of the two zeros."""
        return all(
            to_numpy(ours, self.order).tobytes() == to_numpy(theirs, other.order).tobytes()
            for ours, theirs in zip(self.arrays, other.arrays, strict=True)
        )

    def on_host(self) -> NDArray[Any]:
        """The one array, with the axes y, x and channel."""
        values = to_numpy(self.arrays[0], self.order)
        if values.ndim == 2:
            return values[:, :, None]
        return values.transpose(1, 2, 0) if self.channels_first else values
