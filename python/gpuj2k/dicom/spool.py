"""The new Pixel Data of one file, while it grows."""

import tempfile
from collections.abc import Iterator
from typing import BinaryIO

PIECE_SIZE = 1 << 24


class Spool:
    """Bytes in memory, or in an unnamed file if a folder is given for one."""

    def __init__(self, folder: str | None = None) -> None:
        self.size = 0
        self._pieces: list[bytes] = []
        self._file: BinaryIO | None = None
        if folder is not None:
            self._file = tempfile.TemporaryFile(dir=folder)

    def add(self, piece: bytes) -> None:
        self.size += len(piece)
        if self._file:
            self._file.write(piece)
        else:
            self._pieces.append(piece)

    def __iter__(self) -> Iterator[bytes]:
        yield from self._pieces
        if self._file:
            self._file.seek(0)
            yield from pieces_of(self._file)

    def clear(self) -> None:
        self.size = 0
        self._pieces = []
        if self._file:
            self._file.seek(0)
            self._file.truncate()

    def close(self) -> None:
        if self._file:
            self._file.close()


def pieces_of(file: BinaryIO) -> Iterator[bytes]:
    while piece := file.read(PIECE_SIZE):
        yield piece
