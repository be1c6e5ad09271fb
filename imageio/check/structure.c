#include "imageio/check/structure.h"

#include "gpuj2k/cinema.h"

#include <strings.h>

void check_warnings(uint32_t warnings, verdict *found) {
    /* A decoder is to skip a marker that it does not know (T.800 A.1). */
    note_library_warnings(&found->notes, warnings & GPUJ2K_W_UNKNOWN_MARKER);
    note_library_warnings(&found->violations, warnings & ~(uint32_t)GPUJ2K_W_UNKNOWN_MARKER);
}

void check_structure(const coded_file *coded, const char *path, verdict *found) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    (void)gpuj2k_get_info(coded->image, &info);
    check_warnings(info.warnings, found);
    const char *extension = path ? path_extension(path) : "";
    const blob whole = {(uint8_t *)coded->file.data, coded->file.size};
    const bool is_bare = whole.data[0] == 0xFF;
    if (is_bare && (!strncasecmp(extension, "jp2", 3) || !strncasecmp(extension, "jph", 3)))
        note_violation(found, "it is named .%.3s, but is a bare codestream", extension);
    check_markers(coded, is_bare ? whole : check_boxes(coded, found), found);
    /* Only a warning, since every decoder reads such a file and validators pass it. */
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (GPUJ2K_IS_IMF(info.capabilities) && gpuj2k_check_imf(coded->image, 0, &report) != GPUJ2K_OK)
        note_warning(&found->notes, "its Rsiz claims more than it keeps: %s", report.message);
}
