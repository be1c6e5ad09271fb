/* The Netpbm family: PBM, PGM and PPM, binary or ASCII, and PAM. */
#include "imageio/drivers.h"
#include "imageio/operations/operations.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    text_cursor text;
    char kind; /* the digit after the P */
    uint32_t maximum;
    colour_model colour;
    bool has_alpha;
} pnm_header;

static text_cursor whole_text(const input_file *file) {
    text_cursor text = {file->data, file->data + file->size};
    (void)take_word(&text, "\xEF\xBB\xBF"); /* editors put a byte-order mark on ASCII files */
    return text;
}

bool pnm_recognise(const input_file *file) {
    const text_cursor text = whole_text(file);
    return text.end - text.at >= 3 && text.at[0] == 'P' && text.at[1] >= '1' && text.at[1] <= '7' &&
           (isspace(text.at[2]) || text.at[2] == '#');
}

static bool is_bitmap(const pnm_header *header) {
    return header->kind == '1' || header->kind == '4';
}

static void take_tuple_type(pnm_header *header) {
    text_cursor *text = &header->text;
    header->colour = take_word(text, "CMYK")  ? COLOUR_CMYK
                     : take_word(text, "RGB") ? COLOUR_RGB
                     : take_word(text, "GRAYSCALE") || take_word(text, "BLACKANDWHITE")
                         ? COLOUR_GREY
                         : header->colour;
    for (; text->at < text->end && *text->at != '\n' && *text->at != '\r'; text->at++)
        if (text->end - text->at >= 6 && !memcmp(text->at, "_ALPHA", 6))
            header->has_alpha = true;
}

static bool take_pam_fields(pnm_header *header, picture_shape *shape) {
    text_cursor *text = &header->text;
    while (!take_word(text, "ENDHDR")) {
        uint32_t *field = take_word(text, "WIDTH")    ? &shape->width
                          : take_word(text, "HEIGHT") ? &shape->height
                          : take_word(text, "DEPTH")  ? &shape->components
                          : take_word(text, "MAXVAL") ? &header->maximum
                                                      : NULL;
        if (!field && take_word(text, "TUPLTYPE"))
            take_tuple_type(header);
        else if (!field || !take_number(text, field))
            return false;
    }
    return true;
}

static bool take_pnm_fields(pnm_header *header, picture_shape *shape) {
    shape->components = header->kind == '3' || header->kind == '6' ? 3 : 1;
    header->colour = shape->components == 3 ? COLOUR_RGB : COLOUR_GREY;
    header->maximum = 1;
    return take_number(&header->text, &shape->width) &&
           take_number(&header->text, &shape->height) &&
           (is_bitmap(header) || take_number(&header->text, &header->maximum));
}

static bool take_header(pnm_header *header, picture_shape *shape, remarks *notes) {
    header->kind = (char)header->text.at[1];
    header->text.at += 2;
    if (!(header->kind == '7' ? take_pam_fields(header, shape) : take_pnm_fields(header, shape)))
        return refuse(notes, "its P%c header is malformed or truncated", header->kind);
    if (header->maximum < 1 || header->maximum > UINT16_MAX)
        return refuse(notes, "its maxval is %u, but must be from 1 to 65535", header->maximum);
    shape->bits = 32 - (uint32_t)__builtin_clz(header->maximum);
    return true;
}

picture_shape pnm_shape_of_header(const input_file *start) {
    pnm_header header = {.text = whole_text(start)};
    picture_shape shape = {0};
    return take_header(&header, &shape, &(remarks){0}) ? shape : (picture_shape){0};
}

/* Planes beyond those that the tuple type names are allowed, and mean nothing. */
static bool describe_pnm(const pnm_header *header, description *described, remarks *notes) {
    if (!description_set_colour(described, header->colour, 0))
        return refuse(notes, "its DEPTH is too small for its TUPLTYPE");
    const uint32_t alpha =
        header->colour ? count_role(described, ROLE_COLOUR) : described->channel_count - 1;
    if (header->has_alpha && alpha > 0 && alpha < described->channel_count) {
        described->channels[alpha].role = ROLE_ALPHA;
        (void)description_set_colour(described, header->colour, 0);
    }
    for (uint32_t c = 0; header->maximum & (header->maximum + 1) && c < described->channel_count;
         c++)
        described->channels[c].maximum = header->maximum;
    return true;
}

/* In a bitmap, 1 is black and the digits need no space between them. */
static bool take_ascii_sample(pnm_header *header, uint32_t *sample) {
    if (!is_bitmap(header))
        return take_number(&header->text, sample) && *sample <= header->maximum;
    *sample = take_word(&header->text, "0");
    return *sample || take_word(&header->text, "1");
}

static bool read_ascii(picture_reader *reader, uint8_t *rows, uint32_t count) {
    pnm_header *header = reader->state;
    const size_t row_samples = shape_row_samples(&reader->shape);
    const size_t bytes = bytes_for_bits(reader->shape.bits);
    for (size_t i = 0; i < row_samples * count; i++) {
        uint32_t sample = 0;
        if (take_ascii_sample(header, &sample))
            memcpy(rows + i * bytes, &sample, bytes);
        else if (header->text.at == header->text.end && sample <= header->maximum)
            return refuse(reader->notes, "it is truncated in row %zu",
                          reader->next_row + i / row_samples);
        else
            return refuse(reader->notes, "row %zu has a sample that is not a number from 0 to %u",
                          reader->next_row + i / row_samples, header->maximum);
    }
    return reader->next_row + count < reader->shape.height ||
           check_nothing_follows(header->text, reader->notes);
}

static size_t bitmap_row_bytes(const picture_shape *shape) {
    return ((size_t)shape->width + 7) / 8;
}

static bool read_bitmap(picture_reader *reader, uint8_t *rows, uint32_t count) {
    pnm_header *header = reader->state;
    for (uint32_t y = 0; y < count; y++, header->text.at += bitmap_row_bytes(&reader->shape))
        for (uint32_t x = 0; x < reader->shape.width; x++)
            *rows++ = !(header->text.at[x / 8] & 0x80 >> x % 8);
    return true;
}

bool start_pnm_reader(picture_reader *reader, description *described) {
    pnm_header header = {.text = whole_text(reader->file)};
    const picture_shape *shape = &reader->shape;
    if (!take_header(&header, &reader->shape, reader->notes) ||
        !describe_shape(reader, described) || !describe_pnm(&header, described, reader->notes))
        return false;
    const size_t row_bytes = is_bitmap(&header) ? bitmap_row_bytes(shape) : shape_row_bytes(shape);
    if (header.kind >= '4' && !find_samples(&header.text, row_bytes * shape->height, reader->notes))
        return false;
    if (header.kind >= '5')
        return start_plain_reader(
            reader,
            (plain_layout){(size_t)(header.text.at - reader->file->data), true, header.maximum});
    if (!allocate_state(&reader->state, sizeof header, reader->notes))
        return false;
    *(pnm_header *)reader->state = header;
    reader->read = header.kind == '4' ? read_bitmap : read_ascii;
    return true;
}

static bool write_bitmap(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    uint8_t *packed = writer->state;
    const size_t size = bitmap_row_bytes(&writer->shape);
    for (uint32_t y = 0; y < count; y++) {
        memset(packed, 0, size);
        for (uint32_t x = 0; x < writer->shape.width; x++)
            packed[x / 8] |= (uint8_t)(*rows++ ? 0 : 0x80 >> x % 8);
        if (!output_write(writer->file, packed, size))
            return false;
    }
    return true;
}

static int print_header(char *text, size_t size, const picture_writer *writer) {
    const description *described = writer->described;
    const picture_shape *shape = &writer->shape;
    const uint32_t stated = described->channels->maximum;
    const uint32_t maximum = stated ? stated : (1U << shape->bits) - 1;
    if (writer->options.format == FORMAT_PBM)
        return snprintf(text, size, "P4\n%u %u\n", shape->width, shape->height);
    if (writer->options.format != FORMAT_PAM)
        return snprintf(text, size, "P%c\n%u %u\n%u\n", shape->components == 1 ? '5' : '6',
                        shape->width, shape->height, maximum);
    const uint32_t colours = count_role(described, ROLE_COLOUR);
    const char *type = described->colour == COLOUR_CMYK ? "CMYK"
                       : colours == 1                   ? "GRAYSCALE"
                       : colours == 3                   ? "RGB"
                                                        : "BANDS";
    const bool has_alpha =
        count_role(described, ROLE_ALPHA) && holds_alpha_after_colours(described);
    return snprintf(
        text, size, "P7\nWIDTH %u\nHEIGHT %u\nDEPTH %u\nMAXVAL %u\nTUPLTYPE %s%s\nENDHDR\n",
        shape->width, shape->height, shape->components, maximum, type, has_alpha ? "_ALPHA" : "");
}

static bool start_pnm_writer(picture_writer *writer, const char *path) {
    char header[160];
    const int length = print_header(header, sizeof header, writer);
    if (!writer_open_file(writer, path, 0) || !output_write(writer->file, header, (size_t)length))
        return false;
    if (writer->options.format != FORMAT_PBM)
        return start_plain_writer(writer, true);
    writer->write = write_bitmap;
    return allocate_state(&writer->state, bitmap_row_bytes(&writer->shape), writer->notes);
}

static uint32_t pnm_holds(const description *described) {
    for (uint32_t c = 1; c < described->channel_count; c++)
        if (described->channels[c].maximum != described->channels->maximum ||
            described->channels[c].bits != described->channels->bits)
            return 0;
    return FEATURE_MAXIMUM;
}

static uint32_t pam_holds(const description *described) {
    return pnm_holds(described) | holds_alpha_after_colours(described) | FEATURE_BANDS |
           (described->colour == COLOUR_CMYK ? FEATURE_COLOUR_MODEL : 0);
}

static bool set_pnm_depths(description *described, conversion *rows, const write_options *options) {
    (void)options;
    return clamp_to_stated_range(described, rows) &&
           widen(described, rows, description_shape(described).bits, WIDEN_COLOURS);
}

const format_driver pbm_driver = {"PBM", 1, 1, pnm_holds, set_pnm_depths, start_pnm_writer};
const format_driver pgm_driver = {"PGM", 16, 1, pnm_holds, set_pnm_depths, start_pnm_writer};
const format_driver pnm_driver = {"PNM", 16, 3, pnm_holds, set_pnm_depths, start_pnm_writer};
const format_driver pam_driver = {"PAM", 16, 0, pam_holds, set_pnm_depths, start_pnm_writer};
