/* Decoding to a cloud-optimised GeoTIFF: tiled and compressed, with overviews, and in the order
 * that lets a reader find any tile from the file's first bytes. */
#ifndef IMAGEIO_JPEG2000_PYRAMID_H
#define IMAGEIO_JPEG2000_PYRAMID_H

#include "imageio/jpeg2000/plans.h"

typedef struct {
    gpuj2k_codec *codec;
    const coded_file *coded;
    /* These four are what plan_decoding was given. The form has TIFF_FORM_CLOUD. */
    const gpuj2k_view *asked;
    const meaning_options *meaning;
    const read_options *reading;
    const write_options *form;
    decoding_plan *plan;
} pyramid_job;

/* Blocks until the file is written, so it is not for one of the codec's threads. It holds only
 * strips in memory, and needs room for a second copy of the file. The report is the picture's. */
bool decode_pyramid(const pyramid_job *job, const char *path, gpuj2k_report *report,
                    remarks *notes);

#endif
