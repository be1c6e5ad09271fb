#include "container/packets/packet_writer.h"

#include "container/packets/header_bits.h"
#include "container/packets/tag_tree.h"
#include "model/passes.h"

enum { FIRST_LENGTH_BITS = 3, NO_PLANES = 255, MOST_BANDS = 3, MOST_ZEROS = 31 };

typedef struct { /* what one packet holds of a block */
    uint32_t first_pass, end_pass;
    uint32_t start, end; /* in the block's data */
    bool is_first;       /* of the block's */
} contribution;

typedef struct {
    packet_writer *writer;
    header_writer bits;
    const uint8_t *before, *after; /* the passes sent */
    uint32_t layer, style;
    uint64_t body_bytes;
    file_layout *layout;
} packet;

/* The last cleanup among so many passes of an HT block. */
static inline uint32_t last_cleanup(uint32_t passes) { return (passes - 1) / 3 * 3; }

/* A set with nothing significant has no bytes, and is left out. So are refinement passes until
 * they have a byte, since decoders disagree on what they mean without one. */
static inline uint32_t ht_passes_with_bytes(const coded_block *block, uint32_t passes) {
    const uint32_t length = coded_length(block, passes);
    if (!length)
        return 0;
    const uint32_t to_cleanup = last_cleanup(passes) + 1;
    return length == coded_length(block, to_cleanup) ? to_cleanup : passes;
}

/* The sets that an HT block counts among its zero planes. The tag tree has to tell of those before
 * the later layers are known, so with several layers any other sets before the first one that is
 * sent become placeholder passes. */
static inline uint32_t skipped_sets(const packet *p, uint32_t index) {
    const tile_group *group = p->writer->group;
    const uint32_t passes =
        group->layers > 1 ? group->blocks[index].chosen_passes : p->after[index];
    return passes ? (passes - 1) / 3 : 0;
}

/* Only the set of the last pass has bytes in the packet. Any other passes are empty. */
static contribution ht_contribution(const packet *p, uint32_t index) {
    const coded_block *block = &p->writer->group->blocks[index];
    const uint32_t before = ht_passes_with_bytes(block, p->before[index]);
    const uint32_t after = ht_passes_with_bytes(block, p->after[index]);
    const uint32_t start = coded_set_start(block, last_cleanup(after));
    const uint32_t sent = before > last_cleanup(after) ? coded_length(block, before) : 0;
    return (contribution){before ? before : 3 * skipped_sets(p, index), after, start + sent,
                          start + coded_length(block, after), !before};
}

static inline bool is_ht_sent(const packet *p, uint32_t index) {
    const coded_block *block = &p->writer->group->blocks[index];
    const uint32_t before = p->before[index], after = p->after[index];
    return before ? ht_passes_with_bytes(block, before) != ht_passes_with_bytes(block, after)
                  : coded_length(block, after) > 0;
}

/* For a block that is sent. */
static inline contribution contribution_of(const packet *p, uint32_t index) {
    if (p->style & STYLE_HT)
        return ht_contribution(p, index);
    const coded_block *block = &p->writer->group->blocks[index];
    const uint32_t before = p->before[index], after = p->after[index];
    return (contribution){before, after, coded_length(block, before), coded_length(block, after),
                          !before};
}

typedef struct {
    const tag_tree_shape *shape;
    tag_state *states;
    const uint8_t *values;
    uint32_t base; /* is added to the values */
    uint32_t threshold;
} tag_tree;

/* Codes the nodes above a leaf that lie under `level`, where the value is known. The steps mirror
 * those of the reader. Gives the level of the node at which the threshold was reached, or 0. */
static inline uint32_t write_tag(packet *p, tag_tree tree, uint32_t level, uint32_t value,
                                 uint32_t x, uint32_t y) {
    while (level-- > 0) {
        const uint32_t node = tag_tree_node(tree.shape, level, x, y);
        const uint32_t goal = min_u32(tree.base + tree.values[node], tree.threshold);
        value = max_u32(value, tree.states[node].at_least);
        if (tree.states[node].is_known)
            continue;
        for (; UNLIKELY(goal > value + MOST_ZEROS); value += MOST_ZEROS)
            put_bits(&p->bits, 0, MOST_ZEROS);
        const uint32_t zeros = max_u32(goal, value) - value,
                       is_known = value + zeros < tree.threshold;
        value += zeros;
        tree.states[node] = (tag_state){(uint16_t)value, (uint16_t)is_known};
        put_bits(&p->bits, is_known, zeros + is_known);
        if (!is_known)
            return level;
    }
    return 0;
}

/* A packet comes to each node at its first block, so a block has only the nodes to code whose
 * corner it is. If the node above those is not known, nothing under it has been sent. */
static inline uint32_t write_inclusion(packet *p, tag_tree tree, uint32_t x, uint32_t y) {
    const uint32_t levels = tree.shape->levels;
    const uint32_t own = min_u32(lowest_bit(x | y | 1U << MAX_TREE_LEVELS) + 1, levels);
    const tag_state above =
        own < levels ? tree.states[tag_tree_node(tree.shape, own, x, y)] : (tag_state){0, true};
    return above.is_known ? write_tag(p, tree, own, above.at_least, x, y) : own;
}

static inline void write_zero_planes(packet *p, tag_tree tree, uint32_t x, uint32_t y) {
    uint32_t value;
    const uint32_t level = tag_tree_known_level(tree.shape, tree.states, x, y, &value);
    write_tag(p, tree, level, value, x, y);
}

/* Table B.4. */
static inline void write_pass_count(header_writer *bits, uint32_t passes) {
    static const uint8_t codes[] = {0, 0x0, 0x2, 0xC, 0xD, 0xE}, lengths[] = {0, 1, 2, 4, 4, 4};
    if (passes <= 5)
        put_bits(bits, codes[passes], lengths[passes]);
    else if (passes <= 36)
        put_bits(bits, 0x1E0 | (passes - 6), 9);
    else
        put_bits(bits, 0xFF80 | (passes - 37), 16);
}

typedef struct {
    uint32_t passes, length;
} segment_share;

/* T.814 B.3: placeholder passes count towards the first cleanup's segment. After that one, a
 * segment ends with each cleanup and with each MagRef. */
static segment_share ht_segment_from(const coded_block *block, const contribution *share,
                                     uint32_t pass) {
    const uint32_t cleanup = last_cleanup(share->end_pass);
    if (pass == cleanup || (pass < cleanup && share->is_first))
        return (segment_share){cleanup + 1 - pass, coded_length(block, cleanup + 1)};
    const uint32_t passes =
        kind_of_pass(pass) == PASS_SIGNIFICANCE ? min_u32(share->end_pass - pass, 2) : 1;
    return (segment_share){passes, pass < cleanup ? 0
                                                  : coded_length(block, pass + passes) -
                                                        coded_length(block, pass)};
}

static segment_share segment_from(const packet *p, const coded_block *block,
                                  const contribution *share, uint32_t pass) {
    if (p->style & STYLE_HT)
        return ht_segment_from(block, share, pass);
    const uint32_t passes = passes_in_segment(p->style, pass, share->end_pass - pass);
    return (segment_share){passes, coded_length(block, pass + passes) - coded_length(block, pass)};
}

/* B.10.7.1: raises Lblock if `needed` is more. */
static inline void write_length_bits(packet *p, uint32_t needed, uint8_t *length_bits) {
    const uint32_t more = max_u32(needed, *length_bits) - *length_bits;
    put_bits(&p->bits, (2U << more) - 2, more + 1);
    *length_bits = (uint8_t)(*length_bits + more);
}

static inline uint32_t length_bits_for(segment_share segment) {
    return bit_length(segment.length >> bit_length(segment.passes / 2));
}

static inline void write_length(packet *p, segment_share segment, uint32_t length_bits) {
    put_bits(&p->bits, segment.length, length_bits + bit_length(segment.passes / 2));
}

static void write_segment_lengths(packet *p, const coded_block *block, const contribution *share,
                                  uint8_t *length_bits) {
    uint32_t needed = 0;
    for (uint32_t pass = share->first_pass; pass < share->end_pass;) {
        const segment_share next = segment_from(p, block, share, pass);
        needed = max_u32(needed, length_bits_for(next));
        pass += next.passes;
    }
    write_length_bits(p, needed, length_bits);
    for (uint32_t pass = share->first_pass; pass < share->end_pass;) {
        const segment_share next = segment_from(p, block, share, pass);
        write_length(p, next, *length_bits);
        pass += next.passes;
    }
}

static inline void write_contribution(packet *p, uint32_t index, uint8_t *length_bits) {
    const contribution share = contribution_of(p, index);
    const segment_share whole = {share.end_pass - share.first_pass, share.end - share.start};
    write_pass_count(&p->bits, whole.passes);
    if (((p->style & STYLE_HT) || style_has_segments(p->style)) && whole.passes > 1) {
        write_segment_lengths(p, &p->writer->group->blocks[index], &share, length_bits);
    } else {
        write_length_bits(p, length_bits_for(whole), length_bits);
        write_length(p, whole, *length_bits);
    }
    p->body_bytes += whole.length;
    if (p->layout && whole.length)
        layout_add(p->layout, index, share.start, whole.length);
}

typedef struct {
    const coded_band *band;
    rect cells;
    tag_tree_shape shape;
    /* Each is of the inclusion tree, and then of that for the zero planes. */
    tag_state *states;
    uint8_t *values;
} precinct_band;

struct precinct {
    const coded_tile *tile;
    uint32_t number, count;
    precinct_band bands[MOST_BANDS];
};

static uint32_t first_in_row(const precinct_band *band, uint32_t y) {
    return block_at(band->band, band->cells.x0, band->cells.y0 + y);
}

static void write_row(packet *p, const precinct_band *band, uint32_t y) {
    const tag_tree_shape *shape = &band->shape;
    const uint32_t first = first_in_row(band, y);
    uint8_t *length_bits = p->writer->state + p->writer->node_count * sizeof(tag_state) + first;
    const tag_tree inclusion = {shape, band->states, band->values, p->layer, p->layer + 1};
    const tag_tree zero_planes = {shape, band->states + shape->nodes, band->values + shape->nodes,
                                  0, NO_PLANES};
    const uint8_t *is_left_out = band->values + tag_tree_node(shape, 0, 0, y);
    for (uint32_t x = 0; x < shape->width; x++) {
        const bool sends = !is_left_out[x];
        if (length_bits[x])
            put_bits(&p->bits, sends, 1);
        else /* skips the other blocks under a node that has nothing to send */
            x |= (1U << write_inclusion(p, inclusion, x, y)) - 1;
        if (!sends)
            continue;
        if (!length_bits[x]) {
            write_zero_planes(p, zero_planes, x, y);
            length_bits[x] = FIRST_LENGTH_BITS;
        }
        write_contribution(p, first + x, &length_bits[x]);
    }
}

static void lower_to_children(const precinct_band *band, uint8_t *values) {
    const tag_tree_shape *shape = &band->shape;
    for (uint32_t level = 0; level + 1 < shape->levels; level++) {
        const size_t width = ceil_shift(shape->width, level);
        const uint32_t height = ceil_shift(rect_height(band->cells), level);
        uint8_t *parent = values + shape->start[level + 1];
        for (uint32_t y = 0; y < height; y += 2) {
            const uint8_t *upper = values + shape->start[level] + y * width;
            const uint8_t *lower = y + 1 < height ? upper + width : upper;
            for (size_t x = 0; x < width; x += 2) {
                const size_t right = min_u64(x + 1, width - 1);
                *parent++ = (uint8_t)min_u32(min_u32(upper[x], upper[right]),
                                             min_u32(lower[x], lower[right]));
            }
        }
    }
}

/* Its values count from this layer. Gives whether any block is sent. */
static bool build_inclusion_tree(const packet *p, const precinct_band *band) {
    const uint32_t width = band->shape.width;
    uint8_t *leaves = band->values + band->shape.start[0];
    for (uint32_t y = 0; y < rect_height(band->cells); y++, leaves += width) {
        const uint32_t first = first_in_row(band, y);
        const uint8_t *before = p->before + first, *after = p->after + first;
        if (p->style & STYLE_HT)
            for (uint32_t x = 0; x < width; x++)
                leaves[x] = !is_ht_sent(p, first + x);
        else
            for (size_t x = 0; x < width; x++)
                leaves[x] = before[x] == after[x];
    }
    lower_to_children(band, band->values);
    return !band->values[0];
}

/* A block that can never be sent has no say in the zero planes of those around it. With several
 * layers the values do not depend on the passes, so they stay as they are once the root is known.
 */
static void build_zero_planes_tree(const packet *p, const precinct_band *band) {
    const tile_group *group = p->writer->group;
    uint8_t *values = band->values + band->shape.nodes;
    for (uint32_t y = 0, leaf = band->shape.start[0]; y < rect_height(band->cells); y++)
        for (uint32_t x = 0, index = first_in_row(band, y); x < band->shape.width;
             x++, index++, leaf++) {
            const coded_block *block = &group->blocks[index];
            const uint32_t skipped = p->style & STYLE_HT ? skipped_sets(p, index) : 0;
            const bool is_never_sent = group->layers > 1 ? !block->passes : band->values[leaf];
            values[leaf] = (uint8_t)((block->zero_planes + skipped) | is_never_sent * NO_PLANES);
        }
    lower_to_children(band, values);
}

/* In most progressions a precinct's packets follow each other, so the last one is kept. */
static const precinct *enter_precinct(const packet_writer *writer, const coded_tile *tile,
                                      const precinct_place *place) {
    precinct *entered = writer->last_precinct;
    if (entered->tile == tile && entered->number == place->number)
        return entered;
    entered->tile = tile;
    entered->number = place->number;
    size_t first = writer->first_nodes[tile - writer->group->tiles][place->number];
    entered->count = 0;
    for (uint32_t o = first_orientation(place->resolution);
         o <= last_orientation(place->resolution); o++) {
        precinct_band *band = &entered->bands[entered->count];
        band->cells = partition_blocks(&tile->partition, place, o);
        if (rect_is_empty(band->cells))
            continue;
        band->band = &tile->bands[place->component][band_index(place->resolution, o)];
        band->shape = tag_tree_shape_of(rect_width(band->cells), rect_height(band->cells));
        band->states = (tag_state *)writer->state + first;
        band->values = writer->tree_values + first;
        first += (size_t)2 * band->shape.nodes;
        entered->count++;
    }
    return entered;
}

static void write_header(packet *p, const precinct *own) {
    const precinct_band *end = own->bands + own->count;
    bool has_blocks = false;
    for (const precinct_band *band = own->bands; band < end; band++)
        has_blocks |= build_inclusion_tree(p, band);
    put_bits(&p->bits, has_blocks ? 1 : 0, 1);
    for (const precinct_band *band = own->bands; has_blocks && band < end; band++) {
        if (!band->states[band->shape.nodes].is_known && !band->values[0])
            build_zero_planes_tree(p, band);
        for (uint32_t y = 0; y < rect_height(band->cells); y++)
            write_row(p, band, y);
    }
    header_finish_writing(&p->bits);
}

uint64_t packet_write(packet_writer *writer, const coded_tile *tile, const precinct_place *place,
                      uint32_t layer, uint32_t number, file_layout *layout) {
    const tile_coding *coding = tile->partition.coding;
    packet p = {.writer = writer,
                .bits = {.out = layout ? &layout->headers : NULL},
                .before = layer ? group_layer(writer->group, layer - 1) : writer->no_passes,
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
    write_header(&p, enter_precinct(writer, tile, place));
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
    size_t total;
} node_count;

static void count_nodes(void *context, const coded_tile *tile, const precinct_place *place) {
    node_count *nodes = context;
    nodes->first_nodes[place->number] = nodes->total;
    for (uint32_t o = first_orientation(place->resolution);
         o <= last_orientation(place->resolution); o++) {
        const rect cells = partition_blocks(&tile->partition, place, o);
        if (!rect_is_empty(cells))
            nodes->total +=
                (size_t)2 * tag_tree_shape_of(rect_width(cells), rect_height(cells)).nodes;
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
    writer->tree_values = arena_take(memory, nodes.total, why);
    writer->no_passes = arena_take_zeroed(memory, group->block_count, 1, why);
    writer->last_precinct = arena_take_zeroed(memory, 1, sizeof(precinct), why);
    return writer->first_nodes && writer->state && writer->checkpoint && writer->tree_values &&
           writer->no_passes && writer->last_precinct;
}

void packet_writer_rewind(packet_writer *writer) { memset(writer->state, 0, writer->state_bytes); }

void packet_writer_save(packet_writer *writer) {
    memcpy(writer->checkpoint, writer->state, writer->state_bytes);
}

void packet_writer_restore(packet_writer *writer) {
    memcpy(writer->state, writer->checkpoint, writer->state_bytes);
}
