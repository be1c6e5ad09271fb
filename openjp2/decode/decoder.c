/* The calls that read an image. There are three ways to its samples: an area with opj_decode, a
 * tile with opj_get_decoded_tile, and tile after tile as packed data. All go through decode_area.
 */
#include "openjp2/decode/decoder.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "openjp2/decode/colour.h"
#include "openjp2/decode/packing.h"
#include "openjp2/decode/read_ahead.h"

/* ---- Setting up ------------------------------------------------------------------------------ */

/* After a fork, threads that are gone may have been in the middle of its image. */
static void drop_head_start(decoder *self) {
    if (self->head_start && self->starter != getpid())
        self->held.image = NULL;
    decoding_destroy(self->head_start);
    self->head_start = NULL;
}

static void close_file(decoder *self) {
    drop_head_start(self);
    excerpt_free(&self->held);
    index_free(&self->index);
    headers_free(&self->headers);
    free(self->components);
    self->components = NULL;
    self->component_count = self->next_tile = 0;
    self->has_open_tile = self->has_given_profile = false;
}

static void release_decoder(codec *base) { close_file((decoder *)base); }

opj_codec_t *opj_create_decompress(OPJ_CODEC_FORMAT format) {
    const bool is_known =
        format == OPJ_CODEC_J2K || format == OPJ_CODEC_JP2 || format == OPJ_CODEC_JPT;
    return is_known ? codec_create(sizeof(decoder), true, format, release_decoder) : NULL;
}

decoder *opened_decoder(opj_codec_t *handle) {
    decoder *self = codec_of(handle, true);
    const bool is_open =
        self && (self->headers.image || fail(&self->base.say, "no header has been read yet"));
    return is_open ? self : NULL;
}

static stream *input_of(const decoder *self, opj_stream_t *handle) {
    stream *from = stream_of(handle, true);
    return from || fail(&self->base.say, "the stream is not one that can be read") ? from : NULL;
}

static bool check_image(const decoder *self, const opj_image_t *image) {
    return (image && (image->comps || !image->numcomps)) ||
           fail(&self->base.say, "the call needs the image that opj_read_header gave");
}

void opj_set_default_decoder_parameters(opj_dparameters_t *parameters) {
    if (parameters)
        *parameters = (opj_dparameters_t){.decod_format = -1, .cod_format = -1};
}

static bool check_reduction(const decoder *self, uint32_t reduce) {
    return !self->headers.image || reduce <= self->headers.info.max_reduce ||
           fail(&self->base.say, "cannot reduce %u times: a component has %u wavelet levels",
                reduce, self->headers.info.max_reduce);
}

OPJ_BOOL opj_setup_decoder(opj_codec_t *p_codec, opj_dparameters_t *parameters) {
    decoder *self = codec_of(p_codec, true);
    if (!self || !parameters || !check_reduction(self, parameters->cp_reduce))
        return OPJ_FALSE;
    if (parameters->jpwl_correct)
        return fail(&self->base.say, "JPWL error correction is not supported");
    self->reduce = parameters->cp_reduce;
    self->layers = SMALLER(parameters->cp_layer, UINT16_MAX);
    self->ignores_boxes = parameters->flags & OPJ_DPARAMETERS_IGNORE_PCLR_CMAP_CDEF_FLAG;
    return OPJ_TRUE;
}

OPJ_BOOL opj_decoder_set_strict_mode(opj_codec_t *p_codec, OPJ_BOOL strict) {
    decoder *self = codec_of(p_codec, true);
    if (self)
        self->is_lenient = !strict;
    return self != NULL;
}

OPJ_BOOL opj_set_decoded_resolution_factor(opj_codec_t *p_codec, OPJ_UINT32 res_factor) {
    decoder *self = codec_of(p_codec, true);
    if (!self || !check_reduction(self, res_factor))
        return OPJ_FALSE;
    self->reduce = res_factor;
    return OPJ_TRUE;
}

static bool check_components(const decoder *self, const uint32_t *chosen, uint32_t count) {
    uint8_t is_chosen[(UINT16_MAX + 1) / 8] = {0};
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t c = chosen[i];
        if (c >= self->headers.info.components)
            return fail(&self->base.say, "there is no component %u: the image has %u", c,
                        self->headers.info.components);
        if (is_chosen[c / 8] >> c % 8 & 1)
            return fail(&self->base.say, "component %u is chosen twice", c);
        is_chosen[c / 8] |= (uint8_t)(1U << c % 8);
    }
    return true;
}

OPJ_BOOL opj_set_decoded_components(opj_codec_t *p_codec, OPJ_UINT32 numcomps,
                                    const OPJ_UINT32 *comps_indices,
                                    OPJ_BOOL apply_color_transforms) {
    decoder *self = opened_decoder(p_codec);
    if (!self)
        return OPJ_FALSE;
    if (apply_color_transforms || (numcomps && !comps_indices))
        return fail(&self->base.say, "chosen components need a list, and no colour transforms");
    if (!check_components(self, comps_indices, numcomps))
        return OPJ_FALSE;
    uint32_t *copy = calloc(numcomps + 1, sizeof *copy);
    if (!copy)
        return fail_memory(&self->base.say);
    for (uint32_t i = 0; i < numcomps; i++)
        copy[i] = comps_indices[i];
    free(self->components);
    self->components = copy;
    self->component_count = numcomps;
    return OPJ_TRUE;
}

/* ---- The image's geometry -------------------------------------------------------------------- */

/* A component's corner is at full resolution, while its size is reduced. */
static void set_geometry(opj_image_t *image, rect area, uint32_t reduce) {
    image->x0 = area.x0, image->y0 = area.y0, image->x1 = area.x1, image->y1 = area.y1;
    for (uint32_t c = 0; c < image->numcomps; c++) {
        opj_image_comp_t *component = &image->comps[c];
        const rect full = samples_in(area, component->dx, component->dy, 0);
        const rect reduced = samples_in(full, 1, 1, reduce);
        component->x0 = full.x0;
        component->y0 = full.y0;
        component->w = reduced.x1 - reduced.x0;
        component->h = reduced.y1 - reduced.y0;
        component->factor = reduce;
    }
}

static opj_image_comp_t component_of(const gpuj2k_plane *plane, bool is_signed) {
    return (opj_image_comp_t){.dx = plane->x_subsampling,
                              .dy = plane->y_subsampling,
                              .prec = plane->bits,
                              .sgnd = is_signed};
}

static bool describe_colour(decoder *self, opj_image_t *image) {
    const bool gives_profile = !self->has_given_profile;
    self->has_given_profile = true;
    return colour_describe(image, self->headers.image, gives_profile) ||
           fail_memory(&self->base.say);
}

static bool describe_header(decoder *self, opj_image_t *image) {
    const file_headers *headers = &self->headers;
    if (!image || !(image->comps = calloc(headers->info.components, sizeof *image->comps)))
        return fail_memory(&self->base.say);
    for (; image->numcomps < headers->info.components; image->numcomps++) {
        const gpuj2k_plane plane = headers_plane(headers, image->numcomps, self->area, 0);
        image->comps[image->numcomps] = component_of(&plane, plane_is_signed(&plane));
    }
    set_geometry(image, self->area, self->reduce);
    return self->base.format != OPJ_CODEC_JP2 || !colour_comes_with_header() ||
           describe_colour(self, image);
}

OPJ_BOOL opj_read_header(opj_stream_t *p_stream, opj_codec_t *p_codec, opj_image_t **p_image) {
    decoder *self = codec_of(p_codec, true);
    stream *from = self && p_image ? input_of(self, p_stream) : NULL;
    if (!from)
        return OPJ_FALSE;
    const messages *say = &self->base.say;
    if (self->base.format == OPJ_CODEC_JPT)
        return fail(say, "JPT streams are not supported");
    close_file(self);
    opj_image_t *image = NULL;
    if (headers_read(&self->headers, from, self->base.format == OPJ_CODEC_JP2, say) &&
        check_reduction(self, self->reduce)) {
        self->area = self->headers.tiling.area;
        image = calloc(1, sizeof *image);
        if (describe_header(self, image)) {
            inform(say, "gpuj2k has read the main header");
            *p_image = image;
            return OPJ_TRUE;
        }
    }
    opj_image_destroy(image);
    close_file(self); /* NOLINT(clang-analyzer-unix.Malloc): it takes that call for the system's */
    return OPJ_FALSE;
}

OPJ_BOOL opj_set_decode_area(opj_codec_t *p_codec, opj_image_t *p_image, OPJ_INT32 p_start_x,
                             OPJ_INT32 p_start_y, OPJ_INT32 p_end_x, OPJ_INT32 p_end_y) {
    decoder *self = opened_decoder(p_codec);
    if (!self || !check_image(self, p_image))
        return OPJ_FALSE;
    const rect whole = self->headers.tiling.area;
    rect asked = {(uint32_t)p_start_x, (uint32_t)p_start_y, (uint32_t)p_end_x, (uint32_t)p_end_y};
    if (!p_start_x && !p_start_y && !p_end_x && !p_end_y)
        asked = whole;
    const rect area = {LARGER(asked.x0, whole.x0), LARGER(asked.y0, whole.y0),
                       SMALLER(asked.x1, whole.x1), SMALLER(asked.y1, whole.y1)};
    if ((p_start_x | p_start_y | p_end_x | p_end_y) < 0 || area.x0 >= area.x1 || area.y0 >= area.y1)
        return fail(&self->base.say,
                    "the area from %d,%d to %d,%d holds nothing of the image, which runs from "
                    "%u,%u to %u,%u",
                    p_start_x, p_start_y, p_end_x, p_end_y, whole.x0, whole.y0, whole.x1, whole.y1);
    if (!rect_holds(whole, asked))
        warn(&self->base.say, "the area reaches outside the image, and is cut to %u,%u to %u,%u",
             area.x0, area.y0, area.x1, area.y1);
    self->area = area;
    self->next_tile = 0;
    self->has_open_tile = false;
    set_geometry(p_image, area, self->reduce);
    return OPJ_TRUE;
}

/* ---- Decoding -------------------------------------------------------------------------------- */

static bool applies_boxes(const decoder *self) {
    return self->base.format == OPJ_CODEC_JP2 && !self->ignores_boxes && !self->component_count;
}

static decode_manner manner_of(const decoder *self, bool is_packed) {
    const uint32_t chosen = is_packed ? 0 : self->component_count;
    const uint32_t flags = (self->is_lenient ? GPUJ2K_ACCEPT_PARTIAL : 0U) |
                           (is_packed || !applies_boxes(self) ? GPUJ2K_RAW_COMPONENTS : 0U) |
                           (chosen ? GPUJ2K_KEEP_COLOUR_TRANSFORM : 0U);
    return (decode_manner){{.struct_size = sizeof(gpuj2k_view),
                            .flags = flags,
                            .reduce = self->reduce,
                            .layers = self->layers,
                            .component_count = chosen,
                            .components = self->components},
                           is_packed,
                           self->base.threads};
}

static void hold_tiles(decoder *self, stream *from, rect tiles) {
    drop_head_start(self);
    if (rect_holds(self->held.tiles, tiles) && !self->held.bytes.has_failed)
        return;
    excerpt_free(&self->held);
    self->held = excerpt_fetch(&self->headers, &self->index, from, tiles);
}

static decoding *start_area(decoder *self, stream *from, rect area, const decode_manner *manner) {
    const grid *tiling = &self->headers.tiling;
    const rect tiles = tiles_over(tiling, area);
    hold_tiles(self, from, tiles);
    const tile_request request = {&self->headers, &self->index, from, manner,
                                  tiles.y0 * self->headers.info.tiles_across + tiles.x0};
    const bool is_one_of_many = tile_count(tiling) > 1 && rect_count(self->held.tiles) == 1 &&
                                rect_holds(area, area_of_tile(tiling, request.tile));
    tiles_ahead next = {0};
    decoding *work = is_one_of_many && !manner->view.component_count
                         ? read_ahead_claim(&request, &self->held, &next)
                         : NULL;
    work = work ? work : decoding_start(&self->held, tiling, area, manner);
    read_ahead_start(&request, next);
    return work;
}

/* Packets that seem to be missing may be in a tile-part that the tile did not declare. */
static bool may_lack_parts(const decoder *self, const gpuj2k_report *report) {
    return !self->index.doubts_counts &&
           !rect_holds(self->held.tiles, all_tiles(&self->headers.tiling)) &&
           (report->status != GPUJ2K_OK || report->warnings & GPUJ2K_W_MISSING_LAYERS);
}

/* The head start, unless the client has changed its mind about how to decode. */
static decoding *take_head_start(decoder *self, const decode_manner *manner) {
    decoding *work = self->head_start;
    if (!work || self->starter != getpid() || !manner->is_packed ||
        work->view.reduce != manner->view.reduce || work->view.layers != manner->view.layers ||
        work->view.flags != manner->view.flags)
        return NULL;
    self->head_start = NULL;
    return work;
}

/* NULL, with an error, on failure. */
static decoding *decode_area(decoder *self, stream *from, rect area, bool is_packed) {
    const messages *say = &self->base.say;
    const decode_manner manner = manner_of(self, is_packed);
    decoding *work = take_head_start(self, &manner);
    work = work ? work : start_area(self, from, area, &manner);
    if (work && (task_finish(&work->work), may_lack_parts(self, &work->work.report))) {
        decoding_destroy(work);
        excerpt_free(&self->held);
        self->index.doubts_counts = true;
        work = start_area(self, from, area, &manner);
    }
    if (!work || !task_finish(&work->work)) {
        (void)fail(say, "%s", work ? work->work.report.message : "out of memory");
        decoding_destroy(work);
        return NULL;
    }
    const gpuj2k_report *report = &work->work.report;
    if (report->status == GPUJ2K_PARTIAL)
        warn(say, "%s", report->message);
    inform(say, "gpuj2k has decoded %u,%u to %u,%u on the %s%s", area.x0, area.y0, area.x1, area.y1,
           report->backend == GPUJ2K_CUDA ? "GPU" : "CPU",
           work->was_started_early ? ", ahead of the call" : "");
    return work;
}

/* A palette or a choice of components changes their number. */
static bool empty_components(opj_image_t *image, uint32_t count) {
    opj_image_comp_t *components =
        count == image->numcomps ? image->comps : calloc(count, sizeof *components);
    if (!components)
        return false;
    for (uint32_t c = 0; c < image->numcomps; c++)
        opj_image_data_free(image->comps[c].data);
    if (components != image->comps)
        free(image->comps);
    image->comps = components;
    image->numcomps = count;
    return true;
}

static uint32_t top_resolution(const decoder *self, uint32_t channel) {
    gpuj2k_component_coding coding = GPUJ2K_INIT(gpuj2k_component_coding);
    const uint32_t component = self->component_count ? self->components[channel]
                               : self->headers.info.palette_entries && applies_boxes(self)
                                   ? 0
                                   : channel;
    (void)gpuj2k_get_component_coding(self->headers.image, component, &coding);
    return coding.resolutions - 1 - self->reduce;
}

static bool decode_to_image(decoder *self, opj_stream_t *handle, opj_image_t *image, rect area) {
    stream *from = input_of(self, handle);
    decoding *work = from && check_image(self, image) ? decode_area(self, from, area, false) : NULL;
    if (!work)
        return false;
    const bool has_room = empty_components(image, work->count);
    for (uint32_t c = 0; has_room && c < work->count; c++) {
        gpuj2k_plane *plane = &work->planes[c];
        opj_image_comp_t *component = &image->comps[c];
        *component = component_of(plane, work->is_signed[c]);
        component->alpha = applies_boxes(self) ? (uint16_t)plane->alpha : 0;
        component->resno_decoded = top_resolution(self, c);
        component->data = plane->data;
        plane->data = NULL;
    }
    decoding_destroy(work);
    if (!has_room)
        return fail_memory(&self->base.say);
    set_geometry(image, area, self->reduce);
    return !applies_boxes(self) || describe_colour(self, image);
}

OPJ_BOOL opj_decode(opj_codec_t *p_decompressor, opj_stream_t *p_stream, opj_image_t *p_image) {
    decoder *self = opened_decoder(p_decompressor);
    return self && decode_to_image(self, p_stream, p_image, self->area);
}

OPJ_BOOL opj_get_decoded_tile(opj_codec_t *p_codec, opj_stream_t *p_stream, opj_image_t *p_image,
                              OPJ_UINT32 tile_index) {
    decoder *self = opened_decoder(p_codec);
    if (!self)
        return OPJ_FALSE;
    const grid *tiling = &self->headers.tiling;
    if (tile_index >= tile_count(tiling))
        return fail(&self->base.say, "there is no tile %u: the image has %u", tile_index,
                    tile_count(tiling));
    return decode_to_image(self, p_stream, p_image, area_of_tile(tiling, tile_index));
}

OPJ_BOOL opj_end_decompress(opj_codec_t *p_codec, opj_stream_t *p_stream) {
    const decoder *self = codec_of(p_codec, true);
    return self && input_of(self, p_stream);
}

/* ---- Tile after tile ------------------------------------------------------------------------- */

static uint64_t packed_size(const decoder *self, rect area) {
    uint64_t size = 0;
    for (uint32_t c = 0; c < self->headers.info.components; c++)
        size += headers_plane(&self->headers, c, area, self->reduce).size;
    return size;
}

/* Passes over the tiles that lie outside the area, and those that the codestream leaves out. */
static bool find_next_tile(decoder *self, stream *from) {
    const grid *tiling = &self->headers.tiling;
    while (self->next_tile < tile_count(tiling)) {
        const uint32_t tile = self->next_tile++;
        if (!rect_holds(tiles_over(tiling, self->area), tile_cell(tiling, tile)))
            continue;
        hold_tiles(self, from, tile_cell(tiling, tile));
        if (!self->held.absent || self->index.tiles[tile].count)
            return true;
    }
    return false;
}

OPJ_BOOL opj_read_tile_header(opj_codec_t *p_codec, opj_stream_t *p_stream,
                              OPJ_UINT32 *p_tile_index, OPJ_UINT32 *p_data_size,
                              OPJ_INT32 *p_tile_x0, OPJ_INT32 *p_tile_y0, OPJ_INT32 *p_tile_x1,
                              OPJ_INT32 *p_tile_y1, OPJ_UINT32 *p_nb_comps,
                              OPJ_BOOL *p_should_go_on) {
    decoder *self = opened_decoder(p_codec);
    stream *from = self ? input_of(self, p_stream) : NULL;
    if (!from)
        return OPJ_FALSE;
    if (!p_tile_index || !p_data_size || !p_tile_x0 || !p_tile_y0 || !p_tile_x1 || !p_tile_y1 ||
        !p_nb_comps || !p_should_go_on)
        return fail(&self->base.say, "a tile's header needs a place for each of its values");
    *p_should_go_on = self->has_open_tile = find_next_tile(self, from);
    if (!self->has_open_tile)
        return OPJ_TRUE;
    const rect area = area_of_tile(&self->headers.tiling, self->next_tile - 1);
    const uint64_t size = packed_size(self, area);
    if (size > UINT32_MAX || area.x1 > INT32_MAX || area.y1 > INT32_MAX)
        return fail(&self->base.say, "a tile is too large for this call: use opj_decode");
    *p_tile_index = self->next_tile - 1;
    *p_data_size = (uint32_t)size;
    *p_tile_x0 = (int32_t)area.x0, *p_tile_y0 = (int32_t)area.y0;
    *p_tile_x1 = (int32_t)area.x1, *p_tile_y1 = (int32_t)area.y1;
    *p_nb_comps = self->headers.info.components;
    const decode_manner manner = manner_of(self, true);
    self->head_start = size ? start_area(self, from, area, &manner) : NULL;
    self->starter = getpid();
    return OPJ_TRUE;
}

OPJ_BOOL opj_decode_tile_data(opj_codec_t *p_codec, OPJ_UINT32 p_tile_index, OPJ_BYTE *p_data,
                              OPJ_UINT32 p_data_size, opj_stream_t *p_stream) {
    decoder *self = opened_decoder(p_codec);
    stream *from = self ? input_of(self, p_stream) : NULL;
    if (!from)
        return OPJ_FALSE;
    if (!self->has_open_tile || p_tile_index != self->next_tile - 1)
        return fail(&self->base.say, "tile %u is not the one whose header was read", p_tile_index);
    const rect area = area_of_tile(&self->headers.tiling, p_tile_index);
    const uint64_t size = packed_size(self, area);
    if (p_data && p_data_size < size)
        return fail(&self->base.say, "the tile needs %ju bytes, but its buffer has %u",
                    (uintmax_t)size, p_data_size);
    self->has_open_tile = false;
    if (!p_data || !size)
        return OPJ_TRUE;
    decoding *work = decode_area(self, from, area, true);
    if (work)
        pack_planes(p_data, work);
    const bool is_decoded = work != NULL;
    decoding_destroy(work);
    return is_decoded;
}
