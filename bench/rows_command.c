/* The whole command on a folder of files, beside the lowest of three ceilings: the library from
 * pinned memory to pinned memory, plain readers of the inputs, and plain writers of the outputs.
 *
 * The inputs are hard links to a batch of different frames. Every output is a file of its own. */
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "bench/commands.h"
#include "bench/ours.h"
#include "bench/plain_files.h"
#include "bench/rows.h"

enum { PASSES_IN_RUN = 50, CHECKED_FILES = 64 };
static const double LEAST_SHARE = 0.55;
/* The first run is sized for this share of the ceiling, and is repeated if that was too little. */
static const double EXPECTED_SHARE = 0.8, USABLE_SPACE = 0.8;

typedef struct {
    const char *verb, *input_extension, *output_extension;
    bool is_encoding, is_transcoding;
} file_job;

static const file_job FILE_JOBS[] = {{"decode", "j2c", "tif", false, false},
                                     {"encode", "tif", "j2c", true, false},
                                     {"transcode", "j2c", "jhc", false, true}};

typedef struct {
    workload *work;
    const file_job *kind;
    phrase root, in, out;
    size_t inputs, outputs;
    gpuj2k_codec *checker;
} folders;

static phrase input_path(const folders *files, size_t index) {
    return numbered_path(files->in.chars, index, files->kind->input_extension);
}

static phrase output_path(const folders *files, size_t index) {
    return numbered_path(files->out.chars, index, files->kind->output_extension);
}

static size_t size_of_file(phrase path) {
    struct stat status;
    if (stat(path.chars, &status) != 0)
        give_up("%s is missing", path.chars);
    return (size_t)status.st_size;
}

static void write_input(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const folders *files = context;
    if (files->kind->is_encoding)
        picture_to_file(&files->work->frames[index], input_path(files, index).chars);
    else
        bytes_write(input_path(files, index).chars, files->work->streams[index]);
}

static void link_inputs(folders *files, size_t count) {
    for (; files->inputs < count; files->inputs++)
        if (link(input_path(files, files->inputs % files->work->count).chars,
                 input_path(files, files->inputs).chars) != 0)
            give_up("cannot link in %s: %m", files->in.chars);
}

static void remove_outputs(folders *files) {
    remove_plain_files(files->out.chars, files->kind->output_extension, files->outputs);
    files->outputs = 0;
}

static double convert_all(folders *files) {
    const phrase arguments = phrase_of("%s -q --recursive @/in --out-dir @/out --format %s",
                                       files->kind->verb, files->kind->output_extension);
    remove_outputs(files);
    files->outputs = files->inputs;
    return seconds_of_command(find_program(files->work->run, "gpuj2k").chars, arguments.chars,
                              files->root.chars);
}

static void check_output(void *context, size_t sample, uint32_t worker) {
    (void)worker;
    const folders *files = context;
    const size_t index = (files->outputs - 1) * sample / (CHECKED_FILES - 1);
    const phrase path = output_path(files, index);
    if (file_distance(files->checker, path.chars, &files->work->frames[index % files->work->count])
            .peak)
        give_up("%s is not the image that went in", path.chars);
}

/* The ceilings are timed for a fifth of the run's length. */
static void measure_ceilings(folders *files, size_t output_size, double seconds, result_row *row) {
    const double library = batch_rate(files->work, PINNED, PINNED, &(phrase){0});
    link_inputs(files, (size_t)(library * seconds / 5));
    const double readers = read_plain_files(files->in.chars, files->kind->input_extension,
                                            files->inputs, 2 * size_of_file(input_path(files, 0)));
    remove_outputs(files);
    files->outputs = files->inputs;
    const double writers = write_plain_files(files->out.chars, files->kind->output_extension,
                                             files->outputs, output_size);
    row->theirs = fmin(library, fmin(readers, writers));
    row->beside = phrase_of(row->theirs == library   ? "the library"
                            : row->theirs == readers ? "plain readers"
                                                     : "plain writers");
    row->notes = phrase_of("library %.0f, readers %.0f, writers %.0f", library, readers, writers);
}

static size_t size_of_first_output(const folders *files) {
    const phrase arguments = phrase_of("%s -q @/in/0.%s @/first.%s", files->kind->verb,
                                       files->kind->input_extension, files->kind->output_extension);
    seconds_of_command(find_program(files->work->run, "gpuj2k").chars, arguments.chars,
                       files->root.chars);
    return size_of_file(phrase_of("%s/first.%s", files->root.chars, files->kind->output_extension));
}

static double files_that_fit(const folders *files, size_t size) {
    struct statvfs space;
    if (statvfs(files->root.chars, &space) != 0)
        give_up("cannot ask about %s: %m", files->root.chars);
    const double room = fmin((double)space.f_bavail * (double)space.f_frsize / (double)size,
                             space.f_files ? (double)space.f_favail / 2 : INFINITY);
    return USABLE_SPACE * room;
}

static void time_file_job(folders *files, result_row *row) {
    const double wanted = PASSES_IN_RUN * files->work->run->seconds;
    const size_t output_size = size_of_first_output(files);
    const double most = files_that_fit(files, output_size);
    measure_ceilings(files, output_size, wanted, row);
    double seconds, count = EXPECTED_SHARE * row->theirs * wanted;
    do {
        link_inputs(files, (size_t)fmin(count, most));
        seconds = convert_all(files);
        count = (double)files->inputs * wanted / seconds / EXPECTED_SHARE + 1;
    } while (seconds < wanted && (double)files->inputs + 1 < most);
    row->ours = (double)files->outputs / seconds;
    phrase_append(&row->notes, "; %zu files in %.1f s", files->outputs, seconds);
}

static void run_file_job(workload *work, const file_job *kind, phrase name) {
    folders files = {work, kind, .root = scratch_folder_create(), .inputs = work->count};
    files.in = phrase_of("%s/in", files.root.chars);
    files.out = phrase_of("%s/out", files.root.chars);
    seconds_of_command("mkdir", "@/in @/out", files.root.chars);
    run_in_parallel(work->count, write_input, &files);
    result_row row = {.name = name, .unit = "/s", .least = LEAST_SHARE};
    time_file_job(&files, &row);
    files.checker = create_main_codec(work->run);
    run_in_parallel(CHECKED_FILES, check_output, &files);
    gpuj2k_codec_destroy(files.checker);
    remove_outputs(&files);
    scratch_folder_remove(files.root.chars);
    print_row(work->run, &row);
}

static void run_source_rows(session *run, const char *source_name, scenario_name decoding) {
    scenario row = SCENARIOS[decoding];
    workload work = {0};
    for (const file_job *kind = FILE_JOBS; kind < FILE_JOBS + LENGTH_OF(FILE_JOBS); kind++) {
        const phrase name = phrase_of("command/%s-%s", kind->verb, source_name);
        if (!wants_row(run, name.chars))
            continue;
        if (!work.count)
            work = workload_create(run, &row);
        row.is_encoding = kind->is_encoding;
        work.is_transcoding = kind->is_transcoding;
        row.is_lossy = SCENARIOS[decoding].is_lossy && !kind->is_encoding;
        work.coding = coding_of(run, &row);
        run_file_job(&work, kind, name);
    }
    workload_free(&work);
}

void run_command_rows(session *run) {
    run_source_rows(run, "4k", DECODE_4K);
    run_source_rows(run, "ct", DECODE_CT);
    run_source_rows(run, "tiles", DECODE_TILES);
}
