"""Open images: their headers, and any part of their samples on demand."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self, Unpack, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpuj2k import _arguments, _native
from gpuj2k._arrays import spell_out_index
from gpuj2k._coding import Profile, keywords_of, profile_of
from gpuj2k._decode import DecodeOptions, decode
from gpuj2k._engines import HOST, EngineSource, engine_of
from gpuj2k._metadata import Metadata, comment_value, metadata_of_fields
from gpuj2k._outcomes import Errors
from gpuj2k._sources import OpenSource, Source, name_of, open_handles, outcomes_for
from gpuj2k._view import WHOLE_IMAGE, View
from gpuj2k.errors import ArgumentError, Error

_UPSAMPLED = View(display=True, colour_space="grey")  # which converts no colours
_INSPECT_TILE_PARTS, _INSPECT_PACKETS = 0, 1


class Plane(NamedTuple):
    """One channel as it is stored."""

    width: int
    height: int
    bits: int
    signed: bool
    alpha: str | None
    subsampling: tuple[int, int]


class Band(NamedTuple):
    """What one channel's samples stand for: sample * scale + offset, in the unit."""

    name: str | None
    unit: str | None
    scale: float
    offset: float
    nodata: float | None


class Inspection(NamedTuple):
    codestreams: int  # only the first is ever decoded
    lossless: bool | None  # None if the packets were not read


class Image(OpenSource):
    """A file whose headers have been read. `gpuj2k.open` gives one.

    Indexing it as an array decodes only that part, and reads only the bytes that the part needs.
    Any number of threads may share it, and `decode` and `transcode` take it as a source.
    """

    __slots__ = ("__weakref__", "_codec")

    def __init__(self, handle: _native.Handle, source: Any, codec: EngineSource | None) -> None:
        self._handle, self._source, self._codec = handle, source, codec

    def close(self) -> None:
        """Lets go of the file, once any calls that are using it have ended."""
        self._handle, self._source = None, name_of(self._source)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        self._open_handle  # noqa: B018 - a closed image must not come back as an open one
        return _reopen, (self._source, self._codec)

    def __repr__(self) -> str:
        state = "closed" if self._handle is None else f"{self.shape} {self.dtype}"
        return f"<gpuj2k.Image {f'{self.name!r} ' if self.name else ''}{state}>"

    # ---- Headers

    @property
    def name(self) -> str | None:
        return name_of(self._source)

    @property
    def width(self) -> int:
        return self._open_handle.info()[0]

    @property
    def height(self) -> int:
        return self._open_handle.info()[1]

    @property
    def size(self) -> tuple[int, int]:
        """The width and height, in the pixels that `region` counts."""
        return self._open_handle.info()[:2]

    @property
    def levels(self) -> int:
        """The number of wavelet levels, which is the most that `reduce` may be."""
        return self._open_handle.info()[2]

    @property
    def reversible(self) -> bool:
        """Whether it has the 5/3 wavelet and no quantisation. `inspect` says if it is lossless."""
        return self._open_handle.info()[3]

    @property
    def boxed(self) -> bool:
        return self._open_handle.info()[4]

    @property
    def planes(self) -> list[Plane]:
        return [
            Plane(width, height, bits, dtype.kind != "u", _arguments.ALPHAS[alpha], subsampling)
            for width, height, dtype, bits, alpha, subsampling in self._open_handle.planes(
                WHOLE_IMAGE._native
            )
        ]

    def _layout(self) -> tuple[int, int, int, np.dtype[Any]]:
        """The height, width, channels and type of what `decode` gives."""
        handle = self._open_handle
        planes = handle.planes(WHOLE_IMAGE._native)
        if any(plane[:2] != planes[0][:2] for plane in planes):
            planes = handle.planes(_UPSAMPLED._native)
        width, height = planes[0][:2]
        if handle.has_missing_pixels:
            plan = _native.DecodingPlan(handle, WHOLE_IMAGE._native)
            if plan.changes_samples:
                return height, width, *plan.result
        if floats := [plane[2] for plane in planes if plane[2].kind == "f"]:
            return height, width, len(planes), np.result_type(*floats)
        is_signed = any(plane[2].kind == "i" for plane in planes)
        bits = max(plane[3] + (is_signed and plane[2].kind == "u") for plane in planes)
        return height, width, len(planes), _arguments.smallest_dtype(bits, is_signed)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the array that `decode` gives: (height, width), and the channels if several."""
        height, width, channels, _ = self._layout()
        return (height, width) if channels == 1 else (height, width, channels)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def channels(self) -> int:
        return self._layout()[2]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._layout()[3]

    @property
    def bits(self) -> int:
        """The depth of the deepest channel."""
        return max(plane.bits for plane in self.planes)

    @property
    def signed(self) -> bool:
        return any(plane.signed for plane in self.planes)

    @property
    def alpha(self) -> str | None:
        """ "straight" or "premultiplied" if the last channel is alpha."""
        return self.planes[self.channels - 1].alpha

    @property
    def colour_space(self) -> str | None:
        """ "srgb", "grey", "sycc", "rec709", "cmyk", "icc" or "other", if the file says."""
        return _arguments.COLOUR_SPACES[self._open_handle.colour_space()]

    @property
    def coding(self) -> dict[str, Any]:
        """The keywords with which `encode` would organise a file in the same way."""
        return keywords_of(self._open_handle.coding())

    @property
    def profile(self) -> Profile | None:
        """The cinema or IMF profile that it claims. `gpuj2k.check` says whether it keeps to it."""
        return profile_of(self._open_handle.capabilities())

    @property
    def ht(self) -> bool:
        return bool(self.coding["ht"])

    @property
    def mct(self) -> bool:
        return bool(self.coding["mct"])

    @property
    def layers(self) -> int:
        return int(self.coding["layers"])

    @property
    def palette(self) -> NDArray[Any] | None:
        """A row for each entry. `decode` applies it, unless `raw_components` is given."""
        found = self._open_handle.palette()
        if found is None:
            return None
        table, columns = found
        bits = max(column[0] for column in columns)
        is_signed = any(column[2] & 1 for column in columns)
        return table.astype(_arguments.smallest_dtype(bits, is_signed), order="C")

    @property
    def comments(self) -> list[str | bytes]:
        """Those of the codestream, with any signature of its encoder."""
        return [comment_value(*comment) for comment in self._open_handle.comments()]

    @property
    def metadata(self) -> Metadata:
        """All that `encode` needs to give the decoded samples the same meaning again."""
        return metadata_of_fields(*_native.DecodingPlan(self._open_handle, None).metadata())

    @property
    def bands(self) -> list[Band]:
        return [Band(*band) for band in _native.DecodingPlan(self._open_handle, None).bands()]

    @property
    def nodata(self) -> float | None:
        """The value of the first channel's missing pixels. `bands` has each channel's."""
        return self.bands[0].nodata

    def box(self, name: str) -> bytes:
        """The contents of a box, by a type such as "xml" or "colr", or as "ICC", "XMP", "EXIF",
        "IPTC" or "GeoJP2". If there are several, "xml:0" is the first."""
        if not isinstance(name, str):
            raise TypeError(f"a box's name is text, not {type(name).__name__}")
        if "\0" in name or max(name, default="") > "\xff":
            raise ArgumentError(f"no box can be called {name!r}", self.name)
        try:
            return _native.box_of(self._open_handle, name.encode("latin-1"))
        except Error as error:
            error.item = self.name
            raise

    def inspect(self, *, packets: bool = True) -> Inspection:
        """Looks through the whole file without decoding it, and raises if it is cut or damaged."""
        try:
            codestreams, lossless = self._open_handle.inspect(
                _INSPECT_PACKETS if packets else _INSPECT_TILE_PARTS
            )
        except Error as error:
            error.item = self.name
            raise
        return Inspection(codestreams, lossless if packets else None)

    # ---- Samples

    def decode(self, **options: Unpack[DecodeOptions]) -> Any:
        """`gpuj2k.decode` of this image."""
        return decode(self, codec=self._codec, **options)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an image cannot become an array without being decoded")
        return np.asarray(self.decode(), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def _region_of(self, columns: range, rows: range) -> tuple[int, int, int, int]:
        """The samples of an image whose channels are all subsampled lie apart on its grid."""
        steps = [plane.subsampling for plane in self.planes]
        x_step, y_step = (math.gcd(*axis) for axis in zip(*steps, strict=True))
        x, y = self.coding["origin"] if x_step * y_step > 1 else (0, 0)
        return (
            -x % x_step + columns.start * x_step,
            -y % y_step + rows.start * y_step,
            (len(columns) - 1) * x_step + 1,
            (len(rows) - 1) * y_step + 1,
        )

    def __getitem__(self, key: Any) -> Any:
        indices = spell_out_index(key, self.shape)
        picked = [each if isinstance(each, range) else range(each, each + 1) for each in indices]
        shape = [len(each) for each in indices if isinstance(each, range)]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        rows, columns = (range(min(at[0], at[-1]), max(at[0], at[-1]) + 1) for at in picked[:2])
        region = self._region_of(columns, rows)
        if len(picked) == 2 or picked[2] == range(self.channels):
            samples = self.decode(region=region)
        elif (
            len({plane.subsampling for plane in self.planes}) > 1
        ):  # alone, chroma would stay small
            samples = self.decode(region=region)[:, :, picked[2]]
        else:
            samples = self.decode(region=region, components=picked[2], dtype=self.dtype)
        return samples[:: picked[0].step, :: picked[1].step].reshape(shape)[()]


def _reopen(source: Source, codec: EngineSource | None) -> Image:
    return open(source, codec=codec)


@overload
def open(  # type: ignore[overload-overlap]  # text and bytes are iterable too
    source: Source, *, errors: Literal["raise"] = ..., codec: EngineSource | None = ...
) -> Image: ...
@overload
def open(
    source: Iterable[Source], *, errors: Literal["raise"] = ..., codec: EngineSource | None = ...
) -> list[Image]: ...
@overload
def open(
    source: "Source | Iterable[Source]", *, errors: Errors, codec: EngineSource | None = ...
) -> Any: ...
def open(source: Any, *, errors: Errors = "raise", codec: EngineSource | None = None) -> Any:
    """Reads the headers of a path, bytes or a binary file; or those of a list, on several threads.

    With errors="return", the error stands in the place of a bad file.
    """
    outcomes = outcomes_for(source, errors)
    handles = open_handles(engine_of(codec, HOST), outcomes)
    return outcomes.deliver(
        [
            handle and Image(handle, item, codec)
            for handle, item in zip(handles, outcomes.items, strict=True)
        ]
    )
