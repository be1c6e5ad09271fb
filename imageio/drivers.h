/* What each format's reader and writer provide, and the steps that they share. */
#ifndef IMAGEIO_DRIVERS_H
#define IMAGEIO_DRIVERS_H

#include "imageio/formats.h"

enum { MAX_COMPONENTS = 16384 }; /* T.800 table A.9 */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host is taken to be little-endian");

struct picture_reader {
    const input_file *file;
    remarks *notes;
    picture_shape shape;
    picture_metadata metadata;
    uint64_t max_bytes, max_metadata_bytes; /* as in read_options */
    uint32_t next_row;
    size_t resident_bytes; /* read since the file was last let go */
    /* Set if the file holds all the rows just as memory would, so that they need no copy. */
    const uint8_t *samples_in_place;
    bool (*read)(picture_reader *reader, uint8_t *rows, uint32_t count);
    void (*release)(picture_reader *reader); /* frees what the state points to; may be NULL */
    void *state;
};

struct picture_writer {
    output_file *file;
    remarks *notes;
    picture_shape shape;
    write_options options; /* the metadata is never NULL */
    uint32_t next_row;
    bool (*write)(picture_writer *writer, const uint8_t *rows, uint32_t count);
    bool (*finish)(picture_writer *writer);  /* may be NULL */
    void (*release)(picture_writer *writer); /* as for a reader */
    void *state;
};

bool pnm_recognise(const input_file *file);
bool refuse_content(const input_file *file, remarks *notes);

bool start_png_reader(picture_reader *reader);
bool start_tiff_reader(picture_reader *reader);
bool start_pnm_reader(picture_reader *reader);
bool start_pgx_reader(picture_reader *reader);
bool start_raw_reader(picture_reader *reader, const char *description);
bool start_png_writer(picture_writer *writer);
bool start_tiff_writer(picture_writer *writer);
bool start_pnm_writer(picture_writer *writer);
bool start_pgx_writer(picture_writer *writer);

/* Gives zeroed state, which is freed at the close. */
void *allocate_state(void **state, size_t size, remarks *notes);
/* Refuses an empty or impossible shape, after which its size in bytes cannot overflow. */
bool check_shape(const picture_shape *shape, remarks *notes);
/* Asked before any buffer is sized from a header. `what` is plural: "its samples". */
bool reader_may_hold(const picture_reader *reader, const char *what, size_t size);

/* Plain samples: whole bytes, one after another, as in binary PNM, PGX and raw. */
typedef struct {
    size_t offset;
    bool big_endian;
    uint32_t maximum; /* 0: whatever the depth allows */
} plain_layout;

bool start_plain_reader(picture_reader *reader, plain_layout layout);
bool start_plain_writer(picture_writer *writer, bool big_endian);
/* The steps count samples of `bytes` each. */
void copy_strided(void *to, size_t to_step, const void *from, size_t from_step, size_t count,
                  uint32_t bytes);
output_file *open_pgx_component(const char *path, uint32_t component, uint32_t count,
                                const write_options *options, remarks *notes);
/* Keeps all of the finished files or none, and frees the array. */
bool close_together(output_file **files, uint32_t count, bool keep);
/* Reads everything, into a picture that may point into the reader's file. */
bool read_whole_picture(picture_reader *reader, picture *loaded);
/* Makes a picture of its parts, which are of one component each. */
bool join_parts(picture *whole, uint32_t width, uint32_t height, remarks *notes);
bool load_raw(const read_options *options, picture *loaded, remarks *notes);

/* A position in the text header of a PNM or PGX file. */
typedef struct {
    const uint8_t *at, *end;
} text_cursor;

void skip_space_and_comments(text_cursor *text);
bool take_word(text_cursor *text, const char *word);
bool take_number(text_cursor *text, uint32_t *number);
/* Passes the line end between a header and `size` bytes of samples, and checks what follows. */
bool find_samples(text_cursor *text, size_t size, remarks *notes);
bool check_nothing_follows(text_cursor text, remarks *notes);

#endif
