import json

import numpy as np
import pytest

import gpuj2k
from pictures import assert_same, picture, run_python

zarr = pytest.importorskip("zarr")
from gpuj2k.zarr import Gpuj2k, Gpuj2kCodec  # noqa: E402


def create(path, zarr_format, values, chunks, *, order=None, shards=None, **options):
    how = {"compressors": Gpuj2k(**options), "order": order}
    if zarr_format == 3:
        how = {"serializer": Gpuj2kCodec(**options), "compressors": None, "shards": shards}
    shape, dtype = values.shape, values.dtype
    array = zarr.create_array(
        path, shape=shape, dtype=dtype, chunks=chunks, zarr_format=zarr_format, **how
    )
    array[...] = values
    return zarr.open_array(path)


def values_of(shape, dtype):
    flat = picture(int(np.prod(shape[:-1])), shape[-1], 1, "u1").reshape(shape)
    return flat > 128 if dtype == "bool" else (flat // 2).astype(dtype)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    ("shape", "chunks", "dtype"),
    [
        ((100,), (30,), "u1"),
        ((70, 50), (32, 32), ">u2"),
        ((70, 50, 3), (64, 32, 3), "u1"),
        ((3, 40, 50), (3, 32, 32), "i2"),
        ((2, 2, 9, 40, 30), (1, 1, 4, 32, 32), "i4"),
        ((5, 20, 20, 4), (2, 20, 20, 4), "bool"),
    ],
)
def test_arrays_of_any_shape_come_back(shape, chunks, dtype, zarr_format, tmp_path):
    values = values_of(shape, dtype)
    np.testing.assert_array_equal(create(tmp_path, zarr_format, values, chunks)[...], values)


def test_fortran_order_shards_and_few_bits(tmp_path):
    values = values_of((6, 40, 48), "u2")
    assert_same(create(tmp_path / "f", 2, values, (3, 20, 16), order="F", bits=7)[...], values)
    sharded = create(tmp_path / "s", 3, values, (3, 20, 16), shards=(6, 40, 48), bits=7, ht=True)
    assert_same(sharded[2:5, 7:33], values[2:5, 7:33])


def test_a_chunk_is_a_codestream_with_the_stored_options(tmp_path):
    values = np.stack([picture(64, 64, 1, "u2", 12), np.full((64, 64), 4000, "u2")])
    array = create(tmp_path, 3, values, (2, 64, 64), ratio=8, bits=12, block=(32, 32))
    stored = json.loads((tmp_path / "zarr.json").read_text())["codecs"]
    assert stored == [
        {"name": "gpuj2k", "configuration": {"ratio": 8, "bits": 12, "block": [32, 32]}}
    ]
    chunk = (tmp_path / "c/0/0/0").read_bytes()
    assert len(chunk) <= values.size * 12 / 8 / 8
    assert_same(gpuj2k.decode(chunk).reshape(values.shape), array[...])
    assert np.ptp(array[1]) == 0  # the other plane has not bled into it


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_the_codecs_are_found_without_an_import(zarr_format, tmp_path):
    values = picture()
    create(tmp_path, zarr_format, values, (32, 32, 3), ht=True)
    total = run_python("import sys, zarr; print(zarr.open(sys.argv[1])[...].sum())", tmp_path)
    assert int(total) == values.sum()


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_what_cannot_be_stored_or_read_is_refused(zarr_format, tmp_path):
    with pytest.raises(ValueError, match="integers"):
        create(tmp_path / "floats", zarr_format, np.ones((8, 8)), (8, 8))
    with pytest.raises(TypeError, match="did you mean 'ratio'"):
        create(tmp_path / "typo", zarr_format, picture(), (8, 8, 3), ration=3)
    for colours in ("xyz", "p3"):
        with pytest.raises(ValueError, match="would not give a chunk back"):
            Gpuj2k(preset="cinema2k", xyz_from=colours)
    with pytest.raises(ValueError, match="block_style='none'"):
        Gpuj2k(preset="archive", ht=True, layers=6)
    array = create(tmp_path / "cut", zarr_format, picture(channels=1), (61, 83))
    chunk = tmp_path / "cut" / ("c/0/0" if zarr_format == 3 else "0.0")
    chunk.write_bytes(chunk.read_bytes()[:500])
    with pytest.raises(gpuj2k.TruncatedError):
        array[...]


def test_numcodecs_decodes_into_a_buffer():
    values, out = picture(dtype="i2"), np.empty((61, 83, 3), "i2")
    codec = Gpuj2k(ht=True)
    assert codec == Gpuj2k.from_config({"ht": True}) != Gpuj2k()
    codec.decode(codec.encode(values), out)
    assert_same(out, values)
    assert bytes(codec.decode(codec.encode(b"any bytes"))) == b"any bytes"


@pytest.mark.gpu
def test_chunks_go_straight_to_gpu_buffers(tmp_path):
    cupy = pytest.importorskip("cupy")
    values = values_of((4, 64, 64), "u2")
    with zarr.config.enable_gpu():
        read = create(tmp_path, 3, cupy.asarray(values), (2, 32, 32))[...]
    assert isinstance(read, cupy.ndarray)
    assert_same(read.get(), values)
