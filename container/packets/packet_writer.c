#include "container/packets/packet_writer.h"

#include "container/packets/header_bits.h"
#include "container/packets/tag_tree.h"
#include "model/passes.h"

enum { FIRST_LENGTH_BITS = 3, NO_PLANES = 255, MOST_BANDS = 3 };

typedef struct { /* what one packet holds of a block */
    uint32_t first_pass, end_pass;
    uint32_t start, end; /* in the block's data */
    uint32_t zero_planes;
} contribution;

typedef struct {
    packet_writer *writer;
    header_writer bits;
    const uint8_t *before, *after; /* the passes sent; `before` is NULL in the first layer */
    uint32_t layer, style;
    uint64_t body_bytes;
    file_layout *layout;
} packet;

/* Of an HT block only the set of its last pass is sent, with no placeholder passes. */
static contribution ht_contribution(const coded_block *block, uint32_t passes) {
    const uint32_t cleanup = (passes - 1) / 3 * 3, start = coded_set_start(block, cleanup);
    const uint32_t length = coded_length(block, passes);
    const uint32_t end = !length                                      ? cleanup
                         : length == coded_length(block, cleanup + 1) ? cleanup + 1
                                                                      : passes;
    return (contribution){cleanup, end, start, start + length, block->zero_planes + cleanup / 3};
}

static inline contribution contribution_of(const packet *p, uint32_t index) {
    const coded_block *block = &p->writer->group->blocks[index];
    const uint32_t before = p->before ? p->before[index] : 0, after = p->after[index];
    if (before == after)
        return (contribution){.zero_planes = block->zero_planes};
    if (p->style & STYLE_HT)
        return ht_contribution(block, after);
    return (contribution){before, after, coded_length(block, before), coded_length(block, after),
                          block->zero_planes};
}

static bool is_sent(const contribution *share) { return share->end_pass > share->first_pass; }

/* `base` is added to the tree's values. The steps mirror those of the reader. */
static inline void write_tag(packet *p, const tag_tree_shape *shape, tag_state *nodes,
                             const uint8_t *values, uint32_t base, uint32_t threshold, uint32_t x,
                             uint32_t y) {
    uint32_t value;
    for (uint32_t level = tag_tree_known_level(shape, nodes, x, y, &value); level-- > 0;) {
        const uint32_t node = tag_tree_node(shape, level, x, y);
        const uint32_t goal = min_u32(base + values[node], threshold);
        value = max_u32(value, nodes[node].at_least);
        for (uint32_t zeros; value < goal; value += zeros) {
            zeros = min_u32(goal - value, 32);
            put_bits(&p->bits, 0, zeros);
        }
        nodes[node] = (tag_state){(uint16_t)value, value < threshold};
        if (value >= threshold)
            return;
        put_bits(&p->bits, 1, 1);
    }
}

/* Table B.4. */
static void write_pass_count(header_writer *bits, uint32_t passes) {
    if (passes <= 2)
        put_bits(bits, 2 * (passes - 1), passes);
    else if (passes <= 5)
        put_bits(bits, 0xC | (passes - 3), 4);
    else if (passes <= 36)
        put_bits(bits, 0x1E0 | (passes - 6), 9);
    else
        put_bits(bits, 0xFF80 | (passes - 37), 16);
}

typedef struct {
    uint32_t passes, length;
} segment_share;

static segment_share segment_from(const packet *p, const coded_block *block, uint32_t pass,
                                  uint32_t end) {
    const bool is_ht = p->style & STYLE_HT, is_cleanup = kind_of_pass(pass) == PASS_CLEANUP;
    const uint32_t passes =
        is_ht ? (is_cleanup ? 1 : end - pass) : passes_in_segment(p->style, pass, end - pass);
    const uint32_t start = is_ht && is_cleanup ? 0 : coded_length(block, pass);
    return (segment_share){passes, coded_length(block, pass + passes) - start};
}

static void write_lengths(packet *p, uint32_t index, const contribution *share,
                          uint8_t *length_bits) {
    const coded_block *block = &p->writer->group->blocks[index];
    uint32_t needed = *length_bits;
    for (uint32_t pass = share->first_pass; pass < share->end_pass;) {
        const segment_share next = segment_from(p, block, pass, share->end_pass);
        needed = max_u32(needed, bit_length(next.length >> (bit_length(next.passes) - 1)));
        pass += next.passes;
    }
    const uint32_t more = needed - *length_bits;
    put_bits(&p->bits, (2U << more) - 2, more + 1);
    *length_bits = (uint8_t)needed;
    for (uint32_t pass = share->first_pass; pass < share->end_pass;) {
        const segment_share next = segment_from(p, block, pass, share->end_pass);
        put_bits(&p->bits, next.length, needed + bit_length(next.passes) - 1);
        pass += next.passes;
    }
}

typedef struct {
    const coded_band *band;
    rect cells;
    tag_tree_shape shape;
    tag_state *inclusion, *zero_planes;
} precinct_band;

static void write_block(packet *p, const precinct_band *band, uint32_t x, uint32_t y) {
    const uint32_t index = block_at(band->band, band->cells.x0 + x, band->cells.y0 + y);
    const contribution share = contribution_of(p, index);
    const uint8_t *values = p->writer->tree_values;
    uint8_t *length_bits = p->writer->state + p->writer->node_count * sizeof(tag_state) + index;
    if (*length_bits)
        put_bits(&p->bits, is_sent(&share), 1);
    else
        write_tag(p, &band->shape, band->inclusion, values, p->layer, p->layer + 1, x, y);
    if (!is_sent(&share))
        return;
    if (!*length_bits) {
        write_tag(p, &band->shape, band->zero_planes, values + band->shape.nodes, 0, NO_PLANES, x,
                  y);
        *length_bits = FIRST_LENGTH_BITS;
    }
    write_pass_count(&p->bits, share.end_pass - share.first_pass);
    write_lengths(p, index, &share, length_bits);
    p->body_bytes += share.end - share.start;
    if (p->layout && share.end > share.start)
        layout_add(p->layout, index, share.start, share.end - share.start);
}

static void lower_to_children(const tag_tree_shape *shape, uint32_t height, uint8_t *values) {
    memset(values, NO_PLANES, shape->start[0]);
    for (uint32_t level = 0; level + 1 < shape->levels; level++) {
        const uint32_t width = ceil_shift(shape->width, level);
        for (uint32_t y = 0; y < ceil_shift(height, level); y++) {
            const uint8_t *children = values + shape->start[level] + (size_t)y * width;
            uint8_t *parents =
                values + shape->start[level + 1] + (size_t)(y / 2) * ((width + 1) / 2);
            for (uint32_t x = 0; x < width; x++)
                parents[x / 2] = (uint8_t)min_u32(parents[x / 2], children[x]);
        }
    }
}

/* Inclusion values count from this layer. A block that can never be sent has no say in the zero
 * planes of those around it. */
static void build_trees(const packet *p, const precinct_band *band) {
    const tile_group *group = p->writer->group;
    uint8_t *inclusion = p->writer->tree_values, *zero_planes = inclusion + band->shape.nodes;
    uint32_t leaf = band->shape.start[0];
    for (uint32_t y = band->cells.y0; y < band->cells.y1; y++)
        for (uint32_t x = band->cells.x0; x < band->cells.x1; x++, leaf++) {
            const uint32_t index = block_at(band->band, x, y);
            const contribution share = contribution_of(p, index);
            const bool may_be_sent =
                group->layers > 1 ? group->blocks[index].passes : is_sent(&share);
            inclusion[leaf] = !is_sent(&share);
            zero_planes[leaf] = may_be_sent ? (uint8_t)share.zero_planes : NO_PLANES;
        }
    lower_to_children(&band->shape, rect_height(band->cells), inclusion);
    lower_to_children(&band->shape, rect_height(band->cells), zero_planes);
}

static bool has_contribution(const packet *p, const precinct_band *band) {
    for (uint32_t y = band->cells.y0; y < band->cells.y1; y++)
        for (uint32_t x = band->cells.x0; x < band->cells.x1; x++) {
            const contribution share = contribution_of(p, block_at(band->band, x, y));
            if (is_sent(&share))
                return true;
        }
    return false;
}

static uint32_t bands_of_precinct(const coded_tile *tile, const precinct_place *place,
                                  precinct_band bands[MOST_BANDS]) {
    uint32_t count = 0;
    for (uint32_t o = first_orientation(place->resolution);
         o <= last_orientation(place->resolution); o++) {
        const rect cells = partition_blocks(&tile->partition, place, o);
        if (!rect_is_empty(cells))
            bands[count++] = (precinct_band){
                .band = &tile->bands[place->component][band_index(place->resolution, o)],
                .cells = cells,
                .shape = tag_tree_shape_of(rect_width(cells), rect_height(cells))};
    }
    return count;
}

static void write_header(packet *p, const coded_tile *tile, const precinct_place *place) {
    precinct_band bands[MOST_BANDS];
    const uint32_t count = bands_of_precinct(tile, place, bands);
    bool has_blocks = false;
    for (uint32_t i = 0; i < count && !has_blocks; i++)
        has_blocks = has_contribution(p, &bands[i]);
    put_bits(&p->bits, has_blocks, 1);
    tag_state *nodes = (tag_state *)p->writer->state +
                       p->writer->first_nodes[tile - p->writer->group->tiles][place->number];
    for (precinct_band *band = bands; has_blocks && band < bands + count; band++) {
        band->inclusion = nodes;
        band->zero_planes = nodes + band->shape.nodes;
        nodes = band->zero_planes + band->shape.nodes;
        build_trees(p, band);
        for (uint32_t y = 0; y < rect_height(band->cells); y++)
            for (uint32_t x = 0; x < band->shape.width; x++)
                write_block(p, band, x, y);
    }
    header_finish_writing(&p->bits);
}

uint64_t packet_write(packet_writer *writer, const coded_tile *tile, const precinct_place *place,
                      uint32_t layer, uint32_t number, file_layout *layout) {
    const tile_coding *coding = tile->partition.coding;
    packet p = {.writer = writer,
                .bits = {.out = layout ? &layout->headers : NULL},
                .before = layer ? group_layer(writer->group, layer - 1) : NULL,
                .after = group_layer(writer->group, layer),
                .layer = layer,
                .style = coding->components[place->component].style->block_style,
                .layout = layout};
    const size_t piece = layout ? layout->pieces.count : 0;
    const size_t start = layout ? layout->headers.bytes.count : 0;
    if (layout)
        layout_add_header(layout, start);
    if (layout && coding->uses_sop) {
        put_u16(&layout->headers, MARKER_SOP);
        put_u16(&layout->headers, SOP_BYTES - 2);
        put_u16(&layout->headers, number);
    }
    write_header(&p, tile, place);
    if (layout && coding->uses_eph)
        put_u16(&layout->headers, MARKER_EPH);
    if (layout)
        layout_fill_header(layout, piece, start);
    return (coding->uses_sop ? SOP_BYTES : 0U) + p.bits.bytes + (coding->uses_eph ? 2U : 0U) +
           p.body_bytes;
}

typedef void precinct_visitor(void *context, const coded_tile *tile, const precinct_place *place);

static void visit_precincts(const coded_tile *tile, precinct_visitor *visit, void *context) {
    const tile_partition *partition = &tile->partition;
    for (uint32_t c = 0; c < partition->size->component_count; c++)
        for (uint32_t r = 0; r <= partition->coding->components[c].style->levels; r++) {
            const rect cells = partition->components[c][r].precincts;
            for (uint32_t y = cells.y0; y < cells.y1; y++)
                for (uint32_t x = cells.x0; x < cells.x1; x++) {
                    const precinct_place place = partition_precinct(partition, c, r, x, y);
                    visit(context, tile, &place);
                }
        }
}

typedef struct {
    packet_writer *writer;
    uint32_t layer;
    bool has_lengths;
    uint64_t *component_bytes;
} measurement;

static void measure_packet(void *context, const coded_tile *tile, const precinct_place *place) {
    const measurement *sum = context;
    const uint64_t size = packet_write(sum->writer, tile, place, sum->layer, 0, NULL);
    sum->component_bytes[place->component] +=
        size + (sum->has_lengths ? packet_length_bytes(size) : 0);
}

void packets_measure(packet_writer *writer, uint32_t layer, bool has_lengths,
                     uint64_t *component_bytes) {
    measurement sum = {writer, layer, has_lengths, NULL};
    sum.component_bytes = component_bytes;
    for (uint32_t i = 0; i < writer->group->tile_count; i++)
        visit_precincts(&writer->group->tiles[i], measure_packet, &sum);
}

typedef struct {
    size_t *first_nodes;
    size_t total, largest;
} node_count;

static void count_nodes(void *context, const coded_tile *tile, const precinct_place *place) {
    node_count *nodes = context;
    precinct_band bands[MOST_BANDS];
    nodes->first_nodes[place->number] = nodes->total;
    for (uint32_t i = bands_of_precinct(tile, place, bands); i-- > 0;) {
        nodes->total += (size_t)2 * bands[i].shape.nodes;
        nodes->largest = max_u64(nodes->largest, bands[i].shape.nodes);
    }
}

bool packet_writer_init(packet_writer *writer, const tile_group *group, arena *memory,
                        diagnosis *why) {
    *writer = (packet_writer){
        group, .first_nodes = arena_take(memory, group->tile_count * sizeof(void *), why)};
    node_count nodes = {0};
    for (uint32_t i = 0; writer->first_nodes && i < group->tile_count; i++) {
        nodes.first_nodes = writer->first_nodes[i] =
            arena_take(memory, group->tiles[i].partition.precinct_count * sizeof(size_t), why);
        if (!nodes.first_nodes)
            return false;
        visit_precincts(&group->tiles[i], count_nodes, &nodes);
    }
    writer->node_count = nodes.total;
    writer->state_bytes = nodes.total * sizeof(tag_state) + group->block_count;
    writer->state = arena_take_zeroed(memory, writer->state_bytes, 1, why);
    writer->checkpoint = arena_take(memory, writer->state_bytes, why);
    writer->tree_values = arena_take(memory, 2 * nodes.largest, why);
    return writer->first_nodes && writer->state && writer->checkpoint && writer->tree_values;
}

void packet_writer_rewind(packet_writer *writer) { memset(writer->state, 0, writer->state_bytes); }

void packet_writer_save(packet_writer *writer) {
    memcpy(writer->checkpoint, writer->state, writer->state_bytes);
}

void packet_writer_restore(packet_writer *writer) {
    memcpy(writer->state, writer->checkpoint, writer->state_bytes);
}
