import numpy as np
import pytest

import gpuj2k
from pictures import picture, run_python

torch = pytest.importorskip("torch")
from gpuj2k import _crops  # noqa: E402
from gpuj2k.torch import Loader  # noqa: E402

COUNT = 23
# Each pixel tells its column, its row and its file.
Y, X = np.indices((120, 200), "u1")
FILES = gpuj2k.encode([np.dstack([X, Y, np.full_like(X, n)]) for n in range(COUNT)], mct=False)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return request.param


def numbers_in(images):
    return (images[:, 2, 0, 0] * 255).round().int().tolist()


def epoch_of(loader):
    return [number for images in loader for number in numbers_in(images)]


def test_batches_are_normalised_central_crops(device, tmp_path):
    image = picture(60, 100)
    (tmp_path / "a.jp2").write_bytes(gpuj2k.encode(image))
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    loader = Loader([tmp_path / "a.jp2"] * 5, 2, size=60, mean=mean, std=std, device=device)
    batches = list(loader)
    assert [len(batch) for batch in batches] == [2, 2, 1] and len(loader) == 3
    assert batches[0].device.type == device and batches[0].is_contiguous()
    expected = ((image[:, 20:80] / 255 - mean) / std).transpose(2, 0, 1)
    np.testing.assert_allclose(batches[2][0].cpu(), expected, atol=1e-5)


def test_labels_layout_and_type(device):
    options = {"size": (12, 8), "layout": "HWC", "dtype": torch.float16, "device": device}
    loader = Loader(FILES, 5, labels=range(COUNT), shuffle=True, drop_last=True, **options)
    assert len(loader) == len(list(loader)) == 4
    for images, labels in loader:
        assert (images.shape, images.dtype) == ((5, 8, 12, 3), torch.float16)
        assert labels.device.type == device
        assert numbers_in(images.permute(0, 3, 1, 2).float()) == labels.tolist()


def test_the_seed_and_the_epoch_decide_everything(device):
    def loader(seed, **options):
        return Loader(
            FILES, 8, size=16, shuffle=True, seed=seed, crop="random", flip=True, **options
        )

    one, twin = loader(1, device=device), loader(1, device="cpu", prefetch=0)
    first, second = torch.cat(list(one)).cpu(), torch.cat(list(one)).cpu()
    assert sorted(numbers_in(first)) == sorted(numbers_in(second)) == list(range(COUNT))
    assert numbers_in(first) != numbers_in(second) != epoch_of(loader(2, device=device))
    twin.set_epoch(1)
    assert torch.equal(torch.cat(list(twin)), second)


def test_crops_and_flips_vary_as_asked(device):
    options = {"crop": "random", "crop_area": (0.2, 0.4), "flip": True, "filter": "nearest"}
    [images] = Loader(FILES * 9, 300, size=200, device=device, **options)
    columns, rows = images[:, 0, 0] * 255, images[:, 1, :, 0] * 255
    widths, heights = (columns[:, -1] - columns[:, 0]).abs() + 1, rows[:, -1] - rows[:, 0] + 1
    areas, aspects = widths * heights / X.size, widths / heights
    assert 0.19 < areas.min() < 0.22 and 0.38 < areas.max() < 0.41
    assert 0.73 < aspects.min() < 0.8 and 1.25 < aspects.max() < 1.36
    assert 0.35 < (columns[:, -1] < columns[:, 0]).float().mean() < 0.65
    assert columns.min() < 3 and columns.max() > 196 and rows.min() < 3 and rows.max() > 116


def test_crops_lie_inside_images_of_any_shape():
    sizes = np.array([(1, 1), (1, 900), (900, 1), (2, 3), (2**31, 2**31)] * 50)
    random = _crops.random_crops(sizes, (0.08, 1), (3 / 4, 4 / 3), np.random.default_rng(0))
    for regions in (random, _crops.centre_crops(sizes, 1.5, 0.875)):
        assert (regions >= [0, 0, 1, 1]).all() and (regions[:, :2] + regions[:, 2:] <= sizes).all()


@pytest.mark.parametrize("even", [True, False])
def test_ranks_share_each_epoch(even):
    options = {"size": 4, "shuffle": True, "world_size": 4, "even": even, "device": "cpu"}
    shares = [epoch_of(Loader(FILES, 4, rank=rank, **options)) for rank in range(4)]
    assert [len(share) for share in shares] == [6, 6, 6, 6 if even else 5]
    assert set().union(*shares) == set(range(COUNT))


def test_ranks_come_from_torch_distributed(monkeypatch):
    for name, value in (("is_initialized", True), ("get_rank", 1), ("get_world_size", 8)):
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    assert epoch_of(Loader(FILES, size=4, device="cpu")) == [1, 9, 17]


def test_every_kind_of_image_gives_the_same_rgb(device):
    grey = np.full((20, 30), 51, "u1")
    middle = np.full((10, 15), 128, "u1")
    files = [
        gpuj2k.encode(grey),
        gpuj2k.encode(np.dstack([grey, 0 * grey]), alpha=True),
        gpuj2k.encode(np.dstack([grey] * 3 + [0 * grey]), alpha=True),
        gpuj2k.encode(np.dstack([grey] * 3 + [0 * grey]), boxed=False),
        gpuj2k.encode(np.full((20, 30, 3), 819, "u2"), bits=12),
        gpuj2k.encode(np.full((20, 30), 51 - 128, "i1")),
        gpuj2k.encode(gpuj2k.Planes([grey, middle, middle])),
        gpuj2k.encode(0 * grey, palette=np.full((2, 3), 51, "u1")),
    ]
    [images] = Loader(files, size=8, device=device)
    np.testing.assert_allclose(images.cpu(), np.full((len(files), 3, 8, 8), 0.2), atol=1e-6)
    with pytest.raises(gpuj2k.UnsupportedError, match="CMYK"):
        list(Loader([gpuj2k.encode(picture(channels=4), colour_space="cmyk")], device=device))


@pytest.mark.parametrize("policy", ["raise", "skip", "replace"])
def test_bad_files(policy, device):
    files = list(FILES)
    files[5:10] = [b"", FILES[6][:-300], "/no/such/file", b"", b""]
    files[12] = b"nonsense"
    loader = Loader(files, 5, labels=range(COUNT), size=200, errors=policy, device=device)
    if policy == "raise":
        batches = iter(loader)
        assert next(batches)[1].tolist() == [0, 1, 2, 3, 4]
        with pytest.raises(gpuj2k.TruncatedError, match="item 5"):
            next(batches)
        return
    with pytest.warns(gpuj2k.ImageWarning, match="left out") as caught:
        batches = list(loader)
    assert sorted(loader.bad_files) == [5, 6, 7, 8, 9, 12] and len(caught) == 6
    sizes = [5, 4, 5, 3] if policy == "skip" else [5, 5, 5, 5, 3]
    assert [len(labels) for _, labels in batches] == sizes
    assert all(numbers_in(images) == labels.tolist() for images, labels in batches)


def test_replacing_ends_when_no_file_is_good():
    with pytest.raises(gpuj2k.TruncatedError):
        list(Loader([b""] * 7, 2, errors="replace", device="cpu"))


def test_data_loader_workers_and_an_abandoned_epoch():
    printed = run_python(
        """
        import numpy as np, torch, gpuj2k
        files = gpuj2k.encode([np.full((9, 9), n, "u1") for n in range(8)])
        gpuj2k.decode(files)
        batches = iter(gpuj2k.torch.Loader(files * 99, 4, device="cpu"))
        next(batches)
        workers = torch.utils.data.DataLoader(files, 2, num_workers=2, collate_fn=gpuj2k.decode)
        print([int(image[0, 0]) for batch in workers for image in batch])
        """,
        PYTHONWARNINGS="ignore",
    )
    assert printed == str(list(range(8)))
