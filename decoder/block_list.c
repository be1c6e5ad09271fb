#include "decoder/block_list.h"

#include "core/passes.h"

enum { LONGEST_CLEANUP = 65534, LONGEST_REFINEMENT = 2046, LONGEST_CODEWORD = 1 << 30 };

static void read_precinct(tile_reader *tile, const precinct_place *place, uint32_t layers,
                          diagnosis *why) {
    diagnosis fault;
    fault.status = GPUJ2K_OK;
    fault.limit = GPUJ2K_LIMIT_NONE;
    fault.warnings = 0;
    tile_read_precinct(tile, place, layers, &fault);
    diagnosis_merge(why, &fault);
}

/* Only where the data is cut short do later precincts still have something to give. */
static bool can_read_on(const tile_reader *tile, const diagnosis *why) {
    return !failed(why) || why->status == GPUJ2K_E_TRUNCATED ||
           (why->status == GPUJ2K_E_CORRUPT && !tile_reader_uses_lengths(tile));
}

void read_band_packets(tile_reader *tile, const band_part *part, uint32_t layers, diagnosis *why) {
    const rect cells = partition_precincts_over(band_grid(part), part->resolution, part->area);
    for (uint32_t y = cells.y0; y < cells.y1; y++)
        for (uint32_t x = cells.x0; x < cells.x1 && can_read_on(tile, why); x++) {
            const precinct_place place =
                partition_precinct(&tile->partition, part->component, part->resolution, x, y);
            read_precinct(tile, &place, layers, why);
        }
}

typedef struct {
    block_list *list;
    const band_part *part;
    const plane_rows *target;
    rect extent;
    uint32_t layers, planes, style;
    decode_block model; /* what all the band's blocks share */
    diagnosis *why;
} band_lister;

static const codeword_piece *within_layers(const band_lister *band, uint32_t number) {
    const codeword_piece *piece = tile_piece(band->part->tile, number);
    return piece && piece->layer < band->layers ? piece : NULL;
}

static void want(const band_lister *band, decode_block *block, const codeword_piece *piece) {
    block_list *list = band->list;
    const uint32_t index = (uint32_t)(block - list->blocks);
    wanted_range *last = block->length ? &list->ranges.items[list->ranges.count - 1] : NULL;
    if (last && last->offset + last->length == piece->offset)
        last->length += piece->length;
    else if (piece->length &&
             !list_push(&list->ranges, (wanted_range){piece->offset, piece->length, index})) {
        (void)fail_memory(band->why);
        return;
    }
    block->length += piece->length;
}

static void refuse(const band_lister *band, const codeword_piece *piece, const char *what) {
    record_error_at(band->why, GPUJ2K_E_CORRUPT, piece->offset, "a code-block of tile %u %s",
                    band->part->tile->index, what);
}

/* `planes_in_use` is how many of the band's planes the block's magnitudes may fill. */
static bool set_passes(const band_lister *band, decode_block *block, const codeword_piece *piece,
                       uint32_t missing, uint32_t passes, uint32_t planes_in_use) {
    if (missing + planes_below_first(passes - 1) >= band->planes) {
        refuse(band, piece, "has more bit-planes than its band");
        return false;
    }
    if (planes_in_use > MAX_MAGNITUDE_PLANES)
        return fail_at(band->why, GPUJ2K_E_UNSUPPORTED, piece->offset,
                       "a code-block has %u bit-planes; the limit is %d", planes_in_use,
                       MAX_MAGNITUDE_PLANES);
    block->shape.first_plane = (uint8_t)(band->planes - 1 - missing);
    block->shape.passes = (uint8_t)passes;
    return true;
}

static void list_segments(const band_lister *band, decode_block *block,
                          const codeword_piece *piece) {
    block_list *list = band->list;
    const segmented_block entry = {(uint32_t)(block - list->blocks),
                                   (uint32_t)list->segment_lengths.count};
    bool has_room = true;
    for (; piece && has_room; piece = within_layers(band, piece->next)) {
        if (!piece->first_pass || pass_ends_segment(band->style, piece->first_pass - 1U))
            has_room = list_push(&list->segment_lengths, piece->length);
        else
            list->segment_lengths.items[list->segment_lengths.count - 1] += piece->length;
    }
    if (has_room && list->segment_lengths.count == entry.first_length + 1)
        list->segment_lengths.count--;
    else if (!has_room || !list_push(&list->segmented, entry))
        (void)fail_memory(band->why);
}

static void describe_mq(const band_lister *band, decode_block *block, const received_block *from) {
    const codeword_piece *first = within_layers(band, from->first_piece);
    uint32_t passes = 0;
    uint64_t length = 0;
    for (const codeword_piece *piece = first; piece; piece = within_layers(band, piece->next)) {
        passes += piece->passes;
        length += piece->length;
    }
    if (length > LONGEST_CODEWORD) {
        refuse(band, first, "is longer than any can be");
        return;
    }
    if (!set_passes(band, block, first, from->zero_planes, passes,
                    band->planes - from->zero_planes))
        return;
    for (const codeword_piece *piece = first; piece; piece = within_layers(band, piece->next))
        want(band, block, piece);
    if (style_has_segments(band->style))
        list_segments(band, block, first);
}

/* Only the last HT set that has bytes counts (T.814 B.3). */
static const codeword_piece *last_cleanup(const band_lister *band, const received_block *from) {
    const codeword_piece *cleanup = NULL;
    for (const codeword_piece *piece = within_layers(band, from->first_piece); piece;
         piece = within_layers(band, piece->next))
        if (piece->length && kind_of_pass(piece->first_pass) == PASS_CLEANUP)
            cleanup = piece;
    return cleanup;
}

static const codeword_piece *next_refinement(const band_lister *band, const codeword_piece *piece) {
    piece = within_layers(band, piece->next);
    return piece && kind_of_pass(piece->first_pass) != PASS_CLEANUP ? piece : NULL;
}

static void describe_ht(const band_lister *band, decode_block *block, const received_block *from) {
    const codeword_piece *cleanup = last_cleanup(band, from);
    if (!cleanup)
        return;
    uint32_t passes = 1;
    uint64_t refinement = 0;
    for (const codeword_piece *piece = cleanup; (piece = next_refinement(band, piece));) {
        passes += piece->passes;
        refinement += piece->length;
    }
    if (cleanup->length < 2 || cleanup->length > LONGEST_CLEANUP ||
        refinement > LONGEST_REFINEMENT) {
        refuse(band, cleanup, "has an impossible length");
        return;
    }
    if (!set_passes(band, block, cleanup, from->zero_planes + cleanup->first_pass / 3U,
                    refinement ? passes : 1, band->planes))
        return;
    block->cleanup_length = cleanup->length;
    for (const codeword_piece *piece = cleanup; piece; piece = next_refinement(band, piece))
        want(band, block, piece);
}

/* In mixed mode, a block's coder shows only in the layer that brings its first bytes. */
static block_coder coder_within_layers(const band_lister *band, const received_block *from) {
    for (const codeword_piece *piece = from ? within_layers(band, from->first_piece) : NULL; piece;
         piece = within_layers(band, piece->next))
        if (piece->coder != CODER_UNDECIDED)
            return (block_coder)piece->coder;
    return CODER_UNDECIDED;
}

static void list_block(const band_lister *band, const received_block *from, uint32_t x,
                       uint32_t y) {
    block_list *list = band->list;
    const block_coder coder = coder_within_layers(band, from);
    const bool is_ht = coder == CODER_UNDECIDED ? band->style & STYLE_HT : coder == CODER_HT;
    decode_block *block =
        &list->blocks[is_ht ? list->capacity - ++list->ht_count : list->mq_count++];
    const resolution_partition *grid = band_grid(band->part);
    const rect area = rect_of_cell(x, y, grid->block_x_shift, grid->block_y_shift, band->extent);
    const rect crop = rect_intersect(area, band->part->area);
    *block = band->model;
    block->target = rows_at(band->target, crop.x0, crop.y0);
    block->shape.width = (uint16_t)rect_width(area);
    block->shape.height = (uint16_t)rect_height(area);
    block->crop_x = (uint16_t)(crop.x0 - area.x0);
    block->crop_y = (uint16_t)(crop.y0 - area.y0);
    block->crop_width = (uint16_t)rect_width(crop);
    block->crop_height = (uint16_t)rect_height(crop);
    if (coder != CODER_UNDECIDED)
        (is_ht ? describe_ht : describe_mq)(band, block, from);
}

static void list_precinct(const band_lister *band, uint32_t x, uint32_t y) {
    const band_part *part = band->part;
    const precinct_place place =
        partition_precinct(&part->tile->partition, part->component, part->resolution, x, y);
    const received_band *bands = part->tile->precincts[place.number].bands;
    const received_block *blocks =
        bands ? bands[part->orientation - first_orientation(part->resolution)].blocks : NULL;
    const rect all = partition_blocks(&part->tile->partition, &place, part->orientation);
    const rect cells = rect_intersect(all, band_part_blocks(part));
    for (uint32_t row = cells.y0; row < cells.y1; row++)
        for (uint32_t column = cells.x0; column < cells.x1; column++) {
            const size_t index = (size_t)(row - all.y0) * rect_width(all) + column - all.x0;
            list_block(band, blocks ? &blocks[index] : NULL, column, row);
        }
}

void list_band_blocks(block_list *list, const band_part *part, const plane_rows *target,
                      const block_options *options, diagnosis *why) {
    const tile_partition *tile = &part->tile->partition;
    const component_coding *coding = &tile->coding->components[part->component];
    uint16_t step;
    if (!band_step(coding->steps, part->resolution, part->orientation, &step))
        record_error(why, GPUJ2K_E_CORRUPT, "bad header: a band has no quantisation step");
    band_lister band = {list,
                        part,
                        target,
                        partition_band(tile, part->component, part->resolution, part->orientation),
                        options->layers,
                        band_planes(coding, step),
                        coding->style->block_style,
                        .why = why};
    band.model = (decode_block){
        .fault = options->fault,
        .pitch = rect_width(target->area),
        .step = step_size(step, tile->size->components[part->component].bits, part->orientation),
        .shape = {.magnitude_planes = (uint8_t)min_u32(band.planes, MAX_MAGNITUDE_PLANES),
                  .style = (uint8_t)(band.style & ~(uint32_t)(STYLE_HT | STYLE_MIXED)),
                  .orientation = (uint8_t)part->orientation,
                  .element = (uint8_t)target->element},
        /* No magnitude reaches a shift beyond the planes that we decode. */
        .roi_shift = (uint8_t)min_u32(coding->roi_shift, MAX_MAGNITUDE_PLANES),
        .as_indices = options->as_indices};
    const rect cells = partition_precincts_over(band_grid(part), part->resolution, part->area);
    for (uint32_t y = cells.y0; y < cells.y1; y++)
        for (uint32_t x = cells.x0; x < cells.x1; x++)
            list_precinct(&band, x, y);
}

void block_list_free_ranges(block_list *list) {
    list_free(&list->ranges);
    list_free(&list->segment_lengths);
    list_free(&list->segmented);
}
