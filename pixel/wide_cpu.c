/* Floats and wide elements on the CPU. Each piece works on a copy of its job, which its stores
 * cannot change, so that the compiler takes the choices of type out of the loops. */
#include "pixel/floats.h"
#include "pixel/pieces.h"
#include "pixel/wide.h"
#include "pixel/wide_stages.h"

static uint64_t count_float_pieces(const void *jobs, size_t index) {
    const float_job *job = (const float_job *)jobs + index;
    return count_pieces(job->width, job->height);
}

SHARED_INLINE void convert_area(const float_job *job, uint32_t type, rect area) {
    for (uint32_t y = area.y0; y < area.y1; y++)
        for (uint32_t x = 0; x < area.x1; x++)
            convert_float(job, type, x, y);
}

static void convert_piece(const void *jobs, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const float_job job = ((const float_job *)jobs)[index];
    const rect area = area_of_piece(job.width, job.height, piece);
    if (job.to.type == GPUJ2K_S16)
        convert_area(&job, GPUJ2K_S16, area);
    else
        convert_area(&job, GPUJ2K_S32, area);
}

void pixel_convert_floats_cpu(queue *q, const float_job *jobs, size_t count) {
    run_pieces(q, count, &(piece_work){jobs, count_float_pieces, convert_piece});
}

static uint64_t count_pixel_pieces(const void *jobs, size_t index) {
    const pixel_job *job = (const pixel_job *)jobs + index;
    return count_pieces(job->width, job->height);
}

SHARED_INLINE bool load_area(const pixel_job *job, uint32_t components, rect area) {
    bool has_excess = false;
    for (uint32_t y = area.y0; y < area.y1; y++)
        for (uint32_t x = 0; x < area.x1; x++)
            has_excess |= load_wide_pixel(job, components, x, y);
    return has_excess;
}

static void load_piece(const void *jobs, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const pixel_job job = ((const pixel_job *)jobs)[index];
    const rect area = area_of_piece(job.width, job.height, piece);
    report_excess(job.port.fault,
                  job.components == 3 ? load_area(&job, 3, area) : load_area(&job, 1, area));
}

void pixel_load_wide_cpu(queue *q, const pixel_job *jobs, size_t count) {
    run_pieces(q, count, &(piece_work){jobs, count_pixel_pieces, load_piece});
}

SHARED_INLINE void store_area(const pixel_job *job, uint32_t components, rect area) {
    for (uint32_t y = area.y0; y < area.y1; y++)
        for (uint32_t x = 0; x < area.x1; x++)
            store_wide_pixel(job, components, x, y);
}

static void store_piece(const void *jobs, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const pixel_job job = ((const pixel_job *)jobs)[index];
    const rect area = area_of_piece(job.width, job.height, piece);
    if (job.components == 3)
        store_area(&job, 3, area);
    else
        store_area(&job, 1, area);
}

void pixel_store_wide_cpu(queue *q, const pixel_job *jobs, size_t count) {
    run_pieces(q, count, &(piece_work){jobs, count_pixel_pieces, store_piece});
}
