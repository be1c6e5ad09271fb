"""Elements in Explicit VR Little Endian, which every target syntax uses.

An element that is so already keeps its bytes. Any other keeps those of its value: it is never
turned into text or numbers and back, so a value that breaks the rules survives as it is.
"""

import io
import struct
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.datadict import dictionary_has_tag, dictionary_VR, repeater_has_tag
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.encaps import itemize_fragment
from pydicom.filebase import DicomBytesIO
from pydicom.filereader import read_dataset
from pydicom.filewriter import write_data_element
from pydicom.tag import Tag
from pydicom.values import convert_SQ

from gpuj2k.dicom.header import UNDEFINED_LENGTH, Element, Elements

Encoded = dict[int, bytes]

_PIXEL_REPRESENTATION = 0x00280103
_element_number = (0xFFFF).__and__  # of a tag; 0 is a group length
_WORD_SIZES = {
    **dict.fromkeys(("AT", "OW", "SS", "US"), 2),
    **dict.fromkeys(("FL", "OF", "OL", "SL", "UL"), 4),
    **dict.fromkeys(("FD", "OD", "OV", "SV", "UV"), 8),
}


def encode_all(elements: Elements, is_signed: bool) -> Encoded:
    return {
        tag: element.encoded if element.form.is_explicit else _encode_shared(element, is_signed)
        for tag, element in elements.items()
    }


@lru_cache(maxsize=2048)  # the elements of a few files
def _encode_shared(element: Element, is_signed: bool) -> bytes:
    return _encode_parsed(element.parsed, is_signed)


def _encode_parsed(element: RawDataElement | DataElement, is_signed: bool) -> bytes:
    if isinstance(element, DataElement):
        if element.VR != "SQ":
            return write(element)
        return _write_sequence(element.tag, element.value, is_signed)
    value, vr = element.value or b"", element.VR or _implied_vr(element, is_signed)
    if vr == "SQ":
        items = convert_SQ(value, element.VR is None, element.is_little_endian)
        return _write_sequence(element.tag, items, is_signed)
    if not element.is_little_endian and vr in _WORD_SIZES:
        value = np.frombuffer(value, f"u{_WORD_SIZES[vr]}").byteswap().tobytes()
    return write(element._replace(VR=vr, value=value))


def _implied_vr(element: RawDataElement, is_signed: bool) -> str:
    """A private element becomes UN, as PS3.5 section 6.2.2 says: a guess could misread it."""
    tag = element.tag
    if tag.element == 0:
        return "UL"
    if tag.is_private_creator:
        return "LO"
    if tag.is_private or not (dictionary_has_tag(tag) or repeater_has_tag(tag)):
        return "UN"
    vr = dictionary_VR(tag)
    if vr == "US or SS":
        return "SS" if is_signed else "US"
    return "OW" if "OW" in vr else vr


def _write_sequence(tag: int, items: Iterable[Dataset], is_signed: bool) -> bytes:
    pieces = []
    for item in items:
        # Taken first, because reading a value converts its element in place.
        elements = dict(item.items())
        own = item.get(_PIXEL_REPRESENTATION)
        signed = is_signed if own is None else own.value == 1
        encoded = {int(key): _encode_parsed(element, signed) for key, element in elements.items()}
        pieces.append(itemize_fragment(join(encoded)))
    value = b"".join(pieces)
    return write(RawDataElement(Tag(tag), "SQ", len(value), value, 0, False, True))


def write(element: RawDataElement | DataElement, character_set: Any = None) -> bytes:
    buffer = DicomBytesIO()
    buffer.is_implicit_VR, buffer.is_little_endian = False, True
    write_data_element(buffer, element, character_set)
    return buffer.getvalue()


@lru_cache(maxsize=256)
def write_value(tag: int, value: str | int) -> bytes:
    return write(DataElement(tag, dictionary_VR(tag), value))


def join(encoded: Encoded, size_after: int = 0) -> bytes:
    """Puts elements in order, with any group lengths right. `size_after` is Pixel Data's."""
    tags = sorted(encoded)
    if all(map(_element_number, tags)):
        return b"".join(map(encoded.__getitem__, tags))
    pieces = []
    for group, members in groupby(tags, lambda tag: tag >> 16):
        body = b"".join(encoded[tag] for tag in members if _element_number(tag))
        size = len(body) + (size_after if group == 0x7FE0 else 0)
        if group << 16 in encoded and size < UNDEFINED_LENGTH:
            pieces.append(struct.pack("<HH2sHL", group, 0, b"UL", 4, size))
        pieces.append(body)
    return b"".join(pieces)


def as_dataset(encoded: Encoded) -> Dataset:
    """A copy that may be changed."""
    return read_dataset(io.BytesIO(b"".join(encoded.values())), False, True)
