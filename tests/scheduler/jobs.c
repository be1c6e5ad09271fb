/* Single jobs among others: their ends, cancelling them, and their independence. */
#include <criterion/criterion.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "kit/subject.h"
#include "tests/support/deadlines.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

TestSuite(jobs, .timeout = DEADLOCK_SECONDS);

typedef struct { /* a flat image whose encoding stops at its first rows until it is let go */
    sem_t has_arrived, may_go;
    uint32_t width, rows_read;
    byte_list file;
    gpuj2k_batch *batch;
} blocker;

static int read_when_let_go(void *user, uint32_t y, uint32_t rows, void *to) {
    blocker *self = user;
    if (!y) {
        sem_post(&self->has_arrived);
        sem_wait(&self->may_go);
    }
    self->rows_read += rows;
    memset(to, 0, (size_t)self->width * rows);
    return 0;
}

static void block_a_worker(blocker *self, gpuj2k_codec *codec, uint32_t width, uint32_t height) {
    *self = (blocker){.width = width};
    sem_init(&self->has_arrived, 0, 0);
    sem_init(&self->may_go, 0, 0);
    const gpuj2k_pixels pixels = {sizeof pixels,
                                  .sample_type = GPUJ2K_U8,
                                  .width = width,
                                  .height = height,
                                  .components = 1,
                                  .user = self,
                                  .read_rows = read_when_let_go};
    const gpuj2k_coding coding = {sizeof coding, .flags = GPUJ2K_HT};
    const gpuj2k_sink sink = list_sink(&self->file);
    const gpuj2k_encode_job job = {sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
    cr_assert_eq(gpuj2k_submit_encode(codec, &job, 1, NULL, &self->batch, NULL), GPUJ2K_OK);
    sem_wait(&self->has_arrived);
}

static gpuj2k_status let_go(blocker *self) {
    sem_post(&self->may_go);
    const gpuj2k_status status = gpuj2k_batch_wait(self->batch, -1);
    gpuj2k_batch_destroy(self->batch);
    list_free(&self->file);
    return status;
}

enum { MOST_JOBS = 24 };

typedef struct { /* encodings of one image */
    picture image;
    byte_list alone, files[MOST_JOBS];
    gpuj2k_batch *batch;
} encodings;

static void submit_encodings(encodings *work, gpuj2k_codec *codec, const gpuj2k_coding *coding,
                             size_t count) {
    const gpuj2k_pixels pixels = picture_pixels(&work->image);
    gpuj2k_sink sinks[MOST_JOBS];
    gpuj2k_encode_job jobs[MOST_JOBS];
    work->alone = must_encode(NULL, &work->image, coding);
    for (size_t i = 0; i < count; i++) {
        sinks[i] = list_sink(&work->files[i]);
        jobs[i] =
            (gpuj2k_encode_job){sizeof *jobs, .from = &pixels, .coding = coding, .to = &sinks[i]};
    }
    cr_assert_eq(gpuj2k_submit_encode(codec, jobs, count, NULL, &work->batch, NULL), GPUJ2K_OK);
}

static void encodings_free(encodings *work) {
    gpuj2k_batch_destroy(work->batch);
    picture_free(&work->image);
    list_free(&work->alone);
    for (size_t i = 0; i < MOST_JOBS; i++)
        list_free(&work->files[i]);
}

static void count_ending(void *user, gpuj2k_batch *batch, size_t index) {
    ((atomic_uint *)user)[index] += gpuj2k_job_wait(batch, index, 0, NULL) != GPUJ2K_PENDING;
}

Test(jobs, a_waiting_job_is_cancelled_at_once_and_alone) {
    gpuj2k_codec *codec = codec_with((gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 1});
    blocker busy;
    block_a_worker(&busy, codec, 8, 8);
    encodings work = {.image = smooth_picture(30, 20, 3, 8)};
    submit_encodings(&work, codec, NULL, 4);
    atomic_uint endings[4] = {0};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert_eq(gpuj2k_job_cancel(work.batch, 0), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_batch_on_job_end(work.batch, count_ending, endings), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_batch_on_job_end(work.batch, count_ending, endings), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(gpuj2k_job_cancel(work.batch, 2), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_job_cancel(work.batch, 2), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_job_cancel(work.batch, 4), GPUJ2K_E_ARGUMENT);
    cr_assert(endings[0] == 1 && endings[1] == 0 && endings[2] == 1 && endings[3] == 0);
    cr_assert_eq(gpuj2k_job_wait(work.batch, 2, 0, &report), GPUJ2K_E_CANCELLED);
    cr_assert_str_eq(gpuj2k_status_name(report.status), "cancelled");
    cr_assert_eq(gpuj2k_job_wait(work.batch, 1, 5, NULL), GPUJ2K_PENDING);
    cr_assert_eq(gpuj2k_batch_report(work.batch, 2, NULL), GPUJ2K_PENDING);

    cr_assert_eq(let_go(&busy), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_batch_wait(work.batch, -1), GPUJ2K_E_CANCELLED);
    gpuj2k_batch_cancel(work.batch); /* too late to change anything */
    for (size_t i = 0; i < 4; i++) {
        cr_assert_eq(endings[i], 1);
        cr_assert_eq(gpuj2k_batch_report(work.batch, i, NULL),
                     i % 2 ? GPUJ2K_OK : GPUJ2K_E_CANCELLED);
        cr_assert(i % 2 ? files_equal(&work.alone, &work.files[i]) : !work.files[i].count);
    }
    encodings_free(&work);
    gpuj2k_codec_destroy(codec);
}

static void check_cancelling_strips(gpuj2k_backend backend) {
    enum { HEIGHT = 100000 };
    gpuj2k_codec *codec = codec_with((gpuj2k_config){.backend = backend,
                                                     .threads = 1,
                                                     .max_host_bytes = 64 << 20,
                                                     .max_device_bytes = 16 << 20});
    blocker busy;
    block_a_worker(&busy, codec, 256, HEIGHT);
    gpuj2k_batch_cancel(busy.batch);
    cr_assert_eq(let_go(&busy), GPUJ2K_E_CANCELLED);
    cr_assert_lt(busy.rows_read, HEIGHT / 10);
    encodings next = {.image = smooth_picture(30, 20, 1, 8)};
    submit_encodings(&next, codec, NULL, 1);
    cr_assert(gpuj2k_batch_wait(next.batch, -1) == GPUJ2K_OK &&
              files_equal(&next.alone, next.files));
    encodings_free(&next);
    gpuj2k_codec_destroy(codec);
}

Test(jobs, a_running_job_stops_within_a_strip) { check_cancelling_strips(GPUJ2K_CPU); }
Test(jobs, a_running_job_stops_within_a_strip_on_cuda) { check_cancelling_strips(GPUJ2K_CUDA); }

Test(jobs, a_small_job_does_not_wait_for_large_ones) {
    gpuj2k_codec *codec = codec_with((gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 2});
    blocker busy;
    block_a_worker(&busy, codec, 2048, 2048);
    encodings large = {.image = picture_of(2048, 1100, 1, 8, false)};
    picture_fill(&large.image, NULL, TEXTURE_FLAT, 0);
    submit_encodings(&large, codec, &(gpuj2k_coding){sizeof(gpuj2k_coding), .flags = GPUJ2K_HT}, 2);
    encodings small = {.image = smooth_picture(30, 20, 1, 8)};
    submit_encodings(&small, codec, NULL, 1);
    cr_assert_eq(gpuj2k_batch_wait(small.batch, -1), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_job_wait(large.batch, 0, 0, NULL), GPUJ2K_PENDING);
    cr_assert_eq(let_go(&busy), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_batch_wait(large.batch, -1), GPUJ2K_OK);
    encodings_free(&small);
    encodings_free(&large);
    gpuj2k_codec_destroy(codec);
}

/* Tiny blocks take far more memory than the scheduler expects of so few samples. */
Test(jobs, an_image_that_fits_alone_fits_among_others) {
    const gpuj2k_coding coding = {sizeof coding, .block_width = 4, .block_height = 4,
                                  .target_bytes = 96 * 96 / 2};
    uint32_t fitted = 0, limits = 0;
    for (uint64_t limit = 256 << 10; limit <= 3 << 20; limit += limit / 3, limits++) {
        const gpuj2k_config config = {.backend = GPUJ2K_CPU, .threads = 2, .max_host_bytes = limit};
        encodings work = {.image = picture_of(96, 96, 1, 8, false)};
        picture_fill(&work.image, NULL, TEXTURE_NOISE, limit);
        gpuj2k_codec *codec = codec_with(config);
        byte_list file = {0};
        const gpuj2k_status alone = try_encode(codec, &work.image, &coding, &file).status;
        list_free(&file);
        fitted += alone == GPUJ2K_OK;
        submit_encodings(&work, codec, &coding, MOST_JOBS);
        for (size_t i = 0; i < MOST_JOBS; i++) {
            cr_assert_eq(gpuj2k_job_wait(work.batch, i, -1, NULL), alone, "%zu", (size_t)limit);
            cr_assert(alone != GPUJ2K_OK || files_equal(&work.alone, &work.files[i]));
        }
        encodings_free(&work);
        gpuj2k_codec_destroy(codec);
    }
    cr_assert(fitted > 0 && fitted < limits, "%u of %u", fitted, limits);
}

static void check_trimming(gpuj2k_backend backend) {
    gpuj2k_codec *codec = codec_with((gpuj2k_config){.backend = backend, .threads = 3});
    for (uint32_t round = 0; round < 2; round++) {
        encodings work = {.image = smooth_picture(30, 20, 1, 8)};
        submit_encodings(&work, codec, NULL, 5);
        cr_assert_eq(gpuj2k_batch_wait(work.batch, -1), GPUJ2K_OK);
        gpuj2k_usage usage = usage_of(codec);
        cr_assert(usage.host_bytes && !usage.device_bytes == (backend == GPUJ2K_CPU));
        gpuj2k_codec_trim(codec);
        usage = usage_of(codec);
        cr_assert(!usage.host_bytes && !usage.device_bytes);
        encodings_free(&work);
    }
    gpuj2k_codec_destroy(codec);
}

Test(jobs, trimming_gives_all_memory_back) { check_trimming(GPUJ2K_CPU); }
Test(jobs, trimming_gives_all_memory_back_on_cuda) { check_trimming(GPUJ2K_CUDA); }

Test(jobs, trimming_does_not_wait_for_a_running_job) {
    gpuj2k_codec *codec = codec_with((gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 1});
    blocker busy;
    block_a_worker(&busy, codec, 8, 8);
    gpuj2k_codec_trim(codec);
    cr_assert_eq(let_go(&busy), GPUJ2K_OK);
    gpuj2k_codec_destroy(codec);
}
