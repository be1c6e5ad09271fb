/* Clients build and free parts of an opj_image_t themselves, so all of it is plain heap memory with
 * nothing private behind it. */
#include <openjpeg.h>
#include <stdbool.h>
#include <stdlib.h>

#include "openjp2/scratch.h"

enum { CACHE_LINE = 64 };

void *opj_image_data_alloc(OPJ_SIZE_T size) {
    void *data = NULL;
    if (!size || posix_memalign(&data, size >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, size))
        return NULL;
    prefer_huge_pages(data, size);
    return data;
}

void opj_image_data_free(void *ptr) { free(ptr); }

void opj_image_destroy(opj_image_t *image) {
    if (!image)
        return;
    for (uint32_t c = 0; image->comps && c < image->numcomps; c++)
        free(image->comps[c].data);
    free(image->comps);
    free(image->icc_profile_buf);
    free(image);
}

opj_image_t *opj_image_tile_create(OPJ_UINT32 numcmpts, opj_image_cmptparm_t *cmptparms,
                                   OPJ_COLOR_SPACE clrspc) {
    opj_image_t *image = numcmpts && cmptparms ? calloc(1, sizeof *image) : NULL;
    if (!image || !(image->comps = calloc(numcmpts, sizeof *image->comps))) {
        free(image);
        return NULL;
    }
    image->numcomps = numcmpts;
    image->color_space = clrspc;
    for (uint32_t c = 0; c < numcmpts; c++) {
        const opj_image_cmptparm_t *asked = &cmptparms[c];
        image->comps[c] = (opj_image_comp_t){.dx = asked->dx,
                                             .dy = asked->dy,
                                             .w = asked->w,
                                             .h = asked->h,
                                             .x0 = asked->x0,
                                             .y0 = asked->y0,
                                             .prec = asked->prec,
                                             .sgnd = asked->sgnd};
    }
    return image;
}

/* Pillow never touches its planes. calloc leaves pages untouched only if they are fresh from the
 * system, so a large plane asks for enough to be sure of that. */
static OPJ_INT32 *zeroed_plane(size_t samples) {
    enum { ALWAYS_FRESH_SAMPLES = ALWAYS_MAPPED_BYTES / sizeof(OPJ_INT32) };
    const bool is_rounded_up = samples >= HUGE_PAGE && samples < ALWAYS_FRESH_SAMPLES;
    return calloc((is_rounded_up ? ALWAYS_FRESH_SAMPLES : samples) + 1, sizeof(OPJ_INT32));
}

opj_image_t *opj_image_create(OPJ_UINT32 numcmpts, opj_image_cmptparm_t *cmptparms,
                              OPJ_COLOR_SPACE clrspc) {
    opj_image_t *image = opj_image_tile_create(numcmpts, cmptparms, clrspc);
    for (uint32_t c = 0; image && c < numcmpts; c++) {
        opj_image_comp_t *component = &image->comps[c];
        component->data = zeroed_plane((size_t)component->w * component->h);
        if (!component->data) {
            opj_image_destroy(image);
            return NULL;
        }
    }
    return image;
}
