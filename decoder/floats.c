#include "decoder/floats.h"

#include "device/split.h"
#include "pixel/wide_stages.h"

static size_t list_floats(const image_strip *strips, size_t count, float_job *jobs) {
    size_t listed = 0;
    for (const image_strip *strip = strips; strip < strips + count; strip++) {
        const decode_request *request = &strip->job->request;
        for (uint32_t i = 0; !failed(&strip->why) && i < request->channel_count; i++) {
            const pixel_channel channel = strip->outputs[i].channel;
            const rect area = strip->outputs[i].area;
            if (!request_output(request, i).is_float || rect_is_empty(area))
                continue;
            if (jobs)
                jobs[listed] = (float_job){channel, channel, rect_width(area), rect_height(area),
                                           channel.bits < 8 * bytes_of_sample(channel.type)};
            listed++;
        }
    }
    return listed;
}

void restore_floats(queue *q, const image_strip *strips, size_t count) {
    const size_t listed = list_floats(strips, count, NULL);
    float_job *jobs = listed ? queue_take_host(q, listed * sizeof *jobs) : NULL;
    if (jobs)
        STAGE_FOR(q, pixel_convert_floats)(q, jobs, list_floats(strips, count, jobs));
}
