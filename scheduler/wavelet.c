/* The calls of gpuj2k/dwt.h, which run on the caller's thread and borrow a codec's pool. */
#include "base/sized.h"
#include "dwt/transform.h"
#include "scheduler/codec.h"

/* Each thread has working rows of its own. For a 512x512 image, taking those from the heap afresh
 * lasts longer than the transform, so a codec keeps one queue's memory from call to call. Only the
 * plain C version takes much more than the rows, and that is not kept. */
enum { MOST_KEPT_BYTES_PER_THREAD = 1 << 20 };

static void run_on_host(const transform_request *call, diagnosis *why) {
    gpuj2k_codec *codec = call->options.codec;
    const queue_setup setup = {.pool = codec_pool(codec),
                               .host_budget = codec ? &codec->wavelet_memory : NULL,
                               .cpu_level = codec_cpu_level(codec)};
    queue *q = setup.pool ? codec_swap_wavelet_queue(codec, NULL) : NULL;
    q = q ? q : cpu_queue_create(&setup, why);
    if (!q)
        return;
    transform_run(call, q, why);
    const uint64_t most_kept = (uint64_t)pool_threads(setup.pool) * MOST_KEPT_BYTES_PER_THREAD;
    const bool is_kept = setup.pool && q->records.held <= most_kept;
    queue_destroy(is_kept ? codec_swap_wavelet_queue(codec, q) : q);
}

static gpuj2k_status transform(void *in, void *out, uint32_t width, uint32_t height,
                               uint32_t levels, const gpuj2k_dwt_options *options, wavelet filter) {
    transform_request call = {in, out, width, height, levels, filter, {0}};
    diagnosis why = {0};
    if (sized_read(&call.options, sizeof call.options, options, "gpuj2k_dwt_options", &why)) {
        if (call.options.flags & GPUJ2K_DWT_HOST)
            run_on_host(&call, &why);
        else
            transform_run(&call, NULL, &why);
    }
    return diagnosis_report(&why, call.options.flags & GPUJ2K_DWT_HOST ? GPUJ2K_CPU : GPUJ2K_CUDA,
                            0, call.options.report);
}

gpuj2k_status gpuj2k_fdwt53(int32_t *in, int32_t *out, uint32_t width, uint32_t height,
                            uint32_t levels, const gpuj2k_dwt_options *options) {
    return transform(in, out, width, height, levels, options, (wavelet){.is_inverse = false});
}

gpuj2k_status gpuj2k_rdwt53(int32_t *in, int32_t *out, uint32_t width, uint32_t height,
                            uint32_t levels, const gpuj2k_dwt_options *options) {
    return transform(in, out, width, height, levels, options, (wavelet){.is_inverse = true});
}

gpuj2k_status gpuj2k_fdwt97(float *in, float *out, uint32_t width, uint32_t height, uint32_t levels,
                            const gpuj2k_dwt_options *options) {
    return transform(in, out, width, height, levels, options, (wavelet){.is_float = true});
}

gpuj2k_status gpuj2k_rdwt97(float *in, float *out, uint32_t width, uint32_t height, uint32_t levels,
                            const gpuj2k_dwt_options *options) {
    return transform(in, out, width, height, levels, options,
                     (wavelet){.is_float = true, .is_inverse = true});
}
