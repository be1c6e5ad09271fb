/* Changes to samples on their way between a file and the codec, a row at a time.
 *
 * Most pictures need none, and their rows pass untouched. For the others, each operation that
 * changes a description adds a step that does the same to the samples. Steps work on one row of
 * 64-bit samples, channel after channel, so that none has to know a sample type. */
#ifndef IMAGEIO_ROWS_CONVERSION_H
#define IMAGEIO_ROWS_CONVERSION_H

#include "imageio/description/description.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct conversion conversion;
typedef struct row_step row_step;
typedef bool row_sink(void *user, const void *rows, uint32_t count);

struct row_step {
    /* Takes row y of the step before, and calls step_give for each row that this completes. The
     * rows come in order, and may start again from 0. */
    bool (*take)(row_step *self, const int64_t *from, uint32_t y);
    void (*release)(row_step *self); /* frees what the state points to; may be NULL */
    void *state;
    uint32_t width, channels; /* of the rows that it gives */
    int64_t *row;
    row_step *next;
    conversion *owner;
};

struct conversion { /* must stay where it is once it has a step */
    picture_shape from, to;
    uint64_t max_bytes; /* of any one buffer; 0: no limit */
    remarks *notes;
    row_step first, *last; /* the first unpacks */
    memory_pool memory;

    uint8_t *packed; /* where the next row goes */
    uint8_t *batch;  /* for a sink */
    uint32_t batch_rows, held_rows;
    row_sink *sink;
    void *user;
};

void conversion_start(conversion *rows, const description *picture, uint64_t max_bytes,
                      remarks *notes);
/* For rows of the description as it is now. The state is zeroed. NULL if memory is short. */
row_step *conversion_add(conversion *rows, const description *picture,
                         bool take(row_step *self, const int64_t *from, uint32_t y),
                         size_t state_bytes);
void *conversion_allocate(conversion *rows, uint64_t count, size_t size);
bool step_give(row_step *self, uint32_t y);
void conversion_finish(conversion *rows, const description *picture);
bool conversion_is_needed(const conversion *rows);
void conversion_free(conversion *rows);

/* For a conversion that keeps the number of rows. With no place for them, they are only shown to
 * the steps. */
bool convert_rows(conversion *rows, const void *from, uint32_t y, uint32_t count, void *to);
/* For any conversion. The sink has had every row that was completed when this returns. */
bool convert_into(conversion *rows, const void *from, uint32_t y, uint32_t count, row_sink *sink,
                  void *user);

/* ---- The step for all changes that make each sample from one other -------------------------- */

typedef enum {
    MAP_COPY,
    MAP_NARROW,  /* drops the low bits */
    MAP_WIDEN,   /* adds low bits */
    MAP_WRAP,    /* reads the bits as those of a range that starts at `value` */
    MAP_CLAMP,   /* to at most `value` */
    MAP_DIFFERS, /* 1, or 0 for `value` */
    MAP_LOOK_UP  /* in a table whose last index is `value` */
} map_kind;

typedef struct {
    map_kind kind;
    uint32_t source;
    uint32_t from_bits, to_bits;
    sample_padding padding;
    int64_t value;
    const int32_t *table;
} channel_map;

/* `count` maps that each copy the channel of their own number, for the caller to change. */
channel_map *start_maps(conversion *rows, uint32_t count);
/* One map for each channel that the description now has. Adds nothing if they change nothing. */
bool add_maps(conversion *rows, const description *picture, const channel_map *maps);
void map_samples(const channel_map *map, const int64_t *from, int64_t *to, size_t count);

#ifdef __cplusplus
}
#endif
#endif
