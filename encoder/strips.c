#include "encoder/strips.h"

#include "encoder/rate/pass_budget.h"

enum {
    /* Wavelet margins hold the two finest levels back by fewer rows than the surplus. */
    STRIP_PERIOD = 256,
    STRIP_SURPLUS = 16,
    /* These bound memory, and change no byte. Above the first, blocks are coded twice instead of
     * being retained. A row of tiles is a group of its own if its samples fit the second. */
    MOST_RETAINED_ON_CPU = 160 << 20,
    LARGEST_TILE_ROW_ALONE = 128 << 20
};

/* Strips would take a job with a forecast through the wavelet twice. */
static bool goes_in_strips(const chunk *work, const encode_parameters *parameters) {
    return prefers_strips(work, parameters->samples) &&
           (parameters->samples > work->most_samples || !pass_budget_needs_forecast(parameters));
}

static uint64_t tile_row_bytes(const encode_parameters *parameters) {
    const image_size *size = &parameters->file.size;
    const uint32_t height = rect_height(size->area);
    uint32_t bits = 0;
    for (uint32_t c = 0; c < size->component_count; c++)
        bits = max_u32(bits, size->components[c].bits);
    return checked_multiply((parameters->samples / height + 1) * ceil_divide(bits, 8),
                            min_u32(size->tile_height, height));
}

image_cuts choose_cuts(const chunk *work, const encode_parameters *parameters) {
    const image_size *size = &parameters->file.size;
    const uint32_t height = rect_height(size->area);
    /* A rule that sees one tile, as high as its strips, never cuts. */
    image_cuts cuts = {{size->area.y0, height, size->area.y1, height, STRIP_PERIOD, STRIP_SURPLUS},
                       .is_one_group = true,
                       .retained_limit = UINT64_MAX};
    if (!goes_in_strips(work, parameters))
        return cuts;
    cuts.strips.tile_y0 = size->tile_y0;
    cuts.strips.tile_height = size->tile_height;
    cuts.strips.rows = strip_rows(work, parameters->samples, height, STRIP_PERIOD);
    const uint64_t limit = min_u64(work->host_budget->limit / 4,
                                   work->q->shares_host_memory ? MOST_RETAINED_ON_CPU : UINT64_MAX);
    /* A target ties all tiles together. */
    cuts.is_one_group = size->tiles_down == 1 || parameters->goal.has_targets ||
                        tile_row_bytes(parameters) > min_u64(LARGEST_TILE_ROW_ALONE, limit);
    if (cuts.is_one_group)
        cuts.retained_limit = limit;
    return cuts;
}

uint32_t group_end(const image_cuts *cuts, uint32_t start) {
    uint32_t end = cuts->is_one_group ? cuts->strips.end : strip_end(&cuts->strips, start);
    while (!strip_ends_tiles(&cuts->strips, end))
        end = strip_end(&cuts->strips, end);
    return end;
}
