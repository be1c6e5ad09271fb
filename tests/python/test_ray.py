"""On a real cluster of two nodes, both on this machine."""

import concurrent.futures
import gzip
import os
import signal
import time

import numpy as np
import PIL.Image
import pytest

import gpuj2k
from examples import examples_of, run_examples
from pictures import assert_same, command, picture

# Ray reads these as it is imported. The second keeps it to the loopback interface.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
ray = pytest.importorskip("ray")
from ray.cluster_utils import Cluster  # noqa: E402

import gpuj2k.ray  # noqa: E402

pytestmark = pytest.mark.xdist_group("ray")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        # Even with no dashboard and no statistics, that server asks the clouds' metadata addresses
        # where it is, and reports to Ray's makers. Tests must reach nothing beyond this machine.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(True, head_node_args={**node, "num_gpus": 0, "include_dashboard": False})
        cluster.add_node(**node, num_gpus=1)  # its actor falls back to the CPU if there is none
        patch.setenv("RAY_ADDRESS", cluster.address)
        ray.init()
        yield cluster
        ray.shutdown()
        cluster.shutdown()


def contents_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def make_tree(folder, count, side):
    for number in range(count):
        path = folder / f"shelf {number % 3}" / f"box{number % 2}" / f"{number}.tif"
        path.parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(picture(side, side, seed=number)).save(path, dpi=(300, 300))
    return folder


def workers_at_work(folder):
    """The Ray workers whose command is writing into the folder, each with that command."""
    for number in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{number}/cmdline") as words, open(f"/proc/{number}/stat") as status:
                if {f"--out-dir={folder}", "--json"} <= set(words.read().split("\0")):
                    yield int(status.read().rpartition(")")[2].split()[1]), int(number)
        except OSError:
            continue


def test_a_tree_is_converted_as_by_the_command_and_resumed(tmp_path, capsys):
    source = make_tree(tmp_path / "in", 12, 64)
    page = PIL.Image.fromarray(picture())
    page.save(source / "book.tif", save_all=True, append_images=[page])
    command("encode", source, "--recursive", "--out-dir", tmp_path / "expected", "--preset=archive")
    (source / "shelf 0/bad.tif").write_bytes(b"nonsense")
    summary = gpuj2k.ray.convert(source, tmp_path / "out", preset="archive")
    assert contents_of(tmp_path / "out") == contents_of(tmp_path / "expected")
    assert (len(summary.converted), len(summary.skipped)) == (14, 0)
    assert [failure.input for failure in summary.failed] == [f"{source}/shelf 0/bad.tif"]
    shown = capsys.readouterr().err
    assert "14/14" in shown and f"bad.tif: {summary.failed[0].error}" in shown

    os.unlink(summary.converted[0].output)
    again = gpuj2k.ray.convert(source, tmp_path / "out", preset="archive", skip_existing=True)
    assert repr(again) == "<Summary: 1 converted, 13 skipped, 1 failed>"
    assert contents_of(tmp_path / "out") == contents_of(tmp_path / "expected")


def test_transcoding_on_cpus_and_keeping_other_files(tmp_path):
    data = gpuj2k.encode(picture(), ratio=9)
    for name in ("one/a.jp2", "two/deep/b.jp2", "two/c.jp2", "out/c.jph"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    inputs = [tmp_path / "one/a.jp2", tmp_path / "two"]
    options = {"command": "transcode", "ht": True, "use_gpus": False, "progress": False}
    summary = gpuj2k.ray.convert(inputs, tmp_path / "out", **options)
    expected = gpuj2k.transcode(data, ht=True)
    assert contents_of(tmp_path / "out") == {
        "a.jph": expected,
        "deep/b.jph": expected,
        "c.jph": data,
    }
    assert "overwrite=True" in summary.failed[0].error
    with pytest.raises(gpuj2k.ArgumentError, match="--ht or --classic"):
        gpuj2k.ray.convert(inputs, tmp_path / "out", command="transcode")


@pytest.mark.timeout(120, method="thread")  # a signal would not end a wait inside Ray
def test_convert_works_with_the_cpus_that_another_actor_leaves(cluster, tmp_path, monkeypatch):
    @ray.remote(num_cpus=2)
    class Tenant:
        def arrive(self):
            return True

    node = cluster.add_node(num_cpus=3, object_store_memory=100 << 20, node_ip_address="127.0.0.1")
    tenant = Tenant.remote()
    try:
        ray.get(tenant.arrive.remote())
        # An actor that was sized for one of the small nodes would fit anywhere.
        large = [each for each in ray.nodes() if each["NodeID"] == node.node_id]
        monkeypatch.setattr(ray, "nodes", lambda: large)
        source = make_tree(tmp_path / "in", 3, 64)
        summary = gpuj2k.ray.convert(source, tmp_path / "out", progress=False)
    finally:
        monkeypatch.undo()
        ray.kill(tenant)
        cluster.remove_node(node)
    assert repr(summary) == "<Summary: 3 converted, 0 skipped, 0 failed>"


def save_picture(path, width=64, pages=1, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *others = (PIL.Image.fromarray(picture(64, width, seed=seed + n)) for n in range(pages))
    first.save(path, save_all=True, append_images=others)


@pytest.mark.parametrize("option", ["overwrite", "skip_existing"])
def test_a_page_never_takes_the_output_of_a_file_in_another_share(option, tmp_path):
    rivals = {"book": tmp_path / "one/book_0002.tif", "a.b": tmp_path / "two/a.b_0001.tif"}
    for name, rival in rivals.items():
        save_picture(tmp_path / f"one/{name}.tif", pages=2)
        save_picture(rival, seed=9)
    save_picture(tmp_path / "one/plain.tif")
    save_picture(tmp_path / "one/plain_0001.tif")
    inputs, out = [tmp_path / "one", tmp_path / "two"], tmp_path / "out"
    summary = gpuj2k.ray.convert(inputs, out, progress=False, **{option: True})
    assert repr(summary) == "<Summary: 4 converted, 0 skipped, 2 failed>"
    assert set(contents_of(out)) == {"book_0002.jp2", "a.b_0001.jp2", "plain.jp2", "plain_0001.jp2"}
    errors = {failure.input: failure.error for failure in summary.failed}
    for name, rival in rivals.items():
        assert f"and {rival} would both become" in errors[f"{tmp_path}/one/{name}.tif"]
        assert_same(gpuj2k.decode(out / f"{rival.stem}.jp2"), picture(64, 64, seed=9))


def test_frames_are_held_to_the_first_of_their_reel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # which is not the workers' folder
    (tmp_path / "film.preset").write_text("preset imf2k-r\nfps 24\n")
    for number in range(1, 21):
        save_picture(tmp_path / f"in/f{number}.tif", width=80 if number in (6, 7, 20) else 64)
    (tmp_path / "in/f1.tif").write_bytes(b"nonsense")
    options = {"preset": "film.preset", "errors": "return"}
    expected = gpuj2k.convert("in", out_dir="expected", **options)
    summary = gpuj2k.ray.convert("in", "out", preset="film.preset", skip_existing=True)
    assert repr(summary) == "<Summary: 16 converted, 0 skipped, 4 failed>"
    assert {each.error for each in summary.failed} == {each.error for each in expected} - {None}
    assert contents_of(tmp_path / "out") == contents_of(tmp_path / "expected")

    os.unlink("in/f9.tif")
    for convert in (gpuj2k.ray.convert, gpuj2k.convert):
        with pytest.raises(gpuj2k.FileError, match="number 9 is missing"):
            convert("in", out_dir="gap", preset="cinema2k")
    assert not os.path.exists("gap")


def test_what_is_passed_over_is_shown_and_names_are_escaped(tmp_path, capsys):
    for name in ("-a\nb.tif", "caf\udce9.tif", ".hidden/c.tif"):
        save_picture(tmp_path / "in" / name)
    for name in ("d.bmp", "bad\x1b[2J.tif"):
        (tmp_path / "in" / name).write_bytes(b"nonsense")
    gpuj2k.ray.convert(tmp_path / "in", tmp_path / "in/out")
    assert set(contents_of(tmp_path / "in/out")) == {"-a\nb.jp2", "caf\udce9.jp2"}
    shown = capsys.readouterr().err
    assert "d.bmp: warning: passed over" in shown and ".hidden: warning: passed over" in shown
    assert r"bad\x1b[2J.tif: " in shown and "\x1b[2J" not in shown


@pytest.mark.parametrize("victims", ["worker", "command", "both"])
def test_no_file_is_lost_or_half_written_when_a_worker_is_killed(victims, tmp_path):
    source, out = make_tree(tmp_path / "in", 48, 400), tmp_path / "out"
    command("encode", source, "--recursive", "--out-dir", tmp_path / "expected")
    expected = contents_of(tmp_path / "expected")
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        run = thread.submit(gpuj2k.ray.convert, source, out, progress=False, backend="cpu")
        while len(list(out.rglob("*.jp2"))) < 5 or not (found := next(workers_at_work(out), None)):
            assert not run.done()
            time.sleep(0.002)
        for process in {"worker": found[:1], "command": found[1:], "both": found}[victims]:
            os.kill(process, signal.SIGKILL)
        midway = {name: data for name, data in contents_of(out).items() if name.endswith(".jp2")}
        summary = run.result(200)
    assert len(midway) < len(expected) and midway.items() <= expected.items()
    assert sorted(result.output for result in summary.converted) == sorted(
        str(out / name) for name in expected
    )
    assert contents_of(out) == expected


@pytest.mark.parametrize("gpus", [0, 1])
def test_a_dataset_of_images(gpus, tmp_path):
    images = {f"{n}.jp2": picture(40 + n, 50, seed=n) for n in range(6)}
    for name, image in images.items():
        (tmp_path / name).write_bytes(gpuj2k.encode(image))
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "bad.j2k").write_bytes(b"nonsense")
    options = {"include_paths": True, "components": [2, 0], "gpus": gpus, "threads": 1}
    rows = gpuj2k.ray.read_images(tmp_path, errors="skip", batch_size=2, **options).take_all()
    assert sorted(os.path.basename(row["path"]) for row in rows) == sorted(images)
    for row in rows:
        assert_same(row["image"], images[os.path.basename(row["path"])][:, :, [2, 0]])


def test_a_dataset_stacks_resized_images_and_names_a_bad_file(tmp_path):
    for number in range(4):
        (tmp_path / f"{number}.jph").write_bytes(gpuj2k.encode(picture(40 + number), ht=True))
    options = {"size": (16, 8), "layout": "CHW", "dtype": "float32"}
    batch = gpuj2k.ray.read_images(tmp_path, **options).take_batch(4)
    assert (list(batch), batch["image"].shape) == (["image"], (4, 3, 8, 16))
    assert batch["image"].dtype == np.float32
    (tmp_path / "bad.jph").write_bytes(b"nonsense")
    with pytest.raises(Exception, match=r"bad\.jph: not a JPEG 2000"):
        gpuj2k.ray.read_images(tmp_path).take_all()


def test_a_dataset_has_every_file_whatever_its_name(tmp_path):
    data = gpuj2k.encode(picture())
    names = ["_DSC1.jp2", "_raw/a.JP2", "a?b#c%20.jp2", "a\nb.jp2", "caf\udce9.jp2"]
    for name in (*names, "_raw/._a.jp2", "_raw/.old/a.jp2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "packed.jp2.gz").write_bytes(gzip.compress(data))
    (tmp_path / "cut.jp2.gz").write_bytes(gzip.compress(data)[:99])
    (tmp_path / "_raw/circle").symlink_to(tmp_path)
    rows = gpuj2k.ray.read_images(tmp_path, include_paths=True, errors="skip").take_all()
    expected = [*names[:-1], r"caf\xe9.jp2", "packed.jp2.gz"]
    assert sorted(row["path"] for row in rows) == sorted(f"{tmp_path}/{name}" for name in expected)
    with pytest.raises(gpuj2k.MissingFileError, match="absent"):
        gpuj2k.ray.read_images([tmp_path, tmp_path / "absent"])
    with pytest.raises(gpuj2k.FileError, match="no input"):
        gpuj2k.ray.read_images(tmp_path, file_extensions=["jph"])


def test_a_dataset_changes_no_type_unasked(tmp_path):
    for name in ("uint8", "int16"):
        (tmp_path / f"{name}.jp2").write_bytes(gpuj2k.encode(np.full((8, 8), 100, name)))
    with pytest.raises(Exception, match="give dtype"):
        gpuj2k.ray.read_images(tmp_path).take_all()
    batch = gpuj2k.ray.read_images(tmp_path.as_uri(), dtype="int16").take_batch(2)
    assert_same(batch["image"], np.full((2, 8, 8, 1), 100, np.int16))


def test_a_dataset_mixes_grey_and_colour(tmp_path):
    shapes = [(8, 8, 1), (8, 8, 3), (9, 8, 1), (7, 8, 1), (8, 8, 4), (8, 8, 4)]
    for number, shape in enumerate(shapes):
        (tmp_path / f"{number}.jp2").write_bytes(gpuj2k.encode(np.ones(shape, np.uint8)))
    (tmp_path / "cut.jp2.gz").write_bytes(b"nonsense")
    batch = gpuj2k.ray.read_images(tmp_path, batch_size=2, errors="skip").take_batch(6)
    assert sorted(image.shape for image in batch["image"]) == sorted(shapes)


def test_the_example_of_the_guide(tmp_path):
    [example] = [code for code in examples_of("docs/python.md") if "gpuj2k.ray" in code]
    run_examples([example], tmp_path)
    assert sorted(os.listdir(tmp_path / "archive")) == ["0.jp2", "1.jp2", "2.jp2"]
