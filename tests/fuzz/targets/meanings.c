/* A picture's description, from any file through JPEG 2000 into any format. The input is a whole
 * file, so its checksum chooses what is done with it. */
#include <stdlib.h>
#include <zlib.h>

#include "imageio/jpeg2000/plans.h"
#include "kit/case.h"
#include "tests/fuzz/fuzzing.h"

static const read_options reading = {.max_bytes = 1 << 18, .max_samples = 1 << 16};

static gpuj2k_codec *shared_codec(void) {
    static gpuj2k_codec *codec;
    const gpuj2k_config config = {sizeof config, GPUJ2K_CPU, .threads = 1,
                                  .max_samples = reading.max_samples, .max_work_items = 1 << 12};
    require(codec || gpuj2k_codec_create(&config, &codec, NULL) == GPUJ2K_OK, "a codec starts",
            NULL);
    return codec;
}

static gpuj2k_view view_by_chance(generator *choices, uint32_t listed[2]) {
    gpuj2k_view view = GPUJ2K_INIT(gpuj2k_view);
    view.x = random_one_in(choices, 4);
    view.reduce = random_one_in(choices, 3);
    view.resize_width = random_one_in(choices, 3) ? random_between(choices, 1, 40) : 0;
    view.filter = view.resize_width ? random_between(choices, 0, GPUJ2K_FILTER_BICUBIC) : 0;
    view.component_count = random_one_in(choices, 4) ? random_between(choices, 1, 2) : 0;
    view.components = listed;
    for (size_t i = 0; i < 2; i++)
        listed[i] = random_between(choices, 0, 3);
    return view;
}

static meaning_options meaning_by_chance(generator *choices) {
    meaning_options meaning = {.strips = random_one_in(choices, 6)};
    meaning.known.sign = random_one_in(choices, 8) ? random_between(choices, 1, 2) : 0;
    meaning.known.colour_space = random_one_in(choices, 8) ? random_between(choices, 1, 3) : 0;
    meaning.known.last_is_alpha = random_one_in(choices, 8);
    meaning.known.ignores_nodata = random_one_in(choices, 8);
    return meaning;
}

static bool decode(input_file file, generator *choices, remarks *notes) {
    static const file_format formats[] = {FORMAT_TIFF, FORMAT_TIFF, FORMAT_PNG,
                                          FORMAT_PAM,  FORMAT_PNM,  FORMAT_RAW};
    uint32_t listed[2];
    const gpuj2k_view view = view_by_chance(choices, listed);
    const meaning_options meaning = meaning_by_chance(choices);
    write_options form = {.format = formats[random_bits(choices) % COUNT_OF(formats)]};
    form.samples_only = random_one_in(choices, 2);
    coded_file coded = {.file = file};
    decoding_plan plan = {0};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    bool worked = coded_open(&coded, shared_codec(), notes) &&
                  plan_decoding(&plan, &coded, &view, &meaning, &reading, &form, notes);
    if (worked && !plan.described.is_subsampled) {
        picture_writer *writer = writer_open("/dev/null", &form, &plan.described, notes);
        worked = writer && frame_allocate(&plan.decoded, reading.max_bytes, notes);
        if (worked)
            (void)gpuj2k_decode_image(shared_codec(), coded.image, &plan.view, &plan.decoded.pixels,
                                      NULL, &report);
        worked = writer_close(writer,
                              worked && note_report(notes, &report) &&
                                  convert_into(&plan.rows, plan.decoded.memory, 0,
                                               plan.decoded.pixels.height, writer_write, writer));
    }
    decoding_plan_free(&plan);
    coded_close(&coded);
    return worked;
}

static bool code_and_decode(picture *loaded, const encoding_goal *goal, generator *choices,
                            remarks *notes) {
    gpuj2k_metadata metadata;
    const gpuj2k_coding coding = {sizeof coding, goal->is_boxed ? GPUJ2K_BOXED : 0,
                                  .quality = goal->is_lossy ? 50 : 0};
    byte_array stream = {0};
    const gpuj2k_sink sink = {sizeof sink, .user = &stream, .write_at = bytes_write_at};
    const gpuj2k_encode_job job = {sizeof job, 0, &loaded->pixels, &coding, &metadata, &sink};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (!label_pixels(&loaded->described, &loaded->pixels, notes) ||
        !metadata_of(&loaded->described, goal->is_boxed, &metadata, notes))
        return false;
    (void)gpuj2k_encode(shared_codec(), &job, &report);
    const bool worked =
        note_report(notes, &report) &&
        decode((input_file){.data = stream.data, .size = stream.size}, choices, notes);
    bytes_free(&stream);
    return worked;
}

static bool encode(input_file file, generator *choices, remarks *notes) {
    const meaning_options meaning = meaning_by_chance(choices);
    encoding_goal goal = {&meaning, .is_boxed = !random_one_in(choices, 4)};
    goal.is_lossy = random_one_in(choices, 2);
    goal.samples_only = random_one_in(choices, 4);
    picture loaded = {.file = file};
    description *described = &loaded.described;
    survey found = {0};
    conversion rows = {0};
    picture_reader *reader = reader_open(&loaded.file, &reading, described, notes);
    bool worked = reader && picture_read(&loaded, reader) &&
                  prepare_encoding(described, &goal, notes) &&
                  (!encoding_needs_survey(described, &goal) ||
                   (survey_start(&found, described, reading.max_bytes, notes) &&
                    survey_rows(&found, loaded.pixels.data, 0, described->height)));
    reader_close(reader);
    if (worked)
        conversion_start(&rows, described, reading.max_bytes, notes);
    worked = worked && plan_encoding(described, &rows, &found, &goal, notes) &&
             picture_convert(&loaded, &rows) && code_and_decode(&loaded, &goal, choices, notes);
    survey_free(&found);
    conversion_free(&rows);
    picture_free(&loaded);
    return worked;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const input_file file = {.data = data, .size = size};
    generator choices = {crc32_z(0, data, size)};
    remarks notes = {0};
    const bool worked =
        (format_of_content(&file) == FORMAT_JPEG2000 ? decode : encode)(file, &choices, &notes);
    require(worked || *notes.error, "the error has a message", NULL);
    return 0;
}
