/* The wavelet's lower resolutions are a cheap start for a smaller picture, but they are blends of
 * neighbouring samples. That makes nonsense of a palette's indices, of samples that wrap when their
 * sign is read anew, and of a channel of one bit. Those are decoded at full resolution, and are
 * filtered only once they are colours or true values. A `reduce` of the first two kinds becomes a
 * resize onto the grid that the wavelet would have given. */
#include "decoder/resizing.h"

#include "decoder/wide.h"

typedef struct { /* whether a request reads any channel of each kind */
    bool needs_exactly, has_indices, has_one_bit;
} channel_kinds;

static channel_kinds kinds_read(const decode_request *request) {
    channel_kinds kinds = {0};
    for (uint32_t i = 0; i < request->channel_count; i++)
        for (channel_span in = request_inputs(request, i); in.first < in.end; in.first++) {
            const uint32_t component = request_channel(request, in.first).component;
            const image_channel *stored = &request->image->header.components[component];
            kinds.needs_exactly |= request_needs_exactly(request, component);
            kinds.has_indices |= stored->is_index;
            kinds.has_one_bit |= stored->bits == 1;
        }
    return kinds;
}

static bool check_reduction(const decode_request *request, diagnosis *why) {
    for (uint32_t i = 0; request->reduce && i < request->channel_count; i++) {
        const uint32_t component = request_output(request, i).component;
        const uint32_t levels = request->image->stream->coding.components[component].style->levels;
        if (request->reduce > levels)
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "cannot reduce %u times: component %u has %u wavelet levels",
                        request->reduce, component, levels);
    }
    return true;
}

static uint32_t in_proportion(uint32_t side, uint32_t numerator, uint32_t denominator) {
    const uint64_t rounded = ((uint64_t)side * numerator + denominator / 2) / denominator;
    return (uint32_t)min_u64(max_u64(rounded, 1), UINT32_MAX);
}

/* Whether every channel has samples, and the largest have at least so many across and down. */
static bool decodes_to_at_least(const decode_request *request, uint64_t width, uint64_t height) {
    bool is_wide = false, is_tall = false;
    for (uint32_t i = 0; i < request->channel_count; i++) {
        const rect area = request_output_area(request, i, request->region);
        if (rect_is_empty(area))
            return false;
        is_wide |= rect_width(area) >= width;
        is_tall |= rect_height(area) >= height;
    }
    return is_wide && is_tall;
}

static void choose_resolution(decode_request *request, uint64_t oversampling) {
    const codestream *stream = request->image->stream;
    uint32_t levels = MAX_LEVELS;
    for (uint32_t c = 0; c < stream->size.component_count; c++)
        levels = min_u32(levels, stream->coding.components[c].style->levels);
    request->reduce = levels;
    while (request->reduce && !decodes_to_at_least(request, oversampling * request->resize.width,
                                                   oversampling * request->resize.height))
        request->reduce--;
}

static bool check_samples(const decode_request *request, diagnosis *why) {
    return decodes_to_at_least(request, 1, 1) ||
           fail(why, GPUJ2K_E_ARGUMENT,
                "the region holds no samples of a channel at this resolution");
}

static bool check_steps(const decode_request *request, diagnosis *why) {
    for (uint32_t i = 0; i < request->channel_count; i++) {
        const resize_job job = resizing_job(request, i, (rect){0});
        if (job.filter != GPUJ2K_FILTER_NEAREST &&
            (job.x.step > LONGEST_RESIZE_STEP || job.y.step > LONGEST_RESIZE_STEP))
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "a side would shrink over %d times from the resolution decoded",
                        LONGEST_RESIZE_STEP);
    }
    return true;
}

static bool take_size(decode_request *request, const gpuj2k_view *view, channel_kinds kinds,
                      diagnosis *why) {
    const uint32_t width = view->resize_width, height = view->resize_height;
    const uint32_t full_width = rect_width(request->region),
                   full_height = rect_height(request->region);
    request->resize.width = width ? width : in_proportion(height, full_width, full_height);
    request->resize.height = height ? height : in_proportion(width, full_height, full_width);
    if (kinds.needs_exactly || (kinds.has_one_bit && !request->is_raw))
        request->reduce = 0;
    else if (!request->reduce && !kinds.has_indices && !kinds.has_one_bit &&
             view->filter != GPUJ2K_FILTER_NEAREST)
        choose_resolution(request, view->resize_flags & GPUJ2K_RESIZE_COARSELY ? 1 : 2);
    return check_reduction(request, why) && check_samples(request, why);
}

/* Scales and offsets with no size make a resize that takes each sample as it is. A palette's
 * colours are picked as well, so that a smaller map has only its own classes. */
static bool keep_grid(decode_request *request, channel_kinds kinds, diagnosis *why) {
    const uint32_t halvings = kinds.needs_exactly ? request->reduce : 0;
    if (halvings > MAX_LEVELS)
        return fail(why, GPUJ2K_E_ARGUMENT, "cannot reduce more than %d times", MAX_LEVELS);
    if (!halvings && !check_reduction(request, why))
        return false;
    const gpuj2k_pixels shape = request_shape(request);
    if (shape.needs_planes)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s channels of one size, or a resize",
                    halvings ? "reducing with a palette or another sign needs"
                             : "scales and offsets need");
    if (!check_samples(request, why))
        return false;
    request->reduce -= halvings;
    request->resize.width = shape.width;
    request->resize.height = shape.height;
    request->resize.keeps_grid = true;
    request->resize.halvings = halvings;
    if (!halvings || kinds.has_indices)
        request->resize.filter = GPUJ2K_FILTER_NEAREST;
    return true;
}

bool resizing_init(decode_request *request, const gpuj2k_view *view, diagnosis *why) {
    if (view->filter > GPUJ2K_FILTER_FAST_BICUBIC || view->resize_flags > GPUJ2K_RESIZE_COARSELY)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has an unknown filter or resize flag");
    if (!wide_check_view(request, view, why))
        return false;
    request->resize =
        (resize_request){.filter = view->filter, .scales = view->scales, .offsets = view->offsets};
    const channel_kinds kinds = kinds_read(request);
    if (view->resize_width || view->resize_height)
        return take_size(request, view, kinds, why) && check_steps(request, why);
    if (view->scales || view->offsets || (request->reduce && kinds.needs_exactly))
        return keep_grid(request, kinds, why) && check_steps(request, why);
    return check_reduction(request, why);
}

/* How far apart an output's decoded samples are on the reference grid. Sample n lies at n times
 * that, since low-pass coefficients sit on the even samples of the level above (T.800 B.5). */
static uint64_t spacing_of(const decode_request *request, uint32_t output, bool is_vertical) {
    const component_size *size =
        &request->image->stream->size.components[request_output(request, output).component];
    const uint64_t shared = is_vertical ? request->y_step : request->x_step;
    return (shared ? shared : is_vertical ? size->y_step : size->x_step) << request->reduce;
}

/* The output's pixels tile the region's, which reach half a unit to either side of their samples.
 */
static resize_axis axis_of(uint32_t start, uint32_t end, uint32_t outputs, uint64_t spacing) {
    const double step = (double)(end - start) / outputs;
    return (resize_axis){(start + (step - 1) / 2) / (double)spacing, step / (double)spacing};
}

/* Halving looks past the region's edges, as the wavelet does, so that a region is a crop. */
static rect filtered_area(const decode_request *request) {
    return request->resize.halvings ? request->image->stream->size.area : request->region;
}

resize_job resizing_job(const decode_request *request, uint32_t output, rect area) {
    const resize_request *resize = &request->resize;
    const rect region = request->region;
    const rect grid = rect_reduce(request_output_area(request, output, region), resize->halvings);
    const double step = (double)((uint64_t)1 << resize->halvings);
    resize_job job = {.source_area = request_output_area(request, output, filtered_area(request)),
                      .area = area,
                      .x = {grid.x0 * step, step},
                      .y = {grid.y0 * step, step},
                      .scale = resize->scales ? resize->scales[output] : 1,
                      .offset = resize->offsets ? resize->offsets[output] : 0,
                      .filter = request_output(request, output).is_index ? GPUJ2K_FILTER_NEAREST
                                                                         : resize->filter};
    if (!resize->keeps_grid) {
        job.x = axis_of(region.x0, region.x1, resize->width, spacing_of(request, output, false));
        job.y = axis_of(region.y0, region.y1, resize->height, spacing_of(request, output, true));
    }
    return job;
}

rect resizing_needs(const decode_request *request, rect area) {
    rect portion = {request->region.x0, UINT32_MAX, request->region.x1, 0};
    for (uint32_t i = 0; i < request->channel_count; i++) {
        const resize_job job = resizing_job(request, i, area);
        const rect needs = resize_needs(&job);
        const uint64_t across = spacing_of(request, i, false), down = spacing_of(request, i, true);
        portion = (rect){min_u32(portion.x0, (uint32_t)(needs.x0 * across)),
                         min_u32(portion.y0, (uint32_t)(needs.y0 * down)),
                         max_u32(portion.x1, (uint32_t)((needs.x1 - 1) * across + 1)),
                         max_u32(portion.y1, (uint32_t)((needs.y1 - 1) * down + 1))};
    }
    return portion;
}

uint64_t resizing_work(const decode_request *request) {
    const rect whole = {0, 0, request->resize.width, request->resize.height};
    const rect read = request->resize.halvings ? resizing_needs(request, whole) : request->region;
    uint64_t samples = 0;
    for (uint32_t i = 0; request_resizes(request) && i < request->channel_count; i++) {
        const rect area = request_output_area(request, i, read);
        const uint64_t rows = max_u32(rect_height(area), request->resize.height);
        samples = checked_add(samples, rows * rect_width(area));
    }
    return samples;
}
