#include "conformance/crosscheck/matrix.h"

static const uint32_t SIZES[][2] = {{1, 1}, {1, 97}, {97, 1}, {2, 3}, {5, 5}, {63, 65}, {193, 130}};

static const case_image FORMATS[] = {
    {.components = 1, .bits = 1},
    {.components = 1, .bits = 8},
    {.components = 3, .bits = 8},
    {.components = 4, .bits = 8, .content = TEXTURE_EXTREMES},
    {.components = 1, .bits = 12, .is_signed = true},
    {.components = 3, .bits = 16, .content = TEXTURE_NOISE},
    {.components = 2, .bits = 16, .is_signed = true, .content = TEXTURE_EXTREMES},
    {.components = 3, .bits = 12, .has_mixed_depths = true},
    {.components = 3, .bits = 8, .x_subsampling = 2, .y_subsampling = 2},
};

#define PRECINCTS(...) .precinct_widths = {__VA_ARGS__}, .precinct_heights = {__VA_ARGS__}
#define ORDER_WITH_PRECINCTS(name)                                                                 \
    { .order = (name), .precinct_count = 2, PRECINCTS(64, 32) }

static const gpuj2k_coding OPTIONS[] = {
    {.flags = GPUJ2K_NO_COLOUR_TRANSFORM},
    {.flags = GPUJ2K_SOP | GPUJ2K_EPH},
    {.flags = GPUJ2K_PLT | GPUJ2K_TLM, .tile_width = 64, .tile_height = 64},
    {.resolutions = 1},
    {.resolutions = 7},
    {.guard_bits = 5},
    {.block_width = 4, .block_height = 4},
    {.block_width = 1024, .block_height = 4},
    {.block_width = 4, .block_height = 1024},
    {.block_style = GPUJ2K_BYPASS},
    {.block_style = GPUJ2K_RESET},
    {.block_style = GPUJ2K_TERMINATE_ALL},
    {.block_style = GPUJ2K_CAUSAL},
    {.block_style = GPUJ2K_PREDICTABLE},
    {.block_style = GPUJ2K_SEGMENT_SYMBOLS},
    {.block_style = 2 * GPUJ2K_SEGMENT_SYMBOLS - 1, .layers = 3},
    {.x_origin = 5, .y_origin = 3},
    {.x_origin = 37, .y_origin = 9, .tile_width = 50, .tile_height = 41, .tile_x_origin = 1},
    ORDER_WITH_PRECINCTS(GPUJ2K_LRCP),
    ORDER_WITH_PRECINCTS(GPUJ2K_RLCP),
    ORDER_WITH_PRECINCTS(GPUJ2K_RPCL),
    ORDER_WITH_PRECINCTS(GPUJ2K_PCRL),
    ORDER_WITH_PRECINCTS(GPUJ2K_CPRL),
    {.order = GPUJ2K_RPCL, .tile_parts = GPUJ2K_PARTS_BY_RESOLUTION},
    {.order = GPUJ2K_CPRL, .tile_parts = GPUJ2K_PARTS_BY_COMPONENT},
    {.layers = 5, .tile_parts = GPUJ2K_PARTS_BY_LAYER},
};

static const test_case CINEMA = {
    .image = {.width = 256, .height = 135, .components = 3, .bits = 12, .content = TEXTURE_NOISE},
    .coding = {.profile = GPUJ2K_PROFILE_CINEMA_2K,
               .flags = GPUJ2K_TLM,
               .resolutions = 6,
               .guard_bits = 1,
               .block_width = 32,
               .block_height = 32,
               .order = GPUJ2K_CPRL,
               .tile_parts = GPUJ2K_PARTS_BY_COMPONENT,
               .precinct_count = 6,
               PRECINCTS(256, 256, 256, 256, 256, 128),
               .target_bytes = 40000,
               .component_bytes = 16000}};

enum { MODES = 4, SHAPES = LENGTH_OF(SIZES) * LENGTH_OF(FORMATS) }; /* lossy or not, HT or not */

size_t matrix_size(void) { return MODES * (SHAPES + LENGTH_OF(OPTIONS)) + 1; }

test_case matrix_case(size_t index) {
    const size_t row = index / MODES;
    if (row == SHAPES + LENGTH_OF(OPTIONS))
        return CINEMA;
    test_case plan = {.image = {.width = 131, .height = 97, .components = 3, .bits = 8}};
    if (row < SHAPES) {
        plan.image = FORMATS[row % LENGTH_OF(FORMATS)];
        plan.image.width = SIZES[row / LENGTH_OF(FORMATS)][0];
        plan.image.height = SIZES[row / LENGTH_OF(FORMATS)][1];
    } else {
        plan.coding = OPTIONS[row - SHAPES];
    }
    plan.image.seed = index;
    plan.coding.flags |= GPUJ2K_BOXED;
    plan.ratio = index & 1 ? 5 : 0;
    if (index & 2) {
        plan.coding.flags |= GPUJ2K_HT;
        plan.coding.block_style &= GPUJ2K_CAUSAL;
    }
    return plan;
}
