#include "base/copy.h"

#include <criterion/criterion.h>

Test(copy_for_bus, copies_just_its_range_at_any_alignment) {
    enum { ROOM = (3 << 20) + 256, UNTOUCHED = 0xA5 };
    static const size_t sizes[] = {0, 1, 63, 64, 200, (1 << 20) + 1, 3 << 20};
    uint8_t *from = malloc(ROOM), *to = malloc(ROOM);
    thread_pool *pool = pool_create(3);
    cr_assert(from && to && pool);
    for (size_t i = 0; i < ROOM; i++)
        from[i] = (uint8_t)(i % 163);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (size_t offset = 1; offset < 70; offset += 21) {
            memset(to, UNTOUCHED, ROOM);
            copy_for_bus(pool, to + offset, from + 3, sizes[i]);
            cr_assert_eq(memcmp(to + offset, from + 3, sizes[i]), 0);
            cr_assert(to[offset - 1] == UNTOUCHED && to[offset + sizes[i]] == UNTOUCHED);
        }
    pool_destroy(pool);
    free(from);
    free(to);
}
