/* A block while it is searched: each sample's index and error, in fixed point.
 *
 * A sample's target is its coefficient, plus what it makes up for in the other colours. Its error
 * is the target less what its index is rebuilt as. A *move* takes an index one up or down.
 *
 * The image's squared error is not just the sum of the samples', because neighbouring basis
 * functions overlap. A sample's *pull* is its own error plus its neighbours' times their overlaps,
 * and a move that adds d to what is rebuilt changes the image's error by d (d - 2 pull).
 *
 * Samples lie in *cells*, row by row, with a border of zeros as wide as the overlaps reach. */
#ifndef ENCODER_SEARCH_SAMPLES_H
#define ENCODER_SEARCH_SAMPLES_H

#include "encoder/search/stage.h"
#include "encoder/search/tables.h"
#include "encoder/search/team.h"
#include "quant/quantise.h"

enum {
    STEP_BITS = 8,
    STEP = 1 << STEP_BITS,
    BIT = 256, /* the unit of costs is this share of a bit */
    /* Larger indices count as this one, and are only rounded: a move would hardly change their
     * bits. */
    FROZEN = 63,
    /* Samples, or HT's quads, move in four phases, by the parities of their column and row. So no
     * two that touch move at once. */
    PHASES = 4,
    MOST_IN_PHASE = MAX_BLOCK_AREA / PHASES,
    MOST_SYMBOLS = 128,
    LEAST_RAISED = 2 * STEP / 3 /* a smaller sample at 0 is hardly ever worth an index of 1 */
};

typedef struct { /* the team's memory, besides the cells */
    uint32_t listed[PHASES];
    uint32_t counts[MOST_SYMBOLS]; /* of the coder's binary symbols, as [context][value] */
    uint16_t costs[MOST_SYMBOLS];  /* likewise */
    uint16_t lists[PHASES][MOST_IN_PHASE + 2]; /* of what may move */
    uint8_t moves[MOST_IN_PHASE];              /* that the present phase has decided on */
    uint32_t largest;
} search_memory;

typedef struct { /* each with room for a job's cell_count */
    uint32_t *words;
    int16_t *errors;
    int8_t *indices;
} search_cells;

typedef struct {
    const search_job *job;
    const search_part *part;
    const search_tables *tables;
    search_memory *memory;
    int32_t width, height, pitch, cells;
    uint32_t *words; /* what the coder's model keeps */
    int16_t *errors;
    int8_t *indices;
    int32_t most_index;
    int32_t price;
    int32_t overlaps[2][OVERLAP_REACH];
} search_block;

/* Sides are rounded up to whole quads, and one row's right border is the next one's left. */
SHARED_INLINE uint32_t cell_pitch(uint32_t width) { return 2 * quads_along(width) + OVERLAP_REACH; }

SHARED_INLINE uint32_t cell_count(uint32_t width, uint32_t height) {
    return cell_pitch(width) * (2 * quads_along(height) + 2 * OVERLAP_REACH);
}

TEAM_INLINE int32_t cell_at(const search_block *block, int32_t x, int32_t y) {
    return (y + OVERLAP_REACH) * block->pitch + x;
}

TEAM_INLINE int32_t index_at(const search_block *block, int32_t cell) {
    return (int32_t)block->indices[cell];
}

TEAM_INLINE int32_t absolute(int32_t value) { return value < 0 ? -value : value; }

TEAM_INLINE int32_t rebuilt(int32_t index) {
    return index * STEP + ((index > 0) - (index < 0)) * (STEP / 2);
}

TEAM_INLINE float coefficient_at(const void *source, size_t at, uint32_t element) {
    return element == ELEMENT_FLOAT   ? ((const float *)source)[at]
           : element == ELEMENT_INT32 ? (float)((const int32_t *)source)[at]
                                      : (float)((const int16_t *)source)[at];
}

typedef struct { /* a part that is done, as the parts before it see it */
    const void *source, *changed;
    uint32_t source_pitch, changed_pitch;
    float share, inverse_step, step;
} followed_part;

/* Zeros stand in for what is not there, so that the loop over the samples has no branch. */
TEAM_INLINE followed_part followed_part_of(const search_block *block, uint32_t index) {
    const search_part *other = &block->job->parts[index];
    const float share = block->part->follows[index];
    const bool has_error = share != 0 && other->role != PART_KEPT;
    const bool has_copy = has_error && other->role == PART_SEARCHED;
    const void *zeros = block->tables->zeros;
    const followed_part part = {has_error ? other->source : zeros,
                                has_copy ? other->changed : zeros,
                                has_error ? block->job->pitch : 0,
                                has_copy ? (uint32_t)block->width : 0,
                                share,
                                other->inverse_step,
                                other->step};
    return part;
}

/* Its share of its coefficient less what the decoder will make of that. */
TEAM_INLINE float shift_from(const followed_part *part, size_t x, size_t y, uint32_t element) {
    const float changed =
        coefficient_at(part->changed, y * part->changed_pitch + x, copy_element(element));
    const int32_t index = (int32_t)quantise_magnitude(changed, part->inverse_step);
    const float midpoint = (float)index + 0.5F * (float)min_i32(index, 1);
    return part->share * (coefficient_at(part->source, y * part->source_pitch + x, element) -
                          __builtin_copysignf(midpoint * part->step, changed));
}

TEAM_INLINE uint32_t copy_word(float value, uint32_t element) {
    return element == ELEMENT_FLOAT ? float_bits(value) : (uint32_t)(int32_t)value;
}

TEAM_INLINE uint32_t word_magnitude(uint32_t word, uint32_t element) {
    return element == ELEMENT_FLOAT ? word & INT32_MAX : integer_magnitude((int32_t)word);
}

typedef uint32_t __attribute__((may_alias)) copied_word;

/* Starts each index from a dead zone of the given width. The copy gets the targets, which frozen
 * samples keep. Gives the member's largest magnitude among those. */
TEAM_INLINE uint32_t load_samples(const search_block *block, uint32_t element, bool follows,
                                  int32_t dead_zone) {
    const search_part part = *block->part;
    const followed_part second = followed_part_of(block, 1), third = followed_part_of(block, 2);
    const int32_t width = block->width, most_index = block->most_index;
    const size_t pitch = block->job->pitch;
    const float scale = part.inverse_step * STEP;
    uint32_t largest = 0;
    FOR_ROWS (y, block->height) {
        copied_word *changed = (copied_word *)part.changed + (size_t)(y * width);
        int16_t *errors = block->errors + cell_at(block, 0, y);
        int8_t *indices = block->indices + cell_at(block, 0, y);
        INDEPENDENT
        FOR_COLUMNS (x, width) {
            const float source =
                coefficient_at(part.source, (size_t)y * pitch + (size_t)x, element);
            const float moved = follows
                                    ? source + shift_from(&second, (size_t)x, (size_t)y, element) +
                                          shift_from(&third, (size_t)x, (size_t)y, element)
                                    : source;
            const uint32_t fits = 0U - (__builtin_fabsf(moved) < part.limit);
            const float target =
                float_from_bits((float_bits(moved) & fits) | (float_bits(source) & ~fits));
            const int32_t magnitude = (int32_t)quantise_magnitude(target, scale);
            const int32_t sign = 1 - 2 * (int32_t)(float_bits(target) >> 31);
            const int32_t index = magnitude >> STEP_BITS;
            const int32_t start = magnitude < dead_zone ? 0 : index;
            const uint32_t word = copy_word(target, element);
            indices[x] = (int8_t)(sign * (index > most_index ? FROZEN : start));
            errors[x] = (int16_t)(sign * (magnitude - rebuilt(start)));
            changed[x] = word;
            largest = max_u32(largest, word_magnitude(word, element) & (0U - (index > most_index)));
        }
    }
    return largest;
}

/* Gives the member's largest magnitude among the samples that are not frozen. */
TEAM_INLINE uint32_t store_samples(const search_block *block, uint32_t element) {
    copied_word *copy = (copied_word *)block->part->changed;
    const int32_t width = block->width;
    const float unit = block->part->step / STEP;
    uint32_t largest = 0;
    FOR_ROWS (y, block->height) {
        copied_word *changed = copy + (size_t)(y * width);
        const int32_t row = cell_at(block, 0, y);
        INDEPENDENT
        FOR_COLUMNS (x, width) {
            const int32_t index = index_at(block, row + x), least = absolute(index) * STEP;
            const int32_t target = rebuilt(index) + block->errors[row + x];
            const int32_t sign = (index ? index : target) < 0 ? -1 : 1;
            const int32_t magnitude = min_i32(max_i32(sign * target, least), least + STEP - 1);
            /* Half a unit more, so that no rounding takes it out of its index's interval. */
            const uint32_t word =
                copy_word((float)(sign * (2 * magnitude + 1)) * 0.5F * unit, element);
            const uint32_t is_kept = 0U - (least == FROZEN * STEP);
            if (!is_kept)
                changed[x] = word;
            largest = max_u32(largest, word_magnitude(word, element) & ~is_kept);
        }
    }
    return largest;
}

TEAM_INLINE int32_t pull_at(const search_block *block, int32_t cell) {
    const int16_t *error = block->errors + cell;
    int32_t others = 0;
    UNROLL
    for (int32_t i = 1; i <= OVERLAP_REACH; i++)
        others += block->overlaps[0][i - 1] * (error[-i] + error[i]) +
                  block->overlaps[1][i - 1] * (error[-i * block->pitch] + error[i * block->pitch]);
    return *error + others / OVERLAP_ONE;
}

/* Whether a sample is worth looking at in each round. */
TEAM_INLINE bool may_move(const search_block *block, int32_t cell) {
    return (index_at(block, cell) != 0) | (absolute(block->errors[cell]) > LEAST_RAISED);
}

typedef struct {
    int32_t from, to; /* indices; the same if there is no move to consider */
    int32_t change;   /* of what is rebuilt */
    int32_t loss;     /* the error that it adds, in the unit of a price times a cost */
} sample_move;

enum { LOSS_SCALE = PRICE_ONE * BIT / (STEP * STEP) };

/* The one move that could pay. Smaller indices are nearly always cheaper, so it leads towards 0
 * unless the pull is well the other way. */
TEAM_INLINE sample_move move_at(const search_block *block, int32_t cell) {
    enum { LEAST_OUTWARD_PULL = STEP / 4 };
    const int32_t from = index_at(block, cell), pull = pull_at(block, cell);
    const int32_t sign = (from ? from : pull) < 0 ? -1 : 1;
    const int32_t next = from + (!from || sign * pull > LEAST_OUTWARD_PULL ? sign : -sign);
    const int32_t to = max_i32(absolute(from), absolute(next)) > block->most_index ? from : next;
    const int32_t change = rebuilt(to) - rebuilt(from);
    const sample_move move = {from, to, change, LOSS_SCALE * change * (change - 2 * pull)};
    return move;
}

TEAM_INLINE void set_index(const search_block *block, int32_t cell, int32_t index) {
    block->errors[cell] =
        (int16_t)(block->errors[cell] + rebuilt(index_at(block, cell)) - rebuilt(index));
    block->indices[cell] = (int8_t)index;
}

/* BIT times log2(value), for a value below 2^23, with a parabola between powers of two. */
TEAM_INLINE int32_t logarithm(uint32_t value) {
    enum { BULGE = 89 }; /* log2(1 + x) is close to x + 0.347 x (1 - x) */
    const uint32_t straight = float_bits((float)value) >> 7, fraction = straight & 0xFFFF;
    return (int32_t)((straight + (fraction * (0x10000 - fraction) >> 16) * BULGE / 256) >> 8);
}

/* Each symbol costs what an ideal adaptive coder would spend on it, with half a count to start. */
TEAM_INLINE void price_symbols(search_memory *memory, uint32_t count) {
    FOR_SHARE (i, count)
        memory->costs[i] =
            (uint16_t)(logarithm(2 * (memory->counts[i] + memory->counts[i ^ 1]) + 2) -
                       logarithm(2 * memory->counts[i] + 1));
}

#endif
