"""JPEG 2000 files as a Ray Dataset."""

import logging
import os
from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np
import ray.data
from numpy.typing import DTypeLike

from gpuj2k import _arguments
from gpuj2k._arguments import Layout
from gpuj2k._codec import Codec
from gpuj2k._command import absolute
from gpuj2k._options import Path
from gpuj2k._view import View, ViewOptions
from gpuj2k.errors import Error

EXTENSIONS = ("jp2", "jph", "jpx", "jpf", "j2k", "j2c", "jpc", "jhc")
_log = logging.getLogger("gpuj2k.ray")


class _Decoder:
    def __init__(
        self, options: dict[str, Any], raises: bool, keeps_paths: bool, threads: int
    ) -> None:
        has_gpu = bool(ray.get_gpu_ids())
        self.codec = Codec("auto" if has_gpu else "cpu", threads=threads)
        self.options, self.raises, self.keeps_paths = options, raises, keeps_paths

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        images, paths = [], []
        decoded = self.codec.decode(list(batch["bytes"]), errors="return", **self.options)
        for path, image in zip(batch["path"], decoded, strict=True):
            if not isinstance(image, Error):
                images.append(image)
                paths.append(path)
                continue
            image.item, image.index = str(path), None
            if self.raises:
                raise image
            _log.warning("skipped %s", image)
        if not images:
            return {}
        return {"image": images} | ({"path": np.array(paths, object)} if self.keeps_paths else {})


def _decode_in_task(batch: dict[str, Any], *arguments: Any) -> dict[str, Any]:
    return _Decoder(*arguments)(batch)


def read_images(
    paths: "Path | Sequence[Path]",
    *,
    dtype: DTypeLike | None = None,
    layout: Layout = "HWC",
    include_paths: bool = False,
    errors: Literal["raise", "skip"] = "raise",
    gpus: int = 0,
    threads: int | None = None,
    batch_size: int = 64,
    filesystem: Any = None,
    file_extensions: Sequence[str] | None = EXTENSIONS,
    **options: Unpack[ViewOptions],
) -> ray.data.Dataset:
    """A Dataset with a row for each file, whose column "image" has the array that `decode` gives.

    The paths are files, folders or URIs, as for `ray.data.read_binary_files`. Any keyword of `View`
    may be given too.

    include_paths    add the column "path"
    errors           "skip" logs a bad file and leaves it out
    gpus             decode in so many actors with a GPU each, and not in tasks on CPUs
    threads          the CPUs of each task (1) or actor (4)
    file_extensions  only files with these count; None takes all
    """
    View(**options)  # so that a mistake shows here, and not on a worker
    _arguments.word("layout", layout, _arguments.LAYOUTS)
    wanted = None if dtype is None else _arguments.sample_dtype(dtype)
    raises = _arguments.word("errors", errors, {"raise": True, "skip": False})
    gpus = _arguments.whole("gpus", gpus)
    threads = _arguments.whole("threads", (4 if gpus else 1) if threads is None else threads, 1)
    arguments = {**options, "dtype": wanted, "layout": layout}, raises, include_paths, threads

    names = [paths] if isinstance(paths, (str, os.PathLike)) else paths
    files = ray.data.read_binary_files(
        # Workers have a current folder of their own.
        [
            name if filesystem or "://" in name else absolute(name)
            for name in map(os.fsdecode, names)
        ],
        include_paths=True,
        filesystem=filesystem,
        file_extensions=None if file_extensions is None else list(file_extensions),
    )
    how: dict[str, Any] = {"fn": _decode_in_task, "fn_args": arguments}
    if gpus:
        pool = ray.data.ActorPoolStrategy(size=gpus)
        how = {"fn": _Decoder, "fn_constructor_args": arguments, "compute": pool, "num_gpus": 1}
    decoded: ray.data.Dataset = files.map_batches(batch_size=batch_size, num_cpus=threads, **how)
    return decoded
