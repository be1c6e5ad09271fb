/* What the command line asks for. */
#ifndef CLI_OPTIONS_SETTINGS_H
#define CLI_OPTIONS_SETTINGS_H

#include "gpuj2k/cinema.h"
#include "imageio/check/check.h"
#include "imageio/jpeg2000/excerpt.h"
#include "imageio/jpeg2000/organisation.h"
#include "imageio/jpeg2000/plans.h"

#include <stdio.h>

enum { EXIT_USAGE = 2, MAX_DEVICES = 64, MAX_OPTIONS = 128 };

typedef enum { /* bits, so that an option can name the commands that take it */
               COMMAND_ENCODE = 1 << 0,
               COMMAND_DECODE = 1 << 1,
               COMMAND_TRANSCODE = 1 << 2,
               COMMAND_CHECK = 1 << 3,
               COMMAND_INFO = 1 << 4,
               COMMAND_COMPARE = 1 << 5,
               COMMAND_DEVICES = 1 << 6,
               COMMAND_EXEC = 1 << 7,
               IN_PRESET_FILE = 1 << 8 /* which is no command, but takes options like one */
} command_bit;

typedef enum { CODER_UNSTATED, CODER_CLASSIC, CODER_HT } coder_choice;
typedef enum { TARGET_NONE, TARGET_RATIO, TARGET_BYTES, TARGET_PSNR } target_kind;

typedef struct {
    double *values;
    uint32_t count;
} number_list;

typedef struct {
    uint32_t command; /* command_bit */
    const char **names;
    size_t name_count;
    const char *input, *output, *out_dir, *extension, *files_from, *mirror_from, *map, *box;
    bool is_batch; /* its inputs may be many, and folders */
    bool joins;    /* they all go into the one output, as pages or frames */
    bool skip_existing, recursive, lists_only, verbose, quiet, json, help, version;

    gpuj2k_config config;
    number_list devices;
    uint64_t memory_limit; /* --max-memory, or its default */
    uint32_t machine_threads;

    write_options output_form;
    meaning_options meaning;

    gpuj2k_coding coding; /* all that does not depend on the image */
    uint32_t coder;       /* coder_choice */
    target_kind target;
    number_list targets;     /* a layer each */
    uint32_t layers;         /* as stated by the user, not by a preset */
    gpuj2k_preset preset;    /* with no name if there is none */
    bool has_preset;         /* that, or a file */
    bool has_preset_targets; /* which any other target replaces */
    bool states_max_error;   /* which may be 0 */
    double frame_rate;
    uint32_t main_level, sub_level;  /* of an IMF profile, as stated; or 0 */
    uint32_t needs;                  /* gpuj2k_preset_needs */
    uint32_t stated, unwanted_flags; /* for check, as in file_profile */
    uint32_t option_count;           /* that have been applied */
    bool was_applied[MAX_OPTIONS];   /* for each row of the table */
    bool states_coding;              /* by any option that check compares */
    const char *raw_layout;
    char *comment;
    gpuj2k_progression *progressions;
    bool verify, wants_colour_transform;

    const char **xml_paths; /* in which {} stands for the output's name */
    size_t xml_count;

    gpuj2k_view view; /* all but the region and the size */
    excerpt part;
    uint32_t *components;
} settings;

bool asks_for_loss(const settings *asked);
static inline bool asks_for_imf(const settings *asked) {
    return GPUJ2K_IS_IMF(asked->coding.profile);
}
static inline bool asks_for_cinema(const settings *asked) {
    return asked->coding.profile && !asks_for_imf(asked);
}
static inline bool asks_to_reorganise(const settings *asked) {
    return asked->stated || (asked->coding.flags | asked->unwanted_flags) & MARKER_FLAGS;
}
/* The words that follow exec, which are another program's, or NULL if the line is not of that form.
 */
char **program_to_exec(int count, char **words);
/* Says what is wrong and returns false if the usage is. Free the settings in either case. */
bool settings_parse(int count, char **words, settings *asked);
void settings_free(settings *asked);
/* The limits and the raw layout, for reading the picture at the path, which may be NULL. */
read_options reading_options(const settings *asked, const char *path);
void print_help(uint32_t command);
/* The options that the preset holds, as a table or as JSON. */
void print_preset(const settings *asked);

#endif
