/* Inputs that are the numbered frames of a film, or pages of a book, of which none may be missing.
 */
#include "cli/messages/text.h"
#include "cli/tasks/plan.h"

#include <stdlib.h>
#include <string.h>

static int by_input(const void *left, const void *right) {
    return strverscmp(((const planned_file *)left)->input, ((const planned_file *)right)->input);
}

/* A list of files is a choice, such as one machine's share of a reel, so it may have gaps. */
bool plan_check_sequences(const settings *asked, run_plan *plan) {
    const bool is_film = asked->command == COMMAND_ENCODE && asked->coding.profile;
    if (!is_film && !asked->joins)
        return true;
    if (is_film)
        qsort(plan->files, plan->count, sizeof *plan->files, by_input);
    const read_options options = reading_options(asked, NULL);
    for (planned_file *file = plan->files + 1, *before = plan->files;
         file < plan->files + plan->count; before = file++) {
        remarks notes = {0};
        if (!frames_are_of_one_sequence(before->input, file->input))
            continue;
        if (!before->is_listed && !file->is_listed &&
            !check_frame_follows(before->input, file->input, &notes))
            return complain("%s; nothing was done, and --files-from takes any list of files",
                            notes.error);
        if (is_film && !asked->raw_layout)
            file->first_frame = before->first_frame.shape.width
                                    ? before->first_frame
                                    : peek_at_frame(before->input, &options, asks_for_cinema(asked),
                                                    asked->meaning.most_bits);
    }
    return true;
}
