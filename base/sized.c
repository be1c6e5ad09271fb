#include "base/sized.h"

enum { SIZE_FIELD = sizeof(uint32_t), SMALLEST_STRUCT = 8, LARGEST_STRUCT = 1 << 16 };

static uint32_t declared_size(const void *theirs) {
    uint32_t size;
    memcpy(&size, theirs, sizeof size);
    return size;
}

static bool is_plausible(uint32_t size) {
    return size >= SMALLEST_STRUCT && size <= LARGEST_STRUCT;
}

static bool refuse_later_field(const char *name, diagnosis *why) {
    return fail(why, GPUJ2K_E_UNSUPPORTED, "%s sets a field of a later release", name);
}

bool sized_read(void *ours, size_t our_size, const void *theirs, const char *name, diagnosis *why) {
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    const uint32_t size = declared_size(theirs);
    if (!is_plausible(size))
        return fail(why, GPUJ2K_E_ARGUMENT, "%s has no valid struct_size: use GPUJ2K_INIT", name);
    for (size_t at = our_size; at < size; at++)
        if (((const uint8_t *)theirs)[at])
            return refuse_later_field(name, why);
    memcpy(ours, theirs, min_u64(size, our_size));
    return true;
}

bool sized_read_reserving(void *ours, size_t our_size, const void *theirs, const char *name,
                          diagnosis *why) {
    return sized_read(ours, our_size, theirs, name, why) &&
           (((const uint32_t *)ours)[1] == 0 || refuse_later_field(name, why));
}

bool sized_write(void *theirs, const void *ours, size_t our_size) {
    if (!theirs || !is_plausible(declared_size(theirs)))
        return false;
    const uint32_t size = declared_size(theirs);
    uint8_t *fields = (uint8_t *)theirs + SIZE_FIELD;
    memset(fields, 0, size - SIZE_FIELD);
    memcpy(fields, (const uint8_t *)ours + SIZE_FIELD, min_u64(size, our_size) - SIZE_FIELD);
    return true;
}

const void *sized_item(const void *array, size_t index) {
    const uint32_t size = declared_size(array);
    return (const uint8_t *)array + (is_plausible(size) ? index * size : 0);
}

gpuj2k_status diagnosis_report(const diagnosis *why, gpuj2k_backend backend, uint64_t bytes,
                               gpuj2k_report *report) {
    gpuj2k_report full = {.status = why->status,
                          .backend = backend,
                          .warnings = why->warnings,
                          .limit = why->limit,
                          .offset = why->offset,
                          .bytes = bytes};
    memcpy(full.message, why->message, sizeof full.message);
    sized_write(report, &full, sizeof full);
    return why->status;
}
