"""compare, against the definitions of its measures."""

import math
import statistics

from saved_forms import png
from support import CommandTest, Picture, noise, read, scene, write

ORIGINAL = scene(20, 12)


def ssim(a: Picture, b: Picture, component: int) -> float:
    values = []
    for y in range(a.height - 6):
        for x in range(a.width - 6):
            p, q = (each.crop(x, y, 7, 7).plane(component) for each in (a, b))
            mean_p, mean_q = statistics.fmean(p), statistics.fmean(q)
            covariance = sum((i - mean_p) * (j - mean_q) for i, j in zip(p, q)) / 48
            spread = statistics.variance(p) + statistics.variance(q)
            luminance = (2 * mean_p * mean_q + 2.55**2) / (mean_p**2 + mean_q**2 + 2.55**2)
            values.append(luminance * (2 * covariance + 7.65**2) / (spread + 7.65**2))
    return statistics.fmean(values)


class Compare(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        write("a.ppm", ORIGINAL.pnm())

    def test_any_two_formats(self) -> None:
        self.call(f"decode {self.encode(ORIGINAL)} set.pgx")
        names = ["in.jp2", write("a.png", png(ORIGINAL)), "set.pgx", write("a.raw", ORIGINAL.raw())]
        for a, b in zip(names, ["a.ppm", *names]):
            found = self.json_of(f"compare {a} {b} --raw 20x12x3:u8")
            measures = [found[key] for key in ["identical", "max_error", "psnr", "ssim"]]
            self.assertEqual(measures, [True, 0, None, 1], a)

    def test_measures_and_map(self) -> None:
        changed = scene(20, 12)
        changed.samples[(5 * 20 + 9) * 3] += 100
        changed.samples[(8 * 20 + 2) * 3 + 2] -= 4
        found = self.json_of(f"compare a.ppm {self.encode(changed)} --map map.pgm")
        self.assertEqual((found["identical"], found["max_error"]), (False, 100))
        self.assertAlmostEqual(found["psnr"], 10 * math.log10(255**2 * 720 / 10016))
        self.assertEqual([each["max_error"] for each in found["components"]], [100, 0, 4])
        expected = [ssim(ORIGINAL, changed, c) for c in range(3)]
        self.assertAlmostEqual(found["ssim"], statistics.fmean(expected), places=6)
        self.assertAlmostEqual(found["components"][0]["ssim"], expected[0], places=6)
        drawn = {i: shade for i, shade in enumerate(read("map.pgm")[-240:]) if shade}
        self.assertEqual(drawn, {5 * 20 + 9: 255, 8 * 20 + 2: 51})
        self.assertRegex(self.call("compare a.ppm in.jp2").stdout.decode(), r"max error +100")

    def test_a_subsampled_file_matches_both_of_its_decodings(self) -> None:
        self.call("encode - in.j2k --raw 9x8x3:u8,u8/2x2", input=noise(112, 1, 1).raw())
        for name in ["out.png", "out.pgx"]:
            self.call(f"decode in.j2k {name}")
            self.assertTrue(self.json_of(f"compare in.j2k {name} --map map.png")["identical"])

    def test_refusals(self) -> None:
        self.refused(f"compare a.ppm {write('b.ppm', scene(20, 13).pnm())}", "shapes differ")
        self.refused("compare a.ppm absent.png", "absent.png")
        self.refused("compare a.ppm a.ppm --map a.ppm", "same file", status=2)
        self.refused("compare a.ppm a.ppm --map map.jpg", "--map", status=2)
