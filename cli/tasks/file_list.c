/* Lists of file names, as editors, shells and `find -print0` write them. */
#include "cli/messages/text.h"
#include "cli/tasks/plan.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool starts_with(const input_file *file, const char *mark) {
    return file->size >= strlen(mark) && !memcmp(file->data, mark, strlen(mark));
}

/* UTF-16 is what PowerShell's ">" writes. */
static bool convert_utf16(const input_file *file, char *text, size_t *size) {
    char *from = (char *)file->data, *to = text;
    size_t left = file->size, room = *size;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return false;
    const bool worked = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    (void)iconv_close(converter);
    *size = (size_t)(to - text);
    return worked;
}

/* Gives the text with a terminator, to be freed. */
static char *text_of(const input_file *file, size_t *size, remarks *notes) {
    *size = 2 * file->size;
    char *text = calloc(*size + 1, 1);
    if (!text) {
        note_error(notes, "out of memory");
    } else if (!starts_with(file, "\xFF\xFE") && !starts_with(file, "\xFE\xFF")) {
        memcpy(text, file->data, *size = file->size);
    } else if (!convert_utf16(file, text, size)) {
        note_error(notes, "it starts as UTF-16, but is not valid");
    }
    return text;
}

/* Blanks and quotes around a name are part of it only if there is such a file. */
static const char *name_in_line(char *line) {
    if (access(line, F_OK) == 0)
        return line;
    if (!strncmp(line, "\xEF\xBB\xBF", 3))
        return name_in_line(line + 3);
    line += strspn(line, " \t");
    char *end = line + strlen(line);
    while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    if (end - line >= 2 && line[0] == '"' && end[-1] == '"')
        line++, end--;
    *end = '\0';
    return line;
}

bool read_file_list(const char *path, bool take(void *context, const char *name), void *context) {
    remarks notes = {0};
    input_file file;
    size_t size = 0;
    char *text = input_open(path, 0, &file, &notes) ? text_of(&file, &size, &notes) : NULL;
    input_close(&file);
    bool worked = !notes.error[0] || complain("%s: %s", path, notes.error);
    const char *line_ends = text && memchr(text, '\0', size) ? "" : "\r\n";
    for (size_t at = 0, length; worked && text && at < size; at += length + 1) {
        length = strcspn(text + at, line_ends);
        text[at + length] = '\0';
        const char *name = name_in_line(text + at);
        worked = !*name || take(context, name);
    }
    free(text);
    return worked;
}
