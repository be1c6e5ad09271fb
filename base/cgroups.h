/* The limits that Linux control groups put on this process. */
#ifndef BASE_CGROUPS_H
#define BASE_CGROUPS_H

#include "base/portable.h"

typedef enum { CGROUP_CORES, CGROUP_MEMORY_BYTES, CGROUP_RESOURCES } cgroup_resource;

/* For each resource, the lowest limit of the process's groups and all above them, or UINT64_MAX.
 * A share of a core counts as a whole one. All come at once, since Linux is slow to list its
 * mounts. `root` comes before every path, and is "" for the real system. */
void cgroup_limits(const char *root, uint64_t limits[CGROUP_RESOURCES]);

#endif
