/* Metadata between the picture formats and the boxes of a JP2 or JPH file. */
#ifndef IMAGEIO_JPEG2000_BOXES_H
#define IMAGEIO_JPEG2000_BOXES_H

#include "imageio/jpeg2000/coded.h"

typedef struct {
    gpuj2k_metadata metadata;
    gpuj2k_box *boxes;
    blob contents[METADATA_KINDS];
} box_set;

/* Both borrow from what they are given. */
bool boxes_from_metadata(box_set *set, const picture_metadata *metadata, remarks *notes);
bool boxes_from_coded(box_set *set, const coded_file *coded, remarks *notes);
void boxes_free(box_set *set);

bool metadata_from_boxes(picture_metadata *metadata, const gpuj2k_image *image, remarks *notes);
/* Warns unless each comment is an encoder's signature or the text `kept`, which may be NULL. */
void warn_of_dropped_comments(const gpuj2k_image *image, const char *kept, remarks *notes);
/* What a uuid box holds, or NULL if that is not known. */
const char *box_purpose(const gpuj2k_box *box);
/* With an ICC profile, the colour space is the one that it is a profile of. */
picture_shape frame_shape(const frame *described, const gpuj2k_image *image);

#endif
