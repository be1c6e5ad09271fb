#include "entropy/ht/cpu_tables.h"

#include "entropy/ht/pairs.h"

void ht_expand_cpu_decode_tables(cpu_decode_tables *tables) {
    const decode_tables *common = &tables->common;
    ht_expand_decode_tables(&tables->common);
    for (uint32_t symbol = 0; symbol < 2; symbol++) {
        uint32_t *patterns = memcpy(&tables->later_patterns[symbol << MEL_SYMBOL_SHIFT],
                                    common->patterns[true], sizeof *common->patterns);
        for (uint32_t bits = 0; bits < 1U << CONTEXT_SHIFT; bits++) /* of context 0 */
            patterns[bits] *= symbol;
    }
    for (uint32_t i = 0; i < COUNT_OF(tables->short_residuals); i++) {
        const uint32_t row = i >> 8;
        const bit_string both = decode_residuals(common, true, NULL, row / 2 * PATTERN_HAS_RESIDUAL,
                                                 row % 2 * PATTERN_HAS_RESIDUAL, i & 0xFF);
        tables->short_residuals[i] = both.count > 8 ? RESIDUALS_ARE_LONG : both.bits | both.count;
    }
}
