# From the library's reports to exceptions, and memory that lasts as long as an object.

cdef str text_of(const char *message):
    return message.decode("utf-8", "replace")


cdef inline gpuj2k_report *cleared(gpuj2k_report *report) noexcept nogil:
    report.struct_size = sizeof(gpuj2k_report)
    report.status = report.warnings = report.limit = report.offset = report.message[0] = 0
    return report


cdef object error_of(const gpuj2k_report *report):
    return errors.from_status(report.status, text_of(report.message), report.limit, report.offset)


cdef int check(const gpuj2k_report *report) except -1:
    if report.status < 0:
        raise error_of(report)
    return 0


cdef list warnings_of(const gpuj2k_report *report):
    texts = [text_of(gpuj2k_warning_text(<gpuj2k_warning>(1 << bit)))
             for bit in range(31) if report.warnings >> bit & 1]
    if report.status == GPUJ2K_PARTIAL and report.message[0]:
        texts.append(f"the image is partial: {text_of(report.message)}")
    return texts


cdef int check_gpu(int32_t result) except -1:
    if result == GPU_OUT_OF_MEMORY:
        raise errors.OutOfMemoryError("the GPU has too little free memory for the array")
    if result:
        cause = text_of(gpuj2k_gpu_error_text(result))
        raise errors.DeviceError(f"the GPU cannot be used: {cause}")
    return 0


@cython.final
cdef class Arena:
    """Zeroed allocations that are freed together."""
    cdef void **last  # each starts with a pointer to the one before, padded to 16 bytes

    cdef void *take(self, size_t count, size_t size) except NULL:
        cdef void **taken = <void **>calloc(count * size + 16, 1) if count <= UINT32_MAX else NULL
        if not taken:
            raise MemoryError
        taken[0] = self.last
        self.last = taken
        return <char *>taken + 16

    cdef void *copy(self, bytes data) except NULL:
        return memcpy(self.take(1, len(data) + 1), <const char *>data, len(data))

    def __dealloc__(self):
        cdef void **taken
        while self.last:
            taken, self.last = self.last, <void **>self.last[0]
            free(taken)
