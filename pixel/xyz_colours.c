/* The curves and matrices of each RGB. X'Y'Z' is (48 X / 52.37)^(1 / 2.6) of the highest code, for
 * a white whose Y is 1. The matrices follow from the chromaticities, as in SMPTE RP 177. */
#include "pixel/xyz.h"

#define CINEMA_WHITE (48 / 52.37)

typedef struct { /* light is signal / slope up to the knee, then ((signal + lift) / (1 +
                    lift))^gamma */
    double gamma, lift, knee, slope;
} transfer_function;

typedef struct {
    transfer_function transfer;
    double primaries[XYZ_CHANNELS][2], white[2];
} rgb_space;

typedef struct {
    double at[XYZ_CHANNELS][XYZ_CHANNELS];
} matrix;

#define REC709_PRIMARIES                                                                           \
    {                                                                                              \
        {0.64, 0.33}, {0.3, 0.6}, { 0.15, 0.06 }                                                   \
    }
#define P3_PRIMARIES                                                                               \
    {                                                                                              \
        {0.68, 0.32}, {0.265, 0.69}, { 0.15, 0.06 }                                                \
    }
#define D65                                                                                        \
    { 0.3127, 0.329 }
#define CINEMA_TRANSFER                                                                            \
    { 2.6, 0, 0, 1 }

static const transfer_function cinema_transfer = CINEMA_TRANSFER;
static const rgb_space spaces[] = {
    [GPUJ2K_RGB_REC709] = {{2.4, 0, 0, 1}, REC709_PRIMARIES, D65},
    [GPUJ2K_RGB_P3] = {CINEMA_TRANSFER, P3_PRIMARIES, {0.314, 0.351}},
    [GPUJ2K_RGB_P3_D65] = {CINEMA_TRANSFER, P3_PRIMARIES, D65},
    [GPUJ2K_RGB_SRGB] = {{2.4, 0.055, 0.04045, 12.92}, REC709_PRIMARIES, D65}};

static tone_curve curve_to_light(transfer_function f, uint32_t bits) {
    const double top = (1U << bits) - 1;
    return (tone_curve){.knee = (float)(f.knee * top),
                        .slope = (float)(1 / (f.slope * top)),
                        .inner_gain = (float)(1 / ((1 + f.lift) * top)),
                        .inner_offset = (float)(f.lift / (1 + f.lift)),
                        .exponent = (float)f.gamma,
                        .gain = 1};
}

static tone_curve curve_to_code(transfer_function f, uint32_t bits) {
    const double top = (1U << bits) - 1;
    return (tone_curve){.knee = (float)(f.knee / f.slope),
                        .slope = (float)(f.slope * top),
                        .inner_gain = 1,
                        .exponent = (float)(1 / f.gamma),
                        .gain = (float)((1 + f.lift) * top),
                        .offset = (float)(-f.lift * top)};
}

static double cofactor(const matrix *of, uint32_t row, uint32_t column) {
    const double *second = of->at[(row + 1) % 3], *third = of->at[(row + 2) % 3];
    return second[(column + 1) % 3] * third[(column + 2) % 3] -
           second[(column + 2) % 3] * third[(column + 1) % 3];
}

static matrix inverse_of(const matrix *of) {
    double determinant = 0;
    for (uint32_t column = 0; column < XYZ_CHANNELS; column++)
        determinant += of->at[0][column] * cofactor(of, 0, column);
    matrix inverse;
    for (uint32_t row = 0; row < XYZ_CHANNELS; row++)
        for (uint32_t column = 0; column < XYZ_CHANNELS; column++)
            inverse.at[column][row] = cofactor(of, row, column) / determinant;
    return inverse;
}

/* Each column is a primary, so bright that all together make the white. */
static matrix matrix_to_xyz(const rgb_space *space) {
    const double *xy = space->white, white[] = {xy[0] / xy[1], 1, (1 - xy[0] - xy[1]) / xy[1]};
    matrix primaries;
    for (uint32_t c = 0; c < XYZ_CHANNELS; c++) {
        primaries.at[0][c] = space->primaries[c][0];
        primaries.at[1][c] = space->primaries[c][1];
        primaries.at[2][c] = 1 - space->primaries[c][0] - space->primaries[c][1];
    }
    const matrix inverse = inverse_of(&primaries);
    for (uint32_t c = 0; c < XYZ_CHANNELS; c++) {
        const double *weights = inverse.at[c];
        const double amount = weights[0] * white[0] + weights[1] * white[1] + weights[2] * white[2];
        for (uint32_t row = 0; row < XYZ_CHANNELS; row++)
            primaries.at[row][c] *= amount * CINEMA_WHITE;
    }
    return primaries;
}

static xyz_conversion conversion_of(tone_curve to_light, matrix mixing, tone_curve to_code) {
    xyz_conversion how = {.to_light = to_light, .to_code = to_code};
    for (uint32_t row = 0; row < XYZ_CHANNELS; row++)
        for (uint32_t c = 0; c < XYZ_CHANNELS; c++)
            how.matrix[row][c] = (float)mixing.at[row][c];
    return how;
}

xyz_conversion conversion_to_xyz(gpuj2k_rgb rgb, uint32_t bits) {
    return conversion_of(curve_to_light(spaces[rgb].transfer, bits), matrix_to_xyz(&spaces[rgb]),
                         curve_to_code(cinema_transfer, XYZ_BITS));
}

xyz_conversion conversion_from_xyz(gpuj2k_rgb rgb, uint32_t bits) {
    const matrix there = matrix_to_xyz(&spaces[rgb]);
    return conversion_of(curve_to_light(cinema_transfer, bits), inverse_of(&there),
                         curve_to_code(spaces[rgb].transfer, bits));
}
