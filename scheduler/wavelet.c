/* The calls of gpuj2k/dwt.h, which run on the caller's thread and borrow a codec's pool. */
#include "base/sized.h"
#include "dwt/transform.h"
#include "scheduler/codec.h"

static gpuj2k_status transform(void *in, void *out, uint32_t width, uint32_t height,
                               uint32_t levels, const gpuj2k_dwt_options *options, wavelet filter) {
    transform_request call = {in, out, width, height, levels, filter, {0}};
    diagnosis why = {0};
    if (sized_read(&call.options, sizeof call.options, options, "gpuj2k_dwt_options", &why)) {
        const gpuj2k_codec *codec = call.options.codec;
        transform_run(
            &call, &(queue_setup){.pool = codec_pool(codec), .cpu_level = codec_cpu_level(codec)},
            &why);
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
