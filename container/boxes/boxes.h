/* The boxes of a JP2, JPH or JPX file (T.800 annex I), as a flat list. */
#ifndef CONTAINER_BOXES_BOXES_H
#define CONTAINER_BOXES_BOXES_H

#include "container/source.h"

enum { SIGNATURE_BYTES = 12, MAX_BOX_NESTING = 32, VARYING_DEPTH = 255 };
enum {
    METHOD_ENUMERATED = 1,
    METHOD_RESTRICTED_ICC = 2,
    METHOD_ANY_ICC = 3,
    METHOD_CODE_POINTS = 5
};
enum { APPROXIMATION_ACCURATE = 1, APPROXIMATION_REASONABLE = 3, APPROXIMATION_POOR = 4 };

extern const uint8_t jp2_signature[SIGNATURE_BYTES];

/* EnumCS */
typedef enum {
    ENUMERATED_WHITE_IS_0 = 0, /* bi-level */
    ENUMERATED_VIDEO_YCC = 1,  /* YCbCr(1): the primaries of BT.709, with the matrix of BT.601 */
    ENUMERATED_FULL_YCC = 3,   /* YCbCr(2) */
    ENUMERATED_REC601 = 4,     /* YCbCr(3) */
    ENUMERATED_CMYK = 12,
    ENUMERATED_YCCK = 13,
    ENUMERATED_LAB = 14,
    ENUMERATED_BLACK_IS_0 = 15, /* bi-level(2) */
    ENUMERATED_SRGB = 16,
    ENUMERATED_GREY = 17,
    ENUMERATED_SYCC = 18,
    ENUMERATED_REC709 = 22, /* YPbPr(1125/60) */
    ENUMERATED_ESYCC = 24
} enumerated_colour_space;

typedef enum { CHANNEL_COLOUR = 0, CHANNEL_OPACITY = 1, CHANNEL_PREMULTIPLIED = 2 } channel_type;

typedef struct {
    LIST_OF(gpuj2k_box) boxes; /* in the file's order; empty for a bare codestream */
    byte_range codestream;
    uint64_t end;            /* of the last whole box: padding or another file may follow */
    bool is_cut;             /* inside a box that follows the codestream */
    uint64_t metadata_bytes; /* counted against the limit */
} box_list;

static inline bool box_is(const gpuj2k_box *box, const char type[4]) {
    return memcmp(box->type, type, sizeof box->type) == 0;
}

/* `types` is several of four letters each, run together. */
bool box_is_any_of(const gpuj2k_box *box, const char *types);
bool box_is_superbox(const gpuj2k_box *box);
bool box_has_printable_type(const gpuj2k_box *box);

typedef struct { /* set `file` and zero the rest */
    const box_list *file;
    size_t next;
    bool is_in_header, met_codestream_header, met_layer_header;
} header_search;

/* The next box of a type that describes the first codestream: one inside jp2h, or inside a JPX
 * file's first jpch or first jplh. NULL at the end. */
const gpuj2k_box *header_search_next(header_search *search, const char type[4]);

/* Free the list after a failure too. */
bool boxes_read(box_list *file, const gpuj2k_source *source, uint64_t max_metadata_bytes,
                arena *memory, diagnosis *why);

#endif
