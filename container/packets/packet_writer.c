/* Rate control measures every header several times, so the loop over a row of blocks is most of
 * the encoder's time on the host. What it needs is therefore copied into locals, which no store
 * can alias, and its steps are inlined.
 *
 * The two tag trees of a band (container/packets/tag_tree.h) have the same shape, and a node's zero
 * planes are told in the packet that first includes it. So one node_state serves both. */
#include "container/packets/packet_writer.h"

#include "container/packets/header_bits.h"
#include "container/packets/tag_tree.h"
#include "model/passes.h"

enum { NO_PLANES = 255, MOST_BANDS = 3 };

typedef enum { NODE_LEFT_OUT, NODE_INCLUDED, NODE_TOLD = 3 /* also the first Lblock */ } node_stage;

struct node_state {
    uint16_t first_layer; /* that includes it, or the earliest that still may */
    uint16_t stage;       /* a node_stage. Once a leaf is told, this is its block's Lblock */
};

typedef struct { /* what one packet holds of a block */
    uint32_t first_pass, end_pass;
    uint32_t start, end; /* in the block's data */
    bool is_first;       /* of the block's */
} contribution;

typedef struct {
    const coded_block *blocks;
    const uint8_t *before, *after; /* the passes sent */
    uint32_t layer, style;
    bool has_layers;
    bit_packer bits;
    uint64_t body_bytes;
    file_piece *next_piece; /* NULL: only measure */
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
    const uint32_t passes = p->has_layers ? p->blocks[index].chosen_passes : p->after[index];
    return passes ? (passes - 1) / 3 : 0;
}

static inline uint8_t zero_planes_of(const packet *p, uint32_t index) {
    return (uint8_t)(p->blocks[index].zero_planes +
                     (p->style & STYLE_HT ? skipped_sets(p, index) : 0));
}

/* Only the set of the last pass has bytes in the packet. Any other passes are empty. */
SHARED_INLINE contribution ht_contribution(const packet *p, uint32_t index) {
    const coded_block *block = &p->blocks[index];
    if (p->after[index] == 1)
        return (contribution){0, 1, 0, coded_length(block, 1), true};
    const uint32_t before = ht_passes_with_bytes(block, p->before[index]);
    const uint32_t after = ht_passes_with_bytes(block, p->after[index]);
    const uint32_t start = coded_set_start(block, last_cleanup(after));
    const uint32_t sent = before > last_cleanup(after) ? coded_length(block, before) : 0;
    return (contribution){before ? before : 3 * skipped_sets(p, index), after, start + sent,
                          start + coded_length(block, after), !before};
}

static inline bool is_ht_sent(const packet *p, uint32_t index) {
    const coded_block *block = &p->blocks[index];
    const uint32_t before = p->before[index], after = p->after[index];
    return before ? ht_passes_with_bytes(block, before) != ht_passes_with_bytes(block, after)
                  : coded_length(block, after) > 0;
}

/* For a block that is sent. */
SHARED_INLINE contribution contribution_of(const packet *p, uint32_t index) {
    if (p->style & STYLE_HT)
        return ht_contribution(p, index);
    const coded_block *block = &p->blocks[index];
    const uint32_t before = p->before[index], after = p->after[index];
    return (contribution){before, after, coded_length(block, before), coded_length(block, after),
                          !before};
}

typedef struct { /* the nodes over one row of blocks */
    /* By level. Above the root is one more node, which is told from the start. */
    const ptrdiff_t *starts;
    uint32_t corners; /* the row's number, and a bit at the root's level */
    node_state *states;
    const uint8_t *is_left_out, *zero_planes;
} tree_row;

SHARED_INLINE ptrdiff_t node_at(const tree_row *row, uint32_t level, uint32_t x) {
    return row->starts[level] + (x >> level);
}

/* Says whether a node that has been left out so far is now included, under one that is. */
SHARED_INLINE void write_inclusion(packet *p, node_state *state, node_state above, uint32_t sends) {
    pack_after_zeros(&p->bits, p->layer - max_u32(above.first_layer, state->first_layer), sends);
    *state = (node_state){(uint16_t)(p->layer + !sends), (uint16_t)sends};
}

/* A packet comes to each node at its first block, so a block has only the nodes to code whose
 * corner it is. Gives the level of the one above the leaf that is left out, or else 0. */
SHARED_INLINE uint32_t include_above(packet *p, const tree_row *row, uint32_t x) {
    uint32_t level = lowest_bit(x | row->corners) + 1;
    const node_state *above = &row->states[node_at(row, level, x)];
    while (above->stage != NODE_LEFT_OUT) {
        if (!--level)
            break;
        const ptrdiff_t node = node_at(row, level, x);
        if (row->states[node].stage == NODE_LEFT_OUT)
            write_inclusion(p, &row->states[node], *above, !row->is_left_out[node]);
        above = &row->states[node];
    }
    return level;
}

/* A node's zero planes are coded as their rise over those of the node above it. */
SHARED_INLINE void tell_zero_planes(packet *p, const tree_row *row, ptrdiff_t node,
                                    ptrdiff_t above) {
    pack_after_zeros(&p->bits, (uint32_t)(row->zero_planes[node] - row->zero_planes[above]), 1);
    row->states[node].stage = NODE_TOLD;
}

SHARED_INLINE void tell_above(packet *p, const tree_row *row, uint32_t x) {
    uint32_t level = 1;
    while (row->states[node_at(row, level, x)].stage != NODE_TOLD)
        level++;
    for (; level > 1; level--)
        tell_zero_planes(p, row, node_at(row, level - 1, x), node_at(row, level, x));
}

typedef struct {
    uint32_t passes, length;
} segment_share;

/* T.814 B.3: placeholder passes count towards the first cleanup's segment. After that one, a
 * segment ends with each cleanup and with each MagRef. */
SHARED_INLINE segment_share ht_segment_from(const coded_block *block, const contribution *share,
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

SHARED_INLINE segment_share segment_from(const packet *p, const coded_block *block,
                                         const contribution *share, uint32_t pass) {
    if (p->style & STYLE_HT)
        return ht_segment_from(block, share, pass);
    const uint32_t passes = passes_in_segment(p->style, pass, share->end_pass - pass);
    return (segment_share){passes, coded_length(block, pass + passes) - coded_length(block, pass)};
}

/* The number of passes (table B.4), and the rise of Lblock to what is `needed` (B.10.7.1). */
SHARED_INLINE void write_counts(packet *p, uint32_t passes, uint32_t needed,
                                uint16_t *length_bits) {
    /* A code is its offset plus the passes. */
    static const struct {
        int32_t offset;
        uint32_t bits;
    } codes[] = {{-1, 1}, {0, 2}, {0xC - 3, 4}, {0x1E0 - 6, 9}, {0xFF80 - 37, 16}};
    const size_t kind = (size_t)(passes > 1) + (passes > 2) + (passes > 5) + (passes > 36);
    const uint32_t more = max_u32(needed, *length_bits) - *length_bits;
    pack_bits(&p->bits, ((passes + (uint32_t)codes[kind].offset + 1) << (more + 1)) - 2,
              codes[kind].bits + more + 1);
    *length_bits = (uint16_t)(*length_bits + more);
}

/* What a length gets beyond Lblock. */
static inline uint32_t extra_bits(segment_share segment) {
    return bit_length(segment.passes | 1) - 1;
}

/* At least 1, which is less than any Lblock. */
static inline uint32_t length_bits_for(segment_share segment) {
    return bit_length(segment.length >> extra_bits(segment) | 1);
}

SHARED_INLINE void write_segments(packet *p, const coded_block *block, const contribution *share,
                                  uint16_t *length_bits) {
    segment_share segments[UINT8_MAX];
    uint32_t needed = 0, count = 0;
    for (uint32_t pass = share->first_pass; pass < share->end_pass; count++) {
        segments[count] = segment_from(p, block, share, pass);
        needed = max_u32(needed, length_bits_for(segments[count]));
        pass += segments[count].passes;
    }
    write_counts(p, share->end_pass - share->first_pass, needed, length_bits);
    for (uint32_t i = 0; i < count; i++)
        pack_bits(&p->bits, segments[i].length, *length_bits + extra_bits(segments[i]));
}

SHARED_INLINE void write_contribution(packet *p, uint32_t index, uint16_t *length_bits) {
    const contribution share = contribution_of(p, index);
    const segment_share whole = {share.end_pass - share.first_pass, share.end - share.start};
    if (((p->style & STYLE_HT) || style_has_segments(p->style)) && whole.passes > 1) {
        write_segments(p, &p->blocks[index], &share, length_bits);
    } else {
        write_counts(p, whole.passes, length_bits_for(whole), length_bits);
        pack_bits(&p->bits, whole.length, *length_bits + extra_bits(whole));
    }
    p->body_bytes += whole.length;
    if (p->next_piece && whole.length)
        *p->next_piece++ = (file_piece){0, index, share.start, whole.length};
}

SHARED_INLINE void write_row(packet *p, const tree_row *row, uint32_t first, uint32_t width) {
    const ptrdiff_t leaves = row->starts[0], parents = row->starts[1];
    for (uint32_t x = 0; x < width; x++) {
        node_state *state = &row->states[leaves + x];
        const bool sends = !row->is_left_out[leaves + x];
        if (state->stage != NODE_LEFT_OUT) {
            pack_bits(&p->bits, sends, 1);
            if (!sends)
                continue;
        } else {
            const node_state *parent = &row->states[parents + x / 2];
            const uint32_t level = parent->stage == NODE_LEFT_OUT ? include_above(p, row, x) : 0;
            if (level) {
                x |= (1U << level) - 1; /* the other blocks under that node have nothing to say */
                continue;
            }
            write_inclusion(p, state, *parent, sends);
            if (!sends)
                continue;
            if (parent->stage != NODE_TOLD)
                tell_above(p, row, x);
            tell_zero_planes(p, row, leaves + x, parents + x / 2);
        }
        write_contribution(p, first + x, &state->stage);
    }
}

typedef struct {
    uint32_t first_block, pitch, height;
    tag_tree_shape shape;
    /* Each points to the root, and has the node above that before it. */
    node_state *states;
    uint8_t *is_left_out; /* of this packet, with all that is under the node */
    uint8_t *zero_planes; /* the fewest under it */
} precinct_band;

struct precinct {
    const coded_tile *tile;
    uint32_t number, count;
    size_t block_count;
    precinct_band bands[MOST_BANDS];
};

SHARED_INLINE void write_band(packet *p, const precinct_band *band) {
    const uint32_t width = band->shape.width, levels = band->shape.levels;
    ptrdiff_t starts[MAX_TREE_LEVELS + 1];
    for (uint32_t level = 0; level < levels; level++)
        starts[level] = band->shape.start[level];
    starts[levels] = -1;
    band->states[-1] = (node_state){0, NODE_TOLD};
    band->zero_planes[-1] = 0;
    tree_row row = {starts, 0, band->states, band->is_left_out, band->zero_planes};
    for (uint32_t y = 0; y < band->height; y++) {
        for (uint32_t level = 0; y && level <= lowest_bit(y); level++)
            starts[level] += ceil_shift(width, level);
        row.corners = y | 1U << levels >> 1;
        write_row(p, &row, band->first_block + y * band->pitch, width);
    }
}

static void lower_to_children(const precinct_band *band, uint8_t *values) {
    const tag_tree_shape *shape = &band->shape;
    for (uint32_t level = 0; level + 1 < shape->levels; level++) {
        const size_t width = ceil_shift(shape->width, level);
        const uint32_t height = ceil_shift(band->height, level);
        uint8_t *parent = values + shape->start[level + 1];
        for (uint32_t y = 0; y < height; y += 2) {
            const uint8_t *upper = values + shape->start[level] + y * width;
            const uint8_t *lower = y + 1 < height ? upper + width : upper;
            for (size_t x = 0; x + 1 < width; x += 2)
                *parent++ = (uint8_t)min_u32(min_u32(upper[x], upper[x + 1]),
                                             min_u32(lower[x], lower[x + 1]));
            if (width % 2)
                *parent++ = (uint8_t)min_u32(upper[width - 1], lower[width - 1]);
        }
    }
}

/* Gives whether any block is sent. Unless one is sent for the first time, each node above the
 * leaves is either told already or left out. */
SHARED_INLINE bool build_inclusion_tree(const packet *p, const precinct_band *band) {
    const size_t count = (size_t)band->shape.width * band->height;
    const size_t run = band->pitch == band->shape.width ? count : band->shape.width;
    uint8_t *leaves = band->is_left_out + band->shape.start[0];
    for (size_t done = 0, first = band->first_block; done < count;
         done += run, first += band->pitch)
        if (p->style & STYLE_HT)
            for (size_t i = 0; i < run; i++)
                leaves[done + i] = !is_ht_sent(p, (uint32_t)(first + i));
        else
            for (size_t i = 0; i < run; i++)
                leaves[done + i] = p->before[first + i] == p->after[first + i];
    const node_state *states = band->states + band->shape.start[0];
    uint8_t sends_none = true, has_newcomer = false;
    for (size_t i = 0; i < count; i++) {
        sends_none &= leaves[i];
        has_newcomer |= !(leaves[i] | states[i].stage);
    }
    if (has_newcomer)
        lower_to_children(band, band->is_left_out);
    else
        memset(band->is_left_out, true, band->shape.start[0]);
    return !sends_none;
}

/* A block that can never be sent has no say in the zero planes of those around it. The values do
 * not depend on the passes, so they stay as they are once the root is told. */
SHARED_INLINE void build_zero_planes_tree(const packet *p, const precinct_band *band) {
    const uint32_t width = band->shape.width, height = band->height, pitch = band->pitch;
    uint8_t *leaf = band->zero_planes + band->shape.start[0];
    for (uint32_t y = 0, first = band->first_block; y < height; y++, first += pitch)
        for (uint32_t index = first; index < first + width; index++)
            *leaf++ = p->blocks[index].passes ? zero_planes_of(p, index) : NO_PLANES;
    lower_to_children(band, band->zero_planes);
}

/* With one layer, a block that is left out is never sent, so one tree gives the other. */
SHARED_INLINE void build_both_trees(const packet *p, const precinct_band *band) {
    const uint32_t width = band->shape.width, height = band->height, pitch = band->pitch;
    uint8_t *zero_planes = band->zero_planes, *leaf = zero_planes + band->shape.start[0];
    for (uint32_t y = 0, first = band->first_block; y < height; y++, first += pitch)
        for (uint32_t index = first; index < first + width; index++) {
            const uint32_t passes = p->after[index];
            const bool sends =
                p->style & STYLE_HT ? coded_length(&p->blocks[index], passes) : passes;
            *leaf++ = sends ? zero_planes_of(p, index) : NO_PLANES;
        }
    lower_to_children(band, zero_planes);
    uint8_t *is_left_out = band->is_left_out;
    for (size_t node = 0, count = band->shape.nodes; node < count; node++)
        is_left_out[node] = zero_planes[node] == NO_PLANES;
}

/* Gives whether any block is sent. */
SHARED_INLINE bool build_trees(const packet *p, const precinct_band *band) {
    if (!p->has_layers) {
        build_both_trees(p, band);
        return !band->is_left_out[0];
    }
    const bool sends = build_inclusion_tree(p, band);
    if (sends && band->states[0].stage == NODE_LEFT_OUT)
        build_zero_planes_tree(p, band);
    return sends;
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
    entered->block_count = entered->count = 0;
    for (uint32_t o = first_orientation(place->resolution);
         o <= last_orientation(place->resolution); o++) {
        const rect cells = partition_blocks(&tile->partition, place, o);
        if (rect_is_empty(cells))
            continue;
        const coded_band *whole = &tile->bands[place->component][band_index(place->resolution, o)];
        precinct_band *band = &entered->bands[entered->count++];
        band->first_block = block_at(whole, cells.x0, cells.y0);
        band->pitch = rect_width(whole->cells);
        band->height = rect_height(cells);
        band->shape = tag_tree_shape_of(rect_width(cells), band->height);
        band->states = writer->states + ++first;
        band->is_left_out = writer->tree_values + first;
        band->zero_planes = band->is_left_out + writer->node_count;
        first += band->shape.nodes;
        entered->block_count += rect_area(cells);
    }
    return entered;
}

SHARED_INLINE void write_header(packet *p, const precinct *own) {
    const precinct_band *end = own->bands + own->count;
    bool has_blocks = false;
    for (const precinct_band *band = own->bands; band < end; band++)
        has_blocks |= build_trees(p, band);
    pack_bits(&p->bits, has_blocks, 1);
    for (const precinct_band *band = own->bands; has_blocks && band < end; band++)
        write_band(p, band);
}

/* Gives the size of the header and the body. */
static uint64_t write_contents(const packet_writer *writer, const precinct *own, uint32_t layer,
                               uint32_t style, file_layout *layout) {
    const tile_group *group = writer->group;
    if (layout && !list_reserve(&layout->pieces, own->block_count)) {
        layout->headers.failed = true;
        layout = NULL;
    }
    header_writer header = {.out = layout ? &layout->headers : NULL};
    uint32_t words[PACKED_WORDS];
    packet p = {.blocks = group->blocks,
                .before = layer ? group_layer(group, layer - 1) : writer->no_passes,
                .after = group_layer(group, layer),
                .layer = layer,
                .has_layers = group->layers > 1,
                .bits = {&header, words},
                .next_piece = layout ? layout->pieces.items + layout->pieces.count : NULL};
    /* Each coder gets a copy of the loops, with none of the other's branches. */
    if (style & STYLE_HT) {
        p.style = STYLE_HT;
        write_header(&p, own);
    } else {
        p.style = style & ~(uint32_t)STYLE_HT;
        write_header(&p, own);
    }
    packer_finish(&p.bits);
    if (layout)
        layout->pieces.count = (size_t)(p.next_piece - layout->pieces.items);
    return header.bytes + p.body_bytes;
}

uint64_t packet_write(packet_writer *writer, const coded_tile *tile, const precinct_place *place,
                      uint32_t layer, uint32_t number, file_layout *layout) {
    const tile_coding *coding = tile->partition.coding;
    const size_t piece = layout ? layout->pieces.count : 0;
    const size_t start = layout ? layout->headers.bytes.count : 0;
    if (layout)
        layout_add_header(layout, start);
    if (layout && coding->uses_sop) {
        put_u16(&layout->headers, MARKER_SOP);
        put_u16(&layout->headers, SOP_BYTES - 2);
        put_u16(&layout->headers, number);
    }
    const uint64_t size =
        write_contents(writer, enter_precinct(writer, tile, place), layer,
                       coding->components[place->component].style->block_style, layout);
    if (layout && coding->uses_eph)
        put_u16(&layout->headers, MARKER_EPH);
    if (layout)
        layout_fill_header(layout, piece, start);
    return (coding->uses_sop ? SOP_BYTES : 0U) + size + (coding->uses_eph ? 2U : 0U);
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
            nodes->total += 1 + tag_tree_shape_of(rect_width(cells), rect_height(cells)).nodes;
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
    writer->states = arena_take_zeroed(memory, nodes.total, sizeof(node_state), why);
    writer->checkpoint = arena_take(memory, nodes.total * sizeof(node_state), why);
    writer->tree_values = arena_take(memory, 2 * nodes.total, why);
    writer->no_passes = arena_take_zeroed(memory, group->block_count, 1, why);
    writer->last_precinct = arena_take_zeroed(memory, 1, sizeof(precinct), why);
    return writer->first_nodes && writer->states && writer->checkpoint && writer->tree_values &&
           writer->no_passes && writer->last_precinct;
}

void packet_writer_rewind(packet_writer *writer) {
    memset(writer->states, 0, writer->node_count * sizeof(node_state));
}

void packet_writer_save(packet_writer *writer) {
    memcpy(writer->checkpoint, writer->states, writer->node_count * sizeof(node_state));
}

void packet_writer_restore(packet_writer *writer) {
    memcpy(writer->states, writer->checkpoint, writer->node_count * sizeof(node_state));
}
