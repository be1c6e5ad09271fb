/* The contexts of a word's 32 samples at once (T.800 D.3), by logic on masks. */
#ifndef ENTROPY_MQ_CUDA_MASK_CONTEXTS_CUH
#define ENTROPY_MQ_CUDA_MASK_CONTEXTS_CUH

#include "entropy/mq/cuda/encode_memory.cuh"

constexpr uint32_t MASK_BOTTOM_ROW = MASK_TOP_ROW << (STRIPE_ROWS - 1);

struct mask_square { /* a word's mask and those around it: [above, own, below][left, own, right] */
    uint32_t at[3][3];
};

struct neighbours { /* for each sample, a bit of its neighbour */
    uint32_t north, south, west, east, north_west, north_east, south_west, south_east;
};

DEVICE_INLINE uint32_t from_north(uint32_t own, uint32_t above) {
    return choose_bits(MASK_TOP_ROW, above >> (STRIPE_ROWS - 1), own << 1);
}

DEVICE_INLINE uint32_t from_south(uint32_t own, uint32_t below) {
    return choose_bits(MASK_BOTTOM_ROW, below << (STRIPE_ROWS - 1), own >> 1);
}

DEVICE_INLINE uint32_t from_west(uint32_t own, uint32_t left) {
    return __funnelshift_l(left, own, STRIPE_ROWS);
}

DEVICE_INLINE uint32_t from_east(uint32_t own, uint32_t right) {
    return __funnelshift_r(own, right, STRIPE_ROWS);
}

/* What each sample sees when a pass reaches it: the neighbours that come earlier in the scan as the
 * pass leaves them, and the others as it found them. */
DEVICE_INLINE neighbours look_around(const mask_square &found, const mask_square &left) {
    const auto &before = found.at, &after = left.at;
    const uint32_t north = from_north(after[1][1], after[0][1]);
    const uint32_t south = from_south(before[1][1], before[2][1]);
    return {north,
            south,
            from_west(after[1][1], after[1][0]),
            from_east(before[1][1], before[1][2]),
            from_west(north, from_north(after[1][0], after[0][0])),
            from_east(from_north(before[1][1], after[0][1]), from_north(before[1][2], after[0][2])),
            from_west(from_south(after[1][1], before[2][1]), from_south(after[1][0], before[2][0])),
            from_east(south, from_south(before[1][2], before[2][2]))};
}

DEVICE_INLINE neighbours choose_neighbours(uint32_t mask, const neighbours &a,
                                           const neighbours &b) {
    return {choose_bits(mask, a.north, b.north),
            choose_bits(mask, a.south, b.south),
            choose_bits(mask, a.west, b.west),
            choose_bits(mask, a.east, b.east),
            choose_bits(mask, a.north_west, b.north_west),
            choose_bits(mask, a.north_east, b.north_east),
            choose_bits(mask, a.south_west, b.south_west),
            choose_bits(mask, a.south_east, b.south_east)};
}

DEVICE_INLINE uint32_t any_in_other_columns(const neighbours &n) {
    return n.west | n.east | n.north_west | n.north_east | n.south_west | n.south_east;
}

DEVICE_INLINE uint32_t any_of(const neighbours &n) {
    return any_in_other_columns(n) | n.north | n.south;
}

/* A symbol for each sample: item i holds their bits i. */
struct symbol_masks {
    static constexpr uint32_t DECISION = 7;
    uint32_t bit[8];
};

DEVICE_INLINE void set_context(symbol_masks &symbols, uint32_t samples, uint32_t context) {
    UNROLL
    for (uint32_t i = 0; SYMBOL_CONTEXT >> i; i++)
        symbols.bit[i] = context >> i & 1 ? symbols.bit[i] | samples : symbols.bit[i] & ~samples;
}

struct mask_count { /* the samples with at least so many of some neighbours */
    uint32_t one, two, three;
};

DEVICE_INLINE mask_count count_pair(uint32_t a, uint32_t b) { return {a | b, a & b, 0}; }

DEVICE_INLINE mask_count add_pairs(const mask_count &a, const mask_count &b) {
    return {a.one | b.one, a.two | b.two | (a.one & b.one), (a.two & b.one) | (a.one & b.two)};
}

/* Table D.1. Each line overrules those before it. */
DEVICE_INLINE symbol_masks significance_symbols(const neighbours &n, uint32_t orientation) {
    const mask_count horizontal = count_pair(n.west, n.east),
                     vertical = count_pair(n.north, n.south);
    const mask_count diagonal =
        add_pairs(count_pair(n.north_west, n.north_east), count_pair(n.south_west, n.south_east));
    symbol_masks symbols = {};
    if (orientation == BAND_HH) {
        const mask_count straight = add_pairs(horizontal, vertical);
        set_context(symbols, straight.one, 1);
        set_context(symbols, straight.two, 2);
        set_context(symbols, diagonal.one, 3);
        set_context(symbols, diagonal.one & straight.one, 4);
        set_context(symbols, diagonal.one & straight.two, 5);
        set_context(symbols, diagonal.two, 6);
        set_context(symbols, diagonal.two & straight.one, 7);
        set_context(symbols, diagonal.three, 8);
        return symbols;
    }
    const mask_count along = orientation == BAND_HL ? vertical : horizontal;
    const mask_count across = orientation == BAND_HL ? horizontal : vertical;
    set_context(symbols, diagonal.one, 1);
    set_context(symbols, diagonal.two, 2);
    set_context(symbols, across.one, 3);
    set_context(symbols, across.two, 4);
    set_context(symbols, along.one, 5);
    set_context(symbols, along.one & diagonal.one, 6);
    set_context(symbols, along.one & across.one, 7);
    set_context(symbols, along.two, 8);
    return symbols;
}

struct mask_lean { /* table D.2 */
    uint32_t positive, negative;
};

DEVICE_INLINE mask_lean lean_of(uint32_t first, uint32_t first_sign, uint32_t second,
                                uint32_t second_sign) {
    const uint32_t positive = (first & ~first_sign) | (second & ~second_sign);
    const uint32_t negative = (first & first_sign) | (second & second_sign);
    return {positive & ~negative, negative & ~positive};
}

/* Table D.3. The signs of the `raw` samples are not flipped. */
DEVICE_INLINE symbol_masks sign_symbols(const neighbours &n, const mask_square &signs,
                                        uint32_t raw) {
    const neighbours sign = look_around(signs, signs);
    const mask_lean horizontal = lean_of(n.west, sign.west, n.east, sign.east);
    const mask_lean vertical = lean_of(n.north, sign.north, n.south, sign.south);
    const uint32_t leans_across = horizontal.positive | horizontal.negative;
    const uint32_t leans_down = vertical.positive | vertical.negative;
    const uint32_t agree = ~(horizontal.negative ^ vertical.negative);
    symbol_masks symbols = {};
    set_context(symbols, UINT32_MAX, CONTEXT_SIGN);
    set_context(symbols, leans_down, CONTEXT_SIGN + 1);
    set_context(symbols, leans_across, CONTEXT_SIGN + 3);
    set_context(symbols, leans_across & leans_down, CONTEXT_SIGN + 2);
    set_context(symbols, leans_across & leans_down & agree, CONTEXT_SIGN + 4);
    const uint32_t flip = horizontal.negative | (vertical.negative & ~leans_across);
    symbols.bit[symbol_masks::DECISION] = signs.at[1][1] ^ (flip & ~raw);
    return symbols;
}

struct run_masks {
    uint32_t starts;  /* the top samples of the columns that begin as runs */
    uint32_t broken;  /* those of them whose columns have a one */
    uint32_t covered; /* the samples of those columns, down to any first one */
    uint32_t length;  /* in each broken column, the first one's row: its high bit, then its low */
};

/* D.3.4. `quiet` are the samples to clean that see no significant neighbour as their column begins.
 */
DEVICE_INLINE run_masks find_runs(uint32_t quiet, uint32_t bits) {
    const uint32_t starts = whole_columns(quiet);
    const uint32_t ones = bits & starts * 15;
    uint32_t below_one = from_north(ones, 0);
    below_one |= from_north(below_one, 0);
    below_one |= from_north(below_one, 0);
    const uint32_t first = ones & ~below_one;
    const uint32_t high = (first >> 2 | first >> 3) & MASK_TOP_ROW;
    const uint32_t low = (first >> 1 | first >> 3) & MASK_TOP_ROW;
    return {starts, (ones | below_one) >> 3 & MASK_TOP_ROW, starts * 15 & ~below_one,
            high | low << 1};
}

#endif
