/* What the marker segments say about an image and how its tiles are coded (T.800 annex A). */
#ifndef MODEL_PARAMETERS_H
#define MODEL_PARAMETERS_H

#include "model/work.h"

typedef enum {
    MARKER_SOC = 0xFF4F,
    MARKER_CAP = 0xFF50,
    MARKER_SIZ = 0xFF51,
    MARKER_COD = 0xFF52,
    MARKER_COC = 0xFF53,
    MARKER_TLM = 0xFF55,
    MARKER_PRF = 0xFF56,
    MARKER_PLM = 0xFF57,
    MARKER_PLT = 0xFF58,
    MARKER_CPF = 0xFF59,
    MARKER_QCD = 0xFF5C,
    MARKER_QCC = 0xFF5D,
    MARKER_RGN = 0xFF5E,
    MARKER_POC = 0xFF5F,
    MARKER_PPM = 0xFF60,
    MARKER_PPT = 0xFF61,
    MARKER_CRG = 0xFF63,
    MARKER_COM = 0xFF64,
    MARKER_NLT = 0xFF76,
    MARKER_SOT = 0xFF90,
    MARKER_SOP = 0xFF91,
    MARKER_EPH = 0xFF92,
    MARKER_SOD = 0xFF93,
    MARKER_EOC = 0xFFD9
} marker;

enum {
    MAX_COMPONENTS = 16384,
    MAX_TILES = 65535,
    MAX_LAYERS = 65535,
    MAX_BANDS = 3 * MAX_LEVELS + 1,
    MAX_SAMPLE_BITS = 32,
    MAX_ORDINARY_BITS = 28, /* leaves the transforms room to grow inside 31 magnitude bits */
    CAPABILITY_NON_LINEARITY = 1 << 9, /* beside CAPABILITY_EXTENSIONS (T.801 table A.2) */
    CAPABILITY_HT = 1 << 14,
    CAPABILITY_EXTENSIONS = 1 << 15,
    CAP_PART_15 = 1 << (32 - 15), /* in Pcap */
    COMMENT_IS_TEXT = 1,          /* Rcom */
    SOT_BYTES = 12,
    SOP_BYTES = 6,
    WHOLE_PRECINCT = 0xFF /* PPx = PPy = 15 */
};

enum { SCOD_PRECINCTS = 1, SCOD_SOP = 2, SCOD_EPH = 4 };

typedef struct {
    uint8_t bits, is_signed;
    uint8_t x_step, y_step; /* XRsiz, YRsiz */
    uint8_t is_float;       /* NLT of type 3, on 16 or 32 signed bits */
} component_size;

enum { NLT_NONE = 0, NLT_BINARY_COMPLEMENT = 3, NLT_ALL_COMPONENTS = 0xFFFF }; /* T.801 A.3.10 */

/* Whether its coefficients need wide elements. */
static inline bool is_wide_component(const component_size *size) {
    return size->bits > MAX_ORDINARY_BITS;
}

static inline bool is_wide_or_float(const component_size *size) {
    return is_wide_component(size) || size->is_float;
}

typedef struct {           /* SIZ */
    uint32_t capabilities; /* Rsiz */
    rect area;
    uint32_t tile_x0, tile_y0, tile_width, tile_height;
    uint32_t tiles_across, tiles_down;
    uint32_t component_count;
    const component_size *components;
} image_size;

typedef struct { /* SPcod and SPcoc */
    uint8_t levels;
    uint8_t block_x_shift, block_y_shift; /* the sides are 2 to these powers */
    uint8_t block_style;
    uint8_t is_reversible;
    uint8_t precincts[MAX_LEVELS + 1]; /* by resolution: PPy << 4 | PPx */
} component_style;

typedef enum { QUANTISE_NONE, QUANTISE_DERIVED, QUANTISE_EXPOUNDED } quantisation_style;

enum { MANTISSA_BITS = 11 };

typedef struct { /* QCD and QCC */
    uint8_t style, guard_bits, count;
    uint16_t steps[MAX_BANDS]; /* exponent << MANTISSA_BITS | mantissa */
} quantisation;

typedef struct {
    const component_style *style;
    const quantisation *steps;
    uint8_t roi_shift;
} component_coding;

typedef struct { /* one entry of POC; the ends are exclusive */
    uint32_t first_resolution, end_resolution, first_component, end_component, end_layer;
    uint32_t order; /* gpuj2k_order */
} progression;

typedef struct { /* of the main header, or of one tile with the main header's filled in */
    uint32_t order, layers;
    bool uses_sop, uses_eph, uses_colour_transform;
    const component_coding *components;
    const progression *changes;
    uint32_t change_count;
} tile_coding;

/* Ssiz, and likewise the depths in the JP2 header. */
static inline uint32_t depth_code(const component_size *size) {
    return (uint32_t)size->is_signed << 7 | (size->bits - 1U);
}

static inline uint32_t tile_count(const image_size *size) {
    return size->tiles_across * size->tiles_down;
}

/* A component's index takes two bytes in COC, QCC, RGN and POC from 257 components on. */
static inline uint32_t component_index_bytes(const image_size *size) {
    return size->component_count > 256 ? 2 : 1;
}

static inline rect component_area(const image_size *size, rect area, uint32_t component) {
    return rect_subsample(area, size->components[component].x_step,
                          size->components[component].y_step);
}

static inline bool coding_is_reversible(const component_coding *coding) {
    return coding->style->is_reversible && coding->steps->style == QUANTISE_NONE;
}

/* The place of a band in QCD and in the band layout. */
static inline uint32_t band_index(uint32_t resolution, uint32_t orientation) {
    return resolution ? 3 * (resolution - 1) + orientation : 0;
}

/* How many bits a band's nominal range has above the samples' (table E.1). */
static inline uint32_t band_gain_bits(uint32_t orientation) { return (orientation + 1) / 2; }

static inline uint32_t first_orientation(uint32_t resolution) {
    return resolution ? BAND_HL : BAND_LL;
}
static inline uint32_t last_orientation(uint32_t resolution) {
    return resolution ? BAND_HH : BAND_LL;
}

/* Sets the tile counts. Gives what is wrong with the grid, or NULL. */
const char *image_size_finish(image_size *size);
rect tile_area(const image_size *size, uint32_t tile);
/* Whether the first three components have one subsampling, as the colour transform needs. */
bool has_colour_triple(const image_size *size);
/* Whether the second and third components are subsampled alike, and more than the
 * first. Only chroma is, and some readers refuse it under the name of sRGB. */
bool has_subsampled_chroma(const image_size *size);

bool style_has_precincts(const component_style *style);
bool styles_agree(const component_style *a, const component_style *b);
bool steps_agree(const quantisation *a, const quantisation *b);

/* A band's exponent and mantissa, derived by E-5 if need be. False if the header has none. */
static inline bool band_step(const quantisation *steps, uint32_t resolution, uint32_t orientation,
                             uint16_t *step) {
    if (steps->style == QUANTISE_DERIVED) {
        const uint32_t exponent = steps->steps[0] >> MANTISSA_BITS;
        const uint32_t drop = min_u32(resolution ? resolution - 1 : 0, exponent);
        *step = (uint16_t)(steps->steps[0] - (drop << MANTISSA_BITS));
        return true;
    }
    const uint32_t index = band_index(resolution, orientation);
    *step = steps->steps[index];
    return index < steps->count;
}

/* The size of that step for samples of this depth (E-3). */
static inline float step_size(uint16_t step, uint32_t bits, uint32_t orientation) {
    enum { FLOAT_BIAS = 127, FLOAT_MANTISSA_BITS = 23 };
    const uint32_t one = 1 << MANTISSA_BITS;
    const uint32_t exponent = bits + band_gain_bits(orientation) - step / one;
    return float_from_bits((FLOAT_BIAS + exponent) << FLOAT_MANTISSA_BITS |
                           step % one << (FLOAT_MANTISSA_BITS - MANTISSA_BITS));
}

/* Mb of E-2, plus any ROI shift. */
static inline uint32_t band_planes(const component_coding *coding, uint16_t step) {
    const uint32_t planes = coding->steps->guard_bits + (uint32_t)(step >> MANTISSA_BITS);
    return (planes ? planes - 1 : 0) + coding->roi_shift;
}

#endif
