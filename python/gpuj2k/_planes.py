"""Images whose channels differ in size or type."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Planes:
    """An array of two axes for each channel. `decode(planes=True)` gives one, and `encode` and
    `compare` take one.

    `subsampling` has an (x, y) for each plane, and is worked out from their sizes if not given.
    `size` is the image's (width, height), by default the largest plane's. `bits` has each plane's
    depth. `origin` is the image's corner on the reference grid, on which the sizes of subsampled
    planes depend.
    """

    arrays: Sequence[Any]
    subsampling: Sequence[tuple[int, int]] | None = None
    size: tuple[int, int] | None = None
    bits: Sequence[int] | None = None
    origin: tuple[int, int] = (0, 0)

    def __len__(self) -> int:
        return len(self.arrays)

    def __getitem__(self, channel: int) -> Any:
        return self.arrays[channel]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.arrays)
