#include "pixel/resize.h"

#include "base/checked.h"
#include "pixel/filters.h"
#include "pixel/layout.h"

static int64_t last_tap(uint32_t filter, resize_axis axis, uint32_t output) {
    const filter_taps taps = find_taps(filter, axis, output);
    return taps.first + taps.count - 1;
}

rect resize_needs(const resize_job *job) {
    const rect from = job->source_area, to = job->area;
    return (rect){from.x0 + source_column(job, find_taps(job->filter, job->x, to.x0).first),
                  from.y0 + source_row(job, find_taps(job->filter, job->y, to.y0).first),
                  from.x0 + source_column(job, last_tap(job->filter, job->x, to.x1 - 1)) + 1,
                  from.y0 + source_row(job, last_tap(job->filter, job->y, to.y1 - 1)) + 1};
}

pixel_channel resize_take_source(queue *q, rect area, uint8_t bits, bool is_signed) {
    const gpuj2k_sample_type type = smallest_sample_type(bits, is_signed);
    const uint64_t size = bytes_of_sample(type);
    const uint64_t pitch = round_up(size * rect_width(area), TEXTURE_PITCH_ALIGNMENT);
    uint8_t *memory =
        queue_take(q, checked_add(checked_multiply(pitch, rect_height(area)), TEXTURE_ALIGNMENT));
    uint8_t *aligned = memory ? memory + -(uintptr_t)memory % TEXTURE_ALIGNMENT : NULL;
    return (pixel_channel){aligned, (int64_t)size, (int64_t)pitch, (uint8_t)type, bits, is_signed};
}
