/* Growable arrays. A zeroed list is empty. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/portable.h"

BEGIN_C_DECLARATIONS

#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }

static inline size_t list_next_capacity(size_t capacity, size_t wanted) {
    return max_u64(max_u64(wanted, 2 * capacity), 8);
}

/* `items` is the address of the list's pointer. */
bool list_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Each is false, or NULL, when memory runs out, and then leaves the list as it was. */
#define list_reserve(list, more)                                                                   \
    (((list)->items && (list)->capacity - (list)->count >= (more)) ||                              \
     list_grow(&(list)->items, &(list)->capacity, (list)->count + (more), sizeof *(list)->items))
#define list_extend(list, more)                                                                    \
    (list_reserve(list, more) ? &(list)->items[((list)->count += (more)) - (more)] : NULL)
#define list_push(list, ...)                                                                       \
    (list_reserve(list, 1) && ((list)->items[(list)->count++] = (__VA_ARGS__), true))
#define list_append(list, from, more)                                                              \
    ((more) == 0 || (list_reserve(list, more) &&                                                   \
                     (memcpy((list)->items + (list)->count, from, (more) * sizeof *(list)->items), \
                      (list)->count += (more), true)))
#define list_free(list) (free((list)->items), memset(list, 0, sizeof *(list)))

typedef LIST_OF(uint8_t) byte_list;

END_C_DECLARATIONS

#include <stdlib.h>
#endif
