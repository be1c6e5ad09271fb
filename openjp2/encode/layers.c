#include "openjp2/encode/layers.h"

#include <stdlib.h>

enum { HIGHEST_PSNR = 300 }; /* of the library, and beyond what any coding can lose */

/* Stands for no cap in a layer that is not the last. */
static const uint64_t endless_bytes = (uint64_t)1 << 60;

/* A ratio counts every component as if it were like the first. */
static double uncompressed_bytes(const encode_plan *plan) {
    const gpuj2k_plane *first = plan->planes;
    return (double)rect_count(plan->tiling.area) * plan->component_count * plan->channels->bits /
           (8.0 * first->x_subsampling * first->y_subsampling);
}

static void read_ratios(encode_plan *plan, const float *ratios, const messages *say) {
    layer_goals *goals = &plan->goals;
    const double bytes = uncompressed_bytes(plan);
    for (uint32_t i = 0; i < plan->coding.layers; i++) {
        goals->bytes[i] = ratios[i] > 1 ? LARGER(bytes / ratios[i], 1) : 0;
        if (i && goals->bytes[i] > 0 &&
            (goals->bytes[i - 1] == 0 || goals->bytes[i] < goals->bytes[i - 1])) {
            warn(say, "layer %u adds nothing, as the layers' ratios must fall", i + 1);
            goals->bytes[i] = goals->bytes[i - 1];
        }
    }
    goals->has_bytes = goals->bytes[0] > 0 || plan->coding.layers > 1;
}

static void read_psnrs(encode_plan *plan, const float *psnrs, const messages *say) {
    layer_goals *goals = &plan->goals;
    const uint32_t count = plan->coding.layers;
    for (uint32_t i = 0; i < count; i++) {
        const double everything = i + 1 < count ? HIGHEST_PSNR : 0;
        goals->psnr[i] = psnrs[i] > 0 && psnrs[i] < HIGHEST_PSNR ? psnrs[i] : everything;
        if (i && goals->psnr[i] > 0 && goals->psnr[i] < goals->psnr[i - 1]) {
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

/* The goals have been made to rise, so the last is the best. */
static void merge_layers(encode_plan *plan, const messages *say) {
    layer_goals *goals = &plan->goals;
    warn(say, "HTJ2K is written with one layer, which takes the best of the targets");
    goals->bytes[0] = goals->bytes[plan->coding.layers - 1];
    goals->psnr[0] = goals->psnr[plan->coding.layers - 1];
    goals->has_bytes = goals->bytes[0] > 0;
    goals->has_psnr = goals->psnr[0] > 0;
    plan->coding.layers = 1;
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
    plan->goals.file_bytes = (uint64_t)LARGER(asked->max_cs_size, 0);
    plan->goals.component_bytes = (uint64_t)LARGER(asked->max_comp_size, 0);
    if (asked->cp_fixed_quality)
        read_psnrs(plan, asked->tcp_distoratio, say);
    else if (asked->tcp_numlayers && !asked->cp_fixed_alloc)
        read_ratios(plan, asked->tcp_rates, say);
    else if (asked->tcp_numlayers && !read_matrix(plan, asked->cp_matrice, say))
        return false;
    if (coding->flags & GPUJ2K_HT && coding->layers > 1)
        merge_layers(plan, say);
    const bool ends_at_psnr = plan->goals.psnr[coding->layers - 1] > 0;
    const double last_bytes = plan->goals.bytes[coding->layers - 1];
    if (asked->max_cs_size > 0 && !ends_at_psnr &&
        asked->max_cs_size + 1.0 < (last_bytes > 0 ? last_bytes : uncompressed_bytes(plan)))
        warn(say, "the maximum size of %d bytes prevails over the last layer's ratio",
             asked->max_cs_size);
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

/* At most. Only a split by the outermost loop of the progression makes few of them. */
static uint64_t count_parts(const encode_plan *plan, uint64_t packets) {
    enum { MOST_PARTS = 255 };
    const gpuj2k_coding *coding = &plan->coding;
    const uint32_t split = coding->tile_parts, order = coding->order;
    if (!split)
        return 1;
    const uint64_t sweeps =
        plan->progression_count + 1U + (coding->profile == GPUJ2K_PROFILE_CINEMA_4K);
    if (split == GPUJ2K_PARTS_BY_RESOLUTION && (order == GPUJ2K_RLCP || order == GPUJ2K_RPCL) &&
        sweeps == 1)
        return coding->resolutions;
    if (split == GPUJ2K_PARTS_BY_RESOLUTION && order == GPUJ2K_LRCP && sweeps == 1)
        return SMALLER(coding->resolutions * coding->layers, MOST_PARTS);
    if (split == GPUJ2K_PARTS_BY_LAYER && order == GPUJ2K_LRCP && sweeps == 1)
        return coding->layers;
    if (split == GPUJ2K_PARTS_BY_COMPONENT && order == GPUJ2K_CPRL && !plan->progression_count)
        return plan->component_count * sweeps;
    return SMALLER(packets, MOST_PARTS);
}

typedef struct { /* the most that a tile takes when all its packets are empty */
    uint64_t in_job, in_file;
} empty_tile;

static empty_tile measure_empty_tile(const encode_plan *plan, uint32_t tile) {
    enum { PART_BYTES = SOT_BYTES + MARKER_BYTES, PLT_BYTES = 5, TLM_ENTRY_BYTES = 6 };
    enum { SOP_BYTES = 6, LONGEST_POC_ENTRY = 9, PACKETS_IN_PLT = 3000 };
    const uint32_t flags = plan->coding.flags;
    const uint64_t packets = count_packets(plan, area_of_tile(&plan->tiling, tile));
    const uint64_t parts = count_parts(plan, packets);
    uint64_t bytes = parts * PART_BYTES + packets * (1 + (flags & GPUJ2K_SOP ? SOP_BYTES : 0U) +
                                                     (flags & GPUJ2K_EPH ? MARKER_BYTES : 0U));
    if (flags & GPUJ2K_PLT)
        bytes += packets + PLT_BYTES * (parts + packets / PACKETS_IN_PLT);
    uint64_t changes = 0;
    for (uint32_t i = 0; i < plan->progression_count; i++)
        changes += plan->progression_tiles[i] == tile;
    if (changes)
        bytes += SEGMENT_START_BYTES + LONGEST_POC_ENTRY * (changes + 1);
    return (empty_tile){bytes + (flags & GPUJ2K_TLM ? TLM_ENTRY_BYTES * parts : 0),
                        bytes + (plan->has_part_lengths ? TLM_ENTRY_BYTES * parts : 0)};
}

static bool has_caps(const layer_goals *goals) { return goals->has_bytes || goals->file_bytes; }

bool layers_reserve(overheads *outside, const encode_plan *plan, const messages *say) {
    for (uint32_t tile = 0; has_caps(&plan->goals) && tile < tile_count(&plan->tiling); tile++)
        outside->of_file += measure_empty_tile(plan, tile).in_file;
    const uint64_t most = plan->goals.file_bytes;
    return !most || outside->of_file <= most + plan->boxes.size ||
           fail(say, "the maximum size leaves no room for the headers, which may take %ju bytes",
                (uintmax_t)(outside->of_file - plan->boxes.size));
}

/* Each tile gets room for its headers, and its share of what all the headers leave. */
static uint64_t cap_of_tile(double file_bytes, double share, uint64_t least, overheads outside) {
    const double spare = LARGER(file_bytes - (double)outside.of_file, 0);
    return outside.of_tile_job + least +
           (uint64_t)SMALLER(share * spare, (double)endless_bytes / 2);
}

/* An empty tile would be mid-grey. So, as in OpenJPEG, a ratio is passed rather than leave a tiny
 * tile no room for its mean colour. */
static uint64_t bytes_for_mean(const encode_plan *plan) {
    enum { PART_1_BLOCK_BYTES = 7, HT_BLOCK_BYTES = 10 }; /* of one sample, with its header */
    return (uint64_t)plan->component_count *
           (plan->coding.flags & GPUJ2K_HT ? HT_BLOCK_BYTES : PART_1_BLOCK_BYTES);
}

void layers_aim(gpuj2k_coding *coding, uint64_t caps[MOST_LAYERS], const encode_plan *plan,
                uint32_t tile, overheads outside) {
    const layer_goals *goals = &plan->goals;
    const double share = (double)rect_count(area_of_tile(&plan->tiling, tile)) /
                         (double)rect_count(plan->tiling.area);
    const uint64_t least = has_caps(goals) ? measure_empty_tile(plan, tile).in_job : 0;
    for (uint32_t i = 0; goals->has_bytes && i < coding->layers; i++) {
        const uint64_t everything = i + 1 < coding->layers ? endless_bytes : 0;
        const uint64_t cap = cap_of_tile(goals->bytes[i], share, least, outside);
        caps[i] = goals->bytes[i] > 0
                      ? LARGER(cap, outside.of_tile_job + least + bytes_for_mean(plan))
                      : everything;
    }
    coding->layer_bytes = goals->has_bytes ? caps : NULL;
    coding->layer_psnr = goals->has_psnr ? goals->psnr : NULL;
    if (goals->component_bytes)
        coding->component_bytes = LARGER((uint64_t)(share * (double)goals->component_bytes), 1);
    if (goals->file_bytes)
        coding->target_bytes =
            cap_of_tile((double)(goals->file_bytes + plan->boxes.size), share, least, outside);
}
