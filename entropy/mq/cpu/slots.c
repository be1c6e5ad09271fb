/* A group of blocks from their bytes, through entropy/mq/cpu/slot_passes.h, to their samples. */
#include "entropy/mq/cpu/slots.h"

#include <stdlib.h>

#include "entropy/mq/cpu/slot_passes.h"
#include "entropy/mq/cpu/store.h"
#include "entropy/mq/segments.h"

typedef struct {
    slot_blocks blocks;
    const slot_group *group;
    size_t area;      /* of the samples with their border */
    slot_set *planes; /* each of that area */
    uint32_t *words;  /* the present segment of each slot, unstuffed */
    segment_cursor segments[MQ_SLOTS];
    uint8_t idle_planes[MQ_SLOTS]; /* of the group's, before each block's first */
    slot_set damaged;
} slot_decoder;

static void describe_blocks(slot_blocks *blocks, const slot_group *group, slot_set *columns,
                            slot_set *rows) {
    slot_set of_band[4] = {0};
    for (uint32_t slot = 0; slot < group->count; slot++) {
        const block_shape *shape = &group->blocks[slot]->shape;
        of_band[shape->orientation] |= 1U << slot;
        columns[shape->width - 1] |= 1U << slot;
        rows[shape->height - 1] |= 1U << slot;
    }
    for (uint32_t x = blocks->width - 1; x > 0; x--)
        columns[x - 1] |= columns[x];
    for (uint32_t y = blocks->height - 1; y > 0; y--)
        rows[y - 1] |= rows[y];
    const __m512i along = every_byte(KEY_ALONG), across = every_byte(KEY_ACROSS);
    blocks->horizontal_key =
        _mm512_mask_mov_epi16(along, of_band[BAND_HL] | of_band[BAND_HH], across);
    blocks->vertical_key = _mm512_mask_mov_epi16(across, of_band[BAND_HL], along);
    blocks->first_corner_key = only_in(of_band[BAND_HH], every_byte(FIRST_HH_KEY));
    blocks->is_hh = _mm512_movm_epi16(of_band[BAND_HH]);
    blocks->sees_below = group->blocks[0]->shape.style & GPUJ2K_CAUSAL ? 0 : UINT32_MAX;
    blocks->columns = columns;
    blocks->rows = rows;
}

static __m512i initial_pair(uint32_t low_context, uint32_t high_context) {
    return every_slot((int32_t)(slot_state(initial_state(low_context)) |
                                slot_state(initial_state(high_context)) << 8));
}

static void reset_contexts(slot_coders *coders) {
    for (uint32_t i = 0; i < SIGNIFICANCE_PAIRS; i++)
        coders->significance[i] = initial_pair(2 * i, 2 * i + 1);
    for (uint32_t i = 0; i < SIGN_PAIRS; i++)
        coders->sign[i] = initial_pair(CONTEXT_SIGN + 2 * i, CONTEXT_SIGN + 2 * i + 1);
    coders->refinement[0] = initial_pair(CONTEXT_REFINE_ALONE, CONTEXT_REFINE_BESIDE);
    coders->refinement[1] = initial_pair(CONTEXT_REFINE_AGAIN, CONTEXT_REFINE_AGAIN);
    coders->run = initial_pair(CONTEXT_RUN, CONTEXT_RUN);
}

/* The other slots have ended, and read word 0, which is no slot's. */
static void begin_segments(slot_decoder *decoder, slot_set slots, bool is_raw) {
    uint32_t starts[2][MQ_SLOTS / 2] = {0}, limits[2][MQ_SLOTS / 2] = {0}, first = 1;
    for (; slots; slots &= slots - 1) {
        const uint32_t slot = lowest_bit(slots);
        uint32_t *words = decoder->words + first;
        const uint32_t last = unstuff(
            next_segment(&decoder->segments[slot], decoder->group->blocks[slot], is_raw), words);
        for (uint32_t i = 0; i < last; i++)
            words[i] = __builtin_bswap32(words[i]);
        starts[slot % 2][slot / 2] = 32 * first;
        limits[slot % 2][slot / 2] = 32 * (first + last);
        first += last + 1;
    }
    slot_blocks *blocks = &decoder->blocks;
    memcpy(blocks->words.ends, starts, sizeof starts);
    memcpy(blocks->words.limits, limits, sizeof limits);
    /* INITDEC leaves the codeword's first 15 bits in Chigh. */
    blocks->coders.registers =
        (slot_registers){.interval = every_slot(HALF_INTERVAL), .held = every_slot(1 - SLOT_BITS)};
    fetch_bits(&blocks->words, &blocks->coders.registers);
}

/* A function for each pass, so that each has all the registers to itself. */
static void significance_pass(slot_blocks *blocks, slot_set slots) {
    walk_pass(blocks, slots, PASS_SIGNIFICANCE, false);
}

static void refinement_pass(slot_blocks *blocks, slot_set slots) {
    walk_pass(blocks, slots, PASS_REFINEMENT, false);
}

static void cleanup_pass(slot_blocks *blocks, slot_set slots) {
    walk_pass(blocks, slots, PASS_CLEANUP, false);
}

static void raw_significance_pass(slot_blocks *blocks, slot_set slots) {
    walk_pass(blocks, slots, PASS_SIGNIFICANCE, true);
}

static void raw_refinement_pass(slot_blocks *blocks, slot_set slots) {
    walk_pass(blocks, slots, PASS_REFINEMENT, true);
}

/* The slot's own number for a pass of the group. It is huge while the slot idles. */
static uint32_t own_pass(const slot_decoder *decoder, uint32_t slot, uint32_t pass) {
    return pass - 3U * decoder->idle_planes[slot];
}

static void check_symbols(slot_decoder *decoder, slot_set slots, uint32_t pass) {
    slot_blocks *blocks = &decoder->blocks;
    slot_set wrong = 0;
    for (uint32_t bit = SEGMENTATION_BITS; bit-- > 0;)
        wrong |= decide_uniformly(&blocks->words, &blocks->coders.registers, slots) ^
                 (SEGMENTATION_SYMBOL >> bit & 1 ? slots : 0);
    for (; wrong; wrong &= wrong - 1) {
        const uint32_t slot = lowest_bit(wrong);
        if (symbol_must_hold(&decoder->group->blocks[slot]->shape, own_pass(decoder, slot, pass)))
            decoder->damaged |= 1U << slot;
    }
}

static void decode_pass(slot_decoder *decoder, uint32_t pass) {
    static void (*const passes[2][3])(slot_blocks *, slot_set) = {
        {significance_pass, refinement_pass, cleanup_pass},
        {raw_significance_pass, raw_refinement_pass, NULL}};
    const slot_group *group = decoder->group;
    const uint32_t style = group->blocks[0]->shape.style;
    slot_set slots = 0;
    for (uint32_t slot = 0; slot < group->count; slot++)
        slots |= (slot_set)(own_pass(decoder, slot, pass) < group->blocks[slot]->shape.passes)
                 << slot;
    if (pass_begins_segment(style, pass))
        begin_segments(decoder, pass ? slots : UINT32_MAX >> (MQ_SLOTS - group->count),
                       pass_is_raw(style, pass));
    if (pass == 0 || (style & GPUJ2K_RESET))
        reset_contexts(&decoder->blocks.coders);
    decoder->blocks.plane = decoder->planes + planes_below_first(pass) * decoder->area;
    passes[pass_is_raw(style, pass)][kind_of_pass(pass)](&decoder->blocks, slots);
    if (pass_has_symbol(style, pass))
        check_symbols(decoder, slots, pass);
}

/* One block's samples in a row, each as its sign over its planes, to a whole number of vectors. */
static void gather_row(const slot_decoder *decoder, uint32_t slot, uint32_t y,
                       const slot_set *signs, uint32_t *samples) {
    enum { AT_ONCE = sizeof(__m512i) / sizeof(slot_set) };
    const decode_block *block = decoder->group->blocks[slot];
    const slot_set *bits = decoder->planes + decoder->idle_planes[slot] * decoder->area +
                           (size_t)y * (decoder->blocks.width + 2);
    const __m512i own = _mm512_set1_epi32((int32_t)(1U << slot));
    const uint32_t planes = coded_planes(&block->shape);
    for (size_t x = 0; x < block->crop_width; x += AT_ONCE) {
        const size_t column = block->crop_x + x;
        __m512i value = _mm512_setzero_si512();
        for (size_t plane = 0; plane < planes; plane++) {
            const __m512i sets = _mm512_loadu_si512(bits + plane * decoder->area + column);
            value = _mm512_add_epi32(value, value);
            value = _mm512_mask_or_epi32(value, _mm512_test_epi32_mask(sets, own), value,
                                         _mm512_set1_epi32(1));
        }
        const __mmask16 negative = _mm512_test_epi32_mask(_mm512_loadu_si512(signs + column), own);
        _mm512_storeu_si512(samples + x, _mm512_mask_or_epi32(value, negative, value,
                                                              _mm512_set1_epi32(INT32_MIN)));
    }
}

static void store_blocks(const slot_decoder *decoder, slot_set *signs) {
    const slot_group *group = decoder->group;
    uint32_t samples[MAX_BLOCK_SIDE];
    for (uint32_t y = 0; y < group->height; y++) {
        for (size_t x = 0; x < group->width; x++)
            signs[x] = decoder->blocks.samples[(size_t)y * (group->width + 2) + x].negative;
        for (uint32_t slot = 0; slot < group->count; slot++) {
            const decode_block *block = group->blocks[slot];
            if (y - block->crop_y >= block->crop_height)
                continue;
            gather_row(decoder, slot, y, signs, samples);
            store_samples(block, samples, y);
        }
    }
    for (slot_set damaged = decoder->damaged; damaged; damaged &= damaged - 1) {
        raise_flags(group->blocks[lowest_bit(damaged)]->fault, FAULT_DAMAGED_BLOCK);
        store_zeros(group->blocks[lowest_bit(damaged)]);
    }
}

/* A block's last planes take the most decisions, and so a block with few starts late, to share
 * those steps with the others. That cannot be where segments begin at certain passes. */
static void stagger_slots(slot_decoder *decoder) {
    const slot_group *group = decoder->group;
    for (uint32_t slot = 0; slot < group->count; slot++) {
        const block_shape *shape = &group->blocks[slot]->shape;
        if (!style_has_segments(shape->style))
            decoder->idle_planes[slot] = (uint8_t)((group->passes - shape->passes) / 3);
    }
}

bool mq_decode_slots(const slot_group *group) {
    const uint32_t width = group->width, height = (uint32_t)round_up(group->height, STRIPE_ROWS);
    const size_t area = (size_t)(width + 2) * (height + 2);
    const size_t plane_sets = (planes_below_first(group->passes - 1) + 1) * area;
    /* Then come a row of signs, the columns and the rows, and room for loads that run past them. */
    const size_t sets = plane_sets + 2 * (size_t)width + height + MQ_SLOTS;
    const size_t zeroed = area * sizeof(slot_sample) + (sets + 1) * sizeof(slot_set);
    size_t word_count = 0;
    for (uint32_t slot = 0; slot < group->count; slot++)
        word_count += unstuffed_words(group->blocks[slot]->length);
    slot_sample *samples = malloc(zeroed + word_count * sizeof(uint32_t));
    if (!samples)
        return false;
    memset(samples, 0, zeroed);
    slot_decoder decoder = {
        .blocks = {.width = width, .height = height, .samples = samples + width + 3},
        .group = group,
        .area = area,
        .planes = (slot_set *)(samples + area)};
    slot_set *signs = decoder.planes + plane_sets, *columns = signs + width;
    decoder.words = decoder.planes + sets;
    decoder.blocks.words.bytes = (const uint8_t *)decoder.words;
    fill_slot_tables(&decoder.blocks.tables);
    describe_blocks(&decoder.blocks, group, columns, columns + width);
    stagger_slots(&decoder);
    for (uint32_t pass = 0; pass < group->passes; pass++)
        decode_pass(&decoder, pass);
    store_blocks(&decoder, signs);
    free(samples);
    return true;
}
