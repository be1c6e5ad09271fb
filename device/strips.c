#include "device/strips.h"

uint64_t strip_rows(const chunk *work, uint64_t samples, uint32_t height, uint64_t period) {
    const uint64_t per_row = samples / height + 1;
    const uint64_t wished = max_u64(work->strip_samples / per_row, period);
    return max_u64(min_u64(wished, work->most_samples / per_row), 1);
}

static uint64_t tile_line_at_or_above(const strip_rule *rule, uint64_t row) {
    return row - (row - rule->tile_y0) % rule->tile_height;
}

uint32_t strip_end(const strip_rule *rule, uint32_t start) {
    const uint64_t wished = start + rule->rows;
    const uint64_t tiles_end =
        min_u64(tile_line_at_or_above(rule, start) + rule->tile_height, rule->end);
    if (wished >= tiles_end) {
        const bool starts_tiles = tile_line_at_or_above(rule, start) == start;
        return (uint32_t)(!starts_tiles         ? tiles_end
                          : wished >= rule->end ? rule->end
                                                : tile_line_at_or_above(rule, wished));
    }
    const uint64_t past = (wished + rule->period - rule->offset) % rule->period;
    return (uint32_t)(past < rule->rows ? wished - past : wished);
}

bool strip_ends_tiles(const strip_rule *rule, uint32_t end) {
    return end == rule->end || tile_line_at_or_above(rule, end) == end;
}
