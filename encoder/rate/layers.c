/* PCRD puts the hull points of all blocks in one order, the most useful first
 * (encoder/rate/pcrd.h), and a quality layer is a stretch of that order. The result is the
 * group's table of the passes that are sent, as [layer][block].
 *
 * The caller may say where each layer ends, by a size or a PSNR. Otherwise the layers are spread
 * from the first point to the last cap, or to the last point, so that each one adds something.
 * Exact channels have no hull points: the first layer holds them. HT blocks need orders of their
 * own (encoder/rate/ht_layers.h).
 *
 * Under a cap, each trial of a layer is measured by Tier-2 itself, from a checkpoint that the
 * layer before it left. So the size that is found here is never less than that of the file. */
#include "encoder/rate/layers.h"

#include <inttypes.h>

#include "encoder/rate/gains.h"
#include "encoder/rate/ht_layers.h"
#include "encoder/rate/pcrd.h"
#include "encoder/rate/plane_layers.h"

void send_every_pass(output_file *file) {
    const tile_group *group = &file->group;
    uint8_t *passes = group_layer(group, group->layers - 1);
    const coded_block *blocks = group->blocks;
    for (size_t i = 0, count = group->block_count; i < count; i++)
        passes[i] = blocks[i].passes;
}

static void send_exact_blocks(const tile_group *group, uint8_t *passes) {
    for (uint32_t i = 0; i < group->block_count; i++)
        if (group->blocks[i].is_exact)
            passes[i] = group->blocks[i].passes;
}

static bool has_one_ht_set(const encode_parameters *parameters) {
    return has_ht_layers(parameters) && !parameters->file.has_several_sets;
}

typedef struct { /* how layers with no targets of their own share the hull points */
    uint32_t layers;
    uint64_t total; /* the bytes of the hull points in all layers */
    size_t useful;  /* the hull points that lower the distortion */
    size_t quota;   /* the hull points that each layer takes, however few bytes it has */
    uint64_t least; /* the bytes of the first layer's quota */
} layer_spread;

/* The first hull points are of the deepest bands, which are far from orthogonal, so one alone can
 * make the image worse. The quota is several where that leaves half of the hull points to share by
 * size. */
static layer_spread spread_over(const pcrd_order *order, uint64_t most_bytes, uint32_t layers) {
    enum { LARGEST_QUOTA = 8 };
    layer_spread spread = {layers, min_u64(most_bytes, order->bytes), pcrd_useful_count(order), 0,
                           0};
    size_t affordable = 0;
    const size_t enough = min_u64(spread.useful, 2ULL * LARGEST_QUOTA * layers);
    for (uint64_t bytes = 0; affordable < enough && bytes <= spread.total; affordable++)
        bytes += bytes_of_point(&order->points[affordable]);
    spread.quota = min_u64(max_u64(affordable / 2 / layers, 1), LARGEST_QUOTA);
    spread.least = max_u64(pcrd_bytes(order, 0, min_u64(spread.quota, spread.useful)), 1);
    return spread;
}

/* The bytes up to a layer that has `later` layers after it. Each layer doubles them, unless the
 * first would then get less than its least: in that case they grow by the factor that starts there.
 */
static uint64_t share_of(const layer_spread *spread, uint32_t later) {
    uint32_t octaves = 0;
    while (octaves + 1 < spread->layers && spread->total >> (octaves + 1) >= spread->least)
        octaves++;
    return (uint64_t)((double)spread->total *
                      power_of_two(-(double)(later * octaves) / (spread->layers - 1)));
}

/* Where a layer ends at the latest: it leaves a hull point for each later one, while there are any.
 */
static size_t latest_end(const layer_spread *spread, size_t taken, uint32_t later) {
    const size_t useful = spread->useful;
    return min_u64(max_u64(useful - min_u64(later, useful), taken + 1), useful);
}

static void spread_tile(const tile_group *group, const coded_tile *tile, const pcrd_order *order) {
    const layer_spread spread = spread_over(order, NO_CAP, group->layers);
    const hull_point *points = order->points;
    uint64_t bytes = 0;
    size_t end = 0;
    for (uint32_t layer = 0; layer + 1 < group->layers; layer++) {
        const uint32_t later = group->layers - 1 - layer;
        const uint64_t share = share_of(&spread, later);
        uint8_t *passes = group_layer(group, layer);
        if (layer)
            memcpy(passes + tile->first_block, group_layer(group, layer - 1) + tile->first_block,
                   tile->block_count);
        for (const size_t owed = end + spread.quota, latest = latest_end(&spread, end, later);
             end < latest; end++) {
            const uint64_t more = bytes + bytes_of_point(&points[end]);
            if (more > share && end >= owed)
                break;
            bytes = more;
            passes[points[end].block] = points[end].to;
        }
    }
}

/* With no target each tile has layers of its own, so that tiles need not wait for each other. */
static void spread_each_tile(output_file *file, const encode_parameters *parameters) {
    const tile_group *group = &file->group;
    send_exact_blocks(group, group_layer(group, 0));
    send_every_pass(file);
    if (has_one_ht_set(parameters))
        (void)ht_keep_one_set(group, group_layer(group, group->layers - 1));
    /* Each tile's order takes the place of the last one's, which is still in the cache. */
    arena memory = {.supplier = &heap_supplier, .budget = file->memory.budget};
    for (const coded_tile *tile = group->tiles; tile < group->tiles + group->tile_count; tile++) {
        arena_reset(&memory);
        pcrd_order order;
        const ht_choices choices = {group, .first_block = tile->first_block,
                                    .block_count = tile->block_count};
        if (!(has_one_ht_set(parameters) ? ht_sort_choices(&order, &choices, &memory, &file->why)
                                         : pcrd_sort(&order, group->blocks, tile->first_block,
                                                     tile->block_count, &memory, &file->why)))
            break;
        spread_tile(group, tile, &order);
    }
    arena_release(&memory);
}

typedef struct {
    output_file *file;
    const encode_parameters *parameters;
    const rate_goal *goal;
    pcrd_order order;
    arena memory;  /* of its own, since a PSNR has the layers assigned several times */
    arena redrawn; /* holds the order, once it is one for HT layers */
    uint32_t layer, components;
    uint64_t overhead, component_overhead, empty_layer;
    /* By component: the layers so far, one empty layer, and the file as the trial would make it. */
    uint64_t *settled, *empty, *trial;
    /* For layers with no targets of their own. */
    layer_spread spread;
    uint64_t base; /* the size of the file with no hull point in it */
    size_t taken;  /* the first hull point that no layer has */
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
        arena_take_zeroed(&fit->memory, 3ULL * fit->components, sizeof(uint64_t), &file->why);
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
    return !failed(&file->why) && pcrd_sort(&fit->order, file->group.blocks, 0,
                                            file->group.block_count, &fit->memory, &file->why);
}

static void settle_layer(layer_fitter *fit) {
    const uint32_t later = fit->file->group.layers - 1 - fit->layer;
    for (uint32_t c = 0; c < fit->components; c++)
        fit->settled[c] = fit->trial[c] - fit->component_overhead - later * fit->empty[c];
    packet_writer_save(&fit->file->packets);
}

static size_cap cap_at(layer_fitter *fit, uint64_t bytes) {
    return (size_cap){min_u64(bytes, final_goal(fit->parameters)->cap),
                      fit->goal->component_cap,
                      fit->components,
                      fit->trial,
                      measure_trial,
                      fit};
}

static bool is_no_cap(const size_cap *cap) {
    return cap->total == NO_CAP && cap->each_component == NO_CAP;
}

/* For a layer that is over a cap before any hull point has been taken. */
static void refuse_cap(layer_fitter *fit, uint64_t cap) {
    diagnosis *why = &fit->file->why;
    uint64_t bytes = measure_trial(fit);
    const bool is_component_cap = bytes <= cap;
    const uint32_t later = fit->file->group.layers - 1 - fit->layer;
    const bool is_layer_cap = !is_component_cap && bytes <= final_goal(fit->parameters)->cap;
    bool is_exact = has_exact_channel(fit->parameters);
    if (is_layer_cap)
        bytes -= later * fit->empty_layer;
    for (uint32_t c = 0, largest = 0; is_component_cap && c < fit->components; c++) {
        largest = fit->trial[c] > fit->trial[largest] ? c : largest;
        bytes = fit->trial[largest];
        is_exact = fit->parameters->is_exact[largest];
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
static void fit_layer(layer_fitter *fit, uint64_t bytes, size_t end) {
    const tile_group *group = &fit->file->group;
    const uint32_t layer = fit->layer, later = group->layers - 1 - layer;
    const size_cap cap = cap_at(fit, bytes);
    const uint8_t *earlier = layer ? group_layer(group, layer - 1) : NULL;
    uint8_t *passes = group_layer(group, layer);
    if (is_no_cap(&cap))
        pcrd_take(&fit->order, end, passes);
    else if (!pcrd_take_within(&fit->order, end, earlier, passes, &cap) &&
             (!later ||
              (!layer && fit->goal->has_layer_targets && has_exact_channel(fit->parameters))))
        refuse_cap(fit, cap.total);
}

/* False, with the layer as it was, if what the error needs is over a cap. */
static bool fit_error(layer_fitter *fit, const layer_goal *goal, uint64_t bytes, size_t end,
                      double error) {
    const tile_group *group = &fit->file->group;
    const size_cap cap = cap_at(fit, bytes);
    const uint8_t *earlier = fit->layer ? group_layer(group, fit->layer - 1) : NULL;
    uint8_t *passes = group_layer(group, fit->layer);
    pcrd_take(&fit->order, end, passes);
    /* A small loss in a 5/3 level that was exact would bring that level's rounding noise. */
    if (!fit->parameters->is_reversible)
        pcrd_give_back(&fit->order, end, error, earlier, passes);
    for (size_t i = 0; i < SPARE_ERRORS; i++)
        pcrd_give_back_any(&fit->order, end, goal->spare_errors[i], earlier, passes);
    if (is_no_cap(&cap) || size_cap_holds(&cap, measure_trial(fit)))
        return true;
    for (uint32_t i = 0; i < group->block_count; i++)
        if (!group->blocks[i].is_exact)
            passes[i] = earlier ? earlier[i] : 0;
    return false;
}

static void fit_to_goal(layer_fitter *fit, uint32_t layer, double uncoded_error) {
    layer_goal *goal = &fit->goal->layers[layer];
    const uint32_t later = fit->file->group.layers - 1 - fit->layer;
    const uint64_t bytes = checked_add(goal->cap, later * fit->empty_layer);
    const double error = goal->coding_error - uncoded_error;
    const size_t end = error > 0 ? pcrd_reach_error(&fit->order, error) : fit->order.count;
    goal->is_capped = goal->error > 0 && !fit_error(fit, goal, bytes, end, error);
    if (goal->is_capped || goal->error == 0)
        fit_layer(fit, bytes, end);
}

/* Once the exact blocks are in the first layer. */
static void start_spreading(layer_fitter *fit) {
    const uint64_t cap = min_u64(final_goal(fit->parameters)->cap,
                                 checked_multiply(fit->goal->component_cap, fit->components));
    fit->base = measure_trial(fit);
    fit->spread = spread_over(&fit->order, cap - min_u64(fit->base, cap), fit->file->group.layers);
}

/* The cap of an early layer that has no target, with the later layers counted as empty. It is half
 * of the next layer's on the whole file, if that leaves something for the first and for the last.
 */
static uint64_t spread_cap(const layer_fitter *fit, uint32_t later) {
    const uint32_t halvings = fit->spread.layers - 1;
    const uint64_t whole = final_goal(fit->parameters)->cap;
    const uint64_t first = (whole >> min_u32(halvings, 63)) + halvings * fit->empty_layer;
    if (whole / 2 < fit->spread.total && first >= fit->base + fit->spread.least)
        return (whole >> later) + later * fit->empty_layer;
    return fit->base + share_of(&fit->spread, later);
}

/* Gives a layer the next hull points whatever its own share, as far as the last caps allow. */
static void take_quota(layer_fitter *fit, size_t end) {
    const tile_group *group = &fit->file->group;
    const size_cap cap = cap_at(fit, NO_CAP);
    const hull_point *points = fit->order.points + fit->taken;
    uint8_t *passes = group_layer(group, fit->layer);
    for (size_t count = min_u64(fit->spread.quota, end - fit->taken); count; count /= 2) {
        pcrd_take(&fit->order, fit->taken + count, passes);
        if (size_cap_holds(&cap, measure_trial(fit)))
            return;
        for (size_t i = 0; i < count; i++)
            passes[points[i].block] =
                fit->layer ? group_layer(group, fit->layer - 1)[points[i].block] : 0;
    }
}

static void fit_spread_layer(layer_fitter *fit) {
    const uint32_t later = fit->file->group.layers - 1 - fit->layer;
    const uint8_t *passes = group_layer(&fit->file->group, fit->layer);
    const hull_point *points = fit->order.points;
    while (fit->taken < fit->spread.useful &&
           passes[points[fit->taken].block] >= points[fit->taken].to)
        fit->taken++;
    const size_t end = latest_end(&fit->spread, fit->taken, later);
    take_quota(fit, end);
    fit_layer(fit, spread_cap(fit, later), end);
}

static bool sort_ht_choices(layer_fitter *fit) {
    const tile_group *group = &fit->file->group;
    const ht_choices choices = {group, .block_count = group->block_count,
                                .earlier = fit->layer ? group_layer(group, fit->layer - 1) : NULL,
                                .is_last_layer = fit->layer + 1 == group->layers,
                                .needs_exact_errors = fit->goal->layers[0].error > 0};
    arena_reset(&fit->redrawn);
    return ht_sort_choices(&fit->order, &choices, &fit->redrawn, &fit->file->why);
}

/* Tries the last layer's goal in the first layer, to learn each block's set. The placeholder passes
 * of that trial take about the bytes that the layers' headers will. Gives the distortion that the
 * other sets could have removed. */
static double choose_ht_sets(layer_fitter *fit, double uncoded_error) {
    const tile_group *group = &fit->file->group;
    uint8_t *passes = group_layer(group, 0);
    for (uint32_t i = 0; i < group->block_count; i++)
        group->blocks[i].chosen_passes = 0;
    send_exact_blocks(group, passes);
    fit_to_goal(fit, group->layers - 1, uncoded_error);
    const double lost = ht_keep_one_set(group, passes);
    memset(passes, 0, group->block_count);
    return lost;
}

static void fit_next_layer(layer_fitter *fit, double uncoded_error) {
    const uint32_t later = fit->file->group.layers - 1 - fit->layer;
    if (has_ht_layers(fit->parameters) && !sort_ht_choices(fit))
        return;
    if (fit->goal->has_layer_targets || !later) {
        fit_to_goal(fit, fit->layer, uncoded_error);
        return;
    }
    if (!fit->layer)
        start_spreading(fit);
    if (has_ht_layers(fit->parameters)) { /* the order is a new one */
        fit->taken = 0;
        fit->spread.useful = pcrd_useful_count(&fit->order);
    }
    fit_spread_layer(fit);
}

uint64_t assign_layers(output_file *file, const encode_parameters *parameters,
                       double uncoded_error) {
    const rate_goal *goal = &parameters->goal;
    const tile_group *group = &file->group;
    memset(group->passes_sent, 0, (size_t)group->block_count * group->layers);
    if (goal->layer_planes) {
        send_planes(group, goal->layer_planes, parameters);
        return 0;
    }
    if (!goal->needs_slopes) {
        send_every_pass(file);
        return 0;
    }
    if (!goal->has_targets) {
        spread_each_tile(file, parameters);
        return 0;
    }
    layer_fitter fit = {.file = file,
                        .parameters = parameters,
                        .goal = goal,
                        .memory = {.supplier = &heap_supplier, .budget = file->memory.budget},
                        .redrawn = {.supplier = &heap_supplier, .budget = file->memory.budget}};
    if (!fitter_init(&fit)) {
        arena_release(&fit.memory);
        return 0;
    }
    /* HT measures its distortion exactly. */
    if (goal->layers[0].error > 0 && !parameters->is_ht)
        pcrd_join_tails(&fit.order);
    if (has_one_ht_set(parameters))
        uncoded_error += choose_ht_sets(&fit, uncoded_error);
    send_exact_blocks(group, group_layer(group, 0));
    for (; fit.layer < group->layers && !failed(&file->why); fit.layer++) {
        if (fit.layer)
            memcpy(group_layer(group, fit.layer), group_layer(group, fit.layer - 1),
                   group->block_count);
        fit_next_layer(&fit, uncoded_error);
        settle_layer(&fit);
    }
    arena_release(&fit.redrawn);
    uint64_t size = fit.overhead;
    for (uint32_t c = 0; c < fit.components; c++)
        size += fit.settled[c];
    arena_release(&fit.memory);
    return size;
}
