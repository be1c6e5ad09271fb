#include "scheduler/row_feed.h"

#include "scheduler/attempts.h"

/* There is no second attempt, so strips are sized for a part of the memory. */
enum { CAUTION = 4 };

int row_feed_read(void *user, uint32_t y, uint32_t rows, void *to) {
    row_feed *feed = user;
    pthread_mutex_lock(&feed->lock);
    const bool is_next = y == feed->wanted.y; /* pushed rows cannot be read again */
    if (is_next)
        feed->wanted = (row_request){to, y, rows};
    pthread_cond_broadcast(&feed->changed);
    while (feed->wanted.rows && !feed->is_abandoned)
        pthread_cond_wait(&feed->changed, &feed->lock);
    const bool is_filled = is_next && !feed->wanted.rows;
    pthread_mutex_unlock(&feed->lock);
    return is_filled ? 0 : -1;
}

static void *encode_as_fed(void *argument) {
    row_feed *feed = argument;
    job_state *job = feed->job;
    queue *q = (job->backend == GPUJ2K_CUDA ? cuda_queue_create : cpu_queue_create)(&feed->setup,
                                                                                    &job->why);
    if (q) {
        budgets share =
            budgets_of(feed->memory.host.limit / CAUTION, feed->memory.device.limit / CAUTION);
        const pipeline steps = pipeline_sized_for(feed->steps, job);
        chunk work = empty_chunk(q, &steps, &share);
        work.host_budget = &feed->memory.host;
        work.jobs = &job;
        work.count = 1;
        const diagnosis fault = attempt_chunk(&work, feed->steps);
        diagnosis_merge(&job->why, &fault);
        queue_destroy(q);
    }
    pthread_mutex_lock(&feed->lock);
    feed->has_ended = true;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    return NULL;
}

static void destroy_lock(row_feed *feed) {
    pthread_cond_destroy(&feed->changed);
    pthread_mutex_destroy(&feed->lock);
}

bool row_feed_start(row_feed *feed, gpuj2k_codec *codec, const gpuj2k_batch *batch,
                    diagnosis *why) {
    const worker_set *set = &codec->workers;
    codec_note_work(codec, batch->whole.cost);
    const bool has_cuda = codec_awaits_cuda(codec);
    *feed = (row_feed){.job = batch->tickets[0].job, .steps = batch->steps, .setup = set->setup};
    feed->job->backend = has_cuda ? GPUJ2K_CUDA : GPUJ2K_CPU;
    feed->job->reads_rows_once = true;
    feed->memory = budgets_of(set->memory.host.limit, has_cuda ? set->memory.device.limit : 0);
    feed->setup.host_budget = &feed->memory.host;
    feed->setup.device_budget = &feed->memory.device;
    feed->setup.bus = NULL; /* its turns would outlive this queue */
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->changed, NULL);
    if (thread_start(&feed->thread, encode_as_fed, feed))
        return true;
    destroy_lock(feed);
    return fail_thread(why);
}

bool row_feed_await(row_feed *feed, row_request *wanted) {
    pthread_mutex_lock(&feed->lock);
    while (!feed->wanted.rows && !feed->has_ended)
        pthread_cond_wait(&feed->changed, &feed->lock);
    *wanted = feed->wanted;
    pthread_mutex_unlock(&feed->lock);
    return wanted->rows;
}

void row_feed_advance(row_feed *feed, uint32_t rows, size_t row_bytes) {
    pthread_mutex_lock(&feed->lock);
    row_request *wanted = &feed->wanted;
    *wanted = (row_request){wanted->to + rows * row_bytes, wanted->y + rows, wanted->rows - rows};
    if (!wanted->rows)
        pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

void row_feed_end(row_feed *feed) {
    pthread_mutex_lock(&feed->lock);
    feed->is_abandoned = true;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    pthread_join(feed->thread, NULL);
    destroy_lock(feed);
}
