"""Checks of single arguments, whose messages name the keyword and what it takes."""

import math
import numbers
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar

import numpy as np

from gpuj2k.errors import ArgumentError

Value = TypeVar("Value")
Layout = Literal["HWC", "CHW"]
Size = tuple[int, int]

LARGEST_32 = 2**32 - 1
SAMPLE_DTYPES = frozenset(map(np.dtype, ("u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4")))
LAYOUTS = {"HWC": False, "CHW": True}  # whether the channels come first

# The library's enumerators, by their numbers.
COLOUR_SPACES = (None, "srgb", "grey", "sycc", "icc", "cmyk", "other", "rec709", "xyz")
ALPHAS = (None, "straight", "premultiplied")


def numbered(names: Iterable[str | None], first: int = 0) -> dict[str, int]:
    return {name: number for number, name in enumerate(names, first) if name}


def bits(*names: str) -> dict[str, int]:
    return {name: 1 << bit for bit, name in enumerate(names)}


def whole(name: str, value: Any, least: int = 0, most: int = LARGEST_32) -> int:
    if type(value) is int and least <= value <= most:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} takes a whole number, not {value!r}")
    number = operator.index(value)
    if not least <= number <= most:
        raise ArgumentError(f"{name} must be from {least} to {most}, not {number}")
    return number


def real(name: str, value: Any) -> float:
    if type(value) not in (int, float) and not isinstance(value, numbers.Real):
        raise TypeError(f"{name} takes a number, not {value!r}")
    if not math.isfinite(value):
        raise ArgumentError(f"{name} must be finite, not {value}")
    return float(value)


def nodata_value(name: str, value: Any) -> float:
    """Floats may mark missing pixels with NaN or an infinity."""
    is_special = isinstance(value, (float, np.floating)) and not math.isfinite(value)
    return float(value) if is_special else real(name, value)


def switch(name: str, value: Any) -> bool:
    if value is not None and not isinstance(value, (int, np.bool_)):
        raise TypeError(f"{name} takes True or False, not {value!r}")
    return bool(value)


def word(name: str, value: Any, meanings: Mapping[str, Value]) -> Value:
    if isinstance(value, str):
        if value in meanings:
            return meanings[value]
        for known, meaning in meanings.items():
            if known.lower() == value.lower():
                return meaning
    raise ArgumentError(f"{name} must be one of {', '.join(map(repr, meanings))}, not {value!r}")


def listed(value: Any) -> Any:
    """Arrays and tensors as plain lists or numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def several(name: str, value: Any, check: Callable[[str, Any], Value]) -> tuple[Value, ...]:
    """One value, or a sequence that is not empty."""
    value = listed(value)
    if not isinstance(value, (list, tuple, range)):
        return (check(name, value),)
    if not value:
        raise ArgumentError(f"{name} must not be empty")
    return tuple([check(name, each) for each in value])


def parts(name: str, value: Any, meanings: tuple[str, ...]) -> Any:
    value = listed(value)
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"{name} takes ({', '.join(meanings)}), not {value!r}")
    if len(value) != len(meanings):
        raise ArgumentError(f"{name} takes ({', '.join(meanings)}), not {value!r}")
    return value


def size(name: str, value: Any, most: int = LARGEST_32) -> Size:
    """A width and a height, or one number for both."""
    value = listed(value)
    width, height = (
        (value, value) if type(value) is int else parts(name, value, ("width", "height"))
    )
    return whole(f"{name}'s width", width, 1, most), whole(f"{name}'s height", height, 1, most)


def point(name: str, value: Any) -> tuple[int, int]:
    x, y = parts(name, value, ("x", "y"))
    return whole(f"{name}'s x", x), whole(f"{name}'s y", y)


def plain_dtype(value: Any) -> np.dtype[Any]:
    """NumPy's for any spelling, PyTorch's too."""
    if type(value).__module__ == "torch":
        value = str(value).removeprefix("torch.")
    found: np.dtype[Any] = np.dtype(value)
    return found


def sample_dtype(value: Any) -> np.dtype[Any]:
    dtype = plain_dtype(value)
    if dtype not in SAMPLE_DTYPES:
        raise ArgumentError(
            f"dtype must be an integer type of up to 32 bits, float16 or float32, not {dtype}"
        )
    return dtype


def smallest_dtype(bits: int, is_signed: bool) -> np.dtype[Any]:
    return np.dtype(f"{'i' if is_signed else 'u'}{1 if bits <= 8 else 2 if bits <= 16 else 4}")


def check_keywords(function: str, given: Iterable[str], known: frozenset[str]) -> None:
    if known.issuperset(given):
        return
    import difflib  # slow to import, and needed only here

    unknown = min(set(given) - known)
    hints = "".join(
        f"; did you mean {hint!r}?" for hint in difflib.get_close_matches(unknown, known, 1)
    )
    raise TypeError(f"{function}() got an unexpected keyword argument {unknown!r}{hints}")
