/* Fails each allocation, thread start, callback and CUDA call of a job in turn. The job must give
 * its usual result or a fitting error, and the same codec must then do it properly. */
#include <inttypes.h>
#include <string.h>

#include "kit/subject.h"
#include "tests/stress/injection.h"
#include "tests/stress/stress.h"

typedef enum { DECODING, ENCODING, TRANSCODING, JOB_COUNT } job_kind;

static const char *const JOB_NAMES[] = {"decoding", "encoding", "transcoding"};
static const struct {
    const char *name;
    gpuj2k_status status;
} FAULTS[] = {[HOST_RESOURCE] = {"allocations and thread starts", GPUJ2K_E_MEMORY},
              [CALLBACK] = {"reads and writes", GPUJ2K_E_IO},
              [CUDA_CALL] = {"CUDA calls", GPUJ2K_E_DEVICE}};

typedef struct { /* all memory is taken beforehand, so that every fault is the library's to handle
                  */
    const specimen *item;
    job_kind job;
    gpuj2k_backend backend;
    gpuj2k_codec *codec;
    request target;
    byte_array output, expected;
    size_t capacity;
    gpuj2k_report report;
} attempt;

static int read_or_fail(void *user, uint64_t offset, void *to, size_t size) {
    memcpy(to, ((const attempt *)user)->item->stream.data + offset, size);
    return fault_strikes(CALLBACK);
}

static int write_or_fail(void *user, uint64_t offset, const void *from, size_t size) {
    attempt *run = user;
    if (fault_strikes(CALLBACK) || offset + size > run->capacity)
        return -1;
    memcpy(run->output.data + offset, from, size);
    return 0;
}

static gpuj2k_status decode(attempt *run, const gpuj2k_image *image) {
    const gpuj2k_decode_job job = {sizeof job, .image = image, .to = &run->target.pixels};
    gpuj2k_batch *batch = NULL;
    gpuj2k_status status = gpuj2k_submit_decode(run->codec, &job, 1, NULL, &batch, &run->report);
    if (status != GPUJ2K_OK)
        return status;
    gpuj2k_batch_wait(batch, -1);
    status = gpuj2k_batch_report(batch, 0, &run->report);
    gpuj2k_batch_destroy(batch);
    return status;
}

static gpuj2k_status do_job(attempt *run) {
    const gpuj2k_config config = {sizeof config, run->backend, .threads = 2};
    const gpuj2k_source source = {sizeof source, .size = run->item->stream.size, .user = run,
                                  .read_at = read_or_fail};
    const gpuj2k_sink sink = {sizeof sink, .user = run, .write_at = write_or_fail};
    run->report = GPUJ2K_INIT(gpuj2k_report);
    if (!run->codec && gpuj2k_codec_create(&config, &run->codec, &run->report) != GPUJ2K_OK)
        return run->report.status;
    if (run->job == ENCODING) {
        const gpuj2k_encode_job job = {sizeof job, .from = &run->item->input.pixels,
                                       .coding = &run->item->coding, .to = &sink};
        return gpuj2k_encode(run->codec, &job, &run->report);
    }
    gpuj2k_image *image = NULL;
    if (gpuj2k_open(run->codec, &source, &image, &run->report) != GPUJ2K_OK)
        return run->report.status;
    const gpuj2k_transcode_job job = {sizeof job, run->item->transcoding_flags, .image = image,
                                      .to = &sink};
    const gpuj2k_status status = run->job == DECODING
                                     ? decode(run, image)
                                     : gpuj2k_transcode(run->codec, &job, &run->report);
    gpuj2k_close(image);
    return status;
}

static byte_array result_of(const attempt *run) {
    return run->job == DECODING ? run->target.samples
                                : (byte_array){run->output.data, run->report.bytes};
}

static void erase_results(const attempt *run) {
    memset(run->output.data, 0, run->capacity);
    memset(run->target.samples.data, 0, run->target.samples.size);
}

static bool is_fitting(const attempt *run, fault_kind kind, gpuj2k_status status) {
    if (status == GPUJ2K_OK)
        return bytes_equal(result_of(run), run->expected);
    return *run->report.message &&
           (status == FAULTS[kind].status || (kind == CUDA_CALL && status == GPUJ2K_E_MEMORY));
}

/* Says whether the job got as far as that call. */
static bool fail_call(attempt *run, fault_kind kind, uint64_t call, bool lasts) {
    erase_results(run);
    fault_arm(kind, call, lasts);
    gpuj2k_status status = do_job(run);
    const bool has_struck = fault_disarm();
    const char *moment = "at";
    bool is_fine = is_fitting(run, kind, status);
    if (is_fine) {
        moment = "after";
        erase_results(run);
        status = do_job(run);
        const bool is_lost = kind == CUDA_CALL && status == GPUJ2K_E_DEVICE;
        is_fine = (status == GPUJ2K_OK || is_lost) && is_fitting(run, kind, status);
    }
    if (!is_fine)
        give_up("%s %s: %s failure %" PRIu64 "%s of its %s, it gives %s (%s)", JOB_NAMES[run->job],
                case_describe(&run->item->plan).chars, moment, call,
                lasts ? " and all later ones" : "", FAULTS[kind].name,
                status ? gpuj2k_status_name(status) : "a wrong result", run->report.message);
    gpuj2k_codec_destroy(run->codec);
    run->codec = NULL;
    if (emulated_allocations())
        give_up("%s leaks device memory at failure %" PRIu64 " of its %s", JOB_NAMES[run->job],
                call, FAULTS[kind].name);
    return has_struck;
}

static bool can_inject(fault_kind kind, gpuj2k_backend backend) {
    if (backend == GPUJ2K_CUDA) /* the real runtime's own allocations would be failed too */
        return kind == CALLBACK || cuda_is_emulated();
    return kind != CUDA_CALL;
}

static void fail_each_call(attempt *run, uint64_t *counts) {
    erase_results(run);
    const gpuj2k_status status = do_job(run);
    gpuj2k_codec_destroy(run->codec);
    run->codec = NULL;
    if (status == GPUJ2K_E_UNSUPPORTED && run->job == TRANSCODING)
        return;
    if (status != GPUJ2K_OK)
        give_up("%s fails with no fault: %s", JOB_NAMES[run->job], run->report.message);
    bytes_write_at(&run->expected, 0, result_of(run).data, result_of(run).size);
    for (fault_kind kind = HOST_RESOURCE; kind <= CUDA_CALL; kind++)
        for (uint64_t call = 1; can_inject(kind, run->backend) && fail_call(run, kind, call, false);
             call++) {
            fail_call(run, kind, call, true);
            counts[kind]++;
        }
    bytes_free(&run->expected);
}

void check_faults(const stress_options *options) {
    specimen *specimens = specimens_create(options->count, options);
    uint64_t counts[LENGTH_OF(FAULTS)] = {0};
    for (const specimen *item = specimens; item < specimens + options->count; item++) {
        attempt run = {item, .backend = options->backend,
                       .capacity = 16 * item->stream.size + 4096};
        run.output.data = reallocate(NULL, run.capacity);
        request_create(&run.target, open_stream(item->stream, NULL), (gpuj2k_view){0});
        gpuj2k_close(run.target.image);
        for (run.job = DECODING; run.job < JOB_COUNT; run.job++)
            fail_each_call(&run, counts);
        request_free(&run.target);
        bytes_free(&run.output);
    }
    for (fault_kind kind = HOST_RESOURCE; kind <= CUDA_CALL; kind++) {
        if (!can_inject(kind, options->backend))
            printf("Skipped on this back end: %s.\n", FAULTS[kind].name);
        else if (counts[kind])
            printf("%" PRIu64 " %s failed in turn, once and for good.\n", counts[kind],
                   FAULTS[kind].name);
        else
            give_up("no fault reached any %s", FAULTS[kind].name);
    }
    specimens_free(specimens, options->count);
}
