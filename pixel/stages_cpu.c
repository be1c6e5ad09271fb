/* The pixel stages on the CPU. Threads share out strips of rows. */
#include "pixel/pieces.h"
#include "pixel/render.h"
#include "pixel/render_runs.h"
#include "pixel/rows.h"
#include "pixel/stages.h"

typedef struct {
    const pixel_job *jobs;
    pixel_run_mover *move;
} pixel_work;

static uint64_t count_pixel_pieces(const void *work, size_t index) {
    const pixel_job *job = &((const pixel_work *)work)->jobs[index];
    return count_pieces(job->width, job->height);
}

static void move_piece(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const pixel_work *work = context;
    const pixel_job *job = &work->jobs[index];
    const rect area = area_of_piece(job->width, job->height, piece);
    const uint64_t pitch = (uint64_t)job->width * element_size(job->element);
    pixel_run run = {&job->port, job->components, job->element, .count = job->width,
                     .row_element = job->element};
    for (run.y = area.y0; run.y < area.y1; run.y++) {
        for (uint32_t c = 0; c < job->components; c++)
            run.rows[c] = (uint8_t *)job->planes[c] + run.y * pitch;
        work->move(&run);
    }
}

void pixel_load_cpu(queue *q, const pixel_job *jobs, size_t count) {
    const bool is_plain = q->cpu_level == GPUJ2K_CPU_PLAIN;
    const pixel_work work = {jobs,
                             is_plain ? load_run_plain : VECTOR_SELECT(load_run, q->cpu_level)};
    run_pieces(q, count, &(piece_work){&work, count_pixel_pieces, move_piece});
}

void pixel_store_cpu(queue *q, const pixel_job *jobs, size_t count) {
    const bool is_plain = q->cpu_level == GPUJ2K_CPU_PLAIN;
    const pixel_work work = {jobs,
                             is_plain ? store_run_plain : VECTOR_SELECT(store_run, q->cpu_level)};
    run_pieces(q, count, &(piece_work){&work, count_pixel_pieces, move_piece});
}

static uint64_t count_render_pieces(const void *jobs, size_t index) {
    const render_job *job = (const render_job *)jobs + index;
    return count_pieces(rect_width(job->area), rect_height(job->area));
}

static void render_piece_plainly(const void *jobs, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const render_job job = ((const render_job *)jobs)[index];
    const rect area = area_of_piece(rect_width(job.area), rect_height(job.area), piece);
    for (uint32_t y = area.y0; y < area.y1; y++)
        for (uint32_t x = 0; x < area.x1; x++)
            render_pixel(&job, x, y);
}

static void render_piece(const void *jobs, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const render_job *job = (const render_job *)jobs + index;
    const rect area = area_of_piece(rect_width(job->area), rect_height(job->area), piece);
    for (uint32_t y = area.y0; y < area.y1; y++)
        render_row(job, y);
}

void pixel_render_cpu(queue *q, const render_job *jobs, size_t count) {
    const bool is_plain = q->cpu_level == GPUJ2K_CPU_PLAIN;
    run_pieces(
        q, count,
        &(piece_work){jobs, count_render_pieces, is_plain ? render_piece_plainly : render_piece});
}

static uint64_t count_blank_pieces(const void *jobs, size_t index) {
    const blank_job *job = (const blank_job *)jobs + index;
    return needs_blanking(job) ? count_pieces(job->width, job->height) : 0;
}

static void blank_piece(const void *jobs, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const blank_job job = ((const blank_job *)jobs)[index];
    const rect area = area_of_piece(job.width, job.height, piece);
    for (uint32_t y = area.y0; y < area.y1; y++)
        for (uint32_t x = 0; x < area.x1; x++)
            write_sample(sample_address(&job.channel, x, y), job.channel.type, 0);
}

void pixel_blank_cpu(queue *q, const blank_job *jobs, size_t count) {
    run_pieces(q, count, &(piece_work){jobs, count_blank_pieces, blank_piece});
}
