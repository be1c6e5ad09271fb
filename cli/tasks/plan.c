#include "cli/tasks/plan.h"
#include "cli/messages/text.h"
#include "cli/tasks/input_set.h"
#include "imageio/metadata/sidecars.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const settings *asked;
    run_plan *plan;
    size_t passed_files, passed_folders;
} planner;

typedef struct folder_visit { /* one of the folders that lead to the present one */
    dev_t device;
    ino_t inode;
    const struct folder_visit *outer;
} folder_visit;

static char *join_path(const char *folder, const char *name, size_t length, const char *extension) {
    char *path;
    return asprintf(&path, "%s%s%.*s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                    (int)length, name, *extension ? "." : "", extension) < 0
               ? NULL
               : path;
}

/* The input's path from `mirrored` on is repeated under the output folder. */
static char *output_for(const settings *asked, const char *input, size_t mirrored) {
    if (!asked->out_dir)
        return strdup(asked->output ? asked->output : "");
    if (path_is_standard(input))
        return join_path(asked->out_dir, "frame", strlen("frame"), asked->extension);
    return join_path(asked->out_dir, input + mirrored, (size_t)path_stem_length(input) - mirrored,
                     asked->extension);
}

static bool add_file(const planner *self, const char *input, size_t mirrored) {
    run_plan *plan = self->plan;
    if (plan->count == plan->capacity) {
        planned_file *larger = reallocarray(plan->files, 2 * plan->count + 1, sizeof *larger);
        if (!larger)
            return complain("out of memory");
        plan->files = larger;
        plan->capacity = 2 * plan->count + 1;
    }
    planned_file *file = &plan->files[plan->count++];
    *file =
        (planned_file){.input = strdup(input), .output = output_for(self->asked, input, mirrored)};
    return (file->input && file->output) || complain("out of memory");
}

static bool is_input_for(const settings *asked, const char *path) {
    const char *extension = path_extension(path);
    const bool is_jpx = !strcasecmp(extension, "jpx") || !strcasecmp(extension, "jpf");
    const file_format format = is_jpx ? FORMAT_JPEG2000 : format_of_extension(extension);
    return asked->command == COMMAND_ENCODE ? format != FORMAT_UNKNOWN : format == FORMAT_JPEG2000;
}

/* Hidden files are never inputs. A hidden folder may hold some, so the user is told of it. */
static int is_worth_a_look(const struct dirent *entry) {
    return entry->d_name[0] != '.' ||
           (entry->d_type == DT_DIR && entry->d_name[strspn(entry->d_name, ".")]);
}

static bool is_same_folder(const struct stat *status, const folder_visit *visit) {
    return status->st_dev == visit->device && status->st_ino == visit->inode;
}

static void pass_over(const planner *self, size_t *count, const char *path, const char *why) {
    ++*count;
    if (!self->asked->quiet)
        say("%s: warning: passed over, as %s", path, why);
}

static bool add_folder(planner *self, const char *folder, size_t mirrored,
                       const folder_visit *visit);

static bool add_entry(planner *self, const char *path, bool is_regular, size_t mirrored,
                      const folder_visit *outer) {
    struct stat status, outputs;
    if (is_regular || stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        if (is_input_for(self->asked, path))
            return add_file(self, path, mirrored);
        if (!is_sidecar(path))
            pass_over(self, &self->passed_files, path, "it is not named like an input");
        return true;
    }
    const folder_visit visit = {status.st_dev, status.st_ino, outer};
    if (self->asked->out_dir && stat(self->asked->out_dir, &outputs) == 0 &&
        is_same_folder(&outputs, &visit))
        return true;
    if (path[path_folder_length(path)] == '.') {
        if (self->asked->recursive)
            pass_over(self, &self->passed_folders, path, "it is hidden");
        return true;
    }
    while (outer && !is_same_folder(&status, outer))
        outer = outer->outer;
    if (self->asked->recursive && !outer)
        return add_folder(self, path, mirrored, &visit);
    pass_over(self, &self->passed_folders, path,
              outer ? "it links back to a folder above it"
                    : "it is a folder; --recursive goes into it");
    return true;
}

static bool add_folder(planner *self, const char *folder, size_t mirrored,
                       const folder_visit *visit) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_worth_a_look, versionsort);
    if (count < 0)
        return complain("%s: cannot be listed: %m", folder);
    bool worked = true;
    for (int i = 0; i < count; i++) {
        char *path = join_path(folder, entries[i]->d_name, strlen(entries[i]->d_name), "");
        worked =
            worked && (path ? add_entry(self, path, entries[i]->d_type == DT_REG, mirrored, visit)
                            : complain("out of memory"));
        free(path);
        free(entries[i]);
    }
    free((void *)entries);
    return worked;
}

static size_t length_with_slash(const char *folder) {
    const size_t length = strlen(folder);
    return length + (length && folder[length - 1] != '/');
}

/* By its spelling alone, which must not lead out of the folder again. */
static bool is_below(const char *name, const char *folder) {
    const size_t length = length_with_slash(folder);
    return length && !strncmp(name, folder, strlen(folder)) && name[length - 1] == '/' &&
           !strstr(name + length - 1, "/../");
}

static bool add_name(void *context, const char *name) {
    planner *self = context;
    const char *root = self->asked->mirror_from;
    struct stat status;
    if (!self->asked->is_batch || stat(name, &status) != 0 || !S_ISDIR(status.st_mode)) {
        if (root && !is_below(name, root))
            return complain("%s is not named as a file in %s; nothing was done", name, root);
        return add_file(self, name,
                        root ? length_with_slash(root) : (size_t)path_folder_length(name));
    }
    if (root)
        return complain("%s is a folder, and --mirror-from is for files; nothing was done", name);
    return add_folder(self, name, length_with_slash(name),
                      &(folder_visit){status.st_dev, status.st_ino, NULL});
}

static bool add_listed_name(void *context, const char *name) {
    run_plan *plan = ((planner *)context)->plan;
    const size_t first = plan->count;
    if (!add_name(context, name))
        return false;
    if (first < plan->count)
        plan->files[first].is_listed = !strcmp(plan->files[first].input, name);
    return true;
}

static int by_output(const void *left, const void *right) {
    const planned_file *a = left, *b = right;
    return strcmp(a->output, b->output);
}

const planned_file *plan_find_output(const run_plan *plan, const char *output) {
    const planned_file key = {.output = (char *)output};
    return bsearch(&key, plan->by_output, plan->count, sizeof key, by_output);
}

static bool check_outputs_differ(run_plan *plan) {
    planned_file *sorted = plan->by_output = calloc(plan->count + 1, sizeof *sorted);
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
    return worked;
}

static bool check_output(input_set *inputs, const char *output) {
    const char *input = input_set_find(inputs, output);
    return !input || complain("the output %s is the same file as the input %s; nothing was done",
                              output, input);
}

/* How many files a set will have is not known yet. Those that exist from the first on are checked
 * here, and so are the usual few after a gap; any other is safe unless --overwrite is given. */
static bool check_pgx_output(input_set *inputs, const char *output) {
    enum { USUAL_COMPONENTS = 16 };
    bool worked = true, exists = true;
    for (uint32_t c = 0; worked && (exists || c < USUAL_COMPONENTS); c++) {
        char *path = pgx_component_path(output, c);
        exists = path && access(path, F_OK) == 0;
        worked = path ? !exists || check_output(inputs, path) : complain("out of memory");
        free(path);
    }
    return worked;
}

/* An input that is named as a component of an output would be, whatever its number. */
static bool check_pgx_input(const run_plan *plan, input_set *inputs, const char *input) {
    const char *mark = strrchr(input, '_');
    if (!mark || strcasecmp(path_extension(input), path_extension(plan->files[0].output)) != 0)
        return true;
    bool worked = true;
    for (size_t i = 0; worked && i < plan->count; i++) {
        char *path =
            pgx_component_path(plan->files[i].output, (uint32_t)strtoul(mark + 1, NULL, 10));
        worked = path ? check_output(inputs, path) : complain("out of memory");
        free(path);
    }
    return worked;
}

static bool check_inputs_survive(const settings *asked, const run_plan *plan) {
    const bool writes_sets =
        asked->output_form.format == FORMAT_PGX && !path_is_standard(plan->files[0].output);
    input_set inputs = {0};
    bool worked = !asked->files_from || input_set_add(&inputs, asked->files_from);
    for (size_t i = 0; worked && i < plan->count; i++)
        worked = input_set_add(&inputs, plan->files[i].input);
    for (const planned_file *file = plan->files; worked && file < plan->files + plan->count; file++)
        worked = check_output(&inputs, file->output) &&
                 (!writes_sets || (check_pgx_output(&inputs, file->output) &&
                                   check_pgx_input(plan, &inputs, file->input)));
    input_set_free(&inputs);
    return worked;
}

static bool check_names(const settings *asked, run_plan *plan) {
    plan->is_stream = asked->command == COMMAND_ENCODE && asked->out_dir && !asked->files_from &&
                      plan->count == 1 && path_is_standard(plan->files->input);
    for (size_t i = 0; asked->out_dir && !plan->is_stream && i < plan->count; i++)
        if (path_is_standard(plan->files[i].input))
            return complain(
                "standard input has no name for --out-dir to use, but as the one input of encode");
    return asked->joins || check_outputs_differ(plan);
}

static void measure_work(const settings *asked, run_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        planned_file *file = &plan->files[i];
        file->size = identify_file(file->input, STDIN_FILENO).size;
        file->size += !file->size;
        plan->total_size += file->size;
        if (!asked->skip_existing || asked->verify || plan->outputs_are_new ||
            !output_exists(file->output, &asked->output_form))
            plan->unfinished_size += file->size;
    }
}

static bool make_folders_for(char *path) {
    char *last = strrchr(path, '/');
    for (char *slash = path; (slash = strchr(slash + 1, '/')) && slash < last;) {
        *slash = '\0';
        (void)mkdir(path, 0777); /* a failure that matters shows below */
        *slash = '/';
    }
    *last = '\0';
    const bool worked = last == path || mkdir(path, 0777) == 0 ||
                        (errno == EEXIST && path_is_folder(path)) ||
                        complain("cannot create the folder %s: %m", path);
    *last = '/';
    return worked;
}

static bool is_empty_folder(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    const struct dirent *entry;
    errno = 0;
    do
        entry = readdir(folder); /* NOLINT(concurrency-mt-unsafe): the stream is this thread's */
    while (entry && (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")));
    const bool is_empty = !entry && !errno;
    (void)closedir(folder);
    return is_empty;
}

/* It comes first, since a path through a new folder and ".." may lead to the inputs. If it is
 * empty, no output has to be looked for, which would take longer than a GPU needs for a small file.
 */
static bool make_out_dir(const settings *asked, run_plan *plan) {
    char *inside = join_path(asked->out_dir, "", 0, "");
    const bool worked = inside ? make_folders_for(inside) : complain("out of memory");
    plan->outputs_are_new = worked && is_empty_folder(asked->out_dir);
    free(inside);
    return worked;
}

static bool share_folder(const char *a, const char *b) {
    const int length = path_folder_length(a);
    return length == path_folder_length(b) && !strncmp(a, b, (size_t)length);
}

static bool make_output_folders(const run_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        if (!share_folder(plan->files[i].output, i ? plan->files[i - 1].output : "") &&
            !make_folders_for(plan->files[i].output))
            return false;
    return true;
}

/* Looking for each file's sidecars by name would slow a batch of small files by a tenth. A listing
 * is given up before it can cost more than the look-ups that it is to spare. */
static void rule_out_sidecars(run_plan *plan) {
    enum { ENTRIES_FOR_EACH_FILE = 16 };
    const planned_file *const end = plan->files + plan->count;
    for (planned_file *first = plan->files, *next = first; first < end; first = next) {
        while (next < end && share_folder(next->input, first->input) &&
               share_folder(next->output, first->output))
            next++;
        const size_t most = (size_t)(next - first) * ENTRIES_FOR_EACH_FILE;
        const bool is_batch = next - first > 1;
        const bool inputs_are_alone = is_batch && folder_is_free_of_sidecars(first->input, most);
        const bool outputs_are_alone = is_batch && folder_is_free_of_sidecars(first->output, most);
        for (planned_file *file = first; file < next; file++) {
            file->input_is_alone = inputs_are_alone;
            file->output_is_alone = outputs_are_alone;
        }
    }
}

int plan_make(const settings *asked, run_plan *plan) {
    planner self = {asked, .plan = plan};
    *plan = (run_plan){0};
    for (size_t i = 0; i < asked->name_count; i++)
        if (!add_name(&self, asked->names[i]))
            return EXIT_FAILURE;
    if (asked->files_from && !read_file_list(asked->files_from, add_listed_name, &self))
        return EXIT_FAILURE;
    if (!plan->count) {
        say("there is nothing to do: no input was found; %zu other files and %zu folders were "
            "passed over%s",
            self.passed_files, self.passed_folders,
            self.passed_folders && !asked->recursive ? ", which --recursive goes into" : "");
        return EXIT_FAILURE;
    }
    if (asked->command == COMMAND_CHECK) {
        measure_work(asked, plan);
        return EXIT_SUCCESS;
    }
    if (!plan_check_sequences(asked, plan))
        return EXIT_FAILURE;
    if (!check_names(asked, plan))
        return EXIT_USAGE;
    if (asked->lists_only)
        return check_inputs_survive(asked, plan) ? EXIT_SUCCESS : EXIT_USAGE;
    if (asked->out_dir && !make_out_dir(asked, plan))
        return EXIT_FAILURE;
    if (!plan->outputs_are_new && !check_inputs_survive(asked, plan))
        return EXIT_USAGE;
    measure_work(asked, plan);
    enum { EXPECTED_FRAMES = 240 }; /* a stream does not say, and ten seconds are a short one */
    plan->unfinished_size =
        plan->is_stream ? EXPECTED_FRAMES * plan->total_size : plan->unfinished_size;
    if (asked->out_dir && !make_output_folders(plan))
        return EXIT_FAILURE;
    rule_out_sidecars(plan);
    return EXIT_SUCCESS;
}

void plan_free(run_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->files[i].input);
        free(plan->files[i].output);
    }
    free(plan->files);
    free(plan->by_output);
}
