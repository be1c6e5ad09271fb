/* What field/README.md asks of some files beyond their samples, which a manifest cannot say. */
#ifndef CONFORMANCE_RUNNER_BEHAVIOURS_H
#define CONFORMANCE_RUNNER_BEHAVIOURS_H

#include "kit/subject.h"

typedef struct {
    const char *stream; /* relative to field/ */
    const char *summary;
    bool (*holds)(subject *ours, byte_array stream, phrase *why);
} behaviour;

extern const behaviour FIELD_BEHAVIOURS[];
extern const size_t FIELD_BEHAVIOUR_COUNT;

#endif
