/* The transforms of gpuj2k/dwt.h on the caller's stream. A launch carries its job as an argument,
 * so nothing is allocated or uploaded. */
#include "device/queue_cuda.cuh"
#include "dwt/launch.cuh"
#include "dwt/transform.h"

static bool copy_on(cudaStream_t stream, void *to, const void *from, size_t size, diagnosis *why) {
    return !size ||
           cuda_check(why, cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream),
                      "copying a band");
}

static patch_launch launch_of(const level_job &job, bool is_inverse, const kernel_variant &variant,
                              uint32_t multiprocessors) {
    patch_launch launch = {{}, make_patch_job(job, is_inverse, variant)};
    const patch_shape &shape = launch.only.shape;
    launch.list.rows = choose_patch_rows(uint64_t{shape.patches_across} * shape.y.written_length, 1,
                                         multiprocessors, variant);
    launch.list.patches = {nullptr, 1,
                           shape.patches_across * parts_along(&shape.y, launch.list.rows)};
    launch.list.runs_backwards = job.level % 2 == 0;
    return launch;
}

void transform_on_device(const transform_plan *plan, void *stream, diagnosis *why) {
    auto *const on = static_cast<cudaStream_t>(stream);
    uint32_t multiprocessors = 0;
    bool works = cuda_count_multiprocessors(&multiprocessors, why) &&
                 cuda_check_memory(plan->in, "the input", why) &&
                 cuda_check_memory(plan->out, "the output", why) &&
                 (!plan->scratch || cuda_check_memory(plan->scratch, "scratch", why)) &&
                 copy_on(on, plan->out, plan->in, plan->count ? 0 : plan->bytes, why);
    bool follows_launch = false;
    for (const transform_step *step = plan->steps; works && step < plan->steps + plan->count;
         step++) {
        if (rect_is_empty(step->job.samples))
            continue;
        const kernel_variant &variant =
            kernel_variant_at(choose_variant(step->job, plan->is_inverse));
        const patch_launch launch =
            launch_of(step->job, plan->is_inverse, variant, multiprocessors);
        works =
            cuda_check(why, launch_patches(on, variant, plan->is_inverse, launch, follows_launch),
                       "launching the wavelet") &&
            copy_on(on, plan->in, plan->out, step->bytes_back, why);
        follows_launch = !step->bytes_back;
    }
}
