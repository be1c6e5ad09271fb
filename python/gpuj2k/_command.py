"""From file to file, by the gpuj2k command, which carries what the samples mean."""

import json
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from gpuj2k import _arguments, _native
from gpuj2k._coding import OPPOSITES
from gpuj2k._options import CheckOptions, ConvertOptions, Path
from gpuj2k._outcomes import Errors, warn_caller
from gpuj2k._preset_files import is_preset_file
from gpuj2k.errors import ArgumentError, Error, FileError, ImageWarning, in_keywords

Command = Literal["encode", "decode", "transcode"]

COMMANDS = {name: name for name in ("encode", "decode", "transcode")}
_EXIT_USAGE = 2
_SIZES = ("tile", "block", "resize", "precincts")
_OWN_OPTIONS = ("json", "list", "help", "version", "files_from", "mirror_from", "input", "output")


@dataclass(frozen=True)
class Conversion:
    """What became of one file, or of one page of it. `error` is the cause of a failure, and `bytes`
    the size of JPEG 2000 output."""

    input: str
    output: str
    status: Literal["ok", "skipped", "failed"]
    error: str | None = None
    warnings: tuple[str, ...] = ()
    bytes: int | None = None
    page: int | None = None


@dataclass(frozen=True)
class Verdict:
    """What `check` found in one file. An answer is None if it was not asked for, or if the file
    could not be looked at far enough."""

    file: str
    passes: bool
    sound: bool | None  # every block decodes
    valid: bool | None  # it keeps to the standard
    meets_profile: bool | None
    violations: tuple[str, ...]
    deviations: tuple[str, ...]
    warnings: tuple[str, ...]
    error: str | None


def _text_of(name: str, value: Any) -> str:
    value = _arguments.listed(value)
    if name in _SIZES and isinstance(value, int):
        value = value, value
    if not isinstance(value, (list, tuple)):
        return "" if value is None else str(value)
    if name in _SIZES and len(value) == 2 and not isinstance(value[0], (list, tuple, str)):
        return "x".join(_text_of("", side) for side in value)
    if name == "progressions":
        return "/".join(_text_of("", each) for each in value)
    return ",".join(_text_of(name, each) for each in value)


def words_of(command: str, options: Mapping[str, Any]) -> list[str]:
    """The command line for keywords. A preset comes first, so that the others override it."""
    words = [command]
    for name, value in sorted(options.items(), key=lambda option: option[0] != "preset"):
        if name in _OWN_OPTIONS or not name.isidentifier():
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        name = "resize" if name == "size" else name
        if value is False and name in OPPOSITES:
            name, value = OPPOSITES[name], True
        if name == "preset" and is_preset_file(value):
            value = absolute(value)  # so that it has a slash, and holds in any current folder
        if name == "xml" and value is not None:
            words += [f"--xml={path}" for path in listed_paths(value)]
        elif value is not None and value is not False:
            flag = "--" + name.removesuffix("_").replace("_", "-")
            words.append(flag if value is True else f"{flag}={_text_of(name, value)}")
    return words


def absolute(path: Path) -> str:
    """Not normalised, as a link may stand before ".."."""
    return os.path.join(os.getcwd(), os.fsdecode(path))


def listed_paths(inputs: "Path | Iterable[Path]") -> list[str]:
    return [
        absolute(each) for each in ([inputs] if isinstance(inputs, (str, os.PathLike)) else inputs)
    ]


def run_command(
    words: Sequence[str], inputs: Sequence[str] = (), data: bytes = b"", *, quiet: bool = True
) -> subprocess.CompletedProcess[bytes]:
    """Any inputs go through a pipe, since there may be more than a command line holds. With none,
    the pipe has the data."""
    if any("\0" in name for name in (*words, *inputs)):
        raise ArgumentError("a name or an option cannot hold a NUL character")
    program = os.path.join(os.path.dirname(_native.__file__), "gpuj2k")
    done = subprocess.run(
        [program, *words, *(["--quiet"] if quiet else []), *(["--files-from=-"] if inputs else [])],
        input=b"".join(os.fsencode(name) + b"\0" for name in inputs) or data,
        capture_output=True,
    )
    if done.returncode == _EXIT_USAGE:
        raise ArgumentError(complaint_of(done))
    return done


def _messages_in(done: subprocess.CompletedProcess[bytes]) -> list[str]:
    lines = done.stderr.decode(errors="replace").splitlines()
    return [line.removeprefix("gpuj2k: ") for line in lines if line.startswith("gpuj2k: ")]


def complaint_of(done: subprocess.CompletedProcess[bytes]) -> str:
    own = _messages_in(done)
    return own[-1] if own else f"the command ended with status {done.returncode}"


def plan(words: Sequence[str], inputs: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each input that the command finds with its output, and its warnings of what it passes over.
    Nothing is converted."""
    if not inputs:
        raise ArgumentError("there are no inputs")
    done = run_command([*words, "--list"], inputs, quiet=False)
    if done.returncode:
        raise FileError(complaint_of(done))
    names = [os.fsdecode(name) for name in done.stdout.split(b"\0")[:-1]]
    _refuse_twins(names[::2])
    return list(zip(names[::2], names[1::2], strict=True)), _messages_in(done)


def _as_in_json(name: str) -> str:
    """The command writes a byte that is not UTF-8 as the character of its number."""
    text = os.fsencode(name).decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) & 0xFF), text)


def _refuse_twins(names: Iterable[str]) -> None:
    """The command's reports could not tell them apart."""
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(_as_in_json(name), name)) != name:
            raise ArgumentError(
                f"{os.fsencode(twin)!r} and {os.fsencode(name)!r} are the same name in UTF-8 and "
                "in Latin-1: rename one of them"
            )


def has_finished(done: subprocess.CompletedProcess[bytes]) -> bool:
    """Whether the command has been through all its inputs. Losing a mapped one ends it early."""
    is_cut_short = b"gpuj2k: an input cannot be read" in done.stderr
    return done.returncode in (0, 1) and bool(done.stdout) and not is_cut_short


def _true_name(in_json: str, planned: str) -> str:
    """A page's file has the planned name with a number before its extension."""
    shared = len(os.path.commonprefix([in_json, _as_in_json(planned)]))
    return planned[:shared] + in_json[shared:]


def conversions_in(
    done: subprocess.CompletedProcess[bytes], pairs: Sequence[tuple[str, str]]
) -> list[Conversion]:
    """What the command has said, in the order of the pairs. Of a run that was cut short, it leaves
    out the files of several pages, since some of those may be missing."""
    places = {_as_in_json(source): place for place, (source, _) in enumerate(pairs)}
    is_whole = has_finished(done)
    lines = [json.loads(line) for line in done.stdout.split(b"\n")[:-1]]
    lines.sort(key=lambda line: (places.get(line["input"], 0), line.get("page", 0)))
    conversions = []
    for line in lines:
        source, target = pairs[places.get(line["input"], 0)]
        if is_whole or "page" not in line:
            conversions.append(
                Conversion(
                    _true_name(line["input"], source),
                    _true_name(line["output"], target),
                    line["status"],
                    in_keywords(line["error"]) if "error" in line else None,
                    tuple(map(in_keywords, line["warnings"])),
                    line.get("bytes"),
                    line.get("page"),
                )
            )
    return conversions


def _command_for(name: str) -> Command:
    is_coded = re.search(r"(^|\.)(jp2|jph|j2k|j2c|jpc|jhc)(\.gz)?$", name, re.IGNORECASE)
    return "encode" if is_coded else "decode"


def convert(
    inputs: "Path | Iterable[Path]",
    output: "Path | None" = None,
    *,
    out_dir: "Path | None" = None,
    command: Command | None = None,
    errors: Errors = "raise",
    **options: Unpack[ConvertOptions],
) -> list[Conversion]:
    """Runs the gpuj2k command, from one file to `output`, or from files and folders to `out_dir`.

    So it reads and writes TIFF, PNG and the rest, carries colour, NoData, position and metadata,
    and replaces no file unless `overwrite` is given. The keywords are the command's options. The
    command is "decode" if the output or `format` is not JPEG 2000, and otherwise "encode".

    Under `out_dir` each page of a TIFF file gets a numbered file, and several inputs with one TIFF
    `output` become its pages.

    A bad file does not stop the others. Its error is raised at the end, unless errors="return".
    What is passed over in a folder gives an ImageWarning.
    """
    if (output is None) == (out_dir is None):
        raise ArgumentError("give one of output and out_dir")
    raises = _arguments.word("errors", errors, {"raise": True, "return": False})
    sources = listed_paths(inputs)
    kind = options.get("format") or ("jp2" if output is None else os.fsdecode(output))
    words = words_of(_arguments.word("command", command or _command_for(kind), COMMANDS), options)
    if out_dir is not None:
        words.append(f"--out-dir={absolute(out_dir)}")
        pairs, passed_over = plan(words, sources)
        for message in passed_over:
            name, _, cause = message.rpartition(": warning: ")
            warn_caller(ImageWarning(in_keywords(cause), name or None))
        done = run_command([*words, "--json"], sources)
    elif output is not None and sources:
        _refuse_twins(sources)
        pairs = [(source, absolute(output)) for source in sources]
        done = run_command([*words, "--json", *sources, absolute(output)])
    else:
        raise ArgumentError("there are no inputs")

    if not has_finished(done):
        raise Error(complaint_of(done))
    results = conversions_in(done, pairs)
    for each in results:
        for cause in each.warnings:
            warn_caller(ImageWarning(cause, each.input))
    for each in results:
        if raises and each.error is not None:
            raise Error(each.error, each.input)
    return results


def check(
    inputs: "Path | Iterable[Path] | bytes | bytearray | memoryview",
    **options: Unpack[CheckOptions],
) -> list[Verdict]:
    """Runs `gpuj2k check` on files and folders, or on the bytes of one file: whether each is sound
    and valid, and meets the profile that `preset` or any coding keywords state. The verdicts are
    sorted by name, which for bytes is "-"."""
    words = [*words_of("check", options), "--json"]
    if isinstance(inputs, (bytes, bytearray, memoryview)):
        done = run_command([*words, "-"], data=bytes(inputs))
    elif sources := listed_paths(inputs):
        done = run_command(words, sources)
    else:
        raise ArgumentError("there are no inputs")
    if not has_finished(done):
        raise Error(complaint_of(done))
    lines = sorted(map(json.loads, done.stdout.splitlines()), key=lambda line: line["file"])
    return [
        Verdict(
            line["file"],
            line["status"] == "ok",
            line["sound"],
            line["valid"],
            line.get("meets_profile"),
            tuple(line["violations"]),
            tuple(line["deviations"]),
            tuple(line["warnings"]),
            line.get("error"),
        )
        for line in lines
    ]
