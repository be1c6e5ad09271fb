/* The reference block coder (T.800 annex D). One set of passes serves both directions: an encoder
 * starts with the magnitudes and signs in place, and a decoder fills them in. */
#include "entropy/mq/coders.h"
#include "entropy/mq/contexts.h"
#include "entropy/mq/distortion.h"
#include "entropy/mq/reference/decisions.h"
#include "entropy/mq/segments.h"
#include "quant/wide.h"

enum { STRIPE = 4, MOST_BORDERED_SAMPLES = (1024 + 2) * (4 + 2) };

typedef struct {
    uint64_t magnitude;
    uint8_t fraction;
    bool is_negative : 1, is_significant : 1, was_refined : 1;
    bool was_visited : 1; /* by this plane's significance pass */
} sample;

typedef struct {
    block_shape shape;
    uint32_t plane;
    pass_tally tally;
    plain_coder coder;
    sample samples[MOST_BORDERED_SAMPLES]; /* with a border that is never significant */
} plain_block;

typedef struct {
    uint32_t context;
    uint32_t sign_rule;
} neighbourhood;

static sample *sample_at(plain_block *block, uint32_t x, uint32_t y) {
    return &block->samples[(y + 1) * (block->shape.width + 2U) + x + 1];
}

static int32_t sign_of(const sample *at) {
    return at->is_significant ? 1 - 2 * at->is_negative : 0;
}

static neighbourhood look_around(plain_block *block, uint32_t x, uint32_t y) {
    static const sample unseen[3];
    const int32_t pitch = block->shape.width + 2;
    const bool hides_below = (block->shape.style & GPUJ2K_CAUSAL) && y % STRIPE == STRIPE - 1;
    const sample *here = sample_at(block, x, y), *above = here - pitch;
    const sample *below = hides_below ? &unseen[1] : here + pitch;
    const uint32_t diagonal = (uint32_t)(above[-1].is_significant + above[1].is_significant +
                                         below[-1].is_significant + below[1].is_significant);
    return (neighbourhood){
        significance_context(block->shape.orientation,
                             (uint32_t)(here[-1].is_significant + here[1].is_significant),
                             (uint32_t)(above->is_significant + below->is_significant), diagonal),
        sign_rule(sign_of(here - 1) + sign_of(here + 1), sign_of(above) + sign_of(below))};
}

static uint32_t bit_of(const plain_block *block, const sample *at) {
    return at->magnitude >> block->plane & 1;
}

static void record_bit(plain_block *block, sample *at, uint32_t bit) {
    const uint64_t fine = at->magnitude << FRACTION_BITS | at->fraction;
    at->magnitude |= (uint64_t)bit << block->plane;
    block->tally.count++;
    block->tally.ones += bit;
    block->tally.below += (uint32_t)((bit ? fine : ~fine) >> block->plane) % (1 << FRACTION_BITS);
}

static void become_significant(plain_block *block, uint32_t x, uint32_t y) {
    sample *at = sample_at(block, x, y);
    const uint32_t rule = look_around(block, x, y).sign_rule;
    const uint32_t flip = block->coder.is_raw ? 0 : rule % 2;
    at->is_negative = plain_code(&block->coder, rule / 2, at->is_negative ^ flip) ^ flip;
    at->is_significant = true;
    record_bit(block, at, 1);
}

/* D.3.1 */
static void propagate_column(plain_block *block, uint32_t x, uint32_t top, uint32_t bottom) {
    for (uint32_t y = top; y < bottom; y++) {
        sample *at = sample_at(block, x, y);
        const uint32_t context = at->is_significant ? 0 : look_around(block, x, y).context;
        at->was_visited = context != 0;
        if (context && plain_code(&block->coder, context, bit_of(block, at)))
            become_significant(block, x, y);
    }
}

/* D.3.3 */
static void refine_column(plain_block *block, uint32_t x, uint32_t top, uint32_t bottom) {
    for (uint32_t y = top; y < bottom; y++) {
        sample *at = sample_at(block, x, y);
        if (!at->is_significant || at->was_visited)
            continue;
        const uint32_t context = at->was_refined                    ? CONTEXT_REFINE_AGAIN
                                 : look_around(block, x, y).context ? CONTEXT_REFINE_BESIDE
                                                                    : CONTEXT_REFINE_ALONE;
        record_bit(block, at, plain_code(&block->coder, context, bit_of(block, at)));
        at->was_refined = true;
    }
}

static bool is_left_for_cleanup(const sample *at) {
    return !at->is_significant && !at->was_visited;
}

static bool starts_run(plain_block *block, uint32_t x, uint32_t top, uint32_t bottom) {
    for (uint32_t y = top; y < bottom; y++)
        if (!is_left_for_cleanup(sample_at(block, x, y)) || look_around(block, x, y).context)
            return false;
    return bottom - top == STRIPE;
}

static uint32_t code_uniform_bits(plain_block *block, uint32_t value, uint32_t bits) {
    uint32_t coded = 0;
    while (bits--)
        coded |= plain_code(&block->coder, CONTEXT_UNIFORM, value >> bits & 1) << bits;
    return coded;
}

/* D.3.4 */
static void clean_column(plain_block *block, uint32_t x, uint32_t top, uint32_t bottom) {
    uint32_t y = top;
    if (starts_run(block, x, top, bottom)) {
        while (y < bottom && !bit_of(block, sample_at(block, x, y)))
            y++;
        if (!plain_code(&block->coder, CONTEXT_RUN, y < bottom))
            return;
        y = top + code_uniform_bits(block, y - top, 2);
        become_significant(block, x, y++);
    }
    for (; y < bottom; y++) {
        const sample *at = sample_at(block, x, y);
        if (is_left_for_cleanup(at) &&
            plain_code(&block->coder, look_around(block, x, y).context, bit_of(block, at)))
            become_significant(block, x, y);
    }
}

/* False if the pass ends in a wrong segmentation symbol. */
static bool code_pass(plain_block *block, uint32_t pass) {
    static void (*const code_column[])(plain_block *, uint32_t, uint32_t,
                                       uint32_t) = {propagate_column, refine_column, clean_column};
    const block_shape *shape = &block->shape;
    const uint32_t kind = kind_of_pass(pass);
    block->plane = shape->first_plane - planes_below_first(pass);
    block->tally = (pass_tally){0};
    if (pass == 0 || (shape->style & GPUJ2K_RESET))
        plain_reset_contexts(&block->coder);
    for (uint32_t top = 0; top < shape->height; top += STRIPE)
        for (uint32_t x = 0; x < shape->width; x++)
            code_column[kind](block, x, top, min_u32(top + STRIPE, shape->height));
    return !pass_has_symbol(shape->style, pass) ||
           code_uniform_bits(block, SEGMENTATION_SYMBOL, SEGMENTATION_BITS) == SEGMENTATION_SYMBOL;
}

static void begin_block(plain_block *block, const block_shape *shape, bool encodes) {
    block->shape = *shape;
    block->coder = (plain_coder){.encodes = encodes};
    memset(block->samples, 0, sizeof(sample) * (shape->width + 2U) * (shape->height + 2U));
}

static bool decode_passes(plain_block *block, const decode_block *job) {
    uint32_t words[LONGEST_SEGMENT / 4 + 2];
    segment_cursor segment = {0};
    for (uint32_t pass = 0; pass < job->shape.passes; pass++) {
        block->coder.is_raw = pass_is_raw(job->shape.style, pass);
        if (pass_begins_segment(job->shape.style, pass))
            plain_begin_reading(&block->coder, words,
                                unstuff(next_segment(&segment, job, block->coder.is_raw), words));
        if (!code_pass(block, pass) && symbol_must_hold(&job->shape, pass))
            return false;
    }
    return true;
}

void mq_decode_plainly(const decode_block *block) {
    plain_block work;
    begin_block(&work, &block->shape, false);
    if (!decode_passes(&work, block)) {
        raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
        begin_block(&work, &block->shape, false);
    }
    const bool is_wide = block->shape.element == ELEMENT_INT64;
    const reconstruction rule =
        block->shape.passes && !is_wide ? reconstruction_of(block) : (reconstruction){0};
    for (uint32_t y = 0; y < block->shape.height; y++)
        for (uint32_t x = 0; x < block->shape.width; x++) {
            const sample *at = sample_at(&work, x, y);
            if (is_wide)
                store_wide_coefficient(block, x, y, at->magnitude, at->is_negative);
            else
                store_coefficient(block, &rule, x, y, (uint32_t)at->magnitude, at->is_negative);
        }
}

static sample load_any_sample(const encode_block *job, uint32_t x, uint32_t y) {
    if (job->shape.element == ELEMENT_INT64) {
        const int64_t value = wide_coefficient(job, x, y);
        return (sample){.magnitude = wide_magnitude(value), .is_negative = value < 0};
    }
    const source_sample from = load_sample(job, (size_t)y * job->pitch + x, job->shape.element);
    const uint32_t fraction = from.aligned << (job->shape.first_plane + 1) >> (32 - FRACTION_BITS);
    return (sample){.magnitude = from.index & INT32_MAX,
                    .fraction = (uint8_t)fraction,
                    .is_negative = from.index >> 31};
}

/* False if a magnitude has a one above the first plane. */
static bool load_samples(plain_block *block, const encode_block *job) {
    uint64_t all = 0;
    for (uint32_t y = 0; y < job->shape.height; y++)
        for (uint32_t x = 0; x < job->shape.width; x++) {
            *sample_at(block, x, y) = load_any_sample(job, x, y);
            all |= sample_at(block, x, y)->magnitude;
        }
    return wide_magnitudes_fit(&job->shape, all);
}

void mq_encode_plainly(const encode_block *block) {
    plain_block work;
    pass_mark marks[MAX_WIDE_PASSES];
    double saved[MAX_WIDE_PASSES], total = 0;
    begin_block(&work, &block->shape, true);
    const bool fits = load_samples(&work, block);
    work.coder.writer = writer_for(block);
    for (uint32_t pass = 0; pass < block->shape.passes; pass++) {
        work.coder.is_raw = pass_is_raw(block->shape.style, pass);
        if (pass_begins_segment(block->shape.style, pass))
            work.coder.interval = HALF_INTERVAL;
        (void)code_pass(&work, pass);
        marks[pass] = end_pass(&work.coder.writer, work.coder.interval, &block->shape, pass);
        saved[pass] = total += error_saved(&block->shape, pass, work.tally);
    }
    if (stuff_block(block, &work.coder.writer, marks, fits) && block->weight != 0)
        mark_hull_of_estimates(block->points, saved, block->shape.passes, block->weight);
}
