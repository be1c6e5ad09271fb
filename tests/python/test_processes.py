"""Threads, forks, signals and the interpreter's start and end."""

import concurrent.futures
import gc
import io
import multiprocessing
import resource
import threading
import time

import numpy as np
import pytest

import gpuj2k
from pictures import assert_same, everywhere, picture, run_python

RGB = picture()
FILE = gpuj2k.encode(RGB)


def test_importing_starts_nothing():
    started = run_python("""
        import os, sys, numpy
        before = len(os.listdir("/proc/self/task"))
        import gpuj2k
        threads, maps = len(os.listdir("/proc/self/task")), open("/proc/self/maps").read()
        print(threads - before, "libcuda" in maps, {"torch", "ray", "zarr"} & set(sys.modules))
    """)
    assert started == "0 False set()"


def test_a_missing_extra_is_named():
    messages = run_python("""
        import sys, gpuj2k
        sys.modules.update(torch=None, ray=None, zarr=None)
        for use in (lambda: gpuj2k.torch, lambda: gpuj2k.ray, lambda: gpuj2k.zarr.Gpuj2kCodec):
            try:
                use()
            except ImportError as error:
                print(str(error).split(": ")[-1])
    """)
    assert messages.splitlines() == [f"pip install 'gpuj2k[{x}]'" for x in ("torch", "ray", "zarr")]


@everywhere
def test_threads_share_the_codec_and_an_image(device):
    image = gpuj2k.open(FILE)

    def work(x):
        part = image.decode(region=(x, 0, 20, 61), device=device)
        return gpuj2k.decode(gpuj2k.encode(part))

    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        for x, part in enumerate(threads.map(work, range(60))):
            assert_same(part, RGB[:, x : x + 20])


def test_closing_under_a_running_call_is_safe():
    is_reading, may_go_on = threading.Event(), threading.Event()

    class Slow(io.BytesIO):
        def read(self, size):
            if threading.current_thread() is not threading.main_thread() and size > 20000:
                is_reading.set()
                may_go_on.wait()
            return super().read(size)

    big, codec = picture(300, 300), gpuj2k.Codec("cpu")
    image = codec.open(Slow(gpuj2k.encode(big)))
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        result = thread.submit(image.decode)
        assert is_reading.wait(60)
        image.close()
        codec.close()
        gc.collect()
        may_go_on.set()
        assert_same(result.result(), big)
    with pytest.raises(gpuj2k.ArgumentError, match="codec is closed"):
        codec.decode(FILE)


def test_other_threads_run_during_a_call():
    files = [gpuj2k.encode(picture(600, 600))] * 10
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        call, turns = thread.submit(gpuj2k.Codec("cpu", threads=1).decode, files), 0
        while not call.done():
            time.sleep(0.001)
            turns += 1
    assert turns > 20


def test_a_long_call_can_be_interrupted():
    share_done = run_python("""
        import signal, numpy as np, gpuj2k
        noise = np.random.default_rng(0).integers(1, 256, (512, 512), "u1")
        codec, out = gpuj2k.Codec("cpu", threads=1), np.zeros((2000, 512, 512), "u1")
        files = [codec.encode(noise)] * len(out)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            codec.decode(files, out=out)
        except KeyboardInterrupt:
            assert (codec.decode(files[0]) == noise).all()
            print(np.mean(out[:, 0, 0] != 0))
    """)
    assert float(share_done) < 0.2


def checksum(codec, source):
    return int(gpuj2k.decode(source, codec=codec).sum())


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_of_every_kind(method, tmp_path):
    (tmp_path / "a.jp2").write_bytes(FILE)
    codecs = [None, gpuj2k.default_codec(), gpuj2k.Codec(threads=2)]
    sources = [FILE, gpuj2k.open(tmp_path / "a.jp2")]
    jobs = [(codec, source) for codec in codecs for source in sources]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.starmap_async(checksum, jobs).get(100) == [RGB.sum()] * len(jobs)


def test_a_fork_beside_busy_threads_inherits_codecs_and_images(tmp_path):
    (tmp_path / "a.jp2").write_bytes(FILE)
    statuses = run_python(
        """
        import os, sys, threading, gpuj2k
        codec, image = gpuj2k.Codec(), gpuj2k.open(open(sys.argv[1], "rb"))
        expected = image.decode()
        def keep_busy():
            while True:
                gpuj2k.decode([sys.argv[1]] * 20)
        threading.Thread(target=keep_busy, daemon=True).start()
        statuses = set()
        for _ in range(20):
            if os.fork() == 0:
                results = image.decode(), codec.decode(image), gpuj2k.decode(sys.argv[1])
                sys.exit(0 if all((each == expected).all() for each in results) else 1)
            statuses.add(os.wait()[1])
        print(statuses)
        """,
        tmp_path / "a.jp2",
        PYTHONWARNINGS="ignore::DeprecationWarning",
    )
    assert statuses == "{0}"


@everywhere
def test_the_interpreter_ends_well_with_work_in_flight(device):
    printed = run_python(f"""
        import gzip, io, threading, time, numpy as np, gpuj2k
        image = np.random.default_rng(0).integers(0, 256, (300, 300), "u1")
        data = gpuj2k.encode(image)
        kept = gpuj2k.decode(data, device={device!r}).__dlpack__()
        writer = gpuj2k.Writer(io.BytesIO(), (300, 600), dtype="u1")
        writer.write(image)
        def keep_busy():
            while True:
                file = gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data, 1)))
                gpuj2k.decode([data, file], device={device!r})
        for _ in range(3):
            threading.Thread(target=keep_busy, daemon=True).start()
        time.sleep(0.3)
        print("done")
    """)
    assert printed == "done"


def test_calls_leak_nothing():
    def resident_bytes():
        gc.collect()
        with open("/proc/self/statm") as numbers:
            return int(numbers.read().split()[1]) * resource.getpagesize()

    def work():
        tiny = np.zeros((8, 8), "u1")
        metadata = gpuj2k.Metadata(xmp=b"<a/>" * 5000)
        for _ in range(500):
            data = codec.encode(tiny, metadata=metadata, nodata=0, quality=50)
            codec.decode([data, bytearray(data[:-30]), io.BytesIO(data)], scale=2, errors="return")
            assert codec.open(codec.transcode(data, ht=True)).metadata.xmp

    codec = gpuj2k.Codec("cpu", threads=1)
    work()
    before = resident_bytes()
    work()
    assert resident_bytes() - before < 2 << 20


def test_a_codec_has_its_threads_and_gives_memory_back():
    with gpuj2k.Codec("cpu", threads=3, max_samples=float("inf")) as codec:
        codec.decode(gpuj2k.encode(picture(500, 500)))
        usage = codec.usage()
        assert usage.threads == 3 and usage.peak_host_bytes > 0 and usage.device_bytes == 0
        codec.trim()
        assert codec.usage().host_bytes < usage.peak_host_bytes
