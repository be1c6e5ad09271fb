/* Forking a process that has other threads. */
#ifndef KIT_FORKING_H
#define KIT_FORKING_H

#include <sys/types.h>

/* Returns after a moment at which every other thread slept. Gives up if none comes in 30 s. */
void await_sleeping_threads(void);
/* Like fork, but the child may allocate in any build, and ends if the calling thread does. */
pid_t fork_beside_threads(void);

#endif
