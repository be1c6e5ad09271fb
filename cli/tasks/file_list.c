/* Lists of file names, as editors, shells and `find -print0` write them. */
#include "cli/messages/text.h"
#include "cli/tasks/plan.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    const blob list = read_text_file(path, &notes);
    char *text = (char *)list.data;
    const size_t size = list.size;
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
