# Copies to, from and on a GPU. The arrays have been borrowed by the order, which is on that GPU.

def transfer(Order order not None, Strided to not None, Strided source not None):
    """Between packed arrays of one size, of which one is on the host."""
    cdef uint64_t size = to.byte_count()
    cdef int32_t result
    assert to.is_packed() and source.is_packed() and size == source.byte_count()
    with nogil:
        if to._device == HOST:
            result = gpuj2k_gpu_download(order.queue, to.data, source.data, size)
        else:
            result = gpuj2k_gpu_upload(order.queue, to.data, source.data, size)
    check_gpu(result)


def copy_on_device(Order order not None, Strided to not None, Strided source not None):
    """Between arrays of one shape and type that do not overlap."""
    cdef strided_copy copy
    cdef int32_t result
    assert to.shape == source.shape and to.itemsize == source.itemsize
    if not (to.is_aligned() and source.is_aligned()):
        raise errors.ArgumentError("an array on a GPU must be aligned to the size of its items")
    copy.to, copy.source = <uint8_t *>to.data, <uint8_t *>source.data
    copy.item_bytes, copy.axes = to.itemsize, 0
    for axis in range(to.ndim):
        extent, last = to.extents[axis], copy.axes - 1
        if (copy.axes and copy.to_strides[last] == extent * to.steps[axis]
                and copy.from_strides[last] == extent * source.steps[axis]):
            extent, copy.axes = extent * copy.shape[last], last  # the two axes are one run
        copy.shape[copy.axes] = extent
        copy.to_strides[copy.axes] = to.steps[axis]
        copy.from_strides[copy.axes] = source.steps[axis]
        copy.axes += 1
    with nogil:
        result = gpuj2k_gpu_copy(order.queue, &copy)
    check_gpu(result)


cdef enum:
    RECTANGLES_FOR_A_THREAD = 16


cdef void copy_rectangle(void *user, size_t index) noexcept nogil:
    cdef const rectangle_copy *copy = <const rectangle_copy *>user
    cdef const rectangle *part = &copy.rectangles[index]
    for y in range(part.rows):
        memmove(copy.to + part.to + y * copy.to_pitch,
                copy.source + part.source + y * copy.from_pitch, part.row_bytes)


def copy_rectangles(Order order not None, Strided to not None, Strided source not None,
                    Strided table not None, size_t threads):
    """The table's rows are `rectangle`s that lie inside the arrays, whose second axis is y."""
    cdef rectangle_copy copy
    cdef int32_t result = 0
    copy.to, copy.to_pitch = <uint8_t *>to.data, to.steps[1]
    copy.source, copy.from_pitch = <uint8_t *>source.data, source.steps[1]
    copy.rectangles, copy.count = <const rectangle *>table.data, table.extents[0]
    with nogil:
        if to._device == HOST:
            run_in_parallel(copy_rectangle, &copy, copy.count,
                            min(threads, copy.count // RECTANGLES_FOR_A_THREAD))
        else:
            result = gpuj2k_gpu_copy_rectangles(order.queue, &copy)
    check_gpu(result)
