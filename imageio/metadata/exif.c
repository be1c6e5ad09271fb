#include "imageio/metadata/exif.h"
#include "imageio/metadata/tiff_directory.h"

#include <string.h>

exif_summary exif_summarise(const blob *block) {
    tiff_view view;
    tiff_directory first;
    if (!read_first_directory(block->data, block->size, &view, &first))
        return (exif_summary){0};
    const double stated = field_value(find_field(&first, TIFFTAG_ORIENTATION), 0);
    const uint32_t orientation =
        stated >= 1 && stated <= ORIENTATION_LEFTBOT ? (uint32_t)stated : 0;
    return (exif_summary){orientation, orientation && first.count == 1 && !first.next};
}

bool exif_set_only_orientation(description *picture, uint32_t orientation, remarks *notes) {
    tiff_directory fields = {0};
    add_field(&fields, short_field_of(TIFFTAG_ORIENTATION, orientation));
    return set_block_of_fields(picture, BLOCK_EXIF, NULL, &fields, notes);
}

static double fraction_value(const tiff_field *field) {
    if (!field || field->type != TIFF_RATIONAL || !field->count)
        return 0;
    const tiff_field terms = {field->tag, TIFF_LONG, 2, field->values,
                              .big_endian = field->big_endian};
    return field_value(&terms, 1) > 0 ? field_value(&terms, 0) / field_value(&terms, 1) : 0;
}

pixel_density exif_density(const blob *block) {
    tiff_view view;
    tiff_directory first;
    if (!read_first_directory(block->data, block->size, &view, &first))
        return (pixel_density){0};
    const double unit = field_value(find_field(&first, TIFFTAG_RESOLUTIONUNIT), 0);
    const double per_metre = unit == RESUNIT_NONE         ? 0
                             : unit == RESUNIT_CENTIMETER ? 100
                                                          : 1 / METRES_PER_INCH;
    return (pixel_density){fraction_value(find_field(&first, TIFFTAG_XRESOLUTION)) * per_metre,
                           fraction_value(find_field(&first, TIFFTAG_YRESOLUTION)) * per_metre};
}

bool exif_forget_colorimetry(description *picture, remarks *notes) {
    const blob *block = &picture->blocks[BLOCK_EXIF];
    tiff_view view;
    tiff_directory first, kept = {0};
    if (!read_first_directory(block->data, block->size, &view, &first))
        return true;
    for (const tiff_field *field = first.fields; field < first.fields + first.count; field++)
        if (field->tag != TIFFTAG_WHITEPOINT && field->tag != TIFFTAG_PRIMARYCHROMATICITIES &&
            field->tag != TIFFTAG_TRANSFERFUNCTION)
            add_field(&kept, *field);
    return kept.count == first.count ||
           set_block_of_fields(picture, BLOCK_EXIF, &view, &kept, notes);
}

static blob find_shape(const blob *block) {
    static const char *const signs[] = {"ImageJ=", "\"shape\": [",
                                        "openmicroscopy.org/Schemas/OME"};
    tiff_view view;
    tiff_directory first;
    const tiff_field *text = read_first_directory(block->data, block->size, &view, &first)
                                 ? find_field(&first, TIFFTAG_IMAGEDESCRIPTION)
                                 : NULL;
    for (size_t i = 0; text && i < COUNT_OF(signs); i++)
        if (memmem(text->values, field_bytes(text), signs[i], strlen(signs[i])))
            return (blob){block->data + (text->values - block->data), field_bytes(text)};
    return (blob){0};
}

void exif_forget_shape(blob *block) {
    const blob text = find_shape(block);
    if (text.size)
        memset(text.data, 0, text.size);
}

bool exif_set_shape_aside(description *picture, remarks *notes) {
    const blob text = find_shape(&picture->blocks[BLOCK_EXIF]);
    const bool worked =
        !text.size || attach_text(picture, "STACK_DESCRIPTION", UTF_8, text.data,
                                  strnlen((const char *)text.data, text.size), notes);
    exif_forget_shape(&picture->blocks[BLOCK_EXIF]);
    return worked;
}
