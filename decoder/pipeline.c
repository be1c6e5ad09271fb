#include "decoder/pipeline.h"

#include "base/sized.h"
#include "decoder/round.h"
#include "device/strips.h"

/* Wavelet margins reach 16 rows past a strip's end in the two finest levels together. */
enum { STRIP_PERIOD = 256, STRIP_SHORTFALL = 16 };

static bool describe_output(const decode_job *job, uint32_t index, uint32_t shared_type,
                            channel_buffer *output, diagnosis *why) {
    const image_channel channel = request_output(&job->wish, index);
    gpuj2k_plane plane;
    if (!pixels_plane(&job->pixels, index, &plane, why))
        return false;
    const uint32_t smallest =
        job->pixels.planes ? smallest_sample_type(channel.bits, channel.is_signed) : shared_type;
    const uint32_t type = plane.sample_type ? plane.sample_type : smallest;
    *output = (channel_buffer){
        {.type = (uint8_t)type, .bits = channel.bits, .is_signed = channel.is_signed},
        request_given_area(&job->wish, index)};
    if ((job->wish.resize.scales || job->wish.resize.offsets) && type != GPUJ2K_F32)
        return fail(why, GPUJ2K_E_ARGUMENT, "scales and offsets need the sample type GPUJ2K_F32");
    return sample_type_holds(type, channel.bits, channel.is_signed) ||
           fail(why, GPUJ2K_E_ARGUMENT,
                "the sample type cannot hold channel %u, which has %u %s bits", index, channel.bits,
                channel.is_signed ? "signed" : "unsigned");
}

static bool bind_outputs(decode_job *job, arena *memory, diagnosis *why) {
    const uint32_t count = job->wish.channel_count;
    if (pixels_are_streamed(&job->pixels) && !job->pixels.write_rows)
        return fail(why, GPUJ2K_E_ARGUMENT, "the pixels have no data, planes or write_rows");
    channel_buffer *outputs = arena_take(memory, count * sizeof *outputs, why);
    const uint32_t shared_type = request_shape(&job->wish).sample_type;
    for (uint32_t i = 0; outputs && i < count; i++)
        if (!describe_output(job, i, shared_type, &outputs[i], why))
            return false;
    if (outputs && pixels_bind(&job->pixels, outputs, count, why))
        job->outputs = outputs;
    return job->outputs != NULL;
}

static const void *copy_of(const void *list, size_t size, arena *memory, diagnosis *why) {
    void *copy = list ? arena_take(memory, size, why) : NULL;
    return copy ? memcpy(copy, list, size) : NULL;
}

static bool keep_lists(request *wish, arena *memory, diagnosis *why) {
    const size_t count = wish->channel_count;
    wish->selection = copy_of(wish->selection, count * sizeof(uint32_t), memory, why);
    wish->resize.scales = copy_of(wish->resize.scales, count * sizeof(float), memory, why);
    wish->resize.offsets = copy_of(wish->resize.offsets, count * sizeof(float), memory, why);
    return !failed(why);
}

/* A rough count of the bytes that a request reads. Each halving leaves about a third of them. */
static uint64_t share_of_file(const request *wish) {
    const double part =
        (double)rect_area(wish->region) / (double)rect_area(wish->image->stream->size.area);
    uint64_t bytes = (uint64_t)(part * (double)wish->image->source.size);
    for (uint32_t halving = 0; halving < wish->reduce; halving++)
        bytes /= 3;
    return bytes + 1;
}

static void prepare(void *record, const void *described, job_rules *rules, arena *memory) {
    decode_job *job = record;
    diagnosis *why = &job->state.why;
    gpuj2k_decode_job theirs;
    if (!sized_read_reserving(&theirs, sizeof theirs, described, "gpuj2k_decode_job", why) ||
        !request_init(&job->wish, theirs.image, theirs.view, why) ||
        !request_count_samples(&job->wish, &job->state.samples, why) ||
        !keep_lists(&job->wish, memory, why) || !pixels_read(&job->pixels, theirs.to, why) ||
        !bind_outputs(job, memory, why))
        return;
    why->warnings = theirs.image->warnings;
    job->state.has_device_pixels = job->pixels.memory == GPUJ2K_DEVICE;
    if (job->state.has_device_pixels)
        buffers_are_on_device(job->outputs, job->wish.channel_count, &rules->reach, why);
    job->state.has_row_callbacks = pixels_are_streamed(&job->pixels);
    job->state.coded_bytes = share_of_file(&job->wish);
    job->state.is_ht = image_is_ht(theirs.image);
    job->state.samples = checked_add(job->state.samples, resizing_work(&job->wish));
    job->next_row = request_resizes(&job->wish) ? 0 : job->wish.region.y0;
}

static uint32_t end_row_of(const decode_job *job) {
    return request_resizes(&job->wish) ? job->wish.resize.height : job->wish.region.y1;
}

static decode_part part_up_to(decode_job *job, uint32_t end_row) {
    const request *wish = &job->wish;
    const rect area =
        request_resizes(wish)
            ? resizing_needs(wish, (rect){0, job->next_row, wish->resize.width, end_row})
            : (rect){wish->region.x0, job->next_row, wish->region.x1, end_row};
    return (decode_part){.job = job, .area = area, .end_row = end_row};
}

/* A job that was refused has no samples. One that fails later goes on, to zero its pixels. */
static bool has_rows_left(const decode_job *job) {
    return job->state.samples && job->next_row < end_row_of(job) &&
           !(failed(&job->state.why) && pixels_are_streamed(&job->pixels));
}

static void decode_together(chunk *work) {
    decode_part *parts = queue_take_host(work->q, work->count * sizeof *parts);
    size_t count = 0;
    for (size_t i = 0; parts && i < work->count; i++) {
        decode_job *job = (decode_job *)work->jobs[i];
        if (has_rows_left(job))
            parts[count++] = part_up_to(job, end_row_of(job));
    }
    if (count)
        decode_round(work, parts, count, true);
}

static void decode_in_strips(chunk *work, decode_job *job) {
    const image_size *size = &job->wish.image->stream->size;
    const uint64_t period = (uint64_t)STRIP_PERIOD << job->wish.reduce;
    const strip_rule rule = {
        size->tile_y0,
        size->tile_height,
        job->wish.region.y1,
        strip_rows(work, job->state.samples, rect_height(job->wish.region), period),
        period,
        period - ((uint64_t)STRIP_SHORTFALL << job->wish.reduce)};
    tile_carry *carries = NULL;
    while (has_rows_left(job) && !queue_failed(work->q)) {
        decode_part part = part_up_to(job, strip_end(&rule, job->next_row));
        const bool ends_tiles = strip_ends_tiles(&rule, part.area.y1);
        if (!carries && !ends_tiles)
            carries = queue_take_lasting_host(work->q, size->tiles_across * sizeof *carries);
        strip.carries = carries;
        decode_round(work, &part, 1, part.area.y1 == rule.end);
        queue_next_strip(work->q, !ends_tiles);
        carries = ends_tiles ? NULL : carries;
    }
}

/* These strips overlap and carry nothing, so they are as tall as memory allows. */
static void resize_in_strips(chunk *work, decode_job *job) {
    const uint32_t height = job->wish.resize.height;
    const uint64_t rows = strip_rows(work, job->state.samples, height, height);
    while (has_rows_left(job) && !queue_failed(work->q)) {
        decode_part part = part_up_to(job, (uint32_t)min_u64(job->next_row + rows, height));
        decode_round(work, &part, 1, part.end_row == height);
        queue_next_strip(work->q, false);
    }
}

/* Comes last, so that the status does not depend on where the strips were cut. */
static void report_damage(decode_job *job) {
    diagnosis damage = {0};
    if (!job->faults)
        return;
    record_error(&damage, GPUJ2K_E_CORRUPT, "a code-block's data is damaged");
    if (job->wish.accepts_partial)
        diagnosis_accept_partial(&damage);
    diagnosis_merge(&job->state.why, &damage);
}

static void run(chunk *work) {
    decode_job *first = (decode_job *)work->jobs[0];
    if (prefers_strips(work, first->state.samples))
        (request_resizes(&first->wish) ? resize_in_strips : decode_in_strips)(work, first);
    else
        decode_together(work);
    if (queue_failed(work->q))
        return;
    for (size_t i = 0; i < work->count; i++)
        report_damage((decode_job *)work->jobs[i]);
}

const pipeline decode_pipeline = {sizeof(decode_job), 10, prepare, run, .joins_jobs = true};
