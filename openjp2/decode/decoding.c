#include "openjp2/decode/decoding.h"

#include <stdlib.h>

#include "openjp2/scratch.h"

static bool describe_planes(decoding *self, const gpuj2k_image *image, rect area, bool is_packed) {
    gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
    if (gpuj2k_get_shape(image, &self->view, &shape, &self->work.report) != GPUJ2K_OK)
        return true;
    self->planes = calloc(shape.components, sizeof *self->planes);
    self->is_signed = calloc(shape.components, sizeof *self->is_signed);
    if (!self->planes || !self->is_signed)
        return false;
    for (; self->count < shape.components; self->count++) {
        /* A view of one channel keeps the cost of each query from growing with their number. */
        gpuj2k_view one = self->view;
        one.components = one.component_count ? &one.components[self->count] : &self->count;
        one.component_count = 1;
        one.reduce = 0;
        gpuj2k_plane *plane = &self->planes[self->count];
        *plane = GPUJ2K_INIT(gpuj2k_plane);
        (void)gpuj2k_get_plane(image, &one, 0, plane);
        self->is_signed[self->count] = plane_is_signed(plane);
        plane->sample_type = is_packed ? plane->sample_type : GPUJ2K_S32;
        plane_fit(plane, area, self->view.reduce);
    }
    return true;
}

/* Packed planes are copied out, and the others become the client's. */
static bool allocate_planes(decoding *self, bool is_packed) {
    for (gpuj2k_plane *plane = self->planes; plane < self->planes + self->count; plane++) {
        plane->data =
            is_packed ? scratch_take(plane->size) : opj_image_data_alloc(LARGER(plane->size, 1));
        if (!plane->data)
            return false;
    }
    return true;
}

decoding *decoding_start(excerpt *from, const grid *tiling, rect area,
                         const decode_manner *manner) {
    decoding *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->work.report = GPUJ2K_INIT(gpuj2k_report);
    self->work.threads = manner->threads;
    if (!from->image && !(from->image = task_open_image(&self->work, &from->bytes)))
        return self;
    self->view = manner->view;
    self->view.flags |= from->absent ? GPUJ2K_ACCEPT_PARTIAL : 0U;
    self->view.x = area.x0 - tiling->area.x0;
    self->view.y = area.y0 - tiling->area.y0;
    self->view.width = area.x1 - area.x0;
    self->view.height = area.y1 - area.y0;
    if (!describe_planes(self, from->image, area, manner->is_packed) ||
        (self->count && !allocate_planes(self, manner->is_packed))) {
        decoding_destroy(self);
        return NULL;
    }
    self->pixels = (gpuj2k_pixels){.struct_size = sizeof self->pixels, .planes = self->planes};
    self->work.decode = (gpuj2k_decode_job){sizeof(gpuj2k_decode_job), .image = from->image,
                                            .view = &self->view, .to = &self->pixels};
    if (self->count)
        task_start(&self->work);
    return self;
}

void decoding_destroy(decoding *self) {
    if (!self)
        return;
    task_abandon(&self->work);
    for (uint32_t c = 0; c < self->count; c++)
        scratch_give_back(self->planes[c].data);
    free(self->planes);
    free(self->is_signed);
    free(self);
}
