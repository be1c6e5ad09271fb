# What the module uses of include/gpuj2k/. The C compiler checks these against the headers.
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef extern from "gpuj2k/gpuj2k.h" nogil:
    enum:
        GPUJ2K_OK, GPUJ2K_PARTIAL, GPUJ2K_PENDING, GPUJ2K_E_ARGUMENT, GPUJ2K_E_IO
        GPUJ2K_HOST, GPUJ2K_DEVICE, GPUJ2K_F32
        GPUJ2K_COLOUR_SRGB, GPUJ2K_COLOUR_GREY
        GPUJ2K_RAW_COMPONENTS, GPUJ2K_FOR_DISPLAY, GPUJ2K_HT, GPUJ2K_BOXED
        GPUJ2K_MAX_RESOLUTIONS
    ctypedef int gpuj2k_warning

    ctypedef struct gpuj2k_codec
    ctypedef struct gpuj2k_image
    ctypedef struct gpuj2k_batch
    ctypedef struct gpuj2k_writer

    ctypedef struct gpuj2k_report:
        uint32_t struct_size, warnings, limit
        int32_t status
        uint64_t offset
        char message[240]
    ctypedef struct gpuj2k_device:
        uint32_t struct_size, compute_major, compute_minor, multiprocessors
        uint64_t memory_bytes
        char name[256]
    ctypedef struct gpuj2k_config:
        uint32_t struct_size, backend, device, threads
        uint64_t max_samples, max_work_items, max_host_bytes, max_device_bytes, max_metadata_bytes
        int32_t stream_priority
    ctypedef struct gpuj2k_usage:
        uint32_t struct_size, threads, has_touched_cuda
        uint64_t host_bytes, peak_host_bytes, device_bytes, peak_device_bytes
    ctypedef struct gpuj2k_source:
        uint32_t struct_size
        const void *data
        uint64_t size
        void *user
        int (*read_at)(void *user, uint64_t offset, void *to, size_t size) noexcept nogil
    ctypedef struct gpuj2k_sink:
        uint32_t struct_size
        void *user
        int (*write_at)(void *user, uint64_t offset, const void *data, size_t size) noexcept nogil
    ctypedef struct gpuj2k_plane:
        uint32_t struct_size, sample_type, bits, alpha, width, height, x_subsampling, y_subsampling
        void *data
        uint64_t size
        int64_t x_stride, y_stride
    ctypedef struct gpuj2k_channel:
        uint32_t struct_size, bits, alpha, flags
    ctypedef struct gpuj2k_pixels:
        uint32_t struct_size, memory, sample_type, bits, width, height, components
        uint32_t colour_space, alpha, needs_planes
        void *data
        uint64_t size
        int64_t x_stride, y_stride, c_stride
        const gpuj2k_plane *planes
        const gpuj2k_channel *channels
    ctypedef struct gpuj2k_view:
        uint32_t struct_size, flags, x, y, width, height, reduce, layers, component_count
        const uint32_t *components
        uint32_t resize_width, resize_height, filter, resize_flags
        const float *scales
        const float *offsets
        uint32_t sign, colour_space, xyz_to
    ctypedef struct gpuj2k_progression:
        uint32_t struct_size, order, first_resolution, end_resolution
        uint32_t first_component, end_component, end_layer
    ctypedef struct gpuj2k_coding:
        uint32_t struct_size, flags, wavelet, resolutions, guard_bits
        uint32_t block_width, block_height, block_style, x_origin, y_origin
        uint32_t tile_width, tile_height, tile_x_origin, tile_y_origin
        uint32_t order, tile_parts, profile, quality, layers, precinct_count
        uint32_t precinct_widths[33]
        uint32_t precinct_heights[33]
        uint64_t target_bytes
        const uint64_t *layer_bytes
        const double *layer_psnr
        const char *comment
        const gpuj2k_progression *progressions
        uint32_t progression_count, raised_component, raised_planes, effort, tune, max_error
        uint32_t xyz_from
    ctypedef struct gpuj2k_box:
        uint32_t struct_size, depth, header_size
        char type[4]
        uint64_t offset, size
        const void *data
    ctypedef struct gpuj2k_comment:
        uint32_t struct_size, is_text
        const void *data
        uint64_t size
    ctypedef struct gpuj2k_palette:
        uint32_t struct_size, entries, columns
        const gpuj2k_channel *channels
        const int32_t *values
    ctypedef struct gpuj2k_metadata:
        uint32_t struct_size, box_count
        const gpuj2k_box *boxes
        const void *icc_profile
        uint64_t icc_size
        double capture_x, capture_y, display_x, display_y
        const gpuj2k_palette *palette
        const void *colour_parameters
        uint32_t colour_parameter_bytes, enumerated_colour_space
        const gpuj2k_comment *comments
        uint64_t comment_count
    ctypedef struct gpuj2k_info:
        uint32_t struct_size, width, height, components, reversible, max_reduce, palette_entries
        uint32_t capabilities
        char brand[4]
    ctypedef struct gpuj2k_inspection:
        uint32_t struct_size, codestreams, lossless
    ctypedef struct gpuj2k_decode_job:
        uint32_t struct_size
        const gpuj2k_image *image
        const gpuj2k_view *view
        const gpuj2k_pixels *to
    ctypedef struct gpuj2k_encode_job:
        uint32_t struct_size
        const gpuj2k_pixels *source "from"
        const gpuj2k_coding *coding
        const gpuj2k_metadata *metadata
        const gpuj2k_sink *to
    ctypedef struct gpuj2k_transcode_job:
        uint32_t struct_size, flags
        const gpuj2k_image *image
        const gpuj2k_sink *to
        const gpuj2k_metadata *metadata
        const gpuj2k_coding *organisation

    uint32_t gpuj2k_version()
    const char *gpuj2k_warning_text(gpuj2k_warning)
    uint32_t gpuj2k_device_count(gpuj2k_report *)
    int gpuj2k_get_device(uint32_t, gpuj2k_device *)
    int gpuj2k_codec_create(const gpuj2k_config *, gpuj2k_codec **, gpuj2k_report *)
    void gpuj2k_codec_destroy(gpuj2k_codec *)
    int gpuj2k_codec_usage(const gpuj2k_codec *, gpuj2k_usage *)
    void gpuj2k_codec_trim(gpuj2k_codec *)
    void gpuj2k_codec_expect(gpuj2k_codec *, uint64_t, uint32_t)

    int gpuj2k_open(const gpuj2k_codec *, const gpuj2k_source *, gpuj2k_image **, gpuj2k_report *)
    void gpuj2k_close(gpuj2k_image *)
    int gpuj2k_get_shape(const gpuj2k_image *, const gpuj2k_view *, gpuj2k_pixels *,
                         gpuj2k_report *)
    int gpuj2k_get_plane(const gpuj2k_image *, const gpuj2k_view *, uint32_t, gpuj2k_plane *)
    int gpuj2k_get_coding(const gpuj2k_image *, gpuj2k_coding *)
    int gpuj2k_get_info(const gpuj2k_image *, gpuj2k_info *)
    int gpuj2k_get_metadata(const gpuj2k_image *, gpuj2k_metadata *)
    int gpuj2k_get_comment(const gpuj2k_image *, uint32_t, gpuj2k_comment *)
    int gpuj2k_inspect(const gpuj2k_image *, uint32_t, gpuj2k_inspection *, gpuj2k_report *)

    int gpuj2k_submit_decode(gpuj2k_codec *, const gpuj2k_decode_job *, size_t, void *,
                             gpuj2k_batch **, gpuj2k_report *)
    int gpuj2k_submit_encode(gpuj2k_codec *, const gpuj2k_encode_job *, size_t, void *,
                             gpuj2k_batch **, gpuj2k_report *)
    int gpuj2k_submit_transcode(gpuj2k_codec *, const gpuj2k_transcode_job *, size_t,
                                gpuj2k_batch **, gpuj2k_report *)
    int gpuj2k_batch_wait(gpuj2k_batch *, int32_t)
    int gpuj2k_batch_report(const gpuj2k_batch *, size_t, gpuj2k_report *)
    void gpuj2k_batch_cancel(gpuj2k_batch *)
    void gpuj2k_batch_destroy(gpuj2k_batch *)

    int gpuj2k_writer_create(gpuj2k_codec *, const gpuj2k_encode_job *, gpuj2k_writer **,
                             gpuj2k_report *)
    int gpuj2k_writer_push(gpuj2k_writer *, uint32_t, uint32_t, const gpuj2k_pixels *,
                           gpuj2k_report *)
    int gpuj2k_writer_finish(gpuj2k_writer *, gpuj2k_report *)
    void gpuj2k_writer_destroy(gpuj2k_writer *)

cdef extern from "gpuj2k/presets.h" nogil:
    enum: GPUJ2K_PRESET_USUALLY_BARE
    ctypedef struct gpuj2k_preset:
        uint32_t struct_size, flags
        const char *name
        const char *purpose
        const double *ratios
        uint32_t ratio_count, needs

    int gpuj2k_get_preset(uint32_t, gpuj2k_preset *)
    int gpuj2k_preset_apply(const char *, gpuj2k_coding *, gpuj2k_report *)
    int gpuj2k_preset_fit(const char *, double, const gpuj2k_pixels *, gpuj2k_coding *,
                          gpuj2k_report *)

cdef extern from "gpuj2k/dwt.h" nogil:
    enum: GPUJ2K_DWT_HOST
    ctypedef struct gpuj2k_dwt_options:
        uint32_t struct_size, flags, x_origin, y_origin
        void *stream
        gpuj2k_codec *codec
        void *scratch
        uint64_t scratch_size
        gpuj2k_report *report

    uint64_t gpuj2k_dwt_scratch_size(uint32_t, uint32_t, uint32_t)
    int gpuj2k_fdwt53(int32_t *, int32_t *, uint32_t, uint32_t, uint32_t,
                      const gpuj2k_dwt_options *)
    int gpuj2k_rdwt53(int32_t *, int32_t *, uint32_t, uint32_t, uint32_t,
                      const gpuj2k_dwt_options *)
    int gpuj2k_fdwt97(float *, float *, uint32_t, uint32_t, uint32_t, const gpuj2k_dwt_options *)
    int gpuj2k_rdwt97(float *, float *, uint32_t, uint32_t, uint32_t, const gpuj2k_dwt_options *)

cdef extern from "gpuj2k/metrics.h" nogil:
    ctypedef struct gpuj2k_integral_options:
        uint32_t struct_size
        void *stream
        gpuj2k_codec *codec
        void *scratch
        uint64_t scratch_size
    ctypedef struct gpuj2k_difference:
        uint32_t struct_size, max_error
        double mean_squared_error, psnr, ssim
    ctypedef struct gpuj2k_compare_job:
        uint32_t struct_size
        const gpuj2k_pixels *a
        const gpuj2k_pixels *b
        gpuj2k_difference *overall
        gpuj2k_difference *channels
        const gpuj2k_pixels *map

    uint64_t gpuj2k_integral_scratch_size(uint32_t, uint32_t, const gpuj2k_integral_options *)
    int gpuj2k_integral(const gpuj2k_pixels *, int64_t *, const gpuj2k_integral_options *,
                        gpuj2k_report *)
    int gpuj2k_compare(gpuj2k_codec *, const gpuj2k_compare_job *, gpuj2k_report *)
