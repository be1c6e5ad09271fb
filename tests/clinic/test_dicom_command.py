"""gpuj2k-dicom: whole trees, files that exist, progress, signals and the exit status."""

import errno
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread, uid
from studies import dataset, picture, sample_files, save, series

import gpuj2k
from gpuj2k.dicom import outputs, read_volume
from gpuj2k.dicom.command import main

PROGRAM = [sys.executable, "-m", "gpuj2k.dicom.command"]


@pytest.fixture(autouse=True)
def slices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = series(tmp_path / "in/study/ct", range(3))
    Path("in/study/report").write_bytes(sample_files()["test-SR.dcm"].read_bytes())
    Path("in/notes.txt").write_text("no DICOM")
    return made


@pytest.fixture
def run(capsys):
    def call(arguments, status=0):
        assert main([*shlex.split(arguments), "--json"]) == status
        printed, call.said = capsys.readouterr()
        lines = [json.loads(line) for line in printed.splitlines()]
        return {Path(line["input"]).name: line for line in lines}

    return call


def statuses(lines):
    return sorted(line["status"] for line in lines.values())


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_the_output_is_the_whole_study(run, slices):
    lines = run("in --out-dir out")
    assert statuses(lines) == ["copied", "copied", "ok", "ok", "ok"]
    assert re.fullmatch(r"gpuj2k-dicom: 3 done, 2 copied, 0 skipped, 0 failed in .*\n", run.said)
    before, after = contents("in"), contents("out")
    assert before.keys() == after.keys()
    assert all(before[name] == after[name] for name in ("notes.txt", "study/report"))
    assert lines["001.dcm"]["syntax"] == uid.HTJ2KLosslessRPCL
    assert np.array_equal(read_volume("out/study/ct"), slices)
    assert statuses(run("out --out-dir again")) == ["copied"] * 5


def test_the_recipe(slices):
    recipes = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
    commands = re.findall(r"^    gpuj2k-dicom (.*)$", recipes, re.MULTILINE)
    os.rename("in", "studies")
    for command in commands:
        subprocess.run(f"{shlex.join(PROGRAM)} {command}", shell=True, check=True)
    assert dcmread("ht/study/ct/001.dcm").file_meta.TransferSyntaxUID == uid.HTJ2KLosslessRPCL
    assert np.array_equal(read_volume("restored/study/ct"), slices)


def test_a_damaged_file_is_named_and_copied_and_the_rest_are_done(run):
    path = Path("in/study/ct/002.dcm")
    path.write_bytes(path.read_bytes()[:-500])
    for options in ("", "--skip-existing"):
        lines = run(f"in --out-dir out -q {options}", 1)
        assert lines["002.dcm"]["status"] == "failed"
        assert run.said == (
            f"gpuj2k-dicom: {path}: the file ends inside Pixel Data; it was copied as it is\n"
        )
    assert contents("out")["study/ct/002.dcm"] == path.read_bytes()
    assert len(contents("out")) == 5


def test_a_damaged_file_never_replaces_its_earlier_output(run):
    run("in --out-dir out")
    whole = contents("out")
    os.truncate("in/study/ct/002.dcm", 900)
    assert "left as it was" in run("in --out-dir out --overwrite", 1)["002.dcm"]["error"]
    assert contents("out") == whole


@pytest.mark.parametrize("name", ["study/ct/001.dcm", "notes.txt"])
def test_a_file_is_replaced_only_if_it_is_empty_or_on_request(name, run):
    run("in --out-dir out")
    whole = contents("out")
    assert "failed" not in statuses(run("in --out-dir out"))
    Path("out", name).write_text("someone's work")
    for options in ("", "--skip-existing"):
        assert "--overwrite" in run(f"in --out-dir out {options}", 1)[Path(name).name]["error"]
        assert Path("out", name).read_text() == "someone's work"
    run("in --out-dir out --overwrite")
    assert contents("out") == whole
    Path("out", name).write_text("")
    run("in --out-dir out")
    assert contents("out") == whole


@pytest.mark.parametrize("loss", ["", "--ratio 4"])
def test_a_run_resumes_with_no_coding(loss, run, monkeypatch):
    run(f"in --out-dir out {loss}")
    whole = contents("out")
    os.remove("out/study/ct/002.dcm")
    assert statuses(run(f"in --out-dir out --skip-existing {loss}")) == ["ok", *["skipped"] * 4]
    assert contents("out") == whole
    assert statuses(run(f"in --out-dir out --skip-existing --verify {loss}")) == ["skipped"] * 5
    monkeypatch.setattr(gpuj2k.Codec, "decode", None)
    assert statuses(run(f"in --out-dir out --skip-existing {loss}")) == ["skipped"] * 5


@pytest.mark.parametrize("other", ["--to j2k --ratio 4", "--ratio 4", "--to uncompressed"])
def test_the_output_of_another_kind_of_run_is_not_skipped(other, run):
    run(f"in --out-dir out {other}")
    before = contents("out")
    assert statuses(run("in --out-dir out --skip-existing", 1)).count("failed") == 3
    assert contents("out") == before


def test_a_cut_output_or_another_instance_is_not_skipped(run):
    run("in --out-dir out")
    whole = contents("out")
    Path("out/study/ct/001.dcm").write_bytes(whole["study/ct/001.dcm"][:-8])
    Path("out/study/ct/002.dcm").write_bytes(whole["study/ct/003.dcm"])
    assert statuses(run("in --out-dir out --skip-existing", 1)).count("failed") == 2
    assert statuses(run("in --out-dir out --skip-existing --overwrite")).count("ok") == 2
    assert contents("out") == whole


def test_an_output_whose_source_has_since_been_edited_is_not_skipped(run):
    run("in --out-dir out")
    ds = dcmread("in/study/ct/001.dcm")
    ds.remove_private_tags()
    ds.save_as("in/study/ct/001.dcm")
    assert run("in --out-dir out --skip-existing", 1)["001.dcm"]["status"] == "failed"


@pytest.mark.parametrize("loss", ["", "--ratio 4"])
@pytest.mark.parametrize("keyword", ["DerivationDescription", "PhotometricInterpretation", "tail"])
def test_nor_is_it_if_the_element_is_one_that_converting_might_change(keyword, loss, run):
    path = "in/study/ct/001.dcm"
    ds = dcmread(path)
    ds.DerivationDescription = "for a patient"
    ds.private_block(0x7FE1, "after the pixels", create=True).add_new(1, "LO", "a name")
    ds.save_as(path)
    run(f"in --out-dir out {loss}")
    assert run(f"in --out-dir out --skip-existing {loss}")["001.dcm"]["status"] == "skipped"
    if keyword == "PhotometricInterpretation":
        ds.PhotometricInterpretation = "MONOCHROME1"
    else:
        del ds[0x7FE11001 if keyword == "tail" else keyword]
    ds.save_as(path)
    assert run(f"in --out-dir out --skip-existing {loss}", 1)["001.dcm"]["status"] == "failed"


def test_verify_finds_an_output_with_other_samples(run):
    run("in --out-dir out")
    data = bytearray(Path("out/study/ct/001.dcm").read_bytes())
    data[-300] ^= 1
    Path("out/study/ct/001.dcm").write_bytes(data)
    assert run("in --out-dir out --skip-existing --verify", 1)["001.dcm"]["status"] == "failed"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in --out-dir in --overwrite", "is the input"),
        ("in --out-dir link --overwrite", "is the input"),
        ("in/study/ct other --out-dir out", "would both become"),
        ("in --out-dir out --to png", "not one of"),
        ("in --out-dir out --to j2k-lossless --ratio 5", "allows no loss"),
        ("in --out-dir ''", "no name"),
    ],
)
def test_nothing_starts_after_wrong_usage(arguments, cause, run):
    series(Path("other"), range(1))
    os.symlink("in", "link")
    before = contents(".")
    assert not run(arguments, 2)
    assert cause in run.said
    assert contents(".") == before


def test_inputs_that_are_not_there(run):
    os.mkdir("empty")
    run("empty --out-dir out", 1)
    assert "no file in empty" in run.said
    os.mkfifo("in/pipe")
    lines = run("absent in --out-dir out", 1)
    assert "No such file" in lines["absent"]["error"]
    assert "not a regular file" in lines["pipe"]["error"]
    assert len(contents("out")) == 5


def test_links_and_an_output_within_the_input(run):
    os.symlink("..", "in/study/up")
    series(Path("elsewhere"), range(1))
    os.symlink("../elsewhere", "in/linked")
    for _ in range(2):
        assert len(run("in --out-dir in/out -v")) == 5
        assert len(contents("in/out")) == 6


def test_private_files_stay_private(run):
    os.chmod("in/study/ct/001.dcm", 0o600)
    os.chmod("in/study", 0o700)
    run("in --out-dir out")
    assert os.stat("out/study/ct/001.dcm").st_mode & 0o777 == 0o600
    assert os.stat("out/study").st_mode & 0o777 == 0o700


def test_odd_names_stay_text(run):
    name = os.fsdecode(b"in/\x1b[2J\xff.dcm")
    Path(name).write_text("no DICOM")
    assert run("in --out-dir out")[name[3:]]["status"] == "copied"
    assert "\\x1b[2J" in run.said and "\x1b" not in run.said


@pytest.fixture(params=["unnamed files", "hard links", "neither"])
def file_system(request, monkeypatch):
    def lacking(*_, **__):
        raise OSError(errno.EOPNOTSUPP, "not here")

    def open_named(path, flags, *rest, call=os.open):
        return lacking() if flags & os.O_TMPFILE == os.O_TMPFILE else call(path, flags, *rest)

    if request.param != "unnamed files":
        monkeypatch.setattr(os, "open", open_named)
    if request.param == "neither":
        monkeypatch.setattr(os, "link", lacking)
    os.mkdir("out")


@pytest.mark.parametrize("is_empty", [False, True])
def test_of_several_writers_of_one_name_one_succeeds(is_empty, file_system):
    def write(number):
        try:
            return outputs.write_file("out/a", [bytes([number]) * 100], 0o600, False)
        except gpuj2k.FileError:
            return False

    if is_empty:
        Path("out/a").touch()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(write, range(8)))
    assert results.count(True) == 1
    assert contents("out") == {"a": bytes([results.index(True)]) * 100}


def test_a_full_disk_spoils_nothing(file_system):
    def pieces():
        yield b"new"
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("out/a").write_text("old")
    with pytest.raises(gpuj2k.FileError, match="No space left"):
        outputs.write_file("out/a", pieces(), 0o600, True)
    assert contents("out") == {"a": b"old"}


def test_a_terminal_shows_the_time_left():
    ours, theirs = pty.openpty()
    subprocess.run([*PROGRAM, "in", "--out-dir", "out"], stderr=theirs, check=True)
    assert re.search(
        rb"\d+%  \d/5 files, .* files/s, .* MB/s, \d+:\d\d:\d\d left", os.read(ours, 4096)
    )
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_only_whole_files(number):
    frame = picture((256, 256))
    one = save(dataset([frame], 12), Path("one.dcm"))
    os.mkdir("many")
    for index in range(3000):
        os.link(one, f"many/{index}")
    process = subprocess.Popen(
        [*PROGRAM, "many", "--out-dir", "out", "--backend", "cpu"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    while process.poll() is None and not (os.path.isdir("out") and os.listdir("out")):
        time.sleep(0.01)
    process.send_signal(number)
    assert "interrupted" in process.communicate()[1]
    assert process.returncode == -number
    written = contents("out")
    assert len(written) < 3000
    assert len(set(written.values())) == 1
    assert np.array_equal(read_volume(Path("out", next(iter(written))))[0], frame)
