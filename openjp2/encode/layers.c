#include "openjp2/encode/layers.h"

#include <stdlib.h>

enum { HIGHEST_PSNR = 300 }; /* of the library, and beyond what any coding can lose */

/* Stands for no cap in a layer that is not the last. */
static const uint64_t endless_bytes = (uint64_t)1 << 60;

/* A ratio counts every component as if it were like the first. */
static void read_ratios(encode_plan *plan, const float *ratios, const messages *say) {
    layer_goals *goals = &plan->goals;
    const gpuj2k_plane *first = plan->planes;
    const double bytes = (double)rect_count(plan->tiling.area) * plan->component_count *
                         plan->channels->bits / (8.0 * first->x_subsampling * first->y_subsampling);
    for (uint32_t i = 0; i < plan->coding.layers; i++) {
        goals->bytes[i] = ratios[i] > 1 ? LARGER(bytes / ratios[i], 1) : 0;
        if (i && goals->bytes[i] &&
            (!goals->bytes[i - 1] || goals->bytes[i] < goals->bytes[i - 1])) {
            warn(say, "layer %u adds nothing, as the layers' ratios must fall", i + 1);
            goals->bytes[i] = goals->bytes[i - 1];
        }
    }
    goals->has_bytes = goals->bytes[0] || plan->coding.layers > 1;
}

static void read_psnrs(encode_plan *plan, const float *psnrs, const messages *say) {
    layer_goals *goals = &plan->goals;
    const uint32_t count = plan->coding.layers;
    for (uint32_t i = 0; i < count; i++) {
        const double everything = i + 1 < count ? HIGHEST_PSNR : 0;
        goals->psnr[i] = psnrs[i] > 0 && psnrs[i] < HIGHEST_PSNR ? psnrs[i] : everything;
        if (i && goals->psnr[i] && goals->psnr[i] < goals->psnr[i - 1]) {
            warn(say, "layer %u adds nothing, as the layers' PSNRs must rise", i + 1);
            goals->psnr[i] = goals->psnr[i - 1];
        }
    }
    goals->has_psnr = goals->psnr[0] > 0;
}

/* The matrix has three bands for each resolution of each layer. An entry says how many bit-planes
 * from the top of the samples' depth are sent, in sixteenths of that depth. */
static bool read_matrix(encode_plan *plan, const int *matrix, const messages *say) {
    const size_t resolutions = plan->coding.resolutions, bands = 3 * resolutions - 2;
    if (!matrix || plan->goals.file_bytes || plan->goals.component_bytes)
        return fail(say, "fixed layers need cp_matrice, and take no maximum size");
    uint8_t *next = plan->goals.planes =
        malloc(plan->coding.layers * bands * plan->component_count);
    if (!next)
        return fail_memory(say);
    for (uint32_t layer = 0; layer < plan->coding.layers; layer++, matrix += 3 * resolutions)
        for (uint32_t c = 0; c < plan->component_count; c++)
            for (size_t band = 0; band < bands; band++) {
                const int64_t bits = plan->channels[c].bits;
                const int64_t finest = bits - matrix[band ? band + 2 : 0] * bits / 16;
                *next++ = (uint8_t)SMALLER(LARGER(finest, 0), UINT8_MAX);
            }
    plan->coding.layer_planes = plan->goals.planes;
    return true;
}

/* OpenJPEG's step for the 9/7 is one level of the samples, whatever their depth. */
static uint32_t quality_of_unit_step(uint32_t bits) {
    const uint32_t octaves = LARGER(bits, 8);
    return LARGER((100 * (bits - 1) + octaves - 1) / octaves, 1);
}

bool layers_read(encode_plan *plan, const opj_cparameters_t *asked, const messages *say) {
    if (asked->tcp_numlayers < 0 || asked->tcp_numlayers > MOST_LAYERS)
        return fail(say, "there are at most %d layers", MOST_LAYERS);
    gpuj2k_coding *coding = &plan->coding;
    coding->layers = (uint32_t)LARGER(asked->tcp_numlayers, 1);
    const uint32_t skipped = coding->flags & GPUJ2K_HT ? coding->layers - 1 : 0;
    if (skipped)
        warn(say, "HTJ2K is written with one layer, which takes the target of the last");
    coding->layers -= skipped;
    plan->goals.file_bytes = (uint64_t)LARGER(asked->max_cs_size, 0);
    plan->goals.component_bytes = (uint64_t)LARGER(asked->max_comp_size, 0);
    if (asked->cp_fixed_quality)
        read_psnrs(plan, asked->tcp_distoratio + skipped, say);
    else if (asked->tcp_numlayers && !asked->cp_fixed_alloc)
        read_ratios(plan, asked->tcp_rates + skipped, say);
    else if (asked->tcp_numlayers && !read_matrix(plan, asked->cp_matrice, say))
        return false;
    const bool ends_at_psnr = plan->goals.psnr[coding->layers - 1] > 0;
    if (coding->wavelet == GPUJ2K_WAVELET_97 && !ends_at_psnr)
        coding->quality = quality_of_unit_step(plan->channels->bits);
    return true;
}

/* ---- One tile -------------------------------------------------------------------------------- */

static uint64_t count_packets(const encode_plan *plan, rect area) {
    const gpuj2k_coding *coding = &plan->coding;
    uint64_t precincts = 0;
    for (uint32_t c = 0; c < plan->component_count; c++)
        for (uint32_t i = 0; i < coding->resolutions; i++) {
            const gpuj2k_plane *plane = &plan->planes[c];
            const rect r = samples_in(area, plane->x_subsampling, plane->y_subsampling, i);
            const uint32_t width = coding->precinct_count ? coding->precinct_widths[i] : 1 << 15;
            const uint32_t height = coding->precinct_count ? coding->precinct_heights[i] : 1 << 15;
            const rect whole = {r.x0 - r.x0 % width, r.y0 - r.y0 % height, r.x1, r.y1};
            precincts += rect_count(r) ? rect_count(samples_in(whole, width, height, 0)) : 0;
        }
    return precincts * coding->layers;
}

/* What a tile takes at most when all its packets are empty, and what of that is for TLM. */
static uint64_t least_bytes(const encode_plan *plan, const gpuj2k_coding *coding, rect area,
                            uint64_t *listing) {
    enum { PART_BYTES = SOT_BYTES + MARKER_BYTES, PLT_BYTES = 5, TLM_ENTRY_BYTES = 6 };
    enum { SOP_BYTES = 6, LONGEST_POC_ENTRY = 9, PACKETS_IN_PLT = 3000, MOST_PARTS = 255 };
    const uint64_t packets = count_packets(plan, area);
    const uint64_t parts = coding->tile_parts ? SMALLER(packets, MOST_PARTS) : 1;
    const uint64_t packet_bytes = 1 + (coding->flags & GPUJ2K_SOP ? SOP_BYTES : 0U) +
                                  (coding->flags & GPUJ2K_EPH ? MARKER_BYTES : 0U);
    const uint64_t index =
        coding->flags & GPUJ2K_PLT ? packets + PLT_BYTES * (parts + packets / PACKETS_IN_PLT) : 0;
    const uint64_t changes =
        coding->progression_count
            ? SEGMENT_START_BYTES + LONGEST_POC_ENTRY * (coding->progression_count + 1ULL)
            : 0;
    *listing = plan->has_part_lengths && !coding->profile ? TLM_ENTRY_BYTES * parts : 0;
    const uint64_t own_listing = coding->profile ? TLM_ENTRY_BYTES * parts : 0;
    return parts * PART_BYTES + packets * packet_bytes + index + changes + own_listing;
}

bool layers_aim(gpuj2k_coding *coding, uint64_t caps[MOST_LAYERS], const encode_plan *plan,
                rect area, overheads outside, const messages *say) {
    const layer_goals *goals = &plan->goals;
    coding->layer_psnr = goals->has_psnr ? goals->psnr : NULL;
    if (!goals->has_bytes && !goals->file_bytes && !goals->component_bytes)
        return true;
    const double share = (double)rect_count(area) / (double)rect_count(plan->tiling.area);
    uint64_t listing;
    const double least = (double)least_bytes(plan, coding, area, &listing);
    const double taken = share * (double)outside.of_file + (double)listing;
    /* A ratio that leaves no room for the headers gives an empty tile, as it does in OpenJPEG. */
    for (uint32_t i = 0; goals->has_bytes && i < coding->layers; i++) {
        const double bytes = LARGER(share * goals->bytes[i] - taken, least);
        const uint64_t everything = i + 1 < coding->layers ? endless_bytes : 0;
        caps[i] =
            goals->bytes[i] ? outside.of_tile_job + (uint64_t)SMALLER(bytes, 0x1p59) : everything;
    }
    coding->layer_bytes = goals->has_bytes ? caps : NULL;
    if (goals->component_bytes)
        coding->component_bytes = LARGER((uint64_t)(share * (double)goals->component_bytes), 1);
    if (!goals->file_bytes)
        return true;
    const double room = share * (double)(goals->file_bytes + plan->boxes.size) - taken;
    coding->target_bytes = outside.of_tile_job + (uint64_t)LARGER(room, 0);
    return room > 0 || fail(say, "the maximum size leaves no room for the headers");
}
