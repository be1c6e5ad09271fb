/* The files beside an image that GDAL reads with it: world files, .aux.xml and .msk. */
#ifndef IMAGEIO_METADATA_SIDECARS_H
#define IMAGEIO_METADATA_SIDECARS_H

#include "imageio/description/description.h"

/* As in GDAL, .aux.xml outranks what the image says, and a world file does not. `is_found` may be
 * NULL, and is only ever set. */
bool sidecars_read(description *picture, const char *image_path, uint64_t max_bytes, bool *is_found,
                   remarks *notes);
/* The path of the image's mask file, to be freed, or NULL if it has none. */
char *sidecar_mask_path(const char *image_path);
/* For formats whose reader cannot join a mask file to the samples. The path may be NULL. */
bool sidecar_note_unread_mask(description *picture, const char *image_path, bool *is_found,
                              remarks *notes);
/* Refuses if a file beside the path would change what a new image there means. A .aux.xml file
 * that comes with the new image is an output like any other. */
bool sidecars_check_output(const char *image_path, bool gets_auxiliary, remarks *notes);
/* By its name alone. */
bool is_sidecar(const char *path);
/* Whether nothing in the image's folder is named like a sidecar of any image. One listing then
 * spares each image there some twenty look-ups. False if the folder has too many entries. */
bool folder_is_free_of_sidecars(const char *image_path, size_t most_entries);

#endif
