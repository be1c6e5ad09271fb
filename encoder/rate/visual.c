#include "encoder/rate/visual.h"

#include <math.h>

#include "encoder/rate/gains.h"

enum { WEIGHED_LEVELS = 4 };

/* The weights' logarithms to base 2, from the finest level on. The last serves for all deeper ones
 * and for LL. They are for a picture that is shown pixel for pixel on a desktop screen, and were
 * tuned on ten Kodak photographs from 7:1 to 60:1, by SSIMULACRA 2 and Butteraugli together. */
static const double level_octaves[SEEN_COUNT][WEIGHED_LEVELS] = {
    [SEEN_AS_BRIGHTNESS] = {-2, -0.5, 0.2, 0.4},
    [SEEN_AS_BLUE] = {-5.3, -3.3, -1.8, -0.8},
    [SEEN_AS_RED] = {-4, -2, -0.7, -0.3}};
static const double diagonal_octaves[WEIGHED_LEVELS] = {-1.5, -0.8, -0.3, 0};

/* Detail masks from 2^-7 of the samples' range on, and each doubling takes so many octaves off the
 * weight. The pass budget is one for a whole band, so it allows for only a little change. */
enum { FAINTEST_MASK_BITS = 7 };
static const float masking_strength = 0.5F, most_masking_octaves = 1;

static bool is_luma_and_chroma(const encode_parameters *parameters) {
    const uint32_t space = parameters->pixels.colour_space;
    return parameters->file.coding.uses_colour_transform || space == GPUJ2K_COLOUR_SYCC ||
           space == GPUJ2K_COLOUR_REC709 ||
           (space == GPUJ2K_COLOUR_UNKNOWN && has_subsampled_chroma(&parameters->file.size));
}

seen_as visual_role(const encode_parameters *parameters, uint32_t component) {
    const bool is_colour = parameters->tune == GPUJ2K_TUNE_VISUAL && component < COLOURS &&
                           !parameters->alphas[component] && is_luma_and_chroma(parameters);
    return is_colour ? (seen_as)component : SEEN_AS_BRIGHTNESS;
}

double visual_band_weight(const encode_parameters *parameters, uint32_t component, uint32_t level,
                          uint32_t orientation) {
    if (parameters->tune != GPUJ2K_TUNE_VISUAL)
        return 1;
    const seen_as role = visual_role(parameters, component);
    const component_size *size = &parameters->file.size.components[component];
    /* A sample of subsampled chroma covers several pixels, as one of a deeper level does. */
    const uint32_t pixels = role == SEEN_AS_BRIGHTNESS ? 1U : size->x_step * size->y_step;
    const uint32_t seen_level = orientation == BAND_LL
                                    ? WEIGHED_LEVELS
                                    : min_u32(level + (bit_length(pixels) - 1) / 2, WEIGHED_LEVELS);
    return pixels * power_of_two(level_octaves[role][seen_level - 1] +
                                 (orientation == BAND_HH ? diagonal_octaves[seen_level - 1] : 0));
}

uint8_t visual_masking_length(const encode_parameters *parameters, uint32_t component,
                              uint32_t orientation, double amplitude) {
    if (parameters->tune != GPUJ2K_TUNE_VISUAL || orientation == BAND_LL ||
        visual_role(parameters, component) != SEEN_AS_BRIGHTNESS)
        return MAX_MAGNITUDE_PLANES;
    const int32_t bits = parameters->file.size.components[component].bits;
    const int32_t length = ilogb(ldexp(1 / amplitude, bits - FAINTEST_MASK_BITS)) + 1;
    return (uint8_t)min_u32((uint32_t)max_i32(length, 0), MAX_MAGNITUDE_PLANES);
}

/* Activity is the mean number of bits by which the indices are longer than the faintest mask. It
 * is a mean of logarithms, so a lone edge, which hides little, counts for little. */
float visual_block_weight(const band_quantiser *quantiser, const block_survey *block,
                          const length_histogram *band) {
    if (quantiser->masking_length == MAX_MAGNITUDE_PLANES)
        return 1;
    uint64_t block_area = 0, block_bits = 0, band_area = 0, band_bits = 0;
    for (uint32_t length = 0; length < COUNT_OF(block->count); length++) {
        const uint64_t excess = length - min_u32(length, quantiser->masking_length);
        block_area += block->count[length];
        block_bits += block->count[length] * excess;
        band_area += band->count[length];
        band_bits += band->count[length] * excess;
    }
    if (!band_area) /* nothing called for a forecast */
        return 1;
    const float calmness =
        (float)band_bits / (float)band_area - (float)block_bits / (float)block_area;
    return (float)power_of_two(
        fmaxf(fminf(masking_strength * calmness, most_masking_octaves), -most_masking_octaves));
}
