# The memory of device arrays.
#
# cudaMalloc and cudaFree take about as long as decoding does, so idle blocks are kept for the next
# array. A block that was lent to another library may still be in use by that library's kernels, on
# streams that we cannot know. Such a block is used again only after the device has drained, and one
# draining is made to serve many blocks. The GIL guards the list.

cdef enum:
    BLOCK_GRAIN = 512
    MOST_IDLE_BLOCKS = 256
    IDLE_SHARE = 16  # at most this fraction of a device's memory lies idle
    BLOCKS_FOR_A_DRAIN = 64
    BYTES_FOR_A_DRAIN = 256 << 20

cdef struct block:
    void *data
    uint64_t size, idle_limit
    uint32_t device
    int process
    uint64_t returned_at  # by `lending_clock`, if it was lent and the device has not drained since
    block *older

cdef block *idle_blocks = NULL
cdef uint64_t lending_clock = 0
cdef dict idle_limits = {}


cdef block *take_idle(uint32_t device, uint64_t size) noexcept:
    cdef block **link = &idle_blocks
    cdef block *found
    while link[0]:
        found = link[0]
        if (found.device == device and not found.returned_at and found.process == getpid()
                and size <= found.size <= size + size // 4):
            link[0] = found.older
            return found
        link = &found.older
    return NULL


cdef bint drain_would_pay(uint32_t device) noexcept:
    cdef uint64_t count = 0, size = 0
    cdef block *each = idle_blocks
    while each:
        if each.device == device and each.returned_at:
            count, size = count + 1, size + each.size
        each = each.older
    return count >= BLOCKS_FOR_A_DRAIN or size >= BYTES_FOR_A_DRAIN


cdef int drain(uint32_t device) except -1:
    cdef uint64_t start = lending_clock
    cdef int32_t result
    with nogil:
        result = gpuj2k_gpu_drain(device)
    check_gpu(result)
    cdef block *each = idle_blocks
    while each:
        if each.device == device and each.returned_at <= start:
            each.returned_at = 0
        each = each.older
    return 0


cdef void shed_idle(bint keeps_some) noexcept:
    """Frees the oldest blocks that pass the limits. cudaFree waits for the device's kernels."""
    cdef uint64_t count = 0, size = 0
    cdef block **link = &idle_blocks
    cdef block *shed = NULL
    cdef block *each
    while link[0]:
        each = link[0]
        if keeps_some and count < MOST_IDLE_BLOCKS and size + each.size <= each.idle_limit:
            count, size, link = count + 1, size + each.size, &each.older
        else:
            link[0] = each.older
            each.older, shed = shed, each
    while shed:
        each, shed = shed, shed.older
        if each.process == getpid():
            with nogil:
                gpuj2k_gpu_free(each.device, each.data)
        free(each)


def free_idle_memory():
    shed_idle(False)


cdef block *new_block(uint32_t device, uint64_t size) except NULL:
    cdef void *data = NULL
    cdef int32_t result
    with nogil:
        result = gpuj2k_gpu_allocate(device, size, &data)
    if result == GPU_OUT_OF_MEMORY:
        shed_idle(False)
        with nogil:
            result = gpuj2k_gpu_allocate(device, size, &data)
    check_gpu(result)
    cdef block *made = <block *>calloc(1, sizeof(block))
    if not made:
        gpuj2k_gpu_free(device, data)
        raise MemoryError
    made.data, made.size, made.device, made.process = data, size, device, getpid()
    return made


@cython.final
@cython.internal
cdef class Block:
    cdef block *held
    cdef bint is_lent

    def __cinit__(self, uint32_t device, uint64_t size):
        size = (size // BLOCK_GRAIN + 1) * BLOCK_GRAIN
        self.held = take_idle(device, size)
        if not self.held and drain_would_pay(device):
            drain(device)
            self.held = take_idle(device, size)
        if not self.held:
            self.held = new_block(device, size)
            if device not in idle_limits:
                idle_limits[device] = describe_device(device).memory_bytes // IDLE_SHARE
            self.held.idle_limit = idle_limits[device]

    def __dealloc__(self):
        global idle_blocks, lending_clock
        if not self.held:
            return
        lending_clock += 1
        self.held.returned_at = lending_clock if self.is_lent else 0
        self.held.older, idle_blocks = idle_blocks, self.held
        shed_idle(True)
