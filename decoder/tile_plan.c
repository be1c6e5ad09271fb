/* Planning a tile, on the host. No sample is touched here: the result is lists of work for the
 * stages.
 *
 * A strip seldom needs all of a tile. Its *window* on a tile-component is a rectangle of
 * samples, with each band cropped to the coefficients that the wavelet needs for them. The plan
 * goes over the windows twice. read_windows is Tier-2: it reads the headers of the packets that
 * the windows touch, and adds up what the lists and buffers will take, so that each can be one
 * allocation. plan_windows then lists every code-block for Tier-1 and every wavelet level.
 *
 * A window's coefficients lie in the band layout. After all windows come the results of their
 * levels, each the next level's LL band, whose memory Tier-1 may borrow. The outermost level has no
 * such buffer. It ends in a *port* (model/work.h), which undoes the colour transform and the level
 * shift as it writes the samples to their target. The detail bands of the 9/7's outer levels are
 * *narrow* if they can be: they keep their place in the layout, but as int16 elements
 * (decoder/block_list.h).
 *
 * Where strips cut through a tile, a row of code-blocks may reach below the strip's end. It is
 * decoded whole all the same, and the rest is *carried* to the next strip, so that no block is
 * decoded twice. Each band then has a buffer of its own, because it holds those extra rows. */
#include "decoder/tile_plan.h"

#include "decoder/codewords.h"
#include "dwt/stages.h"

enum {
    BUFFER_ALIGNMENT = 256,
    /* The windows of two strips overlap in each band by less than this, at any level. */
    OVERLAP_ROWS = 12,
    /* Deeper samples, with the bits that the 5/3 adds to them, could outgrow int16. */
    DEEPEST_NARROW_SAMPLE = 12
};

typedef struct { /* upper bounds on what the windows will take */
    uint64_t blocks, levels, stores, layout_bytes, low_band_bytes;
} window_needs;

typedef struct { /* components that reach their pixels together: one, or a colour triple */
    uint32_t first, count, element;
    uint32_t narrow_levels; /* from the outermost on */
    rect area;
    bool needs_every_layer;
} component_group;

static bool fits_16_bits(const tile_partition *tile, uint32_t component) {
    const component_coding *coding = &tile->coding->components[component];
    bool fits = tile->size->components[component].bits <= DEEPEST_NARROW_SAMPLE;
    for (uint32_t band = 0; band < coding->steps->count; band++)
        fits &= band_planes(coding, coding->steps->steps[band]) < 16;
    return fits;
}

/* An HT block may fill every plane that its band declares, as OpenJPH's of 28 bits do. */
static bool needs_64_bits(const tile_partition *tile, uint32_t component) {
    const component_coding *coding = &tile->coding->components[component];
    const component_coding unraised = {.steps = coding->steps};
    bool needs = is_wide_component(&tile->size->components[component]);
    for (uint32_t band = 0; (coding->style->block_style & STYLE_HT) && band < coding->steps->count;
         band++)
        needs |= band_planes(&unraised, coding->steps->steps[band]) > MAX_MAGNITUDE_PLANES;
    return needs;
}

static element_type element_of(const tile_partition *tile, uint32_t component) {
    if (!tile->coding->components[component].style->is_reversible)
        return ELEMENT_FLOAT;
    return fits_16_bits(tile, component)    ? ELEMENT_INT16
           : needs_64_bits(tile, component) ? ELEMENT_INT64
                                            : ELEMENT_INT32;
}

static uint32_t levels_left(const image_strip *strip, const tile_reader *tile, uint32_t component) {
    return tile->headers.coding.components[component].style->levels - strip->job->request.reduce;
}

static uint32_t count_narrow_levels(const image_strip *strip, const tile_reader *tile,
                                    uint32_t component) {
    if (strip->job->request.reduce > tile->headers.coding.components[component].style->levels)
        return 0; /* for check_group to refuse */
    const uint32_t levels = levels_left(strip, tile, component);
    for (uint32_t r = levels; r > 0; r--)
        for (uint32_t o = BAND_HL; o <= BAND_HH; o++)
            if (!band_fits_half_steps(&(band_region){tile, component, r, o, {0}}))
                return levels - r;
    return levels;
}

static bool is_coded_like_previous(const tile_reader *tile, uint32_t component) {
    const component_coding *own = &tile->headers.coding.components[component], *previous = own - 1;
    return own->style == previous->style && own->steps == previous->steps &&
           own->roi_shift == previous->roi_shift;
}

static component_group group_at(const queue *q, const image_strip *strip, const tile_reader *tile,
                                uint32_t first) {
    const bool is_triple = !first && tile->headers.coding.uses_colour_transform &&
                           !strip->job->request.keeps_colour_transform;
    component_group group = {.first = first, .count = is_triple ? 3 : 1, .element = ELEMENT_INT16};
    for (uint32_t c = first; c < first + group.count && rect_is_empty(group.area); c++)
        group.area = target_in_tile(strip, tile->index, c);
    for (uint32_t c = first; c < first + group.count && !rect_is_empty(group.area); c++) {
        group.element = max_u32(group.element, element_of(&tile->partition, c));
        group.needs_every_layer |= request_needs_exactly(&strip->job->request, c);
    }
    /* The plain C version keeps floats, so that comparing with it checks the narrow bands. */
    const bool is_plain = q->backend == GPUJ2K_CPU && q->cpu_level == GPUJ2K_CPU_PLAIN;
    if (group.element == ELEMENT_FLOAT && !is_plain) {
        group.narrow_levels = MAX_LEVELS;
        for (uint32_t c = first; c < first + group.count; c++)
            if (c == first || !is_coded_like_previous(tile, c))
                group.narrow_levels =
                    min_u32(group.narrow_levels, count_narrow_levels(strip, tile, c));
    }
    return group;
}

static bool check_group(const image_strip *strip, const tile_reader *tile,
                        const component_group *group, diagnosis *why) {
    for (uint32_t c = group->first; c < group->first + group->count; c++) {
        const component_style *style = tile->headers.coding.components[c].style;
        if (strip->job->request.reduce > style->levels)
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "cannot reduce %u times: component %u of tile %u has %u wavelet levels",
                        strip->job->request.reduce, c, tile->index, style->levels);
        if (!style->is_reversible && is_wide_component(&tile->partition.size->components[c]))
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "component %u has more than %d bits, which only the 5/3 wavelet can decode",
                        c, MAX_ORDINARY_BITS);
        if (style->is_reversible == (group->element == ELEMENT_FLOAT))
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "the colour transform joins components with different wavelets");
    }
    return true;
}

static void open_window(window *out, const image_strip *strip, const tile_reader *tile,
                        const component_group *group, uint32_t component) {
    const uint32_t levels = levels_left(strip, tile, component);
    window_init(out, tile->partition.components[component][levels].extent, group->area, levels,
                wavelet_reach(group->element));
}

/* The colour transform joins the outermost level if the three components have that in common. */
static bool ends_in_port(const image_strip *strip, const tile_reader *tile,
                         const component_group *group) {
    bool all_have_levels = true;
    for (uint32_t c = group->first; c < group->first + group->count; c++)
        all_have_levels &= levels_left(strip, tile, c) > 0;
    return all_have_levels;
}

static uint64_t bytes_of_elements(uint64_t elements, uint32_t element) {
    return min_u64(elements, UINT64_MAX >> 16) * any_element_size(element);
}

static uint64_t plane_bytes(rect area, uint32_t element) {
    return round_up(bytes_of_elements(rect_area(area), element), BUFFER_ALIGNMENT);
}

static uint64_t layout_bytes(const window *view, const component_group *group) {
    const uint64_t wide = view->start[view->levels + 1 - group->narrow_levels];
    return round_up(bytes_of_elements(wide, group->element) +
                        bytes_of_elements(window_elements(view) - wide, ELEMENT_INT16),
                    BUFFER_ALIGNMENT);
}

/* Only a tile in the strip's own row carries; an upsampled channel may look into the row above. */
static tile_carry *carry_of(const image_strip *strip, const tile_reader *tile) {
    const rect area = tile->partition.area;
    const bool carries = strip->carries && area.y0 <= strip->area.y0 && strip->area.y0 < area.y1;
    return carries ? &strip->carries[tile->index % tile->partition.size->tiles_across] : NULL;
}

static void read_window(const image_strip *strip, tile_reader *tile, const component_group *group,
                        uint32_t component, window_needs *needs, diagnosis *why) {
    window view;
    open_window(&view, strip, tile, group, component);
    const uint32_t layers = group->needs_every_layer ? MAX_LAYERS : strip->job->request.layers;
    needs->levels += view.levels;
    if (!carry_of(strip, tile))
        needs->layout_bytes += layout_bytes(&view, group);
    for (uint32_t r = 0; r <= view.levels; r++) {
        if (r && (r < view.levels || !ends_in_port(strip, tile, group)))
            needs->low_band_bytes += plane_bytes(view.samples[r], group->element);
        rect read = {0}; /* the bands of a resolution mostly lie in the same precincts */
        for (uint32_t o = first_orientation(r); o <= last_orientation(r); o++) {
            const band_region band = {tile, component, r, o, window_band(&view, r, o)};
            const rect precincts = band_region_precincts(&band);
            needs->blocks += rect_area(band_region_blocks(&band));
            if (failed(why) || !rect_equals(precincts, read))
                read_band_packets(tile, &band, layers, why);
            read = precincts;
        }
    }
}

/* Tier-2. Missing or damaged data leaves the needs complete. */
static window_needs read_windows(const queue *q, const image_strip *strip, tile_reader *tile,
                                 diagnosis *why) {
    window_needs needs = {0};
    diagnosis data = {0};
    for (uint32_t first = 0; first < tile->partition.size->component_count;) {
        const component_group group = group_at(q, strip, tile, first);
        first += group.count;
        if (rect_is_empty(group.area))
            continue;
        if (!check_group(strip, tile, &group, why))
            return needs;
        needs.stores++;
        for (uint32_t c = group.first; c < first; c++)
            read_window(strip, tile, &group, c, &needs, &data);
    }
    diagnosis_merge(why, &data);
    return needs;
}

typedef struct {
    queue *q;
    tile_plan *plan;
    const tile_reader *tile;
    tile_carry *carry;
    component_group group;
    uint8_t *memory, *low_bands; /* what is left of each */
} planner;

static uint8_t *take_buffer(uint8_t **memory, uint64_t bytes) {
    uint8_t *buffer = *memory;
    *memory += bytes;
    return buffer;
}

static void list_blocks(planner *p, const band_region *band, const plane_rows *target) {
    const image_strip *strip = p->plan->strip;
    const block_options options = {.layers = strip->job->request.layers, .fault = strip->fault};
    diagnosis why;
    diagnosis_clear(&why);
    list_band_blocks(&p->plan->blocks, band, target, &options, &why);
    if (p->group.needs_every_layer)
        check_band_has_every_layer(band, options.layers, &why);
    if (strip->job->request.accepts_partial)
        diagnosis_accept_partial(&why);
    diagnosis_merge(&p->plan->why, &why);
}

static carried_rows *carried_band(planner *p, const band_region *band) {
    tile_carry *carry = p->carry;
    if (!carry->components)
        carry->components = queue_take_lasting_host(p->q, p->tile->partition.size->component_count *
                                                              sizeof(void *));
    if (!carry->components)
        return NULL;
    carried_rows **bands = &carry->components[band->component];
    const uint32_t levels = levels_left(p->plan->strip, p->tile, band->component);
    if (!*bands)
        *bands = queue_take_lasting_host(p->q, (3 * levels + 1) * sizeof(carried_rows));
    return *bands ? &(*bands)[band_index(band->resolution, band->orientation)] : NULL;
}

/* A strip decodes whole rows of blocks, and leaves the next strip the rows that it will need. */
static uint8_t *plan_carried_band(planner *p, band_region band, uint32_t element) {
    carried_rows *carried = carried_band(p, &band);
    const rect wanted = band.area;
    if (!carried || rect_is_empty(wanted))
        return p->memory;
    plane_rows rows = {carried->data, {wanted.x0, carried->y0, wanted.x1, carried->y1}, element};
    const bool continues = carried->y0 <= wanted.y0 && wanted.y0 < carried->y1;
    if (continues && wanted.y1 <= carried->y1)
        return rows_at(&rows, wanted.x0, wanted.y0);
    const uint32_t block_rows = 1U << band_grid(&band)->block_y_shift;
    const rect extent =
        partition_band(&p->tile->partition, band.component, band.resolution, band.orientation);
    band.area.y1 = (uint32_t)min_u64(round_up(wanted.y1, block_rows), extent.y1);
    rows.area = band.area;
    rows.data = queue_take(p->q, rows_bytes(&rows, rect_height(rows.area)));
    if (!rows.data)
        return NULL;
    if (continues) {
        rows_restore(p->q, &p->plan->before_blocks, carried, &rows);
        band.area.y0 = carried->y1;
    }
    list_blocks(p, &band, &rows);
    rows_carry(p->q, &p->plan->after_blocks, &rows, wanted.y1 - min_u32(wanted.y1, OVERLAP_ROWS),
               min_u32(block_rows + OVERLAP_ROWS, rect_height(extent)), carried);
    return rows.data;
}

/* `memory` is where the band lies in the band layout, and moves on to the next band. */
SHARED_INLINE uint8_t *plan_band(planner *p, const band_region *band, uint32_t element,
                                 uint8_t **memory) {
    if (p->carry)
        return plan_carried_band(p, *band, element);
    const plane_rows rows = {take_buffer(memory, bytes_of_elements(rect_area(band->area), element)),
                             band->area, element};
    list_blocks(p, band, &rows);
    return rows.data;
}

/* Gives the component's samples, or with `outermost` leaves that level's bands there instead. */
static void *plan_window(planner *p, uint32_t component, level_job *outermost) {
    static const level_job inner_level = {.components = 1};
    window view;
    open_window(&view, p->plan->strip, p->tile, &p->group, component);
    uint8_t *buffer = p->carry ? NULL : take_buffer(&p->memory, layout_bytes(&view, &p->group));
    void *low = plan_band(p, &(band_region){p->tile, component, 0, BAND_LL, view.support[0]},
                          p->group.element, &buffer);
    for (uint32_t r = 1; r <= view.levels; r++) {
        const bool has_port = outermost && r == view.levels;
        const bool is_narrow = r + p->group.narrow_levels > view.levels;
        level_job *job = has_port ? outermost : &p->plan->levels[p->plan->level_count];
        const uint32_t slot = has_port ? component - p->group.first : 0;
        if (!has_port)
            *job = inner_level;
        job->samples = view.samples[r];
        job->bands = view.support[r];
        job->level = (uint8_t)(view.levels - r + 1);
        job->element = (uint8_t)p->group.element;
        job->component[slot].band[BAND_LL] = low;
        job->has_narrow_details = is_narrow;
        for (band_orientation o = BAND_HL; o <= BAND_HH; o++) {
            const band_region band = {p->tile, component, r, o, window_band(&view, r, o)};
            job->component[slot].band[o] =
                plan_band(p, &band, is_narrow ? ELEMENT_INT16 : p->group.element, &buffer);
            if (is_narrow)
                job->component[slot].unit[o - BAND_HL] = band_half_step(&band);
        }
        if (has_port)
            return NULL;
        low = job->component[0].plane =
            take_buffer(&p->low_bands, plane_bytes(job->samples, p->group.element));
        p->plan->level_count += !rect_is_empty(job->samples);
    }
    return low;
}

static pixel_port port_of(const planner *p) {
    pixel_port port = {0};
    for (uint32_t i = 0; i < p->group.count; i++) {
        const channel_buffer *target = &p->plan->strip->targets[p->group.first + i];
        const component_size *size = &p->tile->partition.size->components[p->group.first + i];
        port.channels[i] =
            target->channel.data
                ? buffer_at(target, p->group.area.x0, p->group.area.y0)
                : (pixel_channel){NULL, 4, 4, GPUJ2K_S32, size->bits, size->is_signed};
    }
    return port;
}

static void plan_group(planner *p) {
    const component_group *group = &p->group;
    tile_plan *plan = p->plan;
    plan->has_wide_elements |= group->element == ELEMENT_INT64;
    if (ends_in_port(plan->strip, p->tile, group)) {
        level_job job = {.port = port_of(p), .components = (uint8_t)group->count, .has_port = true};
        for (uint32_t i = 0; i < group->count; i++)
            plan_window(p, group->first + i, &job);
        plan->levels[plan->level_count++] = job;
        return;
    }
    pixel_job job = {.port = port_of(p),
                     .width = rect_width(group->area),
                     .height = rect_height(group->area),
                     .components = (uint8_t)group->count,
                     .element = (uint8_t)group->element};
    for (uint32_t i = 0; i < group->count; i++)
        job.planes[i] = plan_window(p, group->first + i, NULL);
    plan->stores[plan->store_count++] = job;
}

static bool take_lists(queue *q, tile_plan *plan, const window_needs *needs) {
    plan->blocks.blocks = queue_take_host(q, needs->blocks * sizeof(decode_block) +
                                                 needs->levels * sizeof(level_job) +
                                                 needs->stores * sizeof(pixel_job));
    if (!plan->blocks.blocks)
        return false;
    plan->blocks.capacity = (uint32_t)needs->blocks;
    plan->levels = (level_job *)(plan->blocks.blocks + needs->blocks);
    plan->stores = (pixel_job *)(plan->levels + needs->levels);
    return plan->blocks.packets.data || list_reserve(&plan->blocks.ranges, needs->blocks) ||
           fail_memory(&plan->why);
}

static void plan_windows(queue *q, tile_plan *plan, const tile_reader *tile,
                         const window_needs *needs) {
    planner p = {q, plan, tile, carry_of(plan->strip, tile),
                 .memory = queue_take(q, needs->layout_bytes + needs->low_band_bytes)};
    if (!p.memory || !take_lists(q, plan, needs))
        return;
    p.low_bands = p.memory + needs->layout_bytes;
    plan->low_bands = (spare_memory){p.low_bands, needs->low_band_bytes};
    for (uint32_t first = 0; first < tile->partition.size->component_count;
         first += p.group.count) {
        p.group = group_at(q, plan->strip, tile, first);
        if (!rect_is_empty(p.group.area))
            plan_group(&p);
    }
}

static bool holds_nothing_wanted(const tile_plan *plan) {
    const uint32_t components = plan->strip->job->request.image->stream->size.component_count;
    for (uint32_t c = 0; c < components; c++)
        if (!rect_is_empty(target_in_tile(plan->strip, plan->tile, c)))
            return false;
    return true;
}

static bool is_wanted_whole(const image_strip *strip, const tile_reader *tile) {
    const decode_request *request = &strip->job->request;
    const image_size *size = tile->partition.size;
    bool is_whole = !request->reduce && request->layers >= tile->headers.coding.layers;
    for (uint32_t c = 0; is_whole && c < size->component_count; c++)
        is_whole = rect_equals(target_in_tile(strip, tile->index, c),
                               component_area(size, tile->partition.area, c));
    return is_whole;
}

/* Makes the reader if there is none yet, and may replace it. */
static void read_and_plan(queue *q, tile_plan *plan, tile_reader **reader, tile_budget budget) {
    const decode_request *request = &plan->strip->job->request;
    codestream *stream = request->image->stream;
    window_needs needs = {0};
    if (!*reader)
        *reader = tile_reader_create(stream, plan->tile, budget, &plan->why);
    if (*reader) {
        fetch_packets(q, &plan->blocks, *reader, is_wanted_whole(plan->strip, *reader));
        needs = read_windows(q, plan->strip, *reader, &plan->why);
        if (tile_reader_retry(reader, stream, budget, &plan->why))
            needs = read_windows(q, plan->strip, *reader, &plan->why);
    }
    if (request->accepts_partial)
        diagnosis_accept_partial(&plan->why);
    if (failed(&plan->why))
        return;
    plan->is_missing = !*reader;
    if (*reader)
        plan_windows(q, plan, *reader, &needs);
}

void plan_tile(const chunk *work, tile_plan *plan) {
    const image_strip *strip = plan->strip;
    const gpuj2k_image *image = strip->job->request.image;
    if (holds_nothing_wanted(plan))
        return;
    const rect tile = tile_area(&image->stream->size, plan->tile);
    /* Packet headers are worth keeping only if this strip leaves some of the tile for later. */
    const bool uses_cache = !rect_equals(rect_intersect(tile, strip->area), tile);
    const bool is_finished = strip->area.y1 >= tile.y1 &&
                             rect_equals(rect_intersect(tile, strip->job->request.region), tile);
    tile_reader *reader = NULL;
    if (uses_cache && !tile_cache_borrow(image->tiles, plan->tile, &reader, &plan->why))
        return;
    const tile_budget budget = {uses_cache ? NULL : work->host_budget,
                                max_u64(work->host_budget->limit, MOST_CACHED_BYTES)};
    if (reader)
        reader->own_budget.limit = max_u64(budget.own_bytes, reader->own_budget.held);
    read_and_plan(work->q, plan, &reader, budget);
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
