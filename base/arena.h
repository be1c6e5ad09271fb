/* Memory that is taken piece by piece and given back all at once, counted against a budget. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/diagnosis.h"

BEGIN_C_DECLARATIONS

typedef struct { /* shared by the arenas of a codec, and updated atomically */
    uint64_t limit, held, peak;
    gpuj2k_limit name;
} memory_budget;

static inline bool budget_is_half_empty(const memory_budget *budget) {
    return __atomic_load_n(&budget->held, __ATOMIC_RELAXED) < budget->limit / 2;
}

typedef struct { /* where an arena's slabs come from */
    void *(*acquire)(size_t size);
    void (*release)(void *slab, size_t size);
    const char *name;
    size_t alignment, smallest_slab;
    bool is_host_visible;
} slab_supplier;

extern const slab_supplier heap_supplier;  /* for many small records */
extern const slab_supplier pages_supplier; /* for sample buffers */

enum { MOST_ARENA_HOLDS = 2 };

typedef struct arena_slab {
    struct arena_slab *next;
    uint8_t *base;
    size_t size, used;
    size_t used_at_hold[MOST_ARENA_HOLDS];
} arena_slab;

typedef struct {
    const slab_supplier *supplier;
    memory_budget *budget; /* may be NULL */
    arena_slab *slabs;
    size_t held;
    uint32_t holds, released_slabs;
} arena;

/* Uninitialised memory, or NULL with the reason. Not thread-safe. */
void *arena_take(arena *from, uint64_t size, diagnosis *why);
/* Whether arena_take could do without a new slab. */
bool arena_has_room(arena *memory, uint64_t size);
/* Zeroed items, from an arena that the host can write. */
void *arena_take_zeroed(arena *from, uint64_t count, size_t item_size, diagnosis *why);
/* list_reserve for a list that counts against the arena's budget until the arena is released. */
#define list_reserve_against(payer, list, more, why)                                               \
    (((list)->items && (list)->capacity - (list)->count >= (more)) ||                              \
     arena_grow_list(payer, &(list)->items, &(list)->capacity, (list)->count + (more),             \
                     sizeof *(list)->items, why))
bool arena_grow_list(arena *payer, void *items, size_t *capacity, size_t wanted, size_t item_size,
                     diagnosis *why);
/* Ends the life of all that was taken. The slabs are kept, so the same work allocates nothing. */
void arena_reset(arena *memory);
/* Spares all that has been taken so far from resets, until it is let go. Holds may be nested. */
void arena_hold(arena *memory);
/* Ends the latest hold, and the life of all that was taken during it. */
void arena_let_go(arena *memory);
/* Gives the slabs back. The arena can be used again. */
void arena_release(arena *memory);

END_C_DECLARATIONS
#endif
