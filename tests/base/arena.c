#include "base/arena.h"

#include <criterion/criterion.h>

Test(arena, chunks_that_grow_leave_no_slabs_behind) {
    const uint64_t megabyte = 1 << 20;
    memory_budget budget = {.limit = UINT64_MAX};
    arena memory = {.supplier = &heap_supplier, .budget = &budget};
    diagnosis why = {0};
    for (uint64_t size = 40; size <= 100; size += 20) {
        cr_assert(arena_take(&memory, size * megabyte, &why));
        arena_reset(&memory);
    }
    cr_assert_lt(budget.peak, 110 * megabyte);
    const uint64_t held = budget.held;
    cr_assert(arena_take(&memory, 40 * megabyte, &why) && arena_take(&memory, 60 * megabyte, &why));
    cr_assert_eq(budget.held, held);
    arena_release(&memory);
    cr_assert_eq(budget.held, 0);
}

Test(arena, what_is_held_outlives_resets) {
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    const void *outer = arena_take(&memory, 100, &why);
    arena_hold(&memory);
    const void *inner = arena_take(&memory, 100, &why);
    arena_hold(&memory);
    const void *passing = arena_take(&memory, 100, &why);
    arena_reset(&memory);
    cr_assert_eq(arena_take(&memory, 100, &why), passing);
    arena_let_go(&memory);
    arena_reset(&memory);
    cr_assert_eq(arena_take(&memory, 100, &why), inner);
    arena_let_go(&memory);
    arena_reset(&memory);
    cr_assert_eq(arena_take(&memory, 100, &why), outer);
    arena_release(&memory);
}

Test(arena, the_same_pieces_in_another_order_take_no_new_slab) {
    const uint64_t megabyte = 1 << 20, orders[][3] = {{60, 10, 60}, {10, 60, 60}, {60, 60, 10}};
    memory_budget budget = {.limit = UINT64_MAX};
    arena memory = {.supplier = &heap_supplier, .budget = &budget};
    diagnosis why = {0};
    uint64_t held = 0;
    for (size_t round = 0; round < COUNT_OF(orders); round++) {
        for (size_t i = 0; i < COUNT_OF(*orders); i++)
            cr_assert(arena_take(&memory, orders[round][i] * megabyte, &why));
        arena_reset(&memory);
        held = round ? held : budget.held;
        cr_assert_eq(budget.peak, held);
    }
    arena_release(&memory);
}
