#include "transcoder/blocks.h"

#include "decoder/codewords.h"
#include "decoder/stages.h"
#include "encoder/rate/pass_budget.h"

static uint32_t place_of(const decode_block *block, const band_region *region,
                         const plane_rows *rows, const coded_band *band) {
    const uint64_t element = (uint64_t)((int32_t *)block->target - (int32_t *)rows->data);
    const uint32_t x = rows->area.x0 + (uint32_t)(element % block->pitch);
    const uint32_t y = rows->area.y0 + (uint32_t)(element / block->pitch);
    return block_at(band, x >> band_grid(region)->block_x_shift,
                    y >> band_grid(region)->block_y_shift);
}

static bool band_fits_coders(const band_region *region, diagnosis *why) {
    const component_coding *coding = &region->tile->headers.coding.components[region->component];
    uint16_t step;
    band_step(coding->steps, region->resolution, region->orientation, &step);
    return band_planes(coding, step) <= MAX_MAGNITUDE_PLANES ||
           fail(why, GPUJ2K_E_UNSUPPORTED,
                "a band has %u bit-planes; the limit for transcoding is %d",
                band_planes(coding, step), MAX_MAGNITUDE_PLANES);
}

void pending_add(pending_blocks *pending, const band_region *region, const coded_band *band) {
    queue *q = pending->q;
    diagnosis *why = &pending->file->why;
    if (!pending->fault)
        pending->fault = queue_take_cleared(q, sizeof *pending->fault);
    const plane_rows rows = {queue_take(q, rect_area(region->area) * sizeof(int32_t)), region->area,
                             ELEMENT_INT32};
    block_list list = {.capacity = (uint32_t)rect_area(band_region_blocks(region))};
    list.blocks = queue_take_host(q, list.capacity * sizeof(decode_block));
    if (queue_failed(q) || !band_fits_coders(region, why))
        return;
    list_band_blocks(&list, region, &rows, &(block_options){MAX_LAYERS, pending->fault, true}, why);
    if (!failed(why))
        fetch_codewords(q, &list, pending->source, &pending->joins, why);
    block_list_free_ranges(&list);
    for (uint32_t i = 0; i < list.capacity; i++) {
        const bool was_ht = i >= list.mq_count;
        if (list.blocks[i].shape.passes &&
            !(list_push(&pending->blocks[was_ht], list.blocks[i]) &&
              list_push(&pending->places[was_ht], place_of(&list.blocks[i], region, &rows, band))))
            queue_fail_memory(q);
    }
    pending->samples += rect_area(region->area);
}

static void decode_indices(pending_blocks *pending, block_run *run) {
    queue *q = pending->q;
    const decode_stages *stages = decode_stages_of(q);
    stages->copy(q, pending->joins.items, pending->joins.count);
    for (uint32_t was_ht = 0; was_ht < 2; was_ht++) {
        const decode_block *blocks = pending->blocks[was_ht].items;
        if (pending->blocks[was_ht].count)
            (was_ht ? stages->decode_ht : stages->decode_mq)(q, blocks,
                                                             pending->blocks[was_ht].count);
        for (size_t i = 0; i < pending->blocks[was_ht].count; i++) {
            run->blocks[run->count] = (encode_block){
                .source = blocks[i].target, .pitch = blocks[i].pitch, .shape = blocks[i].shape};
            run->blocks[run->count].shape.style &= GPUJ2K_CAUSAL;
            run->origins[run->count++] = (block_origin){.place = pending->places[was_ht].items[i]};
        }
    }
}

/* The last cleanup's plane and the passes after it stay as they were, which keeps every sample's
 * bits and its midpoint. An HT set begins at that plane, and MQ passes at the top one. */
static void keep_last_passes(encode_block *block, const block_survey *survey, bool is_ht) {
    block_shape *shape = &block->shape;
    const uint32_t triples = (shape->passes - 1U) / 3, top = survey_top(survey);
    const uint32_t plane = shape->first_plane - triples, last_passes = shape->passes - 3 * triples;
    shape->passes = 0;
    if (top <= plane)
        return;
    shape->first_plane = (uint8_t)(is_ht ? plane : top - 1);
    shape->passes = (uint8_t)(3 * (shape->first_plane - plane) + last_passes);
    block->cost = coding_cost(survey, top, plane);
}

/* A Part 1 block that stays one, in the same style, keeps its very bytes. Coded again, a block that
 * was cut to size could come out a byte longer, and the file could pass a cap that it had met. */
static bool keeps_codeword(const pending_blocks *pending, const decode_block *block) {
    return !pending->is_ht && !(block->shape.style & ~(uint32_t)GPUJ2K_CAUSAL) &&
           block->length < LENGTH_OVERFLOW;
}

/* Enters those blocks in the group. The run begins with the pending Part 1 blocks. */
static bool record_kept_blocks(const pending_blocks *pending, block_run *run) {
    const size_t count = pending->blocks[0].count;
    coding_point *points = queue_take_host(pending->q, count * sizeof *points);
    for (size_t i = 0; points && i < count; i++) {
        const decode_block *block = &pending->blocks[0].items[i];
        if (!keeps_codeword(pending, block))
            continue;
        coded_block *entry = &pending->file->group.blocks[run->origins[i].place];
        points[i] = (coding_point){.length = (uint16_t)block->length};
        entry->data = block->data;
        entry->points = &points[i];
        entry->passes = block->shape.passes;
        entry->first_point = (uint8_t)(entry->passes - 1);
        entry->zero_planes =
            (uint8_t)(block->shape.magnitude_planes - 1 - block->shape.first_plane);
        run->coded_count++;
    }
    return !queue_failed(pending->q);
}

static void code_again(pending_blocks *pending, block_run *run) {
    queue *q = pending->q;
    decode_indices(pending, run);
    const uint32_t *fault = queue_fetch(q, pending->fault, sizeof *fault);
    if (!survey_runs(q, run, 1))
        return;
    if (*fault) {
        record_error(&pending->file->why, GPUJ2K_E_CORRUPT, "a code-block's data is damaged");
        return;
    }
    for (uint32_t i = 0; i < run->count; i++)
        if (i < pending->blocks[0].count && keeps_codeword(pending, &pending->blocks[0].items[i]))
            run->blocks[i].shape.passes = 0;
        else
            keep_last_passes(&run->blocks[i], &run->surveys[i], pending->is_ht);
    code_runs(q, run, 1);
    if (!queue_wait(q))
        return;
    record_run(run);
    if (run->has_overflow)
        record_error(&pending->file->why, GPUJ2K_E_UNSUPPORTED,
                     "a code-block is too long for the other block coder");
    else if (record_kept_blocks(pending, run) &&
             retain_points(run, pending->is_ht, pending->retained))
        retain_data(q, run, pending->retained);
}

void pending_flush(pending_blocks *pending) {
    block_run run = {
        .file = pending->file, .is_ht = pending->is_ht, .wants_survey = true, .wants_coding = true};
    const uint32_t count = (uint32_t)(pending->blocks[0].count + pending->blocks[1].count);
    if (count && !failed(&pending->file->why) && run_reserve(pending->q, &run, count))
        code_again(pending, &run);
    queue_next_strip(pending->q, false);
    for (uint32_t was_ht = 0; was_ht < 2; was_ht++)
        pending->blocks[was_ht].count = pending->places[was_ht].count = 0;
    pending->samples = pending->joins.count = 0;
    pending->fault = NULL;
}

void pending_free(pending_blocks *pending) {
    for (uint32_t was_ht = 0; was_ht < 2; was_ht++) {
        list_free(&pending->blocks[was_ht]);
        list_free(&pending->places[was_ht]);
    }
    list_free(&pending->joins);
}
