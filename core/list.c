#include "core/list.h"

bool list_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    const size_t grown = max_u64(max_u64(wanted, 2 * *capacity), 8);
    void *old;
    memcpy(&old, items, sizeof old);
    void *moved = reallocarray(old, grown, item_size);
    if (!moved)
        return false;
    memcpy(items, &moved, sizeof moved);
    *capacity = grown;
    return true;
}
