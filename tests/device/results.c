#include <criterion/criterion.h>

#include "kit/random.h"
#include "tests/support/queues.h"

/* A kernel stores the small ones of a queue in company, and the copy engine moves the rest. */
Test(results, reach_the_host_at_any_size_alone_and_in_company_on_cuda) {
    enum { MEBIBYTE_OF_WORDS = 1 << 18, MOST_WORDS = MEBIBYTE_OF_WORDS + 1 };
    static const uint32_t counts[] = {1, 255, 256, 257, MEBIBYTE_OF_WORDS - 1, MOST_WORDS};
    static uint32_t words[MOST_WORDS];
    generator source = {1};
    for (size_t i = 0; i < MOST_WORDS; i++)
        words[i] = (uint32_t)random_bits(&source);
    queue *q = test_cuda_queue();
    const uint32_t *on_device = test_upload(q, words, sizeof words);
    for (q->company = 1; q->company <= 2; q->company++)
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            const size_t first = MOST_WORDS - counts[i], size = counts[i] * sizeof *words;
            const void *fetched = queue_fetch_results(q, on_device + first, size);
            cr_assert(queue_wait(q));
            cr_assert_arr_eq(fetched, words + first, size, "%u words", counts[i]);
        }
    test_queue_destroy(q);
}
