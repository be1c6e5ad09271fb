/* The limits that Linux control groups put on this process. */
#ifndef BASE_CGROUPS_H
#define BASE_CGROUPS_H

#include "base/portable.h"

typedef enum { CGROUP_CORES, CGROUP_MEMORY_BYTES } cgroup_resource;

/* The lowest limit of the process's groups and all above them, or UINT64_MAX. A share of a core
 * counts as a whole one. `root` comes before every path, and is "" for the real system. */
uint64_t cgroup_limit(const char *root, cgroup_resource resource);

#endif
