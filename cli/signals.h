#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

/* Makes a closed pipe and a file size limit into write errors. */
void survive_failed_writes(void);
/* Makes an interrupt remove unfinished outputs first. Call it before any thread starts. */
void tidy_up_on_interrupt(void);

#endif
