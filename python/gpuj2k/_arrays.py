"""Arrays on a GPU for those who have no array library there, and copies between any two arrays."""

import math
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpuj2k import _arguments, _native
from gpuj2k._engines import HOST, Device, device_number
from gpuj2k._native import Order, Strided
from gpuj2k.errors import ArgumentError

DLPACK_CPU, DLPACK_CUDA = 1, 2
Shape = int | Sequence[int]


class DeviceArray(Strided):
    """Samples on a GPU, for `torch.from_dlpack`, `cupy.from_dlpack`, `jax.dlpack.from_dlpack` and
    anything that reads `__cuda_array_interface__`. None of these makes a copy.

    Whatever call gave the array has ended its work, so it may be read on any stream. Indexing by
    numbers and slices gives views. It does no arithmetic.
    """

    __slots__ = ()

    @property
    def device(self) -> str:
        return f"cuda:{self._device}"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["DeviceArray"]:
        return iter(self._items())

    def __getitem__(self, key: Any) -> "DeviceArray":
        offset, shape, strides = 0, [], []
        for index, stride in zip(spell_out_index(key, self.shape), self.strides, strict=True):
            if isinstance(index, range):
                offset += index.start * stride if index else 0
                shape.append(len(index))
                strides.append(stride * index.step if len(index) > 1 else stride)
            else:
                offset += index * stride
        return self._view(offset, shape, strides)

    def __setitem__(self, key: Any, value: Any) -> None:
        order = Order()
        assign(order.borrow(self[key], True), value, order)

    def reshape(self, *shape: Any) -> "DeviceArray":
        """A view if the array is contiguous, and otherwise a copy."""
        new_shape = np.broadcast_to(False, self.shape).reshape(*shape).shape
        return (self if self._is_packed else self.copy())._view(0, new_shape, None)

    def transpose(self, *axes: Any) -> "DeviceArray":
        order = np.broadcast_to(False, range(self.ndim)).transpose(*axes).shape
        return self._view(0, [self.shape[a] for a in order], [self.strides[a] for a in order])

    def copy(self) -> "DeviceArray":
        order = Order()
        return packed_copy(order.borrow(self), order)

    def get(self) -> NDArray[Any]:
        """A copy on the host."""
        order = Order()
        return to_numpy(order.borrow(self), order)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a GPU cannot reach NumPy without a copy")
        return np.asarray(self.get(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (self.get(), self.device)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        _native.mark_as_lent(self)
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._address if self.size else 0, False),
            "strides": None if self._is_packed else self.strides,
            "stream": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._device

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if copy is False or dl_device[0] != DLPACK_CPU:
                raise BufferError(f"the array is on {self.device}, not DLPack device {dl_device}")
            return self.get().__dlpack__(max_version=max_version)
        # PyTorch ends the process on a negative stride.
        must_copy = min(self.strides, default=0) < 0
        if must_copy and copy is False:
            raise BufferError("an array with a negative stride is given only as a copy")
        is_copy = must_copy or bool(copy)
        is_versioned = max_version is not None and max_version[0] >= 1
        return _native.to_capsule(self.copy() if is_copy else self, is_versioned, is_copy)


def spell_out_index(key: Any, shape: tuple[int, ...]) -> list[int | range]:
    """A position or a range on each axis, from numbers, slices and an ellipsis as in NumPy."""
    parts = list(key) if isinstance(key, tuple) else [key]
    at = next((at for at, part in enumerate(parts) if part is ...), len(parts))
    before, after = parts[:at], parts[at + 1 :]
    spare = len(shape) - len(before) - len(after)
    if spare < 0:
        raise IndexError(f"too many indices for the shape {shape}")
    spelled: list[int | range] = []
    for axis, part in enumerate([*before, *[slice(None)] * spare, *after]):
        if isinstance(part, bool) or not (isinstance(part, slice) or hasattr(part, "__index__")):
            raise IndexError(f"an index is made of numbers, slices and one ..., not {part!r}")
        try:
            spelled.append(range(shape[axis])[part])
        except IndexError:
            raise IndexError(
                f"index {part} is outside axis {axis}, of size {shape[axis]}"
            ) from None
    return spelled


def new_array(shape: Sequence[int], dtype: np.dtype[Any], device: int) -> Any:
    if device == HOST:
        return np.empty(shape, dtype)
    if dtype.kind not in "biuf" or dtype.itemsize > 8 or not dtype.isnative:
        raise ArgumentError(f"an array on a GPU cannot have the dtype {dtype}")
    return _native.allocate_on_device(DeviceArray, shape, dtype, device)


def packed_copy(array: Strided, order: Order) -> DeviceArray:
    copy: DeviceArray = new_array(array.shape, array.dtype, array._device)
    _native.copy_on_device(order, copy, array)
    return copy


def to_numpy(array: Strided, order: Order) -> NDArray[Any]:
    """The same memory if it is on the host, and otherwise a copy."""
    if array._device == HOST:
        interface = {
            "version": 3,
            "shape": array.shape,
            "typestr": array.dtype.str,
            "data": (array._address, False),
            "strides": array.strides,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
    copy = np.empty(array.shape, array.dtype)
    source = array if array._is_packed else packed_copy(array, order)
    _native.transfer(order, order.borrow(copy), source)
    return copy


def upload(values: NDArray[Any], order: Order) -> DeviceArray:
    values = np.asarray(values, values.dtype.newbyteorder("="), order="C")
    array: DeviceArray = new_array(values.shape, values.dtype, order.device)
    _native.transfer(order, array, order.borrow(values))
    return array


def is_on_device(value: Any) -> bool:
    if hasattr(value, "__dlpack_device__"):
        return bool(value.__dlpack_device__()[0] == DLPACK_CUDA)
    return hasattr(value, "__cuda_array_interface__")


def may_overlap(first: Strided, second: Strided) -> bool:
    def span(array: Strided) -> tuple[int, int]:
        reaches = [(n - 1) * step for n, step in zip(array.shape, array.strides, strict=True)]
        low, high = sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches)
        return array._address + low, array._address + high + array.itemsize

    (first_start, first_end), (second_start, second_end) = span(first), span(second)
    return first_start < second_end and second_start < first_end


def _broadcast(source: Strided, shape: tuple[int, ...]) -> Strided:
    if np.broadcast_shapes(source.shape, shape) != shape:
        raise ArgumentError(f"the shape {source.shape} does not broadcast to {shape}")
    strides = [0 if n == 1 else step for n, step in zip(source.shape, source.strides, strict=True)]
    return source._view(0, shape, [0] * (len(shape) - source.ndim) + strides)


def assign(to: Strided, value: Any, order: Order) -> None:
    """`to[...] = value`, for an array that the order has borrowed."""
    if to._device == HOST:
        to_numpy(to, order)[...] = asarray(value) if is_on_device(value) else value
        return
    if is_on_device(value):
        source = order.borrow(value)
        if source.dtype != to.dtype:
            raise TypeError(f"a copy on a GPU cannot turn {source.dtype} into {to.dtype}")
        if may_overlap(source, to):
            source = packed_copy(source, order)
    else:
        values = np.asarray(value, to.dtype, order="C")
        if values.shape == to.shape and to._is_packed:
            _native.transfer(order, to, order.borrow(values))
            return
        source = upload(values, order)
    _native.copy_on_device(order, to, _broadcast(source, to.shape))


def _extent(name: str, value: Any) -> int:
    return _arguments.whole(name, value, 0, 2**62)


def empty(shape: Shape, dtype: DTypeLike, device: Device = None) -> Any:
    """A new array whose values are not set: NumPy's, or a `DeviceArray` if a GPU is named."""
    extents = () if shape in ((), []) else _arguments.several("shape", shape, _extent)
    return new_array(extents, _arguments.plain_dtype(dtype), device_number(device))


def full(shape: Shape, value: ArrayLike, dtype: DTypeLike, device: Device = None) -> Any:
    """The same, filled with a number or with anything that broadcasts, such as a colour."""
    array = empty(shape, dtype, device)
    array[...] = value
    return array


def asarray(array: Any, device: Device = None) -> Any:
    """Any library's array as NumPy's, or as a `DeviceArray` if a GPU is named. It is copied unless
    it is of that kind already."""
    number = device_number(device)
    order = Order()
    if not is_on_device(array):
        values = np.asarray(array)
        order.enter(number)
        return values if number == HOST else upload(values, order)
    if isinstance(array, DeviceArray) and array._device == number:
        return array
    source = order.borrow(array)
    if source._device == number:
        return packed_copy(source, order)
    return asarray(to_numpy(source, order), device)
