"""read_volume: order, spacing, real units and refusals."""

import numpy as np
import pytest
from judges import by_pylibjpeg
from pydicom import dcmread, uid
from pydicom.pixels import apply_modality_lut
from studies import coded, dataset, item, picture, place, sample_files, save, series

import gpuj2k
from gpuj2k.dicom import read_volume


@pytest.mark.parametrize("make", [coded, dataset])
def test_slices_come_in_spatial_order(make, tmp_path):
    slices = series(tmp_path, [-5, -2.5, 0, 2.5], make)
    volume = read_volume(sorted(tmp_path.iterdir()))
    assert volume.dtype == np.int16
    assert np.array_equal(volume.array, slices)
    assert np.array_equal(np.from_dlpack(volume), slices)
    assert volume.spacing == (2.5, 0.5, 0.75)
    assert np.allclose(volume.affine @ [3, 2, 4, 1], [-7, -19, 2.5, 1])
    assert volume.sources[0] == (str(tmp_path / "004.dcm"), 0)
    assert np.array_equal(read_volume(tmp_path, order="instance"), slices[::-1])


def test_order_is_along_the_normal(tmp_path):
    def sagittal(index):
        return {
            "ImagePositionPatient": [-3 * index, 0, 0],
            "ImageOrientationPatient": [0, 1, 0, 0, 0, -1],
        }

    slices = series(tmp_path, [0, 0, 0], each=sagittal)
    volume = read_volume(tmp_path)
    assert np.array_equal(volume, slices)
    assert volume.spacing[0] == 3


def test_syntaxes_and_elements_may_differ_between_slices(tmp_path):
    slices = series(tmp_path, range(5), each=lambda i: {"ImageComments": "x" * i} if i % 2 else {})
    save(dataset([slices[1]], 12, **place(1)), tmp_path / "004.dcm")
    save(coded([slices[3]], 12, uid.HTJ2KLossless, **place(3)), tmp_path / "002.dcm")
    assert np.array_equal(read_volume(tmp_path), slices)


@pytest.mark.parametrize("make", [coded, dataset])
def test_each_slice_has_its_own_scale(make, tmp_path):
    slices = series(
        tmp_path, range(3), make, lambda i: {"RescaleSlope": 0.5 + i, "RescaleIntercept": -1024}
    )
    volume = read_volume(tmp_path, rescale=True)
    assert volume.dtype == np.float32
    assert np.array_equal(volume, slices * np.array([0.5, 1.5, 2.5])[:, None, None] - 1024)


def test_a_modality_table(tmp_path):
    path = sample_files()["mlut_18.dcm"]
    expected = apply_modality_lut(by_pylibjpeg(path), dcmread(path))
    gpuj2k.dicom.convert(path, tmp_path)
    for source in (path, tmp_path):
        assert np.array_equal(read_volume(source, rescale=True)[0], expected)


def test_a_dose_grid(tmp_path):
    path = sample_files()["rtdose.dcm"]
    volume, ds = read_volume(path, rescale=True), dcmread(path)
    assert volume.spacing == (5, 10, 10)
    assert np.allclose(volume, ds.pixel_array * ds.DoseGridScaling)
    ds.RescaleSlope, ds.RescaleIntercept = 1, 0
    ds.save_as(tmp_path / "sloped.dcm")
    assert np.array_equal(read_volume(tmp_path / "sloped.dcm", rescale=True), volume)


def test_an_enhanced_file(tmp_path):
    frames, heights = [picture(seed=seed) for seed in range(3)], [4, 0, 2]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[item(PixelSpacing=[1, 1.5])],
    )
    own = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, height])],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=height)],
        )
        for height in heights
    ]
    ds = coded(
        frames, 12, SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=own
    )
    volume = read_volume(save(ds, tmp_path / "a.dcm"), rescale=True)
    assert np.array_equal(volume, [frames[1], frames[2] + 2, frames[0] + 4])
    assert volume.spacing == (2, 1, 1.5)
    assert [frame for _, frame in volume.sources] == [1, 2, 0]


def test_a_missing_slice_is_not_hidden(tmp_path):
    series(tmp_path, [0, 1, 2, 4, 5])
    with pytest.warns(gpuj2k.ImageWarning, match=r"from 1 to 2 mm.*003\.dcm"):
        volume = read_volume(tmp_path)
    assert volume.spacing == (None, 0.5, 0.75)
    assert volume.affine is None
    assert volume.positions[:, 2].tolist() == [0, 1, 2, 4, 5]


def test_rounded_positions_are_even(tmp_path):
    series(tmp_path, [round(0.625 * index, 2) for index in range(9)])
    assert read_volume(tmp_path).spacing[0] == 0.625


def test_a_tilted_gantry(tmp_path):
    series(tmp_path, range(3), each=lambda index: {"ImagePositionPatient": [0, index, index]})
    with pytest.warns(gpuj2k.ImageWarning, match="45.0 degrees"):
        volume = read_volume(tmp_path)
    assert volume.affine[:3, 0].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"SeriesInstanceUID": "1.2.3"}, "SeriesInstanceUID"),
        ({"FrameOfReferenceUID": "1.2.3"}, "FrameOfReferenceUID"),
        ({"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}, "ImageOrientationPatient"),
        ({"PixelSpacing": [0.5, 0.8]}, "PixelSpacing"),
        ({"PhotometricInterpretation": "MONOCHROME1"}, "PhotometricInterpretation"),
        ({"PixelRepresentation": 0}, "dtype"),
        ({"Rows": 47}, "shape"),
        ({"ImagePositionPatient": None}, "ImagePositionPatient"),
        ({"ImagePositionPatient": [-10, -20, 0]}, "same plane"),
    ],
)
def test_mixed_images_are_refused(attributes, cause, tmp_path):
    series(tmp_path, range(3), each=lambda index: attributes if index == 1 else {})
    with pytest.raises(gpuj2k.ArgumentError, match=f"mixed.*{cause}") as refusal:
        read_volume(tmp_path)
    assert "002.dcm" in str(refusal.value)


def test_files_with_no_position_have_no_spatial_order(tmp_path):
    slices = series(tmp_path, range(2), each=lambda _: {"ImagePositionPatient": None})
    with pytest.raises(gpuj2k.ArgumentError, match="no spatial order"):
        read_volume(tmp_path)
    assert np.array_equal(read_volume(tmp_path, order="instance"), slices[::-1])


def test_a_folder_may_hold_other_things(tmp_path):
    slices = series(tmp_path, range(2))
    (tmp_path / "notes.txt").write_text("no image")
    (tmp_path / "._001.dcm").write_bytes(b"\0\5\26\7")
    (tmp_path / "report").write_bytes(sample_files()["test-SR.dcm"].read_bytes())
    assert np.array_equal(read_volume(tmp_path), slices)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("003.dcm", lambda path: path.write_text("<html>")),
        ("IM3", lambda path: path.touch()),
        ("IM3", lambda path: path.symlink_to("gone")),
        ("IM3", lambda path: path.write_bytes((path.parent / "001.dcm").read_bytes()[132:])),
    ],
)
def test_what_may_be_a_lost_slice_is_not_passed_over(name, make, tmp_path):
    series(tmp_path, range(2))
    make(tmp_path / name)
    with pytest.raises(gpuj2k.Error, match=name):
        read_volume(tmp_path)


def test_a_bad_slice_is_named(tmp_path):
    series(tmp_path, range(3))
    ds = dcmread(tmp_path / "002.dcm")
    ds.PixelData = ds.PixelData[:-600] + bytes(600)
    ds.save_as(tmp_path / "002.dcm")
    with pytest.raises(gpuj2k.Error, match="002.dcm"):
        read_volume(tmp_path)


def test_nothing_to_read(tmp_path):
    with pytest.raises(gpuj2k.ArgumentError, match="no DICOM image"):
        read_volume(tmp_path)
    with pytest.raises(gpuj2k.FileError, match="absent"):
        read_volume(tmp_path / "absent")
