"""Which file goes where. Everything that would stop a run is found before it starts."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuj2k.errors import ArgumentError, FileError


class Entry(NamedTuple):
    input: str
    output: str
    size: int = 0
    # Patient data must not become readable to more people than it was.
    mode: int = 0o600
    # Why the input cannot be read at all.
    fault: str | None = None
    has_output: bool = False


@dataclass
class Plan:
    entries: list[Entry] = field(default_factory=list)
    folders: dict[str, int] = field(default_factory=dict)  # with their modes, parents first


def _identity(found: os.stat_result) -> tuple[int, int]:
    return found.st_dev, found.st_ino


class _Walk:
    def __init__(self, out_dir: str) -> None:
        self.plan = Plan(folders={out_dir: 0o777})
        self.inputs: dict[tuple[int, int], str] = {}
        self._out_dir = _identity(os.stat(out_dir)) if os.path.isdir(out_dir) else None

    def add(self, path: str, output: str, above: tuple[tuple[int, int], ...] = ()) -> None:
        try:
            found = os.stat(path)
            if stat.S_ISDIR(found.st_mode):
                self._add_folder(path, output, found, above)
                return
        except OSError as error:
            self.plan.entries.append(Entry(path, output, fault=error.strerror))
            return
        self.inputs[_identity(found)] = path
        fault = None if stat.S_ISREG(found.st_mode) else "it is not a regular file"
        mode = found.st_mode & 0o666 | 0o600
        self.plan.entries.append(Entry(path, output, found.st_size, mode, fault))

    def _add_folder(
        self, path: str, output: str, found: os.stat_result, above: tuple[tuple[int, int], ...]
    ) -> None:
        # A link may lead back up, and the output may lie within the input.
        if _identity(found) in above or (above and _identity(found) == self._out_dir):
            return
        names = sorted(os.listdir(path))
        folders = self.plan.folders
        folders[output] = folders.get(output, 0o777) & found.st_mode | 0o700
        for name in names:
            inner = os.path.join(path, name)
            self.add(inner, os.path.join(output, name), (*above, _identity(found)))


def make_plan(inputs: Iterable[str], out_dir: str) -> Plan:
    """A folder's contents are mirrored in `out_dir`, and a file goes directly into it."""
    if not out_dir:
        raise ArgumentError("the output folder has no name")
    walk = _Walk(out_dir)
    for path in dict.fromkeys(inputs):
        is_folder = os.path.isdir(path)
        walk.add(path, out_dir if is_folder else os.path.join(out_dir, os.path.basename(path)))

    sources: dict[str, str] = dict.fromkeys(walk.plan.folders, "a folder")
    for index, entry in enumerate(walk.plan.entries):
        if entry.fault:
            continue
        if entry.output in sources:
            raise ArgumentError(
                f"{sources[entry.output]} and {entry.input} would both become {entry.output};"
                " name a folder that holds them both"
            )
        sources[entry.output] = entry.input
        if os.path.exists(entry.output):
            walk.plan.entries[index] = entry._replace(has_output=True)
            if victim := walk.inputs.get(_identity(os.stat(entry.output))):
                raise ArgumentError(f"the output {entry.output} is the input {victim}")
    return walk.plan


def make_folders(plan: Plan) -> None:
    for folder, mode in plan.folders.items():
        try:
            os.makedirs(folder, mode, exist_ok=True)
        except OSError as error:
            raise FileError(f"the folder {folder} cannot be made: {error.strerror}") from error
