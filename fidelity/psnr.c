/* The blocks are coded once, and stay where they are. Each round runs PCRD and Tier-2 into the
 * drafts, decodes the layers whose passes are new, and moves the aims of those that are not yet
 * right (fidelity/landing.h). An image is done after a round that moves none, so the file that is
 * kept is one whose every layer has been measured. */
#include "fidelity/psnr.h"

#include "encoder/sequence.h"
#include "fidelity/landing.h"
#include "fidelity/measure.h"

typedef struct {
    draft *file;
    bool is_done;
    uint32_t layers;      /* those with a target */
    landing *searches;    /* for each of them */
    uint64_t *prints;     /* likewise, in this round */
    layer_errors *errors; /* of those that it measures */
} psnr_image;

typedef struct {
    const chunk *work;
    chunk_encoder *encoder;
    psnr_image *images;
    measurement *measurements;
    size_t count;
    excerpt *part; /* of a lone image, which may be of any size */
} psnr_rounds;

/* As much as the encoder retains of a file. */
enum { DRAFTS_IN_BUDGET = 4 };

/* FNV-1a. A block's passes mean something else once it has been coded anew. */
static uint64_t print_of(const encoded_image *encoded, uint32_t layer) {
    const tile_group *group = &encoded->file->group;
    const uint8_t *passes = group_layer(group, layer);
    const uint64_t prime = 0x100000001B3;
    uint64_t print = (0xCBF29CE484222325 ^ encoded->codings) * prime;
    for (uint32_t i = 0; i < group->block_count; i++)
        print = (print ^ passes[i]) * prime;
    return print;
}

static bool is_layer_empty(const tile_group *group, uint32_t layer) {
    const uint8_t *passes = group_layer(group, layer);
    const uint8_t *earlier = layer ? group_layer(group, layer - 1) : NULL;
    for (uint32_t i = 0; i < group->block_count; i++)
        if (!group->blocks[i].is_exact && passes[i] != (earlier ? earlier[i] : 0))
            return false;
    return true;
}

static measurement list_new_layers(const psnr_image *image, const encoded_image *encoded) {
    measurement wanted = {image->file, encoded->file->size, encoded->pixels, image->errors, 0};
    for (uint32_t layer = 0; layer < image->layers; layer++) {
        image->prints[layer] = print_of(encoded, layer);
        if (!landing_recall(&image->searches[layer], image->prints[layer]))
            image->errors[wanted.layer_count++] = (layer_errors){.layer = layer};
    }
    return wanted;
}

static bool move_aims(const psnr_image *image, const tile_group *group) {
    const layer_errors *measured = image->errors;
    bool has_moved = false;
    for (uint32_t layer = 0; layer < image->layers; layer++) {
        landing *search = &image->searches[layer];
        const landing_trial *known = landing_recall(search, image->prints[layer]);
        const double error = known ? known->error : weighted_error(measured++, search->parameters);
        has_moved |=
            landing_move(search, image->prints[layer], error, is_layer_empty(group, layer));
    }
    return has_moved;
}

static bool is_in_excerpts(const psnr_rounds *rounds) {
    return rounds->part && !rounds->part->is_whole;
}

static bool can_go_on(const psnr_rounds *rounds) {
    const excerpt *part = rounds->part;
    return !queue_failed(rounds->work->q) && !failed(&part->output->why) &&
           !draft_has_failed(part->file);
}

static void measure_in_excerpts(const psnr_rounds *rounds) {
    excerpt *part = rounds->part;
    while (can_go_on(rounds)) {
        measure_excerpt(rounds->work, rounds->measurements, part);
        if (part->y1 == part->output->plan->size.area.y1 || !can_go_on(rounds))
            return;
        excerpt_start(part, part->y1);
        encoder_deliver_again(rounds->encoder, 0);
        encoder_run(rounds->encoder);
    }
}

/* Says whether any image needs another round. */
static bool run_round(const psnr_rounds *rounds) {
    queue *q = rounds->work->q;
    if (rounds->part)
        excerpt_start(rounds->part, rounds->part->output->plan->size.area.y0);
    encoder_run(rounds->encoder);
    size_t count = 0;
    for (size_t i = 0; i < rounds->count && !queue_failed(q); i++) {
        psnr_image *image = &rounds->images[i];
        const encoded_image encoded = encoder_result(rounds->encoder, i);
        image->is_done |= failed(&encoded.file->why);
        if (image->is_done)
            continue;
        rounds->measurements[count] = list_new_layers(image, &encoded);
        count += rounds->measurements[count].layer_count > 0;
    }
    if (count && is_in_excerpts(rounds))
        measure_in_excerpts(rounds);
    else
        measure_drafts(rounds->work, rounds->measurements, count);
    bool goes_on = false;
    for (size_t i = 0; i < rounds->count && !queue_failed(q); i++) {
        psnr_image *image = &rounds->images[i];
        const output_file *output = encoder_result(rounds->encoder, i).file;
        image->is_done = image->is_done || draft_has_failed(image->file) || failed(&output->why) ||
                         !move_aims(image, &output->group);
        if (!image->is_done)
            encoder_allocate_again(rounds->encoder, i);
        goes_on |= !image->is_done;
    }
    return goes_on;
}

static bool start_image(psnr_image *image, draft *file, arena *memory, diagnosis *why) {
    const encode_parameters *parameters = &file->job.parameters;
    const uint32_t layers = parameters->file.coding.layers - !(final_goal(parameters)->error > 0);
    *image = (psnr_image){.file = file,
                          .layers = layers,
                          .searches = arena_take(memory, layers * sizeof(landing), why),
                          .prints = arena_take(memory, layers * sizeof(uint64_t), why),
                          .errors = arena_take(memory, layers * sizeof(layer_errors), why)};
    for (uint32_t layer = 0; image->searches && layer < layers; layer++)
        landing_start(&image->searches[layer], parameters, &parameters->goal.layers[layer]);
    return !failed(why);
}

static bool has_layer_out_of_reach(const psnr_image *image) {
    for (uint32_t layer = 0; layer < image->layers; layer++)
        if (landing_is_out_of_reach(&image->searches[layer]))
            return true;
    return false;
}

static void run_rounds(psnr_rounds *rounds, bool *is_out_of_reach) {
    excerpt part = {0};
    draft *first = rounds->images->file;
    if (rounds->count == 1) {
        excerpt_init(&part, first, encoder_result(rounds->encoder, 0).file,
                     rounds->work->host_budget->limit / DRAFTS_IN_BUDGET);
        rounds->part = &part;
    }
    while (run_round(rounds)) {
    }
    for (size_t i = 0; i < rounds->count; i++) {
        const psnr_image *image = &rounds->images[i];
        is_out_of_reach[i] = has_layer_out_of_reach(image);
        image->file->error = image->searches[image->layers - 1].last.error;
    }
    if (is_in_excerpts(rounds) && can_go_on(rounds) && !(*is_out_of_reach && first->has_fallback)) {
        first->job.sink = first->destination;
        first->is_delivered = true;
        encoder_deliver_again(rounds->encoder, 0);
        encoder_run(rounds->encoder);
    }
    encoder_close(rounds->encoder);
    excerpt_release(&part);
    rounds->part = NULL;
}

void meet_psnrs(const chunk *work, draft *drafts, bool *is_out_of_reach, size_t count) {
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    job_state **jobs = arena_take(&memory, count * sizeof(void *), &why);
    psnr_rounds rounds = {work,
                          NULL,
                          arena_take(&memory, count * sizeof(psnr_image), &why),
                          arena_take(&memory, count * sizeof(measurement), &why),
                          0,
                          NULL};
    for (; jobs && rounds.images && rounds.measurements && rounds.count < count &&
           start_image(&rounds.images[rounds.count], &drafts[rounds.count], &memory, &why);
         rounds.count++)
        jobs[rounds.count] = &drafts[rounds.count].job.state;
    chunk encoding = chunk_of_drafts(work, jobs, count);
    if (rounds.count < count)
        queue_fail(work->q, &why);
    else if (count)
        rounds.encoder = encoder_open(&encoding);
    if (rounds.encoder)
        run_rounds(&rounds, is_out_of_reach);
    queue_next_strip(work->q, false);
    arena_release(&memory);
}
