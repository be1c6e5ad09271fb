/* The position that GMLJP2 gives (OGC 05-047r3 and 08-085r8): a grid's origin and two vectors. */
#include "imageio/metadata/position.h"
#include "imageio/metadata/xml.h"

#include <string.h>
#include <strings.h>

static const char *system_of_grid(const xml_element *root, const xml_element *grid) {
    const xml_element *const holders[] = {xml_descendant(grid, "Point"),
                                          xml_descendant(root, "Envelope"), grid};
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        if (xml_attribute(holders[i], "srsName"))
            return xml_attribute(holders[i], "srsName");
    return NULL;
}

/* A URN or URL means the axes in EPSG's order, unless the grid's own axis names say otherwise.
 * The short "EPSG:4326" has always meant longitude first. */
static bool is_north_first(const xml_element *grid, const char *system) {
    const xml_element *axis = xml_descendant(grid, "axisName");
    if (!system || !strncasecmp(system, "EPSG:", 5) ||
        (axis && (!strncasecmp(axis->text, "East", 4) || !strncasecmp(axis->text, "Lon", 3))))
        return false;
    return epsg_is_north_first(epsg_code_of(system));
}

static bool read_grid(const xml_element *grid, double origin[2], double vectors[2][2]) {
    const xml_element *point = xml_descendant(xml_descendant(grid, "origin"), "Point");
    size_t count = 0;
    for (const xml_element *child = grid->child; child && count < 2; child = child->next)
        count += xml_is(child, "offsetVector") && xml_numbers(child->text, vectors[count], 2) == 2;
    for (const xml_element *child = point ? point->child : NULL; child; child = child->next)
        if (xml_is(child, "pos") || xml_is(child, "coordinates"))
            return count == 2 && xml_numbers(child->text, origin, 2) == 2;
    return false;
}

static bool read_root(description *picture, const xml_element *root, bool *is_found,
                      remarks *notes) {
    const xml_element *grid = xml_descendant(root, "RectifiedGrid");
    double origin[2], vectors[2][2], transform[6];
    if (!grid || !read_grid(grid, origin, vectors))
        return true;
    const char *system = system_of_grid(root, grid);
    const uint32_t code = system ? epsg_code_of(system) : 0;
    if (code && epsg_kind(code) == SYSTEM_UNKNOWN) /* and so is the order of its axes */
        return true;
    for (size_t axis = 0; axis < 2; axis++) {
        const size_t theirs = is_north_first(grid, system) ? 1 - axis : axis;
        /* The origin is the centre of the first pixel. */
        transform[3 * axis] = origin[theirs] - (vectors[0][theirs] + vectors[1][theirs]) / 2;
        transform[3 * axis + 1] = vectors[0][theirs];
        transform[3 * axis + 2] = vectors[1][theirs];
    }
    *is_found = true;
    return position_set(picture, &(stated_position){transform, .reference_system = system}, notes);
}

bool position_read_gml(description *picture, const blob *document, bool *is_found, remarks *notes) {
    memory_pool tree = {0};
    const bool worked =
        read_root(picture, xml_parse(document->data, document->size, &tree), is_found, notes);
    pool_release(&tree);
    return worked;
}
