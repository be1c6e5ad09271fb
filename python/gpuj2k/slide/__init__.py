"""Whole-slide images with JPEG 2000 tiles: SVS, OME-TIFF, other tiled TIFF, and DICOM."""

import os

import gpuj2k
from gpuj2k.slide.reader import Slide

__all__ = ["Slide", "open"]


def open(
    path: str | os.PathLike[str],
    *,
    series: int = 0,
    focal_plane: int = 0,
    codec: gpuj2k.Codec | None = None,
) -> Slide:
    """Reads a slide's headers. For DICOM, `path` is any file of the slide, or its folder."""
    return Slide(path, series=series, focal_plane=focal_plane, codec=codec)
