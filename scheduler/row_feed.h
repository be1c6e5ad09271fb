/* Runs one encode job whose rows arrive when its caller chooses.
 *
 * The encoder pulls rows, so it runs on a thread of its own and sleeps until they are pushed. That
 * is none of the codec's workers, and has a memory budget apart from theirs: a caller may pause for
 * as long as it likes, or use the codec meanwhile, and nobody waits for it. */
#ifndef SCHEDULER_ROW_FEED_H
#define SCHEDULER_ROW_FEED_H

#include "scheduler/codec.h"

typedef struct { /* packed rows that the encoder waits for */
    uint8_t *to;
    uint32_t y, rows;
} row_request;

typedef struct {
    job_state *job;
    const pipeline *steps;
    queue_setup setup;
    budgets memory;
    pthread_t thread;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t changed;
    row_request wanted;
    bool is_abandoned, has_ended;
} row_feed;

/* The job's read_rows, with the feed as its user. */
int row_feed_read(void *user, uint32_t y, uint32_t rows, void *to);
bool row_feed_start(row_feed *feed, gpuj2k_codec *codec, const gpuj2k_batch *batch, diagnosis *why);
/* Waits for the encoder to want rows. False if it has ended instead. */
bool row_feed_await(row_feed *feed, row_request *wanted);
/* Says that the first so many of them are filled in. */
void row_feed_advance(row_feed *feed, uint32_t rows, size_t row_bytes);
/* Waits for the job's end. If it still wants rows, it fails. */
void row_feed_end(row_feed *feed);

#endif
