/* PGX, the format of the conformance tests (T.803): one component, of any depth and sign. */
#include "imageio/drivers.h"

#include <stdio.h>

bool start_pgx_reader(picture_reader *reader, description *described) {
    const input_file *file = reader->file;
    text_cursor text = {file->data + 2, file->data + file->size};
    picture_shape *shape = &reader->shape;
    const bool big_endian = take_word(&text, "ML");
    const bool has_order = big_endian || take_word(&text, "LM");
    shape->components = 1;
    shape->is_signed = !take_word(&text, "+") && take_word(&text, "-");
    if (!has_order || !take_number(&text, &shape->bits) || !take_number(&text, &shape->width) ||
        !take_number(&text, &shape->height))
        return refuse(reader->notes, "bad PGX header: expected one like \"PG ML +12 640 480\"");
    return describe_shape(reader, described) &&
           find_samples(&text, shape_row_bytes(shape) * shape->height, reader->notes) &&
           start_plain_reader(reader, (plain_layout){.offset = (size_t)(text.at - file->data),
                                                     .big_endian = big_endian});
}

bool write_pgx_header(output_file *file, const picture_shape *plane) {
    char header[64];
    const int length =
        snprintf(header, sizeof header, "PG ML %c%u %u %u\n", plane->is_signed ? '-' : '+',
                 plane->bits, plane->width, plane->height);
    return output_write(file, header, (size_t)length);
}
