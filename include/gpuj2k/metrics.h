/* Measuring images where they lie: summed-area tables, and maximum error, PSNR and SSIM.
 * CUDA and the CPU give the same bits. The rules of gpuj2k.h hold here too. */
#ifndef GPUJ2K_METRICS_H
#define GPUJ2K_METRICS_H

#include "gpuj2k.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Summed-area tables --------------------------------------------------------------------- */

typedef struct gpuj2k_integral_options {
    uint32_t struct_size;
    /* Device memory: the block that a warp sums, 64, 128 or 256 wide. Default: by image size. */
    uint32_t block_width, block_height;
    uint32_t reserved;
    void *stream;          /* device memory: a cudaStream_t of the current device */
    gpuj2k_codec *codec;   /* host memory: lends its threads; default: the calling thread */
    void *scratch;         /* device memory: without it, the call allocates and waits */
    uint64_t scratch_size; /* at least gpuj2k_integral_scratch_size */
} gpuj2k_integral_options;

/* In bytes, or 0 if the size or the options are not valid. */
GPUJ2K_API uint64_t gpuj2k_integral_scratch_size(uint32_t width, uint32_t height,
                                                 const gpuj2k_integral_options *options);

/* Sets table[y * width + x] to the exact sum of the samples in columns 0 to x of rows 0 to y. The
 * image has one channel of an integer type, and the table lies in the same kind of memory. */
GPUJ2K_API gpuj2k_status gpuj2k_integral(const gpuj2k_pixels *image, int64_t *table,
                                         const gpuj2k_integral_options *options,
                                         gpuj2k_report *report);

/* ---- Comparing two images ------------------------------------------------------------------- */

/* A channel's range is 2^bits - 1, for the deeper of the two images. */
typedef struct gpuj2k_difference {
    uint32_t struct_size;
    uint32_t max_error; /* 0 exactly if the samples are identical */
    double mean_squared_error;
    double psnr; /* in dB; infinite if identical. Overall, each error counts against its range */
    /* With a uniform 7x7 window, sample covariance, K1 = 0.01 and K2 = 0.03, averaged over whole
     * windows and then over the channels that have any. NaN if there are none. */
    double ssim;
} gpuj2k_difference;

typedef struct gpuj2k_compare_job {
    uint32_t struct_size;
    uint32_t reserved;
    const gpuj2k_pixels *a, *b; /* integer samples of one shape, in host or device memory */
    /* The results. Each may be NULL. */
    gpuj2k_difference *overall;
    gpuj2k_difference *channels; /* one for each */
    const gpuj2k_pixels *map;    /* of the same shape: receives |a - b|, clipped to its type */
} gpuj2k_compare_job;

/* Blocks, and runs on the codec's back end. A NULL codec is a temporary CPU one. */
GPUJ2K_API gpuj2k_status gpuj2k_compare(gpuj2k_codec *codec, const gpuj2k_compare_job *job,
                                        gpuj2k_report *report);

#ifdef __cplusplus
}
#endif
#endif
