#include "encoder/options_priority.h"

#include "base/sized.h"

/* OpenJPEG reads 31 entries of POC at most, and the last one may have to be ours. */
enum { MOST_PROGRESSIONS = 30 };

static uint32_t end_within(uint32_t end, uint32_t count) {
    return end ? min_u32(end, count) : count;
}

static bool read_progression(progression *change, const gpuj2k_coding *coding, uint32_t index,
                             const progression *all, diagnosis *why) {
    gpuj2k_progression theirs;
    if (!sized_read(&theirs, sizeof theirs, sized_item(coding->progressions, index),
                    "gpuj2k_progression", why))
        return false;
    *change = (progression){theirs.first_resolution,
                            end_within(theirs.end_resolution, all->end_resolution),
                            theirs.first_component,
                            end_within(theirs.end_component, all->end_component),
                            end_within(theirs.end_layer, all->end_layer),
                            theirs.order};
    if (change->order > GPUJ2K_CPRL)
        return fail(why, GPUJ2K_E_ARGUMENT, "progression %u has an unknown order", index + 1);
    return (change->first_resolution < change->end_resolution &&
            change->first_component < change->end_component) ||
           fail(why, GPUJ2K_E_ARGUMENT,
                "progression %u holds no packets: the image has %u resolutions and %u components",
                index + 1, all->end_resolution, all->end_component);
}

static bool send_every_packet(const progression *changes, uint32_t count, const progression *all) {
    for (uint32_t c = 0; c < all->end_component; c++) {
        uint64_t finished = 0; /* a bit for each resolution */
        for (const progression *change = changes; change < changes + count; change++)
            if (change->end_layer == all->end_layer && change->first_component <= c &&
                c < change->end_component)
                finished |= (1ULL << change->end_resolution) - (1ULL << change->first_resolution);
        if (finished + 1 != 1ULL << all->end_resolution)
            return false;
    }
    return true;
}

static bool read_progressions(file_plan *file, const gpuj2k_coding *coding, arena *memory,
                              diagnosis *why) {
    uint32_t count = coding->progression_count;
    if (!count)
        return true;
    if (count > MOST_PROGRESSIONS || !coding->progressions)
        return fail(why, GPUJ2K_E_ARGUMENT, "the progressions are NULL, or more than %d",
                    MOST_PROGRESSIONS);
    const progression all = {.end_resolution = file->coding.components[0].style->levels + 1U,
                             .end_component = file->size.component_count,
                             .end_layer = file->coding.layers,
                             .order = file->coding.order};
    progression *changes = arena_take(memory, (count + 1) * sizeof *changes, why);
    if (!changes)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!read_progression(&changes[i], coding, i, &all, why))
            return false;
    if (!send_every_packet(changes, count, &all))
        changes[count++] = all;
    file->coding.changes = changes;
    file->coding.change_count = count;
    return true;
}

static bool check_raised_component(const encode_parameters *parameters, diagnosis *why) {
    const uint32_t component = parameters->raised_component;
    if (!parameters->raised_planes)
        return true;
    if (component >= parameters->file.size.component_count)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "there is no component %u to raise: the image has %u, counted from 0",
                    component, parameters->file.size.component_count);
    if (parameters->is_ht)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "HTJ2K is written with no raised component");
    uint32_t planes = 0;
    for (uint32_t band = 0; band < parameters->file.coding.components[component].steps->count;
         band++)
        planes = max_u32(planes, parameters->quantisers[component][band].magnitude_planes);
    /* A cap may halve the steps of the 9/7, and OpenJPEG reads a plane less than we do. */
    const uint32_t room = MAX_MAGNITUDE_PLANES - 1U - !parameters->is_reversible;
    return planes + parameters->raised_planes <= room ||
           fail(why, GPUJ2K_E_ARGUMENT, "component %u can be raised by %u bit-planes at most",
                component, room - min_u32(planes, room));
}

static bool read_layer_planes(encode_parameters *parameters, const gpuj2k_coding *coding,
                              arena *memory, diagnosis *why) {
    if (!coding->layer_planes)
        return true;
    if (parameters->is_ht || parameters->goal.has_targets || !coding->resolutions)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "layers of bit-planes need Part 1, a number of resolutions, and no target");
    const uint64_t size = (uint64_t)parameters->file.coding.layers *
                          parameters->file.size.component_count * (3 * coding->resolutions - 2);
    uint8_t *planes = arena_take(memory, size, why);
    parameters->goal.layer_planes = planes ? memcpy(planes, coding->layer_planes, size) : NULL;
    parameters->goal.needs_slopes = true; /* which keeps the length of every pass */
    return planes != NULL;
}

bool parameters_read_priorities(encode_parameters *parameters, const gpuj2k_coding *coding,
                                arena *memory, diagnosis *why) {
    return read_progressions(&parameters->file, coding, memory, why) &&
           check_raised_component(parameters, why) &&
           read_layer_planes(parameters, coding, memory, why);
}
