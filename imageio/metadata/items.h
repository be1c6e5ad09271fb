/* What formats have no place of their own for, as the XML of GDAL's TIFF tag 42112:
 *
 *   <GDALMetadata>
 *     <Item name="SCALE" sample="0" role="scale">0.5</Item>
 *     <gpuj2k sample="0" nodata="-9999"/>
 *   </GDALMetadata>
 *
 * TIFF keeps it in that tag, where GDAL reads it too, and JP2 in a uuid box. GDAL passes over the
 * elements named gpuj2k, which hold the fields that it has no item for; docs/meaning.md lists them.
 */
#ifndef IMAGEIO_METADATA_ITEMS_H
#define IMAGEIO_METADATA_ITEMS_H

#include "imageio/description/description.h"

/* The description must have its channels. */
bool items_read(description *picture, const void *xml, size_t size, remarks *notes);
/* The text of GDAL's TIFF tag 42113: one NoData value for every band. */
bool nodata_read(description *picture, const void *text, size_t size, remarks *notes);
/* Gives text in the description's memory, with a NUL after its size; none if there is no item.
 * TIFF has tags of its own for some of it. */
bool items_write(description *picture, bool is_for_tiff, blob *xml, remarks *notes);

#endif
