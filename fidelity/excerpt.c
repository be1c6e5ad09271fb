#include "fidelity/excerpt.h"

enum {
    /* In a band's own rows: the reach of the 9/7 at its level and all outer ones, and rounding. */
    BAND_MARGIN = 6,
    LEAST_ROWS = 64
};

typedef struct { /* the rows of the reference grid whose decoding may read a block */
    uint32_t y0, y1;
} row_span;

static uint32_t grid_row(uint64_t band_row, uint32_t level, uint32_t y_step) {
    return (uint32_t)min_u64((uint64_t)grid_line(band_row, level) * y_step, UINT32_MAX);
}

static void span_component(const coded_tile *tile, uint32_t component, row_span *spans) {
    const tile_partition *partition = &tile->partition;
    const uint32_t levels = partition->coding->components[component].style->levels;
    const uint32_t y_step = partition->size->components[component].y_step;
    for (uint32_t band = 0; band <= 3 * levels; band++) {
        const coded_band *blocks = &tile->bands[component][band];
        const uint32_t resolution = (band + 2) / 3, level = levels + (resolution > 0) - resolution;
        const uint32_t shift = partition->components[component][resolution].block_y_shift;
        for (uint32_t y = blocks->cells.y0; y < blocks->cells.y1; y++) {
            const uint32_t top = grid_line(y, shift), end = grid_line((uint64_t)y + 1, shift);
            const row_span span = {
                max_u32(grid_row(top - min_u32(top, BAND_MARGIN), level, y_step),
                        partition->area.y0),
                min_u32(grid_row(min_u64((uint64_t)end + BAND_MARGIN, UINT32_MAX), level, y_step),
                        partition->area.y1)};
            for (uint32_t x = blocks->cells.x0; x < blocks->cells.x1; x++)
                spans[block_at(blocks, x, y)] = span;
        }
    }
}

static bool is_kept(const excerpt *part, const row_span *spans, const file_piece *piece) {
    return piece->block == HEADER_PIECE ||
           (spans[piece->block].y0 < part->y1 && spans[piece->block].y1 > part->y0);
}

static uint64_t kept_bytes(const excerpt *part, const row_span *spans) {
    const file_layout *layout = &part->output->layout;
    uint64_t bytes = 0;
    for (size_t i = 0; i < layout->pieces.count; i++)
        bytes += is_kept(part, spans, &layout->pieces.items[i]) ? layout->pieces.items[i].size : 0;
    return bytes;
}

/* The most rows whose blocks fit, by bisection. If even the fewest do not, the budget decides. */
static void choose_end(excerpt *part, const row_span *spans) {
    uint32_t high = part->output->plan->size.area.y1;
    uint32_t low = part->y0 + min_u32(high - part->y0, LEAST_ROWS);
    while (low < high) {
        part->y1 = high - (high - low) / 2;
        if (kept_bytes(part, spans) <= part->most_bytes)
            low = part->y1;
        else
            high = part->y1 - 1;
    }
    part->y1 = low;
}

static bool add_range(excerpt *part, uint64_t offset, uint64_t size) {
    kept_range *last = part->ranges.count ? &part->ranges.items[part->ranges.count - 1] : NULL;
    if (last && last->offset + last->size == offset) {
        last->size += size;
        return true;
    }
    const kept_range next = {offset, size, last ? last->kept_at + last->size : 0};
    return list_push(&part->ranges, next) || fail_memory(&part->file->why);
}

static bool list_some_blocks(excerpt *part) {
    const tile_group *group = &part->output->group;
    const file_layout *layout = &part->output->layout;
    arena memory = {.supplier = &heap_supplier, .budget = part->file->payer.budget};
    row_span *spans = arena_take(&memory, group->block_count * sizeof *spans, &part->file->why);
    if (!spans)
        return false;
    for (const coded_tile *tile = group->tiles; tile < group->tiles + group->tile_count; tile++)
        for (uint32_t c = 0; c < tile->partition.size->component_count; c++)
            span_component(tile, c, spans);
    choose_end(part, spans);
    bool worked = true;
    for (size_t i = 0; worked && i < layout->pieces.count; i++) {
        const file_piece *piece = &layout->pieces.items[i];
        worked = !is_kept(part, spans, piece) || add_range(part, piece->offset, piece->size);
    }
    arena_release(&memory);
    return worked;
}

/* The file has been laid out by now. */
static bool plan_ranges(excerpt *part) {
    draft *file = part->file;
    part->is_whole = part->output->size <= part->most_bytes;
    part->y1 = part->output->plan->size.area.y1;
    if (!(part->is_whole ? add_range(part, 0, part->output->size) : list_some_blocks(part)))
        return false;
    const kept_range *last = &part->ranges.items[part->ranges.count - 1];
    const uint64_t size = last->kept_at + last->size;
    if (size > file->bytes.capacity) /* it would otherwise double */
        draft_free(file);
    file->bytes.count = 0;
    return list_reserve_against(&file->payer, &file->bytes, size, &file->why);
}

/* Copies what is kept of some bytes of the file, to the draft or from it. */
static void exchange(const excerpt *part, uint64_t offset, uint8_t *bytes, size_t size,
                     bool keeps) {
    const kept_range *range = part->ranges.items, *const end = range + part->ranges.count;
    for (size_t count = part->ranges.count; count > 1;) {
        const size_t half = count / 2;
        range += range[half].offset <= offset ? half : 0;
        count -= half;
    }
    for (; range < end && range->offset < offset + size; range++) {
        const uint64_t first = max_u64(range->offset, offset);
        const uint64_t last = min_u64(range->offset + range->size, offset + size);
        if (first >= last)
            continue;
        uint8_t *ours = part->file->bytes.items + range->kept_at + (first - range->offset);
        uint8_t *theirs = bytes + (first - offset);
        memcpy(keeps ? ours : theirs, keeps ? theirs : ours, last - first);
    }
}

static int keep_bytes(void *user, uint64_t offset, const void *from, size_t size) {
    excerpt *part = user;
    if (!part->ranges.count && !plan_ranges(part))
        return -1;
    exchange(part, offset, (uint8_t *)from, size, true);
    return 0;
}

static int read_bytes(void *user, uint64_t offset, void *to, size_t size) {
    const excerpt *part = user;
    memset(to, 0, size);
    exchange(part, codestream_start(part->output->plan) + offset, to, size, false);
    return 0;
}

void excerpt_init(excerpt *part, draft *file, const output_file *output, uint64_t most_bytes) {
    *part = (excerpt){.file = file, .output = output, .most_bytes = most_bytes};
    file->job.sink = (gpuj2k_sink){.user = part, .write_at = keep_bytes};
}

void excerpt_start(excerpt *part, uint32_t y0) {
    part->y0 = y0;
    part->ranges.count = 0;
}

gpuj2k_source excerpt_source(excerpt *part) {
    return (gpuj2k_source){.struct_size = sizeof(gpuj2k_source),
                           .size = part->output->size - codestream_start(part->output->plan),
                           .user = part,
                           .read_at = read_bytes};
}

void excerpt_release(excerpt *part) { list_free(&part->ranges); }
