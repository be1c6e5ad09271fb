"""Which part of an image to decode, and how to read its samples."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack

from gpuj2k import _arguments, _native
from gpuj2k._arguments import several, switch, whole, word
from gpuj2k.errors import ArgumentError

Filter = Literal["catmull-rom", "nearest", "bilinear", "bicubic", "fast-bicubic"]

ACCEPT_PARTIAL, RAW_COMPONENTS, FOR_DISPLAY = 1, 2, 4
_FLAGS = {"partial": ACCEPT_PARTIAL, "raw_components": RAW_COMPONENTS, "display": FOR_DISPLAY}
_FILTERS = _arguments.numbered(("catmull-rom", "nearest", "bilinear", "bicubic", "fast-bicubic"))
STATED_COLOUR_SPACES = {
    name: _arguments.COLOUR_SPACES.index(name) for name in ("srgb", "grey", "sycc", "rec709")
}
IGNORES_NODATA = {"keep": False, "none": True}
MOST_LEVELS, MOST_LAYERS = 32, 65535


class ViewOptions(TypedDict, total=False):
    region: Sequence[int] | None
    reduce: int | None
    layers: int | None
    components: Sequence[int] | int | None
    size: Sequence[int | None] | None
    resize: Sequence[int | None] | None
    filter: Filter | None
    coarse: bool
    partial: bool
    display: bool
    raw_components: bool
    signed: bool
    unsigned: bool
    colour_space: Literal["srgb", "grey", "sycc", "rec709"] | None
    nodata: Literal["keep", "none"] | None
    scale: Sequence[float] | float | None
    offset: Sequence[float] | float | None


VIEW_KEYWORDS = frozenset(ViewOptions.__annotations__)


def _region(value: Any) -> tuple[int, ...]:
    x, y, width, height = _arguments.parts("region", value, ("x", "y", "width", "height"))
    return (
        whole("region's x", x),
        whole("region's y", y),
        whole("region's width", width, 1),
        whole("region's height", height, 1),
    )


def _size(name: str, value: Any) -> tuple[int, int]:
    width, height = _arguments.parts(name, value, ("width", "height"))
    if width is None and height is None:
        raise ArgumentError(f"{name} needs a width or a height")
    return (
        0 if width is None else whole(f"{name}'s width", width, 1),
        0 if height is None else whole(f"{name}'s height", height, 1),
    )


def _resizing(given: dict[str, Any]) -> dict[str, Any]:
    names = [name for name in ("size", "resize") if name in given]
    coarse = switch("coarse", given.get("coarse"))
    if len(names) > 1:
        raise ArgumentError("size and resize are one option; give only one of them")
    if not names:
        if coarse or "filter" in given:
            raise ArgumentError("filter and coarse need size")
        return {}
    return {
        "size": _size(names[0], given[names[0]]),
        "filter": word("filter", given.get("filter", "catmull-rom"), _FILTERS),
        "resize_flags": coarse,
    }


def _native_view(given: dict[str, Any]) -> _native.NativeView:
    fields = _resizing(given)
    fields["flags"] = sum([bit for name, bit in _FLAGS.items() if switch(name, given.get(name))])
    if "region" in given:
        fields["region"] = _region(given["region"])
    if "reduce" in given:
        fields["reduce"] = whole("reduce", given["reduce"], 0, MOST_LEVELS)
    if "layers" in given:
        fields["layers"] = whole("layers", given["layers"], 0, MOST_LAYERS)
    if "components" in given:
        fields["components"] = several("components", given["components"], whole)
    if "signed" in given or "unsigned" in given:
        signed, unsigned = (switch(name, given.get(name)) for name in ("signed", "unsigned"))
        if signed and unsigned:
            raise ArgumentError("give only one of signed and unsigned")
        fields["sign"] = 1 if signed else 2 if unsigned else 0
    if "colour_space" in given:
        fields["colour_space"] = word("colour_space", given["colour_space"], STATED_COLOUR_SPACES)
    if "nodata" in given:
        fields["ignores_nodata"] = word("nodata", given["nodata"], IGNORES_NODATA)
    if "scale" in given or "offset" in given:
        fields["scale"] = several("scale", given.get("scale", 1), _arguments.real)
        fields["offset"] = several("offset", given.get("offset", 0), _arguments.real)
    return _native.NativeView(**fields)


class View:
    """The keywords of `decode` that say what to give of one image, for its `views`.

    region          (x, y, width, height) in full-resolution pixels
    reduce          halve the size this many times
    layers          use only the first so many quality layers
    components      only these channels, in this order
    size, resize    resample to (width, height); None for one of them keeps the aspect
    filter          "catmull-rom", "nearest", "bilinear", "bicubic" or "fast-bicubic"
    coarse          resample from the smallest resolution that covers the size
    partial         give what a cut or damaged file still holds, with a warning
    display         turn Y'CbCr into RGB, YCCK into CMYK, and bi-level into grey
    raw_components  the codestream's own components, with no palette, reordering or NoData
    signed, unsigned, colour_space
                    what a container knows better than the file
    nodata          "none" treats missing pixels like any others
    scale, offset   give sample * scale + offset as float32; one number, or one for each channel
    """

    __slots__ = ("_given", "_native")

    def __init__(self, **options: Unpack[ViewOptions]) -> None:
        _arguments.check_keywords("View", options, VIEW_KEYWORDS)
        self._given = {name: value for name, value in options.items() if value is not None}
        self._native = _native_view(self._given)

    def __repr__(self) -> str:
        return f"View({', '.join(f'{name}={value!r}' for name, value in self._given.items())})"

    def __getstate__(self) -> tuple[dict[str, Any]]:
        return (self._given,)

    def __setstate__(self, state: tuple[dict[str, Any]]) -> None:
        self._given, self._native = state[0], _native_view(state[0])


WHOLE_IMAGE = View()
