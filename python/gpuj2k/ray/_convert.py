"""Converting a tree of files on a cluster.

The command lists what it would do, the list is cut into shares, and each actor runs the command on
one share after another. The command gives a file its name only when it is whole, and accepts a file
that already holds the same bytes. So a share whose worker has died is simply run again.
"""

import collections
import contextlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Unpack

import ray
from ray.exceptions import RayActorError
from tqdm.auto import tqdm

from gpuj2k import _arguments, _command
from gpuj2k._command import Command, Conversion
from gpuj2k._options import ConvertOptions, Path
from gpuj2k.errors import ArgumentError, FileError
from gpuj2k.ray._relations import Pair, Relations, is_for_film, sequence_of

# A share starts a process, and on a GPU that starts CUDA, which takes about a second. These keep a
# worker busy for ten times as long, at the rates of docs/performance.md.
SHARE_BYTES_FOR_A_GPU, SHARE_BYTES_FOR_A_CPU = 16 << 30, 64 << 20
MOST_FILES_IN_A_SHARE = 20_000
SHARES_FOR_A_WORKER = 8  # of a small job, so that the workers end together
MOST_CPUS_FOR_A_WORKER = 8  # with no GPU
ATTEMPTS = 3  # for one file on its own, or for an actor to start
SECONDS_TO_START = 5  # after which a smaller actor is asked for as well

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\udc80-\udcff]")


@dataclass
class Summary:
    """What became of each file, in no fixed order."""

    converted: list[Conversion] = field(default_factory=list)
    skipped: list[Conversion] = field(default_factory=list)
    failed: list[Conversion] = field(default_factory=list)

    def add(self, result: Conversion) -> None:
        lists = {"ok": self.converted, "skipped": self.skipped, "failed": self.failed}
        lists[result.status].append(result)

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(files)} {name}" for name, files in vars(self).items())
        return f"<Summary: {counts}>"


class Resources(NamedTuple):
    cpus: int
    gpus: int


class Share(NamedTuple):
    root: str  # the inputs' paths from here on are repeated in the output folder
    pairs: list[Pair]
    failures: int = 0


class Worker:
    def __init__(self, words: list[str], resources: Resources) -> None:
        own = [
            f"--threads={max(resources.cpus, 1)}",
            *([] if resources.gpus else ["--backend=cpu"]),
        ]
        self.words = [words[0], *own, *words[1:], "--json"]

    def sees(self, marker: str) -> bool:
        return os.path.exists(marker)

    def convert(
        self, share: Share, first_frames: list[Pair], stand_ins: dict[str, Pair]
    ) -> tuple[list[Conversion], str]:
        """The outcomes, and what to say of any file that has none."""
        words = [*self.words, f"--mirror-from={share.root}"]
        others = [*first_frames, *((name, target) for name, (_, target) in stand_ins.items())]
        pairs = [*others, *share.pairs]
        done = _command.run_command(words, [source for source, _ in pairs])
        own = {source for source, _ in share.pairs}
        results = [each for each in _command.conversions_in(done, pairs) if each.input in own]
        return [_with_true_names(each, stand_ins) for each in results], _command.complaint_of(done)


def _with_true_names(result: Conversion, stand_ins: dict[str, Pair]) -> Conversion:
    if result.error is None:
        return result
    error = result.error
    for name, (source, _) in stand_ins.items():
        error = error.replace(name, source)
    return replace(result, error=error)


def _workers_for_cluster(use_gpus: bool | None) -> list[Resources]:
    found = ray.nodes()  # type: ignore[no-untyped-call]
    nodes = [node["Resources"] for node in found if node["Alive"]]
    has_gpus = any(node.get("GPU", 0) >= 1 for node in nodes)
    if use_gpus and not has_gpus:
        raise ArgumentError("the cluster has no GPU")
    workers: list[Resources] = []
    for node in nodes:
        cpus, gpus = int(node.get("CPU", 0)), 0 if use_gpus is False else int(node.get("GPU", 0))
        count = gpus or (0 if use_gpus else -(-cpus // MOST_CPUS_FOR_A_WORKER))
        workers += [Resources(cpus // max(count, 1), min(gpus, 1))] * count
    return workers or [Resources(1, 0)]  # for which a cluster that scales starts a node


def _root_of(source: str, target: str, out_dir: str) -> str:
    mirrored = os.path.dirname(target).removeprefix(out_dir.rstrip("/")).strip("/")
    return os.path.dirname(source).removesuffix(mirrored) or "/"


def _size_of(path: str) -> int:
    with contextlib.suppress(OSError):  # the command will say what is wrong
        return os.stat(path).st_size
    return 0


def _shares_of(pairs: list[Pair], out_dir: str, workers: list[Resources]) -> Iterator[Share]:
    most_files = min(MOST_FILES_IN_A_SHARE, -(-len(pairs) // (SHARES_FOR_A_WORKER * len(workers))))
    most_bytes = max(
        SHARE_BYTES_FOR_A_GPU if gpus else SHARE_BYTES_FOR_A_CPU * cpus for cpus, gpus in workers
    )
    by_root = collections.defaultdict(list)
    for pair in pairs:
        by_root[_root_of(*pair, out_dir)].append(pair)
    for root, files in by_root.items():
        share, size = Share(root, []), 0
        for pair in files:
            if len(share.pairs) >= most_files or size >= most_bytes:
                yield share
                share, size = Share(root, []), 0
            share.pairs.append(pair)
            size += _size_of(pair[0])
        yield share


class _Post(NamedTuple):
    """An actor, and the share that it is working on. With none, it is starting. Of the actors that
    are starting for one seat, only the first to answer is kept."""

    actor: Any
    seat: int
    resources: Resources
    share: Share | None = None
    failed_starts: int = 0


class _Run:
    def __init__(self, words: list[str], relations: Relations, marker: str, bar: Any) -> None:
        self.words, self.relations, self.marker, self.bar = words, relations, marker, bar
        self.summary, self.inputs_done = Summary(), 0
        self.again: collections.deque[Share] = collections.deque()
        self.busy: dict[Any, _Post] = {}
        self.idle: list[_Post] = []

    def hire(self, seat: int, resources: Resources, failed_starts: int = 0) -> None:
        kind: Any = ray.remote(num_cpus=resources.cpus, num_gpus=resources.gpus)(Worker)
        actor = kind.remote(self.words, resources)
        post = _Post(actor, seat, resources, failed_starts=failed_starts)
        self.busy[actor.sees.remote(self.marker)] = post

    def hire_smaller(self) -> None:
        """Other actors, such as the caller, may hold some of a node's CPUs for good. The larger
        actors still stand, since they may only be slow to start."""
        starting = [post for post in self.busy.values() if post.share is None]
        for seat in {post.seat for post in starting}:
            cpus, gpus = min(post.resources for post in starting if post.seat == seat)
            if cpus > 1:
                self.hire(seat, Resources(cpus // 2, gpus))

    def dismiss_rivals(self, seat: int) -> None:
        for answer in [answer for answer, post in self.busy.items() if post.seat == seat]:
            ray.kill(self.busy.pop(answer).actor)

    def dismiss_all(self) -> None:
        for post in (*self.busy.values(), *self.idle):
            ray.kill(post.actor)

    def hand_out(self, shares: Iterator[Share]) -> None:
        while self.idle and (share := self.again.popleft() if self.again else next(shares, None)):
            post = self.idle.pop()
            answer = post.actor.convert.remote(
                share,
                self.relations.first_frames_for(share.pairs),
                self.relations.stand_ins_for(share.pairs),
            )
            self.busy[answer] = _Post(post.actor, post.seat, post.resources, share)

    def say(self, message: str) -> None:
        if not self.bar.disable:  # a file's name must not steer the terminal
            self.bar.write(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], message), self.bar.fp)

    def record(self, results: list[Conversion]) -> None:
        for result in results:
            self.summary.add(result)
            for warning in result.warnings:
                self.say(f"{result.input}: warning: {warning}")
            if result.error is not None:
                self.say(f"{result.input}: {result.error}")
        inputs = len({result.input for result in results})
        self.inputs_done += inputs
        self.bar.update(inputs)

    def retry(self, share: Share, cause: str) -> None:
        """In halves, so that a file which brings its worker down is found, and fails alone."""
        middle = len(share.pairs) // 2
        if middle:
            self.again += (
                Share(share.root, share.pairs[:middle]),
                Share(share.root, share.pairs[middle:]),
            )
        elif share.failures + 1 < ATTEMPTS:
            self.again.append(share._replace(failures=share.failures + 1))
        else:
            self.record([Conversion(*share.pairs[0], "failed", cause)])

    def collect(self, answer: Any) -> None:
        post = self.busy[answer]
        try:
            result = ray.get(answer)
        except (RayActorError, ray.exceptions.OutOfMemoryError):
            if post.share is None and post.failed_starts + 1 >= ATTEMPTS:
                raise
            del self.busy[answer]
            ray.kill(post.actor)
            self.hire(post.seat, post.resources, post.failed_starts + (post.share is None))
            if post.share is not None:
                self.retry(post.share, "its worker died each time")
            return
        self.idle.append(self.busy.pop(answer))
        if post.share is None:
            self.dismiss_rivals(post.seat)
            if not result:
                raise FileError(
                    "a node does not see this folder, which all must share",
                    os.path.dirname(self.marker),
                )
            return
        conversions, complaint = result
        self.record(conversions)
        told = {conversion.input for conversion in conversions}
        if left := [pair for pair in post.share.pairs if pair[0] not in told]:
            self.retry(post.share._replace(pairs=left), complaint)

    def work_through(self, shares: Iterator[Share], inputs: int) -> None:
        goal = self.inputs_done + inputs
        while self.inputs_done < goal:
            self.hand_out(shares)
            answers, _ = ray.wait(list(self.busy), timeout=SECONDS_TO_START)
            if answers:
                self.collect(answers[0])
            else:
                self.hire_smaller()

    def convert_first_frames(self, pairs: list[Pair], out_dir: str) -> list[Pair]:
        """Up to a good frame of each sequence, which later ones must be like. Gives the rest."""
        sequences = collections.defaultdict(list)
        for pair in pairs:
            sequences[sequence_of(pair)].append(pair)
        unled = {key: frames for key, frames in sequences.items() if len(frames) > 1}
        tried: set[Pair] = set()
        count = 1  # doubles, so that a reel of bad frames takes few rounds
        while unled:
            heads = {key: frames[:count] for key, frames in unled.items()}
            shares = (Share(_root_of(*head[0], out_dir), head) for head in heads.values())
            self.work_through(shares, sum(map(len, heads.values())))
            good = {each.input for each in (*self.summary.converted, *self.summary.skipped)}
            for key, head in heads.items():
                tried.update(head)
                del unled[key][:count]
                if first := next((pair for pair in head if pair[0] in good), None):
                    self.relations.first_frames[key] = first
                if first or not unled[key]:
                    del unled[key]
            count *= 2
        return [pair for pair in pairs if pair not in tried]


def convert(
    inputs: "Path | Iterable[Path]",
    out_dir: Path,
    *,
    command: Command = "encode",
    use_gpus: bool | None = None,
    workers: int | None = None,
    progress: bool = True,
    **options: Unpack[ConvertOptions],
) -> Summary:
    """Does what `gpuj2k COMMAND INPUTS --recursive --out-dir OUT_DIR` does, on a Ray cluster.

    The other keywords are the command's options, with its defaults. `skip_existing=True` resumes a
    run. A bad file does not stop the others, and is listed in the summary's `failed`. Every node
    must see the inputs and the output folder under the same paths.

    command    "encode", "transcode" or "decode"
    use_gpus   by default there is an actor for each GPU, and nodes with none use their CPUs
    workers    the most actors to use
    progress   show a bar, warnings and bad files on standard error
    """
    if "device" in options:
        raise ArgumentError("Ray gives each actor its GPU; see use_gpus")
    most_workers = None if workers is None else _arguments.whole("workers", workers, 1)
    _arguments.word("command", command, _command.COMMANDS)
    folder = _command.absolute(out_dir)
    words = [*_command.words_of(command, {"recursive": True, **options}), f"--out-dir={folder}"]
    pairs, passed_over = _command.plan(words, _command.listed_paths(inputs))
    is_film = is_for_film(options.get("preset"))
    if not ray.is_initialized():
        ray.init()
    wanted = sorted(_workers_for_cluster(use_gpus), key=lambda each: -each.gpus)
    wanted = wanted[:most_workers][: len(pairs)]

    os.makedirs(folder, exist_ok=True)
    with (
        tempfile.NamedTemporaryFile(dir=folder, prefix=".gpuj2k-") as marker,
        tqdm(total=len(pairs), desc=command, unit="file", disable=not progress) as bar,
    ):
        run = _Run(words, Relations(pairs), marker.name, bar)
        for warning in passed_over:
            run.say(warning)
        try:
            for seat, resources in enumerate(wanted):
                run.hire(seat, resources)
            rest = run.convert_first_frames(pairs, folder) if is_film else pairs
            run.work_through(_shares_of(rest, folder, wanted), len(rest))
        finally:
            run.dismiss_all()
        return run.summary
