#include "imageio/jpeg2000/organisation.h"

gpuj2k_coding organisation_of_copy(const gpuj2k_image *source, const gpuj2k_coding *asked,
                                   uint32_t stated, uint32_t unwanted_flags) {
    gpuj2k_coding own = GPUJ2K_INIT(gpuj2k_coding);
    (void)gpuj2k_get_coding(source, &own);
    gpuj2k_coding chosen = stated & STATES_PRECINCTS ? *asked : own;
    chosen.order = stated & STATES_ORDER ? asked->order : own.order;
    /* Tile-parts that suited another order could be thousands in this one. */
    chosen.tile_parts = stated & STATES_TILE_PARTS || chosen.order != own.order ? asked->tile_parts
                                                                                : own.tile_parts;
    chosen.flags = asked->flags | (own.flags & MARKER_FLAGS & ~unwanted_flags);
    return chosen;
}
