/* openjp2-reads STEP...: makes one call of a decompressor for each step, and prints all that it
 * gives. So the same steps must print the same on both libraries.
 *
 * The settings stream=KIND, format=N, reduce=N, layers=N, flags=N and strict=0 count from the next
 * open=FILE on, which makes a new codec and reads the header. The other steps are area=X0,Y0,X1,Y1,
 * factor=N, components=A,B, decode, tile=N, walk, info, index and moved. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/openjp2/client.h"

typedef struct {
    stream_kind kind;
    int32_t format, strict;
    opj_dparameters_t parameters;
    memory_file file;
    opj_stream_t *stream;
    opj_codec_t *codec;
    opj_image_t *image;
} session;

static uint32_t checksum(const void *bytes, size_t size) {
    uint32_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 31 + ((const uint8_t *)bytes)[i];
    return sum;
}

static void print_image(const session *s, bool worked, bool has_samples) {
    const opj_image_t *image = s->image;
    if (!worked) {
        puts("failed");
        return;
    }
    printf("%u,%u to %u,%u, space %d, profile %x\n", image->x0, image->y0, image->x1, image->y1,
           image->color_space, checksum(image->icc_profile_buf, image->icc_profile_len));
    for (const opj_image_comp_t *c = image->comps; c < image->comps + image->numcomps; c++)
        printf("  %ux%u at %u,%u by %u,%u, %u bits, sign %u, alpha %u, level %u of %u, sum %x\n",
               c->w, c->h, c->x0, c->y0, c->dx, c->dy, c->prec, c->sgnd, c->alpha, c->factor,
               c->resno_decoded,
               has_samples ? checksum(c->data, sizeof *c->data * c->w * c->h) : 0);
}

static void close_file(session *s) {
    opj_stream_destroy(s->stream);
    opj_destroy_codec(s->codec);
    opj_image_destroy(s->image);
    s->image = NULL;
    free(s->file.data);
}

static void open_file(session *s, const char *name) {
    close_file(s);
    struct stat facts = {0};
    FILE *file = fopen(name, "rb");
    insist(file && stat(name, &facts) == 0, "the file is there");
    s->file = (memory_file){.data = malloc((size_t)facts.st_size + 1)};
    s->file.size = fread(s->file.data, 1, (size_t)facts.st_size, file);
    fclose(file);
    const OPJ_CODEC_FORMAT own = s->file.size && s->file.data[0] ? OPJ_CODEC_J2K : OPJ_CODEC_JP2;
    s->stream = memory_stream(&s->file, s->kind, true);
    s->codec = opj_create_decompress(s->format < 0 ? own : s->format);
    print_messages(s->codec);
    print_image(s,
                opj_setup_decoder(s->codec, &s->parameters) &&
                    opj_decoder_set_strict_mode(s->codec, s->strict) &&
                    opj_read_header(s->stream, s->codec, &s->image),
                false);
}

static void walk_tiles(const session *s) {
    uint32_t tile, size, components;
    int32_t x0, y0, x1, y1;
    OPJ_BOOL goes_on = OPJ_TRUE, works = OPJ_TRUE;
    while (works &&
           (works = opj_read_tile_header(s->codec, s->stream, &tile, &size, &x0, &y0, &x1, &y1,
                                         &components, &goes_on)) &&
           goes_on) {
        uint8_t *data = calloc(size + 1, 1);
        works = opj_decode_tile_data(s->codec, tile, data, size + 1, s->stream);
        if (works)
            printf("  tile %u, %d,%d to %d,%d, %u components in %u bytes, sum %x\n", tile, x0, y0,
                   x1, y1, components, size, checksum(data, size));
        free(data);
    }
    puts(works && opj_end_decompress(s->codec, s->stream) ? "ended" : "failed");
}

static void print_info(const session *s) {
    opj_codestream_info_v2_t *info = opj_get_cstr_info(s->codec);
    const opj_tile_info_v2_t *tile = &info->m_default_tile_info;
    printf("%ux%u tiles of %ux%u from %u,%u, style %u, order %d, %u layers, transform %u\n",
           info->tw, info->th, info->tdx, info->tdy, info->tx0, info->ty0, tile->csty, tile->prg,
           tile->numlayers, tile->mct);
    for (const opj_tccp_info_t *c = tile->tccp_info; c < tile->tccp_info + info->nbcomps; c++)
        printf("  %u resolutions, blocks %u,%u,%u, wavelet %u, steps %u,%u,%u,%u, shift %d\n",
               c->numresolutions, c->cblkw, c->cblkh, c->cblksty, c->qmfbid, c->qntsty, c->numgbits,
               c->stepsizes_expn[0], c->stepsizes_mant[0], c->roishift);
    opj_destroy_cstr_info(&info);
}

static void print_index(const session *s) {
    opj_codestream_index_t *index = opj_get_cstr_index(s->codec);
    printf("%jd to %jd\n", (intmax_t)index->main_head_start, (intmax_t)index->main_head_end);
    for (const opj_marker_info_t *m = index->marker; m < index->marker + index->marknum; m++)
        printf("  %x at %jd, %d bytes\n", m->type, (intmax_t)m->pos, m->len);
    for (uint32_t t = 0; t < index->nb_of_tiles; t++)
        for (uint32_t i = 0; i < index->tile_index[t].nb_tps; i++) {
            const opj_tp_index_t *part = &index->tile_index[t].tp_index[i];
            printf("  tile %u: %jd, %jd, %jd\n", t, (intmax_t)part->start_pos,
                   (intmax_t)part->end_header, (intmax_t)part->end_pos);
        }
    opj_destroy_cstr_index(&index);
}

static bool take_setting(session *s, const char *step, int32_t number) {
    if (value_of(step, "stream"))
        s->kind = stream_kind_named(value_of(step, "stream"));
    else if (value_of(step, "format"))
        s->format = number;
    else if (value_of(step, "strict"))
        s->strict = number;
    else if (value_of(step, "reduce"))
        s->parameters.cp_reduce = (uint32_t)number;
    else if (value_of(step, "layers"))
        s->parameters.cp_layer = (uint32_t)number;
    else if (value_of(step, "flags"))
        s->parameters.flags = (uint32_t)number;
    else
        return false;
    return true;
}

static void take_step(session *s, const char *step) {
    int32_t n[4] = {0};
    const uint32_t count = strchr(step, '=') ? read_numbers(strchr(step, '=') + 1, n, 4) : 0;
    if (take_setting(s, step, n[0]))
        return;
    printf("%.*s: ", (int)strcspn(step, "="), step);
    if (value_of(step, "open"))
        open_file(s, value_of(step, "open"));
    else if (!s->image)
        puts("skipped");
    else if (value_of(step, "area"))
        print_image(s, opj_set_decode_area(s->codec, s->image, n[0], n[1], n[2], n[3]), false);
    else if (value_of(step, "factor"))
        print_image(s, opj_set_decoded_resolution_factor(s->codec, (uint32_t)n[0]), false);
    else if (value_of(step, "components"))
        print_image(s, opj_set_decoded_components(s->codec, count, (uint32_t *)n, false), false);
    else if (value_of(step, "tile"))
        print_image(s, opj_get_decoded_tile(s->codec, s->stream, s->image, (uint32_t)n[0]), true);
    else if (!strcmp(step, "decode"))
        print_image(s, opj_decode(s->codec, s->stream, s->image), true);
    else if (!strcmp(step, "walk"))
        walk_tiles(s);
    else if (!strcmp(step, "info"))
        print_info(s);
    else if (!strcmp(step, "index"))
        print_index(s);
    else if (!strcmp(step, "moved"))
        printf("%zu\n", s->file.moved_bytes);
    else
        insist(false, "the step is known");
}

int main(int count, char **steps) {
    session s = {.format = -1, .strict = OPJ_TRUE};
    opj_set_default_decoder_parameters(&s.parameters);
    for (int i = 1; i < count; i++)
        take_step(&s, steps[i]);
    close_file(&s);
    return EXIT_SUCCESS;
}
