/* What tests can do to the emulated runtime, and ask of it. */
#ifndef TESTS_SIMT_CONTROLS_H
#define TESTS_SIMT_CONTROLS_H

#include "base/portable.h"

BEGIN_C_DECLARATIONS

/* If set, it is asked at each launch and at each call but those that release something. */
extern bool (*simt_call_fails)(void);
/* Device and pinned ones. */
size_t simt_live_allocations(void);
/* Whether any call has needed the device's context, which takes a real GPU's time and memory. */
bool simt_device_has_started(uint32_t device);
/* Whether the host faults when it touches device memory. */
bool simt_guards_device_memory(void);
uint32_t simt_current_device(void);
uint64_t simt_device_choices(void); /* calls of cudaSetDevice */

END_C_DECLARATIONS
#endif
