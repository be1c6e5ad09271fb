/* Text out of files, which hold it in UTF-8 or in Latin-1 whatever their standards say. */
#ifndef IMAGEIO_FILES_TEXT_H
#define IMAGEIO_FILES_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the UTF-8 sequence (RFC 3629) that starts the bytes, or 0 if there is none. */
size_t utf8_sequence_length(const uint8_t *at, size_t left);
/* A string to be freed, or NULL. Bytes that are not UTF-8 are taken as Latin-1. */
char *utf8_text(const void *bytes, size_t size);
/* A copy in Latin-1, as comments are stored, or in UTF-8 if that cannot hold it. */
char *latin_if_possible(const char *text);
/* Whether there is nothing but white space and NULs. */
bool is_all_padding(const uint8_t *bytes, size_t size);

#endif
