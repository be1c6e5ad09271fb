# cython: language_level=3, auto_pickle=False, cdivision=True, infer_types=True
"""The bridge to libgpuj2k.

It holds what needs pointers, and the loops that run once for each item of a list. Defaults,
argument checks and messages are in the Python modules. Every pointer that the library borrows
belongs to an object that the call holds until the library has done with it. Whatever may read
an open image runs without the GIL, since a codec's thread may hold the image's lock while it waits
to read a Python file.
"""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.stdint cimport (INT64_MAX, UINT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t,
                          uint64_t, uintptr_t)
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy, memmove, memset
from posix.mman cimport (MAP_ANONYMOUS, MAP_FAILED, MAP_NORESERVE, MAP_PRIVATE, PROT_READ,
                         PROT_WRITE, mmap, munmap)
from posix.unistd cimport getpid

from imageio cimport *
from library cimport *
from support cimport *

import os

import numpy

from gpuj2k import errors

include "reports.pxi"
include "codec.pxi"
include "gpu_memory.pxi"
include "arrays.pxi"
include "exchange.pxi"
include "copies.pxi"
include "sources.pxi"
include "batches.pxi"
include "decoding.pxi"
include "metadata.pxi"
include "encoding.pxi"
include "meaning.pxi"
include "measures.pxi"
