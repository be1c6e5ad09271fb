#include "encoder/search/aim.h"

#include <float.h>
#include <math.h>

#include "encoder/rate/gains.h"
#include "encoder/rate/pcrd.h"
#include "encoder/rate/steps.h"
#include "entropy/slopes.h"

/* These numbers are tuned on photographs from 5:1 to 80:1, and decide the bytes of files. */
enum { MOST_SAMPLINGS = 2, MOST_TRIALS = 6, MOST_CLOSE_FOLLOWINGS = 3 };

/* Of a bit, in squared steps. From 0.18 to 0.22 is as good to within 0.01 dB. */
static const double price_in_steps = 0.2;
/* How much larger the forecast is than a searched image, for the MQ and the HT coder. */
static const double forecast_excess[2] = {1.22, 1.14};
/* The miss that is let pass, as [effort - 2][is large]. It costs about 0.02 dB for each hundredth.
 * A large image at effort 2 can afford only one whole trial. */
static const double tolerances[2][2] = {{0.01, 0.03}, {0.003, 0.004}};
/* A sample that misses by more is measured again, and a best trial that does is given up. */
static const double worst_sample_miss = 0.12, worst_miss = 0.08;
static const double least_fill = 0.993;
/* Once the aim has split: the two misses together, by effort and after the last trial, and the
 * coarseness at which the colours' bits cost next to nothing. */
static const double split_tolerances[2] = {0.02, 0.007}, worst_split_miss = 0.03;
static const double finest_colours = -3;
/* In planes, how far from an error goal's coarseness PCRD may be left to make up the rest: at
 * first, and once the goal has moved several times. */
static const double close_following = 0.02, loose_following = 0.3;

static bool has_error_goal(const encode_parameters *parameters) {
    return final_goal(parameters)->error > 0;
}

static bool is_large(const encode_parameters *parameters) {
    return parameters->lossy_samples >= FEWEST_LARGE_SAMPLES;
}

bool search_is_wanted(const encode_parameters *parameters) {
    return parameters->effort > 1 && parameters->lossy_samples && !parameters->max_error &&
           !parameters->goal.layer_planes &&
           (!parameters->is_reversible || has_cap(parameters) || has_error_goal(parameters));
}

void aim_init(search_aim *aim, const encode_parameters *parameters) {
    aim->is_active = search_is_wanted(parameters);
    if (!aim->is_active)
        return;
    const band_quantiser *first = parameters->all_quantisers;
    while (first->is_exact)
        first++;
    aim->unit_energy = ldexp(first->weight, -2 * first->lead);
    aim->price = aim->colour_price = price_in_steps * aim->unit_energy;
}

/* Where steps may be scaled, one step cannot suit two coarsenesses. */
static bool may_split(const encode_parameters *parameters) {
    return parameters->goal.component_cap != NO_CAP && parameters->has_fixed_steps &&
           is_colour_component(parameters, 0) && !has_error_goal(parameters) &&
           !has_exact_channel(parameters);
}

void aim_add_surveys(search_aim *aim, const encode_parameters *parameters,
                     const surveyed_blocks *list) {
    for (uint32_t i = 0; aim->is_active && i < list->count; i++) {
        const uint32_t quantiser = list->origins[i].quantiser;
        const bool is_luminance = is_of_luminance(parameters, quantiser);
        if (!list->origins[i].is_exact)
            histogram_add(is_luminance ? &aim->luminance : &aim->colour, &list->surveys[i]);
        if (may_split(parameters))
            forecast_add(is_luminance ? &aim->luminance_sizes : &aim->colour_sizes,
                         &list->surveys[i], parameters->all_quantisers[quantiser].lead);
    }
}

static double count_from(const length_histogram *histogram, uint32_t least_length) {
    uint64_t count = 0;
    for (uint32_t length = least_length; length <= MAX_MAGNITUDE_PLANES; length++)
        count += histogram->count[length];
    return (double)count;
}

/* The shares lie between those measured for photographs, also enlarged or once compressed, and
 * those for slides, screenshots and scanned text. */
bool aim_sees_drawing(const search_aim *aim) {
    enum { EDGE_LENGTH = 5 }; /* in bits, at the finest step */
    const double most_busy = 0.6, least_sharp = 0.3, nearly_none = 0.05;
    const double all = count_from(&aim->luminance, 0), busy = count_from(&aim->luminance, 1);
    const double sharp = count_from(&aim->luminance, EDGE_LENGTH);
    const bool is_grey = count_from(&aim->colour, 1) < nearly_none * busy;
    return is_grey || busy < nearly_none * all ||
           (busy < most_busy * all && sharp > least_sharp * busy);
}

static void set_coarseness(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                           double coarseness) {
    aim->coarseness = fmin(coarseness, COARSENESS_COUNT - 2);
    const double energy = aim->unit_energy * power_of_two(2 * aim->coarseness);
    aim->price = aim->colour_price = price_in_steps * energy;
    aim->colour_coarseness = aim->coarseness;
    pass_budget_follow(budget, parameters, aim->coarseness, energy);
}

static void give_up(search_aim *aim, pass_budget *budget, encode_parameters *parameters) {
    aim->is_active = aim->is_sampling = false;
    *budget = aim->plain;
    steps_scale(parameters, aim->plain_octaves);
}

/* With the finest step, effort 1 has bytes to spare and the least error. */
static void move_or_give_up(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                            double coarseness) {
    if (coarseness > 0)
        set_coarseness(aim, budget, parameters, coarseness);
    else
        give_up(aim, budget, parameters);
}

/* An error grows nearly geometrically, so its fourth root is close to linear between planes. */
static double fourth_root(double value) { return sqrt(sqrt(value)); }

static double forecast_error(const search_aim *aim) {
    const uint32_t finer = (uint32_t)aim->coarseness;
    const double *roots = aim->error_roots + finer;
    const double root = roots[0] + (aim->coarseness - finer) * (roots[1] - roots[0]);
    return root * root * root * root;
}

/* The coarsest that is forecast to meet the error goal, or 0. */
static double coarseness_for_error(const search_aim *aim, const encode_parameters *parameters) {
    const double goal = fourth_root(final_goal(parameters)->coding_error);
    const double *roots = aim->error_roots;
    if (!has_error_goal(parameters) || roots[0] >= goal)
        return 0;
    uint32_t finer = 0;
    while (roots[finer + 1] < goal && roots[finer] < roots[COARSENESS_COUNT - 1])
        finer++;
    return roots[finer + 1] < goal
               ? finer
               : finer + (goal - roots[finer]) / (roots[finer + 1] - roots[finer]);
}

static double coarseness_for_cap(const pass_budget *budget, const encode_parameters *parameters,
                                 double forecast_bytes) {
    return has_cap(parameters) ? coarseness_for_bytes(&budget->sizes, forecast_bytes) : 0;
}

void aim_start(search_aim *aim, pass_budget *budget, encode_parameters *parameters) {
    if (!aim->is_active)
        return;
    aim->plain = *budget;
    aim->plain_octaves = parameters->step_octaves;
    steps_scale(parameters, 0);
    for (uint32_t i = 0; i < COARSENESS_COUNT; i++)
        aim->error_roots[i] = fourth_root(pass_budget_error_at(budget, parameters, i));
    aim->is_sampling = has_cap(parameters) && is_large(parameters);
    const double bytes =
        forecast_excess[parameters->is_ht] * (double)pass_budget_cap(budget, parameters);
    move_or_give_up(
        aim, budget, parameters,
        fmax(coarseness_for_error(aim, parameters), coarseness_for_cap(budget, parameters, bytes)));
}

typedef struct {         /* of the lossy blocks */
    double bytes;        /* of the passes that are worth the price */
    double entries;      /* about what those take in packet headers */
    double sent, unsent; /* the bytes that PCRD has chosen, and those of the first that it left */
} natural_size;

typedef enum { OF_ALL, OF_LUMINANCE, OF_COLOURS } block_choice;

static uint32_t least_slope_at(double price) {
    return slope_code((float)fmin(8 * price, FLT_MAX), 1);
}

/* `sent` may be NULL. */
static natural_size natural_size_of(const search_aim *aim, const tile_group *group,
                                    const uint8_t *sent, block_choice choice) {
    const uint32_t least_slope =
        least_slope_at(choice == OF_COLOURS ? aim->colour_price : aim->price);
    natural_size size = {0};
    for (uint32_t i = 0; i < group->block_count; i++) {
        const coded_block *block = &group->blocks[i];
        if (!block->passes || block->is_exact ||
            choice == (block->component ? OF_LUMINANCE : OF_COLOURS))
            continue;
        uint32_t passes = block->passes;
        while (passes && block->points[passes - 1].slope < least_slope)
            passes--;
        const uint32_t bytes = coded_length(block, passes);
        const uint32_t sent_bytes = sent ? coded_length(block, sent[i]) : 0;
        size.bytes += bytes;
        size.entries += bytes ? HEADER_ENTRY_BYTES : 0;
        size.sent += sent_bytes;
        size.unsent += bytes - min_u32(sent_bytes, bytes);
    }
    return size;
}

/* What the passes that are not worth the price would remove. */
static double error_beyond(const search_aim *aim, const tile_group *group) {
    const uint32_t least_slope = least_slope_at(aim->price);
    double error = 0;
    for (uint32_t i = 0; i < group->block_count; i++) {
        const coded_block *block = &group->blocks[i];
        for (uint32_t pass = 0, reached = 0; !block->is_exact && pass < block->passes; pass++) {
            const coding_point *point = &block->points[pass];
            if (point->slope && point->slope < least_slope && point->length > reached)
                error += (double)slope_value(point->slope) * (point->length - reached);
            reached = point->slope ? point->length : reached;
        }
    }
    return error;
}

double aim_uncoded_error(const search_aim *aim, const encode_parameters *parameters,
                         const tile_group *group) {
    return has_error_goal(parameters) ? forecast_error(aim) - error_beyond(aim, group) : 0;
}

/* The forecast is out by much the same factor at coarsenesses that lie close. */
static double corrected(const search_aim *aim, const pass_budget *budget,
                        const encode_parameters *parameters, double miss) {
    const double most_factor = 16;
    return coarseness_for_cap(budget, parameters,
                              (bytes_at_coarseness(&budget->sizes, aim->coarseness) + 1) /
                                  fmax(1 + miss, 1 / most_factor));
}

void aim_calibrate(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                   const tile_group *group) {
    const natural_size size = natural_size_of(aim, group, NULL, OF_ALL);
    const double share = (bytes_at_coarseness(&aim->sample_sizes, aim->coarseness) + 1) /
                         (bytes_at_coarseness(&budget->sizes, aim->coarseness) + 1);
    pass_budget_count_exact(budget, parameters, group);
    const double miss =
        (size.bytes + size.entries) / share / (double)pass_budget_cap(budget, parameters) - 1;
    aim->sample_sizes = (size_forecast){0};
    aim->is_sampling = ++aim->samplings < MOST_SAMPLINGS && fabs(miss) > worst_sample_miss;
    set_coarseness(
        aim, budget, parameters,
        fmax(corrected(aim, budget, parameters, miss), coarseness_for_error(aim, parameters)));
}

static bool follow_error_goal(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                              double coarseness) {
    const double slack =
        aim->followings < MOST_CLOSE_FOLLOWINGS ? close_following : loose_following;
    if (coarseness > 0 && fabs(coarseness - aim->coarseness) <= slack)
        return false;
    aim->followings++;
    move_or_give_up(aim, budget, parameters, coarseness);
    return true;
}

/* Between two trials that lie on either side of the room, or else the forecast's choice. */
static double next_within(aim_bracket *bracket, aim_trial latest, double by_forecast) {
    *(latest.miss > 0 ? &bracket->too_fine : &bracket->too_coarse) = latest;
    const aim_trial fine = bracket->too_fine, coarse = bracket->too_coarse;
    if (fine.miss == 0 || coarse.miss == 0)
        return by_forecast;
    /* Close to half the logarithms of the sizes, which are nearer to linear than they are. */
    const double over = fine.miss / (2 + fine.miss), under = coarse.miss / (2 + coarse.miss);
    return fine.coarseness + (coarse.coarseness - fine.coarseness) * over / (over - under);
}

/* A large image is not coded at the lower efforts as well (fidelity/contest.h). So where effort 3
 * aims worse than effort 2 may, which would undo its gain, effort 2 starts afresh. */
static bool step_down(search_aim *aim, pass_budget *budget, encode_parameters *parameters) {
    if (parameters->effort < MOST_EFFORT || !is_large(parameters) || has_error_goal(parameters) ||
        aim->best_flaw <= tolerances[0][true])
        return false;
    give_up(aim, budget, parameters);
    parameters->effort--;
    aim->is_active = true;
    aim->trials = aim->samplings = 0;
    aim->bracket = (aim_bracket){0};
    aim_start(aim, budget, parameters);
    return true;
}

/* After a trial that is not good enough. */
static bool try_again(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                      double miss, double flaw) {
    if (!aim->trials++ || flaw < aim->best_flaw) {
        aim->best_flaw = flaw;
        aim->best_coarseness = aim->coarseness;
    }
    const double for_cap = next_within(&aim->bracket, (aim_trial){aim->coarseness, miss},
                                       corrected(aim, budget, parameters, miss));
    const double next = fmax(for_cap, coarseness_for_error(aim, parameters));
    if (aim->trials < MOST_TRIALS && next != aim->coarseness) {
        set_coarseness(aim, budget, parameters, next);
        return true;
    }
    if (step_down(aim, budget, parameters))
        return true;
    if (aim->best_flaw > worst_miss) {
        give_up(aim, budget, parameters);
        return true;
    }
    aim->is_settled = true;
    if (aim->best_coarseness == aim->coarseness)
        return false;
    set_coarseness(aim, budget, parameters, aim->best_coarseness);
    return true;
}

/* The next coarseness for some of the components. Below 0 every plane is coded already, and only
 * the price goes on falling. */
static double next_for_part(aim_bracket *bracket, const size_forecast *sizes, double coarseness,
                            double miss) {
    const double planes_per_miss = 6, start = fmax(coarseness, 0);
    const double bytes = (bytes_at_coarseness(sizes, start) + 1) / (1 + miss);
    const double end = coarseness_for_bytes(sizes, bytes);
    const double by_forecast =
        end > 0 && coarseness >= 0 ? end : fmin(coarseness + planes_per_miss * miss, end);
    return next_within(bracket, (aim_trial){coarseness, miss}, fmax(by_forecast, finest_colours));
}

/* Colours that have all their passes may leave the cap unfilled, as they do at effort 1. */
static bool correct_split(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                          const tile_group *group, double spare) {
    const uint8_t *sent = group_layer(group, group->layers - 1);
    const natural_size luminance = natural_size_of(aim, group, sent, OF_LUMINANCE);
    const natural_size colours = natural_size_of(aim, group, sent, OF_COLOURS);
    const double room = luminance.sent + colours.sent + spare;
    const double colour_room = fmax(room - aim->luminance_room, 0);
    const double miss = (luminance.bytes + 1) / (aim->luminance_room + 1) - 1;
    const double colour_miss = (colours.bytes + 1) / (colour_room + 1) - 1;
    const bool is_exhausted = aim->colour_coarseness <= finest_colours && colour_miss < 0;
    const double flaw = fabs(miss) + (is_exhausted ? 0
                                                   : fabs(colours.bytes - colour_room) / room +
                                                         (spare > (1 - least_fill) * room));
    const bool is_last = aim->trials++ == MOST_TRIALS;
    if (aim->trials > 1 &&
        flaw <= (is_last ? worst_split_miss : split_tolerances[parameters->effort - 2]))
        return false;
    const double next = next_for_part(&aim->bracket, &aim->luminance_sizes, aim->coarseness, miss);
    const double for_colours = next_for_part(&aim->colour_bracket, &aim->colour_sizes,
                                             aim->colour_coarseness, colour_miss);
    if (is_last || next <= 0) {
        give_up(aim, budget, parameters);
        return true;
    }
    set_coarseness(aim, budget, parameters, next);
    aim->colour_coarseness = fmin(for_colours, aim->coarseness);
    budget->colour_energy = aim->unit_energy * power_of_two(2 * aim->colour_coarseness);
    aim->colour_price = price_in_steps * budget->colour_energy;
    return true;
}

bool aim_correct(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                 const tile_group *group, uint64_t file_size) {
    if (!has_cap(parameters) && !has_error_goal(parameters))
        return false;
    pass_budget_count_exact(budget, parameters, group);
    const uint8_t *sent = group_layer(group, group->layers - 1);
    const natural_size size = natural_size_of(aim, group, sent, OF_ALL);
    const double cap = (double)pass_budget_cap(budget, parameters) + (double)budget->exact_bytes;
    const double spare = fmax(cap - (double)file_size, 0);
    if (aim->luminance_room > 0)
        return correct_split(aim, budget, parameters, group, spare);
    const double miss = (size.bytes + 1) / (size.sent + spare + 1) - 1;
    const double for_error = coarseness_for_error(aim, parameters);
    if (has_error_goal(parameters) && for_error >= corrected(aim, budget, parameters, miss))
        return follow_error_goal(aim, budget, parameters, for_error);
    /* One price cannot suit both a component that its own cap cuts short and the others. */
    const double tolerance = tolerances[parameters->effort - 2][is_large(parameters)];
    if (parameters->goal.component_cap != NO_CAP &&
        size.unsent > (fmax(miss, 0) + tolerances[0][0]) * size.bytes && miss < worst_miss) {
        const natural_size luminance = natural_size_of(aim, group, sent, OF_LUMINANCE);
        if (may_split(parameters) && luminance.unsent > size.unsent / 2 && luminance.sent > 0) {
            aim->luminance_room = luminance.sent;
            aim->trials = 0;
            aim->bracket = (aim_bracket){0};
            return correct_split(aim, budget, parameters, group, spare);
        }
        give_up(aim, budget, parameters);
        return true;
    }
    const double flaw = fabs(miss) + (spare > (1 - least_fill) * cap);
    return !aim->is_settled && flaw > tolerance && try_again(aim, budget, parameters, miss, flaw);
}
