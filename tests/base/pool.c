#include <criterion/criterion.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/pool.h"
#include "gpuj2k/gpuj2k.h"

enum { MOST_TASKS = 70 };

static void count_visit(void *context, size_t index, uint32_t worker) {
    (void)worker;
    __atomic_fetch_add((uint32_t *)context + index, 1, __ATOMIC_RELAXED);
}

Test(pool, runs_reach_every_index_once) {
    for (uint32_t threads = 1; threads <= 7; threads += 2) {
        thread_pool *pool = pool_create(threads);
        for (size_t count = 0; count < MOST_TASKS; count++)
            for (size_t run = 1; run <= 16; run *= 4) {
                uint32_t visits[MOST_TASKS] = {0}, wanted[MOST_TASKS] = {0};
                pool_for_runs(pool, count, run, count_visit, visits);
                for (size_t i = 0; i < count; i++)
                    wanted[i] = 1;
                cr_assert_arr_eq(visits, wanted, sizeof visits, "%zu in runs of %zu", count, run);
            }
        pool_destroy(pool);
    }
}

Test(pool, helpers_start_in_a_process_that_may_not_choose_cores) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog filter = {COUNT_OF(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        cr_skip_test("this system cannot filter system calls");
    uint32_t visits[2] = {0};
    thread_pool *pool = pool_create(2);
    pool_for(pool, COUNT_OF(visits), count_visit, visits);
    pool_destroy(pool);
    cr_assert(visits[0] == 1 && visits[1] == 1);
}

Test(pool, a_codec_refuses_more_than_4096_threads) {
    const gpuj2k_config config = {.struct_size = sizeof config, .threads = 4097};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, &report), GPUJ2K_E_ARGUMENT);
    cr_assert(!codec && strstr(report.message, "at most 4096 threads"), "%s", report.message);
}
