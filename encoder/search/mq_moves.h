/* What a move costs in the Part 1 coder, and so whether it is made.
 *
 * Most of a block's bits say where samples become significant in the last two planes. Each such
 * decision is coded in a context made of the neighbours that are significant by then: those of
 * higher planes, and those of this plane that the scan has passed. So a move changes its own
 * decisions and the contexts of its neighbours', and both are counted. The price of a decision
 * comes from how often the block makes it in that context. A sample beside one of a higher plane is
 * coded in another pass than the rest, to which the coder adapts, so those are counted apart.
 *
 * Each cell has a word. Its bytes 0 to 2 say which neighbours reach an index of 1, 2 and 4, and the
 * first three bits of byte 3 say the same of the sample itself. */
#ifndef ENCODER_SEARCH_MQ_MOVES_H
#define ENCODER_SEARCH_MQ_MOVES_H

#include "encoder/search/samples.h"

enum {
    PRICED_PLANES = 2,
    OWN_SHIFT = 24,
    /* The border counts as significant long ago, which costs nothing. */
    BORDER_WORD = 7 << OWN_SHIFT,
    /* Two more bits say which diagonal neighbours the scan of a stripe reaches first. */
    SCAN_SHIFT = 26,
    ALWAYS_EARLIER = ABOVE_LEFT | ABOVE | LEFT,
    MQ_DEAD_ZONE = STEP, /* to start from */
    STRIPE_ROWS = 4,
    CONTEXT_SLOTS = 16, /* for the nine contexts of significance */
    MQ_SYMBOLS = PRICED_PLANES * 2 * CONTEXT_SLOTS * 2
};

TEAM_INLINE uint32_t earlier_neighbours(uint32_t word) {
    return ALWAYS_EARLIER | (word >> SCAN_SHIFT & (ABOVE_RIGHT | BELOW_LEFT));
}

TEAM_INLINE bool decides_in(uint32_t word, uint32_t plane) {
    return !(word >> (OWN_SHIFT + plane + 1) & 1);
}

/* The sample's decision in a plane, as a place among the counts. */
TEAM_INLINE uint32_t symbol_in(const uint8_t *contexts, uint32_t word, uint32_t plane) {
    const uint32_t higher = word >> 8 * (plane + 1) & 0xFF;
    const uint32_t context = contexts[higher | (word >> 8 * plane & earlier_neighbours(word))];
    return 2 * ((2 * plane + (higher != 0)) * CONTEXT_SLOTS + context) +
           (word >> (OWN_SHIFT + plane) & 1);
}

TEAM_INLINE const uint8_t *contexts_of(const search_block *block) {
    return block->tables->contexts[block->job->orientation];
}

TEAM_INLINE int32_t cost_in(const search_block *block, uint32_t word, uint32_t plane) {
    return block->memory->costs[symbol_in(contexts_of(block), word, plane)] &
           -(int32_t)decides_in(word, plane);
}

TEAM_INLINE int32_t neighbour_offset(const search_block *block, uint32_t k) {
    const int32_t place = (int32_t)(k + (k >= NEIGHBOURS / 2));
    return (place / 3 - 1) * block->pitch + place % 3 - 1;
}

/* The neighbours that see a sample: with causal contexts, none in the stripe above. */
TEAM_INLINE uint32_t watchers_of(const search_block *block, uint32_t word) {
    const bool is_hidden = block->job->is_causal && (earlier_neighbours(word) & ABOVE_RIGHT);
    return is_hidden ? 0xFF & ~(ABOVE_LEFT | ABOVE | ABOVE_RIGHT) : 0xFF;
}

/* A bit in each of the first three bytes, for the levels that an index reaches. */
TEAM_INLINE uint32_t levels_of(int32_t index) {
    const int32_t size = absolute(index);
    return (uint32_t)(size >= 1) | (uint32_t)(size >= 2) << 8 | (uint32_t)(size >= 4) << 16;
}

TEAM_INLINE uint32_t own_bits(uint32_t levels) {
    return ((levels | levels >> 7 | levels >> 14) & 7) << OWN_SHIFT;
}

/* The bits that are not counted by context, as photographs have them: the sign, a refinement that
 * is more often 0 than 1, and a little for each larger index, since those grow rarer. */
TEAM_INLINE int32_t plain_cost(int32_t size) {
    enum { SIGN = 29 * BIT / 32, TO_TWO = BIT, TO_THREE = 13 * BIT / 16, TO_NEXT = BIT / 4 };
    return (size >= 1) * SIGN + (size >= 2) * TO_TWO + (size >= 3) * TO_THREE +
           max_i32(size - 3, 0) * TO_NEXT;
}

TEAM_INLINE int32_t change_in(const search_block *block, int32_t cell, uint32_t levels,
                              uint32_t plane) {
    const uint32_t *word = block->words + cell;
    const uint32_t watchers = watchers_of(block, *word);
    int32_t change = cost_in(block, *word ^ own_bits(levels), plane) - cost_in(block, *word, plane);
    UNROLL
    for (uint32_t k = 0; k < NEIGHBOURS; k++) {
        /* Those that the scan reaches first see only the higher planes. */
        if (levels >> 8 * plane == 1 && (ALWAYS_EARLIER >> k & 1))
            continue;
        const uint32_t theirs = word[neighbour_offset(block, k)];
        const uint32_t toggled = (watchers >> k & 1) * levels << (NEIGHBOURS - 1 - k);
        change += cost_in(block, theirs ^ toggled, plane) - cost_in(block, theirs, plane);
    }
    return change;
}

/* Gives what is to be added to the index, as a byte. */
TEAM_INLINE uint32_t mq_decide(const search_block *block, int32_t cell) {
    enum { MOST_SAVED = 16 * BIT, MOST_SAVED_BY_MORE = BIT }; /* by a smaller and a larger index */
    const sample_move move = move_at(block, cell);
    const int32_t from = absolute(move.from), to = absolute(move.to);
    if (move.loss >= block->price * (to > from ? MOST_SAVED_BY_MORE : MOST_SAVED))
        return 0;
    const uint32_t levels = levels_of(from) ^ levels_of(to);
    int32_t cost = plain_cost(to) - plain_cost(from);
    if (levels == 1)
        cost += change_in(block, cell, 1, 0);
    else if (levels == 1 << 8)
        cost += change_in(block, cell, 1 << 8, 0) + change_in(block, cell, 1 << 8, 1);
    return move.loss + block->price * cost < 0 ? (uint8_t)(move.to - move.from) : 0;
}

TEAM_INLINE void toggle_levels(const search_block *block, int32_t cell, uint32_t levels,
                               uint32_t watchers) {
    team_toggle(&block->words[cell], own_bits(levels));
    UNROLL
    for (uint32_t k = 0; k < NEIGHBOURS; k++)
        team_toggle(&block->words[cell + neighbour_offset(block, k)],
                    (watchers >> k & 1) * levels << (NEIGHBOURS - 1 - k));
}

TEAM_INLINE uint32_t scan_bits(int32_t y) {
    return (uint32_t)((y % STRIPE_ROWS == 0 ? ABOVE_RIGHT : 0) |
                      (y % STRIPE_ROWS == STRIPE_ROWS - 1 ? 0 : BELOW_LEFT))
           << SCAN_SHIFT;
}

/* The word cannot be read for this while others are toggling it. */
TEAM_INLINE uint32_t watchers_at(const search_block *block, int32_t cell) {
    return block->job->is_causal
               ? watchers_of(block, scan_bits(cell / block->pitch - OVERLAP_REACH))
               : 0xFF;
}

TEAM_INLINE void mq_move(const search_block *block, int32_t cell, uint32_t move) {
    const int32_t from = index_at(block, cell), to = from + (int8_t)move;
    const uint32_t levels = levels_of(from) ^ levels_of(to);
    set_index(block, cell, to);
    if (levels)
        toggle_levels(block, cell, levels, watchers_at(block, cell));
}

/* The words start as BORDER_WORD. */
TEAM_INLINE void mq_begin(const search_block *block) {
    search_memory *memory = block->memory;
    FOR_ROWS (y, block->height)
        FOR_COLUMNS (x, block->width)
            block->words[cell_at(block, x, y)] = scan_bits(y);
    FOR_ROWS (y, block->height)
        FOR_COLUMNS (x, block->width) {
            const int32_t cell = cell_at(block, x, y), phase = 2 * (y & 1) + (x & 1);
            team_append(memory->lists[phase], &memory->listed[phase], (uint32_t)cell,
                        may_move(block, cell));
        }
    team_meet();
    for (uint32_t phase = 0; phase < PHASES; phase++)
        FOR_SHARE (i, memory->listed[phase]) {
            const int32_t cell = memory->lists[phase][i];
            if (index_at(block, cell))
                toggle_levels(block, cell, levels_of(index_at(block, cell)),
                              watchers_at(block, cell));
        }
}

/* Most samples are zeros among zeros, which a member adds up by itself. */
TEAM_INLINE void mq_count(const search_block *block) {
    const uint8_t *contexts = contexts_of(block);
    uint32_t *counts = block->memory->counts;
    uint32_t quiet[PRICED_PLANES] = {0, 0};
    FOR_ROWS (y, block->height)
        FOR_COLUMNS (x, block->width) {
            const uint32_t word = block->words[cell_at(block, x, y)];
            UNROLL
            for (uint32_t plane = 0; plane < PRICED_PLANES; plane++) {
                if (!(word & (0xFFU << 8 * plane | 1U << (OWN_SHIFT + plane))))
                    quiet[plane]++;
                else if (decides_in(word, plane))
                    team_count(&counts[symbol_in(contexts, word, plane)], 1);
            }
        }
    UNROLL
    for (uint32_t plane = 0; plane < PRICED_PLANES; plane++)
        team_count(&counts[symbol_in(contexts, 0, plane)], quiet[plane]);
}

#endif
