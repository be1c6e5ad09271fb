"""Random pictures through random formats and operations: each result is right, or refused.

A picture is drawn as a Meaning, saved by tifffile, GDAL or the PNG specification, and taken through
the command. What comes out is read by GDAL, tifffile and Pillow, and must have the Meaning that the
operations, done here with NumPy, give. GPUJ2K_SEEDS="first,count" chooses other cases.
"""

from __future__ import annotations

import glob
import os
import random
import struct
import subprocess
from dataclasses import dataclass, field, replace
from typing import Any
from xml.sax.saxutils import escape

from peers import PLACE, PeerTest, gdal_bands, gdal_position, numpy, pillow, tiff_tags, tifffile
from saved_forms import png, png_chunk
from support import PROGRAM, Picture, read, write

SECRET = "taken at <home> & kept"
COLOURS = {"grey": 1, "palette": 1, "rgb": 3, "cmyk": 4}
TIFF_NAMES = {"grey": "minisblack", "palette": "palette", "rgb": "rgb", "cmyk": "separated"}
TIFF_MODELS = {1: "grey", 2: "rgb", 3: "palette", 5: "cmyk"}
PNG_MODELS = {"Gray": "grey", "Palette": "palette", "Red": "rgb"}
NEAR = 0.04  # of the range: the drawing's grain and slope, and twice the loss of --quality 85


@dataclass
class Band:
    samples: Any
    valid: Any  # False for NoData
    role: str  # colour, alpha or other
    name: str = ""
    scale: float = 1


@dataclass
class Meaning:
    model: str
    bits: int  # negative if the samples are signed
    span: int  # of their values
    bands: list[Band]
    mask: Any  # False where the whole pixel is missing
    nodata: int | None = None
    table: Any = None  # rows of red, green and blue
    place: Any = None
    aspect: float = 1
    has_secret: bool = False
    is_exact: bool = True  # or else samples are only near these
    warnings: list[str] = field(default_factory=list)


def draw_band(chance: random.Random, shape: tuple[int, int], low: int, high: int) -> Any:
    """A slope that keeps clear of both ends of the range, with a little grain."""
    y, x = numpy.mgrid[: shape[0], : shape[1]]
    slope = chance.uniform(0.2, 0.7) + chance.uniform(0, 0.002) * x + chance.uniform(0, 0.002) * y
    grain = numpy.random.default_rng(chance.getrandbits(32)).random(shape) / 100
    return (low + (slope + grain) * (high - low)).astype(int)


def draw_holes(chance: random.Random, shape: tuple[int, int]) -> Any:
    y, x = numpy.mgrid[: shape[0], : shape[1]]
    return (x - chance.randrange(shape[1])) ** 2 + (y - chance.randrange(shape[0])) ** 2 > 30


def draw(chance: random.Random, is_png: bool) -> Meaning:
    shape = chance.randrange(17, 40), chance.randrange(17, 40)
    model = chance.choice(["grey", "grey", "rgb", "rgb", "palette"] + ([] if is_png else ["cmyk"]))
    bits = 8 if model in ("palette", "cmyk") else chance.choice([8, 16] + ([] if is_png else [32]))
    bits = 16 if bits == 32 and model != "grey" else bits
    extras: list[str] = [] if model == "palette" else ["alpha"] * (chance.random() < 0.33)
    if not is_png and model != "palette" and chance.random() < 0.4:
        extras = extras + ["other"] * chance.randint(1, 3)
        chance.shuffle(extras)
    extras = [role for role in extras if role != "alpha" or bits < 32]
    is_signed = bits == 32 or (
        model == "grey" and not is_png and "alpha" not in extras and chance.random() < 0.3
    )
    span = 1 << (bits if bits < 32 else chance.randint(10, 20))
    low, high = (-span // 2, span // 2 - 1) if is_signed else (0, span - 1)
    everywhere = numpy.ones(shape, bool)
    roles = ["colour"] * COLOURS[model] + extras
    drawn = Meaning(
        model,
        bits,
        span,
        [Band(draw_band(chance, shape, low, high), everywhere, role) for role in roles],
        everywhere,
    )
    if model == "palette":
        drawn.table = numpy.array([[index, 255 - index, index // 2] for index in range(256)])
    drawn.aspect = chance.choice([1, 1, 2, 0.5])
    drawn.has_secret = chance.random() < 0.5
    if is_png:
        return drawn
    drawn.place = PLACE if chance.random() < 0.5 else None
    if chance.random() < 0.4:
        drawn.nodata = chance.choice([low, high, -(2**31)] if bits == 32 else [low, high])
        shared = draw_holes(chance, shape) if chance.random() < 0.6 else None
        for band in (band for band in drawn.bands if band.role != "alpha"):
            band.valid = draw_holes(chance, shape) if shared is None else shared
            band.samples[~band.valid] = drawn.nodata
    elif chance.random() < 0.25:
        drawn.mask = draw_holes(chance, shape)
    for index, band in enumerate(
        drawn.bands if model != "palette" and chance.random() < 0.4 else []
    ):
        band.name, band.scale = f"band {index} & <co>", 0.5 + index
    drawn.bits = -bits if is_signed else bits
    return drawn


def save_png(picture: Meaning) -> str:
    samples = numpy.dstack([band.samples for band in picture.bands])
    height, width, count = samples.shape
    chunks = png_chunk(b"pHYs", struct.pack(">IIB", int(picture.aspect * 2), 2, 0))
    chunks += png_chunk(b"tEXt", b"Comment\0" + SECRET.encode()) * picture.has_secret
    if picture.model == "palette":
        chunks += png_chunk(b"PLTE", bytes(picture.table.ravel().tolist()))
    flat = Picture(width, height, count, picture.bits, samples.ravel().tolist())
    return write("in.png", png(flat, 3 if picture.model == "palette" else -1, before=chunks))


def save_tiff(chance: random.Random, picture: Meaning) -> str:
    kind = f"{'' if picture.bits < 0 else 'u'}int{abs(picture.bits)}"
    samples = numpy.dstack([band.samples for band in picture.bands]).astype(kind)
    items = "".join(
        f'<Item name="D" sample="{index}" role="description">{escape(escape(band.name))}</Item>'
        f'<Item name="S" sample="{index}" role="scale">{band.scale}</Item>'
        for index, band in enumerate(picture.bands)
        if band.name
    )
    tags: list[Any] = [(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")] * bool(items)
    tags += [(42113, "s", 0, str(picture.nodata))] * (picture.nodata is not None)
    tags += [(315, "s", 0, SECRET)] * picture.has_secret
    if picture.place:
        tags += [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, PLACE[0], PLACE[3], 0))]
    extras = [2 if band.role == "alpha" else 0 for band in picture.bands if band.role != "colour"]
    is_planar = samples.shape[2] > 1 and chance.random() < 0.3
    with tifffile.TiffWriter("in.tif", byteorder=chance.choice("<>")) as file:
        file.write(
            samples.transpose(2, 0, 1) if is_planar else samples.squeeze(),
            photometric=TIFF_NAMES[picture.model],
            planarconfig="separate" if is_planar else "contig" if samples.shape[2] > 1 else None,
            extrasamples=extras or None,
            colormap=None if picture.table is None else picture.table.T * 257,
            resolution=(picture.aspect * 300, 300),
            tile=chance.choice([None, (16, 16)]),
            compression=chance.choice([None, "zlib"]),
            extratags=tags,
            metadata=None,
            software=False,
        )
        if not picture.mask.all():
            file.write(picture.mask, photometric="mask", subfiletype=4, metadata=None)
    return "in.tif"


def expanded(picture: Meaning) -> Meaning:
    if picture.model != "palette":
        return picture
    [index] = picture.bands
    everywhere = numpy.ones_like(index.valid)
    bands = [Band(picture.table[index.samples, c], everywhere, "colour") for c in range(3)]
    return replace(
        picture, model="rgb", table=None, nodata=None, bands=bands, mask=picture.mask & index.valid
    )


def regridded(
    picture: Meaning, ys: Any, xs: Any, corner: tuple[int, int], steps: tuple[float, float]
) -> Meaning:
    at = numpy.ix_(ys, xs)
    bands = [
        replace(band, samples=band.samples[at], valid=band.valid[at]) for band in picture.bands
    ]
    old = picture.place
    place = old and (
        old[0] + corner[0] * old[1],
        old[1] * steps[0],
        0,
        old[3] + corner[1] * old[5],
        0,
        old[5] * steps[1],
    )
    return replace(picture, bands=bands, mask=picture.mask[at], place=place, has_secret=False)


def draw_view(chance: random.Random, picture: Meaning) -> tuple[str, Meaning, bool]:
    """The options, what they give, and whether pixels are blended."""
    height, width = picture.mask.shape
    words, blends = "", False
    if chance.random() < 0.3 and len(picture.bands) > 1:
        plain = [index for index, band in enumerate(picture.bands) if band.role != "alpha"]
        listed = chance.choice([chance.sample(plain, 1), plain[::-1][:2]])
        bands = [replace(picture.bands[index], role="other") for index in listed]
        bands[0].role = "colour"
        picture = replace(picture, model="grey", bands=bands)
        words += " --components " + ",".join(map(str, listed))
    kind = chance.choice(["whole", "whole", "region", "reduce", "nearest", "resize"])
    if kind == "region":
        x, y = chance.randrange(8), chance.randrange(8)
        words += f" --region {x},{y},9,8"
        picture = regridded(picture, range(y, y + 8), range(x, x + 9), (x, y), (1, 1))
    elif kind == "reduce":
        words, blends = words + " --reduce 1", True
        picture = regridded(picture, range(0, height, 2), range(0, width, 2), (0, 0), (2, 2))
    elif kind != "whole":
        words += f" --resize {width * 3}x{height * 3}" + " --filter nearest" * (kind == "nearest")
        blends = kind == "resize"
        ys, xs = numpy.arange(height * 3) // 3, numpy.arange(width * 3) // 3
        picture = regridded(picture, ys, xs, (0, 0), (1 / 3, 1 / 3))
    return words, picture, blends


def deep_inside(flags: Any) -> Any:
    """True where all of a pixel's neighbourhood is alike."""
    padded = numpy.pad(flags, 4, "edge")
    windows = numpy.lib.stride_tricks.sliding_window_view(padded, (9, 9))
    return windows.all((2, 3)) | ~windows.any((2, 3))


class Property(PeerTest):
    def attempt(self, words: str, output: str, picture: Meaning) -> bool:
        done = subprocess.run([PROGRAM, *words.split(), output], capture_output=True, check=False)
        self.history.append(f"{words} {output}: {done.stderr.decode()}")
        picture.warnings.append(done.stderr.decode())
        if done.returncode:
            self.assertEqual(done.returncode, 1)
            self.assertRegex(
                done.stderr.decode(), "cannot hold|verification failed: the output would not"
            )
            self.assertFalse(os.path.exists(output))
            # These hold everything, so they have no reason to refuse.
            self.assertNotIn(output[-3:], ["tif", "jp2", "jph"])
        elif output.endswith("jp2") and picture.model != "cmyk":
            self.to_validate.append(write(f"kept/{len(self.to_validate)}.jp2", read(output)))
        return done.returncode == 0

    def check_samples(
        self, expected: Meaning, found: list[dict[str, Any]], blends: bool, name: str
    ) -> None:
        is_png = name.endswith("png")
        has_mask = len(found) > len(expected.bands)
        if has_mask:  # PNG says it by alpha
            self.assertEqual((is_png, found[-1]["role"]), (True, "Alpha"))
        self.assertEqual(len(found) - has_mask, len(expected.bands))
        has_alpha = any(band.role == "alpha" for band in expected.bands)
        for band, got in zip(expected.bands, found):
            self.assertEqual(got["role"] == "Alpha", band.role == "alpha")
            valid = band.valid & expected.mask
            if has_mask:
                got_valid = found[-1]["samples"] != 0
            elif got["nodata"] is not None and band.role != "alpha":
                got_valid = got["samples"] != got["nodata"]
            elif is_png or (has_alpha and expected.mask.all()):
                got_valid = numpy.ones_like(valid)
            else:
                got_valid = got["valid"]
            if is_png and expected.model == "palette" and not valid.all():
                got_valid = numpy.asarray(pillow.open(name).convert("RGBA"))[..., 3] != 0
            sure = deep_inside(valid) if blends else numpy.ones_like(valid)
            self.assertTrue((got_valid == valid)[sure].all(), "other pixels are missing")
            if (valid & got_valid).any():
                tolerance = 0 if expected.is_exact and not blends else NEAR * expected.span
                self.assert_same(
                    got["samples"][valid & got_valid], band.samples[valid & got_valid], tolerance
                )

    def check(self, expected: Meaning, name: str, blends: bool) -> None:
        is_tiff, said = name.endswith("tif"), "".join(expected.warnings)
        found = gdal_bands(f"GTIFF_RAW:{name}" if is_tiff else name)  # not CMYK turned into RGB
        model = (
            TIFF_MODELS[tiff_tags(name)["PhotometricInterpretation"]]
            if is_tiff
            else PNG_MODELS[found[0]["role"]]
        )
        if expected.model == "palette" and model != "palette":
            self.assertIn("palette is expanded", said)
            expected = expanded(expected)
        self.assertEqual(model, expected.model)
        self.check_samples(expected, found, blends, name)
        if expected.model == "palette":
            with pillow.open(name) as image:
                self.assert_same(image.getpalette(), expected.table.ravel())
        for band, got in zip(expected.bands, found):
            self.assertTrue(
                got["name"] == band.name or (not got["name"] and "name of a band" in said)
            )
            self.assertTrue(
                got["scale"][0] == band.scale or (got["scale"][0] == 1 and "scale of" in said)
            )
        transform, _ = gdal_position(name)
        if transform or not (expected.place is None or "georeferencing is dropped" in said):
            self.assert_same(transform, expected.place, 1e-6)
        if is_tiff:
            across, down = (
                tiff_tags(name).get(key, (1, 1)) for key in ["XResolution", "YResolution"]
            )
        else:
            with pillow.open(name) as image:
                across, down = (
                    (each, 1)
                    for each in image.info.get("aspect") or image.info.get("dpi") or (1, 1)
                )
        if "aspect of the pixels" not in said:
            self.assertAlmostEqual(
                across[0] / across[1] / (down[0] / down[1]), expected.aspect, delta=0.002
            )
        has_secret = b"taken at" in read(name)
        self.assertTrue(has_secret == expected.has_secret or (not has_secret and "dropped" in said))

    def run_case(self, seed: int) -> bool:
        chance = random.Random(seed)
        is_png = chance.random() < 0.25
        picture = draw(chance, is_png)
        name = save_png(picture) if is_png else save_tiff(chance, picture)
        for step in range(chance.choice([1, 1, 2])):
            form = chance.choice(["jp2", "jp2", "jph", "jph", "j2k"])
            verb = "transcode" if step and chance.random() < 0.5 else "encode"
            options = " --ht" * (verb == "transcode" and form == "j2k") + " --classic" * (
                verb == "transcode" and form == "jp2"
            )
            if chance.random() < 0.2:
                options += " --strip"
                picture = replace(picture, place=None, has_secret=False)
            if verb == "encode":
                options += chance.choice(["", " --verify", " --tile 16 --levels 2"])
                if chance.random() < 0.4:
                    options += " --quality 85"
                    picture = replace(expanded(picture), is_exact=False)
            coded = f"step{step}.{form}"
            if not self.attempt(f"{verb} {name}{options}", coded, picture):
                return False
            name = coded
            if form == "j2k":
                picture = expanded(picture)
                if not picture.mask.all():  # which a bare codestream calls alpha
                    return True
        words, picture, blends = draw_view(chance, picture)
        output = chance.choice(["out.tif", "out.tif", "out.png"])
        if not self.attempt(f"decode {name}{words}", output, picture):
            return False
        self.check(picture, output, blends)
        return True

    def test_each_result_is_right_or_refused(self) -> None:
        usual = "0,120" if os.environ.get("GPUJ2K_SANITIZE") else "0,400"
        first, count = map(int, os.environ.get("GPUJ2K_SEEDS", usual).split(","))
        self.to_validate: list[str] = []
        written = 0
        for seed in range(first, first + count):
            self.history: list[str] = []
            for name in glob.glob("*.*"):
                os.remove(name)
            with self.subTest(seed=seed, history=self.history):
                written += self.run_case(seed)
        self.assertGreater(written, count // 2)
        verdicts = subprocess.check_output([self.tool("jpylyzer"), *self.to_validate])
        self.assertEqual(verdicts.count(b'<isValid format="jp2">True'), len(self.to_validate))
