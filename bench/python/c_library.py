"""The C library, called as from_c.c calls it."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from timing import Work

import gpuj2k

AUTO, CPU = 0, 1  # gpuj2k_backend
HERE = Path(__file__).resolve().parent


class CLibrary:
    def __init__(self, backend: int) -> None:
        package = os.path.dirname(gpuj2k._native.__file__)
        with tempfile.TemporaryDirectory() as folder:
            flags = ["-O2", "-shared", "-fPIC", f"-I{HERE}/../../include", f"-Wl,-rpath,{package}"]
            inputs = [f"{HERE}/from_c.c", f"{package}/libgpuj2k_python.so"]
            subprocess.run(["cc", *flags, *inputs, "-o", f"{folder}/from_c.so"], check=True)
            self.calls = ctypes.CDLL(f"{folder}/from_c.so")
        self.calls.create_codec.restype = ctypes.c_void_p
        self.codec = ctypes.c_void_p(self.calls.create_codec(backend))

    def decoder(self, files: list[bytes], out: Any, repeats: int = 1) -> Work:
        """Work that decodes the files into a packed stack."""
        is_on_gpu = isinstance(out, gpuj2k.DeviceArray)
        arguments = (
            self.codec,
            (ctypes.c_char_p * len(files))(*files),
            (ctypes.c_uint64 * len(files))(*map(len, files)),
            ctypes.c_size_t(len(files)),
            is_on_gpu,
            ctypes.c_void_p(
                out.__cuda_array_interface__["data"][0] if is_on_gpu else out.ctypes.data
            ),
            ctypes.c_uint64(out.strides[0]),
            ctypes.c_size_t(repeats),
        )

        def work() -> None:
            if status := self.calls.decode_list(*arguments):
                raise RuntimeError(f"the C library gave the status {status}")

        return work
