/* The readers of PNG, TIFF, PNM, PFM, PGX and raw, and of gzip around them. An input that starts
 * with a digit is raw, and its first line is the layout. */
#include <ctype.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "imageio/formats.h"
#include "tests/fuzz/fuzzing.h"

/* Only opening a file undoes gzip. */
static bool load_through_file(const input_file *contents, const read_options *options,
                              picture *loaded, remarks *notes) {
    const int file = memfd_create("input", 0);
    require(write(file, contents->data, contents->size) == (ssize_t)contents->size,
            "the input can be stored", NULL);
    const bool is_loaded =
        picture_load(phrase_of("/proc/self/fd/%d", file).chars, options, loaded, notes);
    close(file);
    return is_loaded;
}

static void check_samples(const gpuj2k_pixels *pixels) {
    planar image = planar_from_pixels(pixels);
    for (const planar_channel *channel = image.channels; channel < image.channels + image.count;
         channel++)
        for (size_t i = 0; channel->bits < 32 && i < channel_area(channel); i++)
            require(channel->samples[i] >= channel_lowest(channel) &&
                        channel->samples[i] <= channel_highest(channel),
                    "samples fit their depth", NULL);
    planar_free(&image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input_file contents = {.data = data, .size = size};
    read_options options = {.max_bytes = 1 << 18};
    const uint8_t *line_end = size && isdigit(*data) ? memchr(data, '\n', size) : NULL;
    const phrase layout =
        phrase_of("%.*s", line_end ? (int)(line_end - data) : 0, (const char *)data);
    if (line_end) {
        options.raw_layout = layout.chars;
        contents = (input_file){.data = line_end + 1, .size = (size_t)(data + size - line_end - 1)};
    }
    remarks notes = {0};
    picture loaded;
    const bool is_gzip = size >= 2 && data[0] == 0x1F && data[1] == 0x8B;
    if (is_gzip ? load_through_file(&contents, &options, &loaded, &notes)
                : picture_load_file(&contents, &options, &loaded, &notes)) {
        check_samples(&loaded.pixels);
        picture_free(&loaded);
    } else {
        require(*notes.error, "the error has a message", NULL);
    }
    return 0;
}
