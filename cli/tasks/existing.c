/* An output that is there already. Its headers often show that the new file cannot be the same, and
 * then the user is told before any work is done. */
#include "cli/tasks/task.h"

#include "imageio/metadata/auxiliary.h"
#include "imageio/metadata/sidecars.h"

#include <stdlib.h>

static bool overwrites(const task *self) {
    return self->asked->output_form.output_flags & OUTPUT_OVERWRITES;
}

static bool is_in_the_way(const task *self) {
    return (self->asked->skip_existing || !overwrites(self)) &&
           output_exists(self->file->output, &self->asked->output_form);
}

static bool check_sidecars(task *self) {
    return self->file->output_is_alone ||
           sidecars_check_output(self->file->output, self->auxiliary.size > 0, &self->notes);
}

static bool judge(task *self, bool fits) {
    self->is_skipped = fits && self->asked->skip_existing &&
                       (!self->auxiliary.size || auxiliary_exists(self->file->output));
    if (overwrites(self) && !self->is_skipped)
        return check_sidecars(self);
    return fits || refuse_existing(self->file->output,
                                   "is not a whole image of the same shape and kind", &self->notes);
}

bool check_existing_picture(task *self) {
    const write_options *form = &self->asked->output_form;
    const description *described = &self->decoding.described;
    const uint32_t count = described->channel_count;
    if (form->format == FORMAT_PGX && !pgx_check_strays(self->file->output, count, &self->notes))
        return false;
    if (!is_in_the_way(self))
        return check_sidecars(self);
    gpuj2k_plane *planes = calloc(count, sizeof *planes);
    if (!planes)
        return refuse_memory(&self->notes);
    for (uint32_t c = 0; c < count; c++) {
        const picture_shape shape = shape_of_channel(described, c);
        const gpuj2k_pixels plane = pixels_of_shape(&shape);
        planes[c] =
            described->is_subsampled ? self->decoding.decoded.planes[c] : channel_of(&plane, 0);
    }
    const bool fits =
        existing_picture_fits(self->file->output, form, planes, count, self->asked->memory_limit);
    free(planes);
    return judge(self, fits);
}

static bool is_whole_and_of_kind(const coded_file *coded, uint32_t flags, bool is_lossless) {
    gpuj2k_inspection found = GPUJ2K_INIT(gpuj2k_inspection);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    const uint32_t depth = is_lossless ? GPUJ2K_INSPECT_PACKETS : GPUJ2K_INSPECT_TILE_PARTS;
    return gpuj2k_inspect(coded->image, depth, &found, &report) == GPUJ2K_OK &&
           !(report.warnings & GPUJ2K_W_MISSING_EOC) && found.codestreams == 1 &&
           (found.lossless || !is_lossless) &&
           gpuj2k_get_coding(coded->image, &coding) == GPUJ2K_OK &&
           !((coding.flags ^ flags) & (GPUJ2K_HT | GPUJ2K_BOXED));
}

static bool has_stated_organisation(const coded_file *coded, const settings *asked) {
    gpuj2k_coding own = GPUJ2K_INIT(gpuj2k_coding);
    (void)gpuj2k_get_coding(coded->image, &own);
    const uint32_t wanted = asked->coding.flags & MARKER_FLAGS;
    return (!(asked->stated & STATES_ORDER) || own.order == asked->coding.order) &&
           (own.flags & (wanted | asked->unwanted_flags) & MARKER_FLAGS) == wanted;
}

bool check_existing_coded(task *self, const gpuj2k_pixels *components, bool is_lossless) {
    if (!is_in_the_way(self))
        return check_sidecars(self);
    coded_file old = {0};
    remarks ignored = {0};
    const bool fits =
        input_open(self->file->output, self->asked->memory_limit, &old.file, &ignored) &&
        coded_open(&old, self->codec, &ignored) && coded_has_components(&old, components) &&
        is_whole_and_of_kind(&old, self->asked->coding.flags, is_lossless) &&
        (!self->asked->verify || has_stated_organisation(&old, self->asked));
    coded_close(&old);
    return judge(self, fits);
}
