#include "imageio/metadata/sidecars.h"
#include "imageio/files/files.h"
#include "imageio/metadata/auxiliary.h"
#include "imageio/metadata/position.h"
#include "imageio/metadata/xml.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* The path of a file that exists, with the ending in small or capital letters, or NULL. */
static char *find_beside(const char *path, size_t kept_length, const char *ending) {
    char *name;
    if (asprintf(&name, "%.*s%s", (int)kept_length, path, ending) < 0)
        return NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (char *at = name + kept_length; *at; at++)
            *at = (char)(pass ? toupper : tolower)((unsigned char)*at);
        if (access(name, F_OK) == 0)
            return name;
    }
    free(name);
    return NULL;
}

char *sidecar_mask_path(const char *image_path) {
    return find_beside(image_path, strlen(image_path), ".msk");
}

static char *find_world_file(const char *path) {
    const char *extension = path_extension(path);
    const size_t length = strlen(extension), stem = (size_t)(extension - path);
    if (length < 2 || length > 4)
        return NULL;
    char endings[3][8] = {{extension[0], extension[length - 1], 'w'}, "", "wld"}, *found = NULL;
    (void)snprintf(endings[1], sizeof endings[1], "%sw", extension);
    for (size_t i = 0; !found && i < COUNT_OF(endings); i++)
        found = find_beside(path, stem, endings[i]);
    return found;
}

/* MapInfo's, and the rational polynomials of satellite vendors. */
static const char *const other_positions[] = {".tab", ".rpb", "_rpc.txt"};

static bool ends_with_any(const char *path, const char *const *endings, size_t count) {
    const size_t length = strlen(path);
    for (size_t i = 0; i < count; i++)
        if (length > strlen(endings[i]) &&
            !strcasecmp(path + length - strlen(endings[i]), endings[i]))
            return true;
    return false;
}

bool is_sidecar(const char *path) {
    static const char *const endings[] = {".aux.xml", ".msk",  ".wld", ".tfw",  ".tifw", ".tiffw",
                                          ".pgw",     ".pngw", ".j2w", ".jp2w", ".jhw",  ".jphw",
                                          ".jkw",     ".j2kw", ".jgw", ".jpgw", ".jpegw"};
    return ends_with_any(path, endings, COUNT_OF(endings));
}

bool folder_is_free_of_sidecars(const char *image_path, size_t most_entries) {
    static const char *const any_world_file[] = {"w"};
    char *name = path_folder(image_path);
    if (!name)
        return false;
    DIR *folder = opendir(name);
    free(name);
    if (!folder)
        return false;
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(folder);
    } while (entry && most_entries-- && !is_sidecar(entry->d_name) &&
             !ends_with_any(entry->d_name, other_positions, COUNT_OF(other_positions)) &&
             !ends_with_any(entry->d_name, any_world_file, COUNT_OF(any_world_file)));
    const bool is_free = !entry && !errno;
    (void)closedir(folder);
    return is_free;
}

/* ---- World files: six numbers, which place the centre of the first pixel -------------------- */

static bool read_world_file(description *picture, const input_file *file, const char *name,
                            remarks *notes) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char *text = pool_copy(&picture->memory, file->data, file->size, notes);
    if (!text)
        return false;
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    double n[6];
    for (size_t i = 0; i < COUNT_OF(n); i++) {
        text += strspn(text, " \t\r\n");
        char *line = strsep(&text, "\r\n"), *comma = strchr(line, ','), *end;
        if (comma) /* a line has one number, so this can only be a decimal comma */
            *comma = '.';
        n[i] = strtod(line, &end);
        if (end == line || !is_all_padding((uint8_t *)end, strlen(end)) || (!text && i < 5))
            return refuse(notes, "its world file %s is not six lines with a number each", name);
    }
    const double transform[] = {n[4] - (n[0] + n[2]) / 2, n[0], n[2],
                                n[5] - (n[1] + n[3]) / 2, n[1], n[3]};
    return position_set(picture, &(stated_position){.transform = transform}, notes);
}

/* ---- .aux.xml, which GDAL calls PAM --------------------------------------------------------- */

static bool note_unknown(description *picture, const xml_element *element, remarks *notes) {
    return attach_unread(picture,
                         xml_is(element, "ColorTable") ? ATTACHED_UNREAD_NEEDED : ATTACHED_UNREAD,
                         notes, "the %s of its .aux.xml file", element->name);
}

/* An item that the image has too is stated twice, and GDAL takes the later. */
static bool read_items(description *picture, const xml_element *list, uint32_t channel,
                       remarks *notes) {
    const char *domain = xml_attribute(list, "domain");
    if (domain && (!strcmp(domain, "IMAGE_STRUCTURE") || !strcmp(domain, "DERIVED_SUBDATASETS")))
        return true;
    if (xml_attribute(list, "format"))
        return note_unknown(picture, list, notes);
    bool worked = true;
    for (const xml_element *item = list->child; worked && item; item = item->next) {
        const char *key = xml_attribute(item, "key");
        const blob value = {(uint8_t *)item->text, strlen(item->text)};
        if (key && strcmp(key, "AREA_OR_POINT") != 0) /* which the position has taken in */
            worked = attach(picture, (attachment){ATTACHED_TEXT, key, domain, NULL, channel, value},
                            notes);
    }
    return worked;
}

static bool read_band_child(description *picture, const xml_element *child, uint32_t c,
                            remarks *notes) {
    channel_description *channel = &picture->channels[c];
    const char **word = xml_is(child, "Description")   ? &channel->name
                        : xml_is(child, "UnitType")    ? &channel->unit
                        : xml_is(child, "ColorInterp") ? &channel->interpretation
                                                       : NULL;
    if (word) {
        const char *text = pool_copy(&picture->memory, child->text, strlen(child->text), notes);
        *word = text && *text ? text : NULL;
        return text != NULL;
    }
    if (xml_is(child, "Metadata"))
        return read_items(picture, child, c, notes);
    if (xml_is(child, "Histograms")) /* they follow from the samples */
        return true;
    double *number = xml_is(child, "NoDataValue") ? &channel->nodata
                     : xml_is(child, "Scale")     ? &channel->scale
                     : xml_is(child, "Offset")    ? &channel->offset
                                                  : NULL;
    if (!number)
        return note_unknown(picture, child, notes);
    char *end;
    *number = strtod(child->text, &end);
    channel->has_nodata |= number == &channel->nodata && !role_is_mask(channel->role);
    return (end != child->text && is_all_padding((uint8_t *)end, strlen(end))) ||
           refuse(notes, "the %s in its .aux.xml file is no number: \"%.40s\"", child->name,
                  child->text);
}

static bool read_band(description *picture, const xml_element *band, remarks *notes) {
    double number = 0;
    (void)xml_numbers(xml_attribute(band, "band"), &number, 1);
    if (number < 1 || number > picture->channel_count)
        return refuse(notes, "its .aux.xml file describes band %g, which it does not have", number);
    bool worked = true;
    for (const xml_element *child = band->child; worked && child; child = child->next)
        worked = read_band_child(picture, child, (uint32_t)number - 1, notes);
    return worked;
}

static bool read_control_points(const xml_element *list, stated_position *stated, memory_pool *pool,
                                remarks *notes) {
    static const char *const attributes[] = {"Pixel", "Line", "", "X", "Y", "Z"};
    size_t count = 0;
    for (const xml_element *point = list->child; point; point = point->next)
        count++;
    double *numbers = pool_allocate(pool, count, sizeof(double[6]), notes);
    stated->control_points = numbers;
    stated->control_point_count = count;
    for (const xml_element *point = list->child; numbers && point; point = point->next)
        for (size_t i = 0; i < COUNT_OF(attributes); i++)
            (void)xml_numbers(xml_attribute(point, attributes[i]), numbers++, 1);
    if (!stated->reference_system)
        stated->reference_system = xml_attribute(list, "Projection");
    return numbers != NULL;
}

static bool read_auxiliary_root(description *picture, const xml_element *root, memory_pool *pool,
                                remarks *notes) {
    double transform[6];
    stated_position stated = {0};
    bool worked = true;
    for (const xml_element *child = root->child; worked && child; child = child->next) {
        if (xml_is(child, "SRS"))
            stated.reference_system = child->text;
        else if (xml_is(child, "GeoTransform") && xml_numbers(child->text, transform, 6) == 6)
            stated.transform = transform;
        else if (xml_is(child, "GCPList"))
            worked = read_control_points(child, &stated, pool, notes);
        else if (xml_is(child, "Metadata"))
            worked = read_items(picture, child, WHOLE_PICTURE, notes);
        else if (xml_is(child, "PAMRasterBand"))
            worked = read_band(picture, child, notes);
        else
            worked = note_unknown(picture, child, notes);
    }
    if (stated.transform || stated.control_point_count) /* which outrank any GML */
        detach(picture, ATTACHED_POSITION_BOX);
    return worked && forget_repeated_items(picture, notes) && position_set(picture, &stated, notes);
}

static bool read_auxiliary(description *picture, const input_file *file, const char *name,
                           remarks *notes) {
    memory_pool tree = {0};
    const xml_element *root = xml_parse(file->data, file->size, &tree);
    const bool worked = xml_is(root, "PAMDataset")
                            ? read_auxiliary_root(picture, root, &tree, notes)
                            : !file->size || refuse(notes, "%s, beside it, is damaged", name);
    pool_release(&tree);
    return worked;
}

/* Frees the name, which may be NULL. */
static bool read_beside(description *picture, char *name, uint64_t max_bytes, bool *is_found,
                        bool read(description *, const input_file *, const char *, remarks *),
                        remarks *notes) {
    if (!name)
        return true;
    if (is_found)
        *is_found = true;
    input_file file;
    remarks opening = {0};
    const bool worked = (input_open(name, max_bytes, &file, &opening) ||
                         refuse(notes, "%s, beside it, %s", name, opening.error)) &&
                        (!max_bytes || file.size <= max_bytes ||
                         refuse(notes, "%s has more than the %ju bytes of --max-metadata", name,
                                (uintmax_t)max_bytes)) &&
                        read(picture, &file, name, notes);
    input_close(&file);
    free(name);
    return worked;
}

/* Frees the name, which may be NULL. */
static bool note_unread(description *picture, char *name, attachment_kind kind, const char *what,
                        bool *is_found, remarks *notes) {
    if (name && is_found)
        *is_found = true;
    const bool worked = !name || attach_unread(picture, kind, notes, "the %s in %s", what, name);
    free(name);
    return worked;
}

static bool note_other_positions(description *picture, const char *path, bool *is_found,
                                 remarks *notes) {
    const char *extension = path_extension(path);
    const size_t stem = (size_t)(extension - path) - (*extension != '\0');
    bool worked = true;
    for (size_t i = position_has_transform(picture) ? 1 : 0;
         worked && i < COUNT_OF(other_positions); i++)
        worked = note_unread(picture, find_beside(path, stem, other_positions[i]),
                             ATTACHED_UNREAD_POSITION, "georeferencing", is_found, notes);
    return worked;
}

bool sidecar_note_unread_mask(description *picture, const char *image_path, bool *is_found,
                              remarks *notes) {
    return !image_path || note_unread(picture, sidecar_mask_path(image_path),
                                      ATTACHED_UNREAD_NEEDED, "mask", is_found, notes);
}

static bool says_what_samples_mean(const char *path) {
    static const char *const tags[] = {"<GeoTransform", "<SRS",    "<GCPList",    "<NoDataValue",
                                       "<Scale",        "<Offset", "<ColorTable", "<ColorInterp"};
    input_file file;
    bool says = false;
    const bool is_open = input_open(path, 0, &file, &(remarks){0});
    for (size_t i = 0; is_open && file.size && !says && i < COUNT_OF(tags); i++)
        says = memmem(file.data, file.size, tags[i], strlen(tags[i])) != NULL;
    input_close(&file);
    return says;
}

bool sidecars_check_output(const char *image_path, bool gets_auxiliary, remarks *notes) {
    if (output_is_in_place(image_path))
        return true;
    char *auxiliary =
        gets_auxiliary ? NULL : find_beside(image_path, strlen(image_path), ".aux.xml");
    char *mask = sidecar_mask_path(image_path);
    const char *stray = auxiliary && says_what_samples_mean(auxiliary) ? auxiliary : mask;
    const bool worked =
        !stray || refuse(notes, "the older %s would be read with the new file; remove it", stray);
    free(auxiliary);
    free(mask);
    return worked;
}

bool sidecars_read(description *picture, const char *image_path, uint64_t max_bytes, bool *is_found,
                   remarks *notes) {
    if (!image_path || path_is_standard(image_path))
        return true;
    return read_beside(picture, find_beside(image_path, strlen(image_path), ".aux.xml"), max_bytes,
                       is_found, read_auxiliary, notes) &&
           (position_has_transform(picture) ||
            read_beside(picture, find_world_file(image_path), max_bytes, is_found, read_world_file,
                        notes)) &&
           note_other_positions(picture, image_path, is_found, notes);
}
