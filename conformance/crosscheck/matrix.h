/* The fixed cases: every size with every sample format, then each option alone. */
#ifndef CONFORMANCE_CROSSCHECK_MATRIX_H
#define CONFORMANCE_CROSSCHECK_MATRIX_H

#include "kit/case.h"

size_t matrix_size(void);
test_case matrix_case(size_t index);

#endif
