"""Every way of saving a picture gives the same samples, and each output holds what it should."""

import gzip
import itertools
import struct
import zlib

import saved_forms as forms
from saved_forms import SHORT, png, png_chunk, tiff
from support import CommandTest, Picture, noise, noise_pnm, read, write


def mapped(indices: Picture, palette: list[list[int]]) -> Picture:
    samples = [sample for index in indices.samples for sample in palette[index]]
    return Picture(indices.width, indices.height, len(palette[0]), 8, samples)


class Reading(CommandTest):
    def assert_indexed(self, data: bytes, indices: Picture, palette: list[list[int]]) -> None:
        self.call(f"encode {write('saved', data)} saved.jp2 --overwrite")
        self.assertEqual(self.json_of("info saved.jp2")["palette_entries"], len(palette))
        self.assert_holds("saved.jp2", mapped(indices, palette))

    def test_png_of_every_colour_type(self) -> None:
        shapes = [(1, 1), (1, 2), (1, 4), *itertools.product([1, 2, 3, 4], [8, 16])]
        for (components, bits), interlaced in itertools.product(shapes, [False, True]):
            with self.subTest(components=components, bits=bits, interlaced=interlaced):
                picture = noise(components=components, bits=bits)
                self.assert_reads_as(png(picture, interlaced=interlaced), picture)

    def test_png_palette_with_and_without_transparency(self) -> None:
        indices, colours = noise(components=1, bits=4), noise(16, 1, 4)
        palette = [colours.pixel(i, 0) for i in range(16)]
        opaque = png_chunk(b"PLTE", bytes(s for entry in palette for s in entry[:3]))
        self.assert_indexed(png(indices, 3, before=opaque), indices, [e[:3] for e in palette])
        clear = opaque + png_chunk(b"tRNS", bytes(colours.plane(3)))
        self.assert_indexed(png(indices, 3, before=clear), indices, palette)

    def test_png_gamma_is_not_applied(self) -> None:
        self.assert_reads_as(
            png(noise(), before=png_chunk(b"gAMA", struct.pack(">I", 100000))), noise()
        )

    def test_tiff_layouts(self) -> None:
        schemes = itertools.cycle(
            [forms.NO_COMPRESSION, forms.LZW, forms.DEFLATE, forms.PACKBITS, 1]
        )
        for bits, order, big, tiled, planar in itertools.product(
            [8, 16], "<>", [False, True], [False, True], [False, True]
        ):
            with self.subTest(bits=bits, order=order, big=big, tiled=tiled, planar=planar):
                picture = noise(bits=bits)
                data = tiff(
                    picture, order=order, big=big, tiled=tiled, planar=planar, scheme=next(schemes)
                )
                self.assert_reads_as(data, picture)

    def test_tiff_of_every_depth_and_sign(self) -> None:
        for bits in range(1, 17):
            with self.subTest(bits=bits):
                picture = noise(components=1 if bits % 3 else 3, bits=bits, signed=bits % 4 == 0)
                self.assert_reads_as(tiff(picture, order="<>"[bits % 2]), picture)

    def test_tiff_colours(self) -> None:
        for bits in [1, 8]:
            grey = noise(components=1, bits=bits)
            inverse = Picture(37, 21, 1, bits, [(1 << bits) - 1 - s for s in grey.samples])
            self.assert_reads_as(tiff(grey, {262: (SHORT, [0])}), inverse)
        indices, colours = noise(components=1, bits=4), noise(16, 1)
        table = [s * 257 for c in range(3) for s in colours.plane(c)]
        self.assert_indexed(
            tiff(indices, {262: (SHORT, [3]), 320: (SHORT, table)}),
            indices,
            [colours.pixel(i, 0) for i in range(16)],
        )
        bands = noise(components=13, bits=16)
        self.assert_reads_as(tiff(bands, {338: (SHORT, [0] * 12)}, planar=True), bands)

    def test_alpha_and_cmyk_come_back(self) -> None:
        for tag, value in [(338, 1), (338, 2), (262, 5)]:
            self.assert_reads_as(
                tiff(noise(components=4), {tag: (SHORT, [value])}), noise(components=4)
            )
            self.call("decode saved.jp2 back.tif --overwrite")
            self.assertEqual(forms.tiff_fields(read("back.tif"))[tag], [value])

    def test_pnm_as_people_write_it(self) -> None:
        picture = noise(5, 3, bits=10)
        body, digits = (
            picture.pack(picture.samples, True),
            " ".join(map(str, picture.samples)).encode(),
        )
        for data in [
            b"P6 5 3 1023 " + body,
            b"P6\n# scanner 7\n5 # wide\n3\n1023\n" + body,
            b"P6\r\n5 3\r\n1023\r\n" + body,
            b"P3\n5 3\n1023\n" + digits,
            b"\xef\xbb\xbfP3\r\n# edited\r\n5\t3\r\n1023\r\n"
            + digits.replace(b" ", b"\r\n")
            + b"\r\n",
            b"P7\nWIDTH 5\nHEIGHT 3\n# x\nDEPTH 3\nMAXVAL 1023\nTUPLTYPE RGB\nENDHDR\n" + body,
            gzip.compress(picture.pnm()),
        ]:
            self.assert_reads_as(data, picture)
        self.assert_reads_as(b"P5\n2 1\n255\n\n\r", Picture(2, 1, 1, 8, [10, 13]))
        for bitmap in [b"P1\n3 2\n101\n0 0 1\n", b"P4\n3 2\n\xa0\x20"]:
            self.assert_reads_as(bitmap, Picture(3, 2, 1, 1, [0, 1, 0, 1, 1, 0]))

    def test_pgx_and_raw(self) -> None:
        picture = noise(components=1, bits=12, signed=True)
        self.assert_reads_as(b"PG ML -12 37 21\n" + picture.pack(picture.samples, True), picture)
        self.assert_reads_as(b"PG LM - 12 37 21\r\n" + picture.raw(), picture)
        self.assert_reads_as(gzip.compress(picture.raw()), picture, "--raw 37x21x1:s12")

    def test_names_say_nothing_about_content(self) -> None:
        self.call("encode", write("Été à l'île 1.TIF", png(noise())), "ñ é.JP2")
        self.call("decode", "ñ é.JP2", "back.PPM")
        self.assertEqual(read("back.PPM"), noise().pnm())

    def test_what_cannot_be_read_is_refused_by_name(self) -> None:
        for data, cause in [
            (b"", "empty"),
            (b"Dear reader,", "not an image"),
            (b"\xff\xd8\xff\xe0" + bytes(20), "JPEG"),
            (tiff(noise(bits=32), {339: (SHORT, [6] * 3)}), "complex"),
            (tiff(noise(), pages=2), "multi-page"),
            (noise().pnm() * 2, "2 images"),
            (png(noise(), before=png_chunk(b"acTL", struct.pack(">II", 2, 0))), "animated"),
            (noise().pnm()[:-1], "truncated"),
            (png(noise())[:-40], "truncated"),
            (png(noise(), before=b"\x7f\0\0\0iTXt"), "a chunk passes its end"),
            (tiff(noise())[:900], "truncated"),
            (gzip.compress(noise().pnm())[:-30], "truncated"),
            (b"P5\n0 5\n255\n", "impossible"),
            (b"P5\n60000 60000\n255\n" + bytes(50), "truncated"),
            (b"P5\n1 1\n15\n\x10", "maximum is 15"),
        ]:
            self.refused(f"encode {write('in', data)} out.jp2", cause)
        self.refused("encode in out.jp2 --raw 4x4x1:u8", "describes 16")
        self.refused("encode absent.png out.jp2", "No such file")
        self.refused(f"decode {write('in', png(noise()))} out.tif", "PNG file, not JPEG 2000")


class Writing(CommandTest):
    def test_depth_is_kept(self) -> None:
        picture = noise(1, 1, bits=12)
        self.encode(picture)
        for extension in ["ppm", "ppm.gz", "png", "tif"]:
            self.call(f"decode in.jp2 out.{extension}")
        self.assertEqual(read("out.ppm"), picture.pnm())
        self.assertEqual(gzip.decompress(read("out.ppm.gz")), picture.pnm())
        self.assertEqual(forms.tiff_fields(read("out.tif"))[258], [16] * 3)
        chunks = forms.png_chunks(read("out.png"))
        self.assertEqual(chunks[b"sBIT"], bytes([12] * 3))
        stored = struct.unpack(">x3H", zlib.decompress(chunks[b"IDAT"]))  # one pixel has no filter
        self.assertEqual([sample >> 4 for sample in stored], picture.samples)

    def test_older_pgx_files_are_named_and_left(self) -> None:
        self.call(f"encode {write('in.ppm', noise_pnm(300, 3600))} in.jph")
        for _ in range(2):
            self.assertEqual(self.said("decode in.jph out.pgx"), "")
        third = read("out_2.pgx")
        for option in ["", "--max-memory 12M"]:  # whole, and in strips
            words = f"decode in.jph out.pgx --components 0,1 --overwrite {option}"
            self.refused(words, "out_2.pgx would be read as one more component")
        self.assertEqual(read("out_2.pgx"), third)
        write("out.pgx", third)
        self.refused("decode in.jph out.pgx", "out.pgx would be read in place")

    def test_outputs_read_back(self) -> None:
        for components, bits in [(1, 1), (1, 3), (2, 5), (3, 8), (4, 12), (3, 16)]:
            picture = noise(components=components, bits=bits)
            self.encode(picture, options="" if components % 2 else "--alpha")
            for form in [
                "png",
                "pam",
                "tif",
                "tif --tiff lzw,tiled,big-endian",
                "tif --tiff planar,bigtiff",
            ]:
                with self.subTest(components=components, bits=bits, form=form):
                    self.assert_reads_as(
                        self.call(f"decode in.jp2 - --format {form}").stdout, picture
                    )

    def test_pgx_is_a_file_for_each_component(self) -> None:
        for bits, signed in [(8, False), (12, True), (20, False)]:
            picture = noise(components=2, bits=bits, signed=signed)
            self.call(f"decode {self.encode(picture)} out.pgx --overwrite")
            header = f"PG ML {'-' if signed else '+'}{bits} 37 21\n".encode()
            for c in range(2):
                self.assertEqual(
                    read(f"out_{c}.pgx"), header + picture.pack(picture.plane(c), True)
                )
            self.call("encode out.pgx again.j2k --overwrite")
            self.assert_holds("again.j2k", picture)

    def test_a_format_that_cannot_hold_the_image_names_one_that_can(self) -> None:
        signed = noise(components=1, bits=16, signed=True)
        self.refused(f"decode {self.encode(signed)} out.png", ".tif")
        self.assert_reads_as(self.call("decode in.jp2 - --format tif").stdout, signed)
        self.refused(f"decode {self.encode(noise(components=5))} out.png", ".tif")
        self.refused(f"decode {self.encode(noise(components=4))} out.ppm", ".png")
        self.refused(f"decode {self.encode(noise(bits=17))} out.ppm", ".pgx")
