#include "model/geometry.h"

static rect widen(rect r, uint32_t margin, rect within) {
    if (rect_is_empty(r))
        return r;
    const rect wide = {r.x0 - min_u32(r.x0, margin), r.y0 - min_u32(r.y0, margin),
                       r.x1 + min_u32(UINT32_MAX - r.x1, margin),
                       r.y1 + min_u32(UINT32_MAX - r.y1, margin)};
    return rect_intersect(wide, within);
}

void window_init(window *out, rect extent, rect wanted, uint32_t levels, uint32_t reach) {
    out->levels = levels;
    for (uint32_t resolution = levels; resolution > 0; resolution--) {
        out->samples[resolution] = wanted;
        out->support[resolution] = widen(wanted, reach, extent);
        wanted = rect_reduce(out->support[resolution], 1);
        extent = rect_reduce(extent, 1);
    }
    out->samples[0] = out->support[0] = wanted;
    out->start[0] = 0;
    out->start[1] = rect_area(wanted);
    for (uint32_t resolution = 1; resolution <= levels; resolution++)
        out->start[resolution + 1] = out->start[resolution] + rect_area(out->support[resolution]) -
                                     rect_area(out->samples[resolution - 1]);
}

uint64_t window_band_offset(const window *in, uint32_t resolution, band_orientation orientation) {
    uint64_t offset = in->start[resolution];
    for (band_orientation earlier = BAND_HL; earlier < orientation; earlier++)
        offset += rect_area(window_band(in, resolution, earlier));
    return offset;
}

uint64_t window_elements(const window *in) { return in->start[in->levels + 1]; }
