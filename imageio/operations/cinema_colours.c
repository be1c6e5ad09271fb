/* Between RGB and digital cinema's X'Y'Z', whose codes are 4095 * (48 * X / 52.37) ^ (1 / 2.6) for
 * a white with a Y of 1 (SMPTE ST 428-1). Nothing adapts one white point to another.
 *
 * Either way a table takes each code to light, a matrix mixes the three, and another table gives
 * the new code. That one is indexed by the light's square root, which spreads the steep start of
 * the curve over so many entries that a code is less than 1 from its exact value. */
#include "imageio/metadata/icc.h"
#include "imageio/operations/operations.h"

#include <lcms2_plugin.h>
#include <math.h>

#define CINEMA_GAMMA 2.6
#define CINEMA_WHITE (48 / 52.37)
#define VIDEO_GAMMA 2.4 /* ITU-R BT.1886, on a display whose black is 0 */

enum { CINEMA_TOP = 4095, CINEMA_DEPTH = 12, LAST_ROOT = 65535, DEEPEST_SOURCE = 16 };

typedef struct {
    cmsMAT3 matrix;
    double *light;
    uint16_t codes[LAST_ROOT + 1];
} mixing;

static bool mix_row(row_step *self, const int64_t *from, uint32_t y) {
    const mixing *state = self->state;
    const size_t width = self->width;
    for (size_t x = 0; x < width; x++) {
        const double light[] = {state->light[from[x]], state->light[from[width + x]],
                                state->light[from[2 * width + x]]};
        for (size_t c = 0; c < 3; c++) {
            const double *row = state->matrix.v[c].n;
            const double mixed = row[0] * light[0] + row[1] * light[1] + row[2] * light[2];
            const double root = mixed <= 0 ? 0 : mixed >= 1 ? 1 : sqrt(mixed);
            self->row[c * width + x] = state->codes[(int32_t)(root * LAST_ROOT + 0.5)];
        }
    }
    return step_give(self, y);
}

/* From RGB's light to the cinema's: each column is a primary, so bright that all make the white. */
static cmsMAT3 matrix_to_cinema(const chromaticities *colours) {
    const double *xy = colours->white;
    cmsVEC3 white = {{xy[0] / xy[1], 1, (1 - xy[0] - xy[1]) / xy[1]}}, amounts;
    cmsMAT3 matrix;
    for (size_t c = 0; c < 3; c++) {
        matrix.v[0].n[c] = colours->primaries[c][0];
        matrix.v[1].n[c] = colours->primaries[c][1];
        matrix.v[2].n[c] = 1 - colours->primaries[c][0] - colours->primaries[c][1];
    }
    (void)_cmsMAT3solve(&amounts, &matrix, &white);
    for (size_t row = 0; row < 3; row++)
        for (size_t c = 0; c < 3; c++)
            matrix.v[row].n[c] *= amounts.n[c] * CINEMA_WHITE;
    return matrix;
}

static double cinema_signal(double light) { return pow(light, 1 / CINEMA_GAMMA); }

static double srgb_signal(double light) {
    return light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

static bool are_three_alike_colours(const description *picture) {
    return picture->channel_count == 3 && count_role(picture, ROLE_COLOUR) == 3 &&
           picture->colour <= COLOUR_RGB && has_one_depth(picture) &&
           !picture->channels->is_signed && !picture->is_subsampled &&
           picture->channels->bits <= DEEPEST_SOURCE && !has_nodata_samples(picture);
}

static bool add_mixing(description *picture, conversion *rows, double gamma, cmsMAT3 matrix,
                       double signal_of(double light)) {
    if (!are_three_alike_colours(picture))
        return refuse(rows->notes, "converting to or from X'Y'Z' takes just three unsigned colours "
                                   "of one size and up to 16 bits");
    const channel_description *first = picture->channels;
    const size_t entries = (size_t)1 << first->bits;
    const double white = first->maximum ? first->maximum : (double)highest_sample(first);
    row_step *step = conversion_add(rows, picture, mix_row, sizeof(mixing));
    mixing *state = step ? step->state : NULL;
    if (!state || !(state->light = conversion_allocate(rows, entries, sizeof *state->light)))
        return false;
    state->matrix = matrix;
    for (size_t i = 0; i < entries; i++)
        state->light[i] = pow(fmin((double)i / white, 1), gamma);
    for (uint32_t i = 0; i <= LAST_ROOT; i++)
        state->codes[i] =
            (uint16_t)lround(CINEMA_TOP * signal_of((double)i * i / LAST_ROOT / LAST_ROOT));
    for (size_t c = 0; c < 3; c++)
        picture->channels[c] = plain_channel(ROLE_COLOUR, CINEMA_DEPTH);
    forget_statistics(picture);
    return icc_forget(picture, rows->notes);
}

bool convert_to_cinema(description *picture, conversion *rows, cinema_source source) {
    static const uint32_t code_points[] = {[FROM_REC709] = 1, [FROM_P3] = 11, [FROM_P3_D65] = 12};
    if (picture->is_cinema)
        return refuse(rows->notes, "it is X'Y'Z' already");
    const bool worked =
        add_mixing(picture, rows, source == FROM_REC709 ? VIDEO_GAMMA : CINEMA_GAMMA,
                   matrix_to_cinema(primaries_of_code(code_points[source])), cinema_signal);
    picture->is_cinema = true;
    return worked;
}

bool convert_from_cinema(description *picture, conversion *rows) {
    const cmsMAT3 there = matrix_to_cinema(&srgb_chromaticities);
    cmsMAT3 back;
    (void)_cmsMAT3inverse(&there, &back);
    const bool worked = add_mixing(picture, rows, CINEMA_GAMMA, back, srgb_signal);
    picture->is_cinema = false;
    picture->colour = COLOUR_RGB;
    return worked;
}
