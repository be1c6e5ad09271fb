/* Many threads may each want a loop shared out at the same moment, and together they must not
 * keep more cores busy than the pool was given.
 *
 * The thread that calls a loop always works on it, so a loop ends even if no helper comes. The
 * loop lives on that thread's stack, and is linked into the pool's list while it runs. An idle
 * helper joins the oldest loop that has work left. Work is handed out in *turns* by one atomic
 * counter, so the lock is taken only to join or to leave. A turn is one *run* of consecutive
 * indices. The indices are divided into equal *shares*, and turn t takes run t / shares of share
 * t % shares. */
#include "base/pool.h"

#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>

typedef struct loop {
    struct loop *next;
    pool_task *task;
    void *context;
    size_t count, run;
    size_t shares, turns; /* see take_turns */
    atomic_size_t next_turn;
    uint32_t joined, active; /* how often a helper came, and how many are there now */
} loop;

struct thread_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, helper_left;
    loop *loops;
    uint32_t threads, started, wanted;
    atomic_uint busy;          /* helpers in loops, and occupying threads */
    bool stopping, is_growing; /* see start_others_and_help */
    pthread_t helpers[];
};

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    /* A new thread inherits both from its creator. */
    sigset_t all, signals;
    fenv_t modes;
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    sigfillset(&all);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_SETMASK, &all, &signals);
    fegetenv(&modes);
    fesetenv(FE_DFL_ENV);
    const bool started = pthread_create(thread, NULL, run, argument) == 0;
    fesetenv(&modes);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return started;
}

/* Turns go round equal shares of the indices, and take the next run of each. A helper leaves
 * early when too many threads are busy: if it lost its core in mid-turn, the loop would wait. */
static void take_turns(const thread_pool *pool, loop *work, uint32_t worker) {
    const size_t runs_in_share = work->turns / work->shares;
    while (!worker || atomic_load_explicit(&pool->busy, memory_order_relaxed) <= pool->threads) {
        const size_t turn = atomic_fetch_add_explicit(&work->next_turn, 1, memory_order_relaxed);
        if (turn >= work->turns)
            return;
        const size_t first =
            (turn % work->shares * runs_in_share + turn / work->shares) * work->run;
        for (size_t index = first; index < min_u64(first + work->run, work->count); index++)
            work->task(work->context, index, worker);
    }
}

static loop *find_open_loop(const thread_pool *pool) {
    loop *work = pool->loops;
    while (work && (work->joined + 1 == pool->threads ||
                    atomic_load_explicit(&work->next_turn, memory_order_relaxed) >= work->turns))
        work = work->next;
    return work;
}

static void *help(void *argument) {
    thread_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        loop *work = pool->busy < pool->threads ? find_open_loop(pool) : NULL;
        if (!work) {
            pthread_cond_wait(&pool->has_work, &pool->lock);
            continue;
        }
        const uint32_t worker = ++work->joined;
        work->active++;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        take_turns(pool, work, worker);
        pthread_mutex_lock(&pool->lock);
        pool->busy--;
        if (--work->active == 0)
            pthread_cond_broadcast(&pool->helper_left);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* A thread takes about 30 us to start, which a short job would feel. So a loop's caller starts one
 * helper, and that one starts the rest. One that cannot be started only makes the loop slower. */
static void *start_others_and_help(void *argument) {
    thread_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    for (bool works = true; works && !pool->stopping && pool->started < pool->wanted;) {
        pthread_t *next = &pool->helpers[pool->started];
        pthread_mutex_unlock(&pool->lock);
        works = thread_start(next, help, pool);
        pthread_mutex_lock(&pool->lock);
        pool->started += works;
    }
    pool->is_growing = false;
    pthread_cond_broadcast(&pool->helper_left);
    pthread_mutex_unlock(&pool->lock);
    return help(pool);
}

/* The system may put a new thread on its creator's core, behind the very loop that it is to help
 * with, and move it only milliseconds later. The pool's lock keeps the thread from starting others,
 * which would inherit its narrower choice of cores. A filter of system calls may kill a process
 * that chooses cores, as systemd's can, so under any filter the thread stays where it is. */
static void move_off_this_core(pthread_t thread) {
    cpu_set_t allowed;
    const int32_t core = sched_getcpu();
    if (core < 0 || prctl(PR_GET_SECCOMP) != 0 ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)core, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        (void)pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

static void grow(thread_pool *pool, uint32_t wanted) {
    pool->wanted = max_u32(pool->wanted, wanted);
    if (pool->is_growing || pool->started >= wanted)
        return;
    pool->is_growing = thread_start(&pool->helpers[pool->started], start_others_and_help, pool);
    if (pool->is_growing)
        move_off_this_core(pool->helpers[pool->started++]);
}

thread_pool *pool_create(uint32_t threads) {
    thread_pool *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->helper_left, NULL);
    pool->threads = max_u32(threads, 1);
    return pool;
}

void pool_destroy(thread_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    while (pool->is_growing)
        pthread_cond_wait(&pool->helper_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    for (uint32_t i = 0; i < pool->started; i++)
        pthread_join(pool->helpers[i], NULL);
    pthread_cond_destroy(&pool->helper_left);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

uint32_t pool_threads(const thread_pool *pool) { return pool ? pool->threads : 1; }

uint32_t pool_free_threads(const thread_pool *pool) {
    const uint32_t busy = pool ? atomic_load_explicit(&pool->busy, memory_order_relaxed) : 0;
    return pool_threads(pool) + 1 - min_u32(max_u32(busy, 1), pool_threads(pool));
}

void pool_occupy(thread_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->busy++;
    pthread_mutex_unlock(&pool->lock);
}

void pool_vacate(thread_pool *pool, bool may_return) {
    pthread_mutex_lock(&pool->lock);
    if (--pool->busy + may_return < pool->threads && find_open_loop(pool))
        pthread_cond_signal(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
}

static uint32_t helpers_for(const thread_pool *pool, const loop *work) {
    return (uint32_t)min_u64((work->count - 1) / work->run, pool->threads - 1);
}

/* The pool grows to serve all open loops, not only the longest. */
static void offer(thread_pool *pool, loop *work) {
    const uint32_t wanted = helpers_for(pool, work);
    uint32_t needed = wanted;
    pthread_mutex_lock(&pool->lock);
    loop **last = &pool->loops;
    for (; *last; last = &(*last)->next)
        needed = min_u32(needed + helpers_for(pool, *last), pool->threads - 1);
    *last = work;
    grow(pool, needed);
    const uint32_t woken = min_u32(wanted, pool->threads - min_u32(pool->busy, pool->threads));
    const bool wake_all = woken >= pool->started;
    pthread_mutex_unlock(&pool->lock);
    if (wake_all)
        pthread_cond_broadcast(&pool->has_work);
    else
        for (uint32_t i = 0; i < woken; i++)
            pthread_cond_signal(&pool->has_work);
}

static void withdraw(thread_pool *pool, const loop *work) {
    pthread_mutex_lock(&pool->lock);
    loop **link = &pool->loops;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    while (work->active)
        pthread_cond_wait(&pool->helper_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

static void run_loop(thread_pool *pool, size_t count, size_t run, size_t most_shares,
                     pool_task *task, void *context) {
    const size_t runs = round_up(count, run) / run, shares = max_u64(min_u64(runs, most_shares), 1);
    loop work = {.task = task,
                 .context = context,
                 .count = count,
                 .run = run,
                 .shares = shares,
                 .turns = round_up(runs, shares)};
    const bool shared = runs > 1 && pool_threads(pool) > 1;
    if (shared)
        offer(pool, &work);
    take_turns(pool, &work, 0);
    if (shared)
        withdraw(pool, &work);
}

void pool_for(thread_pool *pool, size_t count, pool_task *task, void *context) {
    run_loop(pool, count, 1, 1, task, context);
}

void pool_for_runs(thread_pool *pool, size_t count, size_t run, pool_task *task, void *context) {
    run_loop(pool, count, run, pool_threads(pool), task, context);
}
