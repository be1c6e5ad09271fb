/* What each format provides, and the steps that they share. */
#ifndef IMAGEIO_DRIVERS_H
#define IMAGEIO_DRIVERS_H

#include "imageio/description/samples.h"
#include "imageio/formats.h"
#include "imageio/operations/features.h"

enum { MAX_COMPONENTS = 16384 }; /* T.800 table A.9 */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host is taken to be little-endian");

/* Sets the reader's shape and functions, and describes the picture. */
typedef bool reader_start(picture_reader *reader, description *described);

struct picture_reader {
    const input_file *file;
    remarks *notes;
    read_options options;
    reader_start *start;
    picture_shape shape;       /* of what `read` gives, which has no mask */
    uint32_t *missing_samples; /* each channel's, where a sparse file has none; NULL: zeros */
    bool is_cut;               /* the headers show that reading will fail */
    uint32_t next_row;
    size_t resident_bytes; /* read since the file was last let go */
    /* Set if the file holds all the rows just as memory would, so that they need no copy. */
    const uint8_t *samples_in_place;
    bool (*read)(picture_reader *reader, uint8_t *rows, uint32_t count);
    void (*release)(picture_reader *reader); /* frees what the state points to; may be NULL */
    void *state;

    /* A TIFF directory, in this file or one beside it, whose samples become a last channel. */
    uint64_t mask_directory;
    picture_reader *mask;
    input_file mask_file;
    uint8_t *unmasked_row;
};

struct picture_writer {
    output_file *file;
    remarks *notes;
    description *described;
    picture_shape shape;
    write_options options;
    uint32_t next_row;
    bool (*write)(picture_writer *writer, const uint8_t *rows, uint32_t count);
    bool (*finish)(picture_writer *writer);  /* may be NULL */
    void (*release)(picture_writer *writer); /* as for a reader */
    void *state;
};

typedef struct { /* what a format can hold, and how it is written */
    const char *name;
    uint32_t most_bits, most_channels; /* 0: any number, and signed samples too */
    /* The feature bits, for this picture: many formats hold only some palettes, for example. */
    uint32_t (*holds)(const description *described);
    /* Brings the samples to depths that the format has. */
    bool (*set_depths)(description *described, conversion *rows, const write_options *options);
    /* Opens the files that it needs. */
    bool (*start)(picture_writer *writer, const char *path);
} format_driver;

extern const format_driver png_driver, tiff_driver, pnm_driver, pbm_driver, pgm_driver, pam_driver,
    pgx_driver, raw_driver, jpeg_driver, pfm_driver;
const format_driver *driver_of(file_format format); /* NULL if it is none for pictures */
/* For formats whose one alpha channel must come right after the colours. */
uint32_t holds_alpha_after_colours(const description *described);

reader_start start_png_reader, start_tiff_reader, start_tiff_mask_reader, start_pnm_reader,
    start_pgx_reader, start_raw_reader, start_jpeg_reader, start_pfm_reader;
bool pnm_recognise(const input_file *file);
/* For the start of a file that it recognises: zeros until that holds the whole header. */
picture_shape pnm_shape_of_header(const input_file *start);
bool refuse_content(const input_file *file, remarks *notes);

/* Gives zeroed state, which is freed at the close. */
void *allocate_state(void **state, size_t size, remarks *notes);
/* Refuses an empty or impossible shape, after which its size in bytes cannot overflow. */
bool check_shape(const picture_shape *shape, remarks *notes);
/* Checks the reader's shape, and starts the description with it. */
bool describe_shape(const picture_reader *reader, description *described);
static inline bool reader_may_hold(const picture_reader *reader, const char *what, size_t size) {
    return may_hold(what, size, reader->options.max_bytes, reader->notes);
}
picture_shape reader_given_shape(const picture_reader *reader); /* with any mask */
bool writer_open_file(picture_writer *writer, const char *path, uint32_t further_flags);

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
bool write_pgx_header(output_file *file, const picture_shape *plane);
/* Makes a picture of its parts, which are of one component each. */
bool join_parts(picture *whole, uint32_t width, uint32_t height, remarks *notes);
bool load_raw_planes(const read_options *options, picture *loaded, remarks *notes);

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
