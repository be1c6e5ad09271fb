/* The .aux.xml file that tells GDAL what it reads from no box of JPEG 2000: NoData, the names,
 * scales, offsets and units of bands, and its own metadata items. sidecars.h reads such files. */
#ifndef IMAGEIO_METADATA_AUXILIARY_H
#define IMAGEIO_METADATA_AUXILIARY_H

#include "imageio/description/description.h"
#include "imageio/files/files.h"

/* Gives text in the description's memory; none if there is nothing to say. */
bool auxiliary_of(description *picture, blob *xml, remarks *notes);
/* Gives the finished image its name, and puts the text beside it. Neither is kept unless both may
 * be, and the image comes last, so one that exists is never without it. Closes the image. */
bool auxiliary_keep_with(output_file *image, const char *image_path, uint32_t flags,
                         const blob *xml, remarks *notes);
bool auxiliary_exists(const char *image_path);
/* For after a .aux.xml file has been read, as it may repeat the items of the image. */
bool forget_repeated_items(description *picture, remarks *notes);

#endif
