"""No file is destroyed, and a run that is resumed skips only what is done."""

import os
import subprocess
from pathlib import Path

from support import PROGRAM, CommandTest, Picture, noise, noise_pnm, read, write


def other(picture: Picture) -> Picture:
    """Another picture of the same shape."""
    return Picture(
        picture.width, picture.height, picture.components, picture.bits, picture.samples[::-1]
    )


class Replacing(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        write("a.ppm", noise().pnm())
        write("b.ppm", other(noise()).pnm())
        self.call("encode a.ppm a.jp2")
        self.call("encode b.ppm b.jp2")

    def test_only_an_empty_or_equal_file_is_replaced_unasked(self) -> None:
        for first, second, names in [
            ("encode a.ppm out.j2k", "encode b.ppm out.j2k", ["out.j2k"]),
            ("encode a.ppm out.jp2.gz", "encode b.ppm out.jp2.gz", ["out.jp2.gz"]),
            ("transcode a.jp2 out.jph", "transcode b.jp2 out.jph", ["out.jph"]),
            ("decode a.jp2 out.tif", "decode b.jp2 out.tif", ["out.tif"]),
            ("decode a.jp2 out.png", "decode b.jp2 out.png", ["out.png"]),
            ("decode a.jp2 out.raw", "decode b.jp2 out.raw", ["out.raw"]),
            ("decode a.jp2 out.pgx", "decode b.jp2 out.pgx", [f"out_{c}.pgx" for c in range(3)]),
            ("compare a.ppm a.jp2 --map m.png", "compare a.ppm b.jp2 --map m.png", ["m.png"]),
        ]:
            with self.subTest(first):
                write(names[-1], b"")
                self.call(first)
                kept = [(read(name), os.stat(name).st_ino) for name in names]
                self.call(first)
                self.refused(second, "--overwrite replaces it")
                self.assertEqual([(read(name), os.stat(name).st_ino) for name in names], kept)
                self.call(f"{second} --overwrite")
                self.assertNotEqual(read(names[0]), kept[0][0])

    def test_two_names_from_a_pattern_do_not_destroy_the_second(self) -> None:
        before = read("b.jp2")
        self.refused("encode a.jp2 b.jp2", "b.jp2 exists")
        self.assertEqual(read("b.jp2"), before)

    def test_a_set_is_kept_whole_or_not_at_all(self) -> None:
        write("out_0.pgx", b"")
        write("out_1.pgx", b"precious")
        self.refused("decode a.jp2 out.pgx", "out_1.pgx exists")
        self.assertEqual([read("out_0.pgx"), read("out_1.pgx")], [b"", b"precious"])

    def test_a_file_of_another_shape_is_named_before_any_coding(self) -> None:
        # These rows would be refused as soon as they were read.
        write("bad.pgm", b"P5\n2 1\n15\n\xff\xff")
        self.refused("encode bad.pgm a.jp2", "a.jp2 exists")
        self.refused("encode bad.pgm new.jp2", "maximum is 15")

    def test_a_second_volume_with_the_same_page_names(self) -> None:
        write("one/page.ppm", read("a.ppm"))
        write("two/page.ppm", read("b.ppm"))
        self.call("encode one --out-dir out")
        for options in ["", "--verify", "--verify --skip-existing"]:
            self.refused(f"encode two --out-dir out {options}", "exists")
        self.assertEqual(read("out/page.jp2"), read("a.jp2"))
        self.assertIn("1 skipped", self.said("encode one --out-dir out --verify --skip-existing"))
        self.call("encode two --out-dir out --verify --skip-existing --overwrite")
        self.assertEqual(read("out/page.jp2"), read("b.jp2"))

    def test_of_many_processes_exactly_one_gets_the_name(self) -> None:
        for index in range(6):
            write(f"{index}.pgm", b"P5\n1 1\n255\n" + bytes([index]))
        for trial in range(8):
            name = f"race{trial}.j2k"
            if trial % 2:
                write(name, b"")
            words = [[PROGRAM, "encode", f"{index}.pgm", name] for index in range(6)]
            racers = [subprocess.Popen(each, stderr=subprocess.DEVNULL) for each in words]
            winners = [index for index, racer in enumerate(racers) if racer.wait() == 0]
            self.assertEqual(list(self.call(f"decode {name} - --format raw").stdout), winners)

    def test_a_verified_file_is_on_the_disk_before_it_has_its_name(self) -> None:
        if os.environ.get("GPUJ2K_SANITIZE"):
            self.skipTest("LeakSanitizer cannot run under strace")
        calls = "trace=fsync,rename,renameat2,link,linkat"
        words = [PROGRAM, "encode", "a.ppm", "safe.jp2", "--verify"]
        subprocess.run([self.tool("strace"), "-f", "-o", "log", "-e", calls, *words], check=True)
        lines = read("log").decode().splitlines()
        naming = next(index for index, line in enumerate(lines) if '"safe.jp2"' in line)
        self.assertIn("fsync", "".join(lines[:naming]))
        self.assertIn("fsync", "".join(lines[naming + 1 :]))


class Resuming(CommandTest):
    def test_only_a_whole_output_of_the_right_shape_is_skipped(self) -> None:
        write("in/a.ppm", noise_pnm(90, 70))
        write("other/a.ppm", noise_pnm(70, 90))
        self.call("encode in --out-dir in --format j2k")
        self.call("encode other --out-dir other --format j2k")
        for verb, source, form in [
            ("encode", "a.ppm", "jp2"),
            ("encode --ratio 5", "a.ppm", "jhc"),
            ("transcode", "a.j2k", "jph"),
            *[("decode", "a.j2k", form) for form in ["png", "tif", "ppm", "raw", "tif.gz", "pgx"]],
        ]:
            with self.subTest(verb=verb, form=form):
                words = f"{verb} in/{source} --out-dir out --format {form} --skip-existing"
                name = "out/a_2.pgx" if form == "pgx" else f"out/a.{form}"
                self.assertIn("1 done", self.said(words))
                self.assertIn("1 skipped", self.said(words))
                whole = read(name)
                self.call(f"{verb} other/{source} --out-dir out --format {form} --overwrite")
                turned = [] if form == "raw" else [read(name)]
                for spoilt in [whole[:-2], whole[: len(whole) // 2], b"finished", *turned]:
                    write(name, spoilt)
                    self.refused(words, "exists")
                    self.assertIn("1 done", self.said(f"{words} --overwrite"))
                    self.assertEqual(read(name), whole)

    def test_a_tiff_that_is_cut_in_its_metadata(self) -> None:
        self.call(f"decode {self.encode(noise(), options='--comment a-long-comment')} a.tif")
        write("a.tif", read("a.tif")[:-20])
        self.refused("decode in.jp2 a.tif --skip-existing", "exists")

    def test_a_verified_file_has_the_order_and_markers_asked_for(self) -> None:
        self.encode(noise(), options="--sop")
        for verb in ["encode", "transcode"]:
            for options in ["--order RPCL", "--plt", "--no-sop"]:
                self.call(f"{verb} in.jp2 out.jp2 --sop --overwrite")
                words = f"{verb} in.jp2 out.jp2 {options} --verify --skip-existing"
                self.refused(words, "exists")
                self.assertEqual(self.json_of(f"{words} --overwrite")["status"], "ok")
                self.assertEqual(self.json_of(words)["status"], "skipped")

    def test_a_lossy_file_is_no_lossless_one(self) -> None:
        write("a.ppm", noise().pnm())
        self.call("encode a.ppm --out-dir out --ratio 2 --wavelet 5/3")
        self.refused("encode a.ppm --out-dir out --skip-existing", "exists")


class Trees(CommandTest):
    def test_a_tree_is_mirrored(self) -> None:
        for name in ["in/a.ppm", "in/one/a.ppm", "in/one/deep er/b.v2.ppm", "in/two/a.ppm"]:
            write(name, noise().pnm())
        os.symlink("..", "in/one/up")
        for _ in range(2):  # the second time, the outputs lie among the inputs
            self.assertIn("4 done", self.said("encode in/ --recursive --out-dir in/out"))
        self.assertEqual(
            sorted(str(path.relative_to("in/out")) for path in Path("in/out").rglob("*.jp2")),
            ["a.jp2", "one/a.jp2", "one/deep er/b.v2.jp2", "two/a.jp2"],
        )

    def test_a_run_with_nothing_to_do_fails_and_says_what_it_passed_over(self) -> None:
        write("in/volume/a.ppm", noise().pnm())
        write("in/notes.txt", b"x")
        self.refused("encode in --out-dir out -q", "1 other files and 1 folders")
        self.refused("encode in --out-dir out", "in/volume: warning: passed over")
        self.refused("decode in --out-dir out --recursive", "in/volume/a.ppm: warning: passed over")
