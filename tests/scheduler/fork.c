/* The child of a fork. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "kit/forking.h"
#include "tests/support/deadlines.h"
#include "tests/support/picture.h"

TestSuite(forking, .timeout = DEADLOCK_SECONDS);

static bool works_only_with_a_new_codec(gpuj2k_codec *inherited, const byte_list *file) {
    gpuj2k_pixels pixels = GPUJ2K_INIT(gpuj2k_pixels);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    const bool is_refused = gpuj2k_decode(inherited, file->items, file->count, NULL, &pixels,
                                          &report) == GPUJ2K_E_ARGUMENT &&
                            strstr(report.message, "fork");
    gpuj2k_codec_destroy(inherited);
    return is_refused &&
           gpuj2k_decode(NULL, file->items, file->count, NULL, &pixels, NULL) == GPUJ2K_OK;
}

Test(forking, the_child_makes_its_own_codec) {
    gpuj2k_codec *codec = test_codec(GPUJ2K_CPU);
    picture image = smooth_picture(100, 100, 1, 8);
    byte_list file = must_encode(codec, &image, NULL);
    const pid_t child = fork_beside_threads();
    if (!child)
        _exit(!works_only_with_a_new_codec(codec, &file));
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    picture decoded = must_decode(codec, &file, NULL);
    cr_assert(pictures_equal(&image, &decoded));
    gpuj2k_codec_destroy(codec);
    picture_free(&decoded);
    picture_free(&image);
    list_free(&file);
}

typedef struct {
    atomic_bool has_worked;
    sem_t may_end;
} worker;

static void *work_then_sleep(void *argument) {
    worker *other = argument;
    for (struct timespec spent = {0}; !spent.tv_sec && spent.tv_nsec < 50000000;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    other->has_worked = true;
    sem_wait(&other->may_end);
    return NULL;
}

Test(forking, a_thread_that_is_starting_or_working_is_awaited) {
    worker other = {0};
    pthread_t thread;
    sem_init(&other.may_end, 0, 0);
    cr_assert_eq(pthread_create(&thread, NULL, work_then_sleep, &other), 0);
    await_sleeping_threads();
    cr_expect(other.has_worked);
    sem_post(&other.may_end);
    pthread_join(thread, NULL);
    sem_destroy(&other.may_end);
}
