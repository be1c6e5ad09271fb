/* What each quality layer aims at. */
#include <math.h>

#include "encoder/recipe.h"
#include "quant/gains.h"

enum { HIGHEST_PSNR = 300 };

static bool read_caps(layer_goal *layers, uint32_t count, const gpuj2k_coding *coding,
                      diagnosis *why) {
    const uint64_t whole = coding->target_bytes ? coding->target_bytes : NO_CAP;
    const bool halves = coding->target_bytes && !coding->layer_bytes && !coding->layer_psnr;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t own = coding->layer_bytes ? coding->layer_bytes[i] : 0;
        if (coding->layer_bytes && (own ? i && own < coding->layer_bytes[i - 1] : i + 1 < count))
            return fail(why, GPUJ2K_E_ARGUMENT, "the layers' sizes must not fall");
        layers[i].cap = halves ? whole >> min_u32(count - 1 - i, 63)
                        : own  ? min_u64(own, whole)
                               : whole;
    }
    return true;
}

/* Rounding to whole samples adds a twelfth to a large squared error, and removes a small one. The
 * second line is a fit to the rounding of a normal distribution. */
static double before_rounding(double error) { return fmax(error - 1.0 / 12, 0.036 + 0.56 * error); }

static bool read_errors(layer_goal *layers, uint32_t count, const double *psnr, const recipe *plan,
                        diagnosis *why) {
    const double peak = (double)((1U << deepest_component(&plan->file.size)) - 1);
    const double octaves_per_decibel = 0.33219280948873624;
    for (uint32_t i = 0; psnr && i < count; i++) {
        if (psnr[i] == 0 && i + 1 == count)
            break;
        if (!(psnr[i] > 0 && psnr[i] <= HIGHEST_PSNR) || (i && psnr[i] < psnr[i - 1]))
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "the layers' PSNRs must lie between 0 and %d dB, and must not fall",
                        HIGHEST_PSNR);
        const double mean = peak * peak * power_of_two(-psnr[i] * octaves_per_decibel);
        layers[i].error = (double)plan->samples * before_rounding(mean);
    }
    return true;
}

bool recipe_read_goals(recipe *plan, const gpuj2k_coding *coding, arena *memory, diagnosis *why) {
    const uint32_t count = plan->file.coding.layers = max_u32(coding->layers, 1);
    if (count > MAX_LAYERS)
        return fail(why, GPUJ2K_E_ARGUMENT, "there are at most %d layers", MAX_LAYERS);
    if (count > 1 && plan->is_ht)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "HTJ2K is written with one quality layer");
    if (coding->layer_bytes && coding->layer_psnr)
        return fail(why, GPUJ2K_E_ARGUMENT, "layers take sizes or PSNRs, not both");
    layer_goal *layers = arena_take_zeroed(memory, count, sizeof *layers, why);
    if (!layers || !read_caps(layers, count, coding, why) ||
        !read_errors(layers, count, coding->layer_psnr, plan, why))
        return false;
    const bool has_targets =
        layers[0].cap != NO_CAP || layers[0].error > 0 || coding->component_bytes;
    plan->goal = (rate_goal){layers, coding->component_bytes ? coding->component_bytes : NO_CAP,
                             has_targets, has_targets || count > 1};
    return true;
}
