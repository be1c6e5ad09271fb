#include "dwt/launch.cuh"

constexpr uint32_t WARPS_PER_MULTIPROCESSOR = 64, MIN_PATCH_ROWS = 4, MAX_PATCH_ROWS = 128;
/* Other queues are not always at work, so a launch still spreads over this share of the device. */
constexpr uint32_t MOST_WAYS_TO_SHARE = 4;

static pixel_channel plane_as_channel(const level_job &job) {
    const int64_t size = element_size(job.element);
    const auto type = static_cast<uint8_t>(size == 2 ? GPUJ2K_S16 : GPUJ2K_S32);
    return {static_cast<uint8_t *>(job.component[0].plane),
            size,
            size * rect_width(job.samples),
            type,
            0,
            0};
}

static sample_layout layout_of(const level_job &job) {
    if (!job.has_port)
        return LAYOUT_PLANE;
    const pixel_channel &channel = job.port.channels[0];
    if (!port_is_packed(&job.port, job.components))
        return LAYOUT_ANY;
    if (channel.type == GPUJ2K_U8 && channel.bits == 8 && !channel.is_signed)
        return LAYOUT_PACKED_8;
    return bytes_of_sample(channel.type) == 2 ? LAYOUT_PACKED_16 : LAYOUT_ANY;
}

static bool is_narrow(const level_job &job, uint32_t band) {
    return element_of_band(&job, band) == ELEMENT_INT16;
}

/* The conditions of dwt/access_aligned.cuh. */
static bool is_aligned(const level_job &job, bool is_inverse) {
    const uint32_t columns = 16 / element_size(job.element);
    const rect read = rect_read(&job, is_inverse);
    if (job.samples.x0 != job.bands.x0 || job.samples.x1 != job.bands.x1 || read.x0 % 2 ||
        rect_width(read) % columns || rect_height(read) < MIN_ALIGNED_HEIGHT ||
        rect_height(read) > MAX_ALIGNED_HEIGHT || rect_area(read) > uint64_t{UINT32_MAX} * columns)
        return false;
    uintptr_t misalignment = 0;
    for (uint32_t c = 0; c < job.components; c++)
        for (uint32_t band = BAND_LL; band <= BAND_HH; band++)
            misalignment |= reinterpret_cast<uintptr_t>(job.component[c].band[band]) %
                            (is_narrow(job, band) ? columns : 8);
    const pixel_channel samples = job.has_port ? job.port.channels[0] : plane_as_channel(job);
    const uintptr_t row_addresses =
        reinterpret_cast<uintptr_t>(samples.data) | static_cast<uintptr_t>(samples.y_stride);
    return !misalignment &&
           row_addresses % (uintptr_t{columns} * bytes_of_sample(samples.type)) == 0;
}

static uint32_t find_variant(sample_layout layout, uint32_t components, uint32_t element,
                             bool has_narrow_details) {
    uint32_t index = 0;
    for (; index < KERNEL_VARIANTS; index++) {
        const kernel_variant &variant = kernel_variant_at(index);
        if (variant.layout == layout && variant.components == components &&
            variant.element == element && variant.has_narrow_details == has_narrow_details)
            break;
    }
    return index;
}

uint32_t choose_variant(const level_job &job, bool is_inverse) {
    const sample_layout layout = is_aligned(job, is_inverse) ? layout_of(job) : LAYOUT_ANY;
    const uint32_t index =
        find_variant(layout, job.components, job.element, job.has_narrow_details);
    if (index < KERNEL_VARIANTS)
        return index;
    return find_variant(LAYOUT_ANY, job.components,
                        job.element == ELEMENT_FLOAT ? ELEMENT_FLOAT : ELEMENT_INT32, false);
}

/* Plain elements take so little arithmetic that memory decides. */
static bool is_bound_by_memory(const kernel_variant &variant) {
    return variant.layout == LAYOUT_PLANE && !variant.has_narrow_details;
}

static uint32_t halo_lanes(const kernel_variant &variant) {
    const bool spares_a_lane = variant.layout != LAYOUT_ANY && variant.element == ELEMENT_FLOAT &&
                               !is_bound_by_memory(variant);
    return HALO_LANES - spares_a_lane;
}

uint32_t patches_across(const level_job &job, bool is_inverse, const kernel_variant &variant) {
    const level_axis x = horizontal_axis(&job, is_inverse);
    if (variant.layout != LAYOUT_ANY && x.written_length <= WARP_SIZE * variant.columns)
        return 1;
    return parts_along(&x, (WARP_SIZE - 2 * halo_lanes(variant)) * variant.columns);
}

patch_job make_patch_job(const level_job &job, bool is_inverse, const kernel_variant &variant) {
    const level_axis x = horizontal_axis(&job, is_inverse), y = vertical_axis(&job, is_inverse);
    patch_job made = {};
    made.shape = {
        x, y, job.port.fault, patches_across(job, is_inverse, variant), halo_lanes(variant), 0};
    for (uint32_t parity = 0; parity < 2; parity++)
        made.shape.x.band_length[parity] = x.band_length[band_present(&x, parity)];
    for (uint32_t band = BAND_LL; band <= BAND_HH; band++) {
        const uint32_t present = band_present(&x, band % 2) + 2 * band_present(&y, band / 2);
        made.shape.narrow_bands |= uint32_t{is_narrow(job, present)} << band;
        for (uint32_t c = 0; c < job.components; c++) {
            made.component[c].band[band] = job.component[c].band[present];
            made.component[c].unit[band] = unit_of_band(&job, c, present);
        }
    }
    for (uint32_t c = 0; c < job.components; c++)
        made.component[c].samples = job.has_port ? job.port.channels[c] : plane_as_channel(job);
    return made;
}

/* A patch lifts some rows that it does not write, so it is as tall as it can be while there are
 * enough to fill the launch's share of the device. But where memory decides, it is faster when the
 * warps in flight keep to a few neighbouring rows. That pays as long as a warp finds its job at
 * once, and no other queue's kernels could use the arithmetic. */
uint32_t choose_patch_rows(uint64_t total_rows, uint32_t jobs, device_share share,
                           const kernel_variant &variant) {
    const uint32_t ways = min_u32(share.company, MOST_WAYS_TO_SHARE);
    const uint64_t warps = max_u64(
        uint64_t{share.multiprocessors} * WARPS_PER_MULTIPROCESSOR / variant.components / ways, 1);
    const uint32_t short_rows = variant.element == ELEMENT_INT32 ? 4 : 8;
    const uint32_t most =
        is_bound_by_memory(variant) && jobs <= WARP_SIZE && ways == 1 ? short_rows : MAX_PATCH_ROWS;
    return static_cast<uint32_t>(
        min_u64(max_u64(round_up(total_rows / warps + 1, 2), MIN_PATCH_ROWS), most));
}

cudaError_t launch_patches(const launch_order &order, const kernel_variant &variant,
                           bool is_inverse, const patch_launch &launch) {
    return launch_kernel(order, is_inverse ? variant.synthesise : variant.analyse,
                         blocks_for(launch.list.patches), THREADS_PER_BLOCK, 0, launch.list,
                         launch.only);
}
