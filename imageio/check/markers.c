/* The rules of T.800 annex A on which marker segments there are, and where. What a segment says of
 * the coding has been checked by the decoder, which must understand it. */
#include "imageio/check/structure.h"

#include <stdlib.h>

enum { CAP = 0xFF50, SIZ, COD, COC, TLM = 0xFF55, PLM = 0xFF57, PLT, QCD = 0xFF5C, QCC, RGN, POC };
enum { PPM = 0xFF60, PPT, CRG = 0xFF63, COM, SOT = 0xFF90, SOD = 0xFF93, EOC = 0xFFD9 };
enum { FIRST_BARE_MARKER = 0xFF30, LAST_BARE_MARKER = 0xFF3F }; /* which have no segment */
enum { MARKER_BYTES = 2, SOT_BYTES = 12, MOST_TILE_PARTS = 255 };

typedef enum { MAIN_HEADER = 1, FIRST_TILE_PART = 2, LATER_TILE_PART = 4 } header_kind;

typedef struct {
    uint16_t marker;
    const char *name;
    uint32_t places; /* header_kind bits */
    enum { ANY_NUMBER, ONCE, ONCE_A_COMPONENT } count;
} marker_rule;

enum {
    ANY_TILE_PART = FIRST_TILE_PART | LATER_TILE_PART,
    FOR_CODING = MAIN_HEADER | FIRST_TILE_PART
};

static const marker_rule rules[] = {/* table A.2 */
                                    {SIZ, "SIZ", MAIN_HEADER, ONCE},
                                    {CAP, "CAP", MAIN_HEADER, ONCE},
                                    {COD, "COD", FOR_CODING, ONCE},
                                    {COC, "COC", FOR_CODING, ONCE_A_COMPONENT},
                                    {QCD, "QCD", FOR_CODING, ONCE},
                                    {QCC, "QCC", FOR_CODING, ONCE_A_COMPONENT},
                                    {RGN, "RGN", FOR_CODING, ONCE_A_COMPONENT},
                                    {POC, "POC", MAIN_HEADER | ANY_TILE_PART, ONCE},
                                    {TLM, "TLM", MAIN_HEADER, ANY_NUMBER},
                                    {PLM, "PLM", MAIN_HEADER, ANY_NUMBER},
                                    {PPM, "PPM", MAIN_HEADER, ANY_NUMBER},
                                    {CRG, "CRG", MAIN_HEADER, ONCE},
                                    {PLT, "PLT", ANY_TILE_PART, ANY_NUMBER},
                                    {PPT, "PPT", ANY_TILE_PART, ANY_NUMBER}};

typedef struct {
    blob bytes;
    uint32_t components;
    verdict *found;
    uint32_t header; /* counts them, from 1 */
    /* The last header that had each marker, for each component. */
    uint32_t *seen_in;
} marker_walk;

static void check_place(const marker_walk *walk, const marker_rule *rule, blob contents,
                        header_kind place) {
    if (!(rule->places & place))
        note_violation(walk->found, "a %s marker segment is in a header that cannot have one",
                       rule->name);
    walk->found->has_coding_in_tiles |= place != MAIN_HEADER && rule->places == FOR_CODING;
    walk->found->has_packets_changed_in_tiles |=
        place != MAIN_HEADER && (rule->marker == POC || rule->marker == PPT);
    const uint32_t component =
        rule->count == ONCE_A_COMPONENT ? field_at(contents, 0, walk->components > 256 ? 2 : 1) : 0;
    if (rule->count == ANY_NUMBER || component >= walk->components)
        return;
    uint32_t *seen_in = &walk->seen_in[(size_t)(rule - rules) * walk->components + component];
    if (*seen_in == walk->header)
        note_violation(walk->found, "a header repeats its %s marker segment", rule->name);
    *seen_in = walk->header;
}

/* Table A.10, with its amendments for broadcast and IMF, and the bits of T.801 and T.814. */
static bool is_known_profile(uint32_t capabilities) {
    enum { PART_2 = 0x8000, HT = 0x4000, LAST_CINEMA = 7, FIRST_FAMILY = 1, LAST_FAMILY = 9 };
    const uint32_t profile = capabilities & ~(uint32_t)HT;
    return profile & PART_2 || profile <= LAST_CINEMA ||
           (profile >> 8 >= FIRST_FAMILY && profile >> 8 <= LAST_FAMILY);
}

static void check_comment(blob contents, verdict *found) {
    enum { LATIN = 1, TEXT_START = 2 };
    const uint32_t registration = field_at(contents, 0, TEXT_START);
    if (contents.size <= TEXT_START || registration > LATIN)
        note_violation(found, "a comment is empty, or neither text nor binary");
    for (size_t i = TEXT_START; registration == LATIN && i < contents.size; i++)
        if (contents.data[i] < ' ' && (!contents.data[i] || !strchr("\t\n\r", contents.data[i])))
            note_violation(found, "a comment that is text has a control character");
}

static void check_segment(const marker_walk *walk, uint32_t marker, blob contents,
                          header_kind place) {
    for (const marker_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (rule->marker == marker)
            check_place(walk, rule, contents, place);
    if (marker == SIZ && !is_known_profile(field_at(contents, 0, 2)))
        note_violation(walk->found, "its Rsiz of 0x%04X names no profile",
                       field_at(contents, 0, 2));
    if (marker == CRG && contents.size != 4 * (size_t)walk->components)
        note_violation(walk->found, "its CRG marker segment does not fit its components");
    if (marker == COM)
        check_comment(contents, walk->found);
}

/* Gives the offset of the marker that ends the header, or 0 if there is none. */
static size_t check_header(marker_walk *walk, size_t at, header_kind place) {
    walk->header++;
    for (uint32_t marker;
         (marker = field_at(walk->bytes, at, 2)) != (place == MAIN_HEADER ? SOT : SOD);) {
        at += MARKER_BYTES;
        if (marker >= FIRST_BARE_MARKER && marker <= LAST_BARE_MARKER)
            continue;
        const size_t length = field_at(walk->bytes, at, 2);
        if (marker < FIRST_BARE_MARKER || length < 2 || length > walk->bytes.size - at) {
            note_violation(walk->found, "a header is cut, or has bytes that are no marker segment");
            return 0;
        }
        check_segment(walk, marker, (blob){walk->bytes.data + at + 2, length - 2}, place);
        at += length;
    }
    return at;
}

static void check_tile_parts(marker_walk *walk, size_t at) {
    const blob bytes = walk->bytes;
    for (size_t count = 0; field_at(bytes, at, 2) == SOT; count++) {
        const size_t stated = field_at(bytes, at + 6, 4), index = field_at(bytes, at + 10, 1);
        const size_t length = stated ? stated : bytes.size - MARKER_BYTES - at;
        const size_t data =
            check_header(walk, at + SOT_BYTES, index ? LATER_TILE_PART : FIRST_TILE_PART);
        if (!data)
            return;
        if (field_at(bytes, at + 2, 2) != SOT_BYTES - MARKER_BYTES || index == MOST_TILE_PARTS ||
            data + MARKER_BYTES > at + length) {
            note_violation(walk->found, "an SOT marker segment has an impossible length or number");
            return;
        }
        walk->found->component_bytes[count % CINEMA_COMPONENTS] += length;
        at += length;
    }
    if (field_at(bytes, at, 2) != EOC)
        note_violation(walk->found, "its last tile-part is not followed by the end marker (EOC)");
    else if (at + MARKER_BYTES < bytes.size)
        note_violation(walk->found, "there are bytes after the end marker (EOC)");
}

void check_markers(const coded_file *coded, blob codestream, verdict *found) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    (void)gpuj2k_get_info(coded->image, &info);
    marker_walk walk = {codestream, info.components, found,
                        .seen_in = calloc(COUNT_OF(rules) * info.components, sizeof *walk.seen_in)};
    found->codestream_bytes = codestream.size;
    if (!walk.seen_in) {
        note_error(&found->notes, "out of memory");
        return;
    }
    const size_t first_part = check_header(&walk, MARKER_BYTES, MAIN_HEADER);
    if (first_part)
        check_tile_parts(&walk, first_part);
    free(walk.seen_in);
}
