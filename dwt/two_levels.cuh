/* The two outermost levels of a transform of gpuj2k/dwt.h, in one launch. */
#ifndef DWT_TWO_LEVELS_CUH
#define DWT_TWO_LEVELS_CUH

#include "dwt/kernels.cuh"

/* The jobs are of whole planes of 32-bit elements. */
bool suits_two_levels(const level_job &outer, uint32_t multiprocessors);
/* The LL band between the two is neither read nor written. Otherwise like launch_patches. */
cudaError_t launch_two_levels(const launch_order &order, const level_job &outer,
                              const level_job &inner, bool is_inverse);

#endif
