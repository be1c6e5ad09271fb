#include "imageio/files/text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdlib.h>

blob convert_text(const char *to, const char *from, const void *bytes, size_t size) {
    size_t room = 2 * size; /* no character takes more than twice its bytes in UTF-8 or Latin-1 */
    char *text = calloc(room + 1, 1), *out = text, *in = (char *)bytes;
    iconv_t converter = iconv_open(to, from);
    const bool is_open = converter != (iconv_t)-1;
    const bool worked =
        text && is_open && (!size || iconv(converter, &in, &size, &out, &room) != (size_t)-1);
    if (is_open)
        (void)iconv_close(converter);
    if (worked)
        return (blob){(uint8_t *)text, (size_t)(out - text)};
    free(text);
    return (blob){0};
}

bool is_all_padding(const uint8_t *bytes, size_t size) {
    while (size && (!bytes[size - 1] || isspace(bytes[size - 1])))
        size--;
    return !size;
}
