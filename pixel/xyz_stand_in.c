#include "pixel/xyz_stand_in.h"

#include "base/checked.h"

xyz_job xyz_stand_in(queue *q, channel_buffer *buffers, gpuj2k_rgb rgb, uint32_t *fault) {
    const rect area = buffers[0].area;
    const int64_t pixel_bytes = XYZ_CHANNELS * sizeof(uint16_t);
    uint8_t *memory = queue_take(q, checked_multiply(rect_area(area), pixel_bytes));
    xyz_job job = {.width = rect_width(area),
                   .height = rect_height(area),
                   .how = conversion_to_xyz(rgb, buffers[0].channel.bits)};
    job.fault = fault;
    for (uint32_t c = 0; memory && c < XYZ_CHANNELS; c++) {
        job.from[c] = buffers[c].channel;
        job.to[c] = buffers[c].channel = (pixel_channel){.data = memory + c * sizeof(uint16_t),
                                                         .x_stride = pixel_bytes,
                                                         .y_stride = pixel_bytes * job.width,
                                                         .type = GPUJ2K_U16,
                                                         .bits = XYZ_BITS};
    }
    return job;
}
