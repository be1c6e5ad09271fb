/* The compiler vectorises the loop once the type is a constant and the samples are adjacent. */
#include "fidelity/errors_vector.h"

SHARED_INLINE void add_up_run(const error_task *task, uint32_t y, uint32_t type,
                              size_t source_stride, size_t decoded_stride,
                              difference_totals *totals) {
    const uint8_t *source = sample_address(&task->source, 0, y);
    const uint8_t *decoded = sample_address(&task->decoded, 0, y);
    uint64_t squares = 0;
    uint32_t largest = 0;
    for (size_t x = 0; x < task->width; x++) {
        const uint32_t error =
            (uint32_t)__builtin_abs((int32_t)(read_sample(source + x * source_stride, type) -
                                              read_sample(decoded + x * decoded_stride, type)));
        const uint32_t square = error * error;
        squares += square;
        largest = max_u32(largest, error);
    }
    totals->squares_low += squares;
    totals->max_error = max_u32(totals->max_error, largest);
}

SHARED_INLINE void add_up_typed(const error_task *task, uint32_t y, uint32_t type,
                                difference_totals *totals) {
    const size_t size = bytes_of_sample(type);
    const size_t source = (size_t)task->source.x_stride, decoded = (size_t)task->decoded.x_stride;
    if (source == size && decoded == size)
        add_up_run(task, y, type, size, size, totals);
    else
        add_up_run(task, y, type, source, decoded, totals);
}

void VECTOR_NAME(add_up_row)(const error_task *task, uint32_t y, difference_totals *totals) {
    if (task->source.type == GPUJ2K_U8)
        add_up_typed(task, y, GPUJ2K_U8, totals);
    else if (task->source.type == GPUJ2K_S8)
        add_up_typed(task, y, GPUJ2K_S8, totals);
    else if (task->source.type == GPUJ2K_U16)
        add_up_typed(task, y, GPUJ2K_U16, totals);
    else
        add_up_typed(task, y, GPUJ2K_S16, totals);
}
