/* Many callers on one codec, with good, damaged and cancelled jobs of every kind. Each job that is
 * not cancelled must end just as it does alone on the CPU. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "kit/subject.h"
#include "tests/stress/device_copy.h"
#include "tests/stress/stress.h"

enum { CALLERS = 64, SPECIMENS = 60, CASES = 2 * SPECIMENS, LARGEST_BATCH = 6, CODEC_THREADS = 6 };
enum { HANG_SECONDS = 900, CANCEL_ONE_IN = 5, TRIM_ONE_IN = 200 };

typedef struct { /* a stream, good or damaged, and what becomes of it alone */
    const specimen *origin;
    byte_array stream;
    request decoded;
    gpuj2k_report transcoding;
    byte_array transcoded;
} known_case;

typedef struct {
    const stress_options *options;
    known_case cases[CASES];
    gpuj2k_codec *codec;
    generator source;
    uint64_t end; /* the count of jobs at which the callers stop */
    atomic_uint_fast64_t jobs, cancelled, refused, on_gpu;
} campaign;

typedef struct {
    campaign *run;
    generator source;
    device_stream *stream; /* NULL on the CPU */
    pthread_t thread;
} caller;

typedef struct { /* one job of a batch */
    const known_case *known;
    request target;
    void *on_device;
    byte_array output;
    gpuj2k_sink sink;
    bool was_cancelled;
    atomic_uint endings;
    gpuj2k_report report;
} errand;

typedef enum { DECODING, ENCODING, TRANSCODING } job_kind;

static void start_errand(caller *self, errand *job, job_kind kind) {
    *job = (errand){.known = &self->run->cases[random_between(&self->source, 0, CASES - 1)],
                    .sink = {sizeof job->sink, .user = &job->output, .write_at = bytes_write_at},
                    .report = GPUJ2K_INIT(gpuj2k_report)};
    if (kind == DECODING)
        request_create(&job->target, job->known->decoded.image, job->known->decoded.view);
}

static void move_to_device(const caller *self, errand *job) {
    request *target = &job->target;
    if (target->planes)
        return;
    job->on_device = device_copy_of(self->stream, target->samples.data, target->samples.size);
    target->pixels.memory = GPUJ2K_DEVICE;
    target->pixels.data = job->on_device;
}

/* This waits for the stream alone, which must be enough. */
static void fetch_from_device(const caller *self, errand *jobs, size_t count) {
    for (errand *job = jobs; job < jobs + count; job++)
        if (job->on_device)
            device_copy_back(self->stream, job->target.samples.data, job->on_device,
                             job->target.samples.size);
    if (!device_stream_finish(self->stream))
        give_up("a caller's own CUDA calls failed");
}

static void judge(campaign *run, errand *job, job_kind kind) {
    const known_case *known = job->known;
    const gpuj2k_report *found = &job->report, encoded = {.bytes = known->origin->stream.size};
    const gpuj2k_report *alone = kind == DECODING   ? &known->decoded.report
                                 : kind == ENCODING ? &encoded
                                                    : &known->transcoding;
    const byte_array wanted = kind == DECODING   ? known->decoded.samples
                              : kind == ENCODING ? known->origin->stream
                                                 : known->transcoded;
    const bool is_cancelled = job->was_cancelled && found->status == GPUJ2K_E_CANCELLED;
    const bool is_same =
        found->status == alone->status &&
        (found->status < 0 ||
         (found->warnings == alone->warnings && found->bytes == alone->bytes &&
          bytes_equal(kind == DECODING ? job->target.samples : job->output, wanted)));
    if (!is_cancelled && !is_same)
        give_up("job kind %d on case %td (%s) gives %s (%s) among others and %s (%s) alone%s", kind,
                known - run->cases, case_describe(&known->origin->plan).chars,
                gpuj2k_status_name(found->status), found->message,
                gpuj2k_status_name(alone->status), alone->message,
                found->status < 0 ? "" : "; bytes or warnings may differ");
    run->jobs++;
    run->cancelled += is_cancelled;
    run->refused += found->status < 0 && !is_cancelled;
    run->on_gpu += found->backend == GPUJ2K_CUDA;
    request_free(&job->target);
    bytes_free(&job->output);
}

static gpuj2k_encode_job encoding_of(const errand *job) {
    const specimen *origin = job->known->origin;
    return (gpuj2k_encode_job){sizeof(gpuj2k_encode_job), .from = &origin->input.pixels,
                               .coding = &origin->coding, .to = &job->sink};
}

static gpuj2k_transcode_job transcoding_of(const known_case *known, const gpuj2k_sink *sink) {
    return (gpuj2k_transcode_job){sizeof(gpuj2k_transcode_job), known->origin->transcoding_flags,
                                  .image = known->decoded.image, .to = sink};
}

static void call_and_wait(caller *self, job_kind kind, bool uses_device) {
    gpuj2k_codec *codec = self->run->codec;
    errand job;
    start_errand(self, &job, kind);
    const gpuj2k_encode_job encoding = encoding_of(&job);
    const gpuj2k_transcode_job transcoding = transcoding_of(job.known, &job.sink);
    if (uses_device)
        move_to_device(self, &job);
    if (kind == DECODING)
        gpuj2k_decode_image(codec, job.target.image, &job.target.view, &job.target.pixels,
                            uses_device ? device_stream_handle(self->stream) : NULL, &job.report);
    else if (kind == ENCODING)
        gpuj2k_encode(codec, &encoding, &job.report);
    else
        gpuj2k_transcode(codec, &transcoding, &job.report);
    if (uses_device)
        fetch_from_device(self, &job, 1);
    judge(self->run, &job, kind);
}

static gpuj2k_batch *submit(gpuj2k_codec *codec, errand *jobs, size_t count, job_kind kind,
                            void *stream) {
    gpuj2k_decode_job decodings[LARGEST_BATCH];
    gpuj2k_encode_job encodings[LARGEST_BATCH];
    gpuj2k_transcode_job transcodings[LARGEST_BATCH];
    for (size_t i = 0; i < count; i++) {
        const request *target = &jobs[i].target;
        decodings[i] = (gpuj2k_decode_job){sizeof *decodings, .image = target->image,
                                           .view = &target->view, .to = &target->pixels};
        encodings[i] = encoding_of(&jobs[i]);
        transcodings[i] = transcoding_of(jobs[i].known, &jobs[i].sink);
    }
    gpuj2k_batch *batch = NULL;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (kind == DECODING)
        gpuj2k_submit_decode(codec, decodings, count, stream, &batch, &report);
    else if (kind == ENCODING)
        gpuj2k_submit_encode(codec, encodings, count, NULL, &batch, &report);
    else
        gpuj2k_submit_transcode(codec, transcodings, count, &batch, &report);
    if (!batch)
        give_up("a batch was refused: %s", report.message);
    return batch;
}

static void note_ending(void *user, gpuj2k_batch *batch, size_t index) {
    errand *job = (errand *)user + index;
    job->endings++;
    gpuj2k_job_wait(batch, index, 0, &job->report);
}

/* Cancels at different moments, by waiting for some of the other jobs in between. */
static void cancel_some(caller *self, gpuj2k_batch *batch, errand *jobs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (random_one_in(&self->source, 4))
            gpuj2k_job_wait(batch, i ? i - 1 : 0, i ? -1 : 1, NULL);
        if (!random_one_in(&self->source, CANCEL_ONE_IN))
            continue;
        const bool cancels_all = random_one_in(&self->source, 8);
        for (size_t j = 0; j < count; j++)
            jobs[j].was_cancelled |= cancels_all || j == i;
        if (cancels_all)
            gpuj2k_batch_cancel(batch);
        else
            gpuj2k_job_cancel(batch, i);
    }
}

static void call_with_batch(caller *self, job_kind kind, bool uses_device) {
    errand jobs[LARGEST_BATCH];
    const size_t count = random_between(&self->source, 1, LARGEST_BATCH);
    const bool has_callback = random_one_in(&self->source, 2);
    for (errand *job = jobs; job < jobs + count; job++) {
        start_errand(self, job, kind);
        if (uses_device)
            move_to_device(self, job);
    }
    gpuj2k_batch *batch = submit(self->run->codec, jobs, count, kind,
                                 uses_device ? device_stream_handle(self->stream) : NULL);
    if (has_callback)
        gpuj2k_batch_on_job_end(batch, note_ending, jobs);
    if (uses_device)
        fetch_from_device(self, jobs, count);
    cancel_some(self, batch, jobs, count);
    for (size_t i = 0; !has_callback && i < count; i++)
        gpuj2k_job_wait(batch, i, -1, &jobs[i].report);
    gpuj2k_batch_destroy(batch);
    for (errand *job = jobs; job < jobs + count; job++) {
        if (job->endings != has_callback)
            give_up("a job's end was announced %u times", job->endings);
        judge(self->run, job, kind);
    }
}

static void *act_as_caller(void *argument) {
    caller *self = argument;
    campaign *run = self->run;
    if (run->options->backend == GPUJ2K_CUDA && !(self->stream = device_stream_create()))
        give_up("cannot make a stream");
    for (const uint64_t end = run->end; run->jobs < end;) {
        const job_kind kind = random_one_in(&self->source, 2)
                                  ? DECODING
                                  : (job_kind)random_between(&self->source, ENCODING, TRANSCODING);
        const bool uses_device =
            kind == DECODING && self->stream && random_one_in(&self->source, 2);
        (random_one_in(&self->source, 2) ? call_and_wait : call_with_batch)(self, kind,
                                                                            uses_device);
        if (random_one_in(&self->source, TRIM_ONE_IN))
            gpuj2k_codec_trim(run->codec);
    }
    device_stream_destroy(self->stream);
    return NULL;
}

static void run_callers(campaign *run, gpuj2k_config config, uint64_t jobs) {
    caller callers[CALLERS];
    config.threads = CODEC_THREADS;
    run->codec = create_codec(config);
    run->end = run->jobs + jobs;
    for (caller *each = callers; each < callers + CALLERS; each++) {
        *each = (caller){run, .source = {random_bits(&run->source)}};
        if (pthread_create(&each->thread, NULL, act_as_caller, each) != 0)
            give_up("cannot start a thread");
    }
    for (const caller *each = callers; each < callers + CALLERS; each++)
        pthread_join(each->thread, NULL);
    gpuj2k_codec_destroy(run->codec);
}

/* Gives the most working memory that it took. */
static uint64_t learn_case(campaign *run, known_case *known, bool is_damaged) {
    gpuj2k_codec *alone = stress_codec(GPUJ2K_CPU, CODEC_THREADS);
    for (;;) {
        if (is_damaged)
            known->stream = damaged_copy(&run->source, known->origin->stream);
        else
            bytes_write_at(&known->stream, 0, known->origin->stream.data,
                           known->origin->stream.size);
        const gpuj2k_source source = {sizeof source, .data = known->stream.data,
                                      .size = known->stream.size};
        const gpuj2k_view view = {.flags =
                                      random_one_in(&run->source, 2) ? GPUJ2K_ACCEPT_PARTIAL : 0};
        gpuj2k_image *image;
        gpuj2k_open(alone, &source, &image, NULL);
        if (request_create(&known->decoded, image, view))
            break;
        gpuj2k_close(image);
        bytes_free(&known->stream);
    }
    decode_requests(alone, &known->decoded, 1);
    const gpuj2k_sink sink = {sizeof sink, .user = &known->transcoded, .write_at = bytes_write_at};
    const gpuj2k_transcode_job transcoding = transcoding_of(known, &sink);
    known->transcoding = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_transcode(alone, &transcoding, &known->transcoding);
    encode_specimens(alone, known->origin, 1);
    const gpuj2k_usage usage = usage_of(alone);
    gpuj2k_codec_destroy(alone);
    return usage.peak_host_bytes;
}

/* On a GPU, each trial for a PSNR takes staging buffers, so no figure of the CPU's tells its need.
 */
static uint64_t most_bytes_for_a_psnr(const specimen *specimens) {
    uint64_t most = 0;
    for (const specimen *item = specimens; item < specimens + SPECIMENS; item++) {
        if (item->plan.psnr == 0)
            continue;
        gpuj2k_codec *alone = stress_codec(GPUJ2K_CUDA, CODEC_THREADS);
        encode_specimens(alone, item, 1);
        const gpuj2k_usage usage = usage_of(alone);
        gpuj2k_codec_destroy(alone);
        most = usage.peak_host_bytes > most ? usage.peak_host_bytes : most;
        most = usage.peak_device_bytes > most ? usage.peak_device_bytes : most;
    }
    return most;
}

void check_shared(const stress_options *options) {
    /* What a CUDA queue takes for its staging buffers, however small the job. */
    const uint64_t staging_bytes = 6 << 20;
    specimen *specimens = specimens_create(SPECIMENS, options);
    campaign *run = allocate_zeroed(1, sizeof *run);
    run->options = options;
    run->source = (generator){options->seed};
    uint64_t most_bytes = 0;
    for (size_t i = 0; i < CASES; i++) {
        run->cases[i].origin = &specimens[i % SPECIMENS];
        const uint64_t bytes = learn_case(run, &run->cases[i], i >= SPECIMENS);
        most_bytes = bytes > most_bytes ? bytes : most_bytes;
    }
    /* Half of the run has memory for the largest job alone, so that neighbours get in the way. */
    const bool has_gpu = options->backend == GPUJ2K_CUDA;
    const uint64_t usual = has_gpu ? 2 * most_bytes + staging_bytes : most_bytes;
    const uint64_t for_trials = has_gpu ? most_bytes_for_a_psnr(specimens) : 0;
    const uint64_t tight = for_trials > usual ? for_trials : usual;
    const uint32_t rounds = has_gpu ? 4 : 2;
    alarm(HANG_SECONDS);
    for (uint32_t round = 0; round < rounds; round++)
        run_callers(run,
                    (gpuj2k_config){.backend = round < 2 ? options->backend : GPUJ2K_AUTO,
                                    .max_host_bytes = round % 2 ? tight : 0,
                                    .max_device_bytes = round % 2 ? tight : 0},
                    options->count / rounds);
    alarm(0);
    printf("%d threads ran %" PRIu64 " jobs on one codec, %" PRIu64 " of them on the GPU. %" PRIu64
           " were cancelled. The rest ended as they do alone on the CPU, %" PRIu64
           " of them in an error.\n",
           CALLERS, (uint64_t)run->jobs, (uint64_t)run->on_gpu, (uint64_t)run->cancelled,
           (uint64_t)run->refused);
    if (!run->cancelled || !run->refused)
        give_up("the run is too short to meet both a cancellation and an error");
    for (known_case *known = run->cases; known < run->cases + CASES; known++) {
        gpuj2k_close(known->decoded.image);
        request_free(&known->decoded);
        bytes_free(&known->stream);
        bytes_free(&known->transcoded);
    }
    free(run);
    specimens_free(specimens, SPECIMENS);
}
