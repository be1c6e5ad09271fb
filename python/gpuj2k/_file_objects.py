"""Reading file objects by offset, from the codec's threads."""

import functools
import io
import os
import stat
import threading
from collections.abc import Callable
from typing import Any

from gpuj2k import _native
from gpuj2k.errors import ArgumentError

# Headers are read a kilobyte at a time, and a remote file would make a request of each read. Blocks
# of this size take about as long to send as a request does, on a link of a few megabytes a second.
BLOCK_BYTES = 16 << 10
KEPT_BLOCKS = 64
_BUFFERS = (io.BufferedReader, io.BufferedRandom)

# Two images may be open on one file object, and must not move its position under each other. The
# object's identity picks one of these.
_locks: list[Any] = []


def _renew_locks() -> None:
    _locks[:] = [threading.RLock() for _ in range(61)]


_renew_locks()
os.register_at_fork(after_in_child=_renew_locks)


def _read_by_seeking(file: Any, start: int, end: int) -> bytes:
    with _locks[id(file) % len(_locks)]:
        position = file.tell()
        file.seek(start)
        pieces = []
        while start < end and (piece := file.read(end - start)):
            pieces.append(piece)
            start += len(piece)
        file.seek(position)
    return b"".join(pieces)


def _size_by_seeking(file: Any) -> int:
    with _locks[id(file) % len(_locks)]:
        position = file.tell()
        file.seek(0, os.SEEK_END)
        size: int = file.tell()
        file.seek(position)
    return size


def _read_block(fetch: Callable[[int, int], bytes], size: int, index: int) -> bytes:
    return fetch(index * BLOCK_BYTES, min((index + 1) * BLOCK_BYTES, size))


class FileReader:
    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self.fetch, self.size = fetch, size
        self.block = functools.lru_cache(KEPT_BLOCKS)(functools.partial(_read_block, fetch, size))

    def read_at(self, offset: int, size: int) -> bytes:
        if size > BLOCK_BYTES:
            return bytes(self.fetch(offset, offset + size))
        first, start = divmod(offset, BLOCK_BYTES)
        count = 1 if start + size <= BLOCK_BYTES else 2
        return b"".join(map(self.block, range(first, first + count)))[start : start + size]


def source_of_file(file: Any) -> Any:
    """What the native module opens for a file object. Its image starts at offset 0."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file must be opened in binary mode, with 'rb'")
    if getattr(file, "closed", False):
        raise ArgumentError("the file is closed")
    if type(file) is io.BytesIO:
        return file.getvalue()
    # A plain file needs no Python, nor its position, which forked workers would share.
    if type(file.raw if type(file) in _BUFFERS else file) is io.FileIO:
        if file.readable() and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            file.flush()
            return _native.DiskFile(os.dup(file.fileno())), 0, None
    if not hasattr(file, "seek") or not getattr(file, "seekable", lambda: True)():
        return bytes(file.read())
    # By default a file of fsspec reads megabytes ahead. Its fetcher reads just a range.
    cache = getattr(file, "cache", None)
    if cache is not None and getattr(cache, "name", None) in ("readahead", "bytes", "none"):
        return FileReader(cache.fetcher, cache.size)
    return FileReader(functools.partial(_read_by_seeking, file), _size_by_seeking(file))
