"""The decompressor's calls give what OpenJPEG's give, and read no more than they must."""

import struct

import numpy as np
import pytest

from support import (
    OURS,
    REAL,
    components,
    largest_error,
    read,
    run,
    scene,
    tile_parts,
    with_tile_parts,
    write,
    write_picture,
)


def compress(name: str, options: str = "", seed: int = 1) -> bytes:
    write_picture("in.ppm", scene(seed=seed))
    run(REAL, f"opj_compress -i in.ppm -o {name} -n 4 {options}")
    return read(name)


def answers(library: str, steps: str) -> str:
    return run(library, f"openjp2-reads {steps}").stdout


def assert_alike(steps: str, ours: str = "") -> str:
    expected = answers(REAL, steps)
    assert answers(OURS, ours or steps) == expected
    return expected


def box(kind: bytes, contents: bytes) -> bytes:
    return struct.pack(">I", 8 + len(contents)) + kind + contents


def boxed(codestream: bytes, count: int, header: bytes, before: bytes = b"") -> bytes:
    ihdr = box(b"ihdr", struct.pack(">IIHBBBB", 150, 200, count, 7, 7, 0, 0))
    start = box(b"jP  ", b"\r\n\x87\n") + box(b"ftyp", b"jp2 \0\0\0\0jp2 ")
    return start + box(b"jp2h", ihdr + header) + before + box(b"jp2c", codestream)


def enumerated(space: int) -> bytes:
    return box(b"colr", struct.pack(">BBBI", 1, 0, 0, space))


FILES = {
    "one.j2k": "",
    "tiles.jp2": "-t 64,48 -r 20,5,1",
    "offset.j2k": "-t 64,64 -d 12,4 -T 3,2 -p RPCL -c [32,32] -TP R -TLM -PLT -SOP -EPH",
    "subsampled.j2k": "-s 2,2 -t 128,128 -M 63",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "steps",
    [
        "open={} info decode index",
        "reduce=2 open={} area=21,13,170,99 decode",
        "layers=1 open={} area=0,0,0,0 decode",
        "open={} factor=1 area=30,30,1000,1000 decode",
        "open={} components=2,0 decode",
        "open={} components=1,1 components=3 area=-1,0,5,5 area=900,0,999,9 tile=99",
        "reduce=1 open={} tile=0",
        "reduce=4 open={}",
        "open={} walk",
        "reduce=1 open={} area=70,70,140,140 walk",
        "format=0 open={0} format=2 open={0}",
    ],
)
def test_calls(name: str, steps: str) -> None:
    compress(name, FILES[name])
    assert_alike(steps.format(name))


def test_one_codec_serves_many_calls() -> None:
    compress("one.jp2")
    assert "failed" not in assert_alike("open=one.jp2 area=0,0,50,50 decode area=40,9,99,70 decode")
    for name in ["tiles.jp2", "offset.j2k"]:
        compress(name, FILES[name])
        assert "failed" not in assert_alike(f"open={name} tile=7 tile=2 tile=11 tile=2 tile=0")


@pytest.mark.parametrize("kind", ["forward", "once", "trickles"])
@pytest.mark.parametrize("name", ["one.j2k", "tiles.jp2", "offset.j2k"])
def test_streams_that_cannot_seek(kind: str, name: str) -> None:
    compress(name, FILES[name])
    back = "tile=7 tile=2" if FILES[name] else ""
    steps = f"open={name} decode open={name} walk open={name} tile=0 {back}"
    assert "failed" not in assert_alike(steps, f"stream={kind} {steps}")


def test_boxes() -> None:
    colours = compress("colours.j2k", "-mct 0")
    write_picture("index.pgm", scene(channels=1))
    run(REAL, "opj_compress -i index.pgm -o index.j2k -t 64,64")
    pclr = box(b"pclr", struct.pack(">HB3B", 256, 3, 7, 7, 7) + scene(256, 1).tobytes())
    cmap = box(b"cmap", b"".join(struct.pack(">HBB", 0, 1, column) for column in range(3)))
    reversed_order = box(b"cdef", struct.pack(">10H", 3, 0, 0, 3, 1, 0, 2, 2, 0, 1))
    for data in [
        *(boxed(colours, 3, enumerated(space)) for space in [14, 16, 18, 21, 24]),
        boxed(colours, 3, box(b"colr", b"\2\0\0a profile") + enumerated(16)),
        boxed(colours, 3, box(b"colr", b"\3\0\0any profile") + enumerated(18)),
        boxed(colours, 3, enumerated(16) + reversed_order, box(b"xml ", b"<a/>" * 999)),
        boxed(colours, 3, b"", enumerated(18)),
        boxed(read("index.j2k"), 1, enumerated(16) + pclr + cmap),
    ]:
        write("in.jp2", data)
        steps = "open={0} decode open={0} tile=0 open={0} walk flags=1 open={0} decode"
        assert "failed" not in assert_alike(steps.format("in.jp2"))


def test_a_reduced_palette_keeps_its_colours_in_every_tile() -> None:
    write_picture("index.pgm", scene(channels=1))
    run(REAL, "opj_compress -i index.pgm -o index.j2k -t 64,64")
    pclr = box(b"pclr", struct.pack(">HBB", 256, 1, 7) + bytes(range(255, -1, -1)))
    write("in.jp2", boxed(read("index.j2k"), 1, enumerated(17) + pclr + box(b"cmap", b"\0\0\1\0")))
    whole = 255 - scene(channels=1)[..., 0]
    tile = components(OURS, "in.jp2", "-t 5 -r 1")[0]
    assert largest_error(tile, whole[64:128:2, 64:128:2]) == 0


def quirks() -> dict[str, bytes]:
    data = compress("in.j2k", "-t 100,75 -TP R")
    parts = tile_parts(data)
    interleaved = sorted(parts, key=lambda part: part[10])
    listed = compress("listed.j2k", "-t 100,75 -TP R -TLM")

    def counted(some: list[bytes], count: int) -> list[bytes]:
        return [part[:11] + bytes([count]) + part[12:] for part in some]

    return {
        "interleaved": with_tile_parts(data, interleaved),
        "uncounted": with_tile_parts(data, counted(interleaved, 0)),
        "a part too few": with_tile_parts(data, counted(parts, 3)),
        "a part too few, interleaved": with_tile_parts(data, counted(interleaved, 3)),
        "no length": with_tile_parts(
            data, [*parts[:-1], parts[-1][:6] + bytes(4) + parts[-1][10:]]
        ),
        "no end": with_tile_parts(data, parts, b""),
        "padded": data + bytes(99),
        "stray bytes": with_tile_parts(data, [*parts[:6], bytes(3), *parts[6:]]),
        "a wrong listing": with_tile_parts(listed, interleaved),
    }


@pytest.mark.parametrize("kind", ["seeks", "forward"])
def test_quirks_give_the_samples_of_the_clean_file(kind: str) -> None:
    steps = "open={0} decode open={0} walk open={0} tile=1 tile=3 tile=0"
    for name, data in quirks().items():
        expected = answers(REAL, steps.format("in.j2k"))
        write("odd.j2k", data)
        assert answers(OURS, f"stream={kind} " + steps.format("odd.j2k")) == expected, name


def test_a_cut_file_fails_unless_the_client_is_lenient() -> None:
    data = compress("in.j2k", "-t 100,75")
    parts = tile_parts(data)
    zeroed = with_tile_parts(
        data, [parts[0], parts[1][:900].ljust(len(parts[1]), b"\0")], bytes(99)
    )
    for cut in [data[: len(data) * 3 // 8], zeroed]:
        write("cut.j2k", cut)
        done = run(OURS, "openjp2-reads open=cut.j2k decode open=cut.j2k tile=1")
        assert done.stdout.count("failed") == done.stderr.count("error: ") == 2
        assert answers(OURS, "open=cut.j2k tile=0") == answers(REAL, "open=in.j2k tile=0")
        lenient = run(OURS, "openjp2-reads strict=0 open=cut.j2k decode")
        assert "failed" not in lenient.stdout and lenient.stderr.count("warning: ") == 1


def test_a_tile_that_is_left_out_is_black() -> None:
    data = compress("in.j2k", "-t 100,75")
    parts = tile_parts(data)
    write("sparse.j2k", with_tile_parts(data, [parts[0], parts[3]]))
    assert (
        largest_error(components(OURS, "sparse.j2k"), np.array(components(REAL, "sparse.j2k"))) == 0
    )
    assert "failed" not in assert_alike("open=sparse.j2k walk")


def test_a_jpt_stream_fails_through_the_callback() -> None:
    compress("in.j2k")
    assert "error: JPT" in run(OURS, "openjp2-reads format=1 open=in.j2k").stderr


@pytest.mark.parametrize("options", ["", "-TLM"])
def test_only_the_tile_that_is_asked_for_is_read(options: str) -> None:
    write_picture("in.ppm", scene(1024, 1024))
    run(REAL, f"opj_compress -i in.ppm -o in.jp2 -t 256,256 {options}")
    moved = answers(OURS, "open=in.jp2 moved tile=15 moved").split("moved: ")[1:]
    after_header, after_tile = (int(text.split()[0]) for text in moved)
    buffers = 3 if options else 18
    assert after_header <= 1024
    assert after_tile <= len(tile_parts(read("in.jp2"))[15]) + buffers * 1024


def count_early(steps: str) -> int:
    done = run(OURS, f"openjp2-reads {steps}")
    assert done.stdout == answers(REAL, steps)
    return done.stderr.count("ahead of the call")


def test_a_walk_through_tiles_finds_the_next_ones_started() -> None:
    compress("in.jp2", "-t 40,30")
    assert count_early("stream=forward open=in.jp2 walk") == 22
    assert count_early(" ".join(f"open=in.jp2 tile={tile}" for tile in range(25))) == 22
    assert count_early(" ".join(f"open=in.jp2 tile={tile * 7 % 25}" for tile in range(12))) == 0


def test_a_tile_of_a_file_that_looks_the_same_is_not_mistaken() -> None:
    files = [compress(f"{seed}.j2k", "-t 40,30", seed) for seed in range(2)]
    for seed, data in enumerate(files):
        write(f"{seed}.j2k", data.ljust(99999, b"\0"))
    steps = " ".join(f"open={int(tile == 5)}.j2k tile={tile}" for tile in range(8))
    assert count_early(steps) == 4


def test_the_dump_is_the_same_text() -> None:
    for name, options in {**FILES, "lossy.jp2": "-I -ROI c=1,U=3"}.items():
        compress(name, options)
        dumps = [run(library, f"opj_dump -i {name}").stdout for library in (REAL, OURS)]
        assert dumps[0].split("Image info")[1] == dumps[1].split("Image info")[1]


def test_htj2k_that_openjpeg_cannot_read() -> None:
    write_picture("in.ppm", scene())
    run(REAL, "gpuj2k encode in.ppm in.j2k --raise 1,3")
    run(REAL, "gpuj2k transcode in.j2k ht.j2k --ht")
    run(REAL, "opj_decompress -i ht.j2k -o out.ppm", status=1)
    assert largest_error(np.dstack(components(OURS, "ht.j2k")), scene()) == 0
