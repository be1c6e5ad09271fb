#include "container/packets/progression.h"

#include "base/checked.h"

/* Progressions may overlap, so a tile may take this many steps for each permitted work item. */
enum { STEPS_PER_ITEM = 2 };

bool sequence_init(packet_sequence *sequence, const tile_partition *tile, uint64_t max_work_items,
                   diagnosis *why) {
    *sequence =
        (packet_sequence){.tile = tile,
                          .next_layer = calloc(tile->precinct_count + 1ULL, sizeof(uint32_t)),
                          .steps_left = checked_multiply(max_work_items, STEPS_PER_ITEM)};
    return sequence->next_layer || fail_memory(why);
}

void sequence_free(packet_sequence *sequence) {
    free(sequence->next_layer);
    sequence->next_layer = NULL;
    list_free(&sequence->ranked);
}

static bool spend(packet_sequence *sequence, uint64_t steps, diagnosis *why) {
    if (steps > sequence->steps_left)
        return fail_limit(why, GPUJ2K_LIMIT_WORK_ITEMS,
                          "a tile's progression changes take more steps than the limit allows");
    sequence->steps_left -= steps;
    return true;
}

/* Where B.12.1.3 meets a precinct: its corner on the reference grid, or the tile's edge. */
static uint64_t position_of(const tile_partition *tile, const precinct_place *place) {
    const resolution_partition *grid = &tile->components[place->component][place->resolution];
    const component_size *size = &tile->size->components[place->component];
    const uint32_t levels = tile->coding->components[place->component].style->levels;
    const uint32_t shift = levels - place->resolution;
    const uint64_t x = ((uint64_t)place->x << grid->precinct_x_shift << shift) * size->x_step;
    const uint64_t y = ((uint64_t)place->y << grid->precinct_y_shift << shift) * size->y_step;
    return max_u64(y, tile->area.y0) << 32 | max_u64(x, tile->area.x0);
}

static ranked_precinct rank(const tile_partition *tile, uint32_t order, precinct_place place) {
    /* The precinct's number breaks ties, and it rises by component and then by resolution. */
    const uint64_t major = order == GPUJ2K_PCRL   ? 0
                           : order == GPUJ2K_CPRL ? place.component
                                                  : place.resolution;
    return (ranked_precinct){{major, order >= GPUJ2K_RPCL ? position_of(tile, &place) : 0}, place};
}

static int compare_ranks(const void *first, const void *second) {
    const ranked_precinct *a = first, *b = second;
    for (size_t i = 0; i < COUNT_OF(a->key); i++)
        if (a->key[i] != b->key[i])
            return a->key[i] < b->key[i] ? -1 : 1;
    return (a->place.number > b->place.number) - (a->place.number < b->place.number);
}

/* A small tile has one precinct to a resolution, and qsort would take as long as reading them. */
static void sort_ranks(ranked_precinct *ranks, size_t count) {
    enum { MOST_SORTED_BY_INSERTION = 32 };
    if (count > MOST_SORTED_BY_INSERTION) {
        qsort(ranks, count, sizeof *ranks, compare_ranks);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const ranked_precinct next = ranks[i];
        size_t place = i;
        for (; place && compare_ranks(&ranks[place - 1], &next) > 0; place--)
            ranks[place] = ranks[place - 1];
        ranks[place] = next;
    }
}

static bool rank_resolution(packet_sequence *sequence, uint32_t component, uint32_t resolution,
                            diagnosis *why) {
    const rect cells = sequence->tile->components[component][resolution].precincts;
    if (!spend(sequence, rect_area(cells) + 1, why))
        return false;
    for (uint32_t y = cells.y0; y < cells.y1; y++)
        for (uint32_t x = cells.x0; x < cells.x1; x++) {
            const precinct_place place =
                partition_precinct(sequence->tile, component, resolution, x, y);
            if (sequence->next_layer[place.number] < sequence->current.end_layer &&
                !list_push(&sequence->ranked, rank(sequence->tile, sequence->current.order, place)))
                return fail_memory(why);
        }
    return true;
}

static bool start_progression(packet_sequence *sequence, diagnosis *why) {
    const tile_coding *coding = sequence->tile->coding;
    if (sequence->progressions_started == max_u32(coding->change_count, 1) ||
        !spend(sequence, 1, why))
        return false;
    const progression everything = {0,          MAX_LEVELS + 1, 0, MAX_COMPONENTS,
                                    MAX_LAYERS, coding->order};
    progression *now = &sequence->current;
    *now = coding->change_count ? coding->changes[sequence->progressions_started] : everything;
    now->end_layer = min_u32(now->end_layer, coding->layers);
    sequence->progressions_started++;
    sequence->ranked.count = sequence->group_end = 0;
    const uint32_t end_component =
        min_u32(now->end_component, sequence->tile->size->component_count);
    for (uint32_t c = now->first_component; c < end_component; c++) {
        const uint32_t end = min_u32(now->end_resolution, coding->components[c].style->levels + 1U);
        if (now->first_resolution >= end && !spend(sequence, 1, why))
            return false;
        for (uint32_t resolution = now->first_resolution; resolution < end; resolution++)
            if (!rank_resolution(sequence, c, resolution, why))
                return false;
    }
    sort_ranks(sequence->ranked.items, sequence->ranked.count);
    return true;
}

static bool start_group(packet_sequence *sequence, diagnosis *why) {
    while (sequence->group_end == sequence->ranked.count)
        if (!start_progression(sequence, why))
            return false;
    const ranked_precinct *ranked = sequence->ranked.items;
    const uint32_t order = sequence->current.order;
    const size_t start = sequence->group_end;
    size_t end = start;
    sequence->layer = MAX_LAYERS;
    do
        sequence->layer =
            min_u32(sequence->layer, sequence->next_layer[ranked[end++].place.number]);
    while (end < sequence->ranked.count &&
           (order == GPUJ2K_LRCP ||
            (order == GPUJ2K_RLCP && ranked[end].key[0] == ranked[start].key[0])));
    sequence->position = sequence->group_start = start;
    sequence->group_end = end;
    return true;
}

bool sequence_next(packet_sequence *sequence, precinct_place *place, uint32_t *layer,
                   diagnosis *why) {
    for (;;) {
        if (sequence->position >= sequence->group_end) {
            if (sequence->group_end && sequence->layer + 1 < sequence->current.end_layer) {
                sequence->position = sequence->group_start;
                sequence->layer++;
            } else if (!start_group(sequence, why)) {
                return false;
            }
        }
        *place = sequence->ranked.items[sequence->position++].place;
        if (sequence->next_layer[place->number] == sequence->layer) {
            *layer = sequence->next_layer[place->number]++;
            return true;
        }
        if (!spend(sequence, 1, why))
            return false;
    }
}
