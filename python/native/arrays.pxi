# One description for every array, whoever owns it and wherever it lies.

cdef enum:
    HOST = -1

# By gpuj2k_sample_type.
cdef tuple DTYPES = (None, *map(numpy.dtype, ("u1", "u2", "i2", "i4", "f4", "i1", "u4", "f2")))
cdef dict SAMPLE_TYPES = {dtype: number for number, dtype in enumerate(DTYPES) if number}
cdef object ndarray = numpy.ndarray, new_ndarray = numpy.empty


@cython.final
@cython.internal
cdef class Buffer:
    """Holds an object's memory in place, by the buffer protocol."""
    cdef Py_buffer view

    def __cinit__(self, exporter, int flags):
        PyObject_GetBuffer(exporter, &self.view, flags)

    def __dealloc__(self):
        PyBuffer_Release(&self.view)


cdef class Strided:
    """An address, a shape and strides in bytes, with whatever keeps that memory alive."""
    cdef char *data
    cdef int64_t extents[MOST_AXES]
    cdef int64_t steps[MOST_AXES]
    cdef readonly int ndim, itemsize
    cdef readonly int32_t _device  # or HOST
    cdef readonly object dtype
    cdef bint is_writable
    cdef object owner
    cdef Order order  # whose stream follows the work of the array's owner, if that has any
    cdef object __weakref__

    def __init__(self):
        raise TypeError("arrays are made by gpuj2k.decode, gpuj2k.empty and gpuj2k.asarray")

    @property
    def shape(self):
        return tuple([self.extents[axis] for axis in range(self.ndim)])

    @property
    def strides(self):
        return tuple([self.steps[axis] for axis in range(self.ndim)])

    @property
    def _address(self):
        return <uintptr_t>self.data

    @property
    def _is_packed(self):
        return self.is_packed()

    cdef int64_t count(self) noexcept:
        cdef int64_t count = 1
        for axis in range(self.ndim):
            count *= self.extents[axis]
        return count

    cdef uint64_t byte_count(self) noexcept:
        return self.count() * self.itemsize

    cdef bint is_packed(self) noexcept:
        cdef int64_t step = self.itemsize
        for axis in reversed(range(self.ndim)):
            if self.extents[axis] > 1 and self.steps[axis] != step:
                return self.count() == 0
            step *= self.extents[axis]
        return True

    cdef int64_t pack(self) except -1:
        """Gives it the strides of a C array, and tells that array's size."""
        cdef int64_t step = self.itemsize
        for axis in reversed(range(self.ndim)):
            self.steps[axis] = step
            if self.extents[axis] < 0 or step > INT64_MAX // 2 // max(self.extents[axis], 1):
                raise errors.ArgumentError(f"an array cannot have the shape {self.shape}")
            step *= self.extents[axis]
        return step

    cdef int set_axes(self, shape, strides) except -1:
        self.ndim = checked_axes(len(shape))
        for axis in range(self.ndim):
            self.extents[axis] = shape[axis]
            self.steps[axis] = 0 if strides is None else strides[axis]
        if strides is None:
            self.pack()
        return 0

    cdef Strided alike(self):
        cdef Strided other = Strided.__new__(type(self))
        other.data, other.itemsize, other._device = self.data, self.itemsize, self._device
        other.dtype, other.is_writable = self.dtype, self.is_writable
        other.owner, other.order = self.owner, self.order
        return other

    def _view(self, int64_t offset, shape, strides):
        """A part of the same memory. The caller has checked that it lies inside."""
        cdef Strided part = self.alike()
        part.data += offset
        part.set_axes(shape, strides)
        return part

    cdef Strided item(self, int64_t index):
        cdef Strided part = self.alike()
        part.data += index * self.steps[0]
        part.ndim = self.ndim - 1
        for axis in range(part.ndim):
            part.extents[axis], part.steps[axis] = self.extents[axis + 1], self.steps[axis + 1]
        return part

    def _items(self):
        if not self.ndim:
            raise TypeError("an array with no axes has no items")
        return [self.item(index) for index in range(self.extents[0])]

    @property
    def _suits_library(self):
        """Whether its address and strides are positive multiples of a sample's size."""
        return self.suits_library()

    cdef bint is_aligned(self) noexcept:
        for axis in range(self.ndim):
            if self.extents[axis] > 1 and self.steps[axis] % max(self.itemsize, 1):
                return False
        return self.itemsize and <uintptr_t>self.data % self.itemsize == 0

    cdef bint suits_library(self) noexcept:
        for axis in range(self.ndim):
            if self.extents[axis] > 1 and self.steps[axis] <= 0:
                return False
        return self.is_aligned()


cdef int checked_axes(Py_ssize_t count) except -1:
    if not 0 <= count <= MOST_AXES:
        raise errors.ArgumentError(f"an array may have {MOST_AXES} axes, but this has {count}")
    return count


cdef Strided new_strided(type kind, dtype, int device, owner):
    cdef Strided array = Strided.__new__(kind)
    array.dtype, array.itemsize, array._device = dtype, dtype.itemsize, device
    array.owner, array.is_writable = owner, True
    return array


cdef Strided from_ndarray(source):
    cdef Buffer buffer = Buffer(source, PyBUF_RECORDS_RO)
    cdef Strided array = new_strided(Strided, source.dtype, HOST, buffer)
    array.data, array.is_writable = <char *>buffer.view.buf, not buffer.view.readonly
    array.ndim = checked_axes(buffer.view.ndim)
    for axis in range(array.ndim):
        array.extents[axis], array.steps[axis] = buffer.view.shape[axis], buffer.view.strides[axis]
    return array


def allocate_on_device(type kind, shape, dtype, uint32_t device):
    cdef Strided array = new_strided(kind, dtype, device, None)
    array.set_axes(shape, None)
    cdef Block memory = Block(device, array.pack())
    array.owner, array.data = memory, <char *>memory.held.data
    return array


# ---- Arrays as the library's pixels --------------------------------------------------------------

cdef int describe_pixels(gpuj2k_pixels *pixels, Strided array, int first_axis,
                         bint channels_first) except -1:
    """Fills in the place, size and type of the image that the axes from `first_axis` on make."""
    cdef int axes = array.ndim - first_axis
    if axes not in (2, 3):
        raise errors.ArgumentError(
            f"an image has two or three axes, but this has the shape {array.shape[first_axis:]}")
    if array.dtype not in SAMPLE_TYPES:
        raise TypeError(f"samples are integers of up to 32 bits, float16 or float32, not {array.dtype}")
    cdef int y = first_axis + (axes == 3 and channels_first), x = y + 1
    cdef int c = first_axis if channels_first else x + 1
    cdef int64_t channels = array.extents[c] if axes == 3 else 1
    if not (0 < min(array.extents[x], array.extents[y], channels)
            and max(array.extents[x], array.extents[y], channels) <= UINT32_MAX):
        raise errors.ArgumentError(f"an image cannot have the shape {array.shape[first_axis:]}")
    if not array.suits_library():
        raise errors.ArgumentError(
            f"the array's address and strides must be positive multiples of {array.itemsize} "
            f"bytes, but its strides are {array.strides}")
    pixels.struct_size, pixels.sample_type = sizeof(gpuj2k_pixels), SAMPLE_TYPES[array.dtype]
    pixels.memory = GPUJ2K_HOST if array._device == HOST else GPUJ2K_DEVICE
    pixels.width, pixels.height, pixels.components = array.extents[x], array.extents[y], channels
    pixels.c_stride = array.steps[c] if channels > 1 else array.itemsize
    pixels.x_stride = array.steps[x] if pixels.width > 1 else array.itemsize
    pixels.y_stride = array.steps[y] if pixels.height > 1 else pixels.x_stride * pixels.width
    pixels.data = array.data
    pixels.size = (array.itemsize + (channels - 1) * pixels.c_stride
                   + (pixels.width - 1) * pixels.x_stride + (pixels.height - 1) * pixels.y_stride)
    return 0


cdef int describe_planes(gpuj2k_pixels *pixels, list arrays, Arena memory) except -1:
    """The same for an array of two axes for each channel. Gives the planes no subsampling."""
    cdef gpuj2k_plane *planes = <gpuj2k_plane *>memory.take(len(arrays), sizeof(gpuj2k_plane))
    cdef gpuj2k_plane *plane = planes
    cdef gpuj2k_pixels one
    cdef Strided array
    for array in arrays:
        if array.ndim != 2 or array._device != (<Strided?>arrays[0])._device:
            raise errors.ArgumentError("planes have two axes each, and lie in one kind of memory")
        describe_pixels(&one, array, 0, False)
        plane.struct_size, plane.sample_type = sizeof(gpuj2k_plane), one.sample_type
        plane.width, plane.height = one.width, one.height
        plane.data, plane.size = one.data, one.size
        plane.x_stride, plane.y_stride = one.x_stride, one.y_stride
        pixels.memory = one.memory
        plane += 1
    pixels.struct_size = sizeof(gpuj2k_pixels)
    pixels.components, pixels.planes = len(arrays), planes
    return 0
