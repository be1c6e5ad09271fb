/* Text in the encodings that formats and systems state. Nothing here guesses one. */
#ifndef IMAGEIO_FILES_TEXT_H
#define IMAGEIO_FILES_TEXT_H

#include "imageio/files/memory.h"

#define UTF_8 "UTF-8"
#define LATIN_1 "ISO-8859-1"

/* Takes iconv's names. The text is to be freed, and has a NUL after its size. Its data is NULL if
 * the bytes are not in the one encoding or do not fit the other. */
blob convert_text(const char *to, const char *from, const void *bytes, size_t size);
/* A text file's bytes, in the same form, without a byte-order mark. They are as they are, unless
 * the mark says UTF-16, which is what PowerShell's ">" writes. */
blob read_text_file(const char *path, remarks *notes);
/* Whether there is nothing but white space and NULs. */
bool is_all_padding(const uint8_t *bytes, size_t size);

#endif
