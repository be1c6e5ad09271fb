/* PFM: one or three channels of 32-bit floats, with the bottom row first. The header's last number
 * is their scale, and is negative if they are little-endian. */
#include "imageio/drivers.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool take_scale(text_cursor *text, double *scale) {
    char digits[64] = "", *end;
    skip_space_and_comments(text);
    for (size_t i = 0; i + 1 < sizeof digits && text->at < text->end && !isspace(*text->at); i++)
        digits[i] = (char)*text->at++;
    *scale = strtod(digits, &end);
    return !*end && isfinite(*scale) && *scale != 0;
}

static bool read_pfm(picture_reader *reader, uint8_t *rows, uint32_t count) {
    const plain_layout *layout = reader->state;
    const size_t size = shape_row_bytes(&reader->shape);
    for (size_t y = 0; y < count; y++) {
        const size_t stored = reader->shape.height - 1 - (reader->next_row + y);
        memcpy(rows + y * size, reader->file->data + layout->offset + stored * size, size);
    }
    for (size_t i = 0; layout->big_endian && i < count * shape_row_samples(&reader->shape); i++)
        put_sample(rows, i, sizeof(float), __builtin_bswap32(get_sample(rows, i, sizeof(float))));
    return true;
}

bool start_pfm_reader(picture_reader *reader, description *described) {
    const input_file *file = reader->file;
    text_cursor text = {file->data + 2, file->data + file->size};
    picture_shape *shape = &reader->shape;
    double scale;
    *shape = (picture_shape){.components = file->data[1] == 'F' ? 3 : 1,
                             .bits = 32,
                             .is_signed = true,
                             .is_float = true};
    if (!take_number(&text, &shape->width) || !take_number(&text, &shape->height) ||
        !take_scale(&text, &scale))
        return refuse(reader->notes, "its PFM header is malformed or truncated");
    if (!describe_shape(reader, described) ||
        !find_samples(&text, shape_bytes(shape), reader->notes) ||
        !allocate_state(&reader->state, sizeof(plain_layout), reader->notes))
        return false;
    (void)description_set_colour(described, shape->components == 3 ? COLOUR_RGB : COLOUR_GREY, 0);
    for (uint32_t c = 0; c < shape->components; c++)
        described->channels[c].scale = fabs(scale);
    *(plain_layout *)reader->state =
        (plain_layout){(size_t)(text.at - file->data), .big_endian = scale > 0};
    reader->read = read_pfm;
    return true;
}

typedef struct {
    size_t header_bytes;
    int32_t row[]; /* for floats of 16 bits, which are widened */
} pfm_writing;

static bool write_pfm(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    pfm_writing *state = writer->state;
    const picture_shape *shape = &writer->shape;
    const size_t samples = shape_row_samples(shape), size = samples * sizeof(float);
    for (uint32_t y = 0; y < count; y++, rows += shape_row_bytes(shape)) {
        for (size_t i = 0; shape->bits == 16 && i < samples; i++)
            state->row[i] =
                (int32_t)float_of_value(value_of_float(sample_at(rows, i, GPUJ2K_F16), 16), 32);
        const size_t stored = shape->height - 1 - (writer->next_row + y);
        if (!output_write_at(writer->file, state->header_bytes + stored * size,
                             shape->bits == 16 ? (const void *)state->row : rows, size))
            return false;
    }
    return true;
}

static bool start_pfm_writer(picture_writer *writer, const char *path) {
    const picture_shape *shape = &writer->shape;
    pfm_writing *state = allocate_state(
        &writer->state, sizeof *state + shape_row_samples(shape) * sizeof(float), writer->notes);
    if (!state || !writer_open_file(writer, path, OUTPUT_SEEKS))
        return false;
    char header[80];
    const double scale = writer->described->channels->scale;
    state->header_bytes = (size_t)snprintf(header, sizeof header, "P%c\n%u %u\n-%.17g%s\n",
                                           shape->components == 3 ? 'F' : 'f', shape->width,
                                           shape->height, scale, scale == 1 ? ".0" : "");
    writer->write = write_pfm;
    return output_write_at(writer->file, 0, header, state->header_bytes);
}

static uint32_t pfm_holds(const description *described) {
    for (uint32_t c = 0; c < described->channel_count; c++) {
        const channel_description *channel = &described->channels[c];
        if (channel->scale != described->channels->scale || !(channel->scale > 0) ||
            channel->offset != 0 || channel->unit)
            return 0;
    }
    return FEATURE_SCALES;
}

static bool keep_depths(description *described, conversion *rows, const write_options *options) {
    (void)described, (void)rows, (void)options;
    return true;
}

const format_driver pfm_driver = {"PFM", 0, 3, pfm_holds, keep_depths, start_pfm_writer};
