/* What a program that uses CUDA itself may be doing while it calls a codec. */
#ifndef TESTS_SCHEDULER_GUEST_H
#define TESTS_SCHEDULER_GUEST_H

#include "base/portable.h"

BEGIN_C_DECLARATIONS

/* In CUDA's default mode, which restricts every thread of the process. */
bool host_begins_capture(void *stream);
bool host_ends_capture(void *stream); /* false if it was spoilt */
void host_leaves_an_error(void);
bool host_takes_its_error(void);
int32_t stream_priority(void *stream);

/* Makes a context that is not the primary one current. NULL where only the runtime is emulated. */
void *host_creates_context(void);
void *host_context(void);
void *host_allocates(size_t size);
bool host_downloads(void *to, const void *from, size_t size);

END_C_DECLARATIONS
#endif
