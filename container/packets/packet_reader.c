#include "container/packets/packet_reader.h"

#include "model/passes.h"

enum { FIRST_LENGTH_BITS = 3, MOST_LENGTH_BITS = 32, MOST_PASSES = 255, MOST_ZERO_PLANES = 255 };

typedef struct {
    header_reader *in;
    announced_list *pieces;
    arena *payer;
    uint32_t style, layer;
    const char *fault;
} packet;

received_band *received_bands_create(const tile_partition *tile, const precinct_place *place,
                                     arena *memory, diagnosis *why) {
    const uint32_t first = first_orientation(place->resolution);
    const uint32_t count = last_orientation(place->resolution) - first + 1;
    received_band *bands = arena_take(memory, count * sizeof *bands, why);
    for (uint32_t i = 0; bands && i < count; i++) {
        received_band *band = &bands[i];
        band->cells = partition_blocks(tile, place, first + i);
        const uint64_t nodes =
            tag_tree_shape_of(rect_width(band->cells), rect_height(band->cells)).nodes;
        band->blocks =
            arena_take_zeroed(memory, rect_area(band->cells), sizeof(received_block), why);
        band->inclusion = arena_take_zeroed(memory, 2 * nodes, sizeof(tag_state), why);
        if (!band->blocks || !band->inclusion)
            return NULL;
        band->zero_planes = band->inclusion + nodes;
    }
    return bands;
}

/* Gives the leaf's value if it is below the threshold. Otherwise gives the threshold, and in
 * *level the level of the node that showed as much. */
static inline uint32_t read_tag(header_reader *in, const tag_tree_shape *shape, tag_state *nodes,
                                uint32_t x, uint32_t y, uint32_t threshold, uint32_t *level) {
    uint32_t value;
    for (*level = tag_tree_known_level(shape, nodes, x, y, &value); *level > 0;) {
        tag_state *node = &nodes[tag_tree_node(shape, --*level, x, y)];
        value = max_u32(value, node->at_least);
        value += get_run(in, false, threshold - min_u32(value, threshold));
        *node = (tag_state){(uint16_t)value, value < threshold};
        if (!node->is_known)
            break;
    }
    return value;
}

/* Table B.4. */
static uint32_t read_pass_count(header_reader *in) {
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

static inline void announce(packet *p, received_block *block, uint32_t passes, uint32_t length) {
    const codeword_piece piece = {.length = length,
                                  .layer = (uint16_t)p->layer,
                                  .first_pass = block->passes,
                                  .passes = (uint8_t)passes,
                                  .coder = block->coder};
    block->passes = (uint8_t)(block->passes + passes);
    if (list_reserve_against(p->payer, p->pieces, 1, p->in->why))
        p->pieces->items[p->pieces->count++] = (announced_piece){block, piece};
    else
        p->fault = "there is no memory for it";
}

/* An HT segment ends after each cleanup and after each refinement pass. */
static uint32_t ht_passes_in_segment(uint32_t first, uint32_t passes) {
    return kind_of_pass(first) == PASS_SIGNIFICANCE ? min_u32(passes, 2) : 1;
}

static void read_lengths(packet *p, received_block *block, uint32_t passes) {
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
static void read_first_lengths(packet *p, received_block *block, uint32_t passes) {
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

static void read_contribution(packet *p, received_block *block) {
    const uint32_t passes = read_pass_count(p->in);
    const uint32_t room = MOST_LENGTH_BITS + 1 - min_u32(block->length_bits, MOST_LENGTH_BITS + 1);
    block->length_bits = (uint8_t)(block->length_bits + get_run(p->in, true, room));
    if (block->passes + passes > MOST_PASSES)
        p->fault = "a code-block has too many coding passes";
    else if (length_field_bits(block, passes) > MOST_LENGTH_BITS)
        p->fault = "a length is wider than 32 bits";
    else if (block->coder == CODER_UNDECIDED)
        read_first_lengths(p, block, passes);
    else
        read_lengths(p, block, passes);
}

/* Gives the level of the tree's node that has just ruled the block out with its neighbours, or 0.
 */
static uint32_t read_block(packet *p, received_band *band, const tag_tree_shape *shape, uint32_t x,
                           uint32_t y) {
    received_block *block = &band->blocks[(size_t)y * shape->width + x];
    uint32_t level;
    if (block->length_bits) {
        if (get_bit(p->in))
            read_contribution(p, block);
        return 0;
    }
    if (read_tag(p->in, shape, band->inclusion, x, y, p->layer + 1, &level) > p->layer)
        return level;
    block->zero_planes =
        (uint8_t)read_tag(p->in, shape, band->zero_planes, x, y, MOST_ZERO_PLANES, &level);
    block->length_bits = FIRST_LENGTH_BITS;
    block->coder = p->style & STYLE_HT ? CODER_UNDECIDED : CODER_MQ;
    if (block->zero_planes == MOST_ZERO_PLANES)
        p->fault = "a code-block has too many missing bit-planes";
    else
        read_contribution(p, block);
    return 0;
}

static uint32_t past_node(uint32_t position, uint32_t level) {
    return ((position >> level) + 1) << level;
}

/* Passes over the columns and rows that are ruled out, so that time follows the bits read. */
static void read_band(packet *p, received_band *band) {
    const uint32_t height = rect_height(band->cells);
    const tag_tree_shape shape = tag_tree_shape_of(rect_width(band->cells), height);
    for (uint32_t y = 0, lowest; y < height && !p->in->ran_out && !p->fault;
         y = past_node(y, lowest)) {
        lowest = shape.levels;
        for (uint32_t x = 0, level; x < shape.width && !p->fault; x = past_node(x, level)) {
            level = read_block(p, band, &shape, x, y);
            lowest = min_u32(lowest, level);
        }
    }
}

const char *packet_read_header(header_reader *in, received_band *bands, uint32_t band_count,
                               uint32_t style, uint32_t layer, announced_list *pieces,
                               arena *payer) {
    packet p = {.in = in, .pieces = pieces, .payer = payer, .style = style, .layer = layer};
    for (received_band *band = bands; band < bands + band_count; band++)
        read_band(&p, band);
    return p.fault;
}
