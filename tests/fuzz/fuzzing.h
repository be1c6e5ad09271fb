/* What the fuzz targets share. An input that holds a stream ends with bytes that say what to do
 * with it, so that the stream's own offsets are as in a file. */
#ifndef TESTS_FUZZ_FUZZING_H
#define TESTS_FUZZ_FUZZING_H

#include "kit/subject.h"

typedef struct {
    uint8_t flags, reduce, layers, component;
    uint8_t x, y, width, height;
    uint8_t resize_width, resize_height;
    uint8_t filter;  /* in its low five bits, and the RGB for X'Y'Z' above them */
    uint8_t meaning; /* the sign in its low two bits, and the colour space above them */
} control_bytes;

typedef struct {
    byte_array stream; /* a copy with nothing after it, so that a read past its end is caught */
    control_bytes control;
} fuzz_input;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

fuzz_input fuzz_input_split(const uint8_t *data, size_t size);
/* Its list of components, if it has one, is the number that the caller keeps. */
gpuj2k_view view_of_control(control_bytes control, uint32_t *component);
/* The plain CPU code beside the fastest, or beside the kernels. Limits keep each input quick. */
subject *fuzz_subject(gpuj2k_backend second);

/* Aborts, which the fuzzer takes as a finding. */
void require(bool holds, const char *claim, const phrase *why);
/* A failure must be the input's fault, and must say what it is. */
void require_clean_refusal(const gpuj2k_report *report, const phrase *why);

#endif
