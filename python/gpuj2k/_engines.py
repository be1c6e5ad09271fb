"""Which device and which native codec a call runs on."""

import atexit
import os
import re
import threading
from typing import Any, NamedTuple

from gpuj2k import _arguments, _native
from gpuj2k.errors import ArgumentError

HOST = -1
AUTO, CPU, CUDA = range(3)
BACKENDS = {"auto": AUTO, "cpu": CPU, "cuda": CUDA}
MOST_DEVICES = 1024

# None or "cpu"; "cuda", "cuda:1" or a GPU's number; or a device of PyTorch or CuPy.
Device = Any


class Gpu(NamedTuple):
    number: int
    name: str
    memory_bytes: int
    compute_capability: tuple[int, int]
    multiprocessors: int


def devices() -> list[Gpu]:
    """The GPUs that gpuj2k can use. The list is empty on a machine with no driver."""
    return [
        Gpu(number, *_native.device_fields(number)) for number in range(_native.count_devices())
    ]


def device_number(device: Device) -> int:
    """The GPU's number, or HOST. A bare "cuda" is the calling thread's current GPU."""
    if device is None:
        return HOST
    if type(device).__module__.startswith("cupy"):
        device = device.id
    if hasattr(device, "__index__"):
        return _arguments.whole("device", device, 0, MOST_DEVICES)
    name = str(device)
    if name == "cpu":
        return HOST
    if name == "cuda":
        return _native.current_device()
    if not re.fullmatch(r"cuda:[0-9]{1,3}", name):
        raise ArgumentError(f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {device!r}")
    return int(name.removeprefix("cuda:"))


def usual_backend() -> int:
    return _arguments.word("GPUJ2K_BACKEND", os.environ.get("GPUJ2K_BACKEND") or "auto", BACKENDS)


class EngineSource:
    """What a call takes as its `codec`."""

    def engine_for(self, device: int) -> _native.Engine:
        raise NotImplementedError


class ProcessEngines(EngineSource):
    """The process's own codec: one engine, and one more for each further GPU that is named."""

    def __init__(self) -> None:
        self.engines: dict[int, _native.Engine] = {}
        self.lock = threading.RLock()
        self.lacks_cuda = False

    def engine_for(self, device: int) -> _native.Engine:
        return self.engines.get(device) or self.start(device)

    def start(self, device: int) -> _native.Engine:
        with self.lock:
            if device == HOST and self.lacks_cuda and usual_backend() == AUTO:
                self.engines.setdefault(HOST, _native.Engine(CPU, 0))
            elif device not in self.engines:
                number = max(device, 0)
                engine = self.engines[number] = _native.Engine(usual_backend(), number)
                # Host arrays go to the first GPU in use, so that no other has to be started.
                self.engines.setdefault(HOST, engine)
            return self.engines[device]

    def forget_after_fork(self) -> None:
        """A child cannot use CUDA once its parent has begun to start it, and might hang in it."""
        self.lacks_cuda |= any(engine.has_touched_cuda for engine in self.engines.values())
        self.engines, self.lock = {}, threading.RLock()

    def stop(self) -> None:
        self.engines = {}


PROCESS = ProcessEngines()
os.register_at_fork(after_in_child=PROCESS.forget_after_fork)
atexit.register(PROCESS.stop)  # while CUDA is still there


def engine_of(codec: EngineSource | None, device: int) -> _native.Engine:
    if codec is None:
        return PROCESS.engine_for(device)
    if not isinstance(codec, EngineSource):
        raise TypeError(f"codec takes a gpuj2k.Codec, not {codec!r}")
    return codec.engine_for(device)
