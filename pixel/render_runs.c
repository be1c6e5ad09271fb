/* render_pixel for a run of a row at a time, so that each question about the job is asked once for
 * many pixels, and no pixel needs a division. */
#include "pixel/render_runs.h"

#include "pixel/render.h"

enum { RUN_PIXELS = 256 };

static void read_run(render_source source, uint32_t x, uint32_t y, uint32_t count,
                     int32_t *values) {
    const rect area = source.area;
    if (rect_is_empty(area)) {
        memset(values, 0, count * sizeof *values);
    } else {
        const int32_t *row = source_row_at(&source, y);
        for (uint32_t i = 0, column = x / source.x_step, phase = x % source.x_step; i < count;
             i++) {
            values[i] = row[nearest_index(column, area.x0, area.x1)];
            if (++phase == source.x_step)
                phase = 0, column++;
        }
    }
    for (uint32_t i = 0; (source.palette || source.reread_bits) && i < count; i++)
        values[i] = value_of_sample(&source, values[i]);
}

SHARED_INLINE void write_run_as(pixel_channel channel, uint32_t type, uint32_t count,
                                const int64_t *values) {
    channel.type = (uint8_t)type;
    for (uint32_t i = 0; i < count; i++)
        write_clipped(&channel, i, 0, values[i]);
}

static void write_run(pixel_channel channel, uint32_t column, uint32_t row, uint32_t count,
                      const int64_t *values) {
    channel.data = sample_address(&channel, column, row);
    if (bytes_of_sample(channel.type) == 1)
        write_run_as(channel, GPUJ2K_U8, count, values);
    else
        write_run_as(channel, channel.type, count, values);
}

void render_row(const render_job *job, uint32_t row) {
    const uint32_t width = rect_width(job->area), channels = job->has_matrix ? 3 : 1;
    int32_t sources[3][RUN_PIXELS];
    int64_t values[RUN_PIXELS];
    for (uint32_t column = 0, count; column < width; column += count) {
        count = min_u32(width - column, RUN_PIXELS);
        for (uint32_t c = 0; c < channels; c++)
            read_run(job->sources[c], job->area.x0 + column, job->area.y0 + row, count, sources[c]);
        for (uint32_t c = 0; c < channels; c++) {
            if (!job->channels[c].data)
                continue;
            for (uint32_t i = 0; i < count; i++)
                values[i] = channels == 3 ? apply_matrix(&job->matrix, c, sources[0][i],
                                                         sources[1][i], sources[2][i])
                                          : sources[0][i];
            write_run(job->channels[c], column, row, count, values);
        }
    }
}
