/* The seconds after which a test is stopped. All tests of one program must use the same value:
 * Criterion's runner leaks when a test's deadline comes before that of one which still runs, and
 * LeakSanitizer then fails the program. */
#ifndef TESTS_SUPPORT_DEADLINES_H
#define TESTS_SUPPORT_DEADLINES_H

enum {
    DEADLOCK_SECONDS = 60, /* for the scheduler, whose faults may be waits without end */
    PROMPT_SECONDS = 8     /* for the container, where a hostile file must cost little */
};

#endif
