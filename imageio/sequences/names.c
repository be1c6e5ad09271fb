/* The names of numbered files. */
#include "imageio/sequences/frames.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t start, end; /* of the digits; equal if there are none */
    uint64_t value;
} frame_number;

static frame_number number_in(const char *path) {
    const size_t name = (size_t)path_folder_length(path);
    size_t end = (size_t)path_stem_length(path);
    while (end > name && !isdigit((unsigned char)path[end - 1]))
        end--;
    size_t start = end;
    while (start > name && isdigit((unsigned char)path[start - 1]))
        start--;
    return (frame_number){start, end, start < end ? strtoull(path + start, NULL, 10) : 0};
}

bool frames_are_of_one_sequence(const char *a, const char *b) {
    const frame_number one = number_in(a), other = number_in(b);
    return one.start < one.end && other.start < other.end && one.start == other.start &&
           !strncmp(a, b, one.start) && !strcmp(a + one.end, b + other.end);
}

bool check_frame_follows(const char *before, const char *name, remarks *notes) {
    const uint64_t last = number_in(before).value, own = number_in(name).value;
    if (own <= last)
        return refuse(notes, "%.200s comes after %.200s, out of order", name, before);
    return own == last + 1 || refuse(notes, "number %ju is missing between %.200s and %.200s",
                                     (uintmax_t)last + 1, before, name);
}

char *numbered_path(const char *path, uint64_t number, int digits) {
    const int stem = path_stem_length(path);
    char *numbered;
    return asprintf(&numbered, "%.*s_%0*ju%s", stem, path, digits, (uintmax_t)number, path + stem) <
                   0
               ? NULL
               : numbered;
}
