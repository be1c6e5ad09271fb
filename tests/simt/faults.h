/* What fault injection needs of the emulated runtime. */
#ifndef TESTS_SIMT_FAULTS_H
#define TESTS_SIMT_FAULTS_H

#include "core/portable.h"

BEGIN_C_DECLARATIONS

/* If set, it is asked at each launch and at each call but those that release something. */
extern bool (*simt_call_fails)(void);
/* Device and pinned ones. */
size_t simt_live_allocations(void);

END_C_DECLARATIONS
#endif
