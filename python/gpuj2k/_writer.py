"""Encoding an image that is too large to hold, from rows or tiles as they come."""

import os
import threading
from types import TracebackType
from typing import Any, BinaryIO, NoReturn, Self, Unpack

from numpy.typing import DTypeLike

from gpuj2k import _arguments, _native
from gpuj2k._arguments import Layout, Size
from gpuj2k._arrays import asarray
from gpuj2k._engines import HOST, EngineSource, engine_of
from gpuj2k._recipe import RECIPE_KEYWORDS, Recipe, RecipeOptions
from gpuj2k._samples import for_each_channel, plain_samples
from gpuj2k.errors import ArgumentError

MOST_CHANNELS = 16384  # T.800 table A.9


def _refuse_to_change_samples() -> NoReturn:
    raise ArgumentError("a writer cannot keep NoData through lossy coding; use encode or convert")


class _Destination:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.start, self.size = file, file.tell(), 0

    def write_at(self, offset: int, data: bytes) -> None:
        self.file.seek(self.start + offset)
        rest = memoryview(data)
        while rest:
            rest = rest[self.file.write(rest) :]
        self.size = max(self.size, offset + len(data))


class Writer:
    """Writes one image into a binary file that can seek, from the pieces that `write` is given.

    `size` is (width, height), and the other keywords are those of `encode`, which gives the same
    bytes. Leaving a `with` block completes the file, unless an exception is on its way.
    """

    def __init__(
        self,
        file: BinaryIO,
        size: Size,
        *,
        dtype: DTypeLike,
        channels: int = 1,
        layout: Layout = "HWC",
        codec: EngineSource | None = None,
        **options: Unpack[RecipeOptions],
    ) -> None:
        _arguments.check_keywords("Writer", options, RECIPE_KEYWORDS)
        if not (hasattr(file, "write") and hasattr(file, "seek")):
            raise TypeError(
                f"a writer needs a binary file that can seek, not {type(file).__name__}"
            )
        if "a" in str(getattr(file, "mode", "")):
            raise ArgumentError("a writer cannot use a file that was opened for appending")
        self._size = width, height = _arguments.size("size", size)
        self._dtype = _arguments.sample_dtype(dtype)
        self._channels_first = _arguments.word("layout", layout, _arguments.LAYOUTS)
        count = _arguments.whole("channels", channels, 1, MOST_CHANNELS)

        recipe, picture = Recipe(dict(options)), _native.Picture()
        if recipe.coding.needs:
            raise ArgumentError(
                'a writer cannot check what the preset requires; give require="none", and then '
                "pass the file to gpuj2k.check"
            )
        if recipe.verifies:
            raise ArgumentError("a writer cannot verify its file, as the preset asks")
        bits = for_each_channel("bits", recipe.bits or [8 * self._dtype.itemsize], count)
        picture.set_shape(self._size, count, self._dtype)
        if recipe.needs_plan:
            plan = recipe.plan(self._size, bits, self._dtype.kind)
            recipe.set_planned_meaning(picture, *plan.finish(_refuse_to_change_samples)[1:])
        else:
            described = recipe.channels(bits, [self._dtype] * count)
            picture.set_meaning(described, recipe.colour_space, recipe.metadata)
        recipe.set_coding(picture, recipe.coding, width * height * sum(bits), bits[0])

        self._destination = _Destination(file)
        self._corner, self._lock, self._process = (0, 0), threading.Lock(), os.getpid()
        self._writer: _native.NativeWriter | None = _native.NativeWriter(
            engine_of(codec, HOST), picture, self._destination.write_at
        )

    def write(self, piece: Any) -> None:
        """Adds the next rows, or the next tile from left to right. Tiles side by side have one
        height, and need not match the file's."""
        samples, _ = plain_samples(asarray(piece), _native.Order())
        if samples.dtype != self._dtype:
            raise TypeError(f"the image is of {self._dtype}, but the piece is of {samples.dtype}")
        self._check_process()
        with self._lock:
            if self._writer is None:
                raise ArgumentError("the writer is closed")
            x, y = self._corner
            width, height = self._writer.push(x, y, samples, self._channels_first)
            self._corner = (0, y + height) if x + width == self._size[0] else (x + width, y)

    def close(self) -> None:
        """Completes the file, and leaves its position at the end. The file stays open."""
        self._check_process()
        with self._lock:
            writer, self._writer = self._writer, None
            if writer is not None:
                writer.finish()
                self._destination.file.seek(self._destination.start + self._destination.size)

    def _check_process(self) -> None:
        if self._process != os.getpid():
            raise ArgumentError("the writer was made before a fork")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.close()
        self._writer = None
