#include "conformance/crosscheck/validator.h"

#include <string.h>

#include "conformance/support/process.h"

static bool counts_tiles_rightly(uint32_t origin, uint32_t length, uint32_t tile_origin,
                                 uint32_t tile_length) {
    return !tile_length ||
           divide_up(length, tile_length) == divide_up(origin + length - tile_origin, tile_length);
}

/* jpylyzer 2.1 knows no HT, and counts tiles from the image's origin where T.800 equation B-5 has
 * the first tile's. */
bool validator_can_judge(const test_case *plan) {
    const gpuj2k_coding *coding = &plan->coding;
    return !(coding->flags & GPUJ2K_HT) &&
           counts_tiles_rightly(coding->x_origin, plan->image.width, coding->tile_x_origin,
                                coding->tile_width) &&
           counts_tiles_rightly(coding->y_origin, plan->image.height, coding->tile_y_origin,
                                coding->tile_height);
}

void validator_add(validator *files, const char *name, byte_array stream) {
    if (!files->count++)
        files->folder = scratch_folder_create();
    bytes_write(phrase_of("%s/%s.jp2", files->folder.chars, name).chars, stream);
}

static uint32_t count_valid_files(char *report) {
    uint32_t valid = 0;
    const char *name = "";
    for (char *line = strsep(&report, "\n"); line; line = strsep(&report, "\n")) {
        line += strspn(line, " \t");
        if (strstr(line, "<fileName>"))
            name = line;
        else if (strstr(line, "<isValid") && strstr(line, ">True<"))
            valid++;
        else if (strstr(line, ">False<"))
            printf("FAIL jpylyzer %s: %s\n", name, line);
    }
    return valid;
}

tally validator_finish(validator *files) {
    if (!files->count)
        return (tally){0};
    tally outcomes = {.counts[SKIPPED] = files->count};
    if (program_exists("jpylyzer")) {
        const phrase output = phrase_of("%s/report.xml", files->folder.chars);
        const phrase pattern = phrase_of("%s/*.jp2", files->folder.chars);
        const char *const command[] = {"jpylyzer", pattern.chars, NULL};
        run_program(command, output.chars);
        byte_array report = bytes_read(output.chars);
        const uint32_t valid = count_valid_files((char *)report.data);
        outcomes = (tally){.counts = {[PASSED] = valid, [FAILED] = files->count - valid}};
        bytes_free(&report);
    } else {
        printf("Skipped: jpylyzer is not installed\n");
    }
    scratch_folder_remove(files->folder.chars);
    return outcomes;
}
