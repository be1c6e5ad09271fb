"""What a converted file says: its syntax, its loss, and every element that it had."""

import copy
import io
import struct

import numpy as np
import pydicom
import pytest
from judges import by_pylibjpeg, changed_elements
from pydicom import dcmread, uid
from pydicom.encaps import get_frame
from pydicom.fileset import FileSet
from studies import coded, dataset, item, picture, sample_files, save, series

import gpuj2k
import gpuj2k.dicom
from gpuj2k.dicom import convert, read_volume, transcode

FRAMES = [picture((96, 128), seed=seed) for seed in range(2)]
SYNTAXES = [
    uid.ExplicitVRLittleEndian,
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
]
SAYS_LOSSY = {"LossyImageCompression": "01", "LossyImageCompressionRatio": 12}


def lossy(**attributes):
    return coded(FRAMES, 12, uid.JPEG2000, {"ratio": 9}, **attributes)


def reread(ds):
    file = io.BytesIO()
    ds.save_as(file, enforce_file_format=True)
    return dcmread(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("source", SYNTAXES)
@pytest.mark.parametrize("target", SYNTAXES)
def test_from_any_syntax_to_any(source, target):
    before = reread(coded(FRAMES, 12, source) if source.is_compressed else dataset(FRAMES, 12))
    untouched = copy.deepcopy(before)
    after = transcode(before, target)
    assert before == untouched
    assert after.file_meta.TransferSyntaxUID == target
    assert np.array_equal(by_pylibjpeg(after), FRAMES)
    assert changed_elements(before, after) <= {"TransferSyntaxUID", "PixelData"}
    if target.is_compressed:
        image = gpuj2k.open(get_frame(after.PixelData, 1))
        assert image.ht == ("High-Throughput" in target.name)


def test_the_rules_of_rpcl():
    stream = get_frame(transcode(dataset([picture((40, 4200))], 12)).PixelData, 0)
    image = gpuj2k.open(stream)
    assert (image.coding["order"], image.coding["tlm"]) == ("RPCL", True)
    assert 4200 / 2**image.levels <= 64


def test_lossy_frames_are_transcoded():
    before = reread(lossy(**SAYS_LOSSY))
    after = transcode(before, "htj2k")
    back = transcode(after, "j2k")
    assert (after.file_meta.TransferSyntaxUID, back.file_meta.TransferSyntaxUID) == (
        uid.HTJ2K,
        uid.JPEG2000,
    )
    for result in (after, back):
        assert np.array_equal(by_pylibjpeg(result), by_pylibjpeg(before))
        assert len(result.PixelData) < 1.2 * len(before.PixelData)
    assert changed_elements(before, after) == {"TransferSyntaxUID", "PixelData"}


def test_frames_cut_short_of_lossless_count_as_lossy():
    before = coded(FRAMES, 12, uid.JPEG2000, {"ratio": 9, "wavelet": "5/3"}, **SAYS_LOSSY)
    assert transcode(before).file_meta.TransferSyntaxUID == uid.HTJ2K


def test_a_lossless_syntax_keeps_the_mark_of_loss():
    with pytest.warns(gpuj2k.ImageWarning, match="grow"):
        after = transcode(lossy(**SAYS_LOSSY), "htj2k-lossless")
    assert after.file_meta.TransferSyntaxUID == uid.HTJ2KLossless
    assert (after.LossyImageCompression, after.LossyImageCompressionRatio) == ("01", 12)


@pytest.mark.parametrize("syntax", ["htj2k", "uncompressed"])
@pytest.mark.parametrize("says", [{}, {"LossyImageCompression": "00"}])
def test_loss_that_only_the_frames_showed_is_written_down(syntax, says):
    before = lossy(**says)
    with pytest.warns(gpuj2k.ImageWarning, match="now says so"):
        after = transcode(before, syntax)
    assert (after.LossyImageCompression, after.LossyImageCompressionMethod) == ("01", "ISO_15444_1")
    assert after.LossyImageCompressionRatio == pytest.approx(12, rel=0.05)
    assert after.SOPInstanceUID == before.SOPInstanceUID


@pytest.mark.parametrize(("syntax", "method"), [("htj2k", "ISO_15444_15"), ("j2k", "ISO_15444_1")])
def test_added_loss_makes_a_new_instance(syntax, method):
    before = reread(dataset(FRAMES, 12, DerivationDescription="Geglättet"))
    before.add_new("LargestImagePixelValue", "US", 1)
    after = transcode(before, syntax, ratio=9)
    assert (
        after.SOPInstanceUID == after.file_meta.MediaStorageSOPInstanceUID != before.SOPInstanceUID
    )
    assert after.SOPInstanceUID.is_valid
    assert after.SOPInstanceUID != transcode(before, syntax, ratio=10).SOPInstanceUID
    assert after.SourceImageSequence[0].ReferencedSOPInstanceUID == before.SOPInstanceUID
    assert after.ImageType == ["DERIVED", "PRIMARY", "AXIAL"]
    assert (after.LossyImageCompression, after.LossyImageCompressionMethod) == ("01", method)
    measured = len(before.PixelData) / len(after.PixelData)
    assert after.LossyImageCompressionRatio == pytest.approx(measured, rel=0.02)
    assert measured > 11.8  # 9 times 16 / 12 bits, less the items
    assert after.DerivationDescription.startswith("Geglättet; Lossy")
    assert after.LargestImagePixelValue == pytest.approx(by_pylibjpeg(after).max(), abs=1)


def test_further_loss_is_appended():
    after = transcode(lossy(**SAYS_LOSSY), "htj2k", ratio=30)
    assert after.LossyImageCompressionMethod == ["ISO_15444_1", "ISO_15444_15"]
    assert after.LossyImageCompressionRatio == pytest.approx([12, 40], rel=0.05)


def test_no_loss_is_added_for_nothing():
    before = reread(lossy(**SAYS_LOSSY))
    with pytest.warns(gpuj2k.ImageWarning, match="no further loss"):
        after = transcode(before, "htj2k", ratio=2)
    assert changed_elements(before, after) == {"TransferSyntaxUID", "PixelData"}
    assert np.array_equal(by_pylibjpeg(after), by_pylibjpeg(before))


@pytest.mark.parametrize(
    "kind", [{"PhotometricInterpretation": "PALETTE COLOR"}, {"Modality": "SEG"}]
)
def test_indices_and_labels_get_no_loss(kind):
    with pytest.warns(gpuj2k.ImageWarning, match="no loss"):
        after = transcode(dataset(FRAMES, 12, **kind), "htj2k", ratio=10)
    assert np.array_equal(by_pylibjpeg(after), FRAMES)
    assert "LossyImageCompression" not in after


def test_loss_takes_the_padding_value_away():
    before = dataset(FRAMES, 12)
    before.add_new("PixelPaddingValue", "US", 0)
    before.add_new("PixelPaddingRangeLimit", "US", 3)
    assert transcode(before).PixelPaddingRangeLimit == 3
    with pytest.warns(gpuj2k.ImageWarning, match="Pixel Padding Value"):
        after = transcode(before, ratio=10)
    assert "PixelPaddingValue" not in after and "PixelPaddingRangeLimit" not in after


@pytest.mark.parametrize("character_set", ["ISO_IR 13", "ISO_IR 192"])
def test_an_earlier_description_keeps_its_bytes(character_set):
    text = b"\xd4\xcf\xc0\xde"  # katakana in the first, and no text at all in the second
    before = dataset(FRAMES, 12, SpecificCharacterSet=character_set, DerivationDescription=text)
    after = transcode(before, ratio=10)
    assert after.get_item("DerivationDescription").value.startswith(text + b"; Lossy")


def test_a_path_is_no_data_set():
    with pytest.raises(TypeError, match="use convert"):
        transcode("slice.dcm")


@pytest.mark.parametrize(("frames", "bits"), [(FRAMES, 12), ([picture((96, 128, 3), 8)], 8)])
def test_a_largest_error_is_loss_unless_it_is_0(frames, bits):
    before = dataset(frames, bits)
    near, exact = (transcode(before, "j2k", max_error=most, effort=2) for most in (3, 0))
    assert (near.LossyImageCompression, near.file_meta.TransferSyntaxUID) == ("01", uid.JPEG2000)
    assert near.DerivationDescription.endswith("an error of at most 3")
    assert len(near.PixelData) < len(exact.PixelData)
    first, whole = (gpuj2k.open(get_frame(each.PixelData, 0)) for each in (near, exact))
    assert 0 < np.abs(first.decode().astype(int) - frames[0]).max() <= 3
    assert first.mct == (near.PhotometricInterpretation == "YBR_ICT") == (bits == 8)
    assert whole.mct == (exact.PhotometricInterpretation == "YBR_RCT") == (bits == 8)
    assert "LossyImageCompression" not in exact
    assert np.array_equal(by_pylibjpeg(exact), np.squeeze(frames))


def test_lossy_colour_is_ybr_ict(tmp_path):
    frame = picture((96, 128, 3), 8)
    [outcome] = convert(save(dataset([frame]), tmp_path / "a.dcm"), tmp_path / "out", psnr=36)
    after = dcmread(outcome.output)
    assert after.PhotometricInterpretation == "YBR_ICT"
    error = np.mean((by_pylibjpeg(after).astype(float) - frame) ** 2)
    assert outcome.psnr == pytest.approx(10 * np.log10(255**2 / error), abs=0.05)
    assert outcome.psnr == pytest.approx(36, abs=1)


@pytest.mark.parametrize(
    ("syntax", "options", "cause"),
    [
        ("jpeg", {}, "not one of htj2k"),
        (uid.JPEGBaseline8Bit, {}, "not one of htj2k"),
        (uid.HTJ2KLossless, {"ratio": 10}, "allows no loss"),
        ("uncompressed", {"psnr": 40}, "allows no loss"),
        ("j2k-lossless", {"max_error": 1}, "allows no loss"),
        ("htj2k", {"max_error": 1, "psnr": 40}, "only one"),
        ("htj2k", {"ratio": 1}, "above 1"),
        ("htj2k", {"ratio": float("nan")}, "above 1"),
        ("htj2k", {"ratio": 10, "psnr": 40}, "not both"),
    ],
)
def test_wrong_targets(syntax, options, cause):
    with pytest.raises(gpuj2k.ArgumentError, match=cause):
        transcode(dataset(FRAMES, 12), syntax, **options)


def test_elements_keep_their_bytes(tmp_path):
    ds = dataset(FRAMES, 12, SliceThickness="1.50")
    ds.private_block(0x7FE1, "AFTER THE PIXELS", create=True).add_new(1, "LO", "kept")
    path = save(ds, tmp_path / "a.dcm")
    old = path.read_bytes().replace(b"1.50", b"1,5\xff")
    path.write_bytes(old)
    convert(path, tmp_path / "out")
    new = (tmp_path / "out/a.dcm").read_bytes()
    assert old[old.index(b"\x08\0\5\0CS") : old.index(b"\xe0\x7f\x10\0")] in new
    assert new.endswith(old[old.rindex(b"\xe1\x7f\x10\0") :])


@pytest.mark.parametrize("undefined_length", [False, True])
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian])
def test_other_encodings_keep_their_values(syntax, undefined_length, tmp_path):
    frame = picture(signed=True)
    inner = item(CodeMeaning="Größe", SelectorFDValue=[1.5, -2], SelectorATValue=0x00100020)
    inner.add_new("RealWorldValueFirstValueMapped", "SS", -7)
    ds = dataset(
        [frame], 12, RealWorldValueMappingSequence=[item(ContentSequence=[inner])], StudyID=""
    )
    ds.add_new("PixelPaddingValue", "SS", -2000)
    ds["RealWorldValueMappingSequence"].is_undefined_length = undefined_length
    ds.file_meta.TransferSyntaxUID = syntax
    ds.PixelData = frame.astype("<i2" if syntax.is_little_endian else ">i2").tobytes()
    [outcome] = convert(save(ds, tmp_path / "a.dcm"), tmp_path / "out")
    after = dcmread(outcome.output)
    ds.file_meta = after.file_meta
    assert changed_elements(ds, after) == {"PixelData"}
    assert after.RealWorldValueMappingSequence[0].ContentSequence[0] == inner
    assert after.PixelPaddingValue == -2000
    assert np.array_equal(by_pylibjpeg(after), frame)


def test_a_deflated_file(tmp_path):
    path = sample_files()["image_dfl.dcm"]
    convert(path, tmp_path)
    before, after = dcmread(path), dcmread(tmp_path / path.name)
    assert changed_elements(before, after) == {"TransferSyntaxUID", "PixelData"}
    assert np.array_equal(by_pylibjpeg(after), before.pixel_array)


def test_group_lengths_are_made_right(tmp_path):
    old = save(dataset(FRAMES, 12), tmp_path / "a.dcm").read_bytes()
    at = old.index(b"\xe0\x7f\x10\0")
    length = struct.pack("<HH2sHL", 0x7FE0, 0, b"UL", 4, len(old) - at)
    (tmp_path / "a.dcm").write_bytes(old[:at] + length + old[at:])
    convert(tmp_path / "a.dcm", tmp_path / "out")
    new, after = (tmp_path / "out/a.dcm").read_bytes(), dcmread(tmp_path / "out/a.dcm")
    assert after[0x7FE00000].value == len(new) - new.index(b"\xe0\x7f\x10\0")
    assert after.file_meta.FileMetaInformationGroupLength == new.index(b"\x08\0\5\0CS") - 144


def test_a_preamble_stays_unless_it_points_into_the_file():
    ds = dataset(FRAMES, 12)
    for preamble, expected in ((b"note", b"note"), (b"II*\0", b"\0\0\0\0")):
        ds.preamble = preamble.ljust(128, b"\0")
        assert transcode(ds).preamble[:4] == expected


def test_frames_are_batched_across_files(tmp_path):
    class Counting(gpuj2k.Codec):
        batches = []

        def encode(self, images, **options):
            self.batches.append(len(images))
            return super().encode(images, **options)

    slices = series(tmp_path / "in", range(20))
    with Counting(backend="cpu") as codec:
        convert(tmp_path / "in", tmp_path / "out", codec=codec)
    assert codec.batches == [20]
    assert np.array_equal(read_volume(tmp_path / "out"), slices)


def test_a_frame_that_comes_out_wrong_gets_no_file(tmp_path):
    class Faulty(gpuj2k.Codec):
        def encode(self, images, **options):
            wrong = images.copy()
            wrong[1, 7, 7] ^= 1
            return super().encode(wrong, **options)

    series(tmp_path / "in", range(3))
    with Faulty(backend="cpu") as codec:
        outcomes = convert(tmp_path / "in", tmp_path / "out", codec=codec)
    assert [outcome.status for outcome in outcomes] == ["ok", "failed", "ok"]
    assert "differs from its source" in outcomes[1].error
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["001.dcm", "003.dcm"]


@pytest.mark.parametrize("syntax", ["htj2k", "uncompressed"])
def test_a_large_file_passes_through_in_runs(syntax, tmp_path, monkeypatch):
    path = save(coded([picture(seed=seed) for seed in range(11)], 12), tmp_path / "a.dcm")
    convert(path, tmp_path / "held", syntax)
    monkeypatch.setattr(gpuj2k.dicom.recode, "BATCH_BYTES", 20000)
    monkeypatch.setattr(gpuj2k.dicom.study, "_MAX_BYTES_HELD", 20000)
    convert(path, tmp_path / "runs", syntax)
    assert (tmp_path / "runs/a.dcm").read_bytes() == (tmp_path / "held/a.dcm").read_bytes()


@pytest.mark.parametrize("loss", [{}, {"ratio": 3}])
def test_a_dicomdir_follows_its_files(loss, tmp_path):
    disc = FileSet()
    for name in ("CT_small.dcm", "MR_small.dcm"):
        ds = dcmread(sample_files()[name])
        disc.add(ds)
    disc.write(tmp_path / "in")
    assert {o.status for o in convert(tmp_path / "in", tmp_path / "out", **loss)} == {"ok"}
    listed = list(FileSet(dcmread(tmp_path / "out/DICOMDIR")))
    assert len(listed) == 2
    for record in listed:
        ds = pydicom.dcmread(record.path)
        assert record.TransferSyntaxUID == ds.file_meta.TransferSyntaxUID
        assert "High-Throughput" in record.TransferSyntaxUID.name
        assert (record.SOPInstanceUID, record.PatientID) == (ds.SOPInstanceUID, ds.PatientID)
