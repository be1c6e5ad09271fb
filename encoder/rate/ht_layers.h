/* Quality layers of HT blocks.
 *
 * An HT block has no embedded stream. Each of its sets codes it afresh, and a decoder uses only the
 * last set that it has. So what a hull point costs depends on what the earlier layers hold, which
 * Part 1's one order of hull points (encoder/rate/pcrd.h) cannot express. There are two ways to
 * make layers all the same:
 *
 * - With one set for each block, that set is the one which the last layer wants. The earlier layers
 *   decide only when it comes, and no byte is sent twice. It comes whole, because OpenJPEG 2.5
 *   fails on a refinement pass that follows in a later layer.
 * - With several, a layer may send a block again at a finer plane, and pays for all of that set.
 *
 * Either way the blocks' curves of error against bytes are drawn again, from where each block now
 * stands and through the passes that are open to it, and PCRD works on the new hulls. */
#ifndef ENCODER_RATE_HT_LAYERS_H
#define ENCODER_RATE_HT_LAYERS_H

#include "container/packets/tile_group.h"
#include "encoder/file/parameters.h"
#include "encoder/rate/pcrd.h"

static inline bool has_ht_layers(const encode_parameters *parameters) {
    return parameters->is_ht && parameters->file.coding.layers > 1;
}

/* The plane of the first set that Tier-1 codes of a block whose magnitudes have `top` planes.
 * `usual` is what a single layer would need, on the way down to `lowest`. */
uint32_t ht_layers_first_plane(const encode_parameters *parameters, uint32_t top, uint32_t lowest,
                               uint32_t usual);

/* Ties each block to its `passes`, or to its first hull point if it has none. Gives the
 * distortion that only later passes could have removed. */
double ht_keep_one_set(const tile_group *group, const uint8_t *passes);

typedef struct {
    const tile_group *group;
    uint32_t first_block, block_count;
    const uint8_t *earlier;  /* the passes that have been sent, or NULL for none */
    bool is_last_layer;      /* which may cut a block's one set anywhere, to fill a cap */
    bool needs_exact_errors; /* so that no point is taken on a guess */
} ht_choices;

/* As pcrd_sort, for the hull points that lead on from the earlier layers. */
bool ht_sort_choices(pcrd_order *order, const ht_choices *choices, arena *memory, diagnosis *why);

#endif
