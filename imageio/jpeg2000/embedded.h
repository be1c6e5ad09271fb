/* A user's own XML on its way into a box, and any box on its way back. */
#ifndef IMAGEIO_JPEG2000_EMBEDDED_H
#define IMAGEIO_JPEG2000_EMBEDDED_H

#include "imageio/jpeg2000/coded.h"

/* Attaches the bytes as they are, in the place of any equal ones. */
bool attach_xml(description *described, const void *data, size_t size, remarks *notes);
/* The same for a file, if it is well formed. */
bool embed_xml_file(description *described, const char *path, uint64_t max_bytes, remarks *notes);
/* The contents of one box, which lie in the file. The name is a type, such as "xml" or "colr", or
 * ICC, XMP, EXIF, IPTC or GeoJP2, which come without what leads them in their box. Where there
 * are several, ":N" follows it, counted from 0. */
bool find_embedded(const coded_file *coded, const char *name, blob *contents, remarks *notes);

#endif
