#include "tests/support/edits.h"

#include <criterion/criterion.h>

static size_t find_bytes(const byte_list *file, const void *bytes) {
    const uint8_t *found = memmem(file->items, file->count, bytes, 4);
    cr_assert_not_null(found);
    return (size_t)(found - file->items);
}

size_t find_marker(const byte_list *file, marker code) {
    size_t at = find_bytes(file, "\xFF\x4F\xFF\x51") + 2;
    while (load_big_endian(file->items + at, 2) != code) {
        cr_assert_neq(load_big_endian(file->items + at, 2), MARKER_SOD);
        at += 2 + load_big_endian(file->items + at + 2, 2);
    }
    return at;
}

size_t find_tile_part(const byte_list *file, uint32_t index) {
    size_t at = find_marker(file, MARKER_SOT);
    while (index--)
        at += load_big_endian(file->items + at + 6, 4);
    return at;
}

size_t find_box(const byte_list *file, const char type[4]) { return find_bytes(file, type) - 4; }

void replace_bytes(byte_list *file, size_t at, size_t removed, const void *added, size_t count) {
    byte_list edited = {0};
    const bool has_room =
        list_append(&edited, file->items, at) && list_append(&edited, added, count) &&
        list_append(&edited, file->items + at + removed, file->count - at - removed);
    cr_assert(has_room);
    list_free(file);
    *file = edited;
}

void add_to_length(byte_list *file, size_t at, int64_t change) {
    store_big_endian(file->items + at, load_big_endian(file->items + at, 4) + (uint64_t)change, 4);
}

void add_header_box(byte_list *file, const char type[4], const void *contents, size_t size) {
    const size_t header = find_box(file, "jp2h");
    const size_t end = header + load_big_endian(file->items + header, 4);
    uint8_t start[8];
    store_big_endian(start, sizeof start + size, 4);
    memcpy(start + 4, type, 4);
    replace_bytes(file, end, 0, contents, size);
    replace_bytes(file, end, 0, start, sizeof start);
    add_to_length(file, header, (int64_t)(sizeof start + size));
}

void set_colour_space(byte_list *file, uint32_t enumerated) {
    store_big_endian(file->items + find_box(file, "colr") + 11, enumerated, 4);
}
