#include "imageio/formats.h"

#include <stdlib.h>

void metadata_free(picture_metadata *metadata) {
    for (uint32_t kind = 0; kind < METADATA_KINDS; kind++)
        free(metadata->items[kind].data);
    *metadata = (picture_metadata){0};
}

void metadata_warn_dropped(const picture_metadata *metadata, uint32_t kept, const char *format,
                           remarks *notes) {
    static const char *const names[METADATA_KINDS + 1] = {
        "ICC profile", "XMP data", "EXIF data", "IPTC data", "georeferencing", "resolution"};
    for (uint32_t kind = 0; kind <= METADATA_KINDS; kind++) {
        const bool present =
            kind < METADATA_KINDS ? metadata->items[kind].size > 0 : metadata->x_resolution > 0;
        if (present && !(kept & 1U << kind))
            note_warning(notes, "the %s is dropped, as %s cannot hold it", names[kind], format);
    }
}
