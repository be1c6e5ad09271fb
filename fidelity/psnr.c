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
} psnr_rounds;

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

/* Says whether any image needs another round. */
static bool run_round(const psnr_rounds *rounds) {
    queue *q = rounds->work->q;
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
    measure_drafts(rounds->work, rounds->measurements, count);
    bool goes_on = false;
    for (size_t i = 0; i < rounds->count && !queue_failed(q); i++) {
        psnr_image *image = &rounds->images[i];
        image->is_done = image->is_done || draft_has_failed(image->file) ||
                         !move_aims(image, &encoder_result(rounds->encoder, i).file->group);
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

void meet_psnrs(const chunk *work, draft *drafts, bool *is_out_of_reach, size_t count) {
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    job_state **jobs = arena_take(&memory, count * sizeof(void *), &why);
    psnr_rounds rounds = {work, NULL, arena_take(&memory, count * sizeof(psnr_image), &why),
                          arena_take(&memory, count * sizeof(measurement), &why), 0};
    for (; jobs && rounds.images && rounds.measurements && rounds.count < count &&
           start_image(&rounds.images[rounds.count], &drafts[rounds.count], &memory, &why);
         rounds.count++)
        jobs[rounds.count] = &drafts[rounds.count].job.state;
    chunk encoding = chunk_of_drafts(work, jobs, count);
    if (failed(&why))
        queue_fail(work->q, &why);
    else
        rounds.encoder = encoder_open(&encoding);
    if (rounds.encoder) {
        while (run_round(&rounds)) {
        }
        encoder_close(rounds.encoder);
        for (size_t i = 0; i < count; i++)
            is_out_of_reach[i] = has_layer_out_of_reach(&rounds.images[i]);
    }
    queue_next_strip(work->q, false);
    arena_release(&memory);
}
