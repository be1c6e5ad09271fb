#include "encoder/rate/pass_budget.h"

#include <math.h>

#include "encoder/rate/ht_layers.h"
#include "encoder/rate/pcrd.h"
#include "encoder/rate/steps.h"
#include "encoder/rate/visual.h"
#include "quant/quantise.h"

/* These numbers are tuned, not derived: the standard leaves rate control to the encoder. Each note
 * says what its number has to cover. They decide the bytes of files with a target. */
enum {
    AIMED_HT_SETS = 2,   /* when the step is scaled so that a cleanup pass ends at the cap */
    WIDE_HT_SETS = 3,    /* when the target may fall anywhere between two planes */
    MOST_HT_SETS = 4,    /* once the forecast has missed */
    PASSES_AFTER_AIM = 2 /* the next plane's first two, in case the forecast was high */
};

enum {
    /* With fewer samples the aim is too uncertain. With more bits for each, PCRD gains too much
     * from the coarser set and its MagRef. */
    FEWEST_LEAN_SAMPLES = 6000000,
    MOST_LEAN_BITS = 1,
    /* A block of more bytes has more than a few lone ones, and is not worth leaving out. */
    LONGEST_DROPPED_BLOCK = 128
};

/* As shares of the cap, what a lean image's cleanup passes aim at and the least that they may take.
 * SigProp fills each hundredth below the cap for about 0.02 dB, while half of one above it
 * already costs a long block. */
static const double lean_aim = 0.992, least_lean_share = 0.975;
/* An HT block's dead zone, in steps. An index of 1 is nearer than 0 from 3/4 of a step on, but it
 * costs more bits the rarer it is. Tuned on photographs and radiographs from 5:1 to 80:1. */
static const float least_dead_zone = 0.8F, dead_zone_per_bit = 0.065F, most_dead_zone = 1.25F;

/* With a search, a step that is too fine does less harm than one that is too coarse, so blocks lean
 * to the finer plane. Each leans differently, or all would change planes at once where the step is
 * fixed, and the size would jump. */
static const double least_leaning = 0.67, leaning_range = 0.3;

/* The MQ coder's contexts do better than the forecast, and a few passes must be left to cut. */
static const double mq_margin = 1.2;
/* Blocks end at different passes, so they are coded to this many times less error than is wanted.
 * A factor of 4 is one plane. */
static const double mq_error_margin = 4, ht_error_margin = 1.5;

static bool aims_at_error(const encode_parameters *parameters) {
    return parameters->goal.layers[0].error > 0;
}

bool pass_budget_needs_forecast(const encode_parameters *parameters) {
    return has_cap(parameters) || aims_at_error(parameters);
}

bool pass_budget_needs_survey(const encode_parameters *parameters) {
    return !parameters->is_ht || parameters->goal.needs_slopes ||
           (parameters->effort > 1 && !parameters->is_reversible);
}

bool pass_budget_init(pass_budget *budget, encode_parameters *parameters, arena *memory,
                      diagnosis *why) {
    *budget = (pass_budget){.ht_sets = WIDE_HT_SETS};
    steps_scale(parameters, 0);
    if (aims_at_error(parameters) || parameters->tune == GPUJ2K_TUNE_VISUAL)
        budget->histograms =
            arena_take_zeroed(memory, parameters->quantiser_count, sizeof(length_histogram), why);
    return !failed(why);
}

/* Fibonacci hashing, so that the sample keeps to no row or column of blocks. */
static uint32_t hash_of(uint32_t place) { return place * 0x9E3779B9U; }

bool pass_budget_samples(uint32_t place) { return hash_of(place) < 1U << 30; }

void pass_budget_add_surveys(pass_budget *budget, const encode_parameters *parameters,
                             const surveyed_blocks *list) {
    for (uint32_t i = 0; i < list->count; i++) {
        const uint32_t quantiser = list->origins[i].quantiser;
        if (list->origins[i].is_exact)
            continue;
        forecast_add(pass_budget_samples(list->origins[i].place) ? &budget->sample_sizes
                                                                 : &budget->sizes,
                     &list->surveys[i], parameters->all_quantisers[quantiser].lead);
        if (budget->histograms)
            histogram_add(&budget->histograms[quantiser], &list->surveys[i]);
    }
}

double pass_budget_error_at(const pass_budget *budget, const encode_parameters *parameters,
                            uint32_t coarseness) {
    double error = 0;
    for (uint32_t i = 0; budget->histograms && i < parameters->quantiser_count; i++)
        error += parameters->all_quantisers[i].weight *
                 histogram_error(&budget->histograms[i],
                                 plane_at(coarseness, parameters->all_quantisers[i].lead),
                                 parameters->is_reversible);
    return error;
}

double pass_budget_uncoded_error(const pass_budget *budget, const encode_parameters *parameters) {
    return pass_budget_error_at(budget, parameters, budget->coarseness);
}

uint64_t pass_budget_cap(const pass_budget *budget, const encode_parameters *parameters) {
    const uint64_t cap = min_u64(
        final_goal(parameters)->cap,
        checked_multiply(parameters->goal.component_cap, parameters->file.size.component_count));
    return cap == NO_CAP ? NO_CAP : cap - min_u64(budget->exact_bytes, cap - 1);
}

/* The size of the exact blocks, or of the lossy ones' first passes. */
static uint64_t coded_bytes(const tile_group *group, bool of_exact) {
    uint64_t bytes = 0;
    for (const coded_block *block = group->blocks; block < group->blocks + group->block_count;
         block++)
        if (block->passes && block->is_exact == of_exact)
            bytes += coded_length(block, of_exact ? block->passes : 1) + HEADER_ENTRY_BYTES;
    return bytes;
}

void pass_budget_count_exact(pass_budget *budget, const encode_parameters *parameters,
                             const tile_group *group) {
    if (has_exact_channel(parameters))
        budget->exact_bytes = coded_bytes(group, true);
}

/* Cutting blocks costs the least quality just before the end of a cleanup pass. So the step is
 * scaled to end one at the size given, and the two passes after it cover a high forecast. A
 * cinema frame keeps its step, since a package declares one QCD for all its frames. */
static bool aim_at(pass_budget *budget, encode_parameters *parameters, double bytes) {
    const double exact = coarseness_for_bytes(&budget->sizes, bytes);
    const bool scales = !parameters->is_reversible && !aims_at_error(parameters) &&
                        !parameters->has_fixed_steps && exact > 0;
    budget->coarseness = (uint32_t)exact + scales;
    budget->more_passes = scales ? PASSES_AFTER_AIM : 0;
    budget->ht_sets = scales ? AIMED_HT_SETS : WIDE_HT_SETS;
    budget->aim = scales ? bytes : 0;
    budget->is_lean &= scales;
    steps_scale(parameters, scales ? exact - budget->coarseness : 0);
    return scales;
}

void pass_budget_follow(pass_budget *budget, encode_parameters *parameters, double coarseness,
                        double step_energy) {
    const bool scales = !parameters->is_reversible && !parameters->has_fixed_steps;
    budget->step_energy = budget->colour_energy = step_energy;
    budget->more_passes = PASSES_AFTER_AIM;
    budget->ht_sets = AIMED_HT_SETS;
    budget->aim = 0;
    budget->is_lean = budget->is_measuring = false;
    steps_scale(parameters, scales ? coarseness - (uint32_t)coarseness - 1 : 0);
}

/* `measured` is the size that the cleanup passes have at the present aim. */
static void aim_again(pass_budget *budget, encode_parameters *parameters, double measured) {
    const double wanted =
        (budget->is_lean ? lean_aim : 1) * (double)pass_budget_cap(budget, parameters);
    aim_at(budget, parameters, budget->aim * wanted / (measured + 1));
}

/* The forecast is up to a fifth out, which HT's less efficient refinement passes would pay for. */
void pass_budget_calibrate(pass_budget *budget, encode_parameters *parameters,
                           const tile_group *group) {
    const double sample = bytes_at_coarseness(&budget->sample_sizes,
                                              coarseness_for_bytes(&budget->sizes, budget->aim));
    const double share = budget->is_lean ? (sample + 1) / budget->aim : 1;
    pass_budget_count_exact(budget, parameters, group);
    budget->is_measuring = false;
    aim_again(budget, parameters, (double)coded_bytes(group, false) / share);
}

static bool may_be_lean(const encode_parameters *parameters) {
    return parameters->is_ht && !has_ht_layers(parameters) &&
           parameters->lossy_samples >= FEWEST_LEAN_SAMPLES &&
           final_goal(parameters)->cap <= parameters->lossy_samples / 8 * MOST_LEAN_BITS &&
           parameters->goal.component_cap == NO_CAP;
}

void pass_budget_choose(pass_budget *budget, encode_parameters *parameters) {
    for (uint32_t coarseness = 0; coarseness < COARSENESS_COUNT; coarseness++)
        budget->sizes.bits[coarseness] += budget->sample_sizes.bits[coarseness];
    budget->is_lean = may_be_lean(parameters);
    const double cap = (double)pass_budget_cap(budget, parameters);
    if (pass_budget_cap(budget, parameters) != NO_CAP)
        budget->is_measuring =
            aim_at(budget, parameters, parameters->is_ht ? cap : mq_margin * cap) &&
            parameters->is_ht;
    const double error = final_goal(parameters)->coding_error /
                         (parameters->is_ht ? ht_error_margin : mq_error_margin);
    while (error > 0 && budget->coarseness + 1 < COARSENESS_COUNT &&
           pass_budget_error_at(budget, parameters, budget->coarseness + 1) <= error)
        budget->coarseness++;
}

typedef struct {
    uint64_t sent, exhausted; /* bytes; the latter of blocks that had no more passes to give */
    uint64_t first_points;    /* the bytes of every first pass */
    uint32_t coded_count;     /* of the blocks that have one */
    uint32_t longest_dropped; /* of the blocks that are left out */
    bool sends_all;
} allocation_summary;

static allocation_summary summarise(const tile_group *group) {
    const uint8_t *sent = group_layer(group, group->layers - 1);
    allocation_summary sum = {.sends_all = true};
    for (uint32_t i = 0; i < group->block_count; i++) {
        const coded_block *block = &group->blocks[i];
        if (block->is_exact || !block->passes)
            continue;
        const uint32_t bytes = coded_length(block, sent[i]);
        sum.sent += bytes;
        sum.exhausted += sent[i] == block->passes && block->is_cut_short ? bytes : 0;
        const uint32_t first_point = coded_length(block, 1);
        sum.coded_count++;
        sum.first_points += first_point;
        sum.longest_dropped = max_u32(sum.longest_dropped, sent[i] ? 0 : first_point);
        sum.sends_all &= sent[i] == block->passes;
    }
    return sum;
}

/* There is no way back, so only a cap that presses may put the error goal out of reach. */
static bool may_coarsen(const pass_budget *budget, const encode_parameters *parameters,
                        uint64_t first_points) {
    if (budget->correction < 0 || budget->coarseness + 1 >= COARSENESS_COUNT)
        return false;
    return !aims_at_error(parameters) || first_points > pass_budget_cap(budget, parameters) / 2 ||
           pass_budget_error_at(budget, parameters, budget->coarseness + 1) <=
               final_goal(parameters)->coding_error;
}

static bool correct_lean(pass_budget *budget, encode_parameters *parameters,
                         const allocation_summary *sum) {
    const double cleanups =
        (double)(sum->first_points + (uint64_t)sum->coded_count * HEADER_ENTRY_BYTES);
    if (!sum->sends_all && sum->longest_dropped <= LONGEST_DROPPED_BLOCK &&
        cleanups >= least_lean_share * (double)pass_budget_cap(budget, parameters))
        return false;
    budget->is_lean = false;
    aim_again(budget, parameters, cleanups);
    return true;
}

/* The coarseness never rises once it has fallen, so this ends. One plane can hold most of a file,
 * as when it is that of the noise, and a move may then overshoot. So a rise can be taken back, and
 * a fall adds an HT set, which leaves PCRD the choices that it had. */
bool pass_budget_correct(pass_budget *budget, encode_parameters *parameters,
                         const tile_group *group) {
    if (!pass_budget_needs_forecast(parameters))
        return false;
    pass_budget_count_exact(budget, parameters, group);
    const allocation_summary sum = summarise(group);
    if (budget->is_lean)
        return correct_lean(budget, parameters, &sum);
    const bool is_too_fine = parameters->is_ht && sum.first_points > sum.sent &&
                             may_coarsen(budget, parameters, sum.first_points);
    const bool runs_out = budget->coarseness && (sum.sends_all || sum.exhausted > sum.sent / 2);
    /* The few blocks that are sent may run out only because a long one did not fit. */
    const bool must_rise =
        is_too_fine && (budget->correction > 0 || sum.longest_dropped > LONGEST_DROPPED_BLOCK);
    if (runs_out && !must_rise) {
        budget->correction = -1;
        budget->ht_sets = min_u32(budget->ht_sets + 1, MOST_HT_SETS);
    } else if (is_too_fine) {
        budget->correction = 1;
    } else {
        return false;
    }
    budget->coarseness += (uint32_t)budget->correction;
    return true;
}

uint32_t coding_cost(const block_survey *survey, uint32_t top, uint32_t lowest_plane) {
    /* Rough counts, which only rank the blocks. A significant sample takes a sign and the zeros
     * that were coded nearby, besides its bits. Run-length mode codes four samples at once. */
    enum { DECISIONS_BESIDE_BITS = 3, SAMPLES_IN_RUN = 4 };
    uint32_t area = 0, decisions = 0;
    for (uint32_t length = 0; length <= top; length++) {
        area += survey->count[length];
        decisions += length > lowest_plane
                         ? survey->count[length] * (length - lowest_plane + DECISIONS_BESIDE_BITS)
                         : 0;
    }
    return decisions + area * (top - lowest_plane) / SAMPLES_IN_RUN;
}

static uint32_t passes_down_to(const pass_budget *budget, uint32_t first, uint32_t lowest) {
    return 3 * (first - lowest) + 1 + (lowest ? budget->more_passes : 0);
}

SHARED_INLINE void set_mq_passes(encode_block *block, const pass_budget *budget,
                                 const block_survey *survey, uint32_t top, uint32_t lowest) {
    block->shape.first_plane = (uint8_t)(top - 1);
    block->shape.passes = (uint8_t)passes_down_to(budget, top - 1, lowest);
    block->cost = coding_cost(survey, top, lowest - (lowest && budget->more_passes));
}

SHARED_INLINE void set_ht_passes(encode_block *block, const pass_budget *budget,
                                 const encode_parameters *parameters, const block_origin *origin,
                                 uint32_t top, uint32_t lowest) {
    const bool is_sampled =
        !budget->is_lean || origin->is_exact || pass_budget_samples(origin->place);
    const bool has_one_set = budget->is_measuring || budget->is_lean || origin->is_exact ||
                             !parameters->goal.needs_slopes;
    uint32_t first = has_one_set ? lowest : min_u32(top - 1, lowest + budget->ht_sets - 1);
    if (!has_one_set && has_ht_layers(parameters))
        first = ht_layers_first_plane(parameters, top, lowest, first);
    block->shape.first_plane = (uint8_t)first;
    if (budget->is_measuring) {
        block->shape.passes = is_sampled;
        block->weight = 0;
    } else if (budget->is_lean) {
        block->shape.passes = is_sampled && lowest ? 2 : 1;
    } else {
        block->shape.passes = (uint8_t)passes_down_to(budget, first, lowest);
    }
}

/* They make up for what a lean image loses, and so are for images of that size. They gain on
 * average, but an image of few blocks may lose. */
static bool has_dead_zones(const pass_budget *budget, const encode_parameters *parameters) {
    return budget->aim > 0 && parameters->lossy_samples >= FEWEST_LEAN_SAMPLES;
}

/* The survey was taken before the step was scaled. */
static float dead_zone_for(const encode_parameters *parameters, const block_shape *shape,
                           const block_survey *survey, uint32_t lowest) {
    const float rarity = survey_rarity(survey, (uint32_t)shape->width * shape->height, lowest,
                                       (float)-parameters->step_octaves);
    const float zone = least_dead_zone + dead_zone_per_bit * rarity;
    return zone < most_dead_zone ? zone : most_dead_zone;
}

void pass_budget_refit(const pass_budget *budget, const encode_parameters *parameters,
                       const surveyed_blocks *list, uint32_t index, uint32_t top, uint32_t lowest) {
    encode_block *block = &list->blocks[index];
    if (top <= lowest)
        block->shape.passes = 0;
    else if (parameters->is_ht)
        set_ht_passes(block, budget, parameters, &list->origins[index], top, lowest);
    else
        set_mq_passes(block, budget, &list->surveys[index], top, lowest);
}

static uint32_t lowest_plane(const pass_budget *budget, const encode_parameters *parameters,
                             const band_quantiser *quantiser, uint32_t place) {
    if (quantiser->is_exact)
        return 0;
    if (budget->step_energy == 0)
        return plane_at(budget->coarseness, quantiser->lead);
    int32_t doubled;
    const double leaning = least_leaning + leaning_range * (uint16_t)hash_of(place) * 0x1p-16;
    const double energy = is_of_luminance(parameters, quantiser->number) ? budget->step_energy
                                                                         : budget->colour_energy;
    (void)frexp(leaning * energy / quantiser->weight, &doubled);
    return min_u32((uint32_t)max_i32(doubled, 0) / 2, MAX_MAGNITUDE_PLANES);
}

/* A wide block is exact, and its survey gives only the planes that it fills. False if it overflows.
 */
static bool set_wide_passes(encode_block *block, bool is_ht, uint32_t top) {
    block->shape.first_plane = (uint8_t)(is_ht || !top ? 0 : top - 1);
    block->shape.passes = (uint8_t)(top ? 3 * block->shape.first_plane + 1 : 0);
    block->cost = top * block->shape.width * block->shape.height;
    return top <= block->shape.magnitude_planes;
}

/* With `restrict`, the stores to a block do not make it read the settings again. */
bool pass_budget_apply(const pass_budget *restrict budget,
                       const encode_parameters *restrict parameters,
                       const surveyed_blocks *restrict list) {
    bool fits = true;
    for (uint32_t i = 0; i < list->count; i++) {
        const band_quantiser *quantiser = &parameters->all_quantisers[list->origins[i].quantiser];
        encode_block *block = &list->blocks[i];
        if (block->shape.element == ELEMENT_INT64) {
            fits &= set_wide_passes(block, parameters->is_ht, list->surveys[i].largest);
            continue;
        }
        const uint32_t top =
            index_length(list->surveys[i].largest, block->shape.element, quantiser->inverse_step);
        const uint32_t lowest = lowest_plane(budget, parameters, quantiser, list->origins[i].place);
        fits &= top <= quantiser->magnitude_planes;
        block->shape.passes = 0;
        if (top <= lowest)
            continue;
        block->inverse_step = quantiser->inverse_step;
        block->weight = parameters->goal.needs_slopes ? quantiser->weight : 0;
        if (parameters->tune == GPUJ2K_TUNE_VISUAL)
            block->weight *= visual_block_weight(quantiser, &list->surveys[i],
                                                 &budget->histograms[quantiser->number]);
        block->shape.magnitude_planes = quantiser->magnitude_planes;
        if (!parameters->is_ht) {
            set_mq_passes(block, budget, &list->surveys[i], top, lowest);
            continue;
        }
        set_ht_passes(block, budget, parameters, &list->origins[i], top, lowest);
        block->dead_zone = has_dead_zones(budget, parameters) && lowest && block->shape.passes
                               ? dead_zone_for(parameters, &block->shape, &list->surveys[i], lowest)
                               : 0;
    }
    return fits;
}
