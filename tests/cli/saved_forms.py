"""PNG and TIFF files, written from their specifications."""

from __future__ import annotations

import struct
import zlib
from typing import Any

from support import Picture

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, DOUBLE = 1, 2, 3, 4, 5, 7, 12
CODES = {BYTE: "B", ASCII: "B", SHORT: "H", LONG: "I", RATIONAL: "I", UNDEFINED: "B", DOUBLE: "d"}
NO_COMPRESSION, LZW, DEFLATE, PACKBITS = 1, 5, 8, 32773
# The values of a field, or the fields of the directory that it points to.
Fields = dict[int, tuple[int, Any]]


def pack_bits(values: list[int], widths: list[int]) -> bytes:
    text = "".join(format(v & (1 << w) - 1, f"0{w}b") for v, w in zip(values, widths))
    text += "0" * (-len(text) % 8)
    return int(text or "0", 2).to_bytes(len(text) // 8, "big")


def png_chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png_chunks(data: bytes) -> dict[bytes, bytes]:
    chunks: dict[bytes, bytes] = {}
    at = 8
    while at < len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        chunks[name] = chunks.get(name, b"") + data[at + 8 : at + 8 + size]
        at += size + 12
    return chunks


def png(
    picture: Picture,
    kind: int = -1,
    interlaced: bool = False,
    before: bytes = b"",
    after: bytes = b"",
) -> bytes:
    adam7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    rows = b""
    for left, top, across, down in [*adam7, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]:
        for y in range(top, picture.height, down):
            row = [s for x in range(left, picture.width, across) for s in picture.pixel(x, y)]
            rows += b"\0" + pack_bits(row, [picture.bits] * len(row)) if row else b""
    kind = [0, 4, 2, 6][picture.components - 1] if kind < 0 else kind
    header = struct.pack(
        ">IIBBHB", picture.width, picture.height, picture.bits, kind, 0, interlaced
    )
    body = before + png_chunk(b"IDAT", zlib.compress(rows)) + after
    return b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + body + png_chunk(b"IEND", b"")


def compress(rows: list[bytes], scheme: int) -> bytes:
    if scheme == DEFLATE:
        return zlib.compress(b"".join(rows))
    if scheme == PACKBITS:
        runs = [row[i : i + 128] for row in rows for i in range(0, len(row), 128)]
        return b"".join(bytes([len(run) - 1]) + run for run in runs)
    data = b"".join(rows)
    if scheme == LZW:  # literals, with a clear code before the codes would widen
        codes = [c for i in range(0, len(data), 200) for c in (256, *data[i : i + 200])] + [257]
        return pack_bits(codes, [9] * len(codes))
    return data


def append_directory(file: bytearray, fields: Fields, order: str, slot: str) -> int:
    """Returns the directory's offset. The file then ends with its link to the next one."""
    width = struct.calcsize(slot)
    table = struct.pack(order + ("Q" if width == 8 else "H"), len(fields))
    for tag, (kind, values) in sorted(fields.items()):
        if isinstance(values, dict):
            values = [append_directory(file, values, order, slot)]
        data = struct.pack(f"{order}{len(values)}{CODES[kind]}", *values)
        if len(data) > width:
            file += bytes(len(file) % 2)
            file += data
            data = struct.pack(order + slot, len(file) - len(data))
        count = len(values) // (2 if kind == RATIONAL else 1)
        table += struct.pack(f"{order}HH{slot}", tag, kind, count) + data.ljust(width, b"\0")
    file += bytes(len(file) % 2) + table + bytes(width)
    return len(file) - len(table) - width


def tiff_chunks(
    picture: Picture, size: tuple[int, int], planar: bool, order: str
) -> list[list[bytes]]:
    def row(left: int, y: int, channels: slice) -> bytes:
        samples = [
            sample
            for x in range(left, left + size[0])
            for sample in picture.pixel(x % picture.width, y % picture.height)[channels]
        ]
        if picture.bits % 8:
            return pack_bits(samples, [picture.bits] * len(samples))
        return picture.pack(samples, order == ">")

    bottom = picture.height if size[0] == picture.width else 1 << 32  # only tiles are padded
    return [
        [row(left, y, channels) for y in range(top, min(top + size[1], bottom))]
        for channels in (
            [slice(c, c + 1) for c in range(picture.components)] if planar else [slice(None)]
        )
        for top in range(0, picture.height, size[1])
        for left in range(0, picture.width, size[0])
    ]


def tiff(
    picture: Picture,
    extra: Fields | None = None,
    *,
    order: str = "<",
    big: bool = False,
    tiled: bool = False,
    planar: bool = False,
    scheme: int = NO_COMPRESSION,
    pages: int = 1,
) -> bytes:
    slot = "Q" if big else "I"
    file = bytearray(b"II" if order == "<" else b"MM")
    file += struct.pack(order + "HHHQ", 43, 8, 0, 0) if big else struct.pack(order + "HI", 42, 0)
    link = len(file) - struct.calcsize(slot)
    offsets, sizes = [], []
    for rows in tiff_chunks(picture, (16, 16) if tiled else (picture.width, 5), planar, order):
        offsets.append(len(file))
        file += compress(rows, scheme)
        sizes.append(len(file) - offsets[-1])
    fields: Fields = {
        256: (LONG, [picture.width]),
        257: (LONG, [picture.height]),
        258: (SHORT, [picture.bits] * picture.components),
        259: (SHORT, [scheme]),
        262: (SHORT, [2 if picture.components in (3, 4) else 1]),
        277: (SHORT, [picture.components]),
        284: (SHORT, [2 if planar else 1]),
        339: (SHORT, [2 if picture.signed else 1] * picture.components),
    }
    if tiled:
        fields |= {322: (LONG, [16]), 323: (LONG, [16]), 324: (LONG, offsets), 325: (LONG, sizes)}
    else:
        fields |= {273: (LONG, offsets), 278: (LONG, [5]), 279: (LONG, sizes)}
    for _ in range(pages):
        offset = append_directory(file, fields | (extra or {}), order, slot)
        struct.pack_into(order + slot, file, link, offset)
        link = len(file) - struct.calcsize(slot)
    return bytes(file)


def tiff_fields(data: bytes, offset: int = 0) -> dict[int, list[Any]]:
    """The values in a directory, by default the first, of a classic little-endian file."""
    offset = offset or struct.unpack_from("<I", data, 4)[0]
    fields = {}
    for i in range(struct.unpack_from("<H", data, offset)[0]):
        entry = offset + 2 + 12 * i
        tag, kind, count, place = struct.unpack_from("<HHII", data, entry)
        layout = f"<{count * (2 if kind == RATIONAL else 1)}{CODES[kind]}"
        place = place if struct.calcsize(layout) > 4 else entry + 8
        fields[tag] = list(struct.unpack_from(layout, data, place))
    return fields
