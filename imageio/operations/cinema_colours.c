/* Between RGB and digital cinema's X'Y'Z'. The library has the arithmetic, and mostly does it as it
 * codes. A step here is for samples that the host must see afterwards, or must first stretch. */
#include "gpuj2k/cinema.h"
#include "imageio/metadata/icc.h"
#include "imageio/operations/operations.h"

enum { COLOURS = 3, DEEPEST_SOURCE = 16 };

typedef gpuj2k_status converter(gpuj2k_rgb rgb, uint32_t bits, uint16_t *pixels, uint32_t count);

typedef struct {
    converter *convert;
    gpuj2k_rgb rgb;
    uint32_t bits;
    int64_t white; /* if it is not the highest sample; then samples are stretched to `bits` */
    uint16_t *pixels;
} mixing;

static uint16_t stretch(const mixing *state, int64_t sample) {
    const int64_t white = state->white, top = (1 << state->bits) - 1;
    return (uint16_t)(!white ? sample : sample < white ? (sample * top + white / 2) / white : top);
}

static bool mix_row(row_step *self, const int64_t *from, uint32_t y) {
    const mixing *state = self->state;
    const size_t width = self->width;
    for (size_t c = 0; c < COLOURS; c++)
        for (size_t x = 0; x < width; x++)
            state->pixels[COLOURS * x + c] = stretch(state, from[c * width + x]);
    if (state->convert(state->rgb, state->bits, state->pixels, self->width) != GPUJ2K_OK)
        return refuse(self->owner->notes, "a sample does not fit its depth");
    for (size_t c = 0; c < COLOURS; c++)
        for (size_t x = 0; x < width; x++)
            self->row[c * width + x] = state->pixels[COLOURS * x + c];
    return step_give(self, y);
}

static bool are_three_alike_colours(const description *picture) {
    return picture->channel_count == COLOURS && count_role(picture, ROLE_COLOUR) == COLOURS &&
           picture->colour <= COLOUR_RGB && has_one_depth(picture) &&
           !picture->channels->is_signed && !picture->is_subsampled &&
           picture->channels->bits <= DEEPEST_SOURCE && !has_nodata_samples(picture);
}

static bool add_mixing(description *picture, conversion *rows, mixing how, uint32_t new_bits,
                       remarks *notes) {
    if (!are_three_alike_colours(picture))
        return refuse(notes, "converting to or from X'Y'Z' takes just three unsigned colours "
                             "of one size and up to 16 bits");
    if (rows) {
        row_step *step = conversion_add(rows, picture, mix_row, sizeof how);
        how.pixels = conversion_allocate(rows, picture->width, COLOURS * sizeof *how.pixels);
        if (!step || !how.pixels)
            return false;
        *(mixing *)step->state = how;
    }
    for (size_t c = 0; c < COLOURS; c++)
        picture->channels[c] = plain_channel(ROLE_COLOUR, new_bits);
    forget_statistics(picture);
    return icc_forget(picture, notes);
}

bool has_cinema_colours(const description *picture) {
    return picture->is_cinema &&
           (picture->colour == COLOUR_UNSTATED || picture->blocks[BLOCK_ICC].size);
}

bool convert_to_cinema(description *picture, conversion *rows, gpuj2k_rgb source, remarks *notes) {
    const uint32_t bits = picture->channels->bits, white = picture->channels->maximum;
    if (has_cinema_colours(picture))
        return refuse(notes, "it is X'Y'Z' already");
    const mixing how = {gpuj2k_rgb_to_xyz, source, white ? DEEPEST_SOURCE : bits, .white = white};
    picture->is_cinema = true;
    return add_mixing(picture, rows, how, rows ? CINEMA_BITS : bits, notes);
}

bool convert_from_cinema(description *picture, conversion *rows, remarks *notes) {
    const mixing how = {gpuj2k_xyz_to_rgb, GPUJ2K_RGB_SRGB, .bits = picture->channels->bits};
    const bool worked = add_mixing(picture, rows, how, how.bits, notes);
    picture->is_cinema = false;
    picture->colour = COLOUR_RGB;
    return worked;
}
