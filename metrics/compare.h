/* The stage that compares two channels, and its steps for every back end. All totals are integers,
 * so they do not depend on how the work is cut up. */
#ifndef METRICS_COMPARE_H
#define METRICS_COMPARE_H

#include "device/queue.h"
#include "metrics/integral.h"

BEGIN_C_DECLARATIONS

enum {
    SSIM_SIDE = 7,
    SSIM_FRACTION_BITS = 30,
    SSIM_MOST_BITS = 28 /* deeper samples lose their lowest bits, so that a window's sums fit */
};

typedef struct {
    difference_totals differences;
    uint64_t similarity; /* the sum of SSIM in fixed point, as two's complement */
} error_totals;

typedef struct {             /* at most 2^32 samples */
    pixel_channel a, b, map; /* the map may have no data */
    error_totals *totals;    /* added to */
    uint32_t width, height;
    uint32_t readable_height; /* with the rows below that its windows reach, if they exist */
    uint32_t bits;
} compare_task;

typedef void compare_stage(queue *q, const compare_task *tasks, size_t count);
compare_stage compare_cpu, compare_cuda;

enum { TERM_A, TERM_B, TERM_SQUARES, TERM_PRODUCT, SSIM_TERMS };

SHARED_INLINE uint32_t dropped_bits(const compare_task *task) {
    return max_u32(task->bits, SSIM_MOST_BITS) - SSIM_MOST_BITS;
}

SHARED_INLINE uint64_t ssim_sample(const compare_task *task, const pixel_channel *channel,
                                   uint32_t x, uint32_t y) {
    return (uint64_t)(sample_value(channel, x, y) >> dropped_bits(task));
}

SHARED_INLINE uint64_t ssim_term(uint32_t term, uint64_t a, uint64_t b) {
    if (term == TERM_SQUARES)
        return a * a + b * b;
    return term == TERM_A ? a : term == TERM_B ? b : a * b;
}

typedef struct { /* a summed-area table for each term, back to back */
    const uint64_t *sums;
    uint32_t width, height;
} ssim_tables;

/* Equation 13 of Wang, Bovik, Sheikh and Simoncelli (2004), with its divisions multiplied out. */
SHARED_INLINE uint64_t window_similarity(const compare_task *task, const ssim_tables *tables,
                                         uint32_t x, uint32_t y) {
    const double count = SSIM_SIDE * SSIM_SIDE;
    const double range = (double)((1U << (task->bits - dropped_bits(task))) - 1);
    /* The paper has K1 = 0.01 and K2 = 0.03, which are squared here. */
    const double c1 = 0.0001 * range * range * count * count;
    const double c2 = 0.0009 * range * range * count * (count - 1);
    double sums[SSIM_TERMS];
    UNROLL
    for (uint32_t term = 0; term < SSIM_TERMS; term++)
        sums[term] = (double)(int64_t)square_sum(tables->sums + (uint64_t)term * tables->width *
                                                                    tables->height,
                                                 tables->width, x, y, SSIM_SIDE);
    const double crossed = 2 * sums[TERM_A] * sums[TERM_B];
    const double apart = sums[TERM_A] * sums[TERM_A] + sums[TERM_B] * sums[TERM_B];
    const double ssim = (crossed + c1) * (2 * count * sums[TERM_PRODUCT] - crossed + c2) /
                        ((apart + c1) * (count * sums[TERM_SQUARES] - apart + c2));
    /* Only samples beyond their declared depth can take it out of range. */
    const double bounded = ssim > -1 ? (ssim < 1 ? ssim : 1) : -1;
    return (uint64_t)(int64_t)(bounded * (1 << SSIM_FRACTION_BITS));
}

SHARED_INLINE bool has_window(const compare_task *task, uint32_t x, uint32_t y) {
    return task->width - x >= SSIM_SIDE && task->readable_height - y >= SSIM_SIDE;
}

SHARED_INLINE uint32_t largest_of_type(uint32_t type) {
    const bool is_signed = type == GPUJ2K_S8 || type == GPUJ2K_S16 || type == GPUJ2K_S32;
    return UINT32_MAX >> (32 - 8 * bytes_of_sample(type) + is_signed);
}

SHARED_INLINE void add_error(const compare_task *task, uint32_t x, uint32_t y,
                             error_totals *totals) {
    const uint32_t error = add_difference(&task->a, &task->b, x, y, &totals->differences);
    if (task->map.data)
        write_sample(sample_address(&task->map, x, y), task->map.type,
                     (int32_t)min_u32(error, largest_of_type(task->map.type)));
}

END_C_DECLARATIONS
#endif
