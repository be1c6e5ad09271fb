/* The decoder with a block to each slot of AVX-512 against the plain one, and its groups. */
#ifdef __x86_64__
#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "entropy/mq/cpu/slot_groups.h"
#include "tests/entropy/mq/blocks.h"

static void decode_as_one_group(queue *q, const decode_block *blocks, size_t count) {
    (void)q;
    const decode_block *order[MQ_SLOTS];
    slot_group group = {.blocks = order};
    for (const decode_block *block = blocks; block < blocks + count; block++) {
        order[group.count++] = block;
        group.width = max_u32(group.width, block->shape.width);
        group.height = max_u32(group.height, block->shape.height);
        group.passes = max_u32(group.passes, block->shape.passes);
    }
    cr_assert(mq_decode_slots(&group));
}

static void expect_like_plain(queue *q, generator *source, block_shape largest, size_t count) {
    test_block *blocks = random_blocks_within(source, count, &largest);
    run_encoder(q, blocks, count);
    for (uint32_t is_damaged = 0; is_damaged < 2; is_damaged++) {
        for (test_block *block = blocks; block < blocks + count; block++) {
            const uint32_t passes = block->encoding.shape.passes;
            plan_decoding(block,
                          random_one_in(source, 2) ? passes : random_between(source, 1, passes));
            vary_decoding(source, block);
            if (is_damaged)
                damage(source, block);
        }
        test_block *fast = copy_blocks(blocks, count);
        run_decoder(q, blocks, count);
        run_decoding_stage(q, decode_as_one_group, fast, count);
        for (size_t i = 0; i < count; i++)
            cr_assert(fast[i].fault == blocks[i].fault &&
                          !memcmp(fast[i].target.int32, blocks[i].target.int32,
                                  sizeof blocks->target.int32),
                      "block %zu of %zu in style %u", i, count, largest.style);
        free(fast);
    }
    free(blocks);
}

Test(slots, every_style_and_shape_decodes_like_plain) {
    if (cpu_level_for(GPUJ2K_CPU_BEST) != GPUJ2K_CPU_AVX512)
        cr_skip_test("this processor has no AVX-512");
    queue *plain = test_cpu_queue(GPUJ2K_CPU_PLAIN, 1);
    generator source = {1};
    for (uint32_t style = 0; style < 2 * GPUJ2K_SEGMENT_SYMBOLS; style++)
        expect_like_plain(plain, &source,
                          (block_shape){.width = 19, .height = 14, .style = (uint8_t)style},
                          random_between(&source, 1, MQ_SLOTS));
    for (uint16_t width = 4; width <= 1024; width *= 4)
        expect_like_plain(plain, &source,
                          (block_shape){.width = width, .height = (uint16_t)(MOST_SAMPLES / width)},
                          MQ_SLOTS);
    test_queue_destroy(plain);
}

static uint32_t choice_by_keys(const slot_tables *tables, uint32_t major, uint32_t minor) {
    return min_u32(tables->least[major] + minor, tables->most[major]);
}

Test(slots, two_keys_give_every_significance_context) {
    slot_tables tables = {0};
    fill_slot_tables(&tables);
    for (uint32_t along = 0; along <= 2; along++)
        for (uint32_t across = 0; across <= 2; across++)
            for (uint32_t corners = 0; corners <= MOST_CORNERS; corners++) {
                cr_expect_eq(
                    choice_by_keys(&tables, KEY_ALONG * along + KEY_ACROSS * across, corners),
                    slot_choice(significance_context(BAND_LH, along, across, corners)));
                cr_expect_eq(choice_by_keys(&tables, FIRST_HH_KEY + corners, along + across),
                             slot_choice(significance_context(BAND_HH, along, across, corners)));
            }
}

enum { LISTED = 100 };

/* Checks the groups of a list in which every fourth block is odd, and gives the size of the one
 * that was formed first. */
static uint32_t first_group_of(uint32_t threads, block_shape odd_shape) {
    decode_block blocks[LISTED];
    const decode_block *order[LISTED];
    slot_group groups[LISTED];
    const block_shape usual = {.width = 64, .height = 64, .passes = 16};
    for (size_t i = 0; i < LISTED; i++)
        blocks[i] = (decode_block){.length = 2000, .shape = i % 4 ? usual : odd_shape};
    const size_t count = group_for_slots(blocks, LISTED, threads, order, groups);
    uint32_t times_listed[LISTED] = {0};
    for (const slot_group *group = groups; group < groups + count; group++)
        for (uint32_t slot = 0; slot < group->count; slot++) {
            const block_shape *shape = &group->blocks[slot]->shape;
            times_listed[group->blocks[slot] - blocks]++;
            cr_expect(group->count == 1 ||
                      (shape->passes && shape->style == group->blocks[0]->shape.style &&
                       shape->width <= group->width &&
                       group->width * group->height <= MOST_SAMPLES));
        }
    for (size_t i = 0; i < LISTED; i++)
        cr_expect_eq(times_listed[i], 1);
    const slot_group *first = groups;
    while (first->blocks != order)
        first++;
    return first->count;
}

Test(slots, only_like_blocks_are_grouped_and_only_where_it_pays) {
    const block_shape empty = {.width = 64, .height = 64};
    const block_shape causal = {.width = 64, .height = 64, .passes = 16, .style = GPUJ2K_CAUSAL};
    const block_shape flat = {.width = 1024, .height = 4, .passes = 19};
    cr_expect_eq(first_group_of(1, empty), MQ_SLOTS);
    cr_expect_eq(first_group_of(1, causal), LISTED / 4);
    cr_expect_eq(first_group_of(1, flat), LISTED / 4);
    cr_expect_eq(first_group_of(64, empty), 1, "many threads end sooner with single blocks");
}

Test(slots, a_group_of_small_blocks_starts_before_the_large_blocks_that_it_outlasts) {
    enum { LARGE = 32, COUNT = LARGE + MQ_SLOTS, THREADS = 8 };
    const decode_block large = {.length = 1000, .shape = {.width = 64, .height = 64, .passes = 13}};
    const decode_block small = {.length = 200, .shape = {.width = 16, .height = 16, .passes = 25}};
    decode_block blocks[COUNT];
    const decode_block *order[COUNT];
    slot_group groups[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        blocks[i] = i < LARGE ? large : small;
    const size_t count = group_for_slots(blocks, COUNT, THREADS, order, groups);
    cr_assert_eq(count, 1 + LARGE);
    cr_expect_eq(groups[0].count, MQ_SLOTS);
    cr_expect_eq(groups[0].width, small.shape.width);
}
#endif
