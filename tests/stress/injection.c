#include "tests/stress/injection.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#include "tests/simt/controls.h"

static _Atomic fault_kind armed;
static atomic_uint_fast64_t calls, first_failure, last_failure;

bool fault_strikes(fault_kind kind) {
    if (kind != armed)
        return false;
    const uint64_t call = ++calls;
    return call >= first_failure && call <= last_failure;
}

#ifdef GPUJ2K_SIMT
static bool cuda_call_fails(void) { return fault_strikes(CUDA_CALL); }
__attribute__((constructor)) static void hook_emulator(void) { simt_call_fails = cuda_call_fails; }
bool cuda_is_emulated(void) { return true; }
uint64_t emulated_allocations(void) { return simt_live_allocations(); }
#else
bool cuda_is_emulated(void) { return false; }
uint64_t emulated_allocations(void) { return 0; }
#endif

void fault_arm(fault_kind kind, uint64_t call, bool lasts) {
    calls = 0;
    first_failure = call;
    last_failure = lasts ? UINT64_MAX : call;
    armed = kind;
}

bool fault_disarm(void) {
    armed = NO_FAULT;
    return calls >= first_failure;
}

#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return fault_strikes(HOST_RESOURCE) ? (failure) : __real_##name arguments;                 \
    }

/* clang-format off */
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *memory, size_t size), (memory, size))
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(int, posix_memalign, ENOMEM, (void **memory, size_t alignment, size_t size),
     (memory, alignment, size))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
     (thread, attributes, run, argument))
/* clang-format on */
