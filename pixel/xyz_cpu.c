/* X'Y'Z' on the CPU: the stage, whose threads share out rows, and the calls of gpuj2k/cinema.h. */
#include "device/pieces.h"
#include "device/split.h"
#include "gpuj2k/cinema.h"
#include "pixel/pieces.h"
#include "pixel/xyz.h"

typedef struct {
    const xyz_job *jobs;
    xyz_row_converter *convert;
} xyz_work;

static void convert_row_plainly(const xyz_job *job, uint32_t y) {
    for (uint32_t x = 0; x < job->width; x++)
        xyz_convert_pixel(job, x, y);
}

static uint64_t count_job_pieces(const void *work, size_t index) {
    const xyz_job *job = &((const xyz_work *)work)->jobs[index];
    return count_pieces(job->width, job->height);
}

static void convert_piece(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const xyz_work *work = context;
    const xyz_job *job = &work->jobs[index];
    const rect area = area_of_piece(job->width, job->height, piece);
    for (uint32_t y = area.y0; y < area.y1; y++)
        work->convert(job, y);
}

void pixel_xyz_cpu(queue *q, const xyz_job *jobs, size_t count) {
    const xyz_work work = {jobs, q->cpu_level == GPUJ2K_CPU_PLAIN
                                     ? convert_row_plainly
                                     : VECTOR_SELECT(xyz_convert_row, q->cpu_level)};
    run_pieces(q, count, &(piece_work){&work, count_job_pieces, convert_piece});
}

void pixel_xyz(queue *q, const xyz_job *jobs, size_t count) {
    STAGE_FOR(q, pixel_xyz)(q, jobs, count);
}

static gpuj2k_status convert_in_place(xyz_conversion conversion_for(gpuj2k_rgb, uint32_t),
                                      gpuj2k_rgb rgb, uint32_t bits, uint16_t *pixels,
                                      uint32_t count) {
    if (!rgb_is_known(rgb) || !bits || bits > DEEPEST_RGB || !pixels)
        return GPUJ2K_E_ARGUMENT;
    uint32_t fault = 0;
    xyz_job job = {.fault = &fault, .width = count, .height = 1, .how = conversion_for(rgb, bits)};
    for (uint32_t c = 0; c < XYZ_CHANNELS; c++)
        job.from[c] = job.to[c] = (pixel_channel){.data = (uint8_t *)(pixels + c),
                                                  .x_stride = XYZ_CHANNELS * sizeof *pixels,
                                                  .type = GPUJ2K_U16,
                                                  .bits = (uint8_t)bits};
    const gpuj2k_cpu_level level = cpu_level_for(GPUJ2K_CPU_BEST);
    VECTOR_SELECT(xyz_convert_row, level)(&job, 0);
    return fault ? GPUJ2K_E_ARGUMENT : GPUJ2K_OK;
}

gpuj2k_status gpuj2k_rgb_to_xyz(gpuj2k_rgb rgb, uint32_t bits, uint16_t *pixels, uint32_t count) {
    return convert_in_place(conversion_to_xyz, rgb, bits, pixels, count);
}

gpuj2k_status gpuj2k_xyz_to_rgb(gpuj2k_rgb rgb, uint32_t bits, uint16_t *pixels, uint32_t count) {
    return convert_in_place(conversion_from_xyz, rgb, bits, pixels, count);
}
