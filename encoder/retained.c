#include "encoder/retained.h"

#include "encoder/delivery.h"

static const size_t no_piece = SIZE_MAX;

void retained_init(retained_blocks *kept, memory_budget *budget, uint64_t data_limit) {
    const arena memory = {.supplier = &pages_supplier, .budget = budget};
    *kept = (retained_blocks){.points = memory, .data = memory, .data_limit = data_limit};
}

void retained_restart(retained_blocks *kept, bool wants_data) {
    arena_reset(&kept->points);
    arena_reset(&kept->data);
    kept->has_data = wants_data;
}

void retained_add(queue *q, retained_blocks *kept, const block_run *run, bool keeps_all_points) {
    if (!retain_points(run, keeps_all_points, &kept->points))
        return;
    const gpuj2k_sink *sink = run->file->sink;
    const bool asks_only_for_size = sink->data && !sink->capacity;
    kept->has_data &=
        !asks_only_for_size && kept->data.held + run_data_size(run) <= kept->data_limit;
    if (kept->has_data)
        retain_data(q, run, &kept->data);
    else
        arena_release(&kept->data);
}

void retained_index_pieces(retained_blocks *kept, output_file *file) {
    const file_piece *pieces = file->layout.pieces.items;
    const size_t count = file->layout.pieces.count, blocks = file->group.block_count;
    kept->first_piece = arena_take(&kept->points, (blocks + count) * sizeof(size_t), &file->why);
    if (!kept->first_piece)
        return;
    kept->next_piece = kept->first_piece + blocks;
    for (size_t i = 0; i < blocks; i++)
        kept->first_piece[i] = no_piece;
    for (size_t i = 0; i < count; i++)
        if (pieces[i].block != HEADER_PIECE) {
            kept->next_piece[i] = kept->first_piece[pieces[i].block];
            kept->first_piece[pieces[i].block] = i;
        }
}

static int compare_offsets(const void *first, const void *second) {
    const uint64_t a = ((const file_piece *)first)->offset,
                   b = ((const file_piece *)second)->offset;
    return (a > b) - (a < b);
}

bool find_recoded(const block_run *run, uint32_t index) {
    const encode_block *block = &run->blocks[index];
    coded_block *entry = &run->file->group.blocks[run->origins[index].place];
    entry->data = block->output;
    return block->shape.passes == entry->passes &&
           (!entry->passes ||
            run->fetched_points[block->points - run->points + entry->passes - 1].length ==
                coded_length(entry, entry->passes));
}

void deliver_found(queue *q, const retained_blocks *kept, const block_run *run) {
    output_file *file = run->file;
    LIST_OF(file_piece) pieces = {0};
    for (uint32_t i = 0; i < run->count && !failed(&file->why); i++) {
        for (size_t at = kept->first_piece[run->origins[i].place]; at != no_piece;
             at = kept->next_piece[at])
            if (!list_push(&pieces, file->layout.pieces.items[at]))
                (void)fail_memory(&file->why);
    }
    if (pieces.count && !failed(&file->why)) {
        qsort(pieces.items, pieces.count, sizeof(file_piece), compare_offsets);
        delivery blocks = {
            .file = file, .sink = file->sink, .pieces = pieces.items, .count = pieces.count};
        deliver(q, &blocks, 1);
    }
    list_free(&pieces);
}

void deliver_recoded(queue *q, const retained_blocks *kept, const block_run *run) {
    for (uint32_t i = 0; i < run->count; i++)
        if (!find_recoded(run, i))
            record_error(&run->file->why, GPUJ2K_E_IO, "the pixels changed between two readings");
    deliver_found(q, kept, run);
}

void deliver_rest(queue *q, const retained_blocks *kept, output_file *file) {
    file_piece *pieces = file->layout.pieces.items;
    size_t count = 0;
    for (size_t i = 0; i < file->layout.pieces.count; i++)
        if (kept->has_data || pieces[i].block == HEADER_PIECE)
            pieces[count++] = pieces[i];
    deliver_retained(q, file, pieces, count);
}

void retained_free(retained_blocks *kept) {
    arena_release(&kept->points);
    arena_release(&kept->data);
}
