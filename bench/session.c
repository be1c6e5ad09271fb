#include "bench/session.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PASSES = 9 };

bool wants_row(const session *run, const char *name) {
    return name_matches(name, run->patterns, run->pattern_count);
}

bool wants_gpu_row(session *run, const char *name) {
    if (wants_row(run, name) && !run->has_gpu)
        print_skipped(run, name, "it needs a GPU");
    return wants_row(run, name) && run->has_gpu;
}

static void print_cells(const char *name, const char *ours, const char *theirs, const char *ratio,
                        const char *target, const char *notes) {
    printf("| %-38s | %16s | %-28s | %7s | %-14s | %s |\n", name, ours, theirs, ratio, target,
           notes);
    fflush(stdout);
}

void print_heading(void) {
    print_cells("Row", "gpuj2k", "Beside it", "Ratio", "Target", "Notes");
    printf("| --- | ---: | --- | ---: | --- | --- |\n");
}

/* To about three figures. */
static phrase figure(double value) {
    return phrase_of("%.*f", value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3, value);
}

void print_row(session *run, const result_row *row) {
    phrase theirs = {0}, ratio = {0}, target = {0};
    if (row->theirs > 0) {
        const double quotient = row->ours / row->theirs;
        const bool is_short = quotient < row->least || (row->most > 0 && quotient > row->most);
        theirs = phrase_of("%s, %s", figure(row->theirs).chars, row->beside.chars);
        ratio = figure(quotient);
        if (row->least > 0 || row->most > 0)
            target = phrase_of("%s %g %s", row->most > 0 ? "<=" : ">=", row->least + row->most,
                               is_short ? "SHORT" : "met");
        run->short_rows += is_short;
    }
    print_cells(row->name.chars, phrase_of("%s %s", figure(row->ours).chars, row->unit).chars,
                theirs.chars, ratio.chars, target.chars, row->notes.chars);
    run->rows++;
}

void print_skipped(session *run, const char *name, const char *reason) {
    print_cells(name, "skipped", "", "", "", reason);
    run->skipped_rows++;
}

static gpuj2k_pixels load_source(const session *run, const char *file) {
    gpuj2k_pixels whole =
        picture_from_file(phrase_of("%s/images/%s", test_data_folder(), file).chars);
    const gpuj2k_pixels part =
        picture_cut(&whole, 0, 0, shrunk(run, whole.width), shrunk(run, whole.height));
    free(whole.data);
    return part;
}

const gpuj2k_pixels *source_picture(session *run, source_kind kind) {
    static const char *const files[] = {[PHOTO] = "photo-4k.jp2",
                                        [CT_SLICE] = "ct-16bit-signed.j2k",
                                        [RADIOGRAPH] = "xray-12bit.j2k"};
    gpuj2k_pixels *picture = &run->sources[kind];
    if (picture->data)
        return picture;
    if (kind == TILE)
        *picture = picture_cut(source_picture(run, PHOTO), 900, 600, 256, 256);
    else
        *picture = load_source(run, files[kind]);
    return picture;
}

byte_array encode_picture(gpuj2k_codec *codec, const gpuj2k_pixels *picture,
                          const gpuj2k_coding *coding) {
    byte_array stream = {0};
    const gpuj2k_sink sink = {
        .struct_size = sizeof sink, .user = &stream, .write_at = bytes_write_at};
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = picture, .coding = coding, .to = &sink};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (gpuj2k_encode(codec, &job, &report) != GPUJ2K_OK)
        give_up("cannot encode: %s", report.message);
    return stream;
}

gpuj2k_pixels decode_picture(gpuj2k_codec *codec, byte_array stream) {
    gpuj2k_pixels picture = GPUJ2K_INIT(gpuj2k_pixels);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (gpuj2k_decode(codec, stream.data, stream.size, NULL, &picture, &report) != GPUJ2K_OK)
        give_up("cannot decode: %s", report.message);
    return picture;
}

static int compare_values(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_values);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double seconds_taken(work_function *work, void *context, size_t count) {
    const double start = seconds_now();
    work(context, count);
    return seconds_now() - start;
}

double seconds_each(const session *run, work_function *work, void *context, size_t count,
                    uint32_t passes) {
    double times[MOST_PASSES] = {seconds_taken(work, context, count)};
    const size_t multiple = (size_t)fmax(1, round(run->seconds / times[0]));
    passes = smaller_of(passes, MOST_PASSES);
    for (uint32_t pass = multiple == 1; pass < passes; pass++)
        times[pass] = seconds_taken(work, context, count * multiple);
    return median_of(times, passes) / (double)(count * multiple);
}
