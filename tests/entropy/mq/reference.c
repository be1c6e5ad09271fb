/* The plain coder against the standard and against the contract of the work lists. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "entropy/mq/reference/decisions.h"
#include "entropy/mq/stuffing.h"
#include "entropy/slopes.h"
#include "quant/quantise.h"
#include "tests/entropy/mq/blocks.h"

static queue *plain;
static generator seed;

static void set_up(void) { plain = test_cpu_queue(GPUJ2K_CPU_PLAIN, 1); }
static void tear_down(void) { test_queue_destroy(plain); }

TestSuite(reference, .init = set_up, .fini = tear_down);

static test_block *encoded_blocks(size_t count) {
    test_block *blocks = random_blocks(&seed, count);
    run_encoder(plain, blocks, count);
    return blocks;
}

static uint32_t index_at(const test_block *block, const sample_buffer *buffer, uint32_t at) {
    const encode_block *job = &block->encoding;
    return load_index(buffer, at / job->shape.width * job->pitch + at % job->shape.width,
                      job->shape.element, buffer == &block->source ? job->inverse_step : 1);
}

/* After a cleanup every sample is known down to its plane. Before it, some lack the last bit. */
static bool holds_source(const test_block *block) {
    const block_shape *shape = &block->decoding.shape;
    const uint32_t last = shape->passes - 1U, plane = shape->first_plane - planes_below_first(last);
    for (uint32_t at = 0; at < (uint32_t)shape->width * shape->height; at++) {
        const uint32_t source = index_at(block, &block->source, at);
        const uint32_t got = index_at(block, &block->target, at);
        const uint32_t fine = (source & INT32_MAX) >> plane << plane;
        const uint32_t coarse = kind_of_pass(last) == PASS_CLEANUP ? fine : fine & ~(1U << plane);
        if (got != (fine ? fine | (source & ~(uint32_t)INT32_MAX) : 0) &&
            got != (coarse ? coarse | (source & ~(uint32_t)INT32_MAX) : 0))
            return false;
    }
    return block->fault == 0;
}

Test(reference, decodes_the_standards_example) { /* T.800 J.10.1 */
    static const uint8_t bytes[] = {0x01, 0x8F, 0x0D, 0xC8, 0x75, 0x5D};
    static const int32_t expected[] = {-26, -22, -30, -32, -19};
    int32_t samples[5];
    uint32_t fault = 0;
    const decode_block block = {.data = bytes,
                                .target = samples,
                                .fault = &fault,
                                .length = sizeof bytes,
                                .pitch = 1,
                                .shape = {1, 5, 5, 16, 9, 0, BAND_LL, ELEMENT_INT32},
                                .crop_width = 1,
                                .crop_height = 5};
    mq_decode_cpu(plain, &block, 1);
    cr_assert_arr_eq(samples, expected, sizeof expected);
}

Test(reference, every_point_decodes_as_far_as_its_pass) {
    enum { COUNT = 120 };
    test_block *blocks = encoded_blocks(COUNT);
    for (test_block *block = blocks; block < blocks + COUNT; block++)
        for (uint32_t pass = 0; pass < block->encoding.shape.passes; pass++) {
            const uint32_t length = block->points[pass].length;
            cr_assert_leq(length, block->encoding.capacity);
            cr_assert(pass == 0 || length >= block->points[pass - 1].length);
            cr_assert(length == 0 || block->bytes[length - 1] != 0xFF);
            if (pass > 20 && pass + 4 < block->encoding.shape.passes)
                continue;
            plan_decoding(block, pass + 1);
            run_decoder(plain, block, 1);
            cr_assert(holds_source(block), "block %td, pass %u", block - blocks, pass);
        }
    free(blocks);
}

/* Cuts beside stuffed bytes and carries are rare, so this tries very many on the bare coder. */
Test(reference, every_cut_of_a_codeword_holds_its_decisions) {
    enum { DECISIONS = 60, TRIALS = 8000 };
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        _Alignas(16) uint8_t bytes[128];
        uint32_t words[sizeof bytes / 4 + 2];
        pass_mark marks[DECISIONS];
        coding_point points[DECISIONS];
        const encode_block block = {
            .output = bytes,
            .points = points,
            .capacity = sizeof bytes,
            .shape = {.passes = DECISIONS, .style = trial % 2 ? GPUJ2K_PREDICTABLE : 0}};
        const uint64_t decisions =
            random_bits(&seed) & (trial % 3 ? UINT64_MAX : random_bits(&seed));
        plain_coder coder = {
            .encodes = true, .interval = HALF_INTERVAL, .writer = writer_for(&block)};
        plain_reset_contexts(&coder);
        for (uint32_t i = 0; i < DECISIONS; i++) {
            (void)plain_code(&coder, i % 3, decisions >> i & 1);
            marks[i] = end_pass(&coder.writer, coder.interval, &block.shape, i);
        }
        bool holds = stuff_block(&block, &coder.writer, marks, true);
        coder.encodes = false;
        for (uint32_t last = 0; holds && last < DECISIONS; last++) {
            if (last + 1 < DECISIONS && points[last].length == points[last + 1].length)
                continue;
            plain_reset_contexts(&coder);
            plain_begin_reading(
                &coder, words,
                unstuff((stuffed_segment){bytes, points[last].length, false}, words));
            for (uint32_t i = 0; i <= last; i++)
                holds &= plain_code(&coder, i % 3, 0) == (decisions >> i & 1);
        }
        cr_assert(holds, "trial %u", trial);
    }
}

Test(reference, a_carry_in_a_stuffed_bit_reaches_the_bytes_before_it) {
    static const uint8_t bytes[] = {0x11, 0x22, 0x33, 0x44, 0xFF, 0x7F, 0xFF, 0x85, 0xFF, 0x90, 0};
    uint32_t words[4];
    cr_assert_eq(unstuff((stuffed_segment){bytes, sizeof bytes, false}, words), 3);
    cr_assert_arr_eq(words, ((uint32_t[]){0x11223345, 0x00000017, UINT32_MAX, UINT32_MAX}), 16);
    cr_assert_eq(unstuff((stuffed_segment){bytes, sizeof bytes, true}, words), 3);
    cr_assert_arr_eq(words, ((uint32_t[]){0x11223344, 0xFFFFFE17, UINT32_MAX, UINT32_MAX}), 16);
}

static double squared_error(test_block *block, uint32_t passes) {
    const encode_block *job = &block->encoding;
    plan_decoding(block, passes);
    block->decoding.as_indices = false;
    run_decoder(plain, block, 1);
    double sum = 0;
    for (uint32_t at = 0; at < job->pitch * job->shape.height; at++) {
        const double error =
            job->shape.element == ELEMENT_FLOAT
                ? (double)block->source.real[at] * job->inverse_step - block->target.real[at]
            : job->shape.element == ELEMENT_INT32
                ? (double)block->source.int32[at] - block->target.int32[at]
                : (double)block->source.int16[at] - block->target.int16[at];
        sum += at % job->pitch < job->shape.width ? error * error : 0;
    }
    return sum;
}

Test(reference, slopes_follow_the_true_error) {
    enum { COUNT = 80, ENOUGH_BYTES = 100 };
    test_block *blocks = encoded_blocks(COUNT);
    uint32_t checked = 0;
    for (test_block *block = blocks; block < blocks + COUNT; block++)
        for (int32_t pass = 0; pass < block->encoding.shape.passes; pass++) {
            const coding_point *points = block->points;
            cr_assert(block->encoding.weight != 0 || points[pass].slope == 0);
            const int32_t from = previous_on_hull(points, pass);
            const int32_t bytes = points[pass].length - (from < 0 ? 0 : points[from].length);
            if (!points[pass].slope || bytes < ENOUGH_BYTES ||
                block->encoding.shape.first_plane > 9)
                continue;
            const double gain =
                squared_error(block, (uint32_t)from + 1) - squared_error(block, (uint32_t)pass + 1);
            const double ratio =
                slope_value(points[pass].slope) / (gain * block->encoding.weight / bytes);
            cr_assert_lt(fabs(ratio - 1), 0.1, "block %td, pass %d: %g", block - blocks, pass,
                         ratio);
            checked++;
        }
    cr_assert_gt(checked, 20);
    free(blocks);
}

Test(reference, a_wrong_segmentation_symbol_is_a_fault_and_gives_zeros) {
    static const int32_t zeros[64];
    test_block *block = random_blocks(&seed, 1);
    block->encoding =
        (encode_block){.capacity = 512,
                       .pitch = 8,
                       .shape = {8, 8, 6, 19, 9, GPUJ2K_SEGMENT_SYMBOLS, BAND_HL, ELEMENT_INT32}};
    for (int32_t at = 0; at < 64; at++)
        block->source.int32[at] = 3 * at - 90;
    run_encoder(plain, block, 1);
    plan_decoding(block, 19);
    block->bytes[5] ^= 0x10;
    run_decoder(plain, block, 1);
    cr_assert_eq(block->fault, FAULT_DAMAGED_BLOCK);
    cr_assert_arr_eq(block->target.int32, zeros, sizeof zeros);
    block->bytes[5] ^= 0x10;
    /* The last symbol counts only in a block that has all its passes. */
    for (uint32_t passes = 16; passes <= 19; passes += 3) {
        plan_decoding(block, passes);
        block->decoding.length -= 2;
        run_decoder(plain, block, 1);
        cr_assert_eq(block->fault, passes == 19 ? FAULT_DAMAGED_BLOCK : 0);
        cr_assert_eq(block->target.int32[0] < 0, passes == 16);
    }
    free(block);
}

Test(reference, what_does_not_fit_is_reported) {
    test_block *blocks = random_blocks(&seed, 3);
    for (uint32_t i = 0; i < 3; i++) {
        blocks[i].encoding =
            (encode_block){.capacity = i == 1 ? 16 : 512,
                           .pitch = 8,
                           .shape = {8, 8, i == 2 ? 5 : 6, 16, 9, 0, BAND_HH, ELEMENT_INT16}};
        for (int32_t at = 0; at < 64; at++)
            blocks[i].source.int16[at] = (int16_t)(at * 37 % 128);
    }
    run_encoder(plain, blocks, 3);
    cr_assert_neq(blocks[0].points[0].length, LENGTH_OVERFLOW);
    cr_assert_eq(blocks[1].points[0].length, LENGTH_OVERFLOW);
    cr_assert_eq(blocks[2].points[0].length, LENGTH_OVERFLOW);
    free(blocks);
}
