"""The other programs that judge what gpuj2k reads and writes."""

import re
import shutil
import subprocess
import warnings

import gdcm
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.pixels import pixel_array

PART_1_TWINS = {
    uid.HTJ2KLossless: uid.JPEG2000Lossless,
    uid.HTJ2KLosslessRPCL: uid.JPEG2000Lossless,
    uid.HTJ2K: uid.JPEG2000,
}


def by_pylibjpeg(source, **options):
    ds = source if isinstance(source, pydicom.Dataset) else pydicom.dcmread(source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pixel_array(ds, decoding_plugin="pylibjpeg", **options)


def by_gdcm(path):
    """The samples as stored, in one row."""
    reader = gdcm.ImageReader()
    reader.SetFileName(str(path))
    assert reader.Read()
    image = reader.GetImage()
    data = image.GetBuffer().encode("utf-8", "surrogateescape")
    form = image.GetPixelFormat()
    return np.frombuffer(
        data, f"{'ui'[form.GetPixelRepresentation()]}{form.GetBitsAllocated() // 8}"
    )


def dciodvfy_errors(path, scratch):
    if not shutil.which("dciodvfy"):
        pytest.skip("dciodvfy, of dicom3tools, is not installed")
    run = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace")
    assert run.stderr
    ds = pydicom.dcmread(path)
    twin = PART_1_TWINS.get(ds.file_meta.TransferSyntaxUID)
    if twin and "illegal in non-encapsulated transfer syntax" in run.stderr:
        # This release is older than HTJ2K. It never decodes, so the twin's rules serve.
        ds.file_meta.TransferSyntaxUID = twin
        ds.save_as(scratch / "twin.dcm")
        return dciodvfy_errors(scratch / "twin.dcm", scratch)
    return set(re.findall(r"^.*\bError - .*$", run.stderr, re.MULTILINE))


def changed_elements(before, after):
    """The keywords, or tags, of the elements that are not the same in both."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {
            pydicom.datadict.keyword_for_tag(tag) or tag
            for a, b in ((before, after), (before.file_meta, after.file_meta))
            for tag in {*a.keys(), *b.keys()}
            if tag.element and (tag not in a or tag not in b or a[tag].value != b[tag].value)
        }
