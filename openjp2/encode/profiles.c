#include "openjp2/encode/profiles.h"

enum { BLOCK_SIDE = 32, PRECINCT_SIDE = 256, LOWEST_PRECINCT_SIDE = 128 };
enum { MOST_2K_LEVELS = 5, WIDTH_OF_2K = 2048, CINEMA_2K_HEIGHT = 1080, IMF_2K_HEIGHT = 1556 };

static bool is_cinema(uint32_t profile) {
    return profile == OPJ_PROFILE_CINEMA_2K || profile == OPJ_PROFILE_CINEMA_4K;
}

static bool is_reversible_imf(uint32_t profile) { return profile >= OPJ_PROFILE_IMF_2K_R; }

/* 0 for 2K, 1 for 4K and 2 for 8K. Each doubles the sides, and allows a wavelet level more. */
static uint32_t doublings_of(uint32_t profile) {
    return is_cinema(profile) ? profile - OPJ_PROFILE_CINEMA_2K
                              : (OPJ_GET_IMF_PROFILE(profile) - OPJ_PROFILE_IMF_2K) / 0x100 % 3;
}

/* ---- What a profile overrides ---------------------------------------------------------------- */

static void read_old_fields(opj_cparameters_t *asked) {
    if (asked->rsiz != OPJ_PROFILE_NONE)
        return;
    if (asked->cp_cinema == OPJ_OFF) {
        asked->rsiz = (OPJ_UINT16)asked->cp_rsiz;
        return;
    }
    const bool is_48 = asked->cp_cinema == OPJ_CINEMA2K_48;
    asked->rsiz =
        asked->cp_cinema == OPJ_CINEMA4K_24 ? OPJ_PROFILE_CINEMA_4K : OPJ_PROFILE_CINEMA_2K;
    asked->max_cs_size = is_48 ? OPJ_CINEMA_48_CS : OPJ_CINEMA_24_CS;
    asked->max_comp_size = is_48 ? OPJ_CINEMA_48_COMP : OPJ_CINEMA_24_COMP;
}

static void impose_organisation(opj_cparameters_t *asked, int most_levels) {
    asked->numresolution = SMALLER(asked->numresolution, most_levels + 1);
    asked->prog_order = OPJ_CPRL;
    asked->tp_on = 1;
    asked->tp_flag = 'C';
    asked->cblockw_init = asked->cblockh_init = BLOCK_SIDE;
    asked->mode = 0;
    asked->roi_compno = -1;
    asked->numpocs = 0;
    asked->csty |= 1;
    asked->res_spec = asked->numresolution;
    for (int i = 0; i < asked->res_spec; i++)
        asked->prcw_init[i] = asked->prch_init[i] =
            i + 1 < asked->res_spec ? PRECINCT_SIDE : LOWEST_PRECINCT_SIDE;
}

static int cap_within(int cap, int most) { return cap > 0 && cap < most ? cap : most; }

static void impose_cinema(opj_cparameters_t *asked, const opj_image_t *image, const messages *say) {
    const int is_4k = asked->rsiz == OPJ_PROFILE_CINEMA_4K;
    asked->numresolution = LARGER(asked->numresolution, 1 + is_4k);
    asked->csty = 0;
    impose_organisation(asked, MOST_2K_LEVELS + is_4k);
    asked->tile_size_on = asked->cp_tx0 = asked->cp_ty0 = asked->cp_fixed_alloc = 0;
    asked->irreversible = 1;
    asked->tcp_mct = (char)(image->numcomps >= 3);
    asked->max_cs_size = cap_within(asked->max_cs_size, OPJ_CINEMA_24_CS);
    asked->max_comp_size = cap_within(asked->max_comp_size, OPJ_CINEMA_24_COMP);
    if (asked->tcp_numlayers > 1 && asked->tcp_numlayers <= MOST_LAYERS) {
        warn(say, "a cinema frame has one layer, which takes the target of the last");
        asked->tcp_rates[0] = asked->tcp_rates[asked->tcp_numlayers - 1];
        asked->tcp_distoratio[0] = asked->tcp_distoratio[asked->tcp_numlayers - 1];
        asked->tcp_numlayers = 1;
    }
}

/* In a reversible profile a tile of 1024 allows four levels, and each doubling one more. That holds
 * for the one tile of a whole image too. */
static void impose_imf(opj_cparameters_t *asked, const opj_image_t *image) {
    const int64_t width = asked->tile_size_on ? asked->cp_tdx : (int64_t)image->x1;
    int most_levels = MOST_2K_LEVELS + (int)doublings_of(asked->rsiz);
    while (is_reversible_imf(asked->rsiz) && width >= 1024 && width < 64 << most_levels)
        most_levels--;
    impose_organisation(asked, most_levels);
    asked->irreversible = !is_reversible_imf(asked->rsiz);
}

void profile_impose(opj_cparameters_t *asked, const opj_image_t *image, const messages *say) {
    read_old_fields(asked);
    if (is_cinema(asked->rsiz))
        impose_cinema(asked, image, say);
    else if (OPJ_IS_IMF(asked->rsiz))
        impose_imf(asked, image);
}

/* ---- What a profile needs of the image. Each gives the words that follow "needs", or NULL. ----
 */

static bool fits_frame(const encode_plan *plan, uint32_t profile, uint32_t height_of_2k) {
    const rect area = plan->tiling.area;
    const uint32_t doublings = doublings_of(profile);
    return !area.x0 && !area.y0 && area.x1 <= (uint32_t)WIDTH_OF_2K << doublings &&
           area.y1 <= height_of_2k << doublings;
}

static const char *cinema_fault(const encode_plan *plan, uint32_t profile) {
    bool suits = plan->component_count == 3;
    for (uint32_t c = 0; suits && c < 3; c++)
        suits = plan->channels[c].bits == 12 && !plan->channels[c].flags &&
                plan->planes[c].x_subsampling == 1 && plan->planes[c].y_subsampling == 1;
    if (!suits)
        return "three unsigned 12-bit components with no subsampling";
    return fits_frame(plan, profile, CINEMA_2K_HEIGHT) ? NULL : "a smaller image, at origin 0";
}

static const char *imf_fault(const encode_plan *plan, uint32_t profile) {
    const uint32_t main_level = OPJ_GET_IMF_MAINLEVEL(profile);
    if (main_level > OPJ_IMF_MAINLEVEL_MAX ||
        (main_level && OPJ_GET_IMF_SUBLEVEL(profile) > LARGER(main_level, 3) - 2))
        return "a main level of at most 11, and a sublevel that suits it";
    bool suits = plan->component_count <= 3;
    for (uint32_t c = 0; suits && c < plan->component_count; c++) {
        const gpuj2k_plane *plane = &plan->planes[c];
        suits = plan->channels[c].bits >= 8 && plan->channels[c].bits <= 16 &&
                !plan->channels[c].flags && plane->y_subsampling == 1 &&
                plane->x_subsampling == (c ? SMALLER(plan->planes[1].x_subsampling, 2) : 1);
    }
    if (!suits)
        return "up to three unsigned components of 8 to 16 bits, as 4:4:4 or 4:2:2";
    if (!fits_frame(plan, profile, IMF_2K_HEIGHT))
        return "a smaller image, at origin 0";
    const uint32_t side = plan->tiling.tile_width;
    const bool has_fitting_tiles = is_reversible_imf(profile) && side == plan->tiling.tile_height &&
                                   !(side & (side - 1)) && side >= 1024 &&
                                   side <= 1024U << doublings_of(profile);
    return tile_count(&plan->tiling) == 1 || has_fitting_tiles ? NULL : "other tiles, or none";
}

/* Profiles 0 and 1 override nothing, and are the client's own claim. */
void profile_claim(encode_plan *plan, uint32_t profile, const messages *say) {
    plan->has_part_lengths = is_cinema(profile) || OPJ_IS_IMF(profile);
    const char *fault = is_cinema(profile)         ? cinema_fault(plan, profile)
                        : OPJ_IS_IMF(profile)      ? imf_fault(plan, profile)
                        : profile <= OPJ_PROFILE_1 ? NULL
                                                   : "rules that are not supported";
    if (fault) {
        warn(say, "the file names no profile, as profile %#x needs %s", profile, fault);
        return;
    }
    plan->capabilities = profile;
    if (is_cinema(profile)) { /* the library adds the progressions of a 4K frame */
        plan->coding.profile = profile;
        plan->coding.flags |= GPUJ2K_TLM;
    }
}
