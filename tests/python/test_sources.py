import contextlib
import gzip
import http.server
import io
import mmap
import os
import re
import resource
import threading
import zipfile

import fsspec
import numpy as np
import pytest

import gpuj2k
from pictures import assert_same, picture

RGB = picture()
FILE = gpuj2k.encode(RGB)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9 -\n.jp2")
    path.write_bytes(FILE)
    return path


def test_every_kind_of_source(path, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jp2", FILE)
    (tmp_path / "joined").write_bytes(b"12345" + FILE + b"678")
    reading, writing = os.pipe()
    os.write(writing, FILE)
    os.close(writing)
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        file.seek(9)
        sources = [
            path,
            str(path),
            bytearray(FILE),
            memoryview(FILE),
            np.frombuffer(FILE, "u1"),
            np.frombuffer(FILE, "u1").repeat(2)[::2],
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ),
            file,
            io.BytesIO(FILE),
            gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(FILE))),
            stack.enter_context(zipfile.ZipFile(tmp_path / "a.zip")).open("a.jp2"),
            gpuj2k.FilePart(tmp_path / "joined", 5, len(FILE)),
            gpuj2k.open(path),
        ]
        for source in [*sources, stack.enter_context(open(reading, "rb"))]:
            assert_same(gpuj2k.decode(source), RGB)
        assert_same(gpuj2k.decode(sources * 9, stack=True), np.stack([RGB] * len(sources) * 9))
        assert file.tell() == 9
    assert len(gpuj2k.decode(np.array([str(path)] * 2))) == 2
    assert len(gpuj2k.decode(tmp_path.glob("*.jp2"))) == 1


def test_a_list_may_have_more_files_than_may_be_open(tmp_path, monkeypatch):
    images = np.arange(1000, dtype="u2").reshape(-1, 1, 1).repeat(4, 1)
    names = [f"{index}.jp2" for index in range(len(images))]
    for name, data in zip(names, gpuj2k.encode(images, stack=True), strict=True):
        (tmp_path / name).write_bytes(data)
    before = len(os.listdir("/proc/self/fd"))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before + 200, limits[1]))
    try:
        monkeypatch.chdir(tmp_path)
        opened = gpuj2k.open(names)
        monkeypatch.chdir("/")
        assert_same(gpuj2k.decode(opened, stack=True, codec=gpuj2k.Codec("cpu")), images)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    (tmp_path / "new").write_bytes(gpuj2k.encode(images[5]))
    (tmp_path / "new").rename(tmp_path / names[0])
    with pytest.raises(gpuj2k.FileError, match=r"0\.jp2: the file was changed"):
        opened[0].decode()
    del opened
    assert len(os.listdir("/proc/self/fd")) <= before + 1


def test_an_open_image_outlives_its_name_but_not_its_bytes(path):
    image = gpuj2k.open(path)
    moved = path.rename(path.with_name("moved"))
    assert_same(image.decode(), RGB)
    os.truncate(moved, 500)
    with pytest.raises(gpuj2k.FileError, match="changed or cut"):
        image.decode()


def test_borrowed_bytes_cannot_be_freed():
    data = bytearray(FILE)
    with gpuj2k.open(data) as image:
        with pytest.raises(BufferError):
            data.clear()
        assert_same(image.decode(), RGB)
    data.clear()


def test_what_cannot_be_read_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    results = gpuj2k.decode([tmp_path, tmp_path / "pipe", tmp_path / "none"], errors="return")
    assert [str(error) for error in results] == [
        f"item 0 ({tmp_path}): Is a directory",
        f"item 1 ({tmp_path}/pipe): it is not a regular file; open it, and pass the file object",
        f"item 2 ({tmp_path}/none): No such file or directory",
    ]
    with pytest.raises(FileNotFoundError):
        gpuj2k.open(tmp_path / "none")


@pytest.mark.parametrize("fault", ["raises", "stops", "gives text"])
def test_a_failing_file_object_gives_its_cause(fault):
    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell() + size < 20000:
                return super().read(size)
            if fault == "raises":
                raise ConnectionResetError("the peer has gone")
            return b"" if fault == "stops" else "text"

    with pytest.raises(gpuj2k.FileError) as caught:
        gpuj2k.decode(Failing(gpuj2k.encode(picture(300, 300))))
    kind = {"raises": ConnectionResetError, "stops": EOFError, "gives text": TypeError}[fault]
    assert isinstance(caught.value.__cause__, kind)


@contextlib.contextmanager
def served(data):
    """The address of a server that gives ranges of the data, and the size of each that it gave."""
    sent = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()

        def do_GET(self):
            first, last = map(
                int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups()
            )
            sent.append(last + 1 - first)
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
            self.send_header("Content-Length", str(last + 1 - first))
            self.end_headers()
            self.wfile.write(data[first : last + 1])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/scene.jp2", sent
        server.shutdown()


def test_a_region_of_a_remote_file_fetches_little():
    scene = np.tile(picture(1024, 1024, 1), (4, 4))
    data = gpuj2k.encode(scene, preset="geo", ht=True)
    with served(data) as (address, sent), fsspec.open(address) as file, gpuj2k.open(file) as image:
        assert image.shape == scene.shape
        assert sum(sent) < len(data) / 100
        assert_same(image[2100:2356, 1100:1356], scene[2100:2356, 1100:1356])
    print(f"{sum(sent)} of {len(data)} bytes, in {len(sent)} requests")
    assert sum(sent) < len(data) / 25
    assert len(sent) < 30
