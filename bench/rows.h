/* The groups of rows. Each runs those of its rows that the session wants. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include "bench/session.h"

void run_codec_rows(session *run);   /* batch/, single/, host/, pageable/, memory/ */
void run_cliff_rows(session *run);   /* cliffs/ */
void run_caller_rows(session *run);  /* callers/ */
void run_wavelet_rows(session *run); /* wavelet/, scaling/ */
void run_region_rows(session *run);  /* region/ */
void run_resize_rows(session *run);  /* resize/ */
void run_cpu_rows(session *run);     /* cpu/ */
void run_folder_rows(session *run);  /* auto/, tiffs/ */
void run_command_rows(session *run); /* command/ */

#endif
