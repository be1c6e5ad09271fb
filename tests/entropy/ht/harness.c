#include "tests/entropy/ht/harness.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "device/split.h"
#include "tests/support/queues.h"

queue *queue_for_back_end(uint32_t index) {
    if (index == CPU_LEVELS)
        return test_cuda_queue();
    return test_cpu_queue((gpuj2k_cpu_level)(GPUJ2K_CPU_PLAIN + index), 1 + index % 2);
}

static void *guarded(size_t size) {
    void *bytes = malloc(size + !size);
    cr_assert_not_null(bytes);
    return memset(bytes, GUARD_BYTE, size);
}

static size_t source_bytes(const encode_case *test) {
    const block_shape *shape = &test->block.shape;
    return (test->offset + (size_t)(shape->height - 1) * test->block.pitch + shape->width) *
           element_size(shape->element);
}

size_t target_bytes(const decode_case *test) {
    return (test->offset + (size_t)test->block.crop_height * test->block.pitch) *
           element_size(test->block.shape.element);
}

/* The CPU works on the heap block itself, whose exact bounds the sanitizer knows. */
static void *to_back_end(queue *q, void *host, size_t size) {
    return q->shares_host_memory ? host : test_upload(q, host, size);
}

static void from_back_end(queue *q, void *host, const void *backend, size_t size) {
    if (!q->shares_host_memory)
        test_download(q, host, backend, size);
}

void run_encoder(queue *q, encode_case *cases, size_t count) {
    enum { MARGIN = 16 };
    encode_block *blocks = guarded(count * sizeof *blocks);
    for (size_t i = 0; i < count; i++) {
        encode_case *test = &cases[i];
        free(test->output);
        test->output = guarded(test->block.capacity + MARGIN);
        memset(test->points, GUARD_BYTE, sizeof test->points);
        blocks[i] = test->block;
        blocks[i].source = (uint8_t *)to_back_end(q, test->source, source_bytes(test)) +
                           (size_t)test->offset * element_size(test->block.shape.element);
        blocks[i].output = to_back_end(q, test->output, test->block.capacity + MARGIN);
        blocks[i].points = to_back_end(q, test->points, sizeof test->points);
    }
    STAGE_FOR(q, ht_encode)(q, blocks, count);
    for (size_t i = 0; i < count; i++) {
        from_back_end(q, cases[i].output, blocks[i].output, blocks[i].capacity + MARGIN);
        from_back_end(q, cases[i].points, blocks[i].points, sizeof cases[i].points);
        for (uint32_t at = 0; at < MARGIN; at++)
            if (cases[i].output[blocks[i].capacity + at] != GUARD_BYTE)
                cr_assert_fail("block %zu wrote beyond its capacity", i);
    }
    free(blocks);
}

/* On the device the bytes lie at any alignment, among others that must not matter. */
static const uint8_t *place_segments(queue *q, const decode_block *block, size_t index) {
    if (q->shares_host_memory)
        return block->data;
    const size_t before = 32 + index % 16, size = before + block->length + 32;
    uint8_t *padded = memset(guarded(size), index % 3 ? 0xFF : 0x7F, size);
    memcpy(padded + before, block->data, block->length);
    const uint8_t *placed = test_upload(q, padded, size);
    free(padded);
    return placed + before;
}

void run_decoding_stage(queue *q, block_decode_stage *stage, decode_case *cases, size_t count) {
    decode_block *blocks = guarded(count * sizeof *blocks);
    uint8_t **targets = (uint8_t **)guarded(count * sizeof *targets);
    for (size_t i = 0; i < count; i++) {
        decode_case *test = &cases[i];
        free(test->target);
        test->target = guarded(target_bytes(test));
        test->fault = 0;
        targets[i] = to_back_end(q, test->target, target_bytes(test));
        blocks[i] = test->block;
        blocks[i].data = place_segments(q, &test->block, i);
        blocks[i].target =
            targets[i] + (size_t)test->offset * element_size(test->block.shape.element);
        blocks[i].fault = to_back_end(q, &test->fault, sizeof test->fault);
    }
    stage(q, blocks, count);
    for (size_t i = 0; i < count; i++) {
        from_back_end(q, cases[i].target, targets[i], target_bytes(&cases[i]));
        from_back_end(q, &cases[i].fault, blocks[i].fault, sizeof cases[i].fault);
    }
    free((void *)targets);
    free(blocks);
}

void decode_on_back_end(queue *q, const decode_block *blocks, size_t count) {
    STAGE_FOR(q, ht_decode)(q, blocks, count);
}

void run_decoder(queue *q, decode_case *cases, size_t count) {
    run_decoding_stage(q, decode_on_back_end, cases, count);
}

void free_encode_cases(encode_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(cases[i].source);
        free(cases[i].output);
    }
}

void free_decode_cases(decode_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free((void *)cases[i].block.data);
        free(cases[i].target);
    }
}

uint32_t set_offset(const encode_case *test, uint32_t set) {
    uint32_t offset = 0;
    for (uint32_t earlier = 0; earlier < set; earlier++)
        offset += test->points[min_u32(3 * earlier + 3, test->block.shape.passes) - 1].length;
    return offset;
}

static void choose_size(generator *random, block_shape *shape) {
    static const uint16_t extremes[][2] = {{64, 64}, {64, 64}, {32, 32},  {1024, 4}, {4, 1024},
                                           {5, 819}, {819, 5}, {128, 32}, {65, 63},  {64, 7}};
    if (random_one_in(random, 5)) {
        const uint16_t *size = extremes[random_between(random, 0, COUNT_OF(extremes) - 1)];
        shape->width = size[0], shape->height = size[1];
        return;
    }
    const uint32_t width_bits = random_between(random, 2, 10);
    shape->width = (uint16_t)random_between(random, 1, 1U << width_bits);
    shape->height = (uint16_t)random_between(random, 1, 4096U >> width_bits);
}

static block_shape random_shape(generator *random) {
    block_shape shape = {.element = (uint8_t)random_between(random, ELEMENT_INT16, ELEMENT_FLOAT),
                         .passes = 1};
    choose_size(random, &shape);
    if (random_one_in(random, 3)) { /* as most blocks of real images are */
        shape.width = (uint16_t)(2 * random_between(random, 1, 32));
        shape.height = (uint16_t)random_between(random, 1, 64);
        shape.element = ELEMENT_INT16;
    }
    shape.style = STYLE_HT | (random_one_in(random, 3) ? GPUJ2K_CAUSAL : 0);
    const uint32_t deepest = shape.element == ELEMENT_INT16 ? 15 : MAX_MAGNITUDE_PLANES;
    shape.magnitude_planes =
        (uint8_t)(random_one_in(random, 8) ? deepest : random_between(random, 1, deepest));
    if (random_one_in(random, 3))
        return shape;
    shape.first_plane = (uint8_t)random_between(random, 0, shape.magnitude_planes - 1U);
    shape.passes = (uint8_t)random_between(random, 1, min_u32(3U * shape.first_plane + 1, 9));
    return shape;
}

static void store_source(encode_case *test, size_t at, int32_t index, float fraction) {
    if (test->block.shape.element == ELEMENT_INT16) {
        ((int16_t *)test->source)[at] = (int16_t)index;
    } else if (test->block.shape.element == ELEMENT_INT32) {
        ((int32_t *)test->source)[at] = index;
    } else { /* a float holds 24 bits, and must not round up to the next plane */
        const uint32_t excess = max_u32(bit_length((uint32_t)abs(index)), 20) - 20;
        const float magnitude = (float)(abs(index) >> excess << excess) + (excess ? 0 : fraction);
        ((float *)test->source)[at] = (index < 0 ? -magnitude : magnitude) / 4;
    }
}

/* Runs of ones and repeated values come often, as they are what bit stuffing is about. */
static void fill_source(generator *random, encode_case *test) {
    const block_shape *shape = &test->block.shape;
    const uint32_t top = random_between(random, shape->first_plane, shape->magnitude_planes);
    const uint32_t spread = random_one_in(random, 4) ? top : random_between(random, 0, 3);
    const uint32_t rarity = random_one_in(random, 2) ? 1 : 1U << random_between(random, 1, 9);
    const uint32_t ones_rarity = 1U << random_between(random, 0, 5);
    for (size_t at = 0; at < source_bytes(test) / element_size(shape->element); at++) {
        const uint32_t bits = top - min_u32(random_between(random, 0, spread), top);
        const uint32_t mask = (1U << bits) - 1;
        int32_t index = (int32_t)(random_bits(random) & mask) * (random_one_in(random, 2) ? 1 : -1);
        if (random_one_in(random, ones_rarity))
            index = -(int32_t)(ones_rarity & 5 ? mask : (mask + 1) / 2);
        store_source(test, at, random_one_in(random, rarity) ? index : 0,
                     (float)random_between(random, 0, 15) / 16);
    }
}

encode_case random_encode_case(generator *random) {
    encode_case test = {.block = {.shape = random_shape(random), .inverse_step = 4}};
    const bool is_aligned = random_one_in(random, 2);
    test.offset = is_aligned ? 0 : random_between(random, 0, 3);
    test.block.pitch = test.block.shape.width + (is_aligned ? 0 : random_between(random, 0, 3));
    test.block.capacity = ht_capacity(&test.block.shape);
    if (random_one_in(random, test.block.shape.passes > 1 ? 2 : 4))
        test.block.weight = (float)random_between(random, 1, 1000) / 64;
    test.source = guarded(source_bytes(&test));
    fill_source(random, &test);
    return test;
}

decode_case decode_case_at(const encode_case *coded, uint32_t point) {
    const uint32_t set = point / 3;
    decode_block block = {.length = coded->points[point].length,
                          .cleanup_length = coded->points[point - point % 3].length,
                          .pitch = coded->block.shape.width,
                          .step = 1 / coded->block.inverse_step,
                          .shape = coded->block.shape,
                          .crop_width = coded->block.shape.width,
                          .crop_height = coded->block.shape.height};
    block.shape.first_plane = (uint8_t)(block.shape.first_plane - set);
    block.shape.passes =
        (uint8_t)(block.length > block.cleanup_length ? point % 3 + 1 : block.length > 0);
    block.data =
        memcpy(guarded(block.length), coded->output + set_offset(coded, set), block.length);
    return (decode_case){.block = block};
}
