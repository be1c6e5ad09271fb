/* check: the headers are held to the standard and the profile, and then every block is decoded. */
#include "cli/messages/text.h"
#include "cli/tasks/task.h"

#include <stdlib.h>

/* ---- The steps ------------------------------------------------------------------------------ */

static bool compare_with_profile(task *self) {
    const settings *asked = self->asked;
    const double last_target = asked->target ? asked->targets.values[asked->targets.count - 1] : 0;
    file_profile wanted = {asked->coding,
                           asked->stated,
                           asked->unwanted_flags,
                           asked->needs,
                           asked->target == TARGET_RATIO ? last_target : 0,
                           asked->frame_rate};
    gpuj2k_coding *coding = &wanted.coding;
    coding->target_bytes = asked->target == TARGET_BYTES ? (uint64_t)last_target : 0;
    wanted.needs |= asked->wants_colour_transform ? GPUJ2K_NEEDS_COLOUR_TRANSFORM : 0U;
    wanted.unwanted_flags |= (asked->coder == CODER_CLASSIC ? GPUJ2K_HT : 0U) |
                             (asked->preset.flags & GPUJ2K_PRESET_ALWAYS_BARE ? GPUJ2K_BOXED : 0U);
    if (asks_for_loss(asked)) {
        wanted.stated &= ~(uint32_t)STATES_LOSSLESS;
        /* A largest error may leave no room for loss, as beside NoData. */
        if (asked->has_preset && !coding->wavelet && !coding->max_error)
            coding->wavelet = GPUJ2K_WAVELET_97;
    }
    if (asked->target == TARGET_PSNR || coding->max_error)
        note_warning(&self->found->notes, "its %s is not checked; compare it with its source",
                     coding->max_error ? "largest error" : "PSNR");
    /* An IMF profile leaves a choice of levels and tiles, which is held to its rules instead. */
    if (asks_for_imf(asked))
        wanted.stated &= ~(uint32_t)((coding->tile_width ? 0 : STATES_TILES) |
                                     (coding->precinct_count ? 0 : STATES_PRECINCTS));
    else if (!fit_to_preset(self, &self->decoding.decoded.pixels, coding))
        return false;
    check_profile(&self->coded, &wanted, self->found);
    return true;
}

static bool end_check(task *self) {
    (void)self;
    return true;
}

static int drop_rows(void *user, uint32_t y, uint32_t rows, const void *from) {
    task *self = user;
    (void)from;
    count_rows_as_progress(self, y + rows, self->height);
    return 0;
}

static bool decode_every_block(task *self) {
    decoding_plan *plan = &self->decoding;
    if (!self->is_in_strips)
        return await_whole(self, end_check);
    plan->decoded.pixels.size = 0;
    plan->decoded.pixels.user = self;
    plan->decoded.pixels.write_rows = drop_rows;
    return await_decode(self, &self->coded, &plan->view, &plan->decoded.pixels, end_check);
}

bool begin_check(task *self) {
    decoding_plan *plan = &self->decoding;
    frame *decoded = &plan->decoded;
    plan->view = (gpuj2k_view){sizeof plan->view, .flags = GPUJ2K_RAW_COMPONENTS};
    self->found = calloc(1, sizeof *self->found);
    if (!self->found)
        return refuse_memory(&self->notes);
    if (!open_input(self, &self->coded.file) ||
        !coded_open(&self->coded, self->codec, &self->notes))
        return false;
    check_structure(&self->coded, self->file->input, self->found);
    if (self->found->notes.error[0])
        return refuse(&self->notes, "%s", self->found->notes.error);
    if (!frame_describe(decoded, self->coded.image, &plan->view, &self->notes) ||
        (self->asked->states_coding && !compare_with_profile(self)))
        return false;
    gpuj2k_inspection whole = GPUJ2K_INIT(gpuj2k_inspection);
    (void)gpuj2k_inspect(self->coded.image, GPUJ2K_INSPECT_TILE_PARTS, &whole, NULL);
    if (whole.codestreams > 1)
        return refuse(&self->notes, "it holds %u codestreams, and only the first could be decoded",
                      whole.codestreams);
    frame_keep_planes_apart(decoded);
    self->height = decoded->pixels.height;
    self->is_in_strips = !decoded->is_planar && (is_large(self->asked, decoded->bytes) ||
                                                 cpu_gains_from_strips(self->asked));
    return await_memory(self, &decoded->pixels, decoded->bytes, decode_every_block);
}

/* ---- The verdict ---------------------------------------------------------------------------- */

static void print_finding(const char *path, const char *kind, const char *lines) {
    for (size_t length; *lines; lines += length + (lines[length] != '\0')) {
        char line[sizeof((remarks){0}).error];
        length = strcspn(lines, "\n");
        (void)snprintf(line, sizeof line, "%.*s", (int)length, lines);
        print_escaped(stdout, path);
        (void)printf(": %s", kind);
        print_escaped(stdout, line);
        (void)putchar('\n');
    }
}

static void print_findings(const task *self, const verdict *found, bool passes) {
    const char *path = self->file->input;
    flockfile(stdout);
    show_status(NULL);
    print_finding(path, self->notes.is_damaged ? "damaged: " : "not checked: ", self->notes.error);
    print_finding(path, "invalid: ", found->violations.warnings);
    print_finding(path, "off the profile: ", found->deviations.warnings);
    if (!self->asked->quiet) {
        print_finding(path, "warning: ", found->notes.warnings);
        print_finding(path, "", passes ? "ok" : "");
    }
    funlockfile(stdout);
}

/* An answer is null if the file could not be looked at far enough to give it. */
static void add_answer(cJSON *line, const char *key, bool is_known_no, bool is_known_yes) {
    json_add(line, key,
             is_known_no || is_known_yes ? cJSON_CreateBool(!is_known_no) : cJSON_CreateNull());
}

static void print_json(const task *self, const verdict *found, bool is_decoded, bool passes) {
    const bool is_damaged = self->notes.is_damaged;
    cJSON *line = cJSON_CreateObject();
    json_add_text(line, "file", self->file->input);
    json_add_text(line, "status", passes ? "ok" : "failed");
    add_answer(line, "sound", is_damaged, is_decoded);
    add_answer(line, "valid", is_damaged || found->violations.warnings[0], is_decoded);
    if (self->asked->states_coding)
        add_answer(line, "meets_profile", found->deviations.warnings[0], is_decoded);
    json_add_lines(line, "violations", found->violations.warnings);
    json_add_lines(line, "deviations", found->deviations.warnings);
    json_add_lines(line, "warnings", found->notes.warnings);
    if (is_decoded)
        json_add_text(line, "backend", backend_name(self->backend));
    else
        json_add_text(line, "error", self->notes.error);
    json_print(line);
}

bool tell_verdict(task *self, bool is_decoded) {
    verdict nothing = {0}, *found = self->found ? self->found : &nothing;
    check_warnings(self->report.warnings, found);
    if (self->notes.over_memory_limit)
        add_advice(&self->notes, "--max-memory lifts this limit");
    const bool passes =
        is_decoded && !found->violations.warnings[0] && !found->deviations.warnings[0];
    if (self->asked->json)
        print_json(self, found, is_decoded, passes);
    else
        print_findings(self, found, passes);
    return passes;
}
