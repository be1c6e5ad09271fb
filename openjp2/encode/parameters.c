#include "openjp2/encode/parameters.h"

#include <stdlib.h>
#include <string.h>

#include "openjp2/encode/boxes.h"
#include "openjp2/encode/layers.h"
#include "openjp2/encode/profiles.h"

enum { SCOD_PRECINCTS = 1, SCOD_SOP = 2, SCOD_EPH = 4, STYLE_HT = 64 };
enum { MOST_COMPONENTS = 16384, MOST_BITS = 28, LARGEST_PRECINCT = 1 << 15, USUAL_GUARD_BITS = 2 };

void opj_set_default_encoder_parameters(opj_cparameters_t *parameters) {
    if (parameters)
        *parameters = (opj_cparameters_t){.numresolution = 6,
                                          .cblockw_init = 64,
                                          .cblockh_init = 64,
                                          .roi_compno = -1,
                                          .subsampling_dx = 1,
                                          .subsampling_dy = 1,
                                          .decod_format = -1,
                                          .cod_format = -1};
}

/* This call has no callback to fail through, so it leaves that to opj_setup_encoder. */
OPJ_BOOL opj_set_MCT(opj_cparameters_t *parameters, OPJ_FLOAT32 *pEncodingMatrix,
                     OPJ_INT32 *p_dc_shift, OPJ_UINT32 pNbComp) {
    if (!parameters || !pEncodingMatrix || !p_dc_shift || !pNbComp)
        return OPJ_FALSE;
    parameters->rsiz = OPJ_PROFILE_PART2 | OPJ_EXTENSION_MCT;
    parameters->irreversible = OPJ_TRUE;
    parameters->tcp_mct = 2;
    return OPJ_TRUE;
}

static bool check_part_1(const opj_cparameters_t *asked, const messages *say) {
    if ((uint8_t)asked->tcp_mct > 1 || asked->mct_data || asked->cp_rsiz == OPJ_MCT ||
        asked->rsiz > OPJ_PROFILE_PART2)
        return fail(say, "custom component transforms belong to Part 2, which is not supported");
    if (asked->jpip_on || asked->jpwl_epc_on)
        return fail(say, "%s is not supported", asked->jpip_on ? "a JPIP index" : "JPWL");
    return (asked->numresolution >= 1 && asked->numresolution <= OPJ_J2K_MAXRLVLS) ||
           fail(say, "there are 1 to %d resolutions, not %d", OPJ_J2K_MAXRLVLS,
                asked->numresolution);
}

/* ---- The image ------------------------------------------------------------------------------- */

static bool read_components(encode_plan *plan, const opj_image_t *image, const messages *say) {
    static const gpuj2k_sample_type types[2][3] = {{GPUJ2K_U8, GPUJ2K_U16, GPUJ2K_S32},
                                                   {GPUJ2K_S8, GPUJ2K_S16, GPUJ2K_S32}};
    if (!image->comps || !image->numcomps || image->numcomps > MOST_COMPONENTS)
        return fail(say, "an image has 1 to %d components", MOST_COMPONENTS);
    plan->component_count = image->numcomps;
    plan->planes = calloc(image->numcomps, sizeof *plan->planes);
    plan->channels = calloc(image->numcomps, sizeof *plan->channels);
    if (!plan->planes || !plan->channels)
        return fail_memory(say);
    for (uint32_t c = 0; c < image->numcomps; c++) {
        const opj_image_comp_t *own = &image->comps[c];
        if (own->prec > MOST_BITS)
            return fail(say, "component %u has %u bits; the limit is %d", c, own->prec, MOST_BITS);
        if (!own->prec || own->dx - 1 >= UINT8_MAX || own->dy - 1 >= UINT8_MAX)
            return fail(say, "component %u has an impossible precision or subsampling", c);
        plan->planes[c] =
            (gpuj2k_plane){.struct_size = sizeof(gpuj2k_plane),
                           .sample_type = types[own->sgnd != 0][(own->prec > 8) + (own->prec > 16)],
                           .x_subsampling = own->dx,
                           .y_subsampling = own->dy};
        plan->channels[c] = (gpuj2k_channel){sizeof(gpuj2k_channel), own->prec, GPUJ2K_ALPHA_NONE,
                                             own->sgnd ? GPUJ2K_CHANNEL_SIGNED : 0U};
    }
    return true;
}

static bool read_grid(grid *tiling, const opj_cparameters_t *asked, const opj_image_t *image,
                      const messages *say) {
    const rect area = {image->x0, image->y0, image->x1, image->y1};
    if (area.x0 >= area.x1 || area.y0 >= area.y1)
        return fail(say, "the image has no area: set its x0, y0, x1 and y1");
    const uint32_t x0 = (uint32_t)asked->cp_tx0, y0 = (uint32_t)asked->cp_ty0;
    *tiling = (grid){area, x0, y0, asked->tile_size_on ? (uint32_t)asked->cp_tdx : area.x1 - x0,
                     asked->tile_size_on ? (uint32_t)asked->cp_tdy : area.y1 - y0};
    if (x0 > area.x0 || y0 > area.y0 || area.x0 - x0 >= tiling->tile_width ||
        area.y0 - y0 >= tiling->tile_height)
        return fail(say, "the first tile does not hold the image's corner");
    /* The standard allows this, but clients count on being refused. */
    if ((uint64_t)SMALLER(tiling->tile_width, tiling->tile_height) >> (asked->numresolution - 1) ==
        0)
        return fail(say, "%d resolutions are too many for tiles of %ux%u", asked->numresolution,
                    tiling->tile_width, tiling->tile_height);
    return rect_count(all_tiles(tiling)) <= UINT16_MAX ||
           fail(say, "there are more than 65,535 tiles");
}

/* ---- The coding ------------------------------------------------------------------------------ */

/* Sides are rounded down to powers of two. Only the lowest resolution may have one of 1. */
static uint32_t precinct_side(const int *sides, uint32_t given, uint32_t index, bool is_lowest) {
    const uint32_t last = SMALLER(index, given - 1);
    const uint64_t side = (uint64_t)LARGER(sides[last], 0) >> (index - last);
    const uint32_t fitted = (uint32_t)SMALLER(LARGER(side, is_lowest ? 1U : 2U), LARGEST_PRECINCT);
    return 1U << (31 - __builtin_clz(fitted));
}

/* From the highest resolution down. Beyond those that are given, each is half of the one before. */
static void read_precincts(gpuj2k_coding *coding, const opj_cparameters_t *asked) {
    if (!(asked->csty & SCOD_PRECINCTS) || asked->res_spec < 1)
        return;
    const uint32_t given = (uint32_t)asked->res_spec;
    coding->precinct_count = coding->resolutions;
    for (uint32_t i = 0; i < coding->resolutions; i++) {
        const bool is_lowest = i + 1 == coding->resolutions;
        coding->precinct_widths[i] = precinct_side(asked->prcw_init, given, i, is_lowest);
        coding->precinct_heights[i] = precinct_side(asked->prch_init, given, i, is_lowest);
    }
}

static bool read_tile_parts(gpuj2k_coding *coding, const opj_cparameters_t *asked,
                            const messages *say) {
    static const char letters[] = "RLC"; /* in the order of gpuj2k_tile_parts */
    const char *letter = asked->tp_flag ? strchr(letters, asked->tp_flag) : NULL;
    if (asked->tp_on && letter)
        coding->tile_parts = GPUJ2K_PARTS_BY_RESOLUTION + (uint32_t)(letter - letters);
    return !asked->tp_on || letter || fail(say, "tile-parts are split by R, L or C");
}

static bool suits_colour_transform(const opj_image_t *image) {
    bool suits = image->numcomps >= 3;
    for (uint32_t c = 1; suits && c < 3; c++)
        suits = image->comps[c].dx == image->comps->dx && image->comps[c].dy == image->comps->dy &&
                image->comps[c].prec == image->comps->prec;
    return suits;
}

static bool read_coding(gpuj2k_coding *coding, const opj_cparameters_t *asked,
                        const opj_image_t *image, const messages *say) {
    const bool transforms = asked->tcp_mct && suits_colour_transform(image);
    if (asked->tcp_mct && !transforms)
        warn(say, "the colour transform is left out, as it needs three components that are alike");
    if (asked->cblockw_init < 1 || asked->cblockh_init < 1)
        return fail(say, "a code-block's sides are powers of two from 4 to 1024");
    if (asked->mode < 0 || asked->mode >= 2 * STYLE_HT || asked->csty < 0 ||
        asked->csty >= 2 * SCOD_EPH)
        return fail(say, "the mode %d or the coding style %d is unknown", asked->mode, asked->csty);
    *coding =
        (gpuj2k_coding){.struct_size = sizeof *coding,
                        .flags = (transforms ? 0U : GPUJ2K_NO_COLOUR_TRANSFORM) |
                                 (asked->csty & SCOD_SOP ? GPUJ2K_SOP : 0U) |
                                 (asked->csty & SCOD_EPH ? GPUJ2K_EPH : 0U),
                        .wavelet = asked->irreversible ? GPUJ2K_WAVELET_97 : GPUJ2K_WAVELET_53,
                        .resolutions = (uint32_t)asked->numresolution,
                        .guard_bits = USUAL_GUARD_BITS,
                        .block_width = (uint32_t)asked->cblockw_init,
                        .block_height = (uint32_t)asked->cblockh_init,
                        .block_style = (uint32_t)asked->mode & ~(uint32_t)STYLE_HT,
                        .order = (uint32_t)asked->prog_order};
    if (asked->roi_compno >= 0) {
        coding->raised_component = (uint32_t)asked->roi_compno;
        coding->raised_planes = (uint32_t)asked->roi_shift;
    }
    read_precincts(coding, asked);
    return read_tile_parts(coding, asked, say);
}

/* Each entry is for one tile, and they are counted from 1 here. */
static bool read_progressions(encode_plan *plan, const opj_cparameters_t *asked,
                              const messages *say) {
    if (asked->numpocs > MOST_PROGRESSIONS)
        return fail(say, "there are at most %d progressions", MOST_PROGRESSIONS);
    for (const opj_poc_t *each = asked->POC; each < asked->POC + asked->numpocs; each++) {
        if (!each->tile || each->tile > tile_count(&plan->tiling)) {
            warn(say, "a progression is left out, as there is no tile %u", each->tile);
        } else if (each->layno1 && each->resno0 < SMALLER(each->resno1, plan->coding.resolutions) &&
                   each->compno0 < SMALLER(each->compno1, plan->component_count)) {
            plan->progression_tiles[plan->progression_count] = each->tile - 1;
            plan->progressions[plan->progression_count++] =
                (gpuj2k_progression){sizeof(gpuj2k_progression),
                                     (uint32_t)each->prg1,
                                     each->resno0,
                                     each->resno1,
                                     each->compno0,
                                     each->compno1,
                                     each->layno1};
        }
    }
    return true;
}

/* COM holds at least a byte (T.800 table A.43), so an empty comment is left out. */
static bool read_comment(byte_buffer *out, const char *text, const messages *say) {
    enum { FIELDS = 6, LATIN_TEXT = 1 };
    char own[40];
    (void)snprintf(own, sizeof own, "Created by gpuj2k version %d.%d.%d", GPUJ2K_VERSION_MAJOR,
                   GPUJ2K_VERSION_MINOR, GPUJ2K_VERSION_PATCH);
    text = text ? text : own;
    const size_t size = strlen(text);
    if (FIELDS + size > LONGEST_SEGMENT)
        return fail(say, "a comment has at most %d bytes", LONGEST_SEGMENT - FIELDS);
    if (size) {
        buffer_put_number(out, MARKER_COM, MARKER_BYTES);
        buffer_put_number(out, FIELDS - MARKER_BYTES + size, 2);
        buffer_put_number(out, LATIN_TEXT, 2);
        buffer_put(out, text, size);
    }
    return !out->has_failed || fail_memory(say);
}

static bool choose_block_coder(encode_plan *plan, const opj_cparameters_t *asked,
                               const messages *say) {
    const char *setting = getenv("GPUJ2K_HT");
    const bool is_set = setting && !strcmp(setting, "1");
    if (!is_set && setting && *setting && strcmp(setting, "0") != 0)
        return fail(say, "GPUJ2K_HT must be 0 or 1, not \"%s\"", setting);
    if (!is_set && !(asked->mode & STYLE_HT))
        return true;
    const gpuj2k_coding *coding = &plan->coding;
    const char *need = plan->capabilities                               ? "a profile"
                       : coding->block_style & ~(uint32_t)GPUJ2K_CAUSAL ? "this mode"
                       : coding->raised_planes                          ? "a region of interest"
                       : asked->cp_fixed_alloc                          ? "fixed layers"
                                                                        : NULL;
    if (need)
        warn(say, "the file is Part 1 and not HTJ2K, which is not written with %s", need);
    else
        plan->coding.flags |= GPUJ2K_HT;
    return true;
}

bool plan_read(encode_plan *plan, const opj_cparameters_t *parameters, const opj_image_t *image,
               bool is_boxed, const messages *say) {
    *plan = (encode_plan){0};
    opj_cparameters_t asked = *parameters;
    if (!check_part_1(&asked, say) || !read_components(plan, image, say))
        return false;
    profile_impose(&asked, image, say);
    if (!read_grid(&plan->tiling, &asked, image, say) ||
        !read_coding(&plan->coding, &asked, image, say) || !read_progressions(plan, &asked, say))
        return false;
    profile_claim(plan, asked.rsiz, say);
    /* Tiles are coded apart, and share one main header. */
    if (tile_count(&plan->tiling) > 1 || plan->capabilities)
        plan->coding.flags |= GPUJ2K_FIXED_STEPS;
    return choose_block_coder(plan, &asked, say) && layers_read(plan, &asked, say) &&
           read_comment(&plan->comment, asked.cp_comment, say) &&
           (!is_boxed || boxes_write(&plan->boxes, image, plan->coding.flags & GPUJ2K_HT, say));
}

static void set_flag(gpuj2k_coding *coding, gpuj2k_coding_flags flag, bool is_set) {
    coding->flags = is_set ? coding->flags | flag : coding->flags & ~(uint32_t)flag;
}

bool plan_read_option(encode_plan *plan, const char *option, const messages *say) {
    static const char guard_bits[] = "GUARD_BITS=";
    const char *digit =
        strncmp(option, guard_bits, strlen(guard_bits)) ? "" : option + strlen(guard_bits);
    if (!strcmp(option, "PLT=YES") || !strcmp(option, "PLT=NO")) {
        set_flag(&plan->coding, GPUJ2K_PLT, !strcmp(option, "PLT=YES"));
    } else if (!strcmp(option, "TLM=YES") || !strcmp(option, "TLM=NO")) {
        const bool is_required =
            OPJ_IS_CINEMA(plan->capabilities) || OPJ_IS_IMF(plan->capabilities);
        plan->has_part_lengths = is_required || !strcmp(option, "TLM=YES");
        if (is_required && !strcmp(option, "TLM=NO"))
            warn(say, "TLM stays, as the profile needs it");
    } else if (*digit >= '0' && *digit <= '7' && !digit[1]) {
        plan->coding.guard_bits = (uint32_t)(*digit - '0');
        set_flag(&plan->coding, GPUJ2K_NO_GUARD_BITS, *digit == '0');
    } else {
        return fail(say,
                    "the options are PLT and TLM with YES or NO, and GUARD_BITS with 0 to 7, "
                    "not \"%s\"",
                    option);
    }
    return true;
}

void plan_free(encode_plan *plan) {
    free(plan->planes);
    free(plan->channels);
    free(plan->goals.planes);
    buffer_free(&plan->boxes);
    buffer_free(&plan->comment);
    *plan = (encode_plan){0};
}
