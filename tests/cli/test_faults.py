"""Whatever goes wrong, the error is clear and no file is spoilt."""

import contextlib
import fcntl
import functools
import itertools
import os
import re
import resource
import signal
import struct
import subprocess
import time

from saved_forms import BYTE, png, png_chunk, tiff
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
            self.refused(f"{words} --overwrite", "File too large", preexec_fn=small_disk)
            self.assertEqual(read(name), b"precious")
        self.refused("decode in.jp2 /dev/full --format ppm", "No space left")
        self.refused("encode in.ppm absent/out.jp2", "cannot create absent/out.jp2")

    def test_a_missing_or_full_scratch_folder_is_named(self) -> None:
        os.mkdir("small")
        for folder, cause in [("absent", "No such file or directory"), ("small", "File too large")]:
            for words in [
                "decode in.jp2 out.tif.gz",
                "decode in.jp2 out.ppm.gz",
                "decode in.jp2 - --format tif",
                "encode - out.jp2 --max-memory 1M",
            ]:
                self.refused(
                    words,
                    f"scratch file in {folder}: {cause}; TMPDIR",
                    env={**os.environ, "TMPDIR": folder},
                    preexec_fn=small_disk,
                    input=noise_pnm(300, 300),
                )

    def test_a_closed_pipe(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.refused("decode in.jp2 - --format png", "closed the pipe", stdout=writer)
        self.refused("encode in.ppm - --format jp2", "closed the pipe", stdout=writer)
        self.refused("info in.jp2", "standard output", stdout=writer)
        os.close(writer)

    def test_an_input_that_is_cut_while_it_is_read(self) -> None:
        self.call(f"encode {write('tall.ppm', noise_pnm(300, 3600))} tall.jph")
        words = "decode tall.jph - --format ppm --max-memory 12M --backend cpu --threads 1"
        with subprocess.Popen(
            [PROGRAM, *words.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            assert process.stdout
            process.stdout.read(1000)  # the rest of the first strip is held up in the pipe
            os.truncate("tall.jph", 0)
            self.assertIn(b"was cut meanwhile", process.communicate()[1])
        self.assertEqual(process.returncode, 1)

    def assert_ends_for_lost_input(self, process: subprocess.Popen[bytes]) -> None:
        process.send_signal(signal.SIGBUS)
        try:
            self.assertIn(b"was cut meanwhile", process.communicate(timeout=60)[1])
        finally:
            process.kill()
        self.assertEqual(process.returncode, 1)

    def test_a_lost_input_leaves_no_temporary_file(self) -> None:
        os.mkdir("out")
        os.mkfifo("out/set_1.pgx")  # holds the set up while its first file has a temporary name
        words = "decode in.jp2 out/set.pgx".split()
        with subprocess.Popen([PROGRAM, *words], stderr=subprocess.PIPE) as process:
            while process.poll() is None and len(os.listdir("out")) == 1:
                time.sleep(0.001)
            self.assert_ends_for_lost_input(process)
        self.assertEqual(os.listdir("out"), ["set_1.pgx"])

    def test_a_signal_that_comes_while_a_file_is_named(self) -> None:
        """The kernel sends it as the name appears, when the list of such names is locked."""
        os.mkdir("out")
        os.mkfifo("out/set_1.pgx")
        folder = os.open("out", os.O_RDONLY)
        self.addCleanup(os.close, folder)
        try:
            fcntl.fcntl(folder, fcntl.F_NOTIFY, 0)
        except OSError:
            self.skipTest("this kernel does not report changes of folders by signals")

        def signal_on_creation(number: int) -> None:
            fcntl.fcntl(folder, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(folder, fcntl.F_SETSIG, number)
            fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_CREATE)

        for number, status in [(signal.SIGBUS, 1), (signal.SIGTERM, -signal.SIGTERM)]:
            done = subprocess.run(
                [PROGRAM, "decode", "in.jp2", "out/set.pgx"],
                capture_output=True,
                timeout=60,
                pass_fds=[folder],
                preexec_fn=functools.partial(signal_on_creation, number),
            )
            self.assertEqual((done.returncode, os.listdir("out")), (status, ["set_1.pgx"]))

    def test_a_lost_input_ends_commands_that_write_no_image(self) -> None:
        os.mkfifo("slow")
        for words in ["info slow", "compare slow in.ppm"]:
            with subprocess.Popen([PROGRAM, *words.split()], stderr=subprocess.PIPE) as process:
                with open("slow", "wb"):
                    self.assert_ends_for_lost_input(process)

    def write_files_with_small_and_large_strips(self) -> tuple[str, str]:
        """The words that decode each in several strips: under 1 MiB, and of about 3 MB."""
        self.call(f"encode {write('tall.ppm', noise_pnm(300, 3600))} tall.jph")
        self.call(f"encode {write('deep.ppm', noise_pnm(1000, 1600, 16))} deep.jph")
        return (
            "decode tall.jph --backend cpu --max-memory 12M",
            "decode deep.jph --backend cpu --max-memory 32M",
        )

    def test_many_threads_fit_wherever_one_does(self) -> None:
        """Near the least limit, a strip of middling size fits and the smallest does not."""
        self.call(f"encode {write('wide.ppm', noise_pnm(1200, 900))} wide.jph")
        limits, fitted = range(3400, 5000, 100), 0
        for limit in limits:
            words = f"decode wide.jph out.tif --overwrite --backend cpu --max-memory {limit}K"
            alone = subprocess.run([PROGRAM, *words.split(), "--threads=1"], capture_output=True)
            if alone.returncode == 0:
                fitted += 1
                for _ in range(3):
                    self.call(f"{words} --threads 64")
        self.assertTrue(0 < fitted < len(limits), fitted)

    def test_a_disk_that_fills_while_strips_are_written(self) -> None:
        small, large = self.write_files_with_small_and_large_strips()
        for words, rooms in {  # in the first strip, a later one and the last
            small: [1000, 2000000, 3200000],
            large: [1000, 5000000, 9500000],
        }.items():
            for room, form in itertools.product(rooms, ["ppm", "png", "tif"]):
                limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
                self.refused(f"{words} out.{form}", "File too large", preexec_fn=limit)

    def count_threads_that_write_rows(self, words: str) -> int:
        tracer = [self.tool("strace"), "-f", "-y", "-s0", "-e", "trace=write", "-o", "trace"]
        if subprocess.run([*tracer, "true"], check=False).returncode:
            self.skipTest("tracing is not allowed here")
        untraceable = {"LSAN_OPTIONS": "detect_leaks=0"}
        command = [*tracer, PROGRAM, *words.split(), "out.ppm", "--overwrite"]
        subprocess.run(command, check=True, env={**os.environ, **untraceable})
        here = re.escape(os.getcwdb())  # a build for coverage also writes its counts, elsewhere
        rows = rb"^(\d+) +write\(\d+<" + here + rb"/.*, \d{4,}\b"
        return len(set(re.findall(rows, read("trace"), re.MULTILINE)))

    def test_only_large_strips_are_written_by_threads_of_their_own(self) -> None:
        small, large = self.write_files_with_small_and_large_strips()
        self.assertEqual(self.count_threads_that_write_rows(small), 1)
        self.assertGreater(self.count_threads_that_write_rows(large), 2)

    def test_output_that_names_the_input(self) -> None:
        before = read("in.jp2")
        os.symlink("in.jp2", "soft.jp2")
        os.link("in.jp2", "hard.jp2")
        for name in ["in.jp2", "./in.jp2", "soft.jp2", "hard.jp2"]:
            self.refused(f"encode in.jp2 {name} --ratio 5", "same file", status=2)
        self.assertEqual(read("in.jp2"), before)

    def test_output_that_names_a_part_of_a_pgx_input(self) -> None:
        self.call("decode in.jp2 set.pgx")
        for name in ["set_0.pgx", "./set_2.pgx", "set.pgx"]:
            self.refused(f"compare in.ppm set.pgx --map {name}", "same file", status=2)
            self.refused(f"encode set.pgx {name} --format j2k", "same file", status=2)
        self.assertTrue(self.json_of("compare in.ppm set.pgx")["identical"])

    def test_pgx_output_with_a_part_that_names_an_input(self) -> None:
        before = read("in.jp2")
        os.symlink("in.jp2", "link_1.pgx")
        for words in [
            f"{write('a_0.pgx', before)} a.pgx",
            f"{write('sub/b_2.pgx', before)} sub/b.pgx",
            f"{write('c_1.bin', before)} c.bin --format pgx",
            f"in.jp2 {write('out/in_1.pgx', before)} --out-dir out --format pgx",
            "in.jp2 link.pgx",
        ]:
            self.refused(f"decode {words}", "same file", status=2)
        self.call("decode a_0.pgx other.pgx")

    def test_output_that_names_the_list_of_inputs(self) -> None:
        for name, form in [("out/in.ppm", "ppm"), ("out/in_1.pgx", "pgx")]:
            words = f"decode --files-from {write(name, b'in.jp2')} --out-dir out --format {form}"
            self.refused(words, "same file", status=2)
            self.assertEqual(read(name), b"in.jp2")

    def test_a_replaced_file_keeps_its_links_and_permissions(self) -> None:
        os.chmod(write("private.ppm", b"old"), 0o600)
        os.symlink("private.ppm", "link.ppm")
        self.call("decode in.jp2 link.ppm --overwrite")
        self.assertEqual(read("private.ppm"), noise().pnm())
        self.assertEqual(os.stat("private.ppm").st_mode & 0o777, 0o600)

    def test_signals_in_mid_write(self) -> None:
        write("big.ppm", noise_pnm(2048, 2048))
        write("out/big.jp2", b"precious")
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]:
            words = "encode big.ppm out/big.jp2 --overwrite --backend cpu --threads 1".split()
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

    def test_the_limit_on_samples_holds_for_every_format(self) -> None:
        samples = len(noise().samples)
        for name in ["in.ppm", "in.png", "in.tif", "in.pgx", "in.raw"]:
            self.call(f"decode in.jp2 {name}")
            layout = "--raw 37x21x3:u8" if name == "in.raw" else ""
            for words in [f"compare {name} {name} {layout}", f"encode {name} out.jp2 {layout}"]:
                self.refused(f"{words} --max-samples {samples - 1}", "--max-samples")
                self.call(f"{words} --max-samples {samples}")

    def test_the_limit_on_metadata_holds_for_every_format(self) -> None:
        text = png_chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + b"x" * 5000)
        for name in [
            write("in.tif", tiff(noise(), {700: (BYTE, b"x" * 5000)})),
            write("early.png", png(noise(), before=text)),
            write("late.png", png(noise(), after=text)),
            write("boxed.jp2", read("in.jp2") + struct.pack(">I4s5000x", 5008, b"xml ")),
        ]:
            for words in [f"compare {name} in.ppm", f"encode {name} {name}.jp2"]:
                self.refused(f"{words} --max-metadata 4999", "--max-metadata")
                self.call(f"{words} --max-metadata 6000")
        self.refused("info boxed.jp2 --max-metadata 4999", "--max-metadata")

    def test_a_tiny_file_that_claims_a_vast_image(self) -> None:
        stream = bytearray(read(self.encode(noise(1, 1), "in.j2k")))
        for place in [8, 12, 24, 28]:  # the sizes of the image and of its tile
            struct.pack_into(">I", stream, place, 40000)
        for form in ["tif", "raw"]:
            self.refused(
                f"decode {write('vast.j2k', bytes(stream))} out.{form}", "--max-", timeout=20
            )
