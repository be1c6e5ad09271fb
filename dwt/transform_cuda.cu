/* The transforms of gpuj2k/dwt.h on the caller's stream. A launch carries its job as an argument,
 * so nothing is allocated or uploaded. */
#include "device/queue_cuda.cuh"
#include "dwt/launch.cuh"
#include "dwt/transform.h"
#include "dwt/two_levels.cuh"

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
                                         {multiprocessors, 1}, variant);
    launch.list.patches = {nullptr, 1,
                           shape.patches_across * parts_along(&shape.y, launch.list.rows)};
    launch.list.runs_backwards = job.level % 2 == 0;
    return launch;
}

/* Launches the step, and the next with it if that is faster. Gives the last that it took. */
static const transform_step *launch_step(const launch_order &order, const transform_plan *plan,
                                         const transform_step *step, uint32_t multiprocessors,
                                         cudaError_t *result) {
    const bool is_inverse = plan->is_inverse;
    if (step + 1 < plan->steps + plan->count) {
        const level_job &outer = step[is_inverse].job, &inner = step[!is_inverse].job;
        if (outer.level == 1 && suits_two_levels(outer, multiprocessors)) {
            *result = launch_two_levels(order, outer, inner, is_inverse);
            return step + 1;
        }
    }
    const kernel_variant &variant = kernel_variant_at(choose_variant(step->job, is_inverse));
    *result = launch_patches(order, variant, is_inverse,
                             launch_of(step->job, is_inverse, variant, multiprocessors));
    return step;
}

void transform_on_device(const transform_plan *plan, void *stream, diagnosis *why) {
    auto *const on = static_cast<cudaStream_t>(stream);
    uint32_t multiprocessors = 0;
    bool works = cuda_count_multiprocessors(&multiprocessors, why) &&
                 cuda_check_memory(plan->in, "the input", why) &&
                 cuda_check_memory(plan->out, "the output", why) &&
                 (!plan->scratch || cuda_check_memory(plan->scratch, "scratch", why)) &&
                 copy_on(on, plan->out, plan->in, plan->count ? 0 : plan->bytes, why);
    launch_order order = {on};
    for (const transform_step *step = plan->steps; works && step < plan->steps + plan->count;
         step++) {
        if (rect_is_empty(step->job.samples))
            continue;
        cudaError_t result = cudaSuccess;
        step = launch_step(order, plan, step, multiprocessors, &result);
        works = cuda_check(why, result, "launching the wavelet") &&
                copy_on(on, plan->in, plan->out, step->bytes_back, why);
        order.may_overlap = !step->bytes_back;
    }
}
