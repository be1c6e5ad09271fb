/* The boxes of a JP2, JPH or JPX file (T.800 annex I), as a flat list. */
#ifndef CONTAINER_BOXES_H
#define CONTAINER_BOXES_H

#include "container/source.h"

enum { SIGNATURE_BYTES = 12, MAX_BOX_DEPTH = 32, VARYING_DEPTH = 255 };
enum { METHOD_ENUMERATED = 1, METHOD_RESTRICTED_ICC = 2, METHOD_ANY_ICC = 3 };

extern const uint8_t jp2_signature[SIGNATURE_BYTES];

/* EnumCS */
typedef enum {
    ENUMERATED_CMYK = 12,
    ENUMERATED_SRGB = 16,
    ENUMERATED_GREY = 17,
    ENUMERATED_SYCC = 18
} enumerated_colour_space;

typedef enum { CHANNEL_COLOUR = 0, CHANNEL_OPACITY = 1, CHANNEL_PREMULTIPLIED = 2 } channel_type;

typedef struct {
    LIST_OF(gpuj2k_box) boxes; /* in the file's order; empty for a bare codestream */
    byte_range codestream;
    uint64_t metadata_bytes; /* counted against the limit */
} box_list;

static inline bool box_is(const gpuj2k_box *box, const char type[4]) {
    return memcmp(box->type, type, sizeof box->type) == 0;
}

/* `types` is several of four letters each, run together. */
bool box_is_any_of(const gpuj2k_box *box, const char *types);
bool box_is_superbox(const gpuj2k_box *box);
bool box_has_printable_type(const gpuj2k_box *box);

/* Free the list after a failure too. */
bool boxes_read(box_list *file, const gpuj2k_source *source, uint64_t max_metadata_bytes,
                arena *memory, diagnosis *why);

#endif
