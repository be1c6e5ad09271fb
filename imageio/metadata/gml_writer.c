/* A position as GMLJP2 1.0 states it (OGC 05-047r3), which is the version that most programs read:
 * a coverage on a rectified grid, in a labelled association within a labelled association. */
#include "imageio/metadata/position.h"
#include "imageio/metadata/xml.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#define GML "http://www.opengis.net/gml"
#define SYSTEM "srsName=\"urn:ogc:def:crs:EPSG::%u\""

enum { BOX_HEADER_BYTES = 8 };

/* `axes` has the transform's two rows, in the order that EPSG gives the system's axes. */
static void write_envelope(FILE *out, const description *picture, const double *const axes[2],
                           uint32_t code) {
    double lowest[2], highest[2];
    for (size_t i = 0; i < 2; i++) {
        const double across = axes[i][1] * picture->width, down = axes[i][2] * picture->height;
        lowest[i] = axes[i][0] + fmin(across, 0) + fmin(down, 0);
        highest[i] = axes[i][0] + fmax(across, 0) + fmax(down, 0);
    }
    (void)fprintf(out,
                  "<gml:boundedBy><gml:Envelope " SYSTEM ">\n"
                  "<gml:lowerCorner>%.17g %.17g</gml:lowerCorner>\n"
                  "<gml:upperCorner>%.17g %.17g</gml:upperCorner>\n"
                  "</gml:Envelope></gml:boundedBy>\n",
                  code, lowest[0], lowest[1], highest[0], highest[1]);
}

static double centre_of_first_pixel(const double axis[3]) {
    return axis[0] + (axis[1] + axis[2]) / 2;
}

static void write_grid(FILE *out, const description *picture, const double *const axes[2],
                       uint32_t code) {
    (void)fprintf(out,
                  "<gml:rectifiedGridDomain><gml:RectifiedGrid dimension=\"2\">\n"
                  "<gml:limits><gml:GridEnvelope><gml:low>0 0</gml:low><gml:high>%u %u</gml:high>"
                  "</gml:GridEnvelope></gml:limits>\n"
                  "<gml:axisName>x</gml:axisName><gml:axisName>y</gml:axisName>\n"
                  "<gml:origin><gml:Point gml:id=\"origin\" " SYSTEM ">"
                  "<gml:pos>%.17g %.17g</gml:pos></gml:Point></gml:origin>\n",
                  picture->width - 1, picture->height - 1, code, centre_of_first_pixel(axes[0]),
                  centre_of_first_pixel(axes[1]));
    for (size_t step = 1; step <= 2; step++)
        (void)fprintf(out, "<gml:offsetVector " SYSTEM ">%.17g %.17g</gml:offsetVector>\n", code,
                      axes[0][step], axes[1][step]);
    (void)fputs("</gml:RectifiedGrid></gml:rectifiedGridDomain>\n", out);
}

static void write_document(FILE *out, const description *picture, const double transform[6],
                           uint32_t code) {
    const size_t first = epsg_is_north_first(code) ? 3 : 0;
    const double *const axes[] = {transform + first, transform + 3 - first};
    (void)fputs("<gml:FeatureCollection xmlns:gml=\"" GML "\"\n"
                " xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\"\n"
                " xsi:schemaLocation=\"" GML " http://schemas.opengis.net/gml/3.1.1/profiles/"
                "gmlJP2Profile/1.0.0/gmlJP2Profile.xsd\">\n",
                out);
    write_envelope(out, picture, axes, code);
    (void)fputs("<gml:featureMember><gml:FeatureCollection><gml:featureMember>\n"
                "<gml:RectifiedGridCoverage dimension=\"2\" gml:id=\"coverage\">\n",
                out);
    write_grid(out, picture, axes, code);
    (void)fputs("<gml:rangeSet><gml:File><gml:rangeParameters/>\n"
                "<gml:fileName>gmljp2://codestream/0</gml:fileName>\n"
                "<gml:fileStructure>Record Interleaved</gml:fileStructure>\n"
                "</gml:File></gml:rangeSet>\n"
                "</gml:RectifiedGridCoverage>\n"
                "</gml:featureMember></gml:FeatureCollection></gml:featureMember>\n"
                "</gml:FeatureCollection>\n",
                out);
}

static uint8_t *put_box_header(uint8_t *to, const char type[4], size_t size) {
    const uint32_t length = htobe32((uint32_t)(BOX_HEADER_BYTES + size));
    return mempcpy(mempcpy(to, &length, sizeof length), type, 4);
}

static uint8_t *put_box(uint8_t *to, const char type[4], const void *contents, size_t size) {
    return mempcpy(put_box_header(to, type, size), contents, size);
}

static bool attach_document(description *picture, const blob *text, remarks *notes) {
    static const char outer[] = "gml.data", inner[] = "gml.root-instance";
    const size_t inner_size = BOX_HEADER_BYTES + strlen(inner) + BOX_HEADER_BYTES + text->size;
    const size_t size = BOX_HEADER_BYTES + strlen(outer) + BOX_HEADER_BYTES + inner_size;
    uint8_t *contents = pool_allocate(&picture->memory, size, 1, notes);
    if (!contents)
        return false;
    uint8_t *to =
        put_box_header(put_box(contents, "lbl ", outer, strlen(outer)), "asoc", inner_size);
    (void)put_box(put_box(to, "lbl ", inner, strlen(inner)), "xml ", text->data, text->size);
    return attach(picture,
                  (attachment){ATTACHED_POSITION_BOX, "asoc", .channel = WHOLE_PICTURE,
                               .value = {contents, size}},
                  notes);
}

bool position_attach_gml(description *picture, remarks *notes) {
    for (size_t i = 0; i < picture->attachment_count; i++)
        if (picture->attachments[i].kind == ATTACHED_POSITION_BOX)
            return true;
    double transform[6];
    const uint32_t code = position_as_grid(picture, transform);
    if (!code)
        return true;
    xml_document document;
    blob text;
    if (!xml_start(&document, notes))
        return false;
    write_document(document.out, picture, transform, code);
    return xml_finish(&document, true, &picture->memory, &text, notes) &&
           attach_document(picture, &text, notes);
}
