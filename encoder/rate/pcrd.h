/* Post-compression rate-distortion optimisation, PCRD (T.800 J.14): where to cut each code-
 * block.
 *
 * Tier-1 codes a block in passes, and its bytes may end after any of them. For a given size, the
 * image is best when the passes that are sent are those that remove the most distortion per
 * byte. That ratio is a pass's slope. Only cuts on the convex hull of a block's curve of
 * distortion against bytes are worth making, and along the hull the slopes fall
 * (entropy/slopes.h).
 *
 * So the hull points of all blocks go into one array, steepest first. Any prefix of it is then a
 * best choice for its size, and holds each block's points in their order. Slopes are 16-bit
 * codes, so a radix sort does it. A choice is an array `passes` with a count for each block,
 * and a layer goes on from the choice of the layer before it. */
#ifndef ENCODER_RATE_PCRD_H
#define ENCODER_RATE_PCRD_H

#include "base/arena.h"
#include "model/coded_block.h"

/* About what a block's first entry in a packet header takes. It only guides estimates. */
enum { HEADER_ENTRY_BYTES = 3 };

typedef struct { /* a cut, and the way to it from the block's cut before */
    uint32_t block;
    int32_t bytes;
    uint16_t slope;
    uint8_t from, to; /* the block's passes before and after */
} hull_point;

static inline uint64_t bytes_of_point(const hull_point *point) {
    return (uint64_t)max_i32(point->bytes, 0);
}

typedef struct {
    const coded_block *blocks;
    hull_point *points;
    size_t count;
    uint64_t bytes; /* of all the points */
} pcrd_order;

/* Over the blocks from `first` on. Their numbers stay those of the whole array. */
bool pcrd_sort(pcrd_order *order, const coded_block *blocks, uint32_t first, uint32_t count,
               arena *memory, diagnosis *why);

/* Joins the passes after each hull's end to its last point. They seem to save nothing, but in
 * a block of a few samples that may be the estimate's fault, and such blocks weigh the most. */
void pcrd_join_tails(pcrd_order *order);

/* How many hull points, from the first on, lower the distortion. */
size_t pcrd_useful_count(const pcrd_order *order);
uint64_t pcrd_bytes(const pcrd_order *order, size_t first, size_t end);
/* How many hull points leave at most this much distortion. */
size_t pcrd_reach_error(const pcrd_order *order, double error);
/* Raises `passes` by every hull point below `end`. */
void pcrd_take(const pcrd_order *order, size_t end, uint8_t *passes);
/* The last hull point below `end` may save more than was needed to leave `error`. This gives back
 * smaller ones of like slope, but none of the `earlier` layer, which may be NULL. */
void pcrd_give_back(const pcrd_order *order, size_t end, double error, const uint8_t *earlier,
                    uint8_t *passes);
/* Likewise, of any slope, as long as they add no more than `spare` to the distortion. */
void pcrd_give_back_any(const pcrd_order *order, size_t end, double spare, const uint8_t *earlier,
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

/* Takes the points below `end` as far as the cap allows, and then fills what is left with smaller
 * hull points. False if the passes were over the cap to begin with. The last measurement is of the
 * result. */
bool pcrd_take_within(const pcrd_order *order, size_t end, const uint8_t *earlier, uint8_t *passes,
                      const size_cap *cap);

#endif
