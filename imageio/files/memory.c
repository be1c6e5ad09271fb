#include "imageio/files/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };

void *allocate_samples(size_t size, remarks *notes) {
    const size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    const size_t rounded = (size / alignment + 1) * alignment;
    void *memory = size < PTRDIFF_MAX / 2 ? aligned_alloc(alignment, rounded) : NULL;
    if (!memory)
        note_error(notes, "out of memory: %zu bytes are needed", size);
    else if (alignment == HUGE_PAGE)
        (void)madvise(memory, rounded, MADV_HUGEPAGE); /* one page fault in place of 512 */
    return memory;
}

bool may_hold(const char *what, uint64_t size, uint64_t limit, remarks *notes) {
    if (!limit || size <= limit)
        return true;
    notes->over_memory_limit = true;
    return refuse(notes, "%s take %ju bytes of memory", what, (uintmax_t)size);
}

struct pool_item {
    struct pool_item *before;
    max_align_t contents[];
};

void *pool_allocate(memory_pool *pool, size_t count, size_t size, remarks *notes) {
    const bool is_possible = !__builtin_mul_overflow(count, size, &size) && size < PTRDIFF_MAX / 2;
    struct pool_item *item = is_possible ? calloc(1, sizeof *item + size) : NULL;
    if (!item) {
        note_error(notes, "out of memory");
        return NULL;
    }
    item->before = pool->last;
    pool->last = item;
    return item->contents;
}

void *pool_copy(memory_pool *pool, const void *data, size_t size, remarks *notes) {
    void *copy = pool_allocate(pool, size + 1, 1, notes);
    return copy && size ? memcpy(copy, data, size) : copy;
}

void pool_release(memory_pool *pool) {
    while (pool->last) {
        struct pool_item *item = pool->last;
        pool->last = item->before;
        free(item);
    }
}
