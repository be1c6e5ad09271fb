"""docs/tour.md shows what the command really writes, and names files that exist."""

import re
from pathlib import Path

from support import CommandTest, read, write

ROOT = Path(__file__).resolve().parents[2]
TOUR = (ROOT / "docs/tour.md").read_text()
HEX_COLUMNS = 36


def listing(language: str) -> str:
    return TOUR.split(f"```{language}\n")[1].split("```")[0]


class Tour(CommandTest):
    def test_the_file_is_as_shown(self) -> None:
        write("ramp.pgm", listing("pgm").encode())
        self.call("encode ramp.pgm ramp.j2k --levels 1")
        shown = "".join(line[:HEX_COLUMNS] for line in listing("hex").splitlines())
        self.assertEqual(read("ramp.j2k"), bytes.fromhex(shown))
        self.call("decode ramp.j2k again.pgm")
        samples = bytes(int(word) for word in listing("pgm").split()[4:])
        self.assertEqual(read("again.pgm")[-len(samples) :], samples)

    def test_the_named_files_exist(self) -> None:
        named = re.findall(r"`(\w+/[\w./]*)`", TOUR)
        self.assertGreater(len(named), 50)
        self.assertEqual([name for name in named if not (ROOT / name).exists()], [])
