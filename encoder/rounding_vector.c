/* The compiler vectorises this once the stores of the indices have a loop of their own. */
#include "encoder/rounding_vector.h"

enum { RUN = 256 };

void VECTOR_NAME(round_rows)(const rounding_task *task, uint32_t y0, uint32_t y1) {
    const rounding_task own = *task;
    int8_t indices[RUN];
    for (size_t y = y0; y < y1; y++)
        for (size_t first = 0; first < own.width; first += RUN) {
            const size_t count = min_u64(own.width - first, RUN);
            float *values = own.values + y * own.pitch + first;
            for (size_t i = 0; i < count; i++) {
                const int32_t index = nearest_index(values[i], own.inverse_step);
                values[i] = rounding_result(&own, values[i], index);
                indices[i] = kept_index(index);
            }
            for (size_t i = 0; own.indices && i < count; i++)
                own.indices[2 * (y * own.index_pitch + first + i)] = indices[i];
        }
}
