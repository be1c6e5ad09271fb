/* One run of the benchmark: its options, what its rows share, timing and the table. */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include "bench/buffer.h"
#include "bench/frames.h"
#include "conformance/support/process.h"
#include "kit/subject.h"

typedef enum { PHOTO, CT_SLICE, TILE, RADIOGRAPH, SOURCE_COUNT } source_kind;

typedef struct {
    bool has_gpu, uses_peers;
    bool writes_own_streams; /* the 4K Part 1 ones, for each of which OpenJPEG takes seconds */
    uint32_t batch;          /* 4K frames in one submission */
    uint32_t shrink;         /* divides every size and count, for a trial of the benchmark itself */
    double seconds;          /* the least that one timed pass takes */
    char *const *patterns;
    size_t pattern_count;
    phrase program_folder;
    gpuj2k_pixels sources[SOURCE_COUNT];
    buffer pixels[MEMORY_KINDS], coded[MEMORY_KINDS], staging;
    uint32_t rows, short_rows, skipped_rows;
} session;

typedef struct {
    phrase name;
    const char *unit;
    double ours;
    phrase beside;      /* what `theirs` is the figure of */
    double theirs;      /* 0: nothing was measured beside gpuj2k */
    double least, most; /* the target for ours / theirs; 0: none */
    phrase notes;
} result_row;

bool wants_row(const session *run, const char *name);
/* Like wants_row, but prints the row as skipped if there is no GPU. */
bool wants_gpu_row(session *run, const char *name);
void print_heading(void);
void print_row(session *run, const result_row *row);
void print_skipped(session *run, const char *name, const char *reason);

const gpuj2k_pixels *source_picture(session *run, source_kind kind);
static inline uint32_t shrunk(const session *run, uint32_t size) {
    return divide_up(size, run->shrink);
}

/* These give up if they fail. */
byte_array encode_picture(gpuj2k_codec *codec, const gpuj2k_pixels *picture,
                          const gpuj2k_coding *coding);
gpuj2k_pixels decode_picture(gpuj2k_codec *codec, byte_array stream);
/* 0 threads are all that there are. */
static inline gpuj2k_codec *create_cpu_codec(uint32_t threads) {
    return create_codec((gpuj2k_config){.backend = GPUJ2K_CPU, .threads = threads});
}
/* On the GPU if there is one. */
static inline gpuj2k_codec *create_main_codec(const session *run) {
    return create_codec((gpuj2k_config){.backend = run->has_gpu ? GPUJ2K_CUDA : GPUJ2K_CPU});
}

typedef void work_function(void *context, size_t count);
double seconds_taken(work_function *work, void *context, size_t count);
/* Seconds for each of `count` items: the median of some passes. The first pass may only show that
 * it takes a multiple of the count to fill run->seconds. The caller warms up. */
double seconds_each(const session *run, work_function *work, void *context, size_t count,
                    uint32_t passes);
double median_of(double *values, size_t count);

#endif
