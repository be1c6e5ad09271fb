"""Metadata, NoData and palettes, which follow the command's rules."""

import dataclasses

import numpy as np
import PIL.Image
import PIL.ImageCms
import pytest

import gpuj2k
from pictures import assert_same, command, decoded_by_command, everywhere, picture

PROFILE = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()
HEIGHTS = picture(120, 160, 1, "i2", bits=10)
HEIGHTS[30:70, 21:90] = -9999


def test_metadata_comes_back_and_can_be_given_again():
    inner_box = b"\0\0\0\x0dlbl label"
    metadata = gpuj2k.Metadata(
        bits=12,
        colour_space="icc",
        alpha="premultiplied",
        icc_profile=PROFILE,
        capture_resolution=(4000, 4000),
        xmp=b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>",
        comments=("Größe", "漢字", b"\0\xff"),
        boxes=(gpuj2k.Box("xml ", b"<a/>"), gpuj2k.Box("asoc", inner_box)),
    )
    data = gpuj2k.encode(picture(channels=4, dtype="u2", bits=12), metadata=metadata)
    image = gpuj2k.open(data)
    assert image.metadata == metadata
    assert gpuj2k.encode(image.decode(), metadata=image.metadata) == data
    assert gpuj2k.open(gpuj2k.transcode(data, ht=True)).metadata == metadata
    stripped = dataclasses.replace(
        metadata, capture_resolution=None, xmp=None, comments=(), boxes=()
    )
    assert gpuj2k.open(gpuj2k.transcode(data, ht=True, strip=True)).metadata == stripped


def test_the_command_reads_the_metadata(tmp_path):
    metadata = gpuj2k.Metadata(icc_profile=PROFILE, capture_resolution=(300 / 0.0254,) * 2)
    (tmp_path / "in.jp2").write_bytes(gpuj2k.encode(picture(), metadata=metadata))
    command("decode", tmp_path / "in.jp2", tmp_path / "out.tif")
    with PIL.Image.open(tmp_path / "out.tif") as tiff:
        assert tiff.info["icc_profile"] == PROFILE
        assert tuple(map(float, tiff.info["dpi"])) == pytest.approx((300, 300), abs=0.01)


def test_a_bare_codestream_drops_no_metadata_in_silence():
    with pytest.raises(gpuj2k.UnsupportedError, match="'icc'"):
        gpuj2k.encode(picture(), metadata=gpuj2k.Metadata(icc_profile=PROFILE), boxed=False)
    with pytest.raises(gpuj2k.Error, match="palette"):
        gpuj2k.encode(picture(channels=1), palette=picture(256, 3, 1), boxed=False)
    with pytest.warns(gpuj2k.ImageWarning, match="dropped"):
        gpuj2k.encode(picture(), metadata=gpuj2k.Metadata(xmp=b"<a/>"), boxed=False)
    with pytest.raises(gpuj2k.UnsupportedError, match="NoData"):
        gpuj2k.encode(HEIGHTS, nodata=-9999, boxed=False)


@everywhere
def test_missing_pixels_stay_exact_through_loss(device):
    data = gpuj2k.encode(gpuj2k.asarray(HEIGHTS, device), nodata=-9999, ratio=10)
    image = gpuj2k.open(data)
    assert (image.shape, image.dtype, image.nodata) == (HEIGHTS.shape, np.int16, -9999)
    stack = gpuj2k.decode([data, gpuj2k.encode(HEIGHTS)], stack=True, device=device)
    decoded, plain = gpuj2k.asarray(stack)
    assert_same(plain, HEIGHTS)
    assert_same(decoded == -9999, HEIGHTS == -9999)
    assert 0 < np.abs(decoded - HEIGHTS).max() < 100
    assert_same(image[25:40, 15:30], decoded[25:40, 15:30])
    scaled = image.decode(scale=2, layout="CHW", device=device)
    assert_same(scaled, decoded[None].astype("f4") * 2)

    again = gpuj2k.decode(gpuj2k.encode(decoded, metadata=image.metadata, ratio=20))
    assert_same(again == -9999, HEIGHTS == -9999)
    assert image.decode(raw_components=True).shape == (*HEIGHTS.shape, 2)
    assert image.decode(nodata="none").min() > -1000
    with pytest.raises(gpuj2k.ArgumentError, match="cannot hold"):
        image.decode(dtype="uint8", device=device)


@pytest.mark.parametrize("ratio", [None, 10])
@pytest.mark.parametrize(
    ("options", "word"), [({"reduce": 2}, "--reduce=2"), ({"size": (50, 41)}, "--resize=50x41")]
)
def test_missing_pixels_are_never_blended(options, word, ratio, tmp_path):
    data = gpuj2k.encode(HEIGHTS, nodata=-9999, ratio=ratio)
    small = gpuj2k.decode(data, **options)
    assert_same(small, decoded_by_command(tmp_path, data, small, word, "--samples-only"))
    assert (small == -9999).any()
    assert small[small != -9999].min() > -600


def test_bands_have_their_names_and_scales():
    description = b"""<GDALMetadata>
        <Item name="DESCRIPTION" sample="1" role="description">near &amp; far</Item>
        <Item name="SCALE" sample="1" role="scale">0.5</Item></GDALMetadata>"""
    data = gpuj2k.encode(picture(channels=2), metadata=gpuj2k.Metadata(description=description))
    assert gpuj2k.open(data).bands == [(None, None, 1, 0, None), ("near & far", None, 0.5, 0, None)]


def test_a_palette_is_applied_and_its_codes_are_not_blended():
    table = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255]], "u1")
    codes = (np.indices((64, 64)).sum(0) // 5 % 2 * 2).astype("u1")
    image = gpuj2k.open(gpuj2k.encode(codes, palette=table))
    assert_same(image.palette, table)
    assert_same(image.decode(), table[codes])
    assert_same(image.decode(raw_components=True), codes)
    small = image.decode(reduce=2)
    assert small.shape == (16, 16, 3)
    assert not small[:, :, 1].any()


@everywhere
def test_colours_are_converted_to_srgb_through_the_profile(device):
    swapped = bytearray(PROFILE)  # a space whose first primary is sRGB's blue
    red, blue = swapped.index(b"rXYZ"), swapped.index(b"bXYZ")
    swapped[red], swapped[blue] = swapped[blue], swapped[red]
    image = picture(dtype="u2")
    data = gpuj2k.encode(image, metadata=gpuj2k.Metadata(icc_profile=bytes(swapped)))
    shown = gpuj2k.asarray(gpuj2k.decode(data, srgb=True, bits=8, device=device))
    assert shown.dtype == np.uint8
    assert np.abs(shown - image[:, :, ::-1] / 257).max() < 1.5
