#include "conformance/crosscheck/validator.h"

#include <string.h>

#include "conformance/support/process.h"

void validator_add(validator *files, const char *name, blob stream) {
    if (!files->count++)
        files->folder = scratch_folder_create();
    blob_write(phrase_of("%s/%s.jp2", files->folder.chars, name).chars, stream);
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
        blob report = blob_read(output.chars);
        const uint32_t valid = count_valid_files((char *)report.data);
        outcomes = (tally){.counts = {[PASSED] = valid, [FAILED] = files->count - valid}};
        blob_free(&report);
    } else {
        printf("Skipped: jpylyzer is not installed\n");
    }
    scratch_folder_remove(files->folder.chars);
    return outcomes;
}
