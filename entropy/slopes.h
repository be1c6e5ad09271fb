/* Rate-distortion slopes of a coded block's points, for rate allocation (T.800 J.14). */
#ifndef ENTROPY_SLOPES_H
#define ENTROPY_SLOPES_H

#include "model/work.h"

/* A slope's code is the top of its float: the exponent and 8 bits of the mantissa. */
enum { SLOPE_SHIFT = 15, STEEPEST_SLOPE = 0xFEFF };

SHARED_INLINE uint16_t slope_code(float saved, uint32_t bytes) {
    if (bytes == 0)
        return STEEPEST_SLOPE;
    const uint32_t code = float_bits(saved / (float)bytes) >> SLOPE_SHIFT;
    return (uint16_t)max_u32(min_u32(code, STEEPEST_SLOPE), 1);
}

/* The middle of the slopes that have this code. */
SHARED_INLINE float slope_value(uint32_t code) {
    return float_from_bits(code << SLOPE_SHIFT | 1U << (SLOPE_SHIFT - 1));
}

/* The last point before `point` that is on the hull, or -1 for the origin. */
SHARED_INLINE int32_t previous_on_hull(const coding_point *points, int32_t point) {
    do
        point--;
    while (point >= 0 && points[point].slope == 0);
    return point;
}

/* Sets each point's slope from its length and from saved[point]: the squared error, in squared
 * indices, that decoding up to that point removes. Slopes on the hull fall strictly. Lengths need
 * not rise, as they may not from one HT set to the next. */
SHARED_INLINE void mark_convex_hull(coding_point *points, const double *saved, uint32_t count,
                                    float weight) {
    for (int32_t point = 0; point < (int32_t)count; point++) {
        points[point].slope = 0;
        for (int32_t from = previous_on_hull(points, point);;
             from = previous_on_hull(points, from)) {
            const float gain = (float)(saved[point] - (from < 0 ? 0.0 : saved[from]));
            const uint32_t start = from < 0 ? 0 : points[from].length;
            if (!(gain > 0.0F))
                break;
            const uint16_t slope =
                slope_code(gain * weight, max_u32(points[point].length, start) - start);
            if (from < 0 || slope < points[from].slope) {
                points[point].slope = slope;
                break;
            }
            points[from].slope = 0;
        }
    }
}

#endif
