/* The ceiling that the bus sets. */
#ifndef BENCH_BUS_H
#define BENCH_BUS_H

#include "bench/workload.h"

/* Moves the bytes that the codec has to, both ways at once, and does nothing else. The bed's
 * outputs are overwritten. */
double images_per_second_of_bus(const bed *images);

#endif
