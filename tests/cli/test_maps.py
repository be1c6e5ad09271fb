"""NoData, masks, bands and position, as GDAL reads them."""

import os
import shutil
from typing import Any

from peers import (
    PLACE,
    PeerTest,
    gdal,
    gdal_bands,
    gdal_position,
    lake,
    numpy,
    osr,
    pillow,
    shown,
    terrain,
    write_gdal,
)
from support import read, write


def write_heights(samples: Any, missing: Any, nodata: int) -> None:
    data = write_gdal("in.tif", numpy.where(missing, nodata, samples).astype(samples.dtype))
    data.GetRasterBand(1).SetNoDataValue(nodata)


class NoData(PeerTest):
    heights = terrain(top=1000).astype("int16")

    def test_exactly_the_same_pixels_are_missing_after_loss(self) -> None:
        write_heights(self.heights, lake(), -9999)
        for coded, options in [
            ("a.jp2", "--ratio 3"),
            ("b.jph", "--ratio 3"),
            ("c.jp2", "--quality 60 --tile 32"),
            ("d.jp2", "--ratio 3 --wavelet 5/3"),
        ]:
            self.assertEqual(self.said(f"encode in.tif {coded} --verify {options}"), "")
            self.call(f"encode {coded} again.jp2 --quality 90 --overwrite")
            self.call(f"transcode {coded} fast.jph --strip --overwrite")
            for name in [coded, "again.jp2", "fast.jph"]:
                self.assertEqual(self.said(f"decode {name} out.tif --overwrite"), "")
                [band] = gdal_bands("out.tif")
                self.assertEqual(band["nodata"], -9999)
                self.assert_same(band["valid"], ~lake())
                self.assert_same(
                    band["samples"][~lake()], self.heights[~lake()], 200 if "c" in coded else 40
                )
        self.assertLessEqual(os.path.getsize("a.jp2"), 64 * 48 * 2 / 3)
        self.assert_valid("a.jp2")
        mask = gdal_bands("a.jp2")[1]
        self.assertEqual(mask["role"], "Alpha")
        self.assert_same(mask["samples"] != 0, ~lake())
        self.assertLess(self.json_of("compare in.tif a.jp2")["max_error"], 40)

    def test_a_valid_pixel_never_becomes_nodata(self) -> None:
        dark = (terrain() % 2 + 1).astype("uint8")
        dark[::7] = 250
        for missing in [lake(), lake() & False]:
            write_heights(dark, missing, 0)
            self.assert_same(
                gdal_bands(self.round_trip("in.tif", "--quality 30"))[0]["valid"], ~missing
            )

    def test_each_band_keeps_its_own_holes(self) -> None:
        for missing in [
            numpy.dstack([lake()] * 3),
            numpy.dstack([lake(), lake()[::-1], lake() & False]),
        ]:
            write_heights(terrain(bands=3), missing, 255)
            bands = gdal_bands(self.round_trip("in.tif", "--quality 70 --verify"))
            self.assert_same(numpy.dstack([band["valid"] for band in bands]), ~missing)
            self.call("decode in.tif.jp2 one.tif --components 1 --overwrite")
            self.assert_same(gdal_bands("one.tif")[0]["valid"], ~missing[..., 1])

    def test_a_value_far_outside_the_depth_of_the_rest(self) -> None:
        write_heights(terrain(top=90000), lake(), -(2**31))
        self.assertEqual(str(gdal_bands(self.round_trip("in.tif"))), str(gdal_bands("in.tif")))
        self.assert_same(
            gdal_bands("back-in.tif")[0]["samples"], gdal_bands("in.tif")[0]["samples"]
        )

    def test_smaller_copies_are_made_from_valid_samples_alone(self) -> None:
        write_heights(self.heights, lake(), -9999)
        filters = ["catmull-rom", "bilinear", "bicubic", "nearest"]
        views = [
            "--reduce 1",
            "--reduce 2 --region 3,5,50,40",
            "--resize 150x",
            *[f"--resize 27x --filter {name}" for name in filters],
        ]
        for coded, loss in [("exact.jp2", ""), ("lossy.jp2", "--quality 95")]:
            self.call(f"encode in.tif {coded} {loss}")
            for view in views:
                self.call(f"decode {coded} out.tif --overwrite {view}")
                [band] = gdal_bands("out.tif")
                transform, _ = gdal_position("out.tif")
                height, width = band["samples"].shape
                y, x = numpy.mgrid[:height, :width] + 0.5
                x = (
                    ((transform[0] - PLACE[0] + x * transform[1]) / PLACE[1])
                    .astype(int)
                    .clip(0, 63)
                )
                y = (
                    ((transform[3] - PLACE[3] + y * transform[5]) / PLACE[5])
                    .astype(int)
                    .clip(0, 47)
                )
                valid = band["valid"]
                self.assert_same(band["samples"][valid], self.heights[y, x][valid], 110)
                self.assertGreater((valid == ~lake()[y, x]).mean(), 0.9, view)

    def test_none_gives_the_plain_result(self) -> None:
        write_heights(self.heights, lake(), -9999)
        self.call("encode in.tif in.jp2 --layers 3")
        self.call("encode in.tif plain.jp2 --nodata none")
        self.call("decode plain.jp2 out.tif --reduce 1")
        self.call("decode in.jp2 out.tif --reduce 1 --nodata none")  # the same bytes
        self.assertIsNone(gdal_bands("out.tif")[0]["nodata"])
        self.refused("decode in.jp2 new.tif --layers 1", "--nodata none")
        self.refused("encode in.tif out.j2k --strip", "--nodata none")

    def test_png_makes_missing_pixels_transparent(self) -> None:
        write_heights(terrain(), lake(), 0)
        self.call("encode in.tif in.jp2")
        self.call("decode in.jp2 out.png")
        self.assert_same(gdal_bands("out.png")[0]["valid"], ~lake())
        self.refused("decode in.jp2 out.pgm", "NoData")
        self.assert_same(
            shown(self.round_trip("out.png", "--quality 50"), "LA")[..., 1], ~lake() * 255
        )

    def test_gdal_masks_are_carried(self) -> None:
        for is_inside in ["NO", "YES"]:
            gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", is_inside)
            data = write_gdal("in.tif", numpy.where(lake()[..., None], 0, terrain(bands=3)))
            data.CreateMaskBand(gdal.GMF_PER_DATASET)
            data.GetRasterBand(1).GetMaskBand().WriteArray(~lake() * 255)
            del data
            self.assertEqual(os.path.exists("in.tif.msk"), is_inside == "NO")
            for options in ["--ratio 4", ""]:
                bands = gdal_bands(self.round_trip("in.tif", f"--verify {options}"))
                self.assert_same([band["valid"] for band in bands], [~lake()] * 3)
                self.assert_same(gdal_bands("in.tif.jp2")[0]["valid"], ~lake())
        self.call("decode in.tif.jp2 small.tif --reduce 1 --components 1")
        [band] = gdal_bands("small.tif")
        self.assertGreaterEqual(band["samples"][band["valid"]].min(), terrain(bands=3).min())
        self.call("decode in.tif.jp2 out.png")
        self.assert_same(shown("out.png", "RGBA")[..., 3], ~lake() * 255)

    def test_nodata_of_all_bands_together(self) -> None:
        samples = numpy.where(lake()[..., None], [0, 9, 0], terrain(bands=3)).astype("uint8")
        samples[20:, :5, 0] = 0  # one band alone does not make a pixel missing
        write_gdal("in.tif", samples).SetMetadataItem("NODATA_VALUES", "0 9 0")
        for options in ["", "--ratio 4", "--strip"]:
            bands = gdal_bands(self.round_trip("in.tif", f"--verify {options}"))
            self.assert_same([band["valid"] for band in bands], [~lake()] * 3)

    def test_a_sign_leaves_masks_alone(self) -> None:
        write_heights(terrain(top=1000), lake(), 65535)
        [band] = gdal_bands(self.round_trip("in.tif", "--quality 80", "--signed"))
        self.assertEqual(band["nodata"], -1)
        self.assert_same(band["valid"], ~lake())
        self.assertEqual(
            len(gdal_bands(self.round_trip("in.tif", "--quality 80", "--nodata none"))), 1
        )

    def test_strips_change_nothing(self) -> None:
        write_heights(terrain(1100, 1000, top=1000).astype("int16"), lake(1100, 1000), -9999)
        for limit in ["", "--max-memory 16M"]:  # the second must write the same bytes
            self.call(f"encode in.tif in.jph --quality 70 --verify {limit}")
            self.call(f"encode in.jph again.jph --quality 60 {limit}")
            self.call(f"decode again.jph out.tif --reduce 3 {limit}")
            self.call(f"decode again.jph out.raw {limit}")
        self.assert_same(
            numpy.frombuffer(read("out.raw"), "int16") == -9999, lake(1100, 1000).ravel()
        )


class Bands(PeerTest):
    def test_names_and_scales_follow_their_bands(self) -> None:
        data = write_gdal("in.tif", terrain(bands=4, top=9000))
        for index in range(4):
            band = data.GetRasterBand(index + 1)
            band.SetDescription(f'<band "{index}"> &amp; é')
            band.SetScale(0.1 + index)
            band.SetOffset(-index)
            band.SetUnitType("m")
            band.SetMetadata({"WAVELENGTH": str(400 + index), "STATISTICS_MAXIMUM": "9"})
        data.SetMetadata({"OPERATOR": "secret"})
        del data, band
        bands = gdal_bands("in.tif")
        self.assertEqual(str(gdal_bands(self.round_trip("in.tif"))), str(bands))
        self.call("decode in.tif.jp2 two.tif --components 2,0")
        self.call("decode in.tif.jp2 crop.tif --components 2,0 --region 0,0,9,9")
        for name in ["two.tif", "crop.tif"]:
            for found, index in zip(gdal_bands(name), [2, 0]):
                self.assertEqual(
                    (found["name"], found["scale"]), (bands[index]["name"], bands[index]["scale"])
                )
                self.assertEqual(
                    found["items"], {"WAVELENGTH": str(400 + index)} if name == "two.tif" else {}
                )
        self.assertIn(b"secret", read("two.tif"))
        self.assertNotIn(b"secret", read("crop.tif"))

    def test_what_gdal_calls_each_band_comes_back(self) -> None:
        codes = {gdal.GetColorInterpretationName(code): code for code in range(7)}
        for words in ["Blue Green Red", "Red Green Blue Alpha", "Gray Blue Green Red Undefined"]:
            roles = words.split()
            for profile in ["GDALGeoTIFF", "BASELINE"]:  # the second uses .aux.xml
                data = gdal.GetDriverByName("MEM").Create("", 64, 48, len(roles), gdal.GDT_UInt16)
                for index, role in enumerate(roles):
                    band = data.GetRasterBand(index + 1)
                    band.WriteArray(terrain(bands=5, top=9000)[..., index])
                    band.SetColorInterpretation(codes[role])
                gdal.Translate("in.tif", data, creationOptions=[f"PROFILE={profile}"])
                back = self.round_trip("in.tif", "--strip", "--region 1,1,9,9")
                expected = [band["role"] for band in gdal_bands("in.tif")]
                self.assertEqual([band["role"] for band in gdal_bands(back)], expected)
                if expected[0] != "Red":
                    self.refused("decode in.tif.jp2 out.png", "--components")


class Position(PeerTest):
    def test_files_beside_an_output_or_unread_beside_an_input(self) -> None:
        write_gdal("in.tif", terrain())
        write(
            "out.jp2.aux.xml", b"<PAMDataset><GeoTransform>1,1,0,1,0,-1</GeoTransform></PAMDataset>"
        )
        self.refused("encode in.tif out.jp2 --overwrite", "out.jp2.aux.xml would be read")
        write("in.RPB", b"satId = 1;")
        self.refused("encode in.tif new.jp2 --verify", "in.RPB is not carried")

    def test_gmljp2_alone(self) -> None:
        turned = (11.0, 0.01, 0.002, 47.0, 0.003, -0.01)
        for code, transform in [(32633, PLACE), (4326, turned), (3035, PLACE), (2193, PLACE)]:
            for version in [["GMLJP2=YES"], ["GMLJP2V2_DEF=YES"]]:
                data = write_gdal("in.tif", terrain(), code=code)
                data.SetGeoTransform(transform)
                gdal.GetDriverByName("JP2OpenJPEG").CreateCopy(
                    "in.jp2", data, options=["GeoJP2=NO", *version]
                )
                del data
                self.assertEqual(self.said("decode in.jp2 out.tif --overwrite"), "")
                self.assert_same_position("out.tif", "in.jp2")

    def test_a_system_of_heights_is_kept(self) -> None:
        pillow.fromarray(terrain()).save("in.png")
        system = osr.SpatialReference()
        system.SetFromUserInput("EPSG:32633+5773")
        data = gdal.Open("in.png")
        data.SetSpatialRef(system)
        data.SetGeoTransform(PLACE)
        del data
        self.call("encode in.png in.jp2")
        self.call("decode in.jp2 out.tif")
        for name in ["in.jp2", "out.tif"]:
            self.assertTrue(gdal.Open(name).GetSpatialRef().IsSame(system), name)

    def test_a_crop_warns_of_a_position_that_was_not_read(self) -> None:
        pillow.fromarray(terrain()).save("in.png")
        self.call("encode in.png in.jp2")
        write("in.jp2.aux.xml", b"<PAMDataset><SRS>Mars 2000</SRS></PAMDataset>")
        write("in.RPB", b"satId = 1")
        said = self.said("decode in.jp2 out.tif --region 1,1,9,9")
        self.assertIn('"Mars 2000" is not carried', said)
        self.assertIn("in.RPB is not carried", said)

    def test_sidecars_count_in_a_batch(self) -> None:

        os.makedirs("in")
        for name in "abc":
            pillow.fromarray(terrain()).save(f"in/{name}.png")
        for sidecar in ["b.pgw", "b.PNGW", "b.wld"]:
            write(f"in/{sidecar}", b"10\n0\n0\n-20\n400005\n5100000\n")
            self.call("encode in --out-dir out --overwrite")
            self.assert_same_position("out/b.jp2", "in/b.png")
            os.remove(f"in/{sidecar}")
            shutil.rmtree("out")
        os.makedirs("out")
        write("out/b.jp2.msk", b"old")
        self.assertIn("b.jp2.msk", self.said("encode in --out-dir out", status=1))
        self.assertEqual(sorted(os.listdir("out")), ["a.jp2", "b.jp2.msk", "c.jp2"])

    def test_a_mask_beside_a_jpeg_2000_file_is_not_lost(self) -> None:
        pillow.fromarray(terrain()).save("in.png")
        self.call("encode in.png in.jp2")
        pillow.fromarray(~lake()).save("in.jp2.msk", "TIFF")
        for command in ["decode in.jp2 out.tif", "transcode in.jp2 out.jph --ht"]:
            self.refused(command, "in.jp2.msk")
        os.rename("in.jp2.msk", "in.RPB")
        self.assertIn("in.RPB is not carried", self.said("transcode in.jp2 out.jph --ht"))

    def test_world_files(self) -> None:
        pillow.fromarray(terrain()).save("in.png")
        lines = ["10", "0.5", "0.25", "-20", "400005", "5.1e6"]
        for name in ["in.pgw", "in.PGW", "in.pngw", "in.wld"]:
            write(name, "\n".join(lines).encode())
            self.call("encode in.png in.jp2")
            self.assert_same_position("in.jp2", "in.png")
            os.remove(name)
        for text in [
            "\ufeff" + " \r\n\r\n".join(lines) + "\r\n",
            "\n".join(lines).replace(".", ","),
        ]:
            write("in.pgw", text.encode())
            self.call("encode in.png in.jp2")  # the same bytes
        write("in.pgw", "\n".join(lines[:5]).encode())
        self.refused("encode in.png out.jp2", "six lines")
        self.call("encode - bare.j2k --raw 64x48x1:u8", input=terrain().tobytes())
        write("bare.wld", "\n".join(lines).encode())
        self.call("decode bare.j2k out.tif")
        self.call("transcode bare.j2k out.jp2 --classic")
        for name in ["out.tif", "out.jp2"]:
            self.assert_same_position(name, "in.jp2")

    def test_aux_xml(self) -> None:
        own = osr.SpatialReference()
        own.ImportFromProj4("+proj=laea +lat_0=45 +lon_0=7 +datum=WGS84 +units=m")
        for system in [None, own]:
            data = write_gdal("source.tif", terrain(top=9000))
            if system:
                data.SetSpatialRef(system)
            band = data.GetRasterBand(1)
            band.SetDescription("depth")
            band.SetScale(0.25)
            band.SetNoDataValue(4500)
            gdal.GetDriverByName("GTiff").CreateCopy("in.tif", data, options=["PROFILE=BASELINE"])
            del data, band
            self.assertIn(b"GeoTransform", read("in.tif.aux.xml"))
            back = self.round_trip("in.tif")
            self.assertEqual(str(gdal_bands(back)), str(gdal_bands("in.tif")))
            self.assert_same_position(back, "in.tif")
            self.assert_same_position("in.tif.jp2", "in.tif")
        os.mkdir("in")
        for name in ["in.tif", "in.tif.aux.xml"]:
            shutil.copy(name, "in")
        self.assertNotIn("warning", self.said("encode in --out-dir out"))
        write("in.tif.aux.xml", read("in.tif.aux.xml")[:-30])
        self.refused("encode in.tif out.jp2", "in.tif.aux.xml")

    def test_rational_polynomials_follow_a_crop(self) -> None:
        def terms(*leading: int) -> str:
            return " ".join(map(str, [*leading, *[0] * 20][:20]))

        model = {
            f"{axis}_{part}": value
            for axis in ["LINE", "SAMP", "LAT", "LONG", "HEIGHT"]
            for part, value in [("OFF", "20"), ("SCALE", "30")]
        }
        model |= {
            "LINE_NUM_COEFF": terms(0, 0, -1),
            "SAMP_NUM_COEFF": terms(0, 1),
            "LINE_DEN_COEFF": terms(1),
            "SAMP_DEN_COEFF": terms(1),
        }
        write_gdal("in.tif", terrain()).SetMetadata(model, "RPC")
        gdal.Translate("in.png", "in.tif")  # which keeps them in .aux.xml
        self.round_trip("in.tif", back="--region 8,4,40,40 --reduce 1")
        self.call("encode in.png png.jp2")
        self.call("decode png.jp2 png.tif --region 8,4,40,40 --reduce 1")
        self.assertEqual(
            *(gdal.Open(name).GetMetadata("RPC") for name in ["png.tif", "back-in.tif"])
        )
        places = [
            gdal.Transformer(gdal.Open(name), None, ["METHOD=RPC"]).TransformPoint(1, 25, 12)[1][:2]
            for name in ["in.tif", "back-in.tif"]
        ]
        self.assert_same(places[1], (numpy.array(places[0]) - [8, 4]) / 2, 1e-6)
