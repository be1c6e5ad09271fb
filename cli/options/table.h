/* The commands and their options, as tables that the parser and the help both read. */
#ifndef CLI_OPTIONS_TABLE_H
#define CLI_OPTIONS_TABLE_H

#include "cli/options/settings.h"

typedef struct option_row option_row;
/* Returns false if the text is no value for the option. */
typedef bool option_setter(settings *asked, const option_row *row, const char *text);

struct option_row {
    const char *name;
    const char *value; /* how the help writes the value; NULL if there is none */
    uint32_t commands; /* command_bit */
    const char *help;
    option_setter *set;
    size_t field; /* the offset in the settings that a general setter writes to */
    uint64_t low, high;
    const char *expects; /* what a refusal asks for, if the value's name does not say enough */
    const char *heading; /* starts a section of the help */
    char letter;
    uint32_t states; /* a stated_option */
};

typedef struct {
    const char *name, *usage, *purpose;
} command_row;

/* Each table ends with a row that has no name. Commands are in the order of their bits. */
extern const option_row option_table[];
extern const command_row command_table[];

option_setter set_switch, set_constant, set_bits, clear_bits, set_text, set_number, set_limit,
    set_word, set_word_bits;
option_setter set_devices, set_targets, set_levels, set_layers, set_block_size, set_tile,
    set_precincts, set_comment, set_raw_layout, set_preset, set_region, set_resize, set_components,
    set_colour_space, set_nodata, set_progressions, set_raised_component, add_xml_path,
    set_frame_rate, set_max_error;

/* Says what is wrong if it returns false. So does set_preset. */
bool apply_option(settings *asked, const option_row *row, const char *text);
bool refuse_two_targets(void);
void drop_targets(settings *asked);
/* The option of that name among those of the commands, or NULL. */
const option_row *find_option(const char *name, size_t length, uint32_t commands);
/* What to write in place of a flag of OpenJPEG's or OpenJPH's tools, or NULL if it is none. */
const char *hint_for(const char *word, const char *next_word, uint32_t command);
/* Checks the options against one another, and settles what follows from the output's name. */
bool settle(settings *asked);

#endif
