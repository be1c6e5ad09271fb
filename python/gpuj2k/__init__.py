"""JPEG 2000 and HTJ2K on NVIDIA GPUs and the CPU.

    array = gpuj2k.decode("scan.jp2")
    batch = gpuj2k.decode(paths, device="cuda", size=(224, 224), stack=True)
    data = gpuj2k.encode(array, ratio=10, ht=True)

The submodules `dicom`, `ray`, `slide`, `torch` and `zarr` each need the extra of their name.
"""

import importlib
from typing import TYPE_CHECKING

from gpuj2k import _native, dwt
from gpuj2k._arrays import DeviceArray, asarray, empty, full
from gpuj2k._codec import Codec, Usage, default_codec
from gpuj2k._coding import Profile, presets
from gpuj2k._compare import Difference, compare, integral
from gpuj2k._decode import decode
from gpuj2k._encode import encode
from gpuj2k._engines import Gpu, devices
from gpuj2k._image import Band, Image, Inspection, Plane, open
from gpuj2k._metadata import Box, Metadata
from gpuj2k._planes import Planes
from gpuj2k._regions import copy_regions
from gpuj2k._sources import FilePart
from gpuj2k._transcode import transcode
from gpuj2k._view import View
from gpuj2k._writer import Writer
from gpuj2k.errors import (
    ArgumentError,
    CorruptError,
    DeviceError,
    Error,
    FileError,
    ImageWarning,
    InternalError,
    LimitError,
    MissingFileError,
    OutOfMemoryError,
    TruncatedError,
    UnsupportedError,
)

__version__ = _native.version()
__all__ = [
    "ArgumentError",
    "Band",
    "Box",
    "Codec",
    "Conversion",
    "CorruptError",
    "DeviceArray",
    "DeviceError",
    "Difference",
    "Error",
    "FileError",
    "FilePart",
    "Gpu",
    "Image",
    "ImageWarning",
    "Inspection",
    "InternalError",
    "LimitError",
    "Metadata",
    "MissingFileError",
    "OutOfMemoryError",
    "Plane",
    "Planes",
    "Profile",
    "TruncatedError",
    "UnsupportedError",
    "Usage",
    "Verdict",
    "View",
    "Writer",
    "asarray",
    "check",
    "compare",
    "convert",
    "copy_regions",
    "decode",
    "default_codec",
    "devices",
    "dwt",
    "empty",
    "encode",
    "full",
    "integral",
    "open",
    "presets",
    "transcode",
]

if TYPE_CHECKING:
    from gpuj2k._command import Conversion, Verdict, check, convert
else:

    def __getattr__(name: str) -> object:
        """What is slow to import waits until it is used."""
        if name in ("Conversion", "Verdict", "check", "convert"):
            return getattr(importlib.import_module("gpuj2k._command"), name)
        if name in ("dicom", "ray", "slide", "torch", "zarr"):
            return importlib.import_module(f"gpuj2k.{name}")
        raise AttributeError(f"module 'gpuj2k' has no attribute {name!r}")
