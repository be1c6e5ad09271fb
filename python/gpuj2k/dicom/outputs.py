"""Files that get their name only when they are whole and on the disk.

A file is never replaced, unless it is empty or the user asks. That holds between processes too,
because a name is taken by `link`, which fails if the name exists.
"""

import errno
import fcntl
import os
import secrets
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from gpuj2k.dicom.spool import PIECE_SIZE
from gpuj2k.errors import FileError

_MOST_PIECES = 1024  # IOV_MAX
_NO_UNNAMED_FILES = (errno.EOPNOTSUPP, errno.EISDIR)
_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)


class ExistsError(FileError):
    """An output is in the way."""


def refusal(path: str) -> ExistsError:
    return ExistsError(f"{path} exists and holds something else; --overwrite replaces it")


def write_file(path: str, pieces: Iterable[bytes], mode: int, overwrite: bool) -> bool:
    """False if the file held these very bytes already, and so was left alone."""
    try:
        draft = _Draft(os.path.dirname(path), mode)
        try:
            _write_all(draft.descriptor, pieces)
            os.fsync(draft.descriptor)
            return _publish(draft, path, overwrite)
        finally:
            draft.close()
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{path} cannot be written: {error.strerror}") from error


def _write_all(descriptor: int, pieces: Iterable[bytes]) -> None:
    """In few system calls, since each hands the GIL to another thread and waits to get it back."""
    waiting: list[bytes] = []
    size = 0
    for piece in chain(pieces, [None]):
        if piece is None or size >= PIECE_SIZE or len(waiting) == _MOST_PIECES:
            written = os.writev(descriptor, waiting)
            while written < size:
                written += os.write(descriptor, b"".join(waiting)[written:])
            waiting, size = [], 0
        if piece:
            waiting.append(piece)
            size += len(piece)


def flush_folder(path: str) -> None:
    """Puts the names in it on the disk, where the file system has a way to."""
    if not os.access(path, os.R_OK):
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    finally:
        os.close(descriptor)


class _Draft:
    """A file with no name, or with a hidden one where the file system needs that."""

    def __init__(self, folder: str, mode: int) -> None:
        self.folder = folder
        self.hidden: str | None = None
        try:
            self.descriptor = os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
        except OSError as error:
            if error.errno not in _NO_UNNAMED_FILES:
                raise
            self.hidden = self._hidden_name()
            self.descriptor = os.open(self.hidden, os.O_CREAT | os.O_EXCL | os.O_RDWR, mode)

    def _hidden_name(self) -> str:
        return os.path.join(self.folder, f".gpuj2k-{secrets.token_hex(8)}.part")

    def link(self, path: str) -> None:
        if self.hidden is None:
            # With a descriptor, which an absolute path ignores, Python follows the link in /proc.
            os.link(f"/proc/self/fd/{self.descriptor}", path, src_dir_fd=self.descriptor)
            return
        try:
            os.link(self.hidden, path)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            if not _replace_if_empty(self, path):
                raise FileExistsError(path) from None

    def replace(self, path: str) -> None:
        if self.hidden is None:
            self.link(hidden := self._hidden_name())
            self.hidden = hidden
        os.replace(self.hidden, path)

    def close(self) -> None:
        os.close(self.descriptor)
        if self.hidden:
            with suppress(FileNotFoundError):
                os.unlink(self.hidden)


def _publish(draft: _Draft, path: str, overwrite: bool) -> bool:
    with suppress(FileExistsError):
        draft.link(path)
        return True
    if _holds_the_same(draft, path):
        return False
    if overwrite:
        draft.replace(path)
    elif not _replace_if_empty(draft, path):
        raise refusal(path)
    return True


def _holds_the_same(draft: _Draft, path: str) -> bool:
    size = os.fstat(draft.descriptor).st_size
    if not os.path.isfile(path) or os.path.getsize(path) != size:
        return False
    with open(path, "rb") as old:
        return all(
            old.read(PIECE_SIZE) == os.pread(draft.descriptor, PIECE_SIZE, offset)
            for offset in range(0, size, PIECE_SIZE)
        )


def _replace_if_empty(draft: _Draft, path: str) -> bool:
    def is_empty() -> bool:
        found = os.lstat(path)
        return stat.S_ISREG(found.st_mode) and not found.st_size

    if not is_empty():
        return False
    with open(path, "r+b") as old:
        # Of two processes that find it empty, the second waits here, and then finds it filled.
        fcntl.flock(old, fcntl.LOCK_EX)
        if not is_empty():
            return False
        draft.replace(path)
    return True
