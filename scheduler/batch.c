#include "scheduler/batch.h"

#include <stdlib.h>

#include "base/sized.h"
#include "scheduler/clock.h"

static void admit(gpuj2k_batch *batch, ticket *entry, const job_rules *rules) {
    job_state *job = entry->job;
    if (job->has_device_pixels && !rules->reach.has_device)
        record_error(&job->why, GPUJ2K_E_ARGUMENT, "a CPU codec cannot reach device pixels");
    entry->has_ended = failed(&job->why);
    entry->is_waiting = !entry->has_ended;
    if (entry->has_ended)
        return;
    entry->cost = job_cost(job->samples, job->coded_bytes, job->is_ht);
    batch->unfinished++;
    batch->whole.samples += job->samples;
    batch->whole.cost += entry->cost;
    batch->has_row_callbacks |= job->has_row_callbacks;
    batch->has_device_pixels |= job->has_device_pixels;
    batch->fence.jobs_to_pass += job->has_device_pixels;
    job->fence = job->has_device_pixels ? &batch->fence : NULL;
}

gpuj2k_batch *batch_create(const pipeline *steps, const void *jobs, size_t count, job_rules *rules,
                           diagnosis *why) {
    gpuj2k_batch *batch = malloc(sizeof *batch);
    if (!batch) {
        (void)fail_memory(why);
        return NULL;
    }
    *batch = (gpuj2k_batch){.steps = steps, .memory = {.supplier = &heap_supplier}, .count = count};
    fence_init(&batch->fence);
    pthread_mutex_init(&batch->lock, NULL);
    clock_init_condition(&batch->progress);
    uint8_t *records = arena_take_zeroed(&batch->memory, count, steps->job_size, why);
    batch->tickets = arena_take_zeroed(&batch->memory, count, sizeof(ticket), why);
    if (!records || !batch->tickets) {
        batch_free(batch);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        ticket *entry = &batch->tickets[i];
        *entry = (ticket){.job = (job_state *)(records + i * steps->job_size), .batch = batch};
        steps->prepare(entry->job, sized_item(jobs, i), rules, &batch->memory);
        admit(batch, entry, rules);
    }
    return batch;
}

void batch_free(gpuj2k_batch *batch) {
    pthread_cond_destroy(&batch->progress);
    pthread_mutex_destroy(&batch->lock);
    fence_destroy(&batch->fence);
    arena_release(&batch->memory);
    free(batch);
}

/* Both are called, and return, with the lock held. */
static void call_back(gpuj2k_batch *batch, size_t index) {
    pthread_mutex_unlock(&batch->lock);
    batch->on_end(batch->user, batch, index);
    pthread_mutex_lock(&batch->lock);
}

static void count_as_finished(gpuj2k_batch *batch) {
    if (--batch->unfinished == 0)
        pthread_cond_broadcast(&batch->progress);
}

void batch_end_job(ticket *ended) {
    gpuj2k_batch *batch = ended->batch;
    pthread_mutex_lock(&batch->lock);
    ended->has_ended = true;
    if (batch->job_watchers)
        pthread_cond_broadcast(&batch->progress);
    if (batch->on_end) {
        ended->is_announced = true;
        call_back(batch, (size_t)(ended - batch->tickets));
    }
    count_as_finished(batch);
    pthread_mutex_unlock(&batch->lock);
}

bool batch_set_callback(gpuj2k_batch *batch, gpuj2k_job_ended *on_end, void *user) {
    pthread_mutex_lock(&batch->lock);
    const bool is_first = !batch->on_end;
    if (is_first) {
        batch->on_end = on_end;
        batch->user = user;
        batch->unfinished++;
        for (size_t i = 0; i < batch->count; i++)
            if (batch->tickets[i].has_ended && !batch->tickets[i].is_announced)
                call_back(batch, i);
        count_as_finished(batch);
    }
    pthread_mutex_unlock(&batch->lock);
    return is_first;
}

bool batch_await(gpuj2k_batch *batch, int32_t timeout_ms) {
    const uint64_t until = clock_after(timeout_ms);
    pthread_mutex_lock(&batch->lock);
    while (batch->unfinished && clock_wait(&batch->progress, &batch->lock, until)) {
    }
    const bool has_finished = !batch->unfinished;
    pthread_mutex_unlock(&batch->lock);
    return has_finished;
}

bool batch_await_job(gpuj2k_batch *batch, size_t index, int32_t timeout_ms) {
    const uint64_t until = clock_after(timeout_ms);
    const ticket *awaited = &batch->tickets[index];
    pthread_mutex_lock(&batch->lock);
    batch->job_watchers++;
    while (!awaited->has_ended && clock_wait(&batch->progress, &batch->lock, until)) {
    }
    batch->job_watchers--;
    const bool has_ended = awaited->has_ended;
    pthread_mutex_unlock(&batch->lock);
    return has_ended;
}
