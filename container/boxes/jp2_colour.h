/* Chooses among a file's colour specifications (T.800 I.5.3.3 and T.801 M.11.7). */
#ifndef CONTAINER_BOXES_JP2_COLOUR_H
#define CONTAINER_BOXES_JP2_COLOUR_H

#include "container/boxes/boxes.h"

/* Gives the colour space, and fills in the metadata's profile, EnumCS and parameters. A JP2 file's
 * first specification that we understand decides. Other brands rank theirs. */
gpuj2k_colour_space colour_boxes_read(const box_list *file, bool are_ranked,
                                      gpuj2k_metadata *metadata);
/* How many channels a colour space describes, or 0 if that is not known. */
uint32_t colours_in_enumerated_space(uint32_t enumerated);
uint32_t colours_in_space(gpuj2k_colour_space space, const gpuj2k_metadata *metadata);

#endif
