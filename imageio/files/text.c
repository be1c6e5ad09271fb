#include "imageio/files/text.h"
#include "imageio/files/files.h"

#include <ctype.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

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

static bool starts_with(const input_file *file, const char *mark) {
    return file->size >= strlen(mark) && !memcmp(file->data, mark, strlen(mark));
}

blob read_text_file(const char *path, remarks *notes) {
    input_file file;
    if (!input_open(path, 0, &file, notes))
        return (blob){0};
    const bool is_wide = starts_with(&file, "\xFF\xFE") || starts_with(&file, "\xFE\xFF");
    const size_t skipped = starts_with(&file, "\xEF\xBB\xBF") ? 3 : 0, size = file.size - skipped;
    const blob text = is_wide ? convert_text(UTF_8, "UTF-16", file.data, file.size)
                              : (blob){calloc(size + 1, 1), size};
    if (!text.data)
        note_error(notes, is_wide ? "it starts as UTF-16, but is not valid" : "out of memory");
    else if (!is_wide && size)
        memcpy(text.data, file.data + skipped, size);
    input_close(&file);
    return text;
}

bool is_all_padding(const uint8_t *bytes, size_t size) {
    while (size && (!bytes[size - 1] || isspace(bytes[size - 1])))
        size--;
    return !size;
}
