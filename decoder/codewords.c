/* A tile has thousands of small codewords, and a transfer for each would cost more than decoding
 * them. So the ranges that the blocks want are merged into a few *runs* of the file, sorted by
 * offset, and each run is uploaded or read whole. A block whose codeword is one range then
 * points into its run. One with several ranges gets room in a buffer of joined codewords, which
 * the copy stage fills.
 *
 * There is no need to look for runs if all of a tile is wanted from a file in memory, whose packets
 * are then one run, or on the CPU, which reads such a file where it lies. */
#include "decoder/codewords.h"

/* A small gap is cheaper to bring along than to leave out. After a long run a wider one is too: it
 * is most likely the header of the next large packet, and a second transfer would idle the bus. */
enum { SMALL_GAP = 2 << 10, LARGEST_GAP = 64 << 10, RUN_BYTES_PER_GAP_BYTE = 64 };

typedef LIST_OF(byte_run) run_list;

static int compare_runs(const void *first, const void *second) {
    const uint64_t a = ((const byte_run *)first)->range.start;
    const uint64_t b = ((const byte_run *)second)->range.start;
    return (a > b) - (a < b);
}

static bool extend_run(byte_run *run, byte_range range) {
    const uint64_t share = (run->range.end - run->range.start) / RUN_BYTES_PER_GAP_BYTE;
    const uint64_t gap = min_u64(max_u64(share, SMALL_GAP), LARGEST_GAP);
    if (range.start < run->range.start || range.start > run->range.end + gap)
        return false;
    run->range.end = max_u64(run->range.end, range.end);
    return true;
}

static bool find_runs(const block_list *list, run_list *runs) {
    for (size_t i = 0; i < list->ranges.count; i++) {
        const wanted_range *wanted = &list->ranges.items[i];
        const byte_range range = {wanted->offset, wanted->offset + wanted->length};
        if (!(runs->count && extend_run(&runs->items[runs->count - 1], range)) &&
            !list_push(runs, (byte_run){range, NULL}))
            return false;
    }
    if (runs->count < 2)
        return true;
    qsort(runs->items, runs->count, sizeof(byte_run), compare_runs);
    size_t last = 0;
    for (size_t i = 1; i < runs->count; i++)
        if (!extend_run(&runs->items[last], runs->items[i].range))
            runs->items[++last] = runs->items[i];
    runs->count = last + 1;
    return true;
}

static bool bring_run(queue *q, byte_run *run, const gpuj2k_source *source, diagnosis *why) {
    const uint64_t size = run->range.end - run->range.start;
    if (source->data) {
        run->data = queue_publish(q, (const uint8_t *)source->data + run->range.start, size);
        return run->data != NULL;
    }
    void *visible_at;
    void *staged = queue_stage(q, size, &visible_at);
    run->data = visible_at;
    return staged && source_read(source, run->range.start, staged, size, why);
}

static const uint8_t *find_bytes(const run_list *runs, uint64_t offset) {
    size_t low = 0, high = runs->count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(runs->items[middle].range.start <= offset ? &low : &high) = middle;
    }
    return runs->items[low].data + (offset - runs->items[low].range.start);
}

static uint8_t *take_joined(queue *q, const block_list *list) {
    uint64_t size = 0;
    for (size_t i = 0; i < list->ranges.count; i++) {
        const wanted_range *range = &list->ranges.items[i];
        size += range->length == list->blocks[range->block].length ? 0 : range->length;
    }
    return size ? queue_take_padded(q, size) : NULL;
}

static void point_at_runs(queue *q, block_list *list, const run_list *runs, copy_list *joins) {
    uint8_t *joined = take_joined(q, list);
    for (size_t i = 0; i < list->ranges.count; i++) {
        const wanted_range *range = &list->ranges.items[i];
        decode_block *block = &list->blocks[range->block];
        const uint8_t *bytes = find_bytes(runs, range->offset);
        if (range->length == block->length) {
            block->data = bytes;
        } else if (joined) {
            block->data = block->data ? block->data : joined;
            if (!copy_list_add(joins, joined, bytes, range->length))
                queue_fail_memory(q);
            joined += range->length;
        }
    }
}

static void point_at_segment_lengths(queue *q, block_list *list) {
    if (!list->segmented.count)
        return;
    const size_t size = list->segment_lengths.count * sizeof(uint32_t);
    void *visible_at;
    void *staged = queue_stage(q, size, &visible_at);
    if (!staged)
        return;
    memcpy(staged, list->segment_lengths.items, size);
    for (size_t i = 0; i < list->segmented.count; i++)
        list->blocks[list->segmented.items[i].block].segment_lengths =
            (const uint32_t *)visible_at + list->segmented.items[i].first_length;
}

/* An MQ block may have passes and no bytes. Its data must still be a place to read around. */
static void point_at_nothing(queue *q, block_list *list) {
    void *nothing = NULL;
    for (uint32_t i = 0; !list->packets.data && i < list->mq_count; i++)
        if (list->blocks[i].shape.passes && !list->blocks[i].length) {
            if (!nothing)
                (void)queue_stage(q, 0, &nothing);
            list->blocks[i].data = nothing;
        }
}

void fetch_packets(queue *q, block_list *list, const tile_reader *tile, bool is_wanted_whole) {
    const gpuj2k_source *source = tile->reader.source;
    const size_t parts = tile->headers.bodies.count;
    if (!source->data || !parts)
        return;
    if (q->shares_host_memory) {
        list->packets = (byte_run){{0, source->size}, source->data};
        return;
    }
    byte_run run = {tile->headers.bodies.items[0], NULL};
    for (size_t i = 1; is_wanted_whole && i < parts; i++)
        is_wanted_whole = extend_run(&run, tile->headers.bodies.items[i]);
    if (is_wanted_whole && bring_run(q, &run, source, NULL))
        list->packets = run;
}

void fetch_codewords(queue *q, block_list *list, const gpuj2k_source *source, copy_list *joins,
                     diagnosis *why) {
    run_list runs = {0};
    bool has_runs = list->packets.data ? list_push(&runs, list->packets) : find_runs(list, &runs);
    if (!has_runs)
        (void)fail_memory(why);
    for (size_t i = 0; has_runs && !list->packets.data && i < runs.count; i++)
        has_runs = bring_run(q, &runs.items[i], source, why);
    if (has_runs && runs.count)
        point_at_runs(q, list, &runs, joins);
    point_at_segment_lengths(q, list);
    point_at_nothing(q, list);
    list_free(&runs);
}
