#include "cli/tasks/plan.h"
#include "cli/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const settings *asked;
    file_plan *plan;
} planner;

static char *join_path(const char *folder, const char *name, size_t length, const char *extension) {
    char *path;
    return asprintf(&path, "%s%s%.*s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                    (int)length, name, *extension ? "." : "", extension) < 0
               ? NULL
               : path;
}

static char *output_for(const settings *asked, const char *input) {
    if (!asked->out_dir)
        return strdup(asked->output);
    const char *slash = strrchr(input, '/'), *name = slash ? slash + 1 : input;
    const char *extension = path_extension(name);
    const size_t stem = extension > name + 1 && extension[-1] == '.'
                            ? (size_t)(extension - 1 - name)
                            : strlen(name);
    return join_path(asked->out_dir, name, stem, asked->extension);
}

static bool add_file(const planner *self, const char *input) {
    file_plan *plan = self->plan;
    if (plan->count == plan->capacity) {
        planned_file *larger = reallocarray(plan->files, 2 * plan->count + 1, sizeof *larger);
        if (!larger)
            return complain("out of memory");
        plan->files = larger;
        plan->capacity = 2 * plan->count + 1;
    }
    planned_file *file = &plan->files[plan->count++];
    *file = (planned_file){.input = strdup(input), .output = output_for(self->asked, input)};
    return (file->input && file->output) || complain("out of memory");
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_input_for(const settings *asked, const char *path) {
    const char *extension = path_extension(path);
    const bool is_jpx = !strcasecmp(extension, "jpx") || !strcasecmp(extension, "jpf");
    const file_format format = is_jpx ? FORMAT_JPEG2000 : format_of_extension(extension);
    return !is_folder(path) && (asked->command == COMMAND_ENCODE ? format != FORMAT_UNKNOWN
                                                                 : format == FORMAT_JPEG2000);
}

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

static bool add_folder(const planner *self, const char *folder) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return complain("%s: cannot be listed: %m", folder);
    bool worked = true;
    for (int i = 0; i < count; i++) {
        char *path = join_path(folder, entries[i]->d_name, strlen(entries[i]->d_name), "");
        if (!path)
            worked = complain("out of memory");
        else if (is_input_for(self->asked, path))
            worked = worked && add_file(self, path);
        else if (!self->asked->quiet)
            say("%s: warning: passed over, as it is not named like an input", path);
        free(path);
        free(entries[i]);
    }
    free((void *)entries);
    return worked;
}

static bool add_name(void *context, const char *name) {
    const planner *self = context;
    return self->asked->out_dir && is_folder(name) ? add_folder(self, name) : add_file(self, name);
}

/* What the checks below sort: a file's names, and which file on which disk its input is. */
typedef struct {
    const planned_file *file;
    dev_t device;
    ino_t inode;
} file_identity;

static int by_output(const void *left, const void *right) {
    const file_identity *a = left, *b = right;
    return strcmp(a->file->output, b->file->output);
}

static int by_inode(const void *left, const void *right) {
    const file_identity *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return a->inode < b->inode ? -1 : a->inode > b->inode;
}

/* An inode of 0 means that it is no regular file. */
static file_identity identify(const char *path, int standard_stream, uint64_t *size) {
    struct stat status;
    const bool exists =
        (path_is_standard(path) ? fstat(standard_stream, &status) : stat(path, &status)) == 0;
    if (!exists || !S_ISREG(status.st_mode))
        return (file_identity){0};
    *size = (uint64_t)status.st_size;
    return (file_identity){.device = status.st_dev, .inode = status.st_ino};
}

bool is_same_file(const char *output, const char *input) {
    uint64_t size;
    const file_identity written = identify(output, STDOUT_FILENO, &size);
    const file_identity read = identify(input, STDIN_FILENO, &size);
    return written.inode && !by_inode(&written, &read);
}

static bool check_outputs_differ(file_identity *inputs, size_t count) {
    qsort(inputs, count, sizeof *inputs, by_output);
    for (size_t i = 1; i < count; i++)
        if (!by_output(&inputs[i - 1], &inputs[i]))
            return complain("%s and %s would both become %s; nothing was done",
                            inputs[i - 1].file->input, inputs[i].file->input,
                            inputs[i].file->output);
    return true;
}

static bool check_outputs(const settings *asked, file_plan *plan, file_identity *inputs) {
    qsort(inputs, plan->count, sizeof *inputs, by_inode);
    for (planned_file *file = plan->files; file < plan->files + plan->count; file++) {
        uint64_t size = 0;
        const file_identity output = identify(file->output, STDOUT_FILENO, &size);
        const file_identity *same =
            output.inode ? bsearch(&output, inputs, plan->count, sizeof *inputs, by_inode) : NULL;
        if (same)
            return complain("the output %s is the same file as the input %s; nothing was done",
                            file->output, same->file->input);
        file->is_skipped = asked->skip_existing && !path_is_standard(file->output) &&
                           (size > 0 || pgx_set_size(file->output) > 0);
        plan->total_size += file->is_skipped ? 0 : file->size;
    }
    return true;
}

static bool check_names(const settings *asked, file_plan *plan) {
    file_identity *inputs = calloc(plan->count + 1, sizeof *inputs);
    if (!inputs)
        return complain("out of memory");
    bool worked = true;
    for (size_t i = 0; i < plan->count; i++) {
        planned_file *file = &plan->files[i];
        inputs[i] = identify(file->input, STDIN_FILENO, &file->size);
        inputs[i].file = file;
        file->size += !file->size;
        if (asked->out_dir && path_is_standard(file->input))
            worked = complain("standard input has no name for --out-dir to use");
    }
    worked =
        worked && check_outputs_differ(inputs, plan->count) && check_outputs(asked, plan, inputs);
    free(inputs);
    return worked;
}

static bool make_folders(const char *folder) {
    char *path = strdup(folder);
    for (char *slash = path; slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(path, 0777); /* a failure that matters shows below */
        *slash = '/';
    }
    free(path);
    return mkdir(folder, 0777) == 0 || (errno == EEXIST && is_folder(folder)) ||
           complain("cannot create the folder %s: %m", folder);
}

int plan_make(const settings *asked, file_plan *plan) {
    planner self = {asked, plan};
    *plan = (file_plan){0};
    for (size_t i = 0; i < asked->name_count; i++)
        if (!add_name(&self, asked->names[i]))
            return EXIT_FAILURE;
    if (asked->files_from && !read_file_list(asked->files_from, add_name, &self))
        return EXIT_FAILURE;
    if (!plan->count && !asked->quiet)
        say("warning: there are no inputs");
    if (!check_names(asked, plan))
        return EXIT_USAGE;
    return !asked->out_dir || make_folders(asked->out_dir) ? EXIT_SUCCESS : EXIT_FAILURE;
}

void plan_free(file_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->files[i].input);
        free(plan->files[i].output);
    }
    free(plan->files);
}
