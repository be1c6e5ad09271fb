/* Jobs that run on the CPU and, where there is a GPU or the emulation, on CUDA as well. Both must
 * give the same outcome and the same bytes. */
#ifndef TESTS_ENCODER_EVERY_BACKEND_H
#define TESTS_ENCODER_EVERY_BACKEND_H

#include "tests/support/picture.h"

typedef struct {
    gpuj2k_report report;
    byte_list file; /* empty after a failure */
} outcome;

/* The coding and the metadata need no struct_size. */
outcome encode_everywhere(const gpuj2k_pixels *pixels, gpuj2k_coding coding,
                          gpuj2k_metadata metadata);
/* The metadata may be NULL. */
outcome transcode_everywhere(const byte_list *file, uint32_t flags,
                             const gpuj2k_metadata *metadata);

/* Asserts success, with no warning. */
byte_list file_of(outcome result);
byte_list must_encode_everywhere(const picture *image, gpuj2k_coding coding);
void expect_refused(outcome result, gpuj2k_status status, const char *words);

#endif
