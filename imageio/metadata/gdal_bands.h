/* Things that GDAL says in plain metadata items, although they bear on what the samples mean. */
#ifndef IMAGEIO_METADATA_GDAL_BANDS_H
#define IMAGEIO_METADATA_GDAL_BANDS_H

#include "imageio/description/description.h"

#define JOINT_NODATA_ITEM "NODATA_VALUES"

/* Once all items have been read, from the image and from beside it. */
bool settle_gdal_items(description *picture, remarks *notes);
/* Makes the roles agree with what GDAL calls each band, and keeps only the names that say more. */
void follow_interpretations(description *picture);

#endif
