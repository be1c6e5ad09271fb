"""A DICOMDIR lists each file's transfer syntax and instance, so it must follow their changes."""

import io
import os

from pydicom import Dataset, dcmread, dcmwrite

from gpuj2k.dicom.header import HeaderReader, Reading
from gpuj2k.errors import Error, FileError

_LINKS = (
    "OffsetOfTheFirstDirectoryRecordOfTheRootDirectoryEntity",
    "OffsetOfTheLastDirectoryRecordOfTheRootDirectoryEntity",
    "OffsetOfTheNextDirectoryRecord",
    "OffsetOfReferencedLowerLevelDirectoryEntity",
    "MRDRDirectoryRecordOffset",
)


def may_be_directory(path: str) -> bool:
    return os.path.basename(path).upper() == "DICOMDIR"


def renew_directory(path: str, outputs: dict[str, str | None]) -> bytes | None:
    """Gives the new file, or None if nothing changes.

    `outputs` maps the `key_of` each input to its output, or to None if it has got none.
    """
    directory = dcmread(path)
    records = directory.get("DirectoryRecordSequence", [])
    old_offsets = [record.seq_item_tell for record in records]
    reader, is_changed = HeaderReader(), False
    for record in records:
        parts = record.get("ReferencedFileID") or []
        name = os.path.join(os.path.dirname(path), *([parts] if isinstance(parts, str) else parts))
        if key_of(name) in outputs:
            is_changed |= _renew_record(record, name, outputs[key_of(name)], reader)
    if not is_changed:
        return None

    # Records are linked by their offsets in the file, which move as UIDs change in length.
    written = dcmread(io.BytesIO(_write(directory))).DirectoryRecordSequence
    moved = {old: new.seq_item_tell for old, new in zip(old_offsets, written, strict=True)}
    for holder in (directory, *records):
        for keyword in _LINKS:
            if offset := holder.get(keyword):
                setattr(holder, keyword, moved[offset])
    return _write(directory)


def key_of(path: str) -> str:
    """Names on a disc are in capitals, but may be mounted in small letters."""
    return os.path.abspath(path).upper()


def _renew_record(record: Dataset, name: str, output: str | None, reader: HeaderReader) -> bool:
    if output is None:
        raise FileError(f"it lists {name}, which has no output yet")
    try:
        with Reading(), open(output, "rb") as file:
            header = reader.read(file)
    except Error:
        return False  # then it is a copy
    is_changed = False
    for keyword, value in (
        ("ReferencedTransferSyntaxUIDInFile", header.syntax),
        ("ReferencedSOPInstanceUIDInFile", header.get("MediaStorageSOPInstanceUID")),
    ):
        if value and keyword in record and record.get(keyword) != value:
            setattr(record, keyword, value)
            is_changed = True
    return is_changed


def _write(directory: Dataset) -> bytes:
    file = io.BytesIO()
    dcmwrite(file, directory)
    return file.getvalue()
