"""JPEG 2000 files as a Ray Dataset."""

import gzip
import logging
import os
import zlib
from collections.abc import Iterator, Sequence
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
from gpuj2k.errors import ArgumentError, CorruptError, Error, FileError, from_errno

EXTENSIONS = ("jp2", "jph", "jpx", "jpf", "j2k", "j2c", "jpc", "jhc")
_log = logging.getLogger("gpuj2k.ray")


def _files_in(folder: str, above: tuple[tuple[int, int], ...] = ()) -> Iterator[str]:
    """As the command finds them: through links, but not in a circle, and none that is hidden."""
    status = os.stat(folder)
    if (place := (status.st_dev, status.st_ino)) in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.name.startswith("."):
            yield from _files_in(entry.path, (*above, place)) if entry.is_dir() else [entry.path]


def _local_files(names: list[str], extensions: Sequence[str] | None) -> ray.data.Dataset:
    """Ray's own listing loses names such as _DSC0001.jp2, and mistakes others for URIs."""
    files: list[str] = []
    for name in map(absolute, names):  # workers have a current folder of their own
        try:
            os.stat(name)
            files += _files_in(name) if os.path.isdir(name) else [name]
        except OSError as error:
            failure = from_errno(error.errno or 0)
            failure.item = error.filename
            raise failure from None
    if extensions is not None:
        endings = tuple(f".{each.lower().lstrip('.')}" for each in extensions)
        endings += tuple(f"{each}.gz" for each in endings)
        files = [name for name in files if name.lower().endswith(endings)]
    if not files:
        raise FileError("no input was found", ", ".join(names))
    # As bytes, since a column of text holds only UTF-8.
    listed: ray.data.Dataset = ray.data.from_items([{"file": os.fsencode(name)} for name in files])
    return listed


def _source_of(file: bytes) -> str | bytes | Error:
    if not file.lower().endswith(b".gz"):
        return os.fsdecode(file)
    try:
        with gzip.open(file) as packed:
            return packed.read()
    except (OSError, EOFError, zlib.error) as error:
        return CorruptError(f"cannot be unpacked: {error}")


class _Decoder:
    def __init__(
        self, options: dict[str, Any], raises: bool, keeps_paths: bool, threads: int
    ) -> None:
        has_gpu = bool(ray.get_gpu_ids())
        self.codec = Codec("auto" if has_gpu else "cpu", threads=threads)
        self.options, self.raises, self.keeps_paths = options, raises, keeps_paths

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        images, paths = [], []
        if "file" in batch:
            names = [file.decode(errors="backslashreplace") for file in batch["file"]]
            sources = list(map(_source_of, batch["file"]))
        else:
            names, sources = batch["path"], batch["bytes"]
        readable = [source for source in sources if not isinstance(source, Error)]
        decoded = iter(self.codec.decode(readable, errors="return", **self.options))
        for path, source in zip(names, sources, strict=True):
            image = source if isinstance(source, Error) else next(decoded)
            if not isinstance(image, Error):
                images.append(np.atleast_3d(image))  # a column has one number of axes
                paths.append(path)
                continue
            image.item, image.index = str(path), None
            if self.raises:
                raise image
            _log.warning("skipped %s", image)
        if not images:
            return {}
        for path, image in zip(paths, images, strict=True):
            if image.dtype != images[0].dtype:  # Ray would widen both, in this batch alone
                raise ArgumentError(
                    f"it is {image.dtype} but {paths[0]} is {images[0].dtype}, and a column has "
                    "one type; give dtype",
                    str(path),
                )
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
    may be given too. A grey image has an axis for its one channel, and files of unlike sample
    types need `dtype`.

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

    names = list(map(os.fsdecode, [paths] if isinstance(paths, (str, os.PathLike)) else paths))
    if filesystem or any("://" in name for name in names):
        files = ray.data.read_binary_files(
            [name if filesystem or "://" in name else absolute(name) for name in names],
            include_paths=True,
            filesystem=filesystem,
            file_extensions=None if file_extensions is None else list(file_extensions),
        )
    else:
        files = _local_files(names, file_extensions)
    how: dict[str, Any] = {"fn": _decode_in_task, "fn_args": arguments}
    if gpus:
        pool = ray.data.ActorPoolStrategy(size=gpus)
        how = {"fn": _Decoder, "fn_constructor_args": arguments, "compute": pool, "num_gpus": 1}
    decoded: ray.data.Dataset = files.map_batches(batch_size=batch_size, num_cpus=threads, **how)
    return decoded
