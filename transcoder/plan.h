/* The headers of a transcoded file: the source's, with the other block coder and one layer. */
#ifndef TRANSCODER_PLAN_H
#define TRANSCODER_PLAN_H

#include "decoder/image.h"
#include "encoder/file/output.h"

typedef struct {
    const gpuj2k_image *image;
    uint32_t flags;
    bool replaces_metadata;
    gpuj2k_metadata metadata;
} transcode_request;

/* `codings` receives each tile's own, which is the plan's where the tile has none. */
bool plan_transcoded_file(file_plan *plan, const tile_coding **codings,
                          const transcode_request *asked, arena *memory, diagnosis *why);
/* For a file that has been laid out. */
bool keeps_profile_caps(output_file *file, const gpuj2k_image *source);

#endif
