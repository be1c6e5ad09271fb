/* Rectangles on the reference grid and its reductions (T.800 annex B), and the band layout. */
#ifndef MODEL_GEOMETRY_H
#define MODEL_GEOMETRY_H

#include "base/portable.h"

BEGIN_C_DECLARATIONS

enum { MAX_LEVELS = 32 };

typedef struct { /* columns x0 to x1 - 1 and rows y0 to y1 - 1, with x0 <= x1 and y0 <= y1 */
    uint32_t x0, y0, x1, y1;
} rect;

/* Bit 0 is set for horizontal high-pass, bit 1 for vertical high-pass. */
typedef enum { BAND_LL, BAND_HL, BAND_LH, BAND_HH } band_orientation;

SHARED_INLINE uint32_t rect_width(rect r) { return r.x1 - r.x0; }
SHARED_INLINE uint32_t rect_height(rect r) { return r.y1 - r.y0; }
SHARED_INLINE uint64_t rect_area(rect r) { return (uint64_t)rect_width(r) * rect_height(r); }
SHARED_INLINE bool rect_is_empty(rect r) { return r.x0 == r.x1 || r.y0 == r.y1; }

SHARED_INLINE bool rect_equals(rect a, rect b) {
    return a.x0 == b.x0 && a.y0 == b.y0 && a.x1 == b.x1 && a.y1 == b.y1;
}

SHARED_INLINE rect rect_intersect(rect a, rect b) {
    const uint32_t x0 = max_u32(a.x0, b.x0), y0 = max_u32(a.y0, b.y0);
    const rect both = {x0, y0, max_u32(x0, min_u32(a.x1, b.x1)), max_u32(y0, min_u32(a.y1, b.y1))};
    return both;
}

/* The samples of a subsampled component that lie in r (B-12). */
SHARED_INLINE rect rect_subsample(rect r, uint32_t x_step, uint32_t y_step) {
    const rect samples = {ceil_divide(r.x0, x_step), ceil_divide(r.y0, y_step),
                          ceil_divide(r.x1, x_step), ceil_divide(r.y1, y_step)};
    return samples;
}

/* What is left of r after `levels` low-pass steps (B-14). */
SHARED_INLINE rect rect_reduce(rect r, uint32_t levels) {
    const rect low = {ceil_shift(r.x0, levels), ceil_shift(r.y0, levels), ceil_shift(r.x1, levels),
                      ceil_shift(r.y1, levels)};
    return low;
}

/* One band of a single decomposition of r (B-15): even positions are low-pass, odd ones high. */
SHARED_INLINE rect rect_band(rect r, uint32_t orientation) {
    const uint32_t x_low = ~orientation & 1, y_low = ~orientation >> 1 & 1;
    const rect band = {r.x0 / 2 + (r.x0 & x_low), r.y0 / 2 + (r.y0 & y_low),
                       r.x1 / 2 + (r.x1 & x_low), r.y1 / 2 + (r.y1 & y_low)};
    return band;
}

/* The cells of a grid anchored at 0, with sides 2^x_shift and 2^y_shift, that r touches. */
SHARED_INLINE rect rect_cells(rect r, uint32_t x_shift, uint32_t y_shift) {
    const rect none = {0, 0, 0, 0};
    if (rect_is_empty(r))
        return none;
    const rect cells = {r.x0 >> x_shift, r.y0 >> y_shift, ((r.x1 - 1) >> x_shift) + 1,
                        ((r.y1 - 1) >> y_shift) + 1};
    return cells;
}

SHARED_INLINE uint32_t grid_line(uint64_t index, uint32_t shift) {
    return (uint32_t)min_u64(index << shift, UINT32_MAX);
}

/* The area of `within` that cell (x, y) of such a grid covers. */
SHARED_INLINE rect rect_of_cell(uint32_t x, uint32_t y, uint32_t x_shift, uint32_t y_shift,
                                rect within) {
    const rect cell = {grid_line(x, x_shift), grid_line(y, y_shift),
                       grid_line((uint64_t)x + 1, x_shift), grid_line((uint64_t)y + 1, y_shift)};
    return rect_intersect(cell, within);
}

/* A rectangle of one tile-component, with each band cropped to what the rectangle needs.
 * Resolution 0 is the deepest LL band, and resolution r adds the detail bands of one level. */
typedef struct {
    uint32_t levels;
    rect samples[MAX_LEVELS + 1];   /* the samples wanted of each resolution */
    rect support[MAX_LEVELS + 1];   /* those and the margin that the filter reaches into */
    uint64_t start[MAX_LEVELS + 2]; /* where each resolution's bands begin in the tile buffer */
} window;

/* `extent` is the whole tile-component at the top resolution, and `wanted` lies inside it.
 * `reach` is how far a synthesised sample depends on coefficients beside it. */
void window_init(window *out, rect extent, rect wanted, uint32_t levels, uint32_t reach);

SHARED_INLINE rect window_band(const window *in, uint32_t resolution,
                               band_orientation orientation) {
    return resolution ? rect_band(in->support[resolution], orientation) : in->support[0];
}

/* The in-memory tile format: where a band starts, in elements. Each band is one row-major chunk
 * whose pitch is its width. The deepest LL comes first, then HL, LH and HH of each resolution. */
uint64_t window_band_offset(const window *in, uint32_t resolution, band_orientation orientation);
uint64_t window_elements(const window *in);

END_C_DECLARATIONS
#endif
