/* For rows after the first, a CPU has larger tables that take fewer steps. */
#ifndef ENTROPY_HT_CPU_TABLES_H
#define ENTROPY_HT_CPU_TABLES_H

#include "entropy/ht/tables.h"

enum { MEL_SYMBOL_SHIFT = CONTEXT_SHIFT + 3, RESIDUALS_ARE_LONG = 0x80 };

typedef struct {
    decode_tables common;
    uint32_t later_patterns[2 << MEL_SYMBOL_SHIFT]; /* also by the next MEL symbol */
    /* By the two u_off bits and the next 8 bits: the length, and in bytes 1 and 3 the residuals. */
    uint32_t short_residuals[(BOTH_RESIDUALS + 1) << 8];
} cpu_decode_tables;

void ht_expand_cpu_decode_tables(cpu_decode_tables *tables);

#endif
