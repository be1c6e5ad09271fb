/* Every fast pixel stage against the plain one, on lists of unlike jobs. */
#include <criterion/criterion.h>

#include "device/split.h"
#include "pixel/stages.h"
#include "tests/support/scene.h"

enum { SEEDS = 3, JOBS = 60 };

static port_request random_wish(generator *random, bool is_read) {
    port_request wanted = {.is_read = is_read, .is_usual = random_one_in(random, 2)};
    wanted.width = random_between(random, 1, random_one_in(random, 6) ? 1500 : 50);
    wanted.height = random_between(random, 1, random_one_in(random, 6) ? 50 : 9);
    wanted.components = random_one_in(random, 2) ? 3 : 1;
    return wanted;
}

static void make_pixel_jobs(scene *in, pixel_job *jobs, bool is_read) {
    for (pixel_job *job = jobs; job < jobs + JOBS; job++) {
        const port_request wanted = random_wish(&in->random, is_read);
        *job = (pixel_job){.port = scene_port(in, wanted), wanted.width, wanted.height};
        job->components = (uint8_t)wanted.components;
        job->element = (uint8_t)random_between(&in->random, ELEMENT_INT16, ELEMENT_FLOAT);
        const fill_kind fill = random_between(&in->random, FILL_MODEST, FILL_GARBAGE);
        for (uint32_t c = 0; c < wanted.components; c++)
            job->planes[c] = scene_elements(in, (uint64_t)wanted.width * wanted.height,
                                            job->element, fill, false);
    }
}

static void load(scene *in) {
    pixel_job jobs[JOBS];
    make_pixel_jobs(in, jobs, true);
    STAGE_FOR(in->q, pixel_load)(in->q, jobs, JOBS);
}

static void store(scene *in) {
    pixel_job jobs[JOBS];
    make_pixel_jobs(in, jobs, false);
    STAGE_FOR(in->q, pixel_store)(in->q, jobs, JOBS);
}

static render_source random_source(scene *in, rect output) {
    render_source source = {.x_step = random_between(&in->random, 1, 3)};
    source.y_step = random_between(&in->random, 1, 3);
    source.area = rect_subsample(output, source.x_step, source.y_step);
    const fill_kind fill = random_one_in(&in->random, 3) ? FILL_WIDE : FILL_MODEST;
    source.samples = scene_elements(in, rect_area(source.area), ELEMENT_INT32, fill, false);
    if (random_one_in(&in->random, 3)) {
        source.palette_size = random_between(&in->random, 1, 100);
        source.palette = scene_elements(in, source.palette_size, ELEMENT_INT32, FILL_MODEST, true);
    }
    source.reread_bits =
        (uint8_t)(random_one_in(&in->random, 3) * random_between(&in->random, 1, 28));
    source.is_signed = random_one_in(&in->random, 2);
    return source;
}

static colour_matrix random_matrix(generator *random) {
    const int64_t two = 2 << MATRIX_FRACTION_BITS;
    colour_matrix matrix;
    for (uint32_t row = 0; row < 3; row++) {
        matrix.offsets[row] = 100 * (random_between(random, 0, 2 * two) - two);
        for (uint32_t c = 0; c < 3; c++)
            matrix.weights[row][c] = random_between(random, 0, 2 * two) - two;
    }
    return matrix;
}

static void render(scene *in) {
    render_job jobs[JOBS];
    for (render_job *job = jobs; job < jobs + JOBS; job++) {
        port_request wanted = random_wish(&in->random, false);
        *job = (render_job){.matrix = random_matrix(&in->random)};
        job->has_matrix = random_one_in(&in->random, 2);
        wanted.components = job->has_matrix ? 3 : 1;
        const uint32_t corner = random_one_in(&in->random, 2) ? 5 : UINT32_MAX - 1500;
        job->area = (rect){corner, corner, corner + wanted.width, corner + wanted.height};
        const pixel_port port = scene_port(in, wanted);
        for (uint32_t c = 0; c < wanted.components; c++) {
            job->channels[c] = port.channels[c];
            job->sources[c] = random_source(in, job->area);
        }
    }
    STAGE_FOR(in->q, pixel_render)(in->q, jobs, JOBS);
}

static void blank(scene *in) {
    blank_job jobs[JOBS];
    for (blank_job *job = jobs; job < jobs + JOBS; job++) {
        const port_request wanted = random_wish(&in->random, false);
        const uint32_t fault = random_between(&in->random, 0, 7);
        *job = (blank_job){scene_port(in, wanted).channels[0], NULL, FAULT_HOST, wanted.width,
                           wanted.height};
        job->fault = scene_buffer(in, &fault, sizeof fault, 0);
    }
    STAGE_FOR(in->q, pixel_blank)(in->q, jobs, JOBS);
}

Test(pixel_cpu, loading_is_like_plain) { expect_cpu_like_plain(load, SEEDS); }
Test(pixel_cpu, storing_is_like_plain) { expect_cpu_like_plain(store, SEEDS); }
Test(pixel_cpu, rendering_is_like_plain) { expect_cpu_like_plain(render, SEEDS); }
Test(pixel_cpu, blanking_is_like_plain) { expect_cpu_like_plain(blank, SEEDS); }
Test(pixel_cuda, loading_is_like_plain) { expect_cuda_like_plain(load, SEEDS); }
Test(pixel_cuda, storing_is_like_plain) { expect_cuda_like_plain(store, SEEDS); }
Test(pixel_cuda, rendering_is_like_plain) { expect_cuda_like_plain(render, SEEDS); }
Test(pixel_cuda, blanking_is_like_plain) { expect_cuda_like_plain(blank, SEEDS); }
