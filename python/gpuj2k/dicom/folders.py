"""The DICOM files in a folder, among whatever else people keep there."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from gpuj2k.dicom.header import Header, HeaderReader, NotDicomError, Reading

_BUFFER_SIZE = 16384  # holds the whole header of most slices

Found = tuple[str, BinaryIO, Header]


def is_named_as_dicom(path: str) -> bool:
    return path.lower().endswith((".dcm", ".dicom", ".ima"))


def header_of(path: str, reader: HeaderReader) -> Iterator[Found]:
    """Yields once, while the file is open."""
    with Reading(path), open(path, "rb", _BUFFER_SIZE) as file:
        yield path, file, reader.read(file)


def headers_in(folder: str, reader: HeaderReader) -> Iterator[Found]:
    """Passes over hidden files and those of other kinds, but not one that may be a lost image."""
    with Reading(folder), os.scandir(folder) as entries:
        paths = sorted(e.path for e in entries if not e.name.startswith(".") and e.is_file())
    for path in paths:
        try:
            yield from header_of(path, reader)
        except NotDicomError:
            if is_named_as_dicom(path):
                raise
