/* Gives nvJPEG2000 its best case: threads, images in flight and sample layout. */
#include <math.h>

#include "bench/nvjpeg.h"

static const nvjpeg_setting SETTINGS[] = {{4, 8},    {16, 32},  {8, 32},    {16, 64},  {8, 128},
                                          {16, 128}, {16, 512}, {16, 1024}, {16, 2048}};
static const nvjpeg_setting ONE_AT_A_TIME = {1, 1};
static const double WORTHWHILE_GAIN = 1.03;

/* It has no size target, so this finds the PSNR target at which it just fills gpuj2k's cap. */
static double psnr_for_cap(nvjpeg_pass pass) {
    double low = 25, high = 55;
    pass.setting = ONE_AT_A_TIME;
    while (high - low > 0.03) {
        pass.psnr_target = (low + high) / 2;
        run_nvjpeg(&pass, 1);
        *(*bed_size(pass.images, 0) > pass.images->work->coding.target_bytes ? &high : &low) =
            pass.psnr_target;
    }
    return low;
}

static double rate_of(nvjpeg_pass *pass, size_t count, uint32_t passes) {
    return 1 / seconds_each(pass->images->work->run, run_nvjpeg, pass, count, passes);
}

/* Goes to an eighth of gpuj2k's depth, and on for as long as that pays. Leaves the best setting in
 * the pass. */
static double search_settings(nvjpeg_pass *pass) {
    const size_t limit = pass->images->where.outputs;
    nvjpeg_setting best = ONE_AT_A_TIME;
    double best_rate = 0, shallower_rate = 0;
    uint32_t warm = 0;
    for (const nvjpeg_setting *next = SETTINGS;
         next < SETTINGS + LENGTH_OF(SETTINGS) && next->in_flight <= limit; next++) {
        pass->setting = *next;
        if (next->in_flight > warm) {
            if (8 * (size_t)warm >= limit && best_rate < shallower_rate * WORTHWHILE_GAIN)
                break;
            shallower_rate = best_rate;
            warm = next->in_flight;
            run_nvjpeg(pass, warm);
        }
        const double rate = rate_of(pass, 2 * (size_t)warm < limit ? 2 * (size_t)warm : limit, 1);
        if (rate > best_rate)
            best_rate = rate, best = pass->setting;
    }
    pass->setting = best;
    return best_rate;
}

static void lay_out(bed *images, bool is_planar) {
    placement where = images->where;
    where.is_planar = is_planar;
    bed_free(images);
    *images = bed_lay(images->work, where);
}

static double single_seconds(nvjpeg_pass pass) {
    pass.setting = ONE_AT_A_TIME;
    run_nvjpeg(&pass, 1);
    return seconds_each(pass.images->work->run, run_nvjpeg, &pass, 1, 3);
}

static void time_batches(nvjpeg_pass *pass, bed *images, nvjpeg_result *result) {
    const size_t outputs = images->where.outputs;
    double rate = search_settings(pass);
    if (images->work->frames->components > 1) {
        lay_out(images, false);
        run_nvjpeg(pass, pass->setting.in_flight);
        const double interleaved_rate = rate_of(pass, outputs, 1);
        if (interleaved_rate < rate)
            lay_out(images, true);
        rate = fmax(rate, interleaved_rate);
    }
    /* A long pass is its own average. The peer keeps a better figure from the search. */
    const bool is_long = (double)outputs / rate > 4 * images->work->run->seconds;
    bed_clear_outputs(images);
    result->images_per_second = fmax(rate, rate_of(pass, outputs, is_long ? 1 : 3));
    result->notes =
        phrase_of("%u in flight on %u threads, %s, %s", pass->setting.in_flight,
                  pass->setting.threads, images->where.is_planar ? "planar" : "interleaved",
                  bed_check(images, outputs, false).chars);
}

nvjpeg_result nvjpeg_at_its_best(const workload *work, bool wants_rate, bool wants_single) {
    bed images = bed_lay(work, (placement){DEVICE, PINNED, 2 * work->count, .is_planar = true});
    nvjpeg_pass pass = {.peer = nvjpeg_create(work), .images = &images};
    nvjpeg_result result = {0};
    if (work->row->is_encoding && work->row->is_lossy)
        pass.psnr_target = psnr_for_cap(pass);
    if (wants_rate)
        time_batches(&pass, &images, &result);
    if (wants_single)
        result.single_seconds = single_seconds(pass);
    nvjpeg_destroy(pass.peer);
    bed_free(&images);
    return result;
}
