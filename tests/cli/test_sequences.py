"""Pages as numbered files and back, and frames through pipes, with ffmpeg at each end."""

import gzip
import json
import os
import subprocess
from pathlib import Path
from typing import Any

from peers import PeerTest, gdal, lake, numpy, pillow, terrain, tifffile, write_gdal
from support import noise, read, write

D65 = (0.3127, 0.329)
REC709, P3 = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06), (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)


def names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder))


def pages_of(name: str) -> list[Any]:
    with tifffile.TiffFile(name) as file:
        return [page.asarray() for page in file.pages]


def ppm(samples: Any, top: int) -> bytes:
    height, width, _ = samples.shape
    return bytes(
        f"P6 {width} {height} {top}\n".encode()
        + samples.astype(">u2" if top > 255 else "u1").tobytes()
    )


class Pages(PeerTest):
    def test_a_book_of_unlike_pages_goes_there_and_back(self) -> None:
        pages = [
            terrain(bands=3),
            terrain(24, 32, top=9000),
            terrain(50, 30) > 128,
            terrain(24, 32),
        ]
        with tifffile.TiffWriter("book.tif") as file:
            for number, page in enumerate(pages):
                file.write(
                    page,
                    description=f"page {number}",
                    resolution=(100 + number,) * 2,
                    metadata=None,
                )
                file.write(page[::2, ::2], subfiletype=1, metadata=None)
        write("packed.tif.gz", gzip.compress(read("book.tif")))
        lines = self.call(
            "encode book.tif packed.tif.gz --out-dir out --verify --json"
        ).stdout.splitlines()
        found = sorted(
            (each["input"], each["page"], each["output"]) for each in map(json.loads, lines)
        )
        self.assertEqual(found[:4], [("book.tif", n, f"out/book_000{n}.jp2") for n in range(1, 5)])
        self.assertEqual(read("out/packed_0004.jp2"), read("out/book_0004.jp2"))
        for form in ["none", "deflate,bigtiff", "tiled,big-endian"]:
            names = " ".join(each[2] for each in found[:4])
            self.call(f"decode {names} back.tif --overwrite --tiff {form}")
            with tifffile.TiffFile("back.tif") as file:
                self.assertEqual(len(file.pages), 4)
                for number, (page, expected) in enumerate(zip(file.pages, pages)):
                    self.assert_same(page.asarray(), expected)
                    self.assertEqual(page.description, f"page {number}")
                    self.assertEqual(page.tags["XResolution"].value, (100 + number, 1))
            with pillow.open("back.tif") as image:
                self.assertEqual(image.n_frames, 4)
        self.assertIn(
            "0 done, 4 skipped", self.said("encode book.tif --out-dir out --skip-existing --verify")
        )
        self.refused("encode book.tif one.jp2", "--out-dir")

    def test_stacks_however_they_are_stored(self) -> None:
        stack = terrain(bands=5, top=9000).transpose(2, 0, 1)
        for number, options in enumerate(
            [
                {"imagej": True},
                {"imagej": True, "truncate": True, "byteorder": ">"},
                {"truncate": True},
                {"ome": True},
            ]
        ):
            tifffile.imwrite("in.tif", stack, **options)
            self.call(f"encode in.tif --out-dir {number} --verify")
            self.call(f"decode {number} back.tif --overwrite")
            self.assert_same(tifffile.imread("back.tif"), stack)
            self.assertIn("STACK_DESCRIPTION", gdal.Open("back.tif").GetMetadata())
        tifffile.imwrite("in.tif", stack, imagej=True, truncate=True)
        write("cut.tif", read("in.tif")[:-100])
        self.assertIn("page 5: the file ends", self.said("encode cut.tif --out-dir cut", status=1))
        self.assertEqual(len(names_in("cut")), 4)

    def test_a_page_keeps_its_mask(self) -> None:
        data = write_gdal("masked.tif", terrain())
        data.CreateMaskBand(gdal.GMF_PER_DATASET)
        data.GetRasterBand(1).GetMaskBand().WriteArray(~lake() * 255)
        del data
        self.call("encode masked.tif a.jp2")
        self.call(f"decode {self.encode(noise(), 'b.jp2')} a.jp2 b.jp2 three.tif")
        self.call("encode three.tif --out-dir out --verify")
        self.assertEqual(len(names_in("out")), 3)
        self.assertEqual(read("out/three_0002.jp2"), read("a.jp2"))

    def test_no_page_takes_another_files_name(self) -> None:
        tifffile.imwrite("a.tif", terrain(bands=2).transpose(2, 0, 1))
        tifffile.imwrite("a_0002.tif", terrain())
        self.assertIn(
            "would both become",
            self.said("encode a.tif a_0002.tif --out-dir out --overwrite", status=1),
        )
        self.assertEqual(names_in("out"), ["a_0002.jp2"])
        write("out/a_0003.jp2", read("out/a_0002.jp2"))
        self.refused(
            "encode a.tif --out-dir out --overwrite", "a_0003.jp2 would be taken for one more"
        )

    def test_pages_keep_their_order_with_little_memory_and_a_bad_one_leaves_nothing(self) -> None:
        pages = [terrain(200 if n % 7 == 0 else 8, 200) + n % 20 for n in range(40)]
        with tifffile.TiffWriter("in.tif") as file:
            for page in pages:
                file.write(page, metadata=None)
        self.call("encode in.tif --out-dir out --backend cpu")
        self.call("decode out back.tif --threads 8 --backend cpu")
        self.assertEqual(
            [page.tobytes() for page in pages_of("back.tif")], [page.tobytes() for page in pages]
        )
        write("out/in_0020.jp2", read("out/in_0020.jp2")[:-50])
        self.refused("decode out bad.tif --threads 8 --backend cpu", "in_0020.jp2")
        os.remove("out/in_0020.jp2")
        self.refused("decode out bad.tif", "number 20 is missing")
        self.refused("decode out/in_0002.jp2 out/in_0001.jp2 bad.tif", "out of order")
        self.call("decode --files-from - chosen.tif", input=b"out/in_0021.jp2\nout/in_0002.jp2")
        self.assert_same(pages_of("chosen.tif"), [pages[20], pages[1]])
        self.refused("decode out bad.png", "--out-dir", status=2)


class Streams(PeerTest):
    def ffmpeg(self, words: str, data: bytes = b"") -> bytes:
        return subprocess.check_output(
            [self.tool("ffmpeg"), "-v", "error", *words.split()], input=data
        )

    def test_frames_from_ffmpeg_and_back_to_it(self) -> None:
        source = "-f lavfi -i testsrc2=s=96x64:r=24:d=0.5"
        for number, (pixels, muxing, reading, writing) in enumerate(
            [
                ("rgb48be", "image2pipe -c:v pam", "", "pam"),
                ("rgb24", "image2pipe -c:v ppm", "", "ppm"),
                ("rgb48le", "rawvideo", "--raw 96x64x3:u16 --interleaved", "raw --interleaved"),
                ("yuv422p10le", "rawvideo", "--raw 96x64x3:u10,u10/2x1", "raw"),
            ]
        ):
            stream = self.ffmpeg(f"{source} -pix_fmt {pixels} -f {muxing} -")
            self.call(
                f"encode - --out-dir {number} --format j2c --threads 4 {reading}", input=stream
            )
            self.assertEqual(names_in(str(number)), [f"frame_{n:06}.j2c" for n in range(1, 13)])
            self.assertEqual(
                self.call(f"decode {number} - --threads 4 --format {writing}").stdout, stream
            )
        decoded = self.ffmpeg("-i 1/frame_%06d.j2c -pix_fmt rgb24 -f rawvideo -")
        self.assertEqual(decoded, self.ffmpeg(f"{source} -pix_fmt rgb24 -f rawvideo -"))

    def test_the_stream_is_in_order_when_memory_is_short(self) -> None:
        frames = [
            ppm(terrain(300, 400, bands=3) + n, 255).replace(b"6 400 300 ", b"6\n400 300\n", 1)
            for n in range(20)
        ]
        self.call("encode - --out-dir out --ht --backend cpu", input=b"".join(frames))
        for limit in ["6M", "2800K"]:  # a few frames at a time, and each in strips
            found = self.call(
                f"decode out - --format ppm --threads 4 --backend cpu --max-memory {limit}"
            )
            self.assertEqual(found.stdout, b"".join(frames))

    def test_a_stream_stops_at_its_first_bad_frame(self) -> None:
        good = noise().pnm()
        for number, (bad, cause) in enumerate(
            {
                noise(36).pnm() + good: "it is 36x21",
                noise(bits=10).pnm() + good: "it has 10 unsigned bits",
                good[:-1]: "the stream ends within",
                good[:5]: "the stream ends within",
                b"junk" + good: "it has no header",
            }.items()
        ):
            said = self.said(f"encode - --out-dir {number}", input=good * 2 + bad, status=1)
            self.assertIn(f"frame 3: {cause}", said)
            self.assertEqual(len(names_in(str(number))), 2)
        self.assertIn(
            "frame 2: the stream ends",
            self.said("encode - --out-dir raw --raw 4x4x1:u8", input=bytes(20), status=1),
        )
        self.assertIn("empty", self.said("encode - --out-dir none", input=b"", status=1))
        self.assertIn(
            "would be taken for one more", self.said("encode - --out-dir 0", input=good, status=1)
        )
        self.call("encode - --out-dir notes", input=good.replace(b"\n", b" # 1 2 3\n", 2) + b"\n")
        self.encode(noise(36), "0/frame_000003.jp2")
        write("0/frame_000004.jp2", read("0/frame_000001.jp2"))
        done = self.call("decode 0 - --format ppm", status=1)
        self.assertEqual(done.stdout, good * 2)
        self.assertIn(b"the first frame is 37x21", done.stderr)

    def test_imf_frames_are_compared_as_they_are_coded(self) -> None:
        words = "--preset imf2k-r --fps 24 --strip --overwrite"
        deep = terrain(bands=3, top=4095)
        write("f_1.ppm", ppm(deep, 4095))
        self.call("encode f_1.ppm f.jp2")
        self.call("decode f.jp2 f_1.tif")  # which stores its 12 bits in 16
        self.call("decode f.jp2 f_2.tif --tiff packed")
        tifffile.imwrite("f_3.tif", deep << 4, photometric="rgb")
        said = self.said(f"encode f_1.tif f_2.tif f_3.tif --out-dir out {words}", status=1)
        self.assertIn("f_3.tif: it has 16 unsigned bits, but the first frame has 12", said)
        self.assertEqual(names_in("out"), ["f_1.j2c", "f_2.j2c"])
        self.call(f"encode f_2.tif f_3.tif --out-dir out --bits 10 {words}")
        with tifffile.TiffWriter("reel.tif") as file:
            for page in [deep, deep, terrain(bands=3)]:
                file.write(page, photometric="rgb", metadata=None)
        self.assertIn("8 unsigned", self.said(f"encode reel.tif --out-dir pages {words}", status=1))
        self.assertEqual(names_in("pages"), ["reel_0001.j2c", "reel_0002.j2c"])

    def test_a_reel_with_a_missing_or_unlike_frame(self) -> None:
        for number in [8, 9, 11]:
            write(f"reel/r1_{number}.ppm", noise(bits=12).pnm())
        self.refused("encode reel --out-dir out --preset cinema2k", "number 10 is missing")
        self.refused(
            "encode --files-from - --out-dir out --preset cinema2k", "10 is missing", input=b"reel"
        )
        write("reel/r1_10.ppm", noise(36, bits=12).pnm())
        write("reel/r2_1.ppm", noise(36, bits=12).pnm())
        names = " ".join(f"reel/{name}" for name in names_in("reel"))
        self.assertIn(
            "r1_10.ppm: it is 36x21",
            self.said(f"encode {names} --out-dir out --preset cinema2k", status=1),
        )
        self.assertEqual(names_in("out"), ["r1_11.j2c", "r1_8.j2c", "r1_9.j2c", "r2_1.j2c"])
        self.call(
            "encode --files-from - --out-dir share --preset cinema2k",
            input=b"reel/r1_8.ppm\nreel/r1_11.ppm",
        )


def to_xyz(primaries: Any, white: tuple[float, float]) -> Any:
    x, y = numpy.reshape(primaries, (3, 2)).T
    columns = numpy.array([x, y, 1 - x - y])
    return columns * numpy.linalg.solve(columns, [white[0], white[1], 1 - sum(white)]) / white[1]


class CinemaColours(PeerTest):
    """A frame of one colour comes through the 9/7 wavelet unchanged, so it shows the conversion."""

    colours = numpy.array(
        [[1, 1, 1], [0, 0, 0], [1, 0, 0], [0, 0, 1], [0.002, 0.001, 0], [0.2, 0.7, 0.4]]
    )

    def frames(self, folder: str, options: str = "") -> Any:
        data = self.call(f"decode {folder} - --format raw --interleaved {options}").stdout
        return numpy.frombuffer(data, "<u2").reshape(-1, 16, 16, 3)[:, 8, 8]

    def test_codes_are_within_one_of_the_formula(self) -> None:
        for source, top, gamma, matrix in [
            ("rec709", 255, 2.4, to_xyz(REC709, D65)),
            ("p3", 4095, 2.6, to_xyz(P3, (0.314, 0.351))),
            ("p3", 1000, 2.6, to_xyz(P3, (0.314, 0.351))),
            ("p3-d65", 65535, 2.6, to_xyz(P3, D65)),
        ]:
            codes = (self.colours * top).round()
            stream = b"".join(ppm(numpy.tile(each, (16, 16, 1)), top) for each in codes)
            self.call(
                f"encode - --out-dir {source} --preset cinema2k --xyz-from {source} --overwrite",
                input=stream,
            )
            light = ((codes / top) ** gamma @ matrix.T).clip(0)
            self.assert_same(self.frames(source), 4095 * (light * 48 / 52.37) ** (1 / 2.6), 1)
        self.assert_same(self.frames("p3")[0], [3794, 3960, 3890])  # the projector's white
        light = (
            (self.frames("rec709") / 4095) ** 2.6
            * 52.37
            / 48
            @ numpy.linalg.inv(to_xyz(REC709, D65)).T
        )
        light = light.clip(0, 1)
        expected = numpy.where(
            light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055
        )
        self.assert_same(self.frames("rec709", "--srgb"), 4095 * expected, 1)
        for words, same in [("--verify", ""), ("--verify --ratio 4", "--ratio 4")]:  # on the host
            write("noise.ppm", ppm(terrain(bands=3, top=1023), 1023))
            for name, options in [("host.j2c", words), ("codec.j2c", same)] * 2:
                options += " --preset cinema2k --xyz-from srgb --skip-existing"
                self.call(f"encode noise.ppm {len(words)}{name} {options}")
            self.assertEqual(read(f"{len(words)}host.j2c"), read(f"{len(words)}codec.j2c"))
        self.call(f"encode {next(Path('p3').iterdir())} boxed.jp2 --preset cinema2k")
        self.refused("encode boxed.jp2 twice.j2c --preset cinema2k --xyz-from p3", "already")
        self.refused("encode boxed.jp2 plain.jp2 --xyz-from p3", "cinema", status=2)

    def make_frame(self) -> Any:
        """Writes frame.j2c, and gives it in sRGB."""
        write("in.ppm", ppm(terrain(bands=3), 255))
        self.call("encode in.ppm frame.j2c --preset cinema2k --xyz-from srgb")
        return self.in_srgb("frame.j2c")

    def in_srgb(self, name: str, options: str = "") -> Any:
        self.call(f"decode {name} shown.tif --overwrite --srgb {options}")
        return tifffile.imread("shown.tif")

    def test_every_copy_of_a_frame_has_its_colours(self) -> None:
        wanted = self.make_frame()
        self.assert_same(wanted * (255 / 4095), terrain(bands=3), 8)
        self.assert_same(self.in_srgb("frame.j2c", "--components 2,1,0"), wanted[:, :, ::-1])
        self.call("decode frame.j2c frame.tif")
        self.call("decode frame.j2c frame.png")
        for words in [
            "transcode frame.j2c bare.jhc",
            "transcode frame.j2c boxed.jph",
            "transcode frame.j2c other.jp2 --order RPCL",
            "transcode boxed.jph back.j2c --classic",
            "encode frame.j2c again.jp2",
            "encode frame.tif from_tiff.jp2",
            "encode frame.png from_png.jp2",
        ]:
            self.assertEqual(self.said(f"{words} --verify"), "", words)
            self.assert_same(self.in_srgb(words.split()[2]), wanted)
        self.assertEqual(self.json_of("info back.j2c")["profile"], "cinema2k")
        for source in ["again.jp2", "frame.tif"]:
            self.call(f"encode {source} new.j2c --preset cinema2k --overwrite")
            self.assert_same(self.in_srgb("new.j2c"), wanted, 8 * 16)

    def test_no_copy_passes_for_rgb_unasked(self) -> None:
        self.make_frame()
        for words in ["encode frame.j2c out.j2k", "transcode frame.j2c out.j2k --classic --plt"]:
            self.refused(words, "X'Y'Z'")
            self.call(f"{words} --samples-only --verify")
            os.remove("out.j2k")
        self.assertIn("X'Y'Z'", self.said("decode frame.j2c out.ppm"))
        self.call("decode frame.j2c frame.tif")
        self.assertEqual(self.said("encode frame.tif imf.j2c --preset imf2k --fps 24"), "")
        self.call("encode frame.tif rgb.j2c --preset cinema2k --colour-space srgb --xyz-from srgb")
        self.assertEqual(self.said("decode frame.j2c out.pam --samples-only"), "")
        self.call("encode out.ppm off.j2c --precincts none")
        off_profile = write("off.j2c", read("off.j2c")[:6] + b"\0\3" + read("off.j2c")[8:])
        self.refused(f"transcode {off_profile} out.jhc --verify", "verification failed")
