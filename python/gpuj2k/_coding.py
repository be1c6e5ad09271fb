"""The coding keywords of `encode`, to and from the fields of the library's gpuj2k_coding."""

import builtins
import itertools
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

from gpuj2k import _arguments, _native
from gpuj2k._arguments import Size, numbered, several, switch, whole, word
from gpuj2k._metadata import comment_bytes
from gpuj2k._view import MOST_LAYERS, MOST_LEVELS
from gpuj2k.errors import ArgumentError

if TYPE_CHECKING:
    from fractions import Fraction

HT, BOXED, NO_COLOUR_TRANSFORM = 1, 2, 4
HT_SETS, KEEP_LAYERS, FIXED_COLOUR_TRANSFORM = 512, 1024, 2048
_USUAL_BLOCK_SIDE = 64
_MARKERS = {"sop": 8, "eph": 16, "plt": 32, "tlm": 64}
_WAVELETS = numbered(("5/3", "9/7"), 1)
_TUNES = numbered(("psnr", "visual"))
_ORDERS = numbered(("LRCP", "RLCP", "RPCL", "PCRL", "CPRL"))
_TILE_PARTS = numbered(("none", "R", "L", "C"))
_BLOCK_STYLES = _arguments.bits("bypass", "reset", "termall", "causal", "pterm", "segsym")
NEEDS = _arguments.bits("jp2", "grey", "rgb", "8-bit", "16-bit", "icc", "resolution", "xml", "mct")
TARGETS = ("ratio", "bytes", "psnr", "max_error", "quality")
OPPOSITES = {"ht": "classic", **{name: f"no_{name}" for name in ("mct", *_MARKERS)}}
_RGBS = numbered(("xyz", "rec709", "p3", "p3-d65", "srgb"))
_XYZ_BITS = 12
_FIRST_IMF_PROFILE, _LEVEL_VALUES = 0x400, 16  # a sub level and a main level follow it in Rsiz
_STATES = {"order": 1, "precincts": 4, "tile_parts": 16}  # as in imageio's stated_option
_PRESETS = _native.presets()
_PRESET_NAMES = {name: name for name in _PRESETS if name}


class OrganisationOptions(TypedDict, total=False):
    """What `transcode` can change too."""

    precincts: int | Size | Sequence[Size] | Literal["none"] | None
    order: Literal["LRCP", "RLCP", "RPCL", "PCRL", "CPRL"] | None
    tile_parts: Literal["none", "R", "L", "C"] | None
    plt: bool | None
    tlm: bool | None
    sop: bool | None
    eph: bool | None
    no_plt: bool | None
    no_tlm: bool | None
    no_sop: bool | None
    no_eph: bool | None


class ProfileOptions(OrganisationOptions, total=False):
    """What `check` can compare a file with."""

    ratio: float | Sequence[float] | None
    bytes: int | Sequence[int] | None
    psnr: float | Sequence[float] | None
    max_error: int | None
    quality: int | None
    layers: int | None
    ht: bool | None
    classic: bool | None
    preset: str | os.PathLike[str] | None
    require: str | Sequence[str] | None
    fps: "float | Fraction | str | None"
    main_level: int | None
    sub_level: int | None
    wavelet: Literal["5/3", "9/7"] | None
    levels: int | None
    mct: bool | None
    no_mct: bool | None
    guard_bits: int | None
    block: int | Size | None
    block_style: str | Sequence[str] | None
    tile: int | Size | Literal["none"] | None
    raise_: tuple[int, int] | None
    comment: str | None


class MethodOptions(TypedDict, total=False):
    """What only says how to encode."""

    effort: Literal[1, 2, 3] | None
    tune: Literal["psnr", "visual"] | None
    ht_sets: bool | None
    progressions: Sequence[tuple[int, int, int, int, int, str]] | None
    xyz_from: Literal["xyz", "rec709", "p3", "p3-d65", "srgb"] | None


class CodingOptions(ProfileOptions, MethodOptions, total=False):
    boxed: bool | None
    origin: tuple[int, int] | None
    tile_origin: tuple[int, int] | None


class Profile(NamedTuple):
    """The cinema or IMF profile that a file claims, by its preset. Only IMF has levels."""

    name: str
    main_level: int = 0
    sub_level: int = 0


def presets() -> dict[str, str]:
    """The names that `encode` takes as `preset`, and what each is for."""
    return {name: _PRESETS[name][0] for name in _PRESET_NAMES}


def profile_of(capabilities: int) -> Profile | None:
    levels = capabilities % _LEVEL_VALUES**2 if capabilities >= _FIRST_IMF_PROFILE else 0
    for name in _PRESET_NAMES if capabilities else ():
        if _PRESETS[name][2]["profile"] == capabilities - levels:
            return Profile(name, levels % _LEVEL_VALUES, levels // _LEVEL_VALUES)
    return None


def either(given: dict[str, Any], name: str, opposite: str) -> bool | None:
    """A switch that has two spellings, such as `ht` and `classic`; None if neither is given."""
    stated = switch(name, given[name]) if name in given else None
    if opposite not in given or not switch(opposite, given[opposite]):
        return stated
    if stated:
        raise ArgumentError(f"give only one of {name} and {opposite}")
    return False


def _with_bit(flags: int, bit: int, stated: bool | None) -> int:
    return flags if stated is None else flags | bit if stated else flags & ~bit


def _is_none(value: Any) -> bool:
    return value is False or (isinstance(value, str) and value == "none")


def _precincts(value: Any) -> list[Size]:
    value = _arguments.listed(value)
    if _is_none(value):
        return []
    is_one = not isinstance(value, (list, tuple)) or (
        len(value) == 2 and not isinstance(value[0], (list, tuple))
    )
    sizes = several("precincts", [value] if is_one else value, _arguments.size)
    if len(sizes) > MOST_LEVELS + 1:
        raise ArgumentError(f"precincts has at most {MOST_LEVELS + 1} sizes")
    return list(sizes)


def _some_of(name: str, value: Any, bits: dict[str, int]) -> int:
    if _is_none(value):
        return 0
    return sum(
        {word(name, each, bits) for each in (value.split(",") if isinstance(value, str) else value)}
    )


def _set_organisation(fields: dict[str, Any], given: dict[str, Any]) -> None:
    for name, value in given.items():
        if name == "wavelet":
            fields[name] = word(name, value, _WAVELETS)
        elif name == "levels":
            fields["resolutions"] = whole(name, value, 0, MOST_LEVELS) + 1
        elif name == "guard_bits":
            fields[name] = whole(name, value, 1, 7)
        elif name == "quality":
            fields[name] = whole(name, value, 1, 100)
        elif name == "max_error":
            fields[name] = whole(name, value, 0, 2**32 - 1)
        elif name == "effort":
            fields[name] = whole(name, value, 1, 3)
        elif name == "tune":
            fields[name] = word(name, value, _TUNES)
        elif name == "layers":
            fields[name] = whole(name, value, 1, MOST_LAYERS)
        elif name == "block":
            fields["block_width"], fields["block_height"] = _arguments.size(name, value)
        elif name == "block_style":
            fields[name] = _some_of(name, value, _BLOCK_STYLES)
        elif name == "tile":
            size = (0, 0) if _is_none(value) else _arguments.size(name, value)
            fields["tile_width"], fields["tile_height"] = size
        elif name == "precincts":
            fields[name] = _precincts(value)
        elif name == "order":
            fields[name] = word(name, value, _ORDERS)
        elif name == "tile_parts":
            fields[name] = word(name, value, _TILE_PARTS)
        elif name.removeprefix("no_") in _MARKERS:
            marker = name.removeprefix("no_")
            stated = either(given, marker, f"no_{marker}")
            fields["flags"] = _with_bit(fields["flags"], _MARKERS[marker], stated)
    if "origin" in given or "tile_origin" in given:
        origin = _arguments.point("origin", given.get("origin", (0, 0)))
        fields["x_origin"], fields["y_origin"] = origin
        corner = _arguments.point("tile_origin", given.get("tile_origin", origin))
        fields["tile_x_origin"], fields["tile_y_origin"] = corner


def organisation_of(given: dict[str, Any]) -> tuple[dict[str, Any], int, int]:
    """For transcoding: the fields, which of them are stated, and the markers that are to go."""
    fields = dict(_PRESETS[None][2])
    _set_organisation(fields, given)
    unwanted = [bit for name, bit in _MARKERS.items() if either(given, name, f"no_{name}") is False]
    return fields, sum(bit for name, bit in _STATES.items() if name in given), sum(unwanted)


def _frame_rate(value: Any) -> float:
    if isinstance(value, str):
        frames, _, seconds = value.partition("/")
        try:
            value = float(frames) / float(seconds or 1)
        except (ValueError, ZeroDivisionError):
            raise ArgumentError(f"fps takes such as 25 or '24000/1001', not {value!r}") from None
    if (rate := _arguments.real("fps", value)) < 1:
        raise ArgumentError(f"fps must be at least 1, not {rate:g}")
    return rate


def _set_for_film(fields: dict[str, Any], given: dict[str, Any]) -> None:
    is_imf = fields["profile"] >= _FIRST_IMF_PROFILE
    if "fps" in given and not fields["profile"]:
        raise ArgumentError("fps needs a cinema or IMF preset")
    if is_imf and "fps" not in given:
        raise ArgumentError("an IMF preset needs fps, since its levels are rates")
    for name, most, unit in (("main_level", 11, 1), ("sub_level", 9, _LEVEL_VALUES)):
        if name in given and not is_imf:
            raise ArgumentError(f"{name} needs an IMF preset, such as imf4k")
        if name in given:
            fields["profile"] += unit * whole(name, given[name], 1, most)
    fields["xyz_from"] = word("xyz_from", given.get("xyz_from", "xyz"), _RGBS)
    if fields["xyz_from"] and (is_imf or not fields["profile"]):
        raise ArgumentError("xyz_from needs the preset cinema2k or cinema4k")


def _byte_count(name: str, value: Any) -> int:
    return whole(name, value, 1, 2**62)


def _targets(given: dict[str, Any]) -> tuple[str | None, tuple[float, ...]]:
    kinds = [name for name in TARGETS if name in given]
    if len(kinds) > 1:
        raise ArgumentError("give only one of ratio, bytes, psnr, max_error and quality")
    if not kinds or kinds[0] in ("max_error", "quality"):
        return None, ()
    [kind] = kinds
    values = several(kind, given[kind], _byte_count if kind == "bytes" else _arguments.real)
    rising = values[::-1] if kind == "ratio" else values
    if any(a >= b for a, b in itertools.pairwise(rising)) or len(values) > MOST_LAYERS:
        raise ArgumentError(f"the values of {kind} must {'fall' if kind == 'ratio' else 'rise'}")
    if rising[0] <= 0 or (kind == "ratio" and rising[0] < 1):
        raise ArgumentError(f"{kind} must be {'at least 1' if kind == 'ratio' else 'positive'}")
    return kind, values


def _progression(value: Any) -> tuple[int, ...]:
    meanings = "first resolution", "first component", "end layer", "end resolution", "end component"
    *bounds, order = _arguments.parts("a progression", value, (*meanings, "order"))
    return *map(whole, meanings, bounds), word("a progression's order", order, _ORDERS)


def _raised(value: Any) -> tuple[int, ...]:
    meanings = "component", "bit-planes"
    return tuple(map(whole, meanings, _arguments.parts("raise_", value, meanings)))


def _comment(value: Any) -> builtins.bytes | None:
    if value is None:
        return None
    if not isinstance(value, str):
        raise TypeError(f"comment takes text, not {type(value).__name__}")
    if "\0" in value:
        raise ArgumentError("a comment cannot hold a NUL character")
    return comment_bytes(value)


def _check_ht_layers(fields: dict[str, Any], given: dict[str, Any], lists_targets: bool) -> None:
    has_ht_layers = fields["flags"] & HT and fields["layers"] > 1
    if has_ht_layers and "layers" not in given and not lists_targets:
        raise ArgumentError(
            f"the preset has {fields['layers']} quality layers, and OpenJPH reads HTJ2K with only "
            "one; give layers=1, or the layers that you want"
        )
    if fields["flags"] & HT_SETS and not has_ht_layers:
        raise ArgumentError("ht_sets needs HTJ2K with several layers")


class Coding:
    """A preset with the keywords that override it, checked. It suits any number of images."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.given = given
        preset = word("preset", given["preset"], _PRESET_NAMES) if "preset" in given else None
        _, is_usually_bare, preset_fields, ratios, needs = _PRESETS[preset]
        fields = dict(preset_fields)
        _set_organisation(fields, given)
        self.is_boxed = switch("boxed", given.get("boxed", not is_usually_bare))
        _set_for_film(fields, given)
        self.is_cinema = 0 < fields["profile"] < _FIRST_IMF_PROFILE
        self.makes_xyz = bool(fields["xyz_from"])
        self.wants_mct = either(given, "mct", "no_mct")
        flags = _with_bit(fields["flags"], HT, either(given, "ht", "classic"))
        flags = _with_bit(flags, HT_SETS, switch("ht_sets", given.get("ht_sets", False)))
        fields["flags"] = _with_bit(flags, BOXED, self.is_boxed)

        self.needs = _some_of("require", given["require"], NEEDS) if "require" in given else needs
        self.target, self.targets = _targets(given)
        self.has_preset_targets = bool(ratios) and given.keys().isdisjoint(TARGETS)
        if self.has_preset_targets:
            self.target, self.targets = "ratio", ratios[-1:] if "layers" in given else ratios
        if len(self.targets) > 1 or self.target == "psnr":
            if "layers" in given and fields["layers"] != len(self.targets):
                raise ArgumentError(
                    f"layers is {fields['layers']}, but {self.target} gives {len(self.targets)}"
                )
            fields["layers"] = len(self.targets)
        _check_ht_layers(fields, given, len(self.targets) > 1 and not self.has_preset_targets)
        if preset and flags & HT and fields["block_style"] & ~_BLOCK_STYLES["causal"]:
            raise ArgumentError(
                "the only block style of HTJ2K is causal; block_style='none' undoes a preset's"
            )
        # A higher effort chooses whatever is left open, which a stated default must not be.
        if self.wants_mct or self.needs & NEEDS["mct"]:
            fields["flags"] |= FIXED_COLOUR_TRANSFORM
        if (preset or "block_style" in given) and not fields["block_width"]:
            fields["block_width"] = fields["block_height"] = _USUAL_BLOCK_SIDE
        ends_whole = self.target is None or (self.target == "ratio" and self.targets[-1] == 1)
        is_irreversible = fields["wavelet"] == _WAVELETS["9/7"]
        self.max_error: int = fields["max_error"]
        if "max_error" in given and not self.max_error and is_irreversible:
            raise ArgumentError("max_error=0 means lossless, which needs the 5/3 wavelet")
        self.is_lossy = (
            not ends_whole
            or is_irreversible
            or self.max_error > 0
            or not given.keys().isdisjoint(("quality", "sub_level"))
        )

        self.native = _native.NativeCoding(
            fields,
            self.targets if self.target == "psnr" else (),
            _comment(given.get("comment")),
            preset.encode() if preset else None,
            _frame_rate(given["fps"]) if "fps" in given else 0,
            [_progression(each) for each in given.get("progressions", ())],
            _raised(given["raise_"]) if "raise_" in given else (0, 0),
        )

    def caps_for(self, sample_bits: int, depth: int) -> list[int]:
        """The cap on each layer, in bytes; 0 stands for all that remains."""
        if self.target != "ratio":
            return [int(cap) for cap in self.targets] if self.target == "bytes" else []
        if self.makes_xyz:
            sample_bits = sample_bits // depth * _XYZ_BITS
        # A small image has nothing in the first layers of a preset.
        binding = self.targets[-1 if self.has_preset_targets else 0]
        if binding != 1 and sample_bits / 8 < binding:
            raise ArgumentError(f"a ratio of {binding:g} leaves not one byte for the file")
        return [0 if ratio == 1 else max(int(sample_bits / 8 / ratio), 1) for ratio in self.targets]


def keywords_of(fields: dict[str, Any]) -> dict[str, Any]:
    """The keywords that give a file the organisation which the library reports."""

    def name_of(names: dict[str, int], field: str) -> str:
        return next(name for name, number in names.items() if number == fields[field])

    flags = fields["flags"]
    return {
        "ht": bool(flags & HT),
        "boxed": bool(flags & BOXED),
        "mct": not flags & NO_COLOUR_TRANSFORM,
        "wavelet": name_of(_WAVELETS, "wavelet"),
        "levels": fields["resolutions"] - 1,
        "layers": fields["layers"],
        "guard_bits": fields["guard_bits"] or None,
        "block": (fields["block_width"], fields["block_height"]),
        "block_style": tuple(
            name for name, bit in _BLOCK_STYLES.items() if fields["block_style"] & bit
        ),
        "tile": (fields["tile_width"], fields["tile_height"]),
        "precincts": tuple(fields["precincts"]) or None,
        "order": name_of(_ORDERS, "order"),
        "tile_parts": name_of(_TILE_PARTS, "tile_parts"),
        **{name: bool(flags & bit) for name, bit in _MARKERS.items()},
        "origin": (fields["x_origin"], fields["y_origin"]),
        "tile_origin": (fields["tile_x_origin"], fields["tile_y_origin"]),
    }
