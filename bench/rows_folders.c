/* The command on folders of files: its choice of back end, and an archive's job. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/commands.h"
#include "bench/rows.h"

enum { SAMPLE_FILES = 32 }; /* on which a slow contender is timed */

/* Files in stages: in/N.ppm becomes coded/N.j2c, which becomes out/N.ppm. */
typedef struct {
    session *run;
    phrase path, program;
    const gpuj2k_pixels *source;
    const char *extension; /* of the inputs */
    uint32_t count;
} folder;

static phrase file_path(const folder *files, const char *stage, size_t index,
                        const char *extension) {
    return phrase_of("%s/%s/%zu.%s", files->path.chars, stage, index, extension);
}

static void write_input(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const folder *files = context;
    const gpuj2k_pixels frame = picture_frame(files->source, index);
    picture_to_file(&frame, file_path(files, "in", index, files->extension).chars);
    free(frame.data);
}

static folder create_folder(session *run, const gpuj2k_pixels *source, const char *extension,
                            uint32_t count) {
    folder files = {run,  scratch_folder_create(), find_program(run, "gpuj2k"), source, extension,
                    count};
    if (!*files.program.chars)
        give_up("the gpuj2k command is not built");
    seconds_of_command("mkdir", "@/in", files.path.chars);
    run_in_parallel(count, write_input, &files);
    return files;
}

/* Seconds that the command takes for the first so many files of a stage. */
static double time_stage(const folder *files, bool is_encoding, uint32_t count,
                         const char *options) {
    FILE *list = fopen(phrase_of("%s/list", files->path.chars).chars, "w");
    for (uint32_t i = 0; list && i < count; i++)
        fprintf(list, "%s\n",
                file_path(files, is_encoding ? "in" : "coded", i,
                          is_encoding ? files->extension : "j2c")
                    .chars);
    if (!list || fclose(list) != 0)
        give_up("cannot write in %s", files->path.chars);
    const char *stage = is_encoding ? "coded" : "out";
    scratch_folder_remove(phrase_of("%s/%s", files->path.chars, stage).chars);
    const phrase arguments =
        phrase_of("%s -q --overwrite --files-from @/list --out-dir @/%s --format %s %s",
                  is_encoding ? "encode" : "decode", stage, is_encoding ? "j2c" : "ppm", options);
    return typical_seconds_of_command(files->run, files->program.chars, arguments.chars,
                                      files->path.chars);
}

static void check_file(const folder *files, gpuj2k_codec *codec, const char *path, size_t index) {
    const gpuj2k_pixels frame = picture_frame(files->source, index);
    if (file_distance(codec, path, &frame).peak)
        give_up("%s is not the image that went in", path);
    free(frame.data);
}

static void check_output(void *context, size_t index, uint32_t worker) {
    (void)worker;
    check_file(context, NULL, file_path(context, "out", index, "ppm").chars, index);
}

/* `auto` runs last, so that its files are the ones that go on and are checked. */
static void compare_backends(const folder *files, const char *name, bool is_encoding, bool is_ht) {
    const char *coder = is_encoding && is_ht ? "--ht" : "";
    const uint32_t sample = smaller_of(files->count, SAMPLE_FILES);
    const double cuda =
        time_stage(files, is_encoding, files->count, phrase_of("--backend cuda %s", coder).chars);
    const phrase on_cpu = phrase_of("--backend cpu %s", coder);
    double cpu = time_stage(files, is_encoding, sample, on_cpu.chars) * files->count / sample;
    const bool is_scaled = sample < files->count && cpu > 2 * cuda;
    if (sample < files->count && !is_scaled)
        cpu = time_stage(files, is_encoding, files->count, on_cpu.chars);
    result_row row = {.name = phrase_of("%s-%s", name, is_encoding ? "encode" : "decode"),
                      .unit = "ms",
                      .ours = 1000 * time_stage(files, is_encoding, files->count,
                                                phrase_of("--backend auto %s", coder).chars),
                      .beside = phrase_of(cpu < cuda ? "the CPU" : "CUDA"),
                      .theirs = 1000 * fmin(cpu, cuda),
                      .most = 1.15,
                      .notes = phrase_of("CUDA %.0f ms; the CPU %.0f ms", 1000 * cuda, 1000 * cpu)};
    if (is_scaled)
        phrase_append(&row.notes, ", scaled from %u files", sample);
    print_row(files->run, &row);
}

static void run_auto_rows(session *run, const char *source_name, source_kind kind, uint32_t count) {
    folder files = {0};
    for (int is_ht = 0; is_ht <= 1; is_ht++) {
        const phrase name = phrase_of("auto/%s-%s", source_name, is_ht ? "ht" : "part1");
        if (!wants_gpu_row(run, name.chars))
            continue;
        if (!files.count)
            files = create_folder(run, source_picture(run, kind), "ppm", count);
        compare_backends(&files, name.chars, true, is_ht);
        compare_backends(&files, name.chars, false, is_ht);
        run_in_parallel(files.count, check_output, &files);
    }
    if (files.count)
        scratch_folder_remove(files.path.chars);
}

static void encode_with_openjpeg(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const folder *files = context;
    seconds_of_command(find_program(files->run, "opj_compress").chars,
                       phrase_of("-i @/in/%zu.tif -o @/in/%zu.j2k", index, index).chars,
                       files->path.chars);
}

static void run_tiff_row(session *run) {
    result_row row = {.name = phrase_of("tiffs/encode-500"),
                      .unit = "/s",
                      .beside = phrase_of("opj_compress"),
                      .least = 20};
    if (!wants_row(run, row.name.chars))
        return;
    folder files = create_folder(run, source_picture(run, PHOTO), "tif", shrunk(run, 500));
    const uint32_t sample = smaller_of(files.count, SAMPLE_FILES);
    row.ours = files.count / time_stage(&files, true, files.count, "");
    gpuj2k_codec *codec = create_main_codec(run);
    for (size_t i = 1; i <= sample; i++) {
        const size_t index = i * files.count / sample - 1;
        check_file(&files, codec, file_path(&files, "coded", index, "j2c").chars, index);
    }
    gpuj2k_codec_destroy(codec);
    row.notes =
        phrase_of("%u files in one command, %u of them decoded and compared", files.count, sample);
    if (run->uses_peers && *find_program(run, "opj_compress").chars) {
        const double start = seconds_now();
        run_in_parallel(sample, encode_with_openjpeg, &files);
        row.theirs = sample / (seconds_now() - start);
        phrase_append(&row.notes, "; peer: %u files, %u processes at a time", sample,
                      available_threads());
    }
    print_row(run, &row);
    scratch_folder_remove(files.path.chars);
}

void run_folder_rows(session *run) {
    run_auto_rows(run, "small", TILE, 1);
    run_auto_rows(run, "one-4k", PHOTO, 1);
    run_auto_rows(run, "many-4k", PHOTO, shrunk(run, 200));
    run_tiff_row(run);
}
