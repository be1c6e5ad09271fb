/* The coarser the step, the smaller the file, and the more samples need repair (fidelity/repair.h).
 * So steps are tried, on a ladder of *rungs*, for the coarsest that can still be repaired
 * everywhere. Only that one is coded, with its repairs as edits (encoder/edits.h).
 *
 * The trials work on a model of the decoder, so the draft is then decoded and measured. If a sample
 * is out after all, the search goes on from a finer step, and the ladder has a last rung. */
#include "fidelity/max_error.h"

#include "encoder/rate/gains.h"
#include "encoder/rate/steps.h"
#include "encoder/sequence.h"
#include "fidelity/measure.h"
#include "fidelity/step_trial.h"

/* At rung 0, the step is the limit of the errors. A rung is about 1/16 of a bit for each sample. */
enum {
    RUNGS_PER_OCTAVE = 16,
    FINEST_RUNG = -3 * RUNGS_PER_OCTAVE,
    COARSEST_RUNG = 2 * RUNGS_PER_OCTAVE,
    /* Where the search mostly ends. The inverse ICT adds up three components' errors. */
    USUAL_RUNG = 7,
    USUAL_COLOUR_RUNG = -3,
    /* A larger image has harder spots: a rung less for each factor of eight beyond this size. */
    USUAL_SAMPLES_SHIFT = 16
};

typedef enum { IMAGE_SEARCHING, IMAGE_TO_CODE, IMAGE_DONE } image_state;

typedef struct {
    draft *file;
    image_state state;
    uint64_t size_to_beat;
    bool gives_up;
    /* The coarsest rung that holds and the finest that does not, at first just off the ladder. */
    int32_t held, failed, rung, stride;
    edit_list *edits, *trial_edits; /* of those two rungs: `held` and `rung` */
    arena payer;
    original_reader reader;
    const channel_buffer *pixels;
    layer_errors errors;
} bounded_image;

typedef struct {
    const chunk *work;
    size_t count; /* of each array */
    bounded_image *images;
    step_trial *trials;
    job_state **jobs;
    measurement *measurements;
} bounded_chunk;

static encode_parameters *parameters_of(const bounded_image *image) {
    return &image->file->job.parameters;
}

static double limit_of(const bounded_image *image) {
    return error_limit_of(parameters_of(image), parameters_of(image)->deepest_lossy_bits);
}

static void set_step(const bounded_image *image, int32_t rung) {
    steps_replace(parameters_of(image),
                  limit_of(image) * power_of_two((double)rung / RUNGS_PER_OCTAVE));
}

static void give_up(bounded_image *image) {
    record_error(&image->file->why, GPUJ2K_E_ARGUMENT,
                 "the 9/7 wavelet is not exact enough to keep samples of %u bits within %u: leave "
                 "the wavelet open",
                 parameters_of(image)->deepest_lossy_bits, parameters_of(image)->max_error);
    image->gives_up = true;
    image->state = IMAGE_DONE;
}

/* It strides out from the usual rung until it has both kinds, and then halves what lies between. */
static void choose_rung(bounded_image *image) {
    const bool has_held = image->held >= FINEST_RUNG, has_failed = image->failed <= COARSEST_RUNG;
    if (image->failed - image->held <= 1 && !has_held)
        give_up(image);
    else if (image->failed - image->held <= 1)
        image->state = IMAGE_TO_CODE;
    else if (has_held && has_failed)
        image->rung = image->held + (image->failed - image->held) / 2;
    else if (has_held)
        image->rung = min_i32(image->held + image->stride, COARSEST_RUNG);
    else
        image->rung = max_i32(image->failed - image->stride, FINEST_RUNG);
    image->stride = min_i32(2 * image->stride, RUNGS_PER_OCTAVE);
}

static void take_trial(bounded_image *image, bool holds) {
    *(holds ? &image->held : &image->failed) = image->rung;
    if (holds) {
        edit_list *const spare = image->edits;
        image->edits = image->trial_edits;
        image->trial_edits = spare;
    }
    choose_rung(image);
}

static bool is_in(const bounded_image *image, image_state state) {
    return image->state == state && !draft_has_failed(image->file);
}

static bool try_rungs(const bounded_chunk *all) {
    size_t count = 0;
    for (bounded_image *image = all->images; image < all->images + all->count; image++)
        if (is_in(image, IMAGE_SEARCHING)) {
            set_step(image, image->rung);
            all->trials[count++] = (step_trial){image->file, image->pixels, image->trial_edits,
                                                .payer = &image->payer};
        }
    if (!count)
        return false;
    try_steps(all->work, all->trials, count);
    const step_trial *trial = all->trials;
    for (bounded_image *image = all->images; trial < all->trials + count; image++)
        if (image->file == trial->file)
            take_trial(image, trial++->holds);
    return !queue_failed(all->work->q);
}

/* Images that fit are read once for all their trials. */
static void search_steps(const bounded_chunk *all) {
    const chunk *work = all->work;
    for (bounded_image *image = all->images; image < all->images + all->count; image++) {
        const rect area = parameters_of(image)->file.size.area;
        image->pixels = NULL;
        if (is_in(image, IMAGE_SEARCHING) &&
            (all->count > 1 || parameters_of(image)->samples <= work->most_samples))
            image->pixels = original_load(work, &image->reader, image->file, area.y0, area.y1);
    }
    queue_hold(work->q);
    while (!queue_failed(work->q) && try_rungs(all)) {
    }
    queue_let_go(work->q);
    queue_next_strip(work->q, false);
    for (size_t i = 0; i < all->count; i++)
        original_free(&all->images[i].reader);
}

static void judge(bounded_image *image) {
    if (image->errors.max_error <= parameters_of(image)->max_error) {
        image->state = IMAGE_DONE;
        return;
    }
    image->state = IMAGE_SEARCHING;
    image->failed = max_i32(image->held - RUNGS_PER_OCTAVE / 2, FINEST_RUNG);
    image->held = FINEST_RUNG - 1;
    image->stride = 1;
    choose_rung(image);
}

static void measure_images(const bounded_chunk *all, const chunk_encoder *encoder) {
    size_t count = 0, index = 0;
    for (bounded_image *image = all->images; image < all->images + all->count; image++) {
        if (!is_in(image, IMAGE_TO_CODE))
            continue;
        const encoded_image encoded = encoder_result(encoder, index++);
        image->errors = (layer_errors){.layer = parameters_of(image)->file.coding.layers - 1};
        if (failed(&encoded.file->why))
            continue;
        if (encoded.file->size >= image->size_to_beat)
            give_up(image);
        else
            all->measurements[count++] =
                (measurement){image->file, encoded.file->size, encoded.pixels, &image->errors, 1};
    }
    measure_drafts(all->work, all->measurements, count);
}

/* Says whether there was any to code. */
static bool code_and_check(const bounded_chunk *all) {
    size_t count = 0;
    for (bounded_image *image = all->images; image < all->images + all->count; image++)
        if (is_in(image, IMAGE_TO_CODE)) {
            set_step(image, image->held);
            parameters_of(image)->edits = image->edits;
            all->jobs[count++] = &image->file->job.state;
        }
    chunk encoding = chunk_of_drafts(all->work, all->jobs, count);
    chunk_encoder *encoder = count && !queue_failed(encoding.q) ? encoder_open(&encoding) : NULL;
    if (!encoder)
        return false;
    encoder_run(encoder);
    if (!queue_failed(encoding.q))
        measure_images(all, encoder);
    encoder_close(encoder);
    queue_next_strip(encoding.q, false);
    for (bounded_image *image = all->images; image < all->images + all->count; image++)
        if (is_in(image, IMAGE_TO_CODE))
            judge(image);
    return !queue_failed(encoding.q);
}

static void start_image(const chunk *work, bounded_image *image, arena *memory) {
    const encode_parameters *parameters = parameters_of(image);
    const size_t count = parameters->file.size.component_count;
    image->held = FINEST_RUNG - 1;
    image->failed = COARSEST_RUNG + 1;
    image->rung = is_colour_component(parameters, 0) && !parameters->is_exact[0] ? USUAL_COLOUR_RUNG
                                                                                 : USUAL_RUNG;
    image->rung -= (int32_t)bit_length((uint32_t)min_u64(
                       parameters->lossy_samples >> USUAL_SAMPLES_SHIFT, UINT32_MAX)) /
                   3;
    image->stride = 1;
    image->payer = (arena){.supplier = &heap_supplier, .budget = work->host_budget};
    image->edits = arena_take_zeroed(memory, count, sizeof(edit_list), &image->file->why);
    image->trial_edits = arena_take_zeroed(memory, count, sizeof(edit_list), &image->file->why);
    if (limit_of(image) < 1)
        give_up(image);
}

static void free_image(bounded_image *image) {
    for (uint32_t c = 0;
         image->edits && image->trial_edits && c < parameters_of(image)->file.size.component_count;
         c++) {
        list_free(&image->edits[c]);
        list_free(&image->trial_edits[c]);
    }
    arena_release(&image->payer);
}

void meet_max_errors(const chunk *work, draft *drafts, const uint64_t *sizes_to_beat,
                     bool *gives_up, size_t count) {
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    const bounded_chunk all = {work,
                               count,
                               arena_take(&memory, count * sizeof(bounded_image), &why),
                               arena_take(&memory, count * sizeof(step_trial), &why),
                               arena_take(&memory, count * sizeof(void *), &why),
                               arena_take(&memory, count * sizeof(measurement), &why)};
    if (!all.images || !all.trials || !all.jobs || !all.measurements) {
        queue_fail(work->q, &why);
        arena_release(&memory);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        all.images[i] = (bounded_image){.file = &drafts[i], .size_to_beat = sizes_to_beat[i]};
        start_image(work, &all.images[i], &memory);
    }
    do
        search_steps(&all);
    while (code_and_check(&all));
    for (size_t i = 0; i < count; i++) {
        gives_up[i] = all.images[i].gives_up;
        free_image(&all.images[i]);
    }
    arena_release(&memory);
}
