"""How far two images differ, and summed-area tables."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from gpuj2k import _arguments, _native
from gpuj2k._arguments import Layout
from gpuj2k._arrays import new_array
from gpuj2k._engines import HOST, EngineSource, engine_of
from gpuj2k._native import Order
from gpuj2k._samples import Samples, depth, for_each_channel, plain_samples
from gpuj2k.errors import ArgumentError


@dataclass(frozen=True)
class Difference:
    """`psnr` is in dB, and infinite if the images are identical. `ssim` has a uniform 7x7 window,
    and is NaN for a smaller image. `channels` has the same figures for each channel."""

    max_error: int
    mean_squared_error: float
    psnr: float
    ssim: float
    channels: tuple["Difference", ...] = ()

    @property
    def identical(self) -> bool:
        return self.max_error == 0


class CompareOptions(TypedDict, total=False):
    bits: int | None
    layout: Layout
    map: Any


def compare(
    a: Any,
    b: Any,
    *,
    bits: int | None = None,
    layout: Layout = "HWC",
    map: Any = None,
    codec: EngineSource | None = None,
) -> Difference:
    """Measures two arrays of integers, or `Planes`, where they lie. They have one shape.

    bits    the depth, which gives the peak for PSNR and SSIM; by default as for `encode`
    map     an array of that shape, which receives |a - b|, clipped to its type
    """
    channels_first = _arguments.word("layout", layout, _arguments.LAYOUTS)
    order = Order()
    pictures = []
    for image in (a, b):
        samples = Samples(image, channels_first, order)
        if samples.has_floats:
            raise TypeError("only integers can be compared, not floats")
        depths = samples.own_bits() if bits is None else [depth("bits", bits)]
        samples.picture.set_bits(for_each_channel("bits", depths, samples.count))
        pictures.append(samples.picture)
    place = None if map is None else order.borrow(map, True)
    overall, *channels = _native.compare(
        engine_of(codec, order.device), order, pictures[0], pictures[1], place, channels_first
    )
    return Difference(*overall, tuple(Difference(*channel) for channel in channels))


@contextlib.contextmanager
def current_device(device: int) -> Iterator[None]:
    """For the library's calls that take no codec, and work on the thread's current GPU."""
    previous = HOST if device == HOST else _native.switch_device(device)
    try:
        yield
    finally:
        if previous != HOST:
            _native.switch_device(previous)


def integral(image: Any, *, codec: EngineSource | None = None) -> Any:
    """The exact summed-area table of one channel of integers, as int64, where the image lies."""
    order = Order()
    samples, _ = plain_samples(image, order)
    if samples.dtype.kind == "f":
        raise TypeError(f"the image must be of integers, not {samples.dtype}")
    if samples.ndim != 2:
        raise ArgumentError(f"the image must have two axes, not the shape {samples.shape}")
    table = new_array(samples.shape, np.dtype(np.int64), samples._device)
    engine = engine_of(codec, HOST) if samples._device == HOST else None
    with current_device(samples._device):
        _native.integral(engine, order, samples, order.borrow(table))
    return table
