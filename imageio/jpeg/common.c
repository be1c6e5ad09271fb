#include "imageio/jpeg/common.h"

#include <jerror.h>

static void on_error(j_common_ptr jpeg) {
    jpeg_errors *errors = (jpeg_errors *)jpeg->err;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    note_error(errors->notes, "JPEG: %s", message);
    longjmp(errors->way_out, 1);
}

/* libjpeg only warns when the data ends early or makes no sense, and makes up the rest. */
static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_BOGUS_ICC &&
        code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

struct jpeg_error_mgr *jpeg_report_to(jpeg_errors *errors, remarks *notes) {
    (void)jpeg_std_error(&errors->manager);
    errors->manager.error_exit = on_error;
    errors->manager.emit_message = on_message;
    errors->notes = notes;
    return &errors->manager;
}

void jpeg_invert_inks(uint8_t *to, const uint8_t *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = (uint8_t)~from[i];
}
