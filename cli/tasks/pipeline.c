#include "cli/tasks/pipeline.h"
#include "cli/messages/text.h"
#include "cli/tasks/process.h"

#include <stdlib.h>

/* A GPU needs many images at once to be busy, and the CPU does not. */
#define CPU_BUDGET ((uint64_t)192 << 20)
#define GPU_BUDGET ((uint64_t)1280 << 20)
/* The encoder takes half as many at a time, and pinning more would only delay the first files. */
#define GPU_ENCODING_BUDGET ((uint64_t)800 << 20)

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
    joined_output *joined; /* or NULL */

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t has_work;
    pthread_t *others; /* the workers beside the calling thread */
    size_t other_count, most_workers;
    device devices[MAX_DEVICES];
    task_queue awaiting_memory, awaiting_turn, coded;
    STAILQ_HEAD(, series) unstarted; /* whose pages or frames come before any further file */
    /* For a joined output: the file that may add to it, and the first that failed. */
    const planned_file *turn, *first_failure;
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

static bool has_more_files(const pipeline *line) {
    return line->next_file < line->plan->count && !line->first_failure;
}

static bool is_finished(const pipeline *line) {
    return !has_more_files(line) && !line->open_files && STAILQ_EMPTY(&line->unstarted);
}

static task *take_first(task_queue *queue) {
    task *first = STAILQ_FIRST(queue);
    STAILQ_REMOVE_HEAD(queue, link);
    return first;
}

/* For a joined output, in the plan's order. */
static void enqueue(const pipeline *line, task_queue *queue, task *waiting) {
    task *before = NULL;
    for (task *each = STAILQ_FIRST(queue); line->joined && each && each->file < waiting->file;
         each = STAILQ_NEXT(each, link))
        before = each;
    if (!line->joined)
        STAILQ_INSERT_TAIL(queue, waiting, link);
    else if (before)
        STAILQ_INSERT_AFTER(queue, before, waiting, link);
    else
        STAILQ_INSERT_HEAD(queue, waiting, link);
}

/* A task holds its samples and about as much again; the codecs need room too. */
static void set_budget(pipeline *line, uint32_t backend) {
    const uint64_t of_gpu =
        line->asked->command == COMMAND_ENCODE ? GPU_ENCODING_BUDGET : GPU_BUDGET;
    const uint64_t wanted = backend == GPUJ2K_CUDA ? of_gpu * line->device_count : CPU_BUDGET;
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
    if (waiting->awaited == AWAIT_MEMORY || waiting->awaited == AWAIT_TURN) {
        enqueue(line,
                waiting->awaited == AWAIT_TURN ? &line->awaiting_turn : &line->awaiting_memory,
                waiting);
        return;
    }
    open_file *file = (open_file *)waiting;
    file->coder = least_busy_device(line);
    file->coder->samples += waiting->samples;
    pthread_mutex_unlock(&line->lock);
    submit(file);
    pthread_mutex_lock(&line->lock);
}

static bool follows_failure(const pipeline *line, const task *waiting) {
    return line->first_failure && waiting->file > line->first_failure;
}

static bool can_take_turn(const pipeline *line) {
    const task *waiting = STAILQ_FIRST(&line->awaiting_turn);
    return waiting && (waiting->file == line->turn || follows_failure(line, waiting));
}

/* The file whose turn it is never waits, since those that hold the memory may be waiting for it. */
static bool can_grant_memory(const pipeline *line) {
    const task *waiting = STAILQ_FIRST(&line->awaiting_memory);
    return waiting && (!line->held_bytes || waiting->file == line->turn ||
                       (line->held_bytes < line->budget &&
                        waiting->memory_bytes <= line->budget - line->held_bytes));
}

static bool can_start_file(const pipeline *line) {
    const series *first = STAILQ_FIRST(&line->unstarted);
    return STAILQ_EMPTY(&line->awaiting_memory) &&
           (first ? !first->is_busy : has_more_files(line)) &&
           line->open_files < line->max_open_files;
}

static void pass_turn(pipeline *line, const planned_file *ended, bool worked) {
    if (line->joined && worked && ended == line->turn)
        line->turn++;
    else if (line->joined && !worked && (!line->first_failure || ended < line->first_failure))
        line->first_failure = ended;
}

static bool give_up(task *self) { return self->is_void = true; }

static void *run_worker(void *argument);

/* Not until there is work for a second one: a lone small file takes less time than they take to
 * start. Fewer threads than wanted are only slower. */
static void start_other_workers(pipeline *line) {
    if (line->others)
        return;
    line->others = calloc(line->most_workers + 1, sizeof *line->others);
    for (size_t i = 1; line->others && i < line->most_workers; i++)
        line->other_count +=
            !pthread_create(&line->others[line->other_count], NULL, run_worker, line);
}

/* Runs one step with the lock released. `held_bytes` is what the task has been granted. */
static void advance(pipeline *line, task *current, bool was_coded, uint64_t held_bytes) {
    const bool leaves_work = !STAILQ_EMPTY(&line->coded) || can_take_turn(line) ||
                             can_grant_memory(line) || can_start_file(line);
    task_step *step = follows_failure(line, current) ? give_up : current->then;
    if (leaves_work)
        start_other_workers(line);
    pthread_mutex_unlock(&line->lock);
    if (leaves_work)
        pthread_cond_signal(&line->has_work);
    current->then = NULL;
    const bool worked = (!was_coded || collect_job(current)) && step(current);
    const bool has_ended = !worked || !current->then;
    const planned_file *file = current->file;
    series *pages = current->pages;
    if (has_ended)
        task_end(current, worked);
    pthread_mutex_lock(&line->lock);
    if (!has_ended) {
        pass_on(line, current);
        return;
    }
    if (pages)
        STAILQ_INSERT_TAIL(&line->unstarted, pages, link);
    pass_turn(line, file, worked);
    line->held_bytes -= held_bytes;
    line->open_files--;
}

static task *new_task(pipeline *line, const planned_file *file) {
    open_file *fresh = malloc(sizeof *fresh);
    if (!fresh) {
        say("%s: out of memory", file->input);
        progress_count(&line->meter, FILE_FAILED, 0);
        pass_turn(line, file, false);
        return NULL;
    }
    *fresh = (open_file){.line = line};
    fresh->work = (task){.asked = line->asked,
                         .file = file,
                         .joined = line->joined,
                         .codec = line->devices[0].codec,
                         .meter = &line->meter,
                         .pinned = line->pinned,
                         .unpinned = line->unpinned,
                         .then = line->first_step,
                         .started = seconds_now()};
    line->open_files++;
    return &fresh->work;
}

static void start_file(pipeline *line, const planned_file *file) {
    task *fresh = new_task(line, file);
    if (fresh)
        advance(line, fresh, false, 0);
}

/* Reading a frame may take any time, so the lock is released for it. */
static void start_member(pipeline *line, series *from) {
    task *fresh = new_task(line, from->whole);
    from->is_busy = true;
    pthread_mutex_unlock(&line->lock);
    const bool has_member = fresh && series_next(from, line->pinned, &fresh->member, &fresh->notes);
    pthread_mutex_lock(&line->lock);
    from->is_busy = false;
    if (has_member) {
        fresh->file = &fresh->member.file;
        advance(line, fresh, false, 0);
        return;
    }
    STAILQ_REMOVE_HEAD(&line->unstarted, link);
    series_release(from);
    line->open_files -= fresh != NULL;
    free(fresh);
}

/* Finishing comes before starting. An image that is over the budget runs alone. */
static bool do_some_work(pipeline *line) {
    if (!STAILQ_EMPTY(&line->coded)) {
        task *coded = take_first(&line->coded);
        advance(line, coded, true, coded->memory_bytes);
    } else if (can_take_turn(line)) {
        task *next = take_first(&line->awaiting_turn);
        advance(line, next, false, next->memory_bytes);
    } else if (can_grant_memory(line)) {
        task *granted = take_first(&line->awaiting_memory);
        line->held_bytes += granted->memory_bytes;
        advance(line, granted, false, granted->memory_bytes);
    } else if (can_start_file(line) && !STAILQ_EMPTY(&line->unstarted)) {
        start_member(line, STAILQ_FIRST(&line->unstarted));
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

static size_t count_workers(const pipeline *line) {
    gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
    (void)gpuj2k_codec_usage(line->devices[0].codec, &usage);
    const size_t threads = (size_t)usage.threads * line->device_count;
    return threads + line->plan->is_stream; /* one may be waiting for a frame */
}

/* The calling thread is one of the workers. */
static void run_workers(pipeline *line) {
    line->most_workers = count_workers(line);
    pthread_mutex_lock(&line->lock);
    if (line->plan->is_stream)
        start_other_workers(line);
    pthread_mutex_unlock(&line->lock);
    (void)run_worker(line);
    for (size_t i = 0; i < line->other_count; i++)
        (void)pthread_join(line->others[i], NULL);
    free(line->others);
}

static int run_plan_to_end(pipeline *line) {
    const settings *asked = line->asked;
    if (line->plan->is_stream) {
        series *frames = series_of_stream(line->plan, asked);
        if (!frames) {
            say("out of memory");
            return EXIT_FAILURE;
        }
        STAILQ_INSERT_TAIL(&line->unstarted, frames, link);
        line->next_file++;
    }
    /* One input may have many pages. Without the recyclers it is only slower. */
    if (line->plan->count > 1 || (asked->command == COMMAND_ENCODE && asked->out_dir)) {
        line->pinned = recycler_create();
        line->unpinned = recycler_create();
    }
    set_budget(line, asked->config.backend);
    progress_start(&line->meter, line->plan, asked->quiet);
    run_workers(line);
    recycler_destroy(line->pinned);
    recycler_destroy(line->unpinned);
    progress_end(&line->meter, asked->is_batch && !asked->quiet);
    return line->meter.counts[FILE_FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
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
                     .awaiting_turn = STAILQ_HEAD_INITIALIZER(line.awaiting_turn),
                     .unstarted = STAILQ_HEAD_INITIALIZER(line.unstarted),
                     .coded = STAILQ_HEAD_INITIALIZER(line.coded),
                     .max_open_files = files_that_may_be_open()};
    for (uint32_t i = 0; i < codec_count; i++)
        line.devices[i].codec = codecs[i];
    if (!asked->joins)
        return run_plan_to_end(&line);
    joined_output joined;
    line.joined = &joined;
    line.turn = plan->files;
    return joined_open(&joined, asked, plan) ? joined_close(&joined, run_plan_to_end(&line))
                                             : EXIT_FAILURE;
}
