/* Where GPUJ2K_AUTO sends a job, on a machine like the one that its figures come from. */
#include <criterion/criterion.h>

#include "scheduler/forecast.h"

static forecast large_machine(void) {
    forecast model;
    forecast_init(&model, 16);
    model.multiprocessors = 132;
    return model;
}

static uint64_t slice_cost(void) { return job_cost(512 * 512, 170000, false); }

static bool slice_goes_to_cpu(const forecast *model) {
    return forecast_favours_cpu(model, SMALL, false, slice_cost(), slice_cost());
}

static forecast_entry start_slices(forecast *model, gpuj2k_backend backend, uint64_t count) {
    forecast_entry entry = {backend, SMALL, .work = {.cost = count * slice_cost()}};
    forecast_start(model, &entry);
    return entry;
}

Test(forecast, the_cpu_takes_small_jobs_until_it_is_full) {
    forecast model = large_machine();
    const uint64_t frame = job_cost(3840 * 2160 * 3, 10000000, false);
    cr_assert(slice_goes_to_cpu(&model) &&
              !forecast_favours_cpu(&model, LARGE, false, frame, frame));
    const forecast_entry entry = start_slices(&model, GPUJ2K_CPU, 4);
    cr_assert(!slice_goes_to_cpu(&model));
    forecast_end(&model, &entry, false);
    cr_assert(slice_goes_to_cpu(&model));
}

Test(forecast, the_cores_are_left_to_feed_a_busy_gpu) {
    forecast model = large_machine();
    start_slices(&model, GPUJ2K_CUDA, 100);
    cr_assert(!slice_goes_to_cpu(&model));
}

Test(forecast, a_slow_back_end_loses_its_jobs_and_later_gets_another_chance) {
    forecast model = large_machine();
    uint32_t chunks = 0;
    for (; slice_goes_to_cpu(&model) && chunks < 100; chunks++) {
        forecast_entry entry = start_slices(&model, GPUJ2K_CPU, 1);
        entry.start -= 50 * MILLISECOND;
        forecast_end(&model, &entry, true);
    }
    cr_assert(chunks > 1 && chunks < 20, "%u", chunks);
    for (chunks = 0; !slice_goes_to_cpu(&model) && chunks < 1000; chunks++) {
        forecast_entry entry = start_slices(&model, GPUJ2K_CUDA, 1);
        entry.start -= (uint64_t)entry.expected_time;
        forecast_end(&model, &entry, true);
    }
    cr_assert_lt(chunks, 1000);
}
