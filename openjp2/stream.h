/* A client's callbacks for reading or writing. They run only on the thread that calls us. */
#ifndef OPENJP2_STREAM_H
#define OPENJP2_STREAM_H

#include <openjpeg.h>

#include "openjp2/bytes.h"

typedef struct {
    bool is_input;
    size_t buffer_size;
    opj_stream_read_fn read;
    opj_stream_write_fn write;
    opj_stream_seek_fn seek;
    void *user;
    opj_stream_free_user_data_fn free_user;
    uint64_t length;    /* which the data does not pass; 0 if it is unknown */
    uint64_t position;  /* the client's */
    byte_buffer window; /* the bytes before that position */
    /* Without a seek, the window keeps all that was read, unless the reader says with this that it
     * will not go back. */
    bool is_read_once;
} stream;

/* NULL unless it is a stream of that direction, with its callback. */
stream *stream_of(opj_stream_t *handle, bool is_input);

/* Each gives the number of bytes that there were. */
size_t stream_read(stream *from, uint64_t offset, void *to, size_t size);
uint64_t stream_append(stream *from, uint64_t offset, uint64_t size, byte_buffer *to);

bool stream_write(stream *to, const void *bytes, size_t size);
bool stream_seek(stream *self, uint64_t offset);

#endif
