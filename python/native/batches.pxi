# Running jobs to their end, with the GIL released and an eye on signals.

cdef enum:
    MILLISECONDS_BETWEEN_SIGNALS = 50

# Submitting device pixels blocks until all their work is queued, and cannot be interrupted. So a
# batch has at most as many samples as a GPU codes in about a third of a second.
cdef uint64_t MOST_DEVICE_SAMPLES = <uint64_t>8 << 30
cdef uint64_t SAMPLES_FOR_A_JOB = 1 << 16  # the least that a job counts for


@cython.no_gc_clear
cdef class Jobs:
    """The jobs of one call. Each has the index of its item, and an item that failed has none."""
    cdef Arena memory
    cdef object outcomes
    cdef size_t count
    cdef size_t *items
    cdef uint64_t *samples

    cdef int start(self, size_t capacity, outcomes) except -1:
        self.memory, self.outcomes = Arena(), outcomes
        self.items = <size_t *>self.memory.take(capacity, sizeof(size_t))
        self.samples = <uint64_t *>self.memory.take(capacity, sizeof(uint64_t))
        return 0

    cdef size_t add(self, size_t item, uint64_t samples) noexcept:
        self.items[self.count], self.samples[self.count] = item, max(samples, SAMPLES_FOR_A_JOB)
        self.count += 1
        return self.count - 1

    cdef void submit(self, gpuj2k_codec *codec, size_t first, size_t count, void *stream,
                     gpuj2k_batch **batch, gpuj2k_report *report) noexcept nogil:
        pass

    cdef object explain(self, size_t item, const gpuj2k_report *report):
        return error_of(report)

    cdef int run_all(self, Engine engine, void *stream) except -1:
        cdef size_t first = 0, end = 0
        cdef uint64_t samples
        while first < self.count:
            samples = 0
            while end < self.count and (not stream or samples < MOST_DEVICE_SAMPLES):
                samples += self.samples[end]
                end += 1
            self.run_batch(engine, first, end - first, stream)
            first = end
        return 0

    cdef int run_batch(self, Engine engine, size_t first, size_t count, void *stream) except -1:
        cdef gpuj2k_batch *batch = NULL
        cdef gpuj2k_report report
        cdef int status = GPUJ2K_OK
        with nogil:
            self.submit(engine.codec, first, count, stream, &batch, cleared(&report))
            if batch:
                status = gpuj2k_batch_wait(batch, MILLISECONDS_BETWEEN_SIGNALS)
        try:
            check(&report)
            PyErr_CheckSignals()
            while status == GPUJ2K_PENDING:
                with nogil:
                    status = gpuj2k_batch_wait(batch, MILLISECONDS_BETWEEN_SIGNALS)
                PyErr_CheckSignals()
            for job in range(count):
                if gpuj2k_batch_report(batch, job, cleared(&report)) or report.warnings:
                    self.note(self.items[first + job], &report)
        finally:
            if status == GPUJ2K_PENDING:
                with nogil:
                    gpuj2k_batch_cancel(batch)
                    gpuj2k_batch_wait(batch, -1)
            gpuj2k_batch_destroy(batch)
        return 0

    cdef int note(self, size_t item, const gpuj2k_report *report) except -1:
        if report.status < 0:
            self.outcomes.fail(item, self.explain(item, report))
        else:
            self.outcomes.warn(item, warnings_of(report))
        return 0
