"""The real files of pydicom and pydicom-data, judged by pylibjpeg, GDCM and dciodvfy."""

import numpy as np
import pydicom
import pytest
from judges import by_gdcm, by_pylibjpeg, changed_elements, dciodvfy_errors
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import pixel_array
from studies import sample_files

import gpuj2k
import gpuj2k.dicom

pytestmark = pytest.mark.filterwarnings("ignore")

FILES = sample_files()
# No peer reads the first, whose SIZ is overwritten. pydicom cannot parse the second.
DAMAGED, WITHOUT_DELIMITER = (
    "JPEG2000-embedded-sequence-delimiter.dcm",
    "emri_small_jpeg_2k_lossless_too_short.dcm",
)
ALWAYS_CHANGED = {
    "TransferSyntaxUID",
    "PixelData",
    "PhotometricInterpretation",
    "PlanarConfiguration",
}


def syntax_of(path):
    try:
        return pydicom.filereader.read_file_meta_info(path).get("TransferSyntaxUID")
    except pydicom.errors.InvalidDicomError:
        return None


CODED = [
    name
    for name, path in FILES.items()
    if syntax_of(path) in uid.JPEG2000TransferSyntaxes and name not in (DAMAGED, WITHOUT_DELIMITER)
]
UNCOMPRESSED = [
    "CT_small.dcm",
    "ExplVR_BigEnd.dcm",
    "MR-SIEMENS-DICOM-WithOverlays.dcm",
    "MR_small_implicit.dcm",
    "OBXXXX1A_2frame.dcm",
    "SC_rgb_16bit_2frame.dcm",
    "SC_rgb_small_odd.dcm",
    "SC_rgb_small_odd_big_endian.dcm",
    "SC_ybr_full_422_uncompressed.dcm",
    "SC_ybr_full_uncompressed.dcm",
    "color-pl.dcm",
    "eCT_Supplemental.dcm",
    "emri_small_big_endian.dcm",
    "gdcm-US-ALOKA-16.dcm",
    "liver.dcm",
    "mlut_18.dcm",
    "vlut_04.dcm",
]
# Of millions of pixels each. One lossless and one lossy file of that size are enough to convert.
SLOW = ("RG1_J2KR.dcm", "RG1_J2KI.dcm", "RG3_J2KR.dcm", "MR2_J2KI.dcm")


@pytest.fixture(autouse=True)
def plugin():
    gpuj2k.dicom.register()


def tolerance(ds):
    return int(ds.file_meta.TransferSyntaxUID in (uid.JPEG2000, uid.HTJ2K))


def assert_close(ours, theirs, allowed):
    assert np.abs(ours.astype(np.int64).ravel() - theirs.ravel()).max() <= allowed


def test_the_samples_are_there():
    assert len(CODED) >= 18


@pytest.mark.parametrize("name", CODED)
def test_values_are_those_of_a_peer(name):
    ds = pydicom.dcmread(FILES[name])
    theirs, ours = by_pylibjpeg(ds), pixel_array(ds, decoding_plugin="gpuj2k")
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert_close(ours, theirs, tolerance(ds))
    assert np.array_equal(gpuj2k.dicom.read_volume(FILES[name]).array.reshape(ours.shape), ours)


def test_pixel_data_that_lacks_its_delimiter():
    volume = gpuj2k.dicom.read_volume(FILES[WITHOUT_DELIMITER])
    assert np.array_equal(volume, by_pylibjpeg(FILES["emri_small.dcm"]))


def test_a_damaged_stream_is_named():
    with pytest.raises(gpuj2k.Error, match=DAMAGED):
        gpuj2k.dicom.read_volume(FILES[DAMAGED])


@pytest.mark.parametrize(
    ("name", "syntax"),
    [(name, syntax) for name in CODED if name not in SLOW for syntax in ("htj2k", "uncompressed")]
    + [(name, syntax) for name in UNCOMPRESSED for syntax in ("htj2k", "j2k")],
)
def test_converted_files_read_back_the_same(name, syntax, tmp_path):
    [outcome] = gpuj2k.dicom.convert(FILES[name], tmp_path, syntax)
    assert outcome.status == "ok"
    path = tmp_path / name
    before, after = pydicom.dcmread(FILES[name]), pydicom.dcmread(path)
    expected = by_pylibjpeg(before, raw=True)
    # Only unpacking puts our rounding of lossy samples in the place of the reader's own.
    allowed = tolerance(before) if syntax == "uncompressed" else 0
    assert_close(by_pylibjpeg(after, raw=True), expected, allowed)
    assert_close(by_gdcm(path), expected, tolerance(before))
    assert changed_elements(before, after) <= ALWAYS_CHANGED
    assert dciodvfy_errors(path, tmp_path) <= dciodvfy_errors(FILES[name], tmp_path)
    if tolerance(before) and syntax == "htj2k":
        assert after.file_meta.TransferSyntaxUID == uid.HTJ2K
        old, new = (get_frame(ds.PixelData, 0, number_of_frames=1) for ds in (before, after))
        assert new.startswith(gpuj2k.transcode(old, ht=True))


@pytest.mark.parametrize("syntax", ["htj2k", "j2k"])
@pytest.mark.parametrize(
    "name",
    [
        "CT_small.dcm",
        "MR_small_implicit.dcm",
        "US1_J2KR.dcm",
        "eCT_Supplemental.dcm",
        "emri_small.dcm",
    ],
)
def test_files_with_added_loss_are_valid(name, syntax, tmp_path):
    ds = pydicom.dcmread(FILES[name])
    if "RedPaletteColorLookupTableDescriptor" in ds:  # which would rule out loss
        del ds[0x00281101:0x00281204]
    ds.save_as(source := tmp_path / name)
    [outcome] = gpuj2k.dicom.convert(source, tmp_path / "out", syntax, ratio=12)
    assert outcome.psnr > 30
    path = tmp_path / "out" / name
    ours = pixel_array(path, decoding_plugin="gpuj2k")
    assert_close(by_pylibjpeg(path), ours, 1)
    assert_close(by_gdcm(path), ours, 1)
    assert dciodvfy_errors(path, tmp_path) <= dciodvfy_errors(source, tmp_path)


def test_every_small_sample_is_converted_or_copied(tmp_path):
    paths = [path for path in FILES.values() if path.stat().st_size < 300_000]
    paths.remove(FILES[WITHOUT_DELIMITER])
    outcomes = gpuj2k.dicom.convert(paths, tmp_path)
    for path, outcome in zip(paths, outcomes, strict=True):
        if outcome.status == "ok":
            assert np.array_equal(by_pylibjpeg(outcome.output), by_pylibjpeg(path))
        else:
            assert outcome.reason
            assert (tmp_path / path.name).read_bytes() == path.read_bytes()
    failed = {path.name for path, outcome in zip(paths, outcomes, strict=True) if outcome.error}
    cut = {"MR_truncated.dcm", "rtplan_truncated.dcm"}
    without_pixels = {"UN_sequence.dcm", "no_meta_group_length.dcm", "priv_SQ.dcm"}
    malformed = {DAMAGED, "badVR.dcm", "meta_missing_tsyntax.dcm", "nested_priv_SQ.dcm"}
    assert failed == cut | without_pixels | malformed
