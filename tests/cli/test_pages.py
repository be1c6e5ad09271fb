"""No page, frame or band of a file is dropped in silence, and damage is not taken for a picture."""

import gzip
import random
import struct

from peers import PeerTest, gdal, gdal_bands, numpy, pillow, shown, terrain, tifffile, write_gdal
from saved_forms import png, tiff
from support import noise, read, write


class Pages(PeerTest):
    def test_stacks_are_refused_with_their_count(self) -> None:
        stack = terrain(bands=5).transpose(2, 0, 1)
        for options in [{"imagej": True, "truncate": True}, {"truncate": True}, {}]:
            tifffile.imwrite("in.tif", stack, **options)
            self.refused("encode in.tif out.jp2", "5 images")

    def write_with(self, extra: object, below: bool, **options: object) -> None:
        with tifffile.TiffWriter("in.tif") as file:
            file.write(terrain(), subifds=int(below), metadata=None)
            file.write(extra, metadata=None, **options)

    def test_only_smaller_copies_may_stand_beside_the_picture(self) -> None:
        for below in [False, True]:
            for extra, kind in [(terrain(), 0), (terrain(), 1), (terrain(20, 20), 1)]:
                self.write_with(extra, below, subfiletype=kind)
                self.refused("encode in.tif out.jp2", "2 images")
            self.write_with(terrain(24, 32, top=9000), below)
            self.refused("encode in.tif out.jp2", "2 images")
            self.write_with(terrain(47, 63), below)
            self.refused("encode in.tif out.jp2", "2 images")
            self.write_with(terrain(34, 45), below)  # as A5 is to A4
            self.refused("encode in.tif out.jp2", "2 images")
            self.write_with(terrain(13, 17), below, subfiletype=1)
            self.assertEqual(self.said("encode in.tif out.jp2 --verify --overwrite"), "")
            self.write_with(terrain(13, 17), below)
            self.assertIn("thumbnail", self.said("encode in.tif out.jp2 --overwrite"))
            self.assert_same(shown("out.jp2", "L"), terrain())
            self.refused("encode in.tif sure.jp2 --verify", "--strip accepts")

    def test_several_small_images_are_pages(self) -> None:
        with tifffile.TiffWriter("in.tif") as file:
            for page in [terrain(), terrain(12, 16), terrain(12, 16)]:
                file.write(page, metadata=None)
        self.refused("encode in.tif out.jp2", "3 images")
        self.call("encode in.tif --out-dir pages --verify")
        self.assert_same(shown("pages/in_0003.jp2", "L"), terrain(12, 16))

    def test_overviews_are_no_loss(self) -> None:
        data = write_gdal("in.tif", terrain(301, 211))
        data.BuildOverviews("AVERAGE", [2, 4, 128])
        del data
        self.assert_same(tifffile.imread(self.round_trip("in.tif")), terrain(301, 211))

    def test_files_that_follow_each_other(self) -> None:
        picture = noise(components=1)
        coded = [read(self.encode(picture, f"one.{form}")) for form in ["j2k", "jp2", "jhc"]]
        pgx = b"PG ML +8 37 21\n" + picture.raw()
        for one in [*coded, png(picture), tiff(picture), picture.pnm(), pgx]:
            for data in [one * 3, gzip.compress(one) * 3]:
                write("frames.bin", data)
                self.refused("encode frames.bin out.jp2", "3 images")
                self.refused("compare frames.bin one.j2k", "3 images")
        for one in coded:
            write("frames.bin", one * 2)
            self.refused("decode frames.bin out.png --reduce 1", "2 images")
            self.refused("transcode frames.bin out.jph", "2 images")
            self.assertEqual(self.json_of("info frames.bin")["codestreams"], 2)

    def test_what_follows_the_end_is_accounted_for(self) -> None:
        write("two.tif", tiff(noise()) + png(noise()))
        self.refused("encode two.tif out.jp2", "2 images")
        for whole in [png(noise()), read(self.encode(noise(), "in.j2k"))]:
            self.call(f"encode {write('in', whole + bytes(9))} padded.jp2 --verify")
            self.refused(
                f"encode {write('in', whole + b'more')} out.jp2 --verify", "the data after"
            )

    def test_a_strip_at_the_end_of_all_offsets(self) -> None:
        tifffile.imwrite("in.tif", terrain(), bigtiff=True, compression="zlib", rowsperstrip=24)
        with tifffile.TiffFile("in.tif") as file:
            page = file.pages[0]
            place, size = page.tags["StripOffsets"].valueoffset, page.databytecounts[0]
        data = bytearray(read("in.tif"))
        for end in [2**64 - 1, 2**64, 2**64 + 1]:
            struct.pack_into("<Q", data, place, end - size)
            self.refused(f"encode {write('bad.tif', bytes(data))} out.jp2", "truncated")

    def test_an_animation(self) -> None:
        frames = [pillow.fromarray(terrain() + step) for step in range(3)]
        frames[0].save("in.png", save_all=True, append_images=frames[1:])
        self.refused("encode in.png out.jp2", "3 images")
        frames[0].save("in.png", save_all=True, append_images=frames[1:2], default_image=True)
        self.refused("encode in.png out.jp2", "2 images")


class Damage(PeerTest):
    def test_a_strip_that_ends_early(self) -> None:
        for mode, compression in [("RGB", "jpeg"), ("1", "group4"), ("L", "tiff_lzw")]:
            pillow.fromarray(terrain(bands=3)).convert(mode).save("in.tif", compression=compression)
            self.call("encode in.tif whole.jp2 --overwrite")
            with tifffile.TiffFile("in.tif") as file:
                counts = file.pages[0].tags["StripByteCounts"]
            data = bytearray(read("in.tif"))
            struct.pack_into("<H", data, counts.valueoffset, counts.value[0] // 2)
            self.refused(f"encode {write('cut.tif', bytes(data))} out.jp2 --verify", "damaged")

    def test_deflate_data_that_does_not_match_its_checksum(self) -> None:
        chance = random.Random(1)
        for options in [{}, {"predictor": True, "byteorder": ">"}, {"tile": (32, 32)}]:
            tifffile.imwrite("in.tif", terrain(top=4095), compression="zlib", **options)
            self.call("encode in.tif whole.jp2 --overwrite")
            with tifffile.TiffFile("in.tif") as file:
                start, size = file.pages[0].dataoffsets[0], file.pages[0].databytecounts[0]
            for trial in range(25):
                data = bytearray(read("in.tif"))
                data[start + chance.randrange(100, size - 8)] ^= 1 << trial % 8
                if trial == 0:
                    data[start + size // 2 : start + size] = bytes(size - size // 2)
                self.refused(f"encode {write('bad.tif', bytes(data))} out.jp2", "damaged")

    def test_absent_tiles_are_nodata_or_zero(self) -> None:
        for nodata in [None, 7]:
            for layout in [["TILED=YES", "BLOCKXSIZE=32", "BLOCKYSIZE=32"], ["BLOCKYSIZE=8"]]:
                options = [*layout, "SPARSE_OK=TRUE", "COMPRESS=DEFLATE"]
                data = gdal.GetDriverByName("GTiff").Create("in.tif", 96, 96, 2, options=options)
                if nodata:
                    data.GetRasterBand(1).SetNoDataValue(nodata)
                data.GetRasterBand(1).WriteArray(terrain(20, 20), 40, 40)
                del data
                expected = [band["samples"] for band in gdal_bands("in.tif")]
                self.assertEqual(expected[1][0, 0], nodata or 0)
                found = gdal_bands(self.round_trip("in.tif"))
                self.assert_same([band["samples"] for band in found], expected)
                self.assertEqual(found[0]["nodata"], nodata)

    def test_a_png_index_beyond_its_palette(self) -> None:
        image = pillow.fromarray(numpy.full((4, 4), 3, "uint8"), "P")
        image.putpalette([0, 0, 0] * 3)
        image.save("in.png")
        self.refused("encode in.png out.jp2", "palette of 3")
