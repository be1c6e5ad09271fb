"""Which part of an image to decode, and how to read its samples."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypedDict, Unpack

from gpuj2k import _arguments, _native
from gpuj2k._arguments import several, switch, whole, word
from gpuj2k.errors import ArgumentError

Filter = Literal["catmull-rom", "nearest", "bilinear", "bicubic", "fast-bicubic"]

_FILTERS = _arguments.numbered(("catmull-rom", "nearest", "bilinear", "bicubic", "fast-bicubic"))
STATED_COLOUR_SPACES = {
    name: _arguments.COLOUR_SPACES.index(name) for name in ("srgb", "grey", "sycc", "rec709")
}
IGNORES_NODATA = {"keep": False, "none": True}
MOST_LEVELS, MOST_LAYERS = 32, 65535


class ExcerptOptions(TypedDict, total=False):
    """Those that the command has too."""

    region: Sequence[int] | str | None
    reduce: int | None
    layers: int | None
    components: Sequence[int] | int | None
    size: Sequence[int | None] | str | None
    resize: Sequence[int | None] | str | None
    filter: Filter | None
    coarse: bool
    partial: bool
    srgb: bool
    bits: int | None
    signed: bool
    unsigned: bool
    colour_space: Literal["srgb", "grey", "sycc", "rec709"] | None
    nodata: Literal["keep", "none"] | None


class ViewOptions(ExcerptOptions, total=False):
    display: bool
    raw_components: bool
    keep_colour_transform: bool
    scale: Sequence[float] | float | None
    offset: Sequence[float] | float | None


VIEW_KEYWORDS = frozenset(ViewOptions.__annotations__)


def _region(name: str, value: Any) -> tuple[int, ...] | str:
    if isinstance(value, str):
        return value
    x, y, width, height = _arguments.parts(name, value, ("x", "y", "width", "height"))
    return (
        whole("region's x", x),
        whole("region's y", y),
        whole("region's width", width, 1),
        whole("region's height", height, 1),
    )


def _size(name: str, value: Any) -> tuple[int, int] | str:
    if isinstance(value, str):
        return value
    width, height = _arguments.parts(name, value, ("width", "height"))
    if width is None and height is None:
        raise ArgumentError(f"{name} needs a width or a height")
    return (
        0 if width is None else whole(f"{name}'s width", width, 1),
        0 if height is None else whole(f"{name}'s height", height, 1),
    )


def _numbers(name: str, value: Any) -> tuple[float, ...]:
    return several(name, value, _arguments.real)


# Each keyword's field of a NativeView, with what reads its value or, for a switch, its bit.
_FIELDS: dict[str, tuple[str, Callable[[str, Any], Any]]] = {
    "region": ("region", _region),
    "reduce": ("reduce", partial(whole, most=MOST_LEVELS)),
    "layers": ("layers", partial(whole, most=MOST_LAYERS)),
    "components": ("components", partial(several, check=whole)),
    "size": ("size", _size),
    "resize": ("size", _size),
    "filter": ("filter", partial(word, meanings=_FILTERS)),
    "colour_space": ("colour_space", partial(word, meanings=STATED_COLOUR_SPACES)),
    "nodata": ("ignores_nodata", partial(word, meanings=IGNORES_NODATA)),
    "bits": ("most_bits", partial(whole, least=1, most=16)),
    "scale": ("scale", _numbers),
    "offset": ("offset", _numbers),
}
_SWITCHES = {
    "partial": ("flags", 1),
    "raw_components": ("flags", 2),
    "display": ("flags", 4),
    "keep_colour_transform": ("flags", 8),
    "srgb": ("wants_srgb", 1),
    "coarse": ("resize_flags", 1),
    "signed": ("sign", 1),
    "unsigned": ("sign", 2),
}
_BOTH_SIGNS = 3


def native_view(given: Mapping[str, Any]) -> _native.NativeView:
    fields: dict[str, Any] = {}
    for name, value in given.items():
        if value is None:
            continue
        if name in _FIELDS:
            field, read = _FIELDS[name]
            if field in fields:
                raise ArgumentError("size and resize are one option; give only one of them")
            fields[field] = read(name, value)
        elif switch(name, value):
            field, bit = _SWITCHES[name]
            fields[field] = fields.get(field, 0) | bit
    if "size" not in fields and ("filter" in fields or "resize_flags" in fields):
        raise ArgumentError("filter and coarse need size")
    if given.get("raw_components") and ("wants_srgb" in fields or "most_bits" in fields):
        raise ArgumentError("raw_components come as stored, so not with srgb or bits")
    if fields.get("sign") == _BOTH_SIGNS:
        raise ArgumentError("give only one of signed and unsigned")
    if "scale" in fields or "offset" in fields:
        fields = {"scale": (1,), "offset": (0,), **fields}
    return _native.NativeView(**fields)


class View:
    """The keywords of `decode` that say what to give of one image, for its `views`.

    region          (x, y, width, height) in full-resolution pixels, clipped to the image; or as
                    in IIIF, such as "square" or "pct:0,0,50,50"
    reduce          halve the size this many times
    layers          use only the first so many quality layers
    components      only these channels, in this order
    size, resize    resample to (width, height); None for one of them keeps the aspect. Or as in
                    IIIF, such as "!800,600" or "pct:25"
    filter          "catmull-rom", "nearest", "bilinear", "bicubic" or "fast-bicubic"
    coarse          resample from the smallest resolution that covers the size
    partial         give what a cut or damaged file still holds, with a warning
    display         turn Y'CbCr into RGB, YCCK into CMYK, and bi-level into grey
    srgb            convert the colours to sRGB, through the ICC profile or from a cinema's X'Y'Z'
    bits            scale deeper samples to this depth
    keep_colour_transform
                    give the luma and chroma that were coded
    raw_components  the codestream's own components, with no palette, reordering or NoData
    signed, unsigned, colour_space
                    what a container knows better than the file
    nodata          "none" treats missing pixels like any others
    scale, offset   give sample * scale + offset as float32; one number, or one for each channel
    """

    __slots__ = ("_given", "_native")

    def __init__(self, **options: Unpack[ViewOptions]) -> None:
        _arguments.check_keywords("View", options, VIEW_KEYWORDS)
        self._given: Mapping[str, Any] = options
        self._native = native_view(options)

    def _at(self, region: Sequence[int]) -> "View":
        """The same with another region, which the caller has checked. It is quick to make."""
        moved = object.__new__(View)
        moved._given, moved._native = {**self._given, "region": region}, self._native.at(region)
        return moved

    def __repr__(self) -> str:
        return f"View({', '.join(f'{name}={value!r}' for name, value in self._given.items())})"

    def __getstate__(self) -> tuple[Mapping[str, Any]]:
        return (self._given,)

    def __setstate__(self, state: tuple[Mapping[str, Any]]) -> None:
        self._given, self._native = state[0], native_view(state[0])


WHOLE_IMAGE = View()
WHOLE_IMAGE._native.is_whole = True
