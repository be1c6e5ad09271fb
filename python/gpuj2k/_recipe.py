"""All that `encode` is told, and how it applies to one image."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuj2k import _arguments, _native
from gpuj2k._arguments import COLOUR_SPACES, Size, several, switch, word
from gpuj2k._coding import NEEDS, NO_COLOUR_TRANSFORM, Coding, CodingOptions
from gpuj2k._metadata import Metadata, Xml, bytes_of, fields_of_metadata, xml_documents
from gpuj2k._preset_files import with_preset_file
from gpuj2k._samples import EXACT, SIGNED, Samples, bits_for_values, depth, for_each_channel
from gpuj2k._view import IGNORES_NODATA, STATED_COLOUR_SPACES
from gpuj2k.errors import ArgumentError, UnsupportedError

Channel = tuple[int, int, int]  # bits, gpuj2k_alpha and gpuj2k_channel_flags

_COLOUR_SPACES = _arguments.numbered(COLOUR_SPACES)
_ALPHAS = _arguments.numbered(_arguments.ALPHAS)
_GAIN_NOTHING_BY_MCT = {_COLOUR_SPACES[name] for name in ("sycc", "rec709", "other")}
_NEED_NO_BOX = (None, "srgb", "grey", "xyz")
_NO_METADATA = Metadata()
_MOST_PALETTE_ENTRIES, _MOST_PALETTE_COLUMNS = 1024, 255  # T.800 I.5.3.4


class RecipeOptions(CodingOptions, total=False):
    bits: int | Sequence[int] | None
    colour_space: Literal["srgb", "grey", "sycc", "rec709", "cmyk", "xyz"] | None
    alpha: bool | Literal["straight", "premultiplied"] | None
    exact: int | Sequence[int] | None
    nodata: float | Sequence[float] | Literal["keep", "none"] | None
    palette: ArrayLike | None
    metadata: Metadata | None
    xml: "Xml | None"


RECIPE_KEYWORDS = frozenset(RecipeOptions.__annotations__)


def _palette(value: Any, alpha: int) -> tuple[NDArray[Any], list[Channel]]:
    table = np.asarray(value)
    if table.dtype.kind not in "iu" or table.dtype.itemsize > 2:
        raise TypeError(f"palette takes an array of 8-bit or 16-bit integers, not {table.dtype}")
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or not (
        0 < len(table) <= _MOST_PALETTE_ENTRIES and 0 < table.shape[1] <= _MOST_PALETTE_COLUMNS
    ):
        raise ArgumentError(
            f"a palette has a row for each of up to 1024 entries, not {table.shape}"
        )
    bits, flags = 8 * table.itemsize, SIGNED if table.dtype.kind == "i" else 0
    return table, [(bits, 0, flags)] * (table.shape[1] - 1) + [(bits, alpha, flags)]


class Recipe:
    def __init__(self, options: dict[str, Any]) -> None:
        given = with_preset_file(
            {name: value for name, value in options.items() if value is not None}
        )
        self.verifies = given.pop("verify", False)  # as a preset file may ask
        self.coding = Coding(given)
        metadata = given.get("metadata", _NO_METADATA)
        if not isinstance(metadata, Metadata):
            raise TypeError(f"metadata takes a gpuj2k.Metadata, not {type(metadata).__name__}")
        bits = given.get("bits", metadata.bits)
        self.bits = None if bits is None else several("bits", bits, depth)
        self.exact = several("exact", given["exact"], _arguments.whole) if "exact" in given else ()

        usual = "icc" if metadata.icc_profile else metadata.colour_space
        if usual is None and self.coding.is_cinema and self.coding.is_boxed:
            usual = "xyz"
        space = given.get("colour_space", usual)
        self.colour_space = 0 if space is None else word("colour_space", space, _COLOUR_SPACES)
        if metadata.icc_profile and self.colour_space != _COLOUR_SPACES["icc"]:
            raise ArgumentError("give only one of colour_space and an ICC profile")
        if not self.coding.is_boxed and "colour_space" not in given and space not in _NEED_NO_BOX:
            raise UnsupportedError(f"a bare codestream cannot say that its colours are {space!r}")
        alpha = given.get("alpha", metadata.alpha)
        self.alpha = (
            word("alpha", alpha, _ALPHAS) if isinstance(alpha, str) else +switch("alpha", alpha)
        )

        nodata = given.get("nodata", "keep")
        self.ignores_nodata = isinstance(nodata, str) and word("nodata", nodata, IGNORES_NODATA)
        self.nodata = (
            () if isinstance(nodata, str) else several("nodata", nodata, _arguments.nodata_value)
        )
        self.description = bytes_of("description", metadata.description)

        self.fields = None
        if metadata is not _NO_METADATA or "palette" in given or "xml" in given:
            self.fields = fields_of_metadata(metadata, bool(self.coding.needs & NEEDS["xml"]))
            added = [(b"xml ", each) for each in xml_documents(given.get("xml", ()))]
            if added and not self.coding.is_boxed:
                raise ArgumentError("xml needs a file with boxes")
            self.fields["boxes"] = [box for box in self.fields["boxes"] if box not in added] + added
            if "palette" in given:
                self.fields["palette"], self.alpha = _palette(given["palette"], self.alpha), 0
        self.metadata = None if self.fields is None else _native.NativeMetadata(**self.fields)

    @property
    def needs_plan(self) -> bool:
        """Whether the image needs the command's rules: for NoData, or for alpha with no boxes."""
        return bool(self.nodata or self.description or (self.alpha and not self.coding.is_boxed))

    def channels(self, bits: list[int], dtypes: list[np.dtype[Any]]) -> list[Channel]:
        channels = [
            (each, 0, SIGNED if dtype.kind == "i" else 0)
            for each, dtype in zip(bits, dtypes, strict=True)
        ]
        channels[-1] = bits[-1], self.alpha, channels[-1][2]
        return self.with_exact(channels)

    def with_exact(self, channels: list[Channel]) -> list[Channel]:
        for index in self.exact:
            if index >= len(channels):
                raise ArgumentError(f"exact names channel {index}, but it has {len(channels)}")
            channels[index] = *channels[index][:2], channels[index][2] | EXACT
        return channels

    def set_coding(
        self, picture: _native.Picture, coding: Coding, sample_bits: int, depth: int
    ) -> None:
        wants_mct = coding.wants_mct
        if wants_mct is None:
            wants_mct = self.colour_space not in _GAIN_NOTHING_BY_MCT
        flags = 0 if wants_mct else NO_COLOUR_TRANSFORM
        picture.set_coding(coding.native, coding.caps_for(sample_bits, depth), flags)

    def plan(self, size: Size, bits: list[int], kind: str) -> _native.EncodingPlan:
        if kind != "f" and not all(map(math.isfinite, self.nodata)):
            raise ArgumentError("nodata must be finite, since the samples are integers")
        is_nameable = self.colour_space in STATED_COLOUR_SPACES.values()
        return _native.EncodingPlan(
            size,
            bits,
            kind,
            self.colour_space if is_nameable else 0,
            bool(self.alpha),
            self.description,
            for_each_channel("nodata", self.nodata, len(bits)) if self.nodata else [],
            self.ignores_nodata,
            self.coding.is_boxed,
            self.coding.is_lossy,
        )

    def set_planned_meaning(
        self, picture: _native.Picture, space: int, channels: list[Channel], fields: dict[str, Any]
    ) -> None:
        if self.alpha:  # the plan knows only the straight kind
            channels = [(bits, alpha and self.alpha, flags) for bits, alpha, flags in channels]
        if self.fields is not None:
            joined = {name: fields[name] + self.fields[name] for name in ("boxes", "comments")}
            fields = {**self.fields, **joined}
        metadata = _native.NativeMetadata(**fields)
        picture.set_meaning(self.with_exact(channels), self.colour_space or space, metadata)

    def picture_of(self, samples: Samples, warn: Callable[[list[str]], None]) -> _native.Picture:
        bits = for_each_channel("bits", self.bits or samples.own_bits(), samples.count)
        picture, coding = samples.picture, self.coding
        if (
            samples.planes is not None
            and any(samples.planes.origin)
            and "origin" not in coding.given
        ):
            coding = Coding({**coding.given, "origin": samples.planes.origin})
        if not self.needs_plan:
            picture.set_meaning(
                self.channels(bits, samples.dtypes()), self.colour_space, self.metadata
            )
        elif samples.planes is not None:
            raise ArgumentError("NoData, a description, or alpha with no boxes, needs one array")
        else:
            plan = self.plan(samples.size, bits, samples.arrays[0].dtype.kind)
            changed, space, channels, fields = plan.finish(
                lambda: _packed(samples.on_host(), max(bits))
            )
            warn(plan.warnings)
            if (error := plan.error_to_code(coding.max_error)) != coding.max_error:
                wavelet = {} if error else {"wavelet": "5/3"}
                coding = Coding({**coding.given, "max_error": error, **wavelet})
            if changed is not None:
                picture = _native.Picture()
                picture.set_array(samples.order.borrow(changed), False)
            self.set_planned_meaning(picture, space, channels, fields)
        self.set_coding(picture, coding, samples.total_bits(bits), bits[0])
        return picture


def _packed(values: NDArray[Any], bits: int) -> NDArray[Any]:
    if values.dtype.kind == "f":
        return np.ascontiguousarray(values)
    if bits_for_values(values) > bits:
        raise ArgumentError(f"a sample does not fit its depth of {bits} bits")
    return np.ascontiguousarray(values, _arguments.smallest_dtype(bits, values.dtype.kind == "i"))
