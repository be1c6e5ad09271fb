/* A seeded generator (SplitMix64), so that a failing case can be run again. */
#ifndef KIT_RANDOM_H
#define KIT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} generator;

static inline uint64_t random_bits(generator *source) {
    uint64_t mixed = source->state += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
}

/* Both ends included. */
static inline uint32_t random_between(generator *source, uint32_t low, uint32_t high) {
    return low + (uint32_t)(random_bits(source) % ((uint64_t)high - low + 1));
}

static inline bool random_one_in(generator *source, uint32_t count) {
    return random_bits(source) % count == 0;
}

#endif
