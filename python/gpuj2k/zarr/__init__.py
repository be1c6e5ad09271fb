"""JPEG 2000 for the chunks of zarr arrays.

`Gpuj2kCodec` is a serializer for zarr's format 3, and `Gpuj2k` a codec of numcodecs, for format 2.
Both are named "gpuj2k" in an array's metadata, and are found without being imported.
"""

import importlib
from typing import TYPE_CHECKING

from gpuj2k.errors import missing_extra

__all__ = ["Gpuj2k", "Gpuj2kCodec"]

if TYPE_CHECKING:
    from gpuj2k.zarr.numcodecs import Gpuj2k
    from gpuj2k.zarr.serializer import Gpuj2kCodec
else:  # each needs only its own library

    def __getattr__(name: str) -> type:
        if name not in __all__:
            raise AttributeError(f"module 'gpuj2k.zarr' has no attribute {name!r}")
        module = "numcodecs" if name == "Gpuj2k" else "serializer"
        try:
            return getattr(importlib.import_module(f"gpuj2k.zarr.{module}"), name)
        except ImportError as error:
            raise missing_extra("zarr", error) from error
