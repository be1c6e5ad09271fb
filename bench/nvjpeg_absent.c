#include "bench/nvjpeg.h"

#define UNAVAILABLE(unused) ((void)(unused), give_up("this build has no nvJPEG2000"))

const char *nvjpeg_version(void) { return NULL; }
nvjpeg_peer *nvjpeg_create(const workload *work) { UNAVAILABLE(work); }
void nvjpeg_destroy(nvjpeg_peer *peer) { UNAVAILABLE(peer); }
void run_nvjpeg(void *context, size_t count) { (void)count, UNAVAILABLE(context); }
