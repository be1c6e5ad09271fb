/* The calls that write an image, whole or tile by tile. Either way each tile is a job, and a call
 * returns as soon as it has handed its tile over. So a client that writes tiles in series has many
 * of them in work at once, while it prepares the next. Finished ones go to the stream, in their
 * order, during later calls. */
#include <stdlib.h>

#include "openjp2/codec.h"
#include "openjp2/encode/output.h"
#include "openjp2/encode/parameters.h"
#include "openjp2/encode/tile.h"

/* Enough to fill a GPU. */
enum { MOST_SAMPLES_IN_WORK = 64 << 20, MOST_TILES_IN_WORK = 256 };

typedef enum { STATE_NEW, STATE_SET_UP, STATE_STARTED, STATE_FAILED } encoder_state;

typedef struct {
    codec base;
    encoder_state state;
    encode_plan plan;
    output out;
    overheads outside;
    opj_image_comp_t *taken; /* the image's components, whose samples are now ours */
    tile_job *oldest, *newest;
    uint32_t started_tiles, written_tiles;
    uint64_t samples_in_work;
    bool has_clipped;
} encoder;

static void drop_samples(encoder *self) {
    for (tile_job *next; self->oldest; self->oldest = next) {
        next = self->oldest->next;
        tile_job_destroy(self->oldest);
    }
    for (uint32_t c = 0; self->taken && c < self->plan.component_count; c++)
        opj_image_data_free(self->taken[c].data);
    free(self->taken);
    self->taken = NULL;
}

static void release_encoder(codec *base) {
    encoder *self = (encoder *)base;
    drop_samples(self);
    output_free(&self->out);
    plan_free(&self->plan);
}

opj_codec_t *opj_create_compress(OPJ_CODEC_FORMAT format) {
    const bool is_known = format == OPJ_CODEC_J2K || format == OPJ_CODEC_JP2;
    return is_known ? codec_create(sizeof(encoder), false, format, release_encoder) : NULL;
}

static encoder *encoder_in(opj_codec_t *handle, encoder_state state) {
    static const char *const reasons[] = {[STATE_NEW] = "the encoder has not been set up",
                                          [STATE_SET_UP] = "compression has not been started",
                                          [STATE_STARTED] = "compression has been started already",
                                          [STATE_FAILED] = "compression has failed"};
    encoder *self = codec_of(handle, false);
    return self && (self->state == state || fail(&self->base.say, "%s", reasons[self->state]))
               ? self
               : NULL;
}

static stream *output_of(const encoder *self, opj_stream_t *handle) {
    stream *to = stream_of(handle, false);
    return to || fail(&self->base.say, "the stream is not one that can be written") ? to : NULL;
}

/* ---- Setting up ------------------------------------------------------------------------------ */

OPJ_BOOL opj_setup_encoder(opj_codec_t *p_codec, opj_cparameters_t *parameters,
                           opj_image_t *image) {
    encoder *self = codec_of(p_codec, false);
    if (!self || !parameters || !image)
        return OPJ_FALSE;
    release_encoder(&self->base);
    *self = (encoder){.base = self->base};
    const bool is_boxed = self->base.format == OPJ_CODEC_JP2;
    if (plan_read(&self->plan, parameters, image, is_boxed, &self->base.say))
        self->state = STATE_SET_UP;
    return self->state == STATE_SET_UP;
}

OPJ_BOOL opj_encoder_set_extra_options(opj_codec_t *p_codec, const char *const *p_options) {
    encoder *self = encoder_in(p_codec, STATE_SET_UP);
    for (; self && p_options && *p_options; p_options++)
        if (!plan_read_option(&self->plan, *p_options, &self->base.say))
            return OPJ_FALSE;
    return self != NULL;
}

/* Codes one black pixel as the tiles will be coded. That gives the main header, and lets the
 * library refuse the parameters before anything is written. */
static bool make_main_header(encoder *self) {
    static const int32_t black = 0;
    tile_job *probe = tile_job_create(&self->plan, (rect){0, 0, 1, 1}, self->base.threads);
    for (uint32_t c = 0; probe && c < self->plan.component_count; c++)
        probe->planes[c].data = (void *)&black;
    if (probe && self->plan.goals.has_psnr) /* which makes the steps finer */
        probe->coding.layer_psnr = self->plan.goals.psnr;
    const bool is_coded =
        !probe || !tile_job_start(probe)
            ? fail_memory(&self->base.say)
            : task_finish(&probe->work) || fail(&self->base.say, "%s", probe->work.report.message);
    self->out.plan = &self->plan;
    if (is_coded)
        self->outside = output_begin(&self->out, probe->sink.data);
    tile_job_destroy(probe);
    return is_coded;
}

OPJ_BOOL opj_start_compress(opj_codec_t *p_codec, opj_image_t *p_image, opj_stream_t *p_stream) {
    encoder *self = encoder_in(p_codec, STATE_SET_UP);
    if (!self || !output_of(self, p_stream))
        return OPJ_FALSE;
    const uint32_t count = self->plan.component_count;
    if (!p_image || !p_image->comps || p_image->numcomps != count)
        return fail(&self->base.say, "the image is not the one that the encoder was set up for");
    if (!make_main_header(self) || !layers_reserve(&self->outside, &self->plan, &self->base.say))
        return OPJ_FALSE;
    if (!(self->taken = calloc(count, sizeof *self->taken)))
        return fail_memory(&self->base.say);
    for (uint32_t c = 0; c < count; c++) {
        self->taken[c] = p_image->comps[c];
        p_image->comps[c].data = NULL;
    }
    self->state = STATE_STARTED;
    return OPJ_TRUE;
}

/* ---- Tiles ----------------------------------------------------------------------------------- */

static bool write_oldest(encoder *self, stream *to) {
    const messages *say = &self->base.say;
    tile_job *job = self->oldest;
    const gpuj2k_report *report = &job->work.report;
    if (!task_finish(&job->work))
        return fail(say, "%s", report->message);
    if (!output_add(&self->out, to, job->tile, job->sink.data, report->bytes, say))
        return false;
    inform(say, "tile number %u / %u", ++self->written_tiles, tile_count(&self->plan.tiling));
    self->samples_in_work -= job->samples;
    self->oldest = job->next;
    tile_job_destroy(job);
    return true;
}

static bool must_wait(const encoder *self) {
    const uint32_t in_work = self->started_tiles - self->written_tiles;
    return self->started_tiles == tile_count(&self->plan.tiling) || in_work >= MOST_TILES_IN_WORK ||
           (in_work > 1 && self->samples_in_work > MOST_SAMPLES_IN_WORK);
}

static tile_job *next_job(const encoder *self) {
    return tile_job_create(&self->plan, area_of_tile(&self->plan.tiling, self->started_tiles),
                           self->base.threads);
}

/* Takes the job over, which has its samples. */
static bool code_tile(encoder *self, tile_job *job, stream *to) {
    const messages *say = &self->base.say;
    *(self->oldest ? &self->newest->next : &self->oldest) = job;
    self->newest = job;
    self->samples_in_work += job->samples;
    /* OpenJPEG codes such samples as they are, and then its decoder clips them. */
    if (tile_job_clip(job, &self->plan) && !self->has_clipped) {
        self->has_clipped = true;
        warn(say, "some samples do not fit their precision, and are clipped");
    }
    tile_job_aim(job, &self->plan, self->started_tiles++, self->outside);
    bool works = tile_job_start(job) || fail_memory(say);
    while (works && self->oldest && (must_wait(self) || task_has_ended(&self->oldest->work)))
        works = write_oldest(self, to);
    if (!works)
        self->state = STATE_FAILED;
    if (!works || self->written_tiles == tile_count(&self->plan.tiling))
        drop_samples(self);
    return works;
}

OPJ_BOOL opj_write_tile(opj_codec_t *p_codec, OPJ_UINT32 p_tile_index, OPJ_BYTE *p_data,
                        OPJ_UINT32 p_data_size, opj_stream_t *p_stream) {
    encoder *self = encoder_in(p_codec, STATE_STARTED);
    stream *to = self ? output_of(self, p_stream) : NULL;
    if (!to)
        return OPJ_FALSE;
    const messages *say = &self->base.say;
    const uint32_t tiles = tile_count(&self->plan.tiling);
    if (p_tile_index != self->started_tiles || p_tile_index >= tiles)
        return fail(say, "tile %u is out of turn: %u of %u have been written", p_tile_index,
                    self->started_tiles, tiles);
    tile_job *job = next_job(self);
    if (!job)
        return fail_memory(say);
    const bool is_awaited = p_tile_index + 1 == tiles;
    if (!p_data || p_data_size != job->packed_bytes)
        (void)fail(say, "tile %u has %ju bytes, not %u", p_tile_index, (uintmax_t)job->packed_bytes,
                   p_data ? p_data_size : 0);
    else if (tile_job_take_data(job, &self->plan, p_data, is_awaited) || fail_memory(say))
        return code_tile(self, job, to);
    tile_job_destroy(job);
    return OPJ_FALSE;
}

static bool check_samples(const encoder *self) {
    for (uint32_t c = 0; c < self->plan.component_count; c++) {
        gpuj2k_plane whole = self->plan.planes[c];
        plane_fit(&whole, self->plan.tiling.area, 0);
        const opj_image_comp_t *component = &self->taken[c];
        if (!component->data || component->w < whole.width || component->h < whole.height)
            return fail(&self->base.say, "component %u lacks the %ux%u samples that its area has",
                        c, whole.width, whole.height);
    }
    return true;
}

/* As in OpenJPEG, rows are no longer than the grid makes them. opj_compress relies on that, since
 * it gives subsampled components of raw input the full width. */
static size_t row_length(const opj_image_comp_t *component, rect image, uint32_t subsampling) {
    return SMALLER(component->w, (image.x1 - image.x0 - 1) / subsampling + 1);
}

static void point_into_image(const encoder *self, tile_job *job) {
    for (uint32_t c = 0; c < self->plan.component_count; c++) {
        const opj_image_comp_t *component = &self->taken[c];
        gpuj2k_plane *plane = &job->planes[c];
        const uint32_t dx = plane->x_subsampling, dy = plane->y_subsampling;
        const rect whole = samples_in(self->plan.tiling.area, dx, dy, 0);
        const rect own = samples_in(job->area, dx, dy, 0);
        const size_t pitch = row_length(component, self->plan.tiling.area, dx);
        const size_t first =
            rect_count(own) ? (size_t)(own.y0 - whole.y0) * pitch + own.x0 - whole.x0 : 0;
        plane->sample_type = GPUJ2K_S32;
        plane->data = component->data + first;
        plane->size = ((size_t)component->w * component->h - first) * sizeof *component->data;
        plane->y_stride = (int64_t)(pitch * sizeof *component->data);
    }
}

OPJ_BOOL opj_encode(opj_codec_t *p_codec, opj_stream_t *p_stream) {
    encoder *self = encoder_in(p_codec, STATE_STARTED);
    stream *to = self ? output_of(self, p_stream) : NULL;
    if (!to)
        return OPJ_FALSE;
    if (self->started_tiles)
        return fail(&self->base.say, "tiles have been written already");
    bool works = check_samples(self);
    while (works && self->taken) { /* the last tile drops the samples */
        tile_job *job = next_job(self);
        if (job)
            point_into_image(self, job);
        works = job ? code_tile(self, job, to) : fail_memory(&self->base.say);
    }
    return works;
}

OPJ_BOOL opj_end_compress(opj_codec_t *p_codec, opj_stream_t *p_stream) {
    const encoder *self = encoder_in(p_codec, STATE_STARTED);
    if (!self || !output_of(self, p_stream))
        return OPJ_FALSE;
    const uint32_t tiles = tile_count(&self->plan.tiling);
    return self->written_tiles == tiles ||
           fail(&self->base.say, "only %u of %u tiles have been given", self->started_tiles, tiles);
}
