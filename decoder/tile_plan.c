#include "decoder/tile_plan.h"

#include "decoder/codewords.h"
#include "decoder/windows.h"

static uint32_t grid_position(uint32_t sample, uint32_t step, uint32_t reduce) {
    return (uint32_t)((uint64_t)sample * step << reduce);
}

rect tiles_of_part(const decode_part *part) {
    const request *wish = &part->job->wish;
    const image_size *size = &wish->image->stream->size;
    rect cells = {UINT32_MAX, UINT32_MAX, 0, 0};
    for (uint32_t c = 0; c < size->component_count; c++) {
        const rect area = part->targets[c].area;
        if (rect_is_empty(area))
            continue;
        const uint32_t across = size->components[c].x_step, down = size->components[c].y_step;
        const uint32_t left = grid_position(area.x0, across, wish->reduce) - size->tile_x0;
        const uint32_t right = grid_position(area.x1 - 1, across, wish->reduce) - size->tile_x0;
        const uint32_t top = grid_position(area.y0, down, wish->reduce) - size->tile_y0;
        const uint32_t bottom = grid_position(area.y1 - 1, down, wish->reduce) - size->tile_y0;
        cells = (rect){min_u32(cells.x0, left / size->tile_width),
                       min_u32(cells.y0, top / size->tile_height),
                       max_u32(cells.x1, right / size->tile_width + 1),
                       max_u32(cells.y1, bottom / size->tile_height + 1)};
    }
    return cells.x1 ? cells : (rect){0};
}

rect target_in_tile(const decode_part *part, uint32_t tile, uint32_t component) {
    const image_size *size = &part->job->wish.image->stream->size;
    const rect target = part->targets[component].area;
    if (rect_is_empty(target))
        return target;
    const rect extent = component_area(size, tile_area(size, tile), component);
    return rect_intersect(rect_reduce(extent, part->job->wish.reduce), target);
}

static bool holds_nothing_wanted(const tile_plan *plan) {
    const uint32_t components = plan->part->job->wish.image->stream->size.component_count;
    for (uint32_t c = 0; c < components; c++)
        if (!rect_is_empty(target_in_tile(plan->part, plan->tile, c)))
            return false;
    return true;
}

static window_needs read_tile(const tile_plan *plan, tile_reader **reader, tile_budget budget,
                              diagnosis *why) {
    codestream *stream = plan->part->job->wish.image->stream;
    if (!*reader)
        *reader = tile_reader_create(stream, plan->tile, budget, why);
    if (!*reader)
        return (window_needs){0};
    const window_needs needs = read_windows(plan->part, *reader, why);
    return tile_reader_retry(reader, stream, budget, why) ? read_windows(plan->part, *reader, why)
                                                          : needs;
}

static void plan_with_reader(queue *q, tile_plan *plan, tile_reader **reader, tile_budget budget) {
    const request *wish = &plan->part->job->wish;
    const window_needs needs = read_tile(plan, reader, budget, &plan->why);
    if (wish->accepts_partial)
        diagnosis_accept_partial(&plan->why);
    if (failed(&plan->why))
        return;
    plan->is_missing = !*reader;
    if (*reader)
        plan_windows(q, plan, *reader, &needs);
}

void plan_tile(const chunk *work, tile_plan *plan) {
    const decode_part *part = plan->part;
    const gpuj2k_image *image = part->job->wish.image;
    if (holds_nothing_wanted(plan))
        return;
    const rect tile = tile_area(&image->stream->size, plan->tile);
    const bool uses_cache = !rect_equals(rect_intersect(tile, part->area), tile);
    const bool is_finished =
        part->area.y1 >= tile.y1 && rect_equals(rect_intersect(tile, part->job->wish.region), tile);
    tile_reader *reader = NULL;
    if (uses_cache && !tile_cache_borrow(image->tiles, plan->tile, &reader, &plan->why))
        return;
    const tile_budget budget = {uses_cache ? NULL : work->host_budget,
                                max_u64(work->host_budget->limit, MOST_CACHED_BYTES)};
    if (reader)
        reader->own_budget.limit = max_u64(budget.own_bytes, reader->own_budget.held);
    plan_with_reader(work->q, plan, &reader, budget);
    if (!uses_cache || is_finished || failed(&plan->why)) {
        tile_reader_destroy(reader);
        reader = NULL;
    }
    if (uses_cache)
        tile_cache_return(image->tiles, plan->tile, reader);
    if (!failed(&plan->why) && !queue_failed(work->q))
        fetch_codewords(work->q, &plan->blocks, &image->source, &plan->before_blocks, &plan->why);
    block_list_free_ranges(&plan->blocks);
}

void tile_plan_free(tile_plan *plan) {
    list_free(&plan->before_blocks);
    list_free(&plan->after_blocks);
}
