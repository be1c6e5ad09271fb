"""The benchmark's files. OpenJPEG codes them, as it did most of those in archives."""

import copy
import itertools
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom.examples
import tifffile
from numpy.typing import NDArray
from openjpeg.utils import encode as encode_by_openjpeg
from pydicom.pixels.processing import convert_color_space
from pydicom.uid import JPEG2000Lossless, generate_uid

import gpuj2k

TILE_SIDE = 256
TILE_RATIO = 20
# A slide repeats so many different tiles. Each has its own bytes in the file.
DIFFERENT_TILES = 251


def ct_slice(base: NDArray[Any], index: int) -> NDArray[Any]:
    return np.roll(base, 2 * index + 1, axis=(0, 1))


def _write_slice(folder: Path, base: NDArray[Any], index: int) -> None:
    """The header is a real scanner's, of 258 elements, and changes where a scanner's does."""
    ds = copy.deepcopy(pydicom.examples.ct)
    ds.Rows, ds.Columns = base.shape
    ds.InstanceNumber = index + 1
    ds.SliceLocation = height = round(index * 0.625 - 75.7, 3)
    ds.ImagePositionPatient = [*ds.ImagePositionPatient[:2], height]
    ds.XRayTubeCurrent = ds.Exposure = 170 + index % 90
    ds.InstanceCreationTime = ds.AcquisitionTime = ds.ContentTime = f"112936.{index:06}"
    for tag in (0x00191024, 0x00271044, 0x00271047, 0x00271050):  # the table's time and place
        ds[tag].value = height
    ds.SOPInstanceUID = ds.file_meta.MediaStorageSOPInstanceUID = generate_uid()
    samples = ct_slice(base, index)
    ds.compress(JPEG2000Lossless, samples, encoding_plugin="pylibjpeg", generate_instance_uid=False)
    ds.save_as(folder / f"{index:05}.dcm")


def write_series(folder: Path, base: NDArray[Any], count: int, pool: Executor) -> list[str]:
    folder.mkdir()
    list(pool.map(partial(_write_slice, folder, base), range(count), chunksize=4))
    return sorted(map(str, folder.iterdir()))


def _rgb_tile(tile: NDArray[Any]) -> bytes:
    return bytes(
        encode_by_openjpeg(tile, photometric_interpretation=1, compression_ratios=[TILE_RATIO])
    )


def _halved_chroma_tiles(tiles: list[NDArray[Any]]) -> list[bytes]:
    """pylibjpeg cannot subsample, so gpuj2k codes these."""
    planes = []
    for tile in tiles:
        luma, blue, red = convert_color_space(tile, "RGB", "YBR_FULL").transpose(2, 0, 1)
        halved = [luma, blue[:, ::2], red[:, ::2]]
        planes.append(gpuj2k.Planes(halved, subsampling=[(1, 1), (2, 1), (2, 1)]))
    with gpuj2k.Codec(backend="cpu") as codec:
        return list(codec.encode(planes, boxed=False, bytes=tiles[0].nbytes // TILE_RATIO))


def write_slide(
    path: Path, photo: NDArray[Any], tiles_across: int, compression: int, pool: Executor
) -> None:
    corners = np.random.default_rng(0).integers(
        0, np.subtract(photo.shape[:2], TILE_SIDE), (DIFFERENT_TILES, 2)
    )
    tiles = [photo[y : y + TILE_SIDE, x : x + TILE_SIDE].copy() for y, x in corners]
    coded = (
        list(pool.map(_rgb_tile, tiles)) if compression == 33005 else _halved_chroma_tiles(tiles)
    )
    side = tiles_across * TILE_SIDE
    tifffile.imwrite(
        path,
        itertools.islice(itertools.cycle(coded), tiles_across**2),
        shape=(side, side, 3),
        dtype=np.uint8,
        tile=(TILE_SIDE, TILE_SIDE),
        compression=compression,
        photometric="rgb",
        description="Aperio Image Library|AppMag = 40|MPP = 0.25",
        metadata=None,
    )
