"""Volumes, patches and conversions on CUDA are those of the CPU."""

from functools import partial

import numpy as np
import pytest
import tifffile
from pydicom import uid
from scans import TILE, halvings, patches_of, tiles_of, tissue, write_svs, write_wsi
from studies import coded, dataset, picture, place, save, series

import gpuj2k
import gpuj2k.dicom
import gpuj2k.slide

pytestmark = pytest.mark.gpu

LEVELS = halvings(tissue())
CORNERS = np.random.default_rng(1).integers(-60, 420, (2000, 2))
bare = partial(gpuj2k.encode, boxed=False)


@pytest.mark.parametrize("rescale", [False, True])
def test_a_volume(rescale, tmp_path):
    slices = series(
        tmp_path, range(40), each=lambda i: {"RescaleSlope": 0.3 + i, "RescaleIntercept": -7}
    )
    save(dataset([slices[1]], 12, **place(1)), tmp_path / "039.dcm")
    volume = gpuj2k.dicom.read_volume(tmp_path, device="cuda", rescale=rescale)
    assert isinstance(volume.array, gpuj2k.DeviceArray)
    assert np.array_equal(volume.array.get(), gpuj2k.dicom.read_volume(tmp_path, rescale=rescale))
    assert rescale or np.array_equal(volume.array.get(), slices)


def test_a_volume_of_luma_and_chroma(tmp_path):
    path = save(coded([tissue()] * 2, PhotometricInterpretation="YBR_FULL"), tmp_path / "a.dcm")
    volume = gpuj2k.dicom.read_volume(path, device="cuda")
    assert np.array_equal(volume.array.get(), gpuj2k.dicom.read_volume(path))


def test_pytorch_takes_a_volume_and_lends_its_memory(tmp_path):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    slices = series(tmp_path / "ct", range(3))
    tensor = torch.from_dlpack(gpuj2k.dicom.read_volume(tmp_path / "ct", device="cuda"))
    assert tensor.is_cuda and np.array_equal(tensor.cpu(), slices)
    out = torch.zeros((len(CORNERS), 50, 70, 3), dtype=torch.uint8, device="cuda")
    gpuj2k.slide.open(write_svs(tmp_path / "a.svs", LEVELS, bare)).read_regions(
        CORNERS, 0, (70, 50), out=out
    )
    assert np.array_equal(out.cpu(), patches_of(LEVELS[0], CORNERS, (70, 50), 255))


@pytest.mark.parametrize("options", [{}, {"ratio": 5}, {"syntax": "uncompressed"}])
def test_conversion(options, tmp_path):
    series(tmp_path / "in", range(70))
    save(coded([picture((96, 128))], 12, uid.JPEG2000, {"ratio": 9}), tmp_path / "in/lossy")
    for backend in ("cpu", "cuda"):
        with gpuj2k.Codec(backend=backend) as codec:
            outcomes = gpuj2k.dicom.convert(
                tmp_path / "in", tmp_path / backend, codec=codec, **options
            )
        assert {outcome.status for outcome in outcomes} == {"ok"}
    for path in (tmp_path / "cpu").iterdir():
        assert path.read_bytes() == (tmp_path / "cuda" / path.name).read_bytes()


def planar_tiff(folder):
    planes = LEVELS[0].transpose(2, 0, 1)
    streams = [bare(tile) for plane in planes for tile in tiles_of(plane)]
    streams[57] = b""
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": 34712}
    path = folder / "a.tif"
    tifffile.imwrite(
        path, iter(streams), shape=planes.shape, dtype="u1", tile=TILE[::-1], **options
    )
    return path


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: write_svs(folder / "a.svs", LEVELS, bare, missing={8}, is_cropped=True),
        lambda folder: write_svs(
            folder / "a.svs", LEVELS, partial(bare, ratio=8, mct=False), 33003
        ),
        lambda folder: write_wsi(folder, LEVELS, bare, colour="YBR_RCT"),
        planar_tiff,
    ],
)
def test_patches(write, tmp_path, monkeypatch):
    monkeypatch.setattr(gpuj2k.slide.patches, "_DEVICE_STACK_BYTES", 100_000)
    slide = gpuj2k.slide.open(write(tmp_path))
    for level in range(slide.level_count):
        read = partial(slide.read_regions, CORNERS, level, (71, 50), background=(1, 2, 3))
        patches = read(device="cuda")
        assert isinstance(patches, gpuj2k.DeviceArray)
        assert np.array_equal(patches.get(), read())
