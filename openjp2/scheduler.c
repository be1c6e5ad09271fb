/* OpenJPEG's interface has no call that starts or ends the library, and its clients make a codec
 * for each tile or image. So the library's codecs belong to the process, and start at its first
 * job.
 *
 * There is usually one of them. A client may allow each call fewer threads than the machine has.
 * Such a call goes to a codec with that many threads for each caller that has been seen to wait at
 * the same time, so the process takes about the cores that it would take with OpenJPEG.
 *
 * A fork and an exit both take the codecs away from the tasks that run: the child has no threads,
 * and CUDA must be left alone before its own handlers take it down. Such a task is *lost*. It is
 * started again, on a new codec, if anybody still waits for it. So a client may go on in the child,
 * or in an exit handler of its own. */
#include "openjp2/scheduler.h"

#include <openjpeg.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_CODECS = 16,
    /* An exit from a signal handler may have interrupted a caller, who then never comes back. */
    EXIT_PATIENCE_SECONDS = 2
};

static struct {
    /* Shared while a codec is being handed a job, and exclusive for a fork or an exit. The lock,
     * which is taken second, must not be held then: the worker that is woken may take the caller's
     * core, and all other callers would wait for the length of its job. */
    pthread_rwlock_t gate;
    pthread_mutex_t lock;
    pthread_cond_t task_left;
    struct {
        gpuj2k_codec *codec;
        uint32_t threads;
        gpuj2k_backend backend;
    } codecs[MOST_CODECS];
    uint32_t codec_count, waiting_callers, most_callers;
    task *running, *leaving; /* the latter are those of codecs that an exit is stopping */
    bool avoids_cuda, has_seen_cuda;
} shared = {.gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .task_left = PTHREAD_COND_INITIALIZER};

static uint32_t machine_threads;
static pthread_once_t preparation = PTHREAD_ONCE_INIT;

/* ---- The tasks that run. All of this is called with the lock held. --------------------------- */

static void leave_list(task *self) {
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    self->batch = NULL;
}

static void collect(task *self) {
    (void)gpuj2k_job_wait(self->batch, 0, -1, &self->report);
    gpuj2k_batch_destroy(self->batch);
    leave_list(self);
}

static bool read_backend(gpuj2k_backend *backend, gpuj2k_report *report) {
    static const char *const names[] = {
        [GPUJ2K_AUTO] = "auto", [GPUJ2K_CPU] = "cpu", [GPUJ2K_CUDA] = "cuda"};
    const char *name = getenv("GPUJ2K_BACKEND");
    for (*backend = GPUJ2K_AUTO; *backend <= GPUJ2K_CUDA; ++*backend)
        if (!name || !*name || !strcasecmp(name, names[*backend]))
            return true;
    report->status = GPUJ2K_E_ARGUMENT;
    (void)snprintf(report->message, sizeof report->message,
                   "GPUJ2K_BACKEND must be auto, cpu or cuda, not \"%s\"", name);
    return false;
}

static gpuj2k_codec *codec_for(task *self) {
    while (shared.most_callers <= shared.waiting_callers) /* in powers of two, for few codecs */
        shared.most_callers = LARGER(2 * shared.most_callers, 1);
    const uint64_t allowed = (uint64_t)self->threads * shared.most_callers;
    const uint32_t threads =
        allowed ? (uint32_t)SMALLER(allowed, machine_threads) : machine_threads;
    gpuj2k_backend backend = GPUJ2K_CPU;
    if (!shared.avoids_cuda && !read_backend(&backend, &self->report))
        return NULL;
    self->may_fall_back = backend == GPUJ2K_AUTO;
    /* The last place is kept for a codec that does without CUDA. */
    const bool has_room = shared.codec_count + (backend != GPUJ2K_CPU) < MOST_CODECS;
    for (uint32_t i = shared.codec_count; i-- > 0;)
        if (!has_room ||
            (shared.codecs[i].threads == threads && shared.codecs[i].backend == backend))
            return shared.codecs[i].codec;
    /* The client asks for an image's memory itself, and OpenJPEG sets no limit on it. The work
     * items are more than OpenJPEG could hold in 32 GiB. */
    const gpuj2k_config config = {.struct_size = sizeof config,
                                  .backend = backend,
                                  .threads = threads,
                                  .max_samples = UINT64_MAX,
                                  .max_work_items = 1 << 28};
    gpuj2k_codec **codec = &shared.codecs[shared.codec_count].codec;
    if (gpuj2k_codec_create(&config, codec, &self->report) != GPUJ2K_OK)
        return NULL;
    shared.codecs[shared.codec_count].backend = backend;
    shared.codecs[shared.codec_count++].threads = threads;
    return *codec;
}

static void join_list(task *self) {
    self->link = &shared.running;
    self->next = shared.running;
    if (self->next)
        self->next->link = &self->next;
    shared.running = self;
}

/* ---- Fork and exit --------------------------------------------------------------------------- */

static void lock(void) { pthread_mutex_lock(&shared.lock); }
static void unlock(void) { pthread_mutex_unlock(&shared.lock); }

static void close_gate(void) {
    pthread_rwlock_wrlock(&shared.gate);
    lock();
}

static void open_gate(void) {
    unlock();
    pthread_rwlock_unlock(&shared.gate);
}

static void restart_in_child(void) {
    for (uint32_t i = 0; i < shared.codec_count; i++) {
        gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
        (void)gpuj2k_codec_usage(shared.codecs[i].codec, &usage);
        shared.avoids_cuda |= usage.has_touched_cuda;
    }
    for (task *each; (each = shared.running ? shared.running : shared.leaving); leave_list(each))
        each->report.status = GPUJ2K_E_CANCELLED;
    shared.codec_count = shared.waiting_callers = shared.most_callers = 0;
    shared.gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    pthread_cond_init(&shared.task_left, NULL);
    unlock();
}

/* Waiting lets go of the lock, so the old codecs and their tasks are set aside first. */
static void stop_codecs(void) {
    struct timespec deadline;
    (void)clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += EXIT_PATIENCE_SECONDS;
    if (pthread_rwlock_timedwrlock(&shared.gate, &deadline) != 0)
        return;
    const bool has_lock = pthread_mutex_timedlock(&shared.lock, &deadline) == 0;
    pthread_rwlock_unlock(&shared.gate);
    if (!has_lock)
        return;
    gpuj2k_codec *codecs[MOST_CODECS];
    const uint32_t count = shared.leaving ? 0 : shared.codec_count;
    for (uint32_t i = 0; i < count; i++)
        codecs[i] = shared.codecs[i].codec;
    shared.codec_count -= count;
    shared.avoids_cuda = true;
    if (count && shared.running) {
        shared.leaving = shared.running;
        shared.leaving->link = &shared.leaving;
        shared.running = NULL;
    }
    for (task *each = shared.leaving; each; each = each->next)
        gpuj2k_batch_cancel(each->batch);
    for (task *each = shared.leaving, *next; each; each = next) {
        next = each->next;
        (void)gpuj2k_batch_wait(each->batch, -1);
        if (!each->is_awaited)
            collect(each);
    }
    while (count && shared.leaving &&
           pthread_cond_timedwait(&shared.task_left, &shared.lock, &deadline) == 0)
        continue;
    for (uint32_t i = 0; i < count && !shared.leaving; i++)
        gpuj2k_codec_destroy(codecs[i]);
    unlock();
}

static void stop_codecs_with_thread(void *unused) {
    (void)unused;
    stop_codecs();
}

/* What C++ compilers call for a thread_local object. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

/* Exit handlers run from the newest to the oldest, and CUDA adds its own at some moment while it
 * starts in the background. Only the exiting thread's destructors are sure to run before them. */
__attribute__((constructor)) static void watch_main_thread(void) {
    if (gettid() == getpid())
        (void)__cxa_thread_atexit_impl(stop_codecs_with_thread, NULL, &shared);
}

/* Another thread may exit too. For that, a handler is added as soon as it is newer than CUDA's. */
static void watch_other_threads(const task *ended) {
    if (ended->report.backend == GPUJ2K_CUDA && !shared.has_seen_cuda)
        shared.has_seen_cuda = atexit(stop_codecs) == 0;
}

static void prepare(void) {
    machine_threads = (uint32_t)opj_get_num_cpus();
    (void)pthread_atfork(close_gate, open_gate, restart_in_child);
    (void)atexit(stop_codecs);
}

/* ---- The calls ------------------------------------------------------------------------------- */

/* Gives the task's codec, or NULL. It stays alive until the caller leaves the gate. */
static gpuj2k_codec *enter_gate(task *self) {
    pthread_once(&preparation, prepare);
    self->report = GPUJ2K_INIT(gpuj2k_report);
    pthread_rwlock_rdlock(&shared.gate);
    lock();
    gpuj2k_codec *codec = codec_for(self);
    unlock();
    return codec;
}

gpuj2k_image *task_open_image(task *self, const byte_buffer *bytes) {
    const gpuj2k_source source = {
        .struct_size = sizeof source, .data = bytes->data, .size = bytes->size};
    gpuj2k_image *image = NULL;
    const gpuj2k_codec *codec = enter_gate(self);
    if (bytes->has_failed)
        self->report =
            (gpuj2k_report){sizeof self->report, GPUJ2K_E_MEMORY, .message = "out of memory"};
    else if (codec)
        (void)gpuj2k_open(codec, &source, &image, &self->report);
    pthread_rwlock_unlock(&shared.gate);
    return image;
}

void task_start(task *self) {
    gpuj2k_codec *codec = enter_gate(self);
    if (codec && self->decode.image)
        (void)gpuj2k_submit_decode(codec, &self->decode, 1, NULL, &self->batch, &self->report);
    else if (codec)
        (void)gpuj2k_submit_encode(codec, &self->encode, 1, NULL, &self->batch, &self->report);
    lock();
    if (self->batch)
        join_list(self);
    open_gate();
}

bool task_has_ended(task *self) {
    lock();
    const bool has_ended = !self->batch || gpuj2k_batch_wait(self->batch, 0) != GPUJ2K_PENDING;
    unlock();
    return has_ended;
}

/* With the lock held, which it lets go of meanwhile. */
static void await(task *self) {
    if (!self->batch)
        return;
    self->is_awaited = true;
    shared.waiting_callers++;
    unlock();
    (void)gpuj2k_batch_wait(self->batch, -1);
    lock();
    shared.waiting_callers--;
    self->is_awaited = false;
    collect(self);
    watch_other_threads(self);
    pthread_cond_broadcast(&shared.task_left);
}

/* The client never asked for the GPU, so one that fails or is full must not fail the call. */
static bool must_run_again(const task *self) {
    const gpuj2k_report *report = &self->report;
    const bool is_fault_of_gpu =
        report->status == GPUJ2K_E_DEVICE || report->limit == GPUJ2K_LIMIT_DEVICE_BYTES ||
        (report->status == GPUJ2K_E_MEMORY && report->backend == GPUJ2K_CUDA);
    const bool falls_back = is_fault_of_gpu && self->may_fall_back;
    shared.avoids_cuda |= falls_back;
    return report->status == GPUJ2K_E_CANCELLED || falls_back;
}

bool task_finish(task *self) {
    lock();
    for (await(self); must_run_again(self); await(self)) {
        unlock();
        task_start(self);
        lock();
    }
    unlock();
    return self->report.status >= 0;
}

void task_abandon(task *self) {
    lock();
    if (self->batch)
        gpuj2k_batch_cancel(self->batch);
    await(self);
    unlock();
}
