#include "encoder/file/output.h"

#include <inttypes.h>

#include "base/sized.h"

bool sink_read(gpuj2k_sink *sink, const gpuj2k_sink *theirs, diagnosis *why) {
    return sized_read_reserving(sink, sizeof *sink, theirs, "gpuj2k_sink", why) &&
           (sink->data || sink->write_at ||
            fail(why, GPUJ2K_E_ARGUMENT, "the sink has neither data nor write_at"));
}

bool sink_holds(const gpuj2k_sink *sink, uint64_t size, diagnosis *why) {
    return !sink->data || size <= sink->capacity ||
           fail(why, GPUJ2K_E_CAPACITY,
                "the file needs %" PRIu64 " bytes, but the sink holds %" PRIu64, size,
                sink->capacity);
}

bool sink_write(const gpuj2k_sink *sink, uint64_t offset, const uint8_t *bytes, uint64_t size,
                diagnosis *why) {
    if (sink->data)
        memcpy((uint8_t *)sink->data + offset, bytes, size);
    return sink->data || !size || !sink->write_at(sink->user, offset, bytes, size) ||
           fail(why, GPUJ2K_E_IO,
                "writing %" PRIu64 " bytes of the output at byte %" PRIu64 " failed", size, offset);
}

bool plan_keep_boxes(file_plan *plan, field_writer *boxes, arena *memory, diagnosis *why) {
    if (boxes->failed)
        (void)fail_memory(why);
    uint8_t *kept = failed(why) ? NULL : arena_take(memory, boxes->bytes.count, why);
    if (kept) {
        plan->boxes = memcpy(kept, boxes->bytes.items, boxes->bytes.count);
        plan->box_bytes = boxes->bytes.count;
    }
    list_free(&boxes->bytes);
    return kept != NULL;
}

/* COM holds at least a byte (T.800 table A.43), so an empty comment is left out. */
static bool keep_comment(file_plan *plan, kept_segment *kept, const gpuj2k_comment *comment,
                         arena *memory, diagnosis *why) {
    enum { KIND_BYTES = 2, LONGEST_COMMENT = LONGEST_SEGMENT_FIELDS - KIND_BYTES };
    if (!comment->size)
        return true;
    if (comment->size > LONGEST_COMMENT)
        return fail(why, GPUJ2K_E_ARGUMENT, "a comment has at most %d bytes", LONGEST_COMMENT);
    if (!comment->data)
        return fail(why, GPUJ2K_E_ARGUMENT, "a comment has a size but no data");
    uint8_t *fields = arena_take(memory, KIND_BYTES + comment->size, why);
    if (!fields)
        return false;
    store_big_endian(fields, comment->is_text ? COMMENT_IS_TEXT : 0, KIND_BYTES);
    memcpy(fields + KIND_BYTES, comment->data, comment->size);
    kept[plan->comment_count++] = (kept_segment){fields, KIND_BYTES + comment->size};
    return true;
}

bool plan_keep_comments(file_plan *plan, const char *text, const gpuj2k_metadata *metadata,
                        arena *memory, diagnosis *why) {
    if (metadata->comment_count && !metadata->comments)
        return fail(why, GPUJ2K_E_ARGUMENT, "the metadata's comments are NULL");
    if (metadata->comment_count > INT32_MAX)
        return fail(why, GPUJ2K_E_ARGUMENT, "there are at most %d comments", INT32_MAX);
    kept_segment *kept = arena_take(memory, (metadata->comment_count + 1) * sizeof *kept, why);
    plan->comments = kept;
    plan->comment_count = 0;
    gpuj2k_comment comment = {.is_text = true, .data = text, .size = text ? strlen(text) : 0};
    if (!kept || !keep_comment(plan, kept, &comment, memory, why))
        return false;
    for (size_t i = 0; i < metadata->comment_count; i++)
        if (!sized_read(&comment, sizeof comment, sized_item(metadata->comments, i),
                        "gpuj2k_comment", why) ||
            !keep_comment(plan, kept, &comment, memory, why))
            return false;
    return true;
}

void output_init(output_file *file, const file_plan *plan, const gpuj2k_sink *sink,
                 memory_budget *budget) {
    *file = (output_file){
        .plan = plan, .sink = sink, .memory = {.supplier = &heap_supplier, .budget = budget}};
}

bool output_open_group(output_file *file, uint32_t first_tile, uint32_t tile_count,
                       uint64_t max_work_items) {
    const file_plan *plan = file->plan;
    arena_reset(&file->memory);
    file->max_work_items = max_work_items;
    file->layout.pieces.count = file->layout.headers.bytes.count = 0;
    return group_init(&file->group, &plan->size, &plan->coding, plan->tile_codings, first_tile,
                      tile_count, max_work_items, &file->memory, &file->why) &&
           packet_writer_init(&file->packets, &file->group, &file->memory, &file->why);
}

static uint32_t count_all_parts(output_file *file) {
    const file_plan *plan = file->plan;
    if (plan->tile_parts == GPUJ2K_PARTS_NONE)
        return tile_count(&plan->size);
    const work_allowance allowed = {file->max_work_items, file->max_work_items};
    arena memory = {.supplier = &heap_supplier};
    uint32_t total = 0, count;
    tile_partition tile;
    for (uint32_t i = 0; i < tile_count(&plan->size); i++, total += count) {
        arena_reset(&memory);
        if (!partition_init(&tile, &plan->size, planned_coding(plan, i), i, allowed, &memory,
                            &file->why) ||
            !count_tile_parts(plan, &tile, &count, &file->why))
            break;
    }
    arena_release(&memory);
    return total;
}

static uint64_t header_size(output_file *file, uint32_t part_count) {
    field_writer header = {0};
    write_file_header(&header, file->plan, NULL, part_count, 0);
    const uint64_t size = header.bytes.count;
    if (header.failed)
        (void)fail_memory(&file->why);
    list_free(&header.bytes);
    return size;
}

uint64_t output_overhead(output_file *file, uint32_t *part_count) {
    const uint32_t parts = *part_count = count_all_parts(file);
    uint64_t packets = 0;
    for (uint32_t i = 0; i < file->group.tile_count; i++)
        packets += (uint64_t)file->group.tiles[i].partition.precinct_count * file->group.layers;
    const uint64_t segments =
        parts + packets * LONGEST_PACKET_LENGTH / (LONGEST_SEGMENT_FIELDS / 2);
    return header_size(file, parts) + (uint64_t)parts * PART_HEADER_BYTES +
           (file->plan->has_packet_lengths ? segments * PLT_HEADER_BYTES : 0) + 2;
}

static bool write_tiles(output_file *file) {
    packet_writer_rewind(&file->packets);
    if (!list_reserve(&file->layout.pieces, file->group.block_count))
        return fail_memory(&file->why);
    for (uint32_t i = 0; i < file->group.tile_count; i++)
        if (!write_tile(&file->layout, &file->parts, file->plan, &file->packets,
                        &file->group.tiles[i], &file->why))
            return false;
    return true;
}

/* The header comes with the last group, whose first piece is kept free for it. */
static void finish_file(output_file *file, bool is_only_group) {
    file_layout *layout = &file->layout;
    uint64_t rest = 2;
    for (size_t i = 0; i < file->parts.count; i++)
        rest += file->parts.items[i].length;
    size_t start = layout->headers.bytes.count;
    put_u16(&layout->headers, MARKER_EOC);
    layout_add_header(layout, start);
    file->size = layout_place(layout, file->size);
    start = layout->headers.bytes.count;
    write_file_header(&layout->headers, file->plan, file->parts.items, file->parts.count, rest);
    layout_fill_header(layout, 0, start);
    if (is_only_group)
        file->size = layout_place(layout, 0);
}

static bool fits_sink(const output_file *file) {
    return !file->sink->data || file->size <= file->sink->capacity;
}

bool output_lay_out(output_file *file) {
    const uint32_t first = file->group.tiles[0].index;
    const bool is_last = first + file->group.tile_count == tile_count(&file->plan->size);
    if (is_last)
        layout_add(&file->layout, HEADER_PIECE, 0, 0);
    else if (!first)
        file->size = header_size(file, count_all_parts(file));
    if (failed(&file->why) || !write_tiles(file))
        return false;
    if (is_last)
        finish_file(file, !first);
    else
        file->size = layout_place(&file->layout, file->size);
    return (!file->layout.headers.failed || fail_memory(&file->why)) && fits_sink(file);
}

void output_rewind(output_file *file) {
    file->layout.pieces.count = file->layout.headers.bytes.count = file->parts.count = 0;
    file->size = 0;
}

void output_close(output_file *file, queue *q, job_state *job) {
    (void)sink_holds(file->sink, file->size, &file->why);
    if (!queue_failed(q)) {
        diagnosis_merge(&job->why, &file->why);
        job->bytes = failed(&job->why) && job->why.status != GPUJ2K_E_CAPACITY ? 0 : file->size;
    }
    list_free(&file->parts);
    layout_free(&file->layout);
    arena_release(&file->memory);
}
