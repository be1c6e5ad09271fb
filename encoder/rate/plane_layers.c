#include "encoder/rate/plane_layers.h"

/* `finest` is the band's plane in the first layer, and those of later layers lie `stride` apart. */
static void send_band(const tile_group *group, const coded_band *band, uint32_t magnitude_planes,
                      const uint8_t *finest, size_t stride) {
    const uint32_t end = band->first_block + (uint32_t)rect_area(band->cells);
    for (uint32_t place = band->first_block; place < end; place++) {
        const coded_block *block = &group->blocks[place];
        const uint32_t planes = magnitude_planes - block->zero_planes;
        uint32_t passes = block->is_exact ? block->passes : 0;
        for (uint32_t layer = 0; layer < group->layers; layer++) {
            const uint32_t held = planes - min_u32(finest[layer * stride], planes);
            passes = max_u32(passes, held ? min_u32(3 * held - 2, block->passes) : 0);
            group_layer(group, layer)[place] = (uint8_t)passes;
        }
    }
}

void send_planes(const tile_group *group, const uint8_t *planes,
                 const encode_parameters *parameters) {
    const size_t components = parameters->file.size.component_count;
    const size_t bands = 3U * parameters->file.coding.components[0].style->levels + 1;
    for (const coded_tile *tile = group->tiles; tile < group->tiles + group->tile_count; tile++)
        for (size_t c = 0; c < components; c++)
            for (size_t band = 0; band < bands; band++)
                send_band(group, &tile->bands[c][band],
                          parameters->quantisers[c][band].magnitude_planes,
                          planes + c * bands + band, components * bands);
}
