/* The emulation must show the faults that a GPU would. */
#ifdef GPUJ2K_SIMT
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/device/probes.h"
#include "tests/simt/controls.h"
#include "tests/support/queues.h"

enum { MOST_WORDS = 2 * PROBE_THREADS, LIST_BYTES = MOST_WORDS * sizeof(uint32_t) };

Test(emulation, results_come_only_with_a_wait) {
    queue *q = test_cuda_queue();
    uint32_t *results = queue_take(q, LIST_BYTES);
    probe_exchange(q, (exchange){2, 1, ORDER_BY_WARP_BARRIER}, queue_take(q, LIST_BYTES), results);
    uint32_t *fetched = queue_take_transfer(q, LIST_BYTES);
    fetched[2] = 0;
    q->ops->download(
        q, &(transfer){(uint8_t *)fetched, (uint8_t *)results, LIST_BYTES, LIST_BYTES, 1});
    cr_assert_eq(fetched[2], 0);
    cr_assert(queue_wait(q));
    cr_assert_eq(fetched[2], 3);
    test_queue_destroy(q);
}

/* A system call reports the fault that a load would die of. */
Test(emulation, the_host_cannot_read_device_memory) {
    if (!simt_guards_device_memory())
        cr_skip_test("this machine has no memory protection keys");
    queue *q = test_cuda_queue();
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    cr_assert(write(ends[1], queue_take(q, 1), 1) < 0 && errno == EFAULT);
    cr_assert_eq(write(ends[1], queue_take_transfer(q, 1), 1), 1);
    test_queue_destroy(q);
}

#ifdef GPUJ2K_SIMT_RACES
static void run_exchange(exchange how, uint32_t *host_words) {
    queue *q = test_cuda_queue();
    probe_exchange(q, how, host_words ? host_words : queue_take(q, LIST_BYTES),
                   queue_take(q, LIST_BYTES));
    cr_assert(queue_wait(q));
    test_queue_destroy(q);
}

Test(emulation, barriers_order_the_threads_that_meet_at_them) {
    run_exchange((exchange){2, 1, ORDER_BY_WARP_BARRIER}, NULL);
    run_exchange((exchange){2, 32, ORDER_BY_BLOCK_BARRIER}, NULL);
}

TestSuite(faulty_kernel, .init = cr_redirect_stderr);

Test(faulty_kernel, lanes_race_across_a_shuffle, .signal = SIGABRT) {
    run_exchange((exchange){1, 1, ORDER_BY_SHUFFLE}, NULL);
}

Test(faulty_kernel, warps_race_across_a_warp_barrier, .signal = SIGABRT) {
    run_exchange((exchange){1, 32, ORDER_BY_WARP_BARRIER}, NULL);
}

Test(faulty_kernel, blocks_race_across_a_block_barrier, .signal = SIGABRT) {
    run_exchange((exchange){2, PROBE_THREADS, ORDER_BY_BLOCK_BARRIER}, NULL);
}

Test(faulty_kernel, pageable_memory_is_out_of_reach, .signal = SIGABRT) {
    run_exchange((exchange){1, 0, ORDER_BY_BLOCK_BARRIER}, malloc(LIST_BYTES));
}
#endif
#endif
