/* xyz_convert_pixel for a run of a row at a time, in loops that the compiler turns into vectors. */
#include "pixel/xyz.h"

enum { RUN_PIXELS = 256 };

SHARED_INLINE void read_spaced(const uint8_t *at, uint32_t type, int64_t stride, uint32_t count,
                               uint32_t *restrict codes) {
    for (uint32_t i = 0; i < count; i++)
        codes[i] = read_sample(at + i * stride, type);
}

SHARED_INLINE void write_spaced(uint8_t *restrict at, uint32_t type, int64_t stride, uint32_t count,
                                const int32_t *codes) {
    for (uint32_t i = 0; i < count; i++)
        write_sample(at + i * stride, type, codes[i]);
}

/* The usual layouts are named, so that each gets a loop of its own. */
static void read_run(const pixel_channel *from, const uint8_t *at, uint32_t count,
                     uint32_t *codes) {
    const int64_t stride = from->x_stride;
    if (from->type == GPUJ2K_U16 && stride == XYZ_CHANNELS * sizeof(uint16_t))
        read_spaced(at, GPUJ2K_U16, XYZ_CHANNELS * sizeof(uint16_t), count, codes);
    else if (from->type == GPUJ2K_U8 && stride == XYZ_CHANNELS)
        read_spaced(at, GPUJ2K_U8, XYZ_CHANNELS, count, codes);
    else if (from->type == GPUJ2K_S32 && stride == sizeof(int32_t))
        read_spaced(at, GPUJ2K_S32, sizeof(int32_t), count, codes);
    else
        read_spaced(at, from->type, stride, count, codes);
}

static void write_run(const pixel_channel *to, uint8_t *at, uint32_t count, const int32_t *codes) {
    if (to->type == GPUJ2K_U16)
        write_spaced(at, GPUJ2K_U16, to->x_stride, count, codes);
    else
        write_spaced(at, to->type, to->x_stride, count, codes);
}

/* In one loop, a value's chain of steps would be too long for the processor to overlap many. */
static void follow_curve_in_place(tone_curve curve, float *values, uint32_t count) {
    float logarithms[RUN_PIXELS];
    for (uint32_t i = 0; i < count; i++)
        logarithms[i] = logarithm_on_curve(&curve, values[i]);
    for (uint32_t i = 0; i < count; i++)
        values[i] = finish_curve(&curve, values[i], logarithms[i]);
}

void VECTOR_NAME(xyz_convert_row)(const xyz_job *job, uint32_t y) {
    const xyz_conversion how = job->how;
    const uint32_t highest = highest_code(job);
    uint32_t old_codes[RUN_PIXELS], all_codes = 0;
    int32_t new_codes[RUN_PIXELS];
    float light[XYZ_CHANNELS][RUN_PIXELS], mixed[RUN_PIXELS];
    for (uint32_t x = 0, count; x < job->width; x += count) {
        count = min_u32(job->width - x, RUN_PIXELS);
        for (uint32_t c = 0; c < XYZ_CHANNELS; c++) {
            read_run(&job->from[c], sample_address(&job->from[c], x, y), count, old_codes);
            for (uint32_t i = 0; i < count; i++) {
                all_codes |= old_codes[i];
                light[c][i] = (float)(int32_t)(old_codes[i] & highest);
            }
            follow_curve_in_place(how.to_light, light[c], count);
        }
        for (uint32_t c = 0; c < XYZ_CHANNELS; c++) {
            if (!job->to[c].data)
                continue;
            for (uint32_t i = 0; i < count; i++)
                mixed[i] = mix_lights(how.matrix[c], light[0][i], light[1][i], light[2][i]);
            follow_curve_in_place(how.to_code, mixed, count);
            for (uint32_t i = 0; i < count; i++)
                new_codes[i] = nearest_code(mixed[i]);
            write_run(&job->to[c], sample_address(&job->to[c], x, y), count, new_codes);
        }
    }
    report_excess(job->fault, all_codes & ~highest);
}
