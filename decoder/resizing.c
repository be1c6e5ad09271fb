/* The wavelet's lower resolutions are a cheap start for a smaller picture, but they are blends of
 * neighbouring samples. That makes nonsense of a palette's indices, of samples that wrap when their
 * sign is read anew, and of a channel of one bit. Those are decoded at full resolution, and are
 * filtered only once they are colours or true values. A `reduce` of the first two kinds becomes a
 * resize onto the grid that the wavelet would have given. */
#include "decoder/resizing.h"

typedef struct { /* whether a request reads any channel of each kind */
    bool needs_exactly, has_indices, has_one_bit;
} channel_kinds;

static channel_kinds kinds_read(const request *wish) {
    channel_kinds kinds = {0};
    for (uint32_t i = 0; i < wish->channel_count; i++)
        for (channel_span in = request_inputs(wish, i); in.first < in.end; in.first++) {
            const uint32_t component = request_channel(wish, in.first).component;
            const image_channel *stored = &wish->image->header.components[component];
            kinds.needs_exactly |= request_needs_exactly(wish, component);
            kinds.has_indices |= stored->is_index;
            kinds.has_one_bit |= stored->bits == 1;
        }
    return kinds;
}

static bool check_reduction(const request *wish, diagnosis *why) {
    for (uint32_t i = 0; wish->reduce && i < wish->channel_count; i++) {
        const uint32_t component = request_output(wish, i).component;
        const uint32_t levels = wish->image->stream->coding.components[component].style->levels;
        if (wish->reduce > levels)
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "cannot reduce %u times: component %u has %u wavelet levels", wish->reduce,
                        component, levels);
    }
    return true;
}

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

static bool check_samples(const request *wish, diagnosis *why) {
    return decodes_to_at_least(wish, 1, 1) ||
           fail(why, GPUJ2K_E_ARGUMENT,
                "the region holds no samples of a channel at this resolution");
}

static bool check_steps(const request *wish, diagnosis *why) {
    for (uint32_t i = 0; i < wish->channel_count; i++) {
        const resize_job job = resizing_job(wish, i, (rect){0});
        if (job.filter != GPUJ2K_FILTER_NEAREST &&
            (job.x.step > LONGEST_RESIZE_STEP || job.y.step > LONGEST_RESIZE_STEP))
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "a side would shrink over %d times from the resolution decoded",
                        LONGEST_RESIZE_STEP);
    }
    return true;
}

static bool take_size(request *wish, const gpuj2k_view *view, channel_kinds kinds, diagnosis *why) {
    const uint32_t width = view->resize_width, height = view->resize_height;
    const uint32_t full_width = rect_width(wish->region), full_height = rect_height(wish->region);
    wish->resize.width = width ? width : in_proportion(height, full_width, full_height);
    wish->resize.height = height ? height : in_proportion(width, full_height, full_width);
    if (kinds.needs_exactly || (kinds.has_one_bit && !wish->is_raw))
        wish->reduce = 0;
    else if (!wish->reduce && !kinds.has_indices && !kinds.has_one_bit &&
             view->filter != GPUJ2K_FILTER_NEAREST)
        choose_resolution(wish, view->resize_flags & GPUJ2K_RESIZE_COARSELY ? 1 : 2);
    return check_reduction(wish, why) && check_samples(wish, why);
}

/* Scales and offsets with no size make a resize that takes each sample as it is. A palette's
 * colours are picked as well, so that a smaller map has only its own classes. */
static bool keep_grid(request *wish, channel_kinds kinds, diagnosis *why) {
    const uint32_t halvings = kinds.needs_exactly ? wish->reduce : 0;
    if (halvings > MAX_LEVELS)
        return fail(why, GPUJ2K_E_ARGUMENT, "cannot reduce more than %d times", MAX_LEVELS);
    if (!halvings && !check_reduction(wish, why))
        return false;
    const gpuj2k_pixels shape = request_shape(wish);
    if (shape.needs_planes)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s channels of one size, or a resize",
                    halvings ? "reducing with a palette or another sign needs"
                             : "scales and offsets need");
    if (!check_samples(wish, why))
        return false;
    wish->reduce -= halvings;
    wish->resize.width = shape.width;
    wish->resize.height = shape.height;
    wish->resize.keeps_grid = true;
    wish->resize.halvings = halvings;
    if (!halvings || kinds.has_indices)
        wish->resize.filter = GPUJ2K_FILTER_NEAREST;
    return true;
}

bool resizing_init(request *wish, const gpuj2k_view *view, diagnosis *why) {
    if (view->filter > GPUJ2K_FILTER_FAST_BICUBIC || view->resize_flags > GPUJ2K_RESIZE_COARSELY)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has an unknown filter or resize flag");
    wish->resize =
        (resize_wish){.filter = view->filter, .scales = view->scales, .offsets = view->offsets};
    const channel_kinds kinds = kinds_read(wish);
    if (view->resize_width || view->resize_height)
        return take_size(wish, view, kinds, why) && check_steps(wish, why);
    if (view->scales || view->offsets || (wish->reduce && kinds.needs_exactly))
        return keep_grid(wish, kinds, why) && check_steps(wish, why);
    return check_reduction(wish, why);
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

/* Halving looks past the region's edges, as the wavelet does, so that a region is a crop. */
static rect filtered_area(const request *wish) {
    return wish->resize.halvings ? wish->image->stream->size.area : wish->region;
}

resize_job resizing_job(const request *wish, uint32_t output, rect area) {
    const resize_wish *resize = &wish->resize;
    const rect region = wish->region;
    const rect grid = rect_reduce(request_output_area(wish, output, region), resize->halvings);
    const double step = (double)((uint64_t)1 << resize->halvings);
    resize_job job = {.source_area = request_output_area(wish, output, filtered_area(wish)),
                      .area = area,
                      .x = {grid.x0 * step, step},
                      .y = {grid.y0 * step, step},
                      .scale = resize->scales ? resize->scales[output] : 1,
                      .offset = resize->offsets ? resize->offsets[output] : 0,
                      .filter = request_output(wish, output).is_index ? GPUJ2K_FILTER_NEAREST
                                                                      : resize->filter};
    if (!resize->keeps_grid) {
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
        const uint64_t across = spacing_of(wish, i, false), down = spacing_of(wish, i, true);
        part = (rect){min_u32(part.x0, (uint32_t)(needs.x0 * across)),
                      min_u32(part.y0, (uint32_t)(needs.y0 * down)),
                      max_u32(part.x1, (uint32_t)((needs.x1 - 1) * across + 1)),
                      max_u32(part.y1, (uint32_t)((needs.y1 - 1) * down + 1))};
    }
    return part;
}

uint64_t resizing_work(const request *wish) {
    const rect whole = {0, 0, wish->resize.width, wish->resize.height};
    const rect read = wish->resize.halvings ? resizing_needs(wish, whole) : wish->region;
    uint64_t samples = 0;
    for (uint32_t i = 0; request_resizes(wish) && i < wish->channel_count; i++) {
        const rect area = request_output_area(wish, i, read);
        const uint64_t rows = max_u32(rect_height(area), wish->resize.height);
        samples = checked_add(samples, rows * rect_width(area));
    }
    return samples;
}
