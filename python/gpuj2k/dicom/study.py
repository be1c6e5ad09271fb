"""Converts a tree of files, so that the output is the whole study.

A few threads each take some files, read them, hand their frames to the shared codec in one batch,
and write the results. A file that is not converted is copied, and a bad one fails alone.
"""

import io
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO, Literal, Unpack

import gpuj2k
from gpuj2k.dicom import directory, outputs
from gpuj2k.dicom.existing import Finding, examine
from gpuj2k.dicom.folders import may_be_lost_image
from gpuj2k.dicom.header import Elements, HeaderReader, NotDicomError, Reading
from gpuj2k.dicom.instance import find_instance, has_pixels
from gpuj2k.dicom.plan import Entry, Plan, make_folders, make_plan
from gpuj2k.dicom.recode import BATCH_BYTES, Job, Recoder, recode
from gpuj2k.dicom.rewrite import rewrite, trailer_of
from gpuj2k.dicom.spool import Spool, pieces_of
from gpuj2k.dicom.targets import Target, TargetOptions, choose_target
from gpuj2k.errors import (
    ArgumentError,
    CorruptError,
    Error,
    FileError,
    TruncatedError,
    UnsupportedError,
)

Path = str | os.PathLike[str]

# Enough to keep a GPU busy. With more, or with others for writing, waiting for the GIL costs more
# than they gain; see bench/clinic.
_THREADS = 4
_FILES_IN_GROUP = 64
# A larger file is read frame by frame, and its new frames wait in a file beside the output.
_MAX_BYTES_HELD = 2 * BATCH_BYTES
# After these, another try would end the same way, so the study gets the file as it is.
_FAULTS_OF_THE_FILE = (ArgumentError, CorruptError, TruncatedError, UnsupportedError)


@dataclass
class Outcome:
    """What became of one file. One that failed is damaged and was copied, or has no new output."""

    input: str
    output: str
    status: Literal["ok", "copied", "skipped", "failed"] = "failed"
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    reason: str | None = None  # for copying it
    syntax: str | None = None
    frames: int | None = None
    psnr: float | None = None


@dataclass(eq=False)
class _Task:
    entry: Entry
    outcome: Outcome
    job: Job | None = None
    trailer: Elements = field(default_factory=dict)
    size_counted: int = 0


@dataclass
class Conversion:
    """One run. Its callbacks are called from its threads, one at a time."""

    target: Target
    codec: gpuj2k.Codec
    overwrite: bool = False
    skip_existing: bool = False
    verify: bool = False
    on_outcome: Callable[[Outcome], None] | None = None
    on_progress: Callable[[int], None] | None = None  # gets the bytes of input just done

    def run(self, plan: Plan) -> list[Outcome]:
        self._is_stopped = False
        self._lock = threading.Lock()
        self._recoder = Recoder(self.target, self.codec)
        make_folders(plan)
        # A byte of input is about a sample, which passes through the codec three times.
        self.codec.expect(3 * sum(entry.size for entry in plan.entries))
        tasks = [_Task(entry, Outcome(entry.input, entry.output)) for entry in plan.entries]
        last = {task: None for task in tasks if directory.may_be_directory(task.entry.input)}
        with ThreadPoolExecutor(_THREADS) as threads:
            try:
                groups = _groups([task for task in tasks if task not in last])
                for _ in threads.map(self._convert_group, groups):
                    pass
            except BaseException:
                self._is_stopped = True
                raise
        for task in last:
            self._end(task, partial(self._write_directory, task, tasks))
        for folder in (*plan.folders, os.path.dirname(os.path.abspath(next(iter(plan.folders))))):
            with Reading(folder):
                outputs.flush_folder(folder)
        return [task.outcome for task in tasks]

    def _convert_group(self, group: list[_Task]) -> None:
        readers = HeaderReader(), HeaderReader()
        waiting: list[_Task] = []
        size = 0
        for task in group:
            if self._is_stopped:
                return
            if ending := self._load(task, *readers):
                self._end(task, ending)
                continue
            assert task.job is not None
            if waiting and size + task.job.instance.decoded_size > BATCH_BYTES:
                self._convert_batch(waiting)
                waiting, size = [], 0
            waiting.append(task)
            size += task.job.instance.decoded_size
        self._convert_batch(waiting)

    def _load(
        self, task: _Task, reader: HeaderReader, output_reader: HeaderReader
    ) -> Callable[[], None] | None:
        """Gives the task its job, or gives what is to be done in place of one."""
        entry = task.entry
        try:
            if entry.fault:
                raise FileError(entry.fault)
            store = entry.input if entry.size > _MAX_BYTES_HELD else _read_whole(entry)
            with Reading(), _open(store) as file:
                header = reader.read(file)
                if not has_pixels(header):
                    return partial(self._copy, task, "it has no pixels")
                if header.syntax in self.target.syntaxes and not self.target.adds_loss:
                    find_instance(file, header, store)  # to tell of a cut
                    return partial(self._copy, task, f"it is {header.syntax.name} already")
                instance = find_instance(file, header, store)
                task.trailer = trailer_of(instance, file)
                if entry.has_output:
                    found = examine(
                        entry.output, instance, task.trailer, self.target, output_reader
                    )
                    if found is Finding.CONVERTED and self.skip_existing and not self.verify:
                        return partial(setattr, task.outcome, "status", "skipped")
                    if found is Finding.SOMETHING_ELSE and not self.overwrite:
                        raise outputs.refusal(entry.output)
                is_large = instance.decoded_size > _MAX_BYTES_HELD
                spool = Spool(os.path.dirname(entry.output) if is_large else None)
        except Error as error:
            return partial(self._give_up, task, error)
        task.job = Job(instance, spool, partial(self._advance, task) if is_large else None)
        return None

    def _convert_batch(self, batch: list[_Task]) -> None:
        jobs = [task.job for task in batch if task.job]
        try:
            recode(jobs, self._recoder)
        except Error as error:
            for job in jobs:
                job.error = job.error or error
        for task in batch:
            self._end(task, partial(self._store, task))

    def _advance(self, task: _Task, frames: int) -> None:
        self._check_not_stopped()
        assert task.job is not None
        share = task.entry.size * frames // task.job.instance.frame_count
        share = min(share, task.entry.size - task.size_counted)
        task.size_counted += share
        if self.on_progress:
            with self._lock:
                self.on_progress(share)

    def _check_not_stopped(self) -> None:
        if self._is_stopped:
            raise FileError("the run was interrupted")

    def _store(self, task: _Task) -> None:
        job, outcome = task.job, task.outcome
        assert job is not None
        outcome.warnings = job.warnings
        with closing(job.pixel_data):
            if job.route and not job.error:
                with job:
                    pieces = rewrite(job, task.trailer, self.target, self.codec)
            if job.error:
                self._give_up(task, job.error)
            elif not job.route:
                self._copy(task, f"it is {job.instance.header.syntax.name} already")
            else:
                self._write(task, pieces, "ok")
                outcome.syntax, outcome.psnr = str(job.route.syntax), job.psnr
                outcome.frames = job.instance.frame_count

    def _give_up(self, task: _Task, error: Error) -> None:
        if not isinstance(error, _FAULTS_OF_THE_FILE):
            raise error
        if isinstance(error, UnsupportedError):
            self._copy(task, error.cause)
            if not isinstance(error, NotDicomError) or may_be_lost_image(task.entry.input):
                task.outcome.warnings.append(f"copied as it is: {error.cause}")
            return
        try:
            # The output may be from before the damage, and the last good copy.
            self._copy(task, error.cause, may_replace=False)
        except outputs.ExistsError:
            raise type(error)(f"{error.cause}; {task.entry.output} is left as it was") from None
        raise type(error)(f"{error.cause}; it was copied as it is")

    def _copy(self, task: _Task, reason: str, may_replace: bool = True) -> None:
        with Reading(), open(task.entry.input, "rb") as file:
            self._write(task, pieces_of(file), "copied", may_replace)
        task.outcome.reason = reason

    def _write(
        self,
        task: _Task,
        pieces: Iterable[bytes],
        status: Literal["ok", "copied"],
        may_replace: bool = True,
    ) -> None:
        def watched() -> Iterator[bytes]:
            for piece in pieces:
                self._check_not_stopped()
                yield piece

        overwrite = self.overwrite and may_replace
        is_new = outputs.write_file(task.entry.output, watched(), task.entry.mode, overwrite)
        task.outcome.status = "skipped" if self.skip_existing and not is_new else status

    def _write_directory(self, task: _Task, tasks: list[_Task]) -> None:
        has_output = {
            directory.key_of(t.entry.input): t.entry.output
            if t.outcome.status != "failed" or t.outcome.reason
            else None
            for t in tasks
            if t is not task
        }
        try:
            if task.entry.fault:
                raise FileError(task.entry.fault)
            with Reading():
                renewed = directory.renew_directory(task.entry.input, has_output)
        except Error as error:
            self._give_up(task, error)
            return
        if renewed is None:
            self._copy(task, "none of the files that it lists has changed")
        else:
            self._write(task, [renewed], "ok")

    def _end(self, task: _Task, ending: Callable[[], None]) -> None:
        try:
            self._check_not_stopped()
            ending()
        except Error as error:
            if self._is_stopped:
                return
            task.outcome.status, task.outcome.error = "failed", error.cause
        finally:
            task.job, task.trailer = None, {}
        with self._lock:
            if self.on_outcome:
                self.on_outcome(task.outcome)
            if self.on_progress:
                self.on_progress(task.entry.size - task.size_counted)


def _read_whole(entry: Entry) -> bytes | str:
    """In three system calls, where `open` takes eight. Gives the path if the size has changed."""
    with Reading():
        descriptor = os.open(entry.input, os.O_RDONLY)
        try:
            data = os.read(descriptor, entry.size + 1)
        finally:
            os.close(descriptor)
    return data if len(data) == entry.size else entry.input


def _open(store: bytes | str) -> BinaryIO:
    return io.BytesIO(store) if isinstance(store, bytes) else open(store, "rb")


def _groups(tasks: list[_Task]) -> Iterator[list[_Task]]:
    group: list[_Task] = []
    size = 0
    for task in tasks:
        group.append(task)
        size += task.entry.size
        if size >= BATCH_BYTES or len(group) == _FILES_IN_GROUP:
            yield group
            group, size = [], 0
    if group:
        yield group


def convert(
    inputs: Path | Iterable[Path],
    out_dir: Path,
    syntax: str = "htj2k",
    *,
    overwrite: bool = False,
    skip_existing: bool = False,
    verify: bool = False,
    codec: gpuj2k.Codec | None = None,
    **options: Unpack[TargetOptions],
) -> list[Outcome]:
    """Does what `gpuj2k-dicom` does. A file that fails raises nothing: look at its outcome."""
    target = choose_target(syntax, **options)
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    plan = make_plan(map(os.fsdecode, paths), os.fspath(out_dir))
    codec = codec or gpuj2k.default_codec()
    return Conversion(target, codec, overwrite, skip_existing, verify).run(plan)
