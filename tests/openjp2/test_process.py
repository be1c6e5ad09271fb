"""The stand-in as a guest in a process: its symbols, how it gets there, and how it ends."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import (
    BUILD,
    GPUJ2K,
    OURS,
    REAL,
    SIGNATURE,
    STAND_IN,
    read,
    run,
    scene,
    write_picture,
)


def test_it_exports_what_the_real_library_does_and_no_more() -> None:
    real = re.findall(r"libopenjp2\S* => (\S+)", run(REAL, "ldd /usr/bin/opj_dump").stdout)[0]
    names = [run(REAL, "nm -Dj --defined-only", str(path)).stdout for path in (real, STAND_IN)]
    assert names[0] == names[1] and len(names[1].split()) == 51


@pytest.mark.parametrize("event", ["fork", "unload", "exit", "thread-exit"])
@pytest.mark.parametrize("milliseconds", [0, 600])
def test_it_survives_with_work_in_flight(event: str, milliseconds: int) -> None:
    plugin = str(BUILD / "lib/libopenjp2-plugin.so")
    folder = str(STAND_IN.parent)
    assert folder in run(REAL, "ldd", plugin, LD_LIBRARY_PATH=folder).stdout
    done = run(REAL, "openjp2-host", plugin, event, str(milliseconds), LD_LIBRARY_PATH=folder)
    assert done.stdout.startswith(event) and not done.stderr


def count_calls(name: str, command: str, **settings: str) -> int:
    run(REAL, f"strace -f -o calls.txt {GPUJ2K} exec {command}", **settings)
    return len(re.findall(name, Path("calls.txt").read_text()))


def test_a_short_job_leaves_cuda_alone_and_a_header_starts_no_thread() -> None:
    write_picture("in.ppm", scene(500, 375))
    assert count_calls("/dev/nvidia|libnvidia", "opj_compress -i in.ppm -o in.jp2") == 0
    assert count_calls(r"clone3?\(", "opj_dump -i in.jp2") == 0


def test_a_limit_on_threads_holds() -> None:
    write_picture("in.ppm", scene(1000, 750))
    compress, starts = "opj_compress -i in.ppm -o in.jp2", r"clone3?\("
    assert count_calls(starts, compress, OPJ_NUM_THREADS="1", GPUJ2K_BACKEND="cpu") == 1
    assert count_calls(starts, f"{compress} -threads 1", GPUJ2K_BACKEND="cpu") == 1
    if len(os.sched_getaffinity(0)) > 1:
        assert count_calls(starts, compress, OPJ_NUM_THREADS="ALL_CPUS") > 1


COUNT_FAULTS_OF_SAVING = """
from resource import RUSAGE_THREAD, getrusage
from PIL import Image
for _ in range(4):
    with Image.open("in.jp2") as frame:
        frame.load()
        before = getrusage(RUSAGE_THREAD).ru_minflt
        frame.save("out.jp2")
print(getrusage(RUSAGE_THREAD).ru_minflt - before)
"""


def test_large_images_leave_the_client_its_free_memory() -> None:
    """Pillow's buffer for a frame has 6,075 pages, and is the one that loading has just freed."""
    write_picture("in.ppm", scene(3840, 2160))
    run(REAL, f"{GPUJ2K} encode in.ppm in.jp2")
    assert int(run(OURS, f"{sys.executable} -c", COUNT_FAULTS_OF_SAVING).stdout) < 3000


COPY_TWO_FRAMES = """
from PIL import Image
for name in ("first", "second"):
    with Image.open(f"{name}.jp2") as frame:
        frame.save(f"{name}.back.ppm")
"""


def test_a_large_image_takes_nothing_from_the_buffers_of_the_one_before() -> None:
    """Both are copied out by several threads, whose shares end in the middle of a plane."""
    for name, samples in {"first": scene(2100, 2001), "second": scene(2003, 1999)[::-1]}.items():
        write_picture(f"{name}.ppm", samples)
        run(REAL, f"{GPUJ2K} encode {name}.ppm {name}.jp2")
    run(OURS, f"{sys.executable} -c", COPY_TWO_FRAMES)
    for name in ("first", "second"):
        assert Path(f"{name}.back.ppm").read_bytes() == Path(f"{name}.ppm").read_bytes()


MEASURE_SPACE_THAT_STAYS = """
import resource
from PIL import Image
def mebibytes():
    return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() >> 20
def save_and_load(side):
    Image.new("RGB", (side, side), "teal").save("out.jp2")
    Image.open("out.jp2").load()
resource.setrlimit(resource.RLIMIT_AS, (1 << 40, 1 << 40))
save_and_load(300)  # starts the threads, and is too small for a buffer to be kept
before = mebibytes()
save_and_load(2100)
print(mebibytes() - before)
"""


def test_no_buffer_is_kept_under_a_limit_on_address_space() -> None:
    settings = {"GPUJ2K_BACKEND": "cpu", "OPJ_NUM_THREADS": "1"}
    done = run(OURS, f"{sys.executable} -c", MEASURE_SPACE_THAT_STAYS, **settings)
    assert int(done.stdout) < 85  # the codec keeps about 55 for its work, and a buffer has 32


def test_a_wrong_back_end_is_named() -> None:
    write_picture("in.ppm", scene())
    said = run(OURS, "opj_compress -i in.ppm -o in.jp2", status=1, GPUJ2K_BACKEND="tpu").stdout
    assert "GPUJ2K_BACKEND must be" in said


def test_exec_passes_words_status_and_other_preloads_on() -> None:
    script = 'printf "%s|" "$@" "$LD_PRELOAD"; exit 7'
    done = run(OURS, "-- sh -c", script, "sh", "--help", "a b", status=7, LD_PRELOAD="libm.so.6")
    assert done.stdout == f"--help|a b|{STAND_IN}:libm.so.6|"
    ignored = [run(library, "grep SigIgn /proc/self/status").stdout for library in (REAL, OURS)]
    assert ignored[0] == ignored[1]
    assert "cannot run" in run(OURS, "no-such-program", status=127).stderr
    assert "name a program" in run(OURS, "", status=2).stderr


def test_exec_works_from_a_folder_with_a_space_and_says_if_the_library_is_missing() -> None:
    os.makedirs("my tools/bin")
    program = shutil.copy(GPUJ2K, "my tools/bin")
    assert "libopenjp2.so.7" in run(REAL, "", program, "exec", "true", status=1).stderr
    shutil.copytree(STAND_IN.parent, "my tools/lib/gpuj2k")
    write_picture("in.ppm", scene())
    run(REAL, "", program, *"exec opj_compress -i in.ppm -o out.j2k".split())
    assert SIGNATURE in read("out.j2k")
