/* A size that an encode job's file cannot pass. */
#include "base/sized.h"
#include "encoder/file/output.h"
#include "encoder/options.h"

enum {
    BLOCK_BYTES = 24,       /* a block's ending, its tag tree nodes and its first header entry */
    CONTRIBUTION_BYTES = 8, /* each further entry, or each further segment */
    PACKET_BYTES = 24,      /* SOP, EPH, PLT and a header's last byte */
    PART_BYTES = 32,        /* SOT, SOD, TLM and the start of PLT */
    MOST_PARTS_IN_TILE = 255
};

/* How many cells of this size the tiles cut a length into, at most. */
static uint64_t cells_along(uint32_t length, uint32_t tiles, uint32_t shift) {
    return min_u64((length >> shift) + 2ULL * tiles, length);
}

static uint64_t bound_band(const encode_parameters *parameters, rect band, uint32_t planes,
                           uint32_t precincts, uint32_t halved) {
    const image_size *size = &parameters->file.size;
    const component_style *style = parameters->file.coding.components[0].style;
    const uint32_t x_shift = min_u32(style->block_x_shift, (precincts & 0x0F) - halved);
    const uint32_t y_shift = min_u32(style->block_y_shift, (precincts >> 4) - halved);
    const uint64_t blocks = cells_along(rect_width(band), size->tiles_across, x_shift) *
                            cells_along(rect_height(band), size->tiles_down, y_shift);
    const uint32_t layers = parameters->file.coding.layers;
    const uint64_t sets = parameters->file.has_several_sets ? min_u32(layers, planes) : 1;
    const bool has_extras = sets > 1 || style->block_style & ~(uint32_t)(STYLE_HT | GPUJ2K_CAUSAL);
    const uint64_t entries = layers + (has_extras ? 3ULL * planes : 0);
    /* Noise costs the coders under a quarter more than its planes, sign and one more bit. */
    const uint64_t bytes = checked_multiply(rect_area(band), 5 * sets * (planes + 2)) / 32;
    return checked_add(bytes, checked_multiply(blocks, BLOCK_BYTES + entries * CONTRIBUTION_BYTES));
}

static uint64_t bound_component(const encode_parameters *parameters, uint32_t component) {
    const image_size *size = &parameters->file.size;
    const component_style *style = parameters->file.coding.components[0].style;
    uint64_t bytes = 0;
    for (uint32_t r = 0; r <= style->levels; r++) {
        const rect extent = rect_reduce(parameters->inputs[component].area, style->levels - r);
        const uint32_t shifts = style->precincts[r];
        const uint64_t precincts =
            cells_along(rect_width(extent), size->tiles_across, shifts & 0x0F) *
            cells_along(rect_height(extent), size->tiles_down, shifts >> 4);
        bytes = checked_add(
            bytes,
            checked_multiply(precincts, (uint64_t)parameters->file.coding.layers * PACKET_BYTES));
        for (uint32_t o = first_orientation(r); o <= last_orientation(r); o++)
            bytes = checked_add(
                bytes,
                bound_band(parameters, r ? rect_band(extent, o) : extent,
                           parameters->quantisers[component][band_index(r, o)].magnitude_planes,
                           shifts, r > 0));
    }
    return bytes;
}

static uint64_t bound_file(const encode_parameters *parameters) {
    field_writer header = {0};
    write_file_header(&header, &parameters->file, NULL, 0, 0);
    const uint64_t parts = (uint64_t)tile_count(&parameters->file.size) *
                           (parameters->file.tile_parts ? MOST_PARTS_IN_TILE : 2);
    uint64_t bytes = header.bytes.count + parts * PART_BYTES;
    for (uint32_t c = 0; c < parameters->file.size.component_count; c++)
        bytes = checked_add(bytes, bound_component(parameters, c));
    list_free(&header.bytes);
    return header.failed ? 0 : min_u64(bytes, final_goal(parameters)->cap);
}

uint64_t gpuj2k_encode_bound(const gpuj2k_encode_job *job) {
    diagnosis why = {0};
    arena memory = {.supplier = &heap_supplier};
    gpuj2k_encode_job ours;
    encode_parameters parameters;
    const bool is_valid = sized_read(&ours, sizeof ours, job, "gpuj2k_encode_job", &why) &&
                          parameters_init(&parameters, &ours, &memory, &why);
    const uint64_t bound = is_valid ? bound_file(&parameters) : 0;
    arena_release(&memory);
    return bound;
}
