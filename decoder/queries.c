/* The public questions about an open image's headers. */
#include "base/sized.h"
#include "decoder/image.h"

static gpuj2k_status answer(void *theirs, const void *ours, size_t size) {
    return sized_write(theirs, ours, size) ? GPUJ2K_OK : GPUJ2K_E_ARGUMENT;
}

/* The kind of split that gives the tile as many parts as it has, or else the most below that. */
static gpuj2k_tile_parts split_of(tile_reader *tile, uint64_t parts) {
    enum { KINDS = GPUJ2K_PARTS_BY_COMPONENT + 1 };
    diagnosis why = {0};
    uint64_t counts[KINDS] = {1};
    uint32_t keys[KINDS] = {0, UINT32_MAX, UINT32_MAX, UINT32_MAX}, layer;
    precinct_place place;
    while (parts > 1 && sequence_next(&tile->sequence, &place, &layer, &why)) {
        const uint32_t now[KINDS] = {[GPUJ2K_PARTS_BY_RESOLUTION] = place.resolution,
                                     [GPUJ2K_PARTS_BY_LAYER] = layer,
                                     [GPUJ2K_PARTS_BY_COMPONENT] = place.component};
        for (uint32_t kind = 0; kind < KINDS; kind++) {
            counts[kind] += now[kind] != keys[kind];
            keys[kind] = now[kind];
        }
    }
    uint32_t best = GPUJ2K_PARTS_NONE;
    for (uint32_t kind = 0; kind < KINDS; kind++)
        if (counts[kind] > counts[best] && counts[kind] <= min_u64(parts, UINT8_MAX))
            best = kind;
    return (gpuj2k_tile_parts)best;
}

/* Tile-parts and PLT show only in a tile's own headers, so this asks the one with the most parts.
 */
static void add_organisation(codestream *stream, gpuj2k_coding *coding) {
    diagnosis why = {0};
    const part_index *index = codestream_parts(stream, false, &why);
    uint32_t chosen = 0;
    uint64_t most = 0;
    for (size_t first = 0, count = 0; first < index->parts.count; first += count) {
        const tile_part *parts = parts_of_tile(index, index->parts.items[first].tile, &count);
        const uint64_t promised = max_u64(count, index->is_cut ? parts_declared(parts, count) : 0);
        chosen = promised > most ? parts->tile : chosen;
        most = max_u64(most, promised);
    }
    tile_reader *tile = tile_reader_create(stream, chosen, (tile_budget){NULL, UINT64_MAX}, &why);
    if (!tile)
        return;
    coding->flags |= tile->headers.packet_lengths.count ? GPUJ2K_PLT : 0U;
    coding->tile_parts = split_of(tile, most);
    tile_reader_destroy(tile);
}

static uint32_t coding_flags_of(const gpuj2k_image *image) {
    const tile_coding *coding = &image->stream->coding;
    return (image_is_ht(image) ? GPUJ2K_HT : 0U) | (image->file.boxes.count ? GPUJ2K_BOXED : 0U) |
           (coding->uses_colour_transform ? 0U : GPUJ2K_NO_COLOUR_TRANSFORM) |
           (coding->uses_sop ? GPUJ2K_SOP : 0U) | (coding->uses_eph ? GPUJ2K_EPH : 0U) |
           (image->stream->has_part_lengths ? GPUJ2K_TLM : 0U);
}

static void list_precincts(const component_style *style, gpuj2k_coding *coding) {
    coding->precinct_count = style_has_precincts(style) ? style->levels + 1U : 0;
    for (uint32_t i = 0; i < coding->precinct_count; i++) {
        const uint32_t shifts = style->precincts[style->levels - i];
        coding->precinct_widths[i] = 1U << (shifts & 0x0F);
        coding->precinct_heights[i] = 1U << (shifts >> 4);
    }
}

gpuj2k_status gpuj2k_get_coding(const gpuj2k_image *image, gpuj2k_coding *coding) {
    if (!image)
        return GPUJ2K_E_ARGUMENT;
    const image_size *size = &image->stream->size;
    const tile_coding *main = &image->stream->coding;
    const component_style *style = main->components[0].style;
    const bool is_cinema = size->capabilities == GPUJ2K_PROFILE_CINEMA_2K ||
                           size->capabilities == GPUJ2K_PROFILE_CINEMA_4K;
    gpuj2k_coding ours = {.flags = coding_flags_of(image),
                          .wavelet = style->is_reversible ? GPUJ2K_WAVELET_53 : GPUJ2K_WAVELET_97,
                          .resolutions = style->levels + 1U,
                          .guard_bits = main->components[0].steps->guard_bits,
                          .block_width = 1U << style->block_x_shift,
                          .block_height = 1U << style->block_y_shift,
                          .block_style = style->block_style & ~(uint32_t)(STYLE_HT | STYLE_MIXED),
                          .x_origin = size->area.x0,
                          .y_origin = size->area.y0,
                          .tile_width = size->tile_width,
                          .tile_height = size->tile_height,
                          .tile_x_origin = size->tile_x0,
                          .tile_y_origin = size->tile_y0,
                          .order = main->order,
                          .profile = is_cinema ? size->capabilities : GPUJ2K_PROFILE_NONE,
                          .layers = main->layers};
    list_precincts(style, &ours);
    add_organisation(image->stream, &ours);
    return answer(coding, &ours, sizeof ours);
}

gpuj2k_status gpuj2k_get_component_coding(const gpuj2k_image *image, uint32_t component,
                                          gpuj2k_component_coding *coding) {
    if (!image || component >= image->stream->size.component_count)
        return GPUJ2K_E_ARGUMENT;
    const component_coding *own = &image->stream->coding.components[component];
    const component_style *style = own->style;
    gpuj2k_component_coding ours = {.wavelet = style->is_reversible ? GPUJ2K_WAVELET_53
                                                                    : GPUJ2K_WAVELET_97,
                                    .resolutions = style->levels + 1U,
                                    .block_width = 1U << style->block_x_shift,
                                    .block_height = 1U << style->block_y_shift,
                                    .block_style = style->block_style,
                                    .quantisation = own->steps->style,
                                    .guard_bits = own->steps->guard_bits,
                                    .raised_planes = own->roi_shift};
    for (uint32_t r = 0; r <= style->levels; r++) {
        ours.precinct_widths[style->levels - r] = 1U << (style->precincts[r] & 0x0F);
        ours.precinct_heights[style->levels - r] = 1U << (style->precincts[r] >> 4);
        for (uint32_t o = first_orientation(r); o <= last_orientation(r); o++) {
            uint16_t step;
            (void)band_step(own->steps, r, o, &step);
            ours.exponents[band_index(r, o)] = step >> MANTISSA_BITS;
            ours.mantissas[band_index(r, o)] = step % (1U << MANTISSA_BITS);
        }
    }
    return answer(coding, &ours, sizeof ours);
}

gpuj2k_status gpuj2k_get_info(const gpuj2k_image *image, gpuj2k_info *info) {
    if (!image)
        return GPUJ2K_E_ARGUMENT;
    const codestream *stream = image->stream;
    gpuj2k_info ours = {.width = rect_width(stream->size.area),
                        .height = rect_height(stream->size.area),
                        .components = stream->size.component_count,
                        .tiles_across = stream->size.tiles_across,
                        .tiles_down = stream->size.tiles_down,
                        .capabilities = stream->size.capabilities,
                        .reversible = true,
                        .max_reduce = MAX_LEVELS,
                        .palette_entries = image->header.palette_entries,
                        .enumerated_colour_space = image->header.metadata.enumerated_colour_space,
                        .warnings = image->warnings,
                        .source_profile = stream->source_profile};
    memcpy(ours.brand, image->header.brand, sizeof ours.brand);
    for (uint32_t c = 0; c < ours.components; c++) {
        const component_coding *coding = &stream->coding.components[c];
        ours.reversible &= coding_is_reversible(coding);
        ours.max_reduce = min_u32(ours.max_reduce, coding->style->levels);
    }
    ours.comment_count = (uint32_t)stream->comments.count;
    return answer(info, &ours, sizeof ours);
}

gpuj2k_status gpuj2k_get_metadata(const gpuj2k_image *image, gpuj2k_metadata *metadata) {
    return image ? answer(metadata, &image->header.metadata, sizeof(gpuj2k_metadata))
                 : GPUJ2K_E_ARGUMENT;
}

gpuj2k_status gpuj2k_get_comment(const gpuj2k_image *image, uint32_t index,
                                 gpuj2k_comment *comment) {
    if (!image || index >= image->stream->comments.count)
        return GPUJ2K_E_ARGUMENT;
    const kept_segment *kept = &image->stream->comments.items[index];
    const gpuj2k_comment ours = {.is_text = load_big_endian(kept->fields, 2) == COMMENT_IS_TEXT,
                                 .data = kept->fields + 2,
                                 .size = kept->size - 2};
    return answer(comment, &ours, sizeof ours);
}
