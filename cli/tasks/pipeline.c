#include "cli/tasks/pipeline.h"
#include "cli/messages/text.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_OPEN_FILES = 4096, DESCRIPTORS_PER_FILE = 4 };
/* A GPU needs many images at once to be busy, and the CPU does not. */
#define CPU_BUDGET ((uint64_t)192 << 20)
#define GPU_BUDGET ((uint64_t)1280 << 20)

typedef STAILQ_HEAD(, task) task_queue;

typedef struct {
    gpuj2k_codec *codec;
    uint64_t samples; /* of its jobs in flight */
} device;

typedef struct {
    const settings *asked;
    const run_plan *plan;
    task_step *first_step;
    progress meter;
    uint32_t device_count;
    recycler *pinned, *unpinned;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t has_work;
    device devices[MAX_DEVICES];
    task_queue awaiting_memory, coded;
    size_t next_file, open_files, max_open_files;
    uint64_t held_bytes, budget;
    bool has_forecast, has_gpu_budget;
} pipeline;

typedef struct {
    task work; /* first, so that task_end frees the whole */
    pipeline *line;
    device *coder;
    gpuj2k_batch *batch; /* of its one job; NULL if that could not be submitted */
    double submitted;
} open_file;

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
    const uint64_t wanted = backend == GPUJ2K_CUDA ? GPU_BUDGET * line->device_count : CPU_BUDGET;
    const uint64_t allowed = line->asked->memory_limit / 4;
    line->budget = wanted < allowed ? wanted : allowed;
    line->has_gpu_budget = backend == GPUJ2K_CUDA;
    if (line->has_gpu_budget)
        recycler_start_pinning(line->pinned, line->devices[0].codec);
    recycler_set_limit(line->pinned, line->budget + line->budget / 2);
    recycler_set_limit(line->unpinned, line->budget + line->budget / 2);
}

/* ---- Jobs ----------------------------------------------------------------------------------- */

static device *least_busy_device(pipeline *line) {
    device *least = line->devices;
    for (device *each = least; each < line->devices + line->device_count; each++)
        least = each->samples < least->samples ? each : least;
    return least;
}

static void hand_back(void *user, gpuj2k_batch *batch, size_t index) {
    open_file *file = user;
    pipeline *line = file->line;
    task *coded = &file->work;
    if (batch)
        (void)gpuj2k_job_wait(batch, index, 0, &coded->report);
    coded->coding_seconds += seconds_now() - file->submitted;
    pthread_mutex_lock(&line->lock);
    file->coder->samples -= coded->samples;
    if (coded->report.backend == GPUJ2K_CUDA && !line->has_gpu_budget)
        set_budget(line, GPUJ2K_CUDA);
    if (STAILQ_EMPTY(&line->coded)) /* a worker that leaves work wakes the next */
        pthread_cond_signal(&line->has_work);
    STAILQ_INSERT_TAIL(&line->coded, coded, link);
    pthread_mutex_unlock(&line->lock);
}

/* Called without the lock. Another thread may have the file before this returns. */
static void submit(open_file *file) {
    task *work = &file->work;
    gpuj2k_codec *codec = file->coder->codec;
    work->report = GPUJ2K_INIT(gpuj2k_report);
    file->submitted = seconds_now();
    if (work->awaited == AWAIT_DECODE)
        (void)gpuj2k_submit_decode(codec, &work->job.decode, 1, NULL, &file->batch, &work->report);
    else if (work->awaited == AWAIT_ENCODE)
        (void)gpuj2k_submit_encode(codec, &work->job.encode, 1, NULL, &file->batch, &work->report);
    else
        (void)gpuj2k_submit_transcode(codec, &work->job.transcode, 1, &file->batch, &work->report);
    if (file->batch)
        (void)gpuj2k_batch_on_job_end(file->batch, hand_back, file);
    else
        hand_back(file, NULL, 0);
}

static bool collect_job(task *coded) {
    gpuj2k_batch_destroy(((open_file *)coded)->batch);
    write_behind_end(&coded->behind);
    if (!coded->written.image) /* not the decode of --verify */
        coded->backend = coded->report.backend;
    return note_report(&coded->notes, &coded->report);
}

/* ---- Workers -------------------------------------------------------------------------------- */

/* The first header tells how many samples a byte of input stands for. */
static void give_forecast(pipeline *line, const task *first) {
    const double files = (double)line->plan->unfinished_size / (double)first->file->size;
    const double samples = (double)first->samples * files / line->device_count;
    gpuj2k_coding coding = line->asked->coding;
    if (line->asked->command & (COMMAND_DECODE | COMMAND_CHECK))
        (void)gpuj2k_get_coding(first->coded.image, &coding);
    else if (line->asked->command == COMMAND_TRANSCODE)
        coding.flags = 0; /* one side is Part 1, and takes most of the time */
    for (device *each = line->devices; each < line->devices + line->device_count; each++)
        gpuj2k_codec_expect(each->codec, samples < 0x1p63 ? (uint64_t)samples : UINT64_MAX,
                            coding.flags & GPUJ2K_HT);
    line->has_forecast = true;
}

static void pass_on(pipeline *line, task *waiting) {
    if (!line->has_forecast) /* so nothing has reached a codec yet */
        give_forecast(line, waiting);
    if (waiting->awaited == AWAIT_MEMORY) {
        STAILQ_INSERT_TAIL(&line->awaiting_memory, waiting, link);
        return;
    }
    open_file *file = (open_file *)waiting;
    file->coder = least_busy_device(line);
    file->coder->samples += waiting->samples;
    pthread_mutex_unlock(&line->lock);
    submit(file);
    pthread_mutex_lock(&line->lock);
}

static bool can_grant_memory(const pipeline *line) {
    const task *waiting = STAILQ_FIRST(&line->awaiting_memory);
    return waiting &&
           (!line->held_bytes || (line->held_bytes < line->budget &&
                                  waiting->memory_bytes <= line->budget - line->held_bytes));
}

static bool can_start_file(const pipeline *line) {
    return STAILQ_EMPTY(&line->awaiting_memory) && line->next_file < line->plan->count &&
           line->open_files < line->max_open_files;
}

/* Runs one step with the lock released. `held_bytes` is what the task has been granted. */
static void advance(pipeline *line, task *current, bool was_coded, uint64_t held_bytes) {
    const bool leaves_work =
        !STAILQ_EMPTY(&line->coded) || can_grant_memory(line) || can_start_file(line);
    pthread_mutex_unlock(&line->lock);
    if (leaves_work)
        pthread_cond_signal(&line->has_work);
    task_step *step = current->then;
    current->then = NULL;
    const bool worked = (!was_coded || collect_job(current)) && step(current);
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
}

static void start_file(pipeline *line, const planned_file *file) {
    open_file *fresh = malloc(sizeof *fresh);
    if (!fresh) {
        say("%s: out of memory", file->input);
        progress_count(&line->meter, FILE_FAILED, 0);
        return;
    }
    *fresh = (open_file){.line = line};
    fresh->work = (task){.asked = line->asked,
                         .file = file,
                         .codec = line->devices[0].codec,
                         .meter = &line->meter,
                         .pinned = line->pinned,
                         .unpinned = line->unpinned,
                         .then = line->first_step,
                         .started = seconds_now()};
    line->open_files++;
    advance(line, &fresh->work, false, 0);
}

/* Finishing comes before starting. An image that is over the budget runs alone. */
static bool do_some_work(pipeline *line) {
    if (!STAILQ_EMPTY(&line->coded)) {
        task *coded = take_first(&line->coded);
        advance(line, coded, true, coded->memory_bytes);
    } else if (can_grant_memory(line)) {
        task *granted = take_first(&line->awaiting_memory);
        line->held_bytes += granted->memory_bytes;
        advance(line, granted, false, granted->memory_bytes);
    } else if (can_start_file(line)) {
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
            pthread_cond_wait(&line->has_work, &line->lock);
    pthread_cond_broadcast(&line->has_work);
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

void pipeline_prepare_process(void) {
    enum { HEAP_STEP = 16 << 20, LARGEST_HEAP_BLOCK = 32 << 20, OTHER_DESCRIPTORS = 128 };
    /* Each change to a heap's size stops all the other threads' page faults. */
    (void)mallopt(M_TOP_PAD, HEAP_STEP);                 /* NOLINT(concurrency-mt-unsafe) */
    (void)mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK); /* NOLINT(concurrency-mt-unsafe) */
    /* Once there are threads, each doubling of the table of descriptors takes Linux many ms. */
    const int last =
        fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)files_that_may_be_open() + OTHER_DESCRIPTORS);
    if (last >= 0)
        (void)close(last);
}

static size_t count_workers(const pipeline *line) {
    gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
    (void)gpuj2k_codec_usage(line->devices[0].codec, &usage);
    const size_t threads = (size_t)usage.threads * line->device_count;
    return threads < line->plan->count ? threads : line->plan->count;
}

/* The calling thread is one of the workers. Fewer threads than wanted are only slower. */
static void run_workers(pipeline *line) {
    const size_t workers = count_workers(line);
    pthread_t *threads = calloc(workers + 1, sizeof *threads);
    size_t started = 0;
    for (size_t i = 1; threads && i < workers; i++)
        started += !pthread_create(&threads[started], NULL, run_worker, line);
    (void)run_worker(line);
    for (size_t i = 0; i < started; i++)
        (void)pthread_join(threads[i], NULL);
    free(threads);
}

int pipeline_run(const settings *asked, const run_plan *plan, gpuj2k_codec *const *codecs,
                 uint32_t codec_count, task_step *first_step) {
    pipeline line = {.asked = asked,
                     .plan = plan,
                     .first_step = first_step,
                     .device_count = codec_count,
                     .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                     .has_work = PTHREAD_COND_INITIALIZER,
                     .awaiting_memory = STAILQ_HEAD_INITIALIZER(line.awaiting_memory),
                     .coded = STAILQ_HEAD_INITIALIZER(line.coded),
                     .max_open_files = files_that_may_be_open()};
    for (uint32_t i = 0; i < codec_count; i++)
        line.devices[i].codec = codecs[i];
    if (plan->count > 1) { /* without them it is only slower */
        line.pinned = recycler_create();
        line.unpinned = recycler_create();
    }
    set_budget(&line, asked->config.backend);
    progress_start(&line.meter, plan, asked->quiet);
    run_workers(&line);
    recycler_destroy(line.pinned);
    recycler_destroy(line.unpinned);
    progress_end(&line.meter, asked->is_batch && !asked->quiet);
    return line.meter.counts[FILE_FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
}
