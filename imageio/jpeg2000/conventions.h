/* What the reader and the writer of JPEG 2000 metadata agree on. */
#ifndef IMAGEIO_JPEG2000_CONVENTIONS_H
#define IMAGEIO_JPEG2000_CONVENTIONS_H

#include "imageio/jpeg2000/coded.h"

enum { UUID_BYTES = 16 };
enum { BOX_OF_ITEMS = BLOCK_KINDS, BOX_KINDS }; /* beside block_kind; see metadata/items.h */

typedef struct {
    const char *name, *uuid;
} uuid_box;

extern const uuid_box uuid_boxes[BOX_KINDS]; /* the profile has none */

/* A bare codestream says which channels are colours and alpha in a comment, such as
 * "gpuj2k channels: colour,band,alpha". Bands at the end are left out. */
#define ROLES_COMMENT "gpuj2k channels: "

enum { ENUMERATED_LAB = 14, LAB_PARAMETER_BYTES = 28 }; /* T.801 table M.25 and M.11.7.4.1 */

/* The EP field that makes JPX's Lab the same as TIFF's. */
void lab_parameters(uint32_t bits, uint8_t parameters[LAB_PARAMETER_BYTES]);
static inline bool box_is(const gpuj2k_box *box, const char *type) {
    return !memcmp(box->type, type, sizeof box->type);
}
/* A superbox's too, which the library does not give. Empty if they are not all in the file. */
blob box_contents(const coded_file *coded, const gpuj2k_box *box);

#endif
