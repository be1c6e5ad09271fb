"""A DICOM file with pixels: its header, and a way to each of its frames."""

import io
from dataclasses import dataclass
from typing import BinaryIO

import gpuj2k
from gpuj2k.dicom.fragments import Extent, ListedFrames, find_fragments, list_fragments
from gpuj2k.dicom.header import PIXEL_DATA, UNDEFINED_LENGTH, Header
from gpuj2k.dicom.layout import Layout, count_frames, read_layout
from gpuj2k.dicom.targets import JPEG_2000_SYNTAXES
from gpuj2k.errors import CorruptError, TruncatedError, UnsupportedError

Stream = gpuj2k.FilePart | memoryview | bytes


@dataclass(frozen=True, slots=True, eq=False)
class Instance:
    header: Header
    layout: Layout
    frame_count: int
    # The file's path, or its bytes.
    store: str | bytes
    # The fragments of each frame, if they are coded. Otherwise, one extent that holds all frames.
    extents: list[list[Extent]] | ListedFrames
    # Where the elements after Pixel Data start.
    end: int

    @property
    def is_coded(self) -> bool:
        return self.header.syntax in JPEG_2000_SYNTAXES

    @property
    def decoded_size(self) -> int:
        return self.frame_count * self.layout.samples * self.layout.dtype.itemsize

    def read(self, offset: int, size: int) -> bytes | memoryview:
        if isinstance(self.store, bytes):
            return memoryview(self.store)[offset : offset + size]
        with open(self.store, "rb") as file:
            file.seek(offset)
            data = file.read(size)
        if len(data) < size:
            raise TruncatedError("the file was cut while it was read")
        return data

    def stream(self, index: int) -> Stream:
        """A coded frame, as the codec takes it."""
        fragments = self.extents[index]
        if len(fragments) > 1:
            return b"".join(self.read(*fragment) for fragment in fragments)
        if isinstance(self.store, bytes):
            return self.read(*fragments[0])
        return gpuj2k.FilePart(self.store, *fragments[0])


def has_pixels(header: Header) -> bool:
    """False for a report and the like. An image that lacks its pixels is an error."""
    if header.pixel_element and header.pixel_element.tag <= PIXEL_DATA:
        return True
    kind = header.get("MediaStorageSOPClassUID")
    if "Image Storage" in getattr(kind, "name", "") and not header.get("PixelDataProviderURL"):
        raise TruncatedError("it is an image with no Pixel Data")
    return False


def find_instance(
    file: BinaryIO, header: Header, store: str | bytes, is_lazy: bool = False
) -> Instance:
    """Finds the frames of a file that has pixels, and reads none of them.

    `is_lazy` is for a caller that may want only a few of them.
    """
    element = header.pixel_element
    if element is None or element.tag != PIXEL_DATA:
        raise UnsupportedError("its samples are floating-point numbers")
    if header.inflated is not None:
        file, store = io.BytesIO(header.inflated), header.inflated
    is_coded = header.syntax in JPEG_2000_SYNTAXES
    if not is_coded and header.syntax.is_compressed:
        raise UnsupportedError(f"it is compressed as {header.syntax.name}")
    layout, count = read_layout(header), count_frames(header)
    if is_coded and is_lazy and isinstance(store, str):
        return Instance(
            header, layout, count, store, *list_fragments(file, store, header, element, count)
        )
    if is_coded:
        return Instance(header, layout, count, store, *find_fragments(file, element, count))
    if element.length == UNDEFINED_LENGTH:
        raise CorruptError("its transfer syntax is an uncompressed one, but Pixel Data is not")
    end = element.value_offset + element.length
    if end > file.seek(0, io.SEEK_END):
        raise TruncatedError("the file ends inside Pixel Data")
    if (needed := native_size(layout, count)) > element.length:
        raise TruncatedError(f"Pixel Data has {element.length} bytes, and its frames need {needed}")
    whole = Extent(element.value_offset, element.length)
    return Instance(header, layout, count, store, [[whole]], end)


def native_bits(layout: Layout) -> int:
    """Of one uncompressed frame. Two pixels of YBR_FULL_422 share their chroma."""
    is_halved = layout.photometric_interpretation == "YBR_FULL_422"
    return (layout.samples * 2 // 3 if is_halved else layout.samples) * layout.bits_allocated


def native_size(layout: Layout, frame_count: int) -> int:
    return -(-native_bits(layout) * frame_count // 8)
