"""The compressor's parameters give the file that OpenJPEG's give, and the real library reads it."""

import os
from typing import Any

import numpy as np
import pytest
from jpylyzer import jpylyzer

from support import (
    OURS,
    REAL,
    SIGNATURE,
    components,
    largest_error,
    main_header,
    psnr,
    read,
    run,
    scene,
    tile_parts,
    write,
    write_picture,
)

SIZ, COD, TLM, RGN, POC, COM = 0xFF51, 0xFF52, 0xFF55, 0xFF5E, 0xFF5F, 0xFF64


def compress_on_both(options: str, source: str = "in.ppm", extension: str = "j2k") -> list[bytes]:
    for library in (REAL, OURS):
        run(library, f"opj_compress -i {source} -o {library}.{extension} {options}")
    return [read(f"{library}.{extension}") for library in (REAL, OURS)]


def assert_same_organisation(real: bytes, ours: bytes) -> None:
    expected, found = main_header(real), main_header(ours)
    for marker in (SIZ, COD, RGN):
        assert found.get(marker) == expected.get(marker)
    assert len(found.get(TLM, b"")) == len(expected.get(TLM, b""))
    assert [part[4:6] for part in tile_parts(ours)] == [part[4:6] for part in tile_parts(real)]


def decoded(name: str, options: str = "") -> Any:
    return np.dstack(components(REAL, name, options))


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-n 1 -mct 0 -b 16,128 -C hello",
        "-t 64,48 -d 7,3 -T 2,1 -n 3 -p PCRL -c [32,32],[16,16] -SOP -EPH",
        "-t 100,100 -p RPCL -TP R -TLM -PLT -M 63",
        "-t 11,9 -n 2 -TLM",
        "-r 40,10,1 -TP L -GuardBits 4",
        "-q 25,35,0 -p CPRL -TP C -t 128,128",
        "-ROI c=1,U=6 -t 128,128",
        "-s 2,2 -t 398,298",
    ],
)
def test_lossless_options(options: str) -> None:
    write_picture("in.ppm", scene())
    real, ours = compress_on_both(options, extension="jp2")
    assert_same_organisation(real, ours)
    assert (b"hello" if "-C" in options else SIGNATURE) in main_header(ours)[COM]
    assert largest_error(decoded("ours.jp2"), scene()) == 0
    assert len(ours) < 1.02 * len(real)
    if "-T " not in options:  # jpylyzer 2.1 miscounts the tiles of an offset grid
        assert jpylyzer.checkOneFile("ours.jp2").findtext("isValid") == "True"


@pytest.mark.parametrize(
    "options",
    ["-r 20", "-I -r 30,10", "-I -r 10 -t 100,75 -PLT -TLM -SOP", "-I", "-q 32", "-I -q 30,36"],
)
def test_lossy_options_give_about_the_same_size_and_quality(options: str) -> None:
    write_picture("in.ppm", scene())
    real, ours = compress_on_both(options)
    assert_same_organisation(real, ours)
    for layers, index in (("-l 1", 0), ("", -1)):
        qualities = [psnr(decoded(f"{name}.j2k", layers), scene()) for name in (REAL, OURS)]
        if "-q" in options:  # OpenJPEG only estimates it, and may pass it by far
            target = float(options.split("-q ")[1].split(",")[index])
            assert target <= qualities[1] <= target + 0.1
        else:
            assert qualities[1] > qualities[0] - 0.5
    assert len(ours) < len(real) * (1.2 if "-q" in options else 1.03)
    if "-r" in options:
        assert len(ours) <= scene().size / int(options.split("-r ")[1].split()[0].split(",")[-1])


@pytest.mark.parametrize("is_ht", ["0", "1"])
@pytest.mark.parametrize("target", [30, 62])
def test_tiles_reach_a_psnr_with_the_steps_of_the_main_header(target: int, is_ht: str) -> None:
    samples = scene()[:129, :129]
    write_picture("in.ppm", samples)
    run(OURS, f"opj_compress -i in.ppm -o out.j2k -t 64,64 -I -q {target}", GPUJ2K_HT=is_ht)
    assert psnr(np.dstack(components(OURS, "out.j2k", "")), samples) >= target
    assert psnr(decoded("out.j2k"), samples) >= target - 0.1


@pytest.mark.parametrize("options", ["", "-t 64,64"])
def test_subsampled_raw_input_is_exact(options: str) -> None:
    planes = [scene()[..., 0], scene()[::2, ::2, 1], scene()[::2, ::2, 2]]
    write("in.raw", b"".join(plane.astype("u1").tobytes() for plane in planes))
    compress_on_both(f"-F 200,150,3,8,u@1x1:2x2:2x2 {options}", "in.raw")
    for real, ours in zip(*(components(REAL, f"{n}.j2k", "") for n in (REAL, OURS)), strict=True):
        assert largest_error(ours, real) == 0


@pytest.mark.parametrize("is_ht", ["0", "1"])
@pytest.mark.parametrize("wavelet", ["", "-I"])
def test_a_tiny_tile_keeps_its_colour_under_a_ratio(wavelet: str, is_ht: str) -> None:
    samples = scene()[:130, :130]
    samples[128:, 128:] = (250, 10, 30)
    write_picture("in.ppm", samples)
    run(OURS, f"opj_compress -i in.ppm -o out.j2k -t 128,128 -r 20 {wavelet}", GPUJ2K_HT=is_ht)
    assert largest_error(decoded("out.j2k")[128:, 128:], samples[128:, 128:]) < 8


def test_tile_parts_take_no_more_of_a_ratio_than_they_need() -> None:
    write_picture("in.ppm", scene())
    run(OURS, "opj_compress -i in.ppm -o out.j2k -r 15 -t 64,64 -n 4 -TP R -TLM -PLT")
    assert 0.95 < len(read("out.j2k")) / (scene().size / 15) <= 1


def test_a_ratio_may_leave_no_room_even_for_the_headers() -> None:
    write_picture("in.ppm", scene())
    run(OURS, "opj_compress -i in.ppm -o out.j2k -r 9000,5000 -t 33,33 -TP R -PLT -SOP -EPH")
    assert decoded("out.j2k").shape == scene().shape


def test_progressions_are_for_the_tile_that_they_name() -> None:
    write_picture("in.ppm", scene())
    changes = "T2=0,2,2,6,3,RPCL/T2=0,0,1,3,2,CPRL"  # which leave packets out
    run(OURS, f"opj_compress -i in.ppm -o out.j2k -r 9,1 -t 100,150 -mct 0 -TLM -POC {changes}")
    first, second = tile_parts(read("out.j2k"))
    assert POC not in main_header(read("out.j2k")) and first[12:14] == b"\xff\x93"
    assert second[12:23] == bytes([0xFF, 0x5F, 0, 23, 0, 2, 0, 2, 6, 3, 2])
    assert largest_error(decoded("out.j2k"), scene()) == 0


@pytest.mark.parametrize(
    ("options", "profile"),
    [
        ("-cinema2K 24", 3),
        ("-cinema2K 48", 3),
        ("-cinema4K", 4),
        ("-IMF 2K,mainlevel=4,sublevel=2", 0x424),
        ("-IMF 4K_R", 0x800),
    ],
)
def test_profiles(options: str, profile: int) -> None:
    write("in.rawl", scene(bits=12).transpose(2, 0, 1).astype("<u2").tobytes())
    real, ours = compress_on_both(f"-F 200,150,3,12,u -mct 1 {options}", "in.rawl")
    assert_same_organisation(real, ours)
    assert int.from_bytes(main_header(ours)[SIZ][:2], "big") == profile
    assert main_header(ours).get(POC) == main_header(real).get(POC)
    assert psnr(decoded("ours.j2k"), scene(bits=12), 12) > 70


def test_a_reversible_imf_frame_has_the_levels_of_its_width() -> None:
    write("in.rawl", np.tile(scene()[:40], (1, 6, 1)).transpose(2, 0, 1).astype("u1").tobytes())
    assert_same_organisation(*compress_on_both("-F 1200,40,3,8,u -mct 1 -IMF 4K_R", "in.rawl"))


def writes(library: str, samples: Any, name: str, settings: str, **options: Any) -> Any:
    height, width, count = samples.shape
    write("in.raw", samples.transpose(2, 0, 1).astype(np.int32).tobytes())
    shape = f"width={width} height={height} components={count}"
    return run(library, f"openjp2-writes in.raw {name} {shape} {settings}", **options)


def test_htj2k_takes_the_best_of_layers_that_are_out_of_order() -> None:
    write_picture("in.ppm", scene())
    run(OURS, "opj_compress -i in.ppm -o out.j2k -r 1,20", GPUJ2K_HT="1")
    assert largest_error(decoded("out.j2k"), scene()) == 0


def test_fixed_layers_hold_the_same_bit_planes() -> None:
    matrix = "8,0,0,6,6,4,2,2,2,14,0,0,12,12,10,8,10,6"
    for library in (REAL, OURS):
        settings = f"numresolution=3 tcp_numlayers=2 cp_fixed_alloc=1 matrix={matrix}"
        writes(library, scene(), f"{library}.j2k", settings)
    for layers in ("-l 1", "-l 2"):
        assert largest_error(decoded("ours.j2k", layers), decoded("real.j2k", layers)) == 0


@pytest.mark.parametrize("settings", ["", "cp_tdx=64 TLM=YES", "cp_tdx=64 irreversible=1 PLT=YES"])
def test_a_maximum_size_holds(settings: str) -> None:
    said = writes(OURS, scene(), "out.j2k", f"max_cs_size=9000 {settings}").stderr
    assert 8500 < len(read("out.j2k")) <= 9000 and "warning: the maximum size" in said


def test_a_maximum_size_of_a_component_holds() -> None:
    writes(OURS, scene(), "out.j2k", "max_comp_size=2000")
    assert 5700 < len(b"".join(tile_parts(read("out.j2k")))) <= 6000


@pytest.mark.parametrize("settings", ["cp_cinema=1", "cp_rsiz=3"])
def test_the_old_fields_name_a_profile_if_the_image_meets_it(settings: str) -> None:
    writes(OURS, scene(bits=12), "out.j2k", f"bits=12 {settings}")
    assert main_header(read("out.j2k"))[SIZ][:2] == b"\0\3"
    assert "warning: the file names no profile" in writes(OURS, scene(), "out.j2k", settings).stderr
    assert main_header(read("out.j2k"))[SIZ][:2] == b"\0\0"


@pytest.mark.parametrize("kind", ["seeks", "forward", "trickles"])
@pytest.mark.parametrize("by_tiles", [0, 1])
def test_every_byte_is_written_once_whatever_the_stream(kind: str, by_tiles: int) -> None:
    samples = np.dstack([scene(channels=1, bits=bits) for bits in (5, 12, 20)])
    settings = f"bits=5,12,20 cp_tdx=33 by_tiles={by_tiles} stream={kind} TLM=YES"
    assert int(writes(OURS, samples, "out.jp2", settings).stdout) == os.path.getsize("out.jp2")
    assert largest_error(decoded("out.jp2"), samples) == 0
    assert jpylyzer.checkOneFile("out.jp2").findtext("isValid") == "True"


def test_a_large_file_goes_out_as_it_is_coded_and_gets_its_lengths_last() -> None:
    noise = np.random.default_rng(1).integers(1 << 16, size=(6144, 6144, 1), dtype=np.int32)
    settings = "bits=16 cp_tdx=1024 by_tiles=1 TLM=YES"
    moved = int(writes(OURS, noise, "out.jp2", settings, GPUJ2K_HT="1").stdout)
    data = read("out.jp2")
    listing, start = main_header(data)[TLM], data.index(b"jp2c") - 4
    assert len(data) < moved < len(data) + 1000
    assert int.from_bytes(data[start : start + 4], "big") == len(data) - start
    lengths = [int.from_bytes(listing[at : at + 4], "big") for at in range(3, len(listing), 5)]
    assert sum(lengths) + 2 == len(main_header(data)[0xFF90])
    assert largest_error(decoded("out.jp2", "-t 35"), noise[5120:, 5120:]) == 0


def test_colour_and_alpha_reach_the_reader() -> None:
    for channels, settings, expected in [
        (4, "space=1 alpha=3", ["space 1", "alpha 1"]),
        (2, "space=2 alpha=1", ["space 2", "alpha 1"]),
        (3, "space=3", ["space 3"]),
        (4, "space=5", ["space 5"]),
        (3, "profile_bytes=200", ["space -1"]),
    ]:
        writes(OURS, scene(channels=channels), "out.jp2", settings)
        told = run(REAL, "openjp2-reads open=out.jp2 decode").stdout.split("decode:")[1]
        assert all(words in told for words in expected), told
        assert (b"colr\2\0\0" + bytes(200) in read("out.jp2")) == ("profile" in settings)


@pytest.mark.parametrize("by_tiles", [0, 1])
def test_samples_outside_their_precision_are_clipped_with_a_warning(by_tiles: int) -> None:
    samples = scene(bits=12) - 2048
    said = writes(OURS, samples, "out.j2k", f"bits=11 is_signed=1 cp_tdx=99 by_tiles={by_tiles}")
    assert said.stderr.count("warning: ") == 1
    assert largest_error(decoded("out.j2k"), samples.clip(-1024, 1023)) == 0


def test_no_guard_bits() -> None:
    writes(OURS, scene(), "out.j2k", "GUARD_BITS=0")
    assert main_header(read("out.j2k"))[0xFF5C][0] >> 5 == 0
    assert largest_error(decoded("out.j2k"), scene()) == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("jpip_on=1", "JPIP"),
        ("jpwl_epc_on=1", "JPWL"),
        ("cp_rsiz=0x8100", "Part 2"),
        ("SPEED=YES", "SPEED"),
        ("GUARD_BITS=8", "0 to 7"),
        ("numresolution=9", "too many"),
        ("bits=30", "limit is 28"),
        ("max_cs_size=20", "no room"),
        ("capacity=5000", "writing"),
        ("capacity=5000 cp_tdx=64 by_tiles=1", "writing"),
    ],
)
def test_what_cannot_be_done_gives_one_error(settings: str, cause: str) -> None:
    said = writes(OURS, scene(), "out.j2k", settings, status=1).stderr
    assert said.count("error: ") == 1 and cause in said


def test_the_environment_turns_htj2k_on() -> None:
    write_picture("in.ppm", scene())
    run(OURS, "opj_compress -i in.ppm -o out.jp2 -t 64,64", GPUJ2K_HT="1")
    assert read("out.jp2")[20:24] == b"jph " and main_header(read("out.jp2"))[COD][8] == 64
    assert largest_error(decoded("out.jp2"), scene()) == 0
    said = run(OURS, "opj_compress -i in.ppm -o out.j2k -I -r 40,10", GPUJ2K_HT="1").stdout
    assert "one layer" in said and 8500 < len(read("out.j2k")) <= 9000
    said = run(OURS, "opj_compress -i in.ppm -o out.j2k -M 1", GPUJ2K_HT="1").stdout
    assert "not HTJ2K" in said and main_header(read("out.j2k"))[COD][8] == 1
    said = run(OURS, "opj_compress -i in.ppm -o out.j2k", status=1, GPUJ2K_HT="yes").stdout
    assert "GPUJ2K_HT must be" in said
