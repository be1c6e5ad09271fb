#include "encoder/round.h"

#include "encoder/delivery.h"
#include "encoder/rate/layers.h"

bool assign_or_correct(encoding *owner) {
    recipe *plan = &owner->job->plan;
    if (owner->depth.is_measuring) {
        depth_calibrate(&owner->depth, plan, &owner->file.group);
        return true;
    }
    assign_layers(&owner->file, plan, depth_uncoded_error(&owner->depth, plan));
    return !failed(&owner->file.why) && depth_correct(&owner->depth, plan, &owner->file.group);
}

typedef struct {
    encode_part *parts;
    delivery *deliveries;
} round_state;

static void choose_depth(void *context, size_t index, uint32_t worker) {
    (void)worker;
    encode_part *part = &((round_state *)context)->parts[index];
    encoding *owner = part->owner;
    recipe *plan = &owner->job->plan;
    if (failed(&owner->file.why))
        return;
    if (depth_needs_forecast(plan)) {
        depth_add_surveys(&owner->depth, plan, part->run);
        depth_choose(&owner->depth, plan);
    }
    depth_apply(&owner->depth, plan, part->run);
}

static void lay_out(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const round_state *round = context;
    encode_part *part = &round->parts[index];
    encoding *owner = part->owner;
    const bool was_coded = part->run->wants_coding;
    part->run->wants_coding = false;
    if (was_coded)
        record_run(part->run);
    if (!part_is_sound(part) || !was_coded)
        return;
    if (assign_or_correct(owner))
        depth_apply(&owner->depth, &owner->job->plan, part->run);
    else if (!failed(&owner->file.why) && output_lay_out(&owner->file))
        round->deliveries[index] = delivery_of(&owner->file);
}

static bool any_wants_coding(const block_run *runs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (runs[i].wants_coding)
            return true;
    return false;
}

void encode_round(chunk *work, encode_part *parts, size_t count, bool is_last) {
    queue *q = work->q;
    block_run *runs = queue_take_host(q, count * sizeof *runs);
    round_state round = {parts, queue_take_host(q, count * sizeof(delivery))};
    if (!runs || !round.deliveries)
        return;
    for (size_t i = 0; i < count; i++) {
        parts[i].run = &runs[i];
        round.deliveries[i] = (delivery){0};
    }
    transform_parts(work, parts, count);
    if (!survey_runs(q, runs, count))
        return;
    pool_for(q->pool, count, choose_depth, &round);
    do {
        code_parts(q, parts, count);
        if (is_last)
            chunk_pixels_queued(work);
        if (!queue_wait(q))
            return;
        pool_for(q->pool, count, lay_out, &round);
    } while (any_wants_coding(runs, count));
    deliver(q, round.deliveries, count);
}
