#include "encoder/rate/pass_budget.h"

#include "quant/quantise.h"

enum { AIMED_HT_SETS = 2, WIDE_HT_SETS = 3, HEADER_ENTRY_BYTES = 3 };

/* The MQ coder's contexts do better than the forecast, and a few passes must be left to cut. */
static const double mq_margin = 1.2;

static bool aims_at_error(const recipe *plan) { return plan->goal.layers[0].error > 0; }

bool depth_needs_forecast(const recipe *plan) {
    return final_goal(plan)->cap != NO_CAP || plan->goal.component_cap != NO_CAP ||
           aims_at_error(plan);
}

bool depth_needs_survey(const recipe *plan) { return !plan->is_ht || plan->goal.needs_slopes; }

bool depth_init(coding_depth *depth, recipe *plan, arena *memory, diagnosis *why) {
    *depth = (coding_depth){.ht_sets = WIDE_HT_SETS};
    recipe_scale_steps(plan, 0);
    if (aims_at_error(plan))
        depth->censuses = arena_take_zeroed(memory, plan->rule_count, sizeof(length_census), why);
    return !failed(why);
}

void depth_add_surveys(coding_depth *depth, const recipe *plan, const block_run *run) {
    for (uint32_t i = 0; i < run->count; i++) {
        const uint32_t rule = run->origins[i].rule;
        if (run->origins[i].is_exact)
            continue;
        forecast_add(&depth->sizes, &run->surveys[i], plan->all_rules[rule].lead);
        if (depth->censuses)
            census_add(&depth->censuses[rule], &run->surveys[i]);
    }
}

static double error_at(const coding_depth *depth, const recipe *plan, uint32_t coarseness) {
    double error = 0;
    for (uint32_t i = 0; depth->censuses && i < plan->rule_count; i++)
        error += plan->all_rules[i].weight *
                 census_error(&depth->censuses[i], plane_at(coarseness, plan->all_rules[i].lead),
                              plan->is_reversible);
    return error;
}

double depth_uncoded_error(const coding_depth *depth, const recipe *plan) {
    return error_at(depth, plan, depth->coarseness);
}

/* What the caps leave for the lossy channels. */
static uint64_t cap_of(const coding_depth *depth, const recipe *plan) {
    const uint64_t cap =
        min_u64(final_goal(plan)->cap,
                checked_multiply(plan->goal.component_cap, plan->file.size.component_count));
    return cap == NO_CAP ? NO_CAP : cap - min_u64(depth->exact_bytes, cap - 1);
}

/* The size of the exact blocks, or of the lossy ones, with all the passes that were coded. */
static uint64_t coded_bytes(const tile_group *group, bool of_exact) {
    uint64_t bytes = 0;
    for (const coded_block *block = group->blocks; block < group->blocks + group->block_count;
         block++)
        if (block->passes && block->is_exact == of_exact)
            bytes += coded_length(block, block->passes) + HEADER_ENTRY_BYTES;
    return bytes;
}

/* Cutting blocks costs the least quality just before the end of a cleanup pass. So the step is
 * scaled to end one at the size given, and the two passes after it cover a high forecast. A
 * cinema frame keeps its step, since a package declares one QCD for all its frames. */
static bool aim_at(coding_depth *depth, recipe *plan, double bytes) {
    const double exact = coarseness_for_bytes(&depth->sizes, bytes);
    const bool scales = !plan->is_reversible && !aims_at_error(plan) &&
                        !is_cinema_profile(plan->file.size.capabilities) && exact > 0;
    depth->coarseness = (uint32_t)exact + scales;
    depth->more_passes = scales ? 2 : 0;
    depth->ht_sets = scales ? AIMED_HT_SETS : WIDE_HT_SETS;
    recipe_scale_steps(plan, scales ? exact - depth->coarseness : 0);
    return scales;
}

/* The forecast is up to a fifth out, which HT's less efficient refinement passes would pay for. */
void depth_calibrate(coding_depth *depth, recipe *plan, const tile_group *group) {
    const double first_aim = (double)cap_of(depth, plan);
    depth->exact_bytes = coded_bytes(group, true);
    depth->is_measuring = false;
    aim_at(depth, plan,
           first_aim * (double)cap_of(depth, plan) / (double)(coded_bytes(group, false) + 1));
}

/* The steps for a PSNR are so fine that indices are 0 mostly where the image is flat. */
static double busy_share(const coding_depth *depth, const recipe *plan) {
    uint64_t busy = 1;
    for (uint32_t i = 0; i < plan->rule_count; i++)
        for (size_t length = 1; length < COUNT_OF(depth->censuses[i].count); length++)
            busy += depth->censuses[i].count[length];
    return (double)busy / (double)(plan->lossy_samples + 1);
}

/* The forecast of the bits that an error costs. `errors` are those left at each coarseness. */
static double bits_for_error(const size_forecast *sizes, const double *errors, double error) {
    for (uint32_t coarser = 1; coarser < COARSENESS_COUNT; coarser++) {
        if (errors[coarser] <= error)
            continue;
        if (errors[coarser - 1] >= error)
            return (double)sizes->bits[coarser - 1];
        const double part = (errors[coarser] - error) / (errors[coarser] - errors[coarser - 1]);
        return part * (double)sizes->bits[coarser - 1] + (1 - part) * (double)sizes->bits[coarser];
    }
    return 0;
}

/* The bands' errors add up only while they are like noise. At the lowest rates they are the image's
 * own edges, which coincide from band to band, and the wavelets are not quite orthogonal. */
static void allow_for_edges(const coding_depth *depth, recipe *plan) {
    const double most_excess = 0.12, low_rate = 0.1 * (double)plan->lossy_samples;
    double errors[COARSENESS_COUNT];
    for (uint32_t coarseness = 0; coarseness < COARSENESS_COUNT; coarseness++)
        errors[coarseness] = error_at(depth, plan, coarseness);
    for (uint32_t i = 0; i < plan->file.coding.layers; i++) {
        double *error = &plan->goal.layers[i].coding_error;
        const double bits = bits_for_error(&depth->sizes, errors, *error);
        *error /= 1 + most_excess * low_rate / (low_rate + bits);
    }
}

void depth_choose(coding_depth *depth, recipe *plan) {
    const double cap = (double)cap_of(depth, plan);
    if (cap_of(depth, plan) != NO_CAP)
        depth->is_measuring =
            aim_at(depth, plan, plan->is_ht ? cap : mq_margin * cap) && plan->is_ht;
    if (aims_at_error(plan)) {
        recipe_allow_for_rounding(plan, busy_share(depth, plan));
        allow_for_edges(depth, plan);
    }
    /* Blocks end at different passes, so the coding goes beyond the error that is wanted. */
    const double error = final_goal(plan)->coding_error / (plan->is_ht ? 1.5 : 4);
    while (error > 0 && depth->coarseness + 1 < COARSENESS_COUNT &&
           error_at(depth, plan, depth->coarseness + 1) <= error)
        depth->coarseness++;
}

typedef struct {
    uint64_t sent, exhausted; /* bytes; the latter of blocks that had no more passes to give */
    uint64_t first_points;    /* the bytes of every first pass */
    bool sends_all;
} allocation_summary;

static allocation_summary summarise(const tile_group *group) {
    const uint8_t *sent = group_layer(group, group->layers - 1);
    allocation_summary sum = {.sends_all = true};
    for (uint32_t i = 0; i < group->block_count; i++) {
        const coded_block *block = &group->blocks[i];
        if (block->is_exact)
            continue;
        const uint32_t bytes = coded_length(block, sent[i]);
        sum.sent += bytes;
        sum.exhausted += sent[i] == block->passes && block->is_cut_short ? bytes : 0;
        sum.first_points += block->passes ? coded_length(block, 1) : 0;
        sum.sends_all &= sent[i] == block->passes;
    }
    return sum;
}

/* There is no way back, so only a cap that presses may put the error goal out of reach. */
static bool may_coarsen(const coding_depth *depth, const recipe *plan, uint64_t first_points) {
    if (depth->correction < 0 || depth->coarseness + 1 >= COARSENESS_COUNT)
        return false;
    return !aims_at_error(plan) || first_points > cap_of(depth, plan) / 2 ||
           error_at(depth, plan, depth->coarseness + 1) <= final_goal(plan)->coding_error;
}

/* The coarseness moves one way only, so this ends. */
bool depth_correct(coding_depth *depth, const recipe *plan, const tile_group *group) {
    if (!depth_needs_forecast(plan))
        return false;
    depth->exact_bytes = coded_bytes(group, true);
    const allocation_summary sum = summarise(group);
    if (depth->coarseness && depth->correction <= 0 &&
        (sum.sends_all || sum.exhausted > sum.sent / 2))
        depth->correction = -1;
    else if (plan->is_ht && sum.first_points > sum.sent &&
             may_coarsen(depth, plan, sum.first_points))
        depth->correction = 1;
    else
        return false;
    depth->coarseness += (uint32_t)depth->correction;
    return true;
}

uint32_t coding_cost(const block_survey *survey, uint32_t top, uint32_t lowest_plane) {
    uint32_t area = 0, decisions = 0;
    for (uint32_t length = 0; length <= top; length++) {
        area += survey->count[length];
        /* A sign, the bits from the top down, and the zeros that were coded nearby. */
        decisions +=
            length > lowest_plane ? survey->count[length] * (length - lowest_plane + 3) : 0;
    }
    return decisions + area * (top - lowest_plane) / 4;
}

/* `ht_sets` is 0 for a Part 1 block. */
static void set_passes(encode_block *block, const coding_depth *depth, uint32_t top,
                       uint32_t lowest, uint32_t ht_sets) {
    const uint32_t first = ht_sets ? min_u32(top - 1, lowest + ht_sets - 1) : top - 1;
    block->shape.first_plane = (uint8_t)first;
    block->shape.passes = (uint8_t)(3 * (first - lowest) + 1 + (lowest ? depth->more_passes : 0));
    if (depth->is_measuring) {
        block->shape.first_plane = (uint8_t)lowest;
        block->shape.passes = 1;
        block->weight = 0;
    }
}

void depth_apply(const coding_depth *depth, const recipe *plan, block_run *run) {
    for (uint32_t i = 0; run->wants_survey && i < run->count; i++) {
        const band_rule *rule = &plan->all_rules[run->origins[i].rule];
        encode_block *block = &run->blocks[i];
        const uint32_t top =
            index_length(run->surveys[i].largest, block->shape.element, rule->inverse_step);
        const uint32_t lowest = rule->is_exact ? 0 : plane_at(depth->coarseness, rule->lead);
        run->has_overflow |= top > rule->magnitude_planes;
        block->shape.passes = 0;
        if (top <= lowest)
            continue;
        block->inverse_step = rule->inverse_step;
        block->weight = plan->goal.needs_slopes ? rule->weight : 0;
        block->shape.magnitude_planes = rule->magnitude_planes;
        block->cost = coding_cost(&run->surveys[i], top, lowest - (lowest && depth->more_passes));
        const uint32_t ht_sets = rule->is_exact ? 1 : depth->ht_sets;
        set_passes(block, depth, top, lowest, plan->is_ht ? ht_sets : 0);
    }
    run->wants_coding = !run->has_overflow;
}
