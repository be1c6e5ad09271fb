/* jpylyzer's judgement of JP2 files. It is slow to start, so the files are judged together. */
#ifndef CONFORMANCE_CROSSCHECK_VALIDATOR_H
#define CONFORMANCE_CROSSCHECK_VALIDATOR_H

#include "kit/case.h"
#include "kit/tally.h"

typedef struct {
    phrase folder;
    uint32_t count;
} validator;

bool validator_can_judge(const test_case *plan);
void validator_add(validator *files, const char *name, byte_array stream);
/* Prints each invalid file with its failed tests, and removes the files. */
tally validator_finish(validator *files);

#endif
