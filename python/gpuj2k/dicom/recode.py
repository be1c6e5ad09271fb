"""Takes the frames of many files to a new transfer syntax, in batches, and checks every one.

A job is one file. The headers of its frames decide its route. Then frames with one layout and one
route go through the codec together, whichever files they are from, and a large file is cut into
several runs. What comes out is decoded again, and compared with the samples of its source.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpuj2k
from gpuj2k.dicom import native, streams
from gpuj2k.dicom.fragments import ITEM, ITEM_TAG
from gpuj2k.dicom.header import FAULTS, explain
from gpuj2k.dicom.instance import Instance, Stream
from gpuj2k.dicom.layout import Layout
from gpuj2k.dicom.routes import Route, Way, choose_route, may_get_loss
from gpuj2k.dicom.spool import Spool
from gpuj2k.dicom.streams import Traits
from gpuj2k.dicom.targets import HT_SYNTAXES, SYNTAXES_THAT_ALLOW_LOSS, Target, encoding_options
from gpuj2k.errors import Error, InternalError, UnsupportedError

# Of decoded samples in one call of the codec: 64 CT slices. Several threads fill a GPU with these.
BATCH_BYTES = 32 << 20


@dataclass(eq=False)
class Job:
    instance: Instance
    pixel_data: Spool = field(default_factory=Spool)
    # Is told how many frames have just been done, and may stop the job by raising an Error.
    advance: Callable[[int], None] | None = None
    error: Error | None = None
    warnings: list[str] = field(default_factory=list)

    traits: set[Traits] = field(default_factory=set)
    was_lossy: bool = False
    had_layers: bool = False
    # None if the file is best as it is.
    route: Route | None = None

    frame_sizes: list[int] = field(default_factory=list)
    # The range of the new samples, where it may matter to the header.
    lowest: float = math.inf
    highest: float = -math.inf
    squared_error: float = 0.0

    @property
    def source_size(self) -> int:
        return sum(extent.size for frame in self.instance.extents for extent in frame)

    @property
    def psnr(self) -> float | None:
        if not self.squared_error:
            return None
        layout = self.instance.layout
        mean = self.squared_error / (layout.samples * self.instance.frame_count)
        return 10 * math.log10(((1 << layout.bits_stored) - 1) ** 2 / mean)

    def __enter__(self) -> None:
        """Within `with job`, an error is kept as the job's, so that a bad file fails alone."""

    def __exit__(self, _: object, fault: BaseException | None, __: object) -> bool:
        if isinstance(fault, FAULTS):
            self.error = self.error or explain(fault)
        return isinstance(fault, FAULTS)


class Recoder(threading.local):
    """A target and a codec, and for each thread the memory for a batch and for its check.

    That memory is kept, because getting fresh pages takes longer than a GPU takes to fill them.
    """

    def __init__(self, target: Target, codec: gpuj2k.Codec) -> None:
        self.target, self.codec = target, codec
        self._memory = np.empty((2, 0), np.uint8)

    def stacks(self, count: int, layout: Layout) -> list[NDArray[Any]]:
        size = count * layout.samples * layout.dtype.itemsize
        if self._memory.shape[1] < size:
            self._memory = np.empty((2, size + -size % 8), np.uint8)
        return [row[:size].view(layout.dtype).reshape(count, *layout.shape) for row in self._memory]


class _Run(NamedTuple):
    job: Job
    frames: range
    place: slice  # in its batch


def recode(jobs: Sequence[Job], recoder: Recoder) -> None:
    """Leaves each job with an error, with no route, or with its new pixel data."""
    target = recoder.target
    adds_loss = {job: target.adds_loss and may_get_loss(job.instance) for job in jobs}
    for job in jobs:
        if target.adds_loss and not adds_loss[job]:
            job.warnings.append("it gets no loss, as its samples are indices, labels or doses")
    jobs = [job for job in jobs if adds_loss[job] or not _is_in(target, job)]
    for batch in _batches([job for job in jobs if job.instance.is_coded]):
        _survey(batch, recoder.codec)
    _convert({job: adds_loss[job] for job in jobs}, recoder)

    for_nothing = [
        job
        for job in jobs
        if adds_loss[job] and job.was_lossy and job.pixel_data.size >= job.source_size
    ]
    for job in for_nothing:
        job.warnings.append("it gets no further loss, as that would not make it smaller")
        job.route, job.frame_sizes, job.squared_error = None, [], 0.0
        job.pixel_data.clear()
    _convert({job: False for job in for_nothing if not _is_in(target, job)}, recoder)


def _is_in(target: Target, job: Job) -> bool:
    return job.instance.header.syntax in target.syntaxes


def _batches(jobs: Sequence[Job]) -> Iterator[list[_Run]]:
    batch: list[_Run] = []
    size = count = 0
    for job in jobs:
        instance = job.instance
        frame_size = instance.decoded_size // instance.frame_count
        step = max(BATCH_BYTES // frame_size, 1)
        if instance.layout.bits_allocated == 1:
            step = -(-step // 8) * 8
        for first in range(0, instance.frame_count, step):
            frames = range(first, min(first + step, instance.frame_count))
            if batch and size + len(frames) * frame_size > BATCH_BYTES:
                yield batch
                batch, size, count = [], 0, 0
            if job.error:
                break
            batch.append(_Run(job, frames, slice(count, count + len(frames))))
            size, count = size + len(frames) * frame_size, count + len(frames)
    if batch:
        yield batch


def _streams(batch: list[_Run]) -> list[Stream]:
    found: list[Stream] = [b""] * batch[-1].place.stop
    for job, frames, place in batch:
        with job:
            found[place] = map(job.instance.stream, frames)
    return found


def _survey(batch: list[_Run], codec: gpuj2k.Codec) -> None:
    images = codec.open(_streams(batch), errors="return")
    for job, _, place in batch:
        with job:
            for image in images[place]:
                job.traits.add(streams.read_traits(image, job.instance.layout))
                # Some writers leave out passes that change nothing, so the syntax has a say.
                may_be_cut = job.instance.header.syntax in SYNTAXES_THAT_ALLOW_LOSS
                found = image.inspect(packets=may_be_cut)
                if found.codestreams > 1:
                    raise UnsupportedError(f"one of its frames has {found.codestreams} codestreams")
                job.was_lossy |= not (found.lossless if may_be_cut else image.reversible)
                job.had_layers |= job.was_lossy and image.coding["layers"] > 1


def _convert(adds_loss: dict[Job, bool], recoder: Recoder) -> None:
    target = recoder.target
    alike: dict[tuple[Layout, bool, Route], list[Job]] = defaultdict(list)
    for job, gets_loss in adds_loss.items():
        instance = job.instance
        if not job.error:
            with job:
                job.route = choose_route(instance, job.traits, job.was_lossy, target, gets_loss)
                alike[instance.layout, instance.is_coded, job.route].append(job)
    for (layout, _, route), jobs in alike.items():
        for batch in _batches(jobs):
            _convert_batch(batch, layout, route, recoder)


def _convert_batch(batch: list[_Run], layout: Layout, route: Route, recoder: Recoder) -> None:
    target, codec = recoder.target, recoder.codec
    samples, decoded = recoder.stacks(batch[-1].place.stop, layout)
    if batch[0].job.instance.is_coded:
        sources = _streams(batch)
        _note_errors(batch, _decode(sources, samples, layout, codec))
    for job, frames, place in batch:
        with job:
            if not job.instance.is_coded:
                cells = native.read_cells(job.instance, frames.start, len(frames))
                samples[place] = native.values_to_keep(cells, layout)
            elif route.way is not Way.TRANSCODE:
                for traits in job.traits:
                    streams.check_sign(samples[place], traits, layout)

    if route.way is Way.UNPACK:
        for job, frames, place in batch:
            with job:
                if route.bits > layout.bits_stored:
                    _note_range(job, samples[place])
                job.pixel_data.add(native.pack(samples[place], layout))
                _advance(job, frames)
        return

    if route.way is Way.TRANSCODE:
        is_ht = route.syntax in HT_SYNTAXES
        results = codec.transcode(
            sources, ht=is_ht, boxed=False, samples_only=True, errors="return"
        )
    else:
        results = codec.encode(samples, stack=True, errors="return", **_options(route, target))
    _note_errors(batch, results)
    coded = [b"" if isinstance(result, Error) else result for result in results]
    _check(batch, _decode(coded, decoded, layout, codec), decoded, samples, route, target)
    for job, frames, place in batch:
        with job:
            for frame in coded[place]:
                _add_item(job, frame)
            _advance(job, frames)


def _options(route: Route, target: Target) -> dict[str, Any]:
    options = encoding_options(route.syntax)
    options.update(bits=route.bits, layout="HWC", effort=target.effort)
    options["mct"] = route.photometric_interpretation in ("YBR_RCT", "YBR_ICT")
    if route.way is Way.ENCODE_WITH_LOSS:
        options.update(
            ratio=target.ratio, psnr=target.psnr, max_error=target.max_error, tune=target.tune
        )
        # YBR_ICT promises the 9/7. Otherwise a largest error takes whichever wavelet is smaller.
        options["wavelet"] = None if target.max_error and not options["mct"] else "9/7"
    return options


def _decode(
    sources: Sequence[Stream], out: NDArray[Any], layout: Layout, codec: gpuj2k.Codec
) -> Any:
    return codec.decode(list(sources), out=out, errors="return", **streams.view_of(layout))


def _note_errors(batch: list[_Run], results: Sequence[object]) -> None:
    for job, frames, place in batch:
        for frame, result in zip(frames, results[place], strict=True):
            if isinstance(result, Error) and not job.error:
                where = f"frame {frame + 1}: " if job.instance.frame_count > 1 else ""
                job.error = type(result)(where + result.cause)


def _check(
    batch: list[_Run],
    results: Sequence[object],
    decoded: NDArray[Any],
    samples: NDArray[Any],
    route: Route,
    target: Target,
) -> None:
    is_lossy = route.way is Way.ENCODE_WITH_LOSS
    are_all_equal = not is_lossy and _are_equal(decoded, samples)
    for job, _, place in batch:
        if job.error:
            continue
        if failure := next((r for r in results[place] if isinstance(r, Error)), None):
            job.error = InternalError(f"a new frame could not be checked: {failure.cause}")
        elif is_lossy:
            _note_range(job, decoded[place])
            difference = np.subtract(decoded[place], samples[place], dtype=np.float64).ravel()
            job.squared_error += float(np.einsum("i,i", difference, difference))
            if target.max_error and np.abs(difference).max() > target.max_error:
                job.error = InternalError("a new frame is further from its source than was allowed")
        elif not (are_all_equal or _are_equal(decoded[place], samples[place])):
            job.error = (
                UnsupportedError("its frames rely on their JP2 boxes, which DICOM does not allow")
                if route.way is Way.TRANSCODE and any(frame.is_boxed for frame in job.traits)
                else InternalError("a new frame differs from its source")
            )


def _are_equal(a: NDArray[Any], b: NDArray[Any]) -> bool:
    word = np.uint64 if a.nbytes % 8 == 0 else np.uint8
    return np.array_equal(a.reshape(-1).view(word), b.reshape(-1).view(word))


def _note_range(job: Job, samples: NDArray[Any]) -> None:
    job.lowest = min(job.lowest, int(samples.min()))
    job.highest = max(job.highest, int(samples.max()))


def _add_item(job: Job, frame: bytes) -> None:
    padding = b"\0" * (len(frame) % 2)
    job.frame_sizes.append(len(frame) + len(padding))
    for piece in (ITEM.pack(ITEM_TAG, job.frame_sizes[-1]), frame, padding):
        job.pixel_data.add(piece)


def _advance(job: Job, frames: range) -> None:
    if job.advance:
        job.advance(len(frames))
