/* Each level is written as a TIFF file with no name, and the files are then joined.
 *
 * An overview is the codestream's own lower resolution wherever that is a true one. It is not if
 * the wavelet has blended NoData or the codes of a palette or the bits of floats, if a region's
 * corner falls between its pixels, or past the last wavelet level. From there on each level is
 * averaged from the rows of the one above as they go by, so no resolution is decoded twice for it.
 */
#include "imageio/jpeg2000/pyramid.h"
#include "imageio/operations/features.h"
#include "imageio/tiff/join.h"

#include <stdlib.h>

typedef struct level {
    description described; /* an overview's: how the samples are stored, and no metadata */
    picture_writer *writer;
    uint32_t next_row;
    conversion halving;     /* from the level above, unless this one is decoded */
    struct level *averaged; /* the next level, if it is made from this one */
} level;

static uint32_t half(uint32_t size) { return size / 2 + size % 2; }

static uint32_t count_levels(const description *full) {
    uint32_t side = full->width > full->height ? full->width : full->height, count = 1;
    for (; side > CLOUD_TILE_SIDE; side = half(side))
        count++;
    return count;
}

static bool is_wavelet_level(const pyramid_job *job, uint32_t index) {
    const gpuj2k_view *asked = job->asked;
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    (void)gpuj2k_get_info(job->coded->image, &info);
    (void)gpuj2k_get_coding(job->coded->image, &coding);
    const uint32_t reduce = asked->reduce + index;
    const uint64_t corner =
        ((uint64_t)coding.x_origin + asked->x) | ((uint64_t)coding.y_origin + asked->y);
    return !view_resizes(asked) && reduce <= info.max_reduce && !info.palette_entries &&
           !has_floats(&job->plan->described) && corner % ((uint64_t)1 << reduce) == 0 &&
           !(features_of(&job->plan->described) & (FEATURE_NODATA | FEATURE_MASK));
}

static bool take_rows(void *user, const void *rows, uint32_t count) {
    level *self = user, *next = self->averaged;
    const uint32_t y = self->next_row;
    self->next_row += count;
    return writer_write(self->writer, rows, count) &&
           (!next || convert_into(&next->halving, rows, y, count, take_rows, next));
}

static bool start_halving(level *self, uint64_t max_bytes, remarks *notes) {
    description *described = &self->described;
    conversion_start(&self->halving, described, max_bytes, notes);
    /* The description is the file's, but the rows are inverted only as they are written. */
    if (described->was_white_zero)
        follow_inversion(described);
    const bool worked =
        resample_valid(described, &self->halving, (grid_axis){half(described->width), 0, 2},
                       (grid_axis){half(described->height), 0, 2}, FILTER_AVERAGE);
    if (described->was_white_zero)
        follow_inversion(described);
    conversion_finish(&self->halving, described);
    return worked;
}

static bool start_overview(const pyramid_job *job, level *levels, uint32_t index, remarks *notes) {
    const description *above = index > 1 ? &levels[index - 1].described : &job->plan->described;
    level *self = &levels[index];
    description *described = &self->described;
    *described = (description){.width = above->width,
                               .height = above->height,
                               .channel_count = above->channel_count,
                               .colour = above->colour,
                               .palette = above->palette,
                               .was_white_zero = above->was_white_zero};
    described->channels = pool_copy(&described->memory, above->channels,
                                    above->channel_count * sizeof *above->channels, notes);
    if (!described->channels)
        return false;
    if (!is_wavelet_level(job, index)) {
        levels[index - 1].averaged = self;
        return start_halving(self, job->reading->max_bytes, notes);
    }
    described->width = half(above->width);
    described->height = half(above->height);
    return true;
}

typedef struct {
    conversion *rows;
    level *to;
} level_feed;

static int feed_level(void *user, uint32_t y, uint32_t rows, const void *from) {
    const level_feed *feed = user;
    return convert_into(feed->rows, from, y, rows, take_rows, feed->to) ? 0 : -1;
}

static bool decode_level(const pyramid_job *job, decoding_plan *plan, level *to,
                         gpuj2k_report *report, remarks *notes) {
    gpuj2k_pixels pixels = plan->decoded.pixels;
    pixels.size = 0;
    pixels.user = &(level_feed){&plan->rows, to};
    pixels.write_rows = feed_level;
    *report = GPUJ2K_INIT(gpuj2k_report);
    (void)gpuj2k_decode_image(job->codec, job->coded->image, &plan->view, &pixels, NULL, report);
    return note_report(notes, report);
}

static bool decode_overview(const pyramid_job *job, level *to, uint32_t index, remarks *notes) {
    gpuj2k_view reduced = *job->asked;
    reduced.reduce += index;
    decoding_plan plan = {0};
    gpuj2k_report report;
    const bool worked =
        plan_decoding(&plan, job->coded, &reduced, job->meaning, job->reading, job->form, notes) &&
        decode_level(job, &plan, to, &report, notes);
    decoding_plan_free(&plan);
    return worked;
}

static bool write_levels(const pyramid_job *job, const char *path, level *levels, uint32_t count,
                         gpuj2k_report *report, remarks *notes) {
    bool worked = true;
    for (uint32_t i = 0; worked && i < count; i++) {
        level *self = &levels[i];
        worked = (!i || start_overview(job, levels, i, notes)) &&
                 (self->writer = writer_open(path, job->form,
                                             i ? &self->described : &job->plan->described, notes));
    }
    worked = worked && decode_level(job, job->plan, levels, report, notes);
    for (uint32_t i = 1; worked && i < count && !levels[i - 1].averaged; i++)
        worked = decode_overview(job, &levels[i], i, notes);
    return worked;
}

bool decode_pyramid(const pyramid_job *job, const char *path, gpuj2k_report *report,
                    remarks *notes) {
    const uint32_t count = count_levels(&job->plan->described);
    input_file parts[MOST_PYRAMID_LEVELS] = {0};
    level *levels = calloc(count, sizeof *levels);
    if (!levels)
        return refuse_memory(notes);
    output_file *file = output_open(path, job->form->output_flags | OUTPUT_SEEKS, notes);
    bool worked = file && write_levels(job, path, levels, count, report, notes);
    for (uint32_t i = 0; i < count; i++) {
        worked = writer_close_as_part(levels[i].writer, worked, &parts[i]);
        conversion_free(&levels[i].halving);
        description_free(&levels[i].described);
    }
    worked = worked && tiff_write_pyramid(file, parts, count, notes);
    for (uint32_t i = 0; i < count; i++)
        input_close(&parts[i]);
    free(levels);
    return output_close(file, worked);
}
