/* Encoding from rows or tiles that the caller pushes.
 *
 * Most images are gathered whole, and become an ordinary job at the finish, which runs together
 * with other callers' jobs. A large one goes through a row feed as it arrives, and only one row of
 * its pieces is held. That needs an encoder which reads each row once, as it does with no target.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/sized.h"
#include "encoder/options.h"
#include "fidelity/pipeline.h"
#include "scheduler/row_feed.h"
#include "scheduler/submit.h"

/* Two 4K frames of 16-bit RGB. Up to here, holding an image costs no more than its strips would. */
enum { LARGEST_GATHERED_BY_CHOICE = 100 << 20 };

typedef enum { WRITER_GATHERING, WRITER_FEEDING, WRITER_ENDED } writer_state;

struct gpuj2k_writer {
    gpuj2k_codec *codec;
    gpuj2k_batch *batch; /* of the one job */
    writer_state state;
    row_feed feed;
    arena memory, samples;
    encode_parameters plan; /* for the image's geometry and sample types */
    channel_buffer *held;   /* the whole image, or when feeding the current row of pieces */
    channel_buffer *piece;  /* the caller's */
    uint32_t x, y, height;  /* of the next piece, from the corner; the height once x is above 0 */
};

static job_state *job_of(const gpuj2k_writer *writer) { return writer->batch->tickets[0].job; }

static uint64_t bytes_of_channel(const channel_buffer *buffer) {
    return checked_multiply(rect_area(buffer->area), bytes_of_sample(buffer->channel.type));
}

static uint64_t bytes_of_channels(const channel_buffer *buffers, uint32_t count) {
    uint64_t bytes = 0;
    for (uint32_t c = 0; c < count; c++)
        bytes = checked_add(bytes, bytes_of_channel(&buffers[c]));
    return bytes;
}

static void *take_samples(gpuj2k_writer *writer, uint64_t bytes, diagnosis *why) {
    const uint64_t limit = writer->codec->workers.memory.host.limit;
    if (bytes <= limit)
        return arena_take(&writer->samples, bytes, why);
    record_limit(why, GPUJ2K_LIMIT_HOST_BYTES,
                 "holding the pushed samples takes %" PRIu64
                 " bytes, more than the limit of %" PRIu64 "; read_rows needs no such room",
                 bytes, limit);
    return NULL;
}

/* ---- Starting -------------------------------------------------------------------------------- */

static bool give_planes(gpuj2k_writer *writer, gpuj2k_pixels *pixels, uint64_t bytes,
                        diagnosis *why) {
    /* Each plane starts at a multiple of the largest sample's size. */
    uint8_t *next =
        take_samples(writer, checked_add(bytes, pixels->components * sizeof(int32_t)), why);
    gpuj2k_plane *planes = arena_take(&writer->memory, pixels->components * sizeof *planes, why);
    for (uint32_t c = 0; next && planes && c < pixels->components; c++) {
        gpuj2k_plane *plane = &planes[c];
        if (!pixels_plane(pixels, c, plane, why))
            return false;
        plane->struct_size = sizeof *plane;
        plane->x_stride = plane->y_stride = 0;
        plane->size = bytes_of_channel(&writer->plan.inputs[c]);
        plane->data = next;
        next += round_up(plane->size, sizeof(int32_t));
    }
    pixels->planes = planes;
    return !failed(why);
}

/* Gives the description the writer's own memory, or its feed. */
static bool give_source(gpuj2k_writer *writer, gpuj2k_pixels *pixels, diagnosis *why) {
    const uint64_t bytes = bytes_of_channels(writer->plan.inputs, pixels->components);
    const uint64_t limit = writer->codec->workers.memory.host.limit;
    if (pixels->data || pixels->read_rows || pixels->memory != GPUJ2K_HOST)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "a writer's pixels only describe the image: host memory, and no samples");
    pixels->x_stride = pixels->y_stride = pixels->c_stride = 0;
    if (pixels->planes)
        return give_planes(writer, pixels, bytes, why) &&
               pixels_bind(pixels, writer->held, pixels->components, why);
    if (!writer->plan.goal.has_targets && !writer->plan.max_error && !writer->plan.open_choices &&
        bytes > min_u64(LARGEST_GATHERED_BY_CHOICE, limit / 4)) {
        pixels->read_rows = row_feed_read;
        pixels->user = &writer->feed;
        return true;
    }
    pixels->size = bytes;
    pixels->data = take_samples(writer, bytes, why);
    return pixels->data && pixels_bind(pixels, writer->held, pixels->components, why);
}

static bool start_writer(gpuj2k_writer *writer, const gpuj2k_encode_job *theirs, diagnosis *why) {
    gpuj2k_encode_job job;
    if (!sized_read_reserving(&job, sizeof job, theirs, "gpuj2k_encode_job", why) ||
        !parameters_init(&writer->plan, &job, &writer->memory, why))
        return false;
    gpuj2k_pixels pixels = writer->plan.pixels;
    const size_t size = pixels.components * sizeof(channel_buffer);
    writer->held = arena_take(&writer->memory, 2 * size, why);
    if (!writer->held)
        return false;
    writer->piece = writer->held + pixels.components;
    memcpy(writer->held, writer->plan.inputs, size);
    if (!give_source(writer, &pixels, why))
        return false;
    job.struct_size = sizeof job;
    pixels.struct_size = sizeof pixels;
    job.from = &pixels;
    writer->batch = prepare_batch(writer->codec, &checked_encode_pipeline, &job, 1, why);
    if (writer->batch && failed(&job_of(writer)->why))
        diagnosis_merge(why, &job_of(writer)->why);
    if (failed(why) ||
        (pixels.read_rows && !row_feed_start(&writer->feed, writer->codec, writer->batch, why)))
        return false;
    writer->state = pixels.read_rows ? WRITER_FEEDING : WRITER_GATHERING;
    return true;
}

static void end_feed(gpuj2k_writer *writer) {
    row_feed_end(&writer->feed);
    writer->state = WRITER_ENDED;
}

static void free_writer(gpuj2k_writer *writer) {
    if (writer->state == WRITER_FEEDING)
        end_feed(writer);
    if (writer->batch)
        batch_free(writer->batch);
    arena_release(&writer->samples);
    arena_release(&writer->memory);
    free(writer);
}

static gpuj2k_writer *make_writer(gpuj2k_codec *codec, const gpuj2k_encode_job *job,
                                  diagnosis *why) {
    gpuj2k_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)fail_memory(why);
        return NULL;
    }
    *writer = (gpuj2k_writer){.codec = codec,
                              .memory = {.supplier = &heap_supplier},
                              .samples = {.supplier = &pages_supplier}};
    if (start_writer(writer, job, why))
        return writer;
    free_writer(writer);
    return NULL;
}

gpuj2k_status gpuj2k_writer_create(gpuj2k_codec *codec, const gpuj2k_encode_job *job,
                                   gpuj2k_writer **writer, gpuj2k_report *report) {
    diagnosis why = {0};
    if (writer)
        *writer = NULL;
    if (!codec || !job || !writer)
        record_error(&why, GPUJ2K_E_ARGUMENT, "a writer needs a codec, a job and a place to go");
    else if (codec_is_usable(codec, &why))
        *writer = make_writer(codec, job, &why);
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

/* ---- Pushing --------------------------------------------------------------------------------- */

static bool check_place(const gpuj2k_writer *writer, uint32_t x, uint32_t y,
                        const gpuj2k_pixels *piece, diagnosis *why) {
    const gpuj2k_pixels *whole = &writer->plan.pixels;
    if (x != writer->x || y != writer->y)
        return fail(why, GPUJ2K_E_ARGUMENT, "the next piece must start at %u,%u, not at %u,%u",
                    writer->x, writer->y, x, y);
    if (!piece->width || !piece->height || piece->width > whole->width - x ||
        piece->height > whole->height - y)
        return fail(why, GPUJ2K_E_ARGUMENT, "a piece of %ux%u at %u,%u is not inside the image",
                    piece->width, piece->height, x, y);
    if (x && piece->height != writer->height)
        return fail(why, GPUJ2K_E_ARGUMENT, "the piece must be %u rows high, as the one before it",
                    writer->height);
    return (piece->memory == GPUJ2K_HOST && !pixels_are_streamed(piece)) ||
           fail(why, GPUJ2K_E_ARGUMENT, "a piece needs data or planes in host memory");
}

/* Describes each channel of an area that is given from the image's corner. */
static void set_areas(const gpuj2k_writer *writer, channel_buffer *buffers, rect area) {
    const image_size *size = &writer->plan.file.size;
    const uint32_t left = size->area.x0, top = size->area.y0;
    const rect on_grid = {left + area.x0, top + area.y0, left + area.x1, top + area.y1};
    for (uint32_t c = 0; c < size->component_count; c++)
        buffers[c] =
            (channel_buffer){writer->plan.inputs[c].channel, component_area(size, on_grid, c)};
}

static uint32_t type_of(const encode_parameters *plan, uint32_t component) {
    const component_size *size = &plan->file.size.components[component];
    return size->is_float ? float_type(size->bits) : plan->inputs[component].channel.type;
}

static bool bind_piece(gpuj2k_writer *writer, const gpuj2k_pixels *piece, diagnosis *why) {
    const uint32_t count = writer->plan.pixels.components;
    set_areas(writer, writer->piece,
              (rect){writer->x, writer->y, writer->x + piece->width, writer->y + piece->height});
    if (!pixels_bind(piece, writer->piece, count, why))
        return false;
    for (uint32_t c = 0; c < count; c++) {
        gpuj2k_plane plane;
        if (!pixels_plane(piece, c, &plane, why))
            return false;
        if (plane.sample_type && plane.sample_type != type_of(&writer->plan, c))
            return fail(why, GPUJ2K_E_ARGUMENT, "channel %u has another sample type than the image",
                        c);
    }
    return true;
}

/* Describes whole rows of the image as packed and interleaved at an address. */
static void bind_rows(const gpuj2k_writer *writer, channel_buffer *buffers, uint32_t y,
                      uint32_t rows, uint8_t *data) {
    const gpuj2k_pixels *whole = &writer->plan.pixels;
    const int64_t sample = bytes_of_type(whole->sample_type);
    set_areas(writer, buffers, (rect){0, y, whole->width, y + rows});
    for (uint32_t c = 0; c < whole->components; c++) {
        buffers[c].channel.data = data + c * sample;
        buffers[c].channel.x_stride = sample * whole->components;
        buffers[c].channel.y_stride = sample * whole->components * whole->width;
    }
}

static size_t row_bytes(const gpuj2k_pixels *whole) {
    return (size_t)whole->width * whole->components * bytes_of_type(whole->sample_type);
}

/* Hands over the current row of pieces. `spare` is overwritten. False if the encoder has ended. */
static bool feed_rows(gpuj2k_writer *writer, const channel_buffer *from, channel_buffer *spare) {
    const gpuj2k_pixels *whole = &writer->plan.pixels;
    row_request wanted;
    for (uint32_t left = writer->height, rows; left; left -= rows) {
        if (!row_feed_await(&writer->feed, &wanted))
            return false;
        rows = min_u32(left, wanted.rows);
        bind_rows(writer, spare, wanted.y, rows, wanted.to);
        buffers_copy(spare, from, whole->components);
        row_feed_advance(&writer->feed, rows, row_bytes(whole));
    }
    return true;
}

static bool feed_piece(gpuj2k_writer *writer, uint32_t width, diagnosis *why) {
    const gpuj2k_pixels *whole = &writer->plan.pixels;
    const bool is_whole_rows = width == whole->width;
    if (!is_whole_rows && !writer->x) {
        arena_reset(&writer->samples);
        uint8_t *rows =
            take_samples(writer, checked_multiply(row_bytes(whole), writer->height), why);
        if (!rows)
            return false;
        bind_rows(writer, writer->held, writer->y, writer->height, rows);
    }
    if (!is_whole_rows)
        buffers_copy(writer->held, writer->piece, whole->components);
    if (writer->x + width < whole->width ||
        (is_whole_rows ? feed_rows(writer, writer->piece, writer->held)
                       : feed_rows(writer, writer->held, writer->piece)))
        return true;
    end_feed(writer);
    diagnosis_merge(why, &job_of(writer)->why);
    return false;
}

static bool is_usable(const gpuj2k_writer *writer, diagnosis *why) {
    return writer ? codec_is_usable(writer->codec, why)
                  : fail(why, GPUJ2K_E_ARGUMENT, "the writer is NULL");
}

static bool is_open(const gpuj2k_writer *writer, diagnosis *why) {
    if (writer->state != WRITER_ENDED)
        return true;
    diagnosis_merge(why, &job_of(writer)->why);
    return fail(why, GPUJ2K_E_ARGUMENT, "the writer has finished");
}

static bool push(gpuj2k_writer *writer, const gpuj2k_pixels *piece, diagnosis *why) {
    writer->height = piece->height;
    if (writer->state == WRITER_GATHERING)
        buffers_copy(writer->held, writer->piece, writer->plan.pixels.components);
    else if (!feed_piece(writer, piece->width, why))
        return false;
    writer->x = (writer->x + piece->width) % writer->plan.pixels.width;
    writer->y += writer->x ? 0 : piece->height;
    return true;
}

gpuj2k_status gpuj2k_writer_push(gpuj2k_writer *writer, uint32_t x, uint32_t y,
                                 const gpuj2k_pixels *piece, gpuj2k_report *report) {
    diagnosis why = {0};
    gpuj2k_pixels ours;
    if (is_usable(writer, &why) && is_open(writer, &why) && pixels_read(&ours, piece, &why) &&
        check_place(writer, x, y, &ours, &why) && bind_piece(writer, &ours, &why))
        (void)push(writer, &ours, &why);
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

/* ---- Ending ---------------------------------------------------------------------------------- */

gpuj2k_status gpuj2k_writer_finish(gpuj2k_writer *writer, gpuj2k_report *report) {
    diagnosis why = {0};
    if (is_usable(writer, &why) && writer->state != WRITER_ENDED &&
        writer->y < writer->plan.pixels.height)
        record_error(&why, GPUJ2K_E_ARGUMENT, "the image lacks its pieces from %u,%u on", writer->x,
                     writer->y);
    if (failed(&why))
        return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    if (writer->state == WRITER_FEEDING) {
        end_feed(writer);
    } else if (writer->state == WRITER_GATHERING) {
        enqueue_batch(writer->batch);
        (void)batch_await(writer->batch, -1);
        writer->state = WRITER_ENDED;
    }
    arena_release(&writer->samples);
    const job_state *job = job_of(writer);
    return diagnosis_report(&job->why, job->backend, job->bytes, report);
}

void gpuj2k_writer_destroy(gpuj2k_writer *writer) {
    diagnosis why = {0};
    if (is_usable(writer, &why))
        free_writer(writer);
}
