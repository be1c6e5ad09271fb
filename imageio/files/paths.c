#include "imageio/files/files.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool extension_is_gzip(const char *extension) {
    const size_t length = strlen(extension);
    return length >= 3 && !strcasecmp(extension + length - 3, ".gz");
}

int path_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

char *path_folder(const char *path) {
    char *folder;
    return asprintf(&folder, "%.*s.", path_folder_length(path), path) < 0 ? NULL : folder;
}

const char *path_extension(const char *path) {
    const char *name = path + path_folder_length(path);
    const size_t length = strlen(name);
    const char *dot = memrchr(name, '.', extension_is_gzip(name) ? length - 3 : length);
    return dot ? dot + 1 : name + length;
}

int path_stem_length(const char *path) {
    const char *name = path + path_folder_length(path), *extension = path_extension(name);
    return (int)(extension > name + 1 && extension[-1] == '.' ? (size_t)(extension - 1 - path)
                                                              : strlen(path));
}

bool path_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
