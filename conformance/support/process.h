/* Other programs, clocks and scratch folders. */
#ifndef CONFORMANCE_SUPPORT_PROCESS_H
#define CONFORMANCE_SUPPORT_PROCESS_H

#include "kit/basics.h"

double seconds_now(void);
/* Takes a path, or a name to look for in PATH. */
bool program_exists(const char *name);
/* Says whether the command, which ends with NULL, succeeded. All that it prints goes to a file. */
bool run_program(const char *const *command, const char *output_path);
/* Runs a peer that may crash in a child process, from which the bytes that it makes come back. */
bool run_isolated(bool (*make)(void *context, byte_array *made, phrase *why), void *context,
                  byte_array *made, phrase *why);
/* In TMPDIR. */
phrase scratch_folder_create(void);
void scratch_folder_remove(const char *path);

#endif
