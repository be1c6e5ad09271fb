/* A size cap is on the file, packet headers included, and what a hull point adds to those is
 * known only by running Tier-2. So the search advances on estimates, measures, and retreats if
 * it went over. Its first rounds keep to the order of the slopes. The later ones pass over
 * points that are too large, to fill the last bytes with small ones. */
#include "encoder/rate/pcrd.h"

#include <math.h>

#include "entropy/slopes.h"

/* These trade time for the last bytes under a cap, which holds whatever they are. Each round
 * measures all packet headers at least once. */
enum {
    ORDERLY_ROUNDS = 2,
    ROUNDS = 6,
    NEAR_ENOUGH = 4096 /* a cap is met once it has less than one byte in this many left */
};

/* Points are given back only while they are at most this many times as steep as the last taken. */
static const float like_slope_factor = 2;

/* The passes after the hull's end come last of all, so that a roomy cap gives a lossless file. An
 * exact block has no hull points. Whether a pass is on the hull is hard to predict, so every pass
 * is written, and the next one takes its place if it is not. */
static hull_point *list_points(const coded_block *block, uint32_t index, hull_point *next) {
    const uint32_t passes = block->is_exact ? 0 : block->passes;
    const coding_point *points = block->points;
    for (uint32_t to = 1, from = 0, start = 0; to <= passes; to++) {
        const uint32_t slope = max_u32(points[to - 1].slope, to == passes);
        const uint32_t length = points[to - 1].length, is_on_hull = 0U - (slope != 0);
        *next = (hull_point){index, (int32_t)(length - start), (uint16_t)slope, (uint8_t)from,
                             (uint8_t)to};
        next += slope != 0;
        from += (to - from) & is_on_hull;
        start += (length - start) & is_on_hull;
    }
    return next;
}

/* The sort writes to more places than the processor follows, so it asks for each one's next cache
 * line. The arrays have that much to spare. */
enum { BYTE_VALUES = UINT8_MAX + 1, POINTS_IN_LINE = 6 };

/* Steepest first, and otherwise in the same order. `counts` are those of each value of the byte. */
SHARED_INLINE void sort_by_byte(const hull_point *from, hull_point *to, size_t count,
                                uint32_t shift, const size_t *counts) {
    hull_point *next[BYTE_VALUES];
    for (size_t byte = BYTE_VALUES; byte-- > 0; to += counts[byte])
        next[byte] = to;
    for (size_t i = 0; i < count; i++) {
        hull_point *place = next[from[i].slope >> shift & UINT8_MAX]++;
        __builtin_prefetch(place + POINTS_IN_LINE, 1);
        *place = from[i];
    }
}

bool pcrd_sort(pcrd_order *order, const coded_block *blocks, uint32_t first, uint32_t count,
               arena *memory, diagnosis *why) {
    size_t passes = POINTS_IN_LINE;
    for (uint32_t i = first; i < first + count; i++)
        passes += blocks[i].passes;
    *order = (pcrd_order){blocks, arena_take(memory, passes * sizeof(hull_point), why), 0, 0};
    hull_point *next = order->points;
    if (!next)
        return false;
    for (uint32_t i = first; i < first + count; i++)
        next = list_points(&blocks[i], i, next);
    size_t low[BYTE_VALUES] = {0}, high[BYTE_VALUES] = {0};
    uint64_t bytes = 0;
    for (const hull_point *point = order->points; point < next; point++) {
        low[point->slope % BYTE_VALUES]++;
        high[point->slope / BYTE_VALUES]++;
        bytes += bytes_of_point(point);
    }
    order->count = (size_t)(next - order->points);
    order->bytes = bytes;
    arena scratch = {.supplier = memory->supplier, .budget = memory->budget};
    hull_point *halfway =
        arena_take(&scratch, (order->count + POINTS_IN_LINE) * sizeof *halfway, why);
    if (!halfway)
        return false;
    sort_by_byte(order->points, halfway, order->count, 0, low);
    sort_by_byte(halfway, order->points, order->count, 8, high);
    arena_release(&scratch);
    return true;
}

static bool has_hull_after(const coded_block *block, uint32_t passes) {
    for (uint32_t pass = passes; pass < block->passes; pass++)
        if (block->points[pass].slope)
            return true;
    return false;
}

/* A hull point keeps its bytes, since they and its slope give what it saves. */
void pcrd_join_tails(pcrd_order *order) {
    size_t kept = 0;
    for (size_t i = 0; i < order->count; i++) {
        hull_point point = order->points[i];
        const coded_block *block = &order->blocks[point.block];
        if (point.from && !has_hull_after(block, point.from))
            continue;
        if (!has_hull_after(block, point.to))
            point.to = block->passes;
        order->points[kept++] = point;
    }
    order->count = kept;
    order->bytes = pcrd_bytes(order, 0, kept);
}

/* The hull points after a hull's end have the least slope, and save nothing. */
size_t pcrd_useful_count(const pcrd_order *order) {
    size_t count = order->count;
    while (count && order->points[count - 1].slope == 1)
        count--;
    return count;
}

uint64_t pcrd_bytes(const pcrd_order *order, size_t first, size_t end) {
    uint64_t bytes = 0;
    for (size_t i = first; i < end; i++)
        bytes += bytes_of_point(&order->points[i]);
    return bytes;
}

static double saving_of(const hull_point *point) {
    return (double)slope_value(point->slope) * max_i32(point->bytes, 0);
}

size_t pcrd_reach_error(const pcrd_order *order, double error) {
    size_t end = order->count;
    for (; end; end--) {
        error -= saving_of(&order->points[end - 1]);
        if (error < 0)
            break;
    }
    return end;
}

void pcrd_take(const pcrd_order *order, size_t end, uint8_t *passes) {
    for (const hull_point *point = order->points; point < order->points + end; point++)
        passes[point->block] = (uint8_t)max_u32(passes[point->block], point->to);
}

static void give_back(const pcrd_order *order, size_t end, double error, float steepest,
                      const uint8_t *earlier, uint8_t *passes) {
    for (size_t i = end; error > 0 && i-- > 0;) {
        const hull_point *point = &order->points[i];
        if (slope_value(point->slope) > steepest)
            break;
        if (passes[point->block] != point->to || (earlier && point->from < earlier[point->block]) ||
            point->bytes <= 0 || saving_of(point) > error)
            continue;
        passes[point->block] = point->from;
        error -= saving_of(point);
    }
}

void pcrd_give_back(const pcrd_order *order, size_t end, double error, const uint8_t *earlier,
                    uint8_t *passes) {
    for (size_t i = end; i < order->count; i++)
        error -= saving_of(&order->points[i]);
    if (end)
        give_back(order, end, error, like_slope_factor * slope_value(order->points[end - 1].slope),
                  earlier, passes);
}

void pcrd_give_back_any(const pcrd_order *order, size_t end, double spare, const uint8_t *earlier,
                        uint8_t *passes) {
    give_back(order, end, spare, INFINITY, earlier, passes);
}

typedef struct {
    const pcrd_order *order;
    size_t end;
    const uint8_t *earlier;
    uint8_t *passes;
    const size_cap *cap;
    uint64_t total;
} cap_search;

static uint32_t passes_before(const cap_search *c, const hull_point *point) {
    return c->earlier ? c->earlier[point->block] : 0;
}

static uint64_t cost_of(const cap_search *c, const hull_point *point) {
    const bool opens_entry = point->from == passes_before(c, point);
    return bytes_of_point(point) + (opens_entry ? HEADER_ENTRY_BYTES : 0U);
}

static uint64_t *component_of(const cap_search *c, const hull_point *point) {
    return &c->cap->component_bytes[c->order->blocks[point->block].component];
}

/* Sizes here are estimates until the next measurement. An orderly advance passes over no hull
 * point. */
static bool advance(cap_search *c, bool is_orderly) {
    bool has_moved = false;
    for (const hull_point *point = c->order->points; point < c->order->points + c->end; point++) {
        if (c->passes[point->block] != point->from)
            continue;
        const uint64_t cost = cost_of(c, point) + !is_orderly;
        uint64_t *component = component_of(c, point);
        if (cost > c->cap->each_component - *component) {
            *component = is_orderly ? c->cap->each_component : *component;
        } else if (cost <= c->cap->total - c->total) {
            c->passes[point->block] = point->to;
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

static bool measure_fits(cap_search *c) {
    c->total = c->cap->measure(c->cap->context);
    return size_cap_holds(c->cap, c->total);
}

static void retreat(cap_search *c) {
    for (const hull_point *point = c->order->points + c->end; point-- > c->order->points;) {
        uint64_t *component = component_of(c, point);
        if (c->passes[point->block] != point->to || point->from < passes_before(c, point) ||
            (c->total <= c->cap->total && *component <= c->cap->each_component))
            continue;
        c->passes[point->block] = point->from;
        c->total -= min_u64(c->total, cost_of(c, point));
        *component -= min_u64(*component, cost_of(c, point));
    }
}

bool pcrd_take_within(const pcrd_order *order, size_t end, const uint8_t *earlier, uint8_t *passes,
                      const size_cap *cap) {
    cap_search c = {order, end, earlier, NULL, cap, 0};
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
