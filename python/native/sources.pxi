# Compressed bytes, and the open images that borrow them.

cdef extern from "<string.h>" nogil:
    void *memmem(const void *, size_t, const void *, size_t)

cdef enum:
    OPENS_BETWEEN_SIGNALS = 4096
    OPENS_FOR_A_THREAD = 32  # from memory; one that reads a file counts for FILE_WEIGHT
    FILE_WEIGHT = 4


@cython.final
cdef class DiskFile:
    cdef disk_file *file

    def __cinit__(self, path, bint is_pinned=True):
        """From an absolute path in bytes, or from a descriptor, which it takes over."""
        if type(path) is bytes:
            self.file = disk_file_at(path, is_pinned)
        else:
            self.file = disk_file_adopt(path)
        if not self.file:
            raise MemoryError

    def __dealloc__(self):
        disk_file_free(self.file)


cdef gpuj2k_pixels any_shape_of(const gpuj2k_image *image) noexcept nogil:
    """The shape of the whole image, or of its first pixel if that is over a limit."""
    cdef gpuj2k_pixels shape
    cdef gpuj2k_view corner
    memset(&shape, 0, sizeof(shape))
    memset(&corner, 0, sizeof(corner))
    corner.struct_size, shape.struct_size = sizeof(corner), sizeof(shape)
    if gpuj2k_get_shape(image, &corner, &shape, NULL) != GPUJ2K_OK:
        corner.width = corner.height = 1
        gpuj2k_get_shape(image, &corner, &shape, NULL)
    return shape


cdef struct opened:
    gpuj2k_source source
    gpuj2k_image *image
    gpuj2k_pixels whole  # its shape, or zeros if that is over a limit
    disk_file *file
    uint64_t start  # in the file
    int problem  # the last failure to read the file
    bint has_missing_pixels, has_palette, has_floats


cdef int read_from_disk(void *user, uint64_t offset, void *to, size_t size) noexcept nogil:
    cdef opened *state = <opened *>user
    cdef int problem = disk_file_read(state.file, state.start + offset, to, size)
    if problem:
        state.problem = problem
    return problem


cdef int read_from_python(void *user, uint64_t offset, void *to, size_t size) noexcept with gil:
    cdef Handle handle = <Handle>user
    cdef bytes data
    try:
        data = handle.keeper.read_at(offset, size)
        if <size_t>len(data) != size:
            raise EOFError(f"it gave {len(data)} of {size} bytes at {offset}")
    except BaseException as failure:
        handle.failure = failure
        return -1
    memcpy(to, <const char *>data, size)
    return 0


@cython.final
@cython.no_gc_clear
cdef class Handle:
    """An open gpuj2k_image. It is closed with its last reference, so never under a running call."""
    cdef opened state
    cdef object keeper, failure

    def __cinit__(self, source):
        """From bytes, a memoryview, (DiskFile, offset, size or None), or a FileReader."""
        cdef gpuj2k_source *given = &self.state.source
        cdef Buffer buffer
        given.struct_size = sizeof(gpuj2k_source)
        self.keeper = source
        if type(source) is bytes:
            given.data, given.size = PyBytes_AsString(source), len(<bytes>source)
        elif type(source) is tuple:
            self.state.file, self.state.start = (<DiskFile?>source[0]).file, source[1]
            given.size = UINT64_MAX if source[2] is None else source[2]
            given.user, given.read_at = &self.state, read_from_disk
        elif type(source) is memoryview:
            self.keeper = buffer = Buffer(source, PyBUF_SIMPLE)
            given.data = buffer.view.buf if buffer.view.len else <void *>b""
            given.size = buffer.view.len
        else:
            given.size, given.user, given.read_at = source.size, <void *>self, read_from_python

    def __dealloc__(self):
        gpuj2k_close(self.state.image)

    cdef object explain(self, const gpuj2k_report *report):
        """The error for a report, with the cause that a failed read left here."""
        problem, failure = self.state.problem, self.failure
        if report.status != GPUJ2K_E_IO or (not problem and failure is None):
            return error_of(report)
        if problem == DISK_FILE_IS_SPECIAL:
            return errors.FileError("it is not a regular file; open it, and pass the file object")
        if problem == DISK_FILE_HAS_CHANGED:
            return errors.FileError("the file was changed or cut while it was open")
        if problem:
            return errors.from_errno(problem)
        if not isinstance(failure, Exception):  # such as KeyboardInterrupt
            raise failure
        error = errors.FileError(f"reading it failed: {failure!r}")
        error.__cause__ = failure
        return error

    cdef int read(self, uint64_t offset, void *to, size_t size) except -1:
        cdef gpuj2k_source *given = &self.state.source
        cdef gpuj2k_report report
        if given.data:
            memcpy(to, <const char *>given.data + offset, size)
        elif given.read_at(given.user, offset, to, size):
            cleared(&report).status = GPUJ2K_E_IO
            raise self.explain(&report)
        return 0

    @property
    def has_missing_pixels(self):
        return self.state.has_missing_pixels

    def info(self):
        """The width, the height, the levels, whether it is reversible and whether it is boxed."""
        cdef gpuj2k_info info
        info.struct_size = sizeof(info)
        gpuj2k_get_info(self.state.image, &info)
        return info.width, info.height, info.max_reduce, info.reversible != 0, info.brand[0] != 0

    def capabilities(self):
        cdef gpuj2k_info info
        info.struct_size = sizeof(info)
        gpuj2k_get_info(self.state.image, &info)
        return info.capabilities

    def planes(self, NativeView view not None):
        """For each channel: its width, height, dtype, bits, alpha and subsampling."""
        cdef gpuj2k_plane plane
        plane.struct_size = sizeof(plane)
        found = []
        while gpuj2k_get_plane(self.state.image, &view.view, len(found), &plane) == GPUJ2K_OK:
            found.append((plane.width, plane.height, DTYPES[plane.sample_type], plane.bits,
                          plane.alpha, (plane.x_subsampling, plane.y_subsampling)))
        return found

    def colour_space(self):
        return any_shape_of(self.state.image).colour_space

    def coding(self):
        cdef gpuj2k_coding coding
        coding.struct_size = sizeof(coding)
        with nogil:
            gpuj2k_get_coding(self.state.image, &coding)
        return fields_of_coding(&coding)

    def palette(self):
        cdef gpuj2k_metadata metadata = metadata_in(self.state.image)
        return table_of_palette(metadata.palette)

    def comments(self):
        cdef gpuj2k_comment comment
        comment.struct_size = sizeof(comment)
        found = []
        while gpuj2k_get_comment(self.state.image, len(found), &comment) == GPUJ2K_OK:
            found.append(value_of_comment(&comment))
        return found

    def inspect(self, uint32_t depth):
        cdef gpuj2k_inspection found
        cdef gpuj2k_report report
        found.struct_size = sizeof(found)
        with nogil:
            gpuj2k_inspect(self.state.image, depth, &found, cleared(&report))
        if report.status < 0:
            raise self.explain(&report)
        return found.codestreams, found.lossless != 0


cdef gpuj2k_metadata metadata_in(const gpuj2k_image *image) noexcept nogil:
    cdef gpuj2k_metadata metadata
    metadata.struct_size = sizeof(metadata)
    gpuj2k_get_metadata(image, &metadata)
    return metadata


cdef bint may_mark_missing_pixels(const gpuj2k_box *box) noexcept nogil:
    """A quick look that spares most files a reading of their description; see docs/meaning.md."""
    return (box.data and box.size > UUID_BYTES and not memcmp(box.type, b"uuid", 4)
            and not memcmp(box.data, uuid_boxes[<int>BOX_OF_ITEMS].uuid, UUID_BYTES)
            and (memmem(box.data, box.size, b"nodata", 6) or memmem(box.data, box.size, b"mask", 4)
                 or memmem(box.data, box.size, b"NODATA", 6)))


cdef struct opening:
    const gpuj2k_codec *codec
    opened *state
    gpuj2k_report report


cdef void open_one(void *user, size_t index) noexcept nogil:
    cdef opening *job = <opening *>user + index
    cdef opened *state = job.state
    cdef uint64_t size = 0
    cleared(&job.report)
    if state.file:
        state.problem = disk_file_size(state.file, &size)
        if state.problem:
            job.report.status = GPUJ2K_E_IO
            return
        state.source.size = min(state.source.size, size - min(size, state.start))
    if gpuj2k_open(job.codec, &state.source, &state.image, &job.report) < 0:
        return
    state.whole.struct_size = sizeof(gpuj2k_pixels)
    gpuj2k_get_shape(state.image, NULL, &state.whole, NULL)
    cdef gpuj2k_pixels some = state.whole if state.whole.width else any_shape_of(state.image)
    state.has_floats = sample_type_is_float(some.sample_type)
    cdef gpuj2k_metadata metadata = metadata_in(state.image)
    state.has_palette = metadata.palette != NULL
    for box in range(metadata.box_count):
        state.has_missing_pixels |= may_mark_missing_pixels(&metadata.boxes[box])


def open_handles(Engine engine not None, list sources not None, outcomes):
    """A Handle for each source, which may be one already, or None for each that has failed."""
    cdef list handles = [each if each is None or type(each) is Handle else Handle(each)
                         for each in sources]
    cdef list new = [index for index in range(len(sources)) if handles[index] is not sources[index]]
    cdef Arena memory = Arena()
    jobs = <opening *>memory.take(min(len(new), OPENS_BETWEEN_SIGNALS), sizeof(opening))
    cdef size_t count, weight, job
    for first in range(0, len(new), OPENS_BETWEEN_SIGNALS):
        indices = new[first:first + OPENS_BETWEEN_SIGNALS]
        count, weight = len(indices), 0
        for job in range(count):
            jobs[job].codec, jobs[job].state = engine.codec, &(<Handle>handles[indices[job]]).state
            weight += 1 if jobs[job].state.source.data else FILE_WEIGHT
        with nogil:
            run_in_parallel(open_one, jobs, count,
                            min(engine.threads, weight // OPENS_FOR_A_THREAD))
        PyErr_CheckSignals()
        for job in range(count):
            if jobs[job].report.status < 0:
                index = indices[job]
                error, handles[index] = (<Handle>handles[index]).explain(&jobs[job].report), None
                outcomes.fail(index, error)
    return handles
