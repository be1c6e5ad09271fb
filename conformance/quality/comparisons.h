/* gpuj2k against its peer on one image: OpenJPEG for Part 1, OpenJPH for HT. */
#ifndef CONFORMANCE_QUALITY_COMPARISONS_H
#define CONFORMANCE_QUALITY_COMPARISONS_H

#include "kit/subject.h"
#include "kit/tally.h"

/* The detail gives the figures, or the reason for a failure or a skip. */
verdict compare_lossless(subject *ours, const planar *image, bool is_ht, phrase *detail);
verdict compare_capped(subject *ours, const planar *image, bool is_ht, uint32_t ratio,
                       phrase *detail);

#endif
