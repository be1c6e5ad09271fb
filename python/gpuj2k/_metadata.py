"""What a file says of its samples, and what else it carries."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from gpuj2k import _arguments, _native
from gpuj2k.errors import ArgumentError, from_errno

Xml: TypeAlias = "bytes | str | os.PathLike[str] | Sequence[bytes | str | os.PathLike[str]]"

_UUID_BYTES = 16
_FIELDS_OF_BOXES = {
    "XMP": "xmp",
    "EXIF": "exif",
    "IPTC": "iptc",
    "GeoJP2": "geotiff",
    "description": "description",
}
_UUIDS = {_FIELDS_OF_BOXES[name]: uuid for name, uuid in _native.known_uuids().items()}
_FIELDS_OF_UUIDS = {uuid: field for field, uuid in _UUIDS.items()}


class Box(NamedTuple):
    type: str
    contents: bytes


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """All that a file holds beside its samples. `encode(array, metadata=image.metadata)` keeps it.

    bits, colour_space, alpha    as for `encode`, whose own keywords outrank them
    enumerated_colour_space      EnumCS and its parameters, for the colour space "other"
    capture_resolution, display_resolution
                                 (x, y) in pixels per metre
    geotiff                      the position on Earth, as the TIFF file that GeoJP2 holds
    description                  XML with the bands' names, scales and NoData (docs/meaning.md)
    comments                     the codestream's: text, or bytes for a binary one
    boxes                        any other boxes of the top level
    """

    bits: int | Sequence[int] | None = None
    colour_space: str | None = None
    alpha: str | None = None
    icc_profile: bytes | None = None
    enumerated_colour_space: tuple[int, bytes] = (0, b"")
    capture_resolution: tuple[float, float] | None = None
    display_resolution: tuple[float, float] | None = None
    xmp: bytes | None = None
    exif: bytes | None = None
    iptc: bytes | None = None
    geotiff: bytes | None = None
    description: bytes | None = None
    comments: Sequence[str | bytes] = ()
    boxes: Sequence[Box] = ()


def comment_bytes(text: str) -> bytes:
    """The standard has only Latin-1, so any other text is stored as UTF-8, as by the command."""
    return text.encode("latin-1" if max(text, default="") <= "\xff" else "utf-8")


def comment_value(is_text: bool, data: bytes) -> str | bytes:
    if not is_text:
        return data
    as_utf8 = data.decode("utf-8", "replace")
    return as_utf8 if comment_bytes(as_utf8) == data else data.decode("latin-1")


def metadata_of_fields(
    colour_space: int, channels: list[tuple[int, int, int]], fields: dict[str, Any]
) -> Metadata:
    known: dict[str, Any] = {}
    others = []
    for kind, contents in fields["boxes"]:
        field = _FIELDS_OF_UUIDS.get(contents[:_UUID_BYTES]) if kind == b"uuid" else None
        if field and field not in known:
            known[field] = contents[_UUID_BYTES:]
        else:
            others.append(Box(kind.decode("latin-1"), contents))
    depths = tuple(bits for bits, _, _ in channels)
    return Metadata(
        bits=depths[0] if len(set(depths)) == 1 else depths,
        colour_space=_arguments.COLOUR_SPACES[colour_space],
        alpha=_arguments.ALPHAS[max(alpha for _, alpha, _ in channels)],
        icc_profile=fields["icc_profile"] or None,
        enumerated_colour_space=fields["colour"],
        capture_resolution=fields["capture"] if any(fields["capture"]) else None,
        display_resolution=fields["display"] if any(fields["display"]) else None,
        comments=tuple(comment_value(*comment) for comment in fields["comments"]),
        boxes=tuple(others),
        **known,
    )


def bytes_of(name: str, value: Any) -> bytes:
    if value is not None and not isinstance(value, (bytes, bytearray, memoryview)):
        raise TypeError(f"{name} takes bytes, not {type(value).__name__}")
    return bytes(value or b"")


def xml_documents(value: Any) -> list[bytes]:
    """Of `xml`, which is bytes, the path of a file, or a list of those. Each is well formed."""
    documents = []
    for each in value if isinstance(value, (list, tuple)) else [value]:
        if isinstance(each, (str, os.PathLike)):
            try:
                with open(each, "rb") as file:
                    document = file.read()
            except OSError as error:
                failure = from_errno(error.errno or 0)
                failure.item = os.fsdecode(each)
                raise failure from None
        else:
            document = bytes_of("xml", each)
        _native.check_xml(document)
        documents.append(document)
    return list(dict.fromkeys(documents))


def _resolution(name: str, value: Any) -> tuple[float, ...]:
    if value is None:
        return 0, 0
    densities = _arguments.several(name, _arguments.parts(name, value, ("x", "y")), _arguments.real)
    if min(densities) <= 0:
        raise ArgumentError(f"{name} must be positive, not {value}")
    return densities


def _box(kind: str, contents: bytes) -> tuple[bytes, bytes]:
    if not isinstance(kind, str) or len(kind) != 4 or max(kind) > "\xff":
        raise ArgumentError(f"a box's type has four characters, unlike {kind!r}")
    return kind.encode("latin-1"), bytes_of("a box", contents)


def fields_of_metadata(metadata: Metadata, has_xmp_as_xml: bool) -> dict[str, Any]:
    """The arguments of a NativeMetadata, without the description, which depends on the coding."""
    if isinstance(metadata.comments, (str, bytes)):
        raise TypeError("comments takes a list")
    known = [
        (b"xml ", bytes_of(field, metadata.xmp))
        if field == "xmp" and has_xmp_as_xml
        else (b"uuid", uuid + bytes_of(field, getattr(metadata, field)))
        for field, uuid in _UUIDS.items()
        if field != "description" and getattr(metadata, field) is not None
    ]
    number, parameters = metadata.enumerated_colour_space
    return {
        "boxes": known + [_box(*box) for box in metadata.boxes],
        "comments": [
            (True, comment_bytes(each))
            if isinstance(each, str)
            else (False, bytes_of("a comment", each))
            for each in metadata.comments
        ],
        "icc_profile": bytes_of("icc_profile", metadata.icc_profile),
        "capture": _resolution("capture_resolution", metadata.capture_resolution),
        "display": _resolution("display_resolution", metadata.display_resolution),
        "colour": (_arguments.whole("EnumCS", number), bytes_of("EP", parameters)),
    }
