"""Converts pydicom's data sets in memory."""

import copy
import io
import warnings
from collections.abc import Sequence
from typing import Unpack, overload

from pydicom import Dataset, dcmread, dcmwrite

import gpuj2k
from gpuj2k.dicom.header import PREAMBLE_SIZE, PREFIX, Elements, HeaderReader, Reading
from gpuj2k.dicom.instance import find_instance, has_pixels
from gpuj2k.dicom.recode import Job, Recoder, recode
from gpuj2k.dicom.rewrite import rewrite, trailer_of
from gpuj2k.dicom.targets import TargetOptions, choose_target
from gpuj2k.errors import ArgumentError, UnsupportedError


@overload
def transcode(
    dataset: Dataset,
    syntax: str = ...,
    *,
    codec: gpuj2k.Codec | None = ...,
    **options: Unpack[TargetOptions],
) -> Dataset: ...
@overload
def transcode(
    dataset: Sequence[Dataset],
    syntax: str = ...,
    *,
    codec: gpuj2k.Codec | None = ...,
    **options: Unpack[TargetOptions],
) -> list[Dataset]: ...
def transcode(
    dataset: Dataset | Sequence[Dataset],
    syntax: str = "htj2k",
    *,
    codec: gpuj2k.Codec | None = None,
    **options: Unpack[TargetOptions],
) -> Dataset | list[Dataset]:
    """Gives a new data set in another transfer syntax. A list is one batch, and gives a list.

    `syntax` is a UID or a name, as for `gpuj2k-dicom --to`. The options are `ratio`, `psnr` and
    `max_error`, which add loss, and `effort` and `tune`.
    """
    target, codec = choose_target(syntax, **options), codec or gpuj2k.default_codec()
    sources = [dataset] if isinstance(dataset, Dataset) else list(dataset)
    if not all(isinstance(source, Dataset) for source in sources):
        raise TypeError("transcode takes pydicom's data sets; for files, use convert")
    names = [None if isinstance(dataset, Dataset) else f"item {i}" for i in range(len(sources))]
    reader = HeaderReader()
    trailers: dict[Job, Elements] = {}
    for source, name in zip(sources, names, strict=True):
        data = _as_file(source)
        with Reading(name):
            file = io.BytesIO(data)
            header = reader.read(file)
            if not has_pixels(header):
                raise UnsupportedError("it has no pixels")
            instance = find_instance(file, header, data)
            trailers[Job(instance)] = trailer_of(instance, file)
    recode(list(trailers), Recoder(target, codec))

    results: list[Dataset] = []
    for (job, trailer), source, name in zip(trailers.items(), sources, names, strict=True):
        with Reading(name):
            if job.error:
                raise job.error
            if job.route:
                results.append(dcmread(io.BytesIO(b"".join(rewrite(job, trailer, target, codec)))))
            else:
                results.append(copy.deepcopy(source))
        for warning in job.warnings:
            warnings.warn(gpuj2k.ImageWarning(warning, name), stacklevel=2)
    return results[0] if isinstance(dataset, Dataset) else results


def _as_file(dataset: Dataset) -> bytes:
    if not getattr(dataset, "file_meta", {}).get("TransferSyntaxUID"):
        raise ArgumentError(
            "the data set has no file_meta.TransferSyntaxUID to say how it is coded"
        )
    file = io.BytesIO()
    if not getattr(dataset, "preamble", None):
        file.write(bytes(PREAMBLE_SIZE) + PREFIX)
    dcmwrite(file, dataset)
    return file.getvalue()
