/* libpng's messages as remarks. After an error it jumps back to the caller's setjmp. */
#ifndef IMAGEIO_PNG_ERRORS_H
#define IMAGEIO_PNG_ERRORS_H

#include "imageio/drivers.h"

#include <png.h>

#define XMP_KEYWORD "XML:com.adobe.xmp"

static inline void on_png_error(png_structp png, png_const_charp message) {
    note_error(png_get_error_ptr(png), "PNG: %s", message);
    png_longjmp(png, 1);
}

static inline void on_png_warning(png_structp png, png_const_charp message) {
    note_warning(png_get_error_ptr(png), "PNG: %s", message);
}

/* Lifts the limit of a million pixels a side, and leaves judging sRGB profiles to others. */
static inline void relax_png_checks(png_structp png) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_benign_errors(png, 1);
    (void)png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
}

#endif
