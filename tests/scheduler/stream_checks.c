/* Sharing the question whether a caller's stream is idle. */
#include "scheduler/stream_checks.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/support/deadlines.h"

TestSuite(stream_checks, .timeout = DEADLOCK_SECONDS);

enum { CALLERS = 16, CALLS = 2000, STREAMS = 2 };

typedef struct { /* a stream that is idle whenever it is asked, if its number is 0 */
    atomic_ullong queued, finished;
} fake_stream;

typedef struct {
    stream_checks checks;
    fake_stream streams[STREAMS];
    atomic_uint callers, shared, wrong;
} crowd;

static bool ask(crowd *all, fake_stream *stream) {
    const uint64_t queued = stream->queued;
    sched_yield(); /* others queue more meanwhile, of which this answer says nothing */
    if (stream != all->streams)
        return false;
    stream->finished = queued;
    return true;
}

static void *call_often(void *argument) {
    crowd *all = argument;
    fake_stream *stream = &all->streams[all->callers++ % 4 == 3];
    for (uint32_t i = 0; i < CALLS; i++) {
        const uint64_t own_work = ++stream->queued;
        const stream_check next = stream_check_join(&all->checks, stream);
        if (next == STREAM_ASK_FOR_ALL)
            stream_check_answer(&all->checks, ask(all, stream));
        all->shared += next == STREAM_WAS_IDLE;
        all->wrong += next == STREAM_WAS_IDLE && stream->finished < own_work;
    }
    return NULL;
}

Test(stream_checks, an_answer_serves_only_its_own_stream_and_those_who_came_before_the_question) {
    static crowd all;
    stream_checks_init(&all.checks);
    pthread_t threads[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, call_often, &all), 0);
    for (size_t i = 0; i < CALLERS; i++)
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
    cr_assert_eq(all.wrong, 0);
    cr_assert_gt(all.shared, 0);
    stream_checks_destroy(&all.checks);
}

Test(stream_checks, nobody_waits_for_a_question_about_another_stream) {
    stream_checks checks;
    fake_stream streams[STREAMS];
    void *const per_thread = (void *)2;
    stream_checks_init(&checks);
    cr_assert_eq(stream_check_join(&checks, per_thread), STREAM_ASK_FOR_SELF);
    cr_assert_eq(stream_check_join(&checks, &streams[0]), STREAM_ASK_FOR_ALL);
    cr_assert_eq(stream_check_join(&checks, &streams[1]), STREAM_ASK_FOR_SELF);
    stream_check_answer(&checks, true);
    cr_assert_eq(stream_check_join(&checks, &streams[0]), STREAM_ASK_FOR_ALL); /* that is old */
    stream_check_answer(&checks, true);
    stream_checks_destroy(&checks);
}
