/* The wavelet stages: T.800 annex F on lists of level jobs. */
#ifndef DWT_STAGES_H
#define DWT_STAGES_H

#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

/* How far an output depends on inputs beside it, in either direction of the transform. */
SHARED_INLINE uint32_t wavelet_reach(uint32_t element) { return element == ELEMENT_FLOAT ? 4 : 2; }

typedef void level_stage(queue *q, const level_job *jobs, size_t count);

level_stage dwt_analyse_cpu, dwt_synthesise_cpu;
level_stage dwt_analyse_cuda, dwt_synthesise_cuda;

END_C_DECLARATIONS
#endif
