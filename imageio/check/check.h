/* Whether a JPEG 2000 file is sound, valid and made to a profile.
 *
 * The decoder forgives whatever it safely can, and passes over what it does not need. So the
 * headers are read again here, against the letter of the standard. Whether the blocks are sound
 * only decoding can say: the caller decodes every component, and hands in the report. */
#ifndef IMAGEIO_CHECK_CHECK_H
#define IMAGEIO_CHECK_CHECK_H

#include "gpuj2k/presets.h"
#include "imageio/jpeg2000/organisation.h"

enum { CINEMA_COMPONENTS = 3 };

typedef struct { /* starts as all zeros. Each list is the warnings of its remarks, a line each. */
    remarks violations; /* of the standard */
    remarks deviations; /* from the profile */
    remarks notes;      /* of what is no fault */

    /* What the markers show, for the profile. */
    uint64_t codestream_bytes, component_bytes[CINEMA_COMPONENTS];
    bool has_coding_in_tiles;
    bool has_packets_changed_in_tiles; /* by POC or PPT */
} verdict;

#define note_violation(found, ...) note_warning(&(found)->violations, __VA_ARGS__)
#define note_deviation(found, ...) note_warning(&(found)->deviations, __VA_ARGS__)

/* The path, which may be NULL, says by its extension what the file claims to be. */
void check_structure(const coded_file *coded, const char *path, verdict *found);
/* Sorts the gpuj2k_warning bits of opening or decoding it. */
void check_warnings(uint32_t warnings, verdict *found);

typedef struct {
    /* What it leaves at zero may be anything, unless that is stated. Its flags must be there. */
    gpuj2k_coding coding;
    uint32_t stated;         /* stated_option bits */
    uint32_t unwanted_flags; /* gpuj2k_coding_flags that must not be there */
    uint32_t needs;          /* gpuj2k_preset_needs */
    double ratio;            /* the least compression of the codestream, roughly; or 0 */
    double frame_rate;       /* for the levels of an IMF profile; or 0 */
} file_profile;

/* After check_structure. */
void check_profile(const coded_file *coded, const file_profile *wanted, verdict *found);
/* The part of that which no coding option can bring about. */
void check_needs(const gpuj2k_image *image, uint32_t needs, verdict *found);

#endif
