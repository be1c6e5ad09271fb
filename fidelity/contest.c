#include "fidelity/contest.h"

#include "encoder/rate/steps.h"
#include "encoder/search/aim.h"
#include "encoder/sequence.h"
#include "fidelity/measure.h"

/* A large colour photograph gains too much for chance to undo, and has no time to spare. Other
 * images are tried for as long as two drafts are little to hold. */
enum { MOST_CONTESTED_SAMPLES = 64 << 20 };

typedef struct {
    encode_job *job;
    draft drafts[2];
    draft *best, *trial; /* among those, or NULL */
    double least_error;
    layer_errors errors;
} contest;

typedef struct {
    const chunk *work;
    contest *contests;
    size_t count;
    job_state **states;
    measurement *measurements;
} contest_set;

/* Visual tuning does not aim at the error that is measured here, and X'Y'Z' is not in the units of
 * its source. */
bool may_need_contest(const encode_job *job) {
    const encode_parameters *parameters = &job->parameters;
    return search_is_wanted(parameters) && has_cap(parameters) &&
           min_u64(parameters->samples, final_goal(parameters)->cap) <= MOST_CONTESTED_SAMPLES &&
           parameters->tune != GPUJ2K_TUNE_VISUAL && !parameters->xyz_from;
}

bool needs_contest(const encode_job *job) {
    const encode_parameters *parameters = &job->parameters;
    return may_need_contest(job) && (parameters->lossy_samples < FEWEST_LARGE_SAMPLES ||
                                     (!parameters->file.coding.uses_colour_transform &&
                                      parameters->samples <= MOST_CONTESTED_SAMPLES));
}

static size_t start_trials(const contest_set *set, uint32_t effort) {
    size_t count = 0;
    for (contest *one = set->contests; one < set->contests + set->count; one++) {
        one->trial = NULL;
        if (one->job->parameters.effort < effort ||
            (one->best && (draft_has_failed(one->best) || one->least_error == 0)))
            continue;
        one->trial = &one->drafts[one->best == one->drafts];
        draft_init(one->trial, one->job, set->work->host_budget);
        one->trial->job.parameters.effort = effort;
        set->states[count++] = &one->trial->job.state;
    }
    return count;
}

static void measure_trials(const contest_set *set) {
    size_t count = 0;
    for (contest *one = set->contests; one < set->contests + set->count; one++) {
        if (!one->trial || draft_has_failed(one->trial))
            continue;
        one->errors = (layer_errors){.layer = one->job->parameters.file.coding.layers - 1U};
        set->measurements[count++] =
            (measurement){one->trial, one->trial->job.state.bytes, NULL, &one->errors, 1};
    }
    measure_drafts(set->work, set->measurements, count);
}

static bool fills_cap(const draft *file) {
    const uint64_t cap = final_goal(&file->job.parameters)->cap;
    return file->job.state.bytes >= cap - cap / 100;
}

/* A trial that fails stands, so that no file depends on the memory that there was. */
static void judge_trial(contest *one) {
    /* A draft shares its job's quantisers, which the next one must find as they were. */
    steps_scale(&one->trial->job.parameters, 0);
    const double error = weighted_error(&one->errors, &one->job->parameters);
    const bool wins = !one->best || draft_has_failed(one->trial) ||
                      (error < one->least_error && fills_cap(one->trial) >= fills_cap(one->best));
    draft *loser = wins ? one->best : one->trial;
    if (loser)
        draft_free(loser);
    if (wins) {
        one->best = one->trial;
        one->least_error = error;
    }
}

static void run_trials(const contest_set *set, size_t count) {
    chunk encoding = chunk_of_drafts(set->work, set->states, count);
    encode_chunk(&encoding);
    queue_next_strip(set->work->q, false); /* the decoder then needs no memory of its own */
    measure_trials(set);
    queue_next_strip(set->work->q, false);
    for (contest *one = set->contests; one < set->contests + set->count; one++)
        if (one->trial)
            judge_trial(one);
}

void run_contests(const chunk *work, job_state *const *jobs, size_t count) {
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    contest_set set = {work, arena_take_zeroed(&memory, count, sizeof(contest), &why), 0,
                       arena_take(&memory, count * sizeof(void *), &why),
                       arena_take(&memory, count * sizeof(measurement), &why)};
    if (!set.contests || !set.states || !set.measurements)
        queue_fail(work->q, &why);
    else
        for (; set.count < count; set.count++)
            set.contests[set.count].job = (encode_job *)jobs[set.count];
    for (uint32_t effort = 1; effort <= MOST_EFFORT && !queue_failed(work->q); effort++) {
        const size_t trials = start_trials(&set, effort);
        if (trials)
            run_trials(&set, trials);
    }
    for (contest *one = set.contests; one < set.contests + set.count && one->best; one++) {
        if (!queue_failed(work->q))
            draft_publish(one->best, one->job);
        draft_free(one->best);
    }
    arena_release(&memory);
}

void encode_or_contest(chunk *work, job_state **jobs) {
    chunk_encoder *encoder = encoder_open(work);
    if (!encoder)
        return;
    for (size_t i = 0; i < work->count; i++)
        encoder_leave_if_drawing(encoder, i);
    encoder_run(encoder);
    size_t drawings = 0;
    for (size_t i = 0; i < work->count; i++)
        if (encoder_result(encoder, i).is_left)
            jobs[drawings++] = work->jobs[i];
    encoder_close(encoder);
    queue_next_strip(work->q, false);
    if (drawings && !queue_failed(work->q))
        run_contests(work, jobs, drawings);
}
