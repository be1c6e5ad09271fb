"""The codec for numcodecs, and so for zarr's format 2."""

from typing import Any, Unpack

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_ndarray, ndarray_copy

from gpuj2k import _arguments
from gpuj2k._image import open
from gpuj2k.errors import ArgumentError, CorruptError
from gpuj2k.zarr._chunks import ChunkOptions, check_dtype, checked_options, encode_chunk

# A codec of numcodecs must give back the very bytes, but is not told their type. So a chunk whose
# type is not the one that it decodes to names it in a comment.
_DTYPE_COMMENT = "gpuj2k dtype: "
_NAMED_DTYPES = {
    _DTYPE_COMMENT + dtype.str: dtype
    for dtype in (
        np.dtype(order + name) for order in "<>" for name in "b1 i1 u1 i2 u2 i4 u4 f2 f4".split()
    )
}


class Gpuj2k(Codec):  # type: ignore[misc]  # numcodecs has no types
    """Takes the coding keywords of `gpuj2k.encode`, and `bits`. By default it is lossless."""

    codec_id = "gpuj2k"

    def __init__(self, **options: Unpack[ChunkOptions]) -> None:
        self._options = checked_options("Gpuj2k", options)
        if "comment" in self._options:
            raise ArgumentError("this codec needs the comment for itself")

    def get_config(self) -> dict[str, Any]:
        return {"id": self.codec_id, **self._options}

    def __repr__(self) -> str:
        return f"Gpuj2k({', '.join(f'{key}={value!r}' for key, value in self._options.items())})"

    def encode(self, buf: Any) -> bytes:
        chunk = ensure_ndarray(buf)
        check_dtype(chunk.dtype)
        if not chunk.flags.c_contiguous and chunk.flags.f_contiguous:
            chunk = chunk.T
        bits = self._options.get("bits", 8 * chunk.itemsize)
        is_plain_float = chunk.dtype.kind == "f" and chunk.dtype.isnative
        if is_plain_float or chunk.dtype == _arguments.smallest_dtype(
            bits, chunk.dtype.kind == "i"
        ):
            return encode_chunk(chunk, self._options)
        return encode_chunk(chunk, self._options | {"comment": _DTYPE_COMMENT + chunk.dtype.str})

    def decode(self, buf: Any, out: Any = None) -> Any:
        with open(buf) as image:
            samples = image.decode().reshape(-1)
            for comment in image.comments:
                if isinstance(comment, str) and comment in _NAMED_DTYPES:
                    samples = samples.astype(_NAMED_DTYPES[comment])
        if out is not None and ensure_ndarray(out).nbytes != samples.nbytes:
            raise CorruptError(
                f"the chunk holds {samples.nbytes} bytes, not {ensure_ndarray(out).nbytes}"
            )
        return ndarray_copy(samples, out)
