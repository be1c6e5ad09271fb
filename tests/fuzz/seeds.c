/* fuzz_seeds FOLDER: writes the fuzzers' first inputs, with gpuj2k's own encoder and writers, into
 * the folders streams, pictures and options there. */
#include <string.h>
#include <sys/stat.h>

#include "imageio/formats.h"
#include "kit/case.h"
#include "tests/fuzz/fuzzing.h"

enum { STREAM_SEEDS = 228, PICTURE_SEEDS = 112, OPTION_SEEDS = 64, MAX_SIDE = 28 };

static control_bytes random_control(generator *source, const case_image *image) {
    control_bytes control = {.flags = (uint8_t)random_bits(source)};
    if (random_one_in(source, 3)) {
        control.width = (uint8_t)random_between(source, 1, image->width);
        control.height = (uint8_t)random_between(source, 1, image->height);
        control.x = (uint8_t)random_between(source, 0, image->width - control.width);
        control.y = (uint8_t)random_between(source, 0, image->height - control.height);
    }
    if (random_one_in(source, 6)) {
        control.resize_width = (uint8_t)random_between(source, 1, 2 * MAX_SIDE);
        control.filter = (uint8_t)random_between(source, 0, GPUJ2K_FILTER_FAST_BICUBIC);
    }
    control.reduce = random_one_in(source, 5);
    control.layers = random_one_in(source, 5);
    control.component = random_one_in(source, 5);
    if (random_one_in(source, 4))
        control.meaning =
            (uint8_t)random_between(source, 0, 4 * GPUJ2K_COLOUR_REC709 + GPUJ2K_UNSIGNED);
    return control;
}

/* Floats or 32-bit integers, in the plan's size. */
static byte_array wide_stream(generator *source, const test_case *plan) {
    static const uint32_t TYPES[] = {GPUJ2K_F16, GPUJ2K_F32, GPUJ2K_U32, GPUJ2K_S32};
    uint32_t samples[3 * MAX_SIDE * MAX_SIDE];
    const uint32_t rarity = random_between(source, 1, 40);
    for (size_t i = 0; i < LENGTH_OF(samples); i++)
        samples[i] = (uint32_t)random_bits(source) >> (random_one_in(source, rarity) ? 0 : 30);
    gpuj2k_pixels pixels = GPUJ2K_INIT(gpuj2k_pixels);
    pixels.width = plan->image.width;
    pixels.height = plan->image.height;
    pixels.components = random_between(source, 1, 3);
    pixels.sample_type = TYPES[random_bits(source) % LENGTH_OF(TYPES)];
    pixels.data = samples;
    pixels.size = sizeof samples;
    const gpuj2k_coding coding = {sizeof coding,
                                  .flags = plan->coding.flags & (GPUJ2K_HT | GPUJ2K_BOXED)};
    byte_array stream = {0};
    const gpuj2k_sink sink = {sizeof sink, .user = &stream, .write_at = bytes_write_at};
    const gpuj2k_encode_job job = {sizeof job, 0, &pixels, &coding, .to = &sink};
    if (gpuj2k_encode(NULL, &job, NULL) != GPUJ2K_OK)
        give_up("a seed of wide samples cannot be encoded");
    return stream;
}

static void write_stream(generator *source, const char *path) {
    const test_case plan = case_of_any_kind(source, MAX_SIDE);
    byte_array stream =
        random_one_in(source, 8) ? wide_stream(source, &plan) : case_encode(&plan, NULL);
    const control_bytes control = random_control(source, &plan.image);
    bytes_write_at(&stream, stream.size, &control, sizeof control);
    bytes_write(path, stream);
    bytes_free(&stream);
}

static bool give_meaning(generator *source, description *described, remarks *notes) {
    static const char xmp[] = "<x:xmpmeta xmlns:x='adobe:ns:meta/'/>";
    channel_description *first = described->channels, *last = first + described->channel_count - 1;
    if (last->role == ROLE_OTHER)
        last->role = random_one_in(source, 2) ? ROLE_MASK : ROLE_ALPHA;
    first->name = "red";
    first->scale = random_between(source, 1, 2);
    first->has_nodata = random_one_in(source, 2);
    set_density(described, 11811, 23622, random_one_in(source, 2));
    const bool may_be_index = first == last && first->bits <= 8 && !first->is_signed;
    return set_block(described, BLOCK_XMP, xmp, sizeof xmp - 1, notes) &&
           attach_text(described, "Title", UTF_8, "<&>", 3, notes) &&
           (!may_be_index || start_palette(described, 1U << first->bits, 3, 8, notes));
}

/* A format that cannot hold the picture refuses it, which leaves one seed fewer. */
static void write_picture(generator *source, const char *stem) {
    static const char *const EXTENSIONS[] = {"png", "tif", "tif", "pnm",
                                             "pam", "pbm", "pgx", "pnm.gz"};
    test_case plan = {.image = case_at_random(source, MAX_SIDE / 2).image};
    plan.image.has_mixed_depths = false;
    plan.image.x_subsampling = plan.image.y_subsampling = 1;
    const bool is_float = random_one_in(source, 6);
    if (is_float)
        plan.image.bits = 16, plan.image.is_signed = true;
    planar image = case_draw(&plan);
    packed samples = planar_pack(&image);
    const char *extension = EXTENSIONS[random_bits(source) % LENGTH_OF(EXTENSIONS)];
    const uint32_t compression = 1U << random_between(source, 0, 3) >> 1;
    const write_options options = {
        .format = format_of_extension(extension),
        .output_flags = OUTPUT_OVERWRITES | (strchr(extension, '.') ? OUTPUT_GZIP : 0),
        .tiff_forms = compression | random_between(source, 0, 31) * TIFF_FORM_TILED,
        .samples_only = true};
    const picture_shape shape = {image.width,
                                 image.height,
                                 image.count,
                                 plan.image.bits,
                                 .is_signed = plan.image.is_signed,
                                 .is_float = is_float};
    remarks notes = {0};
    description described = {0};
    if (description_start(&described, &shape, &notes) && give_meaning(source, &described, &notes))
        picture_write(phrase_of("%s.%s", stem, extension).chars, &options, &described,
                      samples.pixels.data, &notes);
    description_free(&described);
    packed_free(&samples);
    planar_free(&image);
}

static void write_text_pictures(const char *folder) {
    static const char *const TEXTS[] = {"P1 3 2\n1 0 1\n010\n",
                                        "P2\r\n# a comment\r\n2 2 300\r\n0 1 299 300\r\n",
                                        "P3 1 1 7 1 2 3\n",
                                        "2x2x1:u8\nabcd",
                                        "2x2x3:s16,u8/2x2\nabcdefghij",
                                        "2x1x2:f16,f32\nabcdefghijkl",
                                        "Pf\n2 1\n-1.0\nabcdefgh"};
    for (size_t i = 0; i < LENGTH_OF(TEXTS); i++)
        bytes_write(phrase_of("%s/text-%zu", folder, i).chars,
                    (byte_array){(uint8_t *)TEXTS[i], strlen(TEXTS[i])});
}

static void write_options_list(generator *source, const char *path) {
    uint8_t pairs[12];
    const size_t size = (size_t)2 * random_between(source, 2, sizeof pairs / 2);
    for (size_t i = 0; i < size; i++)
        pairs[i] = (uint8_t)random_between(source, 0, i % 2 ? 8 : 255);
    bytes_write(path, (byte_array){pairs, size});
}

static phrase fill_folder(const char *parent, const char *name, uint32_t count,
                          void (*write_seed)(generator *source, const char *path)) {
    const phrase folder = phrase_of("%s/%s", parent, name);
    mkdir(folder.chars, 0777);
    for (uint32_t i = 0; i < count; i++)
        write_seed(&(generator){i}, phrase_of("%s/%u", folder.chars, i).chars);
    return folder;
}

int main(int count, char **arguments) {
    if (count != 2)
        exit_with_usage("usage: fuzz_seeds FOLDER\n", false);
    mkdir(arguments[1], 0777);
    fill_folder(arguments[1], "streams", STREAM_SEEDS, write_stream);
    fill_folder(arguments[1], "options", OPTION_SEEDS, write_options_list);
    write_text_pictures(fill_folder(arguments[1], "pictures", PICTURE_SEEDS, write_picture).chars);
    return EXIT_SUCCESS;
}
