#include "imageio/rows/conversion.h"

enum { BATCH_BYTES = 1 << 20 }; /* enough to make a call of the sink cheap */

void conversion_start(conversion *rows, const description *picture, uint64_t max_bytes,
                      remarks *notes) {
    const picture_shape shape = description_shape(picture);
    *rows =
        (conversion){.from = shape,
                     .to = shape,
                     .max_bytes = max_bytes,
                     .notes = notes,
                     .first = {.width = shape.width, .channels = shape.components, .owner = rows},
                     .last = &rows->first};
}

void *conversion_allocate(conversion *rows, uint64_t count, size_t size) {
    return may_hold("the rows that it is converted in", count * size, rows->max_bytes, rows->notes)
               ? pool_allocate(&rows->memory, count, size, rows->notes)
               : NULL;
}

static bool allocate_row(row_step *step) {
    if (!step->row)
        step->row = conversion_allocate(step->owner, (uint64_t)step->width * step->channels,
                                        sizeof *step->row);
    return step->row != NULL;
}

row_step *conversion_add(conversion *rows, const description *picture,
                         bool take(row_step *self, const int64_t *from, uint32_t y),
                         size_t state_bytes) {
    row_step *step = conversion_allocate(rows, 1, sizeof *step);
    if (!step)
        return NULL;
    *step = (row_step){.take = take,
                       .state = conversion_allocate(rows, 1, state_bytes),
                       .width = picture->width,
                       .channels = picture->channel_count,
                       .owner = rows};
    if (!step->state || !allocate_row(step))
        return NULL;
    rows->last->next = step;
    return rows->last = step;
}

void conversion_finish(conversion *rows, const description *picture) {
    rows->to = description_shape(picture);
}

bool conversion_is_needed(const conversion *rows) {
    return rows->first.next || bytes_for_bits(rows->from.bits) != bytes_for_bits(rows->to.bits);
}

void conversion_free(conversion *rows) {
    for (row_step *step = rows->first.next; step; step = step->next)
        if (step->release)
            step->release(step);
    pool_release(&rows->memory);
    *rows = (conversion){0};
}

#define UNPACK(type)                                                                               \
    for (size_t x = 0; x < width; x++)                                                             \
    to[x] = (int64_t)((const type *)from)[x * channels + c]

static void unpack_row(const picture_shape *shape, const void *from, int64_t *to) {
    const size_t width = shape->width, channels = shape->components;
    const uint32_t type = pixels_of_shape(shape).sample_type;
    for (size_t c = 0; c < channels; c++, to += width) {
        if (type == GPUJ2K_U8)
            UNPACK(uint8_t);
        else if (type == GPUJ2K_S8)
            UNPACK(int8_t);
        else if (type == GPUJ2K_U16)
            UNPACK(uint16_t);
        else if (type == GPUJ2K_S16 || type == GPUJ2K_F16)
            UNPACK(int16_t);
        else if (type == GPUJ2K_U32)
            UNPACK(uint32_t);
        else
            UNPACK(int32_t);
    }
}

#define PACK(type)                                                                                 \
    for (size_t x = 0; x < width; x++)                                                             \
    ((type *)to)[x * channels + c] = (type)from[x]

static void pack_row(const picture_shape *shape, const int64_t *from, void *to) {
    const size_t width = shape->width, channels = shape->components;
    const uint32_t bytes = bytes_for_bits(shape->bits);
    for (size_t c = 0; c < channels; c++, from += width) {
        if (bytes == 1)
            PACK(uint8_t);
        else if (bytes == 2)
            PACK(uint16_t);
        else
            PACK(uint32_t);
    }
}

static bool flush_batch(conversion *rows) {
    const uint32_t count = rows->held_rows;
    rows->packed = rows->batch;
    rows->held_rows = 0;
    return !count || rows->sink(rows->user, rows->batch, count);
}

bool step_give(row_step *self, uint32_t y) {
    conversion *rows = self->owner;
    if (self->next)
        return self->next->take(self->next, self->row, y);
    if (!rows->packed)
        return true;
    pack_row(&rows->to, self->row, rows->packed);
    rows->packed += shape_row_bytes(&rows->to);
    return !rows->sink || ++rows->held_rows < rows->batch_rows || flush_batch(rows);
}

bool convert_rows(conversion *rows, const void *from, uint32_t y, uint32_t count, void *to) {
    if (!allocate_row(&rows->first))
        return false;
    rows->packed = to;
    for (uint32_t i = 0; i < count; i++) {
        unpack_row(&rows->from, (const uint8_t *)from + i * shape_row_bytes(&rows->from),
                   rows->first.row);
        if (!step_give(&rows->first, y + i))
            return false;
    }
    return true;
}

bool convert_into(conversion *rows, const void *from, uint32_t y, uint32_t count, row_sink *sink,
                  void *user) {
    if (!conversion_is_needed(rows))
        return sink(user, from, count);
    if (!rows->batch) {
        const size_t row_bytes = shape_row_bytes(&rows->to);
        const size_t bytes = rows->max_bytes && rows->max_bytes / 2 < BATCH_BYTES
                                 ? rows->max_bytes / 2
                                 : BATCH_BYTES;
        const size_t fitting = bytes / row_bytes + 1;
        rows->batch_rows = fitting < rows->to.height ? (uint32_t)fitting : rows->to.height;
        rows->batch = conversion_allocate(rows, rows->batch_rows, row_bytes);
    }
    rows->sink = sink;
    rows->user = user;
    return rows->batch && convert_rows(rows, from, y, count, rows->batch) && flush_batch(rows);
}
