#include "transcoder/blocks.h"

#include "decoder/codewords.h"
#include "decoder/stages.h"
#include "device/gather.h"
#include "encoder/rate/pass_budget.h"
#include "encoder/retained.h"

enum { MOST_NARROW_PLANES = 15, ROWS_ALIGNMENT = 64 };

/* False if the walk is over or no samples are left. The rows may pass those by a row of blocks. */
static bool next_rows(band_walk *walk, uint64_t *samples_left, band_region *rows) {
    while (!walk->is_over && rect_is_empty(walk->rest.area))
        walk->is_over = !next_band_of_tile(walk->tile, &walk->rest);
    if (walk->is_over || !*samples_left)
        return false;
    *rows = walk->rest;
    rect *area = &rows->area;
    const uint64_t wanted = min_u64(*samples_left / rect_width(*area), rect_height(*area));
    area->y1 = (uint32_t)min_u64(
        round_up(area->y0 + wanted + 1, 1U << band_grid(rows)->block_y_shift), area->y1);
    walk->rest.area.y0 = area->y1;
    *samples_left -= min_u64(*samples_left, rect_area(*area));
    return true;
}

/* How the indices are held. They have no memory yet. */
static plane_rows indices_of(const band_region *rows, diagnosis *why) {
    const component_coding *coding = &rows->tile->headers.coding.components[rows->component];
    const uint32_t planes = band_planes(coding, band_region_step(rows, why));
    if (planes > MAX_MAGNITUDE_PLANES)
        record_error(why, GPUJ2K_E_UNSUPPORTED,
                     "a band has %u bit-planes; the limit for transcoding is %d", planes,
                     MAX_MAGNITUDE_PLANES);
    return (plane_rows){NULL, rows->area,
                        planes <= MOST_NARROW_PLANES ? ELEMENT_INT16 : ELEMENT_INT32};
}

static uint64_t room_for(const plane_rows *indices) {
    return round_up(rows_bytes(indices, rect_height(indices->area)), ROWS_ALIGNMENT);
}

typedef struct { /* what a strip takes of one tile */
    block_list list;
    uint32_t *places; /* beside the list's blocks */
    uint8_t *memory;  /* for the indices of the next rows */
} tile_share;

static bool reserve_share(queue *q, tile_share *share, block_strip *strip, band_walk walk) {
    diagnosis *why = &strip->run->file->why;
    uint64_t samples_left = strip->samples_left, bytes = 0;
    const bool starts_tile = walk.rest.tile != walk.tile;
    for (band_region rows; next_rows(&walk, &samples_left, &rows);) {
        const plane_rows indices = indices_of(&rows, why);
        bytes += room_for(&indices);
        share->list.capacity += (uint32_t)rect_area(band_region_blocks(&rows));
    }
    if (failed(why))
        return false;
    const uint32_t capacity = share->list.capacity;
    share->memory = queue_take(q, bytes);
    strip->indices = (spare_memory){share->memory, bytes};
    share->list.blocks = queue_take_host(q, capacity * (sizeof(decode_block) + sizeof(uint32_t)));
    if (!share->memory || !share->list.blocks)
        return false;
    share->places = (uint32_t *)(share->list.blocks + capacity);
    fetch_packets(q, &share->list, walk.tile, starts_tile && walk.is_over);
    return share->list.packets.data || list_reserve(&share->list.ranges, capacity) ||
           fail_memory(why);
}

static uint32_t place_of(const decode_block *block, const band_region *rows,
                         const plane_rows *indices, const coded_band *band) {
    const uint64_t element =
        (uint64_t)((uint8_t *)block->target - indices->data) / element_size(indices->element);
    const uint32_t x = rows->area.x0 + (uint32_t)(element % block->pitch);
    const uint32_t y = rows->area.y0 + (uint32_t)(element / block->pitch);
    return block_at(band, x >> band_grid(rows)->block_x_shift, y >> band_grid(rows)->block_y_shift);
}

static void list_rows(tile_share *share, const block_strip *strip, const band_region *rows,
                      const coded_tile *tile) {
    diagnosis *why = &strip->run->file->why;
    block_list *list = &share->list;
    plane_rows indices = indices_of(rows, why);
    indices.data = share->memory;
    share->memory += room_for(&indices);
    const uint32_t first_mq = list->mq_count, end_ht = list->capacity - list->ht_count;
    list_band_blocks(list, rows, &indices, &(block_options){MAX_LAYERS, strip->fault, true}, why);
    const coded_band *band =
        &tile->bands[rows->component][band_index(rows->resolution, rows->orientation)];
    if (strip->layers && !failed(why))
        kept_layers_add_rows(strip->layers, rows, band);
    for (uint32_t i = first_mq; i < list->mq_count; i++)
        share->places[i] = place_of(&list->blocks[i], rows, &indices, band);
    for (uint32_t i = list->capacity - list->ht_count; i < end_ht; i++)
        share->places[i] = place_of(&list->blocks[i], rows, &indices, band);
}

static bool add_blocks(block_strip *strip, bool was_ht, const tile_share *share, uint32_t first,
                       uint32_t count) {
    bool has_room = !count || (list_reserve(&strip->blocks[was_ht], count) &&
                               list_reserve(&strip->places[was_ht], count));
    for (uint32_t i = first; has_room && i < first + count; i++)
        if (share->list.blocks[i].shape.passes)
            has_room = list_push(&strip->blocks[was_ht], share->list.blocks[i]) &&
                       list_push(&strip->places[was_ht], share->places[i]);
    return has_room;
}

void strip_add_rows(queue *q, block_strip *strip, band_walk *walk, const coded_tile *tile) {
    diagnosis *why = &strip->run->file->why;
    tile_share share = {0};
    block_list *list = &share.list;
    if (!reserve_share(q, &share, strip, *walk))
        return;
    for (band_region rows; !failed(why) && next_rows(walk, &strip->samples_left, &rows);)
        list_rows(&share, strip, &rows, tile);
    if (!failed(why))
        fetch_codewords(q, list, strip->source, &strip->joins, why);
    block_list_free_ranges(list);
    if (!add_blocks(strip, false, &share, 0, list->mq_count) ||
        !add_blocks(strip, true, &share, list->mq_count, list->ht_count))
        queue_fail_memory(q);
}

/* The last cleanup's plane and the passes after it stay as they were, which keeps every sample's
 * bits and its midpoint. That is an HT set. MQ passes begin further up: see start_at_top. */
static encode_block last_set_of(const decode_block *block, uint8_t kept_styles) {
    encode_block set = {.source = block->target, .pitch = block->pitch, .shape = block->shape};
    const uint32_t triples = (block->shape.passes - 1U) / 3;
    set.shape.first_plane = (uint8_t)(block->shape.first_plane - triples);
    set.shape.passes = (uint8_t)(block->shape.passes - 3 * triples);
    set.shape.style &= kept_styles;
    return set;
}

/* The new HT blocks' room is taken early, so that the Part 1 decoder can work in it. */
static void take_output(queue *q, block_strip *strip) {
    block_run *run = strip->run;
    for (uint32_t i = 0; i < run->count; i++)
        run->output_room += ht_capacity(&run->blocks[i].shape);
    run->output = queue_take(q, run->output_room);
    strip->spare = (spare_memory){run->output, run->output_room};
}

/* The run has the MQ blocks first. A file that has failed does none of its work. */
void strip_start_run(queue *q, block_strip *strip) {
    block_run *run = strip->run;
    *run = (block_run){
        .file = run->file, .is_ht = run->is_ht, .wants_survey = !run->is_ht, .wants_coding = true};
    if (failed(&run->file->why) ||
        !run_reserve(q, run, (uint32_t)(strip->blocks[0].count + strip->blocks[1].count))) {
        strip_clear(strip);
        return;
    }
    for (uint32_t was_ht = 0; was_ht < 2; was_ht++)
        for (size_t i = 0; i < strip->blocks[was_ht].count; i++) {
            const uint32_t place = strip->places[was_ht].items[i];
            encode_block *block = &run->blocks[run->count];
            *block = last_set_of(&strip->blocks[was_ht].items[i], strip->kept_styles);
            if (strip->layers && run->is_ht)
                kept_layers_add_sets(strip->layers, place, &block->shape);
            run->origins[run->count++] = (block_origin){.place = place};
        }
    if (run->is_ht)
        take_output(q, strip);
}

/* A Part 1 block that stays one, in the same style, keeps its very bytes. Coded again, a block that
 * was cut to size could come out a byte longer, and the file could pass a cap that it had met.
 * Layers need the length of every pass, which only coding gives. */
static bool keeps_codeword(const block_strip *strip, size_t index) {
    if (strip->run->is_ht || strip->layers || index >= strip->blocks[0].count)
        return false;
    const decode_block *block = &strip->blocks[0].items[index];
    return !(block->shape.style & ~(uint32_t)strip->kept_styles) && block->length < LENGTH_OVERFLOW;
}

static void start_at_top(encode_block *block, const block_survey *survey) {
    block_shape *shape = &block->shape;
    const uint32_t top = survey_top(survey), plane = shape->first_plane;
    if (top <= plane) {
        shape->passes = 0;
        return;
    }
    shape->first_plane = (uint8_t)(top - 1);
    shape->passes = (uint8_t)(shape->passes + 3 * (top - 1 - plane));
    block->cost = coding_cost(survey, top, plane);
}

static void set_mq_passes(const block_strip *strip) {
    const block_run *run = strip->run;
    for (uint32_t i = 0; i < run->count; i++)
        if (keeps_codeword(strip, i))
            run->blocks[i].shape.passes = 0;
        else
            start_at_top(&run->blocks[i], &run->surveys[i]);
}

static item_span joins(const void *record) {
    const block_strip *strip = record;
    return (item_span){strip->joins.items, strip->joins.count};
}

static item_span mq_blocks(const void *record) {
    const block_strip *strip = record;
    return (item_span){strip->blocks[0].items, strip->blocks[0].count};
}

static item_span spare_of(const void *record) {
    const block_strip *strip = record;
    return (item_span){&strip->spare, strip->spare.data != NULL};
}

static item_span ht_blocks(const void *record) {
    const block_strip *strip = record;
    return (item_span){strip->blocks[1].items, strip->blocks[1].count};
}

bool recode_strips(queue *q, block_strip *strips, size_t count) {
    const decode_stages *stages = decode_stages_of(q);
    RUN_GATHERED(q, stages->copy, byte_copy, RECORDS(strips, count), joins);
    const item_span mq = gather_spans(q, RECORDS(strips, count), mq_blocks, sizeof(decode_block));
    const item_span spare = gather_spans(q, RECORDS(strips, count), spare_of, sizeof(spare_memory));
    stages->decode_mq(q, mq.items, mq.count, (spare_list){spare.items, spare.count});
    RUN_GATHERED(q, stages->decode_ht, decode_block, RECORDS(strips, count), ht_blocks);
    if (!survey_runs(q, strips[0].run, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (strips[i].run->wants_survey)
            set_mq_passes(&strips[i]);
    code_runs(q, strips[0].run, count, strips[0].fault);
    return queue_wait(q);
}

static bool record_kept_blocks(queue *q, const block_strip *strip) {
    block_run *run = strip->run;
    const size_t count = strip->blocks[0].count;
    coding_point *points = queue_take_host(q, count * sizeof *points);
    for (size_t i = 0; points && i < count; i++) {
        if (!keeps_codeword(strip, i))
            continue;
        const decode_block *block = &strip->blocks[0].items[i];
        coded_block *entry = &run->file->group.blocks[run->origins[i].place];
        points[i] = (coding_point){.length = (uint16_t)block->length};
        entry->data = block->data;
        entry->points = &points[i];
        entry->passes = block->shape.passes;
        entry->first_point = (uint8_t)(entry->passes - 1);
        entry->zero_planes =
            (uint8_t)(block->shape.magnitude_planes - 1 - block->shape.first_plane);
        run->coded_count++;
    }
    return points != NULL;
}

bool strip_record(queue *q, const block_strip *strip) {
    block_run *run = strip->run;
    diagnosis *why = &run->file->why;
    if (*run->fetched_fault)
        return fail(why, GPUJ2K_E_CORRUPT, "a code-block's data is damaged");
    record_run(run);
    if (run->has_overflow)
        return fail(why, GPUJ2K_E_UNSUPPORTED,
                    "a code-block is too long for the other block coder");
    return run->is_ht || record_kept_blocks(q, strip);
}

bool strip_find_again(const block_strip *strip) {
    const block_run *run = strip->run;
    bool is_same = !*run->fetched_fault;
    for (uint32_t i = 0; is_same && i < run->count; i++) {
        if (!keeps_codeword(strip, i)) {
            is_same = find_recoded(run, i);
            continue;
        }
        const decode_block *block = &strip->blocks[0].items[i];
        coded_block *entry = &run->file->group.blocks[run->origins[i].place];
        entry->data = block->data;
        is_same = block->shape.passes == entry->passes &&
                  block->length == coded_length(entry, entry->passes);
    }
    return is_same || fail(&run->file->why, GPUJ2K_E_IO, "the file changed between two readings");
}

void strip_clear(block_strip *strip) {
    for (uint32_t was_ht = 0; was_ht < 2; was_ht++) {
        list_free(&strip->blocks[was_ht]);
        list_free(&strip->places[was_ht]);
    }
    list_free(&strip->joins);
    strip->spare = strip->indices = (spare_memory){0};
}
