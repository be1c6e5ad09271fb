#include "transcoder/layers.h"

#include <float.h>
#include <math.h>

#include "encoder/rate/gains.h"
#include "encoder/rate/pcrd.h"
#include "entropy/slopes.h"

bool kept_layers_init(kept_layers *kept, output_file *file, bool has_one_set) {
    const tile_group *group = &file->group;
    *kept = (kept_layers){.file = file, .has_one_set = has_one_set};
    if (!has_one_set)
        return true;
    kept->source_bytes = arena_take_zeroed(
        &file->memory, (uint64_t)group->tile_count * group->layers, sizeof(uint64_t), &file->why);
    kept->worth = arena_take_zeroed(&file->memory, group->block_count, sizeof(float), &file->why);
    return kept->source_bytes && kept->worth;
}

static uint64_t *source_bytes_of(const kept_layers *kept, uint32_t tile) {
    const tile_group *group = &kept->file->group;
    return kept->source_bytes + (size_t)(tile - group->tiles[0].index) * group->layers;
}

void kept_layers_restart(const kept_layers *kept) {
    const tile_group *group = &kept->file->group;
    for (uint32_t layer = 0; layer < group->layers; layer++)
        memset(group_layer(group, layer), 0, group->block_count);
}

void kept_layers_add_tile(const kept_layers *kept, const tile_reader *tile) {
    if (!kept->has_one_set)
        return;
    uint64_t *bytes = source_bytes_of(kept, tile->index);
    for (size_t i = 0; i < tile->pieces.count; i++)
        bytes[tile->pieces.items[i].layer] += tile->pieces.items[i].length;
    for (uint32_t layer = 1; layer < kept->file->group.layers; layer++)
        bytes[layer] += bytes[layer - 1];
}

typedef struct {
    const kept_layers *kept;
    const tile_reader *tile;
    const coded_band *band;
} band_noter;

/* A layer that adds nothing is left at 0. An HT pass counts once it or an earlier refinement pass
 * of its set has a byte, and not in a set whose cleanup has none (T.814 B.3). */
static void note_depths(const band_noter *noter, const received_block *block, uint32_t place) {
    bool set_has_bytes = false, is_refined = false;
    for (const codeword_piece *piece = tile_piece(noter->tile, block->first_piece); piece;
         piece = tile_piece(noter->tile, piece->next)) {
        const bool is_cleanup = kind_of_pass(piece->first_pass) == PASS_CLEANUP;
        set_has_bytes = is_cleanup ? piece->length > 0 : set_has_bytes;
        is_refined = !is_cleanup && (is_refined || piece->length);
        if (piece->coder == CODER_MQ || (set_has_bytes && (is_cleanup || is_refined)))
            group_layer(&noter->kept->file->group, piece->layer)[place] = (uint8_t)min_u32(
                3U * block->zero_planes + piece->first_pass + piece->passes, UINT8_MAX);
    }
}

/* The source's encoder cut all blocks of a layer at one slope. An image's distortion falls about
 * as 1 / bytes, so that slope is taken to fall as the square of the bytes up to the layer. A plane
 * is four times as steep as the next one and has about half its bytes, so each further plane within
 * a layer doubles what the block's bytes there are worth. */
static float worth_of(const band_noter *noter, const received_block *block, uint32_t place) {
    const tile_group *group = &noter->kept->file->group;
    const uint64_t *bytes = source_bytes_of(noter->kept, noter->tile->index);
    double worth = 0;
    uint32_t layer = UINT32_MAX, start = 0;
    for (const codeword_piece *piece = tile_piece(noter->tile, block->first_piece); piece;
         piece = tile_piece(noter->tile, piece->next)) {
        start = piece->layer == layer ? start : 3U * block->zero_planes + piece->first_pass;
        layer = piece->layer;
        const uint32_t passes = max_u32(group_layer(group, layer)[place], start) - start;
        const double share = (double)(bytes[layer] + 1) / (double)(bytes[group->layers - 1] + 1);
        worth += power_of_two(passes / 3.0) * piece->length / (share * share);
    }
    return (float)fmin(worth, FLT_MAX);
}

static void note_block(void *context, const received_block *block, uint32_t x, uint32_t y) {
    const band_noter *noter = context;
    const uint32_t place = block_at(noter->band, x, y);
    if (!block)
        return;
    note_depths(noter, block, place);
    if (noter->kept->has_one_set)
        noter->kept->worth[place] = worth_of(noter, block, place);
}

void kept_layers_add_rows(const kept_layers *kept, const band_region *rows,
                          const coded_band *band) {
    visit_blocks(rows, note_block, &(band_noter){kept, rows->tile, band});
}

/* The zero planes of the set in which a block first appears, or more than any block has. */
static uint32_t planes_above_first_set(const tile_group *group, uint32_t place) {
    for (uint32_t layer = 0; layer < group->layers; layer++)
        if (group_layer(group, layer)[place])
            return (group_layer(group, layer)[place] - 1U) / 3;
    return UINT8_MAX;
}

void kept_layers_add_sets(const kept_layers *kept, uint32_t place, block_shape *shape) {
    const uint32_t above_last = shape->magnitude_planes - 1U - shape->first_plane;
    const uint32_t above_first = planes_above_first_set(&kept->file->group, place);
    if (kept->has_one_set || above_first >= above_last)
        return;
    shape->first_plane = (uint8_t)(shape->first_plane + above_last - above_first);
    shape->passes = (uint8_t)(shape->passes + 3 * (above_last - above_first));
}

static void send_to_depths(const tile_group *group, const coded_tile *tile) {
    for (uint32_t layer = 0; layer < group->layers; layer++) {
        uint8_t *passes = group_layer(group, layer);
        const uint8_t *earlier = layer ? group_layer(group, layer - 1) : NULL;
        for (uint32_t i = tile->first_block; i < tile->first_block + tile->block_count; i++) {
            const coded_block *block = &group->blocks[i];
            const uint32_t own = passes[i] - min_u32(passes[i], 3U * block->zero_planes);
            passes[i] = (uint8_t)max_u32(min_u32(own, block->passes), earlier ? earlier[i] : 0);
        }
    }
}

/* Whether a block of the tile gets its passes in more than one layer. */
static bool splits_a_block(const tile_group *group, const coded_tile *tile) {
    for (uint32_t layer = 0; layer < group->layers; layer++)
        for (uint32_t i = tile->first_block; i < tile->first_block + tile->block_count; i++) {
            const coded_block *block = &group->blocks[i];
            const uint32_t depth = group_layer(group, layer)[i];
            if (depth && depth < 3U * block->zero_planes + block->passes)
                return true;
        }
    return false;
}

/* Each block is one hull point, of all its passes. */
static bool sort_by_worth(pcrd_order *order, const kept_layers *kept, const coded_tile *tile,
                          arena *memory) {
    diagnosis *why = &kept->file->why;
    coded_block *wholes = arena_take(memory, tile->block_count * sizeof *wholes, why);
    coding_point *points = arena_take(memory, tile->block_count * sizeof *points, why);
    if (!wholes || !points)
        return false;
    for (uint32_t i = 0; i < tile->block_count; i++) {
        const coded_block *block = &kept->file->group.blocks[tile->first_block + i];
        const uint32_t length = coded_length(block, block->passes);
        points[i] = (coding_point){(uint16_t)length,
                                   slope_code(kept->worth[tile->first_block + i], length)};
        wholes[i] = (coded_block){.points = &points[i], .passes = length > 0};
    }
    return pcrd_sort(order, wholes, 0, tile->block_count, memory, why);
}

/* A block goes into the layer whose share holds its middle byte. */
static void send_by_worth(const kept_layers *kept, const coded_tile *tile) {
    const tile_group *group = &kept->file->group;
    const uint64_t *source_bytes = source_bytes_of(kept, tile->index);
    arena memory = {.supplier = &heap_supplier, .budget = kept->file->memory.budget};
    pcrd_order order;
    if (sort_by_worth(&order, kept, tile, &memory)) {
        const double growth = (double)pcrd_bytes(&order, 0, order.count) /
                              (double)max_u64(source_bytes[group->layers - 1], 1);
        const hull_point *next = order.points, *end = order.points + order.count;
        uint64_t bytes = 0;
        for (uint32_t layer = 0; layer < group->layers; layer++) {
            const uint64_t share = (uint64_t)(growth * (double)source_bytes[layer]);
            uint8_t *passes = group_layer(group, layer) + tile->first_block;
            if (layer)
                memcpy(passes, passes - group->block_count, tile->block_count);
            else
                memset(passes, 0, tile->block_count);
            for (; next < end && bytes + bytes_of_point(next) / 2 <= share; next++) {
                bytes += bytes_of_point(next);
                passes[next->block] = group->blocks[tile->first_block + next->block].passes;
            }
        }
    }
    arena_release(&memory);
}

/* A tile may have fewer layers than the group. */
static void finish_tile(const tile_group *group, const coded_tile *tile) {
    for (uint32_t layer = tile->partition.coding->layers - 1; layer < group->layers; layer++)
        for (uint32_t i = tile->first_block; i < tile->first_block + tile->block_count; i++)
            group_layer(group, layer)[i] = group->blocks[i].passes;
}

static bool sends_several_sets(const tile_group *group) {
    for (uint32_t layer = 0; layer + 1 < group->layers; layer++)
        for (uint32_t i = 0; i < group->block_count; i++) {
            const coded_block *block = &group->blocks[i];
            const uint32_t passes = group_layer(group, layer)[i];
            if (passes && (passes - 1) / 3 != (block->passes - 1U) / 3 &&
                coded_length(block, passes))
                return true;
        }
    return false;
}

bool kept_layers_assign(const kept_layers *kept) {
    const tile_group *group = &kept->file->group;
    for (const coded_tile *tile = group->tiles; tile < group->tiles + group->tile_count; tile++) {
        if (kept->has_one_set && splits_a_block(group, tile))
            send_by_worth(kept, tile);
        else
            send_to_depths(group, tile);
        finish_tile(group, tile);
    }
    return (kept->file->plan->size.capabilities & CAPABILITY_HT) && sends_several_sets(group);
}
