"""Device arrays on their own, and the calls that measure or copy arrays wherever they lie."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import gpuj2k
from pictures import assert_same, everywhere, picture

RGB = picture()
FILE = gpuj2k.encode(RGB)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "key", [np.s_[3], np.s_[..., 1], np.s_[5:50:4, ::-1], np.s_[-1, -1, -1], np.s_[7:7]], ids=str
)
def test_views_are_numpys(key):
    there, here = gpuj2k.asarray(RGB, "cuda"), RGB.copy()
    assert_same(there[key], here[key])
    assert_same(there[key].transpose().reshape(-1), here[key].transpose().reshape(-1))
    there[key] = here[key] = here[key] // 2
    assert_same(there, here)


@pytest.mark.gpu
def test_assignment_broadcasts_and_allows_overlap():
    there, here = gpuj2k.asarray(RGB, "cuda"), RGB.copy()
    for array in (there, here):
        array[10:20] = (1, 2, 3)
        array[1:] = array[:-1]
        array[:, :5] = array[:, 40:41]
    assert_same(there, here)
    assert_same(pickle.loads(pickle.dumps(there)), here)
    assert (len(there), there.nbytes, there.device) == (61, RGB.nbytes, "cuda:0")
    with pytest.raises(ValueError, match="broadcast"):
        there[0] = here[:2]
    with pytest.raises(IndexError):
        there[61]


@pytest.mark.gpu
@pytest.mark.parametrize("protocol", ["DLPack", "DLPack before 1.0", "array interface"])
def test_each_protocol_goes_out_and_in_without_a_copy(protocol):
    array = gpuj2k.full((70, 90, 3), 0, "uint8", "cuda")
    window = array[2:63, 4:87]
    old_dlpack = {"__dlpack__": lambda stream: window.__dlpack__(stream=stream)}
    methods = {
        "DLPack": {"__dlpack__": window.__dlpack__, "__dlpack_device__": window.__dlpack_device__},
        "DLPack before 1.0": {**old_dlpack, "__dlpack_device__": window.__dlpack_device__},
        "array interface": {"__cuda_array_interface__": window.__cuda_array_interface__},
    }[protocol]
    foreign = SimpleNamespace(**methods)
    gpuj2k.decode(FILE, out=foreign)
    assert_same(array, np.pad(RGB, ((2, 7), (4, 3), (0, 0))))
    assert gpuj2k.encode(foreign) == FILE


@pytest.mark.gpu
def test_memory_is_used_again_only_when_nothing_holds_it():
    def address_of_a_new_array():
        return gpuj2k.empty(12345, "uint8", "cuda")._address

    gpuj2k.default_codec().trim()
    array = gpuj2k.empty(12345, "uint8", "cuda")
    address, view = array._address, array[5:]
    del array
    assert address_of_a_new_array() != address
    del view
    array = gpuj2k.empty(12345, "uint8", "cuda")
    assert array._address == address
    capsule = array.__dlpack__()
    del array, capsule
    assert address_of_a_new_array() != address  # its borrower's kernels may still be running


@pytest.mark.gpu
def test_memory_that_the_gpu_cannot_reach_is_refused():
    host = RGB.copy()
    with pytest.raises(gpuj2k.ArgumentError, match="claims to be on a GPU"):
        gpuj2k.decode(FILE, out=SimpleNamespace(__cuda_array_interface__=host.__array_interface__))
    with pytest.raises(gpuj2k.ArgumentError, match="all on the host"):
        gpuj2k.decode([FILE] * 2, out=[host, gpuj2k.asarray(host, "cuda")])
    with pytest.raises(gpuj2k.Error):
        gpuj2k.Codec("cpu").decode(FILE, device="cuda")
    with pytest.raises(gpuj2k.OutOfMemoryError):
        gpuj2k.empty(2**50, "uint8", "cuda")
    assert_same(gpuj2k.decode(FILE, device="cuda"), RGB)


@pytest.mark.gpu
def test_a_second_gpu():
    if len(gpuj2k.devices()) < 2:
        pytest.skip("there is only one GPU")
    second = gpuj2k.decode(FILE, device="cuda:1")
    assert second.device == "cuda:1"
    assert gpuj2k.encode(second) == FILE
    assert_same(gpuj2k.asarray(second, "cuda:0"), RGB)
    with pytest.raises(gpuj2k.ArgumentError, match="both GPU 1 and GPU 0"):
        gpuj2k.compare(second, gpuj2k.asarray(RGB, 0))


def test_with_no_gpu_the_cause_is_named():
    if gpuj2k.devices():
        pytest.skip("there is a GPU")
    for call in (lambda: gpuj2k.decode(FILE, device="cuda"), lambda: gpuj2k.Codec("cuda")):
        with pytest.raises(gpuj2k.DeviceError, match="driver|without CUDA|no CUDA"):
            call()


@everywhere
@pytest.mark.parametrize(("channels", "dtype"), [(3, "u1"), (1, "u2")])
def test_regions_are_copied(channels, dtype, device):
    tiles = np.stack([picture(40, 50, channels, dtype, seed=seed) for seed in range(4)])
    expected = np.ones((60, *tiles[0, :30, :45].shape), dtype)
    patches = gpuj2k.asarray(expected.copy(), device)
    table = [(n % 4, n % 7, n % 11, n, n % 3, n % 5, n % 43, 25) for n in range(60)]
    for tile, x, y, patch, to_x, to_y, width, height in table:
        part = tiles[tile, y : y + height, x : x + width]
        expected[patch, to_y : to_y + height, to_x : to_x + width] = part
    source = gpuj2k.asarray(tiles, device)
    gpuj2k.copy_regions(source, patches, table)
    assert_same(patches, expected)
    for column, value in ((0, 4), (1, 50), (2, -1), (3, 60), (5, 30), (6, 46), (7, 2**63 - 1)):
        row = [0, 0, 0, 0, 0, 0, 1, 1]
        row[column] = value
        with pytest.raises(gpuj2k.ArgumentError, match="row 1 of the table reaches outside"):
            gpuj2k.copy_regions(source, patches, [table[0], row])


@everywhere
def test_comparison(device):
    a = picture(dtype="u2", bits=12)
    b = gpuj2k.decode(gpuj2k.encode(a, bits=12, ratio=20), device=device)
    errors = np.abs(a.astype(int) - gpuj2k.asarray(b))
    error_map = gpuj2k.empty(a.shape, "u2", device)
    found = gpuj2k.compare(a, b, bits=12, map=error_map)
    assert_same(error_map, errors.astype("u2"))
    assert (found.max_error, found.identical) == (errors.max(), False)
    assert found.psnr == pytest.approx(10 * np.log10(4095**2 / np.mean(errors**2)))
    assert [each.max_error for each in found.channels] == errors.max((0, 1)).tolist()
    assert 0.5 < found.ssim < 1
    same = gpuj2k.compare(b, b)
    assert (same.identical, same.psnr, same.ssim) == (True, np.inf, 1)


@everywhere
def test_summed_area_table(device):
    image = picture(channels=2, dtype="i2")
    table = gpuj2k.integral(gpuj2k.asarray(image, device)[:, :, 1])
    assert_same(table, image[:, :, 1].cumsum(0, np.int64).cumsum(1))


@everywhere
@pytest.mark.parametrize("origin", [(0, 0), (3, 5)])
def test_the_reversible_wavelet_is_the_codecs(origin, device):
    image = picture(channels=1, dtype="i2", bits=9)
    given = gpuj2k.asarray(image.astype("i4"), device)
    coefficients = gpuj2k.dwt.forward(given, 2, origin=origin)
    bands = gpuj2k.dwt.bands(coefficients, 2, origin=origin)
    assert [band[:2] for band in bands[:5]] == [
        (2, "LL"),
        (2, "HL"),
        (2, "LH"),
        (2, "HH"),
        (1, "HL"),
    ]
    assert sum(band.coefficients.size for band in bands) == image.size
    low_pass = gpuj2k.decode(gpuj2k.encode(image, origin=origin), reduce=2)
    assert_same(bands[0].coefficients, low_pass.astype("i4"))
    assert_same(gpuj2k.dwt.inverse(coefficients, 2, origin=origin), given)
    assert_same(given, image.astype("i4"))


@everywhere
def test_the_irreversible_wavelet(device):
    stripes = gpuj2k.asarray(np.tile(np.array([5, 3], "f4"), (32, 20)), device)
    coefficients = gpuj2k.dwt.forward(stripes, 1)
    levels = [
        np.abs(gpuj2k.asarray(b.coefficients)).mean() for b in gpuj2k.dwt.bands(coefficients, 1)
    ]
    assert levels == pytest.approx([4, 2, 0, 0], abs=1e-4)
    back = gpuj2k.asarray(gpuj2k.dwt.inverse(coefficients, 1))
    np.testing.assert_allclose(back, gpuj2k.asarray(stripes), atol=1e-4)
    with pytest.raises(TypeError, match="int32"):
        gpuj2k.dwt.forward(stripes, wavelet="5/3")
