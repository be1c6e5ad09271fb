/* Makes the n-th call of one kind fail. The linker sends the program's allocations here. */
#ifndef TESTS_STRESS_INJECTION_H
#define TESTS_STRESS_INJECTION_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { NO_FAULT, HOST_RESOURCE, CALLBACK, CUDA_CALL } fault_kind;

/* Calls are counted from 1. If the fault lasts, every later call fails too. */
void fault_arm(fault_kind kind, uint64_t call, bool lasts);
/* Says whether the fault happened. */
bool fault_disarm(void);
/* Counts a call, and says whether it must fail. */
bool fault_strikes(fault_kind kind);
/* CUDA calls can be failed, and device memory counted, only through tests/simt. */
bool cuda_is_emulated(void);
uint64_t emulated_allocations(void);

#endif
