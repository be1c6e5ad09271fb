/* Each command returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options/settings.h"

int run_conversion(const settings *asked); /* encode, decode, transcode and check */
int run_info(const settings *asked);
int run_compare(const settings *asked);
int run_devices(const settings *asked);
int run_exec(char **words); /* a program and its arguments; returns only if it cannot be run */

/* For one of `count` devices, which share the threads and the memory. */
gpuj2k_config config_of_device(const settings *asked, uint32_t index, uint32_t count);
/* Says what is wrong if it returns NULL. */
gpuj2k_codec *codec_start(const gpuj2k_config *config);
void codec_end(gpuj2k_codec *codec);

#endif
