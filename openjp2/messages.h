/* The three callbacks through which a client hears of errors, warnings and progress. */
#ifndef OPENJP2_MESSAGES_H
#define OPENJP2_MESSAGES_H

#include <openjpeg.h>
#include <stdbool.h>

typedef enum { MESSAGE_ERROR, MESSAGE_WARNING, MESSAGE_INFO, MESSAGE_KINDS } message_kind;

typedef struct {
    opj_msg_callback callbacks[MESSAGE_KINDS];
    void *users[MESSAGE_KINDS];
} messages;

/* Adds the line's end. */
__attribute__((format(printf, 3, 4))) void tell(const messages *to, message_kind kind,
                                                const char *format, ...);

/* A call that fails gives one error, since libvips counts them. GDAL shows every warning to its
 * user, so one is given only where the result is not what was asked for. */
#define fail(to, ...) (tell(to, MESSAGE_ERROR, __VA_ARGS__), false)
#define warn(to, ...) tell(to, MESSAGE_WARNING, __VA_ARGS__)
#define inform(to, ...) tell(to, MESSAGE_INFO, __VA_ARGS__)

static inline bool fail_memory(const messages *to) { return fail(to, "out of memory"); }

#endif
