#include "dwt/plain.h"

#include "dwt/lifting.h"

typedef struct { /* the rectangle that a job reads, with its bands interleaved */
    uint32_t *words;
    rect area;
} canvas;

typedef struct { /* a row or a column of a canvas */
    uint32_t *words;
    size_t stride;
    uint32_t start, length; /* `start` is the first sample's coordinate */
} line;

static uint64_t index_in(rect area, uint32_t x, uint32_t y) {
    return (uint64_t)(y - area.y0) * rect_width(area) + (x - area.x0);
}

static uint32_t *word_at(canvas on, uint32_t component, uint32_t x, uint32_t y) {
    return &on.words[component * rect_area(on.area) + index_in(on.area, x, y)];
}

static uint32_t *extended(line signal, int64_t index) {
    return &signal.words[mirror_index(index, signal.length) * signal.stride];
}

static void scale_line(wavelet filter, line signal) {
    for (uint32_t i = 0; i < signal.length; i++)
        *extended(signal, i) = apply_gain(filter, (signal.start + i) % 2, *extended(signal, i));
}

/* 1D_SD (F.4.6) and 1D_SR (F.3.6). */
static void transform_line(wavelet filter, line signal) {
    if (signal.length == 1) {
        *signal.words = transform_single(filter, signal.start % 2, *signal.words);
        return;
    }
    if (filter.is_inverse)
        scale_line(filter, signal);
    for (uint32_t step = 0; step < lifting_steps(filter); step++)
        for (int64_t i = (signal.start + step_parity(filter, step)) % 2; i < signal.length; i += 2)
            *extended(signal, i) = lift(filter, step, *extended(signal, i),
                                        *extended(signal, i - 1), *extended(signal, i + 1));
    if (!filter.is_inverse)
        scale_line(filter, signal);
}

static void transform_rows(wavelet filter, canvas on, uint32_t component) {
    const rect area = on.area;
    for (uint32_t y = area.y0; y < area.y1; y++)
        transform_line(filter,
                       (line){word_at(on, component, area.x0, y), 1, area.x0, rect_width(area)});
}

static void transform_columns(wavelet filter, canvas on, uint32_t component) {
    const rect area = on.area;
    for (uint32_t x = area.x0; x < area.x1; x++)
        transform_line(filter, (line){word_at(on, component, x, area.y0), rect_width(area), area.y0,
                                      rect_height(area)});
}

/* 2D_INTERLEAVE (F.3.3) for synthesis, and 2D_DEINTERLEAVE (F.4.5) for analysis. */
static void move_bands(const level_job *job, bool is_inverse, canvas on, uint32_t component) {
    for (uint32_t orientation = BAND_LL; orientation <= BAND_HH; orientation++) {
        const rect area = rect_band(job->bands, orientation);
        void *band = job->component[component].band[orientation];
        for (uint32_t y = area.y0; y < area.y1; y++)
            for (uint32_t x = area.x0; x < area.x1; x++) {
                uint32_t *word =
                    word_at(on, component, 2 * x + orientation % 2, 2 * y + orientation / 2);
                if (job->has_narrow_details && orientation != BAND_LL)
                    *word = widen_detail(read_element(band, index_in(area, x, y), ELEMENT_INT16),
                                         unit_of_band(job, component, orientation));
                else if (is_inverse)
                    *word = read_element(band, index_in(area, x, y), job->element);
                else
                    write_element(band, index_in(area, x, y), job->element, *word);
            }
    }
}

static void read_samples(const level_job *job, canvas on) {
    const rect area = job->samples;
    uint32_t excess = 0, pixel[3] = {0};
    for (uint32_t y = area.y0; y < area.y1; y++)
        for (uint32_t x = area.x0; x < area.x1; x++) {
            if (job->has_port)
                excess |= load_pixel(job->port.channels, job->components, job->element, x - area.x0,
                                     y - area.y0, pixel);
            else
                pixel[0] = read_element(job->component->plane, index_in(area, x, y), job->element);
            for (uint32_t c = 0; c < job->components; c++)
                *word_at(on, c, x, y) = pixel[c];
        }
    report_excess(job->port.fault, excess);
}

static void write_samples(const level_job *job, canvas on) {
    const rect area = job->samples;
    uint32_t pixel[3] = {0};
    for (uint32_t y = area.y0; y < area.y1; y++)
        for (uint32_t x = area.x0; x < area.x1; x++) {
            for (uint32_t c = 0; c < job->components; c++)
                pixel[c] = *word_at(on, c, x, y);
            if (job->has_port)
                store_pixel(job->port.channels, job->components, job->element, x - area.x0,
                            y - area.y0, pixel);
            else
                write_element(job->component->plane, index_in(area, x, y), job->element, pixel[0]);
        }
}

/* 2D_SD (F.4.2). */
static void analyse(const level_job *job, wavelet filter, canvas on) {
    read_samples(job, on);
    for (uint32_t c = 0; c < job->components; c++) {
        transform_columns(filter, on, c);
        transform_rows(filter, on, c);
        move_bands(job, false, on, c);
    }
}

/* 2D_SR (F.3.2). */
static void synthesise(const level_job *job, wavelet filter, canvas on) {
    for (uint32_t c = 0; c < job->components; c++) {
        move_bands(job, true, on, c);
        transform_rows(filter, on, c);
        transform_columns(filter, on, c);
    }
    write_samples(job, on);
}

uint64_t plain_level_words(const level_job *job, bool is_inverse) {
    return job->components * rect_area(rect_read(job, is_inverse));
}

void plain_level(const level_job *job, bool is_inverse, uint32_t *words) {
    const wavelet filter = {job->element == ELEMENT_FLOAT, is_inverse};
    (is_inverse ? synthesise : analyse)(job, filter, (canvas){words, rect_read(job, is_inverse)});
}
