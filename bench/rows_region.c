/* What a small region of a large file costs. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "bench/rows.h"

typedef struct {
    byte_array stream;
    atomic_size_t bytes_read;
    gpuj2k_codec *codec;
    gpuj2k_view view;
    gpuj2k_pixels target;
} reading;

static int read_and_count(void *user, uint64_t offset, void *to, size_t size) {
    reading *file = user;
    file->bytes_read += size;
    memcpy(to, file->stream.data + offset, size);
    return 0;
}

/* Opens the file each time, as a program that wants one region would. */
static void run_reading(void *context, size_t count) {
    reading *file = context;
    const gpuj2k_source source = {.struct_size = sizeof source,
                                  .size = file->stream.size,
                                  .user = file,
                                  .read_at = read_and_count};
    for (size_t i = 0; i < count; i++) {
        gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
        gpuj2k_image *image = NULL;
        gpuj2k_batch *batch = NULL;
        if (gpuj2k_open(file->codec, &source, &image, &report) != GPUJ2K_OK)
            give_up("cannot open the large file: %s", report.message);
        const gpuj2k_decode_job job = {
            .struct_size = sizeof job, .image = image, .view = &file->view, .to = &file->target};
        if (gpuj2k_submit_decode(file->codec, &job, 1, NULL, &batch, &report) != GPUJ2K_OK ||
            gpuj2k_batch_wait(batch, -1) != GPUJ2K_OK) {
            gpuj2k_batch_report(batch, 0, &report);
            give_up("cannot decode from the large file: %s", report.message);
        }
        gpuj2k_batch_destroy(batch);
        gpuj2k_close(image);
    }
}

/* Decodes a square of the repeated photograph and checks it. Gives the seconds if it is timed. */
static double read_square(session *run, reading *file, uint32_t corner, uint32_t side,
                          bool is_timed) {
    const gpuj2k_pixels expected =
        picture_cut(source_picture(run, PHOTO), corner, corner, side, side);
    file->view = (gpuj2k_view){
        .struct_size = sizeof file->view, .x = corner, .y = corner, .width = side, .height = side};
    file->target = expected;
    file->target.data = allocate_zeroed(expected.size, 1);
    run_reading(file, 1);
    const double seconds = is_timed ? seconds_each(run, run_reading, file, 1, 3) : 0;
    if (picture_distance(&expected, file->target.data).peak)
        give_up("the %ux%u region is wrong", side, side);
    free(expected.data);
    free(file->target.data);
    return seconds;
}

static void open_large_file(session *run, reading *file, uint32_t side,
                            const gpuj2k_coding *coding) {
    const gpuj2k_pixels picture = picture_cut(source_picture(run, PHOTO), 0, 0, side, side);
    gpuj2k_codec *writer = create_main_codec(run);
    file->stream = encode_picture(writer, &picture, coding);
    gpuj2k_codec_destroy(writer);
    free(picture.data);
    file->codec = create_cpu_codec(0);
}

static void close_large_file(reading *file) {
    gpuj2k_codec_destroy(file->codec);
    bytes_free(&file->stream);
}

static void run_bytes_row(session *run, result_row row) {
    const uint32_t side = shrunk(run, 16384), tile = shrunk(run, 1024), region = shrunk(run, 512);
    const gpuj2k_coding coding = {
        .struct_size = sizeof coding, .flags = GPUJ2K_TLM, .tile_width = tile, .tile_height = tile};
    reading file = {0};
    open_large_file(run, &file, side, &coding);
    read_square(run, &file, 9 * tile + tile / 4, region, false);
    row.ours = (double)file.bytes_read / 1e6;
    row.theirs = (double)file.stream.size / 1e6;
    row.notes = phrase_of("%ux%u inside one %ux%u tile of %ux%u, with TLM", region, region, tile,
                          tile, side, side);
    print_row(run, &row);
    close_large_file(&file);
}

static void run_time_row(session *run, result_row row) {
    const uint32_t side = shrunk(run, 8192), region = shrunk(run, 512);
    reading file = {0};
    open_large_file(run, &file, side, NULL);
    row.ours = 1000 * read_square(run, &file, shrunk(run, 3001), region, true);
    row.theirs = 1000 * read_square(run, &file, 0, side, true);
    row.notes = phrase_of("%ux%u of an untiled %ux%u, on %u CPU threads", region, region, side,
                          side, available_threads());
    print_row(run, &row);
    close_large_file(&file);
}

void run_region_rows(session *run) {
    const result_row bytes = {.name = phrase_of("region/bytes-read"),
                              .unit = "MB",
                              .beside = phrase_of("the whole file"),
                              .most = 0.01};
    const result_row time = {.name = phrase_of("region/time"),
                             .unit = "ms",
                             .beside = phrase_of("the whole image"),
                             .most = 0.04};
    if (wants_row(run, bytes.name.chars))
        run_bytes_row(run, bytes);
    if (wants_row(run, time.name.chars))
        run_time_row(run, time);
}
