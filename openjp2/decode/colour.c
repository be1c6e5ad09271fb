#include "openjp2/decode/colour.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "openjp2/bytes.h"

enum { METHOD_ENUMERATED = 1, METHOD_PROFILE = 2, COLR_FIELDS = 3, ENUMERATED_BYTES = 4 };
enum { ENUMERATED_LAB = 14, LAB_PARAMETERS = 7 };

/* A wheel's own OpenJPEG is loaded under a name such as libopenjp2-56811f71.so.2.5.3. */
static int find_wheels_copy(struct dl_phdr_info *library, size_t size, void *version) {
    (void)size;
    const char *name = strstr(library->dlpi_name, "/libopenjp2-");
    const char *numbers = name ? strstr(name, ".so.2.") : NULL;
    if (numbers)
        *(const char **)version = numbers + strlen(".so.");
    return numbers != NULL;
}

/* Pillow 9 refuses an image whose header says "unknown", as 2.5.0 never does, while a later Pillow
 * takes sYCC for sRGB unless the header tells. So each gets what its own OpenJPEG would give. */
bool colour_comes_with_header(void) {
    const char *version = opj_version();
    (void)dl_iterate_phdr(find_wheels_copy, (void *)&version);
    return strverscmp(version, "2.5.1") >= 0;
}

/* T.801 table M.25 */
static OPJ_COLOR_SPACE space_of(uint64_t enumerated) {
    switch (enumerated) {
    case 12:
        return OPJ_CLRSPC_CMYK;
    case 16:
        return OPJ_CLRSPC_SRGB;
    case 17:
        return OPJ_CLRSPC_GRAY;
    case 18:
        return OPJ_CLRSPC_SYCC;
    case 24:
        return OPJ_CLRSPC_EYCC;
    default:
        return OPJ_CLRSPC_UNKNOWN;
    }
}

static bool give_profile(opj_image_t *image, const void *bytes, size_t size, uint32_t length) {
    free(image->icc_profile_buf);
    image->icc_profile_buf = malloc(size);
    image->icc_profile_len = image->icc_profile_buf ? length : 0;
    return image->icc_profile_buf && memcpy(image->icc_profile_buf, bytes, size);
}

/* Clients get CIELab's ranges, offsets and illuminant as a profile of length 0. Its second word
 * says whether the file leaves them at their defaults. */
static bool give_lab_parameters(opj_image_t *image, const uint8_t *fields, size_t size) {
    enum { DEFAULTS = 0x44454600, D50 = 0x443530 }; /* the letters "DEF" and "D50" */
    const bool are_stated = size >= LAB_PARAMETERS * sizeof(uint32_t);
    uint32_t words[2 + LAB_PARAMETERS] = {ENUMERATED_LAB, are_stated ? 0 : DEFAULTS,
                                          [1 + LAB_PARAMETERS] = D50};
    for (size_t i = 0; are_stated && i < LAB_PARAMETERS; i++)
        words[2 + i] = (uint32_t)load_number(fields + i * sizeof(uint32_t), sizeof(uint32_t));
    return give_profile(image, words, sizeof words, 0);
}

/* A JP2 reader goes by the first colr box whose method it knows (T.800 I.5.3.3). */
bool colour_describe(opj_image_t *image, const gpuj2k_image *file, bool gives_profile) {
    gpuj2k_metadata metadata = GPUJ2K_INIT(gpuj2k_metadata);
    (void)gpuj2k_get_metadata(file, &metadata);
    image->color_space = OPJ_CLRSPC_UNKNOWN;
    for (uint32_t i = 0; i < metadata.box_count; i++) {
        const gpuj2k_box *box = &metadata.boxes[i];
        if (memcmp(box->type, "colr", sizeof box->type) != 0 ||
            box->size < COLR_FIELDS + ENUMERATED_BYTES)
            continue;
        const uint8_t method = *(const uint8_t *)box->data;
        const uint8_t *rest = (const uint8_t *)box->data + COLR_FIELDS;
        const size_t size = box->size - COLR_FIELDS;
        if (method == METHOD_PROFILE)
            return !gives_profile || give_profile(image, rest, size, (uint32_t)size);
        if (method == METHOD_ENUMERATED) {
            const uint64_t enumerated = load_number(rest, ENUMERATED_BYTES);
            image->color_space = space_of(enumerated);
            return !gives_profile || enumerated != ENUMERATED_LAB ||
                   give_lab_parameters(image, rest + ENUMERATED_BYTES, size - ENUMERATED_BYTES);
        }
    }
    return true;
}
