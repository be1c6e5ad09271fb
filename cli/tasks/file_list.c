/* Lists of file names, as editors, shells and `find -print0` write them. */
#include "cli/messages/text.h"
#include "cli/tasks/plan.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool starts_with(const input_file *file, const char *mark) {
    return file->size >= strlen(mark) && !memcmp(file->data, mark, strlen(mark));
}

/* Names are bytes, unless a byte-order mark says UTF-16, which is what PowerShell's ">" writes. */
static blob text_of(const input_file *file) {
    if (starts_with(file, "\xFF\xFE") || starts_with(file, "\xFE\xFF"))
        return convert_text(UTF_8, "UTF-16", file->data, file->size);
    uint8_t *copy = calloc(file->size + 1, 1);
    return (blob){copy ? memcpy(copy, file->data, file->size) : NULL, file->size};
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
    const blob list = input_open(path, 0, &file, &notes) ? text_of(&file) : (blob){0};
    input_close(&file);
    char *text = (char *)list.data;
    const size_t size = list.size;
    if (!text)
        note_error(&notes, "it starts as UTF-16, but is not valid");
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
