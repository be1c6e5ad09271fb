#include "scheduler/placement.h"

#include "decoder/pipeline.h"
#include "transcoder/pipeline.h"

/* See earliest_start. With 64 or 256 callers on an H200, forty starts in a chunk's time did better
 * than six, ten, twenty or no pacing. */
enum { PACED_FROM_CHUNKS = 4, STARTS_IN_CHUNK_TIME = 40, LONGEST_PACE = 1 * MILLISECOND };

static bool is_free(const worker *member) {
    return member->state == WORKER_ASLEEP || member->state == WORKER_AWAKE;
}

/* The CPU's express workers take small jobs from any batch, since each is a core's worth. */
static bool suits_express(const gpuj2k_batch *batch, gpuj2k_backend backend) {
    return backend == GPUJ2K_CPU ? batch_next_job(batch)->job->samples <= SMALL_SAMPLES
                                 : batch_size_class(batch) == SMALL;
}

/* The first free worker gets the work, so that a light load keeps using the same warm memory. */
static worker *first_free(const team *crew, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < min_u32(end, crew->count); i++)
        if (is_free(&crew->members[i]))
            return &crew->members[i];
    return NULL;
}

static uint32_t cpu_workers_for(const worker_set *set, const gpuj2k_batch *batch) {
    return suits_express(batch, GPUJ2K_CPU) ? set->cpu.most : set->cpu.bulk;
}

static bool decodes_part1(const gpuj2k_batch *batch) {
    return batch->steps == &decode_pipeline && !batch_next_job(batch)->job->is_ht;
}

/* Part 1 decoding is one kernel of many milliseconds, and a small batch should never wait behind
 * one. With 256 callers on an H200, sixteen workers on eight hardware queues were a fifth slower
 * than eight. */
static bool needs_own_queues(const gpuj2k_batch *batch) {
    return batch_size_class(batch) == SMALL || decodes_part1(batch) ||
           batch->steps == &transcode_pipeline;
}

static uint32_t cuda_workers_for(const worker_set *set, const gpuj2k_batch *batch) {
    if (needs_own_queues(batch) && !set->has_queue_for_each_worker)
        return CUDA_MAIN_WORKERS;
    if (batch_size_class(batch) == SMALL)
        return CUDA_BULK_WORKERS;
    const job_state *next = batch_next_job(batch)->job;
    const pipeline steps = pipeline_sized_for(batch->steps, next);
    return decodes_part1(batch) ? part1_decoding_workers(&steps, &set->memory, next)
                                : cuda_bulk_workers(&steps, &set->memory, next);
}

/* Half of the budget is for the chunks that run, and half for what idle workers keep. */
static uint64_t cpu_bytes_left(const worker_set *set) {
    return set->memory.host.limit / 2 - min_u64(set->cpu_bytes, set->memory.host.limit / 2);
}

static bool cpu_can_start(const worker_set *set, const gpuj2k_batch *batch) {
    const uint32_t workers = cpu_workers_for(set, batch);
    const job_state *next = batch_next_job(batch)->job;
    const pipeline steps = pipeline_sized_for(batch->steps, next);
    const uint64_t bytes = cpu_chunk_bytes(&steps, &set->memory, next->samples);
    return (set->cpu.count < workers || first_free(&set->cpu, 0, workers)) &&
           (!set->cpu_bytes || bytes <= cpu_bytes_left(set));
}

gpuj2k_backend backend_for(const worker_set *set, const gpuj2k_batch *batch) {
    const ticket *next = batch_next_job(batch);
    const size_class size = batch_size_class(batch);
    const bool has_cpu = !batch->has_device_pixels && cpu_can_start(set, batch);
    if (set->cuda_state == CUDA_READY)
        return has_cpu && forecast_favours_cpu(&set->model, size, next->job->is_ht, next->cost,
                                               set->waiting.waiting[size].cost)
                   ? GPUJ2K_CPU
                   : GPUJ2K_CUDA;
    /* While CUDA starts, the CPU takes only jobs that it will not be stuck with. */
    const bool awaits_cuda = set->cuda_state == CUDA_STARTING && size == LARGE &&
                             !forecast_beats_cuda_start(&set->model, next->cost);
    return has_cpu && !awaits_cuda ? GPUJ2K_CPU : GPUJ2K_AUTO;
}

worker *worker_for(const worker_set *set, const gpuj2k_batch *batch, gpuj2k_backend backend) {
    if (backend == GPUJ2K_CPU)
        return first_free(&set->cpu, 0, cpu_workers_for(set, batch));
    const team *crew = &set->cuda;
    worker *bulk = first_free(crew, 0, cuda_workers_for(set, batch));
    worker *express =
        suits_express(batch, GPUJ2K_CUDA) ? first_free(crew, crew->bulk, crew->most) : NULL;
    /* Beside large chunks, a small one needs an express worker's stream to get onto the GPU. */
    return express && (!bulk || set->model.cuda.chunks[LARGE]) ? express : bulk;
}

static bool may_take(const worker *self, const gpuj2k_batch *batch) {
    if (self->is_express)
        return suits_express(batch, self->q->backend);
    return self->q->backend == GPUJ2K_CPU ||
           self < self->set->cuda.members + cuda_workers_for(self->set, batch);
}

gpuj2k_batch *batch_for(const worker *self) {
    const gpuj2k_backend backend = self->q->backend;
    gpuj2k_batch *heads[SIZE_CLASSES];
    const size_t count = backlog_heads(&self->set->waiting, heads);
    for (size_t i = 0; i < count; i++)
        if (may_take(self, heads[i]) && backend_for(self->set, heads[i]) == backend)
            return heads[i];
    return NULL;
}

/* The callers of one chunk come back in a burst. If the first few of them each took a worker, all
 * the rest would wait for a whole chunk's time. So once the GPU is busy with several small chunks,
 * further ones start a little apart, and so the workers come free at different times. */
uint64_t earliest_start(const worker *self, const gpuj2k_batch *batch) {
    const forecast *model = &self->set->model;
    if (self->q->backend != GPUJ2K_CUDA || batch_size_class(batch) != SMALL ||
        !batch->steps->joins_jobs || model->cuda.chunks[SMALL] < PACED_FROM_CHUNKS ||
        self->set->waiting.waiting[SMALL].samples >= SMALLEST_CUDA_CHUNK)
        return 0;
    return model->last_small_start +
           min_u64(model->small_chunk_time / STARTS_IN_CHUNK_TIME, LONGEST_PACE);
}

/* Into how many shares of this chunk's size the GPU is divided. Small chunks differ much in size,
 * so among themselves they may make more shares than there are workers. */
static uint32_t company_of(const workload *on_gpu, size_class size, uint64_t waiting,
                           uint64_t samples, uint32_t workers) {
    enum { MOST_SMALL_SHARES = 64 };
    const uint64_t own = checked_add(samples, 1), small = waiting + on_gpu[SMALL].samples;
    const uint64_t among_all = min_u64((small + on_gpu[LARGE].samples) / own, workers - 1);
    const uint64_t among_small = size == SMALL ? min_u64(small / own, MOST_SMALL_SHARES - 1) : 0;
    return 1 + (uint32_t)max_u64(among_all, among_small);
}

chunk take_chunk(const worker *self, gpuj2k_batch *head, job_group *taken) {
    worker_set *set = self->set;
    const size_class size = batch_size_class(head);
    const uint64_t waiting = set->waiting.waiting[size].samples;
    const workload *on_gpu = set->model.cuda.running;
    const pipeline steps = pipeline_sized_for(head->steps, batch_next_job(head)->job);
    chunk work = empty_chunk(self->q, &steps, &set->memory);
    if (self->q->backend == GPUJ2K_CUDA) {
        /* A batch is cut into a part for each worker, and jobs that come singly count as one. */
        const uint64_t shared =
            head->count > 1 ? head->whole.samples : waiting + on_gpu[size].samples;
        const uint32_t workers = cuda_workers_for(set, head);
        backlog_take(&set->waiting, head,
                     decodes_part1(head) && head->count > 1
                         ? part1_decoding_room(&work, &steps, shared)
                         : cuda_chunk_room(&work, &steps, shared, workers),
                     taken);
        self->q->company = company_of(on_gpu, size, waiting, taken->work.samples, workers);
        work.queue_bit = 1U << (self - set->cuda.members);
    } else { /* beside a GPU, each job's place is a choice of its own */
        const uint64_t room = set->cuda_state == CUDA_READY ? 0 : cpu_chunk_room(&work, waiting);
        backlog_take(&set->waiting, head,
                     min_u64(room, cpu_bytes_left(set) / steps.bytes_per_sample), taken);
    }
    work.jobs = taken->jobs;
    work.count = taken->count;
    return work;
}
