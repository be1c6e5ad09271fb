"""What an output that is there already shows in its header, before any frame is coded."""

import os
from enum import Enum, auto

from pydicom.datadict import keyword_dict

from gpuj2k.dicom import explicit, icons
from gpuj2k.dicom.fragments import SEQUENCE_DELIMITER
from gpuj2k.dicom.header import Header, HeaderReader, Reading
from gpuj2k.dicom.instance import Instance, find_instance
from gpuj2k.dicom.targets import Target
from gpuj2k.errors import Error

# What converting may change, but for icons and group lengths.
_CHANGEABLE = frozenset(
    keyword_dict[keyword]
    for keyword in """
        BitsStored ConcatenationUID DerivationCodeSequence DerivationDescription
        EncapsulatedPixelDataValueTotalLength ExtendedOffsetTable ExtendedOffsetTableLengths HighBit
        ImageType LargestImagePixelValue LossyImageCompression LossyImageCompressionMethod
        LossyImageCompressionRatio PhotometricInterpretation PlanarConfiguration SOPInstanceUID
        SOPInstanceUIDOfConcatenationSource SmallestImagePixelValue SourceImageSequence
    """.split()
)


class Finding(Enum):
    NOTHING = auto()  # an empty file
    CONVERTED = auto()  # a whole file of this instance, as the target asks
    IN_DOUBT = auto()  # only its bytes can tell
    SOMETHING_ELSE = auto()


def examine(path: str, source: Instance, target: Target, reader: HeaderReader) -> Finding:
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
            if _shape(old) != _shape(source) or not _have_same_elements(old, source):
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


def _have_same_elements(old: Instance, source: Instance) -> bool:
    a, b = (explicit.encode_all(i.header.elements, i.layout.is_signed) for i in (old, source))
    different = {tag for tag, _ in a.items() ^ b.items() if tag & 0xFFFF} - _CHANGEABLE
    return not different or different <= set(icons.holders_of_icons(b))


def _is_derived(header: Header, source: Header, target: Target) -> bool:
    references = header.get("SourceImageSequence")
    return bool(
        target.adds_loss
        and references
        and references[-1].get("ReferencedSOPInstanceUID") == source.get("SOPInstanceUID")
        and str(header.get("DerivationDescription")).endswith(target.description_of_loss)
    )
