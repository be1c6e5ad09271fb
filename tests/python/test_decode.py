import io

import numpy as np
import PIL.Image
import pytest

import gpuj2k
from pictures import assert_same, decoded_by_command, everywhere, picture

RGB = picture()
FILE = gpuj2k.encode(RGB)
CUT = FILE[: len(FILE) // 2]


@everywhere
@pytest.mark.parametrize("channels", [1, 2, 3, 5])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4"])
def test_samples_come_back_in_their_type(dtype, channels, device):
    image = picture(channels=channels, dtype=dtype, bits=24 if dtype[1] == "4" else None)
    decoded = gpuj2k.decode(gpuj2k.encode(gpuj2k.asarray(image, device)), device=device)
    assert isinstance(decoded, gpuj2k.DeviceArray if device else np.ndarray)
    assert_same(decoded, image)


def test_files_go_to_and_from_pillow():
    theirs = io.BytesIO()
    PIL.Image.fromarray(RGB).save(theirs, "JPEG2000")
    assert_same(gpuj2k.decode(theirs), RGB)
    assert_same(np.asarray(PIL.Image.open(io.BytesIO(FILE))), RGB)


@everywhere
@pytest.mark.parametrize(
    ("options", "words", "shape"),
    [
        ({"region": (5, 7, 30, 20)}, ["--region=5,7,30,20"], (20, 30, 3)),
        ({"reduce": 2}, ["--reduce=2"], (16, 21, 3)),
        ({"layers": 1}, ["--layers=1"], (61, 83, 3)),
        ({"components": [2, 0]}, ["--components=2,0"], (61, 83, 2)),
        ({"components": 1}, ["--components=1"], (61, 83)),
        ({"size": (40, 25)}, ["--resize=40x25"], (25, 40, 3)),
        ({"resize": (166, None)}, ["--resize=166x"], (122, 166, 3)),
        ({"size": (20, 9), "coarse": True}, ["--resize=20x9", "--coarse"], (9, 20, 3)),
        ({"size": (9, 9), "filter": "nearest"}, ["--resize=9x9", "--filter=nearest"], (9, 9, 3)),
        ({"size": (9, 9), "filter": "bicubic"}, ["--resize=9x9", "--filter=bicubic"], (9, 9, 3)),
        ({"bits": 5, "reduce": 1}, ["--bits=5", "--reduce=1"], (31, 42, 3)),
        ({"signed": True}, ["--signed"], (61, 83, 3)),
    ],
)
def test_views_are_the_commands(options, words, shape, device, tmp_path):
    layered = gpuj2k.encode(RGB, ratio=[10, 1])
    decoded = gpuj2k.decode(layered, device=device, **options)
    assert decoded.shape == shape
    assert_same(decoded, decoded_by_command(tmp_path, layered, decoded, *words))
    assert not np.array_equal(gpuj2k.asarray(decoded), RGB)


@everywhere
def test_layout_type_and_scale(device):
    assert_same(gpuj2k.decode(FILE, layout="CHW", device=device), RGB.transpose(2, 0, 1))
    assert_same(
        gpuj2k.decode(FILE, layout="CHW", components=[1], device=device), RGB[None, :, :, 1]
    )
    assert_same(gpuj2k.decode(FILE, dtype="float32", device=device), RGB.astype("f4"))
    assert_same(gpuj2k.decode(FILE, dtype=np.int32, device=device), RGB.astype("i4"))
    scaled = gpuj2k.decode(FILE, scale=[1, 0.5, 2], offset=-3, device=device)
    assert_same(scaled, (RGB * [1, 0.5, 2] - 3).astype("f4"))


@everywhere
def test_a_list_gives_a_list_or_a_stack(device):
    images = [picture(seed=seed) for seed in range(5)]
    files = gpuj2k.encode(images)
    for decoded, image in zip(gpuj2k.decode(iter(files), device=device), images, strict=True):
        assert_same(decoded, image)
    assert_same(gpuj2k.decode(files, stack=True, device=device), np.stack(images))
    large = [np.full((2500, 2500), n, "u1") for n in range(3)]  # as floats, in blocks of their own
    for decoded, image in zip(
        gpuj2k.decode(gpuj2k.encode(large), dtype="f4", device=device), large, strict=True
    ):
        assert_same(decoded, image.astype("f4"))
    assert gpuj2k.decode([], device=device) == []


@everywhere
def test_a_stack_has_a_type_that_holds_every_item(device):
    images = [picture(dtype="u1"), picture(dtype="i2"), picture(dtype="u4", bits=20)]
    stack = gpuj2k.decode(gpuj2k.encode(images), stack=True, device=device)
    assert_same(stack, np.stack(images).astype("i4"))


@everywhere
def test_each_item_may_have_its_own_view(device):
    views = [gpuj2k.View(region=(x, 3, 8, 9), scale=x) for x in (1, 20, 40)]
    stack = gpuj2k.decode([gpuj2k.open(FILE)] * 3, views=views, stack=True, device=device)
    assert_same(stack, np.stack([RGB[3:12, x : x + 8].astype("f4") * x for x in (1, 20, 40)]))


@everywhere
def test_out_takes_any_strides_and_nothing_else_is_touched(device):
    canvas = gpuj2k.full((3, 2, 70, 200), 7, "uint16", device)
    window = canvas[:, :, 4:65, 10:176:2].transpose(1, 2, 3, 0)
    assert gpuj2k.decode([FILE, FILE], out=window) is window
    expected = np.full((3, 2, 70, 200), 7, "uint16")
    expected[:, :, 4:65, 10:176:2] = RGB.transpose(2, 0, 1)[:, None]
    assert_same(canvas, expected)


@everywhere
def test_out_may_be_one_array_or_a_list(device):
    outs = [gpuj2k.empty(RGB.shape, dtype, device) for dtype in ("u1", "f4", "i2")]
    assert gpuj2k.decode(FILE, out=outs[0]) is outs[0]
    gpuj2k.decode([FILE, FILE], out=outs[1:])
    for out in outs:
        assert_same(out, RGB.astype(out.dtype))


@everywhere
@pytest.mark.parametrize("into", ["list", "stack", "out"])
def test_bad_items_fail_alone(into, device):
    out = gpuj2k.full((5, *RGB.shape), 9, "uint8", device)
    options = {"list": {}, "stack": {"stack": True}, "out": {"out": out}}[into]
    files = [b"not an image", FILE, CUT, "/no/such/file.jp2", FILE]
    results = gpuj2k.decode(files, errors="return", device=device, **options)
    assert [(type(results[at]), results[at].index) for at in (0, 2, 3)] == [
        (gpuj2k.CorruptError, 0),
        (gpuj2k.TruncatedError, 2),
        (gpuj2k.MissingFileError, 3),
    ]
    assert_same(results[1], RGB)
    assert_same(results[4], RGB)
    if into == "out":
        assert_same(out, np.stack([0 * RGB, RGB, 0 * RGB, 0 * RGB, RGB]))


def test_a_partial_image_comes_with_a_warning():
    with pytest.warns(gpuj2k.ImageWarning) as caught:
        [_, partial] = gpuj2k.decode([FILE, CUT], partial=True)
    assert {(warning.message.index, warning.filename) for warning in caught} == {(1, __file__)}
    assert 20 < gpuj2k.compare(partial, RGB).psnr < 60


@everywhere
def test_subsampled_channels(device):
    luma, chroma = RGB[:, :, 0], [RGB[::2, ::2, 1], RGB[::2, ::2, 2]]
    data = gpuj2k.encode(gpuj2k.Planes([gpuj2k.asarray(a, device) for a in (luma, *chroma)]))
    planes = gpuj2k.decode(data, planes=True, device=device)
    for plane, expected in zip(planes, [luma, *chroma], strict=True):
        assert_same(plane, expected)
    assert planes.subsampling == [(1, 1), (2, 2), (2, 2)]
    assert gpuj2k.encode(planes) == data

    stored = np.dstack([luma, *(a.repeat(2, 0).repeat(2, 1)[:61, :83] for a in chroma)])
    assert_same(gpuj2k.decode(data, device=device), stored)
    shown = gpuj2k.asarray(gpuj2k.decode(data, display=True, device=device))
    red = stored[:, :, 0] + 1.402 * (stored[:, :, 2] - 128.0)
    assert np.abs(shown[:, :, 0] - red.clip(0, 255)).max() <= 0.51


def test_planes_of_a_region_can_be_encoded_again():
    data = gpuj2k.encode(gpuj2k.Planes([RGB[:, :, 0], RGB[::2, ::2, 1], RGB[::2, ::2, 2]]))
    planes = gpuj2k.decode(data, planes=True, region=(3, 5, 41, 31))
    again = gpuj2k.decode(gpuj2k.encode(planes), planes=True)
    assert [plane.shape for plane in again] == [(31, 41), (15, 20), (15, 20)]
    assert_same(again[1], RGB[6:36:2, 4:44:2, 1])


def test_a_container_may_state_the_colour_space():
    bare = gpuj2k.encode(RGB, boxed=False, mct=False)
    labelled = gpuj2k.encode(RGB, colour_space="sycc")
    assert_same(gpuj2k.decode(labelled), RGB)
    shown = gpuj2k.decode(bare, colour_space="sycc", display=True)
    assert_same(shown, gpuj2k.decode(labelled, display=True))
    assert not np.array_equal(shown, RGB)


def test_the_colour_transform_may_be_kept():
    red, green, blue = RGB.astype(int).transpose(2, 0, 1)
    luma = gpuj2k.decode(FILE, keep_colour_transform=True, components=0)
    assert_same(luma, ((red + 2 * green + blue) // 4).astype("u1"))
