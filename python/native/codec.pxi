# Codecs and devices.

@cython.final
cdef class Engine:
    """A gpuj2k_codec. It is destroyed with its last reference, so never under a running call."""
    cdef gpuj2k_codec *codec
    cdef readonly uint32_t device, threads
    cdef readonly int process

    def __cinit__(self, uint32_t backend, uint32_t device, uint32_t threads=0,
                  uint64_t max_samples=0, uint64_t max_work_items=0, uint64_t max_memory=0,
                  uint64_t max_device_memory=0, uint64_t max_metadata=0,
                  int32_t stream_priority=0):
        cdef gpuj2k_config config
        cdef gpuj2k_report report
        memset(&config, 0, sizeof(config))
        config.struct_size = sizeof(config)
        config.backend, config.device, config.threads = backend, device, threads
        config.max_samples, config.max_work_items = max_samples, max_work_items
        config.max_host_bytes, config.max_device_bytes = max_memory, max_device_memory
        config.max_metadata_bytes, config.stream_priority = max_metadata, stream_priority
        with nogil:
            gpuj2k_codec_create(&config, &self.codec, cleared(&report))
        check(&report)
        self.device, self.process, self.threads = device, getpid(), self.usage()["threads"]

    def __dealloc__(self):
        with nogil:
            gpuj2k_codec_destroy(self.codec)

    def usage(self):
        cdef gpuj2k_usage usage
        usage.struct_size = sizeof(usage)
        gpuj2k_codec_usage(self.codec, &usage)
        cdef dict fields = usage
        del fields["struct_size"], fields["has_touched_cuda"]
        return fields

    @property
    def has_touched_cuda(self):
        cdef gpuj2k_usage usage
        usage.struct_size = sizeof(usage)
        gpuj2k_codec_usage(self.codec, &usage)
        return usage.has_touched_cuda != 0

    def trim(self):
        with nogil:
            gpuj2k_codec_trim(self.codec)

    def expect(self, uint64_t samples, bint ht):
        with nogil:
            gpuj2k_codec_expect(self.codec, samples, GPUJ2K_HT if ht else 0)


def version():
    cdef uint32_t number = gpuj2k_version()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


cdef gpuj2k_device describe_device(uint32_t index) noexcept nogil:
    cdef gpuj2k_device device
    memset(&device, 0, sizeof(device))
    device.struct_size = sizeof(device)
    gpuj2k_get_device(index, &device)
    return device


def count_devices():
    cdef uint32_t count
    with nogil:
        count = gpuj2k_device_count(NULL)
    return count


def device_fields(uint32_t index):
    cdef gpuj2k_device found = describe_device(index)
    return (text_of(found.name), found.memory_bytes, (found.compute_major, found.compute_minor),
            found.multiprocessors)


def current_device():
    cdef uint32_t device = 0
    cdef int32_t result
    with nogil:
        result = gpuj2k_gpu_current(&device)
    check_gpu(result)
    return device


def switch_device(uint32_t device):
    """Makes a GPU the calling thread's current one, and gives the one that was."""
    cdef uint32_t previous = 0
    cdef int32_t result
    with nogil:
        result = gpuj2k_gpu_switch(device, &previous)
    check_gpu(result)
    return previous
