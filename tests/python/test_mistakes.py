"""Wrong arguments and bad files raise exceptions that say what is wrong."""

import contextlib
import io
import pickle
import warnings

import numpy as np
import pytest

import gpuj2k
from gpuj2k import ArgumentError, decode, encode
from pictures import picture

RGB = picture()
FILE = encode(RGB)
READ_ONLY = np.broadcast_to(RGB, RGB.shape)


class Copying:
    def __array__(self, dtype=None, copy=None):
        return RGB.copy()


# fmt: off
MISTAKES = [
    (lambda: decode(None), TypeError, "a path, bytes or a binary file, not NoneType"),
    (lambda: decode([FILE, 3]), TypeError, r"not int \(item 1\)"),
    (lambda: decode(RGB), TypeError, "one axis"),
    (lambda: decode(io.StringIO("a")), TypeError, "binary mode"),
    (lambda: decode("a\0b"), ArgumentError, "NUL"),
    (lambda: decode(b""), gpuj2k.TruncatedError, "empty"),
    (lambda: decode(bytearray()), gpuj2k.TruncatedError, "empty"),
    (lambda: decode(FILE, regoin=1), TypeError, "did you mean 'region'"),
    (lambda: decode(FILE, region=(1, 2, 3)), ArgumentError, r"\(x, y, width, height\)"),
    (lambda: decode(FILE, region=(-1, 0, 3, 3)), ArgumentError, "region's x"),
    (lambda: decode(FILE, region=(0, 0, 0, 3)), ArgumentError, "region's width"),
    (lambda: decode(FILE, region=(0, 0, 2**32 + 5, 3)), ArgumentError, "region's width"),
    (lambda: decode(FILE, region=(83, 0, 9, 9)), ArgumentError, "image, which is 83x61"),
    (lambda: decode(FILE, reduce=1.5), TypeError, "reduce takes a whole number"),
    (lambda: decode(FILE, reduce=9), ArgumentError, "9"),
    (lambda: decode(FILE, components=[3]), ArgumentError, "no component 3"),
    (lambda: decode(FILE, components=[]), ArgumentError, "must not be empty"),
    (lambda: decode(FILE, size=224), TypeError, r"size takes \(width, height\)"),
    (lambda: decode(FILE, size=(2**31, 2**31)), gpuj2k.Error, "limit|large"),
    (lambda: decode(FILE, filter="bilinear"), ArgumentError, "need size"),
    (lambda: decode(FILE, size=(9, 9), filter="lanczos"), ArgumentError, "'catmull-rom'"),
    (lambda: decode(FILE, scale=[1, 2]), ArgumentError, "scale has 2 values, but it has 3"),
    (lambda: decode(FILE, scale=2, dtype="uint8"), ArgumentError, "float32"),
    (lambda: decode(FILE, offset=np.nan), ArgumentError, "finite"),
    (lambda: decode(FILE, dtype="float64"), ArgumentError, "float32, not float64"),
    (lambda: decode(FILE, dtype="int8"), ArgumentError, "hold"),
    (lambda: decode(FILE, layout="NCHW"), ArgumentError, "'HWC', 'CHW'"),
    (lambda: decode(FILE, device="tpu"), ArgumentError, "'cuda'"),
    (lambda: decode(FILE, device="cuda:99"), gpuj2k.DeviceError, "GPU"),
    (lambda: decode(FILE, errors="ignore"), ArgumentError, "'raise', 'return'"),
    (lambda: decode(FILE, stack=True), ArgumentError, "needs a list"),
    (lambda: decode([FILE, encode(RGB[1:])], stack=True), ArgumentError, r"item 1: .*\(60, 83, 3"),
    (lambda: decode([FILE], views=[]), ArgumentError, "0 views for 1 images"),
    (lambda: decode([FILE], views=[{}]), TypeError, "gpuj2k.View"),
    (lambda: decode(FILE, out=READ_ONLY), ArgumentError, "read-only"),
    (lambda: decode(FILE, out=RGB.copy()[::-1]), ArgumentError, "positive"),
    (lambda: decode(FILE, out=RGB[1:].copy()), ArgumentError, r"\(61, 83, 3\).*\(60, 83, 3\)"),
    (lambda: decode(FILE, out=RGB.astype("f8")), TypeError, "not float64"),
    (lambda: decode(FILE, out=RGB.astype(">u2")), TypeError, "not >u2"),
    (lambda: decode(FILE, out=RGB.astype(object)), TypeError, "not object"),
    (lambda: decode(FILE, out=Copying()), TypeError, "expected an array"),
    (lambda: decode([FILE] * 2, out=RGB[None].copy()), ArgumentError, "first axis"),
    (lambda: decode([FILE] * 2, out=[RGB.copy()]), ArgumentError, "1 arrays for 2"),
    (lambda: decode(FILE, codec="cpu"), TypeError, "gpuj2k.Codec"),
    (lambda: encode("scan.png"), TypeError, "expected an array, not str"),
    (lambda: encode(RGB / 2), TypeError, "integers of up to 32 bits, not float64"),
    (lambda: encode(np.ma.masked_less(RGB, 9)), TypeError, "nodata="),
    (lambda: encode(RGB[0, 0]), ArgumentError, "two or three axes"),
    (lambda: encode(RGB[:0]), ArgumentError, r"shape \(0, 83, 3\)"),
    (lambda: encode(np.zeros((0, 3), "i4")), ArgumentError, "shape"),
    (lambda: encode(RGB, bits=9), ArgumentError, "cannot hold 9 bits"),
    (lambda: encode(RGB, ratio=0.5), ArgumentError, "at least 1"),
    (lambda: encode(RGB, ratio=[5, 10]), ArgumentError, "must fall"),
    (lambda: encode(RGB, ratio=1e9), ArgumentError, "not one byte"),
    (lambda: encode(RGB, ratio=5, psnr=40), ArgumentError, "only one of"),
    (lambda: encode(RGB, psnr=[30, 40], layers=3), ArgumentError, "layers is 3"),
    (lambda: encode(RGB, ht=True, preset="archive"), ArgumentError, "give layers=1"),
    (lambda: encode(RGB, ht=True, ht_sets=True), ArgumentError, "several layers"),
    (lambda: encode(RGB, ht="no"), TypeError, "True or False"),
    (lambda: encode(RGB, block=(48, 48)), ArgumentError, "block"),
    (lambda: encode(RGB, precincts=[(64, 64)] * 40), ArgumentError, "at most 33"),
    (lambda: encode(RGB, preset="web"), ArgumentError, "'archive'"),
    (lambda: encode(RGB, preset="dicom-ht", ratio=5), ArgumentError, "lossless"),
    (lambda: encode(RGB, preset="cinema2k"), ArgumentError, "12"),
    (lambda: encode(RGB, fps=24), ArgumentError, "cinema"),
    (lambda: encode(RGB, comment="a\0b"), ArgumentError, "NUL"),
    (lambda: encode(RGB, metadata={}), TypeError, "gpuj2k.Metadata"),
    (lambda: encode(gpuj2k.Planes([])), ArgumentError, "some planes"),
    (lambda: encode(gpuj2k.Planes([RGB[..., 0]] * 2, [(1, 1), (2, 2)])), ArgumentError, "42x31"),
    (lambda: gpuj2k.transcode(FILE), ArgumentError, "ht=True or ht=False"),
    (lambda: gpuj2k.compare(RGB, RGB[1:]), ArgumentError, "83x60"),
    (lambda: gpuj2k.Codec("gpu"), ArgumentError, "'auto', 'cpu', 'cuda'"),
    (lambda: gpuj2k.Codec(threads=0), ArgumentError, "threads"),
    (lambda: gpuj2k.Codec(max_samples=99).decode(FILE), gpuj2k.LimitError, r"Codec\(max_samples="),
    (lambda: gpuj2k.DeviceArray(), TypeError, "gpuj2k.empty"),
]
# fmt: on


@pytest.mark.parametrize(("call", "kind", "words"), MISTAKES, ids=[row[2] for row in MISTAKES])
def test_a_mistake_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_errors_cross_between_processes():
    for error in decode([b"nonsense" * 9, "/no/such/file"], errors="return"):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
    assert copy.errno == 2


@pytest.mark.parametrize("kind", ["plain", "nodata", "palette"])
def test_a_damaged_file_gives_a_result_or_an_error_from_every_call(kind):
    grey = picture(24, 24, 1)
    options = {
        "plain": {"metadata": gpuj2k.Metadata(xmp=b"<a/>", comments=["a"])},
        "nodata": {"nodata": int(grey[0, 0]), "quality": 50},
        "palette": {"palette": np.arange(768, dtype="u2").reshape(256, 3)},
    }[kind]
    data = encode(grey, **options)
    codec = gpuj2k.Codec("cpu", max_samples=1 << 20)
    uses = [
        lambda image: (image.shape, image.coding, image.planes, image.palette, image.comments),
        lambda image: (image.metadata, image.bands, image.inspect()),
        lambda image: image.decode(reduce=1, partial=True),
        lambda image: image.decode(planes=True),
        lambda image: image[3:9, 2:7],
        lambda image: codec.transcode(image, ht=True, strip=True),
    ]
    results = 0
    with warnings.catch_warnings(action="ignore", category=gpuj2k.ImageWarning):
        for at in range(data.index(b"\xff\x93") + 2):
            for damaged in (data[:at], data[:at] + bytes([data[at] ^ 5]) + data[at + 1 :]):
                for use in uses:
                    with contextlib.suppress(gpuj2k.Error):
                        use(codec.open(damaged))
                        results += 1
    assert results > 100
