/* Encoding, as a codec's workers run it. */
#ifndef ENCODER_PIPELINE_H
#define ENCODER_PIPELINE_H

#include "device/chunk.h"

enum {
    ENCODING_BYTES_PER_SAMPLE = 14,
    SEARCH_BYTES_PER_SAMPLE = 7, /* more at efforts 2 and 3, mostly for the changed coefficients */
    /* Two 4K frames. Eight such chunks fit 4 GiB. On an H100, chunks of four frames were slower
     * without loss, and a tenth to a fifth faster under a cap. */
    MOST_JOINED_ENCODING_SAMPLES = 50 << 20
};

/* Its records are encode_jobs. It only aims at a PSNR, and ignores a largest error: see fidelity/.
 */
extern const pipeline encode_pipeline;

#endif
