/* The wavelet transforms of JPEG 2000 on their own: the reversible 5/3 and the irreversible 9/7.
 *
 * Samples are width x height elements, row by row with no padding. Their bands fill a buffer of the
 * same size: the deepest LL first, then HL, LH and HH of each level from the deepest outwards, each
 * band one row-major chunk whose pitch is its own width. The 9/7 scales low-pass by 1/K and
 * high-pass by K. CUDA and the CPU give the same bits. The rules of gpuj2k.h hold here too. */
#ifndef GPUJ2K_DWT_H
#define GPUJ2K_DWT_H

#include "gpuj2k.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gpuj2k_dwt_flags {
    GPUJ2K_DWT_HOST = 1 << 0 /* all buffers are host memory, and the CPU does the work */
} gpuj2k_dwt_flags;

typedef struct gpuj2k_dwt_options {
    uint32_t struct_size;
    uint32_t flags;              /* gpuj2k_dwt_flags */
    uint32_t x_origin, y_origin; /* the first sample's coordinates; even ones are low-pass */
    void *stream;                /* device memory: a cudaStream_t of the current device */
    gpuj2k_codec *codec;         /* host memory: lends its threads; default: the calling thread */
    void *scratch;               /* saves copying each LL band, and leaves `in` as it was */
    uint64_t scratch_size;       /* at least gpuj2k_dwt_scratch_size */
    gpuj2k_report *report;       /* receives the cause of a failure */
} gpuj2k_dwt_options;

/* In bytes, for any of the four transforms at any origin: about 5/16 of the image. */
GPUJ2K_API uint64_t gpuj2k_dwt_scratch_size(uint32_t width, uint32_t height, uint32_t levels);

/* Forward (f) and reverse (r), with 0 to 32 levels. The buffers must not overlap, and without
 * scratch `in` is overwritten. They are memory of the current device unless the options say
 * otherwise; the call then queues its work on the stream, allocates nothing and does not wait. */
GPUJ2K_API gpuj2k_status gpuj2k_fdwt53(int32_t *in, int32_t *out, uint32_t width, uint32_t height,
                                       uint32_t levels, const gpuj2k_dwt_options *options);
GPUJ2K_API gpuj2k_status gpuj2k_rdwt53(int32_t *in, int32_t *out, uint32_t width, uint32_t height,
                                       uint32_t levels, const gpuj2k_dwt_options *options);
GPUJ2K_API gpuj2k_status gpuj2k_fdwt97(float *in, float *out, uint32_t width, uint32_t height,
                                       uint32_t levels, const gpuj2k_dwt_options *options);
GPUJ2K_API gpuj2k_status gpuj2k_rdwt97(float *in, float *out, uint32_t width, uint32_t height,
                                       uint32_t levels, const gpuj2k_dwt_options *options);

#ifdef __cplusplus
}
#endif
#endif
