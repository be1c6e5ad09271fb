/* Input that is all in view at once, and output that appears whole or not at all. */
#ifndef IMAGEIO_FILES_FILES_H
#define IMAGEIO_FILES_FILES_H

#include "imageio/files/recycler.h"

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What follows the last dot of the file's name, or the last but one for ".gz"; "" if nothing. */
const char *path_extension(const char *path);
int path_stem_length(const char *path);   /* up to the dot of its extension */
int path_folder_length(const char *path); /* up to and with the last slash */
/* A name by which the path's folder can be opened, to be freed; NULL when out of memory. */
char *path_folder(const char *path);
bool path_is_folder(const char *path);
bool extension_is_gzip(const char *extension);
static inline bool path_is_standard(const char *path) { return path[0] == '-' && !path[1]; }

typedef struct {
    const uint8_t *data;
    size_t size;
    enum { INPUT_BORROWED, INPUT_MAPPED, INPUT_ALLOCATED, INPUT_RECYCLED } storage;
    int descriptor; /* kept for a large mapped file, or else 0 */
} input_file;

/* Maps a regular file, and copies anything else ("-" is standard input) into memory or, if there is
 * much of it, a scratch file. Undoes gzip, up to max_bytes unless that is 0. */
bool input_open(const char *path, uint64_t max_bytes, input_file *file, remarks *notes);
/* The same for one of many files, which is read into one of the buffers where that is quicker. */
bool input_open_among_many(const char *path, uint64_t max_bytes, recycler *buffers,
                           bool is_all_wanted, input_file *file, remarks *notes);
bool input_map(int descriptor, input_file *file, remarks *notes);
/* Copies from a file that has a descriptor, which unlike touching the mapping takes no memory. */
bool input_read_at(const input_file *file, uint64_t offset, void *to, size_t size);
/* For a mapped file that is about to be used in full. A failing disk gives an error here, where
 * touching the pages would end the process. */
bool input_prefetch(const input_file *file, remarks *notes);
/* Lets what was used of a mapped file leave memory. */
void input_evict(const input_file *file);
void input_close(input_file *file);

/* A file with no name in TMPDIR, or -1. */
int open_scratch_file(void);
/* Blames errno on the scratch folder, and returns false. */
bool refuse_scratch(remarks *notes);
/* A negative offset writes at the descriptor's position. */
bool write_all(int descriptor, off_t offset, const uint8_t *data, size_t size);

typedef struct output_file output_file;

typedef enum {
    OUTPUT_GZIP = 1 << 0,
    OUTPUT_SEEKS = 1 << 1, /* it will be written out of order or read back, even if it is a pipe */
    OUTPUT_OVERWRITES = 1 << 2, /* it may take the place of a file that holds something else */
    OUTPUT_DURABLE = 1 << 3,    /* it is on the disk before it gets its name */
    OUTPUT_IS_NEW = 1 << 4      /* nothing had its name a moment ago, so nothing is looked for */
} output_flags;

/* Whether the path is a pipe or a device, where what is written cannot be taken back. */
bool output_is_in_place(const char *path);
/* Starts a file with no name, or else a temporary one. "-" is standard output. Borrows the remarks.
 */
output_file *output_open(const char *path, uint32_t flags, remarks *notes);
bool output_write(output_file *file, const void *data, size_t size);
/* Reentrant. Leaves the position, at which output_write continues, as it is. */
bool output_write_at(output_file *file, uint64_t offset, const void *data, size_t size);
bool output_read_at(output_file *file, uint64_t offset, void *to, size_t size);
bool output_read_back(output_file *file, input_file *written);
/* Ends the writing, so that many files can wait to be kept together. */
bool output_finish(output_file *file);
/* Whether a finished file could be kept as things stand, which is asked of all files of a set. */
bool output_may_be_kept(output_file *file);
/* Gives the file its name or removes it, and says whether it was kept. The file may be NULL. */
bool output_close(output_file *file, bool keep);
/* Says that a file is in the way, and why if that is not NULL. Returns false. */
bool refuse_existing(const char *path, const char *why, remarks *notes);
/* For a process that is about to die: removes every unfinished file, and blocks all output. */
void output_abandon_all(void);

#ifdef __cplusplus
}
#endif
#endif
