#include "entropy/ht/tables.h"

#include "entropy/ht/codewords.h"

typedef struct {
    uint32_t context, significant, has_residual, known, known_ones, length, bits;
} codeword;

typedef struct { /* a U-VLC prefix */
    uint32_t bits, length, base, suffix_length;
} prefix;

/* By rising base. For residuals above 32, see entropy/ht/extensions.h. */
static const prefix prefixes[] = {{1, 1, 1, 0}, {2, 2, 2, 0}, {4, 3, 3, 1}, {0, 3, 5, 5}};
static const prefix no_prefix = {0, 0, 0, 0};

static codeword unpack(uint32_t digits) {
    return (codeword){digits >> 28,      digits >> 24 & 15, digits >> 20 & 15, digits >> 16 & 15,
                      digits >> 12 & 15, digits >> 8 & 15,  digits & 0xFF};
}

static void add_decoded_pattern(decode_tables *tables, bool is_later_row, codeword code) {
    const uint32_t bottom = (code.significant >> 1 & 1) | (code.significant >> 2 & 2);
    const uint32_t states = code.known << 4 | (code.significant & ~code.known_ones);
    const uint32_t pattern = code.length | code.has_residual * PATTERN_HAS_RESIDUAL |
                             context_from_left(is_later_row, code.significant) << CONTEXT_SHIFT |
                             bottom << PATTERN_BOTTOM_SHIFT | states << PATTERN_STATES_SHIFT;
    for (uint32_t bits = code.bits; bits < 1U << CONTEXT_SHIFT; bits += 1U << code.length)
        tables->patterns[is_later_row][code.context << CONTEXT_SHIFT | bits] = pattern;
}

static prefix prefix_at(uint32_t bits) { return prefixes[lowest_bit(bits | 8)]; }

static uint32_t decoded_residuals(uint32_t mode, uint32_t bits) {
    const uint32_t present = min_u32(mode, BOTH_RESIDUALS);
    prefix first = present & 1 ? prefix_at(bits) : no_prefix;
    prefix second = present & 2 ? prefix_at(bits >> first.length) : no_prefix;
    if (mode == FIRST_ROW_SMALL_RESIDUALS && first.base > 2)
        second = (prefix){.length = 1, .base = 1 + (bits >> first.length & 1)};
    if (mode == FIRST_ROW_LARGE_RESIDUALS)
        first.base += 2, second.base += 2;
    const uint32_t both_prefixes = first.length + second.length;
    return (both_prefixes + first.suffix_length + second.suffix_length) | first.base << 8 |
           both_prefixes << RESIDUAL_PREFIXES_SHIFT |
           first.suffix_length << RESIDUAL_FIRST_SUFFIX_SHIFT | second.base << 24;
}

void ht_expand_decode_tables(decode_tables *tables) {
    for (size_t i = 0; i < COUNT_OF(first_row_codewords); i++)
        add_decoded_pattern(tables, false, unpack(first_row_codewords[i]));
    for (size_t i = 0; i < COUNT_OF(later_row_codewords); i++)
        add_decoded_pattern(tables, true, unpack(later_row_codewords[i]));
    for (uint32_t i = 0; i < COUNT_OF(tables->residuals); i++)
        tables->residuals[i] = decoded_residuals(i >> 6, i & 63);
}

/* Of the codewords that fit a quad, the one that implies most MagSgn bits is the cheapest. */
static void add_pattern_code(encode_tables *tables, bool is_later_row, codeword code) {
    uint16_t *by_peaks =
        tables->patterns + code_index(is_later_row, code.context, code.significant, 0);
    const uint16_t entry =
        (uint16_t)(code.known | code.length << CODE_LENGTH_SHIFT | code.bits << CODE_WORD_SHIFT);
    if (!code.has_residual) {
        by_peaks[0] = entry;
        return;
    }
    for (uint32_t peaks = code.significant; peaks; peaks = (peaks - 1) & code.significant)
        if ((peaks & code.known) == code.known_ones &&
            count_ones(code.known) >= count_ones(by_peaks[peaks] & 15U))
            by_peaks[peaks] = entry;
}

void ht_expand_encode_tables(encode_tables *tables) {
    memset(tables, 0, sizeof *tables);
    for (size_t i = 0; i < COUNT_OF(first_row_codewords); i++)
        add_pattern_code(tables, false, unpack(first_row_codewords[i]));
    for (size_t i = 0; i < COUNT_OF(later_row_codewords); i++)
        add_pattern_code(tables, true, unpack(later_row_codewords[i]));
    for (const prefix *code = prefixes; code < prefixes + COUNT_OF(prefixes); code++)
        for (uint32_t residual = code->base; residual < SUFFIXED_RESIDUALS; residual++)
            tables->residuals[residual] = code->bits | code->length << 8 |
                                          (residual - code->base) << 16 | code->suffix_length << 24;
}
