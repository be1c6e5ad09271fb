/* The shape of a tag tree (T.800 B.10.2).
 *
 * A tag tree codes a number for each block of a precinct's band. Each node holds the least of
 * the up to four below it, and is coded as its rise over its parent, so neighbours that are
 * alike cost little. Level 0 is the leaves.
 *
 * Each level lies row by row. The writer puts the root first, as here, with one more node just
 * before it, so that every node has a parent. The reader puts the leaves first, so that a leaf has
 * the index of its block. */
#ifndef CONTAINER_PACKETS_TAG_TREE_H
#define CONTAINER_PACKETS_TAG_TREE_H

#include "base/portable.h"

enum { MAX_TREE_LEVELS = 17 };

typedef struct {
    uint32_t width, levels, nodes;
    uint32_t start[MAX_TREE_LEVELS];
} tag_tree_shape;

static inline tag_tree_shape tag_tree_shape_of(uint32_t width, uint32_t height) {
    tag_tree_shape shape = {.width = width};
    if (!width || !height)
        return shape;
    shape.levels = bit_length(max_u32(width, height) - 1) + 1;
    for (uint32_t level = shape.levels; level-- > 0;) {
        shape.start[level] = shape.nodes;
        shape.nodes += ceil_shift(width, level) * ceil_shift(height, level);
    }
    return shape;
}

#endif
