import io

import numpy as np
import pytest

import gpuj2k
from pictures import assert_same, command, everywhere, picture

RGB = picture(150, 200)


def encoded_by_command(folder, image, bits, extension, words):
    height, width, channels = np.atleast_3d(image).shape
    image.tofile(folder / "in.raw")
    layout = f"--raw={width}x{height}x{channels}:{'s' if image.dtype.kind == 'i' else 'u'}{bits}"
    command(
        "encode", folder / "in.raw", folder / f"out.{extension}", layout, "--interleaved", *words
    )
    return (folder / f"out.{extension}").read_bytes()


@everywhere
@pytest.mark.parametrize(
    ("options", "extension", "words"),
    [
        ({}, "jp2", ""),
        ({"ht": True}, "jph", ""),
        ({"ratio": 10, "ht": True, "boxed": False}, "jhc", "--ratio=10"),
        ({"ratio": [40, 10, 1]}, "jp2", "--ratio=40,10,1"),
        ({"bytes": [2000, 5000]}, "jp2", "--bytes=2000,5000"),
        ({"psnr": [30, 40], "wavelet": "5/3"}, "jp2", "--psnr=30,40 --wavelet=5/3"),
        ({"quality": 60, "layers": 3}, "jp2", "--quality=60 --layers=3"),
        ({"max_error": 2, "verify": True}, "jp2", "--max-error=2"),
        ({"max_error": 0, "effort": 2}, "jp2", "--effort=2"),
        (
            {"ratio": 10, "effort": 3, "tune": "visual"},
            "jp2",
            "--ratio=10 --effort=3 --tune=visual",
        ),
        ({"levels": 0, "mct": False, "guard_bits": 3}, "jp2", "--levels=0 --no-mct --guard-bits=3"),
        (
            {"block": (16, 32), "block_style": ["bypass", "segsym"], "sop": True, "eph": True},
            "jp2",
            "--block=16x32 --block-style=bypass,segsym --sop --eph",
        ),
        (
            {"tile": 64, "precincts": [(64, 64), (32, 16)], "order": "RPCL", "tile_parts": "R"},
            "jp2",
            "--tile=64x64 --precincts=64x64,32x16 --order=RPCL --tile-parts=R",
        ),
        ({"plt": True, "tlm": True, "comment": "Grüße"}, "jp2", "--plt --tlm --comment=Grüße"),
        ({"comment": "漢字", "colour_space": "sycc"}, "jp2", "--comment=漢字 --colour-space=sycc"),
        (
            {"progressions": [(0, 0, 1, 3, 3, "RPCL")], "raise_": (0, 4), "ratio": 9},
            "jp2",
            "--progressions=0,0,1,3,3,RPCL --raise=0,4 --ratio=9",
        ),
        ({"preset": "archive"}, "jp2", "--preset=archive"),
        (
            {"no_sop": True, "preset": "archive", "plt": False, "tile": "none", "ratio": 5},
            "jp2",
            "--preset=archive --no-sop --no-plt --tile=none --ratio=5",
        ),
        ({"preset": "geo"}, "jp2", "--preset=geo"),
        ({"preset": "dicom-ht"}, "jhc", "--preset=dicom-ht"),
    ],
)
def test_keywords_give_the_commands_bytes(options, extension, words, device, tmp_path):
    expected = encoded_by_command(tmp_path, RGB, 8, extension, words.split())
    assert gpuj2k.encode(gpuj2k.asarray(RGB, device), **options) == expected


@pytest.mark.parametrize("change", [{}, {"layers": 3}, {"ratio": 5}, {"psnr": 35}], ids=str)
@pytest.mark.parametrize(
    "preset", [name for name in gpuj2k.presets() if not name.startswith(("cinema", "imf"))]
)
def test_every_preset_is_the_commands(preset, change, tmp_path):
    if preset == "dicom-ht" and change.keys() - {"layers"}:
        with pytest.raises(gpuj2k.ArgumentError):
            gpuj2k.encode(RGB, preset=preset, **change)
        return
    words = [f"--preset={preset}", "--require=none", *(f"--{k}={v}" for k, v in change.items())]
    small = picture(100, 140, 1)
    expected = encoded_by_command(tmp_path, small, 8, "jhc" if "dicom" in preset else "jp2", words)
    assert gpuj2k.encode(small, preset=preset, require="none", **change) == expected


@pytest.mark.parametrize("boxed", [None, True])
def test_cinema_frames_are_the_commands(boxed, tmp_path):
    frame = picture(120, 256, dtype="u2", bits=12)
    words = ["--preset=cinema2k", "--fps=48"]
    expected = encoded_by_command(tmp_path, frame, 12, "jp2" if boxed else "j2c", words)
    assert gpuj2k.encode(frame, preset="cinema2k", fps=48, bits=12, boxed=boxed) == expected


@pytest.mark.parametrize("extension", ["jp2", "j2k"])
def test_alpha_is_the_commands(extension, tmp_path):
    image = picture(channels=4)
    expected = encoded_by_command(tmp_path, image, 8, extension, ["--alpha"])
    assert gpuj2k.encode(image, alpha=True, boxed=extension == "jp2") == expected


def test_a_ratio_counts_the_stated_bits():
    image = picture(200, 200, 1, "i2", bits=12)
    data = gpuj2k.encode(image, bits=12, ratio=10)
    assert 0.98 * 6000 < len(data) <= 6000
    assert (gpuj2k.open(data).bits, gpuj2k.open(data).signed) == (12, True)


@everywhere
@pytest.mark.parametrize(
    "key", [np.s_[::2, 1::3], np.s_[::-1, :, ::-1], np.s_[5:6, :, 1], np.s_[:, 7:8]], ids=str
)
def test_any_view_of_an_array_is_taken(key, device):
    assert gpuj2k.encode(gpuj2k.asarray(RGB, device)[key]) == gpuj2k.encode(RGB[key].copy())


@everywhere
def test_layouts_and_stacks(device):
    volume = np.stack([picture(channels=1, seed=seed) for seed in range(3)])
    there = gpuj2k.asarray(volume, device)
    assert gpuj2k.encode(there, layout="CHW") == gpuj2k.encode(volume.transpose(1, 2, 0))
    assert gpuj2k.encode(there, stack=True) == [gpuj2k.encode(plane) for plane in volume]
    assert gpuj2k.encode(there.reshape(3, 61, 83, 1)) == gpuj2k.encode(list(volume))
    with pytest.warns(gpuj2k.ImageWarning, match="83 channels; state its layout"):
        gpuj2k.encode(there)


def test_unusual_arrays_keep_their_values():
    deep = picture(dtype="u2")
    unaligned = np.frombuffer(b"\0" + deep.tobytes(), "u2", offset=1).reshape(deep.shape)
    for image in (deep.astype(">u2"), unaligned, np.broadcast_to(deep[:1], deep.shape)):
        assert_same(gpuj2k.decode(gpuj2k.encode(image)), image.astype("u2"))
    mask = gpuj2k.open(gpuj2k.encode(RGB[:, :, 0] > 128))
    assert mask.bits == 1
    assert_same(mask.decode(), (RGB[:, :, 0] > 128).astype("u1"))


@pytest.mark.parametrize(("value", "bits"), [(0, 17), (2**27 - 1, 28), (-(2**27), 28), (2**20, 22)])
def test_32_bit_samples_get_the_depth_that_they_need(value, bits):
    image = np.full((9, 9), value, "i4")
    opened = gpuj2k.open(gpuj2k.encode(image))
    assert opened.bits == bits
    assert_same(opened.decode(), image)


@everywhere
def test_no_sample_is_clipped_in_silence(device):
    images = [np.full((9, 9), value, dtype) for value, dtype in ((4096, "u2"), (4095, "u2"))]
    bad, good = gpuj2k.encode([gpuj2k.asarray(a, device) for a in images], bits=12, errors="return")
    assert isinstance(bad, gpuj2k.ArgumentError)
    assert_same(gpuj2k.decode(good), images[1])
    deep = gpuj2k.full((9, 9), 2**27, "i4", device)
    assert_same(gpuj2k.decode(gpuj2k.encode(deep)), deep)


def test_exact_channels_survive_loss():
    image = picture(channels=4)
    decoded = gpuj2k.decode(gpuj2k.encode(image, quality=30, exact=[3], alpha=True))
    assert_same(decoded[:, :, 3], image[:, :, 3])
    assert not np.array_equal(decoded[:, :, 0], image[:, :, 0])


@everywhere
def test_verify_passes_good_files_and_catches_a_wrong_sample(device, monkeypatch):
    image = gpuj2k.asarray(RGB, device)
    assert gpuj2k.encode(image, verify=True) == gpuj2k.encode(RGB)
    assert gpuj2k.encode(image, verify=True, ratio=9) == gpuj2k.encode(RGB, ratio=9)
    monkeypatch.setattr(gpuj2k._encode, "decode", lambda *_, **__: RGB ^ 1)
    with pytest.raises(gpuj2k.InternalError, match="verification failed"):
        gpuj2k.encode(image, verify=True)


@pytest.mark.parametrize("ratio", [None, 12])
def test_transcoding_is_the_commands_and_changes_no_sample(ratio, tmp_path):
    source = tmp_path / "in.jp2"
    source.write_bytes(gpuj2k.encode(RGB, ratio=ratio, comment="kept"))
    for name, options in (
        ("out.jph", {}),
        ("out.jhc", {"boxed": False}),
        ("s.jph", {"strip": True}),
    ):
        command("transcode", source, tmp_path / name, *["--strip"] * ("strip" in options))
        assert gpuj2k.transcode(source, ht=True, **options) == (tmp_path / name).read_bytes()
    [back] = gpuj2k.transcode([tmp_path / "out.jph"], classic=True)
    assert not gpuj2k.open(back).ht
    assert_same(gpuj2k.decode(back), gpuj2k.decode(source))


def test_transcoding_loses_nothing_in_silence():
    with pytest.warns(gpuj2k.ImageWarning, match="layers"):
        gpuj2k.transcode(gpuj2k.encode(RGB, layers=3), ht=True)
    inks = gpuj2k.encode(picture(channels=4), colour_space="cmyk")
    with pytest.raises(gpuj2k.UnsupportedError, match="samples_only=True"):
        gpuj2k.transcode(inks, ht=True, boxed=False)
    with pytest.raises(gpuj2k.UnsupportedError, match="2 images"):
        gpuj2k.transcode(2 * gpuj2k.encode(RGB, boxed=False), ht=True)


@pytest.mark.parametrize("options", [{}, {"ratio": 8, "tile": 64}, {"nodata": 0}], ids=str)
def test_a_writer_gives_the_same_bytes(options):
    file = io.BytesIO(b"before")
    file.seek(6)
    with gpuj2k.Writer(file, (200, 150), dtype="uint8", channels=3, **options) as writer:
        writer.write(RGB[:40])
        for x in range(0, 200, 70):
            writer.write(RGB[40:, x : x + 70])
    assert file.getvalue() == b"before" + gpuj2k.encode(RGB, **options)
    assert file.tell() == len(file.getvalue())


def test_a_writer_codes_a_large_image_as_it_arrives():
    image, file = picture(3000, 1000, 1), io.BytesIO()
    codec = gpuj2k.Codec("cpu", max_memory=10 << 20)
    with gpuj2k.Writer(file, (1000, 3000), dtype="u1", ht=True, tile=500, codec=codec) as writer:
        for y in range(0, 3000, 100):
            written_before_the_end = len(file.getvalue())
            writer.write(image[y : y + 100])
    assert written_before_the_end > 0
    assert_same(gpuj2k.decode(file), image)


def test_a_writer_tells_of_missing_rows_and_of_a_full_disk():
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(28, "No space left on device")

    with pytest.raises(gpuj2k.ArgumentError):
        with gpuj2k.Writer(io.BytesIO(), (200, 150), dtype="u1", channels=3) as writer:
            writer.write(RGB[:40])
    with pytest.raises(gpuj2k.ArgumentError, match="closed"):
        writer.write(RGB[40:])
    with pytest.raises(gpuj2k.FileError, match="No space left") as caught:
        with gpuj2k.Writer(Full(), (200, 150), dtype="u1", channels=3) as writer:
            writer.write(RGB)
    assert caught.value.__cause__.errno == 28
