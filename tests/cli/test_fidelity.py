"""--psnr and --max-error keep their word, as the command decodes the file."""

import os

from peers import PeerTest, gdal_bands, lake, numpy, pillow, terrain, write_gdal
from support import scene, write


class Fidelity(PeerTest):
    def setUp(self) -> None:
        super().setUp()
        write("in.ppm", scene().pnm())

    def test_each_layer_lands_just_above_its_psnr(self) -> None:
        for options in ["", "--wavelet 5/3", "--ht --ht-sets", "--tile 64 --effort 2"]:
            self.call(f"encode in.ppm out.j2c --psnr 32,40 --overwrite {options}")
            for layers, target in [(1, 32), (2, 40)]:
                self.call(f"decode out.j2c out.ppm --layers {layers} --overwrite")
                psnr = self.json_of("compare in.ppm out.ppm")["psnr"]
                self.assertTrue(target <= psnr <= target + 0.1, (options, psnr))

    def test_no_sample_passes_the_largest_error(self) -> None:
        for name in ["out.jp2", "out.jph"]:
            self.call(f"encode in.ppm exact-{name}")
            self.assertEqual(self.said(f"encode in.ppm {name} --max-error 3 --verify"), "")
            self.assertEqual(self.json_of(f"compare in.ppm {name}")["max_error"], 3)
            self.assertLess(os.path.getsize(name), 0.7 * os.path.getsize(f"exact-{name}"))
        self.refused("encode in.ppm other.jp2 --max-error 3 --tune visual", "visual")

    def test_an_existing_file_is_skipped_only_if_it_keeps_the_error(self) -> None:
        self.call("encode in.ppm out.jp2 --max-error 3")
        again = "encode in.ppm out.jp2 --skip-existing --verify --max-error"
        self.assertEqual(self.json_of(f"{again} 3")["status"], "skipped")
        self.refused(f"{again} 2", "holds something else")

    def test_a_palette_becomes_colours_within_the_error(self) -> None:
        pillow.open("in.ppm").quantize(40).save("in.png")
        self.assertIn("palette", self.said("encode in.png out.jp2 --max-error 2"))
        self.call("decode out.jp2 out.ppm")
        self.assert_same(pillow.open("out.ppm"), pillow.open("in.png").convert("RGB"), 2)

    def test_nodata_stays_and_its_neighbouring_values_keep_the_error(self) -> None:
        """With 0 for NoData, a coast has heights on both sides of it."""
        coast = numpy.random.default_rng(1).choice([-2, -1, 1, 2, 30], lake().shape)
        for heights, nodata in [(terrain(top=3000), -9999), (coast, 0)]:
            data = write_gdal("in.tif", numpy.where(lake(), nodata, heights).astype("int16"))
            data.GetRasterBand(1).SetNoDataValue(nodata)
            del data
            for error in [1, 2]:
                [band] = gdal_bands(self.round_trip("in.tif", f"--max-error {error} --verify"))
                self.assert_same(band["valid"], ~lake())
                self.assert_same(band["samples"][~lake()], heights[~lake()], error)
