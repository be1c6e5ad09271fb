#include "encoder/rate/pcrd.h"

#include <stdlib.h>

#include "entropy/slopes.h"

enum {
    FIRST_HEADER_BYTES = 3, /* about what a block's entry in a packet header takes */
    ORDERLY_ROUNDS = 2,
    ROUNDS = 6,
    NEAR_ENOUGH = 4096 /* a cap is met once less than this part of it is left */
};

/* The passes after the hull's end come last of all, so that a roomy cap gives a lossless file. An
 * exact block has no rungs. */
static uint32_t slope_of(const coded_block *block, uint32_t pass) {
    return block->is_exact ? 0 : max_u32(block->points[pass].slope, pass + 1 == block->passes);
}

static void count_slopes(const coded_block *blocks, uint32_t count, size_t *by_slope) {
    for (const coded_block *block = blocks; block < blocks + count; block++)
        for (uint32_t pass = 0; pass < block->passes; pass++)
            by_slope[slope_of(block, pass)]++;
}

static void place_rungs(ladder *steps, uint32_t index, size_t *next) {
    const coded_block *block = &steps->blocks[index];
    for (uint32_t pass = 0, from = 0; pass < block->passes; pass++) {
        const uint32_t slope = slope_of(block, pass);
        if (!slope)
            continue;
        const int32_t bytes = (int32_t)(coded_length(block, pass + 1) - coded_length(block, from));
        steps->rungs[next[slope]++] =
            (rung){index, bytes, (uint16_t)slope, (uint8_t)from, (uint8_t)(pass + 1)};
        from = pass + 1;
    }
}

static uint32_t steepest_slope(const coded_block *blocks, uint32_t count) {
    uint32_t steepest = 1;
    for (const coded_block *block = blocks; block < blocks + count; block++)
        for (uint32_t pass = 0; pass < block->passes; pass++)
            steepest = max_u32(steepest, slope_of(block, pass));
    return steepest;
}

bool ladder_build(ladder *steps, const coded_block *blocks, uint32_t first, uint32_t count,
                  arena *memory, diagnosis *why) {
    *steps = (ladder){.blocks = blocks};
    const uint32_t steepest = steepest_slope(blocks + first, count);
    size_t *next = calloc(steepest + 1, sizeof *next);
    if (!next)
        return fail_memory(why);
    count_slopes(blocks + first, count, next);
    for (uint32_t slope = steepest; slope > 0; slope--) {
        const size_t rungs = next[slope];
        if (rungs)
            next[slope] = steps->count;
        steps->count += rungs;
    }
    steps->rungs = arena_take(memory, steps->count * sizeof(rung), why);
    for (uint32_t i = first; steps->rungs && i < first + count; i++)
        place_rungs(steps, i, next);
    free(next);
    return steps->rungs != NULL;
}

static bool has_hull_after(const coded_block *block, uint32_t passes) {
    for (uint32_t pass = passes; pass < block->passes; pass++)
        if (block->points[pass].slope)
            return true;
    return false;
}

/* A rung keeps its bytes, since they and its slope give what it saves. */
void ladder_join_tails(ladder *steps) {
    size_t kept = 0;
    for (size_t i = 0; i < steps->count; i++) {
        rung step = steps->rungs[i];
        const coded_block *block = &steps->blocks[step.block];
        if (step.from && !has_hull_after(block, step.from))
            continue;
        if (!has_hull_after(block, step.to))
            step.to = block->passes;
        steps->rungs[kept++] = step;
    }
    steps->count = kept;
}

/* The rungs after a hull's end have the least slope, and save nothing. */
size_t ladder_useful_count(const ladder *steps) {
    size_t count = steps->count;
    while (count && steps->rungs[count - 1].slope == 1)
        count--;
    return count;
}

uint64_t ladder_bytes(const ladder *steps, size_t first, size_t end) {
    uint64_t bytes = 0;
    for (size_t i = first; i < end; i++)
        bytes += (uint64_t)max_i32(steps->rungs[i].bytes, 0);
    return bytes;
}

static double saving_of(const rung *step) {
    return (double)slope_value(step->slope) * max_i32(step->bytes, 0);
}

size_t ladder_reach_error(const ladder *steps, double error) {
    size_t end = steps->count;
    for (; end; end--) {
        error -= saving_of(&steps->rungs[end - 1]);
        if (error < 0)
            break;
    }
    return end;
}

void ladder_climb(const ladder *steps, size_t end, uint8_t *passes) {
    for (const rung *step = steps->rungs; step < steps->rungs + end; step++)
        passes[step->block] = (uint8_t)max_u32(passes[step->block], step->to);
}

void ladder_give_back(const ladder *steps, size_t end, double error, const uint8_t *earlier,
                      uint8_t *passes) {
    for (size_t i = end; i < steps->count; i++)
        error -= saving_of(&steps->rungs[i]);
    for (size_t i = end; error > 0 && i-- > 0;) {
        const rung *step = &steps->rungs[i];
        if (slope_value(step->slope) > 2 * slope_value(steps->rungs[end - 1].slope))
            break;
        if (passes[step->block] != step->to || (earlier && step->from < earlier[step->block]) ||
            step->bytes <= 0 || saving_of(step) > error)
            continue;
        passes[step->block] = step->from;
        error -= saving_of(step);
    }
}

typedef struct {
    const ladder *steps;
    size_t end;
    const uint8_t *earlier;
    uint8_t *passes;
    const size_cap *cap;
    uint64_t total;
} climb;

static uint32_t passes_before(const climb *c, const rung *step) {
    return c->earlier ? c->earlier[step->block] : 0;
}

static uint64_t cost_of(const climb *c, const rung *step) {
    const bool opens_entry = step->from == passes_before(c, step);
    return (uint64_t)max_i32(step->bytes, 0) + (opens_entry ? FIRST_HEADER_BYTES : 0U);
}

static uint64_t *component_of(const climb *c, const rung *step) {
    return &c->cap->component_bytes[c->steps->blocks[step->block].component];
}

/* Sizes here are estimates until the next measurement. An orderly advance passes over no rung. */
static bool advance(climb *c, bool is_orderly) {
    bool has_moved = false;
    for (const rung *step = c->steps->rungs; step < c->steps->rungs + c->end; step++) {
        if (c->passes[step->block] != step->from)
            continue;
        const uint64_t cost = cost_of(c, step) + !is_orderly;
        uint64_t *component = component_of(c, step);
        if (cost > c->cap->each_component - *component) {
            *component = is_orderly ? c->cap->each_component : *component;
        } else if (cost <= c->cap->total - c->total) {
            c->passes[step->block] = step->to;
            c->total += cost;
            *component += cost;
            has_moved = true;
        } else if (is_orderly) {
            break;
        }
    }
    return has_moved;
}

bool size_cap_holds(const size_cap *cap, uint64_t total) {
    bool holds = total <= cap->total;
    for (uint32_t i = 0; i < cap->components; i++)
        holds &= cap->component_bytes[i] <= cap->each_component;
    return holds;
}

static bool measure_fits(climb *c) {
    c->total = c->cap->measure(c->cap->context);
    return size_cap_holds(c->cap, c->total);
}

static void retreat(climb *c) {
    for (const rung *step = c->steps->rungs + c->end; step-- > c->steps->rungs;) {
        uint64_t *component = component_of(c, step);
        if (c->passes[step->block] != step->to || step->from < passes_before(c, step) ||
            (c->total <= c->cap->total && *component <= c->cap->each_component))
            continue;
        c->passes[step->block] = step->from;
        c->total -= min_u64(c->total, cost_of(c, step));
        *component -= min_u64(*component, cost_of(c, step));
    }
}

bool ladder_climb_within(const ladder *steps, size_t end, const uint8_t *earlier, uint8_t *passes,
                         const size_cap *cap) {
    climb c = {steps, end, earlier, NULL, cap, 0};
    c.passes = passes;
    if (!measure_fits(&c))
        return false;
    for (uint32_t round = 0; round < ROUNDS && cap->total - c.total > cap->total / NEAR_ENOUGH;
         round++) {
        const bool is_orderly = round < ORDERLY_ROUNDS, has_moved = advance(&c, is_orderly);
        if (!has_moved && !is_orderly)
            break;
        /* An orderly advance also closes components, so its sizes are stale even if it stood still.
         */
        if (has_moved || cap->each_component != UINT64_MAX)
            while (!measure_fits(&c))
                retreat(&c);
    }
    return true;
}
