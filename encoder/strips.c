#include "encoder/strips.h"

#include "device/strips.h"
#include "encoder/delivery.h"
#include "encoder/round.h"
#include "model/passes.h"

enum {
    /* Wavelet margins hold the two finest levels back by fewer rows than the surplus. */
    STRIP_PERIOD = 256,
    STRIP_SURPLUS = 16,
    MOST_RETAINED_ON_CPU = 160 << 20,
    LARGEST_TILE_ROW_ALONE = 128 << 20
};

static const size_t no_piece = SIZE_MAX;

typedef struct sweeper {
    chunk *work;
    encoding *owner;
    strip_rule rule;
    uint32_t y0, y1; /* of the open group */
    arena points, data;
    uint64_t data_limit;
    bool retains_data;
    size_t *first_piece, *next_piece; /* each block's pieces of the layout, as a chain */
} sweeper;

typedef void strip_handler(sweeper *s, encode_part *part);

static bool is_going(const sweeper *s) {
    return !failed(&s->owner->file.why) && !queue_failed(s->work->q);
}

static void sweep(sweeper *s, strip_handler *handle) {
    queue *q = s->work->q;
    const image_size *size = &s->owner->job->plan.file.size;
    carried_rows **carries = NULL;
    for (uint32_t y = s->y0; y < s->y1 && is_going(s);) {
        block_run run;
        encode_part part = {s->owner, y, min_u32(strip_end(&s->rule, y), s->y1), .run = &run};
        const bool ends_tiles = strip_ends_tiles(&s->rule, part.y1);
        if (!carries && !ends_tiles)
            carries = queue_take_lasting_host(q, (uint64_t)size->tiles_across *
                                                     size->component_count * sizeof(void *));
        part.carries = carries;
        transform_parts(s->work, &part, 1);
        if (survey_runs(q, &run, 1) && is_going(s))
            handle(s, &part);
        queue_next_strip(q, !ends_tiles);
        carries = ends_tiles ? NULL : carries;
        y = part.y1;
    }
}

static void add_to_forecast(sweeper *s, encode_part *part) {
    depth_add_surveys(&s->owner->depth, &s->owner->job->plan, part->run);
}

static bool code_strip(sweeper *s, encode_part *part) {
    depth_apply(&s->owner->depth, &s->owner->job->plan, part->run);
    code_parts(s->work->q, part, 1);
    return queue_wait(s->work->q) && part_is_sound(part);
}

static void code_and_retain(sweeper *s, encode_part *part) {
    const recipe *plan = &s->owner->job->plan;
    if (!code_strip(s, part))
        return;
    record_run(part->run);
    const bool needs_all_points =
        plan->goal.needs_slopes ||
        style_has_segments(plan->file.coding.components[0].style->block_style);
    if (!part_is_sound(part) || !retain_points(part->run, needs_all_points, &s->points))
        return;
    s->retains_data &= s->owner->job->state.reads_rows_once ||
                       s->data.held + run_data_size(part->run) <= s->data_limit;
    if (s->retains_data)
        retain_data(s->work->q, part->run, &s->data);
    else
        arena_release(&s->data);
}

static int compare_offsets(const void *first, const void *second) {
    const uint64_t a = ((const file_piece *)first)->offset,
                   b = ((const file_piece *)second)->offset;
    return (a > b) - (a < b);
}

static bool is_as_before(const block_run *run, const encode_block *block,
                         const coded_block *entry) {
    return block->shape.passes == entry->passes &&
           (!entry->passes ||
            run->fetched_points[block->points - run->points + entry->passes - 1].length ==
                coded_length(entry, entry->passes));
}

static void code_and_deliver(sweeper *s, encode_part *part) {
    output_file *file = &s->owner->file;
    const block_run *run = part->run;
    if (!code_strip(s, part))
        return;
    LIST_OF(file_piece) pieces = {0};
    for (uint32_t i = 0; i < run->count && !failed(&file->why); i++) {
        coded_block *entry = &file->group.blocks[run->origins[i].place];
        if (!is_as_before(run, &run->blocks[i], entry))
            record_error(&file->why, GPUJ2K_E_IO, "the pixels changed between two readings");
        entry->data = run->blocks[i].output;
        for (size_t at = s->first_piece[run->origins[i].place]; at != no_piece;
             at = s->next_piece[at])
            if (!list_push(&pieces, file->layout.pieces.items[at]))
                (void)fail_memory(&file->why);
    }
    if (pieces.count && !failed(&file->why)) {
        qsort(pieces.items, pieces.count, sizeof(file_piece), compare_offsets);
        deliver(
            s->work->q,
            &(delivery){
                .file = file, .sink = file->sink, .pieces = pieces.items, .count = pieces.count},
            1);
    }
    list_free(&pieces);
}

static void deliver_by_coding_again(sweeper *s) {
    output_file *file = &s->owner->file;
    file_piece *pieces = file->layout.pieces.items;
    const size_t count = file->layout.pieces.count, blocks = file->group.block_count;
    s->first_piece = arena_take(&s->points, (blocks + count) * sizeof(size_t), &file->why);
    if (!s->first_piece)
        return;
    s->next_piece = s->first_piece + blocks;
    for (size_t i = 0; i < blocks; i++)
        s->first_piece[i] = no_piece;
    for (size_t i = 0; i < count; i++)
        if (pieces[i].block != HEADER_PIECE) {
            s->next_piece[i] = s->first_piece[pieces[i].block];
            s->first_piece[pieces[i].block] = i;
        }
    sweep(s, code_and_deliver);
    size_t headers = 0;
    for (size_t i = 0; i < count; i++)
        if (pieces[i].block == HEADER_PIECE)
            pieces[headers++] = pieces[i];
    deliver_retained(s->work->q, file, pieces, headers);
}

static void encode_group_in_strips(sweeper *s) {
    output_file *file = &s->owner->file;
    if (depth_needs_forecast(&s->owner->job->plan)) {
        sweep(s, add_to_forecast);
        depth_choose(&s->owner->depth, &s->owner->job->plan);
    }
    do {
        arena_reset(&s->points);
        arena_reset(&s->data);
        s->retains_data = !s->owner->depth.is_measuring;
        sweep(s, code_and_retain);
    } while (is_going(s) && assign_or_correct(s->owner));
    if (!is_going(s) || !output_lay_out(file))
        return;
    if (s->retains_data)
        deliver_retained(s->work->q, file, file->layout.pieces.items, file->layout.pieces.count);
    else
        deliver_by_coding_again(s);
}

static bool open_rows(sweeper *s, uint32_t y0, uint32_t y1) {
    const image_size *size = &s->owner->job->plan.file.size;
    const uint32_t top = (y0 - size->tile_y0) / size->tile_height;
    const uint32_t bottom = (y1 - 1 - size->tile_y0) / size->tile_height;
    s->y0 = y0;
    s->y1 = y1;
    return output_open_group(&s->owner->file, NULL, top * size->tiles_across,
                             (bottom - top + 1) * size->tiles_across,
                             s->owner->job->max_work_items);
}

/* With no target to share, each row of tiles is written as soon as it is coded. */
static void encode_row_by_row(sweeper *s) {
    s->data_limit = UINT64_MAX;
    for (uint32_t y = s->owner->job->plan.file.size.area.y0; y < s->rule.end && is_going(s);
         y = s->y1) {
        uint32_t end = strip_end(&s->rule, y);
        const bool is_one_strip = strip_ends_tiles(&s->rule, end);
        while (!strip_ends_tiles(&s->rule, end))
            end = strip_end(&s->rule, end);
        if (!open_rows(s, y, end))
            return;
        if (is_one_strip)
            encode_round(s->work, &(encode_part){.owner = s->owner, .y0 = y, .y1 = end}, 1,
                         end == s->rule.end);
        else
            encode_group_in_strips(s);
        queue_next_strip(s->work->q, false);
    }
}

static uint32_t deepest_component(const image_size *size) {
    uint32_t bits = 0;
    for (uint32_t c = 0; c < size->component_count; c++)
        bits = max_u32(bits, size->components[c].bits);
    return bits;
}

void encode_in_strips(chunk *work, encoding *owner) {
    const recipe *plan = &owner->job->plan;
    const image_size *size = &plan->file.size;
    const uint32_t height = rect_height(size->area);
    const arena memory = {.supplier = &pages_supplier, .budget = work->host_budget};
    sweeper s = {
        work,
        owner,
        {size->tile_y0, size->tile_height, size->area.y1,
         strip_rows(work, plan->samples, height, STRIP_PERIOD), STRIP_PERIOD, STRIP_SURPLUS},
        .points = memory,
        .data = memory,
        .data_limit = min_u64(work->host_budget->limit / 4,
                              work->q->shares_host_memory ? MOST_RETAINED_ON_CPU : UINT64_MAX)};
    const uint64_t row_bytes =
        (plan->samples / height + 1) * ceil_divide(deepest_component(size), 8);
    const uint64_t tile_row_bytes = checked_multiply(row_bytes, min_u32(size->tile_height, height));
    if (size->tiles_down > 1 && !plan->goal.has_targets &&
        tile_row_bytes <= min_u64(LARGEST_TILE_ROW_ALONE, s.data_limit))
        encode_row_by_row(&s);
    else if (open_rows(&s, size->area.y0, size->area.y1))
        encode_group_in_strips(&s);
    arena_release(&s.points);
    arena_release(&s.data);
}
