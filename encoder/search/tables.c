#include "encoder/search/tables.h"

#include "entropy/mq/contexts.h"

void search_fill_tables(search_tables *tables) {
    for (uint32_t orientation = BAND_LL; orientation <= BAND_HH; orientation++)
        for (uint32_t around = 0; around < 1 << NEIGHBOURS; around++)
            tables->contexts[orientation][around] = (uint8_t)significance_context(
                orientation, count_ones(around & (LEFT | RIGHT)),
                count_ones(around & (ABOVE | BELOW)),
                count_ones(around & (ABOVE_LEFT | ABOVE_RIGHT | BELOW_LEFT | BELOW_RIGHT)));
    memset(tables->zeros, 0, sizeof tables->zeros);
    encode_tables ht;
    ht_expand_encode_tables(&ht);
    for (uint32_t i = 0; i < CODE_INDICES; i++)
        tables->pattern_bits[i] = (int8_t)((ht.patterns[i] >> CODE_LENGTH_SHIFT & 7) -
                                           (int32_t)count_ones(ht.patterns[i] & 15U));
    for (size_t u = 0; u < COUNT_OF(tables->residual_bits); u++)
        tables->residual_bits[u] = (uint8_t)((ht.residuals[u] >> 8) + (ht.residuals[u] >> 24));
}
