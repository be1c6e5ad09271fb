"""Whatever goes wrong, the error is clear and no file is spoilt."""

import contextlib
import os
import resource
import signal
import struct
import subprocess
import time

from support import PROGRAM, CommandTest, noise, noise_pnm, read, scene, write


def small_disk() -> None:
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def has_output_open(process: int) -> bool:
    with contextlib.suppress(OSError):
        folder = f"/proc/{process}/fd"
        return any("/out/" in os.readlink(f"{folder}/{name}") for name in os.listdir(folder))
    return False


class Faults(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        write("in.ppm", noise().pnm())
        self.encode(noise())

    def test_a_full_disk_spoils_no_existing_file(self) -> None:
        outputs = ["encode in.ppm old.jp2", "transcode in.jp2 old.jph"]
        for words in outputs + [
            f"decode in.jp2 old.{form}" for form in ["ppm", "png", "tif", "raw.gz"]
        ]:
            name = write(words.split()[-1], b"precious")
            self.refused(words, "File too large", preexec_fn=small_disk)
            self.assertEqual(read(name), b"precious")
        self.refused("decode in.jp2 /dev/full --format ppm", "No space left")
        self.refused("encode in.ppm absent/out.jp2", "cannot create absent/out.jp2")

    def test_a_closed_pipe(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.refused("decode in.jp2 - --format png", "closed the pipe", stdout=writer)
        self.refused("encode in.ppm - --format jp2", "closed the pipe", stdout=writer)
        self.refused("info in.jp2", "standard output", stdout=writer)
        os.close(writer)

    def test_output_that_names_the_input(self) -> None:
        before = read("in.jp2")
        os.symlink("in.jp2", "soft.jp2")
        os.link("in.jp2", "hard.jp2")
        for name in ["in.jp2", "./in.jp2", "soft.jp2", "hard.jp2"]:
            self.refused(f"encode in.jp2 {name} --ratio 5", "same file", status=2)
        self.assertEqual(read("in.jp2"), before)

    def test_a_replaced_file_keeps_its_links_and_permissions(self) -> None:
        os.chmod(write("private.ppm", b"old"), 0o600)
        os.symlink("private.ppm", "link.ppm")
        self.call("decode in.jp2 link.ppm")
        self.assertEqual(read("private.ppm"), noise().pnm())
        self.assertEqual(os.stat("private.ppm").st_mode & 0o777, 0o600)

    def test_signals_in_mid_write(self) -> None:
        write("big.ppm", noise_pnm(2048, 2048))
        write("out/big.jp2", b"precious")
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]:
            words = "encode big.ppm out/big.jp2 --backend cpu --threads 1".split()
            with subprocess.Popen(
                [PROGRAM, *words],
                stderr=subprocess.PIPE,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                while process.poll() is None and not has_output_open(process.pid):
                    time.sleep(0.001)
                process.send_signal(number)
                said = process.communicate()[1]
            self.assertEqual(process.returncode, -number)
            self.assertEqual(read("out/big.jp2"), b"precious")
            if number != signal.SIGKILL:
                self.assertIn(b"interrupted", said)
                self.assertEqual(os.listdir("out"), ["big.jp2"])

    def test_a_refusal_names_the_flag_that_lifts_it(self) -> None:
        self.encode(scene(), options="--block 4x4")
        write("boxed.jp2", read("in.jp2") + struct.pack(">I4s5000x", 5008, b"xml "))
        for words, flag in [
            ("decode in.jp2 out.ppm", "--max-samples"),
            ("encode in.ppm out.jp2", "--max-samples"),
            ("decode in.jp2 out.ppm", "--max-work-items"),
            ("decode in.jp2 out.ppm", "--max-memory"),
            ("decode in.jp2 out.raw", "--max-memory"),
            ("encode in.ppm out.jp2", "--max-memory"),
            ("decode boxed.jp2 out.ppm", "--max-metadata"),
        ]:
            self.refused(f"{words} {flag} 1000", flag)
            self.call(f"{words} {flag} none")
            os.remove(words.split()[-1])

    def test_a_tiny_file_that_claims_a_vast_image(self) -> None:
        stream = bytearray(read(self.encode(noise(1, 1), "in.j2k")))
        for place in [8, 12, 24, 28]:  # the sizes of the image and of its tile
            struct.pack_into(">I", stream, place, 40000)
        for form in ["tif", "raw"]:
            self.refused(
                f"decode {write('vast.j2k', bytes(stream))} out.{form}", "--max-", timeout=20
            )
