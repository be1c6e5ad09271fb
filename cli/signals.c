#include "cli/signals.h"

#include "imageio/files/files.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static sigset_t interrupts, awaited; /* the second has SIGBUS as well */
static pthread_t tidier;
static atomic_bool has_tidier;

void survive_failed_writes(void) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

static _Noreturn void end_for_lost_input(void) {
    static const char message[] =
        "gpuj2k: an input cannot be read: its disk failed, or it was cut meanwhile\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

/* Inputs are mapped, so one that is cut or cannot be read faults in whichever thread reads it.
 * Removing the outputs takes a lock, which a handler may not, and returning would fault again. But
 * a signal that was sent may have stopped the lock's holder, so that thread must go on. */
static void on_lost_input(int number, siginfo_t *cause, void *context) {
    (void)context;
    if (!has_tidier || pthread_kill(tidier, number) != 0)
        end_for_lost_input();
    const bool was_sent = cause->si_code <= SI_USER;
    if (!was_sent)
        for (;;)
            (void)pause();
}

void explain_failed_reads(void) {
    const struct sigaction action = {.sa_sigaction = on_lost_input,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    (void)sigaction(SIGBUS, &action, NULL);
}

static void *await_interrupt(void *unused) {
    /* Not through stdio, whose lock a blocked thread may hold. */
    static const char message[] = "\ngpuj2k: interrupted; unfinished outputs are removed\n";
    int number;
    if (sigwait(&awaited, &number) != 0)
        return unused;
    output_abandon_all();
    if (number == SIGBUS)
        end_for_lost_input();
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
    awaited = interrupts;
    (void)sigaddset(&awaited, SIGBUS);
    sigset_t before;
    (void)pthread_sigmask(SIG_BLOCK, &awaited, &before);
    has_tidier = pthread_create(&tidier, NULL, await_interrupt, NULL) == 0;
    /* Only that thread keeps SIGBUS blocked: where it is, a fault kills with no handler. */
    if (has_tidier) {
        (void)pthread_detach(tidier);
        (void)sigorset(&before, &before, &interrupts);
    }
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}
