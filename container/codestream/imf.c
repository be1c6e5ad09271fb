#include "container/codestream/imf.h"

enum { MOST_MAIN_LEVEL = 11, MOST_SUB_LEVEL = 9, SUB_LEVEL_UNIT = 16 };
enum { WIDTH_OF_2K = 2048, HEIGHT_OF_2K = 1556, LEVELS_OF_2K = 5, SMALLEST_TILE = 1024 };
enum { MOST_COMPONENTS = 3, FEWEST_BITS = 8, MOST_BITS = 16 };

/* Table A.53, in millions a second over all components. */
static const uint32_t MOST_SAMPLES[MOST_MAIN_LEVEL + 1] = {0,    65,   130,  195,  260,   520,
                                                           1200, 2400, 4800, 9600, 19200, 38400};

static uint32_t index_of(uint32_t profile) { return (profile - GPUJ2K_PROFILE_IMF_2K) >> 8; }

/* 0 for 2K, 1 for 4K and 2 for 8K. Each doubles the sides, and allows a wavelet level more. */
static uint32_t doublings_of(uint32_t profile) { return index_of(profile) % 3; }

static bool is_reversible(uint32_t profile) { return profile >= GPUJ2K_PROFILE_IMF_2K_REVERSIBLE; }

const char *imf_name(uint32_t profile) {
    static const char *const names[] = {"IMF's 2K profile",
                                        "IMF's 4K profile",
                                        "IMF's 8K profile",
                                        "IMF's reversible 2K profile",
                                        "IMF's reversible 4K profile",
                                        "IMF's reversible 8K profile"};
    return names[index_of(profile)];
}

/* In a reversible profile a tile of 1024 allows four, and each doubling one more. */
uint32_t imf_most_levels(uint32_t profile, uint32_t tile_width) {
    const uint32_t most = LEVELS_OF_2K + doublings_of(profile);
    return is_reversible(profile) && tile_width >= SMALLEST_TILE
               ? min_u32(most, LEVELS_OF_2K - 2 + bit_length(tile_width / SMALLEST_TILE))
               : most;
}

static uint32_t most_sub_level(uint32_t main_level) {
    return main_level ? max_u32(main_level, 3) - 2 : MOST_SUB_LEVEL;
}

const char *imf_levels_fault(uint32_t profile) {
    const uint32_t main_level = GPUJ2K_IMF_MAIN_LEVEL(profile);
    if (main_level > MOST_MAIN_LEVEL || GPUJ2K_IMF_SUB_LEVEL(profile) > MOST_SUB_LEVEL)
        return "a main level of at most 11, and a sub level of at most 9";
    return GPUJ2K_IMF_SUB_LEVEL(profile) > most_sub_level(main_level)
               ? "a sub level that is 1, or at least 2 below the main level"
               : NULL;
}

const char *cinema_blocks_fault(const component_style *style) {
    enum { BLOCK_SHIFT = 5, LOWEST_PRECINCTS = 0x77, OTHER_PRECINCTS = 0x88 };
    if (style->block_style & STYLE_HT)
        return "the Part 1 block coder, not HTJ2K";
    if (style->block_style || style->block_x_shift != BLOCK_SHIFT ||
        style->block_y_shift != BLOCK_SHIFT)
        return "32x32 code-blocks with no block style";
    for (uint32_t r = 0; r <= style->levels; r++)
        if (style->precincts[r] != (r ? OTHER_PRECINCTS : LOWEST_PRECINCTS))
            return "precincts of 256x256, and of 128x128 in the lowest resolution";
    return NULL;
}

static bool has_video_samples(const image_size *size) {
    bool suits = size->component_count <= MOST_COMPONENTS;
    for (uint32_t c = 0; suits && c < size->component_count; c++) {
        const component_size *own = &size->components[c];
        suits = own->bits >= FEWEST_BITS && own->bits <= MOST_BITS && !own->is_signed &&
                own->y_step == 1 && own->x_step == (c ? min_u32(size->components[1].x_step, 2) : 1);
    }
    return suits;
}

static const char *image_fault(const image_size *size, uint32_t profile) {
    static const char *const frames[] = {"an image of at most 2048x1556",
                                         "an image of at most 4096x3112",
                                         "an image of at most 8192x6224"};
    static const char *const tiles[] = {"one tile, or tiles of 1024x1024",
                                        "one tile, or square tiles of 1024 or 2048",
                                        "one tile, or square tiles of 1024, 2048 or 4096"};
    const uint32_t doublings = doublings_of(profile), side = size->tile_width;
    if (!has_video_samples(size))
        return "up to three unsigned components of 8 to 16 bits, as 4:4:4 or 4:2:2";
    if (size->area.x0 || size->area.y0)
        return "an image at origin 0";
    if (size->area.x1 > (uint32_t)WIDTH_OF_2K << doublings || size->area.y1 > (uint32_t)HEIGHT_OF_2K
                                                                                  << doublings)
        return frames[doublings];
    if (tile_count(size) == 1)
        return NULL;
    if (!is_reversible(profile))
        return "one tile";
    return side == size->tile_height && count_ones(side) == 1 && side >= SMALLEST_TILE &&
                   side <= (uint32_t)SMALLEST_TILE << doublings
               ? NULL
               : tiles[doublings];
}

static const char *component_fault(const file_plan *file, uint32_t component, uint32_t profile) {
    const component_coding *own = &file->coding.components[component];
    const uint32_t most = imf_most_levels(profile, file->size.tile_width);
    if (!own->style->is_reversible == is_reversible(profile))
        return is_reversible(profile) ? "the 5/3 wavelet" : "the 9/7 wavelet in every component";
    if (!own->style->levels || own->style->levels > most)
        return most < LEVELS_OF_2K        ? "1 to 4 wavelet levels at this width"
               : most == LEVELS_OF_2K     ? "1 to 5 wavelet levels for this image"
               : most == LEVELS_OF_2K + 1 ? "1 to 6 wavelet levels for this image"
                                          : "1 to 7 wavelet levels";
    if (own->roi_shift || own->style->levels != file->coding.components[0].style->levels)
        return "the same levels in every component, and no region of interest";
    return cinema_blocks_fault(own->style);
}

const char *imf_fault(const file_plan *file, uint32_t profile) {
    const tile_coding *coding = &file->coding;
    const char *fault = imf_levels_fault(profile);
    fault = fault ? fault : image_fault(&file->size, profile);
    for (uint32_t c = 0; !fault && c < file->size.component_count; c++)
        fault = component_fault(file, c, profile);
    if (fault)
        return fault;
    if (coding->layers > 1 || coding->order != GPUJ2K_CPRL || coding->change_count)
        return "one layer in the order CPRL, with no change of progression";
    return file->tile_parts == GPUJ2K_PARTS_BY_COMPONENT && file->has_part_lengths
               ? NULL
               : "tile-parts by component, and TLM";
}

/* Table A.54: 200 Mbit/s, and twice as much at each further sub level. */
uint64_t imf_frame_bytes(uint32_t profile, double frame_rate) {
    const uint64_t first_byte_rate = 200000000 / 8;
    const uint32_t sub_level = GPUJ2K_IMF_SUB_LEVEL(profile);
    return sub_level
               ? max_u64((uint64_t)((double)(first_byte_rate << (sub_level - 1)) / frame_rate), 1)
               : 0;
}

static double millions_a_second(uint64_t samples, double frame_rate) {
    return (double)samples * frame_rate / 1e6;
}

bool imf_holds_samples(uint32_t profile, uint64_t samples, double frame_rate, diagnosis *why) {
    const uint32_t main_level = GPUJ2K_IMF_MAIN_LEVEL(profile);
    const double rate = millions_a_second(samples, frame_rate);
    return !main_level || rate <= MOST_SAMPLES[main_level] ||
           fail(
               why, GPUJ2K_E_ARGUMENT,
               "IMF's main level %u allows %u million samples a second, and these frames make %.1f",
               main_level, MOST_SAMPLES[main_level], rate);
}

uint32_t imf_choose_levels(uint32_t profile, uint64_t samples, uint64_t bytes, double frame_rate) {
    uint32_t main_level = GPUJ2K_IMF_MAIN_LEVEL(profile), sub_level = GPUJ2K_IMF_SUB_LEVEL(profile);
    if (!sub_level && bytes)
        for (sub_level = 1; sub_level < most_sub_level(main_level) &&
                            imf_frame_bytes(sub_level * SUB_LEVEL_UNIT, frame_rate) < bytes;)
            sub_level++;
    if (!main_level)
        for (main_level = 1; main_level < MOST_MAIN_LEVEL &&
                             (MOST_SAMPLES[main_level] < millions_a_second(samples, frame_rate) ||
                              most_sub_level(main_level) < sub_level);)
            main_level++;
    if (!sub_level && !is_reversible(profile))
        sub_level = most_sub_level(main_level);
    return GPUJ2K_IMF_PROFILE(profile) + sub_level * SUB_LEVEL_UNIT + main_level;
}
