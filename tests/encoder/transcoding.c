/* A transcoded file has the same bytes alone, beside others in a chunk, and in strips. */
#include <criterion/criterion.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tests/support/edits.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"
#include "transcoder/pipeline.h"

enum { MOST_CASES = 60 };

typedef struct {
    byte_list source, wanted, got;
    gpuj2k_report alone;
    gpuj2k_image *image;
    gpuj2k_sink sink;
    gpuj2k_transcode_job job;
} transcoding_case;

/* Every fourth source is cut short, and every fourth has a damaged block or packet header. */
static void make_case(transcoding_case *made, uint64_t seed) {
    generator source = {seed};
    gpuj2k_coding coding;
    picture original = random_picture(&source, 60, &coding);
    *made = (transcoding_case){must_encode(NULL, &original, &coding),
                               .alone = GPUJ2K_INIT(gpuj2k_report)};
    picture_free(&original);
    if (seed % 4 == 1)
        made->source.count -= 3;
    if (seed % 4 == 3)
        made->source.items[made->source.count - 3] ^= 0x7F;
    made->image = must_open(&made->source);
    made->sink = list_sink(&made->wanted);
    made->job = (gpuj2k_transcode_job){sizeof made->job, (uint32_t)(seed % 3 ? GPUJ2K_HT : 0),
                                       made->image, .to = &made->sink};
    made->job.flags |= (seed % 5 < 2 ? GPUJ2K_KEEP_LAYERS : 0U) | (seed % 5 ? 0U : GPUJ2K_HT_SETS);
    gpuj2k_transcode(NULL, &made->job, &made->alone);
    made->sink = list_sink(&made->got);
}

static void settle_case(transcoding_case *done, int32_t status) {
    cr_assert_eq(status, done->alone.status, "%s", done->alone.message);
    cr_assert(status ? !done->got.count : files_equal(&done->wanted, &done->got));
    gpuj2k_close(done->image);
    list_free(&done->source);
    list_free(&done->wanted);
    list_free(&done->got);
}

static void check_batch(gpuj2k_backend backend, size_t count) {
    gpuj2k_codec *codec = test_codec(backend);
    transcoding_case cases[MOST_CASES];
    gpuj2k_transcode_job jobs[MOST_CASES];
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        make_case(&cases[i], i);
        jobs[i] = cases[i].job;
        failures += cases[i].alone.status != GPUJ2K_OK;
    }
    cr_assert(failures && failures <= count / 2);
    gpuj2k_batch *batch;
    cr_assert_eq(gpuj2k_submit_transcode(codec, jobs, count, &batch, NULL), GPUJ2K_OK);
    for (size_t i = 0; i < count; i++)
        settle_case(&cases[i], gpuj2k_job_wait(batch, i, -1, NULL));
    gpuj2k_batch_destroy(batch);
    gpuj2k_codec_destroy(codec);
}

Test(transcoding, a_bad_file_fails_alone) { check_batch(GPUJ2K_CPU, MOST_CASES); }
Test(transcoding, a_bad_file_fails_alone_on_cuda) { check_batch(GPUJ2K_CUDA, 12); }

static void check_strips(queue *q, uint64_t count) {
    for (uint64_t seed = 0; seed < count; seed++) {
        transcoding_case one;
        make_case(&one, seed);
        const uint64_t samples = 1 + 37 * seed;
        settle_case(&one,
                    run_in_strips(q, &transcode_pipeline, &one.job, samples, UINT64_MAX).status);
    }
    test_queue_destroy(q);
}

Test(transcoding, strips_change_no_byte) { check_strips(test_cpu_queue(GPUJ2K_CPU_BEST, 2), 60); }
Test(transcoding, strips_change_no_byte_on_cuda) { check_strips(test_cuda_queue(), 6); }

/* The file is one tile, and larger than the host budget, so it cannot have been retained. */
static void check_second_sweep(queue *q, uint32_t side) {
    const uint32_t ht = GPUJ2K_HT, layers = GPUJ2K_KEEP_LAYERS;
    const uint32_t flags[] = {0, layers, ht, ht | layers, ht | layers | GPUJ2K_HT_SETS};
    const gpuj2k_coding coding = {sizeof coding, .layers = 3};
    picture noise = picture_of(side, side, 1, 16, false);
    picture_fill(&noise, &coding, TEXTURE_NOISE, 1);
    byte_list source = must_encode(NULL, &noise, &coding);
    gpuj2k_image *image = must_open(&source);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        uint32_t warnings;
        byte_list wanted = must_transcode(NULL, &source, flags[i], &warnings), got = {0};
        const gpuj2k_sink sink = list_sink(&got);
        const gpuj2k_transcode_job job = {sizeof job, flags[i], image, .to = &sink};
        const diagnosis why = run_in_strips(q, &transcode_pipeline, &job, 20000, source.count);
        cr_expect(!failed(&why) && files_equal(&wanted, &got), "%u: %s", flags[i], why.message);
        list_free(&wanted);
        list_free(&got);
    }
    gpuj2k_close(image);
    list_free(&source);
    picture_free(&noise);
    test_queue_destroy(q);
}

Test(transcoding, a_tile_over_the_budget_takes_a_second_sweep) {
    check_second_sweep(test_cpu_queue(GPUJ2K_CPU_BEST, 2), 512);
}

/* Gives the last tile of a bare codestream the coding and the packets that it has in another. */
static void replace_last_tile(byte_list *file, const byte_list *other, uint32_t tile) {
    enum { PSOT_OFFSET = 6, MARKER_BYTES = 2 };
    const size_t start = find_tile_part(file, tile), theirs = find_tile_part(other, tile);
    const uint8_t *coding = other->items + find_marker(other, MARKER_COD);
    const size_t coding_bytes = MARKER_BYTES + load_big_endian(coding + MARKER_BYTES, 2);
    replace_bytes(file, start, file->count - start, other->items + theirs, other->count - theirs);
    replace_bytes(file, start + SOT_BYTES, 0, coding, coding_bytes);
    add_to_length(file, start + PSOT_OFFSET, (int64_t)coding_bytes);
}

/* Eight tiles of noise in three layers, but for the last, which has one. */
static byte_list unlike_tiles(uint32_t tile_side) {
    gpuj2k_coding coding = {.layers = 3, .tile_width = tile_side, .tile_height = tile_side};
    picture noise = picture_of(4 * tile_side, 2 * tile_side, 1, 16, false);
    picture_fill(&noise, NULL, TEXTURE_NOISE, 1);
    byte_list file = encode_on_cpu(&noise, coding);
    coding.layers = 1;
    byte_list other = encode_on_cpu(&noise, coding);
    replace_last_tile(&file, &other, 7);
    picture decoded = must_decode(NULL, &file, NULL);
    cr_assert(pictures_equal(&noise, &decoded));
    picture_free(&decoded);
    picture_free(&noise);
    list_free(&other);
    return file;
}

typedef struct {
    const byte_list *file;
    _Atomic uint64_t bytes_read;
} counted_file;

static int read_and_count(void *user, uint64_t offset, void *to, size_t size) {
    counted_file *counted = user;
    counted->bytes_read += size;
    memcpy(to, counted->file->items + offset, size);
    return 0;
}

/* With no limit, the file is one group and one sweep. Half of the budget then holds the new blocks
 * of a tile, but not those of the file. Several sets make them about eight times as long. */
static void check_groups(queue *q, uint32_t flags, const gpuj2k_coding *organisation) {
    byte_list file = unlike_tiles(192), wanted = {0}, got = {0};
    const uint64_t budget = file.count * (flags & GPUJ2K_HT_SETS ? 8 : 1);
    counted_file counted = {.file = &file};
    const gpuj2k_source source = {sizeof source, .size = file.count, .user = &counted,
                                  .read_at = read_and_count};
    gpuj2k_image *image;
    cr_assert_eq(gpuj2k_open(NULL, &source, &image, NULL), GPUJ2K_OK);
    gpuj2k_sink sink = list_sink(&wanted);
    const gpuj2k_transcode_job job = {sizeof job, flags, image, &sink,
                                      .organisation = organisation};
    diagnosis why = run_in_strips(q, &transcode_pipeline, &job, 20000, UINT64_MAX);
    cr_assert(!failed(&why), "%s", why.message);
    const uint64_t read_in_one_sweep = atomic_exchange(&counted.bytes_read, 0);

    sink = list_sink(&got);
    why = run_in_strips(q, &transcode_pipeline, &job, 20000, budget);
    cr_expect(!failed(&why) && files_equal(&wanted, &got), "%u: %s", flags, why.message);
    cr_expect_leq(counted.bytes_read, read_in_one_sweep, "%u", flags);

    sink = (gpuj2k_sink){sizeof sink, .data = got.items, .capacity = wanted.count / 2};
    why = run_in_strips(q, &transcode_pipeline, &job, 20000, budget);
    char size[32];
    (void)snprintf(size, sizeof size, "needs %zu bytes", wanted.count);
    cr_expect(why.status == GPUJ2K_E_CAPACITY && strstr(why.message, size), "%s", why.message);
    gpuj2k_close(image);
    list_free(&file);
    list_free(&wanted);
    list_free(&got);
}

Test(transcoding, tiles_over_the_budget_are_read_once_and_change_no_byte) {
    const uint32_t ht = GPUJ2K_HT, layers = GPUJ2K_KEEP_LAYERS;
    const uint32_t flags[] = {0, layers, ht | GPUJ2K_BOXED, ht | layers,
                              ht | layers | GPUJ2K_HT_SETS};
    const gpuj2k_coding by_layer = {sizeof by_layer, GPUJ2K_TLM | GPUJ2K_PLT,
                                    .tile_parts = GPUJ2K_PARTS_BY_LAYER};
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    for (size_t i = 0; i < 2 * COUNT_OF(flags); i++)
        check_groups(q, flags[i / 2], i % 2 ? &by_layer : NULL);
    test_queue_destroy(q);
}
