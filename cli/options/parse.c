/* The command line, word by word. */
#include "cli/messages/text.h"
#include "cli/options/table.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_ROW_CODE = 256, NAME_CODE = 1 };

const option_row *find_option(const char *name, size_t length, uint32_t commands) {
    for (const option_row *row = option_table; row->name; row++)
        if (row->commands & commands && strlen(row->name) == length &&
            !strncmp(row->name, name, length))
            return row;
    return NULL;
}

static uint32_t find_command(const char *word) {
    for (uint32_t i = 0; command_table[i].name; i++)
        if (!strcmp(command_table[i].name, word))
            return 1U << i;
    return 0;
}

static const char *command_name(uint32_t commands) {
    return command_table[__builtin_ctz(commands)].name;
}

/* A preset's ratios give way to any other target, and all but their last to a number of layers. */
static void override_targets(settings *asked, const option_row *row) {
    number_list *targets = &asked->targets;
    if (row->set == set_targets || row->set == set_max_error ||
        row->field == offsetof(settings, coding.quality)) {
        drop_targets(asked);
    } else if (row->set == set_layers && targets->count > 1 && asked->target != TARGET_PSNR) {
        targets->values[0] = targets->values[targets->count - 1];
        targets->count = 1;
    }
}

bool refuse_two_targets(void) {
    return complain("give only one of --ratio, --bytes, --psnr, --max-error and --quality");
}

bool apply_option(settings *asked, const option_row *row, const char *text) {
    asked->option_count++;
    asked->was_applied[row - option_table] = true;
    asked->stated |= row->states;
    asked->states_coding |= (row->commands & IN_PRESET_FILE) != 0;
    asked->unwanted_flags |= row->set == clear_bits ? (uint32_t)row->low : 0;
    if (row->set == set_preset)
        return set_preset(asked, row, text);
    if (asked->has_preset_targets)
        override_targets(asked, row);
    if (row->set == set_targets && asked->target && asked->target != row->low)
        return refuse_two_targets();
    if (row->set == set_constant && asked->command == COMMAND_TRANSCODE && asked->coder &&
        asked->coder != row->low)
        return complain("give only one of --ht and --classic");
    if (row->field == offsetof(settings, meaning.known.sign) && asked->meaning.known.sign &&
        asked->meaning.known.sign != row->low)
        return complain("give only one of --signed and --unsigned");
    if (row->letter == 'i' && asked->input)
        return complain("give only one -i; several inputs need no flag");
    if (row->set(asked, row, text))
        return true;
    if (row->high)
        return complain("--%s takes a number from %ju to %ju, not \"%s\"", row->name,
                        (uintmax_t)row->low, (uintmax_t)row->high, text);
    return complain("--%s takes %s, not \"%.200s\"", row->name,
                    row->expects ? row->expects : row->value, text);
}

static bool refuse_option(const settings *asked, const char *word) {
    const char *name = word + strspn(word, "-");
    const size_t length = strcspn(name, "=");
    const option_row *own = find_option(name, length, asked->command);
    const option_row *other = find_option(name, length, UINT32_MAX);
    if (own && word[1] != '-')
        return complain("%s needs two dashes: --%s", word, own->name);
    if (own)
        return complain("--%s takes no value", own->name);
    if (other && asked->command)
        return complain("--%s is an option of %s, not of %s", other->name,
                        command_name(other->commands), command_name(asked->command));
    return complain("unknown option %s", word);
}

/* With no command yet, those options that every command takes. */
static bool is_offered(const option_row *row, uint32_t command) {
    return row->commands & (command ? command : COMMAND_DEVICES);
}

static const option_row *row_of_code(int code, uint32_t command) {
    for (const option_row *row = option_table; row->name; row++)
        if (code == FIRST_ROW_CODE + (row - option_table) ||
            (code == row->letter && is_offered(row, command)))
            return row;
    return NULL;
}

static void list_for_getopt(uint32_t command, struct option list[MAX_OPTIONS]) {
    size_t count = 0;
    for (const option_row *row = option_table; row->name && count < MAX_OPTIONS - 1; row++)
        if (is_offered(row, command))
            list[count++] = (struct option){row->name, row->value ? required_argument : no_argument,
                                            NULL, FIRST_ROW_CODE + (int)(row - option_table)};
    list[count] = (struct option){0};
}

static bool take_words(int count, char **words, int command_place, settings *asked) {
    struct option list[MAX_OPTIONS];
    list_for_getopt(asked->command, list);
    while (optind < count) {
        const int place = optind;
        const char *word = words[place];
        const char *hint = hint_for(word, words[place + 1], asked->command);
        if (hint)
            return complain("%s is another tool's spelling; here, %s", word, hint);
        if (word[0] == '-' && word[1] != '-' && strlen(word) > 2 &&
            find_option(word + 1, strlen(word + 1), UINT32_MAX))
            return refuse_option(asked, word);
        /* NOLINTNEXTLINE(concurrency-mt-unsafe): there are no threads yet */
        const int code = getopt_long(count, words, "-:i:o:vqh", list, NULL);
        const option_row *row = row_of_code(code, asked->command);
        if (code == -1)
            break;
        if (code == ':')
            return complain("%s needs a value", word);
        if (code == NAME_CODE && place != command_place)
            asked->names[asked->name_count++] = word;
        else if (code != NAME_CODE &&
                 !(row ? apply_option(asked, row, optarg) : refuse_option(asked, word)))
            return false;
    }
    while (optind < count) /* those after "--" */
        asked->names[asked->name_count++] = words[optind++];
    return true;
}

static bool take_environment(settings *asked) {
    const option_row *row = find_option("backend", strlen("backend"), UINT32_MAX);
    const char *backend = getenv("GPUJ2K_BACKEND");
    return !backend || !*backend || row->set(asked, row, backend) ||
           complain("GPUJ2K_BACKEND must be %s, not \"%s\"", row->value, backend);
}

static bool take_command_line(int count, char **words, settings *asked) {
    int place = 1;
    while (place < count && !(asked->command = find_command(words[place])))
        place++;
    if (count > 1 && !strcmp(words[1], "help"))
        return asked->help = true;
    if (count > 1 && place > 1 && words[1][0] != '-')
        return complain("unknown command \"%s\"", words[1]);
    if (!take_environment(asked) || !take_words(count, words, place, asked))
        return false;
    if (asked->help || asked->version)
        return true;
    return asked->command
               ? settle(asked)
               : complain("name a command: encode, decode, transcode, check, info, compare, "
                          "devices or exec");
}

char **program_to_exec(int count, char **words) {
    if (count < 3 || find_command(words[1]) != COMMAND_EXEC)
        return NULL;
    if (!strcmp(words[2], "--"))
        return count > 3 ? words + 3 : NULL;
    return words[2][0] == '-' ? NULL : words + 2;
}

bool settings_parse(int count, char **words, settings *asked) {
    *asked = (settings){.names = calloc((size_t)count + 2, sizeof *asked->names),
                        .config = GPUJ2K_INIT(gpuj2k_config),
                        .coding = GPUJ2K_INIT(gpuj2k_coding),
                        .view = GPUJ2K_INIT(gpuj2k_view)};
    if (!asked->names)
        return complain("out of memory");
    if (take_command_line(count, words, asked))
        return true;
    (void)fprintf(stderr, "Try 'gpuj2k %s%s--help'.\n",
                  asked->command ? command_name(asked->command) : "", asked->command ? " " : "");
    return false;
}

void settings_free(settings *asked) {
    free((void *)asked->names);
    free(asked->devices.values);
    free(asked->targets.values);
    free(asked->comment);
    free(asked->progressions);
    free(asked->components);
    free((void *)asked->xml_paths);
}
