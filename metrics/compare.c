/* The public comparison, as a pipeline of one job.
 *
 * SSIM needs sums over a square window at every sample. Summed-area tables give each in four
 * reads, but take far more memory than the images do. So the images go through in strips, each
 * with the SSIM_SIDE - 1 rows below it that its windows reach. The strips' totals are integers,
 * and are added up on the host. */
#include "metrics/compare.h"

#include "base/checked.h"
#include "base/sized.h"
#include "device/split.h"
#include "gpuj2k/metrics.h"
#include "metrics/channels.h"
#include "pixel/surface.h"
#include "scheduler/submit.h"

enum { IMAGE_A, IMAGE_B, IMAGE_MAP, IMAGES };
enum { MOST_STRIP_SAMPLES = 1 << 24, LONGEST_SIDE = 1 << 30, BYTES_PER_SAMPLE = 48 };

typedef struct {
    __int128 squares, similarity;
    uint32_t max_error;
} channel_totals;

typedef struct {
    job_state state;
    channel_set images[IMAGES]; /* a map that is not wanted has no channels */
    gpuj2k_difference *overall, *channels;
    channel_totals *totals;
} compare_job;

static bool check_shapes(const channel_set *first, const channel_set *other, const char *name,
                         diagnosis *why) {
    if (first->count != other->count)
        return fail(why, GPUJ2K_E_ARGUMENT, "the first image has %u channels, but %s has %u",
                    first->count, name, other->count);
    for (uint32_t c = 0; c < first->count; c++) {
        const rect ours = first->buffers[c].area, theirs = other->buffers[c].area;
        if (!rect_equals(ours, theirs))
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "channel %u is %ux%u in the first image, but %ux%u in %s", c, ours.x1,
                        ours.y1, theirs.x1, theirs.y1, name);
        if (max_u32(ours.x1, ours.y1) > LONGEST_SIDE)
            return fail(why, GPUJ2K_E_UNSUPPORTED, "%ux%u is too long a side", ours.x1, ours.y1);
    }
    return true;
}

static gpuj2k_difference *channel_result(const compare_job *job, uint32_t channel) {
    return job->channels ? (gpuj2k_difference *)sized_item(job->channels, channel) : NULL;
}

static bool clear_result(gpuj2k_difference *theirs, diagnosis *why) {
    return !theirs || sized_write(theirs, &(gpuj2k_difference){0}, sizeof *theirs) ||
           fail(why, GPUJ2K_E_ARGUMENT,
                "gpuj2k_difference has no valid struct_size: use GPUJ2K_INIT");
}

static bool read_images(compare_job *job, const gpuj2k_compare_job *theirs, job_rules *rules,
                        arena *memory) {
    static const char *const names[] = {"the first image", "the second image", "the map"};
    const gpuj2k_pixels *pixels[] = {theirs->a, theirs->b, theirs->map};
    diagnosis *why = &job->state.why;
    for (uint32_t i = 0; i < (theirs->map ? IMAGES : IMAGE_MAP); i++) {
        if (!channels_read(&job->images[i], pixels[i], names[i], memory, why) ||
            !check_shapes(job->images, &job->images[i], names[i], why))
            return false;
        const channel_set *image = &job->images[i];
        if (image->is_on_device &&
            !buffers_are_on_device(image->buffers, image->count, &rules->reach, why))
            return false;
        job->state.has_device_pixels |= image->is_on_device;
    }
    return true;
}

static void prepare(void *record, const void *described, job_rules *rules, arena *memory) {
    compare_job *job = record;
    diagnosis *why = &job->state.why;
    gpuj2k_compare_job theirs;
    if (!sized_read_reserving(&theirs, sizeof theirs, described, "gpuj2k_compare_job", why) ||
        !read_images(job, &theirs, rules, memory) || !clear_result(theirs.overall, why))
        return;
    job->overall = theirs.overall;
    job->channels = theirs.channels;
    job->totals = arena_take(memory, job->images->count * sizeof *job->totals, why);
    job->state.is_ht = true; /* it costs the CPU about as much */
    for (uint32_t c = 0; c < job->images->count && clear_result(channel_result(job, c), why); c++)
        job->state.samples =
            checked_add(job->state.samples, rect_area(job->images->buffers[c].area));
}

static uint32_t depth_of_channel(const compare_job *job, uint32_t c) {
    return max_u32(job->images[IMAGE_A].buffers[c].channel.bits,
                   job->images[IMAGE_B].buffers[c].channel.bits);
}

typedef struct {
    uint64_t index, count;
} strip_number;

/* The same share of each channel's rows, and `extra` more if it has any. */
static channel_buffer *take_rows(queue *q, const channel_set *image, strip_number strip,
                                 uint32_t extra, surface_list *surfaces) {
    channel_buffer *rows = queue_take_host(q, image->count * sizeof *rows);
    for (uint32_t c = 0; rows && c < image->count; c++) {
        const rect whole = image->buffers[c].area;
        const uint32_t top = (uint32_t)(whole.y1 * strip.index / strip.count);
        const uint32_t end = (uint32_t)(whole.y1 * (strip.index + 1) / strip.count);
        rows[c] =
            (channel_buffer){buffer_at(&image->buffers[c], 0, top),
                             {0, top, whole.x1, top < end ? min_u32(end + extra, whole.y1) : end}};
    }
    if (rows && !image->is_on_device)
        surfaces_add(q, surfaces, rows, image->count);
    return rows;
}

/* Gives the strip's totals in back-end memory. */
static const error_totals *queue_strip(queue *q, const compare_job *job, strip_number strip,
                                       surface_list *inputs, surface_list *outputs) {
    const uint32_t count = job->images->count;
    const channel_buffer *a = take_rows(q, &job->images[IMAGE_A], strip, SSIM_SIDE - 1, inputs);
    const channel_buffer *b = take_rows(q, &job->images[IMAGE_B], strip, SSIM_SIDE - 1, inputs);
    const channel_buffer *map = take_rows(q, &job->images[IMAGE_MAP], strip, 0, outputs);
    compare_task *tasks = queue_take_host(q, count * sizeof *tasks);
    error_totals *totals = queue_take_cleared(q, count * sizeof *totals);
    if (queue_failed(q))
        return NULL;
    for (uint32_t c = 0; c < count; c++) {
        const uint64_t end = job->images->buffers[c].area.y1 * (strip.index + 1) / strip.count;
        tasks[c] =
            (compare_task){a[c].channel,
                           b[c].channel,
                           job->images[IMAGE_MAP].count ? map[c].channel : (pixel_channel){0},
                           &totals[c],
                           a[c].area.x1,
                           (uint32_t)end - a[c].area.y0,
                           rect_height(a[c].area),
                           depth_of_channel(job, c)};
    }
    surfaces_upload(q, inputs);
    STAGE_FOR(q, compare)(q, tasks, count);
    return totals;
}

static void compare_strip(chunk *work, compare_job *job, strip_number strip) {
    queue *q = work->q;
    surface_list inputs = {0}, outputs = {0};
    const error_totals *queued = queue_strip(q, job, strip, &inputs, &outputs);
    const error_totals *totals =
        queued ? queue_fetch(q, queued, job->images->count * sizeof *totals) : NULL;
    if (totals && strip.index + 1 == strip.count)
        chunk_pixels_queued(work);
    surfaces_download(q, &outputs);
    for (uint32_t c = 0; totals && !queue_failed(q) && c < job->images->count; c++) {
        job->totals[c].squares += sum_of_squares(&totals[c].differences);
        job->totals[c].similarity += (int64_t)totals[c].similarity;
        job->totals[c].max_error =
            max_u32(job->totals[c].max_error, totals[c].differences.max_error);
    }
    list_free(&inputs);
    list_free(&outputs);
    queue_next_strip(q, false);
}

static double psnr_of(double relative_squared_error) {
    return relative_squared_error > 0 ? -10 * log10(relative_squared_error) : INFINITY;
}

static double windows_along(uint32_t length) {
    return max_u32(length, SSIM_SIDE - 1) - (SSIM_SIDE - 1);
}

static void write_results(const compare_job *job) {
    gpuj2k_difference overall = {0};
    double relative = 0, channels_with_ssim = 0;
    for (uint32_t c = 0; c < job->images->count; c++) {
        const rect area = job->images->buffers[c].area;
        const double range = (double)(UINT32_MAX >> (32 - depth_of_channel(job, c)));
        const double squares = (double)job->totals[c].squares, samples = (double)rect_area(area);
        const double windows = windows_along(area.x1) * windows_along(area.y1);
        const double similarity = (double)job->totals[c].similarity / (1 << SSIM_FRACTION_BITS);
        const gpuj2k_difference result = {0, job->totals[c].max_error, squares / samples,
                                          psnr_of(squares / (range * range) / samples),
                                          windows > 0 ? similarity / windows : NAN};
        sized_write(channel_result(job, c), &result, sizeof result);
        overall.max_error = max_u32(overall.max_error, result.max_error);
        overall.mean_squared_error += squares;
        overall.ssim += windows > 0 ? result.ssim : 0;
        relative += squares / (range * range);
        channels_with_ssim += windows > 0;
    }
    overall.mean_squared_error /= (double)job->state.samples;
    overall.psnr = psnr_of(relative / (double)job->state.samples);
    overall.ssim = channels_with_ssim > 0 ? overall.ssim / channels_with_ssim : NAN;
    sized_write(job->overall, &overall, sizeof overall);
}

static void run(chunk *work) {
    compare_job *job = (compare_job *)work->jobs[0];
    uint32_t tallest = 1;
    for (uint32_t c = 0; c < job->images->count; c++)
        tallest = max_u32(tallest, job->images->buffers[c].area.y1);
    const uint64_t strips =
        (job->state.samples - 1) / min_u64(work->strip_samples, MOST_STRIP_SAMPLES) + 1;
    memset(job->totals, 0, job->images->count * sizeof *job->totals);
    chunk_await_callers(work);
    for (strip_number strip = {0, min_u64(strips, tallest)};
         strip.index < strip.count && !queue_failed(work->q); strip.index++)
        compare_strip(work, job, strip);
    if (!queue_failed(work->q))
        write_results(job);
}

gpuj2k_status gpuj2k_compare(gpuj2k_codec *codec, const gpuj2k_compare_job *job,
                             gpuj2k_report *report) {
    static const pipeline steps = {sizeof(compare_job), BYTES_PER_SAMPLE, prepare, run,
                                   .joins_jobs = false};
    return submit_and_wait(codec, &steps, job, NULL, report);
}
