/* Transcoding changes a file's block coder and no decoded sample. It joins the decoder's front
 * half to the encoder's back half, with no wavelet between them: packets are read, blocks are
 * decoded to quantiser indices and coded again (transcoder/blocks.h), and Tier-2 writes them as
 * one layer, or as the source's layers (transcoder/layers.h), under its headers
 * (transcoder/plan.h).
 *
 * The files of a chunk go through the stages together, and their new bytes stay in back-end memory
 * until they are delivered. A file that is too large for that comes alone. Blocks do not depend on
 * each other, so it goes band by band, in strips of some rows of blocks. Its new bytes are retained
 * on the host until a group of tiles can be laid out and written. If even one group's would take
 * over half of the host budget, as in a huge untiled file, only their lengths are retained, and a
 * second sweep codes them again straight to their places. */
#include "transcoder/pipeline.h"

#include "base/sized.h"
#include "decoder/view.h"
#include "device/strips.h"
#include "encoder/delivery.h"
#include "encoder/rate/layers.h"
#include "encoder/retained.h"
#include "transcoder/blocks.h"
#include "transcoder/plan.h"

/* These bound memory, and change no byte. */
enum {
    LARGEST_GROUP_BYTES = 128 << 20, /* of the source */
    /* Every HT set from a block's first to its last is retained, whether it is sent or not. Those
     * of 16 planes are together about this many times as long as the last. */
    GROWTH_BY_SETS = 8
};

typedef struct {
    job_state state;
    transcode_request asked;
    gpuj2k_sink sink;
} transcode_job;

static void prepare(void *record, const void *described, job_rules *rules, arena *memory) {
    (void)rules, (void)memory;
    transcode_job *job = record;
    diagnosis *why = &job->state.why;
    gpuj2k_transcode_job theirs;
    const gpuj2k_view everything = {.struct_size = sizeof everything,
                                    .flags = GPUJ2K_RAW_COMPONENTS};
    decode_request view;
    if (!sized_read(&theirs, sizeof theirs, described, "gpuj2k_transcode_job", why) ||
        !request_init(&view, theirs.image, &everything, why) ||
        !request_count_samples(&view, &job->state.samples, why) ||
        !sink_read(&job->sink, theirs.to, why) ||
        !tile_components_are_allowed(theirs.image->stream, tile_count(&theirs.image->stream->size),
                                     why))
        return;
    if (theirs.flags & ~(uint32_t)(GPUJ2K_HT | GPUJ2K_BOXED | GPUJ2K_KEEP_LAYERS | GPUJ2K_HT_SETS))
        record_error(why, GPUJ2K_E_ARGUMENT,
                     "transcoding takes no flags but HT, BOXED, KEEP_LAYERS and HT_SETS");
    why->warnings = theirs.image->warnings;
    job->asked = (transcode_request){.image = theirs.image,
                                     .flags = theirs.flags,
                                     .replaces_metadata = theirs.metadata,
                                     .reorganises = theirs.organisation};
    sized_read(&job->asked.organisation, sizeof(gpuj2k_coding), theirs.organisation,
               "gpuj2k_coding", why);
    sized_read(&job->asked.metadata, sizeof(gpuj2k_metadata), theirs.metadata, "gpuj2k_metadata",
               why);
    job->state.coded_bytes = theirs.image->source.size;
}

typedef struct { /* one file on its way */
    transcode_job *job;
    arena memory; /* for the plan */
    file_plan plan;
    output_file file;
    bool has_layers;               /* in any tile */
    kept_layers layers;            /* of the open group, if so */
    uint32_t first_tile, end_tile; /* of the open group */
    uint32_t tile;                 /* the first that is not wholly listed */
    tile_reader *reader;           /* of that tile, once it has been read */
    band_walk walk;
} transcoding;

typedef struct chunk_transcoder chunk_transcoder;
typedef void file_step(const chunk_transcoder *transcoder, size_t index);

struct chunk_transcoder { /* the arrays have an item for each job */
    const chunk *work;
    transcoding *files;
    block_strip *strips;
    block_run *runs;
    delivery *deliveries;
    file_step *step; /* that is being taken */
};

static bool is_going(queue *q, const transcoding *own) {
    return !failed(&own->file.why) && !queue_failed(q);
}

/* The group takes memory for every block that the header claims, so the file's size limits that. */
static uint64_t work_items_allowed(const gpuj2k_image *image) {
    const uint32_t tiles = tile_count(&image->stream->size);
    return work_allowed(&image->stream->limits, image->source.size, tiles).items;
}

static bool open_file(const chunk_transcoder *transcoder, size_t index) {
    const chunk *work = transcoder->work;
    transcode_job *job = (transcode_job *)work->jobs[index];
    const gpuj2k_image *image = job->asked.image;
    transcoding *own = &transcoder->files[index];
    output_file *file = &own->file;
    *own = (transcoding){job, .memory = {.supplier = &heap_supplier, .budget = work->host_budget}};
    output_init(file, &own->plan, &job->sink, work->host_budget);
    transcoder->runs[index] = (block_run){.file = file, .is_ht = job->asked.flags & GPUJ2K_HT};
    transcoder->strips[index].run = &transcoder->runs[index];
    transcoder->strips[index].kept_styles = kept_block_styles(&job->asked);
    transcoder->strips[index].source = &image->source;
    if (!plan_transcoded_file(&own->plan, &job->asked, &own->memory, &file->why))
        return false;
    own->has_layers = plan_has_layers(&own->plan);
    transcoder->strips[index].layers = own->has_layers ? &own->layers : NULL;
    return true;
}

static uint32_t tiles_after_group(const transcoding *own) {
    return tile_count(&own->plan.size) - own->end_tile;
}

static void open_next_group(transcoding *own, uint32_t most_tiles) {
    const transcode_request *asked = &own->job->asked;
    const uint32_t count = min_u32(most_tiles, tiles_after_group(own));
    const bool has_one_set = (asked->flags & (GPUJ2K_HT | GPUJ2K_HT_SETS)) == GPUJ2K_HT;
    own->tile = own->first_tile = own->end_tile;
    own->end_tile += count;
    if (output_open_group(&own->file, own->first_tile, count, work_items_allowed(asked->image)) &&
        own->has_layers)
        (void)kept_layers_init(&own->layers, &own->file, has_one_set);
}

/* Finds the packets as decoding does, because a faulty file can read differently without PLT. */
static void read_tile(const chunk *work, transcoding *own) {
    codestream *stream = own->job->asked.image->stream;
    const tile_budget budget = {work->host_budget, 0};
    diagnosis why = {0};
    own->reader = tile_reader_create(stream, own->tile, budget, &why);
    if (own->reader)
        read_tile_packets(&own->reader, stream, budget, &why);
    diagnosis_merge(&own->file.why, &why);
    if (own->has_layers && !failed(&own->file.why))
        kept_layers_add_tile(&own->layers, own->reader);
    own->walk = (band_walk){.tile = own->reader};
}

static bool has_tiles_left(queue *q, const transcoding *own) {
    return is_going(q, own) && own->tile < own->end_tile;
}

static void list_strip(const chunk *work, transcoding *own, block_strip *strip, uint64_t samples) {
    strip->samples_left = samples;
    while (strip->samples_left && has_tiles_left(work->q, own)) {
        if (!own->reader)
            read_tile(work, own);
        if (!failed(&own->file.why))
            strip_add_rows(work->q, strip, &own->walk,
                           &own->file.group.tiles[own->tile - own->first_tile]);
        if (own->walk.is_over) {
            tile_reader_destroy(own->reader);
            own->reader = NULL;
            own->tile++;
        }
    }
    strip_start_run(work->q, strip);
}

static bool lay_out(transcoding *own) {
    if (own->has_layers)
        own->plan.has_several_sets |= kept_layers_assign(&own->layers);
    else
        send_every_pass(&own->file);
    return !failed(&own->file.why) && output_lay_out(&own->file) &&
           keeps_profile_caps(&own->file, own->job->asked.image);
}

static void close_file(const chunk_transcoder *transcoder, size_t index) {
    transcoding *own = &transcoder->files[index];
    if (!own->job)
        return;
    strip_clear(&transcoder->strips[index]);
    tile_reader_destroy(own->reader);
    output_close(&own->file, transcoder->work->q, &own->job->state);
    arena_release(&own->memory);
}

static void sweep_strips(const chunk_transcoder *transcoder, retained_blocks *kept,
                         bool is_second) {
    const chunk *work = transcoder->work;
    queue *q = work->q;
    transcoding *own = transcoder->files;
    block_strip *strip = transcoder->strips;
    for (own->tile = own->first_tile; has_tiles_left(q, own);) {
        strip->fault = queue_take_cleared(q, sizeof *strip->fault);
        list_strip(work, own, strip, work->strip_samples);
        const bool is_recoded = is_going(q, own) && recode_strips(q, strip, 1);
        if (is_recoded && !is_second && strip_record(q, strip))
            retained_add(q, kept, strip->run, strip->run->is_ht || strip->layers);
        if (is_recoded && is_second && strip_find_again(strip))
            deliver_found(q, kept, strip->run);
        strip_clear(strip);
        queue_next_strip(q, false);
    }
}

/* A sink that is full is still told the size of the whole file, so that is no reason to stop. */
static void transcode_group(const chunk_transcoder *transcoder, retained_blocks *kept) {
    queue *q = transcoder->work->q;
    transcoding *own = transcoder->files;
    sweep_strips(transcoder, kept, false);
    if (!is_going(q, own) || !lay_out(own))
        return;
    if (!kept->has_data) {
        retained_index_pieces(kept, &own->file);
        if (own->has_layers)
            kept_layers_restart(&own->layers);
        sweep_strips(transcoder, kept, true);
    }
    deliver_rest(q, kept, &own->file);
}

/* Tiles differ, and new blocks may be longer, so a group is planned well below the limit. */
static uint32_t tiles_in_group(const transcoding *own, uint64_t tile_bytes, uint64_t limit) {
    const bool has_sets = own->has_layers && (own->job->asked.flags & GPUJ2K_HT_SETS);
    const uint64_t bytes =
        min_u64(limit / 4, LARGEST_GROUP_BYTES) / (has_sets ? GROWTH_BY_SETS : 1);
    return (uint32_t)max_u64(bytes / tile_bytes, 1);
}

static void transcode_in_strips(const chunk_transcoder *transcoder) {
    const chunk *work = transcoder->work;
    transcoding *own = transcoder->files;
    if (!open_file(transcoder, 0))
        return;
    const uint64_t limit = work->host_budget->limit / 2;
    const uint64_t tile_bytes = max_u64(own->job->state.coded_bytes / tiles_after_group(own), 1);
    retained_blocks kept;
    retained_init(&kept, work->host_budget, limit);
    while (is_going(work->q, own) && tiles_after_group(own)) {
        open_next_group(own, tiles_in_group(own, tile_bytes, limit));
        retained_restart(&kept, tile_bytes <= limit);
        transcode_group(transcoder, &kept);
    }
    retained_free(&kept);
}

static void list_whole_file(const chunk_transcoder *transcoder, size_t index) {
    transcoding *own = &transcoder->files[index];
    if (open_file(transcoder, index))
        open_next_group(own, UINT32_MAX);
    list_strip(transcoder->work, own, &transcoder->strips[index], UINT64_MAX);
}

static void lay_out_whole_file(const chunk_transcoder *transcoder, size_t index) {
    transcoding *own = &transcoder->files[index];
    const block_strip *strip = &transcoder->strips[index];
    if (failed(&own->file.why) || !strip_record(transcoder->work->q, strip) || !lay_out(own))
        return;
    transcoder->deliveries[index] = delivery_of(&own->file);
    transcoder->deliveries[index].spare = strip->indices;
}

static void take_step(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const chunk_transcoder *transcoder = context;
    transcoder->step(transcoder, index);
}

static void for_each_file(chunk_transcoder *transcoder, file_step *step) {
    transcoder->step = step;
    pool_for(transcoder->work->q->pool, transcoder->work->count, take_step, transcoder);
}

static void transcode_whole(chunk_transcoder *transcoder) {
    queue *q = transcoder->work->q;
    const size_t count = transcoder->work->count;
    uint32_t *faults = queue_take_cleared(q, count * sizeof *faults);
    if (!faults)
        return;
    for (size_t i = 0; i < count; i++)
        transcoder->strips[i].fault = &faults[i];
    for_each_file(transcoder, list_whole_file);
    if (queue_failed(q) || !recode_strips(q, transcoder->strips, count))
        return;
    for_each_file(transcoder, lay_out_whole_file);
    deliver(q, transcoder->deliveries, count);
}

static void run(chunk *work) {
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    chunk_transcoder transcoder = {
        work, .files = arena_take_zeroed(&memory, work->count, sizeof(transcoding), &why),
        .strips = arena_take_zeroed(&memory, work->count, sizeof(block_strip), &why),
        .runs = arena_take_zeroed(&memory, work->count, sizeof(block_run), &why),
        .deliveries = arena_take_zeroed(&memory, work->count, sizeof(delivery), &why)};
    if (!transcoder.files || !transcoder.strips || !transcoder.runs || !transcoder.deliveries) {
        queue_fail(work->q, &why);
        arena_release(&memory);
        return;
    }
    if (prefers_strips(work, work->jobs[0]->samples))
        transcode_in_strips(&transcoder);
    else
        transcode_whole(&transcoder);
    for_each_file(&transcoder, close_file);
    arena_release(&memory);
}

const pipeline transcode_pipeline = {sizeof(transcode_job), 16, prepare, run, .joins_jobs = true};
