/* The images of a row, and their place in memory while a codec is timed on them. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "bench/session.h"

typedef struct {
    const char *name;
    source_kind source;
    bool is_encoding, is_ht, is_lossy;
    uint32_t batch_multiple; /* of the session's batch */
    double target;           /* as a multiple of nvJPEG2000's rate */
} scenario;

typedef struct {
    session *run;
    const scenario *row;
    size_t count;
    gpuj2k_pixels *frames; /* what is encoded, or what each stream must decode to */
    byte_array *streams;   /* of a row that decodes */
    gpuj2k_coding coding;
    bool
        is_transcoding; /* to HT, in place of decoding. The new streams go where the pixels would */
} workload;

typedef struct {
    memory_kind pixel_kind, coded_kind;
    size_t outputs; /* how many images have an output buffer of their own */
    bool is_planar; /* consecutive planes, not interleaved samples */
} placement;

/* Image i is frame i % count. Its input is that frame's, and its output is buffer i % outputs. */
typedef struct {
    const workload *work;
    placement where;
    uint8_t *pixels, *coded;
    size_t coded_stride;
    size_t *sizes, *transcoded_sizes; /* of the coded streams; one for each output */
} bed;

typedef enum {
    DECODE_4K,
    DECODE_4K_LOSSY,
    DECODE_4K_HT,
    DECODE_4K_HT_LOSSY,
    DECODE_CT,
    DECODE_TILES,
    ENCODE_4K,
    ENCODE_4K_LOSSY,
    ENCODE_4K_HT,
    SCENARIO_COUNT
} scenario_name;

/* The work that is timed beside nvJPEG2000. Other rows are variations of it. */
extern const scenario SCENARIOS[SCENARIO_COUNT];

gpuj2k_coding coding_of(session *run, const scenario *row);
workload workload_create(session *run, const scenario *row);
void workload_free(workload *work);
/* Prints the row as skipped if the peer that writes its streams is missing. */
bool workload_is_possible(session *run, const scenario *row, const char *name);

/* Uses the session's buffers, so there is one at a time. */
bed bed_lay(const workload *work, placement where);
void bed_free(bed *images);
uint8_t *bed_pixels(const bed *images, size_t image);
uint8_t *bed_coded(const bed *images, size_t image);
size_t *bed_size(const bed *images, size_t image);
/* So that what a warm-up left cannot pass for the timed work's output. */
void bed_clear_outputs(const bed *images);
/* Gives up unless the first so many outputs are right; a peer's lossy samples may be off by one.
 * Describes the streams: their ratio and, if lossy ones were encoded, their PSNR. */
phrase bed_check(const bed *images, size_t count, bool is_ours);
double bed_mean_size(const bed *images, size_t count);

#endif
