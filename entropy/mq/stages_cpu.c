/* The Part 1 block stages on the CPU: the pool takes a block at a time. */
#include "entropy/mq/coders.h"
#include "entropy/stages.h"

typedef struct {
    mq_block_decoder *decode;
    const decode_block *blocks;
} decode_loop;

typedef struct {
    mq_block_encoder *encode;
    const encode_block *blocks;
} encode_loop;

static void decode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const decode_loop *loop = context;
    loop->decode(&loop->blocks[index]);
}

static void encode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const encode_loop *loop = context;
    loop->encode(&loop->blocks[index]);
}

void mq_decode_cpu(queue *q, const decode_block *blocks, size_t count) {
    decode_loop loop = {mq_decode_plainly, blocks};
    if (!queue_failed(q))
        pool_for(q->pool, count, decode_one, &loop);
}

void mq_encode_cpu(queue *q, const encode_block *blocks, size_t count) {
    encode_loop loop = {mq_encode_plainly, blocks};
    if (!queue_failed(q))
        pool_for(q->pool, count, encode_one, &loop);
}

/* A sample takes a decision in each plane, one for its sign and less than one for runs. The coder
 * adapts too fast to average two bits a decision; noise costs it little over one. */
uint32_t mq_capacity(const block_shape *shape) {
    enum { BYTES_TO_END_A_PASS = 4, BYTES_TO_ADAPT = 32 };
    const uint32_t planes = planes_below_first(max_u32(shape->passes, 1) - 1) + 1;
    const uint32_t decisions = (uint32_t)shape->width * shape->height * (planes + 2);
    return (uint32_t)round_up(decisions / 4 + BYTES_TO_END_A_PASS * shape->passes + BYTES_TO_ADAPT,
                              16);
}
