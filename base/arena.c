/* A chunk takes thousands of buffers that all end together, and the next chunk takes much the
 * same ones. Asking malloc or CUDA for each would be slow.
 *
 * An arena is a list of large *slabs*, each filled from its start. A piece is cut from the
 * smallest slab that has room, so that it spoils none which a large piece needs, in whatever order
 * threads ask. A reset only marks the slabs as empty, so steady work soon stops
 * allocating. The records of the slabs are on the heap, because the host cannot write to a slab
 * of device memory. The budget counts whole slabs. */
#include "base/arena.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/checked.h"
#include "base/list.h"

/* Under AddressSanitizer each piece is fenced, so an overrun inside a slab is caught too. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { FENCE = 64 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
enum { FENCE = 0 };
#endif

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64 }; /* as on x86-64 */
/* Rules of thumb for what a new slab holds beyond the piece that it is made for: at least a share
 * of that piece, and otherwise no more than a share of the budget or a fixed size. */
enum { SPARE_SHARE_OF_PIECE = 16, SPARE_SHARE_OF_BUDGET = 128, LARGEST_SPARE = 32 << 20 };
enum { SMALLEST_OUTGROWN_SLAB = 32 << 20 };
/* More than any machine has, and small enough that sums of sizes do not wrap. */
static const uint64_t largest_piece = (uint64_t)1 << 46;

static void release_to_heap(void *slab, size_t size) {
    (void)size;
    free(slab);
}

/* Faulting small pages in would take longer than the wavelet does. */
static void *acquire_pages(size_t size) {
    void *slab = NULL;
    if (posix_memalign(&slab, size >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, size))
        return NULL;
    if (size >= HUGE_PAGE)
        (void)madvise(slab, size, MADV_HUGEPAGE);
    return slab;
}

const slab_supplier heap_supplier = {malloc, release_to_heap, "host", 16, 4 << 10, true};
const slab_supplier pages_supplier = {acquire_pages, release_to_heap, "host",
                                      CACHE_LINE,    256 << 10,       true};

static bool budget_claim(memory_budget *budget, uint64_t size) {
    if (!budget)
        return true;
    uint64_t held = __atomic_load_n(&budget->held, __ATOMIC_RELAXED);
    do {
        if (size > budget->limit - held)
            return false;
    } while (!__atomic_compare_exchange_n(&budget->held, &held, held + size, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    uint64_t peak = __atomic_load_n(&budget->peak, __ATOMIC_RELAXED);
    while (peak < held + size &&
           !__atomic_compare_exchange_n(&budget->peak, &peak, held + size, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
    return true;
}

static void budget_return(memory_budget *budget, uint64_t size) {
    if (budget)
        __atomic_fetch_sub(&budget->held, size, __ATOMIC_RELAXED);
}

/* Slabs grow with the arena, and leave room for the next chunk to be a little larger. They grow
 * more slowly on a device, where memory that is never touched is taken all the same. */
static size_t generous_size(const arena *memory, size_t needed) {
    const uint32_t growth = memory->supplier->is_host_visible ? 2 : 8;
    const uint64_t spare =
        memory->budget ? memory->budget->limit / SPARE_SHARE_OF_BUDGET : UINT64_MAX;
    const uint64_t wanted = max_u64(memory->supplier->smallest_slab, memory->held / growth);
    const uint64_t size = max_u64(needed + needed / SPARE_SHARE_OF_PIECE,
                                  min_u64(wanted, min_u64(spare, LARGEST_SPARE)));
    return round_up(size, memory->supplier->alignment);
}

static bool claim(const arena *memory, uint64_t size, diagnosis *why) {
    return budget_claim(memory->budget, size) ||
           fail_limit(why, memory->budget->name,
                      "the work needs more %s memory than the limit of %" PRIu64 " bytes",
                      memory->supplier->name, memory->budget->limit);
}

static void release_slab(arena *memory, arena_slab **link) {
    arena_slab *slab = *link;
    *link = slab->next;
    if (memory->supplier->is_host_visible)
        ASAN_UNPOISON_MEMORY_REGION(slab->base, slab->size);
    memory->supplier->release(slab->base, slab->size);
    budget_return(memory->budget, slab->size);
    memory->held -= slab->size;
    memory->released_slabs++;
    free(slab);
}

/* A slab that is empty when a larger one is needed was made for smaller chunks than these, and
 * keeping them all would double the memory. Small ones stay, since CUDA frees only when it is idle.
 */
static void release_outgrown(arena *memory) {
    arena_slab **link = &memory->slabs;
    while (*link)
        if (!(*link)->used && (*link)->size >= SMALLEST_OUTGROWN_SLAB)
            release_slab(memory, link);
        else
            link = &(*link)->next;
}

static void insert_by_size(arena *memory, arena_slab *slab) {
    arena_slab **link = &memory->slabs;
    while (*link && (*link)->size <= slab->size)
        link = &(*link)->next;
    slab->next = *link;
    *link = slab;
}

static arena_slab *add_slab(arena *memory, size_t needed, diagnosis *why) {
    release_outgrown(memory);
    size_t size = generous_size(memory, needed);
    if (!budget_claim(memory->budget, size)) {
        size = needed;
        if (!claim(memory, size, why))
            return NULL;
    }
    arena_slab *slab = calloc(1, sizeof *slab);
    uint8_t *base = slab ? memory->supplier->acquire(size) : NULL;
    if (!base) {
        free(slab);
        budget_return(memory->budget, size);
        record_error(why, GPUJ2K_E_MEMORY, "out of %s memory, asking for %zu bytes",
                     memory->supplier->name, size);
        return NULL;
    }
    if (memory->supplier->is_host_visible)
        ASAN_POISON_MEMORY_REGION(base, size);
    *slab = (arena_slab){.base = base, .size = size};
    memory->held += size;
    insert_by_size(memory, slab);
    return slab;
}

static size_t room_for(const arena *memory, uint64_t size) {
    return round_up(max_u64(min_u64(size, largest_piece), 1) + FENCE, memory->supplier->alignment);
}

/* The first slab with that much room, or else the end of the list. */
static arena_slab **find_room(arena *memory, size_t needed) {
    arena_slab **link = &memory->slabs;
    while (*link && (*link)->size - (*link)->used < needed)
        link = &(*link)->next;
    return link;
}

bool arena_has_room(arena *memory, uint64_t size) {
    return *find_room(memory, room_for(memory, size)) != NULL;
}

void *arena_take(arena *from, uint64_t size, diagnosis *why) {
    const size_t needed = room_for(from, size);
    arena_slab **link = find_room(from, needed);
    arena_slab *slab = *link ? *link : add_slab(from, needed, why);
    if (!slab)
        return NULL;
    uint8_t *piece = slab->base + slab->used;
    slab->used += needed;
    if (from->supplier->is_host_visible)
        ASAN_UNPOISON_MEMORY_REGION(piece, size);
    return piece;
}

void *arena_take_zeroed(arena *from, uint64_t count, size_t item_size, diagnosis *why) {
    const uint64_t size = checked_multiply(count, item_size);
    void *items = arena_take(from, size, why);
    return items ? memset(items, 0, size) : NULL;
}

bool arena_grow_list(arena *payer, void *items, size_t *capacity, size_t wanted, size_t item_size,
                     diagnosis *why) {
    const uint64_t more =
        checked_multiply(list_next_capacity(*capacity, wanted) - *capacity, item_size);
    if (!claim(payer, more, why))
        return false;
    payer->held += more;
    return list_grow(items, capacity, wanted, item_size) || fail_memory(why);
}

void arena_reset(arena *memory) {
    for (arena_slab *slab = memory->slabs; slab; slab = slab->next) {
        const size_t kept = memory->holds ? slab->used_at_hold[memory->holds - 1] : 0;
        if (memory->supplier->is_host_visible)
            ASAN_POISON_MEMORY_REGION(slab->base + kept, slab->used - kept);
        slab->used = kept;
    }
}

void arena_hold(arena *memory) {
    for (arena_slab *slab = memory->slabs; slab; slab = slab->next)
        slab->used_at_hold[memory->holds] = slab->used;
    memory->holds++;
}

void arena_let_go(arena *memory) {
    arena_reset(memory);
    memory->holds--;
}

void arena_release(arena *memory) {
    while (memory->slabs)
        release_slab(memory, &memory->slabs);
    budget_return(memory->budget, memory->held);
    memory->held = 0;
}
