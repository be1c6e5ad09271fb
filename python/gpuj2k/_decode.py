"""Decoding: open every item, measure it, aim it at memory, and run them all as one batch."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpuj2k import _arguments, _native
from gpuj2k._arguments import Layout
from gpuj2k._arrays import DeviceArray, assign, new_array
from gpuj2k._engines import HOST, Device, EngineSource, device_number, engine_of
from gpuj2k._native import Decoding, Handle, NativeView, Order, Strided
from gpuj2k._outcomes import Errors, Outcomes
from gpuj2k._planes import Planes
from gpuj2k._sources import Source, open_handles, outcomes_for
from gpuj2k._view import VIEW_KEYWORDS, WHOLE_IMAGE, View, ViewOptions, native_view
from gpuj2k.errors import ArgumentError, Error


class DecodeOptions(ViewOptions, total=False):
    dtype: DTypeLike | None
    layout: Layout
    device: Device
    stack: bool
    out: Any
    planes: bool
    views: Sequence[View] | None
    errors: Errors


_KEYWORDS = VIEW_KEYWORDS | frozenset(DecodeOptions.__annotations__)


def _views_for(count: int, views: Iterable[View] | None, options: ViewOptions) -> list[NativeView]:
    _arguments.check_keywords("decode", options, _KEYWORDS)
    if views is None:
        return [native_view(options) if options else WHOLE_IMAGE._native] * count
    if options:
        raise ArgumentError(f"with views, {next(iter(options))} belongs in each View")
    try:
        natives = [view._native for view in views]
    except AttributeError:
        raise TypeError("views takes a list of gpuj2k.View") from None
    if len(natives) != count:
        raise ArgumentError(f"there are {len(natives)} views for {count} images")
    return natives


class _Call:
    """The state of one call of `decode`, once its items are open."""

    __slots__ = ("engine", "handles", "jobs", "order", "outcomes", "ready", "views")

    def __init__(
        self,
        engine: _native.Engine,
        order: Order,
        outcomes: Outcomes,
        views: list[NativeView],
        channels_first: bool,
    ) -> None:
        self.engine, self.order, self.outcomes, self.views = engine, order, outcomes, views
        self.handles: list[Any] = open_handles(engine, outcomes)
        self.jobs = Decoding(self.handles, views, channels_first, outcomes)
        self.ready: dict[int, NDArray[Any]] = {}

    def decode_on_host(self) -> None:
        """Decodes, on the host and by the command's rules, the items whose samples must be changed
        after the library has given them."""
        for index in self.jobs.items_for_host():
            try:
                samples = self.decode_by_plan(index, self.handles[index], self.views[index])
            except Error as error:
                self.jobs.fail(index, error)
                continue
            if samples is not None:
                self.ready[index] = samples
                self.jobs.set_ready(index, samples)

    def decode_by_plan(self, index: int, handle: Handle, view: NativeView) -> NDArray[Any] | None:
        plan = _native.DecodingPlan(handle, view)
        if not plan.changes_samples:
            self.jobs.follow(index, plan)
            return None
        alone = Outcomes([self.outcomes.items[index]], True, "raise", self.outcomes.name_of)
        jobs = Decoding([handle], [plan.first_view()], False, alone)
        jobs.measure(None)
        [decoded] = jobs.aim_at_new_ndarrays()
        jobs.run(self.engine, Order())
        samples = plan.convert(decoded)
        if not view.scale:
            return samples
        _native.check_count_of_values("scale", len(view.scale), samples.shape[2])
        _native.check_count_of_values("offset", len(view.offset), samples.shape[2])
        scale, offset = np.array(view.scale, np.float32), np.array(view.offset, np.float32)
        return samples.astype(np.float32) * scale + offset

    def place_ready(self) -> None:
        for index, samples in self.ready.items():
            place = self.jobs.place_of(index)
            if place is None:
                continue
            if np.can_cast(samples.dtype, place.dtype) or place.dtype == np.float32:
                assign(place, samples, self.order)
            else:
                cause = f"its samples are {samples.dtype}, which {place.dtype} cannot hold"
                self.jobs.fail(index, ArgumentError(cause))

    def new_stack(self) -> Any:
        """An array for all the items, which have the first one's shape; None if all have failed."""
        live = self.jobs.live_items()
        if not live:
            return None
        dtypes = self.jobs.dtypes()
        dtype = np.result_type(*dtypes)
        if dtype.kind == "f" and any(each.kind != "f" for each in dtypes):
            raise ArgumentError("some of the images are floats and others integers; give dtype")
        if dtype.itemsize == 8:  # which fails only for an image of all 32 unsigned bits
            dtype = np.dtype(f"{dtype.kind}4")
        shape = (len(self.handles), *self.jobs.shape_of(live[0]))
        return new_array(shape, dtype, self.order.device)

    def new_arrays(self) -> list[Any]:
        if self.order.device == HOST:
            return self.jobs.aim_at_new_ndarrays()
        return self.jobs.aim_at_new_device_arrays(DeviceArray, self.order.device)

    def new_planes(self, dtype: np.dtype[Any] | None) -> list[Any]:
        results: list[Planes | None] = [None] * len(self.handles)
        for index in self.jobs.live_items():
            handle, view = self.handles[index], self.views[index]
            found = handle.planes(view)
            given = np.dtype(np.float32) if view.scale and dtype is None else dtype
            arrays = [
                new_array((height, width), own if given is None else given, self.order.device)
                for width, height, own, *_ in found
            ]
            self.jobs.aim_at_planes(index, [self.order.borrow(array) for array in arrays])
            size, origin = view.area_in(handle)
            subsampling, bits = [plane[5] for plane in found], [plane[3] for plane in found]
            results[index] = Planes(arrays, subsampling, size, bits, origin)
        return results

    def run(self) -> None:
        self.place_ready()
        self.jobs.run(self.engine, self.order)

    def clear_failures(self, places: Sequence[Strided]) -> None:
        for index in self.outcomes.failures:
            assign(places[index], 0, self.order)


def _decode_to_stack(call: _Call, array: Any, stack: Strided) -> Any:
    call.jobs.aim_at_stack(stack)
    call.run()
    if call.outcomes.raises:
        return array
    if call.outcomes.failures:
        call.clear_failures(stack._items())
    return call.outcomes.deliver(list(array))


def _borrow_places(out: Any, outcomes: Outcomes, order: Order) -> list[Strided]:
    arrays = out if isinstance(out, (list, tuple)) and not outcomes.is_single else [out]
    if arrays is out and len(out) != len(outcomes.items):
        raise ArgumentError(f"out has {len(out)} arrays for {len(outcomes.items)} images")
    places = [order.borrow(array, True) for array in arrays]
    if any(place._device != order.device for place in places):
        raise ArgumentError("the arrays of out must be all on the host, or all on one GPU")
    return places


def _decode_to_places(
    call: _Call, out: Any, places: list[Strided], dtype: np.dtype[Any] | None
) -> Any:
    outcomes = call.outcomes
    if dtype is not None and any(place.dtype != dtype for place in places):
        raise ArgumentError(f"dtype is {dtype}, but out has another")
    if not outcomes.is_single and not isinstance(out, (list, tuple)):
        return _decode_to_stack(call, out, places[0])
    for index, place in enumerate(places):
        call.jobs.aim(index, place)
    call.run()
    call.clear_failures(places)
    return outcomes.deliver([out] if outcomes.is_single else list(out))


def decode(
    source: "Source | Iterable[Source]",
    *,
    dtype: DTypeLike | None = None,
    layout: Layout = "HWC",
    device: Device = None,
    stack: bool = False,
    out: Any = None,
    planes: bool = False,
    views: Sequence[View] | None = None,
    errors: Errors = "raise",
    codec: EngineSource | None = None,
    **options: Unpack[ViewOptions],
) -> Any:
    """Decodes a path, bytes, a binary file or an open `Image` into an array, or a list into a list.

    The samples come as stored, in the smallest type that holds them. A list is decoded as one
    batch, which is much faster than one by one. Any keyword of `View` may be given too, such as
    `region`, `reduce`, `size` and `scale`.

    dtype    another type that holds the samples, or float32; it does not rescale them
    layout   "HWC", in which a single channel has no axis, or "CHW"
    device   "cuda" or such as "cuda:1", for a `DeviceArray` in place of NumPy's
    stack    give a list's images as one array, whose first axis counts them
    out      write into this array of any library, or a list of them, and give it back
    planes   give `Planes`, in which no channel is upsampled
    views    a `View` for each item of the list
    errors   "return" gives the error in the place of a bad image. With `stack` or one `out`, the
             result is then a list of that array's items, and a bad image's samples are zeros.
    """
    outcomes = outcomes_for(source, errors)
    native_views = _views_for(len(outcomes.items), views, options)
    wanted = None if dtype is None else _arguments.sample_dtype(dtype)
    channels_first = _arguments.word("layout", layout, _arguments.LAYOUTS)
    if planes and (stack or out is not None):
        raise ArgumentError("planes cannot be given with stack or out")
    if stack and out is None and (outcomes.is_single or not outcomes.items):
        raise ArgumentError("stack needs a list of at least one image")

    order = Order()
    places = [] if out is None else _borrow_places(out, outcomes, order)
    if device is not None:
        number = device_number(device)
        if places and number != order.device:
            raise ArgumentError(f"out is not on the device {device!r}")
        order.enter(number)
    call = _Call(engine_of(codec, order.device), order, outcomes, native_views, channels_first)
    if not planes:
        call.decode_on_host()
    call.jobs.measure(wanted, planes)

    if out is not None:
        return _decode_to_places(call, out, places, wanted)
    if stack and (array := call.new_stack()) is not None:
        return _decode_to_stack(call, array, order.borrow(array))
    results = call.new_planes(wanted) if planes else call.new_arrays()
    call.run()
    return outcomes.deliver(results)
