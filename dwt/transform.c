/* Checks a call of gpuj2k/dwt.h, plans its steps, and runs them. */
#include "dwt/transform.h"

#include <fenv.h>
#include <inttypes.h>

#include "base/checked.h"
#include "device/cuda.h"
#include "dwt/stages.h"

enum { ELEMENT_BYTES = 4, SCRATCH_ALIGNMENT = 256 };

static uint64_t image_bytes(uint32_t width, uint32_t height) {
    return checked_multiply((uint64_t)width * height, ELEMENT_BYTES);
}

/* An LL band is largest at origin 0. */
static uint64_t low_band_room(uint32_t width, uint32_t height, uint32_t level) {
    const uint64_t bytes = image_bytes(ceil_shift(width, level), ceil_shift(height, level));
    return checked_add(bytes, SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
}

/* The LL bands between levels take turns in the room of the first two. */
uint64_t gpuj2k_dwt_scratch_size(uint32_t width, uint32_t height, uint32_t levels) {
    return checked_add(levels > 1 ? low_band_room(width, height, 1) : 0,
                       levels > 2 ? low_band_room(width, height, 2) : 0);
}

static bool check_shape(const transform_request *call, diagnosis *why) {
    const gpuj2k_dwt_options *options = &call->options;
    if (options->flags & ~(uint32_t)GPUJ2K_DWT_HOST)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "unknown wavelet flags 0x%x", options->flags);
    if (call->levels > MAX_LEVELS)
        return fail(why, GPUJ2K_E_ARGUMENT, "%u levels are more than %d", call->levels, MAX_LEVELS);
    if (!call->width || !call->height || image_bytes(call->width, call->height) > PTRDIFF_MAX)
        return fail(why, GPUJ2K_E_ARGUMENT, "%ux%u is not a possible size", call->width,
                    call->height);
    if (call->width > UINT32_MAX - options->x_origin ||
        call->height > UINT32_MAX - options->y_origin)
        return fail(why, GPUJ2K_E_ARGUMENT, "the origin plus the size does not fit in 32 bits");
    return true;
}

static bool overlap(const void *a, uint64_t a_size, const void *b, uint64_t b_size) {
    const uintptr_t from_a = (uintptr_t)b - (uintptr_t)a, from_b = (uintptr_t)a - (uintptr_t)b;
    return a_size && b_size && (from_a < a_size || from_b < b_size);
}

static bool check_buffers(const transform_request *call, diagnosis *why) {
    const void *scratch = call->options.scratch;
    const uint64_t bytes = image_bytes(call->width, call->height);
    const uint64_t needed =
        scratch ? gpuj2k_dwt_scratch_size(call->width, call->height, call->levels) : 0;
    if (!call->in || !call->out)
        return fail(why, GPUJ2K_E_ARGUMENT, "the %s buffer is NULL", call->in ? "output" : "input");
    if (((uintptr_t)call->in | (uintptr_t)call->out | (uintptr_t)scratch) % ELEMENT_BYTES)
        return fail(why, GPUJ2K_E_ARGUMENT, "a buffer is not aligned to %d bytes", ELEMENT_BYTES);
    if (call->options.scratch_size < needed)
        return fail(why, GPUJ2K_E_ARGUMENT, "scratch has %" PRIu64 " bytes and needs %" PRIu64,
                    call->options.scratch_size, needed);
    if (overlap(call->in, bytes, call->out, bytes) || overlap(call->in, bytes, scratch, needed) ||
        overlap(call->out, bytes, scratch, needed))
        return fail(why, GPUJ2K_E_ARGUMENT, "the buffers overlap");
    return true;
}

/* Where the LL band of a level above the deepest lies in scratch. */
static void *low_band_in_scratch(const transform_request *call, uint32_t level) {
    uint8_t *scratch = call->options.scratch;
    return scratch + (level % 2 ? 0 : low_band_room(call->width, call->height, 1));
}

/* Without scratch, every level goes from the start of `in` to the start of `out`. */
static transform_step plan_level(const transform_request *call, const window *whole,
                                 uint32_t level) {
    const bool is_inverse = call->filter.is_inverse, has_scratch = call->options.scratch;
    uint8_t *samples = is_inverse ? call->out : call->in;
    uint8_t *bands = is_inverse ? call->in : call->out;
    const uint32_t resolution = call->levels + 1 - level;
    transform_step step = {
        .job = {.samples = whole->samples[resolution],
                .bands = whole->samples[resolution],
                .level = (uint8_t)level,
                .components = 1,
                .element = call->filter.is_float ? ELEMENT_FLOAT : ELEMENT_INT32}};
    step.job.component->plane =
        has_scratch && level > 1 ? low_band_in_scratch(call, level - 1) : samples;
    step.job.component->band[BAND_LL] =
        has_scratch && level < call->levels ? low_band_in_scratch(call, level) : bands;
    for (band_orientation band = BAND_HL; band <= BAND_HH; band++)
        step.job.component->band[band] =
            bands + window_band_offset(whole, resolution, band) * ELEMENT_BYTES;
    if (!has_scratch && level != (is_inverse ? 1 : call->levels))
        step.bytes_back = rect_area(whole->samples[resolution - !is_inverse]) * ELEMENT_BYTES;
    return step;
}

static void make_plan(const transform_request *call, transform_plan *plan) {
    const uint32_t x = call->options.x_origin, y = call->options.y_origin;
    const rect extent = {x, y, x + call->width, y + call->height};
    window whole;
    window_init(&whole, extent, extent, call->levels, 0);
    plan->in = call->in;
    plan->out = call->out;
    plan->scratch = call->options.scratch;
    plan->bytes = image_bytes(call->width, call->height);
    plan->is_inverse = call->filter.is_inverse;
    plan->count = call->levels;
    for (uint32_t i = 0; i < plan->count; i++)
        plan->steps[i] = plan_level(call, &whole, plan->is_inverse ? call->levels - i : i + 1);
}

static void run_steps(queue *q, const transform_plan *plan) {
    if (!plan->count)
        memcpy(plan->out, plan->in, plan->bytes);
    for (const transform_step *step = plan->steps; step < plan->steps + plan->count; step++) {
        (plan->is_inverse ? dwt_synthesise_cpu
                          : dwt_analyse_cpu)(q, &step->job, !rect_is_empty(step->job.samples));
        memcpy(plan->in, plan->out, step->bytes_back);
        queue_next_strip(q, false); /* so that the next level finds its working rows in cache */
    }
}

static void transform_on_host(const transform_plan *plan, queue *q, diagnosis *why) {
    fenv_t callers_modes; /* this thread takes part, and the bits must not depend on its modes */
    fegetenv(&callers_modes);
    fesetenv(FE_DFL_ENV);
    run_steps(q, plan);
    fesetenv(&callers_modes);
    const diagnosis fault = queue_take_fault(q);
    diagnosis_merge(why, &fault);
}

#ifndef GPUJ2K_HAS_KERNELS
void transform_on_device(const transform_plan *plan, void *stream, diagnosis *why) {
    (void)plan, (void)stream;
    cuda_device_count(why);
}
#endif

void transform_run(const transform_request *call, queue *host, diagnosis *why) {
    if (!check_shape(call, why) || !check_buffers(call, why))
        return;
    transform_plan plan;
    make_plan(call, &plan);
    if (call->options.flags & GPUJ2K_DWT_HOST)
        transform_on_host(&plan, host, why);
    else
        transform_on_device(&plan, call->options.stream, why);
}
