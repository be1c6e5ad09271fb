"""The command's rules that relate one input to another, which may be in another share.

It only knows of the files that it is given, so a share is run with those that it is judged against.
"""

import collections
import json
import os
import re
from typing import Any

from gpuj2k import _command, _native
from gpuj2k._preset_files import is_preset_file

Pair = tuple[str, str]  # an input and its output

_EXTENSION = r"\.[^./]*(?:\.gz)?\Z"
_PAGE = re.compile(rf"(.*)(_[0-9]{{4,}})({_EXTENSION})", re.DOTALL | re.IGNORECASE)
_STEM = re.compile(_EXTENSION, re.IGNORECASE)
_LAST_NUMBER = re.compile(r"[0-9]+(?=[^0-9/]*\Z)")


def is_for_film(preset: Any) -> bool:
    if is_preset_file(preset):
        held = _command.run_command(["info", f"--preset={preset}", "--json"]).stdout
        preset = json.loads(held).get("preset")
    return bool(_native.presets()[preset][2]["profile"])


def sequence_of(pair: Pair) -> tuple[str, ...]:
    """The same for frames that go to one folder and differ only in their last number."""
    source, target = pair
    stem = _STEM.sub("", source)
    return os.path.dirname(target), source[len(stem) :], *_LAST_NUMBER.split(stem)


class Relations:
    def __init__(self, pairs: list[Pair]) -> None:
        self.first_frames: dict[tuple[str, ...], Pair] = {}
        # For an output, the files that have the name which one of its pages would get.
        self.rivals: dict[str, list[Pair]] = collections.defaultdict(list)
        outputs = {target for _, target in pairs}
        for pair in pairs:
            if (page := _PAGE.fullmatch(pair[1])) and page[1] + page[3] in outputs:
                self.rivals[page[1] + page[3]].append(pair)

    def first_frames_for(self, pairs: list[Pair]) -> list[Pair]:
        sequences = set(map(sequence_of, pairs)) if self.first_frames else set()
        return [self.first_frames[each] for each in sequences if each in self.first_frames]

    def stand_ins_for(self, pairs: list[Pair]) -> dict[str, Pair]:
        """The rivals in other shares, each under the name of an input that does not exist. That
        reserves its output, without converting it twice, and may lie in this share's tree."""
        taken = {target for _, target in pairs}
        stand_ins = {}
        for source, target in pairs:
            for rival in self.rivals.get(target, ()):
                if rival[1] not in taken:
                    name = _STEM.sub(".gpuj2k-stand-in", os.path.basename(rival[1]))
                    stand_ins[os.path.join(os.path.dirname(source), name)] = rival
        return stand_ins
