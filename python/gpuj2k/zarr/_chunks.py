"""How a chunk of any shape becomes one image.

Axes of size 1 are passed over. Of three or more that remain, a last one of up to four is the
channels. The two before are a plane, and the planes lie one below the other, each in a tile of its
own, so that none bleeds into the next. The image's samples in C order are thus the chunk's.
"""

import json
import math
from typing import Any

import numpy as np

from gpuj2k import _arguments
from gpuj2k._coding import CodingOptions
from gpuj2k._encode import encode
from gpuj2k._preset_files import with_preset_file
from gpuj2k._recipe import Recipe
from gpuj2k.errors import ArgumentError

MOST_CHANNELS = 4
MOST_TILES = 65535  # T.800 table A.5


class ChunkOptions(CodingOptions, total=False):
    bits: int | None


_KEYWORDS = frozenset(ChunkOptions.__annotations__)


def checked_options(name: str, options: ChunkOptions) -> dict[str, Any]:
    """As they will come back from an array's metadata."""
    _arguments.check_keywords(name, options, _KEYWORDS)
    given = {key: _arguments.listed(value) for key, value in options.items() if value is not None}
    given = with_preset_file(given)  # which readers of the array will not have
    _arguments.check_keywords(name, given, _KEYWORDS)
    if Recipe({"boxed": False, **given}).coding.is_cinema:
        raise ArgumentError("a cinema frame is 12-bit X'Y'Z', so it would not give a chunk back")
    plain: dict[str, Any] = json.loads(json.dumps(given))
    return plain


def check_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf" or dtype.itemsize > 4:
        raise ArgumentError(f"JPEG 2000 holds floats and integers of up to 32 bits, not {dtype}")


def image_shape(chunk_shape: tuple[int, ...]) -> tuple[int, tuple[int, int, int]]:
    """The height of one plane, and the image's height, width and channels."""
    axes = [extent for extent in chunk_shape if extent != 1]
    channels = axes.pop() if len(axes) > 2 and axes[-1] <= MOST_CHANNELS else 1
    *planes, height, width = [1, 1, *axes]
    return height, (math.prod(planes) * height, width, channels)


def encode_chunk(chunk: Any, options: dict[str, Any]) -> bytes:
    plane_height, shape = image_shape(tuple(chunk.shape))
    usual: dict[str, Any] = {"boxed": False}
    if 1 < shape[0] // plane_height <= MOST_TILES:
        usual["tile"] = shape[1], plane_height
    data: bytes = encode(chunk.reshape(shape), layout="HWC", **usual | options)
    return data
