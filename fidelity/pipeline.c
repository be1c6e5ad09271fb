/* A job with a promise is encoded into a draft, which reaches the caller's sink once it has been
 * decoded and found true. Jobs with the same kind of promise go through all of that together.
 *
 * If the caller has left the wavelet open, the 9/7 is tried first, and the 5/3 is the *fallback*:
 * for a PSNR that floats are too coarse for, and for a largest error that saves nothing. */
#include "fidelity/pipeline.h"

#include "base/sized.h"
#include "encoder/pipeline.h"
#include "encoder/search/aim.h"
#include "fidelity/contest.h"
#include "fidelity/max_error.h"
#include "fidelity/psnr_contest.h"

/* With every pass, the 9/7 gives samples of this depth back exactly. */
enum { DEEPEST_EXACT_IN_FLOATS = 16 };
/* The decoder's memory and its pixels, while the encoder still holds its own. */
enum { MEASURING_BYTES_PER_SAMPLE = 15 };

typedef struct {
    encode_job job;
    encode_job *fallback; /* or NULL */
} checked_job;

typedef enum {
    PROMISE_NONE,
    PROMISE_PSNR,
    PROMISE_MAX_ERROR,
    PROMISE_EFFORT,
    PROMISE_EFFORT_IF_DRAWING
} promise;

static promise promise_of(const job_state *state) {
    const encode_parameters *parameters = &((const encode_job *)state)->parameters;
    if (failed(&state->why) || !parameters->lossy_samples)
        return PROMISE_NONE;
    if (parameters->goal.layers[0].error > 0)
        return PROMISE_PSNR;
    if (needs_contest((const encode_job *)state))
        return PROMISE_EFFORT;
    if (may_need_contest((const encode_job *)state))
        return PROMISE_EFFORT_IF_DRAWING;
    return parameters->max_error && !parameters->is_reversible ? PROMISE_MAX_ERROR : PROMISE_NONE;
}

/* Options that the 5/3 cannot have leave the job without a fallback. */
static void prepare_fallback(checked_job *own, const void *described, job_rules *rules,
                             arena *memory) {
    diagnosis *why = &own->job.state.why;
    gpuj2k_encode_job job;
    gpuj2k_coding coding;
    if (!sized_read(&job, sizeof job, described, "gpuj2k_encode_job", why) ||
        !sized_read(&coding, sizeof coding, job.coding, "gpuj2k_coding", why) || coding.wavelet)
        return;
    coding.struct_size = sizeof coding;
    coding.wavelet = GPUJ2K_WAVELET_53;
    coding.max_error = 0;
    job.struct_size = sizeof job;
    job.coding = &coding;
    encode_job *fallback = arena_take_zeroed(memory, 1, sizeof *fallback, why);
    if (!fallback)
        return;
    encode_pipeline.prepare(fallback, &job, rules, memory);
    if (lacks_memory(&fallback->state.why))
        diagnosis_merge(why, &fallback->state.why);
    own->fallback = failed(&fallback->state.why) ? NULL : fallback;
}

static void prepare(void *record, const void *described, job_rules *rules, arena *memory) {
    checked_job *own = record;
    encode_pipeline.prepare(&own->job, described, rules, memory);
    const encode_parameters *parameters = &own->job.parameters;
    const promise kind = promise_of(&own->job.state);
    if (kind == PROMISE_PSNR || kind == PROMISE_MAX_ERROR)
        own->job.state.extra_bytes_per_sample += MEASURING_BYTES_PER_SAMPLE;
    if (!failed(&own->job.state.why) && search_is_wanted(parameters))
        own->job.state.extra_bytes_per_sample += SEARCH_BYTES_PER_SAMPLE;
    if (kind == PROMISE_MAX_ERROR || (kind == PROMISE_PSNR && !parameters->is_reversible &&
                                      parameters->deepest_lossy_bits > DEEPEST_EXACT_IN_FLOATS))
        prepare_fallback(own, described, rules, memory);
}

typedef struct { /* the jobs of a chunk that have one kind of promise */
    const chunk *work;
    size_t count;
    checked_job **jobs;
    draft *drafts;
    bool *falls_back;
    uint64_t *sizes_to_beat;
    job_state **states; /* room for a list of them */
} job_set;

static void start_drafts(const job_set *set, bool are_fallbacks) {
    for (size_t i = 0; i < set->count; i++) {
        const checked_job *own = set->jobs[i];
        draft_init(&set->drafts[i], are_fallbacks ? own->fallback : &own->job,
                   set->work->host_budget);
        set->drafts[i].has_fallback = own->fallback && !are_fallbacks;
    }
}

/* Ends the drafts, and leaves in the set the jobs that fall back. */
static void publish_drafts(job_set *set) {
    size_t left = 0;
    for (size_t i = 0; i < set->count; i++) {
        checked_job *own = set->jobs[i];
        if (set->falls_back[i] && set->drafts[i].has_fallback)
            set->jobs[left++] = own;
        else if (!queue_failed(set->work->q))
            draft_publish(&set->drafts[i], &own->job);
        draft_free(&set->drafts[i]);
    }
    set->count = queue_failed(set->work->q) ? 0 : left;
}

static void run_psnrs(job_set *set) {
    for (uint32_t attempt = 0; set->count; attempt++) {
        start_drafts(set, attempt > 0);
        contest_psnrs(set->work, set->drafts, set->falls_back, set->count);
        publish_drafts(set);
    }
}

/* A lossless file needs no check, so it is only counted, or else goes straight to its sink. */
static void encode_fallbacks(const job_set *set, bool only_counts) {
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        const checked_job *own = set->jobs[i];
        draft_init_counting(&set->drafts[i], own->fallback ? own->fallback : &own->job);
        if (!only_counts)
            set->drafts[i].job.sink = set->drafts[i].destination;
        if (own->fallback)
            set->states[count++] = &set->drafts[i].job.state;
    }
    chunk lossless = chunk_of_drafts(set->work, set->states, count);
    if (count)
        encode_pipeline.run(&lossless);
    queue_next_strip(set->work->q, false);
}

static void run_max_errors(job_set *set) {
    encode_fallbacks(set, true);
    size_t sound = 0;
    for (size_t i = 0; i < set->count && !queue_failed(set->work->q); i++) {
        const job_state *counted = &set->drafts[i].job.state;
        set->sizes_to_beat[sound] = set->jobs[i]->fallback ? counted->bytes : UINT64_MAX;
        if (failed(&counted->why))
            diagnosis_merge(&set->jobs[i]->job.state.why, &counted->why);
        else
            set->jobs[sound++] = set->jobs[i];
    }
    set->count = sound;
    start_drafts(set, false);
    meet_max_errors(set->work, set->drafts, set->sizes_to_beat, set->falls_back, set->count);
    publish_drafts(set);
    encode_fallbacks(set, false);
    for (size_t i = 0; i < set->count && !queue_failed(set->work->q); i++) {
        diagnosis_merge(&set->jobs[i]->job.state.why, &set->drafts[i].job.state.why);
        set->jobs[i]->job.state.bytes = set->drafts[i].job.state.bytes;
    }
}

static void run_efforts(const job_set *set) {
    for (size_t i = 0; i < set->count; i++)
        set->states[i] = &set->jobs[i]->job.state;
    run_contests(set->work, set->states, set->count);
}

/* They may let their callers' streams go on if no other jobs follow. */
static void run_likely_photographs(const job_set *set, bool are_last, arena *memory) {
    diagnosis why = {0};
    job_state **drawings = arena_take(memory, set->count * sizeof(void *), &why);
    for (size_t i = 0; i < set->count; i++)
        set->states[i] = &set->jobs[i]->job.state;
    chunk large = chunk_of_drafts(set->work, set->states, set->count);
    large.queue_bit = are_last ? set->work->queue_bit : 0;
    if (drawings)
        encode_or_contest(&large, drawings);
    else
        queue_fail(large.q, &why);
}

static bool gather_jobs(job_set *set, const promise *promises, promise kind) {
    set->count = 0;
    for (size_t i = 0; i < set->work->count && !queue_failed(set->work->q); i++)
        if (promises[i] == kind)
            set->jobs[set->count++] = (checked_job *)set->work->jobs[i];
    return set->count > 0;
}

/* The other jobs come last: once they have let their callers' streams go on, no fault may follow.
 */
static void run_by_promise(chunk *work, arena *memory) {
    diagnosis why = {0};
    const size_t count = work->count;
    promise *promises = arena_take(memory, count * sizeof *promises, &why);
    job_set set = {.work = work,
                   .jobs = arena_take(memory, count * sizeof(void *), &why),
                   .drafts = arena_take(memory, count * sizeof(draft), &why),
                   .falls_back = arena_take_zeroed(memory, count, sizeof(bool), &why),
                   .sizes_to_beat = arena_take(memory, count * sizeof(uint64_t), &why),
                   .states = arena_take(memory, count * sizeof(void *), &why)};
    if (!promises || !set.jobs || !set.drafts || !set.falls_back || !set.sizes_to_beat ||
        !set.states) {
        queue_fail(work->q, &why);
        return;
    }
    bool has_others = false;
    for (size_t i = 0; i < count; i++) {
        promises[i] = promise_of(work->jobs[i]);
        has_others |= promises[i] == PROMISE_NONE;
    }
    chunk_await_callers(work);
    if (gather_jobs(&set, promises, PROMISE_PSNR))
        run_psnrs(&set);
    if (gather_jobs(&set, promises, PROMISE_MAX_ERROR))
        run_max_errors(&set);
    if (gather_jobs(&set, promises, PROMISE_EFFORT))
        run_efforts(&set);
    if (gather_jobs(&set, promises, PROMISE_EFFORT_IF_DRAWING))
        run_likely_photographs(&set, !has_others, memory);
    chunk others = *work;
    others.jobs = set.states;
    others.count = 0;
    for (size_t i = 0; i < count; i++)
        if (promises[i] == PROMISE_NONE)
            set.states[others.count++] = work->jobs[i];
    if (others.count && !queue_failed(work->q))
        encode_pipeline.run(&others);
}

static void run(chunk *work) {
    size_t first = 0;
    while (first < work->count && promise_of(work->jobs[first]) == PROMISE_NONE)
        first++;
    if (first == work->count) {
        encode_pipeline.run(work);
        return;
    }
    arena memory = {.supplier = &heap_supplier};
    run_by_promise(work, &memory);
    arena_release(&memory);
}

const pipeline checked_encode_pipeline = {sizeof(checked_job),
                                          ENCODING_BYTES_PER_SAMPLE,
                                          prepare,
                                          run,
                                          .most_joined_samples = MOST_JOINED_ENCODING_SAMPLES,
                                          .joins_jobs = true};
