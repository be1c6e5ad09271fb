/* What there is to tell the user about one file. */
#ifndef IMAGEIO_FILES_REMARKS_H
#define IMAGEIO_FILES_REMARKS_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {         /* starts as all zeros */
    char error[512];     /* the first one */
    char warnings[1536]; /* a line each */
    bool over_memory_limit;
    bool has_pages;       /* the error is that the file holds several, which list_pages can give */
    bool is_damaged;      /* the error is the input's own fault, and no limit or failure of ours */
    bool has_loss;        /* the output lacks something that the input has */
    bool has_needed_loss; /* and that is something which --strip would keep */
} remarks;

__attribute__((format(printf, 2, 3), cold)) void note_error(remarks *notes, const char *format,
                                                            ...);
__attribute__((format(printf, 2, 3), cold)) void note_warning(remarks *notes, const char *format,
                                                              ...);
/* For `return refuse(...)` in a function that returns whether it worked. */
#define refuse(...) (note_error(__VA_ARGS__), false)
#define refuse_memory(notes) refuse(notes, "out of memory")
#define note_loss(notes, ...) ((notes)->has_loss = true, note_warning(notes, __VA_ARGS__))

#ifdef __cplusplus
}
#endif
#endif
