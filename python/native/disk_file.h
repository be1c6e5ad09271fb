/* Files on disk, read by offset from any thread.
 *
 * A list may name more files than a process can have open, and a mapped file would end the process
 * if it were cut while in use. So each file is read with pread, and only the ones that were opened
 * most recently keep their descriptors. The others are opened again when they are needed, and
 * checked to be the same as before. */
#ifndef PYTHON_NATIVE_DISK_FILE_H
#define PYTHON_NATIVE_DISK_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The functions give 0, an errno value, or one of these. */
enum { DISK_FILE_IS_SPECIAL = -1, DISK_FILE_HAS_CHANGED = -2 };

typedef struct disk_file disk_file;

/* Opens nothing yet. A pinned file keeps its descriptor, so it may be renamed or removed. */
disk_file *disk_file_at(const char *path, bool is_pinned);
disk_file *disk_file_adopt(int descriptor);
void disk_file_free(disk_file *file);

int disk_file_size(disk_file *file, uint64_t *size);
int disk_file_read(disk_file *file, uint64_t offset, void *to, size_t size);

#endif
