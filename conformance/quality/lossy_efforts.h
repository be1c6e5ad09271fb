/* The PSNR of each effort, against the peer's at equal bytes, as OpenJPEG decodes both. */
#ifndef CONFORMANCE_QUALITY_LOSSY_EFFORTS_H
#define CONFORMANCE_QUALITY_LOSSY_EFFORTS_H

#include "kit/subject.h"
#include "kit/tally.h"

enum { LOSSY_EFFORTS = 3 };

typedef struct { /* of the rows so far, for Part 1 and for HT */
    uint32_t count[2];
    bool is_partial[2]; /* rows were left out, so the targets of the means do not apply */
    double decibels[2][LOSSY_EFFORTS]; /* the sums of the gains over the peer */
} lossy_sums;

/* The peer codes the image at the ratio, and its size is the cap. Each effort must fill 99% of
 * that, and be at most 0.02 dB under every lower one. */
verdict compare_lossy_efforts(subject *ours, const planar *image, bool is_ht, uint32_t ratio,
                              lossy_sums *sums, phrase *detail);
/* Whether the mean gains of one coder, which has had a row, reach their targets. */
verdict judge_lossy_means(const lossy_sums *sums, bool is_ht, phrase *detail);

#endif
