/* The HT stages on the CPU: blocks go to the pool a few at a time. */
#include "entropy/ht/block_coders.h"
#include "entropy/ht/sets.h"
#include "entropy/stages.h"

/* Neighbours in a list often share cache lines of their band, so one thread takes several. */
enum { BLOCKS_PER_TASK = 4 };

typedef struct {
    const decode_block *blocks;
    size_t count;
    ht_block_decoder *decode;
    decode_tables tables;
} decode_list;

typedef struct {
    const encode_block *blocks;
    size_t count;
    ht_block_encoder *encode;
    encode_tables tables;
} encode_list;

static size_t task_count(size_t blocks) { return (blocks + BLOCKS_PER_TASK - 1) / BLOCKS_PER_TASK; }
static size_t task_end(size_t task, size_t blocks) {
    return min_u64((task + 1) * BLOCKS_PER_TASK, blocks);
}

static void store_zeros(const decode_block *block) {
    const size_t size = element_size(block->shape.element);
    for (size_t y = 0; y < block->crop_height; y++)
        memset((uint8_t *)block->target + y * block->pitch * size, 0, block->crop_width * size);
}

static void decode_task(void *context, size_t task, uint32_t worker) {
    (void)worker;
    const decode_list *list = context;
    for (size_t i = task * BLOCKS_PER_TASK; i < task_end(task, list->count); i++) {
        const decode_block *block = &list->blocks[i];
        if (block->shape.passes && list->decode(block, &list->tables))
            continue;
        store_zeros(block);
        if (block->shape.passes)
            raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
    }
}

static void encode_task(void *context, size_t task, uint32_t worker) {
    (void)worker;
    const encode_list *list = context;
    for (size_t i = task * BLOCKS_PER_TASK; i < task_end(task, list->count); i++)
        if (!list->encode(&list->blocks[i], &list->tables))
            record_overflow(&list->blocks[i]);
}

void ht_decode_cpu(queue *q, const decode_block *blocks, size_t count) {
    if (!count || queue_failed(q))
        return;
    decode_list list = {.blocks = blocks, .count = count, .decode = ht_decode_plain};
    if (q->cpu_level != GPUJ2K_CPU_PLAIN)
        list.decode = VECTOR_SELECT(ht_decode_vector, q->cpu_level);
    ht_expand_decode_tables(&list.tables);
    pool_for(q->pool, task_count(count), decode_task, &list);
}

void ht_encode_cpu(queue *q, const encode_block *blocks, size_t count) {
    if (!count || queue_failed(q))
        return;
    encode_list list = {.blocks = blocks, .count = count, .encode = ht_encode_plain};
    if (q->cpu_level != GPUJ2K_CPU_PLAIN)
        list.encode = VECTOR_SELECT(ht_encode_vector, q->cpu_level);
    ht_expand_encode_tables(&list.tables);
    pool_for(q->pool, task_count(count), encode_task, &list);
}

/* Stuffing leaves at least 15 bits in two bytes. A quad takes at most 15 bits of VLC and 2 of MEL,
 * and a sample 2 bits of the refinement passes. */
uint32_t ht_capacity(const block_shape *shape) {
    enum { QUAD_BITS = MAX_PAIR_BITS / 2 + 2, TERMINATION_BYTES = 12 };
    const uint32_t samples = (uint32_t)shape->width * shape->height;
    const uint32_t quads = quads_along(shape->width) * quads_along(shape->height);
    uint32_t bytes = 0;
    for (uint32_t set = 0; set < set_count(shape); set++) {
        const uint32_t sample_bits =
            cleanup_planes(shape) + set + 1 + (passes_of_set(shape, set) > 1 ? 2 : 0);
        bytes += (samples * sample_bits + quads * QUAD_BITS) * 2 / 15 + TERMINATION_BYTES;
    }
    return (uint32_t)round_up(bytes, 16);
}
