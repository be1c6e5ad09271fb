/* The public summed-area table. */
#include "metrics/integral.h"

#include <inttypes.h>

#include "base/sized.h"
#include "device/cuda.h"
#include "gpuj2k/metrics.h"
#include "metrics/channels.h"
#include "scheduler/codec.h"

/* Large blocks leave less to scan between the phases, and small ones fill the device sooner.
 * bench/integral sweeps the shapes. */
block_grid make_block_grid(uint32_t width, uint32_t height, uint32_t block_width,
                           uint32_t block_height) {
    const uint64_t samples = (uint64_t)width * height;
    if (!block_width)
        block_width = samples > 1 << 24 ? WIDEST_BLOCK : samples > 1 << 20 ? 128 : NARROWEST_BLOCK;
    if (!block_height)
        block_height = samples > 1 << 24   ? 128
                       : samples > 1 << 22 ? 64
                       : samples > 1 << 18 ? 16
                                           : 8;
    return (block_grid){width,
                        height,
                        block_width,
                        block_height,
                        ceil_divide(width, block_width),
                        ceil_divide(height, block_height)};
}

static bool read_options(gpuj2k_integral_options *options, const gpuj2k_integral_options *theirs,
                         diagnosis *why) {
    if (!sized_read(options, sizeof *options, theirs, "gpuj2k_integral_options", why))
        return false;
    const uint32_t width = options->block_width;
    if (options->reserved)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the options set a field of a later release");
    if (width % NARROWEST_BLOCK || (width & (width - 1)) || width > WIDEST_BLOCK ||
        options->block_height > TALLEST_BLOCK)
        return fail(why, GPUJ2K_E_ARGUMENT, "blocks are 64, 128 or 256 wide and at most %d tall",
                    TALLEST_BLOCK);
    return true;
}

static bool make_grid(block_grid *grid, uint32_t width, uint32_t height,
                      const gpuj2k_integral_options *options, diagnosis *why) {
    *grid = make_block_grid(width, height, options->block_width, options->block_height);
    const uint64_t blocks = (uint64_t)grid->across * grid->down;
    return (blocks && blocks <= INT32_MAX && max_u32(width, height) <= 1 << 30) ||
           fail(why, GPUJ2K_E_ARGUMENT, "%ux%u is not a possible size", width, height);
}

uint64_t gpuj2k_integral_scratch_size(uint32_t width, uint32_t height,
                                      const gpuj2k_integral_options *options) {
    diagnosis why = {0};
    gpuj2k_integral_options ours;
    block_grid grid;
    return read_options(&ours, options, &why) && make_grid(&grid, width, height, &ours, &why)
               ? scratch_words(&grid) * sizeof(uint64_t)
               : 0;
}

static bool make_job(integral_job *job, const channel_set *image,
                     const gpuj2k_integral_options *options, diagnosis *why) {
    const rect area = image->buffers->area;
    job->channel = image->buffers->channel;
    job->scratch = options->scratch;
    if (image->count != 1)
        return fail(why, GPUJ2K_E_ARGUMENT, "the image has %u channels, not one", image->count);
    if (!job->table || ((uintptr_t)job->table | (uintptr_t)job->scratch) % sizeof(uint64_t))
        return fail(why, GPUJ2K_E_ARGUMENT, "the table is NULL, or it or scratch is misaligned");
    if (!make_grid(&job->grid, area.x1, area.y1, options, why))
        return false;
    const uint64_t needed = scratch_words(&job->grid) * sizeof(uint64_t);
    return !job->scratch || options->scratch_size >= needed ||
           fail(why, GPUJ2K_E_ARGUMENT, "scratch has %" PRIu64 " bytes and needs %" PRIu64,
                options->scratch_size, needed);
}

#ifndef GPUJ2K_HAS_KERNELS
void integral_on_device(const integral_job *job, void *stream, diagnosis *why) {
    (void)job, (void)stream;
    cuda_device_count(why);
}
#endif

gpuj2k_status gpuj2k_integral(const gpuj2k_pixels *image, int64_t *table,
                              const gpuj2k_integral_options *options, gpuj2k_report *report) {
    diagnosis why = {0};
    arena memory = {.supplier = &heap_supplier};
    gpuj2k_integral_options ours;
    channel_set channels = {0};
    integral_job job = {.table = (uint64_t *)table};
    if (read_options(&ours, options, &why) &&
        channels_read(&channels, image, "the image", &memory, &why) &&
        make_job(&job, &channels, &ours, &why)) {
        if (channels.is_on_device)
            integral_on_device(&job, ours.stream, &why);
        else
            integral_on_host(&job, codec_pool(ours.codec));
    }
    arena_release(&memory);
    return diagnosis_report(&why, channels.is_on_device ? GPUJ2K_CUDA : GPUJ2K_CPU, 0, report);
}
