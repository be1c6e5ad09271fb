/* A lane's contexts in shared memory. They are interleaved with those of the group's other threads,
 * so that each lane keeps to its own bank. */
#ifndef ENTROPY_MQ_CUDA_LANE_CONTEXTS_CUH
#define ENTROPY_MQ_CUDA_LANE_CONTEXTS_CUH

#include "entropy/mq/cuda/steps.cuh"
#include "entropy/mq/tables.h"

/* Kernels keep A, C and Qe in the top halves of their registers. */
constexpr uint32_t FULL_INTERVAL = uint32_t{HALF_INTERVAL} << 16;

struct lane_contexts {
    shared_address first, tables;
    uint32_t stride; /* in bytes */
};

DEVICE_INLINE lane_contexts contexts_of_lane(const uint32_t *first, uint32_t threads,
                                             const mq_tables *tables) {
    return {address_of(first), address_of(tables), threads * uint32_t{sizeof *first}};
}

DEVICE_INLINE shared_address slot_of(const lane_contexts &contexts, uint32_t context) {
    return contexts.first + context * contexts.stride;
}

DEVICE_INLINE uint32_t initial_state_of(shared_address tables, uint32_t context) {
    return load_shared(tables + offsetof(mq_tables, initial) + sizeof(uint32_t) * context);
}

DEVICE_INLINE void reset_contexts(const lane_contexts &contexts) {
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++)
        store_shared(slot_of(contexts, context), initial_state_of(contexts.tables, context));
}

struct open_context {
    shared_address slot;
    uint32_t state;
    uint2 successors; /* both, since the decision comes too late to wait for a load */
};

DEVICE_INLINE uint2 successors_of(shared_address tables, uint32_t state) {
    const shared_address middle = tables + shared_address{sizeof(uint2) * STATE_COUNT};
    return load_table_pair(middle + static_cast<shared_address>(static_cast<int32_t>(state) >> 16));
}

DEVICE_INLINE open_context open_slot(const lane_contexts &contexts, shared_address slot) {
    const uint32_t state = load_shared(slot);
    return {slot, state, successors_of(contexts.tables, state)};
}

DEVICE_INLINE open_context fetch_context(const lane_contexts &contexts, uint32_t context) {
    return open_slot(contexts, slot_of(contexts, context));
}

DEVICE_INLINE void adapt(const open_context &context, bool is_less_probable) {
    store_shared(context.slot, is_less_probable ? context.successors.y : context.successors.x);
}

#endif
