/* Damaged streams in batches with good ones. The good ones must be exact, and the damaged ones
 * must end just as they do alone on the CPU. */
#include <inttypes.h>
#include <unistd.h>

#include "kit/subject.h"
#include "tests/stress/stress.h"

enum { MOST_SPECIMENS = 200, BATCH_SIZE = 250, GOOD_ONE_IN = 5, HANG_SECONDS = 600 };

typedef struct {
    generator source;
    const specimen *specimens;
    size_t specimen_count;
    gpuj2k_codec *codec, *reference;
    uint64_t damaged, damaged_ht, good, unopened, accepted, partial;
} campaign;

/* Streams whose headers are refused never reach a batch, so they do not count. */
static byte_array add_damaged(campaign *run, const specimen *good, request *item) {
    for (;; run->unopened++) {
        byte_array stream = damaged_copy(&run->source, good->stream);
        const gpuj2k_view view = {.flags =
                                      random_one_in(&run->source, 2) ? GPUJ2K_ACCEPT_PARTIAL : 0};
        if (request_create(item, open_stream(stream, NULL), view)) {
            run->damaged++;
            run->damaged_ht += good->coding.flags & GPUJ2K_HT;
            return stream;
        }
        gpuj2k_close(item->image);
        bytes_free(&stream);
    }
}

static void judge_damaged(campaign *run, const request *item, byte_array stream) {
    request alone;
    request_create(&alone, item->image, item->view);
    decode_requests(run->reference, &alone, 1);
    const gpuj2k_report *found = &item->report, *expected = &alone.report;
    const bool is_same = found->status == expected->status &&
                         (found->status < 0 || (found->warnings == expected->warnings &&
                                                bytes_equal(item->samples, alone.samples)));
    if (!is_same || found->status < GPUJ2K_E_LIMIT || (found->status && !*found->message)) {
        bytes_write("damaged.j2k", stream);
        give_up("damaged.j2k, with view flags %u, gives %s (%s) in a batch and %s (%s) alone on "
                "the CPU%s",
                item->view.flags, gpuj2k_status_name(found->status), found->message,
                gpuj2k_status_name(expected->status), expected->message,
                found->status < 0 ? "" : "; samples or warnings may differ");
    }
    run->accepted += found->status == GPUJ2K_OK;
    run->partial += found->status == GPUJ2K_PARTIAL;
    request_free(&alone);
}

static void run_batch(campaign *run, uint64_t total) {
    request *items = allocate_zeroed(BATCH_SIZE, sizeof *items);
    const specimen *origins[BATCH_SIZE];
    byte_array damaged[BATCH_SIZE] = {0};
    size_t count = 0;
    for (; count < BATCH_SIZE && run->damaged < total; count++) {
        origins[count] = &run->specimens[random_bits(&run->source) % run->specimen_count];
        if (count % GOOD_ONE_IN)
            damaged[count] = add_damaged(run, origins[count], &items[count]);
        else
            run->good += request_create(&items[count], open_stream(origins[count]->stream, NULL),
                                        (gpuj2k_view){0});
    }
    alarm(HANG_SECONDS);
    decode_requests(run->codec, items, count);
    for (size_t i = 0; i < count; i++) {
        if (damaged[i].data)
            judge_damaged(run, &items[i], damaged[i]);
        else if (items[i].report.status != GPUJ2K_OK ||
                 !bytes_equal(items[i].samples, origins[i]->samples))
            give_up("a good image was spoilt by its batch: %s", items[i].report.message);
        gpuj2k_close(items[i].image);
        request_free(&items[i]);
        bytes_free(&damaged[i]);
    }
    alarm(0);
    free(items);
}

void check_damage(const stress_options *options) {
    const size_t specimen_count = options->count < MOST_SPECIMENS ? options->count : MOST_SPECIMENS;
    specimen *specimens = specimens_create(specimen_count, options);
    campaign run = {{options->seed},
                    specimens,
                    specimen_count,
                    stress_codec(options->backend, 0),
                    .reference = stress_codec(GPUJ2K_CPU, 1)};
    while (run.damaged < options->count)
        run_batch(&run, options->count);
    printf("%" PRIu64 " damaged streams (%" PRIu64 " HT) ended as on the CPU: %" PRIu64
           " decoded, %" PRIu64 " partly, the rest refused. %" PRIu64
           " good ones among them were exact. %" PRIu64
           " more had headers too damaged to reach a batch.\n",
           run.damaged, run.damaged_ht, run.accepted, run.partial, run.good, run.unopened);
    gpuj2k_codec_destroy(run.codec);
    gpuj2k_codec_destroy(run.reference);
    specimens_free(specimens, specimen_count);
}
