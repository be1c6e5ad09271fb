"""The serializer for zarr's format 3."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any, Self, Unpack

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from gpuj2k._decode import decode
from gpuj2k.zarr._chunks import (
    ChunkOptions,
    check_dtype,
    checked_options,
    encode_chunk,
    image_shape,
)


@dataclass(frozen=True, repr=False)
class Gpuj2kCodec(ArrayBytesCodec):
    """Takes the coding keywords of `gpuj2k.encode`, and `bits`. By default it is lossless.

    zarr sends chunks one by one. Each goes to a thread, and the process's codec joins those that
    are in flight into batches. With zarr's GPU buffers, chunks are decoded straight into them.
    """

    is_fixed_size = False
    _configuration: str  # as JSON, since a codec must be hashable

    def __init__(self, **options: Unpack[ChunkOptions]) -> None:
        text = json.dumps(checked_options("Gpuj2kCodec", options), sort_keys=True)
        object.__setattr__(self, "_configuration", text)

    @property
    def options(self) -> dict[str, Any]:
        return dict(json.loads(self._configuration))

    def __repr__(self) -> str:
        return (
            f"Gpuj2kCodec({', '.join(f'{key}={value!r}' for key, value in self.options.items())})"
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "gpuj2k", "configuration": self.options}

    def validate(self, *, shape: tuple[int, ...], dtype: Any, chunk_grid: Any) -> None:
        check_dtype(dtype.to_native_dtype())

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of JPEG 2000 depends on the samples")

    def _decode_chunk(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        dtype = chunk_spec.dtype.to_native_dtype()
        plain = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
        buffers = chunk_spec.prototype.nd_buffer
        samples = buffers.empty(image_shape(chunk_spec.shape)[1], plain).as_ndarray_like()
        decode(chunk_data.as_numpy_array(), out=samples)
        return buffers.from_ndarray_like(
            samples.reshape(chunk_spec.shape).astype(dtype, copy=False)
        )

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await asyncio.to_thread(self._decode_chunk, chunk_data, chunk_spec)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        data = await asyncio.to_thread(encode_chunk, chunk_data.as_ndarray_like(), self.options)
        return chunk_spec.prototype.buffer.from_bytes(data)
