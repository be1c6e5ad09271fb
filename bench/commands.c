#include "bench/commands.h"

#include <string.h>

#include "imageio/formats.h"

enum { MOST_WORDS = 24, MOST_RUNS = 15 };

phrase find_program(const session *run, const char *name) {
    const phrase places[] = {phrase_of("%s/%s", run->program_folder.chars, name),
                             phrase_of("%s/conda/bin/%s", PEERS_FOLDER, name),
                             phrase_of("%s", name)};
    for (size_t i = 0; i < (strcmp(name, "gpuj2k") ? LENGTH_OF(places) : 1); i++)
        if (program_exists(places[i].chars))
            return places[i];
    return (phrase){0};
}

double seconds_of_command(const char *program, const char *arguments, const char *folder) {
    phrase line = phrase_of("%s", arguments), words[MOST_WORDS];
    const char *command[MOST_WORDS + 1] = {program};
    char *rest = line.chars;
    size_t count = 1;
    for (const char *word = strsep(&rest, " "); word && count < MOST_WORDS;
         word = strsep(&rest, " ")) {
        words[count] = *word == '@' ? phrase_of("%s%s", folder, word + 1) : phrase_of("%s", word);
        if (*word)
            command[count] = words[count].chars, count++;
    }
    const phrase log = phrase_of("%s/log", folder);
    const double start = seconds_now();
    if (!run_program(command, log.chars))
        give_up("%s %s failed, in %s:\n%s", program, arguments, folder,
                (const char *)bytes_read(log.chars).data);
    return seconds_now() - start;
}

double typical_seconds_of_command(const session *run, const char *program, const char *arguments,
                                  const char *folder) {
    double times[MOST_RUNS], total = 0;
    size_t count = 0;
    do
        total += times[count++] = seconds_of_command(program, arguments, folder);
    while (count < MOST_RUNS && total + times[0] < 10 * run->seconds);
    return median_of(times, count);
}

static distance distance_if_alike(const char *path, const gpuj2k_pixels *found,
                                  const gpuj2k_pixels *expected) {
    if (found->width != expected->width || found->height != expected->height ||
        found->components != expected->components || found->sample_type != expected->sample_type)
        give_up("%s has the wrong shape", path);
    return picture_distance(expected, found->data);
}

distance file_distance(gpuj2k_codec *codec, const char *path, const gpuj2k_pixels *expected) {
    if (format_of_extension(path_extension(path)) == FORMAT_JPEG2000) {
        byte_array stream = bytes_read(path);
        const gpuj2k_pixels decoded = decode_picture(codec, stream);
        const distance error = distance_if_alike(path, &decoded, expected);
        gpuj2k_free(decoded.data);
        bytes_free(&stream);
        return error;
    }
    remarks notes = {0};
    picture loaded;
    if (!picture_load(path, NULL, &loaded, &notes))
        give_up("%s: %s", path, notes.error);
    const distance error = distance_if_alike(path, &loaded.pixels, expected);
    picture_free(&loaded);
    return error;
}
