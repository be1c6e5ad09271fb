/* Frames that follow each other: in a pipe, as ffmpeg writes them, or as numbered files. */
#ifndef IMAGEIO_SEQUENCES_FRAMES_H
#define IMAGEIO_SEQUENCES_FRAMES_H

#include "imageio/formats.h"

#include <stdio.h>

typedef struct { /* set the first two, and zero the rest */
    FILE *stream;
    read_options
        options; /* with a raw layout the frames are raw, and else binary PGM, PPM or PAM */
    picture_shape first;
} frame_stream;

/* Reads one frame into memory, as a file of its own; one with no data is the stream's end. A frame
 * that is cut, or unlike the first, is refused. */
bool frame_stream_read(frame_stream *frames, recycler *buffers, input_file *next, remarks *notes);

/* Depths of 0 are not compared. */
bool check_frame_is_like(const picture_shape *own, const picture_shape *first, remarks *notes);

typedef struct {
    picture_shape shape;
    bool is_subsampled;
} frame_form;

/* As a picture or a JPEG 2000 file will be coded, with no width if it is neither. A cinema frame's
 * has no depth, since there is only one. `most_bits` may be 0. */
frame_form peek_at_frame(const char *path, const read_options *options, bool is_cinema,
                         uint32_t most_bits);
/* For a frame whose encoding has been planned. A first one with no width asks nothing. */
bool check_film_frame(const description *planned, const frame_form *first, remarks *notes);

/* Whether the names differ in nothing but the last number before their extensions. */
bool frames_are_of_one_sequence(const char *a, const char *b);
/* For two of one sequence: refuses unless the second has the next number. */
bool check_frame_follows(const char *before, const char *name, remarks *notes);
/* "book.jp2" becomes "book_0001.jp2". To be freed; NULL when out of memory. */
char *numbered_path(const char *path, uint64_t number, int digits);

#endif
