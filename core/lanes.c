#include "core/lanes.h"

#include <time.h>

#include "core/chunking.h"
#include "core/cuda.h"

/* A chunk that lacks memory is tried again in halves, down to strips of this many samples. */
enum { SMALLEST_STRIP = 1 << 14 };

static gpuj2k_batch **batch_for(lane_set *set, const lane *runner) {
    if (set->awaiting_solitude || set->has_solitary_lane)
        return NULL;
    gpuj2k_batch **link = &set->waiting;
    while (*link && !backend_takes_batch(set, runner->q, *link))
        link = &(*link)->next;
    return *link ? link : NULL;
}

/* The first idle lane gets the work, so that a light load keeps using the same warm memory. */
static void wake_a_lane(lane_set *set) {
    for (lane *runner = set->lanes; runner < set->lanes + set->count; runner++)
        if (runner->is_idle && batch_for(set, runner)) {
            pthread_cond_signal(&runner->has_work);
            return;
        }
}

static void count_as_ordered(lane *runner) {
    lane_set *set = runner->set;
    if (!runner->unordered)
        return;
    runner->q->ops->mark_pixels_done(runner->q);
    pthread_mutex_lock(&set->lock);
    runner->batch->ordered += runner->unordered;
    runner->batch->lanes_used |= 1U << (runner - set->lanes);
    runner->unordered = 0;
    pthread_cond_broadcast(&set->progress);
    pthread_mutex_unlock(&set->lock);
}

static bool is_half_empty(const memory_budget *budget) {
    return __atomic_load_n(&budget->held, __ATOMIC_RELAXED) < budget->limit / 2;
}

/* Once the caller's stream moves on, the chunk cannot be tried again. So while memory is short, the
 * word waits until the chunk is over. */
void chunk_pixels_queued(chunk *work) {
    lane *runner = work->runner;
    if (runner && runner->unordered && !queue_failed(work->q) &&
        is_half_empty(&runner->set->host_budget) && is_half_empty(&runner->set->device_budget))
        count_as_ordered(runner);
}

/* Waits until no other lane runs, and takes back the memory that all of them hold. */
static void enter_solitude(lane_set *set) {
    pthread_mutex_lock(&set->lock);
    set->running--;
    set->awaiting_solitude++;
    pthread_cond_broadcast(&set->progress);
    while (set->running)
        pthread_cond_wait(&set->progress, &set->lock);
    set->awaiting_solitude--;
    set->running++;
    set->has_solitary_lane = true;
    const uint32_t count = set->count;
    pthread_mutex_unlock(&set->lock);
    for (uint32_t i = 0; i < count; i++)
        queue_reset(set->lanes[i].q, true);
}

static job_state *job_of(const chunk *work, const pipeline *steps, size_t index) {
    return (job_state *)((uint8_t *)work->jobs + index * steps->job_size);
}

static diagnosis attempt(chunk *work, const pipeline *steps) {
    steps->run(work);
    queue_wait(work->q);
    const diagnosis fault = work->q->fault;
    queue_reset(work->q, failed(&fault));
    return fault;
}

/* Alone, one job at a time, and in ever smaller strips. */
static void retry(const chunk *whole, const pipeline *steps) {
    enter_solitude(whole->runner->set);
    for (size_t i = 0; i < whole->count; i++) {
        job_state *job = job_of(whole, steps, i);
        chunk work = *whole;
        work.jobs = job;
        work.count = 1;
        work.runner = NULL;
        diagnosis fault = attempt(&work, steps);
        while (lacks_memory(&fault) && min_u64(work.strip_samples, job->samples) > SMALLEST_STRIP) {
            work.strip_samples = work.most_samples = min_u64(work.strip_samples, job->samples) / 4;
            fault = attempt(&work, steps);
        }
        diagnosis_merge(&job->why, &fault);
    }
}

static void run_chunk(lane *runner, chunk *work) {
    const pipeline *steps = runner->batch->steps;
    const diagnosis fault = attempt(work, steps);
    const bool can_retry =
        lacks_memory(&fault) && (runner->unordered || !runner->batch->has_device_pixels);
    if (can_retry)
        retry(work, steps);
    for (size_t i = 0; i < work->count; i++) {
        job_of(work, steps, i)->backend = work->q->backend;
        if (!can_retry)
            diagnosis_merge(&job_of(work, steps, i)->why, &fault);
    }
    count_as_ordered(runner);
}

/* Called, and returns, with the lock held. */
static void take_chunk(lane *runner, gpuj2k_batch **link) {
    lane_set *set = runner->set;
    gpuj2k_batch *batch = runner->batch = *link;
    uint64_t samples;
    chunk work = next_chunk(runner, batch, &samples);
    batch->taken += work.count;
    if (batch->taken == batch->count)
        *link = batch->next;
    runner->unordered = batch->has_device_pixels ? work.count : 0;
    runner->is_idle = false;
    set->running++;
    wake_a_lane(set);
    pthread_mutex_unlock(&set->lock);
    run_chunk(runner, &work);
    pthread_mutex_lock(&set->lock);
    runner->is_idle = true;
    set->running--;
    set->has_solitary_lane = false;
    set->pending_samples -= samples;
    batch->finished += work.count;
    if (batch->finished == batch->count || set->awaiting_solitude || set->is_stopping)
        pthread_cond_broadcast(&set->progress);
}

static void *work_through_batches(void *argument) {
    lane *runner = argument;
    lane_set *set = runner->set;
    pthread_mutex_lock(&set->lock);
    while (!set->is_stopping) {
        gpuj2k_batch **link = batch_for(set, runner);
        if (link) {
            take_chunk(runner, link);
        } else {
            wake_a_lane(set);
            pthread_cond_wait(&runner->has_work, &set->lock);
        }
    }
    /* A lane that still runs may use this queue's events, or take back its memory. */
    while (set->running || set->awaiting_solitude)
        pthread_cond_wait(&set->progress, &set->lock);
    pthread_mutex_unlock(&set->lock);
    queue_destroy(runner->q);
    return NULL;
}

void lanes_init(lane_set *set) {
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&set->progress, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&set->lock, NULL);
    pthread_mutex_init(&set->bus.lock, NULL);
}

bool lanes_add_queue(lane_set *set, queue *q, diagnosis *why) {
    if (!q)
        return false;
    pthread_mutex_lock(&set->lock);
    lane *runner = &set->lanes[set->count];
    *runner = (lane){.set = set, .q = q, .is_idle = true};
    pthread_cond_init(&runner->has_work, NULL);
    const bool started = thread_start(&runner->thread, work_through_batches, runner);
    set->count += started;
    pthread_mutex_unlock(&set->lock);
    if (started)
        return true;
    pthread_cond_destroy(&runner->has_work);
    queue_destroy(q);
    return fail_thread(why);
}

void lanes_set_cuda_state(lane_set *set, cuda_state state) {
    pthread_mutex_lock(&set->lock);
    set->cuda = state;
    wake_a_lane(set);
    pthread_mutex_unlock(&set->lock);
}

void lanes_destroy(lane_set *set) {
    pthread_mutex_lock(&set->lock);
    set->is_stopping = true;
    for (uint32_t i = 0; i < set->count; i++)
        pthread_cond_signal(&set->lanes[i].has_work);
    pthread_mutex_unlock(&set->lock);
    for (uint32_t i = 0; i < set->count; i++) {
        pthread_join(set->lanes[i].thread, NULL);
        pthread_cond_destroy(&set->lanes[i].has_work);
    }
    pthread_cond_destroy(&set->progress);
    pthread_mutex_destroy(&set->lock);
    pthread_mutex_destroy(&set->bus.lock);
}

void lanes_add_batch(lane_set *set, gpuj2k_batch *batch) {
    if (!batch->count)
        return;
    pthread_mutex_lock(&set->lock);
    gpuj2k_batch **last = &set->waiting;
    while (*last)
        last = &(*last)->next;
    *last = batch;
    set->pending_samples += batch->samples;
    wake_a_lane(set);
    pthread_mutex_unlock(&set->lock);
}

bool lanes_order_stream(lane_set *set, const gpuj2k_batch *batch, void *stream, diagnosis *why) {
    pthread_mutex_lock(&set->lock);
    while (batch->ordered < batch->count)
        pthread_cond_wait(&set->progress, &set->lock);
    pthread_mutex_unlock(&set->lock);
    for (uint32_t i = 0; i < MOST_LANES; i++)
        if ((batch->lanes_used >> i & 1) && !cuda_stream_follow(stream, set->lanes[i].q, why))
            return false;
    return true;
}

static struct timespec deadline_after(int32_t milliseconds) {
    const int64_t second = 1000000000;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t nanoseconds = now.tv_nsec + milliseconds * (second / 1000);
    return (struct timespec){now.tv_sec + nanoseconds / second, nanoseconds % second};
}

bool lanes_await_batch(lane_set *set, const gpuj2k_batch *batch, int32_t timeout_ms) {
    const struct timespec deadline = deadline_after(max_i32(timeout_ms, 0));
    pthread_mutex_lock(&set->lock);
    for (bool has_time = timeout_ms != 0; has_time && batch->finished < batch->count;)
        has_time =
            (timeout_ms < 0 ? pthread_cond_wait(&set->progress, &set->lock)
                            : pthread_cond_timedwait(&set->progress, &set->lock, &deadline)) == 0;
    const bool has_finished = batch->finished == batch->count;
    pthread_mutex_unlock(&set->lock);
    return has_finished;
}
