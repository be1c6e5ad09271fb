"""The elements of a DICOM file that come before its pixels, each with the bytes that encode it.

pydicom parses every element, at a few microseconds each, which for a slice is far longer than a
GPU takes to decode it. But the files of a series differ in only a dozen of their hundreds of
elements. So a reader remembers the last file, and where the next holds the very same bytes in the
same place, it shares the element and its converted value. pydicom is handed only the rest.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, BinaryIO, NamedTuple

from pydicom.datadict import keyword_dict
from pydicom.dataelem import DataElement, RawDataElement, convert_raw_data_element
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import data_element_generator
from pydicom.tag import BaseTag
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)

from gpuj2k.errors import (
    CorruptError,
    Error,
    OutOfMemoryError,
    TruncatedError,
    UnsupportedError,
    from_errno,
)

PREAMBLE_SIZE = 128
PREFIX = b"DICM"
UNDEFINED_LENGTH = 0xFFFFFFFF
FLOAT_PIXEL_DATA = 0x7FE00008
PIXEL_DATA = 0x7FE00010

_META_TAGS = range(0x00020000, 0x00030000)
_TAGS_BEFORE_PIXELS = range(FLOAT_PIXEL_DATA)
_ALL_TAGS = range(1 << 32)
_NOT_CONVERTED = ...  # which stays itself through a pickle


class NotDicomError(UnsupportedError):
    """The file does not start as PS3.10 section 7.1 says."""


# Ours, and what pydicom and its helpers raise when they meet bad bytes.
FAULTS = (
    Error,
    ArithmeticError,
    AttributeError,
    BytesLengthException,
    EOFError,
    InvalidDicomError,
    LookupError,
    MemoryError,
    NotImplementedError,
    OSError,
    RecursionError,
    TypeError,
    ValueError,
    struct.error,
    zlib.error,
)


class Reading:
    """Whatever goes wrong within becomes an Error that names the file.

    Each file passes through a dozen of these, for which `contextmanager` is too slow.
    """

    __slots__ = ("name",)

    def __init__(self, name: str | None = None) -> None:
        self.name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, fault: BaseException | None, __: object) -> None:
        if isinstance(fault, Error):
            if self.name:
                fault.item, fault.index = self.name, None
        elif isinstance(fault, FAULTS):
            error = explain(fault)
            error.item = self.name
            raise error from fault


def explain(fault: Exception) -> Error:
    if isinstance(fault, Error):
        return fault
    if isinstance(fault, MemoryError):
        return OutOfMemoryError("there is too little memory for it")
    if isinstance(fault, OSError) and fault.errno:
        return from_errno(fault.errno)
    if isinstance(fault, EOFError | OSError | struct.error):
        return TruncatedError("the file ends inside an element")
    return CorruptError(f"an element is malformed: {fault}")


class _Form(NamedTuple):
    """What elements have in common that differ only in the bytes of their value."""

    example: RawDataElement | DataElement
    # The bytes of the tag, the VR and the length, if a value of that length follows them.
    lead: bytes | None
    is_explicit: bool  # and little-endian


class Element:
    """One top-level element. Files share these, so neither it nor its value may be changed."""

    __slots__ = ("_value", "encoded", "form")

    def __init__(self, form: _Form, encoded: bytes) -> None:
        self.form = form
        self.encoded = encoded
        self._value: Any = _NOT_CONVERTED

    @property
    def parsed(self) -> RawDataElement | DataElement:
        example, lead, _ = self.form
        if lead is None or not isinstance(example, RawDataElement):
            return example
        return example._replace(value=self.encoded[len(lead) :])

    @property
    def value(self) -> Any:
        if self._value is _NOT_CONVERTED:
            parsed = self.parsed
            if isinstance(parsed, RawDataElement):
                parsed = convert_raw_data_element(parsed)
            self._value = parsed.value
        return self._value


Elements = dict[int, Element]


@dataclass(frozen=True, slots=True)
class PixelElement:
    """The element at which the header ends. Its value is not read."""

    tag: int
    vr: str | None
    length: int
    value_offset: int


@dataclass(frozen=True, slots=True)
class Header:
    preamble: bytes
    meta: Elements
    syntax: UID
    elements: Elements
    pixel_element: PixelElement | None
    # What the pixel element's offset counts in, if that is not the file itself.
    inflated: bytes | None

    def get(self, keyword: str) -> Any:
        """As Dataset.get, for numbers, codes and UIDs. Free text would need the character set."""
        tag = keyword_dict[keyword]
        element = self.elements.get(tag) or self.meta.get(tag)
        return element.value if element else None

    def decimals(self, keyword: str) -> tuple[float, ...]:
        """Those of a DS element. pydicom's own numbers take longer than the rest of a header."""
        element = self.elements.get(keyword_dict[keyword])
        lead = element and element.form.lead
        text = element.encoded[len(lead) :].strip(b" \0") if element and lead else b""
        return tuple(map(float, text.split(b"\\"))) if text else ()


class _Parser:
    """pydicom's parser, set to stop before the first tag outside a range."""

    def __init__(self, file: BinaryIO, syntax: str, tags: range) -> None:
        self.file = file
        self.tags = tags
        self.stopped_at: PixelElement | None = None
        self.is_implicit = syntax == ImplicitVRLittleEndian
        self.is_little_endian = syntax != ExplicitVRBigEndian

    def _stops(self, tag: BaseTag, vr: str | None, length: int) -> bool:
        if int(tag) in self.tags:
            return False
        self.stopped_at = PixelElement(int(tag), vr, length, self.file.tell())
        return True

    def elements(self) -> Iterator[Element]:
        """Yields the element at the file's position, wherever that is when it is asked."""
        file = self.file
        start = file.tell()
        for parsed in data_element_generator(
            file, self.is_implicit, self.is_little_endian, self._stops
        ):
            length = 0
            if isinstance(parsed, RawDataElement) and parsed.length != UNDEFINED_LENGTH:
                length = parsed.length
                if len(parsed.value or b"") < length:
                    raise TruncatedError(f"the file ends inside element {parsed.tag}")
            size = file.tell() - start
            file.seek(start)
            encoded = file.read(size)
            # pydicom reads on through files that say explicit, and are not.
            has_vr = not self.is_implicit and b"AA" <= encoded[4:6] <= b"ZZ"
            lead = encoded[:-length] if length else None
            yield Element(_Form(parsed, lead, has_vr and self.is_little_endian), encoded)
            start = file.tell()
        if not self.stopped_at and file.tell() != start:
            raise TruncatedError("the file ends inside an element")

    def read_all(self) -> Elements:
        found: Elements = {}
        for element in self.elements():
            if found.setdefault(int(tag := element.form.example.tag), element) is not element:
                raise CorruptError(f"element {tag} is there twice")
        return found


class _Follower:
    """Reads one range of tags from file after file, each time by the last file's pattern."""

    def __init__(self, syntax: str, tags: range) -> None:
        self.syntax, self._tags = syntax, tags
        self._last: Elements = {}
        # The last file in order: the bytes and tags of each run of elements that have never
        # changed, and no bytes and the tag of each element that has.
        self._runs: list[tuple[bytes, list[int]]] = []

    def read(self, file: BinaryIO) -> tuple[Elements, PixelElement | None]:
        start = file.tell()
        parser = _Parser(file, self.syntax, self._tags)
        found = self._follow(file, parser.elements())
        if found is None:
            file.seek(start)
            parser = _Parser(file, self.syntax, self._tags)
            found = parser.read_all()
            self._runs = _runs_of(found, set())
        self._last = found
        return found, parser.stopped_at

    def _follow(self, file: BinaryIO, parsed: Iterator[Element]) -> Elements | None:
        """None if the file has other tags than the last."""
        read, found = file.read, self._last.copy()
        broken: set[int] = set()
        for encoded, tags in self._runs:
            if encoded:
                if (met := read(len(encoded))) == encoded:
                    continue
                file.seek(-len(met), io.SEEK_CUR)
            for tag in tags:
                known = found[tag]
                if (met := read(len(known.encoded))) == known.encoded:
                    continue
                lead = known.form.lead
                if lead and met.startswith(lead) and len(met) == len(known.encoded):
                    found[tag] = Element(known.form, met)
                else:
                    file.seek(-len(met), io.SEEK_CUR)
                    element = next(parsed, None)
                    if element is None or int(element.form.example.tag) != tag:
                        return None
                    found[tag] = element
                if encoded:
                    broken.add(tag)
        if next(parsed, None):
            return None
        if broken:
            changing = {tag for encoded, tags in self._runs if not encoded for tag in tags}
            self._runs = _runs_of(found, changing | broken)
        return found


def _runs_of(elements: Elements, changing: set[int]) -> list[tuple[bytes, list[int]]]:
    runs = []
    for changes, members in groupby(elements, changing.__contains__):
        tags = list(members)
        runs.append((b"" if changes else b"".join([elements[tag].encoded for tag in tags]), tags))
    return runs


class HeaderReader:
    """Reads the headers of many files. Each thread needs its own."""

    def __init__(self) -> None:
        self._meta = _Follower(ExplicitVRLittleEndian, _META_TAGS)
        self._body = _Follower(ExplicitVRLittleEndian, _TAGS_BEFORE_PIXELS)

    def read(self, file: BinaryIO) -> Header:
        lead = file.read(PREAMBLE_SIZE + len(PREFIX))
        if lead[PREAMBLE_SIZE:] != PREFIX:
            cause = "lacks the prefix DICM" if lead else "is empty"
            raise NotDicomError(f"it is not a DICOM file, as it {cause}")
        meta, _ = self._meta.read(file)
        syntax_element = meta.get(keyword_dict["TransferSyntaxUID"])
        if syntax_element is None or not isinstance(syntax_element.value, UID):
            raise CorruptError("it has no Transfer Syntax UID")
        syntax = syntax_element.value
        if syntax.is_private or not syntax.is_transfer_syntax:
            raise UnsupportedError(f"its transfer syntax, {syntax}, is not one that pydicom knows")
        inflated = None
        if syntax == DeflatedExplicitVRLittleEndian:
            inflated = zlib.decompress(file.read(), -zlib.MAX_WBITS)
            file = io.BytesIO(inflated)
        if syntax != self._body.syntax:
            self._body = _Follower(syntax, _TAGS_BEFORE_PIXELS)
        return Header(lead[:PREAMBLE_SIZE], meta, syntax, *self._body.read(file), inflated)


def read_trailer(file: BinaryIO, syntax: UID) -> Elements:
    """The elements from the file's position to its end. Zeros that only fill it up are none."""
    rest = file.read()
    return _Parser(io.BytesIO(rest), syntax, _ALL_TAGS).read_all() if rest.strip(b"\0") else {}
