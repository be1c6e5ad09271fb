#include "scheduler/backlog.h"

#include "scheduler/sizes.h"

/* A search along a line gives up after so many batches, to keep its cost apart from the length. */
enum { LONGEST_SEARCH = 64 };

size_class batch_size_class(const gpuj2k_batch *batch) {
    return batch->whole.samples <= SMALL_SAMPLES ? SMALL : LARGE;
}

void backlog_init(backlog *waiting) {
    for (size_class size = SMALL; size < SIZE_CLASSES; size++)
        TAILQ_INIT(&waiting->lines[size]);
}

/* False if none of its jobs waits any more. */
static bool find_next_job(gpuj2k_batch *batch) {
    while (batch->next < batch->count && !batch_next_job(batch)->is_waiting)
        batch->next++;
    return batch->next < batch->count;
}

void backlog_add(backlog *waiting, gpuj2k_batch *batch) {
    if (!find_next_job(batch))
        return;
    const size_class size = batch_size_class(batch);
    waiting->waiting[size].samples += batch->whole.samples;
    waiting->waiting[size].cost += batch->whole.cost;
    batch->due = checked_add(waiting->taken_samples, batch->whole.samples);
    gpuj2k_batch *ahead = TAILQ_LAST(&waiting->lines[size], batch_line);
    for (uint32_t passed = 0; ahead && ahead->due > batch->due && passed < LONGEST_SEARCH; passed++)
        ahead = TAILQ_PREV(ahead, batch_line, link);
    if (ahead)
        TAILQ_INSERT_AFTER(&waiting->lines[size], ahead, batch, link);
    else
        TAILQ_INSERT_HEAD(&waiting->lines[size], batch, link);
}

size_t backlog_heads(const backlog *waiting, gpuj2k_batch *heads[SIZE_CLASSES]) {
    gpuj2k_batch *small = TAILQ_FIRST(&waiting->lines[SMALL]);
    gpuj2k_batch *large = TAILQ_FIRST(&waiting->lines[LARGE]);
    const bool large_leads = large && (!small || large->due < small->due);
    heads[0] = large_leads ? large : small;
    heads[1] = large_leads ? small : large;
    return heads[1] ? 2 : heads[0] != NULL;
}

void backlog_remove(backlog *waiting, ticket *entry) {
    gpuj2k_batch *batch = entry->batch;
    const size_class size = batch_size_class(batch);
    entry->is_waiting = false;
    waiting->waiting[size].samples -= entry->job->samples;
    waiting->waiting[size].cost -= entry->cost;
    if (!find_next_job(batch))
        TAILQ_REMOVE(&waiting->lines[size], batch, link);
}

/* A chunk waits for the streams and the row callbacks of all its jobs, and no caller should be held
 * up by another's. */
static bool can_join(const gpuj2k_batch *head, const gpuj2k_batch *other) {
    const bool waits_alike =
        head->fence.stream == other->fence.stream || (!head->fence.mark && !other->fence.mark);
    return head->steps == other->steps && head->has_device_pixels == other->has_device_pixels &&
           waits_alike && !head->has_row_callbacks && !other->has_row_callbacks;
}

/* The room was worked out for jobs that need no more memory than the first. */
static bool has_room_for(const job_group *taken, const job_state *job, uint64_t room) {
    return checked_add(taken->work.samples, job->samples) <= room &&
           job->extra_bytes_per_sample <= taken->jobs[0]->extra_bytes_per_sample;
}

/* False once the chunk is full. */
static bool take_from(backlog *waiting, gpuj2k_batch *batch, uint64_t room, job_group *taken) {
    const size_t most = batch->steps->joins_jobs ? MOST_JOBS_IN_CHUNK : 1;
    while (batch->next < batch->count) {
        ticket *entry = &batch->tickets[batch->next];
        const uint64_t samples = checked_add(taken->work.samples, entry->job->samples);
        if (taken->count == most || (taken->count && !has_room_for(taken, entry->job, room)))
            return false;
        backlog_remove(waiting, entry);
        taken->tickets[taken->count] = entry;
        taken->jobs[taken->count++] = entry->job;
        taken->work = (workload){samples, taken->work.cost + entry->cost};
    }
    return true;
}

void backlog_take(backlog *waiting, gpuj2k_batch *head, uint64_t room, job_group *taken) {
    taken->count = 0;
    taken->work = (workload){0};
    uint32_t skipped = 0;
    for (gpuj2k_batch *batch = head, *behind; batch && skipped < LONGEST_SEARCH; batch = behind) {
        behind = TAILQ_NEXT(batch, link);
        if (batch != head && !can_join(head, batch))
            skipped++;
        else if (!take_from(waiting, batch, room, taken))
            break;
    }
    waiting->taken_samples = checked_add(waiting->taken_samples, taken->work.samples);
}
