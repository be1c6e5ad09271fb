#include "tests/support/picture.h"

#include <criterion/criterion.h>

#include "kit/subject.h"
#include "tests/support/queues.h"

picture picture_of(uint32_t width, uint32_t height, uint32_t count, uint32_t bits, bool is_signed) {
    picture image = {.width = width, .height = height, .count = count};
    for (uint32_t c = 0; c < count; c++)
        image.planes[c] = (gpuj2k_plane){.struct_size = sizeof(gpuj2k_plane),
                                         .sample_type = is_signed ? GPUJ2K_S32 : GPUJ2K_U32,
                                         .bits = bits,
                                         .x_subsampling = 1,
                                         .y_subsampling = 1};
    return image;
}

static void allocate_plane(gpuj2k_plane *plane) {
    plane->size = (uint64_t)plane->width * plane->height * sizeof(int32_t);
    plane->data = allocate_zeroed(plane->size + 1, 1);
}

void picture_fill(picture *image, const gpuj2k_coding *coding, texture kind, uint64_t seed) {
    const uint32_t x0 = coding ? coding->x_origin : 0, y0 = coding ? coding->y_origin : 0;
    generator source = {seed};
    for (gpuj2k_plane *plane = image->planes; plane < image->planes + image->count; plane++) {
        const rect area = rect_subsample((rect){x0, y0, x0 + image->width, y0 + image->height},
                                         plane->x_subsampling, plane->y_subsampling);
        plane->width = rect_width(area);
        plane->height = rect_height(area);
        allocate_plane(plane);
        const canvas target = {plane->data, plane->width, plane->height, plane->bits,
                               type_is_signed(plane->sample_type)};
        draw_channel(target, kind, (uint32_t)(plane - image->planes), &source);
    }
}

picture scene_picture(uint32_t width, uint32_t height, uint32_t count, uint32_t bits) {
    picture image = picture_of(width, height, count, bits, false);
    picture_fill(&image, NULL, TEXTURE_SCENE, 1);
    return image;
}

picture smooth_picture(uint32_t width, uint32_t height, uint32_t count, uint32_t bits) {
    picture image = picture_of(width, height, count, bits, false);
    picture_fill(&image, NULL, TEXTURE_SMOOTH, 1);
    return image;
}

static void choose_grid(generator *source, uint32_t most_side, gpuj2k_coding *coding) {
    if (random_one_in(source, 2)) {
        coding->x_origin = random_between(source, 0, 300);
        coding->y_origin = random_between(source, 0, 300);
    }
    if (random_one_in(source, 2)) {
        coding->tile_width = random_between(source, most_side / 4, most_side);
        coding->tile_height = random_between(source, most_side / 4, most_side);
        coding->tile_x_origin =
            coding->x_origin - min_u32(coding->x_origin, random_between(source, 0, 3));
        coding->tile_y_origin =
            coding->y_origin - min_u32(coding->y_origin, random_between(source, 0, 3));
    }
    coding->block_width = 1U << random_between(source, 2, 6);
    coding->block_height = 1U << random_between(source, 2, 6);
    coding->precinct_count = random_between(source, 0, 2);
    for (uint32_t i = 0; i < coding->precinct_count; i++) {
        coding->precinct_widths[i] = 1U << random_between(source, 3, 7);
        coding->precinct_heights[i] = 1U << random_between(source, 3, 7);
    }
}

static void choose_coding(generator *source, uint32_t most_side, gpuj2k_coding *coding) {
    *coding = GPUJ2K_INIT(gpuj2k_coding);
    coding->flags = random_between(source, 0, 2 * GPUJ2K_TLM - 1);
    const bool is_ht = coding->flags & GPUJ2K_HT;
    coding->quality = random_one_in(source, 3) ? random_between(source, 30, 100) : 0;
    coding->resolutions = random_between(source, 0, 7);
    coding->block_style = random_one_in(source, 2) ? random_between(source, 0, 63) : 0;
    coding->block_style &= is_ht ? GPUJ2K_CAUSAL : UINT32_MAX;
    coding->order = random_between(source, GPUJ2K_LRCP, GPUJ2K_CPRL);
    coding->layers = is_ht ? 1 : random_between(source, 1, 4);
    if (coding->order <= GPUJ2K_RLCP)
        coding->tile_parts = random_between(source, 0, GPUJ2K_PARTS_BY_COMPONENT);
    choose_grid(source, most_side, coding);
}

picture random_picture(generator *source, uint32_t most_side, gpuj2k_coding *coding) {
    choose_coding(source, most_side, coding);
    const uint32_t width = random_between(source, 1, most_side);
    const uint32_t height = random_between(source, 1, most_side);
    const uint32_t count = random_between(source, 1, 4), bits = random_between(source, 1, 24);
    picture image = picture_of(width, height, count, bits, random_one_in(source, 3));
    for (uint32_t c = random_one_in(source, 3) ? 1 : count; c < count; c++) {
        image.planes[c].x_subsampling = random_between(source, 1, 3);
        image.planes[c].y_subsampling = random_between(source, 1, 3);
        image.planes[c].bits = random_between(source, 1, 16);
    }
    static const texture kinds[] = {TEXTURE_SMOOTH, TEXTURE_NOISE, TEXTURE_EXTREMES};
    const texture kind = kinds[random_between(source, 0, COUNT_OF(kinds) - 1)];
    picture_fill(&image, coding, kind, random_bits(source));
    return image;
}

void picture_free(picture *image) {
    for (uint32_t c = 0; c < image->count; c++)
        free(image->planes[c].data);
    image->count = 0;
}

gpuj2k_pixels picture_pixels(const picture *image) {
    return (gpuj2k_pixels){.struct_size = sizeof(gpuj2k_pixels),
                           .width = image->width,
                           .height = image->height,
                           .components = image->count,
                           .colour_space = image->colour_space,
                           .planes = image->planes};
}

int32_t picture_sample(const picture *image, uint32_t plane, uint32_t x, uint32_t y) {
    return ((const int32_t *)image->planes[plane].data)[(size_t)y * image->planes[plane].width + x];
}

/* The same samples as the kit takes them. The result borrows them, and `channels`. */
static planar as_planar(const picture *image, planar_channel channels[MOST_PLANES]) {
    for (uint32_t c = 0; c < image->count; c++) {
        const gpuj2k_plane *plane = &image->planes[c];
        channels[c] = (planar_channel){.width = plane->width,
                                       .height = plane->height,
                                       .bits = plane->bits,
                                       .is_signed = type_is_signed(plane->sample_type),
                                       .samples = plane->data};
    }
    return (planar){image->width, image->height, image->count, channels};
}

bool pictures_equal(const picture *a, const picture *b) {
    planar_channel channels[2][MOST_PLANES];
    const planar first = as_planar(a, channels[0]), second = as_planar(b, channels[1]);
    phrase why;
    return planar_matches(&first, &second, 0, &why);
}

double picture_psnr(const picture *a, const picture *b) {
    planar_channel channels[2][MOST_PLANES];
    const planar first = as_planar(a, channels[0]), second = as_planar(b, channels[1]);
    return planar_psnr(&first, &second);
}

gpuj2k_codec *test_codec(gpuj2k_backend backend) {
    if (backend == GPUJ2K_CUDA)
        require_cuda();
    return create_codec((gpuj2k_config){.backend = backend, .threads = 3});
}

static int write_to_list(void *user, uint64_t offset, const void *from, size_t size) {
    byte_list *bytes = user;
    const size_t end = max_u64(offset + size, bytes->count), more = end - bytes->count;
    if (!list_reserve(bytes, more))
        return 1;
    bytes->count = end;
    memcpy(bytes->items + offset, from, size);
    return 0;
}

gpuj2k_sink list_sink(byte_list *bytes) {
    return (gpuj2k_sink){
        .struct_size = sizeof(gpuj2k_sink), .user = bytes, .write_at = write_to_list};
}

gpuj2k_report try_encode(gpuj2k_codec *codec, const picture *image, const gpuj2k_coding *coding,
                         byte_list *file) {
    const gpuj2k_pixels pixels = picture_pixels(image);
    const gpuj2k_sink sink = list_sink(file);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = &pixels, .coding = coding, .to = &sink};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (gpuj2k_encode(codec, &job, &report) == GPUJ2K_OK) {
        cr_assert_eq(report.bytes, file->count);
        cr_assert_leq(report.bytes, gpuj2k_encode_bound(&job));
    }
    return report;
}

byte_list must_encode(gpuj2k_codec *codec, const picture *image, const gpuj2k_coding *coding) {
    byte_list file = {0};
    const gpuj2k_report report = try_encode(codec, image, coding, &file);
    cr_assert_eq(report.status, GPUJ2K_OK, "%s", report.message);
    return file;
}

static byte_array bytes_of(const byte_list *file) { return (byte_array){file->items, file->count}; }

gpuj2k_image *must_open(const byte_list *file) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_image *image = open_stream(bytes_of(file), &report);
    cr_assert_eq(report.status, GPUJ2K_OK, "%s", report.message);
    return image;
}

byte_list encode_on_cpu(const picture *image, gpuj2k_coding coding) {
    coding.struct_size = sizeof coding;
    return must_encode(NULL, image, &coding);
}

byte_list must_transcode(gpuj2k_codec *codec, const byte_list *file, uint32_t flags,
                         uint32_t *warnings) {
    byte_list out = {0};
    const gpuj2k_sink sink = list_sink(&out);
    gpuj2k_image *image = must_open(file);
    const gpuj2k_transcode_job job = {sizeof job, flags, image, .to = &sink};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert_eq(gpuj2k_transcode(codec, &job, &report), GPUJ2K_OK, "%s", report.message);
    gpuj2k_close(image);
    if (warnings)
        *warnings = report.warnings;
    return out;
}

picture picture_for_view(const gpuj2k_image *image, const gpuj2k_view *view) {
    gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
    if (gpuj2k_get_shape(image, view, &shape, NULL) != GPUJ2K_OK)
        return (picture){0};
    cr_assert_leq(shape.components, MOST_PLANES);
    picture out = picture_of(shape.width, shape.height, shape.components, 0, false);
    out.colour_space = shape.colour_space;
    for (uint32_t c = 0; c < out.count; c++) {
        gpuj2k_plane *plane = &out.planes[c];
        cr_assert_eq(gpuj2k_get_plane(image, view, c, plane), GPUJ2K_OK);
        plane->sample_type = type_is_signed(plane->sample_type) ? GPUJ2K_S32 : GPUJ2K_U32;
        allocate_plane(plane);
    }
    return out;
}

gpuj2k_report try_decode(gpuj2k_codec *codec, const byte_list *file, const gpuj2k_view *view,
                         picture *image) {
    const gpuj2k_source source = {
        .struct_size = sizeof source, .data = file->items, .size = file->count};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_image *open;
    *image = (picture){0};
    if (gpuj2k_open(codec, &source, &open, &report) != GPUJ2K_OK)
        return report;
    *image = picture_for_view(open, view);
    gpuj2k_close(open);
    gpuj2k_pixels pixels = picture_pixels(image);
    if (gpuj2k_decode(codec, file->items, file->count, view, &pixels, &report) < 0)
        picture_free(image);
    return report;
}

picture must_decode(gpuj2k_codec *codec, const byte_list *file, const gpuj2k_view *view) {
    picture image;
    const gpuj2k_report report = try_decode(codec, file, view, &image);
    cr_assert_eq(report.status, GPUJ2K_OK, "%s", report.message);
    return image;
}

gpuj2k_report try_decode_everywhere(const byte_list *file, gpuj2k_view view, picture *image) {
    view.struct_size = sizeof view;
    const gpuj2k_report report = try_decode(NULL, file, &view, image);
    if (gpuj2k_device_count(NULL)) {
        gpuj2k_codec *codec = test_codec(GPUJ2K_CUDA);
        picture other;
        const gpuj2k_report theirs = try_decode(codec, file, &view, &other);
        cr_assert(theirs.status == report.status && theirs.warnings == report.warnings, "CUDA: %s",
                  theirs.message);
        cr_assert(pictures_equal(image, &other), "CUDA gives other samples");
        picture_free(&other);
        gpuj2k_codec_destroy(codec);
    }
    return report;
}

picture must_decode_everywhere(const byte_list *file, gpuj2k_view view) {
    picture image;
    const gpuj2k_report report = try_decode_everywhere(file, view, &image);
    cr_assert_eq(report.status, GPUJ2K_OK, "%s", report.message);
    return image;
}

bool files_equal(const byte_list *a, const byte_list *b) {
    return bytes_equal(bytes_of(a), bytes_of(b));
}

diagnosis run_in_strips(queue *q, const pipeline *steps, const void *job, uint64_t strip_samples,
                        uint64_t host_bytes) {
    arena memory = {.supplier = &heap_supplier};
    memory_budget budget = {.limit = host_bytes, .name = GPUJ2K_LIMIT_HOST_BYTES};
    diagnosis why = {0};
    job_state *record = arena_take_zeroed(&memory, 1, steps->job_size, &why);
    cr_assert_not_null(record);
    steps->prepare(record, job, &(job_rules){.limits = limits_of(&(gpuj2k_config){0})}, &memory);
    cr_assert(!failed(&record->why), "%s", record->why.message);
    steps->run(&(chunk){q, &record, 1, strip_samples, strip_samples, &budget, 0});
    cr_assert(queue_wait(q), "%s", q->fault.message);
    queue_reset(q, false);
    why = record->why;
    arena_release(&memory);
    cr_assert_eq(budget.held, 0);
    return why;
}
