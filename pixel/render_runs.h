/* Rendering on the CPU, above the plain level. */
#ifndef PIXEL_RENDER_RUNS_H
#define PIXEL_RENDER_RUNS_H

#include "model/work.h"

/* The row counts from the top of the job's area. */
void render_row(const render_job *job, uint32_t row);

#endif
