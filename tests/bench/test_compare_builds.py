"""bench/compare_builds.py, on stand-ins for two builds that print chosen figures."""

import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "bench" / "compare_builds.py"

# Prints the first line of its file as a table would, and drops it. Logs its name and arguments.
STAND_IN = 'head -n 1 "$0"; sed -i 1d "$0"; echo "$0" "$@" >>calls'


def rows(figures: list[float], unit: str = "/s", name: str = "batch/a") -> list[str]:
    return [f"| {name:38} | {figure:>13} {unit} | | | | notes |\n" for figure in figures]


class CompareBuilds(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, *words: str) -> "subprocess.CompletedProcess[str]":
        command = [sys.executable, str(SCRIPT), *words]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def compare(self, old: list[str], new: list[str], *shared: str) -> tuple[int, str]:
        (self.folder / "old").write_text("".join(old))
        (self.folder / "new").write_text("".join(new))
        builds = [shlex.join(["sh", "-c", STAND_IN, name]) for name in ("old", "new")]
        result = self.call("--rounds", str(len(old)), *builds, *shared)
        return result.returncode, (result.stdout + result.stderr).splitlines()[-1]

    def test_a_small_loss_passes_and_a_large_one_fails(self) -> None:
        self.assertEqual(
            self.compare(rows([100] * 6), rows([98] * 6)),
            (0, "| batch/a | -2.0% | -2.0% to -2.0% | within |"),
        )
        self.assertEqual(
            self.compare(rows([100] * 6), rows([96] * 6)),
            (1, "| batch/a | -4.0% | -4.0% to -4.0% | SLOWER |"),
        )

    def test_more_milliseconds_are_a_loss(self) -> None:
        self.assertEqual(
            self.compare(rows([4] * 6, "ms"), rows([5] * 6, "ms")),
            (1, "| batch/a | -20.0% | -20.0% to -20.0% | SLOWER |"),
        )

    def test_noise_across_the_limit_does_not_pass(self) -> None:
        self.assertEqual(
            self.compare(rows([100] * 6), rows([95, 99, 100, 100, 101, 105])),
            (1, "| batch/a | +0.0% | -5.0% to +5.0% | UNSETTLED |"),
        )

    def test_the_interval_has_the_ranks_of_the_sign_test(self) -> None:
        for rounds, low, high in [(8, 1, 8), (9, 2, 8), (12, 3, 10), (20, 6, 15)]:
            _, line = self.compare(rows([100] * rounds), rows([101 + i for i in range(rounds)]))
            self.assertIn(f"| +{low}.0% to +{high}.0% |", line)

    def test_the_builds_take_turns_with_the_same_arguments(self) -> None:
        self.compare(rows([100] * 6), rows([100] * 6), "--no-peer", "batch/")
        self.assertEqual(
            (self.folder / "calls").read_text().splitlines(),
            [f"{name} --no-peer batch/" for name in ["old", "new", "new", "old"] * 3],
        )

    def test_what_cannot_be_compared_is_named(self) -> None:
        for new, cause in [
            (rows([100] * 6, name="batch/b"), "only one build timed batch/a, batch/b"),
            (rows([100] * 6, "MiB"), "timed no row"),
            (rows([0] * 6, "ms"), "too quick to compare"),
        ]:
            status, line = self.compare(rows([100] * 6), new)
            self.assertEqual(status, 1)
            self.assertIn(cause, line)
        for words, status, cause in [
            (["false", "true"], 1, "false failed"),
            (["./absent", "true"], 1, "./absent failed"),
            (["", "true"], 2, "command is empty"),
            (["--rounds", "5", "true", "true"], 2, "at least 6"),
        ]:
            result = self.call(*words)
            self.assertEqual(result.returncode, status)
            self.assertIn(cause, result.stderr)
