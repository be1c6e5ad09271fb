/* Rate-distortion-optimal truncation (T.800 J.14). Every step along a block's convex hull is a
 * rung, and all rungs are sorted by the distortion that they save per byte. A layer climbs from
 * where the one before it stopped. */
#ifndef ENCODER_RATE_PCRD_H
#define ENCODER_RATE_PCRD_H

#include "base/arena.h"
#include "model/coded_block.h"

typedef struct {
    uint32_t block;
    int32_t bytes;
    uint16_t slope;
    uint8_t from, to; /* the block's passes before and after */
} rung;

typedef struct {
    const coded_block *blocks;
    rung *rungs;
    size_t count;
} ladder;

/* Over the blocks from `first` on. Their numbers stay those of the whole array. */
bool ladder_build(ladder *steps, const coded_block *blocks, uint32_t first, uint32_t count,
                  arena *memory, diagnosis *why);

/* Makes the passes after each hull's end part of its last rung. They seem to save nothing, but in
 * a block of a few samples that may be the estimate's fault, and such blocks weigh the most. */
void ladder_join_tails(ladder *steps);

/* How many rungs, from the first on, lower the distortion. */
size_t ladder_useful_count(const ladder *steps);
uint64_t ladder_bytes(const ladder *steps, size_t first, size_t end);
/* How many rungs leave at most this much distortion. */
size_t ladder_reach_error(const ladder *steps, double error);
/* Raises `passes` by every rung below `end`. */
void ladder_climb(const ladder *steps, size_t end, uint8_t *passes);
/* The last rung below `end` may save more than was needed to leave `error`. This gives back smaller
 * ones of like slope, but none of the `earlier` layer, which may be NULL. */
void ladder_give_back(const ladder *steps, size_t end, double error, const uint8_t *earlier,
                      uint8_t *passes);

typedef struct {
    uint64_t total, each_component; /* UINT64_MAX for none */
    uint32_t components;
    uint64_t *component_bytes;
    /* Sets component_bytes for the passes as they now are, and gives the total. */
    uint64_t (*measure)(void *context);
    void *context;
} size_cap;

/* For a total that `measure` has just given. */
bool size_cap_holds(const size_cap *cap, uint64_t total);

/* Climbs as far below `end` as the cap allows, and then fills what is left with smaller rungs.
 * False if the passes were over the cap to begin with. The last measurement is of the result. */
bool ladder_climb_within(const ladder *steps, size_t end, const uint8_t *earlier, uint8_t *passes,
                         const size_cap *cap);

#endif
