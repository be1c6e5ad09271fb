/* From the text of each option to its place in the settings. */
#include "cli/messages/text.h"
#include "cli/options/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_COMMENT_BYTES = 65531, MAX_PRECINCT_SIDE = 32768 }; /* T.800 A.9.2, table A.21 */

/* Each `take` moves past what it takes. */
static bool take_character(const char **text, char wanted) {
    const bool is_there = tolower((unsigned char)**text) == wanted;
    *text += is_there;
    return is_there;
}

static bool take_whole(const char **text, uint64_t low, uint64_t high, uint32_t *number) {
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    const uint64_t value = strtoull(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return value >= low && value <= high;
}

static bool take_index(const char **text, double *value) {
    uint32_t index = 0;
    const bool worked = take_whole(text, 0, UINT32_MAX, &index);
    *value = index;
    return worked;
}

static bool take_real(const char **text, double *value) {
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    *value = strtod(*text, &end);
    *text = end;
    return *value > 0 && isfinite(*value);
}

/* As in the GNU tools, K and KiB are 1024, and KB is 1000. */
static bool take_amount(const char **text, double *amount) {
    static const char prefixes[] = "kmgt";
    if (!take_real(text, amount))
        return false;
    for (int power = 1; prefixes[power - 1]; power++) {
        if (take_character(text, prefixes[power - 1])) {
            const bool is_binary = take_character(text, 'i');
            *amount *= pow(take_character(text, 'b') && !is_binary ? 1000 : 1024, power);
            break;
        }
    }
    *amount = floor(*amount);
    return *amount >= 1 && *amount < 0x1p63;
}

/* "WxH", or one number for a square. */
static bool take_size(const char **text, uint32_t high, uint32_t *width, uint32_t *height) {
    if (!take_whole(text, 1, high, width))
        return false;
    *height = *width;
    return !take_character(text, 'x') || take_whole(text, 1, high, height);
}

static bool take_binary_size(const char **text, uint32_t high, uint32_t *width, uint32_t *height) {
    return take_size(text, high, width, height) && !(*width & (*width - 1)) &&
           !(*height & (*height - 1));
}

static bool read_list(const char *text, bool take(const char **, double *), number_list *list) {
    free(list->values);
    *list = (number_list){.values = calloc(strlen(text) / 2 + 1, sizeof *list->values)};
    do {
        if (!list->values || !take(&text, &list->values[list->count++]))
            return false;
    } while (take_character(&text, ','));
    return !*text;
}

/* The place of a word among those that `words` lists, or -1. */
static int find_word(const char *words, const char *word, size_t length) {
    for (int index = 0; *words; index++) {
        const size_t size = strcspn(words, "|,");
        if (size == length && !strncasecmp(words, word, length))
            return index;
        words += size + (words[size] != '\0');
    }
    return -1;
}

static bool is_none(const char *text) { return !strcasecmp(text, "none"); }

static void *field_of(settings *asked, const option_row *row) { return (char *)asked + row->field; }

bool set_switch(settings *asked, const option_row *row, const char *text) {
    (void)text;
    *(bool *)field_of(asked, row) = true;
    return true;
}

bool set_constant(settings *asked, const option_row *row, const char *text) {
    (void)text;
    *(uint32_t *)field_of(asked, row) = (uint32_t)row->low;
    return true;
}

bool set_bits(settings *asked, const option_row *row, const char *text) {
    (void)text;
    *(uint32_t *)field_of(asked, row) |= (uint32_t)row->low;
    return true;
}

bool clear_bits(settings *asked, const option_row *row, const char *text) {
    (void)text;
    *(uint32_t *)field_of(asked, row) &= ~(uint32_t)row->low;
    return true;
}

bool set_text(settings *asked, const option_row *row, const char *text) {
    *(const char **)field_of(asked, row) = text;
    return *text;
}

bool set_number(settings *asked, const option_row *row, const char *text) {
    return take_whole(&text, row->low, row->high, field_of(asked, row)) && !*text;
}

bool set_limit(settings *asked, const option_row *row, const char *text) {
    double amount = 0;
    if (!is_none(text) && !(take_amount(&text, &amount) && !*text))
        return false;
    *(uint64_t *)field_of(asked, row) = amount ? (uint64_t)amount : UINT64_MAX;
    return true;
}

bool set_word(settings *asked, const option_row *row, const char *text) {
    const int index = find_word(row->value, text, strlen(text));
    *(uint32_t *)field_of(asked, row) = (uint32_t)row->low + (uint32_t)index;
    return index >= 0;
}

bool set_word_bits(settings *asked, const option_row *row, const char *text) {
    uint32_t *bits = field_of(asked, row);
    *bits = 0;
    if (is_none(text))
        return true;
    do {
        const size_t length = strcspn(text, ",");
        const int index = find_word(row->value, text, length);
        if (index < 0)
            return false;
        *bits |= 1U << index;
        text += length;
    } while (take_character(&text, ','));
    return true;
}

bool set_devices(settings *asked, const option_row *row, const char *text) {
    (void)row;
    return read_list(text, take_index, &asked->devices) && asked->devices.count <= MAX_DEVICES;
}

bool set_targets(settings *asked, const option_row *row, const char *text) {
    const number_list *list = &asked->targets;
    asked->target = (target_kind)row->low;
    const bool is_ratio = asked->target == TARGET_RATIO;
    if (!read_list(text, asked->target == TARGET_BYTES ? take_amount : take_real, &asked->targets))
        return false;
    for (uint32_t i = 1; i < list->count; i++)
        if (is_ratio ? list->values[i] >= list->values[i - 1]
                     : list->values[i] <= list->values[i - 1])
            return false;
    return list->count <= UINT16_MAX && (!is_ratio || list->values[list->count - 1] >= 1);
}

bool set_max_error(settings *asked, const option_row *row, const char *text) {
    asked->states_max_error = true;
    return set_number(asked, row, text);
}

/* A number, or a fraction such as 24000/1001. */
bool set_frame_rate(settings *asked, const option_row *row, const char *text) {
    (void)row;
    double divisor = 1;
    const bool worked = take_real(&text, &asked->frame_rate) &&
                        (!take_character(&text, '/') || take_real(&text, &divisor)) && !*text;
    asked->frame_rate /= divisor;
    return worked && asked->frame_rate >= 1;
}

bool set_levels(settings *asked, const option_row *row, const char *text) {
    uint32_t levels = 0;
    const bool worked = take_whole(&text, row->low, row->high, &levels) && !*text;
    asked->coding.resolutions = levels + 1;
    return worked;
}

bool set_layers(settings *asked, const option_row *row, const char *text) {
    const bool worked = take_whole(&text, row->low, row->high, &asked->layers) && !*text;
    asked->coding.layers = asked->layers;
    return worked;
}

bool set_block_size(settings *asked, const option_row *row, const char *text) {
    (void)row;
    uint32_t *width = &asked->coding.block_width, *height = &asked->coding.block_height;
    return take_binary_size(&text, 1024, width, height) && !*text && *width >= 4 && *height >= 4 &&
           *width * *height <= 4096;
}

bool set_tile(settings *asked, const option_row *row, const char *text) {
    (void)row;
    gpuj2k_coding *coding = &asked->coding;
    coding->tile_width = coding->tile_height = 0;
    return is_none(text) ||
           (take_size(&text, UINT32_MAX, &coding->tile_width, &coding->tile_height) && !*text);
}

bool set_precincts(settings *asked, const option_row *row, const char *text) {
    (void)row;
    gpuj2k_coding *coding = &asked->coding;
    coding->precinct_count = 0;
    if (is_none(text))
        return true;
    do {
        const uint32_t i = coding->precinct_count++;
        if (i == GPUJ2K_MAX_RESOLUTIONS ||
            !take_binary_size(&text, MAX_PRECINCT_SIDE, &coding->precinct_widths[i],
                              &coding->precinct_heights[i]))
            return false;
    } while (take_character(&text, ','));
    return !*text;
}

static bool take_progression(const char **text, gpuj2k_progression *change) {
    enum { MOST_COMPONENTS = 16384 };
    const struct {
        uint32_t *field, low, high;
    } numbers[] = {{&change->first_resolution, 0, GPUJ2K_MAX_RESOLUTIONS - 1},
                   {&change->first_component, 0, MOST_COMPONENTS - 1},
                   {&change->end_layer, 1, UINT16_MAX},
                   {&change->end_resolution, 1, GPUJ2K_MAX_RESOLUTIONS},
                   {&change->end_component, 1, MOST_COMPONENTS}};
    *change = GPUJ2K_INIT(gpuj2k_progression);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!take_whole(text, numbers[i].low, numbers[i].high, numbers[i].field) ||
            !take_character(text, ','))
            return false;
    const size_t length = strcspn(*text, "/");
    const int order =
        find_word(find_option("order", strlen("order"), COMMAND_ENCODE)->value, *text, length);
    change->order = (uint32_t)order;
    *text += length;
    return order >= 0 && change->first_resolution < change->end_resolution &&
           change->first_component < change->end_component;
}

bool set_progressions(settings *asked, const option_row *row, const char *text) {
    (void)row;
    uint32_t *count = &asked->coding.progression_count;
    free(asked->progressions);
    asked->coding.progressions = asked->progressions =
        calloc(strlen(text) / 2 + 1, sizeof *asked->progressions);
    *count = 0;
    do {
        if (!asked->progressions || !take_progression(&text, &asked->progressions[(*count)++]))
            return false;
    } while (take_character(&text, '/'));
    return true;
}

bool set_raised_component(settings *asked, const option_row *row, const char *text) {
    enum { MOST_PLANES = 30 };
    (void)row;
    return take_whole(&text, 0, UINT32_MAX, &asked->coding.raised_component) &&
           take_character(&text, ',') &&
           take_whole(&text, 1, MOST_PLANES, &asked->coding.raised_planes) && !*text;
}

bool set_comment(settings *asked, const option_row *row, const char *text) {
    (void)row;
    free(asked->comment);
    /* The standard has only Latin-1, so any other text is stored as it was typed. */
    char *latin = (char *)convert_text(LATIN_1, UTF_8, text, strlen(text)).data;
    asked->coding.comment = asked->comment = latin ? latin : strdup(text);
    return asked->comment && strlen(asked->comment) <= MAX_COMMENT_BYTES;
}

bool set_raw_layout(settings *asked, const option_row *row, const char *text) {
    (void)row;
    asked->raw_layout = text;
    return raw_layout_bytes(text) > 0;
}

bool add_xml_path(settings *asked, const option_row *row, const char *text) {
    (void)row;
    const char **longer =
        (const char **)reallocarray((void *)asked->xml_paths, asked->xml_count + 1, sizeof *longer);
    if (!longer)
        return false;
    asked->xml_paths = longer;
    longer[asked->xml_count++] = text;
    return *text && !path_is_standard(text);
}

bool set_region(settings *asked, const option_row *row, const char *text) {
    (void)row;
    return excerpt_read_region(&asked->part, text);
}

bool set_resize(settings *asked, const option_row *row, const char *text) {
    (void)row;
    return excerpt_read_size(&asked->part, text);
}

bool set_components(settings *asked, const option_row *row, const char *text) {
    (void)row;
    number_list list = {0};
    free(asked->components);
    asked->components =
        read_list(text, take_index, &list) ? calloc(list.count, sizeof *asked->components) : NULL;
    for (uint32_t i = 0; asked->components && i < list.count; i++)
        asked->components[i] = (uint32_t)list.values[i];
    asked->view.components = asked->components;
    asked->view.component_count = list.count;
    free(list.values);
    return asked->components != NULL;
}

bool set_colour_space(settings *asked, const option_row *row, const char *text) {
    static const gpuj2k_colour_space spaces[] = {GPUJ2K_COLOUR_SRGB, GPUJ2K_COLOUR_SYCC,
                                                 GPUJ2K_COLOUR_REC709, GPUJ2K_COLOUR_GREY};
    const int index = find_word(row->value, text, strlen(text));
    asked->meaning.known.colour_space = index < 0 ? GPUJ2K_COLOUR_UNKNOWN : spaces[index];
    return index >= 0;
}

bool set_nodata(settings *asked, const option_row *row, const char *text) {
    asked->meaning.known.ignores_nodata = is_none(text);
    return find_word(row->value, text, strlen(text)) >= 0;
}
