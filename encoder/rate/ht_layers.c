#include "encoder/rate/ht_layers.h"

#include "entropy/ht/sets.h"

/* Tier-1 gives no distortion for a refinement pass that is off the hull, only that its slope is
 * less than the next hull point's. It is taken to be this share of that. */
static const double guessed_slope_share = 0.7;

/* A block that an early layer leaves out costs all its energy, which Tier-1 counts in full only
 * within COUNTED_PLANES of the first set. */
uint32_t ht_layers_first_plane(const encode_parameters *parameters, uint32_t top, uint32_t lowest,
                               uint32_t usual) {
    if (parameters->file.has_several_sets)
        return top - 1;
    const layer_goal *last = final_goal(parameters);
    const bool ends_whole =
        last->cap == NO_CAP && last->error == 0 && parameters->goal.component_cap == NO_CAP;
    return max_u32(ends_whole ? lowest : usual, top - min_u32(top, COUNTED_PLANES));
}

static uint32_t set_of(uint32_t passes) { return (passes - 1) / SET_PASSES; }

/* The distortion that each number of passes removes, from 0 on. Unless it is guessed, one that
 * is off the hull is given that of the hull point before it, which is the least that it can be. */
static void list_savings(const coded_block *block, bool guesses, double *saved) {
    saved[0] = 0;
    for (uint32_t to = 1, from = 0; to <= block->passes; to++) {
        saved[to] = saved[from];
        if (!block->points[to - 1].slope)
            continue;
        const double slope = slope_value(block->points[to - 1].slope);
        const uint32_t start = coded_length(block, from);
        const uint32_t end = max_u32(coded_length(block, to), start);
        saved[to] += slope * (end - start);
        for (uint32_t off = from + 1; guesses && from && off < to && set_of(off) == set_of(from);
             off++)
            saved[off] +=
                guessed_slope_share * slope * (min_u32(coded_length(block, off), end) - start);
        from = to;
    }
}

static uint32_t first_hull_point(const coded_block *block) {
    uint32_t passes = 1;
    while (passes < block->passes && !block->points[passes - 1].slope)
        passes++;
    return passes;
}

double ht_keep_one_set(const tile_group *group, const uint8_t *passes) {
    double lost = 0, saved[MAX_BLOCK_PASSES + 1];
    for (uint32_t i = 0; i < group->block_count; i++) {
        coded_block *block = &group->blocks[i];
        if (!block->passes || block->is_exact)
            continue;
        block->chosen_passes = (uint8_t)(passes[i] ? passes[i] : first_hull_point(block));
        list_savings(block, false, saved);
        lost += saved[block->passes] - saved[block->chosen_passes];
    }
    return lost;
}

typedef struct { /* a block may go on to more passes than the first, and at most to the last */
    uint32_t first, end;
} open_passes;

static open_passes passes_open_to(const ht_choices *choices, const coded_block *block,
                                  uint32_t sent) {
    const uint32_t chosen = block->chosen_passes;
    if (!chosen)
        return (open_passes){sent, block->passes};
    if (sent)
        return (open_passes){0, 0};
    if (!choices->is_last_layer || choices->needs_exact_errors)
        return (open_passes){chosen - 1, chosen};
    const uint32_t start = SET_PASSES * set_of(chosen);
    return (open_passes){start, min_u32(start + SET_PASSES, block->passes)};
}

/* Gives the block with `points` in place of its own. Their lengths are what each would add to the
 * file, and only those that are open to the block can be on their hull. */
static coded_block redraw(const ht_choices *choices, const coded_block *block, uint32_t sent,
                          coding_point *points) {
    const open_passes open = passes_open_to(choices, block, sent);
    const uint32_t first = open.first, end = open.end;
    coded_block drawn = {.points = points, .component = block->component};
    if (block->is_exact || first >= end)
        return drawn;
    double saved[MAX_BLOCK_PASSES + 1], gained[MAX_BLOCK_PASSES];
    list_savings(block, !choices->needs_exact_errors, saved);
    memset(points, 0, first * sizeof *points);
    for (uint32_t to = first + 1; to <= end; to++) {
        const uint32_t paid = sent && set_of(sent) == set_of(to) ? coded_length(block, sent) : 0;
        points[to - 1].length = (uint16_t)(coded_length(block, to) - paid);
        gained[to - 1] = saved[to] - saved[sent];
    }
    mark_convex_hull(points + first, gained + first, end - first, 1);
    drawn.passes = (uint8_t)end;
    return drawn;
}

bool ht_sort_choices(pcrd_order *order, const ht_choices *choices, arena *memory, diagnosis *why) {
    const coded_block *blocks = choices->group->blocks + choices->first_block;
    const uint8_t *earlier = choices->earlier ? choices->earlier + choices->first_block : NULL;
    uint64_t passes = 0;
    for (uint32_t i = 0; i < choices->block_count; i++)
        passes += blocks[i].passes;
    arena scratch = {.supplier = memory->supplier, .budget = memory->budget};
    coded_block *drawn = arena_take(&scratch, choices->block_count * sizeof *drawn, why);
    coding_point *points = arena_take(&scratch, passes * sizeof *points, why);
    for (uint32_t i = 0; drawn && points && i < choices->block_count; points += blocks[i++].passes)
        drawn[i] = redraw(choices, &blocks[i], earlier ? earlier[i] : 0, points);
    const bool is_sorted =
        drawn && points && pcrd_sort(order, drawn, 0, choices->block_count, memory, why);
    arena_release(&scratch);
    order->blocks = choices->group->blocks;
    for (size_t i = 0; is_sorted && i < order->count; i++) {
        hull_point *point = &order->points[i];
        if (earlier && !point->from)
            point->from = earlier[point->block];
        point->block += choices->first_block;
    }
    return is_sorted;
}
