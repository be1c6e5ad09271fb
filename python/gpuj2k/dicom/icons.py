"""Pixel data inside sequences, such as an icon's.

If it is coded, that is in the file's transfer syntax, so it cannot stay as it is. It becomes
uncompressed, which every syntax allows for nested pixel data (PS3.5 section A.4).
"""

import re

import numpy as np
from pydicom import Dataset
from pydicom.encaps import generate_frames

import gpuj2k
from gpuj2k.dicom import native, streams
from gpuj2k.dicom.explicit import Encoded
from gpuj2k.dicom.layout import read_layout

# The start of an encapsulated Pixel Data element. A match inside some other value does no harm.
_CODED_PIXEL_DATA = re.compile(rb"\xe0\x7f\x10\x00O[BW]\0\0\xff\xff\xff\xff")


def holders_of_icons(encoded: Encoded) -> list[int]:
    if not _CODED_PIXEL_DATA.search(b"".join(encoded.values())):
        return []
    return [tag for tag, element in encoded.items() if _CODED_PIXEL_DATA.search(element)]


def unpack_icons(dataset: Dataset, tag: int, codec: gpuj2k.Codec) -> bool:
    """Says whether the element changed."""
    items = dataset[tag].value if dataset[tag].VR == "SQ" else []
    changed = False
    for item in items:
        if "PixelData" in item and item["PixelData"].is_undefined_length:
            _unpack(item, codec)
            changed = True
        for inner in item.keys():
            if item.get_item(inner).VR == "SQ":
                changed |= unpack_icons(item, inner, codec)
    return changed


def _unpack(icon: Dataset, codec: gpuj2k.Codec) -> None:
    layout = read_layout(icon)
    [frame] = generate_frames(icon.PixelData, number_of_frames=1)
    with codec.open(frame) as image:
        traits = streams.read_traits(image, layout)
        streams.check_colour(traits, layout)
        samples = np.empty(layout.shape, layout.dtype)
        codec.decode(image, out=samples, **streams.view_of(layout))
    icon.add_new("PixelData", native.value_representation(layout), native.pack(samples, layout))
    if layout.samples_per_pixel > 1:
        icon.PhotometricInterpretation = "YBR_FULL" if traits.is_luma_and_chroma else "RGB"
        icon.PlanarConfiguration = 0
