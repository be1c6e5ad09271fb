/* The stages that touch callers' pixels apart from the wavelet. */
#ifndef PIXEL_STAGES_H
#define PIXEL_STAGES_H

#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

typedef void pixel_stage(queue *q, const pixel_job *jobs, size_t count);
typedef void render_stage(queue *q, const render_job *jobs, size_t count);
typedef void blank_stage(queue *q, const blank_job *jobs, size_t count);

pixel_stage pixel_load_cpu, pixel_load_cuda;   /* pixels to planes */
pixel_stage pixel_store_cpu, pixel_store_cuda; /* planes to pixels */
render_stage pixel_render_cpu, pixel_render_cuda;
blank_stage pixel_blank_cpu, pixel_blank_cuda;

END_C_DECLARATIONS
#endif
