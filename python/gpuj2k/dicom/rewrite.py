"""The converted file: the old elements, the few that change, and the new pixel data."""

import io
import struct
from collections.abc import Iterable
from itertools import accumulate, chain
from typing import BinaryIO

from pydicom.datadict import keyword_dict
from pydicom.dataelem import DataElement

import gpuj2k
from gpuj2k.dicom import explicit, icons, loss, native
from gpuj2k.dicom.explicit import Encoded
from gpuj2k.dicom.fragments import ITEM, ITEM_TAG, SEQUENCE_DELIMITER
from gpuj2k.dicom.header import (
    PIXEL_DATA,
    PREAMBLE_SIZE,
    PREFIX,
    UNDEFINED_LENGTH,
    Elements,
    read_trailer,
)
from gpuj2k.dicom.instance import Instance
from gpuj2k.dicom.recode import Job
from gpuj2k.dicom.routes import Route, Way
from gpuj2k.dicom.targets import Target
from gpuj2k.errors import CorruptError, UnsupportedError

_PIXEL_ELEMENT = struct.Struct("<HH2s2xL")
_META_GROUP_LENGTH = 0x00020000
_EXTENDED_OFFSETS, _EXTENDED_LENGTHS, _TOTAL_LENGTH = 0x7FE00001, 0x7FE00002, 0x7FE00003
_SIGNATURES = keyword_dict["DigitalSignaturesSequence"]
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def trailer_of(instance: Instance, file: BinaryIO) -> Elements:
    """The elements after Pixel Data. Refuses a file that cannot be rewritten for their sake."""
    if instance.header.inflated is not None:
        file = io.BytesIO(instance.header.inflated)
    file.seek(instance.end)
    trailer = read_trailer(file, instance.header.syntax)
    if trailer and min(trailer) <= PIXEL_DATA:
        raise CorruptError("what follows Pixel Data is out of order")
    if _SIGNATURES in trailer:
        raise UnsupportedError("it has a digital signature, which converting would break")
    return trailer


def rewrite(job: Job, trailer: Elements, target: Target, codec: gpuj2k.Codec) -> Iterable[bytes]:
    """Gives the pieces of the file, for a job that has succeeded."""
    header, is_signed, route = job.instance.header, job.instance.layout.is_signed, job.route
    assert route is not None
    meta = explicit.encode_all(header.meta, is_signed)
    elements = explicit.encode_all(header.elements, is_signed)
    after = explicit.encode_all(trailer, is_signed)
    meta[_META_GROUP_LENGTH] = b""
    _set(meta, "TransferSyntaxUID", route.syntax)
    _describe_samples(elements, job, route)
    _describe_loss(elements, meta, job, route, target)
    if job.instance.is_coded:
        _unpack_icons(elements, codec)
        _unpack_icons(after, codec)
    start, end = _frame_pixel_data(elements, job, route)

    # A preamble that makes the file a TIFF as well points to where the old frames were.
    is_tiff = header.preamble.startswith(_TIFF_SIGNATURES)
    lead = (bytes(PREAMBLE_SIZE) if is_tiff else header.preamble) + PREFIX + explicit.join(meta)
    body = explicit.join(elements, len(start) + job.pixel_data.size + len(end))
    return chain([lead, body, start], job.pixel_data, [end, explicit.join(after)])


def _set(elements: Encoded, keyword: str, value: str | int) -> None:
    elements[keyword_dict[keyword]] = explicit.write_value(keyword_dict[keyword], value)


def _describe_samples(elements: Encoded, job: Job, route: Route) -> None:
    layout = job.instance.layout
    if layout.samples_per_pixel > 1:
        _set(elements, "PhotometricInterpretation", route.photometric_interpretation)
        _set(elements, "PlanarConfiguration", 0)
    if route.way is Way.UNPACK and not layout.holds(job.lowest, job.highest):
        _set(elements, "BitsStored", route.bits)
        _set(elements, "HighBit", route.bits - 1)
        job.warnings.append(
            f"Bits Stored becomes {route.bits}, as its values do not fit in {layout.bits_stored}"
        )
    if route.way is Way.TRANSCODE and job.had_layers:
        job.warnings.append("its quality layers become one")
    if route.way is Way.ENCODE and job.was_lossy:
        job.warnings.append(
            f"its lossy frames grow, as {route.syntax.name} holds only lossless ones"
        )


def _describe_loss(
    elements: Encoded, meta: Encoded, job: Job, route: Route, target: Target
) -> None:
    hid_loss = job.was_lossy and job.instance.header.get("LossyImageCompression") != "01"
    adds_loss = route.way is Way.ENCODE_WITH_LOSS
    if not (hid_loss or adds_loss):
        return
    dataset, changed = explicit.as_dataset(elements), []
    if hid_loss:
        changed += loss.record_old_loss(dataset, job)
        job.warnings.append("its frames are lossy, and its header now says so")
    if adds_loss:
        changed += loss.record_new_loss(dataset, job, target)
        _set(meta, "MediaStorageSOPInstanceUID", dataset.SOPInstanceUID)
        if any([elements.pop(keyword_dict[keyword], None) for keyword in loss.PADDING]):
            job.warnings.append("its Pixel Padding Value is removed, as loss changes those pixels")
    for keyword in changed:
        element = dataset[keyword]
        elements[int(element.tag)] = explicit.write(element, dataset.get("SpecificCharacterSet"))


def _unpack_icons(elements: Encoded, codec: gpuj2k.Codec) -> None:
    if holders := icons.holders_of_icons(elements):
        dataset = explicit.as_dataset(elements)
        for tag in holders:
            if icons.unpack_icons(dataset, tag, codec):
                elements[tag] = explicit.write(dataset[tag], dataset.get("SpecificCharacterSet"))


def _frame_pixel_data(elements: Encoded, job: Job, route: Route) -> tuple[bytes, bytes]:
    """Renews the offset tables, and gives what goes before and after the frames."""
    had_extended_table = _EXTENDED_OFFSETS in elements
    for tag in (_EXTENDED_OFFSETS, _EXTENDED_LENGTHS, _TOTAL_LENGTH):
        elements.pop(tag, None)
    group, number = divmod(PIXEL_DATA, 1 << 16)
    if route.way is Way.UNPACK:
        padding = b"\0" * (job.pixel_data.size % 2)
        vr = native.value_representation(job.instance.layout).encode()
        return _PIXEL_ELEMENT.pack(group, number, vr, job.pixel_data.size + len(padding)), padding

    sizes = job.frame_sizes
    offsets = list(accumulate((ITEM.size + size for size in sizes[:-1]), initial=0))
    table = b""
    if had_extended_table or offsets[-1] > UNDEFINED_LENGTH:
        for tag, numbers in ((_EXTENDED_OFFSETS, offsets), (_EXTENDED_LENGTHS, sizes)):
            value = struct.pack(f"<{len(numbers)}Q", *numbers)
            elements[tag] = explicit.write(DataElement(tag, "OV", value))
    else:
        table = struct.pack(f"<{len(offsets)}L", *offsets)
    start = _PIXEL_ELEMENT.pack(group, number, b"OB", UNDEFINED_LENGTH)
    return start + ITEM.pack(ITEM_TAG, len(table)) + table, SEQUENCE_DELIMITER
