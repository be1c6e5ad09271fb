gpuj2k_sources(transcode.c transcode_plan.c transcode_slice.c)
