/* The rows for PSNR targets and largest errors. */
#ifndef CONFORMANCE_QUALITY_PROMISES_H
#define CONFORMANCE_QUALITY_PROMISES_H

#include "kit/subject.h"
#include "kit/tally.h"

extern const size_t promise_row_count;

phrase promise_row_name(size_t row);
bool image_has_promise_row(const planar *image, size_t row);
/* The detail gives the figures, or the reason for a failure. */
verdict check_promise_row(subject *ours, const planar *image, size_t row, phrase *detail);

#endif
