"""What the command tells its user, in the manner of `gpuj2k`."""

import dataclasses
import json
import sys
import time
from collections import Counter

from gpuj2k.dicom.plan import Plan
from gpuj2k.dicom.study import Outcome

PROGRAM = "gpuj2k-dicom"

_SECONDS_BETWEEN_UPDATES = 0.1
_CLEAR_LINE = "\r\x1b[K"


def say(message: str) -> None:
    """Names come from outside, so control characters are escaped."""
    text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in message)
    print(f"{_CLEAR_LINE * sys.stderr.isatty()}{PROGRAM}: {text}", file=sys.stderr)


class Console:
    def __init__(self, plan: Plan, is_quiet: bool, is_verbose: bool, wants_json: bool) -> None:
        self.counts: Counter[str] = Counter()
        self._is_quiet, self._is_verbose, self._wants_json = is_quiet, is_verbose, wants_json
        self._shows_progress = not is_quiet and sys.stderr.isatty()
        self._file_count = len(plan.entries)
        self._total_size = sum(entry.size for entry in plan.entries)
        self._size_done = 0
        self._started = time.monotonic()
        self._last_shown = 0.0

    def tell(self, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        if outcome.error:
            say(f"{outcome.input}: {outcome.error}")
        if not self._is_quiet:
            for warning in outcome.warnings:
                say(f"{outcome.input}: warning: {warning}")
            if self._is_verbose and not outcome.error:
                say(f"{outcome.input} -> {outcome.output}: {_describe(outcome)}")
        if self._wants_json:
            fields = dataclasses.asdict(outcome).items()
            print(
                json.dumps({key: value for key, value in fields if value is not None}), flush=True
            )

    def advance(self, size: int) -> None:
        self._size_done += size
        now = time.monotonic()
        if not (self._shows_progress and size) or now - self._last_shown < _SECONDS_BETWEEN_UPDATES:
            return
        self._last_shown, elapsed = now, now - self._started
        share = self._size_done / self._total_size
        minutes, seconds = divmod(round(elapsed * (1 - share) / share), 60)
        sys.stderr.write(
            f"{_CLEAR_LINE}{share:4.0%}  {self.counts.total()}/{self._file_count} files,"
            f" {self._rate(elapsed):.1f} files/s, {self._size_done / elapsed / 1e6:.1f} MB/s,"
            f" {minutes // 60}:{minutes % 60:02}:{seconds:02} left"
        )
        sys.stderr.flush()

    def sum_up(self) -> None:
        if not self._is_quiet:
            counts, elapsed = self.counts, time.monotonic() - self._started
            say(
                f"{counts['ok']} done, {counts['copied']} copied, {counts['skipped']} skipped,"
                f" {counts['failed']} failed in {elapsed:.2f} s ({self._rate(elapsed):.1f} files/s)"
            )

    def _rate(self, elapsed: float) -> float:
        return (self.counts.total() - self.counts["skipped"]) / elapsed


def _describe(outcome: Outcome) -> str:
    if outcome.status == "skipped":
        return "skipped, as it exists"
    if outcome.status == "copied":
        return f"copied, as {outcome.reason}"
    if outcome.frames is None:
        return "its records follow the new files"
    check = f"at {outcome.psnr:.2f} dB" if outcome.psnr else "as identical"
    return f"{outcome.syntax}, {outcome.frames} frames, verified {check}"
