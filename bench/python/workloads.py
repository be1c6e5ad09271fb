"""The lists of files that are decoded, all cut from a few real images so that no two are alike."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpuj2k


@dataclass(frozen=True)
class Workload:
    source: str  # "photo" or "ct"
    count: int
    size: tuple[int, int] | None = None  # by default the source's
    ratio: float | None = None
    ht: bool = False

    @property
    def tolerance(self) -> int:
        """Another decoder's 9/7 may round otherwise."""
        return 1 if self.ratio else 0


# Each list is one batch of the library's own benchmark.
LISTS = {
    "4k-lossless": Workload("photo", 32),
    "4k-lossy": Workload("photo", 32, ratio=10),
    "4k-ht-lossless": Workload("photo", 32, ht=True),
    "4k-ht-lossy": Workload("photo", 32, ratio=10, ht=True),
    "ct": Workload("ct", 512),
    "tiles": Workload("photo", 1024, (256, 256), ratio=10),
}


class Images:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def photo(self) -> NDArray[Any]:
        return np.asarray(gpuj2k.open(self.folder / "photo-4k.jp2"))

    @cached_property
    def ct(self) -> NDArray[Any]:
        return np.asarray(gpuj2k.open(self.folder / "ct-16bit-signed.j2k"))

    def files(self, work: Workload) -> list[bytes]:
        source = getattr(self, work.source)
        height, width = source.shape[:2]
        across, down = work.size or (width, height)
        if work.size is None:  # a whole frame is shifted, and wraps round
            source = np.pad(source, [(0, 256), (0, 256), (0, 0)][: source.ndim], "wrap")
        room = np.array(source.shape[:2]) - (down, across) + 1
        corners = np.random.default_rng(0).integers(0, room, (work.count, 2))
        cuts = [source[y : y + down, x : x + across] for y, x in corners]
        return list(gpuj2k.encode(cuts, ratio=work.ratio, ht=work.ht))
