/* Every fast wavelet against the plain one, on lists of unlike jobs. */
#include <criterion/criterion.h>

#include "dwt/patch.h"
#include "dwt/stages.h"
#include "tests/support/scene.h"

#ifdef GPUJ2K_SIMT
enum { CUDA_SEEDS = 3 };
#else
enum { CUDA_SEEDS = 30 };
#endif
enum { CPU_SEEDS = 4, JOBS = 100 };

typedef struct {
    uint32_t read_start, read_end, written_start, written_end;
} span;

/* A margin leaves the middle sample in, where scene_port may put a bad one. */
static span random_span(generator *random, uint32_t length, bool is_usual) {
    const uint32_t offset = random_between(random, 0, 9);
    uint32_t start = random_one_in(random, 4) ? UINT32_MAX - length - offset / 4 : offset;
    start -= is_usual ? start % 2 : 0;
    span made = {start, start + length, start, start + length};
    if (!is_usual && random_one_in(random, 3)) {
        made.written_start += random_between(random, 0, min_u32(length / 2, 7));
        made.written_end -= random_between(random, 0, min_u32((length - 1) / 2, 7));
    }
    return made;
}

/* Wide or tall enough to take several strips, but seldom both. */
static void random_rectangles(generator *random, bool is_usual, rect *read, rect *written) {
    static const uint32_t limits[][2] = {{3, 3},    {9, 9},    {40, 40},  {40, 40},
                                         {300, 20}, {600, 12}, {1100, 9}, {16, 300}};
    const uint32_t *limit = limits[random_between(random, is_usual ? 2 : 0, COUNT_OF(limits) - 1)];
    const bool spans_patches = limit[1] < 10 && random_one_in(random, 8);
    const uint32_t width =
        random_between(random, 1, limit[0]) + spans_patches * (MAX_PATCH_WIDTH - 4);
    const uint32_t height = random_between(random, is_usual ? 7 : 1, limit[1]);
    const uint32_t multiple = is_usual ? 4 * random_between(random, 1, 4) : 1;
    const span x = random_span(random, (uint32_t)round_up(width, multiple), is_usual);
    const span y = random_span(random, height, false);
    *read = (rect){x.read_start, y.read_start, x.read_end, y.read_end};
    *written = (rect){x.written_start, y.written_start, x.written_end, y.written_end};
}

static level_job random_job(scene *in, bool is_inverse) {
    generator *random = &in->random;
    const bool is_usual = random_one_in(random, 2);
    level_job job = {.level = (uint8_t)random_between(random, 1, 2),
                     .element = (uint8_t)random_between(random, ELEMENT_INT16, ELEMENT_FLOAT)};
    job.has_port = !random_one_in(random, 4);
    job.components = job.has_port && random_one_in(random, 2) ? 3 : 1;
    job.has_narrow_details = is_inverse && job.element == ELEMENT_FLOAT && random_one_in(random, 2);
    random_rectangles(random, is_usual, is_inverse ? &job.bands : &job.samples,
                      is_inverse ? &job.samples : &job.bands);
    /* The bits of a NaN differ between processors, so one may only end in a sample. */
    const fill_kind fill = random_one_in(random, 2) ? FILL_MODEST
                           : job.has_port           ? FILL_GARBAGE
                                                    : FILL_WIDE;
    for (uint32_t c = 0; c < job.components; c++)
        for (uint32_t band = BAND_LL; band <= BAND_HH; band++) {
            const uint64_t count = rect_area(rect_band(job.bands, band));
            const bool is_aligned = is_usual && !random_one_in(random, 60);
            const bool is_narrow = job.has_narrow_details && band != BAND_LL;
            job.component[c].band[band] =
                count ? scene_elements(in, count, is_narrow ? ELEMENT_INT16 : job.element, fill,
                                       is_aligned)
                      : NULL;
            if (is_narrow)
                job.component[c].unit[band - BAND_HL] = (float)random_between(random, 1, 999) / 777;
        }
    if (job.has_port)
        job.port = scene_port(in, (port_request){rect_width(job.samples), rect_height(job.samples),
                                                 job.components, !is_inverse, is_usual});
    else
        job.component[0].plane =
            scene_elements(in, rect_area(job.samples), job.element, fill, is_usual);
    return job;
}

static void run_stage(queue *q, const level_job *jobs, size_t count, bool is_inverse) {
    q->company = count % 2 ? 8 : 1; /* patches are taller in company */
#ifdef GPUJ2K_HAS_KERNELS
    if (q->backend == GPUJ2K_CUDA) {
        (is_inverse ? dwt_synthesise_cuda : dwt_analyse_cuda)(q, jobs, count);
        return;
    }
#endif
    (is_inverse ? dwt_synthesise_cpu : dwt_analyse_cpu)(q, jobs, count);
}

static void run_random_jobs(scene *in, bool is_inverse) {
    level_job jobs[JOBS];
    for (size_t i = 0; i < JOBS; i++)
        jobs[i] = random_job(in, is_inverse);
    run_stage(in->q, jobs, JOBS, is_inverse);
}

static void analyse(scene *in) { run_random_jobs(in, false); }
static void synthesise(scene *in) { run_random_jobs(in, true); }

/* Small images of three levels each, in an order that is wrong for both directions. With so many,
 * the search for a warp's job takes more than one round. */
static void run_chained_levels(scene *in) {
    enum { IMAGES = 40, LEVELS = 3 };
    level_job jobs[LEVELS * IMAGES];
    for (uint32_t image = 0; image < IMAGES; image++) {
        rect area = {0, 0, random_between(&in->random, 1, 30), random_between(&in->random, 1, 30)};
        void *plane = scene_elements(in, rect_area(area), ELEMENT_INT32, FILL_WIDE, true);
        for (uint8_t level = 1; level <= LEVELS; level++, area = rect_reduce(area, 1)) {
            level_job *job = &jobs[(image + level) % LEVELS * IMAGES + image];
            *job =
                (level_job){area, area, .level = level, .components = 1, .element = ELEMENT_INT32};
            job->component[0].plane = plane;
            for (uint32_t band = BAND_LL; band <= BAND_HH; band++)
                job->component[0].band[band] = scene_elements(in, rect_area(rect_band(area, band)),
                                                              ELEMENT_INT32, FILL_WIDE, true);
            plane = job->component[0].band[BAND_LL];
        }
    }
    run_stage(in->q, jobs, COUNT_OF(jobs), random_one_in(&in->random, 2));
    run_stage(in->q, NULL, 0, false);
}

Test(wavelet_cpu, analysis_is_like_plain) { expect_cpu_like_plain(analyse, CPU_SEEDS); }
Test(wavelet_cpu, synthesis_is_like_plain) { expect_cpu_like_plain(synthesise, CPU_SEEDS); }
Test(wavelet_cpu, levels_run_in_order) { expect_cpu_like_plain(run_chained_levels, 6); }
Test(wavelet_cuda, analysis_is_like_plain) { expect_cuda_like_plain(analyse, CUDA_SEEDS); }
Test(wavelet_cuda, synthesis_is_like_plain) { expect_cuda_like_plain(synthesise, CUDA_SEEDS); }
Test(wavelet_cuda, levels_run_in_order) { expect_cuda_like_plain(run_chained_levels, 6); }
