/* Edits that give a well-formed file the quirks and faults of real ones. */
#ifndef TESTS_SUPPORT_EDITS_H
#define TESTS_SUPPORT_EDITS_H

#include "container/bytes.h"
#include "model/parameters.h"

/* Where a marker is: in the main header, or else in the first tile-part's header. */
size_t find_marker(const byte_list *file, marker code);
/* Where a tile-part starts, counted in the file's order. One past the last is the EOC. */
size_t find_tile_part(const byte_list *file, uint32_t index);
size_t find_box(const byte_list *file, const char type[4]);

void replace_bytes(byte_list *file, size_t at, size_t removed, const void *added, size_t count);
/* Adds to a big-endian field of four bytes, such as a box's or a tile-part's length. */
void add_to_length(byte_list *file, size_t at, int64_t change);
/* Appends a box to the file's JP2 header. */
void add_header_box(byte_list *file, const char type[4], const void *contents, size_t size);
/* Replaces the EnumCS of the first colr box. */
void set_colour_space(byte_list *file, uint32_t enumerated);

#endif
