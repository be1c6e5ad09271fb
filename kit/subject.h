/* The subject of the checks: gpuj2k on one or two back ends. With two, every call runs on both
 * and fails unless their results are identical. */
#ifndef KIT_SUBJECT_H
#define KIT_SUBJECT_H

#include "kit/planar.h"
#include "kit/tally.h"

#define BACKEND_OPTION_HELP                                                                        \
    "  --backend NAME    cpu, cuda, or both, which also requires identical results\n"              \
    "                    (default: both if there is a GPU, else cpu)\n"

typedef struct {
    gpuj2k_codec *codecs[2];
    uint32_t count;
    gpuj2k_report report; /* of the last call */
} subject;

void print_backend(gpuj2k_backend backend);
/* These two set the struct's size themselves, and give up if they fail. */
gpuj2k_codec *create_codec(gpuj2k_config config);
gpuj2k_usage usage_of(const gpuj2k_codec *codec);

/* choice is a --backend argument or NULL. Prints which back ends run, and which is skipped. */
subject subject_create(const char *choice);
void subject_destroy(subject *ours);

/* On failure, these leave the result empty. A partial image counts as a success. */
bool subject_decode(subject *ours, byte_array stream, const gpuj2k_view *view, planar *image,
                    phrase *why);
bool subject_encode(subject *ours, const planar *image, const gpuj2k_coding *coding,
                    byte_array *stream, phrase *why);
/* Takes a job's flags, but keeps the stream boxed or bare as it is. */
bool subject_transcode(subject *ours, byte_array stream, uint32_t flags, byte_array *result,
                       phrase *why);
bool subject_decodes_to(subject *ours, byte_array stream, const gpuj2k_view *view,
                        const planar *expected, uint32_t tolerance, phrase *why);
/* To the other block coder and back, with the expected samples at each step. A stream that is
 * refused as unsupported counts as skipped. */
verdict subject_transcodes_both_ways(subject *ours, byte_array stream, const planar *expected,
                                     phrase *detail);

/* NULL, with the report filled in, if the headers cannot be read. */
gpuj2k_image *open_stream(byte_array stream, gpuj2k_report *report);
bool read_coding(byte_array stream, gpuj2k_coding *coding);
/* Whether encoding failed only because the headers alone pass a cap. */
bool is_refusal_of_cap(const gpuj2k_report *report, const gpuj2k_coding *coding);

#endif
