/* What moves cost in the HT coder's cleanup pass, and so which are made.
 *
 * That pass codes 2x2 quads. A quad's bits follow exactly from its samples' exponents, a context
 * from the quads to its left and above, and the largest exponent above it (T.814 7.3). Only the
 * run-length code for quads with no context adapts, and its price comes from the block's counts.
 * So a quad tries every set of its samples' moves, and counts what each does to itself, to the quad
 * on its right and to the three below.
 *
 * Each quad has a word, in rows with a border of empty quads. A byte of it holds a sample's
 * exponent as that many ones, so that the larger of two is their OR. */
#ifndef ENCODER_SEARCH_HT_MOVES_H
#define ENCODER_SEARCH_HT_MOVES_H

#include "encoder/search/samples.h"

enum {
    QUAD_SAMPLES = 4,
    HT_SYMBOLS = 2, /* of MEL */
    EACH_BYTE = 0x01010101,
    BOTTOM_SAMPLES = 0xA,
    TOP_SAMPLES = 0x5,
    HT_DEAD_ZONE = 37 * STEP / 32 /* to start from */
};

typedef struct {
    int32_t x, y; /* in quads */
} quad_place;

TEAM_INLINE int32_t quad_pitch(const search_block *block) { return block->pitch / 2; }

/* Lists hold a quad's place among the words. */
TEAM_INLINE int32_t quad_at(const search_block *block, int32_t x, int32_t y) {
    return (y + 1) * quad_pitch(block) + x + 1;
}

TEAM_INLINE quad_place place_of(const search_block *block, int32_t quad) {
    const quad_place place = {(quad - 1) % quad_pitch(block), (quad - 1) / quad_pitch(block) - 1};
    return place;
}

TEAM_INLINE int32_t cell_of(const search_block *block, quad_place place, int32_t sample) {
    return cell_at(block, 2 * place.x + sample / 2, 2 * place.y + sample % 2);
}

TEAM_INLINE uint32_t exponent_ones(int32_t index) {
    return (1U << exponent_of((uint32_t)absolute(index))) - 1;
}

/* The low bit of each byte, side by side, and the reverse with whole bytes. */
TEAM_INLINE uint32_t low_bits_of(uint32_t word) { return (word & EACH_BYTE) * 0x10204080 >> 28; }
TEAM_INLINE uint32_t bytes_of(uint32_t samples) { return (samples * 0x204081 & EACH_BYTE) * 0xFF; }

/* The bottom rows of three quads side by side, as the exponents that the one below the middle sees:
 * the larger of the left two, and in the next byte that of the right two. */
TEAM_INLINE uint32_t seen_above(uint32_t left, uint32_t middle, uint32_t right) {
    return ((left >> 24 | middle >> 8) & 0xFF) | ((middle >> 16 | right) & 0xFF00);
}

TEAM_INLINE uint32_t quad_context(uint32_t left, uint32_t above, bool is_later_row) {
    return context_from_left(is_later_row, low_bits_of(left)) | (above & 1) | (above >> 6 & 4);
}

TEAM_INLINE int32_t quad_cost(const search_block *block, uint32_t quad, uint32_t left,
                              uint32_t above, bool is_later_row) {
    const uint32_t significant = low_bits_of(quad);
    const uint32_t context = quad_context(left, above, is_later_row);
    const uint32_t prediction =
        predicted_exponent(significant, bit_length((above | above >> 8) & 0xFF));
    const uint32_t halves = quad | quad >> 16;
    const uint32_t bound = max_u32(prediction, bit_length((halves | halves >> 8) & 0xFF));
    const uint32_t peaks = bound > prediction ? low_bits_of(quad >> (bound - 1)) : 0;
    const int32_t bits =
        block->tables->pattern_bits[code_index(is_later_row, context, significant, peaks)] +
        block->tables->residual_bits[bound - prediction] +
        (int32_t)(count_ones(significant) * bound);
    return BIT * bits + (context ? 0 : block->memory->costs[significant != 0]);
}

/* The cost of the three quads below one that is `own`. The border's is left out. */
TEAM_INLINE int32_t cost_below(const search_block *block, const uint32_t *word, quad_place place,
                               uint32_t own) {
    if (2 * place.y + 2 >= block->height)
        return 0;
    const uint32_t *below = word + quad_pitch(block);
    int32_t cost = quad_cost(block, below[0], below[-1], seen_above(word[-1], own, word[1]), true);
    if (place.x > 0)
        cost += quad_cost(block, below[-1], below[-2], seen_above(word[-2], word[-1], own), true);
    if (2 * place.x + 2 < block->width)
        cost += quad_cost(block, below[1], below[0], seen_above(own, word[1], word[2]), true);
    return cost;
}

typedef struct {
    uint32_t open;    /* the samples whose moves are to be tried */
    uint32_t falling; /* those whose index would fall, and not rise */
    uint32_t toggled; /* what the moves would do to the word */
    int32_t changes[QUAD_SAMPLES], losses[QUAD_SAMPLES];
} quad_moves;

TEAM_INLINE quad_moves moves_of(const search_block *block, quad_place place) {
    enum {
        MOST_SAVED = 12 * BIT,
        MOST_SAVED_BY_MORE = 2 * BIT
    }; /* by a smaller and a larger index */
    quad_moves moves = {0, 0, 0, {0}, {0}};
    UNROLL
    for (int32_t j = 0; j < QUAD_SAMPLES; j++) {
        const int32_t cell = cell_of(block, place, j);
        if (!may_move(block, cell))
            continue;
        const sample_move move = move_at(block, cell);
        const uint32_t toggled = exponent_ones(move.from) ^ exponent_ones(move.to);
        const int32_t most_saved = !toggled                                  ? 0
                                   : absolute(move.to) > absolute(move.from) ? MOST_SAVED_BY_MORE
                                                                             : MOST_SAVED;
        moves.open |= (uint32_t)(move.loss < block->price * most_saved) << j;
        moves.falling |= (uint32_t)(move.to < move.from) << j;
        moves.toggled |= toggled << 8 * j;
        moves.changes[j] = move.change;
        moves.losses[j] = move.loss;
    }
    return moves;
}

/* Moves side by side also overlap with each other. */
TEAM_INLINE int32_t loss_of(const search_block *block, const quad_moves *moves, uint32_t set) {
    int32_t loss = 0, made[QUAD_SAMPLES];
    UNROLL
    for (uint32_t j = 0; j < QUAD_SAMPLES; j++) {
        loss += set >> j & 1 ? moves->losses[j] : 0;
        made[j] = set >> j & 1 ? moves->changes[j] : 0;
    }
    return loss + (block->overlaps[0][0] * (made[0] * made[2] + made[1] * made[3]) +
                   block->overlaps[1][0] * (made[0] * made[1] + made[2] * made[3])) /
                      (OVERLAP_ONE / (2 * LOSS_SCALE));
}

/* Gives the samples that move, and in the next four bits those that would fall. The empty set is
 * tried first, and wins a tie. */
TEAM_INLINE uint32_t ht_decide(const search_block *block, int32_t quad) {
    const quad_place place = place_of(block, quad);
    const quad_moves moves = moves_of(block, place);
    if (!moves.open)
        return 0;
    const uint32_t *word = block->words + quad, *up = word - quad_pitch(block);
    const uint32_t above = seen_above(up[-1], up[0], up[1]);
    const bool is_later_row = place.y > 0, has_right = 2 * place.x + 2 < block->width;
    const uint32_t above_right = has_right ? seen_above(up[0], up[1], up[2]) : 0;
    const uint32_t bottoms = moves.open & BOTTOM_SAMPLES, tops = moves.open & TOP_SAMPLES;
    int32_t least = INT32_MAX;
    uint32_t best = 0, bottom = 0;
    do {
        const int32_t below =
            bottoms ? cost_below(block, word, place, *word ^ (moves.toggled & bytes_of(bottom)))
                    : 0;
        uint32_t top = 0;
        do {
            const uint32_t own = *word ^ (moves.toggled & bytes_of(bottom | top));
            const int32_t cost =
                below + quad_cost(block, own, word[-1], above, is_later_row) +
                (has_right ? quad_cost(block, word[1], own, above_right, is_later_row) : 0);
            const int32_t total = loss_of(block, &moves, bottom | top) + block->price * cost;
            best = total < least ? bottom | top : best;
            least = min_i32(least, total);
            top = (top - tops) & tops;
        } while (top);
        bottom = (bottom - bottoms) & bottoms;
    } while (bottom);
    return best ? best | moves.falling << QUAD_SAMPLES : 0;
}

TEAM_INLINE uint32_t word_of(const search_block *block, quad_place place) {
    uint32_t word = 0;
    UNROLL
    for (int32_t j = 0; j < QUAD_SAMPLES; j++)
        word |= exponent_ones(index_at(block, cell_of(block, place, j))) << 8 * j;
    return word;
}

TEAM_INLINE void ht_move(const search_block *block, int32_t quad, uint32_t move) {
    const quad_place place = place_of(block, quad);
    for (int32_t j = 0; j < QUAD_SAMPLES; j++) {
        const int32_t cell = cell_of(block, place, j);
        if (move >> j & 1)
            set_index(block, cell,
                      index_at(block, cell) + (move >> (QUAD_SAMPLES + j) & 1 ? -1 : 1));
    }
    block->words[quad] = word_of(block, place);
}

/* The words start as 0. */
TEAM_INLINE void ht_begin(const search_block *block) {
    search_memory *memory = block->memory;
    FOR_ROWS (y, (block->height + 1) / 2)
        FOR_COLUMNS (x, (block->width + 1) / 2) {
            const quad_place place = {x, y};
            const int32_t quad = quad_at(block, x, y), phase = 2 * (y & 1) + (x & 1);
            bool is_wanted = false;
            UNROLL
            for (int32_t j = 0; j < QUAD_SAMPLES; j++)
                is_wanted |= may_move(block, cell_of(block, place, j));
            block->words[quad] = word_of(block, place);
            team_append(memory->lists[phase], &memory->listed[phase], (uint32_t)quad, is_wanted);
        }
}

TEAM_INLINE void ht_count(const search_block *block) {
    uint32_t all = 0, ones = 0;
    FOR_ROWS (y, (block->height + 1) / 2)
        FOR_COLUMNS (x, (block->width + 1) / 2) {
            const uint32_t *word = block->words + quad_at(block, x, y),
                           *up = word - quad_pitch(block);
            const uint32_t is_run =
                !quad_context(word[-1], seen_above(up[-1], up[0], up[1]), y > 0);
            all += is_run;
            ones += is_run & (*word != 0);
        }
    team_count(&block->memory->counts[0], all - ones);
    team_count(&block->memory->counts[1], ones);
}

#endif
