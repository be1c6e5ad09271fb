/* Kernels work on device memory, but a caller's pixels may lie on the host, with any strides. A
 * *surface* is a packed copy on the device of one channel, or of several that are interleaved,
 * and the channels are pointed at it. If the caller's memory is pinned and has no gaps between
 * pixels, the rows are transferred directly. Otherwise they pass through a pinned staging
 * buffer, and the pool's threads copy between that and the caller's memory. */
#include "pixel/surface.h"

#include "device/pieces.h"

enum { BYTES_PER_PIECE = 1 << 20 };

/* How many channels from the first on lie side by side in each pixel, and so travel together. */
static uint32_t interleaved_run(const channel_buffer *buffers, uint32_t count) {
    const pixel_channel *first = &buffers[0].channel;
    const size_t size = bytes_of_sample(first->type);
    uint32_t run = 1;
    while (run < count && rect_equals(buffers[run].area, buffers[0].area) &&
           (uintptr_t)buffers[run].channel.data == (uintptr_t)first->data + run * size &&
           bytes_of_sample(buffers[run].channel.type) == size &&
           buffers[run].channel.x_stride == first->x_stride &&
           buffers[run].channel.y_stride == first->y_stride)
        run++;
    return run;
}

static bool travels_directly(queue *q, const surface *made) {
    const transfer *rows = &made->rows;
    return made->caller_x_stride == made->pixel_bytes && rows->host_pitch >= rows->row_bytes &&
           rows->host_pitch <= INT32_MAX &&
           q->ops->reaches(q, rows->host, (rows->rows - 1) * rows->host_pitch + rows->row_bytes);
}

static surface surface_for(queue *q, const channel_buffer *first, uint32_t run) {
    const size_t pixel_bytes = (size_t)run * bytes_of_sample(first->channel.type);
    surface made = {.rows = {.host = first->channel.data,
                             .host_pitch = (size_t)first->channel.y_stride,
                             .row_bytes = pixel_bytes * rect_width(first->area),
                             .rows = rect_height(first->area)},
                    .caller_pitch = (size_t)first->channel.y_stride,
                    .caller_x_stride = (size_t)first->channel.x_stride,
                    .pixel_bytes = pixel_bytes};
    const size_t size = made.rows.row_bytes * made.rows.rows;
    made.rows.backend = queue_take(q, size);
    if (!travels_directly(q, &made)) {
        made.staged_for = made.rows.host;
        made.rows.host = queue_take_transfer(q, size);
        made.rows.host_pitch = made.rows.row_bytes;
    }
    return made;
}

void surfaces_add(queue *q, surface_list *surfaces, channel_buffer *buffers, uint32_t count) {
    for (uint32_t first = 0, run; !q->shares_host_memory && first < count; first += run) {
        run = interleaved_run(buffers + first, count - first);
        if (rect_is_empty(buffers[first].area))
            continue;
        const surface made = surface_for(q, &buffers[first], run);
        if (!made.rows.backend || !made.rows.host)
            return;
        if (!list_push(surfaces, made))
            queue_fail_memory(q);
        for (uint32_t i = 0; i < run; i++) {
            pixel_channel *channel = &buffers[first + i].channel;
            channel->data = made.rows.backend + i * (made.pixel_bytes / run);
            channel->x_stride = (int64_t)made.pixel_bytes;
            channel->y_stride = (int64_t)made.rows.row_bytes;
        }
    }
}

typedef struct {
    const surface *surfaces;
    bool to_caller;
} staging;

static size_t rows_per_piece(const surface *pixels) {
    return BYTES_PER_PIECE / pixels->rows.row_bytes + 1;
}

static uint64_t count_pieces(const void *context, size_t index) {
    const surface *pixels = &((const staging *)context)->surfaces[index];
    return pixels->staged_for ? (pixels->rows.rows - 1) / rows_per_piece(pixels) + 1 : 0;
}

static void copy_piece(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const staging *work = context;
    const surface *pixels = &work->surfaces[index];
    const size_t row_bytes = pixels->rows.row_bytes, first = piece * rows_per_piece(pixels);
    const size_t run =
        pixels->caller_x_stride == pixels->pixel_bytes ? row_bytes : pixels->pixel_bytes;
    for (size_t y = first; y < min_u64(first + rows_per_piece(pixels), pixels->rows.rows); y++)
        for (size_t x = 0; x * run < row_bytes; x++) {
            uint8_t *ours = pixels->rows.host + y * row_bytes + x * run;
            uint8_t *theirs =
                pixels->staged_for + y * pixels->caller_pitch + x * pixels->caller_x_stride;
            memcpy(work->to_caller ? theirs : ours, work->to_caller ? ours : theirs, run);
        }
}

static void copy_staged(queue *q, const surface_list *surfaces, bool to_caller) {
    const staging work = {surfaces->items, to_caller};
    if (surfaces->count)
        run_pieces(q, surfaces->count, &(piece_work){&work, count_pieces, copy_piece});
}

void surfaces_upload(queue *q, const surface_list *surfaces) {
    copy_staged(q, surfaces, false);
    for (size_t i = 0; i < surfaces->count; i++)
        q->ops->upload(q, &surfaces->items[i].rows);
}

void surfaces_download(queue *q, const surface_list *surfaces) {
    for (size_t i = 0; i < surfaces->count; i++)
        q->ops->download(q, &surfaces->items[i].rows);
    if (queue_wait(q))
        copy_staged(q, surfaces, true);
}
