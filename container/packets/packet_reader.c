#include "container/packets/packet_reader.h"

#include "model/passes.h"

enum { FIRST_LENGTH_BITS = 3, MOST_LENGTH_BITS = 32, MOST_PASSES = 255, MOST_ZERO_PLANES = 255 };

typedef struct {
    header_reader *in;
    piece_list *pieces;
    arena *payer;
    uint32_t style, layer;
    received_block *owner; /* of the pieces that are being announced */
    const char *fault;
} packet;

/* The way from the root of a band's tag trees to one row of leaves. Here the leaves lie first. */
typedef struct {
    uint32_t levels;
    uint32_t starts[MAX_TREE_LEVELS]; /* of the row's nodes at each level */
} tree_row;

/* Gives the number of nodes in the whole tree. */
SHARED_INLINE uint32_t find_tree_row(tree_row *row, uint32_t width, uint32_t height, uint32_t y) {
    uint32_t nodes = 0;
    for (row->levels = 0; width > 1 || height > 1; y /= 2) {
        row->starts[row->levels++] = nodes + y * width;
        nodes += width * height;
        width = (width + 1) / 2;
        height = (height + 1) / 2;
    }
    row->starts[row->levels++] = nodes;
    return nodes + 1;
}

received_band *received_bands_create(const tile_partition *tile, const precinct_place *place,
                                     arena *memory, diagnosis *why) {
    const uint32_t first = first_orientation(place->resolution);
    const uint32_t count = last_orientation(place->resolution) - first + 1;
    rect cells[BAND_HH];
    uint64_t nodes[BAND_HH], size = count * sizeof(received_band);
    for (uint32_t i = 0; i < count; i++) {
        cells[i] = partition_blocks(tile, place, first + i);
        tree_row row;
        nodes[i] = find_tree_row(&row, rect_width(cells[i]), rect_height(cells[i]), 0);
        size += rect_area(cells[i]) * sizeof(received_block) + 2 * nodes[i] * sizeof(tag_state);
    }
    received_band *bands = arena_take_zeroed(memory, size, 1, why);
    void *rest = bands ? bands + count : NULL;
    for (uint32_t i = 0; bands && i < count; i++) {
        tag_state *trees = (tag_state *)((received_block *)rest + rect_area(cells[i]));
        bands[i] = (received_band){cells[i], rest, trees, trees + nodes[i]};
        rest = trees + 2 * nodes[i];
    }
    return bands;
}

/* Gives the node's value if it is below the threshold, and otherwise the threshold. */
SHARED_INLINE uint32_t read_node(header_reader *in, tag_state *node, uint32_t parent,
                                 uint32_t threshold) {
    uint32_t value = max_u32(parent, node->at_least);
    if (value + 1 == threshold) /* as in nearly every inclusion */
        value += !get_bit(in);
    else if (value < threshold)
        value += get_run(in, false, threshold - value);
    *node = (tag_state){(uint16_t)value, value < threshold};
    return value;
}

/* Likewise for a leaf's parent, or 0 if it has none. Along with the threshold, *level receives the
 * level of the node that showed as much. Everything above a known node is known too. */
SHARED_INLINE uint32_t read_parent(header_reader *in, const tree_row *row, tag_state *nodes,
                                   uint32_t x, uint32_t threshold, uint32_t *level) {
    if (row->levels > 1 && nodes[row->starts[1] + x / 2].is_known)
        return nodes[row->starts[1] + x / 2].at_least;
    uint32_t value = 0;
    for (*level = 2; *level < row->levels; ++*level) {
        const tag_state above = nodes[row->starts[*level] + (x >> *level)];
        if (above.is_known) {
            value = above.at_least;
            break;
        }
    }
    for (*level = min_u32(*level, row->levels); *level > 1 && value < threshold;) {
        --*level;
        value = read_node(in, &nodes[row->starts[*level] + (x >> *level)], value, threshold);
    }
    return value;
}

/* Table B.4. */
SHARED_INLINE uint32_t read_pass_count(header_reader *in) {
    if (!get_bit(in))
        return 1;
    if (!get_bit(in))
        return 2;
    uint32_t extra = get_bits(in, 2);
    if (extra < 3)
        return 3 + extra;
    extra = get_bits(in, 5);
    return extra < 31 ? 6 + extra : 37 + get_bits(in, 7);
}

static uint32_t length_field_bits(const received_block *block, uint32_t passes) {
    return block->length_bits + bit_length(passes) - 1;
}

SHARED_INLINE void announce(packet *p, received_block *block, uint32_t passes, uint32_t length) {
    if (list_reserve_against(p->payer, p->pieces, 1, p->in->why))
        p->pieces->items[p->pieces->count++] = (codeword_piece){.owner = p->owner,
                                                                .length = length,
                                                                .layer = (uint16_t)p->layer,
                                                                .first_pass = block->passes,
                                                                .passes = (uint8_t)passes,
                                                                .coder = block->coder};
    else
        p->fault = "there is no memory for it";
    block->passes = (uint8_t)(block->passes + passes);
}

/* An HT segment ends after each cleanup and after each refinement pass. */
static uint32_t ht_passes_in_segment(uint32_t first, uint32_t passes) {
    return kind_of_pass(first) == PASS_SIGNIFICANCE ? min_u32(passes, 2) : 1;
}

SHARED_INLINE void read_lengths(packet *p, received_block *block, uint32_t passes) {
    while (passes) {
        const uint32_t count = block->coder == CODER_HT
                                   ? ht_passes_in_segment(block->passes, passes)
                                   : passes_in_segment(p->style, block->passes, passes);
        announce(p, block, count, get_bits(p->in, length_field_bits(block, count)));
        passes -= count;
    }
}

/* An HT block may begin with placeholder passes, and in mixed mode it may turn out to be an MQ
 * block. The first length that is not zero settles both. */
SHARED_INLINE void read_first_lengths(packet *p, received_block *block, uint32_t passes) {
    const bool is_mixed = p->style & STYLE_MIXED;
    const uint32_t cleanup = (block->passes + passes - 1) / 3 * 3;
    const uint32_t to_cleanup = cleanup >= block->passes ? cleanup - block->passes + 1 : 0;
    const uint32_t bits = to_cleanup ? length_field_bits(block, to_cleanup) : 0;
    uint32_t length = get_bits(p->in, bits);
    const bool looks_like_ht = length >= 2 && block->length_bits > 3 && !(length >> (bits - 1));
    if (is_mixed ? looks_like_ht : length != 0) {
        block->coder = CODER_HT;
        block->passes = (uint8_t)cleanup;
        announce(p, block, 1, length);
        read_lengths(p, block, passes - to_cleanup);
        return;
    }
    const uint32_t rest = length_field_bits(block, passes) - bits;
    length = (uint32_t)((uint64_t)length << rest) | get_bits(p->in, rest);
    if (length && !is_mixed)
        p->fault = "placeholder passes have a length";
    if (length)
        block->coder = CODER_MQ;
    announce(p, block, passes, length);
}

SHARED_INLINE void read_contribution(packet *p, received_block *block) {
    const uint32_t passes = read_pass_count(p->in);
    const uint32_t room = MOST_LENGTH_BITS + 1 - min_u32(block->length_bits, MOST_LENGTH_BITS + 1);
    block->length_bits = (uint8_t)(block->length_bits + get_run(p->in, true, room));
    if (block->passes + passes > MOST_PASSES)
        p->fault = "a code-block has too many coding passes";
    else if (length_field_bits(block, passes) > MOST_LENGTH_BITS)
        p->fault = "a length is wider than 32 bits";
    else if (block->coder == CODER_UNDECIDED)
        read_first_lengths(p, block, passes);
    else if (block->coder == CODER_MQ && !style_has_segments(p->style))
        announce(p, block, passes, get_bits(p->in, length_field_bits(block, passes)));
    else
        read_lengths(p, block, passes);
}

/* Gives the level of the tree's node that has just ruled the block out with its neighbours, or 0.
 */
SHARED_INLINE uint32_t read_block(packet *p, const received_band *band, const tree_row *row,
                                  uint32_t x) {
    p->owner = &band->blocks[row->starts[0] + x];
    /* A copy, because a store to one of its bytes would make the compiler reload the reader. */
    received_block block = *p->owner;
    header_top_up(p->in);
    if (!block.length_bits) {
        uint32_t level = 0;
        const uint32_t earliest = read_parent(p->in, row, band->inclusion, x, p->layer + 1, &level);
        if (earliest > p->layer)
            return level;
        if (read_node(p->in, &band->inclusion[row->starts[0] + x], earliest, p->layer + 1) >
            p->layer)
            return 0;
        /* This leaf is read only once, so it keeps no state. */
        const uint32_t fewest =
            read_parent(p->in, row, band->zero_planes, x, MOST_ZERO_PLANES, &level);
        block.zero_planes = (uint8_t)(fewest + get_run(p->in, false, MOST_ZERO_PLANES - fewest));
        block.length_bits = FIRST_LENGTH_BITS;
        block.coder = p->style & STYLE_HT ? CODER_UNDECIDED : CODER_MQ;
    } else if (!get_bit(p->in)) {
        return 0;
    }
    if (block.zero_planes == MOST_ZERO_PLANES)
        p->fault = "a code-block has too many missing bit-planes";
    else
        read_contribution(p, &block);
    *p->owner = block;
    return 0;
}

static uint32_t past_node(uint32_t position, uint32_t level) {
    return ((position >> level) + 1) << level;
}

/* Passes over the columns and rows that are ruled out, so that time follows the bits read. */
static void read_band(packet *p, const received_band *band) {
    const uint32_t width = rect_width(band->cells), height = rect_height(band->cells);
    for (uint32_t y = 0, lowest; y < height && !p->in->ran_out && !p->fault;
         y = past_node(y, lowest)) {
        tree_row row;
        (void)find_tree_row(&row, width, height, y);
        lowest = row.levels;
        for (uint32_t x = 0, level; x < width && !p->fault; x = past_node(x, level)) {
            level = read_block(p, band, &row, x);
            lowest = min_u32(lowest, level);
        }
    }
}

const char *packet_read_header(header_reader *in, received_band *bands, uint32_t band_count,
                               uint32_t style, uint32_t layer, piece_list *pieces, arena *payer) {
    packet p = {.in = in, .pieces = pieces, .payer = payer, .style = style, .layer = layer};
    for (received_band *band = bands; band < bands + band_count; band++)
        read_band(&p, band);
    return p.fault;
}
