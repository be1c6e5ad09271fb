#include "scheduler/workers.h"

#include <stdlib.h>

#include "scheduler/attempts.h"
#include "scheduler/placement.h"

static bool start_worker(worker_set *set, team *crew, queue *q, diagnosis *why);

/* ---- Waking. All of this is called with the lock held. --------------------------------------- */

static bool is_paused(const worker_set *set) {
    return set->awaiting_solitude || set->has_solitary_worker;
}

/* The CPU's workers start when first needed. If one cannot, the team stays as it is, which is only
 * slower. */
static void grow_cpu_team(worker_set *set) {
    team *crew = &set->cpu;
    diagnosis ignored = {0};
    if (start_worker(set, crew, cpu_queue_create(&set->setup, &ignored), &ignored))
        return;
    crew->most = crew->count;
    crew->bulk = min_u32(crew->bulk, crew->count);
}

/* Wakes one worker for each line. That one wakes the next, if it leaves any jobs. */
static void wake_workers(worker_set *set) {
    gpuj2k_batch *heads[SIZE_CLASSES];
    const size_t count = is_paused(set) ? 0 : backlog_heads(&set->waiting, heads);
    for (size_t i = 0; i < count; i++) {
        const gpuj2k_backend backend = backend_for(set, heads[i]);
        worker *member = backend == GPUJ2K_AUTO ? NULL : worker_for(set, heads[i], backend);
        if (!member && backend == GPUJ2K_CPU) {
            grow_cpu_team(set);
        } else if (member && member->state == WORKER_ASLEEP) {
            member->state = WORKER_AWAKE;
            pthread_cond_signal(&member->has_work);
        }
    }
}

/* ---- Running a chunk ------------------------------------------------------------------------- */

static void record_cancellation(diagnosis *why) {
    record_error(why, GPUJ2K_E_CANCELLED, "the job was cancelled");
}

static void release_team(const team *crew, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        queue_release(crew->members[i].q);
}

/* Waits until no other worker runs, and takes back the memory that all of them hold. */
static void enter_solitude(worker_set *set) {
    pthread_mutex_lock(&set->lock);
    set->running--;
    set->awaiting_solitude++;
    pthread_cond_broadcast(&set->changed);
    while (set->running)
        pthread_cond_wait(&set->changed, &set->lock);
    set->awaiting_solitude--;
    set->running++;
    set->has_solitary_worker = true;
    const uint32_t on_cpu = set->cpu.count, on_cuda = set->cuda.count;
    pthread_mutex_unlock(&set->lock);
    release_team(&set->cpu, on_cpu);
    release_team(&set->cuda, on_cuda);
}

/* A job that has a queue to itself is cancelled by failing that queue, which ends every loop over
 * strips. A fault that came too late for the job must not reach the next one. */
static void set_own_queue(ticket *entry, queue *q) {
    if (entry->own_queue)
        (void)queue_take_fault(entry->own_queue);
    entry->own_queue = q;
}

static void run_alone(worker_set *set, chunk work, ticket *entry) {
    work.jobs = &entry->job;
    work.count = 1;
    work.queue_bit = 0;
    pthread_mutex_lock(&set->lock);
    set_own_queue(entry, work.q);
    const bool is_cancelled = entry->is_cancelled;
    pthread_mutex_unlock(&set->lock);
    if (is_cancelled)
        record_cancellation(&entry->job->why);
    else
        attempt_alone(&work, entry->batch->steps);
    pthread_mutex_lock(&set->lock);
    set_own_queue(entry, NULL);
    pthread_mutex_unlock(&set->lock);
}

/* Says whether the jobs ran just once, and to their end. */
static bool run_jobs(worker_set *set, chunk *work, const job_group *taken) {
    const diagnosis fault = attempt_chunk(work, taken->tickets[0]->batch->steps);
    bool is_alone = false;
    for (size_t i = 0; i < taken->count; i++) {
        taken->jobs[i]->backend = work->q->backend;
        if (settle_job(taken->jobs[i], &fault, taken->count > 1))
            continue;
        if (!is_alone)
            enter_solitude(set);
        is_alone = true;
        run_alone(set, *work, taken->tickets[i]);
    }
    chunk_leave_fences(work);
    return !is_alone && !failed(&fault) && !failed(&taken->jobs[0]->why);
}

static void start_running(worker *self, worker_state state) {
    self->state = state;
    self->set->running++;
    wake_workers(self->set);
}

static void stop_running(worker *self, worker_state next) {
    worker_set *set = self->set;
    self->state = next;
    set->running--;
    set->has_solitary_worker = false;
    if (set->awaiting_solitude || set->is_stopping)
        pthread_cond_broadcast(&set->changed);
    wake_workers(set);
}

/* The worker counts as free before its last caller hears, whose next job then finds it so. */
static void report(worker *self, const job_group *taken) {
    worker_set *set = self->set;
    for (size_t i = 0; i < taken->count; i++) {
        if (i && i + 1 == taken->count) {
            pthread_mutex_lock(&set->lock);
            self->state = WORKER_AWAKE;
            pthread_mutex_unlock(&set->lock);
        }
        batch_end_job(taken->tickets[i]);
    }
}

/* This and the next are called, and return, with the lock held. */
static void serve(worker *self, gpuj2k_batch *head) {
    worker_set *set = self->set;
    const bool is_cpu = self->q->backend == GPUJ2K_CPU;
    job_group taken;
    chunk work = take_chunk(self, head, &taken);
    forecast_entry entry = {self->q->backend, batch_size_class(head), taken.jobs[0]->is_ht,
                            .work = taken.work};
    const pipeline steps = pipeline_sized_for(head->steps, taken.jobs[0]);
    const uint64_t bytes = is_cpu ? cpu_chunk_bytes(&steps, &set->memory, taken.work.samples) : 0;
    forecast_start(&set->model, &entry);
    set->cpu_bytes += bytes;
    set_own_queue(taken.tickets[0], taken.count == 1 ? self->q : NULL);
    start_running(self, WORKER_RUNNING);
    pthread_mutex_unlock(&set->lock);

    if (is_cpu)
        pool_occupy(self->q->pool);
    const bool went_well = run_jobs(set, &work, &taken);
    if (is_cpu && !budget_is_half_empty(&set->memory.host))
        queue_release(self->q); /* see cpu_bytes_left */

    pthread_mutex_lock(&set->lock);
    set_own_queue(taken.tickets[0], NULL);
    set->cpu_bytes -= bytes;
    forecast_end(&set->model, &entry, went_well && !head->has_row_callbacks && !head->fence.mark);
    if (is_cpu) /* the caller of a small job is likely to bring the next */
        pool_vacate(self->q->pool, !set->model.cpu.chunks[LARGE]);
    stop_running(self, taken.count > 1 ? WORKER_REPORTING : WORKER_AWAKE);
    pthread_mutex_unlock(&set->lock);
    report(self, &taken);
    pthread_mutex_lock(&set->lock);
}

static void trim(worker *self) {
    worker_set *set = self->set;
    start_running(self, WORKER_TRIMMING);
    pthread_mutex_unlock(&set->lock);
    queue_release(self->q);
    pthread_mutex_lock(&set->lock);
    self->must_trim = false;
    pthread_cond_broadcast(&set->changed);
    stop_running(self, WORKER_AWAKE);
}

static void *work_until_stopped(void *argument) {
    worker *self = argument;
    worker_set *set = self->set;
    pthread_mutex_lock(&set->lock);
    while (!set->is_stopping) {
        gpuj2k_batch *head = is_paused(set) ? NULL : batch_for(self);
        const uint64_t start = head ? earliest_start(self, head) : NEVER;
        if (self->must_trim && !is_paused(set)) {
            trim(self);
        } else if (head && (!start || start <= clock_now())) {
            serve(self, head);
        } else {
            self->state = head ? WORKER_AWAKE : WORKER_ASLEEP;
            wake_workers(set);
            (void)clock_wait(&self->has_work, &set->lock, start);
            self->state = WORKER_AWAKE;
        }
    }
    /* A worker that still runs may use this queue's events, or take back its memory. */
    while (set->running || set->awaiting_solitude)
        pthread_cond_wait(&set->changed, &set->lock);
    pthread_mutex_unlock(&set->lock);
    queue_destroy(self->q); /* on this thread: see cuda_start_device */
    return NULL;
}

/* ---- The set --------------------------------------------------------------------------------- */

/* Gives the queue a worker, or destroys it. Called with the lock held. */
static bool start_worker(worker_set *set, team *crew, queue *q, diagnosis *why) {
    if (!q)
        return false;
    worker *member = &crew->members[crew->count];
    *member = (worker){
        .set = set, .q = q, .state = WORKER_AWAKE, .is_express = crew->count >= crew->bulk};
    clock_init_condition(&member->has_work);
    if (thread_start(&member->thread, work_until_stopped, member)) {
        crew->count++;
        return true;
    }
    pthread_cond_destroy(&member->has_work);
    queue_destroy(q);
    return fail_thread(why);
}

static bool add_worker(worker_set *set, team *crew, queue *q, diagnosis *why) {
    pthread_mutex_lock(&set->lock);
    const bool has_started = start_worker(set, crew, q, why);
    pthread_mutex_unlock(&set->lock);
    return has_started;
}

bool workers_init(worker_set *set, const queue_setup *setup, uint64_t host_bytes, bool uses_cpu,
                  diagnosis *why) {
    const uint32_t threads = pool_threads(setup->pool), on_cpu = uses_cpu ? threads : 0;
    set->memory = budgets_of(host_bytes, 0);
    set->setup = *setup;
    set->setup.host_budget = &set->memory.host;
    set->setup.device_budget = &set->memory.device;
    set->setup.bus = &set->bus;
    pthread_mutex_init(&set->bus.lock, NULL);
    pthread_mutex_init(&set->lock, NULL);
    pthread_cond_init(&set->changed, NULL);
    backlog_init(&set->waiting);
    forecast_init(&set->model, threads);
    worker *all = calloc(CUDA_WORKERS + on_cpu, sizeof *all);
    if (!all)
        return fail_memory(why);
    set->cuda = (team){all, 0, CUDA_BULK_WORKERS, CUDA_WORKERS};
    set->cpu = (team){all + CUDA_WORKERS, 0, cpu_bulk_workers(on_cpu), on_cpu};
    return !uses_cpu || add_worker(set, &set->cpu, cpu_queue_create(&set->setup, why), why);
}

bool workers_add_cuda(worker_set *set, uint64_t device_bytes, diagnosis *why) {
    set->memory.device.limit = device_bytes;
    set->has_queue_for_each_worker = cuda_has_queue_for_each_worker();
    for (uint32_t i = 0; i < CUDA_WORKERS; i++) {
        queue_setup setup = set->setup;
        setup.brief_priority = max_i32(setup.priority, INT32_MIN + 1) - 1;
        if (i >= CUDA_BULK_WORKERS) { /* a turn on the bus would be behind the large chunks */
            setup.priority = setup.brief_priority;
            setup.bus = NULL;
        }
        if (!add_worker(set, &set->cuda, cuda_queue_create(&setup, why), why))
            return false;
    }
    return true;
}

void workers_set_cuda_state(worker_set *set, cuda_state state) {
    __atomic_store_n(&set->cuda_state, state, __ATOMIC_RELEASE);
    if (state == CUDA_READY)
        set->model.multiprocessors = set->cuda.members[0].q->multiprocessors;
    pthread_cond_broadcast(&set->changed);
    wake_workers(set);
}

static worker *worker_at(const worker_set *set, uint32_t index) {
    if (index < set->cpu.count)
        return &set->cpu.members[index];
    return index - set->cpu.count < set->cuda.count ? &set->cuda.members[index - set->cpu.count]
                                                    : NULL;
}

void workers_destroy(worker_set *set) {
    worker *member;
    pthread_mutex_lock(&set->lock);
    set->is_stopping = true;
    for (uint32_t i = 0; (member = worker_at(set, i)); i++)
        pthread_cond_signal(&member->has_work);
    pthread_mutex_unlock(&set->lock);
    for (uint32_t i = 0; (member = worker_at(set, i)); i++) {
        pthread_join(member->thread, NULL);
        pthread_cond_destroy(&member->has_work);
    }
    free(set->cuda.members);
    pthread_cond_destroy(&set->changed);
    pthread_mutex_destroy(&set->lock);
    pthread_mutex_destroy(&set->bus.lock);
}

void workers_add_batch(worker_set *set, gpuj2k_batch *batch) {
    pthread_mutex_lock(&set->lock);
    backlog_add(&set->waiting, batch);
    wake_workers(set);
    pthread_mutex_unlock(&set->lock);
}

void workers_cancel(worker_set *set, ticket *entry) {
    diagnosis why = {0};
    record_cancellation(&why);
    pthread_mutex_lock(&set->lock);
    const bool was_waiting = entry->is_waiting;
    entry->is_cancelled = true;
    if (was_waiting) {
        backlog_remove(&set->waiting, entry);
        wake_workers(set);
    } else if (entry->own_queue) {
        queue_fail(entry->own_queue, &why);
    }
    pthread_mutex_unlock(&set->lock);
    if (was_waiting) {
        diagnosis_merge(&entry->job->why, &why);
        batch_end_job(entry);
    }
}

/* A worker that is alone has taken the others' memory back already, and gives back its own. */
static bool is_about_to_trim(const worker *member) {
    return member->state == WORKER_TRIMMING ||
           (member->must_trim && member->state != WORKER_RUNNING && !is_paused(member->set));
}

void workers_trim(worker_set *set) {
    worker *member;
    pthread_mutex_lock(&set->lock);
    for (uint32_t i = 0; (member = worker_at(set, i)); i++) {
        member->must_trim = true;
        pthread_cond_signal(&member->has_work);
    }
    for (uint32_t i = 0; (member = worker_at(set, i)); i++)
        while (is_about_to_trim(member)) {
            pthread_cond_signal(&member->has_work);
            pthread_cond_wait(&set->changed, &set->lock);
        }
    pthread_mutex_unlock(&set->lock);
}
