/* A status with the first detailed message, and the warnings met on the way. */
#ifndef BASE_DIAGNOSIS_H
#define BASE_DIAGNOSIS_H

#include "base/portable.h"
#include "gpuj2k/gpuj2k.h"

BEGIN_C_DECLARATIONS

typedef struct {
    gpuj2k_status status;
    gpuj2k_limit limit;
    uint32_t warnings;
    uint64_t offset;
    char message[sizeof(((gpuj2k_report *)0)->message)];
} diagnosis;

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1), cold))

/* For hot paths: it leaves the long message, which means nothing while the status is OK. */
static inline void diagnosis_clear(diagnosis *why) {
    why->status = GPUJ2K_OK;
    why->limit = GPUJ2K_LIMIT_NONE;
    why->warnings = 0;
}

static inline bool failed(const diagnosis *why) { return why->status < 0; }

static inline bool lacks_memory(const diagnosis *why) {
    return why->status == GPUJ2K_E_MEMORY ||
           (why->status == GPUJ2K_E_LIMIT &&
            (why->limit == GPUJ2K_LIMIT_HOST_BYTES || why->limit == GPUJ2K_LIMIT_DEVICE_BYTES));
}

/* Each records an error unless there is one already. The `fail` macros below also give false, so
 * that `return fail(...)` ends a function that returns whether it worked. */
PRINTF_LIKE(3) void record_error(diagnosis *why, gpuj2k_status status, const char *format, ...);
PRINTF_LIKE(4)
void record_error_at(diagnosis *why, gpuj2k_status status, uint64_t offset, const char *format,
                     ...);
PRINTF_LIKE(3) void record_limit(diagnosis *why, gpuj2k_limit limit, const char *format, ...);

#define fail(...) (record_error(__VA_ARGS__), false)
#define fail_at(...) (record_error_at(__VA_ARGS__), false)
#define fail_limit(...) (record_limit(__VA_ARGS__), false)
#define fail_memory(why) fail(why, GPUJ2K_E_MEMORY, "out of host memory")
#define fail_thread(why) fail(why, GPUJ2K_E_MEMORY, "a thread could not be started")

/* Adds the warnings of `from`, and its outcome if that is worse than the one in `into`. */
void diagnosis_merge(diagnosis *into, const diagnosis *from);
/* Turns missing or damaged data into GPUJ2K_PARTIAL and a warning. Other errors stay. */
void diagnosis_accept_partial(diagnosis *why);

END_C_DECLARATIONS
#endif
