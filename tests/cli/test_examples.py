"""The programs in examples/, which are built beside the command."""

import subprocess
from pathlib import Path

from support import PROGRAM, CommandTest, noise


class Examples(CommandTest):
    def example(self, name: str, *words: str) -> list[str]:
        program = Path(PROGRAM).with_name(name)
        if not program.exists():
            self.skipTest(f"{name} is not built")
        return subprocess.check_output([program, *words], text=True).splitlines()

    def test_decode_to_memory(self) -> None:
        picture = noise(bits=12, signed=True)
        expected = f"37x21, 3 components of 12 bits, sum {sum(picture.samples)}"
        self.assertEqual(self.example("decode_to_memory", self.encode(picture)), [expected])

    def test_regions(self) -> None:
        lines = self.example(
            "regions", self.encode(noise(), options="--tile 16"), "3,4,20,9", "30,0,1,2"
        )
        first, second = noise().pixel(3, 4)[0], noise().pixel(30, 0)[0]
        self.assertEqual(
            lines, [f"3,4,20,9: 20x9, first byte {first}", f"30,0,1,2: 1x2, first byte {second}"]
        )

    def test_batch_to_device(self) -> None:
        if not self.json_of("devices")["cuda"]:
            self.skipTest("there is no GPU")
        pictures = {"a.jp2": noise(), "b.jph": noise(9, 5, 1)}
        lines = self.example(
            "batch_to_device", *[self.encode(p, name) for name, p in pictures.items()]
        )
        expected = [
            f"{n}: {p.width}x{p.height}, first byte {p.samples[0]}" for n, p in pictures.items()
        ]
        self.assertEqual(lines, expected)
