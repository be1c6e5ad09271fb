"""Where the frames of encapsulated pixel data lie (PS3.5 section A.4).

The value is a list of items: an offset table, which may be empty or wrong, and then fragments. A
frame is one fragment or several in a row.
"""

import io
import math
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom.encaps import parse_basic_offsets, parse_fragments

from gpuj2k.dicom.header import UNDEFINED_LENGTH, Header, PixelElement
from gpuj2k.errors import CorruptError, TruncatedError

ITEM = struct.Struct("<4sL")
ITEM_TAG = b"\xfe\xff\x00\xe0"
SEQUENCE_DELIMITER = ITEM.pack(b"\xfe\xff\xdd\xe0", 0)

# SOC, SIZ and its length, or the start of the JP2 signature box: alike in all frames of a file.
_SIGNATURE_SIZE = 6


class Extent(NamedTuple):
    offset: int
    size: int


class Fragments(NamedTuple):
    frames: "list[list[Extent]] | ListedFrames"
    end: int  # of the element


def find_fragments(file: BinaryIO, element: PixelElement, frame_count: int) -> Fragments:
    file.seek(element.value_offset)
    if file.read(len(ITEM_TAG)) != ITEM_TAG:
        raise CorruptError("its transfer syntax is a compressed one, but Pixel Data is not")
    file.seek(element.value_offset)
    table = parse_basic_offsets(file)
    _, items = parse_fragments(file)
    if not items:
        raise TruncatedError("Pixel Data has no fragment")
    file.seek(items[-1])
    end = items[-1] + ITEM.size + ITEM.unpack(file.read(ITEM.size))[1]
    if end > file.seek(0, io.SEEK_END):
        raise TruncatedError("the file ends inside Pixel Data")
    extents = [Extent(a + ITEM.size, b - a - ITEM.size) for a, b in pairwise([*items, end])]
    firsts = _first_fragments(file, items, table, frame_count)
    frames = [extents[first:after] for first, after in pairwise([*firsts, len(items)])]
    has_delimiter = element.length == UNDEFINED_LENGTH
    return Fragments(frames, end + len(SEQUENCE_DELIMITER) * has_delimiter)


def _first_fragments(
    file: BinaryIO, items: list[int], table: list[int], frame_count: int
) -> list[int]:
    if len(items) == frame_count:
        return list(range(frame_count))
    starts = []
    for item in items:
        file.seek(item + ITEM.size)
        starts.append(file.read(_SIGNATURE_SIZE))
    firsts = [index for index, start in enumerate(starts) if start == starts[0]]
    if len(firsts) == frame_count:
        return firsts
    # Coded data can look like a signature, once in a great while.
    listed = set(table)
    confirmed = [index for index in firsts if items[index] - items[0] in listed]
    if len(confirmed) == frame_count > 1 and len(table) == frame_count:
        return confirmed
    raise CorruptError(f"Number of Frames is {frame_count}, but Pixel Data holds {len(firsts)}")


@dataclass(frozen=True, eq=False)
class ListedFrames:
    """Frames that are found by the offset table, each when it is asked for.

    `find_fragments` touches every part of a file. That is too much for a slide of gigabytes, of
    which a few tiles may be wanted.
    """

    path: str
    items: NDArray[np.int64]  # where each frame's first item starts

    def __getitem__(self, index: int) -> list[Extent]:
        extents: list[Extent] = []
        offset = int(self.items[index])
        is_last = index + 1 == len(self.items)
        end = math.inf if is_last else int(self.items[index + 1])
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            while offset < end:
                item = os.pread(descriptor, ITEM.size, offset)
                if is_last and extents and item == SEQUENCE_DELIMITER:
                    return extents
                if len(item) < ITEM.size or not item.startswith(ITEM_TAG):
                    break
                extents.append(Extent(offset + ITEM.size, ITEM.unpack(item)[1]))
                offset = sum(extents[-1])
        finally:
            os.close(descriptor)
        if offset != end:
            raise CorruptError(f"the offset table does not lead to frame {index + 1}")
        return extents

    def __iter__(self) -> Iterator[list[Extent]]:
        return map(self.__getitem__, range(len(self.items)))


def list_fragments(
    file: BinaryIO, path: str, header: Header, element: PixelElement, frame_count: int
) -> Fragments:
    """The same as `find_fragments`, but by an offset table if there is a sound one."""
    file.seek(element.value_offset)
    table = parse_basic_offsets(file) or np.frombuffer(
        header.get("ExtendedOffsetTable") or b"", "<i8"
    )
    if len(table) == frame_count and table[0] == 0 and (np.diff(table) > 0).all():
        frames = ListedFrames(path, np.add(table, file.tell()))
        with suppress(CorruptError):
            return Fragments(frames, sum(frames[frame_count - 1][-1]) + len(SEQUENCE_DELIMITER))
    return find_fragments(file, element, frame_count)
