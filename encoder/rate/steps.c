/* The quantiser's steps, and what an error in each band weighs (T.800 annex E). */
#include <math.h>

#include "encoder/file/parameters.h"
#include "encoder/rate/forecast.h"
#include "encoder/rate/gains.h"

enum {
    DEFAULT_GUARD_BITS = 2,
    BEST_QUALITY = 100,
    LARGEST_EXPONENT = 31,
    /* A float has no more to give, and the coders keep fraction bits below these. */
    MOST_IRREVERSIBLE_PLANES = 27,
    /* Rounding in the lifting steps outweighs the range of shallower samples. */
    LEAST_REVERSIBLE_RANGE = 4,
    KINDS = COLOURS + 2 * MAX_SAMPLE_BITS
};

typedef struct {
    const recipe *plan;
    wavelet_gains gains;
    uint32_t levels;
} step_chooser;

/* In the samples' own units. The best is half a level of an 8-bit or deeper image, or finer
 * for a PSNR, which can ask for more than lossless coding costs; the worst is half of the whole
 * range. */
static double base_step(const recipe *plan, uint32_t bits) {
    const bool may_need_finer = plan->goal.layers[0].error > 0 && plan->quality == BEST_QUALITY;
    return power_of_two(plan->step_octaves - 2 * may_need_finer + bits - 1 -
                        (double)(max_u32(bits, 8) * plan->quality) / BEST_QUALITY);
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
    return (uint16_t)(min_u32(range, largest) << MANTISSA_BITS);
}

static void choose_band(const step_chooser *chooser, uint32_t component, uint32_t resolution,
                        uint32_t orientation, quantisation *steps, band_rule *rules) {
    const recipe *plan = chooser->plan;
    const uint32_t bits = plan->file.size.components[component].bits;
    const uint32_t gain = band_gain_bits(orientation), band = band_index(resolution, orientation);
    const uint32_t level = chooser->levels + (resolution > 0) - resolution;
    const double energy = band_energy(&chooser->gains, level, orientation);
    const uint32_t range =
        max_u32(bits + is_colour_component(plan, component), LEAST_REVERSIBLE_RANGE);
    const bool is_exact = plan->is_exact[component];
    const bool is_reversible = is_exact || plan->is_reversible;
    const uint16_t step = steps->steps[band] =
        is_reversible ? reversible_step(range + gain, chooser->plan->guard_bits)
                      : irreversible_step(
                            ldexp(base_step(plan, bits) / sqrt(energy), -(int32_t)(bits + gain)),
                            chooser->plan->guard_bits);
    const double size = is_reversible ? 1 : step_size(step, bits, orientation);
    const double colour =
        is_colour_component(plan, component) ? colour_energy(is_reversible, component) : 1;
    /* Errors count in proportion to each component's own range. */
    const double weight = ldexp(size * size * energy * colour,
                                2 * ((int32_t)plan->deepest_lossy_bits - (int32_t)bits));
    const component_coding coding = {.steps = steps};
    rules[band].inverse_step = (float)(1 / size);
    rules[band].weight = is_exact ? 0 : (float)fmin(weight, 1e24);
    rules[band].is_exact = is_exact;
    rules[band].magnitude_planes = (uint8_t)band_planes(&coding, step);
}

static void choose_component(const step_chooser *chooser, uint32_t component, quantisation *steps,
                             band_rule *rules) {
    const component_style *style = chooser->plan->file.coding.components[component].style;
    *steps = (quantisation){style->is_reversible ? QUANTISE_NONE : QUANTISE_EXPOUNDED,
                            (uint8_t)chooser->plan->guard_bits,
                            (uint8_t)(3 * chooser->levels + 1),
                            {0}};
    for (uint32_t r = 0; r <= chooser->levels; r++)
        for (uint32_t o = first_orientation(r); o <= last_orientation(r); o++)
            choose_band(chooser, component, r, o, steps, rules);
}

/* Components are of one kind if they have one depth, are exact or lossy alike, and have no part in
 * the colour transform. */
static uint32_t kind_of(const recipe *plan, uint32_t component) {
    return is_colour_component(plan, component)
               ? component
               : COLOURS - 1U + plan->file.size.components[component].bits +
                     (plan->is_exact[component] ? MAX_SAMPLE_BITS : 0U);
}

static uint32_t number_kinds(const recipe *plan, uint8_t numbers[KINDS]) {
    uint8_t count = 0;
    for (uint32_t c = 0; c < plan->file.size.component_count; c++)
        if (!numbers[kind_of(plan, c)])
            numbers[kind_of(plan, c)] = ++count;
    return count;
}

static void set_leads(band_rule *rules, uint32_t count) {
    float least = INFINITY;
    for (uint32_t i = 0; i < count; i++)
        least = rules[i].is_exact ? least : fminf(least, rules[i].weight);
    for (uint32_t i = 0; i < count; i++) {
        rules[i].number = (uint16_t)i;
        rules[i].lead = rules[i].is_exact ? 0 : (uint8_t)lead_of(rules[i].weight, least);
    }
}

static void choose_all(recipe *plan) {
    const image_size *size = &plan->file.size;
    step_chooser chooser = {.plan = plan, .levels = plan->file.coding.components[0].style->levels};
    wavelet_gains_init(&chooser.gains, plan->is_reversible, chooser.levels);
    /* Kinds are numbered in the order in which they first come. */
    quantisation *next = plan->all_steps;
    for (uint32_t c = 0; c < size->component_count; c++)
        if (plan->file.coding.components[c].steps == next)
            choose_component(&chooser, c, next++, plan->rules[c]);
    if (plan->is_ht)
        plan->file.ht_capabilities = ht_capabilities_with(0, size, &plan->file.coding, false);
}

void recipe_scale_steps(recipe *plan, double octaves) {
    if (octaves == plan->step_octaves)
        return;
    plan->step_octaves = octaves;
    choose_all(plan);
}

bool recipe_choose_steps(recipe *plan, const gpuj2k_coding *coding, const component_style *style,
                         arena *memory, diagnosis *why) {
    if (coding->guard_bits > 7 || coding->quality > BEST_QUALITY)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "guard bits run from 1 to 7, and quality from 1 to 100");
    plan->guard_bits = coding->guard_bits ? coding->guard_bits : DEFAULT_GUARD_BITS;
    plan->quality = coding->quality ? coding->quality : BEST_QUALITY;
    uint8_t numbers[KINDS] = {0};
    const uint32_t kinds = number_kinds(plan, numbers), bands = 3U * style->levels + 1;
    const uint32_t count = plan->file.size.component_count;
    component_coding *components = arena_take(memory, count * sizeof *components, why);
    plan->file.coding.components = components;
    plan->rules = arena_take(memory, count * sizeof(void *), why);
    plan->rule_count = kinds * bands;
    plan->all_steps = arena_take_zeroed(memory, kinds, sizeof(quantisation), why);
    plan->all_rules = arena_take_zeroed(memory, plan->rule_count, sizeof(band_rule), why);
    component_style *exact_style = arena_take(memory, sizeof *exact_style, why);
    if (!components || !plan->rules || !plan->all_steps || !plan->all_rules || !exact_style)
        return false;
    /* Masks would be smaller with no levels, but then no reader could reduce the image. */
    *exact_style = *style;
    exact_style->is_reversible = true;
    for (uint32_t c = 0; c < count; c++) {
        const size_t kind = numbers[kind_of(plan, c)] - 1U;
        components[c] =
            (component_coding){plan->is_exact[c] ? exact_style : style, &plan->all_steps[kind], 0};
        plan->rules[c] = &plan->all_rules[kind * bands];
    }
    choose_all(plan);
    set_leads(plan->all_rules, plan->rule_count);
    return true;
}
