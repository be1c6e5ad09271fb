#include "encoder/lossless_search.h"

#include "encoder/lossless/forms.h"
#include "encoder/sequence.h"
#include "encoder/transform.h"

typedef struct {
    encode_job *job;
    encode_parameters usual; /* the job's own, while the job has those of its best form */
    form_search forms;
    encode_job trial;
    bool is_over;
} image_search;

typedef struct {
    const chunk *work;
    image_search *images;
    size_t count;
    job_state **trials;
    arena forms; /* holds what the parameters of one round point to */
} chunk_search;

static bool has_open_choices(const job_state *job) {
    return !failed(&job->why) && !job->reads_rows_once &&
           ((const encode_job *)job)->parameters.open_choices;
}

static void start_trial(chunk_search *search, image_search *image) {
    encode_job *trial = &image->trial;
    *trial = *image->job;
    trial->sink = (gpuj2k_sink){.data = trial, .capacity = 0};
    (void)form_apply(&trial->parameters, image->forms.tried, &search->forms, &trial->state.why);
}

/* Another form may have a coefficient too large for its band, or more blocks than the limit, and is
 * then passed over. Any other failure is the job's, or the choice would depend on luck. */
static void end_trial(image_search *image) {
    const job_state *outcome = &image->trial.state;
    const gpuj2k_status status = outcome->why.status;
    const bool is_unfit =
        image->forms.best_bytes && !lacks_memory(&outcome->why) &&
        (status == GPUJ2K_E_ARGUMENT || status == GPUJ2K_E_LIMIT || status == GPUJ2K_E_UNSUPPORTED);
    if (status == GPUJ2K_E_CAPACITY || is_unfit) {
        image->is_over = !form_search_go_on(&image->forms, is_unfit ? UINT64_MAX : outcome->bytes);
    } else {
        diagnosis_merge(&image->job->state.why, &outcome->why);
        image->is_over = true;
    }
}

/* False once there is nothing more to try, or the queue has failed. */
static bool run_round(chunk_search *search) {
    chunk trials = *search->work;
    trials.jobs = search->trials;
    trials.count = 0;
    trials.queue_bit = 0; /* the callers' pixels are needed again */
    arena_reset(&search->forms);
    for (image_search *image = search->images; image < search->images + search->count; image++)
        if (!image->is_over) {
            start_trial(search, image);
            search->trials[trials.count++] = &image->trial.state;
        }
    if (!trials.count)
        return false;
    encode_chunk(&trials);
    queue_next_strip(trials.q, false);
    if (queue_failed(trials.q))
        return false;
    for (image_search *image = search->images; image < search->images + search->count; image++)
        if (!image->is_over)
            end_trial(image);
    return true;
}

static void encode_best_forms(chunk *work, chunk_search *search) {
    image_search *const end = search->images + search->count;
    for (image_search *image = search->images; image < end; image++)
        if (!failed(&image->job->state.why))
            (void)form_apply(&image->job->parameters, image->forms.best, &search->forms,
                             &image->job->state.why);
    encode_chunk(work);
    for (image_search *image = search->images; image < end; image++)
        image->job->parameters = image->usual;
}

static bool start_search(chunk_search *search, size_t count, arena *memory) {
    const chunk *work = search->work;
    diagnosis why = {0};
    search->images = arena_take_zeroed(memory, count, sizeof(image_search), &why);
    search->trials = arena_take(memory, count * sizeof(job_state *), &why);
    if (!search->images || !search->trials) {
        queue_fail(work->q, &why);
        return false;
    }
    for (size_t i = 0; i < work->count; i++) {
        if (!has_open_choices(work->jobs[i]))
            continue;
        image_search *image = &search->images[search->count++];
        image->job = (encode_job *)work->jobs[i];
        image->usual = image->job->parameters;
        image->forms = form_search_start(&image->usual);
    }
    return true;
}

void search_and_encode_chunk(chunk *work) {
    size_t count = 0;
    for (size_t i = 0; i < work->count; i++)
        count += has_open_choices(work->jobs[i]);
    if (!count) {
        encode_chunk(work);
        return;
    }
    arena memory = {.supplier = &heap_supplier};
    chunk_search search = {work, .forms = {.supplier = &heap_supplier}};
    for (bool goes_on = start_search(&search, count, &memory); goes_on;)
        goes_on = run_round(&search);
    if (!queue_failed(work->q))
        encode_best_forms(work, &search);
    arena_release(&search.forms);
    arena_release(&memory);
}
