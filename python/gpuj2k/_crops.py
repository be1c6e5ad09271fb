"""The regions that a data loader takes from images, for a whole batch at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

TRIES = 10  # for a random crop that fits, as in torchvision's RandomResizedCrop
Integers = NDArray[np.int64]


def _regions(corners: NDArray[Any], sizes: NDArray[Any]) -> Integers:
    return np.column_stack([corners, sizes]).astype(np.int64)


def centre_crops(sizes: Integers, aspects: float | NDArray[Any], fraction: float = 1) -> Integers:
    """For images of these (width, height): `fraction` of each side of the largest region of the
    aspect, as (x, y, width, height)."""
    widths = np.minimum(sizes[:, 0], sizes[:, 1] * aspects) * fraction
    crops = np.clip(np.rint(np.column_stack([widths, widths / aspects])), 1, sizes)
    return _regions((sizes - crops) // 2, crops)


def random_crops(
    sizes: Integers,
    areas: tuple[float, ...],
    aspects: tuple[float, ...],
    random: np.random.Generator,
) -> Integers:
    """Each has a share of its image's area, uniform in `areas`, and an aspect whose logarithm is
    uniform in `aspects`. If no try fits, it is the central crop of the nearest aspect."""
    count = len(sizes)
    area = sizes.prod(1, dtype=float)[:, None] * random.uniform(areas[0], areas[1], (count, TRIES))
    aspect = np.exp(random.uniform(np.log(aspects[0]), np.log(aspects[1]), (count, TRIES)))
    tries = np.rint(np.sqrt(np.stack([area * aspect, area / aspect], 2))).astype(np.int64)
    fits = ((tries >= 1) & (tries <= sizes[:, None])).all(2)
    crops = tries[np.arange(count), fits.argmax(1)]
    corners = np.floor(random.random((count, 2)) * (sizes - crops + 1))
    central = centre_crops(sizes, np.clip(sizes[:, 0] / sizes[:, 1], aspects[0], aspects[1]))
    return np.where(fits.any(1)[:, None], _regions(corners, crops), central)
