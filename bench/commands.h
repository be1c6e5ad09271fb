/* Timing whole processes on files. A command that fails ends the program. */
#ifndef BENCH_COMMANDS_H
#define BENCH_COMMANDS_H

#include "bench/session.h"

/* The path of gpuj2k, which lies beside this program, or of a peer's program: beside this one,
 * where scripts/fetch-peers put it, or in PATH. Empty if it is nowhere. */
phrase find_program(const session *run, const char *name);
/* Runs it once. The arguments are separated by spaces, and "@" stands for the folder. */
double seconds_of_command(const char *program, const char *arguments, const char *folder);
/* The median of as many runs as fit in ten times run->seconds, and of one at least. */
double typical_seconds_of_command(const session *run, const char *program, const char *arguments,
                                  const char *folder);
/* How far a file, JPEG 2000 or not, is from the picture. The codec decodes the former. */
distance file_distance(gpuj2k_codec *codec, const char *path, const gpuj2k_pixels *expected);

#endif
