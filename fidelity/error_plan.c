/* The 9/7 and the ICT are linear, so the decoded image's errors are the inverse transform of the
 * coefficients' errors. Each coefficient is replaced by its error, scaled to the repair's units,
 * and the decoder's own stages then leave the samples' errors as an image of 16 bits.
 *
 * Rows inside a tile are transformed with enough margin to give the bits that the whole tile would,
 * so nothing is carried from one range of rows to the next. */
#include "fidelity/error_plan.h"

#include <math.h>

#include "decoder/stages.h"
#include "device/split.h"
#include "encoder/stages.h"

enum { WAVELET_REACH = 4 };

double error_limit_of(const encode_parameters *parameters, uint32_t bits) {
    /* The repair rounds each change to its units. A float's last bit is 2^-24 of the range, and
     * the two transforms are allowed 16 of those. A draft that is further out fails its check. */
    const double repair_share = 1 - 4.0 / ERROR_LIMIT, float_error = ldexp(1, (int32_t)bits - 20);
    return (parameters->max_error + 0.5) * repair_share - float_error;
}

static uint32_t levels_of(const encode_parameters *parameters) {
    return parameters->file.coding.components[0].style->levels;
}

static rect with_margin(rect area, uint64_t rows, rect within) {
    area.y0 -= (uint32_t)min_u64(area.y0 - within.y0, rows);
    area.y1 += (uint32_t)min_u64(within.y1 - area.y1, rows);
    return area;
}

/* The rows of tiles that an area touches. */
static rect tile_rows_of(const image_size *size, rect area) {
    const uint32_t top = (area.y0 - size->tile_y0) / size->tile_height;
    const uint32_t bottom = (area.y1 - 1 - size->tile_y0) / size->tile_height;
    area.y0 = tile_area(size, top * size->tiles_across).y0;
    area.y1 = tile_area(size, bottom * size->tiles_across).y1;
    return area;
}

/* Each level of each transform reaches four of its own rows, and may round outwards by one. */
rect rows_to_read(const encode_parameters *parameters, rect area) {
    const image_size *size = &parameters->file.size;
    uint32_t step = 1;
    for (uint32_t c = 0; c < size->component_count; c++)
        step = max_u32(step, size->components[c].y_step);
    const uint64_t rows = REPAIR_REACH + (2ULL * (WAVELET_REACH + 1) << levels_of(parameters));
    return with_margin(area, rows * step, tile_rows_of(size, area));
}

typedef struct { /* one component of a tile, or the three of a colour transform */
    queue *q;
    error_plan *plan;
    const error_rows *rows;
    uint32_t first, count, levels;
    float error_scale;
    window view;                   /* of the synthesis */
    rect analysed[MAX_LEVELS + 1]; /* by resolution: what the analysis turns into bands */
    repair_task repair;
} planner;

#define ADD(p, list, item)                                                                         \
    do {                                                                                           \
        if (!list_push(&(p)->plan->list, item))                                                    \
            queue_fail_memory((p)->q);                                                             \
    } while (0)

/* A level gives the bands that the synthesis reads, and all that the level below it does. */
static void find_analysed(planner *p) {
    for (uint32_t r = 1; r <= p->levels; r++) {
        const rect extent = rect_reduce(p->repair.extent, p->levels - r);
        rect *own = &p->analysed[r];
        *own = p->view.support[r];
        if (r == 1 || rect_is_empty(p->analysed[r - 1]))
            continue;
        const rect below = with_margin(p->analysed[r - 1], WAVELET_REACH, rect_reduce(extent, 1));
        own->y0 = min_u32(own->y0, max_u32(2 * below.y0 - (below.y0 > 0), extent.y0));
        own->y1 = max_u32(own->y1, (uint32_t)min_u64(2ULL * below.y1, extent.y1));
    }
}

static float *take_floats(const planner *p, rect area) {
    return queue_take(p->q, rect_area(area) * sizeof(float));
}

static size_t place_in(const error_planes *planes, uint32_t x, uint32_t y) {
    return (size_t)(y - planes->area.y0) * rect_width(planes->area) + (x - planes->area.x0);
}

static pixel_port source_port(const planner *p, rect area) {
    pixel_port port = {0};
    for (uint32_t i = 0; i < p->count; i++)
        port.channels[i] = buffer_at(&p->rows->source[p->first + i], area.x0, area.y0);
    return port;
}

static pixel_port error_port(const planner *p) {
    pixel_port port = {0};
    const int64_t size = sizeof(int16_t);
    for (uint32_t i = 0; i < p->count; i++)
        port.channels[i] = (pixel_channel){.data = (uint8_t *)p->repair.errors[i],
                                           .x_stride = size,
                                           .y_stride = size * p->repair.pitch,
                                           .type = GPUJ2K_S16,
                                           .bits = 16,
                                           .is_signed = true};
    return port;
}

/* `band` holds the rows from `y0` on. Gives the first of those that the synthesis reads. */
static float *plan_rounding(planner *p, uint32_t slot, uint32_t resolution,
                            band_orientation orientation, float *band, uint32_t y0) {
    const rect area = window_band(&p->view, resolution, orientation);
    rounding_task task =
        rounding_of_band(p->rows->parameters, p->first + slot, resolution, orientation);
    const bool is_repaired = resolution && resolution == p->levels;
    if (is_repaired)
        p->repair.steps[slot][orientation] = (int32_t)fminf(task.step * p->error_scale, INT16_MAX);
    if (!band || rect_is_empty(area))
        return band;
    task.width = task.pitch = rect_width(area);
    task.height = rect_height(area);
    task.values = band + (size_t)(area.y0 - y0) * task.pitch;
    task.error_scale = p->error_scale;
    if (is_repaired) {
        const error_planes *planes = &p->rows->planes[p->first + slot];
        task.indices = planes->indices + place_in(planes, 2 * area.x0 + orientation % 2,
                                                  2 * area.y0 + orientation / 2);
        task.index_pitch = p->repair.pitch;
    }
    ADD(p, roundings, task);
    return task.values;
}

/* Both transforms' jobs for one level, which are those of the outermost if it has a port. The
 * synthesis puts a resolution's errors where the analysis had its samples. */
static void plan_level(planner *p, uint32_t slot, uint32_t r, level_job *analysis,
                       level_job *synthesis) {
    const uint32_t own = analysis->has_port ? slot : 0;
    analysis->bands = p->analysed[r];
    synthesis->bands = p->view.support[r];
    synthesis->samples = p->view.samples[r];
    analysis->level = synthesis->level = (uint8_t)(p->levels - r + 1);
    for (band_orientation o = BAND_LL; o <= BAND_HH; o++) {
        const rect area = rect_band(p->analysed[r], o);
        float *band = analysis->component[own].band[o] = take_floats(p, area);
        synthesis->component[own].band[o] =
            o == BAND_LL && r > 1 ? band
                                  : plan_rounding(p, slot, o == BAND_LL ? 0 : r, o, band, area.y0);
    }
}

static void plan_levels(planner *p) {
    const level_job outermost = {
        .components = (uint8_t)p->count, .element = ELEMENT_FLOAT, .has_port = true};
    level_job analysis = outermost, synthesis = outermost;
    analysis.samples = with_margin(p->analysed[p->levels], WAVELET_REACH, p->repair.extent);
    analysis.port = source_port(p, analysis.samples);
    synthesis.port = error_port(p);
    for (uint32_t slot = 0; slot < p->count; slot++) {
        plan_level(p, slot, p->levels, &analysis, &synthesis);
        void *low = analysis.component[slot].band[BAND_LL];
        for (uint32_t r = p->levels - 1; r > 0 && !rect_is_empty(p->analysed[r]); r--) {
            level_job down = {.components = 1, .element = ELEMENT_FLOAT};
            down.component[0].plane = low;
            level_job up = down;
            down.samples = rect_band(p->analysed[r + 1], BAND_LL);
            plan_level(p, slot, r, &down, &up);
            low = down.component[0].band[BAND_LL];
            ADD(p, analyses, down);
            ADD(p, syntheses, up);
        }
    }
    ADD(p, analyses, analysis);
    ADD(p, syntheses, synthesis);
}

static void plan_without_levels(planner *p) {
    const rect area = p->repair.area;
    pixel_job job = {.port = source_port(p, area),
                     .width = rect_width(area),
                     .height = rect_height(area),
                     .components = (uint8_t)p->count,
                     .element = ELEMENT_FLOAT};
    for (uint32_t slot = 0; slot < p->count; slot++)
        job.planes[slot] = plan_rounding(p, slot, 0, BAND_LL, take_floats(p, area), area.y0);
    ADD(p, loads, job);
    job.port = error_port(p);
    ADD(p, stores, job);
}

static void plan_components(planner *p, rect tile) {
    const encode_parameters *parameters = p->rows->parameters;
    const image_size *size = &parameters->file.size;
    repair_task *repair = &p->repair;
    *repair = (repair_task){.pitch = rect_width(p->rows->planes[p->first].area),
                            .extent = component_area(size, tile, p->first),
                            .checked =
                                component_area(size, rect_intersect(tile, p->rows->area), p->first),
                            .components = p->count,
                            .has_failed = p->rows->has_failed};
    if (rect_is_empty(repair->checked))
        return;
    repair->area = with_margin(repair->checked, REPAIR_REACH, repair->extent);
    for (uint32_t i = 0; i < p->count; i++) {
        const error_planes *planes = &p->rows->planes[p->first + i];
        const size_t corner = place_in(planes, repair->area.x0, repair->area.y0);
        repair->errors[i] = planes->errors + corner;
        repair->indices[i] = planes->indices + corner;
        repair->changes[i] = planes->changes + corner;
    }
    p->error_scale =
        (float)(ERROR_LIMIT / error_limit_of(parameters, size->components[p->first].bits));
    window_init(&p->view, repair->extent, repair->area, p->levels, WAVELET_REACH);
    find_analysed(p);
    (p->levels ? plan_levels : plan_without_levels)(p);
    ADD(p, repairs, *repair);
}

static void take_planes(queue *q, error_rows *rows) {
    const image_size *size = &rows->parameters->file.size;
    rows->planes = queue_take_host(q, size->component_count * sizeof(error_planes));
    for (uint32_t c = 0; rows->planes && c < size->component_count; c++) {
        const rect tiles = component_area(size, tile_rows_of(size, rows->area), c);
        const rect area =
            with_margin(component_area(size, rows->area, c), REPAIR_REACH + WAVELET_REACH, tiles);
        const uint64_t samples = rect_area(area);
        rows->planes[c] =
            rows->parameters->is_exact[c] || !samples
                ? (error_planes){0}
                : (error_planes){area, queue_take(q, samples * sizeof(int16_t)),
                                 queue_take(q, samples), queue_take_cleared(q, samples)};
    }
}

void plan_errors(queue *q, error_plan *plan, error_rows *rows) {
    const encode_parameters *parameters = rows->parameters;
    const image_size *size = &parameters->file.size;
    const uint32_t top = (rows->area.y0 - size->tile_y0) / size->tile_height;
    const uint32_t bottom = (rows->area.y1 - 1 - size->tile_y0) / size->tile_height;
    planner p = {q, plan, rows, .levels = levels_of(parameters)};
    take_planes(q, rows);
    for (uint32_t tile = top * size->tiles_across;
         tile < (bottom + 1) * size->tiles_across && !queue_failed(q); tile++)
        for (p.first = 0; p.first < size->component_count; p.first += p.count) {
            p.count = is_colour_component(parameters, p.first) ? COLOURS : 1;
            if (!parameters->is_exact[p.first])
                plan_components(&p, tile_area(size, tile));
        }
}

#define RUN_AND_FREE(q, stage, list)                                                               \
    do {                                                                                           \
        if ((list)->count && !queue_failed(q))                                                     \
            (stage)(q, (list)->items, (list)->count);                                              \
        list_free(list);                                                                           \
    } while (0)

void run_error_plan(queue *q, error_plan *plan) {
    RUN_AND_FREE(q, encode_stages_of(q)->load, &plan->loads);
    RUN_AND_FREE(q, encode_stages_of(q)->analyse, &plan->analyses);
    RUN_AND_FREE(q, STAGE_FOR(q, round_values), &plan->roundings);
    RUN_AND_FREE(q, decode_stages_of(q)->synthesise, &plan->syntheses);
    RUN_AND_FREE(q, decode_stages_of(q)->store, &plan->stores);
    RUN_AND_FREE(q, STAGE_FOR(q, repair_errors), &plan->repairs);
}
