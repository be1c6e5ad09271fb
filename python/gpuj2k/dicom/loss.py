"""What a file must say of lossy compression (PS3.3 section C.7.6.1.1.5)."""

import hashlib
import uuid
from collections.abc import Iterable
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue

from gpuj2k.dicom.recode import Job
from gpuj2k.dicom.targets import Target, lossy_method

_MAX_DESCRIPTION = 1024  # characters, as its VR is ST
# Loss blurs the padding into the image's own values, so these no longer mark it (C.7.5.1.1.2).
PADDING = ("PixelPaddingValue", "PixelPaddingRangeLimit")


def _values(dataset: Dataset, keyword: str) -> list[Any]:
    value = dataset.get(keyword)
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MultiValue | list) else [value]


def _ratio(job: Job, coded_size: int) -> str:
    layout = job.instance.layout
    bits = layout.samples * layout.bits_allocated * job.instance.frame_count
    return f"{bits / 8 / coded_size:.2f}"


def record_old_loss(dataset: Dataset, job: Job) -> list[str]:
    """For lossy frames whose header did not say so. Gives the keywords that were set."""
    dataset.LossyImageCompression = "01"
    dataset.LossyImageCompressionRatio = _ratio(job, job.source_size)
    dataset.LossyImageCompressionMethod = lossy_method(job.instance.header.syntax)
    return ["LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod"]


def record_new_loss(dataset: Dataset, job: Job, target: Target) -> list[str]:
    """Makes the data set a new, derived instance. Gives the keywords that were set."""
    ratios = _values(dataset, "LossyImageCompressionRatio")
    methods = _values(dataset, "LossyImageCompressionMethod")
    was_lossy = dataset.get("LossyImageCompression") == "01"
    if not was_lossy:
        ratios, methods = [], []
    elif job.was_lossy:
        ratios = ratios or [_ratio(job, job.source_size)]
        methods = methods or [lossy_method(job.instance.header.syntax)]
    changes: dict[str, Any] = {
        "LossyImageCompression": "01",
        "SOPInstanceUID": _derived_uid(dataset.get("SOPInstanceUID"), job.pixel_data),
        "DerivationCodeSequence": [
            *dataset.get("DerivationCodeSequence", []),
            _code("113040", "Lossy Compression"),
        ],
    }
    # The two lists go in step, so one that lacks earlier values cannot take the new one.
    if len(ratios) >= len(methods):
        changes["LossyImageCompressionRatio"] = [*ratios, _ratio(job, sum(job.frame_sizes))]
    if len(methods) >= len(ratios):
        changes["LossyImageCompressionMethod"] = [*methods, lossy_method(target.lossy_syntax)]
    # The old text keeps its bytes, since not all of them survive decoding and encoding.
    old = dataset.get_item("DerivationDescription")
    description = ((old and old.value) or b"").rstrip(b" ")
    description += (b"; " if description else b"") + target.description_of_loss.encode()
    if len(description) <= _MAX_DESCRIPTION:
        changes["DerivationDescription"] = description
    if (image_type := _values(dataset, "ImageType")) and not _is_enhanced(dataset):
        changes["ImageType"] = ["DERIVED", *image_type[1:]]
    if dataset.get("SOPInstanceUID") and dataset.get("SOPClassUID"):
        sources = dataset.get("SourceImageSequence", [])
        changes["SourceImageSequence"] = [*sources, _reference(dataset, was_lossy)]
    for keyword in ("ConcatenationUID", "SOPInstanceUIDOfConcatenationSource"):
        if dataset.get(keyword):
            changes[keyword] = _derived_uid(
                dataset.get(keyword), [target.description_of_loss.encode()]
            )
    for keyword, value in (
        ("SmallestImagePixelValue", job.lowest),
        ("LargestImagePixelValue", job.highest),
    ):
        if keyword in dataset and job.instance.layout.bits_allocated <= 16:
            dataset[keyword].VR = "SS" if job.instance.layout.is_signed else "US"
            changes[keyword] = int(value)
    for keyword, value in changes.items():
        setattr(dataset, keyword, value)
    return list(changes)


def _is_enhanced(dataset: Dataset) -> bool:
    """There, Image Type decides which other attributes must or may be present (C.8.16.1)."""
    kind = getattr(dataset.get("SOPClassUID"), "name", "")
    return "Enhanced" in kind or "SharedFunctionalGroupsSequence" in dataset


def _derived_uid(old: object, content: Iterable[bytes]) -> str:
    """The same for the same source and frames, so that a second run writes the same file."""
    digest = hashlib.sha256(str(old).encode())
    for piece in content:
        digest.update(piece)
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, digest.hexdigest()).int}"


def _code(value: str, meaning: str) -> Dataset:
    code = Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = value, "DCM", meaning
    return code


def _reference(dataset: Dataset, was_lossy: bool) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = dataset.SOPClassUID
    reference.ReferencedSOPInstanceUID = dataset.SOPInstanceUID
    reference.PurposeOfReferenceCodeSequence = [
        _code("121330", "Lossy compressed predecessor")
        if was_lossy
        else _code("121320", "Uncompressed predecessor")
    ]
    return reference
