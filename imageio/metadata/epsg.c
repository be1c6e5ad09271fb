/* Coordinate reference systems by their EPSG codes. */
#include "imageio/metadata/position.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* In WKT, the whole system's identifier is the one at the first level of brackets. */
static const char *identifier_in_wkt(const char *wkt) {
    int32_t depth = 0;
    bool is_quoted = false;
    for (const char *at = wkt; *at; at++) {
        is_quoted ^= *at == '"';
        depth += is_quoted ? 0 : (*at == '[') - (*at == ']');
        if (!is_quoted && depth == 2 && !strncasecmp(at, "[\"EPSG\",", 8))
            return at + 8;
    }
    return NULL;
}

uint32_t epsg_code_of(const char *reference_system) {
    const char *digits = reference_system + strlen(reference_system);
    if (strchr(reference_system, '['))
        digits = identifier_in_wkt(reference_system);
    else if (!strcasestr(reference_system, "EPSG") || strpbrk(reference_system, "+,"))
        digits = NULL; /* the latter join several systems */
    else
        while (digits > reference_system && isdigit((unsigned char)digits[-1]))
            digits--;
    const uint64_t code = digits ? strtoull(digits + strspn(digits, " \""), NULL, 10) : 0;
    return code <= UINT32_MAX ? (uint32_t)code : 0;
}

system_kind epsg_kind(uint32_t code) {
    enum {
        U = SYSTEM_UNKNOWN,
        G = SYSTEM_GEOGRAPHIC,
        L = SYSTEM_GEOGRAPHIC_EAST_FIRST,
        E = SYSTEM_PROJECTED,
        N = SYSTEM_PROJECTED_NORTH_FIRST
    };
    static const struct {
        uint16_t first_code;
        uint8_t kind;
    } runs[] = {
#include "imageio/metadata/epsg_runs.inc"
    };
    size_t run = COUNT_OF(runs) - 1;
    while (runs[run].first_code > code)
        run--;
    return (system_kind)runs[run].kind;
}
