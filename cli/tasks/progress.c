#include "cli/tasks/progress.h"
#include "cli/messages/text.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

#define SECONDS_BETWEEN_UPDATES 0.1

double seconds_now(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void progress_start(progress *meter, const run_plan *plan, bool is_quiet) {
    const double now = seconds_now();
    *meter = (progress){.lock = PTHREAD_MUTEX_INITIALIZER,
                        .plan = plan,
                        .is_shown = !is_quiet && !plan->is_stream && isatty(STDERR_FILENO),
                        .total_files = plan->count,
                        .started = now,
                        .last_shown = plan->count > 1 ? 0 : now};
}

static size_t files_handled(const progress *meter) {
    return meter->counts[FILE_DONE] + meter->counts[FILE_FAILED];
}

static void show(const progress *meter, double elapsed) {
    const double share = fmin((double)meter->size_done / (double)meter->plan->total_size, 1);
    const unsigned left = (unsigned)(elapsed * (1 - share) / share + 0.5);
    char files[80] = "", line[160];
    if (meter->total_files > 1)
        (void)snprintf(files, sizeof files, "%zu/%zu files, %.1f files/s, ",
                       files_handled(meter) + meter->counts[FILE_SKIPPED], meter->total_files,
                       (double)files_handled(meter) / elapsed);
    (void)snprintf(line, sizeof line, "%3.0f%%  %s%.1f MB/s, %u:%02u:%02u left", 100 * share, files,
                   (double)meter->size_done / elapsed / 1e6, left / 3600, left / 60 % 60,
                   left % 60);
    show_status(line);
}

void progress_advance(progress *meter, uint64_t size) {
    if (!meter->is_shown || !size)
        return;
    pthread_mutex_lock(&meter->lock);
    meter->size_done += size;
    const double now = seconds_now();
    if (now - meter->last_shown >= SECONDS_BETWEEN_UPDATES) {
        meter->last_shown = now;
        show(meter, now - meter->started);
    }
    pthread_mutex_unlock(&meter->lock);
}

void progress_count(progress *meter, file_outcome outcome, uint64_t size) {
    pthread_mutex_lock(&meter->lock);
    meter->counts[outcome]++;
    pthread_mutex_unlock(&meter->lock);
    progress_advance(meter, size);
}

void progress_expect_more(progress *meter, size_t files) {
    pthread_mutex_lock(&meter->lock);
    meter->total_files += files;
    pthread_mutex_unlock(&meter->lock);
}

void progress_end(progress *meter, bool wants_summary) {
    const double elapsed = seconds_now() - meter->started;
    show_status(NULL);
    if (wants_summary)
        say("%zu done, %zu skipped, %zu failed in %.2f s (%.1f files/s)", meter->counts[FILE_DONE],
            meter->counts[FILE_SKIPPED], meter->counts[FILE_FAILED], elapsed,
            (double)files_handled(meter) / elapsed);
}
