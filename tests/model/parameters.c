#include "model/parameters.h"

#include <criterion/criterion.h>
#include <math.h>

Test(parameters, step_sizes_are_those_of_equation_e3) {
    for (uint32_t bits = 1; bits <= MAX_SAMPLE_BITS; bits++)
        for (uint32_t orientation = BAND_LL; orientation <= BAND_HH; orientation++)
            for (uint32_t step = 0; step <= UINT16_MAX; step++) {
                const int32_t range = (int32_t)(bits + band_gain_bits(orientation));
                const float expected =
                    ldexpf(1 + (float)(step % 2048) / 2048, range - (int32_t)(step / 2048));
                if (step_size((uint16_t)step, bits, orientation) != expected)
                    cr_assert_fail("step %u of %u bits differs", step, bits);
            }
}
