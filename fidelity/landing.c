/* PCRD knows errors in coefficients, and a PSNR is of rounded and clipped samples, so the two
 * differ by up to a few decibels. They rise together, though. The first aim allows for rounding by
 * a rough model. Later ones follow the secant through the measurements, with that model taken out
 * of them to straighten it. Most layers land in the second or third trial.
 *
 * The error moves in leaps, one for each coding pass, and in a small image a leap may be wider than
 * the tolerance. The search then keeps the side that meets the target, and lets PCRD give back
 * small passes of any slope, which fills the gap in finer steps. Each such step that is measured to
 * fit is kept, and the next is sought on top of it. */
#include "fidelity/landing.h"

#include <math.h>

#include "encoder/rate/gains.h"

/* As shares of the allowed error: just under 0.1 dB less, the place to aim at in between, and a
 * margin for the rounding of someone else's logarithm. */
static const double least_share = 0.9773, aimed_share = 0.990, most_share = 1 - 1e-9;
/* Two aims as close as this, as a share of the error, have a leap between them. */
static const double narrowest_gap = 1.0 / 256;
/* The most that one move changes an aim by, and the least of a gap that it cuts off. */
static const double longest_stride = 4, least_cut = 0.15;

/* For each phase. A move whose passes have been seen before costs no measurement. */
enum { MOST_MEASUREMENTS = 10, MOST_MOVES = 24, MOST_REPEATS = 3 };

/* The mean square of a normal error that is rounded. A large one gains a twelfth. A small one is 1
 * where it passes a half, and that tail is Borjesson and Sundberg's approximation. */
static double rounded_normal(double variance) {
    const double least_large_variance = 0.25; /* a deviation of half a level */
    if (variance > least_large_variance)
        return variance + 1.0 / 12;
    const double square = 0.25 / fmax(variance, 1e-3), octaves_per_neper = 1.4426950408889634;
    const double density = 0.3989422804014327 * power_of_two(-0.5 * square * octaves_per_neper);
    return 2 * density / (0.661 * sqrt(square) + 0.339 * sqrt(square + 5.51));
}

/* Each lifting step of the 5/3 rounds, which adds noise once its inputs are wrong. While errors are
 * sparse, each is magnified instead: one of 1 in HH costs about 2.3 for its weight of 0.52. */
static double rounded_in_lifting(double variance) {
    const double magnification = 4.5, noise = 0.4;
    return fmin(variance * magnification, variance + noise);
}

/* The coding error that the model expects to decode with this one. */
static double before_rounding(const landing *search, double error) {
    enum { BISECTIONS = 48 };
    const double samples = (double)search->parameters->lossy_samples;
    const double mean = fmax(error, 0.25) / samples; /* then no sample is likely to be wrong */
    double low = 0, high = fmax(mean, 1);
    for (uint32_t i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        const double decoded =
            search->parameters->is_reversible ? rounded_in_lifting(middle) : rounded_normal(middle);
        *(decoded <= mean ? &low : &high) = middle;
    }
    return high * samples;
}

static double aimed_error(const landing *search) {
    return before_rounding(search, aimed_share * search->goal->error);
}

void landing_start(landing *search, const encode_parameters *parameters, layer_goal *goal) {
    *search = (landing){.parameters = parameters, .goal = goal};
    goal->coding_error = goal->error > 0 ? aimed_error(search) : 0;
    memset(goal->spare_errors, 0, sizeof goal->spare_errors);
}

const landing_trial *landing_recall(const landing *search, uint64_t print) {
    const landing_trial *trials[] = {&search->last, &search->best, &search->met, &search->missed};
    for (size_t i = 0; i < COUNT_OF(trials); i++)
        if (trials[i]->exists && trials[i]->print == print)
            return trials[i];
    return NULL;
}

static bool meets(const landing *search, double error) {
    return error <= most_share * search->goal->error;
}

/* One more wrong sample adds at least 1. */
static bool is_close(const landing *search, double error) {
    return error >= least_share * search->goal->error || !meets(search, error + 1);
}

bool landing_is_out_of_reach(const landing *search) {
    return search->last.exists && !meets(search, search->last.error) &&
           search->last.aim.coding_error == 0 && !search->goal->is_capped;
}

/* The error that PCRD expects of an aim. */
static double sum_of(const layer_goal *aim) {
    double sum = aim->coding_error;
    for (size_t i = 0; i < SPARE_ERRORS; i++)
        sum += aim->spare_errors[i];
    return sum;
}

static double place_of(const landing_trial *trial) { return sum_of(&trial->aim); }

/* Where the line through two trials reaches the aim. It is a NaN or infinite if the line is level.
 */
static double secant(const landing *search, const landing_trial *a, const landing_trial *b) {
    const double at_a = before_rounding(search, a->error), at_b = before_rounding(search, b->error);
    return place_of(a) + (aimed_error(search) - at_a) * (place_of(b) - place_of(a)) / (at_b - at_a);
}

/* While all trials lie on one side. If the last move brought nothing, this one goes twice as far.
 */
static double place_beyond(landing *search, const landing_trial *before) {
    const landing_trial *last = &search->last;
    const bool rises = meets(search, last->error);
    const bool has_gained = rises ? last->error > before->error : last->error < before->error;
    double stride = aimed_error(search) / before_rounding(search, last->error);
    if (search->stride > 0)
        stride = has_gained ? secant(search, before, last) / place_of(last)
                            : search->stride * search->stride;
    search->stride = rises ? fmin(fmax(stride, 1 + narrowest_gap), longest_stride)
                           : fmax(fmin(stride, 1 - narrowest_gap), 1 / longest_stride);
    return place_of(last) * search->stride;
}

/* A secant creeps up on a leap from one side, so a trial that brought nothing halves the gap. */
static double place_between(const landing *search, bool is_new) {
    const double low = place_of(&search->met), gap = place_of(&search->missed) - low;
    const double share = is_new ? (secant(search, &search->met, &search->missed) - low) / gap : 0.5;
    return low + gap * fmin(fmax(share, least_cut), 1 - least_cut);
}

static bool is_phase_over(const landing *search) {
    const bool is_between = search->met.exists && search->missed.exists;
    return search->moves >= MOST_MOVES || search->measurements >= MOST_MEASUREMENTS ||
           search->spares == SPARE_ERRORS ||
           (is_between &&
            (search->repeats >= MOST_REPEATS ||
             place_of(&search->missed) <= place_of(&search->met) * (1 + narrowest_gap)));
}

static void aim_at(const landing *search, double place) {
    layer_goal *goal = search->goal;
    if (search->phase == LANDING_MOVING) {
        goal->coding_error = place;
        return;
    }
    goal->spare_errors[search->spares] = 0;
    goal->spare_errors[search->spares] = fmax(place - sum_of(goal), 0);
}

/* Starts on the next spare error, on top of the best trial. */
static void spare_more(landing *search) {
    *search->goal = search->best.aim;
    search->last = search->met = search->best;
    search->missed.exists = false;
    search->stride = 0;
    search->repeats = 0;
    aim_at(search, place_beyond(search, &search->best));
}

/* False if the goal is to stay as it is. */
static bool start_next_phase(landing *search) {
    const landing_trial *best = &search->best;
    search->phase =
        best->exists && search->phase == LANDING_MOVING ? LANDING_SPARING : LANDING_ENDED;
    search->moves = search->measurements = 0;
    if (search->phase == LANDING_SPARING)
        spare_more(search);
    else if (best->exists && best->print == search->last.print)
        return false;
    else if (best->exists)
        *search->goal = best->aim;
    return true;
}

/* For a layer that misses after its search, as when another layer has moved it. The cuts grow until
 * every pass is taken. */
static void tighten(landing *search) {
    enum { CUTS = 10 };
    const double first_octaves = 1.0 / 64;
    memset(search->goal->spare_errors, 0, sizeof search->goal->spare_errors);
    search->goal->coding_error *=
        search->moves > CUTS ? 0 : power_of_two(-ldexp(first_octaves, (int32_t)search->moves));
}

bool landing_move(landing *search, uint64_t print, double error, bool is_layer_empty) {
    const layer_goal *goal = search->goal;
    const landing_trial before = search->last;
    const bool is_new = !landing_recall(search, print), is_met = meets(search, error);
    search->last = (landing_trial){true, *goal, print, error};
    const bool is_better = is_met && (!search->best.exists || error > search->best.error);
    if (is_better || (is_met && error == search->best.error && search->phase == LANDING_MOVING))
        search->best = search->last;
    if (is_met ? is_close(search, error) || is_layer_empty || search->phase == LANDING_ENDED
               : (goal->is_capped && !search->best.exists) || goal->coding_error == 0)
        return false;
    search->moves++;
    search->measurements += is_new;
    *(is_met ? &search->met : &search->missed) = search->last;
    search->repeats = is_new ? 0 : search->repeats + 1;
    const bool has_spared = is_better && search->phase == LANDING_SPARING;
    search->spares += has_spared;
    if (search->phase == LANDING_ENDED)
        tighten(search);
    else if (is_phase_over(search))
        return start_next_phase(search);
    else if (has_spared)
        spare_more(search);
    else if (search->met.exists && search->missed.exists)
        aim_at(search, place_between(search, is_new));
    else
        aim_at(search, place_beyond(search, &before));
    return true;
}
