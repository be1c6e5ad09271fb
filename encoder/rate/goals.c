/* Turns the caller's sizes and PSNRs into a cap and a squared error for each layer. */
#include "encoder/rate/goals.h"

#include "encoder/rate/gains.h"

enum { HIGHEST_PSNR = 300 };

static bool read_caps(layer_goal *layers, uint32_t count, const gpuj2k_coding *coding,
                      diagnosis *why) {
    const uint64_t whole = coding->target_bytes ? coding->target_bytes : NO_CAP;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t own = coding->layer_bytes ? coding->layer_bytes[i] : 0;
        if (coding->layer_bytes && (own ? i && own < coding->layer_bytes[i - 1] : i + 1 < count))
            return fail(why, GPUJ2K_E_ARGUMENT, "the layers' sizes must not fall");
        layers[i].cap = own ? min_u64(own, whole) : whole;
    }
    return true;
}

static bool read_errors(layer_goal *layers, uint32_t count, const double *psnr,
                        const encode_parameters *parameters, diagnosis *why) {
    const double peak = (double)((1U << parameters->deepest_lossy_bits) - 1);
    const double octaves_per_decibel = 0.33219280948873624;
    for (uint32_t i = 0; psnr && i < count; i++) {
        if (psnr[i] == 0 && i + 1 == count)
            break;
        if (!(psnr[i] > 0 && psnr[i] <= HIGHEST_PSNR) || (i && psnr[i] < psnr[i - 1]))
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "the layers' PSNRs must lie between 0 and %d dB, and must not fall",
                        HIGHEST_PSNR);
        const double mean = peak * peak * power_of_two(-psnr[i] * octaves_per_decibel);
        layers[i].error = (double)parameters->lossy_samples * mean;
    }
    return true;
}

/* What else would decide which errors are left. */
static const char *rival_of_max_error(const gpuj2k_coding *coding) {
    if (coding->profile)
        return "a profile";
    if (coding->target_bytes || coding->component_bytes || coding->layer_bytes)
        return "a size cap";
    if (coding->layer_psnr)
        return "a PSNR";
    if (coding->quality)
        return "a quality";
    if (coding->layer_planes)
        return "layers of fixed bit-planes";
    if (coding->flags & GPUJ2K_FIXED_STEPS)
        return "fixed steps";
    return coding->tune == GPUJ2K_TUNE_VISUAL ? "visual tuning" : NULL;
}

bool goals_read(encode_parameters *parameters, const gpuj2k_coding *coding, arena *memory,
                diagnosis *why) {
    const uint32_t count = parameters->file.coding.layers = max_u32(coding->layers, 1);
    if (count > MAX_LAYERS)
        return fail(why, GPUJ2K_E_ARGUMENT, "there are at most %d layers", MAX_LAYERS);
    if (coding->max_error && rival_of_max_error(coding))
        return fail(why, GPUJ2K_E_ARGUMENT, "a largest error cannot be combined with %s",
                    rival_of_max_error(coding));
    if (coding->layer_bytes && coding->layer_psnr)
        return fail(why, GPUJ2K_E_ARGUMENT, "layers take sizes or PSNRs, not both");
    layer_goal *layers = arena_take_zeroed(memory, count, sizeof *layers, why);
    if (!layers || !read_caps(layers, count, coding, why) ||
        !read_errors(layers, count, coding->layer_psnr, parameters, why))
        return false;
    const bool has_targets =
        layers[0].cap != NO_CAP || layers[0].error > 0 || coding->component_bytes;
    parameters->goal =
        (rate_goal){.layers = layers,
                    .component_cap = coding->component_bytes ? coding->component_bytes : NO_CAP,
                    .has_targets = has_targets,
                    .needs_slopes = has_targets || count > 1,
                    .has_layer_targets = coding->layer_bytes || coding->layer_psnr};
    return true;
}
