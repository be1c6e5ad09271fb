/* Boxes and headers, from memory and through a callback, and every query about them. */
#include <string.h>

#include "tests/fuzz/fuzzing.h"

static int read_at(void *user, uint64_t offset, void *to, size_t size) {
    const byte_array *stream = user;
    require(offset <= stream->size && size <= stream->size - offset, "reads lie in the file", NULL);
    memcpy(to, stream->data + offset, size);
    return 0;
}

static void touch(const void *data, uint64_t size) {
    for (uint64_t i = 0; data && i < size; i++)
        (void)((const volatile uint8_t *)data)[i];
}

static void ask_everything(const gpuj2k_image *image, const gpuj2k_view *view) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    gpuj2k_metadata metadata = GPUJ2K_INIT(gpuj2k_metadata);
    require(gpuj2k_get_info(image, &info) == GPUJ2K_OK &&
                gpuj2k_get_coding(image, &coding) == GPUJ2K_OK &&
                gpuj2k_get_metadata(image, &metadata) == GPUJ2K_OK,
            "an open image can be described", NULL);
    touch(metadata.icc_profile, metadata.icc_size);
    touch(metadata.colour_parameters, metadata.colour_parameter_bytes);
    const gpuj2k_palette *palette = metadata.palette;
    if (palette) {
        touch(palette->channels, palette->columns * sizeof *palette->channels);
        touch(palette->values, sizeof *palette->values * palette->columns * palette->entries);
    }
    for (uint32_t i = 0; i < metadata.box_count; i++)
        touch(metadata.boxes[i].data, metadata.boxes[i].size);
    for (uint32_t i = 0; i < info.comment_count; i++) {
        gpuj2k_comment comment = GPUJ2K_INIT(gpuj2k_comment);
        require(gpuj2k_get_comment(image, i, &comment) == GPUJ2K_OK, "comments exist", NULL);
        touch(comment.data, comment.size);
    }
    gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
    if (gpuj2k_get_shape(image, view, &shape, NULL) != GPUJ2K_OK)
        return;
    gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
    require(gpuj2k_get_plane(image, view, shape.components - 1, &plane) == GPUJ2K_OK,
            "the last channel exists", NULL);
}

static bool inspects_as_lossless(const gpuj2k_image *image, uint32_t depth) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_inspection found = GPUJ2K_INIT(gpuj2k_inspection);
    if (gpuj2k_inspect(image, depth, &found, &report) != GPUJ2K_OK)
        require_clean_refusal(&report, NULL);
    require(found.codestreams > 0, "an open image has a codestream", NULL);
    return found.lossless;
}

static gpuj2k_status open_and_ask(const gpuj2k_source *source, const gpuj2k_view *view) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_image *image = NULL;
    if (gpuj2k_open(fuzz_subject(GPUJ2K_CPU)->codecs[0], source, &image, &report) < 0) {
        require_clean_refusal(&report, NULL);
        return report.status;
    }
    ask_everything(image, view);
    require(!inspects_as_lossless(image, GPUJ2K_INSPECT_TILE_PARTS),
            "only the packets show that a file is lossless", NULL);
    (void)inspects_as_lossless(image, GPUJ2K_INSPECT_PACKETS);
    gpuj2k_close(image);
    return GPUJ2K_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input = fuzz_input_split(data, size);
    uint32_t component = 0;
    const gpuj2k_view view = view_of_control(input.control, &component);
    gpuj2k_source source = {.struct_size = sizeof source,
                            .size = input.stream.size,
                            .user = &input.stream,
                            .read_at = read_at};
    const gpuj2k_status through_callback = open_and_ask(&source, &view);
    source.data = input.stream.data;
    require(open_and_ask(&source, &view) == through_callback, "both kinds of source agree", NULL);
    bytes_free(&input.stream);
    return 0;
}
