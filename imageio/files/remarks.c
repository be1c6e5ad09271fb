#include "imageio/files/remarks.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void note_error(remarks *notes, const char *format, ...) {
    if (notes->error[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(notes->error, sizeof notes->error, format, arguments);
    va_end(arguments);
}

void note_warning(remarks *notes, const char *format, ...) {
    char line[320];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *end = line; (end = strchr(end, '\n'));)
        *end = ' ';
    const size_t used = strlen(notes->warnings);
    if (!strstr(notes->warnings, line))
        (void)snprintf(notes->warnings + used, sizeof notes->warnings - used, "%s\n", line);
}
