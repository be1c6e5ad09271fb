/* Device stand-ins for pixels that lie in host memory. Pinned rows travel directly; any others go
 * through the queue's staging, copied by the pool. */
#ifndef PIXEL_SURFACE_H
#define PIXEL_SURFACE_H

#include "base/list.h"
#include "device/queue.h"
#include "pixel/layout.h"

typedef struct {
    transfer rows; /* whose host side is the caller's memory, or staging for it */
    uint8_t *staged_for;
    size_t caller_pitch, caller_x_stride, pixel_bytes;
} surface;

typedef LIST_OF(surface) surface_list;

/* Points one image's host buffers at stand-ins, unless stages reach host memory anyway. */
void surfaces_add(queue *q, surface_list *surfaces, channel_buffer *buffers, uint32_t count);
void surfaces_upload(queue *q, const surface_list *surfaces);
/* Returns once the caller's memory holds the pixels, or the queue has failed. */
void surfaces_download(queue *q, const surface_list *surfaces);

#endif
