"""Coded frames, read as their header says.

The two can disagree. The stream's depth counts, as PS3.5 section 8.2.4 says. The header's sign and
colour count, because a bare codestream has no colour space, and many writers code signed samples
as unsigned ones.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

import gpuj2k
from gpuj2k.dicom.layout import Layout
from gpuj2k.errors import CorruptError, UnsupportedError


class Traits(NamedTuple):
    """What a frame's own headers say."""

    bits: int
    is_signed: bool
    is_reversible: bool
    is_boxed: bool
    has_colour_transform: bool = False
    is_subsampled: bool = False
    is_luma_and_chroma: bool = False


def view_of(layout: Layout) -> dict[str, Any]:
    """The keywords of `decode` that give a frame's samples."""
    return {
        "signed": layout.is_signed,
        "unsigned": not layout.is_signed,
        "raw_components": layout.samples_per_pixel == 1,
    }


def read_traits(image: gpuj2k.Image | gpuj2k.Error, layout: Layout) -> Traits:
    """Refuses a frame that could not be opened, or that cannot be what the header describes."""
    if isinstance(image, gpuj2k.Error):
        raise image
    (width, height), planes, is_boxed = image.size, image.planes, image.boxed
    bits = max(plane.bits for plane in planes)
    if (height, width) != (layout.rows, layout.columns):
        raise CorruptError(
            f"a frame is {width}x{height}, but Columns and Rows say {layout.columns}x{layout.rows}"
        )
    has_own_palette = is_boxed and layout.photometric_interpretation == "PALETTE COLOR"
    if len(planes) != layout.samples_per_pixel and not has_own_palette:
        raise CorruptError(
            f"a frame has {len(planes)} components, but Samples per Pixel is"
            f" {layout.samples_per_pixel}"
        )
    if bits > layout.bits_allocated:
        raise CorruptError(
            f"a frame has {bits} bits, but Bits Allocated is {layout.bits_allocated}"
        )
    traits = Traits(bits, planes[0].signed, image.reversible, is_boxed)
    if layout.samples_per_pixel == 1:
        return traits
    is_subsampled = any(plane.subsampling != (1, 1) for plane in planes)
    says_luma_and_chroma = not image.mct and (is_subsampled or image.colour_space == "sycc")
    return traits._replace(
        has_colour_transform=image.mct,
        is_subsampled=is_subsampled,
        is_luma_and_chroma=layout.is_luma_and_chroma or says_luma_and_chroma,
    )


def check_colour(traits: Traits, layout: Layout) -> None:
    is_explained = traits.has_colour_transform or traits.is_luma_and_chroma
    if layout.photometric_interpretation == "YBR_ICT" and not is_explained:
        raise UnsupportedError(
            "it is YBR_ICT, but its frames have no colour transform, so they may hold RGB or Y'CbCr"
        )


def sign_is_in_doubt(traits: Traits, layout: Layout) -> bool:
    """Readers differ on which bit is the sign when a stream has the other sign and fewer bits."""
    return traits.is_signed != layout.is_signed and traits.bits < layout.bits_stored


def check_sign(samples: NDArray[Any], traits: Traits, layout: Layout) -> None:
    if sign_is_in_doubt(traits, layout) and (samples >> traits.bits - 1).any():
        raise UnsupportedError(
            f"a frame is {'signed' if traits.is_signed else 'unsigned'} with {traits.bits} bits,"
            f" but the header says the opposite with {layout.bits_stored}, so its values can be"
            " read in two ways"
        )
