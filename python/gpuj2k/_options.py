"""The command's options as typed keywords, for `convert` and `check`. docs/command.md has them."""

import os
from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict

from gpuj2k._coding import MethodOptions, ProfileOptions
from gpuj2k._view import ExcerptOptions

Path: TypeAlias = "str | os.PathLike[str]"
_Limit: TypeAlias = int | str | None  # such as 1 << 30, "4G" or "none"
_TiffForm = Literal[
    "lzw", "deflate", "packbits", "tiled", "planar", "big-endian", "bigtiff", "packed", "cog"
]


class _BatchOptions(TypedDict, total=False):
    recursive: bool
    backend: Literal["auto", "cpu", "cuda"] | None
    device: int | Sequence[int] | None
    threads: int | None
    max_memory: _Limit
    max_device_memory: _Limit
    max_samples: _Limit
    max_work_items: _Limit
    max_metadata: _Limit


class CheckOptions(_BatchOptions, ProfileOptions, total=False):
    pass


class ConvertOptions(CheckOptions, MethodOptions, ExcerptOptions, total=False):
    format: str | None
    skip_existing: bool
    overwrite: bool
    verify: bool
    raw: str | None
    interleaved: bool
    strip: bool
    keep_metadata: bool
    samples_only: bool
    alpha: bool
    xml: "Path | Sequence[Path] | None"
    keep_layers: bool
    tiff: _TiffForm | Sequence[_TiffForm] | None
