#include "base/diagnosis.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 3, 0))) static bool record(diagnosis *why, gpuj2k_status status,
                                                         const char *format, va_list arguments) {
    if (failed(why))
        return false;
    why->status = status;
    why->offset = 0;
    (void)vsnprintf(why->message, sizeof why->message, format, arguments);
    return true;
}

void record_error(diagnosis *why, gpuj2k_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record(why, status, format, arguments);
    va_end(arguments);
}

void record_error_at(diagnosis *why, gpuj2k_status status, uint64_t offset, const char *format,
                     ...) {
    va_list arguments;
    va_start(arguments, format);
    if (record(why, status, format, arguments)) {
        const size_t used = strlen(why->message);
        (void)snprintf(why->message + used, sizeof why->message - used, " (at byte %" PRIu64 ")",
                       offset);
        why->offset = offset;
    }
    va_end(arguments);
}

void record_limit(diagnosis *why, gpuj2k_limit limit, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (record(why, GPUJ2K_E_LIMIT, format, arguments))
        why->limit = limit;
    va_end(arguments);
}

static int32_t severity(const diagnosis *why) {
    return failed(why) ? 2 : why->status == GPUJ2K_PARTIAL;
}

void diagnosis_merge(diagnosis *into, const diagnosis *from) {
    const uint32_t warnings = into->warnings | from->warnings;
    if (severity(from) > severity(into))
        *into = *from;
    into->warnings = warnings;
}

void diagnosis_accept_partial(diagnosis *why) {
    if (why->status != GPUJ2K_E_TRUNCATED && why->status != GPUJ2K_E_CORRUPT)
        return;
    why->warnings |= why->status == GPUJ2K_E_TRUNCATED ? GPUJ2K_W_TRUNCATED : GPUJ2K_W_DAMAGED;
    why->status = GPUJ2K_PARTIAL;
}

uint32_t gpuj2k_version(void) {
    return GPUJ2K_VERSION_MAJOR * 10000 + GPUJ2K_VERSION_MINOR * 100 + GPUJ2K_VERSION_PATCH;
}

const char *gpuj2k_status_name(gpuj2k_status status) {
    static const char *const names[] = {
        "pending", "partial", "ok",       "argument", "corrupt", "truncated", "unsupported",
        "limit",   "memory",  "capacity", "io",       "device",  "internal",  "cancelled"};
    if (status > GPUJ2K_PENDING || status < GPUJ2K_E_CANCELLED)
        return "unknown";
    return names[GPUJ2K_PENDING - status];
}

const char *gpuj2k_warning_text(gpuj2k_warning warning) {
    switch (warning) {
    case GPUJ2K_W_MISSING_EOC:
        return "the codestream has no end marker (EOC)";
    case GPUJ2K_W_STRAY_BYTES:
        return "stray bytes between or after the tile-parts were skipped";
    case GPUJ2K_W_TILE_PART_COUNT:
        return "a tile's tile-parts are miscounted or misnumbered";
    case GPUJ2K_W_HEADER_MISMATCH:
        return "the JP2 header disagrees with the codestream, which was followed";
    case GPUJ2K_W_COLOUR_TRANSFORM_IGNORED:
        return "the colour transform was skipped: the image lacks three matching components";
    case GPUJ2K_W_UNKNOWN_MARKER:
        return "an unknown marker segment was skipped";
    case GPUJ2K_W_BAD_LENGTH_INDEX:
        return "a length index (TLM, PLM or PLT) does not match the data and was ignored";
    case GPUJ2K_W_BAD_BOX:
        return "a box is malformed or missing, and the image was read without it";
    case GPUJ2K_W_TRUNCATED:
        return "the file is truncated";
    case GPUJ2K_W_DAMAGED:
        return "the file is damaged";
    case GPUJ2K_W_LAYERS_MERGED:
        return "several quality layers became one, which holds the final quality";
    case GPUJ2K_W_METADATA_DROPPED:
        return "a bare codestream cannot carry boxes, so colour information or metadata was "
               "dropped";
    case GPUJ2K_W_MISSING_LAYERS:
        return "it holds fewer quality layers than its header promises";
    case GPUJ2K_W_PALETTE_MAPPING:
        return "its cmap box does not use its palette, which is applied all the same";
    case GPUJ2K_W_PACKET_MARKERS:
        return "packet markers (SOP or EPH) are not as the header declares";
    }
    return "unknown warning";
}
