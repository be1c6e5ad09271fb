#include "base/list.h"

bool list_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    const size_t grown = list_next_capacity(*capacity, wanted);
    void *old;
    memcpy(&old, items, sizeof old);
    void *moved = reallocarray(old, grown, item_size);
    if (!moved)
        return false;
    memcpy(items, &moved, sizeof moved);
    *capacity = grown;
    return true;
}
