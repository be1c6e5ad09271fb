/* Writes a file's colour specifications, and the file type that they allow.
 *
 * JP2 holds sRGB, grey, sYCC and restricted ICC profiles (T.800 I.5.3.3). JPH adds any profile and
 * H.273 code points, but no enumerated space (T.814 annex D). All else needs the JPX brand, with a
 * box of reader requirements (T.801 M.11.1 and M.11.7). */
#ifndef CONTAINER_BOXES_COLOUR_WRITER_H
#define CONTAINER_BOXES_COLOUR_WRITER_H

#include "container/boxes/box_fields.h"

enum { MOST_COLOUR_SPECIFICATIONS = 8 };

typedef struct { /* one colr box */
    uint8_t method, precedence, approximation;
    uint32_t enumerated;
    const uint8_t *data; /* what follows those: a profile, or an enumerated space's parameters */
    size_t size;
} colour_specification;

typedef enum { BRAND_JP2, BRAND_JPH, BRAND_JPX } file_brand;

typedef struct {                                            /* starts out as zeros */
    colour_specification items[MOST_COLOUR_SPECIFICATIONS]; /* all of one space */
    uint32_t count;
    uint32_t colour_count; /* set by colours_describe */
    bool is_unknown;       /* the specification is only a guess: UnkC */
    file_brand brand;
    field_writer own_profile;
} colour_plan;

typedef struct { /* what else the file type and the image header declare */
    bool is_ht;
    gpuj2k_alpha opacity;
    bool has_rights; /* an intellectual property box */
    bool has_gml;    /* GMLJP2, which asks for JPX's requirements (OGC 05-047r3) */
    bool has_floats; /* their non-linearity is of Part 2, which JP2 cannot hold */
} file_traits;

/* Whether the first three colours are like red, green and blue, and suit the colour transform. */
bool starts_with_primaries(uint32_t colour_space, const gpuj2k_metadata *metadata);

/* A plan is filled from a description, for so many channels that are not alpha, or from boxes. */
bool colours_describe(colour_plan *plan, const box_contents *contents, uint32_t opaque_count,
                      diagnosis *why);
/* Only in a JPX file are the boxes ranked, by their precedence and approximation. */
void colours_add_box(colour_plan *plan, const gpuj2k_box *colr, bool is_ranked);
/* Also adds a specification for simpler readers, where a true one can be had. */
void colours_choose_brand(colour_plan *plan, const file_traits *traits);
void colours_free(colour_plan *plan);

/* The signature, ftyp, and rreq if the brand needs it. */
void write_file_type(field_writer *out, const colour_plan *plan, const file_traits *traits);
void write_colours(field_writer *out, const colour_plan *plan);

#endif
