/* What a TIFF directory says of its channels, read into a description and written from one. */
#include "imageio/tiff/common.h"

#include <stdlib.h>
#include <string.h>

/* A colour map has 16-bit entries, which nearly always stand for 8-bit ones. */
static bool describe_palette(TIFF *tiff, description *described, remarks *notes) {
    const uint32_t bits = described->channels->bits;
    uint16_t *columns[3];
    if (bits > 16 || described->channels->is_signed ||
        !TIFFGetField(tiff, TIFFTAG_COLORMAP, &columns[0], &columns[1], &columns[2]))
        return refuse(notes, "its TIFF palette is missing");
    const uint32_t entries = 1U << bits;
    bool is_repeated = true, is_shifted = true, is_small = true;
    for (uint32_t i = 0; i < 3 * entries; i++) {
        const uint16_t entry = columns[i / entries][i % entries];
        is_repeated &= entry % 257 == 0;
        is_shifted &= entry % 256 == 0;
        is_small &= entry < 256; /* as early writers had them */
    }
    const uint32_t shift = is_repeated || is_shifted ? 8 : 0;
    int32_t *values = start_palette(described, entries, 3, shift || is_small ? 8 : 16, notes);
    for (uint32_t i = 0; values && i < 3 * entries; i++)
        values[i] = columns[i / entries][i % entries] >> shift;
    described->palette.padding = is_shifted && !is_repeated ? PADDING_ZEROS : PADDING_REPEATED;
    return values != NULL;
}

static uint32_t describe_extra_samples(TIFF *tiff, description *described) {
    uint16_t count, *kinds;
    if (!TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) ||
        count >= described->channel_count)
        return 0;
    for (uint32_t i = 0; i < count; i++)
        if (kinds[i] != EXTRASAMPLE_UNSPECIFIED)
            described->channels[described->channel_count - count + i].role =
                kinds[i] == EXTRASAMPLE_ASSOCALPHA ? ROLE_PREMULTIPLIED_ALPHA : ROLE_ALPHA;
    return count;
}

/* With the tag missing, libtiff's own tools take a fax to have white at zero, as faxes do. */
uint16_t tiff_photometric(TIFF *tiff) {
    const uint16_t compression = tiff_short_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    const bool is_fax =
        compression == COMPRESSION_CCITTRLE || compression == COMPRESSION_CCITTFAX3 ||
        compression == COMPRESSION_CCITTFAX4 || compression == COMPRESSION_CCITTRLEW;
    const bool has_three = tiff_short_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) >= 3;
    return tiff_short_field(tiff, TIFFTAG_PHOTOMETRIC,
                            is_fax      ? PHOTOMETRIC_MINISWHITE
                            : has_three ? PHOTOMETRIC_RGB
                                        : PHOTOMETRIC_MINISBLACK);
}

static bool set_colour(description *described, colour_model colour, uint32_t count,
                       remarks *notes) {
    return description_set_colour(described, colour, count) ||
           refuse(notes, "its TIFF directory has too few samples for its colours");
}

bool tiff_describe_channels(TIFF *tiff, description *described, remarks *notes) {
    const uint32_t plain = described->channel_count - describe_extra_samples(tiff, described);
    const uint16_t meaning = tiff_photometric(tiff);
    const uint32_t bits = described->channels->bits;
    switch (meaning) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
        described->was_white_zero = meaning == PHOTOMETRIC_MINISWHITE;
        if (described->was_white_zero && has_floats(described))
            return refuse(notes, "its floats have white at zero, which JPEG 2000 cannot say");
        return set_colour(described, COLOUR_GREY, 0, notes);
    case PHOTOMETRIC_RGB: /* which some writers say of one channel too */
        return description_set_colour(described, COLOUR_RGB, 0) ||
               set_colour(described, COLOUR_GREY, 0, notes);
    case PHOTOMETRIC_YCBCR: /* which is converted as it is read */
        return (bits == 8 && described->channel_count == 3 && !described->channels->is_signed)
                   ? set_colour(described, COLOUR_RGB, 0, notes)
                   : refuse(
                         notes,
                         "its TIFF YCbCr is not three channels of 8 bits; convert it to RGB first");
    case PHOTOMETRIC_PALETTE:
        return describe_palette(tiff, described, notes);
    case PHOTOMETRIC_SEPARATED: {
        /* Writers often leave an alpha after CMYK undeclared. */
        const bool is_cmyk =
            tiff_short_field(tiff, TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK && plain >= 4;
        return set_colour(described, is_cmyk ? COLOUR_CMYK : COLOUR_INKS, plain, notes);
    }
    case PHOTOMETRIC_CIELAB:
        if ((bits == 8 || bits == 16) && !described->channels->is_signed)
            return set_colour(described, COLOUR_LAB, 0, notes);
        /* fall through */
    default:
        return refuse(notes, "its TIFF colours are %s (photometric %u); convert it to RGB first",
                      meaning >= PHOTOMETRIC_CIELAB && meaning <= PHOTOMETRIC_ITULAB
                          ? "an unusual form of CIE Lab"
                          : "neither grey, RGB, inks nor Lab",
                      meaning);
    }
}

bool tiff_name_inks(description *described, const blob *names, remarks *notes) {
    const bool has_inks = described->colour == COLOUR_INKS || described->colour == COLOUR_CMYK;
    const uint32_t count = has_inks ? count_role(described, ROLE_COLOUR) : 0;
    for (size_t c = 0, at = 0, length; c < count && at < names->size; c++, at += length + 1) {
        length = strnlen((const char *)names->data + at, names->size - at);
        const blob name = convert_text(UTF_8, UTF_8, names->data + at, length);
        if (!name.data)
            return attach_unread(described, ATTACHED_UNREAD, notes,
                                 "an ink's name that is not UTF-8");
        const char *kept = pool_copy(&described->memory, name.data, name.size, notes);
        free(name.data);
        if (!kept)
            return false;
        described->channels[c].name = *kept ? kept : NULL;
    }
    return true;
}

/* Inverted grey, and Lab's a* and b*, which TIFF has signed. */
void tiff_find_flips(const description *described, uint32_t flips[3]) {
    const uint32_t all = UINT32_MAX >> (32 - described->channels->bits);
    flips[0] = described->was_white_zero ? all : 0;
    flips[1] = flips[2] = described->colour == COLOUR_LAB ? all / 2 + 1 : 0;
}

/* ---- Writing -------------------------------------------------------------------------------- */

static bool set_palette(TIFF *tiff, const description *described) {
    const picture_palette *palette = &described->palette;
    const size_t size = (size_t)1 << described->channels->bits;
    const int32_t factor = palette->channels->bits == 16       ? 1
                           : palette->padding == PADDING_ZEROS ? 256
                                                               : 257;
    uint16_t *map = calloc(3 * size, sizeof *map);
    for (size_t c = 0; map && c < 3; c++)
        for (size_t e = 0; e < size && e < palette->entries; e++)
            map[c * size + e] = (uint16_t)(palette->values[c * palette->entries + e] * factor);
    const bool worked =
        map && TIFFSetField(tiff, TIFFTAG_COLORMAP, map, map + size, map + 2 * size);
    free(map);
    return worked;
}

static uint16_t photometric_of(const description *described, uint32_t colours) {
    if (has_palette(described))
        return PHOTOMETRIC_PALETTE;
    if (described->colour == COLOUR_CMYK || described->colour == COLOUR_INKS)
        return PHOTOMETRIC_SEPARATED;
    if (described->colour == COLOUR_LAB)
        return PHOTOMETRIC_CIELAB;
    return colours == 3                ? PHOTOMETRIC_RGB
           : described->was_white_zero ? PHOTOMETRIC_MINISWHITE
                                       : PHOTOMETRIC_MINISBLACK;
}

bool tiff_set_channels(TIFF *tiff, const description *described, uint32_t samples) {
    const uint32_t colours = has_palette(described) ? 1 : count_role(described, ROLE_COLOUR);
    const uint32_t extra = samples - colours;
    uint16_t *kinds = calloc(extra + 1, sizeof *kinds);
    for (uint32_t i = 0; kinds && i < extra; i++) {
        const channel_role role = described->channels[colours + i].role;
        kinds[i] = role == ROLE_ALPHA                 ? EXTRASAMPLE_UNASSALPHA
                   : role == ROLE_PREMULTIPLIED_ALPHA ? EXTRASAMPLE_ASSOCALPHA
                                                      : EXTRASAMPLE_UNSPECIFIED;
    }
    const bool worked =
        kinds && TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, samples) &&
        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, photometric_of(described, colours)) &&
        (!extra || TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extra, kinds)) &&
        (described->colour != COLOUR_INKS || TIFFSetField(tiff, TIFFTAG_INKSET, INKSET_MULTIINK)) &&
        (!has_palette(described) || set_palette(tiff, described));
    free(kinds);
    return worked;
}

bool tiff_list_inks(description *described, blob *names, remarks *notes) {
    /* libtiff complains of fewer names than samples, and CMYK is known without them. */
    const bool has_inks = described->colour == COLOUR_INKS ||
                          (described->colour == COLOUR_CMYK && described->channel_count == 4);
    const uint32_t count = has_inks ? count_role(described, ROLE_COLOUR) : 0;
    size_t size = 0;
    for (uint32_t c = 0; c < count; c++)
        size += described->channels[c].name ? strlen(described->channels[c].name) : 0;
    *names = (blob){0};
    if (!size)
        return true;
    *names = (blob){pool_allocate(&described->memory, size + count, 1, notes), size + count};
    char *to = (char *)names->data;
    for (uint32_t c = 0; to && c < count; c++)
        to = stpcpy(to, described->channels[c].name ? described->channels[c].name : "") + 1;
    return to != NULL;
}
