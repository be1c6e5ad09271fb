/* What a client of libopenjp2 brings along: a file in memory, behind callbacks that are as limited
 * as those of real clients. A callback that is misused aborts. */
#ifndef TESTS_OPENJP2_CLIENT_H
#define TESTS_OPENJP2_CLIENT_H

#include <openjpeg.h>
#include <pthread.h>
#include <stdbool.h>

typedef enum {
    STREAM_SEEKS,    /* GDAL's, with a buffer of 1,024 bytes */
    STREAM_FORWARD,  /* Pillow's: no seek, and a length that stands for unknown */
    STREAM_ONCE,     /* OpenSlide 3.4's: all in one read */
    STREAM_TRICKLES, /* a socket's: a few bytes at a time, with no seek and no length */
    STREAM_KINDS
} stream_kind;

typedef struct {
    uint8_t *data;
    size_t size, capacity; /* a write fails beyond the capacity */
    size_t position, moved_bytes;
    stream_kind kind;
    pthread_t caller;
} memory_file;

/* The file must outlive the stream, and is read or written from its start. */
opj_stream_t *memory_stream(memory_file *file, stream_kind kind, bool is_input);
stream_kind stream_kind_named(const char *name);

void insist(bool holds, const char *claim);
/* What follows "name=" in the word, or NULL. */
const char *value_of(const char *word, const char *name);
/* Reads a list with commas, and gives its length. */
uint32_t read_numbers(const char *text, int32_t *numbers, uint32_t most);
/* To standard error, each after its kind. */
void print_messages(opj_codec_t *codec);

#endif
