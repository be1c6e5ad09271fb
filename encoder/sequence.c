/* The encoder from start to end. encoder_run, near the end of this file, is the loop.
 *
 * An image is written a group of tiles at a time, and a group goes through the stages a strip of
 * rows at a time (encoder/strips.h). A sweep visits each strip of the group once. A group takes one
 * sweep to be coded, one before that if a target calls for a forecast, and more if the forecast
 * missed:
 *
 *     OPEN_GROUP -> [FORECAST] -> CODE <-> ALLOCATE -> [RECODE] -> DELIVER -> OPEN_GROUP or DONE
 *
 * At efforts 2 and 3, CODE first searches for the indices, and the search's aim, not the pass
 * budget, says when to code again (encoder/search/aim.h).
 *
 * Most images are a single strip. Its coefficients and coded bytes then stay in the queue's memory
 * from sweep to sweep, so it is transformed only once. With several strips, each makes way for the
 * next, and the host retains what was coded (encoder/retained.h).
 *
 * A chunk is either one image, or several that are each a single strip. Every image has a state of
 * its own. Each turn of the loop takes the earliest state that any image is in, and does that work
 * for all the images in it. So they wait for each other, and share every launch. */
#include "encoder/sequence.h"

#include "encoder/delivery.h"
#include "encoder/edits.h"
#include "encoder/rate/layers.h"
#include "encoder/rate/pass_budget.h"
#include "encoder/rate/steps.h"
#include "encoder/retained.h"
#include "encoder/search/jobs.h"
#include "encoder/strips.h"
#include "encoder/transform.h"
#include "model/passes.h"

typedef enum {
    STATE_OPEN_GROUP, /* number the blocks of the next tiles */
    STATE_FORECAST,   /* a sweep that surveys the blocks, to choose how many passes to code */
    STATE_CODE,       /* a sweep through Tier-1, the block coder */
    STATE_ALLOCATE,   /* PCRD chooses the passes to send, and Tier-2 lays out their packets */
    STATE_RECODE,     /* a sweep that codes dropped bytes once more, straight to the sink */
    STATE_DELIVER,    /* take what the sink still lacks to it */
    STATE_DONE        /* also after an error */
} encode_state;

typedef struct { /* one image on its way */
    encode_state state;
    encode_job *job;
    output_file file;
    image_cuts cuts;
    uint32_t y0, y1; /* the rows of the open group, on the reference grid */
    encode_strip *strip;
    pass_budget pass_budget;
    search_aim aim;
    retained_blocks retained;
    uint32_t codings; /* how often Tier-1 has started on it */
    bool may_be_left; /* until its forecast has shown that it is no drawing */
} encoding;

struct chunk_encoder {
    chunk *work;
    arena memory;
    size_t count; /* of each array */
    encoding *images;
    encode_strip *strips;
    block_run *runs;
    delivery *deliveries;
    bool has_coefficients; /* of the strips, in the queue's memory */
    bool releases_early;   /* their pixels, before their memory has been taken */
};

static bool ends_sweep(const encoding *image) { return image->strip->y1 == image->y1; }

static bool is_one_strip(const encoding *image) {
    return image->strip->y0 == image->y0 && ends_sweep(image);
}

static bool is_last_group(const encoding *image) { return image->y1 == image->cuts.strips.end; }

static void place_strip(encoding *image, uint32_t y) {
    image->strip->y0 = y;
    image->strip->y1 = min_u32(strip_end(&image->cuts.strips, y), image->y1);
}

/* The host's work on one image, in the order of the states. */

typedef void image_step(queue *q, encoding *image);

static void start_coding(encoding *image) {
    retained_restart(&image->retained, !image->pass_budget.is_measuring && !image->aim.is_sampling);
    image->codings++;
    image->state = STATE_CODE;
}

static void open_group(queue *q, encoding *image) {
    const image_size *size = &image->job->parameters.file.size;
    image->y0 = image->y1;
    image->y1 = group_end(&image->cuts, image->y0);
    place_strip(image, image->y0);
    const uint32_t top = (image->y0 - size->tile_y0) / size->tile_height;
    const uint32_t bottom = (image->y1 - 1 - size->tile_y0) / size->tile_height;
    if (!output_open_group(&image->file, top * size->tiles_across,
                           (bottom - top + 1) * size->tiles_across, image->job->max_work_items))
        queue_adopt_shortage(q, &image->file.why);
    else if (pass_budget_needs_forecast(&image->job->parameters))
        image->state = STATE_FORECAST;
    else
        start_coding(image);
}

static surveyed_blocks blocks_of(const block_run *run) {
    return (surveyed_blocks){run->blocks, run->origins, run->surveys, run->count};
}

static void add_to_forecast(queue *q, encoding *image) {
    (void)q;
    const surveyed_blocks blocks = blocks_of(image->strip->run);
    pass_budget_add_surveys(&image->pass_budget, &image->job->parameters, &blocks);
    aim_add_surveys(&image->aim, &image->job->parameters, &blocks);
    if (!ends_sweep(image))
        return;
    image->may_be_left = image->may_be_left && aim_sees_drawing(&image->aim);
    if (image->may_be_left) {
        image->state = STATE_DONE;
        return;
    }
    pass_budget_choose(&image->pass_budget, &image->job->parameters);
    aim_start(&image->aim, &image->pass_budget, &image->job->parameters);
    start_coding(image);
}

static void set_passes(queue *q, encoding *image) {
    block_run *run = image->strip->run;
    const surveyed_blocks blocks = blocks_of(run);
    search_restore(&run->search, &blocks);
    if (run->wants_survey &&
        !pass_budget_apply(&image->pass_budget, &image->job->parameters, &blocks))
        run->has_overflow = true;
    run->wants_coding = !run->has_overflow;
    if (run->wants_coding && image->aim.is_active)
        search_list(q, &run->search, &blocks, &image->job->parameters, &image->aim);
}

static void adopt_search(queue *q, encoding *image) {
    (void)q;
    block_run *run = image->strip->run;
    const surveyed_blocks blocks = blocks_of(run);
    search_adopt(&run->search, &blocks, &image->job->parameters, &image->pass_budget);
}

/* Assigns the layers. True if that shows that the blocks must be coded again. */
static bool assign_or_correct(encoding *image) {
    encode_parameters *parameters = &image->job->parameters;
    output_file *file = &image->file;
    pass_budget *budget = &image->pass_budget;
    search_aim *aim = &image->aim;
    const uint64_t size =
        assign_layers(file, parameters,
                      aim->is_active ? aim_uncoded_error(aim, parameters, &file->group)
                                     : pass_budget_uncoded_error(budget, parameters));
    return !failed(&file->why) &&
           (aim->is_active ? aim_correct(aim, budget, parameters, &file->group, size)
                           : pass_budget_correct(budget, parameters, &file->group));
}

static void close_group(encoding *image) {
    image->state = is_last_group(image) ? STATE_DONE : STATE_OPEN_GROUP;
}

static void allocate(queue *q, encoding *image) {
    (void)q;
    encode_parameters *parameters = &image->job->parameters;
    output_file *file = &image->file;
    if (image->pass_budget.is_measuring) {
        pass_budget_calibrate(&image->pass_budget, parameters, &file->group);
        start_coding(image);
        return;
    }
    if (image->aim.is_sampling) {
        aim_calibrate(&image->aim, &image->pass_budget, parameters, &file->group);
        start_coding(image);
        return;
    }
    const bool has_missed = assign_or_correct(image);
    if (failed(&file->why))
        return;
    if (has_missed) {
        start_coding(image);
    } else if (!output_lay_out(file)) {
        close_group(image); /* a sink that is full is still told the size of the whole file */
    } else if (image->retained.has_data) {
        image->state = STATE_DELIVER;
    } else {
        retained_index_pieces(&image->retained, file);
        image->state = STATE_RECODE;
    }
}

static void record_blocks(queue *q, encoding *image) {
    const encode_parameters *parameters = &image->job->parameters;
    block_run *run = image->strip->run;
    if (run->wants_coding)
        record_run(run);
    run->wants_coding = false;
    if (!strip_is_sound(image->strip))
        return;
    if (is_one_strip(image)) {
        allocate(q, image); /* at once, which spares the threads a meeting */
        return;
    }
    retained_add(q, &image->retained, run,
                 parameters->goal.needs_slopes ||
                     style_has_segments(parameters->file.coding.components[0].style->block_style));
    if (ends_sweep(image))
        image->state = STATE_ALLOCATE;
}

static void deliver_blocks(queue *q, encoding *image) {
    if (strip_is_sound(image->strip))
        deliver_recoded(q, &image->retained, image->strip->run);
    if (ends_sweep(image))
        image->state = STATE_DELIVER;
}

/* The work on all images of the chunk. */

static encode_state state_of(const encoding *image) {
    return failed(&image->file.why) ? STATE_DONE : image->state;
}

static encode_state earliest_state(const chunk_encoder *encoder) {
    encode_state earliest = STATE_DONE;
    for (size_t i = 0; i < encoder->count && !queue_failed(encoder->work->q); i++)
        if (state_of(&encoder->images[i]) < earliest)
            earliest = state_of(&encoder->images[i]);
    return earliest;
}

typedef struct {
    const chunk_encoder *encoder;
    encode_state state;
    image_step *step;
} step_call;

static void call_step(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const step_call *call = context;
    encoding *image = &call->encoder->images[index];
    if (state_of(image) == call->state)
        call->step(call->encoder->work->q, image);
}

static void for_images_in(const chunk_encoder *encoder, encode_state state, image_step *step) {
    queue *q = encoder->work->q;
    if (!queue_failed(q))
        pool_for(q->pool, encoder->count, call_step, &(step_call){encoder, state, step});
}

/* The image whose open group has several strips, or NULL. */
static encoding *swept_image(const chunk_encoder *encoder) {
    return encoder->count == 1 && !is_one_strip(encoder->images) ? encoder->images : NULL;
}

/* Lets the callers' streams go on, if no later sweep reads their pixels. */
static void release_pixels(const chunk_encoder *encoder) {
    for (size_t i = 0; i < encoder->count; i++)
        if (encoder->images[i].may_be_left)
            return;
    if (encoder->count > 1 || (is_one_strip(encoder->images) && is_last_group(encoder->images)))
        chunk_pixels_queued(encoder->work);
}

/* A job whose pixels are released cannot be tried again, so that waits until its memory has been
 * taken. A queue that holds about enough from earlier chunks need not keep the callers so long. */
static bool holds_its_memory(const chunk *work) {
    enum { USUAL_BYTES_PER_SAMPLE = 8, USUAL_BYTES_PER_HT_SAMPLE = 6 };
    uint64_t bytes = 0;
    for (size_t i = 0; i < work->count; i++) {
        const job_state *job = work->jobs[i];
        const uint32_t usual = job->is_ht ? USUAL_BYTES_PER_HT_SAMPLE : USUAL_BYTES_PER_SAMPLE;
        const uint32_t each = usual + job->extra_bytes_per_sample / 2;
        bytes = checked_add(bytes, checked_multiply(job->samples, each));
    }
    return work->q->working.held >= bytes;
}

/* A sample takes less memory than the coding that follows it. */
static bool is_any_sampling(const chunk_encoder *encoder) {
    for (size_t i = 0; i < encoder->count; i++)
        if (encoder->images[i].aim.is_sampling)
            return true;
    return false;
}

/* Pixels become wavelet coefficients, and each block's are surveyed. */
static void load_strips(chunk_encoder *encoder) {
    if (encoder->has_coefficients)
        return;
    queue *q = encoder->work->q;
    const encoding *image = swept_image(encoder);
    if (image && !image->strip->carries &&
        !strip_ends_tiles(&image->cuts.strips, image->strip->y1)) {
        const image_size *size = &image->job->parameters.file.size;
        image->strip->carries = queue_take_lasting_host(
            q, (uint64_t)size->tiles_across * size->component_count * sizeof(void *));
    }
    encoder->releases_early = holds_its_memory(encoder->work);
    transform_strips(encoder->work, encoder->strips, encoder->count);
    if (encoder->releases_early)
        release_pixels(encoder);
    edit_indices(q, encoder->strips, encoder->count);
    encoder->has_coefficients = survey_runs(q, encoder->runs, encoder->count);
}

static void code_blocks(const chunk_encoder *encoder, encode_state state) {
    queue *q = encoder->work->q;
    if (encoder->releases_early)
        release_pixels(encoder); /* if that had to wait for the forecast */
    for_images_in(encoder, state, set_passes);
    if (!queue_failed(q) && has_searched_run(encoder->runs, encoder->count)) {
        queue_hold(q);
        if (search_runs(q, encoder->runs, encoder->count))
            for_images_in(encoder, state, adopt_search);
        queue_let_go(q);
    }
    if (queue_failed(q))
        return;
    code_runs(q, encoder->runs, encoder->count, encoder->strips->fault);
    if (!is_any_sampling(encoder))
        release_pixels(encoder);
    queue_wait(q);
}

static void unload_strips(chunk_encoder *encoder, bool keeps_carries) {
    if (encoder->has_coefficients)
        queue_next_strip(encoder->work->q, keeps_carries);
    encoder->has_coefficients = false;
    if (!keeps_carries)
        encoder->strips->carries = NULL;
}

/* After a group's last strip comes its first, for the next sweep. A single strip stays loaded. */
static void next_strip(chunk_encoder *encoder) {
    encoding *image = swept_image(encoder);
    if (!image)
        return;
    unload_strips(encoder, !strip_ends_tiles(&image->cuts.strips, image->strip->y1));
    place_strip(image, ends_sweep(image) ? image->y0 : image->strip->y1);
}

static void deliver_groups(const chunk_encoder *encoder) {
    encoding *swept = swept_image(encoder);
    for (size_t i = 0; i < encoder->count; i++) {
        encoding *image = &encoder->images[i];
        const bool is_ready = state_of(image) == STATE_DELIVER;
        encoder->deliveries[i] = is_ready ? delivery_of(&image->file) : (delivery){0};
        if (is_ready)
            close_group(image);
    }
    if (swept)
        deliver_rest(encoder->work->q, &swept->retained, &swept->file);
    else
        deliver(encoder->work->q, encoder->deliveries, encoder->count);
}

void encoder_run(chunk_encoder *encoder) {
    for (;;) {
        const encode_state state = earliest_state(encoder);
        switch (state) {
        case STATE_OPEN_GROUP:
            unload_strips(encoder, false);
            for_images_in(encoder, state, open_group);
            break;
        case STATE_FORECAST:
            load_strips(encoder);
            for_images_in(encoder, state, add_to_forecast);
            next_strip(encoder);
            break;
        case STATE_CODE:
            load_strips(encoder);
            code_blocks(encoder, state);
            for_images_in(encoder, state, record_blocks);
            next_strip(encoder);
            break;
        case STATE_ALLOCATE:
            for_images_in(encoder, state, allocate);
            break;
        case STATE_RECODE:
            load_strips(encoder);
            code_blocks(encoder, state);
            for_images_in(encoder, state, deliver_blocks);
            next_strip(encoder);
            break;
        case STATE_DELIVER:
            deliver_groups(encoder);
            break;
        case STATE_DONE:
            return;
        }
    }
}

static void add_image(chunk_encoder *encoder, encode_job *job, arena *memory) {
    const chunk *work = encoder->work;
    const size_t index = encoder->count++;
    encoding *image = &encoder->images[index];
    *image = (encoding){.state = STATE_OPEN_GROUP,
                        .job = job,
                        .cuts = choose_cuts(work, &job->parameters),
                        .y1 = job->parameters.file.size.area.y0,
                        .strip = &encoder->strips[index]};
    *image->strip = (encode_strip){.job = job, .file = &image->file, .run = &encoder->runs[index]};
    output_init(&image->file, &job->parameters.file, &job->sink, work->host_budget);
    retained_init(&image->retained, work->host_budget,
                  job->state.reads_rows_once ? UINT64_MAX : image->cuts.retained_limit);
    if (!pass_budget_init(&image->pass_budget, &job->parameters, memory, &image->file.why))
        queue_adopt_shortage(work->q, &image->file.why);
    aim_init(&image->aim, &job->parameters);
}

chunk_encoder *encoder_open(chunk *work) {
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    chunk_encoder *encoder = arena_take(&memory, sizeof *encoder, &why);
    chunk_encoder made = {.work = work};
    made.images = arena_take(&memory, work->count * sizeof(encoding), &why);
    made.strips = arena_take(&memory, work->count * sizeof(encode_strip), &why);
    made.runs = arena_take(&memory, work->count * sizeof(block_run), &why);
    made.deliveries = arena_take(&memory, work->count * sizeof(delivery), &why);
    if (!encoder || !made.images || !made.strips || !made.runs || !made.deliveries) {
        queue_fail(work->q, &why);
        arena_release(&memory);
        return NULL;
    }
    *encoder = made;
    for (size_t i = 0; i < work->count; i++)
        if (!failed(&work->jobs[i]->why))
            add_image(encoder, (encode_job *)work->jobs[i], &memory);
    encoder->memory = memory;
    return encoder;
}

encoded_image encoder_result(const chunk_encoder *encoder, size_t index) {
    encoding *image = &encoder->images[index];
    const bool is_loaded =
        encoder->has_coefficients && image->y0 == image->job->parameters.file.size.area.y0;
    return (encoded_image){&image->file, is_loaded ? image->strip->inputs : NULL, image->codings,
                           image->may_be_left && image->state == STATE_DONE};
}

void encoder_leave_if_drawing(chunk_encoder *encoder, size_t index) {
    encoder->images[index].may_be_left = true;
}

void encoder_allocate_again(chunk_encoder *encoder, size_t index) {
    encoding *image = &encoder->images[index];
    output_rewind(&image->file);
    /* The new aim may need the plane that the old one could do without. */
    image->pass_budget.correction = min_i32(image->pass_budget.correction, 0);
    image->state = STATE_ALLOCATE;
}

/* The layout comes out as before, so the retained blocks' index of it still holds. */
void encoder_deliver_again(chunk_encoder *encoder, size_t index) {
    encoding *image = &encoder->images[index];
    output_rewind(&image->file);
    if (output_lay_out(&image->file))
        image->state = image->retained.has_data ? STATE_DELIVER : STATE_RECODE;
}

void encoder_close(chunk_encoder *encoder) {
    for (encoding *image = encoder->images; image < encoder->images + encoder->count; image++) {
        retained_free(&image->retained);
        list_free(&image->strip->overlap);
        output_close(&image->file, encoder->work->q, &image->job->state);
        /* The job may be a copy, which shares its quantisers with one that runs later. */
        if (search_is_wanted(&image->job->parameters))
            steps_scale(&image->job->parameters, 0);
    }
    arena memory = encoder->memory;
    arena_release(&memory);
}

void encode_chunk(chunk *work) {
    chunk_encoder *encoder = encoder_open(work);
    if (!encoder)
        return;
    encoder_run(encoder);
    encoder_close(encoder);
}
