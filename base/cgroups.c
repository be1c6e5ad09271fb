/* /proc/self/cgroup names the process's group in each hierarchy: there is one for each set of
 * controllers in version 1, and a single one in version 2. A machine may have both kinds.
 * /proc/self/mountinfo says where a hierarchy shows as folders, and from which group down, since a
 * container sees only its own branch. A limit on any group above the process's binds it too, so
 * each folder is read on the way up to the mount point. See cgroups(7) and proc(5). */
#include "base/cgroups.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *root;
    /* The process's, in version 1 and in version 2; empty for none. */
    char groups[CGROUP_RESOURCES][2][PATH_MAX];
    uint64_t *limits;
} group_search;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length > 0 && length < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The positive number after `key` on the first line that starts with it. "max", -1 and a missing
 * file give UINT64_MAX. A second number on the line goes to `second`, unless that is NULL. */
static uint64_t read_number(const char *folder, const char *name, const char *key,
                            uint64_t *second) {
    FILE *file = open_in(folder, name);
    if (!file)
        return UINT64_MAX;
    char line[128], *rest = NULL;
    int64_t number = 0;
    while (!rest && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            number = strtoll(line + strlen(key), &rest, 10);
    if (rest && second)
        *second = strtoull(rest, NULL, 10);
    (void)fclose(file);
    return number > 0 ? (uint64_t)number : UINT64_MAX;
}

static uint64_t cores_of(const char *folder, bool is_unified) {
    uint64_t period = 0;
    const uint64_t quota =
        read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", "", &period);
    if (quota == UINT64_MAX)
        return UINT64_MAX;
    period = is_unified ? period : read_number(folder, "cpu.cfs_period_us", "", NULL);
    return period && period != UINT64_MAX ? (quota - 1) / period + 1 : UINT64_MAX;
}

/* A process above memory.high is slowed to a crawl. */
static uint64_t memory_of(const char *folder, bool is_unified) {
    if (is_unified)
        return min_u64(read_number(folder, "memory.max", "", NULL),
                       read_number(folder, "memory.high", "", NULL));
    return read_number(folder, "memory.limit_in_bytes", "", NULL);
}

static bool lists_controller(const char *list, cgroup_resource resource) {
    const char *name = resource == CGROUP_CORES ? "cpu" : "memory";
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return true;
    }
    return false;
}

/* A line is "number:controllers:group", and version 2 lists no controllers. */
static void note_group(group_search *search, char *line) {
    (void)strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line || strlen(line) >= PATH_MAX)
        return;
    for (cgroup_resource resource = 0; resource < CGROUP_RESOURCES; resource++)
        if (!*controllers || lists_controller(controllers, resource))
            memcpy(search->groups[resource][!*controllers], line, strlen(line) + 1);
}

/* The kernel writes spaces and backslashes in mountinfo's paths as three octal digits. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; from++) {
        const bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(is_escape ? (from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7) : *from);
        from += is_escape ? 3 : 0;
    }
    *to = '\0';
    return path;
}

/* The rest of a group's path below `top`, or NULL if it lies elsewhere. */
static const char *path_below(const char *group, const char *top) {
    const size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (!*group || strncmp(group, top, length) != 0 || (group[length] && group[length] != '/'))
        return NULL;
    const char *rest = group + length;
    if (strncmp(rest, "/..", 3) == 0 && (!rest[3] || rest[3] == '/'))
        return NULL;
    return strcmp(rest, "/") == 0 ? "" : rest;
}

static uint64_t lowest_on_way_up(const char *root, const char *mount, const char *below,
                                 cgroup_resource resource, bool is_unified) {
    char folder[PATH_MAX];
    const int length = snprintf(folder, sizeof folder, "%s%s%s", root, mount, below);
    if (length <= 0 || length >= PATH_MAX)
        return UINT64_MAX;
    const bool is_memory = resource == CGROUP_MEMORY_BYTES;
    /* Version 1 also tells of the memory limits of groups that lie above the mount point. */
    uint64_t lowest = is_memory && !is_unified
                          ? read_number(folder, "memory.stat", "hierarchical_memory_limit ", NULL)
                          : UINT64_MAX;
    char *const branch = folder + length - strlen(below);
    for (char *end = folder + length; end; end = strrchr(branch, '/')) {
        *end = '\0';
        lowest = min_u64(lowest, (is_memory ? memory_of : cores_of)(folder, is_unified));
    }
    return lowest;
}

/* A line is "id parent device top mount options [tags] - type source options". */
static void note_mount(group_search *search, char *line) {
    char *tail = strstr(line, " - cgroup");
    if (!tail)
        return;
    *tail = '\0';
    tail += strlen(" - ");
    char *fields[5];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&line, " ");
    const bool is_unified = strcmp(strsep(&tail, " "), "cgroup2") == 0;
    (void)strsep(&tail, " ");
    if (!line || !tail)
        return;
    const char *top = unescape(fields[3]), *mount = unescape(fields[4]);
    for (cgroup_resource resource = 0; resource < CGROUP_RESOURCES; resource++) {
        const char *below = path_below(search->groups[resource][is_unified], top);
        if (below && (is_unified || lists_controller(tail, resource)))
            search->limits[resource] =
                min_u64(search->limits[resource],
                        lowest_on_way_up(search->root, mount, below, resource, is_unified));
    }
}

static void read_lines(group_search *search, const char *name,
                       void (*note_line)(group_search *search, char *line)) {
    FILE *file = open_in(search->root, name);
    if (!file)
        return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        note_line(search, line);
    }
    free(line);
    (void)fclose(file);
}

void cgroup_limits(const char *root, uint64_t limits[CGROUP_RESOURCES]) {
    group_search search = {.root = root, .limits = limits};
    limits[CGROUP_CORES] = limits[CGROUP_MEMORY_BYTES] = UINT64_MAX;
    read_lines(&search, "proc/self/cgroup", note_group);
    read_lines(&search, "proc/self/mountinfo", note_mount);
}
