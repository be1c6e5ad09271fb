/* Giving a finished file its name without destroying another, whatever other processes do.
 * A name is available if nothing has it, or an empty file, or one with the very same bytes. */
#ifndef IMAGEIO_FILES_NAMING_H
#define IMAGEIO_FILES_NAMING_H

#include <stdbool.h>

bool name_is_available(const char *from, const char *to);
/* `from` is gone if it works. Otherwise errno is EEXIST if the name was not available. */
bool rename_unless_taken(const char *from, const char *to);
/* Puts the file and its entry in the folder on the disk. */
bool make_name_durable(const char *path);

#endif
