/* From one block coder to the other, or to another organisation. */
#include "cli/tasks/task.h"

#include "imageio/metadata/auxiliary.h"

static bool keep_transcoded(task *self) {
    self->output_bytes = self->report.bytes;
    const bool may_lose_meaning =
        self->asked->output_form.samples_only && !(self->asked->coding.flags & GPUJ2K_BOXED);
    self->notes.has_loss |=
        (self->report.warnings & GPUJ2K_W_METADATA_DROPPED) && !may_lose_meaning;
    return self->asked->verify ? check_nothing_is_lost(self) && begin_verify_transcoding(self)
                               : keep_output(self);
}

static const gpuj2k_coding *choose_organisation(task *self) {
    const settings *asked = self->asked;
    if (!asks_to_reorganise(asked))
        return NULL;
    self->coding = organisation_of_copy(self->coded.image, &asked->coding, asked->stated,
                                        asked->unwanted_flags);
    return &self->coding;
}

bool start_transcoding(task *self) {
    self->job.transcode = (gpuj2k_transcode_job){
        .struct_size = sizeof(gpuj2k_transcode_job),
        .flags = self->asked->coding.flags &
                 (GPUJ2K_HT | GPUJ2K_BOXED | GPUJ2K_KEEP_LAYERS | GPUJ2K_HT_SETS),
        .image = self->coded.image,
        .to = &self->sink,
        .metadata = self->metadata.struct_size ? &self->metadata : NULL,
        .organisation = choose_organisation(self)};
    return open_sink(self, 0) && await(self, AWAIT_TRANSCODE, keep_transcoded);
}

/* The library copies every box as it is, unless the description says that something must change. */
static bool plan_metadata(task *self) {
    const read_options options = input_options(self);
    encoding_goal goal = goal_of(self->asked);
    goal.is_cinema = claims_cinema_profile(self->coded.image) && !asks_to_reorganise(self->asked);
    description *described = &self->loaded.described;
    bool has_sidecar = false;
    if (!coded_describe(&self->coded, &GPUJ2K_INIT(gpuj2k_view), &options, described, &has_sidecar,
                        &self->notes))
        return false;
    return (goal.is_boxed && !goal.meaning->strips && !goal.meaning->known.ignores_nodata &&
            !has_sidecar && !self->asked->xml_count) ||
           (plan_transcoding(described, &goal, &self->notes) && embed_xml(self) &&
            metadata_for_transcoding(described, &self->coded, goal.is_boxed, &self->metadata,
                                     &self->notes) &&
            (!goal.is_boxed || !has_sidecar || !auxiliary_exists(self->file->input) ||
             auxiliary_of(described, &self->auxiliary, &self->notes)));
}

bool begin_transcode(task *self) {
    const gpuj2k_view stored = {sizeof stored, .flags = GPUJ2K_RAW_COMPONENTS};
    frame *components = &self->decoding.decoded;
    if (!open_coded_input(self) || !plan_metadata(self) ||
        !frame_describe(components, self->coded.image, &stored, &self->notes))
        return false;
    const gpuj2k_pixels *shape = &components->pixels;
    components->pixels.planes = components->planes;
    note_size(self, &(picture_shape){shape->width, shape->height, .components = shape->components});
    const bool verifies = self->asked->verify;
    if (!check_nothing_is_lost(self) || !check_existing_coded(self, shape, false))
        return false;
    return (self->is_skipped && !verifies) ||
           await_memory(self, shape,
                        2 * (self->coded.file.size + (verifies ? components->bytes : 0)),
                        self->is_skipped ? begin_verify_transcoding : start_transcoding);
}
