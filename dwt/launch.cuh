/* From level jobs to kernel launches: which variant, and how tall its patches. */
#ifndef DWT_LAUNCH_CUH
#define DWT_LAUNCH_CUH

#include "dwt/kernels.cuh"

/* The index of the fastest kernel variant that can do the job. */
uint32_t choose_variant(const level_job &job, bool is_inverse);
uint32_t patches_across(const level_job &job, bool is_inverse, const kernel_variant &variant);
patch_job make_patch_job(const level_job &job, bool is_inverse, const kernel_variant &variant);

struct device_share {
    uint32_t multiprocessors, company; /* as in a queue */
};

/* The patch height for a launch whose patches, laid end to end, have this many rows. */
uint32_t choose_patch_rows(uint64_t total_rows, uint32_t jobs, device_share share,
                           const kernel_variant &variant);

struct patch_launch {
    patch_list list;
    patch_job only; /* the job, if the list has no jobs */
};

/* It may overlap if the last thing on the stream is a launch by this function. */
cudaError_t launch_patches(const launch_order &order, const kernel_variant &variant,
                           bool is_inverse, const patch_launch &launch);

#endif
