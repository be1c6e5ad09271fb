#include "decoder/resizing.h"

static uint32_t in_proportion(uint32_t side, uint32_t numerator, uint32_t denominator) {
    const uint64_t rounded = ((uint64_t)side * numerator + denominator / 2) / denominator;
    return (uint32_t)min_u64(max_u64(rounded, 1), UINT32_MAX);
}

/* Whether every channel has samples, and the largest have at least so many across and down. */
static bool decodes_to_at_least(const request *wish, uint64_t width, uint64_t height) {
    bool is_wide = false, is_tall = false;
    for (uint32_t i = 0; i < wish->channel_count; i++) {
        const rect area = request_output_area(wish, i, wish->region);
        if (rect_is_empty(area))
            return false;
        is_wide |= rect_width(area) >= width;
        is_tall |= rect_height(area) >= height;
    }
    return is_wide && is_tall;
}

static void choose_resolution(request *wish, uint64_t oversampling) {
    const codestream *stream = wish->image->stream;
    uint32_t levels = MAX_LEVELS;
    for (uint32_t c = 0; c < stream->size.component_count; c++)
        levels = min_u32(levels, stream->coding.components[c].style->levels);
    wish->reduce = levels;
    while (wish->reduce && !decodes_to_at_least(wish, oversampling * wish->resize.width,
                                                oversampling * wish->resize.height))
        wish->reduce--;
}

/* Scales and offsets with no size make a resize that takes each sample as it is. */
static bool keep_size(request *wish, diagnosis *why) {
    const gpuj2k_pixels shape = request_shape(wish);
    wish->resize.width = shape.width;
    wish->resize.height = shape.height;
    wish->resize.filter = GPUJ2K_FILTER_NEAREST;
    wish->resize.keeps_size = true;
    return !shape.needs_planes || fail(why, GPUJ2K_E_ARGUMENT,
                                       "scales and offsets need channels of one size, or a resize");
}

static bool check_sources(const request *wish, diagnosis *why) {
    if (!decodes_to_at_least(wish, 1, 1))
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "the region holds no samples of a channel at this resolution");
    for (uint32_t i = 0; i < wish->channel_count; i++) {
        const resize_job job = resizing_job(wish, i, (rect){0});
        if (job.x.step > LONGEST_RESIZE_STEP || job.y.step > LONGEST_RESIZE_STEP)
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "a side would shrink over %d times from the resolution decoded",
                        LONGEST_RESIZE_STEP);
    }
    return true;
}

bool resizing_init(request *wish, const gpuj2k_view *view, diagnosis *why) {
    const uint32_t width = view->resize_width, height = view->resize_height;
    const uint32_t full_width = rect_width(wish->region), full_height = rect_height(wish->region);
    if (view->filter > GPUJ2K_FILTER_FAST_BICUBIC || view->resize_flags > GPUJ2K_RESIZE_COARSELY)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has an unknown filter or resize flag");
    wish->resize =
        (resize_wish){.filter = view->filter, .scales = view->scales, .offsets = view->offsets};
    if (width || height) {
        wish->resize.width = width ? width : in_proportion(height, full_width, full_height);
        wish->resize.height = height ? height : in_proportion(width, full_height, full_width);
        if (!wish->reduce)
            choose_resolution(wish, view->resize_flags & GPUJ2K_RESIZE_COARSELY ? 1 : 2);
    } else if (!view->scales && !view->offsets) {
        return true;
    } else if (!keep_size(wish, why)) {
        return false;
    }
    return check_sources(wish, why);
}

/* How far apart an output's decoded samples are on the reference grid. Sample n lies at n times
 * that, since low-pass coefficients sit on the even samples of the level above (T.800 B.5). */
static uint64_t spacing_of(const request *wish, uint32_t output, bool is_vertical) {
    const component_size *size =
        &wish->image->stream->size.components[request_output(wish, output).component];
    const uint64_t shared = is_vertical ? wish->y_step : wish->x_step;
    return (shared ? shared : is_vertical ? size->y_step : size->x_step) << wish->reduce;
}

/* The output's pixels tile the region's, which reach half a unit to either side of their samples.
 */
static resize_axis axis_of(uint32_t start, uint32_t end, uint32_t outputs, uint64_t spacing) {
    const double step = (double)(end - start) / outputs;
    return (resize_axis){(start + (step - 1) / 2) / (double)spacing, step / (double)spacing};
}

resize_job resizing_job(const request *wish, uint32_t output, rect area) {
    const resize_wish *resize = &wish->resize;
    const rect region = wish->region, source = request_output_area(wish, output, region);
    resize_job job = {.source_area = source,
                      .area = area,
                      .x = {source.x0, 1},
                      .y = {source.y0, 1},
                      .scale = resize->scales ? resize->scales[output] : 1,
                      .offset = resize->offsets ? resize->offsets[output] : 0,
                      .filter = resize->filter};
    if (!resize->keeps_size) {
        job.x = axis_of(region.x0, region.x1, resize->width, spacing_of(wish, output, false));
        job.y = axis_of(region.y0, region.y1, resize->height, spacing_of(wish, output, true));
    }
    return job;
}

rect resizing_needs(const request *wish, rect area) {
    rect part = {wish->region.x0, UINT32_MAX, wish->region.x1, 0};
    for (uint32_t i = 0; i < wish->channel_count; i++) {
        const resize_job job = resizing_job(wish, i, area);
        const rect needs = resize_needs(&job);
        const uint64_t spacing = spacing_of(wish, i, true);
        part.y0 = min_u32(part.y0, (uint32_t)(needs.y0 * spacing));
        part.y1 = max_u32(part.y1, (uint32_t)((needs.y1 - 1) * spacing + 1));
    }
    return part;
}

uint64_t resizing_work(const request *wish) {
    uint64_t samples = 0;
    for (uint32_t i = 0; request_resizes(wish) && i < wish->channel_count; i++) {
        const rect area = request_output_area(wish, i, wish->region);
        const uint64_t rows = max_u32(rect_height(area), wish->resize.height);
        samples = checked_add(samples, rows * rect_width(area));
    }
    return samples;
}
