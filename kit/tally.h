/* Counts the outcomes of checks and prints the closing line. */
#ifndef KIT_TALLY_H
#define KIT_TALLY_H

#include <stdio.h>
#include <stdlib.h>

#include "kit/basics.h"

typedef enum { PASSED, FAILED, SKIPPED, VERDICT_COUNT } verdict;

typedef struct {
    uint32_t counts[VERDICT_COUNT];
} tally;

static inline verdict verdict_of(bool has_passed) { return has_passed ? PASSED : FAILED; }

static inline const char *verdict_name(verdict outcome) {
    return outcome == PASSED ? "pass" : outcome == FAILED ? "FAIL" : "skip";
}

static inline void tally_print_heading(const char *subject) {
    printf("\n| %-20s | Passed | Failed | Skipped |\n| --- | --- | --- | --- |\n", subject);
}

/* Also adds the row to the total. */
static inline void tally_print_row(const char *name, const tally *row, tally *total) {
    printf("| %-20s | %6u | %6u | %7u |\n", name, row->counts[PASSED], row->counts[FAILED],
           row->counts[SKIPPED]);
    for (uint32_t i = 0; i < VERDICT_COUNT; i++)
        total->counts[i] += row->counts[i];
}

/* Returns the program's exit status. A run that checked nothing is not a success. */
static inline int tally_finish(const tally *total) {
    printf("\n%u passed, %u failed, %u skipped\n", total->counts[PASSED], total->counts[FAILED],
           total->counts[SKIPPED]);
    if (total->counts[FAILED])
        return EXIT_FAILURE;
    return total->counts[PASSED] ? EXIT_SUCCESS : EXIT_ALL_SKIPPED;
}

#endif
