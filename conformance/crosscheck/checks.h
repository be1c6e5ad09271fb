/* What is asked of each case. A check that does not apply says nothing and is not counted. */
#ifndef CONFORMANCE_CROSSCHECK_CHECKS_H
#define CONFORMANCE_CROSSCHECK_CHECKS_H

#include "conformance/support/openjpeg_peer.h"
#include "conformance/support/openjph_peer.h"
#include "kit/case.h"
#include "kit/subject.h"
#include "kit/tally.h"

#define NOT_APPLICABLE VERDICT_COUNT

typedef struct {
    subject *ours;
    test_case plan;
    generator source; /* for further choices, such as the view */
    planar original;
    byte_array our_stream, peer_stream;
    planar our_decoding; /* of our stream; empty unless check_encoding passed */
} trial;

verdict check_encoding(trial *test, phrase *why);
verdict check_openjpeg_reads_ours(trial *test, phrase *why);
verdict check_openjph_reads_ours(trial *test, phrase *why);
verdict check_transcoding(trial *test, phrase *why);
verdict check_region(trial *test, phrase *why);
verdict check_we_read_openjpeg(trial *test, phrase *why);
verdict check_we_read_openjph(trial *test, phrase *why);

/* How far apart two decoders' samples may be. */
static inline uint32_t decoders_tolerance(const test_case *plan) {
    return case_is_irreversible(plan) ? irreversible_tolerance(plan->image.bits) : 0;
}

/* The peer's wrapper takes channels of one size. */
static inline bool suits_openjph(const test_case *plan) {
    return plan->coding.flags & GPUJ2K_HT && plan->image.x_subsampling <= 1 &&
           plan->image.y_subsampling <= 1;
}

#endif
