#include "entropy/mq/cpu/slot_groups.h"

#include <math.h>
#include <stdlib.h>

/* Both times are in nanoseconds, fitted on an Ice Lake Xeon to within about a quarter. */
static double time_alone(const decode_block *block) {
    const block_shape *shape = &block->shape;
    return shape->passes
               ? 570 + 83.0 * block->length + 0.57 * shape->width * shape->height * shape->passes
               : 0;
}

/* The steps are at most the samples of all passes, and at most the decisions of all slots. The
 * geometric mean of the two fits well. */
static double time_together(const slot_group *group, double bytes) {
    const double area = group->width * group->height;
    return 2000 + 35 * sqrt(area * group->passes * bytes) +
           0.85 * area * (group->passes + group->count);
}

static uint64_t rank_of(const decode_block *block) {
    const block_shape *shape = &block->shape;
    const uint64_t size = bit_length(shape->width - 1U) + bit_length(shape->height - 1U);
    return (uint64_t)(shape->passes > 0) << 56 | (uint64_t)shape->style << 48 | size << 40 |
           (uint64_t)shape->passes << 32 | block->length;
}

static int by_falling_rank(const void *first, const void *second) {
    const uint64_t a = rank_of(*(const decode_block *const *)first);
    const uint64_t b = rank_of(*(const decode_block *const *)second);
    return (a < b) - (a > b);
}

static bool join(slot_group *group, const block_shape *shape) {
    const uint32_t width = max_u32(group->width, shape->width);
    const uint32_t height = max_u32(group->height, shape->height);
    if (!shape->passes || shape->style != group->blocks[0]->shape.style ||
        width * height > MAX_BLOCK_AREA)
        return false;
    *group = (slot_group){group->blocks, group->count + 1, width, height,
                          .passes = max_u32(group->passes, shape->passes)};
    return true;
}

/* The group itself if that is quicker, and otherwise its first block alone. */
static slot_group group_if_quicker(slot_group group, double longest) {
    double alone = 0, bytes = 0;
    for (uint32_t slot = 0; slot < group.count; slot++) {
        alone += time_alone(group.blocks[slot]);
        bytes += group.blocks[slot]->length;
    }
    group.nanoseconds = (float)time_together(&group, bytes);
    if (group.count > 1 && group.nanoseconds < fmin(alone, longest))
        return group;
    return (slot_group){group.blocks, 1, .nanoseconds = (float)time_alone(group.blocks[0])};
}

static int by_falling_time(const void *first, const void *second) {
    const float a = ((const slot_group *)first)->nanoseconds;
    const float b = ((const slot_group *)second)->nanoseconds;
    return (a < b) - (a > b);
}

size_t group_for_slots(const decode_block *blocks, size_t count, uint32_t threads,
                       const decode_block **order, slot_group *groups) {
    double share = 0; /* of each thread, if all blocks were alone: no group may take longer */
    for (size_t i = 0; i < count; i++) {
        order[i] = &blocks[i];
        share += time_alone(&blocks[i]) / threads;
    }
    qsort(order, count, sizeof(void *), by_falling_rank);
    size_t made = 0;
    for (size_t first = 0; first < count; first += groups[made++].count) {
        slot_group group = {.blocks = &order[first]};
        while (group.count < min_u64(MQ_SLOTS, count - first) &&
               join(&group, &group.blocks[group.count]->shape)) {
        }
        groups[made] = group_if_quicker(group, share);
    }
    /* A group of small blocks may outlast any large block. If it began last, all would wait. */
    qsort(groups, made, sizeof *groups, by_falling_time);
    return made;
}
