/* Runs lists of blocks through the HT stages of any back end, from and to host memory. */
#ifndef TESTS_ENTROPY_HT_HARNESS_H
#define TESTS_ENTROPY_HT_HARNESS_H

#include "entropy/stages.h"
#include "kit/random.h"

enum { GUARD_BYTE = 0xA5, CPU_LEVELS = GPUJ2K_CPU_AVX512 - GPUJ2K_CPU_PLAIN + 1 };

typedef struct {
    encode_block block; /* run_encoder sets the pointers */
    uint32_t offset;    /* of the first coefficient in `source`, in elements */
    void *source;
    uint8_t *output;
    coding_point points[MAX_BLOCK_PASSES];
} encode_case;

typedef struct {
    decode_block block; /* `data` is the case's own host memory; run_decoder sets the others */
    uint32_t offset;    /* of the first coefficient in `target`, in elements */
    void *target;       /* GUARD_BYTE wherever the decoder has not stored */
    uint32_t fault;
} decode_case;

/* The CPU levels from the plain one upwards, and then CUDA, which may skip the test. */
queue *queue_for_back_end(uint32_t index);

void run_encoder(queue *q, encode_case *cases, size_t count);
void run_decoder(queue *q, decode_case *cases, size_t count);
block_decode_stage decode_on_back_end; /* the stage that run_decoder runs */
void run_decoding_stage(queue *q, block_decode_stage *stage, decode_case *cases, size_t count);
void free_encode_cases(encode_case *cases, size_t count);
void free_decode_cases(decode_case *cases, size_t count);

size_t target_bytes(const decode_case *test);
/* Where a set begins in the output; with the number of sets, the length of the output. */
uint32_t set_offset(const encode_case *test, uint32_t set);

/* Any shape, depth, element type, number of passes and density. */
encode_case random_encode_case(generator *random);
/* Decodes the whole block, as it is up to the given point. */
decode_case decode_case_at(const encode_case *coded, uint32_t point);

#endif
