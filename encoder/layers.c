#include "encoder/layers.h"

#include <inttypes.h>

#include "quant/ladder.h"

static void take_all(const tile_group *group, uint8_t *passes) {
    for (uint32_t i = 0; i < group->block_count; i++)
        passes[i] = group->blocks[i].passes;
}

void send_every_pass(output_file *file) {
    take_all(&file->group, group_layer(&file->group, file->group.layers - 1));
}

static void send_exact_blocks(const tile_group *group, uint8_t *passes) {
    for (uint32_t i = 0; i < group->block_count; i++)
        if (group->blocks[i].is_exact)
            passes[i] = group->blocks[i].passes;
}

/* With no target each layer doubles a tile's bytes, so that tiles need not wait for each other. */
static void double_each_layer(output_file *file) {
    const tile_group *group = &file->group;
    for (const coded_tile *tile = group->tiles; tile < group->tiles + group->tile_count; tile++) {
        ladder steps;
        if (!ladder_build(&steps, group->blocks, tile->first_block, tile->block_count,
                          &file->memory, &file->why))
            return;
        for (uint32_t layer = 0; layer + 1 < group->layers; layer++)
            ladder_climb(&steps, ladder_reach_bytes(&steps, group->layers - 1 - layer),
                         group_layer(group, layer));
    }
    for (uint32_t layer = 0; layer + 1 < group->layers; layer++)
        send_exact_blocks(group, group_layer(group, layer));
    send_every_pass(file);
}

typedef struct {
    output_file *file;
    const recipe *plan;
    const rate_goal *goal;
    ladder steps;
    uint32_t layer, components;
    uint64_t overhead, component_overhead, empty_layer;
    /* By component: the layers so far, one empty layer, and the file as the trial would make it. */
    uint64_t *settled, *empty, *trial;
} layer_fitter;

/* Later layers count as empty, so that there is always room for them. */
static uint64_t measure_trial(void *context) {
    const layer_fitter *fit = context;
    const uint32_t later = fit->file->group.layers - 1 - fit->layer;
    for (uint32_t c = 0; c < fit->components; c++)
        fit->trial[c] = fit->settled[c] + later * fit->empty[c];
    packet_writer_restore(&fit->file->packets);
    packets_measure(&fit->file->packets, fit->layer, fit->file->plan->has_packet_lengths,
                    fit->trial);
    uint64_t total = fit->overhead;
    for (uint32_t c = 0; c < fit->components; c++) {
        total += fit->trial[c];
        fit->trial[c] += fit->component_overhead;
    }
    /* A tile-part that passes 4 GiB is split, and the new one needs a header and a TLM entry. */
    return total + (total >> 31) * 2 * PART_HEADER_BYTES;
}

static bool fitter_init(layer_fitter *fit) {
    output_file *file = fit->file;
    fit->components = file->plan->size.component_count;
    fit->settled =
        arena_take_zeroed(&file->memory, 3ULL * fit->components, sizeof(uint64_t), &file->why);
    if (!fit->settled)
        return false;
    fit->empty = fit->settled + fit->components;
    fit->trial = fit->empty + fit->components;
    uint32_t parts;
    fit->overhead = output_overhead(file, &parts);
    fit->component_overhead = (uint64_t)parts * (PART_HEADER_BYTES + PLT_HEADER_BYTES);
    packet_writer_rewind(&file->packets);
    packet_writer_save(&file->packets);
    if (file->group.layers > 1)
        packets_measure(&file->packets, 0, file->plan->has_packet_lengths, fit->empty);
    for (uint32_t c = 0; c < fit->components; c++)
        fit->empty_layer += fit->empty[c];
    return !failed(&file->why) && ladder_build(&fit->steps, file->group.blocks, 0,
                                               file->group.block_count, &file->memory, &file->why);
}

static void settle_layer(layer_fitter *fit) {
    const uint32_t later = fit->file->group.layers - 1 - fit->layer;
    for (uint32_t c = 0; c < fit->components; c++)
        fit->settled[c] = fit->trial[c] - fit->component_overhead - later * fit->empty[c];
    packet_writer_save(&fit->file->packets);
}

static bool has_exact_channel(const recipe *plan) { return plan->lossy_samples < plan->samples; }

/* For a layer that is over a cap before any rung has been climbed. */
static void refuse_cap(layer_fitter *fit, uint64_t cap) {
    diagnosis *why = &fit->file->why;
    uint64_t bytes = measure_trial(fit);
    const bool is_component_cap = bytes <= cap;
    const uint32_t later = fit->file->group.layers - 1 - fit->layer;
    const bool is_layer_cap = !is_component_cap && bytes <= final_goal(fit->plan)->cap;
    bool is_exact = has_exact_channel(fit->plan);
    if (is_layer_cap)
        bytes -= later * fit->empty_layer;
    for (uint32_t c = 0, largest = 0; is_component_cap && c < fit->components; c++) {
        largest = fit->trial[c] > fit->trial[largest] ? c : largest;
        bytes = fit->trial[largest];
        is_exact = fit->plan->is_exact[largest];
    }
    record_error(why, GPUJ2K_E_ARGUMENT,
                 "the size cap%s is too small: the headers %s take %" PRIu64 " bytes",
                 is_component_cap ? " of a component"
                 : is_layer_cap   ? " of the first layer"
                                  : "",
                 is_exact ? "and the channels that must stay exact" : "alone", bytes);
}

/* An early layer whose cap leaves no room for the headers is empty. The exact channels cannot wait
 * for a later layer, so with them the caller's first cap must hold as well as the last. */
static void fit_layer(layer_fitter *fit, size_t end, double error) {
    const tile_group *group = &fit->file->group;
    const uint32_t layer = fit->layer, later = group->layers - 1 - layer;
    const uint64_t last_cap = fit->goal->layers[group->layers - 1].cap;
    const size_cap cap = {
        min_u64(checked_add(fit->goal->layers[layer].cap, later * fit->empty_layer), last_cap),
        fit->goal->component_cap,
        fit->components,
        fit->trial,
        measure_trial,
        fit};
    const uint8_t *earlier = layer ? group_layer(group, layer - 1) : NULL;
    uint8_t *passes = group_layer(group, layer);
    if (cap.total == NO_CAP && cap.each_component == NO_CAP) {
        ladder_climb(&fit->steps, end, passes);
        /* A small loss in a 5/3 level that was exact would bring that level's rounding noise. */
        if (!fit->plan->is_reversible)
            ladder_give_back(&fit->steps, end, error, earlier, passes);
    } else if (!ladder_climb_within(&fit->steps, end, earlier, passes, &cap) &&
               (!later ||
                (!layer && fit->goal->has_layer_targets && has_exact_channel(fit->plan)))) {
        refuse_cap(fit, cap.total);
    }
    settle_layer(fit);
}

void assign_layers(output_file *file, const recipe *plan, double uncoded_error) {
    const rate_goal *goal = &plan->goal;
    const tile_group *group = &file->group;
    memset(group->passes_sent, 0, (size_t)group->block_count * group->layers);
    if (!goal->has_targets) {
        (goal->needs_slopes ? double_each_layer : send_every_pass)(file);
        return;
    }
    layer_fitter fit = {.file = file, .plan = plan, .goal = goal};
    if (!fitter_init(&fit))
        return;
    /* HT measures its distortion exactly. */
    if (goal->layers[0].error > 0 && !plan->is_ht)
        ladder_join_tails(&fit.steps);
    send_exact_blocks(group, group_layer(group, 0));
    for (; fit.layer < group->layers && !failed(&file->why); fit.layer++) {
        const double error = goal->layers[fit.layer].coding_error - uncoded_error;
        if (fit.layer)
            memcpy(group_layer(group, fit.layer), group_layer(group, fit.layer - 1),
                   group->block_count);
        fit_layer(&fit, error > 0 ? ladder_reach_error(&fit.steps, error) : fit.steps.count, error);
    }
}
