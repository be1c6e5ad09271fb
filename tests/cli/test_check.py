"""check, the libraries' presets, a user's own, and transcode --verify, beside jpylyzer."""

import contextlib
import io
import json
import os
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Any

from peers import PeerTest, colours, module, numpy, pillow, shown, terrain, tifffile
from support import noise_pnm, read, write

jpylyzer = module("jpylyzer.jpylyzer")
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'


def write_master(name: str, samples: Any) -> str:
    tifffile.imwrite(name, samples, resolution=(300, 300), extratags=[(700, "B", len(XMP), XMP)])
    return name


def is_valid_to_jpylyzer(name: str) -> bool:
    with contextlib.redirect_stderr(io.StringIO()):
        return bool(jpylyzer.checkOneFile(name).findtext("isValid") == "True")


class CheckTest(PeerTest):
    def verdicts(self, words: str, status: int = 1) -> dict[str, Any]:
        lines = self.call(f"check {words} --json", status=status).stdout.splitlines()
        return {each["file"]: each for each in map(json.loads, lines)}

    def deviations(self, name: str, options: str) -> list[str]:
        found: list[str] = self.verdicts(f"{name} {options}")[name]["deviations"]
        return found

    def properties(self, name: str, *paths: str) -> list[str]:
        root = ET.fromstring(subprocess.check_output([self.tool("jpylyzer"), name]))
        self.assertEqual(root.findtext(".//{*}isValid"), "True")
        return [" ".join(e.text or "" for e in root.iterfind(f".//{{*}}{path}")) for path in paths]


class Verdicts(CheckTest):
    def test_a_tree_and_its_exit_status(self) -> None:
        pillow.fromarray(terrain(bands=4)).save("in.png")
        for name in ["tree/a.jp2", "tree/deep/b.jph", "tree/deep/c.j2k", "tree/d.jhc"]:
            write(name, b"")
            self.call(f"encode in.png {name} --tile 32 --plt --tlm")
        found = self.verdicts("tree --recursive", status=0)
        self.assertEqual([(v["sound"], v["valid"]) for v in found.values()], [(True, True)] * 4)
        self.assertEqual(self.call("check tree/a.jp2").stdout, b"tree/a.jp2: ok\n")
        write("tree/cut.jp2", read("tree/a.jp2")[:-300])
        write("tree/empty.jp2", b"")
        write("tree/bare.jp2", read("tree/deep/c.j2k"))
        found = self.verdicts("tree tree/absent.jp2")
        self.assertEqual(
            {Path(name).stem: (v["status"], v["sound"], v["valid"]) for name, v in found.items()},
            {
                "a": ("ok", True, True),
                "d": ("ok", True, True),
                "cut": ("failed", False, False),
                "empty": ("failed", False, False),
                "bare": ("failed", True, False),
                "absent": ("failed", None, None),
            },
        )
        self.assertIn(
            b"not checked: ", self.call("check tree/a.jp2 --max-samples 9", status=1).stdout
        )
        self.assertNotIn(b"a.jp2", self.call("check tree -q", status=1).stdout)

    def test_damage_within_a_block_that_no_validator_sees(self) -> None:
        write("in.ppm", noise_pnm(128, 128))
        self.call("encode in.ppm in.jp2 --block-style segsym")
        data = bytearray(read("in.jp2"))
        data[-3000:-2990] = bytes(10)
        self.assertTrue(is_valid_to_jpylyzer(write("bad.jp2", bytes(data))))
        for options in ["", "--backend cpu --threads 1"]:
            self.assertIs(self.verdicts(f"bad.jp2 {options}")["bad.jp2"]["sound"], False)

    def test_no_changed_header_byte_passes_that_jpylyzer_fails(self) -> None:
        image = pillow.fromarray(terrain(8, 8) // 64, "P")
        image.putpalette(bytes(range(12)))
        image.save("palette.png", dpi=(300, 300))
        profile = colours.ImageCmsProfile(colours.createProfile("sRGB")).tobytes()
        pillow.fromarray(terrain(8, 8, bands=4)).save("alpha.png", icc_profile=profile)
        write("a.xml", b"<a/>")
        for name, options in {
            "palette": "--xml a.xml --comment Hi",
            "alpha": "--tile 4x8 --tlm",
        }.items():
            self.call(f"encode {name}.png {name}.jp2 --levels 1 --backend cpu {options}")
            data = read(f"{name}.jp2")
            tags = data.find(profile) + 16 if profile in data else len(data)
            # jpylyzer 2.1 fails the broadcast profiles' Rsiz, and a TNsot of 0, which are legal.
            disputed = {data.index(b"\xff\x51") + 4, data.index(b"\xff\x90") + 11}
            for at in set(range(data.index(b"\xff\x93") + 2)) - disputed:
                for bit in [] if tags <= at < tags + len(profile) - 16 else [0x01, 0x80]:
                    write(
                        f"changed/{name}-{at}-{bit}.jp2",
                        data[:at] + bytes([data[at] ^ bit]) + data[at + 1 :],
                    )
        found = self.verdicts("changed --backend cpu --max-samples 1M")
        passed = [name for name, verdict in found.items() if verdict["status"] == "ok"]
        self.assertTrue(100 < len(passed) < len(found) / 2, (len(passed), len(found)))
        self.assertEqual([name for name in passed if not is_valid_to_jpylyzer(name)], [])

    def test_the_public_files(self) -> None:
        folder = os.environ.get("GPUJ2K_TEST_DATA") or self.skipTest("GPUJ2K_TEST_DATA is not set")
        names = [
            str(name)
            for part in ["conformance", "field"]
            for name in Path(folder, part).rglob("*.jp2")
        ]
        found = self.verdicts(f"--backend cpu {' '.join(names)}")
        self.assertGreater(len(found), 10)
        differ = [
            Path(name).name for name in names if found[name]["valid"] != is_valid_to_jpylyzer(name)
        ]
        self.assertEqual(differ, ["file5.jp2"])  # which is JPX


class Presets(CheckTest):
    def test_the_published_ones_as_jpylyzer_reads_them(self) -> None:
        fields = [
            "order",
            "levels",
            "layers",
            "transformation",
            "codingBypass",
            "segmentationSymbols",
            "sop",
            "xTsiz",
            "precinctSizeX",
        ]
        kb = "RPCL|5|{}|{}|no|yes|yes|1024|128 128 128 128 256 256"
        write_master("in.tif", terrain(300, 1100))
        for preset, expected in {
            "ndnp": "RLCP|6|25|9-7 irreversible|yes|no|no|1024|" + " ".join(["32768"] * 7),
            "bl": "RPCL|6|12|9-7 irreversible|yes|no|no|1100|128 128 128 128 128 256 256",
            "kb-master": kb.format(11, "5-3 reversible"),
            "kb-access": kb.format(8, "9-7 irreversible"),
        }.items():
            self.assertEqual(
                self.said(f"encode in.tif {preset}.jp2 --preset {preset} --verify"), ""
            )
            self.assertEqual("|".join(self.properties(f"{preset}.jp2", *fields)), expected)
            self.call(f"check {preset}.jp2 --preset {preset}")
        for preset, ratio in {"ndnp": 8, "kb-access": 20}.items():
            self.assertAlmostEqual(
                330000 / os.path.getsize(f"{preset}.jp2"), ratio, delta=ratio / 50
            )
        self.assertEqual(self.call("info kb-master.jp2 --box xml").stdout, XMP)
        self.assertTrue(self.json_of("compare in.tif kb-master.jp2")["identical"])
        found = self.deviations("kb-master.jp2", "--preset kb-access")
        self.assertEqual([line.split(":")[0] for line in found], ["wavelet", "layers", "ratio"])

    def test_what_a_preset_needs_of_its_input(self) -> None:
        pillow.fromarray(terrain(bands=3)).save("in.png")
        self.refused("encode in.png out.jp2 --preset ndnp", "not one grey channel")
        self.refused("encode in.png out.jp2 --preset kb-master", "no capture resolution")
        self.call("encode in.png out.jp2 --preset kb-master --require none")
        self.assertEqual(
            self.deviations("out.jp2", "--preset kb-master"),
            ["it has no capture resolution", "it has no XML box"],
        )
        self.call("check out.jp2 --preset kb-master --require jp2,rgb,8-bit,mct")

    def test_each_preset_passes_its_own_files_and_no_others(self) -> None:
        write("in.ppm", noise_pnm(96, 64, 12))
        names = {
            "archive": "a.jp2",
            "geo": "g.jph",
            "dicom-ht": "d.jhc",
            "cinema2k": "2.j2c",
            "cinema4k": "4.j2c",
        }
        for preset, name in names.items():
            self.call(f"encode in.ppm {name} --preset {preset}")
        for preset, name in names.items():
            found = self.verdicts(f"{' '.join(names.values())} --preset {preset}")
            self.assertEqual([each for each in found if found[each]["meets_profile"]], [name])

    def test_each_option_is_compared(self) -> None:
        write("in.ppm", noise_pnm(96, 64))
        self.call("encode in.ppm in.jp2 --tile 32 --sop --wavelet 5/3 --ratio 2")
        self.call("check in.jp2 --tile 32 --order LRCP --precincts none --ratio 2 --no-eph --mct")
        for options, expected in {
            "--tile none": "tiles: 6, not 1",
            "--tile 64x32": "tile: 32x32, not 64x32",
            "--order RPCL": "order: LRCP, not RPCL",
            "--layers 2": "layers: 1, not 2",
            "--block 32x32": "block: 64x64, not 32x32",
            "--block-style bypass": "bypass: no, not yes",
            "--precincts 128": "precincts: none, not 128x128, at reduction 0",
            "--tile-parts R": "tile-parts: none, not R",
            "--guard-bits 1": "guard bits: 2, not 1",
            "--no-sop": "SOP: yes, not no",
            "--ht": "HTJ2K: no, not yes",
            "--no-mct": "it has a colour transform",
            "--bytes 900": f"it has {os.path.getsize('in.jp2')} bytes, over the cap of 900",
            "--comment Ours": 'it lacks the comment "Ours"',
            "--require icc": "it has no ICC profile",
            f"--preset {write('lossless.preset', b'sop')}": "it is not lossless",
        }.items():
            self.assertEqual(self.deviations("in.jp2", options), [expected])

    def test_a_promise_that_takes_the_source_is_said_to_be_unchecked(self) -> None:
        write("in.ppm", noise_pnm(32, 24))
        self.call("encode in.ppm in.jp2 --max-error 9")
        for options, warnings in {
            "--max-error 2": ["its largest error is not checked; compare it with its source"],
            "--psnr 60": ["its PSNR is not checked; compare it with its source"],
            "--quality 50": [],
        }.items():
            self.assertEqual(self.verdicts(f"in.jp2 {options}", 0)["in.jp2"]["warnings"], warnings)

    def test_a_largest_error_that_leaves_no_room_for_loss(self) -> None:
        heights = numpy.arange(24 * 32, dtype=numpy.uint8).reshape(24, 32)
        tifffile.imwrite("in.tif", heights, extratags=[(42113, "s", 0, "0")])
        write("near.preset", b"max-error 1")
        self.call("encode in.tif out.jp2 --preset near.preset")
        self.assertEqual(self.json_of("info out.jp2")["wavelet"], "5/3")
        self.call("check out.jp2 --preset near.preset")

    def test_a_part_1_preset_is_adapted_to_ht_as_the_messages_say(self) -> None:
        write("in.ppm", noise_pnm(32, 24))
        options = "--preset archive"
        for advice in ["--layers 6", "--block-style none"]:
            self.refused(f"encode in.ppm out.jph {options}", advice, status=2)
            options += f" {advice}"
        self.call(f"encode in.ppm out.jph {options}")
        self.call(f"check out.jph --ht {options}")

    def test_a_users_file_however_it_was_saved(self) -> None:
        write("in.ppm", noise_pnm(96, 64))
        self.call(
            "encode in.ppm expected.jp2 --preset geo --ratio 9,3 --no-tlm --comment", "Böse # 1"
        )
        text = '# Ours\npreset geo\n\n--ratio 9,3\n  no-tlm \ncomment = "Böse # 1"'
        for encoding, ending in [
            ("utf-8", "\n"),
            ("utf-8-sig", "\r\n"),
            ("utf-16", "\r\n"),
            ("utf-8", "\r"),
        ]:
            write("our.preset", text.replace("\n", ending).encode(encoding))
            self.call("encode in.ppm out.jp2 --preset our.preset --overwrite")
            self.assertEqual(read("out.jp2"), read("expected.jp2"))
            self.call("check out.jp2 --preset our.preset")
        for options, layers in {"--quality 50": 1, "--bytes 5000": 1, "--layers 4": 4}.items():
            self.call(f"encode in.ppm out.jp2 --preset our.preset --overwrite {options}")
            self.assertEqual(self.json_of("info out.jp2")["layers"], layers)
        for line, cause in {
            "overwrite": "no option that a preset can hold",
            "# only this": "holds no option",
            "tile": "needs a value",
            "--sop --eph": "one option to a line",
            "\nlevels many": "line 2 of bad.preset",
            "preset bad.preset": "built in",
        }.items():
            write("bad.preset", line.encode())
            self.refused("encode in.ppm new.jp2 --preset bad.preset", cause, status=2)
        self.refused("check out.jp2 --preset absent.preset", "cannot be opened", status=2)

    def test_a_rate_that_is_a_fraction(self) -> None:
        write("in.ppm", noise_pnm(512, 400, 12))
        self.call("encode in.ppm out.j2c --preset cinema2k --fps 60000/1001 --backend cpu")
        cap = 250_000_000 // 8 * 1001 // 60000
        self.assertTrue(cap * 0.99 < os.path.getsize("out.j2c") <= cap)
        self.call("check out.j2c --preset cinema2k --fps 60000/1001 --backend cpu")
        self.call("encode in.ppm slow.j2c --preset cinema2k --fps 24000/1001 --backend cpu")
        [found] = self.deviations("slow.j2c", "--preset cinema2k --fps 60000/1001 --backend cpu")
        self.assertIn(f"over the cap of {cap}", found)
        for rate in ["24/0", "1/2", "24/", "fast"]:
            self.refused(
                f"encode in.ppm bad.j2c --preset cinema2k --fps {rate}", "--fps takes", status=2
            )


class Transcoding(CheckTest):
    def test_verify_compares_the_samples_of_a_file_that_is_there(self) -> None:
        samples = terrain(700, 400, bands=3)
        other = samples.copy()
        other[-1, -1, 2] ^= 1
        for name, each in {"in": samples, "other": other}.items():
            self.call(
                f"encode {write_master(f'{name}.tif', each)} {name}.jp2 --backend cpu --tile 128"
            )
        for limit in ["", "--max-memory 8M"]:  # the second in bands
            options = f"--verify --skip-existing --backend cpu --threads 1 {limit}"
            self.assertIsNone(self.json_of(f"transcode other.jp2 out.jph {options}")["psnr"])
            self.refused(f"transcode in.jp2 out.jph {options}", "not a copy")
            self.assertEqual(
                self.json_of(f"transcode in.jp2 out.jph --overwrite {options}")["status"], "ok"
            )
            self.assertEqual(
                self.json_of(f"transcode in.jp2 out.jph {options}")["status"], "skipped"
            )
            os.remove("out.jph")

    def test_the_conformance_files_whose_components_or_tiles_differ(self) -> None:
        folder = os.environ.get("GPUJ2K_TEST_DATA") or self.skipTest("GPUJ2K_TEST_DATA is not set")
        names = " ".join(f"{folder}/conformance/part1/{n}.j2k" for n in ["p0_03", "p0_13", "p1_07"])
        self.call(f"transcode {names} --out-dir out --order RPCL --plt --verify --backend cpu")
        self.call("check out --order RPCL --plt --backend cpu")

    def test_verify_minds_the_metadata(self) -> None:
        self.call(f"encode {write_master('in.tif', terrain())} in.jp2 --ratio 5 --layers 3")
        self.call("transcode in.jp2 out.jph --verify")
        self.refused("transcode in.jp2 out.jhc --verify", "--strip accepts that")
        self.call("transcode in.jp2 out.jhc --verify --strip")
        self.call("transcode in.jp2 bare.jph --strip")
        self.refused("transcode in.jp2 bare.jph --verify --skip-existing", "not a copy")
        self.call(
            "encode - sub.j2k --raw 9x9x3:u8,u8/2x2", input=numpy.arange(131, dtype="u1").tobytes()
        )
        self.call("transcode sub.j2k sub.jph --verify")

    def test_a_new_organisation_changes_no_sample(self) -> None:
        pillow.fromarray(terrain(300, 420, bands=3)).save("in.png")
        wanted = "--order RPCL --precincts 256x128 --tile-parts R --plt --tlm --no-sop"
        for made in [
            "-r 40,20,9 -I -SOP -EPH -M 33",
            "-t 200,200 -d 7,3 -p CPRL -TP C -SOP -EPH -M 32",
        ]:
            words = [self.tool("opj_compress"), "-i", "in.png", "-o", "old.jp2", *made.split()]
            subprocess.run(words, check=True, capture_output=True)
            expected = shown(self.by_openjpeg("old.jp2"))
            for name, kept in {"new.jp2": "--eph --block-style segsym", "new.jph": "--eph"}.items():
                self.call(f"transcode old.jp2 {name} {wanted} --verify --overwrite")
                self.call(f"check {name} {wanted} {kept}")
                self.assert_same(shown(self.by_openjpeg(name)), expected)
            self.assertEqual(
                self.properties("new.jp2", "order", "precinctSizeY"),
                ["RPCL", " ".join(["128"] * 6)],
            )
        self.call("transcode new.jp2 plain.jp2 --no-plt")
        self.call("check plain.jp2 --order RPCL --precincts 256x128 --tile-parts R --tlm --no-plt")
        self.refused(
            "transcode old.jp2 bad.jp2 --precincts 64", "would change the 64x64 code-blocks"
        )
        self.refused("transcode old.jp2 bad.j2k --plt", "--ht or --classic", status=2)
