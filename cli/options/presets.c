/* --preset: one of the library's, or a user's own file of options. */
#include "cli/messages/text.h"
#include "cli/options/table.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PRESET_BYTES = 1 << 20 };

static bool take_ratios(settings *asked) {
    const gpuj2k_preset *preset = &asked->preset;
    if (!preset->ratio_count)
        return true;
    drop_targets(asked);
    asked->targets =
        (number_list){calloc(preset->ratio_count, sizeof(double)), preset->ratio_count};
    if (!asked->targets.values)
        return complain("out of memory");
    memcpy(asked->targets.values, preset->ratios, preset->ratio_count * sizeof(double));
    asked->target = TARGET_RATIO;
    asked->has_preset_targets = true;
    return true;
}

static bool take_named(settings *asked, const char *name) {
    gpuj2k_preset each = GPUJ2K_INIT(gpuj2k_preset);
    for (uint32_t i = 0; gpuj2k_get_preset(i, &each) == GPUJ2K_OK; i++)
        if (!strcmp(each.name, name))
            asked->preset = each;
    if (!asked->preset.name)
        return false;
    (void)gpuj2k_preset_apply(name, &asked->coding, NULL);
    if (asked->coding.flags & GPUJ2K_HT) /* a later --classic may undo it */
        asked->coder = CODER_HT;
    asked->coding.flags &= ~(uint32_t)GPUJ2K_HT;
    asked->needs |= asked->preset.needs;
    asked->stated |= STATES_ORDER | STATES_TILES | STATES_PRECINCTS | STATES_BLOCK_STYLE;
    return take_ratios(asked);
}

static char *trim(char *text, const char *leading) {
    text += strspn(text, leading);
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    return text;
}

static char *unquote(char *text) {
    const size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* "name value", as on the command line, where the dashes and an equals sign are optional. */
static bool take_line(settings *asked, char *line) {
    char *name = trim(line, " \t-");
    if (!*name || *name == '#')
        return true;
    const size_t length = strcspn(name, " \t=");
    const char *value = unquote(trim(name + length, " \t="));
    const option_row *row = find_option(name, length, IN_PRESET_FILE);
    if (!row)
        return complain("\"%.*s\" is no option that a preset can hold", (int)length, name);
    if (!row->value != !*value)
        return complain(row->value ? "--%s needs a value"
                                   : "--%s takes no value; write one option to a line",
                        row->name);
    if (row->set == set_preset)
        return (!asked->preset.name && take_named(asked, value)) ||
               complain("a preset may build on one that is built in, but not on \"%s\"", value);
    return apply_option(asked, row, value);
}

static bool take_lines(settings *asked, const char *path, char *text) {
    const uint32_t before = asked->option_count;
    for (uint32_t number = 1; *text; number++) {
        char *line = text;
        text += strcspn(text, "\r\n");
        const size_t ending = !strncmp(text, "\r\n", 2) ? 2 : *text != '\0';
        *text = '\0';
        text += ending;
        if (!take_line(asked, line))
            return complain("that is in line %u of %s", number, path);
    }
    return asked->option_count > before || asked->preset.name ||
           complain("the preset %s holds no option", path);
}

static bool take_file(settings *asked, const char *path) {
    remarks notes = {0};
    const blob text = read_text_file(path, &notes);
    const bool is_text =
        text.data && text.size <= MOST_PRESET_BYTES && !memchr(text.data, '\0', text.size);
    const bool worked = is_text ? take_lines(asked, path, (char *)text.data)
                                : complain("the preset %s: %s", path,
                                           text.data ? "it is not a short text" : notes.error);
    free(text.data);
    /* The command line may state another number of layers, or another target. */
    asked->layers = 0;
    asked->has_preset_targets = true;
    return worked;
}

bool set_preset(settings *asked, const option_row *row, const char *text) {
    if (asked->has_preset)
        return complain("give only one --preset");
    asked->has_preset = true;
    asked->stated |= STATES_LOSSLESS | STATES_NO_OTHER_CODING;
    if (strpbrk(text, "./"))
        return take_file(asked, text);
    return take_named(asked, text) ||
           complain("--preset takes %s, not \"%.200s\"", row->expects, text);
}

void drop_targets(settings *asked) {
    free(asked->targets.values);
    asked->targets = (number_list){0};
    asked->target = TARGET_NONE;
    asked->coding.quality = asked->coding.max_error = 0;
    asked->states_max_error = false;
    asked->has_preset_targets = false;
}
