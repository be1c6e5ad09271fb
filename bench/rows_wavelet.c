/* The wavelet alone, through dwt.h. */
#include <gpuj2k/dwt.h>
#include <string.h>

#include "bench/gpu.h"
#include "bench/rows.h"
#include "kit/random.h"

enum { LEVELS = 5, FORWARD_53 = 0, REVERSE_53, FORWARD_97, REVERSE_97, TRANSFORM_COUNT };
static const char *const TRANSFORM_NAMES[] = {"fdwt53", "rdwt53", "fdwt97", "rdwt97"};

typedef struct {
    uint32_t transform, side;
    size_t bytes;
    buffer memory; /* input, output and scratch */
    gpuj2k_dwt_options options;
} wavelet_pass;

static void *input_of(const wavelet_pass *pass) { return pass->memory.data; }
static void *output_of(const wavelet_pass *pass) { return pass->memory.data + pass->bytes; }

static wavelet_pass create_pass(uint32_t side, memory_kind kind) {
    wavelet_pass pass = {.side = side,
                         .bytes = sizeof(float) * side * side,
                         .options = GPUJ2K_INIT(gpuj2k_dwt_options)};
    pass.options.scratch_size = gpuj2k_dwt_scratch_size(side, side, LEVELS);
    pass.options.scratch =
        buffer_reserve(&pass.memory, kind, 2 * pass.bytes + pass.options.scratch_size) +
        2 * pass.bytes;
    if (kind == DEVICE)
        pass.options.stream = gpu_stream(0);
    else
        pass.options.flags = GPUJ2K_DWT_HOST;
    return pass;
}

static gpuj2k_status transform_once(const wavelet_pass *pass) {
    void *in = input_of(pass), *out = output_of(pass);
    if (pass->transform < FORWARD_97)
        return (pass->transform == FORWARD_53 ? gpuj2k_fdwt53 : gpuj2k_rdwt53)(
            in, out, pass->side, pass->side, LEVELS, &pass->options);
    return (pass->transform == FORWARD_97 ? gpuj2k_fdwt97 : gpuj2k_rdwt97)(
        in, out, pass->side, pass->side, LEVELS, &pass->options);
}

static void run_transform(void *context, size_t count) {
    const wavelet_pass *pass = context;
    for (size_t i = 0; i < count; i++)
        if (transform_once(pass) != GPUJ2K_OK)
            give_up("%s failed", TRANSFORM_NAMES[pass->transform]);
    if (pass->memory.kind == DEVICE)
        gpu_wait();
}

static void run_device_copy(void *context, size_t count) {
    const wavelet_pass *pass = context;
    for (size_t i = 0; i < count; i++)
        gpu_queue_copy(output_of(pass), input_of(pass), pass->bytes, gpu_stream(0));
    gpu_wait();
}

static void fill_row(void *context, size_t y, uint32_t worker) {
    (void)worker;
    const wavelet_pass *pass = context;
    generator source = {y};
    for (size_t i = y * pass->side; i < (y + 1) * pass->side; i++) {
        const int32_t value = (int32_t)(random_bits(&source) >> 56) - 128;
        if (pass->transform < FORWARD_97)
            ((int32_t *)input_of(pass))[i] = value;
        else
            ((float *)input_of(pass))[i] = (float)value;
    }
}

static double milliseconds_of(const session *run, work_function *work, wavelet_pass *pass) {
    work(pass, 1);
    return 1000 * seconds_each(run, work, pass, pass->memory.kind == DEVICE ? 16 : 1, 3);
}

static double time_on_cpu(const session *run, wavelet_pass *host, uint32_t threads) {
    host->options.codec = create_cpu_codec(threads);
    const double milliseconds = milliseconds_of(run, run_transform, host);
    gpuj2k_codec_destroy(host->options.codec);
    return milliseconds;
}

/* The host's pass has run, and its output is what the device must give. Spoils its input. */
static double time_on_gpu(const session *run, const wavelet_pass *host, wavelet_pass *device) {
    device->transform = host->transform;
    gpu_copy(input_of(device), input_of(host), host->bytes);
    const double milliseconds = milliseconds_of(run, run_transform, device);
    gpu_copy(input_of(host), output_of(device), host->bytes);
    if (memcmp(input_of(host), output_of(host), host->bytes) != 0)
        give_up("%s differs between CUDA and the CPU", TRANSFORM_NAMES[host->transform]);
    return milliseconds;
}

static void run_copy_row(session *run, uint32_t transform) {
    result_row row = {.name = phrase_of("wavelet/%s", TRANSFORM_NAMES[transform]),
                      .unit = "ms",
                      .beside = phrase_of("a device copy"),
                      .most = 1.25};
    if (!wants_gpu_row(run, row.name.chars))
        return;
    const uint32_t side = shrunk(run, 8192);
    wavelet_pass host = create_pass(side, PAGEABLE), device = create_pass(side, DEVICE);
    host.transform = transform;
    run_in_parallel(side, fill_row, &host);
    host.options.codec = create_cpu_codec(0);
    run_transform(&host, 1);
    gpuj2k_codec_destroy(host.options.codec);
    row.ours = time_on_gpu(run, &host, &device);
    row.theirs = milliseconds_of(run, run_device_copy, &device);
    row.notes = phrase_of("%d levels of %ux%u, with scratch", LEVELS, side, side);
    print_row(run, &row);
    buffer_free(&host.memory);
    buffer_free(&device.memory);
}

static void run_scaling_row(session *run, uint32_t transform, uint32_t side) {
    result_row row = {.name = phrase_of("scaling/%s-%u", TRANSFORM_NAMES[transform], side),
                      .unit = "ms",
                      .beside = phrase_of("the GPU"),
                      .notes = phrase_of("ms by threads")};
    if (!wants_row(run, row.name.chars))
        return;
    wavelet_pass host = create_pass(shrunk(run, side), PAGEABLE);
    host.transform = transform;
    run_in_parallel(host.side, fill_row, &host);
    for (uint32_t threads = 1; threads <= smaller_of(16, available_threads()); threads *= 2) {
        row.ours = time_on_cpu(run, &host, threads);
        phrase_append(&row.notes, ", %u: %.3g", threads, row.ours);
    }
    if (run->has_gpu) {
        wavelet_pass device = create_pass(host.side, DEVICE);
        row.theirs = time_on_gpu(run, &host, &device);
        buffer_free(&device.memory);
    }
    print_row(run, &row);
    buffer_free(&host.memory);
}

void run_wavelet_rows(session *run) {
    for (uint32_t transform = 0; transform < TRANSFORM_COUNT; transform++)
        run_copy_row(run, transform);
    for (uint32_t side = 512; side <= 16384; side *= 2) {
        run_scaling_row(run, FORWARD_53, side);
        run_scaling_row(run, FORWARD_97, side);
    }
}
