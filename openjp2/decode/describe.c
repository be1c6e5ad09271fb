/* The calls that describe a codestream, as structs or as text. Scripts read the text of opj_dump,
 * so it keeps OpenJPEG's layout and spelling. */
#include <stdlib.h>
#include <string.h>

#include "openjp2/decode/decoder.h"

enum { SCOD_PRECINCTS = 1, SCOD_SOP = 2, SCOD_EPH = 4, WHOLE_PRECINCT = 15 };

/* ---- The main header's coding ---------------------------------------------------------------- */

static uint32_t exponent_of(uint32_t power_of_two) { return (uint32_t)__builtin_ctz(power_of_two); }

static void describe_component(opj_tccp_info_t *out, const gpuj2k_image *image,
                               uint32_t component) {
    gpuj2k_component_coding coding = GPUJ2K_INIT(gpuj2k_component_coding);
    (void)gpuj2k_get_component_coding(image, component, &coding);
    *out = (opj_tccp_info_t){.compno = component,
                             .numresolutions = coding.resolutions,
                             .cblkw = exponent_of(coding.block_width),
                             .cblkh = exponent_of(coding.block_height),
                             .cblksty = coding.block_style,
                             .qmfbid = coding.wavelet == GPUJ2K_WAVELET_53,
                             .qntsty = coding.quantisation,
                             .numgbits = coding.guard_bits,
                             .roishift = (int32_t)coding.raised_planes};
    memcpy(out->stepsizes_mant, coding.mantissas, sizeof out->stepsizes_mant);
    memcpy(out->stepsizes_expn, coding.exponents, sizeof out->stepsizes_expn);
    for (uint32_t r = 0; r < coding.resolutions; r++) {
        out->prcw[r] = exponent_of(coding.precinct_widths[coding.resolutions - 1 - r]);
        out->prch[r] = exponent_of(coding.precinct_heights[coding.resolutions - 1 - r]);
        out->csty |= out->prcw[r] < WHOLE_PRECINCT || out->prch[r] < WHOLE_PRECINCT;
    }
}

opj_codestream_info_v2_t *opj_get_cstr_info(opj_codec_t *p_codec) {
    const decoder *self = opened_decoder(p_codec);
    if (!self)
        return NULL;
    const file_headers *headers = &self->headers;
    const gpuj2k_coding *coding = &headers->coding;
    opj_codestream_info_v2_t *info = malloc(sizeof *info);
    opj_tccp_info_t *components = calloc(headers->info.components, sizeof *components);
    if (!info || !components) {
        free(info);
        free(components);
        (void)fail_memory(&self->base.say);
        return NULL;
    }
    for (uint32_t c = 0; c < headers->info.components; c++)
        describe_component(&components[c], headers->image, c);
    const opj_tile_info_v2_t tile = {.csty = (coding->precinct_count ? SCOD_PRECINCTS : 0U) |
                                             (coding->flags & GPUJ2K_SOP ? SCOD_SOP : 0U) |
                                             (coding->flags & GPUJ2K_EPH ? SCOD_EPH : 0U),
                                     .prg = (OPJ_PROG_ORDER)coding->order,
                                     .numlayers = coding->layers,
                                     .mct = !(coding->flags & GPUJ2K_NO_COLOUR_TRANSFORM),
                                     .tccp_info = components};
    *info = (opj_codestream_info_v2_t){.tx0 = coding->tile_x_origin,
                                       .ty0 = coding->tile_y_origin,
                                       .tdx = coding->tile_width,
                                       .tdy = coding->tile_height,
                                       .tw = headers->info.tiles_across,
                                       .th = headers->info.tiles_down,
                                       .nbcomps = headers->info.components,
                                       .m_default_tile_info = tile};
    return info;
}

void opj_destroy_cstr_info(opj_codestream_info_v2_t **cstr_info) {
    if (!cstr_info || !*cstr_info)
        return;
    free((*cstr_info)->m_default_tile_info.tccp_info);
    free(*cstr_info);
    *cstr_info = NULL;
}

/* ---- Where the segments and the tile-parts lie ----------------------------------------------- */

/* Of the tile-parts that have been passed so far. */
static bool describe_tile(opj_tile_index_t *out, const part_index *index, uint32_t tile) {
    *out = (opj_tile_index_t){.tileno = tile};
    if (!index->tiles || !index->tiles[tile].count)
        return true;
    out->tp_index = calloc(index->tiles[tile].count, sizeof *out->tp_index);
    for (uint32_t n = index->tiles[tile].first; out->tp_index && n;
         n = index_part(index, n)->next) {
        const tile_part *part = index_part(index, n);
        const OPJ_OFF_T start = (OPJ_OFF_T)part->offset;
        out->tp_index[out->nb_tps++] = (opj_tp_index_t){
            start, part->header_size ? start + part->header_size : 0, start + part->size};
    }
    out->current_nb_tps = out->nb_tps;
    return out->tp_index != NULL;
}

opj_codestream_index_t *opj_get_cstr_index(opj_codec_t *p_codec) {
    const decoder *self = opened_decoder(p_codec);
    if (!self)
        return NULL;
    const file_headers *headers = &self->headers;
    const uint32_t tiles = tile_count(&headers->tiling);
    opj_codestream_index_t *index = calloc(1, sizeof *index);
    bool has_room = index && (index->marker = malloc(headers->markers.size)) &&
                    (index->tile_index = calloc(tiles, sizeof *index->tile_index));
    for (; has_room && index->nb_of_tiles < tiles; index->nb_of_tiles++)
        has_room =
            describe_tile(&index->tile_index[index->nb_of_tiles], &self->index, index->nb_of_tiles);
    if (!has_room) {
        opj_destroy_cstr_index(&index);
        (void)fail_memory(&self->base.say);
        return NULL;
    }
    index->main_head_start = (OPJ_OFF_T)headers->start;
    index->main_head_end = (OPJ_OFF_T)headers->first_part;
    index->marknum = index->maxmarknum = (uint32_t)(headers->markers.size / sizeof *index->marker);
    memcpy(index->marker, headers->markers.data, headers->markers.size);
    return index;
}

void opj_destroy_cstr_index(opj_codestream_index_t **p_cstr_index) {
    opj_codestream_index_t *index = p_cstr_index ? *p_cstr_index : NULL;
    if (!index)
        return;
    for (uint32_t tile = 0; tile < index->nb_of_tiles; tile++)
        free(index->tile_index[tile].tp_index);
    free(index->tile_index);
    free(index->marker);
    free(index);
    *p_cstr_index = NULL;
}

/* ---- Text ------------------------------------------------------------------------------------ */

static void dump_image(FILE *out, const file_headers *headers) {
    const rect area = headers->tiling.area;
    fprintf(out, "Image info {\n\t x0=%u, y0=%u\n\t x1=%u, y1=%u\n\t numcomps=%u\n", area.x0,
            area.y0, area.x1, area.y1, headers->info.components);
    for (uint32_t c = 0; c < headers->info.components; c++) {
        const gpuj2k_plane plane = headers_plane(headers, c, area, 0);
        fprintf(out, "\t\t component %u {\n\t\t dx=%u, dy=%u\n\t\t prec=%u\n\t\t sgnd=%d\n\t}\n", c,
                plane.x_subsampling, plane.y_subsampling, plane.bits, plane_is_signed(&plane));
    }
    fputs("}\n", out);
}

static void dump_pairs(FILE *out, const char *name, const uint32_t *firsts, const uint32_t *seconds,
                       uint32_t count) {
    fprintf(out, "\t\t\t %s=", name);
    for (uint32_t i = 0; i < count; i++)
        fprintf(out, "(%u,%u) ", firsts[i], seconds[i]);
    fputc('\n', out);
}

static void dump_coding(FILE *out, const opj_codestream_info_v2_t *info) {
    enum { DERIVED = 1 };
    const opj_tile_info_v2_t *tile = &info->m_default_tile_info;
    fprintf(out, "\t default tile {\n\t\t csty=%#x\n\t\t prg=%#x\n\t\t numlayers=%u\n\t\t mct=%u\n",
            tile->csty, (uint32_t)tile->prg, tile->numlayers, tile->mct);
    for (const opj_tccp_info_t *c = tile->tccp_info; c < tile->tccp_info + info->nbcomps; c++) {
        fprintf(out, "\t\t comp %u {\n\t\t\t csty=%#x\n\t\t\t numresolutions=%u\n", c->compno,
                c->csty, c->numresolutions);
        fprintf(out, "\t\t\t cblkw=2^%u\n\t\t\t cblkh=2^%u\n\t\t\t cblksty=%#x\n\t\t\t qmfbid=%u\n",
                c->cblkw, c->cblkh, c->cblksty, c->qmfbid);
        dump_pairs(out, "preccintsize (w,h)", c->prcw, c->prch, c->numresolutions);
        fprintf(out, "\t\t\t qntsty=%u\n\t\t\t numgbits=%u\n", c->qntsty, c->numgbits);
        dump_pairs(out, "stepsizes (m,e)", c->stepsizes_mant, c->stepsizes_expn,
                   c->qntsty == DERIVED ? 1 : 3 * c->numresolutions - 2);
        fprintf(out, "\t\t\t roishift=%d\n\t\t }\n", c->roishift);
    }
    fputs("\t }\n", out);
}

static void dump_index(FILE *out, const opj_codestream_index_t *index, bool has_parts) {
    fprintf(out,
            "Codestream index from main header: {\n\t Main header start position=%jd\n"
            "\t Main header end position=%jd\n\t Marker list: {\n",
            (intmax_t)index->main_head_start, (intmax_t)index->main_head_end);
    for (const opj_marker_info_t *m = index->marker; m < index->marker + index->marknum; m++)
        fprintf(out, "\t\t type=%#x, pos=%jd, len=%d\n", m->type, (intmax_t)m->pos, m->len);
    fputs(has_parts ? "\t }\n\t Tile index: {\n" : "", out);
    for (uint32_t t = 0; has_parts && t < index->nb_of_tiles; t++) {
        const opj_tile_index_t *tile = &index->tile_index[t];
        fprintf(out, "\t\t nb of tile-part in tile [%u]=%u\n", t, tile->nb_tps);
        for (uint32_t i = 0; i < tile->nb_tps; i++)
            fprintf(out, "\t\t\t tile-part[%u]: star_pos=%jd, end_header=%jd, end_pos=%jd.\n", i,
                    (intmax_t)tile->tp_index[i].start_pos, (intmax_t)tile->tp_index[i].end_header,
                    (intmax_t)tile->tp_index[i].end_pos);
    }
    fputs("\t }\n}\n", out);
}

void opj_dump_codec(opj_codec_t *p_codec, OPJ_INT32 info_flag, FILE *output_stream) {
    const decoder *self = output_stream ? opened_decoder(p_codec) : NULL;
    if (!self)
        return;
    if (info_flag & (OPJ_JP2_INFO | OPJ_JP2_IND)) {
        (void)fail(&self->base.say, "the boxes of a JP2 file cannot be dumped");
        return;
    }
    if (info_flag & OPJ_IMG_INFO)
        dump_image(output_stream, &self->headers);
    opj_codestream_info_v2_t *info = opj_get_cstr_info(p_codec);
    if (info && info_flag & OPJ_J2K_MH_INFO) {
        fprintf(output_stream,
                "Codestream info from main header: {\n\t tx0=%u, ty0=%u\n\t tdx=%u, tdy=%u\n"
                "\t tw=%u, th=%u\n",
                info->tx0, info->ty0, info->tdx, info->tdy, info->tw, info->th);
        dump_coding(output_stream, info);
        fputs("}\n", output_stream);
    }
    for (uint32_t t = 0; info && info_flag & OPJ_J2K_TCH_INFO && t < info->tw * info->th; t++)
        dump_coding(output_stream, info);
    opj_destroy_cstr_info(&info);
    opj_codestream_index_t *index = info_flag & OPJ_J2K_MH_IND ? opj_get_cstr_index(p_codec) : NULL;
    if (index)
        dump_index(output_stream, index, self->index.parts.size > 0);
    opj_destroy_cstr_index(&index);
}
