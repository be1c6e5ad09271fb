"""Files as they really are. Each gives the right values on every path, or a message."""

import numpy as np
import pydicom
import pytest
from judges import by_pylibjpeg
from pydicom import uid
from pydicom.encaps import encapsulate, encapsulate_extended
from pydicom.pixels import convert_color_space, pack_bits, pixel_array
from studies import coded, dataset, item, picture, save, with_streams

import gpuj2k
import gpuj2k.dicom
from gpuj2k.dicom import read_volume

FRAMES = [picture(seed=seed) for seed in range(3)]
COLOUR = picture((48, 64, 3), 8)


def bare(samples, **options):
    return gpuj2k.encode(samples, boxed=False, **options)


@pytest.fixture
def gives(tmp_path):
    def check(ds, expected, plugin=True):
        gpuj2k.dicom.register()
        expected = np.stack(expected)
        path = save(ds, tmp_path / "a.dcm")
        assert np.array_equal(read_volume(path), expected)
        if plugin:
            ours = pixel_array(path, decoding_plugin="gpuj2k")
            assert np.array_equal(ours.reshape(expected.shape), expected)
        results = {}
        for syntax in ("htj2k", "j2k", "uncompressed"):
            [outcome] = gpuj2k.dicom.convert(path, tmp_path / syntax, syntax)
            if outcome.status != "ok":
                assert "already" in outcome.reason
                continue
            results[syntax] = pydicom.dcmread(outcome.output)
            assert np.array_equal(by_pylibjpeg(results[syntax]).reshape(expected.shape), expected)
        return results

    return check


@pytest.fixture
def is_copied(tmp_path):
    def check(ds, cause, status="copied", syntax="htj2k"):
        path = save(ds, tmp_path / "b.dcm")
        [outcome] = gpuj2k.dicom.convert(path, tmp_path / "copy", syntax)
        assert outcome.status == status
        assert cause in (outcome.error or outcome.warnings[0])
        assert (tmp_path / "copy/b.dcm").read_bytes() == path.read_bytes()
        return path

    return check


@pytest.mark.parametrize("stream_bits", [12, 16])
def test_signed_samples_in_an_unsigned_stream(stream_bits, gives):
    values = picture(signed=True)
    pattern = values.view(np.uint16) & (2**stream_bits - 1)
    gives(with_streams(dataset([values], 12), [bare(pattern, bits=stream_bits)]), [values])


def test_unsigned_samples_in_a_signed_stream(gives):
    values = picture(bits=16)
    gives(with_streams(dataset([values]), [bare(values.view(np.int16))]), [values])


def test_a_sign_on_which_readers_differ_is_refused(is_copied):
    ds = with_streams(dataset([FRAMES[0].view(np.int16)]), [bare(FRAMES[0], bits=12)])
    with pytest.raises(gpuj2k.UnsupportedError, match="two ways"):
        read_volume(is_copied(ds, "two ways"))


def test_such_a_stream_is_read_if_no_value_is_in_doubt(gives):
    ds = with_streams(dataset([FRAMES[0].view(np.int16)]), [bare(FRAMES[0], bits=13)])
    gives(ds, FRAMES[:1])


def test_a_stream_that_is_shallower_than_its_cells(gives):
    values = picture(bits=8)
    gives(with_streams(dataset([values.astype(np.uint16)], 12), [bare(values)]), [values])


def test_a_stream_that_is_deeper_than_bits_stored_keeps_its_values(gives):
    values = picture(bits=14)
    results = gives(with_streams(dataset([values], 12), [bare(values, bits=14)]), [values])
    assert (results["uncompressed"].BitsStored, results["uncompressed"].HighBit) == (14, 13)


def test_bits_stored_stays_if_the_values_fit(gives):
    results = gives(with_streams(dataset(FRAMES[:1], 12), [bare(FRAMES[0])]), FRAMES[:1])
    assert results["uncompressed"].BitsStored == 12


@pytest.mark.parametrize(
    ("ds", "cause"),
    [
        (dataset([picture(bits=8)]), "Bits Allocated is 8"),
        (dataset([picture((64, 48))]), "Columns and Rows say 48x64"),
        (dataset([picture((48, 64, 3))]), "Samples per Pixel is 3"),
    ],
)
def test_a_stream_that_cannot_be_the_image(ds, cause, is_copied):
    path = is_copied(with_streams(ds, [bare(FRAMES[0])]), cause, "failed")
    with pytest.raises(gpuj2k.CorruptError, match=cause):
        read_volume(path)


def test_signed_cells_whose_high_bits_are_zero(gives):
    values = picture(signed=True)
    gives(dataset([values & 0xFFF], 12), [values])


def test_an_overlay_in_the_high_bits_is_neither_read_nor_lost(is_copied):
    cells = FRAMES[0].copy()
    cells[5:9] |= 0x8000
    path = is_copied(dataset([cells], 12), "above its 12 Bits Stored")
    assert np.array_equal(read_volume(path)[0], FRAMES[0])


def test_a_high_bit_elsewhere(is_copied):
    is_copied(dataset([FRAMES[0] << 4], 12, HighBit=15), "High Bit is 15")


def test_bytes_after_the_last_frame(is_copied, gives):
    is_copied(dataset(FRAMES, 12, NumberOfFrames=2), "6144 bytes more")
    gives(dataset(FRAMES[:1], 12, PixelData=FRAMES[0].tobytes() + bytes(10)), FRAMES[:1], False)


@pytest.mark.parametrize("make", [dataset, coded])
def test_ybr_full_is_never_converted_in_a_file(make, gives):
    ds = make([COLOUR], PhotometricInterpretation="YBR_FULL")
    for result in gives(ds, [convert_color_space(COLOUR, "YBR_FULL", "RGB")]).values():
        assert result.PhotometricInterpretation == "YBR_FULL"
        assert np.array_equal(by_pylibjpeg(result, raw=True), COLOUR)


@pytest.mark.parametrize("stated", ["YBR_FULL_422", "YBR_ICT", "uncompressed"])
def test_halved_chroma(stated, gives):
    luma, blue, red = COLOUR[..., 0], COLOUR[:, ::2, 1], COLOUR[:, ::2, 2]
    full = np.stack([luma, blue.repeat(2, 1), red.repeat(2, 1)], -1)
    if stated == "uncompressed":
        cells = np.stack([luma[:, ::2], luma[:, 1::2], blue, red], -1).tobytes()
        ds = dataset([full], PhotometricInterpretation="YBR_FULL_422", PixelData=cells)
    else:
        stream = bare(gpuj2k.Planes([luma, blue, red], subsampling=[(1, 1), (2, 1), (2, 1)]))
        ds = with_streams(dataset([full], PhotometricInterpretation=stated), [stream])
    results = gives(ds, [convert_color_space(full, "YBR_FULL", "RGB")])
    assert {result.PhotometricInterpretation for result in results.values()} == {"YBR_FULL"}


@pytest.mark.parametrize(("stated", "mct"), [("RGB", True), ("RGB", False), ("YBR_RCT", False)])
def test_the_label_follows_the_colour_transform(stated, mct, gives):
    results = gives(
        coded([COLOUR], coding={"mct": mct}, PhotometricInterpretation=stated), [COLOUR]
    )
    assert results["htj2k"].PhotometricInterpretation == "YBR_RCT"
    assert results["uncompressed"].PhotometricInterpretation == "RGB"


def test_ybr_ict_with_no_colour_transform(is_copied):
    path = is_copied(coded([COLOUR], PhotometricInterpretation="YBR_ICT"), "RGB or Y'CbCr")
    with pytest.raises(gpuj2k.UnsupportedError, match="RGB or Y'CbCr"):
        read_volume(path)


@pytest.mark.parametrize("fragments", [1, 3])
def test_jp2_boxes_in_a_frame(fragments, gives):
    streams = gpuj2k.encode(FRAMES, bits=12)
    ds = with_streams(dataset(FRAMES, 12), streams, fragments_per_frame=fragments)
    assert b"jp2c" not in gives(ds, FRAMES)["htj2k"].PixelData


@pytest.mark.parametrize("has_table", [True, False])
@pytest.mark.parametrize("fragments", [1, 4])
def test_fragments_and_tables(fragments, has_table, gives):
    streams = bare(FRAMES, bits=12)
    ds = with_streams(
        dataset(FRAMES, 12), streams, fragments_per_frame=fragments, has_bot=has_table
    )
    new = gives(ds, FRAMES)["htj2k"].PixelData
    assert new == encapsulate(list(pydicom.encaps.generate_frames(new)))


def test_a_wrong_offset_table(gives):
    ds = with_streams(dataset(FRAMES, 12), bare(FRAMES, bits=12), fragments_per_frame=2)
    ds.PixelData = ds.PixelData[:8] + bytes(12) + ds.PixelData[20:]
    gives(ds, FRAMES, plugin=False)


def test_an_extended_offset_table_is_renewed(gives):
    ds = coded(FRAMES, 12)
    tables = encapsulate_extended(bare(FRAMES, bits=12))
    ds.PixelData, ds.ExtendedOffsetTable, ds.ExtendedOffsetTableLengths = tables
    results = gives(ds, FRAMES)
    new = results["htj2k"]
    frames = list(pydicom.encaps.generate_frames(new.PixelData, number_of_frames=3))
    found = new.PixelData, new.ExtendedOffsetTable, new.ExtendedOffsetTableLengths
    assert found == encapsulate_extended(frames)
    assert "ExtendedOffsetTable" not in results["uncompressed"]


@pytest.mark.parametrize("stated", [1, 2, 4])
def test_a_wrong_number_of_frames(stated, is_copied):
    is_copied(coded(FRAMES, 12, NumberOfFrames=stated), "Pixel Data holds 3", "failed")


def test_two_codestreams_in_one_fragment(is_copied):
    ds = with_streams(dataset(FRAMES[:1], 12), [b"".join(bare(FRAMES[:2], bits=12))])
    is_copied(ds, "2 codestreams")


@pytest.mark.parametrize("is_coded", [False, True])
def test_frames_of_one_bit_that_end_inside_a_byte(is_coded, gives, monkeypatch):
    monkeypatch.setattr(gpuj2k.dicom.recode, "BATCH_BYTES", 100)
    frames = np.stack([picture((5, 7), 1, seed=seed) for seed in range(19)])
    ds = coded(frames, 1) if is_coded else dataset(frames, 1, PixelData=pack_bits(frames))
    ds.BitsAllocated = 1
    results = gives(ds, frames)
    assert not is_coded or results["uncompressed"].PixelData == pack_bits(frames)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("bits", [17, 24, 26])
def test_cells_of_32_bits(bits, signed, gives):
    values = picture(bits=bits, signed=signed)
    gives(dataset([values], bits), [values])


@pytest.mark.parametrize("bits", [27, 32])
def test_deeper_samples_are_read_and_copied(bits, is_copied):
    values = picture(bits=bits)
    path = is_copied(dataset([values], bits), f"{bits} Bits Stored")
    assert np.array_equal(read_volume(path)[0], values)


@pytest.mark.parametrize("signed", [False, True])
def test_streams_of_32_bits_are_read(signed, tmp_path):
    values = picture(bits=32, signed=signed)
    ds = with_streams(dataset([values], 32), [bare(values, bits=32)])
    assert np.array_equal(read_volume(save(ds, tmp_path / "dose.dcm"))[0], values)


def test_floating_point_samples(is_copied):
    ds = dataset([picture(bits=32)], FloatPixelData=bytes(48 * 64 * 4))
    del ds.PixelData
    is_copied(ds, "floating-point")


def test_another_compression(is_copied):
    ds = dataset(FRAMES, 12)
    ds.compress(uid.RLELossless)
    with pytest.raises(gpuj2k.UnsupportedError, match="RLE Lossless"):
        read_volume(is_copied(ds, "RLE Lossless"))


def test_a_signed_file(is_copied):
    ds = dataset(FRAMES, 12, DigitalSignaturesSequence=[item(MACIDNumber=1)])
    is_copied(ds, "digital signature")


def test_a_coded_icon_is_unpacked(gives):
    small = picture((15, 15), 8)
    icon = coded([small])
    del icon.file_meta
    for result in gives(coded(FRAMES, 12, IconImageSequence=[icon]), FRAMES).values():
        [unpacked] = result.IconImageSequence
        assert unpacked.PixelData == small.tobytes() + b"\0"
        assert unpacked.PatientName == "Müller^Test"


@pytest.mark.filterwarnings("ignore:Unknown encoding")
@pytest.mark.parametrize("make", [dataset, coded])
def test_a_file_cut_anywhere_is_never_read_as_whole(make, tmp_path):
    whole = save(make([picture((8, 8))], 12), tmp_path / "whole.dcm").read_bytes()
    delimiter = 8 if make is coded else 0
    for size in range(len(whole) - delimiter):
        (tmp_path / "cut.dcm").write_bytes(whole[:size])
        with pytest.raises(gpuj2k.Error, match="cut.dcm"):
            read_volume([tmp_path / "whole.dcm", tmp_path / "cut.dcm"], order="instance")


@pytest.mark.filterwarnings("ignore")
def test_a_changed_byte_in_the_header_never_stops_a_run(tmp_path):
    ds = coded([picture((8, 8))], 12, ReferencedImageSequence=[item(ReferencedFrameNumber=1)])
    whole = save(ds, tmp_path / "whole.dcm").read_bytes()
    (tmp_path / "in").mkdir()
    for offset in range(132, whole.index(b"\xff\x4f\xff\x51")):
        damaged = bytearray(whole)
        damaged[offset] ^= 0x21
        (tmp_path / f"in/{offset}").write_bytes(damaged)
    for outcome in gpuj2k.dicom.convert(tmp_path / "in", tmp_path / "out"):
        assert outcome.status == "ok" or outcome.reason, outcome
