# Encoding and transcoding, into bytes or into a file object.

cdef enum:
    BYTES_FOR_A_THREAD = 4 << 20  # of files that are copied into bytes objects


cdef struct growing_file:
    gpuj2k_sink sink
    char *data
    uint64_t size, capacity
    bint lacked_memory
    char *copy  # where it goes in the end


cdef int write_to_memory(void *user, uint64_t offset, const void *data, size_t size) noexcept nogil:
    cdef growing_file *file = <growing_file *>user
    cdef uint64_t capacity = max(offset + size, 2 * file.capacity)
    cdef char *grown
    if offset + size > file.capacity:
        grown = <char *>realloc(file.data, capacity)
        if not grown:
            file.lacked_memory = True
            return -1
        file.data, file.capacity = grown, capacity
    memcpy(file.data + offset, data, size)
    file.size = max(file.size, offset + size)
    return 0


cdef void move_file(void *user, size_t index) noexcept nogil:
    cdef growing_file *file = <growing_file *>user + index
    if file.size:
        memcpy(file.copy, file.data, file.size)
    free(file.data)
    file.data = NULL


@cython.no_gc_clear
cdef class FileJobs(Jobs):
    """Jobs that each give a file, whose size is not known before."""
    cdef growing_file *files
    cdef size_t capacity

    cdef int start(self, size_t capacity, outcomes) except -1:
        Jobs.start(self, capacity, outcomes)
        self.files = <growing_file *>self.memory.take(capacity, sizeof(growing_file))
        self.capacity = capacity
        return 0

    def __dealloc__(self):
        for item in range(self.capacity):
            free(self.files[item].data)

    cdef const gpuj2k_sink *sink_of(self, size_t item) except NULL:
        assert item < self.capacity and self.count < self.capacity
        cdef growing_file *file = &self.files[item]
        file.sink.struct_size = sizeof(gpuj2k_sink)
        file.sink.user, file.sink.write_at = file, write_to_memory
        return &file.sink

    cdef object explain(self, size_t item, const gpuj2k_report *report):
        if self.files[item].lacked_memory:
            return errors.OutOfMemoryError("there is too little memory for the file")
        return error_of(report)

    def run(self, Engine engine not None, Order order not None):
        """The bytes for each item. Those of an item that has failed mean nothing."""
        cdef uint64_t total = 0
        self.run_all(engine, order.queue.stream)
        results = []
        for item in range(self.capacity):
            results.append(PyBytes_FromStringAndSize(NULL, self.files[item].size))
            self.files[item].copy = PyBytes_AsString(results[item])
            total += self.files[item].size
        with nogil:
            run_in_parallel(move_file, self.files, self.capacity,
                            min(engine.threads, total // BYTES_FOR_A_THREAD))
        return results


@cython.final
cdef class NativeCoding:
    """All of the coding that does not depend on the image."""
    cdef gpuj2k_coding coding
    cdef Arena memory
    cdef bytes preset
    cdef double frame_rate

    def __cinit__(self, dict fields not None, tuple psnr not None, bytes comment, bytes preset,
                  double frame_rate, list progressions not None, raised):
        cdef double *targets
        self.memory, self.preset, self.frame_rate = Arena(), preset, frame_rate
        coding_of_fields(&self.coding, fields)
        if comment is not None:
            self.coding.comment = <const char *>self.memory.copy(comment)
        if psnr:
            assert len(psnr) == self.coding.layers
            self.coding.layer_psnr = targets = <double *>self.memory.take(len(psnr), sizeof(double))
            for layer in range(len(psnr)):
                targets[layer] = psnr[layer]
        self.coding.raised_component, self.coding.raised_planes = raised
        if progressions:
            self.set_progressions(progressions)

    cdef int set_progressions(self, list values) except -1:
        each = <gpuj2k_progression *>self.memory.take(len(values), sizeof(gpuj2k_progression))
        self.coding.progressions, self.coding.progression_count = each, len(values)
        for value in values:
            each.struct_size = sizeof(gpuj2k_progression)
            (each.first_resolution, each.first_component, each.end_layer, each.end_resolution,
             each.end_component, each.order) = value
            each += 1
        return 0


@cython.final
@cython.no_gc  # a writer may be reading it while the collector clears a cycle
cdef class Picture:
    """An image and its coding: all of an encode job but the sink."""
    cdef gpuj2k_pixels pixels
    cdef gpuj2k_coding coding
    cdef gpuj2k_encode_job job
    cdef Arena memory
    cdef list borrowed

    def __cinit__(self):
        self.memory, self.borrowed = Arena(), []
        self.job.struct_size = sizeof(self.job)
        self.job.source, self.job.coding = &self.pixels, &self.coding

    def set_array(self, Strided array not None, bint channels_first):
        describe_pixels(&self.pixels, array, 0, channels_first)
        self.borrowed.append(array)
        return self.pixels.width, self.pixels.height, self.pixels.components

    def set_planes(self, list arrays not None, subsampling, size):
        describe_planes(&self.pixels, arrays, self.memory)
        cdef gpuj2k_plane *planes = <gpuj2k_plane *>self.pixels.planes
        for c in range(len(arrays)):
            planes[c].x_subsampling, planes[c].y_subsampling = subsampling[c]
        self.pixels.width, self.pixels.height = size
        self.borrowed.append(arrays)

    def set_shape(self, size, uint32_t components, dtype):
        """For a writer, whose samples come later."""
        self.pixels.struct_size, self.pixels.sample_type = sizeof(self.pixels), SAMPLE_TYPES[dtype]
        (self.pixels.width, self.pixels.height), self.pixels.components = size, components

    def set_bits(self, list bits not None):
        """For a comparison, which takes one depth for an array or one for each plane."""
        assert len(bits) == self.pixels.components
        self.pixels.bits = max(bits)
        for c in range(len(bits) if self.pixels.planes else 0):
            (<gpuj2k_plane *>self.pixels.planes)[c].bits = bits[c]

    def set_meaning(self, list channels not None, uint32_t colour_space, NativeMetadata metadata):
        assert len(channels) == self.pixels.components
        self.pixels.channels = channels_of_values(channels, self.memory)
        self.pixels.colour_space = colour_space
        if metadata is not None:
            self.job.metadata = &metadata.metadata
            self.borrowed.append(metadata)

    def set_coding(self, NativeCoding options not None, list caps not None, uint32_t flags):
        cdef gpuj2k_report report
        cdef uint64_t *layer_bytes
        self.coding = options.coding
        self.coding.flags |= flags
        self.borrowed.append(options)
        if caps:
            self.coding.target_bytes = caps[-1]
        if len(caps) > 1:
            assert len(caps) == self.coding.layers
            layer_bytes = <uint64_t *>self.memory.take(len(caps), sizeof(uint64_t))
            self.coding.layer_bytes = layer_bytes
            for layer in range(len(caps)):
                layer_bytes[layer] = caps[layer]
        if options.preset is not None:
            gpuj2k_preset_fit(options.preset, options.frame_rate, &self.pixels, &self.coding,
                              cleared(&report))
            check(&report)


@cython.final
@cython.no_gc_clear
cdef class Encoding(FileJobs):
    cdef gpuj2k_encode_job *jobs
    cdef list pictures

    def __cinit__(self, list pictures not None, outcomes):
        """A Picture for each item, or None for one that has failed."""
        cdef Picture picture
        self.start(len(pictures), outcomes)
        self.pictures = pictures
        self.jobs = <gpuj2k_encode_job *>self.memory.take(len(pictures), sizeof(gpuj2k_encode_job))
        for item, picture in enumerate(pictures):
            if picture is not None:
                self.jobs[self.count] = picture.job
                self.jobs[self.count].to = self.sink_of(item)
                self.add(item, <uint64_t>picture.pixels.width * picture.pixels.height
                         * picture.pixels.components)

    cdef void submit(self, gpuj2k_codec *codec, size_t first, size_t count, void *stream,
                     gpuj2k_batch **batch, gpuj2k_report *report) noexcept nogil:
        gpuj2k_submit_encode(codec, self.jobs + first, count, stream, batch, report)


@cython.final
@cython.no_gc_clear
cdef class Transcoding(FileJobs):
    cdef gpuj2k_transcode_job *jobs
    cdef dict borrowed

    def __cinit__(self, size_t count, outcomes):
        self.start(count, outcomes)
        self.borrowed = {}
        self.jobs = <gpuj2k_transcode_job *>self.memory.take(count, sizeof(gpuj2k_transcode_job))

    def add_job(self, size_t item, Handle handle not None, uint32_t flags, NativeMetadata metadata,
                organisation):
        """Any organisation is the fields, the stated_option bits and the unwanted flags."""
        cdef gpuj2k_coding asked
        cdef gpuj2k_coding *chosen = NULL
        if organisation is not None:
            coding_of_fields(&asked, organisation[0])
            chosen = <gpuj2k_coding *>self.memory.take(1, sizeof(gpuj2k_coding))
            stated, unwanted = <uint32_t>organisation[1], <uint32_t>organisation[2]
            with nogil:
                chosen[0] = organisation_of_copy(handle.state.image, &asked, stated, unwanted)
        cdef const gpuj2k_sink *sink = self.sink_of(item)
        cdef gpuj2k_transcode_job *job = &self.jobs[self.add(item, 0)]
        job.struct_size, job.image, job.to = sizeof(gpuj2k_transcode_job), handle.state.image, sink
        job.flags, job.organisation = flags, chosen
        job.metadata = NULL if metadata is None else &metadata.metadata
        self.borrowed[item] = handle, metadata

    cdef void submit(self, gpuj2k_codec *codec, size_t first, size_t count, void *stream,
                     gpuj2k_batch **batch, gpuj2k_report *report) noexcept nogil:
        gpuj2k_submit_transcode(codec, self.jobs + first, count, batch, report)

    cdef object explain(self, size_t item, const gpuj2k_report *report):
        if self.files[item].lacked_memory:
            return FileJobs.explain(self, item, report)
        return (<Handle>self.borrowed[item][0]).explain(report)


# ---- Pushing rows or tiles -----------------------------------------------------------------------

@cython.final
@cython.internal
cdef class Outlet:
    """Apart from its writer, so that a call from the codec cannot bring a dying writer to life."""
    cdef object write_at, failure


cdef int write_to_python(void *user, uint64_t offset, const void *data,
                         size_t size) noexcept with gil:
    cdef Outlet outlet = <Outlet>user
    try:
        outlet.write_at(offset, bytes_at(data, size))
    except BaseException as failure:
        outlet.failure = failure
        return -1
    return 0


@cython.final
@cython.no_gc_clear
cdef class NativeWriter:
    """For one thread at a time."""
    cdef gpuj2k_writer *writer
    cdef gpuj2k_sink sink
    cdef Engine engine
    cdef Picture picture
    cdef Outlet outlet

    def __cinit__(self, Engine engine not None, Picture picture not None, write_at):
        cdef gpuj2k_report report
        self.engine, self.picture, self.outlet = engine, picture, Outlet()
        self.outlet.write_at = write_at
        self.sink.struct_size, self.sink.write_at = sizeof(gpuj2k_sink), write_to_python
        self.sink.user, picture.job.to = <void *>self.outlet, &self.sink
        with nogil:
            gpuj2k_writer_create(engine.codec, &picture.job, &self.writer, cleared(&report))
        self.check(&report)

    def __dealloc__(self):
        if self.writer and self.engine.process == getpid():
            with nogil:
                gpuj2k_writer_destroy(self.writer)

    cdef int check(self, const gpuj2k_report *report) except -1:
        failure = self.outlet.failure
        if report.status == GPUJ2K_E_IO and failure is not None:
            raise errors.FileError(f"writing the file failed: {failure!r}") from failure
        return check(report)

    def push(self, uint32_t x, uint32_t y, Strided piece not None, bint channels_first):
        cdef gpuj2k_pixels pixels
        cdef gpuj2k_report report
        memset(&pixels, 0, sizeof(pixels))
        describe_pixels(&pixels, piece, 0, channels_first)
        with nogil:
            gpuj2k_writer_push(self.writer, x, y, &pixels, cleared(&report))
        self.check(&report)
        return pixels.width, pixels.height

    def finish(self):
        cdef gpuj2k_report report
        with nogil:
            gpuj2k_writer_finish(self.writer, cleared(&report))
        self.check(&report)
