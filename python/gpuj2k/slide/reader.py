"""An open slide, with the names and coordinates that OpenSlide uses."""

import errno
import operator
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

import gpuj2k
from gpuj2k.errors import ArgumentError, UnsupportedError, from_errno, missing_extra
from gpuj2k.slide.patches import Request, cut_patches
from gpuj2k.slide.pyramid import Pyramid

try:
    from PIL import Image
except ImportError as error:
    raise missing_extra("slide", error) from error

_TIFF_BYTE_ORDERS = (b"II", b"MM")
_DICOM_PREFIX = slice(128, 132)
_DLPACK_CUDA = 2
_FARTHEST = 1 << 40  # from the corner: beyond any slide, and safe to multiply


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except gpuj2k.Error as error:
        error.item = error.item or path
        raise
    except OSError as error:
        explained = from_errno(error.errno or errno.EIO)
        explained.item = path
        raise explained from error


def _read_pyramid(path: str, series: int, focal_plane: int) -> Pyramid:
    """Each format's library is imported only for a slide that needs it."""
    if not os.path.isdir(path):
        with open(path, "rb") as file:
            start = file.read(_DICOM_PREFIX.stop)
        if start[_DICOM_PREFIX] != b"DICM":
            if not start.startswith(_TIFF_BYTE_ORDERS):
                raise UnsupportedError("it is neither TIFF nor DICOM")
            from gpuj2k.slide.tiff import read_tiff

            return read_tiff(path, series, focal_plane)
    from gpuj2k.slide.wsi import read_wsi

    return read_wsi(path, series, focal_plane)


class Slide:
    """Holds no file open, so threads may share it, and worker processes may inherit it."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        series: int = 0,
        focal_plane: int = 0,
        codec: gpuj2k.Codec | None = None,
    ) -> None:
        self.path = os.path.abspath(path)
        self._codec = codec
        with _naming(self.path):
            self._pyramid = _read_pyramid(self.path, series, focal_plane)
            levels = self._pyramid.levels
            if len({(level.dtype, level.channels) for level in levels}) > 1:
                raise UnsupportedError("its levels differ in their channels or their depth")
        base = levels[0]
        self.level_count = len(levels)
        self.level_dimensions = tuple((level.width, level.height) for level in levels)
        self.level_downsamples = tuple(
            (base.width / level.width + base.height / level.height) / 2 for level in levels
        )
        self.level_tile_sizes = tuple((level.tile_width, level.tile_height) for level in levels)
        self.dimensions = self.level_dimensions[0]
        self.channels, self.dtype = base.channels, base.dtype
        self.channel_names = self._pyramid.channel_names
        """Of fluorescence channels or optical paths, or None."""
        self.mpp = self._pyramid.mpp
        """Microns per pixel of level 0, across and down, or None if the file does not say."""
        self.objective_power = self._pyramid.objective_power
        self.icc_profile = self._pyramid.icc_profile

    @property
    def properties(self) -> Mapping[str, str]:
        mpp_x, mpp_y = self.mpp or (None, None)
        numbers = {"mpp-x": mpp_x, "mpp-y": mpp_y, "objective-power": self.objective_power}
        common = {f"openslide.{key}": f"{value:.15g}" for key, value in numbers.items() if value}
        common["openslide.vendor"] = self._pyramid.vendor
        return MappingProxyType(self._pyramid.properties | common)

    def get_best_level_for_downsample(self, downsample: float) -> int:
        return max(int(np.searchsorted(self.level_downsamples, downsample, "right")) - 1, 0)

    def read_regions(
        self,
        locations: ArrayLike,
        level: int,
        size: tuple[int, int],
        *,
        device: Any = None,
        out: Any = None,
        background: ArrayLike | None = None,
    ) -> Any:
        """Patches of one size as one array: patches x height x width, and x channels if several.

        Each location is the (x, y) of a top left corner, in the pixels of level 0. Where there is
        no tile, a patch gets `background`: white in colour slides, and 0 in others.
        """
        request = self._request(locations, level, size)
        shape = self._shape(request)
        if out is None:
            out = gpuj2k.empty(shape, self.dtype, device=device)
        elif tuple(out.shape) != shape:
            raise ArgumentError(f"out has the shape {tuple(out.shape)}, not {shape}")
        if background is None:
            background = np.iinfo(self.dtype).max if self._pyramid.is_rgb else 0
        self._cut(request, out, background)
        return out

    def read_region(
        self, location: tuple[int, int], level: int, size: tuple[int, int]
    ) -> Image.Image:
        """As in OpenSlide: an RGBA picture, which is transparent where there is no tile."""
        if self.dtype != np.uint8 or not (self._pyramid.is_rgb or self.channels == 1):
            raise UnsupportedError(
                f"a picture cannot hold {self.channels} channels of {self.dtype}; read_regions can"
            )
        request = self._request([location], level, size)
        patch = np.empty(self._shape(request), self.dtype)
        pieces = self._cut(request, patch, 0)
        picture = np.zeros((*patch.shape[1:3], 4), np.uint8)
        for x, y, width, height in pieces[:, -4:].tolist():
            picture[y : y + height, x : x + width, 3] = 255
        samples = np.atleast_3d(patch[0])[..., :4]
        picture[..., : max(samples.shape[2], 3)] = samples
        result = Image.fromarray(picture)
        if self.icc_profile:
            result.info["icc_profile"] = self.icc_profile
        return result

    def get_thumbnail(self, size: tuple[int, int]) -> Image.Image:
        """An RGB picture of the whole slide that fits in the size."""
        downsample = max(self.dimensions[0] / size[0], self.dimensions[1] / size[1])
        level = self.get_best_level_for_downsample(downsample)
        region = self.read_region((0, 0), level, self.level_dimensions[level])
        thumbnail = Image.new("RGB", region.size, "white")
        thumbnail.paste(region, mask=region)
        thumbnail.thumbnail(size, Image.Resampling.LANCZOS)
        return thumbnail

    def _request(self, locations: ArrayLike, level: int, size: tuple[int, int]) -> Request:
        if not 0 <= level < self.level_count:
            raise ArgumentError(f"there is no level {level}: it has {self.level_count}")
        width, height = map(operator.index, size)
        if width <= 0 or height <= 0:
            raise ArgumentError(f"the size must be positive, not {width}x{height}")
        points = np.asarray(locations, np.float64)
        if points.size == 0:
            points = points.reshape(0, 2)
        if points.shape[1:] != (2,) or not (np.abs(points) < _FARTHEST).all():
            raise ArgumentError("locations must be pairs of finite numbers, (x, y)")
        corners = np.floor(points / self.level_downsamples[level] + 0.5).astype(np.int64)
        return Request(self._pyramid.levels[level], corners, (width, height))

    def _shape(self, request: Request) -> tuple[int, ...]:
        shape = (len(request.corners), request.size[1], request.size[0])
        return shape if self.channels == 1 else (*shape, self.channels)

    def _cut(self, request: Request, out: Any, background: ArrayLike) -> NDArray[np.int64]:
        given, limits = np.asarray(background), np.iinfo(self.dtype)
        if given.shape not in ((), (self.channels,)) or not (
            limits.min <= given.min() <= given.max() <= limits.max
        ):
            raise ArgumentError(f"background must be one {self.dtype}, or {self.channels} of them")
        colour = np.broadcast_to(given.astype(self.dtype), self.channels)
        kind, number = out.__dlpack_device__()
        device = f"cuda:{number}" if kind == _DLPACK_CUDA else None
        with _naming(self.path):
            return cut_patches(request, out, colour, device, self._codec or gpuj2k.default_codec())

    def close(self) -> None:
        """There is nothing to give back. Programs written for OpenSlide call it."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        width, height = self.dimensions
        return f"<Slide {self.path!r}: {width}x{height}, {self.level_count} levels>"
