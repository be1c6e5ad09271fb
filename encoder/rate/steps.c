/* With the 9/7, each band's step is one base step divided by the band's gain, so that an error
 * of one index weighs about the same everywhere. The 5/3 has no step, and its bands differ only
 * in weight.
 *
 * An image may have 16,384 components, but few kinds of them. So the steps for QCD and QCC, and
 * the band_quantisers that the encoder works with, are held once for each kind, as [kind][band],
 * and components point to their kind's. */
#include "encoder/rate/steps.h"

#include <math.h>

#include "encoder/rate/forecast.h"
#include "encoder/rate/gains.h"
#include "encoder/rate/visual.h"

enum {
    DEFAULT_GUARD_BITS = 2,
    BEST_QUALITY = 100,
    LARGEST_EXPONENT = 31,
    /* A float has no more to give, and the coders keep fraction bits below these. */
    MOST_IRREVERSIBLE_PLANES = 27,
    /* Rounding in the lifting steps outweighs the range of shallower samples. */
    LEAST_REVERSIBLE_RANGE = 4,
    /* The base step is this much finer for a PSNR: see finer_octaves. */
    PSNR_FINER_OCTAVES = 2,
    RAISED_KIND = COLOURS + 2 * MAX_SAMPLE_BITS,
    KINDS
};

/* Weights are kept as floats, and this leaves room below FLT_MAX to multiply them by errors. */
static const double heaviest_weight = 1e24;

typedef struct {
    const encode_parameters *parameters;
    wavelet_gains gains;
    uint32_t levels;
    double usual_step; /* of the component in hand */
} step_chooser;

/* A PSNR can ask for more than lossless coding costs. Under a generous cap, even the band that eyes
 * see least must have bits to give. */
static uint32_t finer_octaves(const encode_parameters *parameters) {
    if (parameters->quality != BEST_QUALITY)
        return 0;
    if (parameters->goal.layers[0].error > 0)
        return PSNR_FINER_OCTAVES;
    return has_cap(parameters) && parameters->tune == GPUJ2K_TUNE_VISUAL ? VISUAL_COARSER_OCTAVES
                                                                         : 0;
}

/* Under a largest error, only the outermost level is repaired, so the others leave it some room.
 * The chroma is finer because the inverse ICT gathers its errors in blue and in red. These are
 * tuned. */
static double chosen_share(const encode_parameters *parameters, uint32_t component,
                           uint32_t level) {
    static const double of_colour[COLOURS] = {1, 0.75, 0.87}, of_inner_levels = 0.75;
    return (is_colour_component(parameters, component) ? of_colour[component] : 1) *
           (level > 1 ? of_inner_levels : 1);
}

/* In the samples' own units. The best is half a level of an 8-bit or deeper image, or finer for a
 * target; the worst is half of the whole range. */
static double usual_step(const encode_parameters *parameters, uint32_t component) {
    const uint32_t bits = parameters->file.size.components[component].bits;
    return power_of_two(parameters->step_octaves - finer_octaves(parameters) + bits - 1 -
                        (double)(max_u32(bits, 8) * parameters->quality) / BEST_QUALITY);
}

static uint16_t irreversible_step(double relative_step, uint32_t guard_bits) {
    int32_t power;
    const double fraction = frexp(relative_step, &power);
    const int32_t exponent = 1 - power, finest = MOST_IRREVERSIBLE_PLANES + 1 - (int32_t)guard_bits;
    if (exponent < 1 || exponent > finest)
        return (uint16_t)((exponent < 1 ? 1 : finest) << MANTISSA_BITS);
    return (uint16_t)(exponent << MANTISSA_BITS |
                      (int32_t)((2 * fraction - 1) * (1 << MANTISSA_BITS)));
}

static uint16_t reversible_step(uint32_t range, uint32_t guard_bits) {
    const uint32_t largest = min_u32(MAX_MAGNITUDE_PLANES + 1 - guard_bits, LARGEST_EXPONENT);
    /* With no step to describe, the exponent can make up for having no guard bits. */
    const uint32_t exponent = range + (guard_bits ? 0 : DEFAULT_GUARD_BITS);
    return (uint16_t)(min_u32(exponent, largest) << MANTISSA_BITS);
}

/* An exponent has five bits, so the guard bits of a wide component take over what does not fit.
 * Its bands are as deep as with the usual two. */
static uint32_t guard_bits_of(const encode_parameters *parameters, uint32_t component) {
    const component_size *size = &parameters->file.size.components[component];
    if (!is_wide_component(size))
        return parameters->guard_bits;
    return size->bits + is_colour_component(parameters, component) + band_gain_bits(BAND_HH) +
           DEFAULT_GUARD_BITS - LARGEST_EXPONENT;
}

static uint16_t wide_step(uint32_t orientation) {
    const uint32_t exponent =
        LARGEST_EXPONENT - band_gain_bits(BAND_HH) + band_gain_bits(orientation);
    return (uint16_t)(exponent << MANTISSA_BITS);
}

/* As QCD holds it. `energy` is what a squared error in the band counts for. */
static uint16_t step_of(const step_chooser *chooser, uint32_t component, uint32_t level,
                        uint32_t orientation, double energy) {
    const encode_parameters *parameters = chooser->parameters;
    const uint32_t bits = parameters->file.size.components[component].bits;
    const uint32_t gain = band_gain_bits(orientation);
    if (bits > MAX_ORDINARY_BITS)
        return wide_step(orientation);
    if (parameters->is_exact[component] || parameters->is_reversible) {
        const uint32_t range = bits + is_colour_component(parameters, component);
        return reversible_step(max_u32(range, LEAST_REVERSIBLE_RANGE) + gain,
                               parameters->guard_bits);
    }
    const double base = parameters->chosen_step > 0
                            ? parameters->chosen_step * chosen_share(parameters, component, level)
                            : chooser->usual_step;
    const double size = base / sqrt(energy);
    return irreversible_step(ldexp(size, -(int32_t)(bits + gain)), parameters->guard_bits);
}

static void choose_band(const step_chooser *chooser, uint32_t component, uint32_t resolution,
                        uint32_t orientation, quantisation *steps, band_quantiser *quantisers) {
    const encode_parameters *parameters = chooser->parameters;
    const uint32_t bits = parameters->file.size.components[component].bits;
    const uint32_t band = band_index(resolution, orientation);
    const uint32_t level = chooser->levels + (resolution > 0) - resolution;
    const double plain_energy = band_energy(&chooser->gains, level, orientation);
    const double energy =
        plain_energy * visual_band_weight(parameters, component, level, orientation);
    const bool is_exact = parameters->is_exact[component];
    const bool is_reversible = is_exact || parameters->is_reversible;
    const uint16_t step = steps->steps[band] =
        step_of(chooser, component, level, orientation, energy);
    const double size = is_reversible ? 1 : step_size(step, bits, orientation);
    const double colour =
        is_colour_component(parameters, component) ? colour_energy(is_reversible, component) : 1;
    /* Errors count in proportion to each component's own range. */
    const uint32_t scale = parameters->deepest_lossy_bits + raised_planes_of(parameters, component);
    const double weight =
        ldexp(size * size * energy * colour, 2 * ((int32_t)scale - (int32_t)bits));
    const component_coding coding = {.steps = steps};
    quantisers[band].inverse_step = (float)(1 / size);
    if (parameters->step_octaves == 0) {
        quantisers[band].surveyed_inverse_step = quantisers[band].inverse_step;
        quantisers[band].masking_length =
            visual_masking_length(parameters, component, orientation, size * sqrt(plain_energy));
    }
    quantisers[band].weight = is_exact ? 0 : (float)fmin(weight, heaviest_weight);
    quantisers[band].is_exact = is_exact;
    quantisers[band].magnitude_planes = (uint8_t)band_planes(&coding, step);
}

static void choose_component(step_chooser *chooser, uint32_t component, quantisation *steps,
                             band_quantiser *quantisers) {
    const component_style *style = chooser->parameters->file.coding.components[component].style;
    chooser->usual_step = usual_step(chooser->parameters, component);
    *steps = (quantisation){style->is_reversible ? QUANTISE_NONE : QUANTISE_EXPOUNDED,
                            (uint8_t)guard_bits_of(chooser->parameters, component),
                            (uint8_t)(3 * chooser->levels + 1),
                            {0}};
    for (uint32_t r = 0; r <= chooser->levels; r++)
        for (uint32_t o = first_orientation(r); o <= last_orientation(r); o++)
            choose_band(chooser, component, r, o, steps, quantisers);
}

/* Components are of one kind if they have one depth, are exact or lossy alike, and stay out of
 * the colour transform. A raised one is a kind of its own, and so is chroma that is weighed. */
static uint32_t kind_of(const encode_parameters *parameters, uint32_t component) {
    if (raised_planes_of(parameters, component))
        return RAISED_KIND;
    return is_colour_component(parameters, component) ||
                   visual_role(parameters, component) != SEEN_AS_BRIGHTNESS
               ? component
               : COLOURS - 1U + parameters->file.size.components[component].bits +
                     (parameters->is_exact[component] ? MAX_SAMPLE_BITS : 0U);
}

static uint32_t number_kinds(const encode_parameters *parameters, uint8_t numbers[KINDS]) {
    uint8_t count = 0;
    for (uint32_t c = 0; c < parameters->file.size.component_count; c++)
        if (!numbers[kind_of(parameters, c)])
            numbers[kind_of(parameters, c)] = ++count;
    return count;
}

static void set_leads(band_quantiser *quantisers, uint32_t count) {
    float least = INFINITY;
    for (uint32_t i = 0; i < count; i++)
        least = quantisers[i].is_exact ? least : fminf(least, quantisers[i].weight);
    for (uint32_t i = 0; i < count; i++) {
        quantisers[i].number = (uint16_t)i;
        quantisers[i].lead =
            quantisers[i].is_exact ? 0 : (uint8_t)lead_of(quantisers[i].weight, least);
    }
}

static void choose_all(encode_parameters *parameters) {
    const image_size *size = &parameters->file.size;
    step_chooser chooser = {.parameters = parameters,
                            .levels = parameters->file.coding.components[0].style->levels};
    wavelet_gains_init(&chooser.gains, parameters->is_reversible, chooser.levels);
    /* Kinds are numbered in the order in which they first come. */
    quantisation *next = parameters->all_steps;
    for (uint32_t c = 0; c < size->component_count; c++)
        if (parameters->file.coding.components[c].steps == next)
            choose_component(&chooser, c, next++, parameters->quantisers[c]);
    if (parameters->is_ht)
        parameters->file.ht_capabilities =
            ht_capabilities_with(0, size, &parameters->file.coding, false);
}

void steps_replace(encode_parameters *parameters, double step) {
    parameters->chosen_step = step;
    choose_all(parameters);
}

void steps_scale(encode_parameters *parameters, double octaves) {
    if (octaves == parameters->step_octaves)
        return;
    parameters->step_octaves = octaves;
    choose_all(parameters);
}

bool steps_choose(encode_parameters *parameters, const gpuj2k_coding *coding,
                  const component_style *style, arena *memory, diagnosis *why) {
    if (coding->guard_bits > 7 || coding->quality > BEST_QUALITY)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "guard bits run from 1 to 7, and quality from 1 to 100");
    if (coding->raised_planes > MAX_MAGNITUDE_PLANES)
        return fail(why, GPUJ2K_E_ARGUMENT, "a component cannot be raised by %u bit-planes",
                    coding->raised_planes);
    parameters->guard_bits = coding->flags & GPUJ2K_NO_GUARD_BITS ? 0
                             : coding->guard_bits                 ? coding->guard_bits
                                                                  : DEFAULT_GUARD_BITS;
    parameters->quality = coding->quality ? coding->quality : BEST_QUALITY;
    uint8_t numbers[KINDS] = {0};
    const uint32_t kinds = number_kinds(parameters, numbers), bands = 3U * style->levels + 1;
    const uint32_t count = parameters->file.size.component_count;
    component_coding *components = arena_take(memory, count * sizeof *components, why);
    parameters->file.coding.components = components;
    parameters->quantisers = arena_take(memory, count * sizeof(void *), why);
    parameters->quantiser_count = kinds * bands;
    parameters->all_steps = arena_take_zeroed(memory, kinds, sizeof(quantisation), why);
    parameters->all_quantisers =
        arena_take_zeroed(memory, parameters->quantiser_count, sizeof(band_quantiser), why);
    component_style *exact_style = arena_take(memory, sizeof *exact_style, why);
    if (!components || !parameters->quantisers || !parameters->all_steps ||
        !parameters->all_quantisers || !exact_style)
        return false;
    /* Masks would be smaller with no levels, but then no reader could reduce the image. */
    *exact_style = *style;
    exact_style->is_reversible = true;
    for (uint32_t c = 0; c < count; c++) {
        const size_t kind = numbers[kind_of(parameters, c)] - 1U;
        components[c] = (component_coding){parameters->is_exact[c] ? exact_style : style,
                                           &parameters->all_steps[kind],
                                           (uint8_t)raised_planes_of(parameters, c)};
        parameters->quantisers[c] = &parameters->all_quantisers[kind * bands];
    }
    choose_all(parameters);
    set_leads(parameters->all_quantisers, parameters->quantiser_count);
    return true;
}
