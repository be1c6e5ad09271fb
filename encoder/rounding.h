/* The stages that round 9/7 coefficients to their nearest quantiser index, and change single ones.
 *
 * The block coders' quantiser rounds towards 0, which saves bits but lets the error around 0 reach
 * a whole step. These stages put each coefficient at the value that a decoder gives its chosen
 * index. That is the middle of the index's interval, so the block coders then find the same one. */
#ifndef ENCODER_ROUNDING_H
#define ENCODER_ROUNDING_H

#include "device/queue.h"
#include "quant/quantise.h"

BEGIN_C_DECLARATIONS

typedef struct {
    float *values;
    /* NULL, or they receive the indices, clamped. They lie at every other place of every other
     * row, which leaves room for the level's other bands. */
    int8_t *indices;
    uint32_t width, height, pitch, index_pitch;
    float step, inverse_step;
    float error_scale; /* unless it is 0, each value becomes its error, times this */
} rounding_task;

typedef struct {
    float *value; /* rounded already, and in no other task of the list */
    float step, inverse_step;
    int32_t change;
} index_change;

/* Leaves a byte room for the changes that follow. */
enum { LARGEST_KEPT_INDEX = 64 };

/* Indices stand for 0, 1.5, 2.5 steps and so on (T.800 E.1.1.2), so 1 is nearest from 3/4 on. */
SHARED_INLINE int32_t nearest_index(float value, float inverse_step) {
    const int32_t is_nearer_one = __builtin_fabsf(value) * inverse_step > 0.75F;
    const int32_t magnitude =
        max_i32((int32_t)quantise_magnitude(value, inverse_step), is_nearer_one);
    return value < 0 ? -magnitude : magnitude;
}

SHARED_INLINE float value_of_index(int32_t index, float step) {
    return ((float)index + 0.5F * (float)((index > 0) - (index < 0))) * step;
}

SHARED_INLINE int8_t kept_index(int32_t index) {
    return (int8_t)min_i32(max_i32(index, -LARGEST_KEPT_INDEX), LARGEST_KEPT_INDEX);
}

SHARED_INLINE float rounding_result(const rounding_task *task, float value, int32_t index) {
    const float rounded = value_of_index(index, task->step);
    return task->error_scale != 0 ? (rounded - value) * task->error_scale : rounded;
}

SHARED_INLINE void round_value(const rounding_task *task, uint32_t x, uint32_t y) {
    float *value = &task->values[(size_t)y * task->pitch + x];
    const int32_t index = nearest_index(*value, task->inverse_step);
    *value = rounding_result(task, *value, index);
    if (task->indices)
        task->indices[2 * ((size_t)y * task->index_pitch + x)] = kept_index(index);
}

SHARED_INLINE void change_index(const index_change *task) {
    *task->value =
        value_of_index(nearest_index(*task->value, task->inverse_step) + task->change, task->step);
}

typedef void rounding_stage(queue *q, const rounding_task *tasks, size_t count);
typedef void change_stage(queue *q, const index_change *tasks, size_t count);

rounding_stage round_values_cpu, round_values_cuda;
change_stage change_indices_cpu, change_indices_cuda;

END_C_DECLARATIONS
#endif
