#include "entropy/mq/cuda/order.h"

#include "entropy/mq/words.h"

/* A class of costs is the top of a float: its exponent and four bits of its mantissa. */
enum { CLASS_SHIFT = 23 - 4, COST_CLASSES = 256, LEAST_COST = 16 };
enum { RADIX_BITS = 10, RADIX = 1 << RADIX_BITS };

ranked_block mq_rank(const block_shape *shape, size_t block, uint32_t cost) {
    const uint32_t above_least =
        float_bits((float)max_u32(cost, LEAST_COST)) - float_bits(LEAST_COST);
    const uint32_t cost_class = min_u32(above_least >> CLASS_SHIFT, COST_CLASSES - 1);
    const uint32_t size_class = bit_length((words_of(shape) - 1) / 2);
    const uint32_t course = 2U * shape->passes + (shape->style & GPUJ2K_BYPASS);
    return (ranked_block){~((8 * course + size_class) * COST_CLASSES + cost_class),
                          (uint32_t)block};
}

static void sort_by_digit(const ranked_block *from, ranked_block *to, size_t count,
                          uint32_t shift) {
    uint32_t starts[RADIX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % RADIX + 1]++;
    for (uint32_t digit = 1; digit < RADIX; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % RADIX]++] = from[i];
}

void mq_sort_ranks(ranked_block *ranks, size_t count) {
    sort_by_digit(ranks, ranks + count, count, 0);
    sort_by_digit(ranks + count, ranks, count, RADIX_BITS);
}
