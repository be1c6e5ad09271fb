#include "openjp2/messages.h"

#include <stdarg.h>
#include <string.h>

void tell(const messages *to, message_kind kind, const char *format, ...) {
    if (!to->callbacks[kind])
        return;
    char line[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(line, sizeof line - 1, format, values);
    va_end(values);
    memcpy(line + strlen(line), "\n", sizeof "\n");
    to->callbacks[kind](line, to->users[kind]);
}
