"""Makes DICOM files for the tests, and finds those that come with pydicom and pydicom-data."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

import gpuj2k

SERIES = "1.2.826.0.1.3680043.8.498.1"


def sample_files():
    """By name. Asking pydicom for one could make it download."""
    import data_store

    folders = [
        Path(pydicom.__file__).parent / "data/test_files",
        Path(data_store.__file__).parent / "data",
    ]
    return {path.name: path for folder in folders for path in sorted(folder.glob("*.dcm"))}


def picture(shape=(48, 64), bits=12, signed=False, seed=0):
    """Smooth with some noise, and reaching both ends of its range."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[: shape[0], : shape[1]]
    waves = [
        np.sin(x / (7 + c) + seed) * np.cos(y / (9 - c))
        for c in range(np.prod(shape[2:], dtype=int))
    ]
    level = np.stack(waves, -1).reshape(shape) * 0.45 + 0.5 + rng.uniform(-0.03, 0.03, shape)
    values = np.round(level * (2**bits - 1)).astype(np.int64)
    values[0, 0], values[0, 1] = 0, 2**bits - 1
    size = 1 if bits <= 8 else 2 if bits <= 16 else 4
    return (values - signed * 2 ** (bits - 1)).astype(f"{'ui'[signed]}{size}")


def dataset(frames, bits=None, **attributes):
    """An uncompressed image of these frames."""
    frames = np.stack(frames)
    bits = bits or frames.itemsize * 8
    ds = Dataset()
    ds.file_meta = FileMetaDataset()
    ds.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    ds.SOPClassUID, ds.SOPInstanceUID = uid.CTImageStorage, uid.generate_uid()
    ds.SpecificCharacterSet, ds.PatientName = "ISO_IR 100", "Müller^Test"
    ds.ImageType, ds.Modality, ds.SeriesInstanceUID = ["ORIGINAL", "PRIMARY", "AXIAL"], "CT", SERIES
    ds.private_block(0x0019, "GPUJ2K TEST", create=True).add_new(1, "OB", b"\1\2\3\4")
    ds.Rows, ds.Columns = frames.shape[1:3]
    ds.SamplesPerPixel = 3 if frames.ndim == 4 else 1
    ds.PhotometricInterpretation = "RGB" if frames.ndim == 4 else "MONOCHROME2"
    if frames.ndim == 4:
        ds.PlanarConfiguration = 0
    if len(frames) > 1:
        ds.NumberOfFrames = len(frames)
    ds.BitsAllocated, ds.BitsStored, ds.HighBit = frames.itemsize * 8, bits, bits - 1
    ds.PixelRepresentation = int(frames.dtype.kind == "i")
    ds.add_new("PixelData", "OW" if frames.itemsize > 1 else "OB", frames.tobytes())
    ds.update(attributes)
    return ds


def with_streams(ds, streams, syntax=uid.JPEG2000Lossless, **encapsulation):
    ds.add_new("PixelData", "OB", encapsulate(list(streams), **encapsulation))
    ds["PixelData"].is_undefined_length = True
    ds.file_meta.TransferSyntaxUID = syntax
    return ds


def coded(frames, bits=None, syntax=uid.JPEG2000Lossless, coding=(), **attributes):
    ds = dataset(frames, bits, **attributes)
    is_ht = "High-Throughput" in syntax.name
    options = {"boxed": False, "bits": bits, "ht": is_ht, "mct": False} | dict(coding)
    return with_streams(ds, gpuj2k.encode(list(frames), **options), syntax)


def save(ds, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    ds.save_as(path, enforce_file_format=True)
    return path


def place(height, **more):
    return {
        "ImagePositionPatient": [-10, -20, height],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [0.5, 0.75],
        **more,
    }


def series(folder, heights, make=coded, each=lambda index: {}):
    """Names and Instance Numbers run against the heights. Gives the slices by height."""
    slices = np.stack([picture(signed=True, seed=seed) for seed in range(len(heights))])
    for index, height in enumerate(heights):
        number = len(heights) - index
        attributes = place(height, InstanceNumber=number) | each(index)
        save(make([slices[index]], 12, **attributes), folder / f"{number:03}.dcm")
    return slices


def item(**attributes):
    ds = Dataset()
    ds.update(attributes)
    return ds
