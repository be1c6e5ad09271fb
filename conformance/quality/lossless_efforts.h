/* Lossless sizes at each effort, against the peer's defaults. */
#ifndef CONFORMANCE_QUALITY_LOSSLESS_EFFORTS_H
#define CONFORMANCE_QUALITY_LOSSLESS_EFFORTS_H

#include "kit/subject.h"
#include "kit/tally.h"

enum { LOSSLESS_EFFORTS = 3 };

typedef struct { /* of the images so far, for Part 1 and for HT */
    uint32_t count[2];
    double growth[2][LOSSLESS_EFFORTS]; /* the sum of the percentages over the peer's sizes */
} lossless_sums;

/* Each effort's file must be exact for the peers, and no larger than that of the effort before. */
verdict compare_lossless_efforts(subject *ours, const planar *image, bool is_ht,
                                 lossless_sums *sums, phrase *detail);
/* Prints a row of the table for each coder that has had an image. */
void print_lossless_means(const lossless_sums *sums);

#endif
