"""The command line itself, the help, and the manual's agreement with them."""

import os
import re
import subprocess

from support import PROGRAM, REPOSITORY, CommandTest, noise, read, write

COMMANDS = ["encode", "decode", "transcode", "check", "info", "compare", "devices"]


class Usage(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        write("in.ppm", noise().pnm())

    def test_every_spelling_gives_the_same_file(self) -> None:
        self.call("encode in.ppm plain.j2k --levels 2")
        for words in [
            "encode --levels=2 in.ppm out.J2K",
            "encode -i in.ppm --levels 2 -o out.J2K",
            "encode -o out.J2K in.ppm --levels 2",
            "encode -i in.ppm out.J2K --levels 2",
            "--levels 2 -q encode -- in.ppm out.J2K",
        ]:
            self.call(words)
            self.assertEqual(read("out.J2K"), read("plain.j2k"), words)
            os.remove("out.J2K")
        piped = self.call("encode - - --format j2c --levels 2", input=read("in.ppm"))
        self.assertEqual((piped.stdout, piped.stderr), (read("plain.j2k"), b""))

    def test_wrong_usage_names_the_cause(self) -> None:
        for words, cause in {
            "": "name a command",
            "squash in.ppm": 'unknown command "squash"',
            "encode in.ppm": "an input and an output",
            "encode in.ppm in.ppm out.jp2": "--out-dir",
            "encode in.ppm out": "--format",
            "encode in.ppm out.png": "jp2, jph",
            "decode in.jp2 out.gif": "png, tif",
            "encode in.ppm - --format j2k --json": "standard output",
            "encode in.ppm out.jp2 --ht": ".jph",
            "encode in.ppm out.jph --classic": ".jp2",
            "encode in.ppm out.jph --preset dicom-ht": "bare",
            "encode in.ppm out.jph --preset archive": "give --layers 1",
            "encode in.ppm out.jph --ht-sets": "several layers",
            "transcode in.jp2 out.j2k": "--ht or --classic",
            "transcode in.jp2 out.j2k --ht --classic": "only one",
            "encode in.ppm out.jp2 --bogus": "unknown option --bogus",
            "encode in.ppm out.jp2 --reduce 1": "an option of decode",
            "encode in.ppm out.jp2 --ratio": "needs a value",
            "encode in.ppm out.jp2 --plt=1": "takes no value",
            "encode in.ppm out.jp2 -threads 2": "two dashes",
            "encode in.ppm out.jp2 --ratio 10 --bytes 500": "only one",
            "encode in.ppm out.jp2 --ratio 10 --quality 50": "only one",
            "encode in.ppm out.jp2 --psnr 40 --max-error 2": "only one",
            "encode in.ppm out.jp2 --max-error 0 --quality 50": "only one",
            "encode in.ppm out.jp2 --preset bl --max-error 0": "5/3",
            "encode in.ppm out.jhc --preset dicom-ht --max-error 1": "lossless transfer syntax",
            "encode in.ppm out.jp2 --ratio 20,10 --layers 3": "3 layers",
            "encode in.ppm out.jp2 --fps 48": "cinema",
            "decode in.jp2 out.png --tiff lzw": "TIFF output",
            "decode in.jp2 out.png --filter nearest": "need --resize",
            "decode in.jp2 out.png --resize x": "--resize takes",
            "decode in.jp2 out.png --resize 800": "--resize takes",
            "compare in.ppm": "two images",
        }.items():
            self.refused(words, cause, status=2)

    def test_bad_values_are_refused(self) -> None:
        for option, values in {
            "--ratio": "0 0.5 -3 nan inf 10,40 10, ten 1e999",
            "--bytes": "0 5,4 10Q",
            "--psnr": "40,30",
            "--max-error": "-1 1.5 4294967296",
            "--effort": "0 4",
            "--tune": "ssim",
            "--quality": "0 101 5.5",
            "--levels": "33 -1 4294967296",
            "--block": "2x2 128x64 48x48 64x",
            "--precincts": "100x100 65536x2 64x64,",
            "--tile": "0x0 x5",
            "--order": "LRC",
            "--block-style": "bypass,fast",
            "--raw": "5x5 5x5x1:f24",
            "--preset": "web",
            "--backend": "tpu",
            "--device": "0,a",
            "--threads": "0",
            "--max-memory": "lots",
        }.items():
            for value in values.split():
                self.refused(f"encode in.ppm out.jp2 {option} {value}", f"{option} takes", status=2)
        for value in ["1,2,3", "0,0,0,5", "-1,0,5,5"]:
            self.refused(f"decode in.jp2 out.png --region {value}", "--region takes", status=2)

    def test_other_tools_flags_get_hints(self) -> None:
        for words, ours in {
            "encode -r 20": "--ratio",
            "encode -t 64,64": "--tile",
            "encode -n 4": "--levels",
            "encode -I": "--wavelet 9/7",
            "encode -q 40": "--psnr",
            "encode -SOP": "--sop",
            "decode -r 2": "--reduce",
            "decode -d 0,0,5,5": "--region",
        }.items():
            self.refused(f"{words} -i in.ppm -o out.jp2", ours, status=2)

    def test_backend_comes_from_the_environment_unless_given(self) -> None:
        no_gpu = {**os.environ, "GPUJ2K_BACKEND": "cuda"}
        self.refused("encode in.ppm out.jp2 --device 999", "CUDA", env=no_gpu)
        self.assertIn("cpu", self.said("encode in.ppm out.jp2 -v --backend cpu", env=no_gpu))
        self.refused("devices", "GPUJ2K_BACKEND", status=2, env={**no_gpu, "GPUJ2K_BACKEND": "x"})

    def test_version_and_devices(self) -> None:
        self.assertRegex(self.call("--version").stdout, rb"^gpuj2k \d+\.\d+\.\d+\n$")
        self.assertIn(b"cpu: 3 threads", self.call("devices --threads 3").stdout)
        devices = self.json_of("devices --threads 3")
        self.assertEqual(devices["cpu"]["threads"], 3)
        self.assertTrue(devices["cuda"] or devices["cuda_error"])

    def test_the_manuals_have_exactly_the_options_of_the_help(self) -> None:
        helps = "".join(self.call(f"{command} --help").stdout.decode() for command in COMMANDS)
        options = set(re.findall(r"^  (?:-., )?(--[a-z-]+)", helps, re.MULTILINE))
        self.assertGreater(len(options), 50)
        for name in ["docs/command.md", "cli/gpuj2k.1"]:
            text = (REPOSITORY / name).read_text(encoding="utf-8").replace("\\-", "-")
            self.assertEqual(set(re.findall(r"(?<![a-z-])--[a-z][a-z-]*", text)), options, name)

    def test_bash_completion(self) -> None:
        for line, expected in {
            "tr": "transcode",
            "decode --re": "--recursive --reduce --region --resize",
            "encode --order R": "RLCP RPCL",
            "encode --block-style se": "segsym",
            "encode --preset c": "cinema2k cinema4k",
            "encode --tile 1": "",
        }.items():
            script = (
                'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                '_gpuj2k "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"'
            )
            completion = str(REPOSITORY / "cli/completion/gpuj2k.bash")
            offered = subprocess.check_output(
                ["bash", "-c", script, completion, PROGRAM, *line.split()]
            )
            self.assertEqual(offered.decode().strip(), expected)
