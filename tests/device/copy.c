#include "device/copy.h"

#include <criterion/criterion.h>

#include "encoder/stages.h"
#include "kit/random.h"
#include "tests/support/queues.h"

Test(copy, every_alignment_and_length_on_cuda) {
    enum { SIZE = 60000 };
    queue *q = test_cuda_queue();
    static uint8_t from[SIZE], wanted[SIZE], got[SIZE];
    generator source = {1};
    for (size_t i = 0; i < SIZE; i++)
        from[i] = (uint8_t)random_bits(&source);
    const uint8_t *device_from = test_upload(q, from, SIZE);
    uint8_t *device_to = test_upload(q, wanted, SIZE);
    copy_list copies = {0};
    for (uint32_t at = 0, size = 40000; at + size <= SIZE; size = random_between(&source, 0, 150)) {
        const uint32_t start = random_between(&source, 0, SIZE - size);
        memcpy(wanted + at, from + start, size);
        cr_assert(copy_list_add(&copies, device_to + at, device_from + start, size));
        at += size + random_between(&source, 0, 1);
    }
    encode_stages_of(q)->copy(q, copies.items, copies.count);
    test_download(q, got, device_to, SIZE);
    cr_assert_arr_eq(got, wanted, SIZE);
    list_free(&copies);
    test_queue_destroy(q);
}
