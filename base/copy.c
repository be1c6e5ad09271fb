/* An ordinary store first reads its cache line from memory. Streaming stores do not, so a copy
 * moves its bytes twice and not three times. The C library uses them only for far larger sizes. */
#include "base/copy.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { PIECE_BYTES = 1 << 20, PAGE = 4 << 10, CACHE_LINE = 64 };

typedef struct {
    uint8_t *to;
    const uint8_t *from;
    size_t size;
} large_copy;

static void copy_past_caches(uint8_t *to, const uint8_t *from, size_t size) {
    size_t done = 0;
#ifdef __SSE2__
    done = min_u64(-(uintptr_t)to % CACHE_LINE, size);
    memcpy(to, from, done);
    for (; size - done >= CACHE_LINE; done += CACHE_LINE) {
        /* The hardware's own prefetching stops at the end of a page. */
        __builtin_prefetch(from + min_u64(done + PAGE, size), 0, 2);
        for (size_t i = done; i < done + CACHE_LINE; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
    }
    _mm_sfence();
#endif
    memcpy(to + done, from + done, size - done);
}

static void copy_piece(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const large_copy *whole = context;
    const size_t start = index * PIECE_BYTES;
    copy_past_caches(whole->to + start, whole->from + start,
                     min_u64(whole->size - start, PIECE_BYTES));
}

void copy_for_bus(thread_pool *pool, void *to, const void *from, size_t size) {
    pool_for(pool, round_up(size, PIECE_BYTES) / PIECE_BYTES, copy_piece,
             &(large_copy){to, from, size});
}
