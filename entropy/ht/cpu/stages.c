/* The HT stages on the CPU: blocks go to the pool a few at a time. */
#include "entropy/stages.h"
#include "entropy/ht/block_coders.h"
#include "entropy/ht/cpu/slots.h"
#include "entropy/ht/extensions.h"
#include "entropy/ht/sets.h"

/* Neighbours in a list often share cache lines of their band, so one thread takes several. */
enum { BLOCKS_PER_TASK = 4 };

typedef struct {
    const decode_block *blocks;
    size_t count, stretch; /* of all the blocks, and of those that one task groups for the slots */
    ht_block_decoder *decode;
    cpu_decode_tables tables;
} decode_list;

typedef struct {
    const encode_block *blocks;
    ht_block_encoder *encode;
    encode_tables tables;
} encode_list;

/* For a block that has no passes, or is damaged. */
static void leave_empty(const decode_block *block) {
    const size_t size = element_size(block->shape.element);
    for (size_t y = 0; y < block->crop_height; y++)
        memset((uint8_t *)block->target + y * block->pitch * size, 0, block->crop_width * size);
    if (block->shape.passes)
        raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
}

static void decode_alone(const decode_list *list, const decode_block *block) {
    if (!block->shape.passes || !list->decode(block, &list->tables))
        leave_empty(block);
}

static void decode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const decode_list *list = context;
    decode_alone(list, &list->blocks[index]);
}

#ifdef __x86_64__
/* A stretch ends in groups that are not full, so only a long share of one thread is cut into
 * several, which evens out the threads' work. */
enum { LEAST_SPLIT_SHARE = 6 * HT_SLOTS, LONGEST_STRETCH = 16 * HT_SLOTS };

/* Leaves the group empty. */
static void decode_group(const decode_list *list, ht_slot_group *group) {
    uint32_t damaged = 0;
    const bool is_decoded =
        is_worth_a_group(group) && ht_decode_slots(group, &list->tables.common, &damaged);
    for (uint32_t slot = 0; slot < group->count; slot++) {
        if (!is_decoded)
            decode_alone(list, group->blocks[slot]);
        else if (damaged >> slot & 1)
            leave_empty(group->blocks[slot]);
    }
    group->count = 0;
}

static void decode_stretch(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const decode_list *list = context;
    const decode_block *end = list->blocks + min_u64((index + 1) * list->stretch, list->count);
    ht_slot_group small = {0}, large = {0};
    for (const decode_block *block = list->blocks + index * list->stretch; block < end; block++) {
        ht_slot_group *group = is_small_block(block) ? &small : &large;
        if (suits_ht_slot(block) && is_worth_a_slot(block))
            group->blocks[group->count++] = block;
        else
            decode_alone(list, block);
        if (group->count == HT_SLOTS)
            decode_group(list, group);
    }
    decode_group(list, &small);
    decode_group(list, &large);
}

/* False, with nothing done, if the threads would have too few blocks each. */
static bool decode_in_stretches(queue *q, decode_list *list) {
    const size_t share = list->count / pool_free_threads(q->pool);
    if (share < HT_SLOTS / 2)
        return false;
    list->stretch = min_u64(share < LEAST_SPLIT_SHARE ? share + 1 : share / 2 + 1, LONGEST_STRETCH);
    pool_for_runs(q->pool, (list->count + list->stretch - 1) / list->stretch, 1, decode_stretch,
                  list);
    return true;
}
#endif

static void encode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const encode_list *list = context;
    if (!list->encode(&list->blocks[index], &list->tables))
        record_overflow(&list->blocks[index]);
}

void ht_decode_cpu(queue *q, const decode_block *blocks, size_t count) {
    if (!count || queue_failed(q))
        return;
    decode_list list = {.blocks = blocks, .count = count, .decode = ht_decode_plain};
    if (q->cpu_level != GPUJ2K_CPU_PLAIN)
        list.decode = VECTOR_SELECT(ht_decode_vector, q->cpu_level);
    ht_expand_cpu_decode_tables(&list.tables);
#ifdef __x86_64__
    if (q->cpu_level == GPUJ2K_CPU_AVX512 && decode_in_stretches(q, &list))
        return;
#endif
    pool_for_runs(q->pool, count, BLOCKS_PER_TASK, decode_one, &list);
}

void ht_encode_cpu(queue *q, const encode_block *blocks, size_t count) {
    if (!count || queue_failed(q))
        return;
    encode_list list = {.blocks = blocks, .encode = ht_encode_plain};
    if (q->cpu_level != GPUJ2K_CPU_PLAIN)
        list.encode = VECTOR_SELECT(ht_encode_vector, q->cpu_level);
    ht_expand_encode_tables(&list.tables);
    pool_for_runs(q->pool, count, BLOCKS_PER_TASK, encode_one, &list);
}

/* Stuffing leaves at least 15 bits in two bytes. A quad takes at most 15 bits of VLC and 2 of MEL,
 * and above 31 planes 4 of extension. A sample takes 2 bits of the refinement passes. */
uint32_t ht_capacity(const block_shape *shape) {
    enum { QUAD_BITS = MAX_PAIR_BITS / 2 + 2, TERMINATION_BYTES = 12 };
    const uint32_t quad_bits =
        QUAD_BITS + (shape->magnitude_planes > MAX_MAGNITUDE_PLANES ? EXTENSION_BITS : 0);
    const uint32_t samples = (uint32_t)shape->width * shape->height;
    const uint32_t quads = quads_along(shape->width) * quads_along(shape->height);
    uint32_t bytes = 0;
    for (uint32_t set = 0; set < set_count(shape); set++) {
        const uint32_t sample_bits =
            cleanup_planes(shape) + set + 1 + (passes_of_set(shape, set) > 1 ? 2 : 0);
        bytes += (samples * sample_bits + quads * quad_bits) * 2 / 15 + TERMINATION_BYTES;
    }
    return (uint32_t)round_up(bytes, 16);
}
