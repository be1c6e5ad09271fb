"""Cuts many patches out of a level, decoding each tile once.

A piece is the part of one tile that lies in one patch. The pieces are found with NumPy and sorted
by tile. Tiles are then decoded, some hundreds at a time, into a stack beside the patches, and one
kernel copies all the pieces of that stack to their places.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpuj2k
from gpuj2k.slide.pyramid import MISSING, Level, Plane, Stream

# Of decoded tiles at a time. A GPU needs a thousand or more to be busy, and a CPU only a few.
_DEVICE_STACK_BYTES = 768 << 20
_HOST_STACK_BYTES = 64 << 20

# The columns of a table for copy_regions.
_TILE, _PATCH, _WIDTH, _HEIGHT = 0, 3, 6, 7


class Request(NamedTuple):
    level: Level
    corners: NDArray[np.int64]  # patches x (x, y), in the level's pixels
    size: tuple[int, int]


def find_pieces(request: Request) -> NDArray[np.int64]:
    """A table for copy_regions, in which a tile is known by its place in reading order."""
    level, corners, size = request
    tile = np.array([level.tile_width, level.tile_height])
    starts = np.maximum(corners, 0)
    ends = np.minimum(corners + size, (level.width, level.height))
    firsts = starts // tile
    spans = np.where(ends > starts, (ends - 1) // tile - firsts + 1, 0)
    counts = spans.prod(axis=1)
    patches = np.repeat(np.arange(len(corners)), counts)
    ranks = np.arange(len(patches)) - np.repeat(np.cumsum(counts) - counts, counts)
    down, across = np.divmod(ranks, spans[patches, 0])
    places = firsts[patches] + np.column_stack([across, down])
    lows = np.maximum(starts[patches], places * tile)
    highs = np.minimum(ends[patches], (places + 1) * tile)
    tiles = places[:, 1] * level.planes[0].numbers.shape[1] + places[:, 0]
    table = np.column_stack(
        [tiles, lows - places * tile, patches, lows - corners[patches], highs - lows]
    )
    is_present = np.any([plane.numbers.flat[tiles] != MISSING for plane in level.planes], axis=0)
    table = table[is_present]
    return table[np.argsort(table[:, _TILE], kind="stable")]


def cut_patches(
    request: Request, out: Any, background: NDArray[Any], device: Any, codec: gpuj2k.Codec
) -> NDArray[np.int64]:
    """Fills `out`, which is on `device`, and gives the pieces that came from tiles."""
    level, _, (width, height) = request
    pieces = find_pieces(request)
    areas = np.bincount(pieces[:, _PATCH], pieces[:, _WIDTH] * pieces[:, _HEIGHT], len(out))
    if len(with_gaps := np.flatnonzero(areas < width * height)):
        blank = gpuj2k.full((1, *out.shape[1:]), background, level.dtype, device=device)
        table = np.zeros((len(with_gaps), pieces.shape[1]), np.int64)
        table[:, _PATCH], table[:, _WIDTH], table[:, _HEIGHT] = with_gaps, width, height
        gpuj2k.copy_regions(blank, out, table)

    tiles, first_pieces, ranks = np.unique(pieces[:, _TILE], return_index=True, return_inverse=True)
    if not len(tiles):
        return pieces
    tile_shape = (level.tile_height, level.tile_width, *out.shape[3:])
    budget = _HOST_STACK_BYTES if device is None else _DEVICE_STACK_BYTES
    step = max(budget // (int(np.prod(tile_shape)) * level.dtype.itemsize), 1)
    stack = gpuj2k.empty((min(step, len(tiles)), *tile_shape), level.dtype, device=device)
    bounds = [*first_pieces[::step], len(pieces)]
    for turn, first in enumerate(range(0, len(tiles), step)):
        _decode_tiles(level, tiles[first : first + step], stack, background, codec)
        table = pieces[bounds[turn] : bounds[turn + 1]].copy()
        table[:, _TILE] = ranks[bounds[turn] : bounds[turn + 1]] - first
        gpuj2k.copy_regions(stack, out, table)
    return pieces


def _decode_tiles(
    level: Level,
    tiles: NDArray[np.int64],
    stack: Any,
    background: NDArray[Any],
    codec: gpuj2k.Codec,
) -> None:
    first_channel = 0
    for plane in level.planes:
        target, blank = stack[: len(tiles)], background
        if len(level.planes) > 1:
            after = first_channel + plane.channels
            channels = first_channel if plane.channels == 1 else slice(first_channel, after)
            target, blank, first_channel = target[..., channels], background[channels], after
        is_present = plane.numbers.flat[tiles] != MISSING
        if is_present.all():
            _decode_plane(level, plane, tiles, target, codec)
            continue
        target[...] = blank
        if slots := [target[int(slot)] for slot in np.flatnonzero(is_present)]:
            _decode_plane(level, plane, tiles[is_present], slots, codec)


def _decode_plane(
    level: Level, plane: Plane, tiles: NDArray[np.int64], out: Any, codec: gpuj2k.Codec
) -> None:
    streams = plane.tiles.streams(plane.numbers.flat[tiles])
    failed = 0
    try:
        with codec.open(streams[0]) as first:
            view = plane.tiles.view(first)
        results = codec.decode(streams, out=out, errors="return", **view)
        for failed, result in enumerate(results):
            if isinstance(result, gpuj2k.Error):
                _decode_cropped(
                    level, int(tiles[failed]), streams[failed], out[failed], view, codec
                )
    except gpuj2k.Error as error:
        row, column = divmod(int(tiles[failed]), plane.numbers.shape[1])
        x, y = column * level.tile_width, row * level.tile_height
        where = f"the tile at ({x}, {y}) of the {level.width}x{level.height} level"
        raise type(error)(f"{where}: {error.cause}") from error


def _decode_cropped(
    level: Level, tile: int, stream: Stream, out: Any, view: dict[str, Any], codec: gpuj2k.Codec
) -> None:
    """Some writers end the last tiles with the image. For any other fault, this raises."""
    row, column = divmod(tile, level.planes[0].numbers.shape[1])
    width = min(level.tile_width, level.width - column * level.tile_width)
    height = min(level.tile_height, level.height - row * level.tile_height)
    with codec.open(stream) as image:
        if not (
            width <= image.width <= level.tile_width and height <= image.height <= level.tile_height
        ):
            raise gpuj2k.CorruptError(
                f"it is {image.width}x{image.height}, not {level.tile_width}x{level.tile_height}"
            )
        codec.decode(image, out=out[: image.height, : image.width], **view)
