"""Floats, and integers of all 32 bits."""

import io

import numpy as np
import pytest

import gpuj2k
from gpuj2k import ArgumentError, UnsupportedError
from pictures import everywhere


def any_bits(dtype, shape=(21, 34, 3)):
    """Among floats these are NaNs of every kind, and the first are the zeros and infinities."""
    size = np.prod(shape) * np.dtype(dtype).itemsize
    values = np.frombuffer(np.random.default_rng(1).bytes(size), dtype).reshape(shape).copy()
    if values.dtype.kind == "f":
        values.flat[:5] = 0.0, -0.0, np.inf, -np.inf, np.nan
    return values


def assert_same_bits(actual, expected):
    actual = gpuj2k.asarray(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@everywhere
@pytest.mark.parametrize("ht", [False, True])
@pytest.mark.parametrize("dtype", ["f2", "f4", "u4", "i4"])
def test_every_bit_comes_back(dtype, ht, device):
    values = any_bits(dtype)
    data = gpuj2k.encode(gpuj2k.asarray(values, device), ht=ht, verify=True)
    assert_same_bits(gpuj2k.decode(data, device=device), values)
    assert_same_bits(gpuj2k.decode(data, region=(3, 5, 9, 7), device=device), values[5:12, 3:12])
    with gpuj2k.open(data) as image:
        assert (image.dtype, image.bits) == (values.dtype, 8 * values.itemsize)
        assert_same_bits(image[2:9, :, 1], values[2:9, :, 1])


@pytest.mark.parametrize("dtype", ["f2", "f4", "u4"])
def test_a_writer_gives_the_same_bytes(dtype):
    values, file = any_bits(dtype), io.BytesIO()
    with gpuj2k.Writer(file, (34, 21), dtype=dtype, channels=3) as writer:
        writer.write(values[:8])
        writer.write(values[8:])
    assert file.getvalue() == gpuj2k.encode(values)


def test_half_floats_widen():
    values = any_bits("f2")
    widened = gpuj2k.decode(gpuj2k.encode(values), dtype="float32")
    np.testing.assert_array_equal(widened, values.astype("f4"), strict=True)


@pytest.mark.parametrize("nodata", [-9999, np.nan, None])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_reducing_takes_the_mean_of_what_is_there(dtype, nodata):
    heights = np.random.default_rng(2).normal(0, 100, (16, 24)).astype(dtype)
    known = heights.astype(float)
    heights[::2, 2::4], known[::2, 2::4] = np.nan if nodata is None else nodata, np.nan
    data = gpuj2k.encode(heights, nodata=nodata)
    assert_same_bits(gpuj2k.decode(data), heights)
    means = np.nanmean(known.reshape(8, 2, 12, 2), (1, 3)).astype(dtype)
    np.testing.assert_allclose(gpuj2k.decode(data, reduce=1), means, np.finfo(dtype).eps)


def test_channels_of_several_kinds_come_as_planes():
    arrays = [any_bits(dtype, (9, 11)) for dtype in ("f2", "f4", "u4")]
    data = gpuj2k.encode(gpuj2k.Planes(arrays), verify=True)
    for decoded, array in zip(gpuj2k.decode(data, planes=True), arrays, strict=True):
        assert_same_bits(decoded, array)
    assert_same_bits(gpuj2k.decode(data, components=[2]), arrays[2])
    with pytest.raises(ArgumentError, match="planes=True"):
        gpuj2k.decode(data)


def test_what_is_not_for_floats_is_refused():
    values = any_bits("f4")
    data = gpuj2k.encode(values)
    for call, error, words in [
        (lambda: gpuj2k.encode(values, ratio=4), UnsupportedError, "without loss"),
        (lambda: gpuj2k.encode(values, bits=16), ArgumentError, "not 16"),
        (lambda: gpuj2k.encode(any_bits("u1"), nodata=np.nan), ArgumentError, "finite"),
        (lambda: gpuj2k.decode(data, size=(8, 8)), UnsupportedError, "resized"),
        (lambda: gpuj2k.decode(data, dtype="float16"), ArgumentError, "cannot hold"),
        (lambda: gpuj2k.decode(data, bits=8), gpuj2k.Error, "floats"),
        (lambda: gpuj2k.transcode(data, ht=True), UnsupportedError, "transcoded"),
        (lambda: gpuj2k.compare(values, values), TypeError, "floats"),
    ]:
        with pytest.raises(error, match=words):
            call()
