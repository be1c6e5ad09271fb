#include "imageio/jpeg2000/embedded.h"
#include "imageio/jpeg2000/boxes.h"
#include "imageio/jpeg2000/conventions.h"
#include "imageio/metadata/xml.h"

#include <stdlib.h>
#include <strings.h>

static bool is_same_xml(const attachment *item, const void *contents) {
    const blob *xml = contents;
    return item->kind == ATTACHED_BOX && !strcmp(item->name, "xml ") &&
           item->value.size == xml->size && !memcmp(item->value.data, xml->data, xml->size);
}

bool attach_xml(description *described, const void *data, size_t size, remarks *notes) {
    const blob xml = {(uint8_t *)data, size};
    detach_if(described, is_same_xml, &xml);
    return attach(described,
                  (attachment){ATTACHED_BOX, "xml ", .channel = WHOLE_PICTURE, .value = xml},
                  notes);
}

bool embed_xml_file(description *described, const char *path, uint64_t max_bytes, remarks *notes) {
    input_file file;
    remarks why = {0};
    const bool is_fit =
        input_open(path, max_bytes, &file, &why) &&
        (!max_bytes || file.size <= max_bytes ||
         refuse(&why, "has more than the %ju bytes of --max-metadata", (uintmax_t)max_bytes)) &&
        xml_check(file.data, file.size, &why);
    const bool worked = is_fit ? attach_xml(described, file.data, file.size, notes)
                               : refuse(notes, "the XML file %s %.400s", path, why.error);
    input_close(&file);
    return worked;
}

static bool is_called(const char *own, const char *name, size_t length) {
    return own && strlen(own) == length && !strncasecmp(own, name, length);
}

/* Empty, with no data, if the box does not answer to the name. */
static blob contents_by_name(const coded_file *coded, const gpuj2k_box *box, const char *name,
                             size_t length) {
    enum { PROFILE_START = 3, RESTRICTED_ICC = 2, ANY_ICC = 3 }; /* T.800 I.5.3.3, T.801 M.11.7 */
    char type[4] = "    ";
    memcpy(type, name, length <= sizeof type ? length : 0);
    const blob whole = box_contents(coded, box);
    if (!whole.data || box_is(box, type))
        return whole;
    if (is_called(box_purpose(box), name, length))
        return (blob){whole.data + UUID_BYTES, whole.size - UUID_BYTES};
    const bool is_profile = box_is(box, "colr") && whole.size > PROFILE_START &&
                            (whole.data[0] == RESTRICTED_ICC || whole.data[0] == ANY_ICC);
    return is_profile && is_called("ICC", name, length)
               ? (blob){whole.data + PROFILE_START, whole.size - PROFILE_START}
               : (blob){0};
}

bool find_embedded(const coded_file *coded, const char *name, blob *contents, remarks *notes) {
    gpuj2k_metadata stored = GPUJ2K_INIT(gpuj2k_metadata);
    (void)gpuj2k_get_metadata(coded->image, &stored);
    const char *colon = strrchr(name, ':');
    const bool is_numbered = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    const size_t length = is_numbered ? (size_t)(colon - name) : strlen(name);
    const uint64_t wanted = is_numbered ? strtoull(colon + 1, NULL, 10) : 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < stored.box_count; i++) {
        const blob found = contents_by_name(coded, &stored.boxes[i], name, length);
        if (found.data && count++ == wanted)
            *contents = found;
    }
    if (!count)
        return refuse(notes, "it has no whole box \"%.*s\"", (int)length, name);
    return (wanted < count && (is_numbered || count == 1)) ||
           refuse(notes, "it has %u of those boxes; choose from %.*s:0 to %.*s:%u", count,
                  (int)length, name, (int)length, name, count - 1);
}
