"""What a slide is, whichever format holds it: levels, each made of grids of coded tiles."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import gpuj2k

MISSING = -1

Stream = gpuj2k.FilePart | memoryview | bytes


class Tiles(Protocol):
    def streams(self, numbers: NDArray[np.int64]) -> list[Stream]: ...

    def view(self, first: gpuj2k.Image) -> dict[str, Any]:
        """The keywords of `decode` for these tiles, given one of them."""


@dataclass(frozen=True, eq=False)
class Plane:
    """One grid of tiles. Colour is one plane of three channels, and fluorescence several of one."""

    numbers: NDArray[np.int64]  # rows x columns: what `tiles` knows each by, or MISSING
    channels: int
    tiles: Tiles


@dataclass(frozen=True, eq=False)
class Level:
    width: int
    height: int
    tile_width: int
    tile_height: int
    dtype: np.dtype[Any]
    planes: list[Plane]

    @property
    def channels(self) -> int:
        return sum(plane.channels for plane in self.planes)


@dataclass(frozen=True, eq=False)
class Pyramid:
    vendor: str
    levels: list[Level]  # the largest first
    is_rgb: bool
    mpp: tuple[float, float] | None = None
    objective_power: float | None = None
    icc_profile: bytes | None = None
    properties: dict[str, str] = field(default_factory=dict)
    channel_names: tuple[str, ...] | None = None


def positive_number(text: object) -> float | None:
    """Scanners write a decimal comma if their computer's locale has one."""
    try:
        number = float(str(text).replace(",", "."))
    except ValueError:
        return None
    return number if 0 < number < np.inf else None


def rgb_view(is_luma_and_chroma: bool) -> dict[str, Any]:
    return {"display": True, "colour_space": "sycc" if is_luma_and_chroma else None}
