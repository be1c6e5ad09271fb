/* The work lists: plain structs that say what a stage is to do for every tile of every image in a
 * chunk. A list itself lies in host memory and may be in any order. The pointers inside its items
 * are back-end memory: device memory under CUDA, host memory on the CPU. */
#ifndef MODEL_WORK_H
#define MODEL_WORK_H

#include "gpuj2k/gpuj2k.h"
#include "model/geometry.h"

/* How a tile-component's coefficients are stored. Integers go with the 5/3 wavelet and the RCT,
 * floats with the 9/7 and the ICT. Integer arithmetic wraps at 32 bits, and a store to an int16
 * keeps the low half. The deepest samples need *wide* elements of 64 bits, which only the wide
 * stages take. */
typedef enum { ELEMENT_INT16, ELEMENT_INT32, ELEMENT_FLOAT, ELEMENT_INT64 } element_type;

/* For the ordinary stages, which never meet a wide element. */
SHARED_INLINE uint32_t element_size(uint32_t element) { return element == ELEMENT_INT16 ? 2 : 4; }

SHARED_INLINE uint32_t any_element_size(uint32_t element) {
    return element == ELEMENT_INT64 ? 8 : element_size(element);
}

/* Bits that stages raise in an image's fault word. */
typedef enum {
    FAULT_DAMAGED_BLOCK = 1 << 0, /* a code-block's bytes break the rules of its coder */
    FAULT_SAMPLE_RANGE = 1 << 1,  /* a sample to encode does not fit its declared depth */
    FAULT_HOST = 1 << 2           /* raised by the host: the image has already failed */
} fault_flags;

/* ---- Code-blocks ---- */

enum { MAX_BLOCK_SIDE = 1024, MAX_BLOCK_AREA = 4096 }; /* T.800 table A.18 */

enum {
    MAX_MAGNITUDE_PLANES = 31,
    MAX_BLOCK_PASSES = 3 * MAX_MAGNITUDE_PLANES - 2,
    MAX_WIDE_PLANES = 37, /* of wide elements: the most that QCD can declare */
    MAX_WIDE_PASSES = 3 * MAX_WIDE_PLANES - 2,
    STYLE_HT = 1 << 6, /* beside the gpuj2k_block_style bits (T.814 table A.3) */
    STYLE_MIXED = 1 << 7
};

/* A block's passes begin with a cleanup of `first_plane` and go on in threes, a plane lower each
 * time. That holds for both coders: an HT set is a cleanup and up to two more passes. */
typedef enum { PASS_SIGNIFICANCE, PASS_REFINEMENT, PASS_CLEANUP } pass_kind;

SHARED_INLINE uint32_t kind_of_pass(uint32_t pass) { return (pass + 2) % 3; }
SHARED_INLINE uint32_t planes_below_first(uint32_t pass) { return (pass + 2) / 3; }

typedef struct {              /* what both directions know of a block */
    uint16_t width, height;   /* each 1 to 1024, with an area of at most 4096 */
    uint8_t first_plane;      /* 0 is the finest; below magnitude_planes */
    uint8_t passes;           /* none goes below plane 0 */
    uint8_t magnitude_planes; /* magnitudes are below 2 to this power: Mb plus any ROI shift */
    uint8_t style;            /* gpuj2k_block_style bits */
    uint8_t orientation;      /* band_orientation */
    uint8_t element;          /* element_type */
} block_shape;

typedef struct {
    /* The codeword segments, back to back and at any alignment. On the CPU, no byte outside them
     * may be read. On the device, the 32 bytes on either side may be, but their values are void. */
    const uint8_t *data;
    const uint32_t *segment_lengths; /* MQ with several segments: their lengths; otherwise NULL */
    void *target;                    /* where sample (crop_x, crop_y) goes */
    uint32_t *fault;
    uint32_t length;         /* of all the segments */
    uint32_t cleanup_length; /* HT: Lcup; the rest of `length` is the refinement segment */
    uint32_t pitch;          /* of the target, in elements */
    float step;              /* the quantiser's step, for float elements */
    block_shape shape;       /* with no passes, the block is all zeros. HT: at most 3 passes */
    uint16_t crop_x, crop_y, crop_width, crop_height; /* the area of the block to store */
    uint8_t roi_shift;
    uint8_t as_indices; /* store bare quantiser indices: no midpoint and no ROI descaling */
} decode_block;

enum { LENGTH_OVERFLOW = 0xFFFF };

typedef struct { /* a place to cut a coded block: after one of its passes */
    /* MQ: the bytes from the start of the output that decode this far. HT: the bytes of this
     * pass's set up to here; the sets lie back to back. A set with nothing significant has none.
     * The first point's is LENGTH_OVERFLOW if the magnitudes or the output did not fit. */
    uint16_t length;
    /* Distortion saved per byte since the last point of the block's convex hull, as a rising
     * code (entropy/slopes.h). 0 for a point that is off the hull, or if the block has no weight.
     */
    uint16_t slope;
} coding_point;

typedef struct {
    const void *source;   /* the block's first coefficient */
    uint8_t *output;      /* 16-byte aligned */
    coding_point *points; /* receives one for each pass */
    uint32_t capacity;    /* of the output, a multiple of 16 */
    uint32_t pitch;       /* of the source, in elements */
    float inverse_step;   /* for float elements */
    float weight;         /* squared error in the image per squared index; 0: no slopes wanted */
    /* HT, for float elements: the least magnitude that the last cleanup pass codes as a one, as a
     * multiple of that pass's step. It lies above 1/2 and below 2. 0 stands for the usual 1. */
    float dead_zone;
    uint32_t cost; /* grows with the work that the block will take, for scheduling */
    /* At least one pass. MQ: first_plane is at or above the highest plane with a one. HT: every
     * third pass starts a new set, which codes the block afresh one plane lower. */
    block_shape shape;
} encode_block;

typedef struct { /* how many of a block's quantiser indices have each bit length */
    uint16_t count[MAX_MAGNITUDE_PLANES + 1]; /* the last also counts all that are longer */
    /* The magnitude of a coefficient. For float elements it is the bits of the float, and for wide
     * ones its bit length. */
    uint32_t largest;
} block_survey;

typedef struct { /* bytes to move within back-end memory; the two ranges do not overlap */
    const uint8_t *from;
    uint8_t *to;
    uint32_t size;
} byte_copy;

/* ---- Pixels ---- */

typedef struct {                /* one channel of a caller's buffer, or of a stand-in for it */
    uint8_t *data;              /* the job's first sample; NULL: this channel is not wanted */
    int64_t x_stride, y_stride; /* in bytes: positive multiples of the sample's size */
    uint8_t type;               /* gpuj2k_sample_type */
    uint8_t bits;               /* 1 to 32. Decoding clips to this depth; encoding checks it */
    uint8_t is_signed;          /* unsigned samples are level-shifted (G.1) */
} pixel_channel;

typedef struct { /* where coefficients meet pixels */
    pixel_channel channels[3];
    uint32_t *fault; /* encoding: receives FAULT_SAMPLE_RANGE */
} pixel_port;

typedef struct {     /* level shift and colour transform on their own, between planes and pixels */
    void *planes[3]; /* width x height elements each, unpadded */
    pixel_port port;
    uint32_t width, height;
    uint8_t components; /* 1, or 3 for the colour transform */
    uint8_t element;    /* element_type */
} pixel_job;

/* Between the bits of floats and integers that rise with them (pixel/floats.h). The channels have
 * integer types, and may be the same memory. */
typedef struct {
    pixel_channel from, to;
    uint32_t width, height;
    uint32_t widens; /* 16-bit floats become 32-bit ones */
} float_job;

typedef struct {            /* decoded samples that a render job reads */
    const int32_t *samples; /* all of `area`, unpadded; may be empty, and then reads as 0 */
    const int32_t *palette; /* NULL, or the column that they index; an index is clamped into it */
    rect area;
    uint32_t x_step, y_step; /* output (x, y) takes (x / x_step, y / y_step), clamped into area */
    uint32_t palette_size;
    /* Unless it is 0, only this many low bits of a value count, and they are signed or not. */
    uint8_t reread_bits, is_signed;
} render_source;

enum { MATRIX_FRACTION_BITS = 24 };

typedef struct { /* a channel is (its offset + its weights times the sources) >> the fraction bits
                  */
    int64_t weights[3][3], offsets[3];
} colour_matrix;

typedef struct { /* what follows the codestream: upsampling, a palette, a new sign, a colour matrix
                  */
    render_source sources[3];  /* with no matrix, only the first is read */
    pixel_channel channels[3]; /* likewise written, as they are: with no level shift */
    rect area;                 /* of the output */
    colour_matrix matrix;
    uint32_t has_matrix;
} render_job;

typedef struct { /* zeroes a channel if its image has failed */
    pixel_channel channel;
    const uint32_t *fault;
    uint32_t fault_mask; /* the fault_flags that count as failure */
    uint32_t width, height;
} blank_job;

/* ---- Wavelet ---- */

/* One level of one window, in either direction. Both rectangles are in the coordinates of the
 * level's own resolution, so their parity says which samples are low-pass. The one that is read
 * contains the one that is written, is extended symmetrically at its edges, and is not empty.
 * A job for a whole tile has two equal rectangles; a region or a range of rows has a margin. */
typedef struct {
    rect samples; /* what `plane`, or the port, holds */
    rect bands;   /* band[o] holds rect_band(bands, o), unpadded */
    struct {
        void *band[4]; /* by band_orientation */
        void *plane;   /* unpadded; unused with a port */
        float unit[3]; /* with has_narrow_details: what 1 stands for in HL, LH and HH */
    } component[3];
    pixel_port port;
    uint8_t level;      /* analysis runs a list from level 1 upwards, synthesis downwards */
    uint8_t components; /* 1, or 3 with a port, for the colour transform */
    uint8_t element;    /* element_type, of bands and plane alike */
    uint8_t has_port;   /* does a pixel_job's work too, with the same result as the two apart */
    /* Only for the synthesis of floats: HL, LH and HH hold int16 elements, which the wavelet
     * multiplies by their unit. */
    uint8_t has_narrow_details;
} level_job;

#endif
