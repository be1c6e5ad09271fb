"""Debian's own programs on both libraries. Each writes a file on either one, and each file must
give the same pixels on both: the original's if it is lossless, and otherwise within 1."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest

from support import (
    BUILD,
    OURS,
    REAL,
    REPOSITORY,
    SIGNATURE,
    components,
    largest_error,
    psnr,
    read,
    read_picture,
    run,
    scene,
    write,
    write_picture,
)

sys.path.append(str(REPOSITORY / "bench/openjp2"))
from slide import write_slide  # noqa: E402

PHOTO = scene(600, 400)
PYTHON = f"{sys.executable} -c"
PILLOW_SAVES = "from PIL import Image; Image.open('in.png').save('coded.jp2', {})"
PILLOW_OPENS = "from PIL import Image; i = Image.open('coded.jp2'); {}; i.save('out.png')"

Step = Callable[[str], Any]


def assert_reaches_us(take: Step) -> None:
    """A client that merely ignored the stand-in would not mind a back end that does not exist."""
    with mock.patch.dict(os.environ, GPUJ2K_BACKEND="none"), pytest.raises(AssertionError):
        take(OURS)


def read_alike(reads: Step, is_lossless: bool) -> Any:
    assert_reaches_us(reads)
    real, ours = reads(REAL), reads(OURS)
    assert largest_error(ours, real) <= (0 if is_lossless else 1)
    return real


def check_both_directions(writes: Step, reads: Step, original: Any, is_lossless: bool) -> None:
    """`writes` gives the bytes of its file, and `reads` the pixels of the last one."""
    assert_reaches_us(writes)
    qualities, sizes = [], []
    for library in (REAL, OURS):
        data = writes(library)
        pixels = read_alike(reads, is_lossless)
        assert not is_lossless or largest_error(pixels, original) == 0
        qualities.append(psnr(pixels, original))
        sizes.append(len(data))
    assert qualities[1] > qualities[0] - 0.5 and sizes[1] < 1.15 * sizes[0]


def step(command: str, result: str) -> Step:
    def take(library: str) -> Any:
        Path(result).unlink(missing_ok=True)
        done = run(library, command)
        assert library == REAL or not done.stderr.strip()
        return read_picture(result) if result.endswith(".png") else read(result)

    return take


GDAL_WRITES = "gdal_translate -of JP2OpenJPEG in.png coded.jp2 -a_srs EPSG:32633 -a_ullr 0 9 9 0"
GDAL_LOSSLESS = f"{GDAL_WRITES} -co REVERSIBLE=YES -co QUALITY=100"
GDAL_TILES = "-co BLOCKXSIZE=128 -co BLOCKYSIZE=128"
GDAL_READS = "gdal_translate coded.jp2 out.png"
VIPS_READS = "vips copy coded.jp2 out.png"
CONVERT_READS = "convert coded.jp2 out.png"
PILLOW_READS = f'{PYTHON} "{PILLOW_OPENS.format("pass")}"'
TOOL_READS = "opj_decompress -quiet -i coded.jp2 -o out.png"


def pillow_writes(options: str) -> str:
    return f'{PYTHON} "{PILLOW_SAVES.format(options)}"'


CASES = {
    "gdal": (GDAL_LOSSLESS, GDAL_READS, True),
    "gdal-tiles": (f"{GDAL_LOSSLESS} {GDAL_TILES} -co TLM=YES -co PLT=YES", GDAL_READS, True),
    "gdal-lossy": (f"{GDAL_WRITES} {GDAL_TILES} -co QUALITY=5,20", GDAL_READS, False),
    "gdal-420": (f"{GDAL_LOSSLESS} -co YCBCR420=YES", GDAL_READS, False),
    "pillow": (pillow_writes(""), PILLOW_READS, True),
    "pillow-tiles": (pillow_writes("tile_size=(99, 80), offset=(7, 7)"), PILLOW_READS, True),
    "pillow-lossy": (pillow_writes("irreversible=True, quality_layers=[9]"), PILLOW_READS, False),
    "imagemagick": ("convert in.png coded.jp2", CONVERT_READS, True),
    "imagemagick-lossy": ("convert in.png -quality 33 coded.jp2", CONVERT_READS, False),
    "vips": ("vips jp2ksave in.png coded.jp2 --lossless --tile-width 128", VIPS_READS, True),
    "vips-lossy": ("vips jp2ksave in.png coded.jp2 --Q 35 --subsample-mode off", VIPS_READS, False),
    "tools": ("opj_compress -i in.png -o coded.jp2", TOOL_READS, True),
    "tools-lossy": ("opj_compress -i in.png -o coded.jp2 -I -r 12 -t 256,256", TOOL_READS, False),
}


@pytest.mark.parametrize("name", CASES)
def test_both_directions(name: str) -> None:
    writes, reads, is_lossless = CASES[name]
    write_picture("in.png", PHOTO)
    check_both_directions(step(writes, "coded.jp2"), step(reads, "out.png"), PHOTO, is_lossless)


@pytest.mark.parametrize("name", ["gdal", "pillow", "imagemagick", "vips"])
@pytest.mark.parametrize("channels", [1, 4])
def test_grey_and_alpha(name: str, channels: int) -> None:
    writes, reads, _ = CASES[name]
    write_picture("in.png", samples := scene(channels=channels))
    check_both_directions(step(writes, "coded.jp2"), step(reads, "out.png"), samples, True)


@pytest.mark.parametrize("tiles", ["", "-t 128,128", "-t 1100,1100"])
@pytest.mark.parametrize(
    "reads",
    [
        f"{GDAL_READS} -srcwin 900 150 300 200",
        f"{GDAL_READS} -outsize 25% 25%",
        "vips copy coded.jp2[page=1] out.png",
        "convert coded.jp2 -define jp2:reduce-factor=1 out.png",
        f'{PYTHON} "{PILLOW_OPENS.format("i.reduce = 2; i.load()")}"',
    ],
)
def test_regions_and_levels(tiles: str, reads: str) -> None:
    write_picture("in.png", scene(1300, 400, channels=1))
    run(REAL, f"opj_compress -i in.png -o coded.jp2 {tiles}")
    read_alike(step(reads, "out.png"), is_lossless=True)


def test_gdal_keeps_deep_signed_bands_and_tells_the_same() -> None:
    samples = (scene(channels=5, bits=16) - 32768).astype("<i2")
    write("in.raw", samples.tobytes())
    write("in.hdr", b"ENVI\nsamples=200\nlines=150\nbands=5\ndata type=2\ninterleave=bip\n")
    run(OURS, f"{GDAL_LOSSLESS} {GDAL_TILES}".replace("in.png", "in.raw"))
    told = [
        run(library, "gdalinfo -checksum -mdd all coded.jp2").stdout for library in (REAL, OURS)
    ]
    assert told[0] == told[1]
    assert largest_error(np.dstack(components(REAL, "coded.jp2")), samples) == 0


def test_gdal_reads_an_empty_map_that_the_librarys_own_limits_refuse() -> None:
    write_picture("in.png", np.full((64, 64, 1), 128, np.uint8))
    run(REAL, "opj_compress -i in.png -o small.j2k")
    small, side = read("small.j2k"), (30000).to_bytes(4, "big")
    write("coded.j2k", small[:8] + side * 2 + small[16:24] + side * 2 + small[32:])
    assert "limit" in run(REAL, "gpuj2k decode coded.j2k out.tif", status=1).stderr
    reads = step("gdal_translate coded.j2k out.png -srcwin 29000 29000 1000 1000", "out.png")
    assert (read_alike(reads, is_lossless=True) == 128).all()


@pytest.mark.parametrize("name", ["in.jp2", "in.j2k", "lossy.jp2"])
@pytest.mark.parametrize("writer", [REAL, OURS])
def test_poppler(name: str, writer: str) -> None:
    write_picture("in.png", PHOTO)
    is_lossless = name != "lossy.jp2"
    run(writer, f"opj_compress -i in.png -o {name} {'' if is_lossless else '-I -r 10'}")

    def stream(keys: bytes, data: bytes) -> bytes:
        return b"<<%s/Length %d>>stream\n%s\nendstream" % (keys, len(data), data)

    picture = b"/Subtype/Image/Width 600/Height 400/ColorSpace/DeviceRGB/BitsPerComponent 8"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 400]/Contents 4 0 R"
        b"/Resources<</XObject<</I 5 0 R>>>>>>",
        stream(b"", b"600 0 0 400 0 0 cm /I Do"),
        stream(picture + b"/Filter/JPXDecode", read(name)),
    ]
    pdf, table = b"%PDF-1.5\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%s\nendobj\n" % (number, text)
    write(
        "in.pdf", pdf + table + b"trailer<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % len(pdf)
    )

    def extract(library: str) -> Any:
        assert "GPUJ2K" not in run(library, "pdfimages -png in.pdf out").stderr
        return read_picture("out-000.png")

    assert psnr(read_alike(extract, is_lossless), PHOTO) > (99 if is_lossless else 28)


@pytest.mark.parametrize("options", ["", "-I -r 10"])
@pytest.mark.parametrize("writer", [REAL, OURS])
def test_openslide(options: str, writer: str) -> None:
    tiles = [scene(240, 240, seed=seed) for seed in range(2)]
    for seed, tile in enumerate(tiles):
        run(writer, f"opj_compress -i {write_picture('in.png', tile)} -o {seed}.j2k {options}")
    write_slide(Path("in.svs"), [read("0.j2k"), read("1.j2k")], side=240, across=2, down=1)
    reads = step("openslide-write-png in.svs 0 0 0 480 240 out.png", "out.png")
    pixels = read_alike(reads, is_lossless=not options)[..., :3]
    assert psnr(pixels, np.hstack(tiles)) > (28 if options else 99)


@pytest.mark.parametrize("options", ["", "--lossy -r 10"])
@pytest.mark.parametrize(("channels", "bits"), [(1, 16), (3, 8)])
def test_gdcm(options: str, channels: int, bits: int) -> None:
    samples = scene(channels=channels, bits=bits).astype(f"<u{bits // 8}")
    colours = "RGB" if channels == 3 else "MONOCHROME2"
    shape = f"--size 200,150 --depth {bits} --spp {channels} --pi {colours}"
    run(REAL, f"gdcmimg {shape} -i {write('in.raw', samples.tobytes())} -o in.dcm")

    def reads(library: str) -> Any:
        run(library, "gdcmconv --raw coded.dcm plain.dcm")
        run(REAL, "gdcmraw -i plain.dcm -o out.raw")
        return np.frombuffer(read("out.raw"), samples.dtype).reshape(samples.shape)

    def writes(library: str) -> bytes:
        run(library, f"gdcmconv --j2k {options} in.dcm coded.dcm")
        return read("coded.dcm")

    check_both_directions(writes, reads, samples, is_lossless=not options)


def test_a_wheel_with_its_own_openjpeg() -> None:
    folder = BUILD.parent / "suites/wheel"
    if not folder.exists():
        run(
            REAL,
            f"{sys.executable} -m pip install --only-binary pillow pillow==11.3.0 -t",
            str(folder),
        )
    assert any(folder.glob("pillow.libs/libopenjp2-*"))
    write_picture("in.png", PHOTO)
    wheel = f"env PYTHONPATH={folder} {PYTHON}"
    opens = PILLOW_OPENS.format("i = i.convert('RGB')")
    reads = step(f'{wheel} "{opens}"', "out.png")
    # Pillow 11 takes the colour space from the header, which OpenJPEG 2.5.0 does not put there.
    for mode in ["YCbCr", "CMYK"]:
        saves = PILLOW_SAVES.format("").replace(".save", f".convert('{mode}').save")
        for library in (REAL, OURS):
            assert (SIGNATURE in step(f'{wheel} "{saves}"', "coded.jp2")(library)) == (
                library == OURS
            )
            assert psnr(read_alike(reads, is_lossless=True), PHOTO) > 40
