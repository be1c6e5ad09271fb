#include "imageio/metadata/auxiliary.h"
#include "imageio/metadata/position.h"
#include "imageio/metadata/xml.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- The items, in order -------------------------------------------------------------------- */

static int compare_items(const attachment *a, const attachment *b) {
    if (a->channel != b->channel)
        return a->channel < b->channel ? -1 : 1;
    const int by_domain = strcmp(a->domain ? a->domain : "", b->domain ? b->domain : "");
    return by_domain ? by_domain : strcmp(a->name, b->name);
}

/* Of items with one name GDAL takes the last, so they stay in their order. */
static int by_band_and_name(const void *left, const void *right) {
    const attachment *a = *(attachment *const *)left, *b = *(attachment *const *)right;
    const int order = compare_items(a, b);
    return order ? order : (a > b) - (a < b);
}

/* The text attachments, up to a NULL. Those of the whole picture come last. */
static attachment **sort_items(description *picture, remarks *notes) {
    attachment **items = (attachment **)pool_allocate(
        &picture->memory, picture->attachment_count + 1, sizeof *items, notes);
    size_t count = 0;
    for (size_t i = 0; items && i < picture->attachment_count; i++)
        if (picture->attachments[i].kind == ATTACHED_TEXT)
            items[count++] = &picture->attachments[i];
    if (items)
        qsort((void *)items, count, sizeof *items, by_band_and_name);
    return items;
}

static bool has_no_value(const attachment *item, const void *unused) {
    (void)unused;
    return !item->value.data;
}

bool forget_repeated_items(description *picture, remarks *notes) {
    attachment **items = sort_items(picture, notes);
    for (attachment **at = items; at && at[0] && at[1]; at++)
        if (!compare_items(at[0], at[1]) &&
            !strcmp((const char *)at[0]->value.data, (const char *)at[1]->value.data))
            at[0]->value.data = NULL;
    detach_if(picture, has_no_value, NULL);
    return items != NULL;
}

/* ---- The text ------------------------------------------------------------------------------- */

static void write_element(FILE *out, const char *name, const char *text) {
    if (!text)
        return;
    (void)fprintf(out, "<%s>", name);
    xml_write_text(out, text, 1);
    (void)fprintf(out, "</%s>\n", name);
}

/* Writes those of the channel, and gives the place of the next. GDAL joins a domain's lists. */
static attachment **write_items(FILE *out, attachment **items, uint32_t channel) {
    for (; *items && (*items)->channel == channel; items++) {
        const attachment *item = *items;
        if (item->domain && strchr(item->domain, ':')) /* a whole document, as in "xml:XMP" */
            continue;
        (void)fputs("<Metadata", out);
        xml_write_attribute(out, "domain", item->domain);
        (void)fputs("><MDI", out);
        xml_write_attribute(out, "key", item->name);
        (void)fputc('>', out);
        xml_write_text(out, (const char *)item->value.data, 1);
        (void)fputs("</MDI></Metadata>\n", out);
    }
    return items;
}

/* Where a mask has taken its place, or loss may hit it, the value marks the wrong pixels. */
static bool shows_nodata(const channel_description *channel) {
    return channel->has_nodata && !channel->nodata_mask;
}

static void write_band(FILE *out, const channel_description *channel) {
    write_element(out, "Description", channel->name);
    write_element(out, "UnitType", channel->unit);
    write_element(out, "ColorInterp", channel->interpretation);
    if (shows_nodata(channel))
        (void)fprintf(out, "<NoDataValue>%.17g</NoDataValue>\n", channel->nodata);
    if (has_scale(channel))
        (void)fprintf(out, "<Offset>%.17g</Offset>\n<Scale>%.17g</Scale>\n", channel->offset,
                      channel->scale);
}

/* GDAL takes such a matrix in a GeoJP2 box to count from the corners, which is half a pixel off. */
static bool write_misread_position(FILE *out, const description *picture) {
    double t[6];
    return position_is_centred_matrix(picture, t) &&
           fprintf(out, "<GeoTransform>%.17g, %.17g, %.17g, %.17g, %.17g, %.17g</GeoTransform>\n",
                   t[0], t[1], t[2], t[3], t[4], t[5]) > 0;
}

/* OpenJPEG reads up to 31 bits, and passes over the marker that makes them floats. */
static bool is_beyond_openjpeg(const description *picture) {
    for (uint32_t c = 0; c < picture->channel_count; c++)
        if (picture->channels[c].is_float || picture->channels[c].bits > 31)
            return true;
    return false;
}

bool auxiliary_of(description *picture, blob *xml, remarks *notes) {
    attachment **items = sort_items(picture, notes);
    xml_document document;
    if (!items || !xml_start(&document, notes))
        return false;
    (void)fputs("<PAMDataset>\n", document.out);
    bool says_something = write_misread_position(document.out, picture) || *items;
    for (uint32_t c = 0; c < picture->channel_count; c++) {
        (void)fprintf(document.out, "<PAMRasterBand band=\"%u\">\n", c + 1);
        const off_t start = ftello(document.out);
        write_band(document.out, &picture->channels[c]);
        says_something |= ftello(document.out) > start;
        items = write_items(document.out, items, c);
        (void)fputs("</PAMRasterBand>\n", document.out);
    }
    (void)write_items(document.out, items, WHOLE_PICTURE);
    (void)fputs("</PAMDataset>\n", document.out);
    if (is_beyond_openjpeg(picture))
        note_warning(notes, "GDAL's OpenJPEG driver cannot read floats or integers of 32 bits");
    else if (count_role(picture, ROLE_NODATA_MASK))
        note_warning(notes,
                     "GDAL will see its missing pixels as a band of their own, not as NoData");
    return xml_finish(&document, says_something, &picture->memory, xml, notes);
}

/* ---- The file ------------------------------------------------------------------------------- */

static char *path_beside(const char *image_path) {
    char *path;
    return asprintf(&path, "%s.aux.xml", image_path) < 0 ? NULL : path;
}

bool auxiliary_exists(const char *image_path) {
    char *path = path_beside(image_path);
    const bool exists = path && access(path, F_OK) == 0;
    free(path);
    return exists;
}

bool auxiliary_keep_with(output_file *image, const char *image_path, uint32_t flags,
                         const blob *xml, remarks *notes) {
    if (!xml->size)
        return output_close(image, true);
    if (output_is_in_place(image_path)) {
        note_warning(notes, "a pipe has no .aux.xml file, so GDAL will not see NoData, nor the "
                            "names and scales of bands");
        return output_close(image, true);
    }
    char *path = path_beside(image_path);
    output_file *beside = path ? output_open(path, flags & ~(uint32_t)OUTPUT_GZIP, notes) : NULL;
    const bool may_be_kept = (path || refuse_memory(notes)) && beside &&
                             output_write(beside, xml->data, xml->size) && output_finish(image) &&
                             output_may_be_kept(image);
    free(path);
    return output_close(image, output_close(beside, may_be_kept));
}
