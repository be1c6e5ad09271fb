#include "imageio/files/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

size_t utf8_sequence_length(const uint8_t *at, size_t left) {
    const size_t length = at[0] < 0x80   ? 1
                          : at[0] < 0xC2 ? 0
                          : at[0] < 0xE0 ? 2
                          : at[0] < 0xF0 ? 3
                          : at[0] < 0xF5 ? 4
                                         : 0;
    uint8_t low = at[0] == 0xE0 ? 0xA0 : at[0] == 0xF0 ? 0x90 : 0x80;
    uint8_t high = at[0] == 0xED ? 0x9F : at[0] == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xBF)
        if (i >= left || at[i] < low || at[i] > high)
            return 0;
    return length;
}

char *utf8_text(const void *bytes, size_t size) {
    const uint8_t *at = bytes, *end = at + size;
    while (end > at && !end[-1]) /* some writers count a terminator */
        end--;
    char *text = malloc(2 * size + 1), *to = text;
    if (!text)
        return NULL;
    for (size_t length; at < end; at += length ? length : 1) {
        length = utf8_sequence_length(at, (size_t)(end - at));
        if (!*at) {
            *to++ = ' ';
        } else if (length) {
            to = mempcpy(to, at, length);
        } else {
            *to++ = (char)(0xC0 | *at >> 6);
            *to++ = (char)(*at & 0xBF);
        }
    }
    *to = '\0';
    return text;
}

bool is_all_padding(const uint8_t *bytes, size_t size) {
    while (size && (!bytes[size - 1] || isspace(bytes[size - 1])))
        size--;
    return !size;
}

char *latin_if_possible(const char *text) {
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
    char *copy = strdup(text), *to = copy;
    for (size_t length; copy && at <= end; at += length) {
        length = utf8_sequence_length(at, (size_t)(end + 1 - at));
        if (!length || at[0] > 0xC3)
            return memcpy(copy, text, strlen(text) + 1);
        *to++ = (char)(length == 1 ? at[0] : at[0] << 6 | (at[1] & 0x3F));
    }
    return copy;
}
