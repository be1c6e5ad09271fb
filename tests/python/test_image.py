import pickle

import numpy as np
import pytest

import gpuj2k
from pictures import assert_same, picture

RGB = picture()
KEYS = [
    np.s_[10:30, 20:50],
    np.s_[7],
    np.s_[-1, -2],
    np.s_[3, 4, 1],
    np.s_[..., 0],
    np.s_[::-3, 70:500:2, ::-1],
    np.s_[np.int64(5) :, :, 1:],
    np.s_[9:9],
]


def test_headers():
    data = gpuj2k.encode(picture(90, 70, 2, "i2", 11), bits=11, levels=3, alpha=True, ht=True)
    with gpuj2k.open(data) as image:
        assert (image.shape, image.dtype, image.size) == ((90, 70, 2), np.int16, (70, 90))
        assert (image.levels, image.bits, image.signed, image.layers) == (3, 11, True, 1)
        assert (image.ht, image.boxed, image.reversible, image.mct) == (True, True, True, False)
        assert (image.colour_space, image.alpha) == ("grey", "straight")
        assert image.planes[0] == (70, 90, 11, True, None, (1, 1))
        assert image.inspect() == (1, True)
    assert not gpuj2k.open(gpuj2k.encode(RGB, ratio=9, wavelet="5/3")).inspect().lossless


@pytest.mark.parametrize("key", KEYS, ids=str)
@pytest.mark.parametrize("kind", ["plain", "offset", "chroma", "sparse"])
def test_indexing_is_as_for_the_whole_array(kind, key):
    planes = [RGB[:, :, c] for c in range(3)]
    source, options = {
        "plain": (RGB, {"tile": 32}),
        "offset": (RGB, {"origin": (5, 3)}),
        "chroma": (gpuj2k.Planes([planes[0], planes[1][::2, ::2], planes[2][::2, ::2]]), {}),
        "sparse": (gpuj2k.Planes(planes, [(2, 3)] * 3, (166, 183), origin=(1, 1)), {}),
    }[kind]
    image = gpuj2k.open(gpuj2k.encode(source, **options))
    whole = np.asarray(image)
    assert image.shape == whole.shape == RGB.shape
    assert_same(image[key], whole[key])


@pytest.mark.parametrize("key", [61, (0, 0, 0, 0), [1, 2], None, 1.5, True, (..., ...)], ids=str)
def test_other_indices_are_refused(key):
    with pytest.raises(IndexError):
        gpuj2k.open(gpuj2k.encode(RGB))[key]


@pytest.mark.parametrize("preset", ["archive", "geo", "dicom-ht", None])
def test_its_coding_gives_the_same_file(preset):
    data = gpuj2k.encode(RGB, preset=preset)
    assert gpuj2k.encode(RGB, **gpuj2k.open(data).coding) == data


def test_an_image_is_closed_pickled_and_named(tmp_path):
    path = tmp_path / "cut.jp2"
    path.write_bytes(gpuj2k.encode(RGB)[:3000])
    image = pickle.loads(pickle.dumps(gpuj2k.open(path)))
    assert repr(image) == f"<gpuj2k.Image '{path}' (61, 83, 3) uint8>"
    with pytest.raises(gpuj2k.TruncatedError, match="cut.jp2"):
        image.inspect()
    image.close()
    for use in (image.decode, lambda: image.shape, lambda: image[0], lambda: pickle.dumps(image)):
        with pytest.raises(gpuj2k.ArgumentError, match="closed"):
            use()
