"""A user's own preset file, as keywords. The command reads it, so both understand the same."""

import json
import os
from typing import Any

from gpuj2k import _arguments
from gpuj2k._coding import OPPOSITES, TARGETS
from gpuj2k.errors import ArgumentError

_FOR_FILES_ONLY = ("strip", "srgb", "bits")


def is_preset_file(preset: Any) -> bool:
    """As in the command, a name with a dot or a slash is a file's."""
    return isinstance(preset, os.PathLike) or (
        isinstance(preset, str) and ("." in preset or "/" in preset)
    )


def _read(path: Any) -> dict[str, Any]:
    from gpuj2k._command import absolute, run_command  # slow to import, and seldom needed

    held = json.loads(run_command(["info", f"--preset={absolute(path)}", "--json"]).stdout)
    for name in _FOR_FILES_ONLY:
        if name in held:
            raise ArgumentError(f"the preset holds --{name}, which only gpuj2k.convert applies")
    return {
        "raise_" if name == "raise" else name.replace("-", "_"): value
        for name, value in held.items()
    }


def with_preset_file(given: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with those of a preset file in its place. The given ones override them."""
    if not is_preset_file(given.get("preset")):
        return given
    held = _read(given["preset"])
    for pair in (*OPPOSITES.items(), TARGETS):
        if not given.keys().isdisjoint(pair):
            held = {name: value for name, value in held.items() if name not in pair}
    for name in ("ratio", "bytes"):
        if "layers" in given and name in held:
            held[name] = held[name][-1]
        if len(_arguments.several(name, given.get(name, 0), _arguments.real)) > 1:
            held.pop("layers", None)
    if "psnr" in given:
        held.pop("layers", None)
    return held | {name: value for name, value in given.items() if name != "preset"}
