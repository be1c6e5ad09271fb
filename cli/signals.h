#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

/* Makes a closed pipe and a file size limit into write errors. */
void survive_failed_writes(void);
/* Makes an input that is lost in mid-read end the command with a message and status 1. */
void explain_failed_reads(void);
/* Makes an interrupt or a lost input remove unfinished outputs. Call it before any thread starts.
 */
void tidy_up_on_interrupt(void);

#endif
