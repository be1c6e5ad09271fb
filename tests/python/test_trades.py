"""What archives, maps and cinema ask of the command, done in Python with the same results."""

import re
import subprocess
from fractions import Fraction

import numpy as np
import PIL.Image
import PIL.TiffImagePlugin
import pytest

import gpuj2k
from gpuj2k import ArgumentError, _options, _transcode
from pictures import COMMAND, assert_same, command, decoded_by_command, everywhere, picture

RGB = picture()
XML = b"<mix><page n='1'/></mix>"


def encoded_by_command(folder, name, *words, image=RGB):
    height, width, _ = image.shape
    (folder / "in.raw").write_bytes(image.tobytes())
    layout = f"--raw={width}x{height}x3:u{8 * image.itemsize}"
    command("encode", folder / "in.raw", folder / name, layout, "--interleaved", *words)
    return (folder / name).read_bytes()


def test_the_typed_keywords_are_the_commands_options():
    def options_of(*names):
        helps = [subprocess.check_output([COMMAND, name, "--help"], text=True) for name in names]
        found = re.findall(r"^  (?:-., )?--([a-z-]+)", "".join(helps), re.MULTILINE)
        own = "json list help version files-from mirror-from input output out-dir verbose quiet"
        return {name.replace("-", "_") for name in set(found) - set(own.split())}

    def keywords_of(kind):
        return {name.removesuffix("_") for name in kind.__annotations__} - {"size"}

    assert keywords_of(_options.CheckOptions) == options_of("check")
    assert keywords_of(_options.ConvertOptions) == options_of("encode", "decode", "transcode")


@pytest.mark.parametrize(
    ("lines", "keywords", "words"),
    [
        (
            "preset archive\nno-plt\ntile 32\ncomment 'Cafe 1'\nblock-style bypass,reset\nverify",
            {"plt": True, "levels": 2},
            ["--plt", "--levels=2"],
        ),
        ("ratio 20,10,4\nprecincts 64,32x16\norder=rpcl\nraise 1,2", {}, []),
        ("ratio 20,10,4\neffort 1\nno-mct\nsop", {"layers": 2}, ["--layers=2"]),
        ("bytes 2K\nlayers 3\nprogressions 0,0,1,2,3,CPRL", {"quality": 40}, ["--quality=40"]),
        ("order CPRL\ntile none\npreset geo\nrequire jp2,rgb\nwavelet 9/7", {}, []),
    ],
)
def test_a_preset_file_gives_the_commands_bytes(tmp_path, lines, keywords, words):
    preset = tmp_path / "ours"
    preset.write_text(lines)
    data = gpuj2k.encode(RGB, preset=preset, **keywords)
    assert data == encoded_by_command(tmp_path, "out.jp2", f"--preset={preset}", *words)
    [verdict] = gpuj2k.check(tmp_path / "out.jp2", preset=preset, **keywords)
    assert verdict.passes, verdict


def test_a_preset_file_is_read_anew_and_may_be_refused(tmp_path):
    preset = tmp_path / "ours.preset"
    for levels in (1, 2):
        preset.write_text(f"levels {levels}")
        assert gpuj2k.open(gpuj2k.encode(RGB, preset=str(preset))).levels == levels
    for lines, cause in {"bits 8": "only gpuj2k.convert", "levels many": "line 1"}.items():
        preset.write_text(lines)
        with pytest.raises(ArgumentError, match=cause):
            gpuj2k.encode(RGB, preset=preset)


def test_xml_goes_in_and_any_box_comes_back(tmp_path):
    (tmp_path / "a,b.xml").write_bytes(XML)
    data = gpuj2k.encode(RGB, xml=tmp_path / "a,b.xml")
    assert data == encoded_by_command(tmp_path, "out.jp2", f"--xml={tmp_path}/a,b.xml")
    assert gpuj2k.open(data).box("xml") == XML
    assert gpuj2k.open(data).box("jp2c") == gpuj2k.encode(RGB, boxed=False)

    both = gpuj2k.open(gpuj2k.transcode(data, ht=True, xml=[XML, b"<rights/>"], verify=True))
    assert [both.box("xml:0"), both.box("xml:1")] == [XML, b"<rights/>"]
    with pytest.raises(ArgumentError, match="choose from xml:0 to xml:1"):
        both.box("xml")

    (tmp_path / "c.xml").write_bytes(b"<c/>")
    gpuj2k.convert(tmp_path / "out.jp2", tmp_path / "2.jp2", xml=sorted(tmp_path.glob("*.xml")))
    assert gpuj2k.open(tmp_path / "2.jp2").box("xml:1") == b"<c/>"
    for options, cause in [({"xml": b"<a>"}, "the XML"), ({"xml": XML, "boxed": False}, "boxes")]:
        with pytest.raises(ArgumentError, match=cause):
            gpuj2k.encode(RGB, **options)


@everywhere
@pytest.mark.parametrize(
    ("options", "words", "shape"),
    [
        ({"region": (70, 50, 99, 99)}, ["--region=70,50,99,99"], (11, 13, 3)),
        (
            {"region": "square", "size": "pct:50"},
            ["--region=square", "--resize=pct:50"],
            (31, 31, 3),
        ),
        (
            {"region": "pct:50,0,100,50", "bits": 4},
            ["--region=pct:50,0,100,50", "--bits=4"],
            (31, 41, 3),
        ),
        ({"size": "!40,40"}, ["--resize=!40,40"], (29, 40, 3)),
    ],
)
def test_regions_are_clipped_and_spelled_as_in_iiif(tmp_path, options, words, shape, device):
    data = gpuj2k.encode(RGB)
    part = gpuj2k.asarray(gpuj2k.decode(data, device=device, **options))
    assert part.shape == shape
    assert_same(part, decoded_by_command(tmp_path, data, part, *words))


def test_a_region_is_fitted_to_each_image_of_a_list():
    files = gpuj2k.encode([RGB, RGB[:40, :50], RGB[:9, :9]])
    large, small, missed = gpuj2k.decode(files, region=(30, 30, 25, 25), errors="return")
    assert_same(large, RGB[30:55, 30:55])
    assert_same(small, RGB[30:40, 30:50])
    assert "no pixel of the image" in str(missed)
    assert gpuj2k.decode(files[1], region=(30, 30, 25, 25), planes=True).size == (20, 10)
    with pytest.raises(ArgumentError, match="no region of IIIF's"):
        gpuj2k.View(region="middle")


def test_transcoding_reorganises_as_the_command_does(tmp_path):
    (tmp_path / "old.jp2").write_bytes(gpuj2k.encode(RGB, ratio=5, sop=True, tile=64))
    options = {"order": "RPCL", "precincts": 256, "plt": True, "sop": False, "tile_parts": "R"}
    data = gpuj2k.transcode(tmp_path / "old.jp2", verify=True, **options)
    gpuj2k.convert(tmp_path / "old.jp2", tmp_path / "new.jp2", command="transcode", **options)
    assert data == (tmp_path / "new.jp2").read_bytes()
    coding = gpuj2k.open(data).coding
    assert (coding["order"], coding["plt"], coding["sop"]) == ("RPCL", True, False)
    assert gpuj2k.open(gpuj2k.transcode(gpuj2k.encode(RGB, ht=True), tlm=True)).ht


def test_verifying_a_transcoded_file_can_fail(monkeypatch):
    with pytest.raises(gpuj2k.UnsupportedError, match="verification failed"):
        gpuj2k.transcode(gpuj2k.encode(RGB, xml=XML), ht=True, boxed=False, verify=True)
    monkeypatch.setattr(_transcode, "_BAND_STEP", 16)
    monkeypatch.setattr(_transcode, "_VERIFIED_AT_ONCE", 1)
    other = RGB.copy()
    other[-1, -1, -1] ^= 1
    copy, original = gpuj2k.open(gpuj2k.encode([other, RGB]))
    _transcode._verify(original, original, None)
    with pytest.raises(gpuj2k.InternalError, match="other samples"):
        _transcode._verify(copy, original, None)


def test_pages_and_a_cloud_optimised_copy(tmp_path):
    pages = [PIL.Image.fromarray(picture(seed=seed)) for seed in range(3)]
    pages[0].save(tmp_path / "book.tif", save_all=True, append_images=pages[1:])
    results = gpuj2k.convert(tmp_path / "book.tif", out_dir=tmp_path / "pages", verify=True)
    assert [each.page for each in results] == [1, 2, 3]
    gpuj2k.convert([each.output for each in results], tmp_path / "whole.tif")
    with PIL.Image.open(tmp_path / "whole.tif") as whole:
        whole.seek(2)
        assert_same(np.asarray(whole), picture(seed=2))
    gpuj2k.convert(results[0].output, tmp_path / "cloud.tif", tiff="cog")
    command("decode", results[0].output, tmp_path / "theirs.tif", "--tiff=cog")
    assert (tmp_path / "cloud.tif").read_bytes() == (tmp_path / "theirs.tif").read_bytes()
    with PIL.Image.open(tmp_path / "cloud.tif") as cloud:
        assert PIL.TiffImagePlugin.TILEWIDTH in cloud.tag_v2


@pytest.mark.parametrize(
    ("options", "profile"),
    [
        ({"preset": "imf2k", "fps": Fraction(24000, 1001)}, ("imf2k", 1, 1)),
        ({"preset": "imf4k", "fps": "30000/1001", "sub_level": 3}, ("imf4k", 5, 3)),
        ({"preset": "imf8k-r", "fps": 50, "main_level": 7}, ("imf8k-r", 7, 0)),
    ],
)
def test_imf(tmp_path, options, profile):
    data = gpuj2k.encode(RGB, verify=True, **options)
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert data == encoded_by_command(tmp_path, "out.j2c", *words)
    assert gpuj2k.open(data).profile == profile
    assert gpuj2k.check(data, **options)[0].meets_profile
    assert gpuj2k.check(data[:-99], **options)[0].sound is False
    assert gpuj2k.open(gpuj2k.encode(RGB)).profile is None


def test_a_transcoded_cinema_frame_keeps_its_colours():
    data = gpuj2k.encode(picture(dtype="uint16"), preset="cinema2k", xyz_from="p3")
    wanted = gpuj2k.decode(data, srgb=True)
    boxed = gpuj2k.transcode(data, ht=True, boxed=True)
    back = gpuj2k.transcode(boxed, ht=False, boxed=False)
    for copy in [gpuj2k.transcode(data, ht=True), boxed, back]:
        assert_same(gpuj2k.decode(copy, srgb=True), wanted)
    with pytest.raises(gpuj2k.Error, match="X'Y'Z'"):
        gpuj2k.transcode(data, order="RPCL")


@everywhere
def test_xyz_there_and_back(tmp_path, device):
    frame = picture(dtype="uint16")
    given = gpuj2k.asarray(frame, device=device)
    data = gpuj2k.encode(given, preset="cinema2k", xyz_from="p3", ratio=3)
    words = "--preset=cinema2k", "--xyz-from=p3", "--ratio=3"
    assert data == encoded_by_command(tmp_path, "out.j2c", *words, image=frame)
    assert gpuj2k.open(data).profile == gpuj2k.Profile("cinema2k")
    for options, words in [
        ({}, []),
        ({"bits": 8}, ["--bits=8"]),
        ({"size": "40,"}, ["--resize=40,"]),
    ]:
        shown = gpuj2k.asarray(gpuj2k.decode(data, srgb=True, device=device, **options))
        assert_same(shown, decoded_by_command(tmp_path, data, shown, "--srgb", *words))
