"""The kinds of compressed input, and how a list of them is opened."""

import itertools
import os
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np

from gpuj2k import _arguments, _native
from gpuj2k._file_objects import source_of_file
from gpuj2k._outcomes import Outcomes
from gpuj2k.errors import ArgumentError, Error, FileError

LARGEST_OFFSET = 2**62


class FilePart:
    """An image inside a larger file, such as a DICOM frame, a TIFF tile or a tar member."""

    __slots__ = ("offset", "path", "size")

    def __init__(self, path: "str | os.PathLike[str]", offset: int, size: int) -> None:
        self.path = os.fspath(path)
        self.offset = _arguments.whole("offset", offset, 0, LARGEST_OFFSET)
        self.size = _arguments.whole("size", size, 0, LARGEST_OFFSET)

    def __repr__(self) -> str:
        return f"FilePart({self.path!r}, {self.offset}, {self.size})"


class OpenSource:
    """The part of an `Image` that decoding needs."""

    __slots__ = ("_handle", "_source")
    _handle: _native.Handle | None
    _source: Any

    @property
    def _open_handle(self) -> _native.Handle:
        handle = self._handle
        if handle is None:
            raise ArgumentError("the image is closed")
        return handle


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


Source: TypeAlias = (
    "str | os.PathLike[str] | bytes | bytearray | memoryview | np.ndarray[Any, np.dtype[np.uint8]]"
    " | Readable | FilePart | OpenSource"
)


def name_of(source: Any) -> str | None:
    if isinstance(source, OpenSource):
        return name_of(source._source)
    if isinstance(source, FilePart):
        return f"{os.fsdecode(source.path)} at byte {source.offset}"
    if isinstance(source, (str, os.PathLike)):
        return os.fsdecode(source)
    name = getattr(source, "path", None) or getattr(source, "name", None)
    return name if isinstance(name, str) else None


def _as_bytes(source: Any) -> memoryview | None:
    """The memory of an object that is bytes-like, as an array of paths is not."""
    if type(source).__module__ == "torch" and source.is_cpu:
        source = source.numpy()
    if isinstance(source, np.ndarray) and source.dtype.kind in "OSUT":
        return None
    try:
        view = memoryview(source)
    except TypeError:
        return None
    if view.ndim > 1 and view.nbytes // max(*view.shape or (), 1) > 1:
        raise TypeError(f"compressed bytes have one axis, but this has the shape {view.shape}")
    return view if view.c_contiguous else memoryview(view.tobytes())


def outcomes_for(source: Any, errors: str) -> Outcomes:
    """Tells one source from several."""
    is_single = not isinstance(source, (list, tuple)) and (
        isinstance(source, (bytes, str, OpenSource))
        or not isinstance(source, Iterable)
        or hasattr(source, "read")
        or _as_bytes(source) is not None
    )
    return Outcomes([source] if is_single else list(source), is_single, errors, name_of)


class _Resolver:
    """Turns sources into what the native module opens. Parts of one file share its descriptor."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes = outcomes
        self.files: dict[str, _native.DiskFile] = {}
        self.folder = b""

    def disk_file(self, path: str) -> _native.DiskFile:
        name = os.fsencode(path)
        if b"\0" in name:
            raise ArgumentError("a path cannot hold a NUL character")
        if not name.startswith(b"/"):  # the file may be opened again after a change of folder
            self.folder = self.folder or os.getcwdb() + b"/"
            name = self.folder + name
        file = self.files[path] = _native.DiskFile(name, self.outcomes.is_single)
        return file

    def resolve(self, index: int, source: Any) -> Any:
        if type(source) is bytes:
            return source
        try:
            if isinstance(source, FilePart):
                file = self.files.get(source.path) or self.disk_file(source.path)
                return file, source.offset, source.size
            if isinstance(source, OpenSource):
                return source._open_handle
            if isinstance(source, (str, os.PathLike)):
                path = os.fspath(source)
                return self.files.get(path) or self.disk_file(path), 0, None
            if (view := _as_bytes(source)) is not None:
                return view
            if hasattr(source, "read"):
                return source_of_file(source)
        except Error as error:
            self.outcomes.fail(index, error)
            return None
        except OSError as error:
            failure = FileError(f"reading it failed: {error!r}")
            failure.__cause__ = error
            self.outcomes.fail(index, failure)
            return None
        place = "" if self.outcomes.is_single else f" (item {index})"
        raise TypeError(
            f"expected a path, bytes or a binary file, not {type(source).__name__}{place}"
        )


def open_handles(engine: _native.Engine, outcomes: Outcomes) -> list[_native.Handle | None]:
    """Reads the headers of all the items, on several threads if they are many."""
    sources = outcomes.items
    if set(map(type, sources)) != {bytes}:
        sources = list(itertools.starmap(_Resolver(outcomes).resolve, enumerate(sources)))
    return _native.open_handles(engine, sources, outcomes)
