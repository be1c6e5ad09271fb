/* The wavelet stages for lists that may hold wide elements. */
#ifndef DWT_WIDE_STAGES_H
#define DWT_WIDE_STAGES_H

#include "dwt/stages.h"
#include "dwt/wide/quads.h"

BEGIN_C_DECLARATIONS

/* These run on either back end, and take jobs of any element. */
level_stage dwt_analyse_any, dwt_synthesise_any;

/* What they ask of a back end. No level of the list depends on another, or writes nothing. */
typedef void wide_level_stage(queue *q, const wide_level *levels, size_t count, bool is_inverse);
wide_level_stage lift_wide_levels_cpu, lift_wide_levels_cuda;

END_C_DECLARATIONS
#endif
