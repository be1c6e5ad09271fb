/* A description between the boxes and comments of JPEG 2000. */
#ifndef IMAGEIO_JPEG2000_BOXES_H
#define IMAGEIO_JPEG2000_BOXES_H

#include "imageio/jpeg2000/coded.h"

/* Describes the channels that the view's flags, sign and colour space give, and sets its flags and
 * components so that it gives just those: a palette stays one where the library can give it as one,
 * and alpha stays where it is among the bands. `has_sidecar` may be NULL. */
bool coded_describe(const coded_file *coded, gpuj2k_view *view, const read_options *options,
                    description *described, bool *has_sidecar, remarks *notes);
/* Drops the comments by which an encoder signs its work, as they are untrue of any other file. */
void forget_signatures(description *described);

/* Both live in the description's memory. The first tells the pixels what their channels are. */
bool label_pixels(description *described, gpuj2k_pixels *pixels, remarks *notes);
bool metadata_of(description *described, bool is_boxed, gpuj2k_metadata *metadata, remarks *notes);
/* The same for a copy of the file that keeps its header box. */
bool metadata_for_transcoding(description *described, const coded_file *coded, bool is_boxed,
                              gpuj2k_metadata *metadata, remarks *notes);
/* Whether the file has this profile and these boxes. */
bool coded_has_metadata(const coded_file *coded, const gpuj2k_metadata *wanted);
/* Whether the copy has every box of the original that is metadata. */
bool coded_has_boxes_of(const coded_file *copy, const coded_file *original);

/* What a uuid box holds, or NULL if that is not known. */
const char *box_purpose(const gpuj2k_box *box);

#endif
