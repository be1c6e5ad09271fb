"""From paths to batches of tensors that are ready for a model.

Threads decode the next batches straight into tensors, so there are no worker processes, and no
pixels cross the bus. All of PyTorch's own work is done on the caller's thread and current stream:
it allocates each tensor ahead, and flips it when its turn comes. That keeps the caching allocator's
stream rules, and leaves a graph capture undisturbed.
"""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuj2k import _arguments, _crops, _native
from gpuj2k._arguments import Layout, real, several, switch, whole, word
from gpuj2k._decode import decode
from gpuj2k._engines import HOST, Device, EngineSource, device_number, devices, engine_of
from gpuj2k._image import Image, open
from gpuj2k._outcomes import warn_caller
from gpuj2k._samples import for_each_channel
from gpuj2k._sources import Source, outcomes_for
from gpuj2k._view import WHOLE_IMAGE, Filter, View
from gpuj2k.errors import ArgumentError, Error, ImageWarning, UnsupportedError, missing_extra

try:
    import torch
    import torch.distributed
except ModuleNotFoundError as error:
    raise missing_extra("torch", error) from error

__all__ = ["Loader"]

Item = TypeVar("Item")

_CROPS = {name: name for name in ("centre", "random", "none")} | {"center": "centre"}
_POLICIES = {name: name for name in ("raise", "skip", "replace")}
_RGB = 3
_ICC_SPACE = slice(16, 20)  # in a profile's header; ICC.1 section 7.2.6


def _interval(name: str, value: Any, most: float) -> tuple[float, ...]:
    low, high = several(name, _arguments.parts(name, value, ("least", "most")), real)
    if not 0 < low <= high <= most:
        raise ArgumentError(f"{name} must rise from above 0 to at most {most}, unlike {value}")
    return low, high


def _ahead_by(count: int, items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each given only once so many later ones have been made."""
    made = collections.deque(itertools.islice(items, count))
    for item in items:
        made.append(item)
        yield made.popleft()
    while made:
        yield made.popleft()


class _Framing:
    """Which part of each image is taken, and how its samples become the model's numbers."""

    def __init__(self, channels: int, mean: Any, std: Any, resizing: dict[str, Any]) -> None:
        self.channels, self.resizing = channels, resizing
        self.means = for_each_channel("mean", several("mean", mean, real), channels)
        self.deviations = for_each_channel("std", several("std", std, real), channels)
        if min(self.deviations) <= 0:
            raise ArgumentError(f"std must be positive, not {std}")
        View(**resizing)
        self.views: dict[tuple[Any, ...], View] = {}

    def components_of(self, image: Image) -> list[int]:
        """Alpha is dropped unless all channels are asked for, and grey is repeated to make RGB."""
        count, space = image.channels, image.colour_space
        if space == "icc":
            space = (image.metadata.icc_profile or b"")[_ICC_SPACE].decode("latin-1").lower()
        if space == "cmyk" and self.channels != count:
            raise UnsupportedError(f"it is CMYK, and cannot give {self.channels} channels")
        colours = count - (image.alpha is not None)
        starts_with_rgb = space == "srgb" or (space is None and count == _RGB + 1)
        if self.channels in (count, colours) or (self.channels == _RGB and starts_with_rgb):
            return list(range(self.channels))
        if self.channels == _RGB and colours == 1:
            return [0] * _RGB
        raise UnsupportedError(f"it has {count} channels, but the loader gives {self.channels}")

    def view_of(self, image: Image, region: list[int]) -> View:
        """The GIL is held here, and the model's thread needs it, so like images share the work."""
        handle = image._open_handle
        planes, space = handle.planes(WHOLE_IMAGE._native), image.colour_space
        if handle.has_missing_pixels or (space == "icc" and len(planes) > _RGB):
            return self.whole_view_of(image)._at(region)
        kind = space, *[plane[2:5] for plane in planes]
        if kind not in self.views:
            self.views[kind] = self.whole_view_of(image)
        return self.views[kind]._at(region)

    def whole_view_of(self, image: Image) -> View:
        components, planes = self.components_of(image), image.planes
        scales, offsets = [], []
        for component, mean, deviation in zip(components, self.means, self.deviations, strict=True):
            plane = planes[component]
            largest = (1 << plane.bits) - 1
            lowest = -(1 << plane.bits - 1) if plane.signed else 0
            scales.append(1 / largest / deviation)
            offsets.append((-lowest / largest - mean) / deviation)
        return View(
            components=components, display=True, scale=scales, offset=offsets, **self.resizing
        )


class _Filled(NamedTuple):
    """What a thread has put into a batch's tensor."""

    indices: list[int | None]  # of the image in each place, or None where there is none
    flips: NDArray[np.bool_]
    failures: list[Error]


class Loader:
    """Gives batches of resized images as tensors, or as (images, labels) if it has labels.

    Samples are scaled from their own depth to the range 0 to 1, and then `mean` and `std` apply.
    The same seed gives the same batches, on the CPU and on a GPU. Each pass over the loader is a
    new epoch, unless `set_epoch` says which.

    paths          paths, or any other sources that `decode` takes
    labels         an array or a list with an entry for each path
    size           (width, height), or one number for both
    crop           "centre" takes the middle at the aspect of `size`, or `crop_fraction` of that.
                   "random" takes a share of the area in `crop_area`, with an aspect in
                   `crop_aspect`. "none" takes the whole image.
    flip           mirror half of the images, at random
    channels       grey is repeated to make 3, and alpha is dropped unless it is counted
    device         by default the current GPU if there is one, and otherwise the CPU
    prefetch       the number of batches that are made ahead
    rank, world_size
                   by default those of torch.distributed. The ranks share each epoch's images.
    even           repeat a few images so that all ranks get as many, which training needs
    errors         for a bad file: "raise"; "skip", which leaves a smaller batch; or "replace",
                   which takes another image. Both warn, and keep the error in `bad_files`.
    """

    def __init__(
        self,
        paths: Iterable[Source],
        batch_size: int = 64,
        *,
        labels: Any = None,
        size: int | tuple[int, int] = 224,
        shuffle: bool = False,
        seed: int = 0,
        crop: Literal["centre", "random", "none"] = "centre",
        crop_fraction: float = 1,
        crop_area: tuple[float, float] = (0.08, 1),
        crop_aspect: tuple[float, float] = (3 / 4, 4 / 3),
        flip: bool = False,
        mean: float | Sequence[float] = 0,
        std: float | Sequence[float] = 1,
        channels: int = 3,
        filter: Filter = "bilinear",
        coarse: bool = False,
        dtype: torch.dtype = torch.float32,
        layout: Layout = "CHW",
        device: Device = None,
        prefetch: int = 3,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        even: bool = True,
        errors: Literal["raise", "skip", "replace"] = "raise",
        codec: EngineSource | None = None,
    ) -> None:
        given = outcomes_for(paths, "raise")
        if given.is_single:
            raise TypeError("paths takes a list of files")
        self.paths = given.items
        self.labels = None if labels is None else torch.as_tensor(labels)
        if self.labels is not None and self.labels.shape[:1] != (len(self.paths),):
            raise ArgumentError(f"labels must have an entry for each of {len(self.paths)} paths")
        self.batch_size = whole("batch_size", batch_size, 1)
        self.bad_files: dict[int, Error] = {}
        self.epoch = 0

        self._size = _arguments.size("size", size)
        self._crop, self._flips = word("crop", crop, _CROPS), switch("flip", flip)
        self._fraction = _interval("crop_fraction", (crop_fraction, crop_fraction), 1)[0]
        self._areas = _interval("crop_area", crop_area, 1)
        self._aspects = _interval("crop_aspect", crop_aspect, np.inf)
        resizing = {"size": self._size, "filter": filter, "coarse": coarse}
        self._framing = _Framing(whole("channels", channels, 1), mean, std, resizing)
        if not isinstance(dtype, torch.dtype) or not dtype.is_floating_point:
            raise ArgumentError(f"dtype must be one of PyTorch's for floats, not {dtype}")
        self._dtype, self._layout = dtype, layout
        self._channels_first = word("layout", layout, _arguments.LAYOUTS)

        if device is None and torch.cuda.is_available() and devices():
            device = torch.cuda.current_device()
        self._device, self._codec = device_number(device), codec
        self.device = torch.device("cpu" if self._device == HOST else f"cuda:{self._device}")
        self._prefetch, self._policy = (
            whole("prefetch", prefetch),
            word("errors", errors, _POLICIES),
        )

        if (rank is None) != (world_size is None):
            raise ArgumentError("give both of rank and world_size, or neither")
        if rank is None and torch.distributed.is_available() and torch.distributed.is_initialized():
            rank, world_size = torch.distributed.get_rank(), torch.distributed.get_world_size()
        self._world_size = 1 if world_size is None else whole("world_size", world_size, 1)
        self._rank = 0 if rank is None else whole("rank", rank, 0, self._world_size - 1)
        self._shuffles, self._seed = switch("shuffle", shuffle), whole("seed", seed, 0, 2**64 - 1)
        self._is_even, self._drops_last = switch("even", even), switch("drop_last", drop_last)

    def set_epoch(self, epoch: int) -> None:
        """Says which epoch the next pass is, as is needed to resume training."""
        self.epoch = whole("epoch", epoch)

    def _places(self) -> range:
        """This rank's places in an epoch's order. Those past its end start it again."""
        count = len(self.paths)
        padding = -count % self._world_size if self._is_even else 0
        places = range(self._rank, count + padding, self._world_size)
        return places[: len(places) - len(places) % self.batch_size] if self._drops_last else places

    def __len__(self) -> int:
        return -(-len(self._places()) // self.batch_size)

    def _random(self, *keys: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=keys))

    def _batches(self, epoch: int) -> Iterator[list[int]]:
        count, places = len(self.paths), self._places()
        order = self._random(epoch).permutation(count) if self._shuffles else np.arange(count)
        for start in range(0, len(places), self.batch_size):
            yield order.take(places[start : start + self.batch_size], mode="wrap").tolist()

    # ---- On the loader's threads

    def _regions(self, images: list[Any], random: np.random.Generator) -> list[list[int]]:
        sizes = np.array([(1, 1) if isinstance(image, Error) else image.size for image in images])
        if self._crop == "random":
            regions = _crops.random_crops(sizes, self._areas, self._aspects, random)
        elif self._crop == "centre":
            regions = _crops.centre_crops(sizes, self._size[0] / self._size[1], self._fraction)
        else:
            regions = np.column_stack([np.zeros_like(sizes), sizes])
        return list(regions.tolist())

    def _decode(
        self, indices: list[int], places: list[_native.Strided], random: np.random.Generator
    ) -> dict[int, Error]:
        """Gives the errors, by their positions in the lists."""
        images = open([self.paths[index] for index in indices], errors="return", codec=self._codec)
        failures: dict[int, Error] = {}
        views: dict[int, View] = {}
        for at, region in enumerate(self._regions(images, random)):
            if isinstance(images[at], Error):
                failures[at] = images[at]
                continue
            try:
                views[at] = self._framing.view_of(images[at], region)
            except Error as error:
                error.item, failures[at] = images[at].name, error
        results = decode(
            [images[at] for at in views],
            views=list(views.values()),
            out=[places[at] for at in views],
            layout=self._layout,
            errors="return",
            codec=self._codec,
        )
        failures |= {at: r for at, r in zip(views, results, strict=True) if isinstance(r, Error)}
        for at, failure in failures.items():
            failure.index = indices[at]
        return dict(sorted(failures.items()))

    def _stand_ins(self, random: np.random.Generator) -> Iterator[int]:
        start, count = int(random.integers(len(self.paths))), len(self.paths)
        return ((start + step) % count for step in range(count))

    def _fill(
        self, indices: list[int], batch: _native.Strided, random: np.random.Generator
    ) -> _Filled:
        flips = random.random(len(indices)) < (0.5 if self._flips else 0)
        stand_ins, places = self._stand_ins(random), batch._items()
        filled = _Filled([None] * len(indices), flips, [])
        wanted = dict(enumerate(indices))
        while wanted:
            failures = self._decode(list(wanted.values()), [places[at] for at in wanted], random)
            filled.failures.extend(failures.values())
            for position, (at, index) in enumerate(wanted.items()):
                filled.indices[at] = None if position in failures else index
            empty = [at for at, index in enumerate(filled.indices) if index is None]
            wanted = dict(zip(empty, stand_ins, strict=False)) if self._policy == "replace" else {}
        return filled

    # ---- On the caller's thread

    def _start(
        self, threads: ThreadPoolExecutor, indices: list[int], random: np.random.Generator
    ) -> tuple[torch.Tensor, Future[_Filled]]:
        (width, height), channels = self._size, self._framing.channels
        shape = (channels, height, width) if self._channels_first else (height, width, channels)
        images = torch.empty((len(indices), *shape), dtype=torch.float32, device=self.device)
        return images, threads.submit(
            self._fill, indices, _native.Order().borrow(images, True), random
        )

    def _report(self, filled: _Filled) -> None:
        for failure in filled.failures:
            if self._policy == "raise" or (self._policy == "replace" and None in filled.indices):
                raise failure
            if failure.index is not None and failure.index not in self.bad_files:
                self.bad_files[failure.index] = failure
                warn_caller(ImageWarning(f"left out: {failure.cause}", failure.item, failure.index))

    def _on_device(self, values: torch.Tensor) -> torch.Tensor:
        """A copy from pageable memory would wait for the model's work on the stream."""
        is_upload = values.is_cpu and self._device != HOST
        return (values.pin_memory() if is_upload else values).to(
            self.device, non_blocking=is_upload
        )

    def _finish(self, images: torch.Tensor, filled: _Filled) -> Any:
        if filled.flips.any():
            flips = self._on_device(torch.from_numpy(filled.flips)).view(-1, 1, 1, 1)
            images = torch.where(flips, images.flip(3 if self._channels_first else 2), images)
        kept = {at: index for at, index in enumerate(filled.indices) if index is not None}
        if len(kept) < len(images):
            images = images[self._on_device(torch.tensor(list(kept), device="cpu"))]
        images = images.to(self._dtype)
        if self.labels is None:
            return images
        return images, self._on_device(self.labels[list(kept.values())])

    def _epoch(self, epoch: int) -> Iterator[Any]:
        engine_of(self._codec, self._device)  # before opening files starts one for another GPU
        threads = ThreadPoolExecutor(
            self._prefetch + 1,
            "gpuj2k-loader",
            *(() if self._device == HOST else (_native.switch_device, (self._device,))),
        )
        started = (
            self._start(threads, indices, self._random(epoch, self._rank, number))
            for number, indices in enumerate(self._batches(epoch))
        )
        try:
            for images, future in _ahead_by(self._prefetch, started):
                filled = future.result()
                self._report(filled)
                if any(index is not None for index in filled.indices):
                    yield self._finish(images, filled)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def __iter__(self) -> Iterator[Any]:
        self.epoch += 1
        return self._epoch(self.epoch - 1)
