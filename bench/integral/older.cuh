/* The older ways to a summed-area table of a square of bytes, on the default stream. The side is a
 * multiple of 512, and each `between` holds a 32-bit word for every sample. */
#ifndef BENCH_INTEGRAL_OLDER_CUH
#define BENCH_INTEGRAL_OLDER_CUH

#include <cstdint>

/* Scans the rows, and then the columns. */
void scan_scan(const uint8_t *image, uint32_t side, uint32_t *between, int64_t *table);
/* Scans the rows, transposes, and scans the rows again. It is spared transposing the table back. */
void scan_transpose_scan(const uint8_t *image, uint32_t side, uint32_t *const between[2],
                         int64_t *transposed_table);

#endif
