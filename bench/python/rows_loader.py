"""Photographs from files to normalised random crops on the GPU, beside a DataLoader with Pillow."""

import importlib
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from timing import Session
from workloads import Images, Workload

from gpuj2k.torch import Loader

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SIDE, BATCH, WORKERS, LEAST_GAIN = 224, 256, 16, 15
# A worker makes a whole batch, so small ones let a short run keep all of them busy.
PEER_BATCH, PEER_ROUNDS = 16, 4


class Photographs(torch.utils.data.Dataset[torch.Tensor]):
    def __init__(self, paths: list[Path]) -> None:
        transforms = importlib.import_module("torchvision.transforms")
        self.paths, self.open = paths, importlib.import_module("PIL.Image").open
        self.transform = transforms.Compose(
            [
                transforms.RandomResizedCrop(SIDE),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize(MEAN, STD),
            ]
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Any:
        return self.transform(self.open(self.paths[index]).convert("RGB"))


def rate_of(loader: Iterable[torch.Tensor]) -> float:
    """Over a second epoch, when workers have started and memory is there."""
    for _ in range(2):
        start = time.perf_counter()
        count = sum(len(batch.to("cuda", non_blocking=True)) for batch in loader)
        torch.cuda.synchronize()
    return count / (time.perf_counter() - start)


def run(session: Session, images: Images, name: str, ratio: float | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = images.files(
            Workload("photo", WORKERS * PEER_BATCH * PEER_ROUNDS, (500, 375), ratio)
        )
        paths = [Path(folder, f"{number}.jp2") for number in range(len(files))]
        for path, data in zip(paths, files, strict=True):
            path.write_bytes(data)
        ours = Loader(
            paths * 8, BATCH, size=SIDE, shuffle=True, crop="random", flip=True, mean=MEAN, std=STD
        )
        theirs = torch.utils.data.DataLoader(
            Photographs(paths),
            PEER_BATCH,
            shuffle=True,
            num_workers=WORKERS,
            pin_memory=True,
            persistent_workers=True,
        )
        beside = f"DataLoader with Pillow, {WORKERS} workers"
        session.compare(name, rate_of(ours), beside, rate_of(theirs), LEAST_GAIN)
