/* The stage that resamples decoded channels. */
#ifndef PIXEL_RESIZE_H
#define PIXEL_RESIZE_H

#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

enum { LONGEST_RESIZE_STEP = 1 << 14 }; /* floats would lose the sum of more taps */

typedef struct { /* output i lies at first + i * step, where source sample n lies at n */
    double first, step;
} resize_axis;

typedef struct {
    pixel_channel source, target; /* of one depth; each starts at the corner of its area */
    rect source_area, area;       /* neither is empty; positions are clamped into the first */
    resize_axis x, y;
    float scale, offset; /* for a GPUJ2K_F32 target, after rounding and clipping */
    uint32_t filter;     /* gpuj2k_filter */
} resize_job;

/* The portion of source_area that the job reads. Cutting the source down to it changes nothing. */
rect resize_needs(const resize_job *job);

/* Back-end memory for a source, in the type and alignment that every filter is fastest with. CUDA
 * relies on its form: packed samples, in rows that are aligned and padded to four samples. */
pixel_channel resize_take_source(queue *q, rect area, uint8_t bits, bool is_signed);

typedef void resize_stage(queue *q, const resize_job *jobs, size_t count);
resize_stage pixel_resize_cpu, pixel_resize_cuda;

END_C_DECLARATIONS
#endif
