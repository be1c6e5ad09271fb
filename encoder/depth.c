#include "encoder/depth.h"

enum { HT_SETS = 3 };

static bool aims_at_error(const recipe *plan) { return plan->goal.layers[0].error > 0; }

bool depth_needs_forecast(const recipe *plan) {
    return final_goal(plan)->cap != NO_CAP || plan->goal.component_cap != NO_CAP ||
           aims_at_error(plan);
}

bool depth_needs_survey(const recipe *plan) { return !plan->is_ht || plan->goal.needs_slopes; }

bool depth_init(coding_depth *depth, const recipe *plan, arena *memory, diagnosis *why) {
    *depth = (coding_depth){0};
    if (aims_at_error(plan))
        depth->censuses = arena_take_zeroed(memory, plan->rule_count, sizeof(length_census), why);
    return !failed(why);
}

void depth_add_surveys(coding_depth *depth, const recipe *plan, const block_run *run) {
    for (uint32_t i = 0; i < run->count; i++) {
        const uint32_t rule = run->origins[i].rule;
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

/* Blocks end at different passes, so the coding goes somewhat beyond the target. */
void depth_choose(coding_depth *depth, const recipe *plan) {
    const uint64_t cap =
        min_u64(final_goal(plan)->cap,
                checked_multiply(plan->goal.component_cap, plan->file.size.component_count));
    depth->coarseness =
        cap == NO_CAP ? 0 : coarseness_for_bytes(&depth->sizes, (uint64_t)((double)cap * 1.5));
    const double error = final_goal(plan)->error / (plan->is_ht ? 1.5 : 4);
    while (error > 0 && depth->coarseness + 1 < COARSENESS_COUNT &&
           error_at(depth, plan, depth->coarseness + 1) <= error)
        depth->coarseness++;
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

static void set_passes(encode_block *block, const block_survey *survey, uint32_t lowest,
                       bool is_ht) {
    const uint32_t top = survey_top(survey);
    block->shape.passes = 0;
    if (top <= lowest)
        return;
    const uint32_t first = is_ht ? min_u32(top - 1, lowest + HT_SETS - 1) : top - 1;
    block->shape.first_plane = (uint8_t)first;
    block->shape.passes = (uint8_t)(3 * (first - lowest) + 1);
    block->cost = coding_cost(survey, top, lowest);
}

void depth_apply(const coding_depth *depth, const recipe *plan, block_run *run) {
    for (uint32_t i = 0; run->wants_survey && i < run->count; i++) {
        const band_rule *rule = &plan->all_rules[run->origins[i].rule];
        run->has_overflow |= survey_top(&run->surveys[i]) > rule->magnitude_planes;
        set_passes(&run->blocks[i], &run->surveys[i], plane_at(depth->coarseness, rule->lead),
                   plan->is_ht);
    }
    run->wants_coding = !run->has_overflow;
}
