#include "encoder/edits.h"

#include "device/split.h"

typedef struct {
    LIST_OF(rounding_task) roundings;
    LIST_OF(index_change) changes;
} edit_plan;

rounding_task rounding_of_band(const encode_parameters *parameters, uint32_t component,
                               uint32_t resolution, uint32_t orientation) {
    const uint32_t band = band_index(resolution, orientation);
    return (rounding_task){
        .step = step_size(parameters->file.coding.components[component].steps->steps[band],
                          parameters->file.size.components[component].bits, orientation),
        .inverse_step = parameters->quantisers[component][band].inverse_step};
}

static size_t first_edit_from(const edit_list *edits, uint32_t x, uint32_t y) {
    size_t low = 0, high = edits->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const index_edit *edit = &edits->items[middle];
        if (edit->y < y || (edit->y == y && edit->x < x))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `area` is the block's, in its band. */
static bool list_changes(edit_plan *plan, const edit_list *edits, const rounding_task *block,
                         rect area, uint32_t orientation) {
    for (uint32_t row = 0; row < block->height; row++) {
        const uint32_t y = 2 * (area.y0 + row) + orientation / 2;
        for (size_t i = first_edit_from(edits, 2 * area.x0, y);
             i < edits->count && edits->items[i].y == y && edits->items[i].x / 2 < area.x1; i++) {
            const index_edit *edit = &edits->items[i];
            float *value = &block->values[(size_t)row * block->pitch + (edit->x / 2 - area.x0)];
            if (edit->x % 2 == orientation % 2 &&
                !list_push(&plan->changes,
                           (index_change){value, block->step, block->inverse_step, edit->change}))
                return false;
        }
    }
    return true;
}

static bool list_block(edit_plan *plan, const encode_parameters *parameters, const coded_tile *tile,
                       uint32_t component, const encode_block *block, const block_origin *origin) {
    const uint32_t band = origin->quantiser - parameters->quantisers[component]->number;
    const uint32_t resolution = (band + 2) / 3, orientation = block->shape.orientation;
    rounding_task task = rounding_of_band(parameters, component, resolution, orientation);
    task.values = (float *)block->source;
    task.width = block->shape.width;
    task.height = block->shape.height;
    task.pitch = block->pitch;
    if (!list_push(&plan->roundings, task))
        return false;
    if (!resolution || resolution < parameters->file.coding.components[component].style->levels)
        return true;
    const coded_band *blocks = &tile->bands[component][band];
    const resolution_partition *grid = &tile->partition.components[component][resolution];
    const uint32_t number = origin->place - blocks->first_block, across = rect_width(blocks->cells);
    const rect area = rect_of_cell(
        blocks->cells.x0 + number % across, blocks->cells.y0 + number / across, grid->block_x_shift,
        grid->block_y_shift, partition_band(&tile->partition, component, resolution, orientation));
    return list_changes(plan, &parameters->edits[component], &task, area, orientation);
}

/* A run lists its blocks tile by tile. */
static bool list_strip(edit_plan *plan, const encode_strip *strip) {
    const tile_group *group = &strip->file->group;
    const coded_tile *tile = group->tiles;
    for (uint32_t i = 0; i < strip->run->count; i++) {
        const block_origin *origin = &strip->run->origins[i];
        while (origin->place >= tile->first_block + tile->block_count)
            tile++;
        if (!origin->is_exact &&
            !list_block(plan, &strip->job->parameters, tile, group->blocks[origin->place].component,
                        &strip->run->blocks[i], origin))
            return false;
    }
    return true;
}

void edit_indices(queue *q, const encode_strip *strips, size_t count) {
    edit_plan plan = {0};
    for (const encode_strip *strip = strips; strip < strips + count; strip++)
        if (strip->job->parameters.edits && !queue_failed(q) && !failed(&strip->file->why) &&
            !list_strip(&plan, strip))
            queue_fail_memory(q);
    if (plan.roundings.count)
        STAGE_FOR(q, round_values)(q, plan.roundings.items, plan.roundings.count);
    if (plan.changes.count)
        STAGE_FOR(q, change_indices)(q, plan.changes.items, plan.changes.count);
    list_free(&plan.roundings);
    list_free(&plan.changes);
}
