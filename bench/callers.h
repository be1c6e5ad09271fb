/* gpuj2k as a contender for many threads, each of which decodes one image at a time. */
#ifndef BENCH_CALLERS_H
#define BENCH_CALLERS_H

#include "bench/workload.h"

/* Opens one image of the bed, decodes it with the blocking call, and closes it. */
void decode_one(gpuj2k_codec *codec, const bed *images, size_t index);
/* Images a second after a warm-up, with the output checked. The bed needs an output for each. */
double rate_of_callers(gpuj2k_codec *codec, const bed *images, uint32_t callers);

typedef struct {
    gpuj2k_codec *codec;
    double rate;
} contender;

/* The same for several codecs. Their passes take turns, so that all meet the same machine. */
void time_callers(contender *codecs, size_t count, const bed *images, uint32_t callers);

#endif
