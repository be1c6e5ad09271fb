/* Transcoding changes a file's block coder and no decoded sample. It joins the decoder's front
 * half to the encoder's back half, with no wavelet between them: packets are read, blocks are
 * decoded to quantiser indices and coded again (transcoder/blocks.h), and Tier-2 writes them as
 * one layer under the source's headers (transcoder/plan.h).
 *
 * Blocks do not depend on each other, so they go band by band, some rows of blocks at a time, in
 * a bounded amount of back-end memory. Their new bytes are retained on the host until the whole
 * file can be laid out. */
#include "transcoder/pipeline.h"

#include "base/sized.h"
#include "decoder/view.h"
#include "encoder/delivery.h"
#include "encoder/rate/layers.h"
#include "transcoder/blocks.h"
#include "transcoder/plan.h"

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
    if (theirs.flags & ~(uint32_t)(GPUJ2K_HT | GPUJ2K_BOXED))
        record_error(why, GPUJ2K_E_ARGUMENT, "transcoding takes no flags but HT and BOXED");
    why->warnings = theirs.image->warnings;
    job->asked = (transcode_request){
        .image = theirs.image, .flags = theirs.flags, .replaces_metadata = theirs.metadata};
    sized_read(&job->asked.metadata, sizeof(gpuj2k_metadata), theirs.metadata, "gpuj2k_metadata",
               why);
    job->state.coded_bytes = theirs.image->source.size;
}

static bool is_going(const pending_blocks *pending) {
    return !failed(&pending->file->why) && !queue_failed(pending->q);
}

static void transcode_band(pending_blocks *pending, band_region region, const coded_band *band,
                           uint64_t most_samples) {
    const rect extent = region.area;
    const uint32_t block_rows = 1U << band_grid(&region)->block_y_shift;
    for (; !rect_is_empty(region.area) && is_going(pending); region.area.y1 = extent.y1) {
        const uint64_t end = region.area.y0 + 1 + most_samples / 2 / rect_width(extent);
        region.area.y1 = (uint32_t)min_u64(round_up(end, block_rows), extent.y1);
        pending_add(pending, &region, band);
        if (pending->samples > most_samples / 2)
            pending_flush(pending);
        region.area.y0 = region.area.y1;
    }
}

static band_region whole_band(const tile_reader *reader, uint32_t component, uint32_t resolution,
                              uint32_t orientation) {
    return (band_region){reader, component, resolution, orientation,
                         partition_band(&reader->partition, component, resolution, orientation)};
}

/* Finds the packets as decoding does, because a faulty file can read differently without PLT. */
static tile_reader *read_tile(codestream *stream, uint32_t index, tile_budget budget,
                              diagnosis *why) {
    diagnosis own = {0};
    tile_reader *reader = tile_reader_create(stream, index, budget, &own);
    if (reader)
        read_tile_packets(&reader, stream, budget, &own);
    diagnosis_merge(why, &own);
    return reader;
}

static void transcode_tile(const chunk *work, pending_blocks *pending, codestream *stream,
                           const coded_tile *tile) {
    tile_reader *reader =
        read_tile(stream, tile->index, (tile_budget){work->host_budget, 0}, &pending->file->why);
    for (uint32_t c = 0; reader && c < stream->size.component_count; c++)
        for (uint32_t r = 0; r <= tile->partition.coding->components[c].style->levels; r++)
            for (uint32_t o = first_orientation(r); o <= last_orientation(r); o++)
                transcode_band(pending, whole_band(reader, c, r, o),
                               &tile->bands[c][band_index(r, o)], work->strip_samples);
    tile_reader_destroy(reader);
}

static void transcode_blocks(const chunk *work, const transcode_job *job, output_file *file) {
    arena retained = {.supplier = &pages_supplier, .budget = work->host_budget};
    pending_blocks pending = {.q = work->q,
                              .file = file,
                              .source = &job->asked.image->source,
                              .retained = &retained,
                              .is_ht = job->asked.flags & GPUJ2K_HT};
    for (uint32_t i = 0; i < file->group.tile_count && is_going(&pending); i++)
        transcode_tile(work, &pending, job->asked.image->stream, &file->group.tiles[i]);
    pending_flush(&pending);
    send_every_pass(file);
    if (is_going(&pending) && output_lay_out(file) && keeps_profile_caps(file, job->asked.image))
        deliver_retained(work->q, file, file->layout.pieces.items, file->layout.pieces.count);
    pending_free(&pending);
    arena_release(&retained);
}

/* The group takes memory for every block that the header claims, so the file's size limits that. */
static uint64_t work_items_allowed(const gpuj2k_image *image) {
    const uint32_t tiles = tile_count(&image->stream->size);
    return work_allowed(&image->stream->limits, image->source.size, tiles).items;
}

static void transcode(const chunk *work, transcode_job *job) {
    const uint32_t tiles = tile_count(&job->asked.image->stream->size);
    arena memory = {.supplier = &heap_supplier, .budget = work->host_budget};
    file_plan plan = {0};
    output_file file;
    output_init(&file, &plan, &job->sink, work->host_budget);
    const tile_coding **codings = arena_take(&memory, tiles * sizeof(void *), &file.why);
    if (codings && plan_transcoded_file(&plan, codings, &job->asked, &memory, &file.why) &&
        output_open_group(&file, codings, 0, tiles, work_items_allowed(job->asked.image)))
        transcode_blocks(work, job, &file);
    queue_adopt_shortage(work->q, &file.why);
    output_close(&file, work->q, &job->state);
    arena_release(&memory);
}

static void run(chunk *work) { transcode(work, (transcode_job *)work->jobs[0]); }

const pipeline transcode_pipeline = {sizeof(transcode_job), 16, prepare, run, .joins_jobs = false};
