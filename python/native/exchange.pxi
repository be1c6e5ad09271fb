# Arrays from and to other libraries, by DLPack and the CUDA array interface.
#
# Coming in, an array's owner is asked to order a stream of ours after its own work, and the library
# then follows that stream. Going out there is nothing to order, as every call ends its work.

cdef enum:
    LEGACY_STREAM = 1  # in both protocols, and to CUDA

cdef dict DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
cdef dict DLPACK_KINDS = {code: kind for kind, code in DLPACK_CODES.items()}
cdef dict idle_streams = {}  # by device; they are never destroyed
os.register_at_fork(after_in_child=idle_streams.clear)


@cython.final
cdef class Order:
    """Borrows the arrays of one call, and has the stream that comes after all work on them."""
    cdef gpu_stream queue
    cdef readonly int device
    cdef list home
    cdef Order followed  # the last other call whose arrays this one has borrowed
    cdef bint has_drained

    def __cinit__(self):
        self.device = HOST

    def __dealloc__(self):
        if self.queue.stream and self.home is not None:
            self.home.append(<uintptr_t>self.queue.stream)

    cpdef int enter(self, int device) except -1:
        """Says which GPU the call works on."""
        cdef gpu_stream queue
        cdef int32_t result
        if device == self.device or device == HOST:
            return 0
        if self.device != HOST:
            raise errors.ArgumentError(
                f"one call cannot use both GPU {self.device} and GPU {device}")
        self.home = idle_streams.setdefault(device, [])
        queue.device = device
        queue.stream = <void *><uintptr_t>(self.home.pop() if self.home else 0)
        if not queue.stream or not gpuj2k_gpu_stream_is_free(queue):
            with nogil:
                result = gpuj2k_gpu_stream_create(&queue)
            check_gpu(result)
        self.queue, self.device = queue, device
        return 0

    cdef int follow(self, void *earlier) except -1:
        return check_gpu(gpuj2k_gpu_stream_follow(self.queue, earlier))

    cdef int wait(self) except -1:
        cdef int32_t result = 0
        if self.device != HOST:
            with nogil:
                result = gpuj2k_gpu_stream_wait(self.queue)
        return check_gpu(result)

    cpdef Strided borrow(self, source, bint is_target=False):
        cdef Strided array
        if isinstance(source, ndarray):
            array = from_ndarray(source)
        elif isinstance(source, Strided):
            array = self.borrow_own(source)
        elif hasattr(source, "__dlpack__"):
            array = self.borrow_by_dlpack(source)
            array.is_writable = array.is_writable and is_target and not is_immutable(source, array)
        elif hasattr(source, "__cuda_array_interface__"):
            array = self.borrow_by_interface(source)
        else:
            array = from_ndarray(as_ndarray(source, is_target))
        if is_target and not array.is_writable:
            raise errors.ArgumentError(f"the {type(source).__name__} to write into is read-only")
        return array

    cdef Strided borrow_own(self, Strided array):
        self.enter(array._device)
        if array.order is not None and array.order is not self and array.order is not self.followed:
            self.follow(array.order.queue.stream)
            self.followed = array.order
        if type(array.owner) is Block and (<Block>array.owner).is_lent and not self.has_drained:
            drain(self.device)  # its borrower may be using it on any stream
            self.has_drained = True
        return array

    cdef Strided borrow_by_dlpack(self, source):
        kind, device = source.__dlpack_device__()
        if kind in (kDLCPU, kDLCUDAHost):
            return from_capsule(ask_for_capsule(source, None), HOST)
        if kind not in (kDLCUDA, kDLCUDAManaged):
            raise errors.ArgumentError(
                f"the array is neither on the host nor on a CUDA device (DLPack type {int(kind)})")
        self.enter(device)
        previous = switch_device(device)  # PyTorch gives only the current device's tensors
        try:
            array = from_capsule(ask_for_capsule(source, <uintptr_t>self.queue.stream), device)
        finally:
            switch_device(previous)
        array.order = self
        return array

    cdef Strided borrow_by_interface(self, source):
        interface = source.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise errors.ArgumentError("an array with a mask cannot be used")
        cdef Strided array = new_strided(Strided, numpy.dtype(interface["typestr"]), HOST, source)
        address, is_read_only = interface["data"]
        array.data, array.is_writable = <char *><uintptr_t>address, not is_read_only
        array.set_axes(interface["shape"], interface.get("strides"))
        check_gpu(gpuj2k_gpu_locate(array.data, &array._device))
        if array._device == HOST:
            raise errors.ArgumentError("the array claims to be on a GPU, but its memory is not")
        self.enter(array._device)
        # Before version 3 there is no stream, and the convention was the default one.
        earlier = interface.get("stream", LEGACY_STREAM)
        if earlier is not None:
            self.follow(<void *><uintptr_t>earlier)
        array.order = self
        return array


cdef object as_ndarray(source, bint is_target):
    """NumPy may copy what has only __array__, and results that were written there would be lost."""
    try:
        view = memoryview(source)
    except TypeError:
        is_array_like = hasattr(source, "__array__") or hasattr(source, "__array_interface__")
        if is_target or not is_array_like:
            raise TypeError(f"expected an array, not {type(source).__name__}") from None
        return numpy.asarray(source)
    return numpy.asarray(view)


cdef bint is_immutable(source, Strided array) except -1:
    """JAX does not tell DLPack that its arrays are read-only, but it tells the other protocols."""
    if array._device != HOST:
        interface = getattr(source, "__cuda_array_interface__", None)
        return interface is not None and interface["data"][1]
    try:
        return memoryview(source).readonly
    except TypeError:
        return False


# ---- DLPack capsules -----------------------------------------------------------------------------

cdef object ask_for_capsule(source, stream):
    try:
        return source.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # the protocol's way to find a producer from before version 1
        return source.__dlpack__(stream=stream)


cdef Strided from_capsule(capsule, int device):
    """The capsule is kept unconsumed, so its own destructor gives the memory back."""
    cdef DLManagedTensorVersioned *versioned = NULL
    cdef DLTensor *tensor
    if PyCapsule_IsValid(capsule, "dltensor_versioned"):
        versioned = <DLManagedTensorVersioned *>PyCapsule_GetPointer(capsule, "dltensor_versioned")
        if versioned.major != 1:
            raise errors.ArgumentError(f"the array speaks DLPack {versioned.major}, not 1")
        tensor = &versioned.dl_tensor
    else:
        tensor = &(<DLManagedTensor *>PyCapsule_GetPointer(capsule, "dltensor")).dl_tensor
    if tensor.code not in DLPACK_KINDS or tensor.lanes != 1 or tensor.bits not in (8, 16, 32, 64):
        raise TypeError(
            "samples are integers of up to 32 bits, float16 or float32, not the array's type")
    dtype = numpy.dtype(f"{DLPACK_KINDS[tensor.code]}{tensor.bits // 8}")
    cdef Strided array = new_strided(Strided, dtype, device, capsule)
    array.data, array.ndim = <char *>tensor.data + tensor.byte_offset, checked_axes(tensor.ndim)
    array.is_writable = not versioned or not versioned.flags & (DLPACK_FLAG_BITMASK_READ_ONLY
                                                                | DLPACK_FLAG_BITMASK_IS_COPIED)
    for axis in range(array.ndim):
        array.extents[axis] = tensor.shape[axis]
        array.steps[axis] = tensor.strides[axis] * array.itemsize if tensor.strides else 0
    if not tensor.strides:
        array.pack()
    return array


cdef extern from "Python.h":
    bint Py_IsInitialized() nogil
    # A capsule's destructor must not touch its reference count, so these take a bare pointer.
    bint capsule_is_named "PyCapsule_IsValid"(PyObject *, const char *)
    void *capsule_pointer "PyCapsule_GetPointer"(PyObject *, const char *)
    object new_capsule "PyCapsule_New"(void *, const char *, void (*)(PyObject *) noexcept)


cdef struct loan:
    DLManagedTensor plain
    DLManagedTensorVersioned versioned
    int64_t shape[MOST_AXES]
    int64_t strides[MOST_AXES]
    PyObject *array


cdef void end_loan(void *context) noexcept nogil:
    if Py_IsInitialized():
        with gil:
            Py_DECREF(<object>(<loan *>context).array)
    free(context)


cdef void end_plain_loan(DLManagedTensor *tensor) noexcept nogil:
    end_loan(tensor.manager_ctx)


cdef void end_versioned_loan(DLManagedTensorVersioned *tensor) noexcept nogil:
    end_loan(tensor.manager_ctx)


cdef void end_unconsumed_loan(PyObject *capsule) noexcept:
    if capsule_is_named(capsule, "dltensor"):
        end_plain_loan(<DLManagedTensor *>capsule_pointer(capsule, "dltensor"))
    elif capsule_is_named(capsule, "dltensor_versioned"):
        end_versioned_loan(
            <DLManagedTensorVersioned *>capsule_pointer(capsule, "dltensor_versioned"))


cpdef mark_as_lent(Strided array):
    if array is not None and type(array.owner) is Block:
        (<Block>array.owner).is_lent = True


def to_capsule(Strided array not None, bint is_versioned, bint is_copy):
    cdef DLTensor tensor
    tensor.data, tensor.byte_offset, tensor.ndim = array.data, 0, array.ndim
    tensor.device_type, tensor.device_id = kDLCUDA, array._device
    tensor.code, tensor.bits, tensor.lanes = DLPACK_CODES[array.dtype.kind], 8 * array.itemsize, 1
    cdef loan *lent = <loan *>calloc(1, sizeof(loan))
    if not lent:
        raise MemoryError
    for axis in range(array.ndim):
        lent.shape[axis] = array.extents[axis]
        lent.strides[axis] = array.steps[axis] // array.itemsize
    tensor.shape, tensor.strides = lent.shape, lent.strides
    lent.plain.dl_tensor = lent.versioned.dl_tensor = tensor
    lent.plain.manager_ctx = lent.versioned.manager_ctx = lent
    lent.plain.deleter, lent.versioned.deleter = end_plain_loan, end_versioned_loan
    lent.versioned.major, lent.versioned.flags = 1, DLPACK_FLAG_BITMASK_IS_COPIED if is_copy else 0
    lent.array = <PyObject *>array
    Py_INCREF(array)
    mark_as_lent(array)
    if is_versioned:
        return new_capsule(&lent.versioned, "dltensor_versioned", end_unconsumed_loan)
    return new_capsule(&lent.plain, "dltensor", end_unconsumed_loan)
