"""HTJ2K gets layers only on request, and a higher effort keeps what the options state."""

import random

from support import CommandTest, Picture, read, scene

SCENE = scene()


def dots() -> Picture:
    """Lone dots, which every wavelet level and the colour transform would spread."""
    source = random.Random(1)
    return Picture(96, 96, 3, 8, [128 + 64 * (source.random() < 0.03) for _ in range(96 * 96 * 3)])


class HtLayers(CommandTest):
    def layer(self, name: str, count: int) -> bytes:
        return self.call(f"decode {name} - --format raw --layers {count}").stdout

    def test_they_come_on_request(self) -> None:
        with_preset = "--preset archive --block-style none --layers 3"
        for options in ["--ratio 20,5,1", "--layers 3 --ht-sets", with_preset]:
            name = self.encode(SCENE, "in.jph", f"{options} --verify")
            self.assertEqual(self.json_of(f"info {name}")["layers"], 3)
            self.assert_holds(name, SCENE)
            self.assertNotEqual(self.layer(name, 1), self.layer(name, 2))

    def test_no_preset_gives_them(self) -> None:
        self.encode(SCENE)
        for preset in ["archive", "bl", "kb-master"]:
            self.refused(f"encode in.jp2 out.jph --preset {preset}", "give --layers 1", status=2)

    def test_transcoding_keeps_them(self) -> None:
        source = self.encode(SCENE, options="--ratio 30,15,8")
        self.assertEqual(self.said(f"transcode {source} one.jph --keep-layers --verify"), "")
        self.call(f"transcode {source} several.jph --keep-layers --ht-sets")
        self.call(f"transcode {source} turned.jp2 --keep-layers --order RPCL")
        self.assertEqual(self.json_of("info one.jph")["layers"], 3)
        self.assertEqual(self.layer("one.jph", 3), self.layer(source, 3))
        for name in ["several.jph", "turned.jp2"]:
            for count in (1, 2, 3):
                self.assertEqual(self.layer(name, count), self.layer(source, count))


class LosslessEffort(CommandTest):
    def test_it_chooses_what_is_left_open(self) -> None:
        usual = len(read(self.encode(dots())))
        name = self.encode(dots(), "small.jp2", "--effort 2 --verify")
        info = self.json_of(f"info {name}")
        self.assertEqual((info["levels"], info["mct"]), (0, False))
        self.assertLess(len(read(name)), usual / 2)

    def test_stated_defaults_are_kept(self) -> None:
        stated = "--levels 5 --mct --block-style none"
        searched = self.encode(dots(), "searched.jp2", f"--effort 3 {stated}")
        self.assertEqual(read(searched), read(self.encode(dots())))
