"""Codecs: threads and working memory, for those who want to choose them."""

import math
import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self, Unpack

from gpuj2k import _arguments, _native
from gpuj2k._compare import CompareOptions, Difference, compare
from gpuj2k._decode import DecodeOptions, decode
from gpuj2k._encode import EncodeOptions, encode
from gpuj2k._engines import (
    AUTO,
    BACKENDS,
    CPU,
    HOST,
    PROCESS,
    Device,
    EngineSource,
    device_number,
    usual_backend,
)
from gpuj2k._image import open
from gpuj2k._outcomes import Errors
from gpuj2k._sources import Source
from gpuj2k._transcode import TranscodeOptions, transcode
from gpuj2k.errors import ArgumentError

_NO_LIMIT = 2**64 - 1
_MOST_THREADS = 1024


class Usage(NamedTuple):
    """A codec's threads and working memory. Pinned memory counts as the host's."""

    threads: int
    host_bytes: int
    peak_host_bytes: int
    device_bytes: int
    peak_device_bytes: int


def _limit(name: str, value: float | None) -> int:
    if value is None:
        return 0
    return _NO_LIMIT if value == math.inf else _arguments.whole(name, value, 1, _NO_LIMIT)


class Codec(EngineSource):
    """Threads and working memory, with the module's functions as methods. All threads may share it.

    backend            "auto" takes whichever of the CPU and the GPU would finish first, and starts
                       CUDA only when that pays. The default is GPUJ2K_BACKEND, or "auto".
    device             the GPU, by default the first
    threads            by default, as many as the process may use
    max_memory, max_device_memory, max_samples, max_work_items, max_metadata
                       the limits of docs/safety.md; math.inf lifts one
    stream_priority    of its CUDA streams; lower is more urgent

    A codec that reaches another process, by a fork or a pickle, starts afresh there.
    """

    def __init__(
        self,
        backend: Literal["auto", "cpu", "cuda"] | None = None,
        *,
        device: Device = None,
        threads: int | None = None,
        max_memory: float | None = None,
        max_device_memory: float | None = None,
        max_samples: float | None = None,
        max_work_items: float | None = None,
        max_metadata: float | None = None,
        stream_priority: int = 0,
    ) -> None:
        chosen = (
            usual_backend() if backend is None else _arguments.word("backend", backend, BACKENDS)
        )
        number = 0 if device is None else device_number(device)
        if number == HOST and backend == "cuda":
            raise ArgumentError("the backend 'cuda' needs a GPU as its device")
        self.__setstate__(
            {
                "backend": CPU if number == HOST else chosen,
                "device": max(number, 0),
                "threads": 0
                if threads is None
                else _arguments.whole("threads", threads, 1, _MOST_THREADS),
                "max_memory": _limit("max_memory", max_memory),
                "max_device_memory": _limit("max_device_memory", max_device_memory),
                "max_samples": _limit("max_samples", max_samples),
                "max_work_items": _limit("max_work_items", max_work_items),
                "max_metadata": _limit("max_metadata", max_metadata),
                "stream_priority": _arguments.whole("stream_priority", stream_priority, -100, 100),
            }
        )

    def __getstate__(self) -> dict[str, int]:
        return self._config

    def __setstate__(self, config: dict[str, int]) -> None:
        self._config = config
        self._engine: _native.Engine | None = _native.Engine(**config)

    def engine_for(self, device: int) -> _native.Engine:
        engine = self._engine
        if engine is None:
            raise ArgumentError("the codec is closed")
        if engine.process != os.getpid():
            lacks_cuda = engine.has_touched_cuda or PROCESS.lacks_cuda
            lowered = {"backend": CPU} if lacks_cuda and self._config["backend"] == AUTO else {}
            engine = self._engine = _native.Engine(**self._config | lowered)
        if device not in (HOST, engine.device):
            raise ArgumentError(f"the codec is for GPU {engine.device}, not GPU {device}")
        return engine

    def close(self) -> None:
        """Stops its threads and frees its memory, once any calls that are using it have ended."""
        self._engine = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _engines(self) -> list[_native.Engine]:
        return [self.engine_for(HOST)]

    def usage(self) -> Usage:
        return Usage(**self.engine_for(HOST).usage())

    def trim(self) -> None:
        """Gives idle memory back to the system and the GPU: its own, and that of freed arrays."""
        for engine in self._engines():
            engine.trim()
        _native.free_idle_memory()

    def expect(self, samples: int, *, ht: bool = False) -> None:
        """Says how much work is coming, so that "auto" can start CUDA early if that will pay."""
        self.engine_for(HOST).expect(_arguments.whole("samples", samples, 0, _NO_LIMIT), ht)

    def open(self, source: "Source | Iterable[Source]", *, errors: Errors = "raise") -> Any:
        return open(source, errors=errors, codec=self)

    def decode(self, source: "Source | Iterable[Source]", **options: Unpack[DecodeOptions]) -> Any:
        return decode(source, codec=self, **options)

    def encode(self, image: Any, **options: Unpack[EncodeOptions]) -> Any:
        return encode(image, codec=self, **options)

    def transcode(
        self, source: "Source | Iterable[Source]", **options: Unpack[TranscodeOptions]
    ) -> Any:
        return transcode(source, codec=self, **options)

    def compare(self, a: Any, b: Any, **options: Unpack[CompareOptions]) -> Difference:
        return compare(a, b, codec=self, **options)


class _ProcessCodec(Codec):
    def __init__(self) -> None:
        pass

    def __reduce__(self) -> tuple[Any, ...]:
        return default_codec, ()

    def engine_for(self, device: int) -> _native.Engine:
        return PROCESS.engine_for(device)

    def _engines(self) -> list[_native.Engine]:
        return list(PROCESS.engines.values())

    def close(self) -> None:
        """The next call makes it again."""
        PROCESS.stop()


_PROCESS_CODEC = _ProcessCodec()


def default_codec() -> Codec:
    """The codec that the module's functions use. It starts on first use, and again after a fork."""
    return _PROCESS_CODEC
