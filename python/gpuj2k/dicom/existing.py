"""What an output that is there already shows in its header, before any frame is coded."""

import os
from enum import Enum, auto
from typing import Any

from pydicom.datadict import keyword_dict

from gpuj2k.dicom import explicit, icons
from gpuj2k.dicom.fragments import SEQUENCE_DELIMITER
from gpuj2k.dicom.header import Elements, Header, HeaderReader, Reading
from gpuj2k.dicom.instance import Instance, find_instance
from gpuj2k.dicom.rewrite import trailer_of
from gpuj2k.dicom.targets import Target
from gpuj2k.errors import Error


def _tags(keywords: str) -> frozenset[int]:
    return frozenset(keyword_dict[keyword] for keyword in keywords.split())


# What converting may change, but for icons and group lengths.
_OF_FRAMES = _tags(
    "EncapsulatedPixelDataValueTotalLength ExtendedOffsetTable ExtendedOffsetTableLengths"
)
_OF_COLOUR = _tags("PhotometricInterpretation PlanarConfiguration")
_OF_UNPACKING = _tags("BitsStored HighBit")
_OF_OLD_LOSS = _tags("LossyImageCompression LossyImageCompressionMethod LossyImageCompressionRatio")
_OF_NEW_LOSS = _OF_OLD_LOSS | _tags(
    """
    ConcatenationUID DerivationCodeSequence DerivationDescription ImageType LargestImagePixelValue
    PixelPaddingRangeLimit PixelPaddingValue SOPInstanceUID SOPInstanceUIDOfConcatenationSource
    SmallestImagePixelValue SourceImageSequence
    """
)


class Finding(Enum):
    NOTHING = auto()  # an empty file
    CONVERTED = auto()  # a whole file of this instance, as the target asks
    IN_DOUBT = auto()  # only its bytes can tell
    SOMETHING_ELSE = auto()


def examine(
    path: str, source: Instance, trailer: Elements, target: Target, reader: HeaderReader
) -> Finding:
    if not os.path.isfile(path):
        return Finding.SOMETHING_ELSE
    try:
        with Reading(), open(path, "rb") as file:
            if not file.peek(1):
                return Finding.NOTHING
            header = reader.read(file)
            old = find_instance(file, header, path)
            file.seek(max(old.end - len(SEQUENCE_DELIMITER), 0))
            is_whole = not old.is_coded or file.read(len(SEQUENCE_DELIMITER)) == SEQUENCE_DELIMITER
            old_elements = _encoded(old, trailer_of(old, file))
            if _shape(old) != _shape(source) or not _are_alike(
                old_elements, _encoded(source, trailer), _changeable(old, source)
            ):
                return Finding.SOMETHING_ELSE
            if header.get("SOPInstanceUID") == source.header.get("SOPInstanceUID"):
                is_as_asked = not target.adds_loss
            elif not (is_as_asked := _is_derived(header, source.header, target)):
                return Finding.SOMETHING_ELSE
    except Error:
        return Finding.SOMETHING_ELSE
    if is_whole and is_as_asked and header.syntax in target.syntaxes:
        return Finding.CONVERTED
    is_possible = header.syntax in (*target.syntaxes, source.header.syntax)
    return Finding.IN_DOUBT if is_possible else Finding.SOMETHING_ELSE


def _shape(instance: Instance) -> object:
    return instance.frame_count, instance.layout.shape, instance.layout.dtype


def _encoded(instance: Instance, trailer: Elements) -> explicit.Encoded:
    is_signed = instance.layout.is_signed
    before = explicit.encode_all(instance.header.elements, is_signed)
    return before | explicit.encode_all(trailer, is_signed)


def _changeable(old: Instance, source: Instance) -> frozenset[int]:
    """What the conversion that made the old file can have changed."""
    tags = _OF_FRAMES
    if source.layout.samples_per_pixel > 1:
        tags |= _OF_COLOUR
    if source.is_coded and not old.is_coded:
        tags |= _OF_UNPACKING
    if source.is_coded and source.header.get("LossyImageCompression") != "01":
        tags |= _OF_OLD_LOSS
    if old.header.get("SOPInstanceUID") != source.header.get("SOPInstanceUID"):
        tags |= _OF_NEW_LOSS
    return tags


def _are_alike(old: explicit.Encoded, source: explicit.Encoded, changeable: frozenset[int]) -> bool:
    different = {tag for tag, _ in old.items() ^ source.items() if tag & 0xFFFF} - changeable
    return not different or different <= set(icons.holders_of_icons(source))


def _items(header: Header, keyword: str) -> list[Any]:
    return list(header.get(keyword) or [])


def _is_derived(header: Header, source: Header, target: Target) -> bool:
    """Adding loss appends to these elements, so what comes before must be the source's."""
    references = _items(header, "SourceImageSequence")
    descriptions = filter(None, (source.get("DerivationDescription"), target.description_of_loss))
    return bool(
        target.adds_loss
        and references
        and references[-1].get("ReferencedSOPInstanceUID") == source.get("SOPInstanceUID")
        and header.get("DerivationDescription") == "; ".join(descriptions)
        and all(
            _items(header, keyword)[:-1] == _items(source, keyword)
            for keyword in ("SourceImageSequence", "DerivationCodeSequence")
        )
    )
