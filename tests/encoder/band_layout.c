/* Both pipelines keep a tile-component in the band layout, on both back ends. */
#include <criterion/criterion.h>

#include "decoder/pipeline.h"
#include "decoder/stages.h"
#include "decoder/tile_plan.h"
#include "encoder/pipeline.h"
#include "encoder/transform.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

enum { WIDTH = 7, HEIGHT = 5, SAMPLES = WIDTH * HEIGHT };

/* Stripes each way and a chequer, so that one level leaves a different constant in each band. */
static picture four_tones(void) {
    picture image = picture_of(WIDTH, HEIGHT, 1, 16, true);
    picture_fill(&image, NULL, TEXTURE_FLAT, 0);
    for (int32_t i = 0; i < SAMPLES; i++) {
        const int32_t across = i % WIDTH % 2 ? 1 : -1, down = i / WIDTH % 2 ? 1 : -1;
        ((int32_t *)image.planes[0].data)[i] =
            1000 + 100 * across + 200 * down + 400 * across * down;
    }
    return image;
}

static void expect_bands(queue *q, const void *buffer) {
    int32_t found[SAMPLES];
    test_download(q, found, buffer, sizeof found);
    for (size_t i = 0; i < SAMPLES; i++)
        cr_assert_eq(found[i],
                     i < 12   ? 1000
                     : i < 21 ? 200
                     : i < 29 ? 400
                              : 1600,
                     "element %zu is %d", i, found[i]);
}

static const gpuj2k_coding one_level = {.struct_size = sizeof one_level, .resolutions = 2};

static void check_encoder(queue *q) {
    picture image = four_tones();
    const gpuj2k_pixels pixels = picture_pixels(&image);
    const gpuj2k_sink sink = list_sink(NULL);
    arena memory = {.supplier = &heap_supplier};
    encode_job job = {0};
    encode_pipeline.prepare(&job,
                            &(gpuj2k_encode_job){.struct_size = sizeof(gpuj2k_encode_job),
                                                 .from = &pixels,
                                                 .coding = &one_level,
                                                 .to = &sink},
                            &(job_rules){.limits = limits_of(&(gpuj2k_config){0})}, &memory);
    output_file file;
    output_init(&file, &job.parameters.file, &job.sink, NULL);
    cr_assert(output_open_group(&file, 0, 1, job.max_work_items));
    block_run run;
    transform_strips(&(chunk){.q = q},
                     &(encode_strip){.job = &job, .file = &file, .y1 = HEIGHT, .run = &run}, 1);
    cr_assert_eq(run.count, 4);
    for (uint32_t i = 0; i < run.count; i++)
        if (run.blocks[i].shape.orientation == BAND_LL)
            expect_bands(q, run.blocks[i].source);
    output_close(&file, q, &job.state);
    arena_release(&memory);
    picture_free(&image);
    test_queue_destroy(q);
}

static void check_decoder(queue *q) {
    picture image = four_tones();
    byte_list file = must_encode(NULL, &image, &one_level);
    gpuj2k_image *open = must_open(&file);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    arena memory = {.supplier = &heap_supplier};
    decode_job job = {0};
    decode_pipeline.prepare(&job,
                            &(gpuj2k_decode_job){.struct_size = sizeof(gpuj2k_decode_job),
                                                 .image = open,
                                                 .to = &pixels},
                            &(job_rules){.limits = limits_of(&(gpuj2k_config){0})}, &memory);
    image_strip strip = {.job = &job,
                         .area = job.request.region,
                         .targets = job.outputs,
                         .fault = queue_take_cleared(q, 4)};
    tile_plan plan = {.strip = &strip};
    plan_tile(&(chunk){.q = q, .host_budget = &(memory_budget){.limit = UINT64_MAX}}, &plan);
    cr_assert_eq(plan.blocks.mq_count, 4);
    decode_stages_of(q)->decode_mq(q, plan.blocks.blocks, plan.blocks.mq_count, (spare_list){0});
    expect_bands(q, plan.levels[0].component[0].band[BAND_LL]);
    tile_plan_free(&plan);
    arena_release(&memory);
    gpuj2k_close(open);
    list_free(&file);
    picture_free(&image);
    test_queue_destroy(q);
}

Test(band_layout, encoder_on_the_cpu) { check_encoder(test_cpu_queue(GPUJ2K_CPU_BEST, 2)); }
Test(band_layout, encoder_on_cuda) { check_encoder(test_cuda_queue()); }
Test(band_layout, decoder_on_the_cpu) { check_decoder(test_cpu_queue(GPUJ2K_CPU_BEST, 2)); }
Test(band_layout, decoder_on_cuda) { check_decoder(test_cuda_queue()); }
