/* The search is written once, for a team that shares a block: a thread block in a kernel, and one
 * thread on the CPU. No result depends on the team's size, because between two meetings its members
 * either only read what they share, or change it by operations whose order does not matter. */
#ifndef ENCODER_SEARCH_TEAM_H
#define ENCODER_SEARCH_TEAM_H

#include "base/portable.h"

#ifdef __cplusplus
#include "device/simt.cuh"

#define TEAM_INLINE DEVICE_INLINE
#define INDEPENDENT
enum { TEAM_ROWS = 8, TEAM_COLUMNS = WARP_SIZE, TEAM_SIZE = TEAM_ROWS * TEAM_COLUMNS };

TEAM_INLINE uint32_t team_member() { return threadIdx.x; }
TEAM_INLINE void team_meet() { __syncthreads(); }
TEAM_INLINE void team_count(uint32_t *count, uint32_t more) { atomicAdd(count, more); }
TEAM_INLINE void team_toggle(uint32_t *word, uint32_t bits) { atomicXor(word, bits); }
TEAM_INLINE void team_raise(uint32_t *most, uint32_t value) { atomicMax(most, value); }

TEAM_INLINE void team_append(uint16_t *list, uint32_t *count, uint32_t item, bool is_wanted) {
    if (is_wanted)
        list[atomicAdd(count, 1U)] = static_cast<uint16_t>(item);
}
#else
#define TEAM_INLINE SHARED_INLINE
/* Lets the compiler vectorise a loop whose arrays it cannot tell apart. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
enum { TEAM_ROWS = 1, TEAM_COLUMNS = 1, TEAM_SIZE = 1 };

TEAM_INLINE uint32_t team_member(void) { return 0; }
TEAM_INLINE void team_meet(void) {}
TEAM_INLINE void team_count(uint32_t *count, uint32_t more) { *count += more; }
TEAM_INLINE void team_toggle(uint32_t *word, uint32_t bits) { *word ^= bits; }
TEAM_INLINE void team_raise(uint32_t *most, uint32_t value) { *most = max_u32(*most, value); }

/* Without a branch, which could not be foretold. The list needs room for an unwanted item too. */
TEAM_INLINE void team_append(uint16_t *list, uint32_t *count, uint32_t item, bool is_wanted) {
    list[*count] = (uint16_t)item;
    *count += is_wanted;
}
#endif

/* Loops over a member's share of a list, or of the rows and columns of a rectangle. */
#define FOR_SHARE(i, count)                                                                        \
    for (int32_t i = (int32_t)team_member(); (i) < (int32_t)(count); (i) += TEAM_SIZE)
#define FOR_ROWS(y, count)                                                                         \
    for (int32_t y = (int32_t)team_member() / TEAM_COLUMNS; (y) < (int32_t)(count);                \
         (y) += TEAM_ROWS)
#define FOR_COLUMNS(x, count)                                                                      \
    for (int32_t x = (int32_t)team_member() % TEAM_COLUMNS; (x) < (int32_t)(count);                \
         (x) += TEAM_COLUMNS)

#endif
