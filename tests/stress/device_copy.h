/* A caller's stream, and a copy of host bytes in device memory that is kept in its order. */
#ifndef TESTS_STRESS_DEVICE_COPY_H
#define TESTS_STRESS_DEVICE_COPY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct queue device_stream;

/* NULL if it cannot be made. */
device_stream *device_stream_create(void);
void device_stream_destroy(device_stream *stream);
void *device_stream_handle(device_stream *stream);
/* Both only queue their copies. */
void *device_copy_of(device_stream *stream, void *host, size_t size);
void device_copy_back(device_stream *stream, void *host, void *device, size_t size);
/* Waits, and ends the life of the copies. False if a CUDA call has failed. */
bool device_stream_finish(device_stream *stream);

#endif
