/* The library's speed from memory to memory. */
#include "bench/bus.h"
#include "bench/gpu.h"
#include "bench/nvjpeg.h"
#include "bench/ours.h"
#include "bench/rows.h"

typedef enum { BATCH, SINGLE, HOST, FROM_PAGEABLE, MEMORY, GROUP_COUNT } group;
static const char *const GROUP_NAMES[] = {"batch", "single", "host", "pageable", "memory"};

static phrase row_name(group kind, const scenario *row) {
    return phrase_of("%s/%s", GROUP_NAMES[kind], row->name);
}

static bool is_bound_by_the_bus(const scenario *row) { return row->is_ht && !row->is_lossy; }

static bool group_has(group kind, const scenario *row) {
    if (kind == MEMORY) /* the rows with the largest working memory */
        return row->source == PHOTO && !row->is_ht && row->is_encoding == row->is_lossy;
    return kind != FROM_PAGEABLE || is_bound_by_the_bus(row);
}

static void run_device_rows(const workload *work, bool wants_batch, bool wants_single) {
    session *run = work->run;
    result_row batch = {
        .name = row_name(BATCH, work->row), .unit = "/s", .least = work->row->target};
    result_row single = {.name = row_name(SINGLE, work->row), .unit = "ms", .most = 1};
    bed images = bed_lay(work, (placement){DEVICE, PINNED, .outputs = 2 * work->count});
    if (wants_batch)
        batch.ours = 1 / time_ours(&images, work->count, 2, &batch.notes);
    if (wants_batch && run->has_gpu && is_bound_by_the_bus(work->row)) {
        const double bus = images_per_second_of_bus(&images);
        phrase_append(&batch.notes, "; %.0f%% of the bus alone, %.0f/s", 100 * batch.ours / bus,
                      bus);
    }
    if (wants_single)
        single.ours = 1000 * time_ours(&images, 1, 1, &single.notes);
    bed_free(&images);
    if (run->has_gpu && run->uses_peers && nvjpeg_version()) {
        const nvjpeg_result theirs = nvjpeg_at_its_best(work, wants_batch, wants_single);
        batch.beside = single.beside = phrase_of("nvJPEG2000");
        batch.theirs = theirs.images_per_second;
        single.theirs = 1000 * theirs.single_seconds;
        phrase_append(&batch.notes, "; peer: %s", theirs.notes.chars);
    }
    if (wants_batch)
        print_row(run, &batch);
    if (wants_single)
        print_row(run, &single);
}

static void run_host_row(const workload *work, group kind) {
    session *run = work->run;
    const memory_kind memory = kind == HOST ? PINNED : PAGEABLE;
    bed images = bed_lay(work, (placement){memory, memory, .outputs = 2 * work->count});
    result_row row = {.name = row_name(kind, work->row),
                      .unit = "/s",
                      .beside = phrase_of("%s copies alone", kind == HOST ? "pinned" : "pageable"),
                      .least = kind == HOST && is_bound_by_the_bus(work->row) ? 0.7 : 0};
    row.ours = 1 / time_ours(&images, work->count, 2, &row.notes);
    row.theirs = images_per_second_of_bus(&images);
    print_row(run, &row);
    bed_free(&images);
}

/* The frames repeat here, which changes nothing about the memory that they take. */
static void run_memory_row(const workload *work) {
    const uint64_t budget = 4ULL << 30;
    const size_t count = shrunk(work->run, 1000);
    bed images = bed_lay(
        work, (placement){DEVICE, work->row->is_encoding ? PAGEABLE : PINNED, .outputs = count});
    const size_t free_before = gpu_free_bytes();
    our_pass pass = {
        create_codec((gpuj2k_config){.backend = GPUJ2K_CUDA, .max_device_bytes = budget}), &images,
        count, 1, NULL};
    const double seconds = seconds_taken(run_ours, &pass, count);
    result_row row = {
        .name = row_name(MEMORY, work->row),
        .unit = "MiB",
        .ours = (double)usage_of(pass.codec).peak_device_bytes / MEBIBYTE,
        .beside = phrase_of("the budget"),
        .theirs = (double)budget / MEBIBYTE,
        .most = 1,
        .notes = phrase_of("%zu frames in one batch, in %.2f s; the driver counts %.0f MiB", count,
                           seconds, ((double)free_before - (double)gpu_free_bytes()) / MEBIBYTE)};
    gpuj2k_codec_destroy(pass.codec);
    bed_check(&images, count, true);
    print_row(work->run, &row);
    bed_free(&images);
    buffer_free(&work->run->pixels[DEVICE]);
    buffer_free(&work->run->coded[PAGEABLE]);
}

static bool wants_group(session *run, group kind, const scenario *row) {
    const phrase name = row_name(kind, row);
    return group_has(kind, row) &&
           (kind <= SINGLE ? wants_row(run, name.chars) : wants_gpu_row(run, name.chars)) &&
           workload_is_possible(run, row, name.chars);
}

/* The higher efforts are timed only beside nvJPEG2000, in batches. */
static void run_effort_row(session *run, uint32_t effort, const char *name, double target) {
    scenario row = SCENARIOS[ENCODE_4K_LOSSY];
    row.name = name;
    row.target = target;
    if (!wants_group(run, BATCH, &row))
        return;
    workload work = workload_create(run, &row);
    work.coding.effort = effort;
    run_device_rows(&work, true, false);
    workload_free(&work);
}

void run_codec_rows(session *run) {
    for (const scenario *row = SCENARIOS; row < SCENARIOS + LENGTH_OF(SCENARIOS); row++) {
        bool wanted[GROUP_COUNT], wants_any = false;
        for (group kind = BATCH; kind < GROUP_COUNT; kind++)
            wants_any |= wanted[kind] = wants_group(run, kind, row);
        if (!wants_any)
            continue;
        workload work = workload_create(run, row);
        if (wanted[BATCH] || wanted[SINGLE])
            run_device_rows(&work, wanted[BATCH], wanted[SINGLE]);
        for (group kind = HOST; kind <= FROM_PAGEABLE; kind++)
            if (wanted[kind])
                run_host_row(&work, kind);
        if (wanted[MEMORY])
            run_memory_row(&work);
        workload_free(&work);
    }
    run_effort_row(run, 2, "encode-4k-part1-effort-2", 8);
    run_effort_row(run, 3, "encode-4k-part1-effort-3", 2);
}
