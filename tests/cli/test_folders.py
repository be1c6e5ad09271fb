"""Many files in one run."""

import json
import os
import pty
import resource
import subprocess

from support import PROGRAM, CommandTest, noise, noise_pnm, read, write

PICTURES = {f"scan {i}.é": noise(8 + i, 30 - i, 1 + i % 2 * 2) for i in range(12)}


class Folders(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.names = [write(f"in/{stem}.pnm", each.pnm()) for stem, each in PICTURES.items()]

    def assert_all_in(self, folder: str, extension: str) -> None:
        self.assertEqual(sorted(os.listdir(folder)), sorted(f"{s}.{extension}" for s in PICTURES))
        self.call(f"decode {folder} --out-dir back --format pnm")
        for stem, picture in PICTURES.items():
            self.assertEqual(read(f"back/{stem}.pnm"), picture.pnm())

    def test_each_input_becomes_its_own_output(self) -> None:
        self.assertIn(
            "12 done, 0 skipped, 0 failed", self.said("encode --out-dir a/b", *self.names)
        )
        self.assert_all_in("a/b", "jp2")
        self.assertEqual(self.said("transcode a/b --ht --out-dir fast -q"), "")
        self.assert_all_in("fast", "jph")

    def test_devices_threads_and_memory_change_no_byte(self) -> None:
        self.call("encode in --out-dir plain --threads 1")
        self.call("encode in --out-dir shared --device 0,0 --threads 5 --verify --max-memory 64M")
        for name in os.listdir("plain"):
            self.assertEqual(read(f"shared/{name}"), read(f"plain/{name}"))

    def test_buffers_that_go_round_keep_files_of_any_size_apart(self) -> None:
        sides = [3, 700, 90, 1700, 400, 31, 600] * 3
        files = {f"{i}.ppm": noise_pnm(side, side + i) for i, side in enumerate(sides)}
        for name, data in files.items():
            write(f"mixed/{name}", data)
        for limit in ["none", "96M"]:
            self.call(f"encode mixed --out-dir {limit}/ht --ht --threads 4 --max-memory {limit}")
            self.call(f"decode {limit}/ht --out-dir {limit}/back --format ppm --max-memory {limit}")
            self.assertEqual({name: read(f"{limit}/back/{name}") for name in files}, files)

    def test_a_way_back_through_a_new_folder_replaces_no_input(self) -> None:
        self.call("encode in --out-dir coded")
        before = {name: read(f"coded/{name}") for name in os.listdir("coded")}
        words = "encode coded --out-dir new/../coded --overwrite --quality 20"
        self.assertIn("the same file as the input", self.said(words, status=2))
        self.assertEqual({name: read(f"coded/{name}") for name in before}, before)

    def test_files_are_spread_over_two_gpus(self) -> None:
        if len(self.json_of("devices")["cuda"]) < 2:
            self.skipTest("there is no second GPU")
        self.call("encode in --out-dir both --backend cuda --device 1,0")
        self.assert_all_in("both", "jp2")

    def test_a_bad_file_is_named_and_the_rest_are_done(self) -> None:
        write("in/scan 5.ppm", b"P6\n9 9\n255\n")
        write("in/Thumbs.db", b"not a picture")
        done = self.call("encode in absent.png --out-dir out --json", status=1)
        for text in [
            "in/scan 5.ppm: it is truncated",
            "absent.png",
            "Thumbs.db",
            "12 done, 0 skipped, 2 failed",
        ]:
            self.assertIn(text, done.stderr.decode())
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.assertEqual(len(lines), 14)
        self.assertEqual(
            {line["input"] for line in lines if "error" in line}, {"in/scan 5.ppm", "absent.png"}
        )
        self.assert_all_in("out", "jp2")

    def test_clashes_are_refused_before_any_work(self) -> None:
        write("other/scan 3.é.pgm.gz", b"x")
        self.refused(
            "encode in other --out-dir out", "would both become out/scan 3.é.jp2", status=2
        )
        self.call("encode in --out-dir out")
        self.refused("encode out --out-dir out --ratio 5", "same file", status=2)

    def test_a_run_resumes(self) -> None:
        self.call("encode --out-dir out", *self.names[:5])
        inodes = {name: os.stat(f"out/{name}").st_ino for name in os.listdir("out")}
        self.assertIn("7 done, 5 skipped", self.said("encode in --out-dir out --skip-existing"))
        self.assertEqual({name: os.stat(f"out/{name}").st_ino for name in inodes}, inodes)
        self.assert_all_in("out", "jp2")
        self.call("decode out --out-dir planes --format pgx")
        self.assertIn(
            "12 skipped", self.said("decode out --out-dir planes --format pgx --skip-existing")
        )

    def test_the_json_of_a_skipped_file(self) -> None:
        self.call(f"encode {write('a.ppm', noise().pnm())} --out-dir out")
        self.assertEqual(
            self.json_of("encode a.ppm --out-dir out --skip-existing"),
            {"input": "a.ppm", "output": "out/a.jp2", "status": "skipped", "warnings": []},
        )

    def test_lists_as_people_save_them(self) -> None:
        windows = "\r\n".join(self.names) + "\r\n"
        for index, data in enumerate(
            [
                "\n".join(self.names).encode(),
                windows.encode("utf-8-sig"),
                windows.encode("utf-16"),
                ("\n \n" + " \n\n".join(self.names) + "\n\t\n").encode(),
                "".join(f'"{name}"\r' for name in self.names).encode(),
                "".join(f"{name}\0" for name in self.names).encode(),
            ]
        ):
            self.call(
                f"encode --files-from {write('list', data)} --out-dir out{index} --format j2k"
            )
            self.assert_all_in(f"out{index}", "j2k")
        self.refused("encode --files-from - --out-dir none", "nothing to do", input=b"")

    def test_more_files_than_descriptors(self) -> None:
        for i in range(300):
            write(f"many/{i}.pgm", b"P5\n1 1\n255\n" + bytes([i % 256]))
        said = self.said(
            "encode many --out-dir out --backend cpu",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
        )
        self.assertIn("300 done", said)

    def test_only_a_terminal_is_shown_progress(self) -> None:
        screen, terminal = pty.openpty()
        self.call("encode in --out-dir out", stderr=terminal)
        self.assertRegex(os.read(screen, 4096), rb"\d+%  \d+/12 files, .* files/s, .* left")
        os.close(screen)
        os.close(terminal)
        self.assertNotIn("left", self.said("encode in --out-dir out"))

    def test_gnu_parallel_spreads_a_list(self) -> None:
        subprocess.run(
            [
                self.tool("parallel"),
                "--pipe",
                "-N",
                "5",
                PROGRAM,
                *"encode --files-from - --out-dir out -q".split(),
            ],
            input="\n".join(self.names).encode(),
            check=True,
        )
        self.assert_all_in("out", "jp2")
