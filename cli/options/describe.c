/* The options of a preset file with their values as JSON, for info and so for the Python package.
 */
#include "cli/messages/text.h"
#include "cli/options/table.h"

#include <string.h>

static cJSON *word_of(const option_row *row, uint32_t index) {
    const char *word = row->value;
    for (; index; index--)
        word += strcspn(word, "|,") + 1;
    return json_text(word, strcspn(word, "|,"));
}

static cJSON *words_of(const option_row *row, uint32_t bits) {
    cJSON *list = cJSON_CreateArray();
    for (uint32_t index = 0; bits >> index; index++)
        if (bits >> index & 1)
            json_add(list, NULL, word_of(row, index));
    return list;
}

static cJSON *pair_of(uint32_t first, uint32_t second) {
    return cJSON_CreateDoubleArray((double[]){first, second}, 2);
}

static cJSON *precincts_of(const gpuj2k_coding *coding) {
    cJSON *list = coding->precinct_count ? cJSON_CreateArray() : cJSON_CreateString("none");
    for (uint32_t i = 0; i < coding->precinct_count; i++)
        json_add(list, NULL, pair_of(coding->precinct_widths[i], coding->precinct_heights[i]));
    return list;
}

static cJSON *progressions_of(const gpuj2k_coding *coding) {
    cJSON *list = cJSON_CreateArray();
    for (uint32_t i = 0; i < coding->progression_count; i++) {
        const gpuj2k_progression *each = &coding->progressions[i];
        const double bounds[] = {each->first_resolution, each->first_component, each->end_layer,
                                 each->end_resolution, each->end_component};
        cJSON *item = cJSON_CreateDoubleArray(bounds, COUNT_OF(bounds));
        json_add(item, NULL,
                 word_of(find_option("order", strlen("order"), COMMAND_ENCODE), each->order));
        json_add(list, NULL, item);
    }
    return list;
}

static cJSON *value_of_own_setter(const settings *asked, const option_row *row) {
    const gpuj2k_coding *coding = &asked->coding;
    if (row->set == set_targets)
        return asked->target == row->low
                   ? cJSON_CreateDoubleArray(asked->targets.values, (int)asked->targets.count)
                   : NULL;
    if (row->set == set_levels)
        return cJSON_CreateNumber(coding->resolutions - 1);
    if (row->set == set_layers)
        return asked->targets.count > 1 ? NULL : cJSON_CreateNumber(coding->layers);
    if (row->set == set_frame_rate)
        return cJSON_CreateNumber(asked->frame_rate);
    if (row->set == set_block_size)
        return pair_of(coding->block_width, coding->block_height);
    if (row->set == set_tile)
        return coding->tile_width ? pair_of(coding->tile_width, coding->tile_height)
                                  : cJSON_CreateString("none");
    if (row->set == set_raised_component)
        return pair_of(coding->raised_component, coding->raised_planes);
    if (row->set == set_precincts)
        return precincts_of(coding);
    if (row->set == set_progressions)
        return progressions_of(coding);
    return row->set == set_comment ? json_text(asked->comment, strlen(asked->comment)) : NULL;
}

/* NULL if a later line has undone the option. */
static cJSON *value_of(const settings *asked, const option_row *row) {
    uint32_t field;
    memcpy(&field, (const char *)asked + row->field, sizeof field);
    if (!row->value) {
        const bool holds = row->set == set_constant ? field == row->low
                           : row->set == set_switch
                               ? true
                               : (row->set == set_bits) == ((field & row->low) != 0);
        return holds ? cJSON_CreateTrue() : NULL;
    }
    if (row->set == set_number || row->set == set_max_error)
        return field || (row->set == set_max_error && asked->states_max_error)
                   ? cJSON_CreateNumber(field)
                   : NULL;
    if (row->set == set_word)
        return row->field == offsetof(settings, coding.effort)
                   ? cJSON_CreateNumber(field)
                   : word_of(row, field - (uint32_t)row->low);
    return row->set == set_word_bits ? words_of(row, field) : value_of_own_setter(asked, row);
}

void print_preset(const settings *asked) {
    cJSON *options = cJSON_CreateObject();
    if (asked->preset.name)
        json_add_text(options, "preset", asked->preset.name);
    for (const option_row *row = option_table; row->name; row++) {
        const bool is_held =
            asked->was_applied[row - option_table] && row->commands & IN_PRESET_FILE;
        cJSON *value = is_held ? value_of(asked, row) : NULL;
        if (value)
            json_add(options, row->name, value);
    }
    (asked->json ? json_print : table_print)(options);
}
