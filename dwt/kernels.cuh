/* What the host knows of the wavelet kernels. How they work is in dwt/patch_warp.cuh. */
#ifndef DWT_KERNELS_CUH
#define DWT_KERNELS_CUH

#include "dwt/axis.h"
#include "pixel/pieces.cuh"

/* The lanes at either end of a warp only supply neighbours. An aligned kernel can do with one, but
 * with two a patch's rows are whole 32-byte sectors, so no two warps write the same one. */
constexpr uint32_t HALO_LANES = 2, WRITING_LANES = WARP_SIZE - 2 * HALO_LANES;

/* The aligned kernels mirror a row index once, in 32 bits. */
constexpr uint32_t MIN_ALIGNED_HEIGHT = 8, MAX_ALIGNED_HEIGHT = 1 << 29;

struct patch_shape {
    level_axis x, y;
    uint32_t *fault;
    uint32_t patches_across, halo_lanes;
    uint32_t narrow_bands; /* a bit for each band that has int16 elements */
};

struct patch_component {
    void *band[4];
    float unit[4];         /* of a narrow band among floats */
    pixel_channel samples; /* a plane of elements is a channel with no bits */
};

struct patch_job {
    patch_shape shape;
    patch_component component[3];
};

SHARED_INLINE size_t patch_job_size(uint32_t components) {
    return sizeof(patch_shape) + components * sizeof(patch_component);
}

struct patch_list {
    const uint8_t *jobs; /* patch_job_size apart; NULL: the kernel's other argument is the job */
    piece_list patches;
    uint32_t rows; /* of a patch; even */
    bool runs_backwards;
};

enum sample_layout : uint8_t {
    LAYOUT_ANY,       /* any strides, sizes, margins and alignment */
    LAYOUT_PLANE,     /* the rest are aligned: elements, */
    LAYOUT_PACKED_8,  /* unsigned 8-bit samples, interleaved, */
    LAYOUT_PACKED_16, /* or 16-bit samples of any depth, likewise */
};

using patch_kernel = void (*)(patch_list, patch_job);

struct kernel_variant {
    sample_layout layout;
    uint8_t components;
    uint8_t element;         /* with LAYOUT_ANY, ELEMENT_INT32 serves both integer types */
    uint8_t columns;         /* of a lane */
    bool has_narrow_details; /* then it only synthesises. LAYOUT_ANY serves both kinds of job */
    patch_kernel analyse, synthesise;
};

constexpr uint32_t KERNEL_VARIANTS = 22;
/* The fastest come first. */
const kernel_variant &kernel_variant_at(uint32_t index);

#endif
