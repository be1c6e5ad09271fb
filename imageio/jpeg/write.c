#include "imageio/jpeg/common.h"
#include "imageio/operations/operations.h"

#include <jerror.h>

enum { BUFFER_BYTES = 256 << 10 };
enum { FULL_CHROMA_QUALITY = 90 }; /* from here on, halving the chroma is most of the error */

typedef struct {
    struct jpeg_destination_mgr destination; /* first, as libjpeg points to it */
    struct jpeg_compress_struct jpeg;
    jpeg_errors errors;
    output_file *file;
    uint8_t buffer[BUFFER_BYTES];
    uint8_t inverted_row[];
} jpeg_writing;

static void empty_buffer(j_compress_ptr jpeg) {
    jpeg->dest->next_output_byte = ((jpeg_writing *)jpeg->dest)->buffer;
    jpeg->dest->free_in_buffer = BUFFER_BYTES;
}

static void write_buffer(j_compress_ptr jpeg, size_t size) {
    const jpeg_writing *state = (jpeg_writing *)jpeg->dest;
    if (!output_write(state->file, state->buffer, size))
        ERREXIT(jpeg, JERR_FILE_WRITE);
    empty_buffer(jpeg);
}

static boolean write_full_buffer(j_compress_ptr jpeg) {
    write_buffer(jpeg, BUFFER_BYTES);
    return TRUE;
}

static void write_rest(j_compress_ptr jpeg) {
    write_buffer(jpeg, BUFFER_BYTES - jpeg->dest->free_in_buffer);
}

static void write_row(jpeg_writing *state, const uint8_t *row, size_t size) {
    const bool is_cmyk = state->jpeg.in_color_space == JCS_CMYK;
    if (is_cmyk)
        jpeg_invert_inks(state->inverted_row, row, size);
    (void)jpeg_write_scanlines(&state->jpeg,
                               &(JSAMPROW){is_cmyk ? state->inverted_row : (JSAMPROW)row}, 1);
}

static bool write_jpeg(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    jpeg_writing *state = writer->state;
    const size_t row_bytes = shape_row_bytes(&writer->shape);
    if (setjmp(state->errors.way_out))
        return false;
    for (uint32_t y = 0; y < count; y++)
        write_row(state, rows + y * row_bytes, row_bytes);
    return true;
}

static bool finish_jpeg(picture_writer *writer) {
    jpeg_writing *state = writer->state;
    if (setjmp(state->errors.way_out))
        return false;
    jpeg_finish_compress(&state->jpeg);
    return true;
}

static void release_jpeg(picture_writer *writer) {
    jpeg_destroy_compress(&((jpeg_writing *)writer->state)->jpeg);
}

static void write_header(picture_writer *writer) {
    jpeg_writing *state = writer->state;
    j_compress_ptr jpeg = &state->jpeg;
    const picture_shape *shape = &writer->shape;
    const uint32_t quality = writer->options.quality ? writer->options.quality : USUAL_JPEG_QUALITY;
    jpeg_create_compress(jpeg);
    jpeg->dest = &state->destination;
    jpeg->image_width = shape->width;
    jpeg->image_height = shape->height;
    jpeg->input_components = (int)shape->components;
    jpeg->in_color_space = shape->components == 1   ? JCS_GRAYSCALE
                           : shape->components == 3 ? JCS_RGB
                                                    : JCS_CMYK;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, (int)quality, TRUE);
    if (quality >= FULL_CHROMA_QUALITY)
        jpeg->comp_info->h_samp_factor = jpeg->comp_info->v_samp_factor = 1;
    jpeg_set_density(jpeg, writer->described);
    jpeg_start_compress(jpeg, TRUE);
    jpeg_write_metadata(jpeg, writer->described);
}

static bool start_jpeg_writer(picture_writer *writer, const char *path) {
    if (!allocate_state(&writer->state, sizeof(jpeg_writing) + shape_row_bytes(&writer->shape),
                        writer->notes) ||
        !writer_open_file(writer, path, 0))
        return false;
    jpeg_writing *state = writer->state;
    writer->write = write_jpeg;
    writer->finish = finish_jpeg;
    writer->release = release_jpeg;
    state->file = writer->file;
    state->destination = (struct jpeg_destination_mgr){.init_destination = empty_buffer,
                                                       .empty_output_buffer = write_full_buffer,
                                                       .term_destination = write_rest};
    state->jpeg.err = jpeg_report_to(&state->errors, writer->notes);
    if (setjmp(state->errors.way_out))
        return false;
    write_header(writer);
    return true;
}

static uint32_t jpeg_holds(const description *described) {
    return jpeg_holds_metadata(described) |
           (described->colour == COLOUR_CMYK ? FEATURE_COLOUR_MODEL : 0U);
}

static bool set_jpeg_depths(description *described, conversion *rows,
                            const write_options *options) {
    (void)options;
    const uint32_t count = described->channel_count;
    if (count != 1 && count != (described->colour == COLOUR_CMYK ? 4 : 3))
        return refuse(rows->notes, "JPEG cannot hold these %u channels; choose with --components",
                      count);
    if (described->width > JPEG_MAX_DIMENSION || described->height > JPEG_MAX_DIMENSION)
        return refuse(rows->notes,
                      "JPEG holds at most %ld pixels a side; give --reduce or --resize",
                      JPEG_MAX_DIMENSION);
    return widen(described, rows, BITS_IN_JSAMPLE, WIDEN_COLOURS);
}

const format_driver jpeg_driver = {"JPEG", 8, 4, jpeg_holds, set_jpeg_depths, start_jpeg_writer};
