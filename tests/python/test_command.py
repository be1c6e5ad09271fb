"""The command that comes with the package, and `convert`, which runs it."""

import os
import subprocess
import sysconfig

import numpy as np
import PIL.Image
import pytest

import gpuj2k
from pictures import COMMAND, assert_same, picture

RGB = picture()


@pytest.fixture
def tree(tmp_path):
    for name in ("in/a.png", "in/deep/-b.tif", os.fsdecode(b"in/deep/caf\xe9\n.png")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(RGB).save(tmp_path / name)
    return tmp_path


def test_the_installed_command(tree):
    installed = os.path.join(sysconfig.get_path("scripts"), "gpuj2k")
    version = subprocess.run([installed, "--version"], capture_output=True, text=True, check=True)
    assert gpuj2k.__version__ in version.stdout
    words = [installed, "encode", "-", "-", "--format=jp2"]
    piped = subprocess.run(words, input=(tree / "in/a.png").read_bytes(), capture_output=True)
    assert piped.stdout == gpuj2k.encode(RGB)
    assert subprocess.run([installed, "encode"], capture_output=True).returncode == 2


def test_one_file_there_and_back(tree):
    options = {
        "tile": (32, 64),
        "precincts": [(32, 32), (16, 16)],
        "comment": "--a, b",
        "plt": False,
    }
    [done] = gpuj2k.convert(tree / "in/a.png", tree / "a.jp2", **options, preset="geo")
    data = (tree / "a.jp2").read_bytes()
    assert data == gpuj2k.encode(RGB, preset="geo", **options)
    assert done == gpuj2k.Conversion(f"{tree}/in/a.png", f"{tree}/a.jp2", "ok", bytes=len(data))
    gpuj2k.convert(tree / "a.jp2", tree / "a.png", region=(2, 3, 40, 20), size=(20, None))
    expected = gpuj2k.decode(data, region=(2, 3, 40, 20), size=(20, 10))
    assert_same(np.asarray(PIL.Image.open(tree / "a.png")), expected)
    with pytest.raises(gpuj2k.Error, match="a.jp2: .*overwrite=True"):
        gpuj2k.convert(tree / "a.jp2", tree / "a.png")


def test_a_tree_with_a_bad_file(tree):
    (tree / "in/bad.png").write_bytes(b"nonsense")
    options = {"out_dir": tree / "out", "recursive": True, "ht": True}
    with pytest.raises(gpuj2k.Error, match="bad.png"):
        gpuj2k.convert(tree / "in", **options)
    results = gpuj2k.convert(tree / "in", skip_existing=True, errors="return", **options)
    assert [result.status for result in results] == ["skipped", "failed", "skipped", "skipped"]
    assert_same(gpuj2k.decode(results[3].output), RGB)
    assert os.fsencode(results[3].output).endswith(b"out/deep/caf\xe9\n.jph")


def test_a_picture_that_is_passed_over_gives_a_warning(tree):
    (tree / "in/.hidden").mkdir()
    PIL.Image.fromarray(RGB).save(tree / "in/.hidden/c.png")
    with pytest.warns(gpuj2k.ImageWarning, match=r"\.hidden: passed over"):
        results = gpuj2k.convert(tree / "in", out_dir=tree / "out", recursive=True)
    assert len(results) == 3
    with pytest.warns(gpuj2k.ImageWarning, match="recursive=True goes into"):
        gpuj2k.convert(tree / "in", out_dir=tree / "top")


def test_names_that_differ_only_in_their_encoding_are_refused(tree):
    PIL.Image.fromarray(RGB).save(tree / os.fsdecode("in/deep/café\n.png".encode()))
    with pytest.raises(gpuj2k.ArgumentError, match="same name in UTF-8 and in Latin-1"):
        gpuj2k.convert(tree / "in", out_dir=tree / "out", recursive=True)
    assert not (tree / "out").exists()


def test_mistakes_are_the_commands(tree):
    with pytest.raises(gpuj2k.ArgumentError, match="unknown option --ration"):
        gpuj2k.convert(tree / "in", out_dir=tree / "out", ration=3)
    with pytest.raises(gpuj2k.ArgumentError, match="would both become"):
        gpuj2k.convert([tree / "in/a.png"] * 2, out_dir=tree / "out")
    assert not (tree / "out").exists()


def test_a_share_of_a_tree_is_mirrored_but_cannot_leave_the_folder(tree):
    def planned(name):
        words = [COMMAND, "encode", name, "--mirror-from=in", "--out-dir=out", "--list"]
        done = subprocess.run(words, cwd=tree, capture_output=True, text=True)
        return done.returncode, done.stdout

    assert planned("in/deep/-b.tif") == (0, "in/deep/-b.tif\0out/deep/-b.jp2\0")
    assert planned("in/../in/a.png") == planned("inner/a.png") == planned("in/deep") == (1, "")


def test_a_preset_has_its_needs_met_and_check_agrees(tmp_path):
    with pytest.raises(gpuj2k.ArgumentError, match="no capture resolution and it has no XML box"):
        gpuj2k.encode(RGB, preset="kb-master")
    metadata = gpuj2k.Metadata(capture_resolution=(11811, 11811), xmp=b"<a/>")
    data = gpuj2k.encode(picture(200, 300), preset="kb-master", metadata=metadata)
    for name, contents in {"a": data, "b": data[:-999], "c": gpuj2k.encode(RGB)}.items():
        (tmp_path / f"{name}.jp2").write_bytes(contents)
    good, cut, other = gpuj2k.check(tmp_path, preset="kb-master")
    assert (good.passes, good.sound, good.valid, good.meets_profile) == (True,) * 4
    assert (cut.passes, cut.sound) == (False, False)
    assert (other.passes, other.valid, other.meets_profile) == (False, True, False)
    assert "it has no XML box" in other.deviations


def test_pages_are_split_and_joined(tmp_path):
    pages = [PIL.Image.fromarray(picture(seed=seed)) for seed in range(3)]
    book = tmp_path / os.fsdecode(b"b\xf6k.tif")
    pages[0].save(book, save_all=True, append_images=pages[1:])
    results = gpuj2k.convert(book, out_dir=tmp_path / "pages")
    assert [result.page for result in results] == [1, 2, 3]
    assert_same(gpuj2k.decode([result.output for result in results], stack=True), np.stack(pages))
    gpuj2k.convert(tmp_path / "pages", tmp_path / "again.tif")
    with PIL.Image.open(tmp_path / "again.tif") as again:
        assert again.n_frames == 3
