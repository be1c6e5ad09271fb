/* Random code-blocks, and ways to run them through the stages of any queue. */
#ifndef TESTS_ENTROPY_MQ_BLOCKS_H
#define TESTS_ENTROPY_MQ_BLOCKS_H

#include "entropy/stages.h"
#include "kit/random.h"
#include "tests/support/queues.h"

enum { MOST_SAMPLES = 4096, MOST_PADDED_SAMPLES = 2 * MOST_SAMPLES, MOST_BYTES = 36 << 10 };

typedef union {
    int16_t int16[MOST_PADDED_SAMPLES];
    int32_t int32[MOST_PADDED_SAMPLES];
    float real[MOST_PADDED_SAMPLES];
} sample_buffer;

typedef struct { /* the run functions set the pointers in the two jobs */
    encode_block encoding;
    decode_block decoding;
    sample_buffer source, target;
    uint8_t bytes[MOST_BYTES];
    coding_point points[MAX_BLOCK_PASSES];
    uint32_t segment_lengths[MAX_BLOCK_PASSES];
    uint32_t fault;
} test_block;

/* Blocks of every shape, style, depth and density, ready to encode. The caller frees them. */
test_block *random_blocks(generator *source, size_t count);
/* If `largest` is given, they have its style and at most its sides. */
test_block *random_blocks_within(generator *source, size_t count, const block_shape *largest);
test_block *copy_blocks(const test_block *blocks, size_t count);
uint32_t coded_length(const test_block *block);

/* Readies an encoded block for decoding its first passes, whole and as bare indices. */
void plan_decoding(test_block *block, uint32_t passes);
/* Then gives it a random crop, ROI shift and reconstruction. */
void vary_decoding(generator *source, test_block *block);
/* Then spoils its bytes or their lengths. */
void damage(generator *source, test_block *block);

void run_encoder(queue *q, test_block *blocks, size_t count);
void run_decoder(queue *q, test_block *blocks, size_t count);
void run_decoding_stage(queue *q, block_decode_stage *decode, test_block *blocks, size_t count);

#endif
