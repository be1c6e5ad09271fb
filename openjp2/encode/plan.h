/* A client's parameters and image, checked and put into the library's terms. */
#ifndef OPENJP2_ENCODE_PLAN_H
#define OPENJP2_ENCODE_PLAN_H

#include "openjp2/bytes.h"
#include "openjp2/grid.h"
#include "openjp2/messages.h"

enum { MOST_LAYERS = 100, MOST_PROGRESSIONS = 32 }; /* the lengths of opj_cparameters_t's arrays */

typedef struct {               /* how the bits are shared among the layers */
    double bytes[MOST_LAYERS]; /* of the file up to each layer; 0 for no cap */
    double psnr[MOST_LAYERS];
    bool has_bytes, has_psnr;
    uint8_t *planes;                      /* as gpuj2k_coding.layer_planes */
    uint64_t file_bytes, component_bytes; /* hard caps, or 0 */
} layer_goals;

typedef struct {
    grid tiling;
    uint32_t component_count;
    gpuj2k_plane *planes; /* in the types of tile data, with no size */
    gpuj2k_channel *channels;
    gpuj2k_coding coding; /* what all tiles have in common */
    layer_goals goals;
    gpuj2k_progression progressions[MOST_PROGRESSIONS];
    uint32_t progression_tiles[MOST_PROGRESSIONS], progression_count;
    uint32_t capabilities; /* Rsiz */
    bool has_part_lengths;
    byte_buffer boxes, comment; /* all before the codestream's box, and the COM segment */
} encode_plan;

#endif
