#include "cli/commands.h"
#include "cli/messages/text.h"
#include "cli/tasks/input_set.h"
#include "gpuj2k/metrics.h"
#include "imageio/jpeg2000/plans.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *path;
    remarks notes;
    coded_file coded;
    decoding_plan decoding;
    picture loaded;
} operand;

static bool has_raw_name(const char *path) {
    return format_of_extension(path_extension(path)) == FORMAT_RAW;
}

/* JPEG 2000 is only opened, since how it is decoded depends on the other input. */
static bool open_operand(operand *self, const settings *asked, const gpuj2k_codec *codec) {
    read_options options = reading_options(asked, self->path);
    options.raw_layout = NULL; /* it may be meant for the other input */
    input_file *file = &self->coded.file;
    if (pgx_set_size(self->path))
        return picture_load(self->path, &options, &self->loaded, &self->notes);
    if (!input_open(self->path, options.max_bytes, file, &self->notes))
        return false;
    if (has_raw_name(self->path) || format_of_content(file) == FORMAT_UNKNOWN)
        options.raw_layout = asked->raw_layout;
    if (!options.raw_layout && format_of_content(file) == FORMAT_JPEG2000)
        return coded_open(&self->coded, codec, &self->notes) &&
               coded_check_one_image(&self->coded, &self->notes);
    return picture_load_file(file, &options, &self->loaded, &self->notes);
}

/* Beside a picture that is for looking at, it is decoded as `decode` would make that picture. */
static bool decode_operand(operand *self, const operand *other, const settings *asked,
                           gpuj2k_codec *codec) {
    const bool for_display = !other->coded.image && !other->loaded.pixels.planes;
    const read_options options = reading_options(asked, self->path);
    decoding_plan *plan = &self->decoding;
    if (!self->coded.image)
        return true;
    if (!plan_comparing(plan, &self->coded, for_display, &options, &self->notes))
        return false;
    frame_keep_planes_apart(&plan->decoded);
    if (!conversion_is_needed(&plan->rows) && !has_one_depth(&plan->described))
        frame_make_planar(&plan->decoded);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (!frame_allocate(&plan->decoded, asked->memory_limit, &self->notes))
        return false;
    (void)gpuj2k_decode_image(codec, self->coded.image, &plan->view, &plan->decoded.pixels, NULL,
                              &report);
    self->loaded.pixels = plan->decoded.pixels;
    return note_report(&self->notes, &report) && picture_convert(&self->loaded, &plan->rows);
}

static bool start_errors(frame *errors, const gpuj2k_pixels *a, const gpuj2k_pixels *b,
                         const settings *asked, remarks *notes) {
    errors->pixels = (gpuj2k_pixels){.struct_size = sizeof(gpuj2k_pixels),
                                     .width = a->width,
                                     .height = a->height,
                                     .components = a->components};
    errors->planes = calloc(a->components, sizeof *errors->planes);
    if (!errors->planes)
        return refuse_memory(notes);
    for (uint32_t c = 0; c < a->components; c++) {
        gpuj2k_plane *plane = &errors->planes[c];
        *plane = channel_of(a, c);
        const bool is_deep = plane->bits > 15 || (c < b->components && channel_of(b, c).bits > 15);
        plane->sample_type = is_deep ? GPUJ2K_U32 : GPUJ2K_U16;
        plane->bits = 0;
    }
    frame_make_planar(errors);
    return frame_allocate(errors, asked->memory_limit, notes);
}

/* The root makes small errors visible beside large ones. Only identical pixels stay black. */
static void draw_channel(uint8_t *map, const picture_shape *shape, const gpuj2k_plane *errors,
                         uint32_t largest) {
    for (size_t y = 0; y < shape->height; y++) {
        const size_t row = y * errors->height / shape->height * errors->width;
        for (size_t x = 0; x < shape->width && errors->size; x++, map++) {
            const double error = (double)sample_at(
                errors->data, row + x * errors->width / shape->width, errors->sample_type);
            const uint8_t shade = (uint8_t)(error > 0 ? ceil(255 * sqrt(error / largest)) : 0);
            *map = shade > *map ? shade : *map;
        }
    }
}

static bool save_map(const settings *asked, const frame *errors, uint32_t largest, remarks *notes) {
    const gpuj2k_pixels *pixels = &errors->pixels;
    const picture_shape shape = {
        .width = pixels->width, .height = pixels->height, .components = 1, .bits = 8};
    uint8_t *map = calloc(shape.height, shape.width);
    for (uint32_t c = 0; map && c < pixels->components; c++)
        draw_channel(map, &shape, &errors->planes[c], largest);
    const bool worked =
        map ? picture_save(asked->map, asked->output_form.output_flags, &shape, map, notes)
            : refuse_memory(notes);
    free(map);
    return worked;
}

/* cJSON writes what is infinite or not a number as null. */
static void add_difference(cJSON *object, const gpuj2k_difference *difference) {
    (void)cJSON_AddBoolToObject(object, "identical", !difference->max_error);
    (void)cJSON_AddNumberToObject(object, "max_error", difference->max_error);
    (void)cJSON_AddNumberToObject(object, "psnr", difference->psnr);
    (void)cJSON_AddNumberToObject(object, "ssim", difference->ssim);
}

static void show(const gpuj2k_compare_job *job, bool as_json) {
    cJSON *root = cJSON_CreateObject();
    add_difference(root, job->overall);
    cJSON *list = cJSON_AddArrayToObject(root, "components");
    for (uint32_t c = 0; c < job->a->components; c++)
        add_difference(json_append_object(list), &job->channels[c]);
    (as_json ? json_print : table_print)(root);
}

static bool check_alike(const gpuj2k_pixels *a, const gpuj2k_pixels *b, remarks *notes) {
    return (a->width == b->width && a->height == b->height && a->components == b->components) ||
           refuse(notes, "the shapes differ: %ux%u with %u components, and %ux%u with %u", a->width,
                  a->height, a->components, b->width, b->height, b->components);
}

static bool measure(const gpuj2k_pixels *a, const gpuj2k_pixels *b, const settings *asked,
                    gpuj2k_codec *codec) {
    remarks notes = {0};
    frame errors = {0};
    gpuj2k_difference overall = GPUJ2K_INIT(gpuj2k_difference);
    const gpuj2k_compare_job job = {.struct_size = sizeof job,
                                    .a = a,
                                    .b = b,
                                    .overall = &overall,
                                    .channels = calloc(a->components, sizeof overall),
                                    .map = asked->map ? &errors.pixels : NULL};
    for (uint32_t c = 0; job.channels && c < a->components; c++)
        job.channels[c] = overall;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    bool worked = (job.channels || refuse_memory(&notes)) && check_alike(a, b, &notes) &&
                  (!asked->map || start_errors(&errors, a, b, asked, &notes));
    if (worked)
        (void)gpuj2k_compare(codec, &job, &report);
    worked = worked && note_report(&notes, &report) &&
             (!asked->map || save_map(asked, &errors, overall.max_error, &notes));
    tell_remarks("compare", &notes, asked->quiet);
    if (worked)
        show(&job, asked->json);
    if (worked && asked->verbose && !asked->quiet)
        say("compare: back end %s", backend_name(report.backend));
    frame_free(&errors);
    free(job.channels);
    return worked;
}

static bool check_inputs_survive(const settings *asked) {
    input_set inputs = {0};
    const bool worked =
        input_set_add(&inputs, asked->names[0]) && input_set_add(&inputs, asked->names[1]) &&
        (!input_set_find(&inputs, asked->map) ||
         complain("the map %s is the same file as an input; nothing was done", asked->map));
    input_set_free(&inputs);
    return worked;
}

int run_compare(const settings *asked) {
    if (asked->map && !check_inputs_survive(asked))
        return EXIT_USAGE;
    const gpuj2k_config config = config_of_device(asked, 0, 1);
    gpuj2k_codec *codec = codec_start(&config);
    if (!codec)
        return EXIT_FAILURE;
    operand pair[2] = {{.path = asked->names[0]}, {.path = asked->names[1]}};
    bool worked = open_operand(&pair[0], asked, codec) && open_operand(&pair[1], asked, codec) &&
                  decode_operand(&pair[0], &pair[1], asked, codec) &&
                  decode_operand(&pair[1], &pair[0], asked, codec);
    for (size_t i = 0; i < 2; i++)
        tell_remarks(pair[i].path, &pair[i].notes, asked->quiet);
    worked = worked && measure(&pair[0].loaded.pixels, &pair[1].loaded.pixels, asked, codec);
    for (size_t i = 0; i < 2; i++) {
        coded_close(&pair[i].coded);
        decoding_plan_free(&pair[i].decoding);
        picture_free(&pair[i].loaded);
    }
    codec_end(codec);
    return worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
