/* A code-block's bytes are spread over the packets of its layers. Tier-2 leaves them as a chain
 * of *pieces*, each with a layer, some coding passes and a place in the file. Tier-1 wants one
 * decode_block with one codeword.
 *
 * So each block's chain is walked as far as the layers asked for. An MQ block takes all of those
 * pieces, and an HT block only its last cleanup pass and the refinement passes after it. The
 * lengths and bit-planes are checked here, so that the block decoders can rely on them. The
 * bytes are not fetched here: their ranges are only listed, for decoder/codewords.h. */
#include "decoder/block_list.h"

#include "model/passes.h"

/* In bytes. T.814 sets the first two. The third is ours, and keeps lengths within 32 bits. */
enum { LONGEST_CLEANUP = 65534, LONGEST_REFINEMENT = 2046, LONGEST_CODEWORD = 1 << 30 };

typedef struct {
    block_list *list;
    const band_region *region;
    const plane_rows *target;
    rect extent;
    rect whole_cells; /* of the blocks that have their full size and are not cropped */
    uint32_t layers, planes, style;
    uint32_t raised_planes;    /* a block that is raised by one plane decodes to half steps */
    const decode_block *model; /* what those share */
    uint32_t most_planes;      /* that the target's elements hold */
    diagnosis *why;
} band_lister;

static const codeword_piece *within_layers(const band_lister *band, uint32_t number) {
    const codeword_piece *piece = tile_piece(band->region->tile, number);
    return piece && piece->layer < band->layers ? piece : NULL;
}

static void want_range(const band_lister *band, decode_block *block, uint64_t offset,
                       uint32_t length) {
    block_list *list = band->list;
    const uint32_t index = (uint32_t)(block - list->blocks);
    wanted_range *last = block->length ? &list->ranges.items[list->ranges.count - 1] : NULL;
    if (last && last->offset + last->length == offset)
        last->length += length;
    else if (length && !list_push(&list->ranges, (wanted_range){offset, length, index})) {
        (void)fail_memory(band->why);
        return;
    }
    block->length += length;
}

static inline void want(const band_lister *band, decode_block *block, const codeword_piece *piece) {
    const byte_run *packets = &band->list->packets;
    const uint8_t *bytes =
        packets->data ? packets->data + (piece->offset - packets->range.start) : NULL;
    if (bytes && !block->length)
        block->data = bytes;
    if (block->data && (block->data + block->length == bytes || !piece->length)) {
        block->length += piece->length;
        return;
    }
    if (block->data) { /* it must be joined after all */
        const uint64_t start = packets->range.start + (uint64_t)(block->data - packets->data);
        const uint32_t length = block->length;
        block->data = NULL;
        block->length = 0;
        want_range(band, block, start, length);
    }
    want_range(band, block, piece->offset, piece->length);
}

static const codeword_piece *refuse(const band_lister *band, const codeword_piece *piece,
                                    const char *what) {
    refuse_block(band->region, piece, what, band->why);
    return piece;
}

/* `planes_in_use` is how many of the band's planes the block's magnitudes may fill. */
static bool set_passes(const band_lister *band, decode_block *block, const codeword_piece *piece,
                       uint32_t missing, uint32_t passes, uint32_t planes_in_use) {
    if (planes_in_use > band->most_planes)
        return fail_at(band->why, GPUJ2K_E_UNSUPPORTED, piece->offset,
                       "a code-block has %u bit-planes; the limit is %u", planes_in_use,
                       band->most_planes);
    block->shape.first_plane = (uint8_t)(band->planes + band->raised_planes - 1 - missing);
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

/* Each of the two describers gives the piece that breaks a rule, or NULL. */
static const codeword_piece *describe_mq(const band_lister *band, decode_block *block,
                                         const received_block *from) {
    const codeword_piece *first = within_layers(band, from->first_piece);
    uint32_t passes = 0;
    uint64_t length = 0;
    for (const codeword_piece *piece = first; piece; piece = within_layers(band, piece->next)) {
        passes += piece->passes;
        length += piece->length;
        if (length > LONGEST_CODEWORD)
            return refuse(band, piece, "is longer than any can be");
        if (passes > most_passes(from, band->planes))
            return refuse(band, piece, too_many_planes);
    }
    if (!first || !set_passes(band, block, first, from->zero_planes, passes,
                              band->planes - from->zero_planes))
        return NULL;
    for (const codeword_piece *piece = first; piece; piece = within_layers(band, piece->next))
        want(band, block, piece);
    if (style_has_segments(band->style))
        list_segments(band, block, first);
    return NULL;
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

static const codeword_piece *describe_ht(const band_lister *band, decode_block *block,
                                         const received_block *from) {
    const codeword_piece *cleanup = last_cleanup(band, from);
    if (!cleanup)
        return NULL;
    uint32_t passes = 0;
    uint64_t refinement = 0;
    for (const codeword_piece *piece = cleanup; piece; piece = next_refinement(band, piece)) {
        passes += piece->passes;
        refinement += piece == cleanup ? 0 : piece->length;
        if (cleanup->length < 2 || cleanup->length > LONGEST_CLEANUP ||
            refinement > LONGEST_REFINEMENT)
            return refuse(band, piece, "has an impossible length");
        if (cleanup->first_pass + (refinement ? passes : 1) > most_passes(from, band->planes))
            return refuse(band, piece, too_many_planes);
    }
    if (!set_passes(band, block, cleanup, from->zero_planes + cleanup->first_pass / 3U,
                    refinement ? passes : 1, band->planes))
        return NULL;
    block->cleanup_length = cleanup->length;
    for (const codeword_piece *piece = cleanup; piece; piece = next_refinement(band, piece))
        want(band, block, piece);
    return NULL;
}

/* A block that breaks a rule keeps the layers before the one that does so. */
static void describe(const band_lister *band, decode_block *block, const received_block *from,
                     bool is_ht) {
    const codeword_piece *culprit = (is_ht ? describe_ht : describe_mq)(band, block, from);
    while (UNLIKELY(culprit != NULL)) {
        band_lister earlier = *band;
        earlier.layers = culprit->layer;
        culprit = (is_ht ? describe_ht : describe_mq)(&earlier, block, from);
    }
}

/* In mixed mode, a block's coder shows only in the layer that brings its first bytes. */
static block_coder coder_within_layers(const band_lister *band, const received_block *from) {
    for (const codeword_piece *piece = from ? within_layers(band, from->first_piece) : NULL; piece;
         piece = within_layers(band, piece->next))
        if (piece->coder != CODER_UNDECIDED)
            return (block_coder)piece->coder;
    return CODER_UNDECIDED;
}

static void crop_block(const band_lister *band, decode_block *block, uint32_t x, uint32_t y) {
    const resolution_partition *grid = band_grid(band->region);
    const rect area = rect_of_cell(x, y, grid->block_x_shift, grid->block_y_shift, band->extent);
    const rect crop = rect_intersect(area, band->region->area);
    block->target = rows_at(band->target, crop.x0, crop.y0);
    block->shape.width = (uint16_t)rect_width(area);
    block->shape.height = (uint16_t)rect_height(area);
    block->crop_x = (uint16_t)(crop.x0 - area.x0);
    block->crop_y = (uint16_t)(crop.y0 - area.y0);
    block->crop_width = (uint16_t)rect_width(crop);
    block->crop_height = (uint16_t)rect_height(crop);
}

/* Most blocks are one sound piece, which needs no walk. False for any other. */
static inline bool describe_lone_piece(const band_lister *band, decode_block *block,
                                       const received_block *from, const codeword_piece *piece) {
    const bool is_plain = piece->coder == CODER_HT
                              ? !piece->first_pass && piece->passes == 1 && piece->length >= 2 &&
                                    piece->length <= LONGEST_CLEANUP
                              : piece->coder == CODER_MQ && piece->length <= LONGEST_CODEWORD;
    if (!is_plain || piece->next || piece->passes > most_passes(from, band->planes) ||
        band->planes > band->most_planes)
        return false;
    (void)set_passes(band, block, piece, from->zero_planes, piece->passes, band->planes);
    block->cleanup_length = piece->coder == CODER_HT ? piece->length : 0;
    want(band, block, piece);
    return true;
}

static inline void list_block(void *context, const received_block *from, uint32_t x, uint32_t y) {
    const band_lister *band = context;
    block_list *list = band->list;
    const block_coder coder = coder_within_layers(band, from);
    const bool is_ht = coder == CODER_UNDECIDED ? band->style & STYLE_HT : coder == CODER_HT;
    decode_block *block =
        &list->blocks[is_ht ? list->capacity - ++list->ht_count : list->mq_count++];
    const rect *whole = &band->whole_cells;
    *block = *band->model;
    if (whole->x0 <= x && x < whole->x1 && whole->y0 <= y && y < whole->y1)
        block->target =
            rows_at(band->target, x * band->model->shape.width, y * band->model->shape.height);
    else
        crop_block(band, block, x, y);
    if (coder != CODER_UNDECIDED &&
        !describe_lone_piece(band, block, from, tile_piece(band->region->tile, from->first_piece)))
        describe(band, block, from, is_ht);
}

static float size_of_step(const band_region *region, uint16_t step) {
    return step_size(step, region->tile->partition.size->components[region->component].bits,
                     region->orientation);
}

/* Raising a block would change what its planes mean to a region of interest, and whether its last
 * segmentation symbol must hold. */
bool band_fits_half_steps(const band_region *region) {
    enum { INT16_PLANES = 15 };
    const component_coding *coding = band_coding(region);
    uint16_t step;
    return !coding->roi_shift && !(coding->style->block_style & GPUJ2K_SEGMENT_SYMBOLS) &&
           band_step(coding->steps, region->resolution, region->orientation, &step) &&
           band_planes(coding, step) < INT16_PLANES;
}

float band_half_step(const band_region *region) {
    uint16_t step;
    (void)band_step(band_coding(region)->steps, region->resolution, region->orientation, &step);
    return 0.5F * size_of_step(region, step);
}

void list_band_blocks(block_list *list, const band_region *region, const plane_rows *target,
                      const block_options *options, diagnosis *why) {
    const tile_partition *tile = &region->tile->partition;
    const component_coding *coding = band_coding(region);
    const uint16_t step = band_region_step(region, why);
    const uint32_t x_shift = band_grid(region)->block_x_shift,
                   y_shift = band_grid(region)->block_y_shift;
    const uint16_t width = (uint16_t)(1U << x_shift), height = (uint16_t)(1U << y_shift);
    const rect area = region->area;
    const uint32_t planes = band_planes(coding, step), style = coding->style->block_style;
    const uint32_t raised_planes =
        target->element == ELEMENT_INT16 && !coding->style->is_reversible && !options->as_indices;
    const uint32_t most_planes =
        target->element == ELEMENT_INT64 ? MAX_WIDE_PLANES : MAX_MAGNITUDE_PLANES;
    const decode_block model = {
        .fault = options->fault,
        .pitch = rect_width(target->area),
        .step = size_of_step(region, step),
        .crop_width = width,
        .crop_height = height,
        .shape = {.width = width,
                  .height = height,
                  .magnitude_planes = (uint8_t)min_u32(planes + raised_planes, most_planes),
                  .style = (uint8_t)(style & ~(uint32_t)(STYLE_HT | STYLE_MIXED)),
                  .orientation = (uint8_t)region->orientation,
                  .element = (uint8_t)target->element},
        /* No magnitude reaches a shift beyond the planes that we decode. */
        .roi_shift = (uint8_t)min_u32(coding->roi_shift, most_planes),
        .as_indices = options->as_indices};
    band_lister band = {
        .list = list,
        .region = region,
        .target = target,
        .extent = partition_band(tile, region->component, region->resolution, region->orientation),
        .whole_cells = {ceil_shift(area.x0, x_shift), ceil_shift(area.y0, y_shift),
                        area.x1 >> x_shift, area.y1 >> y_shift},
        .layers = options->layers,
        .planes = planes,
        .style = style,
        .raised_planes = raised_planes,
        .model = &model,
        .most_planes = most_planes,
        .why = why};
    visit_blocks(region, list_block, &band);
}

void block_list_free_ranges(block_list *list) {
    list_free(&list->ranges);
    list_free(&list->segment_lengths);
    list_free(&list->segmented);
}
