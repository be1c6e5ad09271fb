#include "cli/signals.h"

#include "cli/formats/files.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static sigset_t interrupts;

void survive_failed_writes(void) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

static void *await_interrupt(void *unused) {
    /* Not through stdio, whose lock a blocked thread may hold. */
    static const char message[] = "\ngpuj2k: interrupted; unfinished outputs are removed\n";
    int number;
    if (sigwait(&interrupts, &number) != 0)
        return unused;
    output_abandon_all();
    const size_t skipped = isatty(STDERR_FILENO) ? 0 : 1;
    (void)!write(STDERR_FILENO, message + skipped, sizeof message - 1 - skipped);
    /* Dying of the signal itself tells a calling shell to stop as well. */
    (void)pthread_sigmask(SIG_UNBLOCK, &interrupts, NULL);
    (void)raise(number);
    _exit(128 + number);
}

void tidy_up_on_interrupt(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    (void)sigemptyset(&interrupts);
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        struct sigaction current; /* what nohup has set aside stays so */
        if (sigaction(numbers[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
            (void)sigaddset(&interrupts, numbers[i]);
    }
    pthread_t thread;
    (void)pthread_sigmask(SIG_BLOCK, &interrupts, NULL);
    if (pthread_create(&thread, NULL, await_interrupt, NULL) == 0)
        (void)pthread_detach(thread);
    else
        (void)pthread_sigmask(SIG_UNBLOCK, &interrupts, NULL);
}
