#include "imageio/jpeg2000/coded.h"

#include <stdlib.h>

enum { PLANE_ALIGNMENT = 64 };

void note_library_warnings(remarks *notes, uint32_t warnings) {
    for (; warnings; warnings &= warnings - 1)
        note_warning(notes, "%s", gpuj2k_warning_text((gpuj2k_warning)(warnings & -warnings)));
}

static const char *flag_of_limit(uint32_t limit) {
    static const char *const flags[] = {[GPUJ2K_LIMIT_SAMPLES] = "--max-samples",
                                        [GPUJ2K_LIMIT_WORK_ITEMS] = "--max-work-items",
                                        [GPUJ2K_LIMIT_HOST_BYTES] = "--max-memory",
                                        [GPUJ2K_LIMIT_DEVICE_BYTES] = "--max-device-memory",
                                        [GPUJ2K_LIMIT_METADATA_BYTES] = "--max-metadata"};
    return limit < COUNT_OF(flags) ? flags[limit] : NULL;
}

bool note_report(remarks *notes, const gpuj2k_report *report) {
    note_library_warnings(notes, report->warnings);
    if (report->status == GPUJ2K_PARTIAL && report->message[0])
        note_warning(notes, "the image is partial: %s", report->message);
    if (report->status >= GPUJ2K_OK)
        return true;
    notes->is_damaged |= report->status == GPUJ2K_E_CORRUPT || report->status == GPUJ2K_E_TRUNCATED;
    const char *cause = report->message[0] ? report->message : gpuj2k_status_name(report->status);
    if (flag_of_limit(report->limit))
        return refuse(notes, "%s; %s lifts this limit", cause, flag_of_limit(report->limit));
    return refuse(notes, "%s", cause);
}

static int read_at(void *user, uint64_t offset, void *to, size_t size) {
    return input_read_at(user, offset, to, size) ? 0 : -1;
}

static bool refuse_other_content(const input_file *file, remarks *notes) {
    notes->is_damaged = true;
    if (!file->size)
        return refuse(notes, "the file is empty");
    if (name_of_content(file))
        return refuse(notes, "it is a %s file, not JPEG 2000", name_of_content(file));
    return refuse(notes, "not a JPEG 2000 file: it has neither a JP2 signature nor a codestream's");
}

bool coded_open(coded_file *coded, const gpuj2k_codec *codec, remarks *notes) {
    const input_file *file = &coded->file;
    if (format_of_content(file) != FORMAT_JPEG2000)
        return refuse_other_content(file, notes);
    const gpuj2k_source source = {.struct_size = sizeof source,
                                  .data = file->descriptor ? NULL : file->data,
                                  .size = file->size,
                                  .user = &coded->file,
                                  .read_at = file->descriptor ? read_at : NULL};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    (void)gpuj2k_open(codec, &source, &coded->image, &report);
    return note_report(notes, &report);
}

bool coded_check_one_image(const coded_file *coded, remarks *notes) {
    gpuj2k_inspection found = GPUJ2K_INIT(gpuj2k_inspection);
    /* Whether it is whole is for the decoding to say, which may not need what is missing. */
    (void)gpuj2k_inspect(coded->image, GPUJ2K_INSPECT_TILE_PARTS, &found, NULL);
    return found.codestreams <= 1 ||
           refuse_several(found.codestreams, "one codestream after another", NULL, notes);
}

bool coded_has_components(const coded_file *coded, const gpuj2k_pixels *wanted) {
    const gpuj2k_view stored = {sizeof stored, .flags = GPUJ2K_RAW_COMPONENTS};
    gpuj2k_plane got = GPUJ2K_INIT(gpuj2k_plane);
    uint32_t c = 0;
    for (; gpuj2k_get_plane(coded->image, &stored, c, &got) == GPUJ2K_OK; c++) {
        const gpuj2k_plane plane =
            c < wanted->components ? channel_of(wanted, c) : (gpuj2k_plane){0};
        if (got.width != plane.width || got.height != plane.height || got.bits != plane.bits ||
            got.sample_type != plane.sample_type)
            return false;
    }
    return c == wanted->components;
}

bool note_view_refusal(const gpuj2k_image *image, const gpuj2k_view *view, remarks *notes) {
    gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    (void)gpuj2k_get_shape(image, view, &shape, &report);
    return note_report(notes, &report) && refuse(notes, "it has no channel to give");
}

bool claims_cinema_profile(const gpuj2k_image *image) {
    enum { PROFILE_BITS = 0x3FFF }; /* the higher ones of Rsiz say which parts it needs */
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    (void)gpuj2k_get_info(image, &info);
    const uint32_t profile =
        info.source_profile ? info.source_profile : info.capabilities & PROFILE_BITS;
    return profile == GPUJ2K_PROFILE_CINEMA_2K || profile == GPUJ2K_PROFILE_CINEMA_4K;
}

void coded_close(coded_file *coded) {
    if (coded->image)
        gpuj2k_close(coded->image);
    input_close(&coded->file);
    *coded = (coded_file){0};
}

gpuj2k_plane channel_of(const gpuj2k_pixels *pixels, uint32_t channel) {
    if (pixels->planes)
        return pixels->planes[channel];
    const gpuj2k_channel *own = pixels->channels ? &pixels->channels[channel] : NULL;
    const picture_shape shape = {.bits = own ? own->bits : pixels->bits,
                                 .is_signed = own && own->flags & GPUJ2K_CHANNEL_SIGNED,
                                 .is_float = sample_type_is_float(pixels->sample_type)};
    return (gpuj2k_plane){.struct_size = sizeof(gpuj2k_plane),
                          .sample_type =
                              own ? pixels_of_shape(&shape).sample_type : pixels->sample_type,
                          .bits = shape.bits,
                          .width = pixels->width,
                          .height = pixels->height};
}

bool frame_describe(frame *described, const gpuj2k_image *image, const gpuj2k_view *view,
                    remarks *notes) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    *described = (frame){.pixels = GPUJ2K_INIT(gpuj2k_pixels)};
    gpuj2k_pixels *pixels = &described->pixels;
    (void)gpuj2k_get_shape(image, view, pixels, &report);
    if (!note_report(notes, &report))
        return false;
    gpuj2k_plane *planes = described->planes = calloc(pixels->components, sizeof *planes);
    if (!planes)
        return refuse_memory(notes);
    described->bytes = count_samples(pixels) * sample_type_bytes(pixels->sample_type);
    for (uint32_t c = 0; c < pixels->components; c++) {
        planes[c].struct_size = sizeof *planes;
        const gpuj2k_status status = gpuj2k_get_plane(image, view, c, &planes[c]);
        if (status != GPUJ2K_OK)
            return refuse(notes, "channel %u: %s", c, gpuj2k_status_name(status));
    }
    return true;
}

static uint64_t room_for(const gpuj2k_plane *plane) {
    return (plane->size / PLANE_ALIGNMENT + 1) * PLANE_ALIGNMENT;
}

void frame_make_planar(frame *described) {
    described->is_planar = true;
    described->bytes = 0;
    for (uint32_t c = 0; c < described->pixels.components; c++) {
        gpuj2k_plane *plane = &described->planes[c];
        plane->size =
            (uint64_t)plane->width * plane->height * sample_type_bytes(plane->sample_type);
        described->bytes += room_for(plane);
    }
}

void frame_keep_planes_apart(frame *described) {
    bool is_subsampled = described->pixels.needs_planes;
    for (uint32_t c = 0; c < described->pixels.components; c++)
        is_subsampled |=
            described->planes[c].x_subsampling > 1 || described->planes[c].y_subsampling > 1;
    if (is_subsampled)
        frame_make_planar(described);
}

bool frame_allocate(frame *described, uint64_t max_bytes, remarks *notes) {
    gpuj2k_pixels *pixels = &described->pixels;
    if (!may_hold("its samples", described->bytes, max_bytes, notes))
        return false;
    uint8_t *memory = described->memory =
        recycler_take(described->buffers, described->bytes, notes);
    if (!memory)
        return false;
    pixels->data = described->is_planar ? NULL : memory;
    pixels->size = described->is_planar ? 0 : described->bytes;
    pixels->planes = described->is_planar ? described->planes : NULL;
    for (uint32_t c = 0; described->is_planar && c < pixels->components; c++) {
        described->planes[c].data = memory;
        memory += room_for(&described->planes[c]);
    }
    return true;
}

void frame_free(frame *described) {
    free(described->planes);
    recycler_give_back(described->memory);
    *described = (frame){0};
}
