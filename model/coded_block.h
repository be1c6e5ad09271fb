/* A code-block after block coding, as rate allocation and the packet writer see it. */
#ifndef MODEL_CODED_BLOCK_H
#define MODEL_CODED_BLOCK_H

#include "model/work.h"

typedef struct {
    const uint8_t *data;
    const coding_point *points; /* from pass `first_point` on: earlier ones may not be kept */
    uint16_t component;
    uint8_t passes, first_point;
    uint8_t zero_planes; /* above its first pass */
    /* HT in several layers: unless it is 0, only the set of this many passes is ever sent. */
    uint8_t chosen_passes;
    bool is_cut_short; /* its passes stop above plane 0 */
    bool is_exact;     /* of an exact channel: all its passes go into the first layer */
} coded_block;

/* The length of the point after this many passes. */
static inline uint32_t coded_length(const coded_block *block, uint32_t passes) {
    return passes ? block->points[passes - 1 - block->first_point].length : 0;
}

/* Where in an HT block's data the set of this pass starts. */
static inline uint32_t coded_set_start(const coded_block *block, uint32_t pass) {
    uint32_t start = 0;
    for (uint32_t set = 0; set < pass / 3; set++)
        start += coded_length(block, 3 * set + 3);
    return start;
}

static inline uint32_t coded_size(const coded_block *block, bool is_ht) {
    const uint32_t start = is_ht && block->passes ? coded_set_start(block, block->passes - 1U) : 0;
    return start + coded_length(block, block->passes);
}

#endif
