#include "encoder/rate/gains.h"

#include <criterion/criterion.h>
#include <math.h>

#include "gpuj2k/dwt.h"

Test(gains, the_53_has_its_known_energies) {
    wavelet_gains gains;
    wavelet_gains_init(&gains, true, 2);
    cr_assert(gains.low[1] == 1.5 && gains.high[1] == 0.71875);
    cr_assert(gains.low[2] == 2.75 && gains.high[2] == 0.921875);
}

Test(gains, the_97_has_the_energies_of_its_impulses) {
    enum { LENGTH = 512, LEVELS = 4 };
    wavelet_gains gains;
    wavelet_gains_init(&gains, false, LEVELS);
    const gpuj2k_dwt_options on_host = {.struct_size = sizeof on_host, .flags = GPUJ2K_DWT_HOST};
    for (uint32_t level = 1; level <= LEVELS; level++)
        for (uint32_t is_high = 0; is_high < 2; is_high++) {
            float bands[LENGTH] = {0}, samples[LENGTH];
            bands[(LENGTH >> level) * (2 * is_high + 1) / 2] = 1;
            cr_assert_eq(gpuj2k_rdwt97(bands, samples, LENGTH, 1, level, &on_host), GPUJ2K_OK);
            double energy = 0;
            for (size_t i = 0; i < LENGTH; i++)
                energy += (double)samples[i] * samples[i];
            cr_assert_float_eq((is_high ? gains.high : gains.low)[level], energy, energy * 1e-5);
        }
}

Test(gains, powers_of_two_agree_with_libm) {
    for (int32_t hundredths = -4000; hundredths < 4000; hundredths += 37)
        cr_assert_float_eq(power_of_two(hundredths / 100.0) / exp2(hundredths / 100.0), 1, 1e-14);
}
