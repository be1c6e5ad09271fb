#include "cli/tasks/pipeline.h"
#include "cli/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* While one batch of a device is coded, the next is already being sent. */
enum { BATCHES_PER_DEVICE = 2, MAX_BATCH = 256, MAX_OPEN_FILES = 1024, DESCRIPTORS_PER_FILE = 4 };
/* A GPU needs many images at once to be busy, and the CPU does not. */
#define CPU_BUDGET ((uint64_t)192 << 20)
#define GPU_BUDGET ((uint64_t)2 << 30)

typedef STAILQ_HEAD(, task) task_queue;
typedef struct pipeline pipeline;

typedef struct {
    pipeline *line;
    gpuj2k_codec *codec;
    pthread_mutex_t lock; /* a codec takes one caller at a time */
} device_lane;

struct pipeline {
    const settings *asked;
    const file_plan *plan;
    task_step *first_step;
    progress meter;
    device_lane lanes[MAX_DEVICES];
    uint32_t lane_count;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t wake_workers, wake_lanes;
    task_queue awaiting_memory, awaiting_codec, coded;
    size_t next_file, open_files, max_open_files;
    uint64_t held_bytes, budget;
    bool has_forecast;
};

static bool is_finished(const pipeline *line) {
    return line->next_file == line->plan->count && !line->open_files;
}

static task *take_first(task_queue *queue) {
    task *first = STAILQ_FIRST(queue);
    STAILQ_REMOVE_HEAD(queue, link);
    return first;
}

/* A task holds its samples and about as much again; the codecs need room too. */
static void set_budget(pipeline *line, uint32_t backend) {
    const uint64_t wanted = backend == GPUJ2K_CUDA ? GPU_BUDGET * line->lane_count : CPU_BUDGET;
    const uint64_t allowed = line->asked->memory_limit / 4;
    line->budget = wanted < allowed ? wanted : allowed;
}

/* ---- Lanes ---------------------------------------------------------------------------------- */

static size_t take_batch(pipeline *line, task **batch) {
    const uint64_t share = line->budget / (BATCHES_PER_DEVICE * line->lane_count + 1);
    uint64_t bytes = 0;
    size_t count = 0;
    task_queue others = STAILQ_HEAD_INITIALIZER(others);
    while (!STAILQ_EMPTY(&line->awaiting_codec) && count < MAX_BATCH && bytes <= share) {
        task *next = take_first(&line->awaiting_codec);
        if (count && next->awaited != batch[0]->awaited) {
            STAILQ_INSERT_TAIL(&others, next, link);
        } else {
            batch[count++] = next;
            bytes += next->memory_bytes;
        }
    }
    STAILQ_CONCAT(&others, &line->awaiting_codec);
    STAILQ_CONCAT(&line->awaiting_codec, &others);
    return count;
}

static gpuj2k_status submit(gpuj2k_codec *codec, task *const *tasks, size_t count,
                            gpuj2k_batch **batch, gpuj2k_report *report) {
    union {
        gpuj2k_decode_job decode[MAX_BATCH];
        gpuj2k_encode_job encode[MAX_BATCH];
        gpuj2k_transcode_job transcode[MAX_BATCH];
    } jobs;
    const size_t job_size = tasks[0]->job.decode.struct_size; /* every job starts with it */
    for (size_t i = 0; i < count; i++)
        memcpy((char *)&jobs + i * job_size, &tasks[i]->job, job_size);
    switch (tasks[0]->awaited) {
    case AWAIT_DECODE:
        return gpuj2k_submit_decode(codec, jobs.decode, count, NULL, batch, report);
    case AWAIT_ENCODE:
        return gpuj2k_submit_encode(codec, jobs.encode, count, NULL, batch, report);
    default:
        return gpuj2k_submit_transcode(codec, jobs.transcode, count, batch, report);
    }
}

static void code_batch(device_lane *lane, task *const *tasks, size_t count) {
    const double started = seconds_now();
    gpuj2k_batch *batch = NULL;
    gpuj2k_report submission = GPUJ2K_INIT(gpuj2k_report);
    pthread_mutex_lock(&lane->lock);
    (void)submit(lane->codec, tasks, count, &batch, &submission);
    pthread_mutex_unlock(&lane->lock);
    if (batch)
        (void)gpuj2k_batch_wait(batch, -1);
    for (size_t i = 0; i < count; i++) {
        task *each = tasks[i];
        write_behind_end(&each->behind);
        each->report = submission;
        if (batch)
            (void)gpuj2k_batch_report(batch, i, &each->report);
        if (!each->written.image) /* not the decode of --verify */
            each->backend = each->report.backend;
        each->coding_seconds += seconds_now() - started;
    }
    if (batch)
        gpuj2k_batch_destroy(batch);
}

static void *run_lane(void *argument) {
    device_lane *lane = argument;
    pipeline *line = lane->line;
    task *batch[MAX_BATCH];
    pthread_mutex_lock(&line->lock);
    while (!is_finished(line)) {
        const size_t count = take_batch(line, batch);
        if (!count) {
            pthread_cond_wait(&line->wake_lanes, &line->lock);
            continue;
        }
        pthread_mutex_unlock(&line->lock);
        code_batch(lane, batch, count);
        pthread_mutex_lock(&line->lock);
        if (batch[0]->backend == GPUJ2K_CUDA)
            set_budget(line, GPUJ2K_CUDA);
        for (size_t i = 0; i < count; i++)
            STAILQ_INSERT_TAIL(&line->coded, batch[i], link);
        pthread_cond_broadcast(&line->wake_workers);
    }
    pthread_mutex_unlock(&line->lock);
    return NULL;
}

/* ---- Workers -------------------------------------------------------------------------------- */

/* The first header tells how many samples a byte of input stands for. */
static void give_forecast(pipeline *line, const task *first) {
    const double files = (double)line->plan->total_size / (double)first->file->size;
    const double samples = (double)first->samples * files / line->lane_count;
    gpuj2k_coding coding = line->asked->coding;
    if (line->asked->command == COMMAND_DECODE)
        (void)gpuj2k_get_coding(first->coded.image, &coding);
    else if (line->asked->command == COMMAND_TRANSCODE)
        coding.flags = 0; /* one side is Part 1, and takes most of the time */
    for (device_lane *lane = line->lanes; lane < line->lanes + line->lane_count; lane++)
        gpuj2k_codec_expect(lane->codec, samples < 0x1p63 ? (uint64_t)samples : UINT64_MAX,
                            coding.flags & GPUJ2K_HT);
    line->has_forecast = true;
}

static void pass_on(pipeline *line, task *waiting) {
    if (!line->has_forecast) /* so nothing has reached a codec yet */
        give_forecast(line, waiting);
    if (waiting->awaited == AWAIT_MEMORY) {
        STAILQ_INSERT_TAIL(&line->awaiting_memory, waiting, link);
    } else {
        STAILQ_INSERT_TAIL(&line->awaiting_codec, waiting, link);
        pthread_cond_broadcast(&line->wake_lanes);
    }
}

/* Runs one step with the lock released. `held_bytes` is what the task has been granted. */
static void advance(pipeline *line, task *current, bool was_coded, uint64_t held_bytes) {
    pthread_mutex_unlock(&line->lock);
    task_step *step = current->then;
    current->then = NULL;
    const bool worked =
        (!was_coded || note_report(&current->notes, &current->report)) && step(current);
    const bool has_ended = !worked || !current->then;
    if (has_ended)
        task_end(current, worked);
    pthread_mutex_lock(&line->lock);
    if (!has_ended) {
        pass_on(line, current);
        return;
    }
    line->held_bytes -= held_bytes;
    line->open_files--;
    pthread_cond_broadcast(&line->wake_workers);
}

static void start_file(pipeline *line, const planned_file *file) {
    task *fresh = file->is_skipped ? NULL : malloc(sizeof *fresh);
    if (!fresh) {
        if (file->is_skipped)
            report_skipped(line->asked, file);
        else
            say("%s: out of memory", file->input);
        progress_count(&line->meter, file->is_skipped ? FILE_SKIPPED : FILE_FAILED, 0);
        return;
    }
    *fresh = (task){.asked = line->asked,
                    .file = file,
                    .codec = line->lanes[0].codec,
                    .meter = &line->meter,
                    .then = line->first_step,
                    .started = seconds_now()};
    line->open_files++;
    advance(line, fresh, false, 0);
}

/* Finishing comes before starting. An image that is over the budget runs alone. */
static bool do_some_work(pipeline *line) {
    task *waiting = STAILQ_FIRST(&line->awaiting_memory);
    if (!STAILQ_EMPTY(&line->coded)) {
        task *coded = take_first(&line->coded);
        advance(line, coded, true, coded->memory_bytes);
    } else if (waiting &&
               (!line->held_bytes || (line->held_bytes < line->budget &&
                                      waiting->memory_bytes <= line->budget - line->held_bytes))) {
        line->held_bytes += waiting->memory_bytes;
        advance(line, take_first(&line->awaiting_memory), false, waiting->memory_bytes);
    } else if (!waiting && line->next_file < line->plan->count &&
               line->open_files < line->max_open_files) {
        start_file(line, &line->plan->files[line->next_file++]);
    } else {
        return false;
    }
    return true;
}

static void *run_worker(void *argument) {
    pipeline *line = argument;
    pthread_mutex_lock(&line->lock);
    while (!is_finished(line))
        if (!do_some_work(line))
            pthread_cond_wait(&line->wake_workers, &line->lock);
    pthread_cond_broadcast(&line->wake_workers);
    pthread_cond_broadcast(&line->wake_lanes);
    pthread_mutex_unlock(&line->lock);
    return NULL;
}

/* ---- Setting up ----------------------------------------------------------------------------- */

static size_t files_that_may_be_open(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 1;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    const rlim_t files = limit.rlim_cur / DESCRIPTORS_PER_FILE / 2 + 1; /* half is left to CUDA */
    return files < MAX_OPEN_FILES ? files : MAX_OPEN_FILES;
}

static size_t count_workers(const pipeline *line) {
    gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
    (void)gpuj2k_codec_usage(line->lanes[0].codec, &usage);
    const size_t threads = (size_t)usage.threads * line->lane_count;
    return threads < line->plan->count ? threads : line->plan->count;
}

/* The calling thread is one of the workers. Fewer threads than wanted are only slower. */
static bool run_threads(pipeline *line) {
    const size_t workers = count_workers(line);
    const size_t lanes = line->plan->count > 1 ? BATCHES_PER_DEVICE * line->lane_count : 1;
    pthread_t *threads = calloc(lanes + workers, sizeof *threads);
    size_t started = 0;
    for (size_t i = 0; threads && i < lanes; i++)
        started +=
            !pthread_create(&threads[started], NULL, run_lane, &line->lanes[i % line->lane_count]);
    for (size_t i = 1; started && i < workers; i++)
        started += !pthread_create(&threads[started], NULL, run_worker, line);
    if (started)
        (void)run_worker(line);
    for (size_t i = 0; i < started; i++)
        (void)pthread_join(threads[i], NULL);
    free(threads);
    return started || complain("cannot start a thread");
}

int pipeline_run(const settings *asked, const file_plan *plan, gpuj2k_codec *const *codecs,
                 uint32_t codec_count, task_step *first_step) {
    pipeline line = {.asked = asked,
                     .plan = plan,
                     .first_step = first_step,
                     .lane_count = codec_count,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .wake_workers = PTHREAD_COND_INITIALIZER,
                     .wake_lanes = PTHREAD_COND_INITIALIZER,
                     .awaiting_memory = STAILQ_HEAD_INITIALIZER(line.awaiting_memory),
                     .awaiting_codec = STAILQ_HEAD_INITIALIZER(line.awaiting_codec),
                     .coded = STAILQ_HEAD_INITIALIZER(line.coded),
                     .max_open_files = files_that_may_be_open()};
    for (uint32_t i = 0; i < codec_count; i++)
        line.lanes[i] = (device_lane){&line, codecs[i], PTHREAD_MUTEX_INITIALIZER};
    set_budget(&line, asked->config.backend);
    progress_start(&line.meter, plan, asked->quiet);
    const bool ran = run_threads(&line);
    progress_end(&line.meter, ran && asked->out_dir && !asked->quiet);
    return ran && !line.meter.counts[FILE_FAILED] ? EXIT_SUCCESS : EXIT_FAILURE;
}
