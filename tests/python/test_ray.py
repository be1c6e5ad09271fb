"""On a real cluster of two nodes, both on this machine."""

import concurrent.futures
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


def test_the_example_of_the_guide(tmp_path):
    [example] = [code for code in examples_of("docs/python.md") if "gpuj2k.ray" in code]
    run_examples([example], tmp_path)
    assert sorted(os.listdir(tmp_path / "archive")) == ["0.jp2", "1.jp2", "2.jp2"]
