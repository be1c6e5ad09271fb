/* The HT stages on the CPU: blocks go to the pool a few at a time. */
#include "entropy/stages.h"
#include "entropy/ht/block_coders.h"
#include "entropy/ht/extensions.h"
#include "entropy/ht/sets.h"

/* Neighbours in a list often share cache lines of their band, so one thread takes several. */
enum { BLOCKS_PER_TASK = 4 };

typedef struct {
    const decode_block *blocks;
    ht_block_decoder *decode;
    cpu_decode_tables tables;
} decode_list;

typedef struct {
    const encode_block *blocks;
    ht_block_encoder *encode;
    encode_tables tables;
} encode_list;

static void store_zeros(const decode_block *block) {
    const size_t size = element_size(block->shape.element);
    for (size_t y = 0; y < block->crop_height; y++)
        memset((uint8_t *)block->target + y * block->pitch * size, 0, block->crop_width * size);
}

static void decode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const decode_list *list = context;
    const decode_block *block = &list->blocks[index];
    if (block->shape.passes && list->decode(block, &list->tables))
        return;
    store_zeros(block);
    if (block->shape.passes)
        raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
}

static void encode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const encode_list *list = context;
    if (!list->encode(&list->blocks[index], &list->tables))
        record_overflow(&list->blocks[index]);
}

void ht_decode_cpu(queue *q, const decode_block *blocks, size_t count) {
    if (!count || queue_failed(q))
        return;
    decode_list list = {.blocks = blocks, .decode = ht_decode_plain};
    if (q->cpu_level != GPUJ2K_CPU_PLAIN)
        list.decode = VECTOR_SELECT(ht_decode_vector, q->cpu_level);
    ht_expand_cpu_decode_tables(&list.tables);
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
