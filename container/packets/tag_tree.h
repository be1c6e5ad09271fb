/* The shape of a tag tree (T.800 B.10.2), which the packet reader and writer share.
 *
 * A tag tree codes a number for each block of a precinct's band. Each node holds the least of
 * the up to four below it, and is coded as its rise over its parent, so neighbours that are
 * alike cost little. Nodes lie root first, each level row by row. Level 0 is the leaves. */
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

static inline uint32_t tag_tree_node(const tag_tree_shape *shape, uint32_t level, uint32_t x,
                                     uint32_t y) {
    return shape->start[level] + (y >> level) * (((shape->width - 1) >> level) + 1) + (x >> level);
}

typedef struct { /* what both sides know of a node */
    uint16_t at_least;
    uint16_t is_known;
} tag_state;

/* The lowest level at or above the leaf whose node is known, or `levels` if there is none. Coding
 * can start below it, as everything above a known node is known too. */
static inline uint32_t tag_tree_known_level(const tag_tree_shape *shape, const tag_state *nodes,
                                            uint32_t x, uint32_t y, uint32_t *at_least) {
    *at_least = 0;
    for (uint32_t level = 0; level < shape->levels; level++) {
        const tag_state node = nodes[tag_tree_node(shape, level, x, y)];
        if (node.is_known) {
            *at_least = node.at_least;
            return level;
        }
    }
    return shape->levels;
}

#endif
