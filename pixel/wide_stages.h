/* The pixel stages for floats and for wide elements. */
#ifndef PIXEL_WIDE_STAGES_H
#define PIXEL_WIDE_STAGES_H

#include "pixel/stages.h"

BEGIN_C_DECLARATIONS

typedef void float_stage(queue *q, const float_job *jobs, size_t count);

float_stage pixel_convert_floats_cpu, pixel_convert_floats_cuda;
pixel_stage pixel_load_wide_cpu, pixel_load_wide_cuda;
pixel_stage pixel_store_wide_cpu, pixel_store_wide_cuda;

/* These run on either back end, and take jobs of any element. */
pixel_stage pixel_load_any, pixel_store_any;

END_C_DECLARATIONS
#endif
