"""The package's exceptions and its warning."""

import errno
import os
import re
from typing import Any

_LIMIT_KEYWORDS = {
    1: "max_samples",
    2: "max_work_items",
    3: "max_memory",
    4: "max_device_memory",
    5: "max_metadata",
}


def _label(item: str | None, index: int | None) -> str:
    if index is None:
        return f"{item}: " if item else ""
    return f"item {index} ({item}): " if item else f"item {index}: "


class Error(Exception):
    """Something could not be done.

    `cause` says why. `item` is the name of the file, if it has one, and `index` its place, if it
    was one of a list. `offset` is the byte of the input at which things went wrong, if known.
    """

    def __init__(self, cause: str, item: str | None = None, index: int | None = None) -> None:
        super().__init__(cause)
        self.cause, self.item, self.index = cause, item, index
        self.offset: int | None = None

    def __str__(self) -> str:
        return _label(self.item, self.index) + self.cause


class ArgumentError(Error, ValueError):
    """The call is wrong, or does not suit this image."""


class CorruptError(Error):
    """The input is not JPEG 2000, or breaks the standard."""


class TruncatedError(Error):
    """The input ends too soon. `partial=True` gives what it holds."""


class UnsupportedError(Error):
    """It is legal, but gpuj2k does not do it, or would lose something by it."""


class LimitError(Error):
    """A limit of the codec refused it. The message names the keyword of `Codec` that lifts it."""


class OutOfMemoryError(Error):
    """The host or the GPU has too little memory."""


class FileError(Error, OSError):
    """Reading or writing failed."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause,), {**vars(self), "errno": self.errno}


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file."""


class DeviceError(Error):
    """There is no usable GPU, or a CUDA call failed."""


class InternalError(Error):
    """A fault of gpuj2k's own. Please report it."""


class ImageWarning(UserWarning):
    """A file has a quirk or is partial, or has lost something. Its fields are `Error`'s."""

    def __init__(self, cause: str, item: str | None = None, index: int | None = None) -> None:
        super().__init__(cause, item, index)
        self.cause, self.item, self.index = cause, item, index

    def __str__(self) -> str:
        return _label(self.item, self.index) + self.cause


_BY_STATUS: dict[int, type[Error]] = {
    -1: ArgumentError,
    -2: CorruptError,
    -3: TruncatedError,
    -4: UnsupportedError,
    -5: LimitError,
    -6: OutOfMemoryError,
    -8: FileError,
    -9: DeviceError,
}


def from_status(status: int, message: str, limit: int, offset: int) -> Error:
    """The exception for a gpuj2k_report."""
    if limit in _LIMIT_KEYWORDS:
        message += f"; Codec({_LIMIT_KEYWORDS[limit]}=...) lifts this limit"
    error = _BY_STATUS.get(status, InternalError)(message.replace("GPUJ2K_F32", "float32"))
    error.offset = offset or None
    return error


def from_errno(number: int) -> FileError:
    error = (MissingFileError if number == errno.ENOENT else FileError)(os.strerror(number))
    error.errno = number
    return error


def in_keywords(message: str) -> str:
    """One of the command's messages, with its options spelled as keywords."""
    message = re.sub("--(nodata|require) none", r'\1="none"', message)
    return re.sub(
        r"--(samples-only|strip|alpha|overwrite|partial|recursive|srgb)\b",
        lambda flag: f"{flag[1].replace('-', '_')}=True",
        message,
    )


def from_remark(message: str) -> Error:
    """The exception for a refusal by the command's rules."""
    kind = OutOfMemoryError if message == "out of memory" else UnsupportedError
    return kind(in_keywords(message))


def missing_extra(extra: str, error: ImportError) -> ImportError:
    return ImportError(
        f"gpuj2k.{extra} needs {error.name or 'another package'}: pip install 'gpuj2k[{extra}]'",
        name=error.name,
    )
