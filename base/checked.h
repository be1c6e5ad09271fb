/* Size arithmetic that saturates, so that an overflow fails the limit or allocation it feeds. */
#ifndef BASE_CHECKED_H
#define BASE_CHECKED_H

#include <stdint.h>

static inline uint64_t checked_add(uint64_t a, uint64_t b) {
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t checked_multiply(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

#endif
