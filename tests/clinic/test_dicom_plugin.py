"""pydicom's calls, after register()."""

from functools import partial

import numpy as np
import pydicom
import pytest
from judges import by_pylibjpeg
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import get_decoder, get_encoder, iter_pixels, pixel_array
from studies import coded, dataset, picture, save

import gpuj2k
import gpuj2k.dicom

LOSSLESS = [uid.JPEG2000Lossless, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL]
LOSSY = [uid.JPEG2000, uid.HTJ2K]


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """What gpuj2k has been asked to do."""
    gpuj2k.dicom.register()
    made = []

    def watched(call, *arguments, **options):
        made.append(call.__name__)
        return call(*arguments, **options)

    for call in (gpuj2k.open, gpuj2k.encode):
        monkeypatch.setattr(gpuj2k, call.__name__, partial(watched, call))
    return made


@pytest.mark.parametrize("syntax", LOSSLESS + LOSSY)
def test_it_decodes_first(syntax, calls, tmp_path):
    frames = [picture(signed=True, seed=seed) for seed in range(3)]
    path = save(coded(frames, 12, syntax), tmp_path / "a.dcm")
    assert np.array_equal(pydicom.dcmread(path).pixel_array, frames)
    assert np.array_equal(list(iter_pixels(path)), frames)
    assert np.array_equal(pixel_array(path, index=2), frames[2])
    assert calls.count("open") == 7


def test_the_others_stay():
    gpuj2k.dicom.register()
    for coder in (get_decoder(uid.JPEG2000), get_encoder(uid.JPEG2000)):
        assert {"gpuj2k", "pylibjpeg"} <= set(coder.available_plugins)


@pytest.mark.parametrize("syntax", LOSSLESS)
@pytest.mark.parametrize(
    ("bits", "signed"), [(1, False), (8, True), (12, False), (16, True), (24, False)]
)
def test_it_compresses_without_loss(syntax, bits, signed, calls):
    frames = [picture(bits=bits, signed=signed, seed=seed) for seed in range(2)]
    ds = dataset(frames, bits)
    ds.compress(syntax)
    assert calls == ["encode", "encode"]
    assert np.array_equal(by_pylibjpeg(ds), frames)
    image = gpuj2k.open(get_frame(ds.PixelData, 0))
    assert (image.ht, image.boxed, image.bits) == (syntax != uid.JPEG2000Lossless, False, bits)
    assert (image.coding["order"] == "RPCL") == (syntax == uid.HTJ2KLosslessRPCL)


@pytest.mark.parametrize("syntax", LOSSY)
def test_it_compresses_to_a_ratio(syntax):
    frame = picture((128, 128, 3), 8)
    ds = dataset([frame], PhotometricInterpretation="YBR_ICT")
    ds.compress(syntax, frame, j2k_cr=[20])
    assert frame.nbytes / 25 < len(get_frame(ds.PixelData, 0)) <= frame.nbytes / 20 + 1
    assert np.abs(by_pylibjpeg(ds).astype(int) - frame).mean() < 6


@pytest.mark.parametrize("syntax", LOSSY)
def test_it_compresses_to_a_largest_error(syntax):
    frame = picture()
    ds = dataset([frame], 12)
    ds.compress(syntax, frame, encoding_plugin="gpuj2k", max_error=4)
    assert 0 < np.abs(gpuj2k.decode(get_frame(ds.PixelData, 0)).astype(int) - frame).max() <= 4


@pytest.mark.parametrize("syntax", LOSSLESS)
def test_a_lossless_syntax_takes_no_ratio(syntax):
    with pytest.raises(RuntimeError, match="allows no loss"):
        dataset([picture()], 12).compress(syntax, encoding_plugin="gpuj2k", j2k_cr=[10])


def test_planes_are_interleaved():
    frame = picture((16, 24, 3), 8)
    ds = dataset([frame], PlanarConfiguration=1, PixelData=frame.transpose(2, 0, 1).tobytes())
    ds.compress(uid.HTJ2KLossless)
    assert ds.PlanarConfiguration == 0
    assert np.array_equal(by_pylibjpeg(ds), frame)


def test_planar_configuration_means_nothing_to_a_codestream():
    frame = picture((16, 24, 3), 8)
    assert np.array_equal(coded([frame], PlanarConfiguration=1).pixel_array, frame)


def test_decompress_says_rgb():
    frame = picture((16, 24, 3), 8)
    ds = coded([frame], coding={"mct": True}, PhotometricInterpretation="YBR_RCT")
    ds.decompress()
    assert (ds.PhotometricInterpretation, ds.PixelData) == ("RGB", frame.tobytes())
