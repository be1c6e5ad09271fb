/* What the JPEG reader and writer share. After an error libjpeg jumps back to the caller's setjmp.
 */
#ifndef IMAGEIO_JPEG_COMMON_H
#define IMAGEIO_JPEG_COMMON_H

#include "imageio/drivers.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

typedef struct {
    struct jpeg_error_mgr manager; /* first, as libjpeg points to it */
    jmp_buf way_out;
    remarks *notes;
} jpeg_errors;

struct jpeg_error_mgr *jpeg_report_to(jpeg_errors *errors, remarks *notes);
/* Adobe's programs store CMYK with 0 for full ink, and every reader has followed them. */
void jpeg_invert_inks(uint8_t *to, const uint8_t *from, size_t count);

/* segments.c */
/* Refuses a file that is cut or holds several pictures, before libjpeg would find out. */
bool jpeg_check_segments(const input_file *file, remarks *notes);
bool jpeg_describe_metadata(j_decompress_ptr jpeg, const input_file *file, description *described,
                            remarks *notes);
uint32_t jpeg_holds_metadata(const description *described);
/* The first is for before the compression starts, and the second for right after. */
void jpeg_set_density(j_compress_ptr jpeg, const description *described);
void jpeg_write_metadata(j_compress_ptr jpeg, const description *described);

#endif
