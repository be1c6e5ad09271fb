"""The wavelet transforms of JPEG 2000 on their own, for arrays on the host or a GPU.

The 5/3 works on int32 and is reversible. The 9/7 works on float32. Coefficients come as an array of
the image's shape, which holds the bands one after the other; `bands` gives them as views.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from gpuj2k import _arguments, _native
from gpuj2k._arrays import new_array, packed_copy, to_numpy
from gpuj2k._compare import current_device
from gpuj2k._engines import HOST, EngineSource, engine_of
from gpuj2k._native import Order, Strided
from gpuj2k._view import MOST_LEVELS
from gpuj2k.errors import ArgumentError

__all__ = ["Band", "bands", "forward", "inverse"]

Wavelet = Literal["5/3", "9/7"]
_DTYPES: dict[str, np.dtype[Any]] = {"5/3": np.dtype(np.int32), "9/7": np.dtype(np.float32)}


class Band(NamedTuple):
    level: int  # 1 is the finest
    name: Literal["LL", "HL", "LH", "HH"]
    coefficients: Any


def _packed_input(array: Strided, dtype: np.dtype[Any], order: Order) -> Strided:
    if array.ndim != 2:
        raise ArgumentError(f"the array must have two axes, not the shape {array.shape}")
    _arguments.size("the array", array.shape[::-1])
    if array._device != HOST:
        if array.dtype != dtype:
            raise TypeError(f"on a GPU, this wavelet takes {dtype}, not {array.dtype}")
        return array if array._is_packed else packed_copy(array, order)
    if not np.can_cast(array.dtype, dtype, "same_kind" if dtype.kind == "f" else "safe"):
        raise TypeError(f"this wavelet works on {dtype}, which cannot hold {array.dtype}")
    return order.borrow(np.require(to_numpy(array, order), dtype, ["C", "A"]))


def _transform(
    values: Any,
    levels: int,
    wavelet: Any,
    origin: Any,
    codec: EngineSource | None,
    is_forward: bool,
) -> Any:
    levels = _arguments.whole("levels", levels, 0, MOST_LEVELS)
    corner = _arguments.point("origin", origin)
    order = Order()
    array = order.borrow(values)
    usual = "9/7" if array.dtype.kind == "f" else "5/3"
    source = _packed_input(array, _arguments.word("wavelet", wavelet or usual, _DTYPES), order)
    height, width = source.shape
    result = new_array(source.shape, source.dtype, source._device)
    scratch_bytes = max(_native.wavelet_scratch_bytes(width, height, levels), 1)
    scratch = order.borrow(new_array([scratch_bytes], np.dtype(np.uint8), source._device))
    engine = engine_of(codec, HOST) if source._device == HOST else None
    with current_device(source._device):
        _native.wavelet(
            engine, order, source, order.borrow(result), scratch, levels, corner, is_forward
        )
    return result


def forward(
    image: Any,
    levels: int = 5,
    *,
    wavelet: Wavelet | None = None,
    origin: tuple[int, int] = (0, 0),
    codec: EngineSource | None = None,
) -> Any:
    """The coefficients of an array of two axes, by default with the 5/3 for integers and the 9/7
    for floats. `origin` gives the first sample's (x, y); even positions are low-pass."""
    return _transform(image, levels, wavelet, origin, codec, True)


def inverse(
    coefficients: Any,
    levels: int = 5,
    *,
    wavelet: Wavelet | None = None,
    origin: tuple[int, int] = (0, 0),
    codec: EngineSource | None = None,
) -> Any:
    """The image that `forward` turns into these coefficients."""
    return _transform(coefficients, levels, wavelet, origin, codec, False)


def _extent(start: int, size: int, level: int, is_high: bool) -> int:
    """T.800 equation B-15."""
    shift = 1 << level - 1 if is_high else 0
    return -((shift - start - size) >> level) + ((shift - start) >> level)


def bands(coefficients: Any, levels: int = 5, *, origin: tuple[int, int] = (0, 0)) -> list[Band]:
    """Views of the bands: the deepest LL, then HL, LH and HH from the deepest level outwards."""
    levels = _arguments.whole("levels", levels, 0, MOST_LEVELS)
    x, y = _arguments.point("origin", origin)
    height, width = _arguments.parts("coefficients", tuple(coefficients.shape), ("height", "width"))
    names: list[tuple[int, Any]] = [(levels, "LL")]
    names += [(level, name) for level in range(levels, 0, -1) for name in ("HL", "LH", "HH")]
    flat, start, found = coefficients.reshape(-1), 0, []
    for level, name in names:
        across = _extent(x, width, level, name[0] == "H")
        down = _extent(y, height, level, name[1] == "H")
        found.append(Band(level, name, flat[start : start + across * down].reshape(down, across)))
        start += across * down
    return found
