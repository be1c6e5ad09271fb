/* The headers of a transcoded file: the source's, with the other block coder, one layer unless
 * its layers are kept, and any new organisation. */
#ifndef TRANSCODER_PLAN_H
#define TRANSCODER_PLAN_H

#include "decoder/image.h"
#include "encoder/file/output.h"

typedef struct {
    const gpuj2k_image *image;
    uint32_t flags;
    bool replaces_metadata, reorganises;
    gpuj2k_metadata metadata;
    gpuj2k_coding organisation;
} transcode_request;

uint8_t kept_block_styles(const transcode_request *asked); /* gpuj2k_block_style bits */
bool plan_transcoded_file(file_plan *plan, const transcode_request *asked, arena *memory,
                          diagnosis *why);
/* Whether any tile has more than one layer. */
bool plan_has_layers(const file_plan *plan);
/* For a file that has been laid out. */
bool keeps_profile_caps(output_file *file, const gpuj2k_image *source);

#endif
