/* The wavelet stages on CUDA: one upload, and one launch for each level and kernel variant. */
#include "device/queue_cuda.cuh"
#include "dwt/launch.cuh"
#include "dwt/stages.h"

namespace {

struct job_group { /* the jobs of one launch */
    uint64_t total_rows;
    patch_list list;
    uint8_t *staged_jobs;
    uint32_t *staged_starts;
    uint32_t filled;
};

constexpr uint32_t GROUPS = (MAX_LEVELS + 1) * KERNEL_VARIANTS;

struct launch_plan {
    job_group groups[GROUPS]; /* in the order of launching */
    uint16_t *group_of_job;
    bool is_inverse;
};

const kernel_variant &variant_of(uint32_t group) {
    return kernel_variant_at(group % KERNEL_VARIANTS);
}

void count_job(launch_plan &plan, const level_job &job, size_t index) {
    const uint32_t key =
        level_turn(&job, plan.is_inverse) * KERNEL_VARIANTS + choose_variant(job, plan.is_inverse);
    plan.group_of_job[index] = static_cast<uint16_t>(key);
    plan.groups[key].list.patches.jobs++;
    plan.groups[key].list.runs_backwards = job.level % 2 == 0;
    plan.groups[key].total_rows += uint64_t{patches_across(job, plan.is_inverse, variant_of(key))} *
                                   rect_height(rect_written(&job, plan.is_inverse));
}

void stage_group(queue *q, job_group &group, const kernel_variant &variant) {
    const size_t count = group.list.patches.jobs;
    const auto jobs = stage_list<uint8_t>(q, count * patch_job_size(variant.components));
    const auto starts = stage_list<uint32_t>(q, count);
    group.staged_jobs = jobs.host;
    group.staged_starts = starts.host;
    group.list.jobs = jobs.device;
    group.list.patches.starts = starts.device;
    group.list.rows = choose_patch_rows(group.total_rows, group.list.patches.jobs,
                                        {q->multiprocessors, max_u32(q->company, 1)}, variant);
}

void add_job(job_group &group, const kernel_variant &variant, const patch_job &job) {
    const size_t size = patch_job_size(variant.components);
    memcpy(group.staged_jobs + group.filled * size, &job, size);
    group.staged_starts[group.filled++] = group.list.patches.pieces;
    group.list.patches.pieces +=
        job.shape.patches_across * parts_along(&job.shape.y, group.list.rows);
}

bool fill_plan(queue *q, launch_plan &plan, const level_job *jobs, size_t count) {
    plan.group_of_job = static_cast<uint16_t *>(queue_take_host(q, count * sizeof(uint16_t)));
    if (!plan.group_of_job)
        return false;
    for (size_t i = 0; i < count; i++)
        count_job(plan, jobs[i], i);
    for (uint32_t key = 0; key < GROUPS; key++)
        if (plan.groups[key].list.patches.jobs)
            stage_group(q, plan.groups[key], variant_of(key));
    if (queue_failed(q))
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint32_t key = plan.group_of_job[i];
        add_job(plan.groups[key], variant_of(key),
                make_patch_job(jobs[i], plan.is_inverse, variant_of(key)));
    }
    return true;
}

void run_levels(queue *q, const level_job *jobs, size_t count, bool is_inverse) {
    launch_plan plan = {};
    plan.is_inverse = is_inverse;
    bool works = count && fill_plan(q, plan, jobs, count) && cuda_queue_prepare(q);
    launch_order order = cuda_queue_brief_order(q);
    for (uint32_t key = 0; works && key < GROUPS; key++) {
        if (!plan.groups[key].list.patches.pieces)
            continue;
        works = cuda_queue_check(
            q, launch_patches(order, variant_of(key), is_inverse, {plan.groups[key].list, {}}),
            "launching the wavelet");
        order.may_overlap = true;
    }
}

} // namespace

void dwt_analyse_cuda(queue *q, const level_job *jobs, size_t count) {
    run_levels(q, jobs, count, false);
}

void dwt_synthesise_cuda(queue *q, const level_job *jobs, size_t count) {
    run_levels(q, jobs, count, true);
}
