#include "tests/entropy/mq/blocks.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "model/passes.h"
#include "quant/quantise.h"

static block_shape random_shape(generator *source) {
    const uint32_t width_bits = random_one_in(source, 2) ? 6 : random_between(source, 2, 10);
    const uint32_t width = 1U << width_bits, height = MOST_SAMPLES / width;
    const bool is_whole = random_one_in(source, 4);
    return (block_shape){
        .width = (uint16_t)(is_whole ? width : random_between(source, 1, width)),
        .height = (uint16_t)(is_whole ? height : random_between(source, 1, height)),
        .magnitude_planes = MAX_MAGNITUDE_PLANES,
        .style = (uint8_t)(random_one_in(source, 3) ? 0 : random_between(source, 0, 63)),
        .orientation = (uint8_t)random_between(source, BAND_LL, BAND_HH),
        .element = (uint8_t)random_between(source, ELEMENT_INT16, ELEMENT_FLOAT)};
}

/* Returns the magnitudes, ORed together. A regular block has one value nearly everywhere. Its
 * contexts grow so sure that each exception shifts the code a long way, for its sign too. */
static uint32_t fill_source(generator *source, test_block *block) {
    const encode_block *job = &block->encoding;
    const uint32_t element = job->shape.element;
    const uint32_t deepest = !random_one_in(source, 8) ? 8 : element == ELEMENT_INT16 ? 15 : 31;
    const uint32_t depth = random_between(source, 1, deepest);
    const uint32_t rarity = 1U << 2 * random_between(source, 0, 5);
    const uint32_t spread = random_between(source, 0, depth);
    const bool is_regular = random_one_in(source, 4);
    const int32_t usual = is_regular ? (int32_t)(random_bits(source) % (1U << depth)) : 0;
    uint32_t all = 0;
    for (uint32_t at = 0; at < job->pitch * job->shape.height; at++) {
        const uint32_t bits = depth - random_between(source, 0, spread);
        const bool is_rare = random_one_in(source, rarity);
        const int32_t magnitude = is_rare ? (int32_t)(random_bits(source) % (1U << bits)) : usual;
        const int32_t sign = (is_rare || !is_regular) && random_one_in(source, 2) ? -1 : 1;
        if (element == ELEMENT_INT16)
            block->source.int16[at] = (int16_t)(sign * magnitude);
        else if (element == ELEMENT_INT32)
            block->source.int32[at] = sign * magnitude;
        else
            block->source.real[at] =
                ((float)magnitude + (float)random_between(source, 0, 99) / 100) * (float)sign /
                job->inverse_step;
        if (at % job->pitch < job->shape.width)
            all |= load_index(&block->source, at, element, job->inverse_step) & INT32_MAX;
    }
    return all;
}

test_block *random_blocks_within(generator *source, size_t count, const block_shape *largest) {
    test_block *blocks = calloc(count, sizeof *blocks);
    cr_assert_not_null(blocks);
    for (size_t i = 0; i < count; i++) {
        encode_block *job = &blocks[i].encoding;
        block_shape *shape = &job->shape;
        *shape = random_shape(source);
        if (largest) {
            shape->width = (uint16_t)min_u32(shape->width, largest->width);
            shape->height = (uint16_t)min_u32(shape->height, largest->height);
            shape->style = largest->style;
        }
        job->pitch = shape->width + random_between(source, 0, 3);
        if (shape->width >= 8 && random_one_in(source, 3)) { /* as most blocks of real images are */
            job->pitch = shape->width = shape->width / 8 * 8;
            shape->element = ELEMENT_INT16;
        }
        job->inverse_step = (float)random_between(source, 1, 400) / 64;
        job->weight = random_one_in(source, 3) ? 0 : (float)random_between(source, 1, 999) / 16;
        const uint32_t planes = max_u32(bit_length(fill_source(source, &blocks[i])), 1);
        shape->first_plane =
            (uint8_t)(planes - 1 + (planes < MAX_MAGNITUDE_PLANES && random_one_in(source, 8)));
        const uint32_t all_passes = 3U * shape->first_plane + 1;
        shape->passes = (uint8_t)(random_one_in(source, 3) ? random_between(source, 1, all_passes)
                                                           : all_passes);
        job->capacity = mq_capacity(shape);
        job->cost = random_between(source, 0, 1U << random_between(source, 0, 31));
        cr_assert_leq(job->capacity, MOST_BYTES);
    }
    return blocks;
}

test_block *random_blocks(generator *source, size_t count) {
    return random_blocks_within(source, count, NULL);
}

test_block *copy_blocks(const test_block *blocks, size_t count) {
    test_block *copy = malloc(count * sizeof *copy);
    cr_assert_not_null(copy);
    return memcpy(copy, blocks, count * sizeof *copy);
}

uint32_t coded_length(const test_block *block) {
    const uint32_t length = block->points[block->encoding.shape.passes - 1].length;
    return length == LENGTH_OVERFLOW ? 0 : length;
}

void plan_decoding(test_block *block, uint32_t passes) {
    const block_shape *shape = &block->encoding.shape;
    block->decoding = (decode_block){.pitch = block->encoding.pitch,
                                     .step = 1,
                                     .shape = *shape,
                                     .crop_width = shape->width,
                                     .crop_height = shape->height,
                                     .as_indices = true};
    block->decoding.shape.passes = (uint8_t)passes;
    for (uint32_t pass = 0, segment = 0; pass < passes; segment++) {
        pass += passes_in_segment(shape->style, pass, passes - pass);
        block->segment_lengths[segment] = block->points[pass - 1].length - block->decoding.length;
        block->decoding.length = block->points[pass - 1].length;
    }
    block->fault = 0;
    memset(&block->target, 0x5A, sizeof block->target);
}

void vary_decoding(generator *source, test_block *block) {
    decode_block *job = &block->decoding;
    job->step = (float)random_between(source, 1, 999) / 100;
    job->as_indices = random_one_in(source, 4);
    if (random_one_in(source, 4))
        job->roi_shift = (uint8_t)random_between(source, 1, job->shape.first_plane + 1U);
    if (random_one_in(source, 2))
        return;
    job->crop_x = (uint16_t)random_between(source, 0, job->shape.width - 1U);
    job->crop_y = (uint16_t)random_between(source, 0, job->shape.height - 1U);
    job->crop_width = (uint16_t)random_between(source, 1, job->shape.width - job->crop_x);
    job->crop_height = (uint16_t)random_between(source, 1, job->shape.height - job->crop_y);
}

void damage(generator *source, test_block *block) {
    static const uint8_t awkward[] = {0xFF, 0xFF, 0xFF, 0x7F, 0x80, 0x8F, 0x90, 0x00};
    decode_block *job = &block->decoding;
    const uint32_t rarity = 1U << random_between(source, 0, 8);
    const uint32_t highest_after_ff = random_one_in(source, 2) ? 0x8F : 0xFF;
    for (uint32_t at = 0; at < job->length; at++) {
        if (random_one_in(source, rarity))
            block->bytes[at] = random_one_in(source, 4)
                                   ? (uint8_t)random_bits(source)
                                   : awkward[random_bits(source) % COUNT_OF(awkward)];
        if (at && block->bytes[at - 1] == 0xFF)
            block->bytes[at] = (uint8_t)min_u32(block->bytes[at], highest_after_ff);
    }
    if (random_one_in(source, 4))
        job->length = random_between(source, 0, job->length);
    if (random_one_in(source, 4))
        block->segment_lengths[random_between(source, 0, 3)] = (uint32_t)random_bits(source);
}

static size_t buffer_size(const block_shape *shape, uint32_t pitch) {
    return (size_t)pitch * shape->height * element_size(shape->element);
}

typedef struct {
    block_encode_stage *encode;
    block_decode_stage *decode;
} stage_pair;

static stage_pair stages_of(const queue *q) {
#ifdef GPUJ2K_HAS_KERNELS
    if (q->backend == GPUJ2K_CUDA)
        return (stage_pair){mq_encode_cuda, mq_decode_cuda};
#endif
    cr_assert_eq(q->backend, GPUJ2K_CPU);
    return (stage_pair){mq_encode_cpu, mq_decode_cpu};
}

void run_encoder(queue *q, test_block *blocks, size_t count) {
    encode_block *jobs = queue_take_host(q, count * sizeof *jobs);
    for (size_t i = 0; i < count; i++) {
        encode_block *job = &jobs[i];
        *job = blocks[i].encoding;
        job->source = test_upload(q, &blocks[i].source, buffer_size(&job->shape, job->pitch));
        job->output = queue_take(q, job->capacity);
        job->points = queue_take(q, job->shape.passes * sizeof(coding_point));
    }
    stages_of(q).encode(q, jobs, count);
    for (size_t i = 0; i < count; i++) {
        test_download(q, blocks[i].points, jobs[i].points,
                      jobs[i].shape.passes * sizeof(coding_point));
        memset(blocks[i].bytes, 0, sizeof blocks[i].bytes);
        test_download(q, blocks[i].bytes, jobs[i].output, coded_length(&blocks[i]));
    }
    queue_reset(q, false);
}

/* At any alignment, and with only the margins that the back end may read. */
static const uint8_t *place_bytes(queue *q, const test_block *block, size_t misalignment) {
    const size_t margin = q->backend == GPUJ2K_CUDA ? 32 : 0, start = margin + misalignment;
    const size_t size = start + block->decoding.length + margin;
    uint8_t *padded = memset(queue_take_host(q, size), (int)(0xFF - misalignment * 17), size);
    memcpy(padded + start, block->bytes, block->decoding.length);
    return (const uint8_t *)test_upload(q, padded, size) + start;
}

void run_decoder(queue *q, test_block *blocks, size_t count) {
    run_decoding_stage(q, stages_of(q).decode, blocks, count);
}

void run_decoding_stage(queue *q, block_decode_stage *decode, test_block *blocks, size_t count) {
    decode_block *jobs = queue_take_host(q, count * sizeof *jobs);
    for (size_t i = 0; i < count; i++) {
        decode_block *job = &jobs[i];
        *job = blocks[i].decoding;
        const uint32_t passes = job->shape.passes;
        job->data = place_bytes(q, &blocks[i], i % 16);
        if (passes_in_segment(job->shape.style, 0, passes) < passes)
            job->segment_lengths =
                test_upload(q, blocks[i].segment_lengths, sizeof blocks[i].segment_lengths);
        job->target = test_upload(q, &blocks[i].target, buffer_size(&job->shape, job->pitch));
        job->fault = test_upload(q, &blocks[i].fault, sizeof blocks[i].fault);
    }
    decode(q, jobs, count);
    for (size_t i = 0; i < count; i++) {
        test_download(q, &blocks[i].target, jobs[i].target,
                      buffer_size(&jobs[i].shape, jobs[i].pitch));
        test_download(q, &blocks[i].fault, jobs[i].fault, sizeof blocks[i].fault);
    }
    queue_reset(q, false);
}
