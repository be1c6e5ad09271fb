/* Small kernels, sound and faulty, with which the emulation's own checks are tested. */
#ifndef TESTS_DEVICE_PROBES_H
#define TESTS_DEVICE_PROBES_H

#include "device/queue.h"

BEGIN_C_DECLARATIONS

enum { PROBE_THREADS = 64 };

typedef enum { ORDER_BY_SHUFFLE, ORDER_BY_WARP_BARRIER, ORDER_BY_BLOCK_BARRIER } probe_order;

typedef struct {
    uint32_t blocks;   /* of PROBE_THREADS each */
    uint32_t distance; /* a thread reads the word of its number with these bits flipped */
    probe_order order; /* what comes between the writing and the reading */
} exchange;

/* Each thread stores its number in its own word of `words`, and then another's word in `results`.
 */
void probe_exchange(queue *q, exchange how, uint32_t *words, uint32_t *results);

END_C_DECLARATIONS
#endif
