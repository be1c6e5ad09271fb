#include "imageio/jpeg/common.h"

typedef struct {
    struct jpeg_decompress_struct jpeg;
    jpeg_errors errors;
} jpeg_reading;

static void read_rows(picture_reader *reader, uint8_t *rows, uint32_t count) {
    j_decompress_ptr jpeg = &((jpeg_reading *)reader->state)->jpeg;
    const size_t row_bytes = shape_row_bytes(&reader->shape);
    if (!reader->next_row) /* which decodes all the scans of a progressive file */
        (void)jpeg_start_decompress(jpeg);
    for (uint32_t y = 0; y < count; y++, rows += row_bytes) {
        (void)jpeg_read_scanlines(jpeg, &rows, 1);
        if (jpeg->out_color_space == JCS_CMYK)
            jpeg_invert_inks(rows, rows, row_bytes);
    }
    if (jpeg->output_scanline == jpeg->output_height) /* which finds data that is left over */
        (void)jpeg_finish_decompress(jpeg);
}

static bool read_jpeg(picture_reader *reader, uint8_t *rows, uint32_t count) {
    if (setjmp(((jpeg_reading *)reader->state)->errors.way_out))
        return false;
    read_rows(reader, rows, count);
    return true;
}

static void release_jpeg(picture_reader *reader) {
    jpeg_destroy_decompress(&((jpeg_reading *)reader->state)->jpeg);
}

static bool read_header(picture_reader *reader, description *described) {
    j_decompress_ptr jpeg = &((jpeg_reading *)reader->state)->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, reader->file->data, reader->file->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 2, UINT16_MAX); /* the profile's */
    (void)jpeg_read_header(jpeg, TRUE);
    reader->shape = (picture_shape){jpeg->image_width, jpeg->image_height,
                                    (uint32_t)jpeg->num_components, .bits = BITS_IN_JSAMPLE};
    const J_COLOR_SPACE space = jpeg->out_color_space;
    return describe_shape(reader, described) &&
           (!jpeg_has_multiple_scans(jpeg) ||
            reader_may_hold(reader, "its coefficients",
                            shape_bytes(&reader->shape) * sizeof(JCOEF))) &&
           description_set_colour(described,
                                  space == JCS_CMYK  ? COLOUR_CMYK
                                  : space == JCS_RGB ? COLOUR_RGB
                                                     : COLOUR_GREY,
                                  0) &&
           jpeg_describe_metadata(jpeg, reader->file, described, reader->notes);
}

bool start_jpeg_reader(picture_reader *reader, description *described) {
    if (!jpeg_check_segments(reader->file, reader->notes) ||
        !allocate_state(&reader->state, sizeof(jpeg_reading), reader->notes))
        return false;
    jpeg_reading *state = reader->state;
    reader->read = read_jpeg;
    reader->release = release_jpeg;
    state->jpeg.err = jpeg_report_to(&state->errors, reader->notes);
    if (setjmp(state->errors.way_out))
        return false;
    return read_header(reader, described);
}
