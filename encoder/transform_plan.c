/* Lists the wavelet levels and the code-blocks of a strip, and takes memory for their
 * coefficients.
 *
 * A strip that holds whole tiles is simple: each tile-component is one buffer in the band
 * layout. A strip that ends inside a tile leaves two things unfinished. A level cannot transform
 * its last few rows, because its filter needs rows that have not come yet. And a band's last row
 * of blocks is not full. Both are carried: copied aside after this strip, and put back in front
 * of the next one's rows. Each band and each resolution then has a buffer of its own.
 *
 * A tile-component's carries are one array. The first 3 * levels + 1 are its bands', by
 * band_index, and those after them are the inputs of the levels below the outermost. */
#include "dwt/stages.h"
#include "encoder/transform.h"

enum { DEEPEST_NARROW_RANGE = 12, BAND_ALIGNMENT = 256 };

typedef struct {
    uint32_t before, after; /* the end of the rows that there were, and that there are now */
} progress;

typedef struct {
    queue *q;
    encode_strip *strip;
    const encode_parameters *parameters;
    const coded_tile *tile;
    uint32_t component, levels, element;
    carried_rows *carries; /* of this component, or NULL for a whole tile */
    window layout;
    uint8_t *buffer;
    spare_memory *low_bands; /* what is left of the run's */
} planner;

static rect rows_of(rect extent, uint32_t y0, uint32_t y1) {
    return (rect){extent.x0, y0, extent.x1, y1};
}

static void list_blocks(const planner *p, uint32_t resolution, uint32_t orientation,
                        const plane_rows *rows, rect ready) {
    const uint32_t band = band_index(resolution, orientation);
    const band_quantiser *quantiser = &p->parameters->quantisers[p->component][band];
    const resolution_partition *grid = &p->tile->partition.components[p->component][resolution];
    const uint32_t style = p->parameters->file.coding.components[0].style->block_style;
    const encode_block model = {.pitch = rect_width(rows->area),
                                .inverse_step = quantiser->surveyed_inverse_step,
                                .shape = {.passes = 1,
                                          .magnitude_planes = quantiser->magnitude_planes,
                                          .style = (uint8_t)(style & ~(uint32_t)STYLE_HT),
                                          .orientation = (uint8_t)orientation,
                                          .element = (uint8_t)p->element}};
    block_run *run = p->strip->run;
    encode_block *block = run->blocks + run->count;
    block_origin *origin = run->origins + run->count;
    const uint32_t x_shift = grid->block_x_shift, y_shift = grid->block_y_shift;
    const size_t size = any_element_size(p->element);
    const rect cells = rect_cells(ready, x_shift, y_shift);
    for (uint32_t y = cells.y0; y < cells.y1; y++) {
        const rect first = rect_of_cell(cells.x0, y, x_shift, y_shift, ready);
        const uint8_t *source = rows_at(rows, first.x0, first.y0);
        block_origin next = {block_at(&p->tile->bands[p->component][band], cells.x0, y),
                             quantiser->number, quantiser->is_exact};
        for (uint32_t left = rect_width(ready), width = rect_width(first); left; next.place++) {
            *block = model;
            block->source = source;
            block->shape.width = (uint16_t)width;
            block->shape.height = (uint16_t)rect_height(first);
            block++->cost = width * rect_height(first);
            *origin++ = next;
            source += width * size;
            left -= width;
            width = min_u32(left, 1U << x_shift);
        }
    }
    run->count = (uint32_t)(block - run->blocks);
}

/* Takes memory for rows, puts the carried ones back, and carries those from `keep` on. */
static plane_rows take_rows(const planner *p, rect area, uint32_t slot, uint32_t keep,
                            uint32_t most_kept) {
    plane_rows rows = {NULL, area, p->element};
    rows.data = queue_take(p->q, rows_bytes(&rows, rect_height(area)));
    if (rows.data && p->carries) {
        rows_restore(p->q, &p->strip->before, &p->carries[slot], &rows);
        rows_carry(p->q, &p->strip->after, &rows, keep, most_kept, &p->carries[slot]);
    }
    return rows;
}

/* An LL band between two levels of a whole tile comes from the run's memory for those, while it
 * lasts. */
static plane_rows take_low_band(const planner *p, rect area, uint32_t slot, uint32_t keep,
                                uint32_t most_kept) {
    const plane_rows rows = {p->low_bands->data, area, p->element};
    const uint64_t size = round_up(rows_bytes(&rows, rect_height(area)), BAND_ALIGNMENT);
    if (!size || size > p->low_bands->size)
        return take_rows(p, area, slot, keep, most_kept);
    *p->low_bands = (spare_memory){rows.data + size, p->low_bands->size - size};
    return rows;
}

static uint32_t whole_blocks_end(rect extent, uint32_t block_shift, uint32_t row) {
    return row == extent.y1 ? row : max_u32(row >> block_shift << block_shift, extent.y0);
}

/* Gives where the band's new rows go. */
static void *plan_band(const planner *p, uint32_t resolution, band_orientation orientation,
                       progress rows) {
    const rect extent = partition_band(&p->tile->partition, p->component, resolution, orientation);
    const uint32_t shift = p->tile->partition.components[p->component][resolution].block_y_shift;
    const rect ready = rows_of(extent, whole_blocks_end(extent, shift, rows.before),
                               whole_blocks_end(extent, shift, rows.after));
    plane_rows held = {NULL, extent, p->element};
    if (p->carries)
        held =
            take_rows(p, rows_of(extent, ready.y0, rows.after), band_index(resolution, orientation),
                      ready.y1, min_u32(1U << shift, rect_height(extent)));
    else
        held.data = p->buffer + window_band_offset(&p->layout, resolution, orientation) *
                                    any_element_size(p->element);
    if (!held.data)
        return NULL;
    list_blocks(p, resolution, orientation, &held, ready);
    return rows_at(&held, extent.x0, rows.before);
}

static uint32_t back_by(rect extent, uint32_t row, uint32_t rows) {
    return row - min_u32(rows, row - extent.y0);
}

/* A level can transform the rows that have all their neighbours. */
static progress transformed(rect extent, progress arrived, uint32_t reach) {
    const progress done = {
        arrived.before == extent.y1 ? extent.y1 : back_by(extent, arrived.before, reach),
        arrived.after == extent.y1 ? extent.y1 : back_by(extent, arrived.after, reach)};
    return done;
}

static progress progress_of(rect band) { return (progress){band.y0, band.y1}; }

static rect extent_of(const planner *p, uint32_t resolution) {
    return p->tile->partition.components[p->component][resolution].extent;
}

/* The rows of a resolution that its level reads, and those that it writes. */
static level_job level_for(const planner *p, uint32_t resolution, progress arrived) {
    const rect extent = extent_of(p, resolution);
    const uint32_t reach = wavelet_reach(p->element);
    const progress done = transformed(extent, arrived, reach);
    return (level_job){.samples =
                           rows_of(extent, back_by(extent, done.before, reach), arrived.after),
                       .bands = rows_of(extent, done.before, done.after),
                       .level = (uint8_t)(p->levels - resolution + 1),
                       .components = 1,
                       .element = (uint8_t)p->element};
}

static void add_level(const planner *p, const level_job *job) {
    if (!rect_is_empty(job->bands) && !list_push(&p->strip->levels, *job))
        queue_fail_memory(p->q);
}

/* Fills in the component's bands in the outermost level, and lists the levels below it. */
static void plan_levels(const planner *p, level_job *outermost, uint32_t slot) {
    const uint32_t reach = wavelet_reach(p->element);
    level_job own, *job = outermost;
    for (uint32_t r = p->levels; r > 0; r--) {
        void **bands = job->component[job == outermost ? slot : 0].band;
        for (band_orientation o = BAND_HL; o <= BAND_HH; o++)
            bands[o] = plan_band(p, r, o, progress_of(rect_band(job->bands, o)));
        const rect low = rect_band(job->bands, BAND_LL);
        level_job next = level_for(p, r - 1, progress_of(low));
        if (r == 1) {
            bands[BAND_LL] = plan_band(p, 0, BAND_LL, progress_of(low));
        } else {
            const plane_rows rows =
                take_low_band(p, next.samples, 3 * p->levels + r - 1,
                              back_by(extent_of(p, r - 1), next.bands.y1, reach), 2 * reach);
            next.component[0].plane = rows.data;
            bands[BAND_LL] = rows.data ? rows_at(&rows, low.x0, low.y0) : NULL;
        }
        if (job != outermost)
            add_level(p, job);
        own = next;
        job = &own;
    }
}

static bool enter_component(planner *p, uint32_t component) {
    const image_size *size = &p->parameters->file.size;
    p->component = component;
    if (p->strip->carries) {
        carried_rows **own =
            &p->strip
                 ->carries[(size_t)(p->tile->index % size->tiles_across) * size->component_count +
                           component];
        if (!*own)
            *own = queue_take_lasting_host(p->q, (4 * p->levels + 1) * sizeof(carried_rows));
        return (p->carries = *own) != NULL;
    }
    const rect extent = extent_of(p, p->levels);
    window_init(&p->layout, extent, extent, p->levels, 0);
    p->buffer = queue_take(p->q, window_elements(&p->layout) * any_element_size(p->element));
    return p->buffer != NULL;
}

static pixel_port port_of(const planner *p, uint32_t first, uint32_t count, rect area) {
    pixel_port port = {.fault = p->strip->fault};
    for (uint32_t i = 0; i < count; i++)
        port.channels[i] = buffer_at(&p->strip->inputs[first + i], area.x0, area.y0);
    return port;
}

static void plan_without_levels(planner *p, uint32_t first, uint32_t count, rect area) {
    pixel_job job = {.port = port_of(p, first, count, area),
                     .width = rect_width(area),
                     .height = rect_height(area),
                     .components = (uint8_t)count,
                     .element = (uint8_t)p->element};
    for (uint32_t i = 0; i < count && enter_component(p, first + i); i++)
        job.planes[i] = plan_band(p, 0, BAND_LL, progress_of(area));
    if (!list_push(&p->strip->loads, job))
        queue_fail_memory(p->q);
}

/* Five levels' gain takes three bits more than the samples have, and the RCT one more again. */
static element_type element_for(const encode_parameters *parameters, uint32_t first,
                                uint32_t count) {
    if (!parameters->file.coding.components[first].style->is_reversible)
        return ELEMENT_FLOAT;
    if (is_wide_component(&parameters->file.size.components[first]))
        return ELEMENT_INT64;
    const uint32_t range = parameters->file.size.components[first].bits + (count > 1 ? 1U : 0U);
    return range <= DEEPEST_NARROW_RANGE ? ELEMENT_INT16 : ELEMENT_INT32;
}

static void plan_components(planner *p, uint32_t first, uint32_t count) {
    const rect tile = p->tile->partition.area;
    const rect rows = rect_intersect(tile, rows_of(tile, p->strip->y0, p->strip->y1));
    const rect area = component_area(&p->parameters->file.size, rows, first);
    p->component = first;
    p->element = element_for(p->parameters, first, count);
    if (rect_is_empty(area))
        return;
    if (!p->levels) {
        plan_without_levels(p, first, count, area);
        return;
    }
    level_job job = level_for(p, p->levels, progress_of(area));
    job.port = port_of(p, first, count, job.samples);
    job.components = (uint8_t)count;
    job.has_port = true;
    for (uint32_t i = 0; i < count && enter_component(p, first + i); i++)
        plan_levels(p, &job, i);
    add_level(p, &job);
}

/* Each level's band has a quarter of the samples of the one before. */
static spare_memory take_low_bands(queue *q, const encode_strip *strip, uint32_t levels) {
    const encode_parameters *parameters = &strip->job->parameters;
    if (levels < 2 || strip->carries)
        return (spare_memory){0};
    uint64_t bytes = 0;
    for (uint32_t c = 0; c < parameters->file.size.component_count; c++) {
        const uint32_t count = c < 3 && parameters->file.coding.uses_colour_transform ? 3 : 1;
        bytes += rect_area(strip->inputs[c].area) / 3 *
                 any_element_size(element_for(parameters, count > 1 ? 0 : c, count));
    }
    uint8_t *data = queue_take(q, bytes);
    return (spare_memory){data, data ? bytes : 0};
}

void plan_strip(queue *q, encode_strip *strip) {
    const encode_parameters *parameters = &strip->job->parameters;
    const image_size *size = &parameters->file.size;
    const tile_group *group = &strip->file->group;
    const uint32_t top = (strip->y0 - size->tile_y0) / size->tile_height;
    const uint32_t bottom = (strip->y1 - 1 - size->tile_y0) / size->tile_height;
    const coded_tile *first = &group->tiles[top * size->tiles_across - group->tiles[0].index];
    const coded_tile *last = first + (size_t)(bottom - top + 1) * size->tiles_across - 1;
    if (!run_reserve(q, strip->run, last->first_block + last->block_count - first->first_block))
        return;
    const uint32_t levels = parameters->file.coding.components[0].style->levels;
    spare_memory low_bands = strip->run->low_bands = take_low_bands(q, strip, levels);
    planner p = {q, strip, parameters, .levels = levels, .low_bands = &low_bands};
    for (p.tile = first; p.tile <= last; p.tile++)
        for (uint32_t c = 0, count; c < size->component_count; c += count) {
            count = !c && parameters->file.coding.uses_colour_transform ? 3 : 1;
            plan_components(&p, c, count);
        }
}
