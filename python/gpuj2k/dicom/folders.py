"""The DICOM files in a folder, among whatever else people keep there."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from gpuj2k.dicom.header import Header, HeaderReader, NotDicomError, Reading

_BUFFER_SIZE = 16384  # holds the whole header of most slices

Found = tuple[str, BinaryIO, Header]


def may_be_lost_image(path: str) -> bool:
    """Of a file that is not DICOM: it is named as one, is a bare data set, or is empty and not
    named as something else."""
    with Reading(path), open(path, "rb") as file:
        first_group = file.read(2)
    is_named_so = path.lower().endswith((".dcm", ".dicom", ".ima"))
    is_named_otherwise = os.path.splitext(path)[1][1:].isalpha()
    is_lost = not first_group and not is_named_otherwise
    return is_named_so or is_lost or first_group in (b"\2\0", b"\x08\0")


def header_of(path: str, reader: HeaderReader) -> Iterator[Found]:
    """Yields once, while the file is open."""
    with Reading(path), open(path, "rb", _BUFFER_SIZE) as file:
        yield path, file, reader.read(file)


def headers_in(folder: str, reader: HeaderReader) -> Iterator[Found]:
    """Passes over hidden files and those of other kinds, but not one that may be a lost image."""
    with Reading(folder), os.scandir(folder) as entries:
        paths = sorted(
            entry.path
            for entry in entries
            if not entry.name.startswith(".") and (entry.is_file() or not os.path.exists(entry))
        )
    for path in paths:
        try:
            yield from header_of(path, reader)
        except NotDicomError:
            if may_be_lost_image(path):
                raise
