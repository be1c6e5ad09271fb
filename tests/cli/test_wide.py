"""Floats and integers of all 32 bits: GeoTIFF, PFM and raw, and files exchanged with OpenJPH."""

import os
import shutil
import subprocess
from typing import Any

from peers import PeerTest, gdal, lake, numpy, terrain, tifffile, write_gdal
from support import read, write


def any_bits(kind: str, shape: tuple[int, ...] = (37, 70, 3)) -> Any:
    size = numpy.prod(shape) * numpy.dtype(kind).itemsize
    samples = numpy.frombuffer(numpy.random.default_rng(3).bytes(size), kind).reshape(shape).copy()
    if samples.dtype.kind == "f":
        samples.flat[:5] = 0.0, -0.0, numpy.inf, -numpy.inf, numpy.nan
    return samples


def coast(height: int = 48, width: int = 64) -> Any:
    """Heights on either side of the sea's level."""
    return ((terrain(height, width, top=60000) - 30000.5) / 37).astype("float32")


def pfm(samples: Any, scale: str = "-1.0") -> bytes:
    header = (
        f"P{'F' if samples.ndim == 3 else 'f'}\n{samples.shape[1]} {samples.shape[0]}\n{scale}\n"
    )
    rows: bytes = samples[::-1].astype("<f4" if scale[0] == "-" else ">f4").tobytes()
    return header.encode() + rows


def write_map(samples: Any, nodata: float, *options: str) -> None:
    data = write_gdal("in.tif", samples, *options)
    data.GetRasterBand(1).SetNoDataValue(nodata)


class WideTest(PeerTest):
    def assert_same_bits(self, found: Any, expected: Any) -> None:
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        self.assertEqual(found.tobytes(), expected.tobytes())


class Files(WideTest):
    def test_tiff_comes_back_bit_for_bit(self) -> None:
        forms = [{}, {"byteorder": ">", "tile": (16, 32), "compression": "zlib"}]
        for kind in "float16", "float32", "uint32", "int32":
            samples = any_bits(kind)
            for coder, form in zip(["", "--ht"], forms, strict=True):
                tifffile.imwrite("in.tif", samples, photometric="rgb", metadata=None, **form)
                name = "in.jph" if coder else "in.jp2"
                self.call(f"encode in.tif {name} --verify --overwrite {coder}")
                self.call(f"check {name}")
                self.call(f"decode {name} back.tif --overwrite")
                self.assert_same_bits(tifffile.imread("back.tif"), samples)
            first = self.json_of("info in.jp2")["components"][0]
            self.assertEqual(first["bits"], 8 * samples.itemsize)
            self.assertEqual(first.get("float", False), kind.startswith("float"))

    def test_a_file_of_floats_does_not_claim_to_be_jp2(self) -> None:
        self.call(f"encode {write('in.pfm', pfm(coast()))} in.jp2")
        self.assertEqual(read("in.jp2")[12:32], b"\0\0\0\x14ftypjpx \0\0\0\0jpx ")

    def test_a_map_keeps_its_place_and_nodata(self) -> None:
        for nodata in -9999, numpy.nan, float(numpy.finfo("float32").min):
            heights = numpy.where(lake(), numpy.float32(nodata), coast())
            write_map(heights, nodata, "COMPRESS=DEFLATE", "PREDICTOR=3")
            said = self.said("encode in.tif in.jp2 --verify --preset geo --overwrite")
            self.assertIn("OpenJPEG driver cannot read floats", said)
            self.call("decode in.jp2 back-in.tif --overwrite")
            back = gdal.Open("back-in.tif")
            self.assert_same_bits(back.ReadAsArray(), heights)
            numpy.testing.assert_equal(back.GetRasterBand(1).GetNoDataValue(), nodata)
            self.assert_same_position("back-in.tif", "in.tif")

    def test_smaller_copies_are_means_of_the_heights(self) -> None:
        heights, missing = coast(40, 1040), lake(40, 1040)
        quads = numpy.ma.array(heights, float, mask=missing).reshape(20, 2, 520, 2)
        means = numpy.where(quads.count((1, 3)) >= 2, quads.mean((1, 3)).filled(0), -9999)
        write_map(numpy.where(missing, numpy.float32(-9999), heights), -9999)
        self.call("encode in.tif in.jph")
        self.call("decode in.jph half.tif --reduce 1")
        self.assert_same(tifffile.imread("half.tif"), means, 1e-4)
        self.call("decode in.jph cloud.tif --tiff cog")
        cloud = gdal.Open("cloud.tif")
        self.assert_same_bits(cloud.ReadAsArray(), tifffile.imread("in.tif"))
        self.assert_same(cloud.GetRasterBand(1).GetOverview(0).ReadAsArray(), means, 1e-4)

    def test_a_mask_goes_with_floats(self) -> None:
        data = write_gdal("in.tif", coast())
        data.CreateMaskBand(gdal.GMF_PER_DATASET)
        data.GetRasterBand(1).GetMaskBand().WriteArray(~lake() * 255)
        del data
        back = gdal.Open(self.round_trip("in.tif"))
        self.assert_same_bits(back.ReadAsArray(), coast())
        self.assert_same(back.GetRasterBand(1).GetMaskBand().ReadAsArray(), ~lake() * 255)

    def test_pfm_and_raw(self) -> None:
        samples = any_bits("float32")
        for data in pfm(samples), pfm(samples[..., 0], "-2.5"):
            self.assertEqual(read(self.round_trip(write("in.pfm", data))), data)
        self.assertEqual(read(self.round_trip(write("in.pfm", pfm(coast(), "1")))), pfm(coast()))
        self.refused(f"encode {write('cut.pfm', pfm(samples)[:-1])} out.jp2", "truncated")
        halves = coast().astype("float16")
        mixed = halves.tobytes() + coast().tobytes() + any_bits("uint32", (48, 64)).tobytes()
        self.call("encode - mixed.j2k --raw 64x48x3:f16,f32,u32 --verify", input=mixed)
        self.call("check mixed.j2k")
        self.assertEqual(self.call("decode mixed.j2k - --format raw").stdout, mixed)
        self.refused("decode mixed.j2k out.tif", "--components")
        self.call("decode mixed.j2k out.pfm --components 0")
        self.assertEqual(read("out.pfm"), pfm(halves))

    def test_strips_regions_and_coding_again(self) -> None:
        samples = any_bits("float32", (700, 300))
        self.call(f"encode {write('in.pfm', pfm(samples))} whole.jph")
        self.call("encode in.pfm strips.jph --max-memory 3M --verify")
        self.assertEqual(read("strips.jph"), read("whole.jph"))
        self.call("encode whole.jph again.jph --max-memory 3M --tile 256x256")
        self.call("decode again.jph part.pfm --region 200,250,80,20")
        self.assertEqual(read("part.pfm"), pfm(samples[250:270, 200:280]))

    def test_what_is_not_for_floats_is_refused(self) -> None:
        self.call(f"encode {write('in.pfm', pfm(coast()))} in.jp2")
        tifffile.imwrite("double.tif", coast().astype(float))
        for words, cause in [
            ("encode in.pfm out.jp2 --ratio 10", "without loss"),
            ("encode in.pfm out.jp2 --max-error 2", "without loss"),
            ("encode in.pfm out.jp2 --unsigned", "another sign"),
            ("encode double.tif out.jp2", "floats have 64 bits"),
            ("decode in.jp2 out.png", "cannot hold floats"),
            ("decode in.jp2 out.pgx", "cannot hold floats"),
            ("decode in.jp2 out.tif --bits 8", "floats"),
            ("decode in.jp2 out.tif --resize 10x10", "resized"),
            ("transcode in.jp2 out.jph", "cannot be transcoded"),
            ("compare in.pfm in.jp2", "integer"),
        ]:
            self.refused(words, cause)


class OpenJph(WideTest):
    def peer(self, words: str) -> None:
        name, *rest = words.split()
        fetched = shutil.which(name, path=os.path.join(os.getenv("GPUJ2K_PEERS", ""), "conda/bin"))
        subprocess.run([fetched or self.tool(name), *rest], check=True, capture_output=True)

    def test_floats_go_both_ways(self) -> None:
        for samples in any_bits("float32"), coast(), any_bits("float32", (5, 9)):
            write("in.pfm", pfm(samples))
            self.peer("ojph_compress -i in.pfm -o theirs.j2c -reversible true")
            self.call("decode theirs.j2c ours.pfm --overwrite")
            self.assertEqual(read("ours.pfm"), pfm(samples))
            for name in "ours.jhc", "ours.jph":
                self.call(f"encode in.pfm {name} --overwrite")
                self.peer(f"ojph_expand -i {name} -o theirs.pfm")
                self.assertEqual(read("theirs.pfm")[-samples.nbytes :], samples[::-1].tobytes())

    def test_half_floats_go_both_ways(self) -> None:
        """Its commands know them only as the top 16 bits of a PFM file's samples."""
        halves = any_bits("float16")
        raised = (halves.view("uint16").astype("uint32") << 16).view("float32")
        write("in.pfm", pfm(raised))
        self.peer("ojph_compress -i in.pfm -o theirs.j2c -reversible true -bit_depth 16,16,16")
        self.call("decode theirs.j2c ours.tif")
        self.assert_same_bits(tifffile.imread("ours.tif"), halves)
        self.call("encode ours.tif ours.jhc")
        self.peer("ojph_expand -i ours.jhc -o theirs.pfm")
        self.assertEqual(read("theirs.pfm")[-raised.nbytes :], raised[::-1].tobytes())

    def test_integers_go_both_ways(self) -> None:
        """Its commands misread a sample from 2^31 on, though its library does not."""
        for bits in 32, 30, 28:
            samples = (any_bits("uint32", (37, 70)) >> max(32 - bits, 1)).tobytes()
            self.peer(
                f"ojph_compress -i {write('in.raw', samples)} -o theirs.j2c -reversible true"
                f" -dims {{70,37}} -num_comps 1 -downsamp {{1,1}} -signed false -bit_depth {bits}"
            )
            self.assertEqual(self.call("decode theirs.j2c - --format raw").stdout, samples)
            self.call(f"encode in.raw ours.jhc --raw 70x37x1:u{bits} --overwrite")
            self.peer("ojph_expand -i ours.jhc -o theirs.raw")
            self.assertEqual(read("theirs.raw"), samples)
