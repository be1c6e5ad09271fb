"""How a file's frames get to the target syntax, and what they are then."""

from enum import Enum, auto
from typing import NamedTuple

from pydicom.uid import UID

from gpuj2k.dicom import native, streams
from gpuj2k.dicom.header import UNDEFINED_LENGTH
from gpuj2k.dicom.instance import Instance, native_size
from gpuj2k.dicom.streams import Traits
from gpuj2k.dicom.targets import SYNTAXES_THAT_ALLOW_LOSS, Target
from gpuj2k.errors import UnsupportedError

# The codec takes 32, but OpenJPEG, and so pydicom and GDCM, cannot read all HTJ2K of 27.
MAX_BITS = 26


class Way(Enum):
    ENCODE = auto()
    ENCODE_WITH_LOSS = auto()
    TRANSCODE = auto()  # swaps the block coder, so a lossy frame keeps its samples and its size
    UNPACK = auto()


class Route(NamedTuple):
    way: Way
    syntax: UID
    bits: int
    photometric_interpretation: str


def may_get_loss(instance: Instance) -> bool:
    """Indices, labels and doses are no pictures: a value that is nearly right is wrong."""
    header = instance.header
    return not (
        instance.layout.bits_stored == 1
        or instance.layout.photometric_interpretation == "PALETTE COLOR"
        or header.get("RedPaletteColorLookupTableDescriptor")
        or header.get("Modality") in ("SEG", "RTDOSE")
    )


def choose_route(
    instance: Instance, traits: set[Traits], is_lossy: bool, target: Target, adds_loss: bool
) -> Route:
    layout = instance.layout
    bits = max([layout.bits_stored, *(frame.bits for frame in traits)])
    syntax = target.lossy_syntax if is_lossy or adds_loss else target.lossless_syntax
    if is_lossy and not adds_loss and syntax in SYNTAXES_THAT_ALLOW_LOSS:
        return Route(Way.TRANSCODE, syntax, bits, _colour_of_streams(instance, traits))
    if not instance.is_coded:
        native.check_no_surplus(instance)
    if not syntax.is_compressed:
        way, rgb = Way.UNPACK, "RGB"
    elif bits > MAX_BITS:
        raise UnsupportedError(f"it has {bits} Bits Stored, and at most {MAX_BITS} can be coded")
    elif adds_loss:
        way, rgb = Way.ENCODE_WITH_LOSS, "YBR_ICT"
    else:
        way, rgb = Way.ENCODE, "YBR_RCT"
    colour = _colour_of_samples(instance, traits, rgb)
    size = native_size(layout._replace(photometric_interpretation=colour), instance.frame_count)
    if way is Way.UNPACK and size >= UNDEFINED_LENGTH:
        raise UnsupportedError("its frames would pass the 4 GiB that uncompressed Pixel Data holds")
    return Route(way, syntax, bits, colour)


def _colour_of_samples(instance: Instance, traits: set[Traits], rgb: str) -> str:
    """Y'CbCr stays so, because its way to RGB rounds. Only its chroma is repeated to full size."""
    layout = instance.layout
    if layout.samples_per_pixel == 1:
        return layout.photometric_interpretation
    for frame in traits:
        streams.check_colour(frame, layout)
    kinds = {frame.is_luma_and_chroma for frame in traits} or {layout.is_luma_and_chroma}
    if len(kinds) > 1:
        raise UnsupportedError("some of its frames are RGB, and others Y'CbCr")
    return "YBR_FULL" if kinds.pop() else rgb


def _colour_of_streams(instance: Instance, traits: set[Traits]) -> str:
    stated = instance.layout.photometric_interpretation

    def colour(frame: Traits) -> str:
        if frame.is_luma_and_chroma:
            return stated if frame.is_subsampled else "YBR_FULL"
        if frame.has_colour_transform:
            return "YBR_RCT" if frame.is_reversible else "YBR_ICT"
        return "RGB" if stated == "YBR_RCT" else stated

    colours = set(map(colour, traits))
    return colours.pop() if len(colours) == 1 else stated
