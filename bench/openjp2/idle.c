/* A libopenjp2 that returns at once, to show what a client's own work costs. It is preloaded before
 * the real library, which still reads and writes the headers. It serves only the benchmark. */
#include <openjpeg.h>
#include <stdlib.h>
#include <string.h>

/* Not zeros, which GDAL would leave out of its output. */
OPJ_BOOL opj_decode(opj_codec_t *p_decompressor, opj_stream_t *p_stream, opj_image_t *p_image) {
    (void)p_decompressor, (void)p_stream;
    for (opj_image_comp_t *c = p_image->comps; c < p_image->comps + p_image->numcomps; c++) {
        const size_t size = sizeof *c->data * c->w * c->h;
        free(c->data);
        c->data = malloc(size);
        if (!c->data)
            return OPJ_FALSE;
        memset(c->data, 1, size);
    }
    return OPJ_TRUE;
}

static OPJ_INT32 smaller(OPJ_UINT32 a, OPJ_UINT32 b) { return (OPJ_INT32)(a < b ? a : b); }

OPJ_BOOL opj_get_decoded_tile(opj_codec_t *p_codec, opj_stream_t *p_stream, opj_image_t *p_image,
                              OPJ_UINT32 tile_index) {
    opj_codestream_info_v2_t *info = opj_get_cstr_info(p_codec);
    const OPJ_UINT32 x = tile_index % info->tw * info->tdx, y = tile_index / info->tw * info->tdy;
    const OPJ_BOOL has_area = opj_set_decode_area(p_codec, p_image, (OPJ_INT32)x, (OPJ_INT32)y,
                                                  smaller(x + info->tdx, p_image->x1),
                                                  smaller(y + info->tdy, p_image->y1));
    opj_destroy_cstr_info(&info);
    return has_area && opj_decode(p_codec, p_stream, p_image);
}

/* Of an 8-bit image of one tile. */
OPJ_BOOL opj_read_tile_header(opj_codec_t *p_codec, opj_stream_t *p_stream,
                              OPJ_UINT32 *p_tile_index, OPJ_UINT32 *p_data_size,
                              OPJ_INT32 *p_tile_x0, OPJ_INT32 *p_tile_y0, OPJ_INT32 *p_tile_x1,
                              OPJ_INT32 *p_tile_y1, OPJ_UINT32 *p_nb_comps,
                              OPJ_BOOL *p_should_go_on) {
    static _Thread_local OPJ_BOOL is_open;
    (void)p_stream;
    opj_codestream_info_v2_t *info = opj_get_cstr_info(p_codec);
    *p_should_go_on = is_open = !is_open;
    *p_tile_index = 0;
    *p_tile_x0 = *p_tile_y0 = 0;
    *p_tile_x1 = (OPJ_INT32)info->tdx, *p_tile_y1 = (OPJ_INT32)info->tdy;
    *p_nb_comps = info->nbcomps;
    *p_data_size = info->tdx * info->tdy * info->nbcomps;
    opj_destroy_cstr_info(&info);
    return OPJ_TRUE;
}

OPJ_BOOL opj_decode_tile_data(opj_codec_t *p_codec, OPJ_UINT32 p_tile_index, OPJ_BYTE *p_data,
                              OPJ_UINT32 p_data_size, opj_stream_t *p_stream) {
    (void)p_codec, (void)p_tile_index, (void)p_data, (void)p_data_size, (void)p_stream;
    return OPJ_TRUE;
}

OPJ_BOOL opj_write_tile(opj_codec_t *p_codec, OPJ_UINT32 p_tile_index, OPJ_BYTE *p_data,
                        OPJ_UINT32 p_data_size, opj_stream_t *p_stream) {
    return opj_decode_tile_data(p_codec, p_tile_index, p_data, p_data_size, p_stream);
}

OPJ_BOOL opj_end_decompress(opj_codec_t *p_codec, opj_stream_t *p_stream) {
    (void)p_codec, (void)p_stream;
    return OPJ_TRUE;
}

/* Those who write tiles never touch the planes. */
opj_image_t *opj_image_create(OPJ_UINT32 numcmpts, opj_image_cmptparm_t *cmptparms,
                              OPJ_COLOR_SPACE clrspc) {
    return opj_image_tile_create(numcmpts, cmptparms, clrspc);
}
