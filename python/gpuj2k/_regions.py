"""Cutting many patches out of many tiles in one step."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuj2k import _native
from gpuj2k._arrays import upload
from gpuj2k._engines import HOST, PROCESS
from gpuj2k._native import Order, Strided
from gpuj2k.errors import ArgumentError

COLUMNS = 8


def _pixel_bytes(name: str, array: Strided) -> int:
    if array.ndim not in (3, 4):
        raise ArgumentError(f"{name} must have the shape (N, H, W[, C]), not {array.shape}")
    if not array._view(0, array.shape[2:], array.strides[2:])._is_packed:
        raise ArgumentError(f"each row of {name} must be contiguous")
    return array.itemsize * (array.shape[3] if array.ndim == 4 else 1)


def _offsets(
    name: str, array: Strided, corners: NDArray[np.int64], sizes: NDArray[np.int64]
) -> NDArray[np.int64]:
    count, height, width = array.shape[:3]
    room = np.array([width, height]) - corners[:, 1:]
    is_outside = (corners < 0).any(1) | (corners[:, 0] >= count) | (sizes > room).any(1)
    if is_outside.any():
        raise ArgumentError(
            f"row {is_outside.argmax()} of the table reaches outside {name}, of shape {array.shape}"
        )
    steps = np.array([array.strides[0], _pixel_bytes(name, array), array.strides[1]])
    return np.asarray(corners @ steps, np.int64)


def copy_regions(source: Any, target: Any, table: ArrayLike) -> None:
    """Copies rectangles between two stacks of images, both on the host or both on one GPU.

    The stacks have the shape (N, H, W) or (N, H, W, C). Each row of the table is (source index, x,
    y, target index, x, y, width, height). The rows are done in no fixed order.
    """
    order = Order()
    to, tiles = order.borrow(target, True), order.borrow(source)
    if to._device != tiles._device:
        raise ArgumentError("source and target must both be on the host, or both on a GPU")
    pixel_bytes = _pixel_bytes("target", to)
    if (
        to.dtype != tiles.dtype
        or pixel_bytes != _pixel_bytes("source", tiles)
        or to.dtype.hasobject
    ):
        raise ArgumentError("source and target must have the same numeric dtype and channels")
    rows = np.asarray(table)
    if not rows.size:
        return
    if rows.dtype.kind not in "iu" or rows.shape[1:] != (COLUMNS,):
        raise ArgumentError(f"the table must be whole numbers in {COLUMNS} columns")
    rows = rows.astype(np.int64)
    sizes = rows[:, 6:]
    if (sizes < 0).any():
        raise ArgumentError("the table has a negative width or height")
    rectangles = np.column_stack(
        [
            _offsets("source", tiles, rows[:, :3], sizes),
            _offsets("target", to, rows[:, 3:6], sizes),
            sizes * [pixel_bytes, 1],
        ]
    ).copy(order="C")
    if to._device == HOST:
        threads = PROCESS.engine_for(HOST).threads
        _native.copy_rectangles(order, to, tiles, order.borrow(rectangles), threads)
    else:
        _native.copy_rectangles(order, to, tiles, upload(rectangles, order), 1)
