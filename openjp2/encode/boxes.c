#include "openjp2/encode/boxes.h"

enum { COMPRESSION_TYPE = 7, VARYING_DEPTH = 255, METHOD_ENUMERATED = 1, METHOD_PROFILE = 2 };
enum { CHANNEL_COLOUR = 0, CHANNEL_OPACITY = 1, WHOLE_IMAGE = 0, UNSPECIFIED = 0xFFFF };

typedef struct {
    uint32_t enumerated, colours;
    bool is_guess;
} colour_space;

static size_t begin_box(byte_buffer *out, const char type[4]) {
    const size_t start = out->size;
    buffer_put_number(out, 0, 4);
    buffer_put(out, type, 4);
    return start;
}

static void end_box(byte_buffer *out, size_t start) {
    if (!out->has_failed)
        store_number(out->data + start, out->size - start, 4);
}

/* T.801 table M.25 */
static colour_space space_of(const opj_image_t *image) {
    static const colour_space spaces[] = {[OPJ_CLRSPC_SRGB] = {16, 3, false},
                                          [OPJ_CLRSPC_GRAY] = {17, 1, false},
                                          [OPJ_CLRSPC_SYCC] = {18, 3, false},
                                          [OPJ_CLRSPC_EYCC] = {24, 3, false},
                                          [OPJ_CLRSPC_CMYK] = {12, 4, false}};
    if (image->color_space >= OPJ_CLRSPC_SRGB && image->color_space <= OPJ_CLRSPC_CMYK)
        return spaces[image->color_space];
    colour_space guess = spaces[image->numcomps < 3 ? OPJ_CLRSPC_GRAY : OPJ_CLRSPC_SRGB];
    guess.is_guess = !image->icc_profile_len;
    return guess;
}

static uint32_t depth_of(const opj_image_comp_t *component) {
    return (component->sgnd ? 0x80U : 0U) | (component->prec - 1);
}

static void write_image_header(byte_buffer *out, const opj_image_t *image, bool is_colour_unknown) {
    bool depths_vary = false;
    for (uint32_t c = 1; c < image->numcomps; c++)
        depths_vary |= depth_of(&image->comps[c]) != depth_of(image->comps);
    size_t start = begin_box(out, "ihdr");
    buffer_put_number(out, image->y1 - image->y0, 4);
    buffer_put_number(out, image->x1 - image->x0, 4);
    buffer_put_number(out, image->numcomps, 2);
    const uint8_t fields[] = {(uint8_t)(depths_vary ? VARYING_DEPTH : depth_of(image->comps)),
                              COMPRESSION_TYPE, is_colour_unknown, 0};
    buffer_put(out, fields, sizeof fields);
    end_box(out, start);
    if (!depths_vary)
        return;
    start = begin_box(out, "bpcc");
    for (uint32_t c = 0; c < image->numcomps; c++)
        buffer_put_number(out, depth_of(&image->comps[c]), 1);
    end_box(out, start);
}

static void write_colour(byte_buffer *out, const opj_image_t *image, colour_space space) {
    const bool has_profile = image->icc_profile_buf && image->icc_profile_len;
    const size_t start = begin_box(out, "colr");
    buffer_put_number(out, has_profile ? METHOD_PROFILE : METHOD_ENUMERATED, 1);
    buffer_put_number(out, 0, 2); /* precedence and approximation */
    if (has_profile)
        buffer_put(out, image->icc_profile_buf, image->icc_profile_len);
    else
        buffer_put_number(out, space.enumerated, 4);
    end_box(out, start);
}

static void write_definitions(byte_buffer *out, const opj_image_t *image, colour_space space,
                              const messages *say) {
    uint32_t alphas = 0, alpha = 0;
    for (uint32_t c = 0; c < image->numcomps; c++)
        if (image->comps[c].alpha)
            alphas++, alpha = c;
    if (alphas > 1 || (alphas && alpha < space.colours))
        warn(say, "no alpha is declared, as a file has one at most, which follows its colours");
    if (alphas != 1 || alpha < space.colours)
        return;
    const size_t start = begin_box(out, "cdef");
    buffer_put_number(out, image->numcomps, 2);
    for (uint32_t c = 0; c < image->numcomps; c++) {
        const bool is_colour = c < space.colours;
        buffer_put_number(out, c, 2);
        buffer_put_number(out,
                          is_colour    ? CHANNEL_COLOUR
                          : c == alpha ? CHANNEL_OPACITY
                                       : UNSPECIFIED,
                          2);
        buffer_put_number(out, is_colour ? c + 1 : c == alpha ? WHOLE_IMAGE : UNSPECIFIED, 2);
    }
    end_box(out, start);
}

bool boxes_write(byte_buffer *out, const opj_image_t *image, bool is_ht, const messages *say) {
    const colour_space space = space_of(image);
    buffer_put(out, signature_box, SIGNATURE_BYTES);
    size_t start = begin_box(out, "ftyp");
    buffer_put(out, is_ht ? "jph \0\0\0\0jph " : "jp2 \0\0\0\0jp2 ", 12);
    end_box(out, start);
    start = begin_box(out, "jp2h");
    write_image_header(out, image, space.is_guess);
    write_colour(out, image, space);
    write_definitions(out, image, space, say);
    end_box(out, start);
    (void)begin_box(out, "jp2c");
    return !out->has_failed || fail_memory(say);
}
