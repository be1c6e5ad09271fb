/* Changes that make each sample from one other. */
#include "imageio/rows/conversion.h"

#include <string.h>

static void widen(const channel_map *map, const int64_t *from, int64_t *to, size_t count) {
    if (map->padding == PADDING_SCALED) {
        const uint64_t old_top = ((uint64_t)1 << map->from_bits) - 1;
        const uint64_t new_top = ((uint64_t)1 << map->to_bits) - 1;
        for (size_t i = 0; i < count; i++)
            to[i] = (int64_t)(((uint64_t)from[i] * new_top + old_top / 2) / old_top);
        return;
    }
    /* One product lays copies of the sample side by side, and a shift drops what is too much. */
    uint64_t factor = 1;
    uint32_t bits = map->from_bits;
    for (; bits < map->to_bits; bits += map->from_bits)
        factor = factor << map->from_bits | (map->padding != PADDING_ZEROS);
    for (size_t i = 0; i < count; i++)
        to[i] = (int64_t)((uint64_t)from[i] * factor >> (bits - map->to_bits));
}

static int64_t at_most(int64_t sample, int64_t limit) { return sample < limit ? sample : limit; }

void map_samples(const channel_map *map, const int64_t *from, int64_t *to, size_t count) {
    const int64_t value = map->value;
    switch (map->kind) {
    case MAP_COPY:
        memmove(to, from, count * sizeof *to);
        break;
    case MAP_NARROW:
        for (size_t i = 0, shift = map->from_bits - map->to_bits; i < count; i++)
            to[i] = (int64_t)((uint64_t)from[i] >> shift);
        break;
    case MAP_WIDEN:
        widen(map, from, to, count);
        break;
    case MAP_WRAP:
        for (size_t i = 0; i < count; i++)
            to[i] = ((from[i] - value) & (((int64_t)1 << map->to_bits) - 1)) + value;
        break;
    case MAP_CLAMP:
        for (size_t i = 0; i < count; i++)
            to[i] = at_most(from[i], value);
        break;
    case MAP_DIFFERS:
        for (size_t i = 0; i < count; i++)
            to[i] = from[i] != value;
        break;
    case MAP_LOOK_UP:
        for (size_t i = 0; i < count; i++)
            to[i] = map->table[from[i] < 0 ? 0 : at_most(from[i], value)];
        break;
    }
}

static bool map_row(row_step *self, const int64_t *from, uint32_t y) {
    const channel_map *maps = self->state;
    const size_t width = self->width;
    for (uint32_t c = 0; c < self->channels; c++)
        map_samples(&maps[c], from + maps[c].source * width, self->row + c * width, width);
    return step_give(self, y);
}

channel_map *start_maps(conversion *rows, uint32_t count) {
    channel_map *maps = conversion_allocate(rows, count, sizeof *maps);
    for (uint32_t c = 0; maps && c < count; c++)
        maps[c].source = c;
    return maps;
}

bool add_maps(conversion *rows, const description *picture, const channel_map *maps) {
    bool changes = picture->channel_count != rows->last->channels;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        changes |= maps[c].kind != MAP_COPY || maps[c].source != c;
    if (!changes)
        return true;
    const size_t size = picture->channel_count * sizeof *maps;
    row_step *step = conversion_add(rows, picture, map_row, size);
    return step && memcpy(step->state, maps, size);
}
