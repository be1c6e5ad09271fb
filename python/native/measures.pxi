# Comparison, summed-area tables and the wavelet transforms.

cdef tuple values_of_difference(const gpuj2k_difference *found):
    return found.max_error, found.mean_squared_error, found.psnr, found.ssim


def compare(Engine engine not None, Order order not None, Picture a not None, Picture b not None,
            Strided error_map, bint channels_first):
    """The overall difference, and then each channel's."""
    cdef uint32_t count = a.pixels.components + 1
    cdef Arena memory = Arena()
    found = <gpuj2k_difference *>memory.take(count, sizeof(gpuj2k_difference))
    map_pixels = <gpuj2k_pixels *>memory.take(1, sizeof(gpuj2k_pixels))
    job = <gpuj2k_compare_job *>memory.take(1, sizeof(gpuj2k_compare_job))
    cdef gpuj2k_report report
    for index in range(count):
        found[index].struct_size = sizeof(gpuj2k_difference)
    job.struct_size, job.a, job.b = sizeof(gpuj2k_compare_job), &a.pixels, &b.pixels
    job.overall, job.channels = found, found + 1
    if error_map is not None:
        describe_pixels(map_pixels, error_map, 0, channels_first)
        job.map = map_pixels
    order.wait()  # the call takes no stream
    with nogil:
        gpuj2k_compare(engine.codec, job, cleared(&report))
    check(&report)
    return [values_of_difference(&found[index]) for index in range(count)]


def integral(Engine engine, Order order not None, Strided image not None,
             Strided table not None):
    """The table is packed. With no engine, the arrays are on the current device."""
    cdef gpuj2k_pixels pixels
    cdef gpuj2k_integral_options options
    cdef gpuj2k_report report
    cdef Block scratch
    memset(&pixels, 0, sizeof(pixels))
    memset(&options, 0, sizeof(options))
    describe_pixels(&pixels, image, 0, False)
    options.struct_size = sizeof(options)
    if engine is not None:
        options.codec = engine.codec
    else:
        options.scratch_size = gpuj2k_integral_scratch_size(pixels.width, pixels.height, &options)
        scratch = Block(image._device, options.scratch_size)
        options.scratch, options.stream = scratch.held.data, order.queue.stream
    with nogil:
        gpuj2k_integral(&pixels, <int64_t *>table.data, &options, cleared(&report))
    order.wait()
    check(&report)


def wavelet_scratch_bytes(uint32_t width, uint32_t height, uint32_t levels):
    return gpuj2k_dwt_scratch_size(width, height, levels)


def wavelet(Engine engine, Order order not None, Strided source not None,
            Strided to not None, Strided scratch not None, uint32_t levels, origin,
            bint is_forward):
    """The arrays are packed and of int32 or float32, and with no engine on the current device."""
    cdef gpuj2k_dwt_options options
    cdef gpuj2k_report report
    cdef uint32_t height = to.shape[0], width = to.shape[1]
    cdef void *given = source.data
    cdef void *result = to.data
    cdef bint is_reversible = to.dtype.kind == "i"
    memset(&options, 0, sizeof(options))
    options.struct_size, options.report = sizeof(options), cleared(&report)
    options.x_origin, options.y_origin = origin
    options.scratch, options.scratch_size = scratch.data, scratch.count()
    if engine is not None:
        options.flags, options.codec = GPUJ2K_DWT_HOST, engine.codec
    else:
        options.stream = order.queue.stream
    with nogil:
        if is_reversible and is_forward:
            gpuj2k_fdwt53(<int32_t *>given, <int32_t *>result, width, height, levels, &options)
        elif is_reversible:
            gpuj2k_rdwt53(<int32_t *>given, <int32_t *>result, width, height, levels, &options)
        elif is_forward:
            gpuj2k_fdwt97(<float *>given, <float *>result, width, height, levels, &options)
        else:
            gpuj2k_rdwt97(<float *>given, <float *>result, width, height, levels, &options)
    order.wait()
    check(&report)
