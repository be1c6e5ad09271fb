#include "decoder/wide.h"

#include "dwt/wide/stages.h"
#include "entropy/wide/stages.h"
#include "pixel/wide_stages.h"

/* What rendering or resizing would do to one of the image's channels, or NULL for nothing. */
static const char *change_to(const decode_request *request, const gpuj2k_view *view,
                             uint32_t index) {
    const image_channel channel = request_channel(request, index);
    return view->resize_width || view->resize_height             ? "resized"
           : view->scales || view->offsets                       ? "scaled"
           : index < request->converted_channels || view->xyz_to ? "converted to other colours"
           : request_rereads(request, index)                     ? "given another sign"
           : channel.palette                                     ? "looked up in a palette"
           : request_upsamples(request, channel.component)       ? "upsampled"
                                                                 : NULL;
}

bool wide_check_view(const decode_request *request, const gpuj2k_view *view, diagnosis *why) {
    uint8_t is_taken[MAX_COMPONENTS / 8] = {0};
    const component_size *sizes = request->image->stream->size.components;
    bool has_any = false, reduces_by_resizing = false;
    for (uint32_t i = 0; i < request->channel_count; i++)
        for (channel_span in = request_inputs(request, i); in.first < in.end; in.first++) {
            const uint32_t c = request_channel(request, in.first).component;
            reduces_by_resizing |= request->reduce && request_needs_exactly(request, c);
            if (!is_wide_or_float(&sizes[c]))
                continue;
            const char *change =
                is_taken[c / 8] >> c % 8 & 1 ? "given twice" : change_to(request, view, in.first);
            if (change)
                return fail(why, GPUJ2K_E_UNSUPPORTED,
                            "channel %u has %u-bit %s, which cannot be %s", in.first, sizes[c].bits,
                            sizes[c].is_float ? "floats" : "integers", change);
            is_taken[c / 8] |= (uint8_t)(1U << c % 8);
            has_any = true;
        }
    return !has_any || !reduces_by_resizing ||
           fail(why, GPUJ2K_E_UNSUPPORTED,
                "floats, and integers of more than %d bits, cannot be reduced together with a "
                "palette or another sign",
                MAX_ORDINARY_BITS);
}

uint64_t wide_work(const decode_request *request) {
    uint64_t samples = 0;
    for (uint32_t i = 0; i < request->channel_count; i++)
        if (request_output(request, i).bits > MAX_ORDINARY_BITS)
            samples = checked_add(samples, rect_area(request_given_area(request, i)));
    return checked_multiply(samples, 2);
}

static void mq_decode_any_in_spare(queue *q, const decode_block *blocks, size_t count,
                                   spare_list spare) {
    (void)spare;
    mq_decode_any(q, blocks, count);
}

decode_stages wide_decode_stages(const queue *q) {
    decode_stages stages = *decode_stages_of(q);
    stages.decode_mq = mq_decode_any_in_spare;
    stages.decode_ht = ht_decode_any;
    stages.synthesise = dwt_synthesise_any;
    stages.store = pixel_store_any;
    return stages;
}
