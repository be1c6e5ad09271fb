"""What becomes of the items of one call: errors that are raised or returned, and warnings."""

import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal

from gpuj2k import _arguments
from gpuj2k.errors import Error, ImageWarning, in_keywords

Errors = Literal["raise", "return"]
_RAISES = {"raise": True, "return": False}


def warn_caller(warning: Warning) -> None:
    """Blames the first frame outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("gpuj2k."):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


class Outcomes:
    __slots__ = ("failures", "is_single", "items", "name_of", "raises")

    def __init__(
        self, items: list[Any], is_single: bool, errors: str, name_of: Callable[[Any], str | None]
    ) -> None:
        self.items, self.is_single, self.name_of = items, is_single, name_of
        self.raises = errors == "raise" or _arguments.word("errors", errors, _RAISES)
        self.failures: dict[int, Error] = {}

    def place_of(self, index: int) -> tuple[str | None, int | None]:
        return self.name_of(self.items[index]), None if self.is_single else index

    def fail(self, index: int, error: Error) -> None:
        error.item, error.index = self.place_of(index)
        if self.raises:
            raise error
        self.failures[index] = error

    def warn(self, index: int, causes: Iterable[str]) -> None:
        for cause in causes:
            warn_caller(ImageWarning(in_keywords(cause), *self.place_of(index)))

    def deliver(self, results: list[Any]) -> Any:
        """The one result or the list, with errors in the places of the items that failed."""
        for index, error in self.failures.items():
            results[index] = error
        return results[0] if self.is_single else results
