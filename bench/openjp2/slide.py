"""A slide in Aperio's format, which is a tiled TIFF of JPEG 2000 codestreams."""

from __future__ import annotations

import itertools
import struct
from pathlib import Path

APERIO_RGB = 33005
ASCII, SHORT, LONG = 2, 3, 4


def write_slide(path: Path, tiles: list[bytes], side: int, across: int, down: int) -> None:
    """The tiles are used again and again, until they cover the slide."""
    starts = list(itertools.accumulate(map(len, tiles), initial=8))
    chosen = [number % len(tiles) for number in range(across * down)]
    fields = {
        256: (LONG, [side * across]),
        257: (LONG, [side * down]),
        258: (SHORT, [8, 8, 8]),
        259: (SHORT, [APERIO_RGB]),
        262: (SHORT, [2]),
        270: (ASCII, list(b"Aperio Image Library\0")),
        277: (SHORT, [3]),
        322: (LONG, [side]),
        323: (LONG, [side]),
        324: (LONG, [starts[number] for number in chosen]),
        325: (LONG, [len(tiles[number]) for number in chosen]),
    }
    body, directory = b"".join(tiles), struct.pack("<H", len(fields))
    for tag, (kind, values) in fields.items():
        packed = struct.pack(f"<{len(values)}{'BHI'[kind - ASCII]}", *values)
        if len(packed) > 4:
            packed, body = struct.pack("<I", 8 + len(body)), body + packed
        directory += struct.pack("<HHI4s", tag, kind, len(values), packed)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory + bytes(4))
