/* What the tests of PSNR targets and of largest errors share. */
#ifndef TESTS_FIDELITY_PROMISES_H
#define TESTS_FIDELITY_PROMISES_H

#include "tests/support/picture.h"

/* Of the first layers, or with 0 of all. Each channel's errors count against its own range. */
double psnr_of(const picture *image, const byte_list *file, uint32_t layers);
uint32_t max_error_of(const picture *image, const byte_list *file);

typedef struct { /* gives a picture's unsigned samples as rows of 16 bits */
    const picture *image;
    uint32_t next_row, sweeps;
    uint32_t failing_sweep; /* 0 for none */
} row_source;

gpuj2k_pixels streamed_pixels(row_source *source);

/* Requires the bytes of the whole picture on the CPU, from these pixels on this queue. */
void expect_same_in_strips(queue *q, const picture *image, const gpuj2k_pixels *pixels,
                           gpuj2k_coding coding, uint64_t strip_samples, uint64_t host_bytes);
void expect_same_in_random_strips(queue *q, const picture *image, gpuj2k_coding coding,
                                  generator *source, uint32_t most_rows);

#endif
