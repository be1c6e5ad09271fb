"""glymur's and Pillow's own tests pass on the stand-in wherever they pass on OpenJPEG. They come
with their source packages, which are fetched from PyPI."""

from __future__ import annotations

import sys
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import PIL
import pytest

from support import BUILD, OURS, REAL, run

GLYMUR_VERSION = "0.15.0.post2"
# Those of its files that reach the codec.
GLYMUR_TESTS = """callbacks cinema codestream colour_specification_box jp2box jp2box_jpx jp2k
jp2k_writes jp2kr jpeg2jp2 openjp2 printing set_decoded_components slicing tiff2jp2 warnings"""


def fetch_source(name: str, version: str) -> Path:
    folder = BUILD.parent / "suites" / f"{name}-{version}"
    if not any(folder.glob("*.tar.gz")):
        download = f"-m pip download --no-deps --no-binary {name} {name}=={version} -d"
        run(REAL, f"{sys.executable} {download}", str(folder))
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall("source")
    return next(Path("source").iterdir()).resolve()


def outcomes(library: str, *words: str) -> dict[str, str]:
    """Each test by its name, with "passed", "skipped" or what went wrong."""
    command = f"{sys.executable} -m pytest -q -p no:cacheprovider --junitxml=outcomes.xml"
    run(library, command, *words, status=None)
    found = {}
    for case in ElementTree.parse("outcomes.xml").iter("testcase"):
        trouble = [each for each in case if each.tag in ("failure", "error", "skipped")]
        outcome = "passed" if not trouble else trouble[0].text or trouble[0].tag
        is_skipped = trouble and trouble[0].tag == "skipped"
        found[f"{case.get('classname')}.{case.get('name')}"] = "skipped" if is_skipped else outcome
    return found


def check_suite(files: list[str], chosen: str, least: int) -> None:
    """Only the tests that do not pass on ours need to be run on the real library."""
    ours = outcomes(OURS, *files, "-k", chosen)
    others = {name: outcome for name, outcome in ours.items() if outcome != "passed"}
    names = " or ".join({name.split("[")[0].split(".")[-1] for name in others})
    real = outcomes(REAL, *files, "-k", f"({chosen}) and ({names})") if others else {}
    print(f"{len(ours) - len(others)} passed; not passed on either library: {sorted(others)}")
    assert not {name: why for name, why in others.items() if real[name] == "passed"}
    assert len(ours) - len(others) >= least


def test_glymur(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(fetch_source("glymur", GLYMUR_VERSION))
    script = "import glymur, numpy; glymur.Jp2k('x.j2k', numpy.zeros((64, 64), 'u1'))"
    run(OURS, f"{sys.executable} -c", script)
    assert b"gpuj2k" in Path("x.j2k").read_bytes()
    # Its threading tests are left out, as they compare the times of two single calls.
    check_suite([f"tests/test_{name}.py" for name in GLYMUR_TESTS.split()], "test", least=550)


def test_pillow(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(fetch_source("pillow", PIL.__version__))
    # test_crashes replays files that were made to crash old versions, and checks no result.
    check_suite(["Tests/test_file_jpeg2k.py", "Tests/test_file_icns.py"], "not test_crashes", 50)
