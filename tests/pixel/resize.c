/* The resize stage against its formulas, and CUDA against the CPU. */
#include "pixel/resize.h"

#include <criterion/criterion.h>

#include "pixel/layout.h"
#include "tests/support/queues.h"
#include "tests/support/scene.h"

enum { JOBS = 40, SIDE = 48 };

static resize_axis random_axis(generator *random, uint32_t start, uint32_t sources,
                               uint32_t outputs) {
    const double step = (double)sources / outputs;
    return (resize_axis){start + (step - 1) / 2 + random_between(random, 0, 3) / 7.0, step};
}

static resize_job random_geometry(generator *random, uint32_t longest) {
    const uint32_t corner = random_one_in(random, 3) ? UINT32_MAX - longest : 3;
    resize_job job = {
        .source_area = {corner, 7, corner + random_between(random, 1, longest),
                        7 + random_between(random, 1, SIDE)},
        .area = {0, 0, random_between(random, 1, longest), random_between(random, 1, SIDE)},
        .filter = random_between(random, 0, GPUJ2K_FILTER_BICUBIC)};
    job.x = random_axis(random, corner, rect_width(job.source_area), job.area.x1);
    job.y = random_axis(random, 7, rect_height(job.source_area), job.area.y1);
    job.area.y0 = random_between(random, 0, job.area.y1 / 2);
    return job;
}

/* Noise of any depth, also in the padding, in the form that resize_take_source gives. */
static pixel_channel random_source(scene *in, rect area) {
    static const uint8_t depths[] = {1, 8, 8, 12, 16, 20, 31};
    const uint8_t bits = depths[random_between(&in->random, 0, COUNT_OF(depths) - 1)];
    pixel_channel source = resize_take_source(in->q, area, bits, random_one_in(&in->random, 2));
    const sample_depth depth = depth_of(&source);
    const size_t size = (size_t)source.y_stride * rect_height(area);
    uint8_t *noise = queue_take_transfer(in->q, size);
    for (uint8_t *at = noise; at < noise + size; at += source.x_stride)
        write_sample(at, source.type,
                     (int32_t)(random_bits(&in->random) >> (64 - bits)) - depth.half + depth.shift);
    in->q->ops->upload(in->q, &(transfer){noise, source.data, size, size, 1});
    return source;
}

static void resize_random_jobs(scene *in) {
    resize_job jobs[JOBS];
    for (resize_job *job = jobs; job < jobs + JOBS; job++) {
        *job = random_geometry(&in->random, random_one_in(&in->random, 8) ? 700 : SIDE);
        const port_request to = {rect_width(job->area), rect_height(job->area), .components = 1};
        job->source = random_source(in, job->source_area);
        while (!job->target.data)
            job->target = scene_port(in, to).channels[0];
        job->scale = 1.0F / 255;
        job->offset = -0.45F;
    }
#ifdef GPUJ2K_HAS_KERNELS
    (in->q->backend == GPUJ2K_CUDA ? pixel_resize_cuda : pixel_resize_cpu)(in->q, jobs, JOBS);
#else
    pixel_resize_cpu(in->q, jobs, JOBS);
#endif
}

Test(resize, is_the_same_on_any_threads) { expect_cpu_like_plain(resize_random_jobs, 2); }
Test(resize, is_the_same_on_cuda) { expect_cuda_like_plain(resize_random_jobs, 3); }

/* Both cubics in the general form of Mitchell and Netravali. */
static double kernel(uint32_t filter, double t) {
    const double b = filter == GPUJ2K_FILTER_BICUBIC, c = (1 - b) / 2;
    if (filter == GPUJ2K_FILTER_BILINEAR)
        return fmax(1 - t, 0);
    if (t < 1)
        return (12 - 9 * b - 6 * c) * pow(t, 3) + (12 * b + 6 * c - 18) * t * t + 6 - 2 * b;
    return t < 2 ? (-b - 6 * c) * pow(t, 3) + (6 * b + 30 * c) * t * t - (12 * b + 48 * c) * t +
                       8 * b + 24 * c
                 : 0;
}

static void weigh(uint32_t filter, resize_axis axis, uint32_t output, uint32_t start, uint32_t end,
                  double weights[SIDE]) {
    const double centre = axis.first + output * axis.step - start, width = fmax(axis.step, 1);
    double total = 0;
    for (int32_t i = -3 * SIDE; i < 4 * SIDE; i++) {
        const double weight = filter == GPUJ2K_FILTER_NEAREST
                                  ? i == floor(centre + 0.5)
                                  : kernel(filter, fabs(i - centre) / width);
        weights[min_i32(max_i32(i, 0), (int32_t)(end - start) - 1)] += weight;
        total += weight;
    }
    for (uint32_t i = 0; i < SIDE; i++)
        weights[i] /= total;
}

static double by_formula(const resize_job *job, int16_t source[SIDE][SIDE], uint32_t x,
                         uint32_t y) {
    double across[SIDE] = {0}, down[SIDE] = {0}, sum = 0;
    weigh(job->filter, job->x, x, job->source_area.x0, job->source_area.x1, across);
    weigh(job->filter, job->y, y, job->source_area.y0, job->source_area.y1, down);
    for (uint32_t row = 0; row < SIDE; row++)
        for (uint32_t column = 0; column < SIDE; column++)
            sum += down[row] * across[column] * source[row][column];
    return fmin(fmax(sum, -2048), 2047);
}

Test(resize, follows_the_formulas_from_only_what_it_needs) {
    static int16_t source[SIDE][SIDE], target[SIDE][SIDE];
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 1);
    generator random = {1};
    for (uint32_t i = 0; i < SIDE * SIDE; i++)
        source[i / SIDE][i % SIDE] = (int16_t)((int32_t)random_between(&random, 0, 4095) - 2048);
    for (uint32_t round = 0; round < 30; round++) {
        const resize_job whole = random_geometry(&random, SIDE);
        const channel_buffer all = {{(uint8_t *)source, 2, sizeof *source, GPUJ2K_S16, 12, true},
                                    whole.source_area};
        resize_job job = whole;
        job.source_area = resize_needs(&whole);
        job.source = job.target = buffer_at(&all, job.source_area.x0, job.source_area.y0);
        job.target.data = (uint8_t *)target[job.area.y0];
        pixel_resize_cpu(q, &job, 1);
        double worst = 0;
        for (uint32_t y = job.area.y0; y < job.area.y1; y++)
            for (uint32_t x = 0; x < job.area.x1; x++)
                worst = fmax(worst, fabs(target[y][x] - by_formula(&whole, source, x, y)));
        cr_assert_lt(worst, 0.505, "round %u is off by %g", round, worst);
    }
    test_queue_destroy(q);
}

#ifdef GPUJ2K_HAS_KERNELS
enum { MOST_TEXELS = 32 };

/* The largest difference between the two bicubic filters, on a square of noise. */
static int32_t error_of_texture(queue *q, generator *random, uint32_t side) {
    enum { WIDTH = 171, HEIGHT = 90, SAMPLES = WIDTH * HEIGHT };
    static uint8_t noise[MOST_TEXELS * MOST_TEXELS], results[2][SAMPLES];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)random_bits(random);
    resize_job job = {.source_area = {5, 9, 5 + side, 9 + side}, .area = {0, 0, WIDTH, HEIGHT}};
    job.x = random_axis(random, 5, side, WIDTH);
    job.y = random_axis(random, 9, side, HEIGHT);
    job.source = resize_take_source(q, job.source_area, 8, false);
    job.target = (pixel_channel){queue_take(q, SAMPLES), 1, WIDTH, GPUJ2K_U8, 8, false};
    q->ops->upload(q, &(transfer){noise, job.source.data, MOST_TEXELS, MOST_TEXELS, side});
    for (uint32_t i = 0; i < 2; i++) {
        job.filter = i ? GPUJ2K_FILTER_FAST_BICUBIC : GPUJ2K_FILTER_BICUBIC;
        pixel_resize_cuda(q, &job, 1);
        test_download(q, results[i], job.target.data, SAMPLES);
    }
    int32_t worst = 0;
    for (size_t i = 0; i < SAMPLES; i++)
        worst = max_i32(worst, abs(results[0][i] - results[1][i]));
    return worst;
}

/* A queue keeps its textures, so the same address comes again with new samples, with another size,
 * and after its memory was given back. */
Test(resize, enlarges_by_texture_within_one_of_bicubic) {
    static const uint32_t sides[] = {MOST_TEXELS, MOST_TEXELS, 20, MOST_TEXELS, MOST_TEXELS};
    generator random = {2};
    queue *q = test_cuda_queue();
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        cr_assert_eq(error_of_texture(q, &random, sides[i]), 1); /* 0 if no texture was used */
        cr_assert_eq(queue_reset(q, i + 2 == COUNT_OF(sides)).status, GPUJ2K_OK);
    }
    test_queue_destroy(q);
}
#endif
