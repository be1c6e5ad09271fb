#include "cli/tasks/plan.h"
#include "cli/tasks/input_set.h"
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

static int by_output(const void *left, const void *right) {
    const planned_file *a = left, *b = right;
    return strcmp(a->output, b->output);
}

static bool check_outputs_differ(const file_plan *plan) {
    planned_file *sorted = calloc(plan->count + 1, sizeof *sorted);
    if (!sorted)
        return complain("out of memory");
    for (size_t i = 0; i < plan->count; i++)
        sorted[i] = plan->files[i];
    qsort(sorted, plan->count, sizeof *sorted, by_output);
    bool worked = true;
    for (size_t i = 1; worked && i < plan->count; i++)
        if (!by_output(&sorted[i - 1], &sorted[i]))
            worked = complain("%s and %s would both become %s; nothing was done",
                              sorted[i - 1].input, sorted[i].input, sorted[i].output);
    free(sorted);
    return worked;
}

static bool check_output(input_set *inputs, const char *output) {
    const char *input = input_set_find(inputs, output);
    return !input || complain("the output %s is the same file as the input %s; nothing was done",
                              output, input);
}

static bool check_pgx_component(const file_plan *plan, input_set *inputs, uint32_t component) {
    bool worked = true;
    for (size_t i = 0; worked && i < plan->count; i++) {
        char *path = pgx_component_path(plan->files[i].output, component);
        worked = path ? check_output(inputs, path) : complain("out of memory");
        free(path);
    }
    return worked;
}

/* An input that lies among the outputs, and is named as one of their components would be. */
static bool check_neighbour(const file_plan *plan, input_set *inputs, const char *folder,
                            const char *name) {
    const char *mark = strrchr(name, '_');
    if (!mark || strcasecmp(path_extension(name), path_extension(plan->files[0].output)) != 0)
        return true;
    char *path = join_path(folder, name, strlen(name), "");
    if (!path)
        return complain("out of memory");
    const bool is_input = input_set_find(inputs, path) != NULL;
    free(path);
    return !is_input || check_pgx_component(plan, inputs, (uint32_t)strtoul(mark + 1, NULL, 10));
}

static bool check_pgx_folder(const file_plan *plan, input_set *inputs, const char *folder) {
    enum { USUAL_COMPONENTS = 16 };
    bool worked = true;
    DIR *listing = opendir(folder);
    if (!listing) { /* it may be writable all the same */
        const bool exists = errno != ENOENT;
        for (uint32_t c = 0; exists && worked && c < USUAL_COMPONENTS; c++)
            worked = check_pgx_component(plan, inputs, c);
        return worked;
    }
    for (const struct dirent *entry; worked && (entry = readdir(listing));)
        worked = check_neighbour(plan, inputs, folder, entry->d_name);
    (void)closedir(listing);
    return worked;
}

/* How many files each set will have is not known yet, so their folder says which numbers matter. */
static bool check_pgx_outputs(const file_plan *plan, input_set *inputs) {
    if (!plan->count || path_is_standard(plan->files[0].output))
        return true;
    const char *output = plan->files[0].output, *slash = strrchr(output, '/');
    char *folder = slash ? strndup(output, (size_t)(slash + 1 - output)) : strdup(".");
    const bool worked = folder ? check_pgx_folder(plan, inputs, folder) : complain("out of memory");
    free(folder);
    return worked;
}

static bool check_inputs_survive(const settings *asked, const file_plan *plan) {
    input_set inputs = {0};
    bool worked = !asked->files_from || input_set_add(&inputs, asked->files_from);
    for (size_t i = 0; worked && i < plan->count; i++)
        worked = input_set_add(&inputs, plan->files[i].input);
    for (size_t i = 0; worked && i < plan->count; i++)
        worked = check_output(&inputs, plan->files[i].output);
    if (worked && asked->output_form.format == FORMAT_PGX)
        worked = check_pgx_outputs(plan, &inputs);
    input_set_free(&inputs);
    return worked;
}

static bool check_names(const settings *asked, const file_plan *plan) {
    for (size_t i = 0; asked->out_dir && i < plan->count; i++)
        if (path_is_standard(plan->files[i].input))
            return complain("standard input has no name for --out-dir to use");
    return check_outputs_differ(plan) && check_inputs_survive(asked, plan);
}

static bool is_finished(const char *output) {
    return !path_is_standard(output) &&
           (identify_file(output, STDOUT_FILENO).size > 0 || pgx_set_size(output) > 0);
}

static void measure_work(const settings *asked, file_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        planned_file *file = &plan->files[i];
        file->size = identify_file(file->input, STDIN_FILENO).size;
        file->size += !file->size;
        file->is_skipped = asked->skip_existing && is_finished(file->output);
        plan->total_size += file->is_skipped ? 0 : file->size;
    }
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
    measure_work(asked, plan);
    return !asked->out_dir || make_folders(asked->out_dir) ? EXIT_SUCCESS : EXIT_FAILURE;
}

void plan_free(file_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->files[i].input);
        free(plan->files[i].output);
    }
    free(plan->files);
}
