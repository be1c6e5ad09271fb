/* The command on the CPU beside the peers' commands, as whole processes on the 4K photograph. */
#include <stdio.h>
#include <sys/stat.h>

#include "bench/commands.h"
#include "bench/rows.h"
#include "conformance/support/openjpeg_peer.h"
#include "conformance/support/openjph_peer.h"

typedef struct {
    const char *name, *encoder, *decoder;
    const char *thread_option; /* NULL: it has one thread */
    const char *lossless_options, *lossy_options;
} contender;

static const contender PART1_PEERS[] = {
    {"OpenJPEG", "opj_compress", "opj_decompress", "-threads", "", "-I -r 10"},
    {"Grok", "grk_compress", "grk_decompress", "-H", "", "-I -r 10"},
    {0}};
static const contender HT_PEERS[] = {
    {"OpenJPH", "ojph_compress", "ojph_expand", NULL, "-reversible true", NULL}, {0}};

typedef struct {
    bool is_encoding, is_ht, is_lossy;
    uint32_t threads;
    phrase folder; /* holds photo.ppm and, for decoding, the peer's photo.j2c */
} task;

/* Times the command, then checks the file that it wrote. Gives images a second. */
static double rate_of_command(session *run, const task *job, const char *name, const char *program,
                              const char *options, phrase *notes) {
    const char *output = job->is_encoding ? "out.j2c" : "out.ppm";
    const phrase path = phrase_of("%s/%s", job->folder.chars, output);
    remove(path.chars);
    const phrase arguments =
        phrase_of("%s -i @/photo.%s -o @/%s", options, job->is_encoding ? "ppm" : "j2c", output);
    const double seconds =
        typical_seconds_of_command(run, program, arguments.chars, job->folder.chars);
    const gpuj2k_pixels *photo = source_picture(run, PHOTO);
    const distance error = file_distance(NULL, path.chars, photo);
    if (job->is_lossy ? picture_psnr(photo, error) < LEAST_PLAUSIBLE_PSNR : error.peak > 0)
        give_up("%s %s gave samples that are off by up to %u", program, options, error.peak);
    phrase_append(notes, "%s%s %.0f ms", *notes->chars ? "; " : "", name, 1000 * seconds);
    struct stat status;
    if (job->is_encoding && job->is_lossy && stat(path.chars, &status) == 0)
        phrase_append(notes, ", %.2f:1 at %.2f dB", (double)photo->size / (double)status.st_size,
                      picture_psnr(photo, error));
    return 1 / seconds;
}

static void time_peer(session *run, const task *job, const contender *peer, result_row *row) {
    const phrase program = find_program(run, job->is_encoding ? peer->encoder : peer->decoder);
    if (!*program.chars) {
        phrase_append(&row->notes, "; %s is not installed", peer->name);
        return;
    }
    phrase options = phrase_of("%s", !job->is_encoding ? ""
                                     : job->is_lossy   ? peer->lossy_options
                                                       : peer->lossless_options);
    if (peer->thread_option)
        phrase_append(&options, " %s %u", peer->thread_option, job->threads);
    const double rate =
        rate_of_command(run, job, peer->name, program.chars, options.chars, &row->notes);
    if (rate > row->theirs) {
        row->theirs = rate;
        row->beside = phrase_of("%s", peer->name);
    }
}

static bool write_peer_stream(session *run, const task *job, phrase *why) {
    planar image = planar_from_pixels(source_picture(run, PHOTO));
    openjpeg_writing options = openjpeg_defaults(&image, job->is_lossy ? 10 : 0);
    options.threads = available_threads();
    byte_array stream;
    const bool is_written =
        job->is_ht ? openjph_encode(&image, job->is_lossy ? 0.016 : 0, NULL, &stream, why)
                   : openjpeg_encode(&image, &options, &stream, why);
    bytes_write(phrase_of("%s/photo.j2c", job->folder.chars).chars, stream);
    bytes_free(&stream);
    planar_free(&image);
    return is_written;
}

static void run_row(session *run, task *job) {
    result_row row = {.name = phrase_of("cpu/%s-%s-%s-%u", job->is_encoding ? "encode" : "decode",
                                        job->is_ht ? "ht" : "part1",
                                        job->is_lossy ? "lossy" : "lossless", job->threads),
                      .unit = "/s",
                      .least = !job->is_ht        ? 1.2
                               : job->threads > 1 ? 3
                               : job->is_encoding ? 0.8
                                                  : 1.8};
    if (!wants_row(run, row.name.chars))
        return;
    const phrase gpuj2k = find_program(run, "gpuj2k");
    phrase why =
        phrase_of(*gpuj2k.chars ? "there are not that many cores" : "the command is not built");
    job->folder = scratch_folder_create();
    if (*gpuj2k.chars && job->threads <= available_threads() &&
        (job->is_encoding || write_peer_stream(run, job, &why))) {
        picture_to_file(source_picture(run, PHOTO),
                        phrase_of("%s/photo.ppm", job->folder.chars).chars);
        phrase options = phrase_of("%s -q --overwrite --backend cpu --threads %u",
                                   job->is_encoding ? "encode" : "decode", job->threads);
        if (job->is_encoding)
            phrase_append(&options, "%s%s", job->is_ht ? " --ht" : "",
                          job->is_lossy ? " --ratio 10" : "");
        row.ours = rate_of_command(run, job, "gpuj2k", gpuj2k.chars, options.chars, &row.notes);
        for (const contender *peer = job->is_ht ? HT_PEERS : PART1_PEERS;
             run->uses_peers && peer->name; peer++)
            time_peer(run, job, peer, &row);
        print_row(run, &row);
    } else {
        print_skipped(run, row.name.chars, why.chars);
    }
    scratch_folder_remove(job->folder.chars);
}

void run_cpu_rows(session *run) {
    for (uint32_t choice = 0; choice < 16; choice++) {
        task job = {.is_encoding = choice & 1, .is_lossy = choice & 2, .is_ht = choice & 4};
        job.threads = choice & 8 ? 16 : job.is_ht ? 1 : 2;
        /* OpenJPH cannot encode to a size, so it would be timed on lighter work. */
        if (!(job.is_encoding && job.is_lossy && job.is_ht))
            run_row(run, &job);
    }
}
