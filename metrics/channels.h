/* A caller's pixels as channels of integers. */
#ifndef METRICS_CHANNELS_H
#define METRICS_CHANNELS_H

#include "base/arena.h"
#include "pixel/layout.h"

typedef struct {
    channel_buffer *buffers; /* depths go up to 32 bits here */
    uint32_t count;
    bool is_on_device;
} channel_set;

/* `name` is what messages call the pixels. */
bool channels_read(channel_set *set, const gpuj2k_pixels *theirs, const char *name, arena *memory,
                   diagnosis *why);

#endif
