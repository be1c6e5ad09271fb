gpuj2k_sources(allocation.c bands.c block_list.c codewords.c colour.c image.c inspect.c job.c
  pipeline.c queries.c request.c resizing.c stages.c strip.c tile_cache.c tile_plan.c view.c)
gpuj2k_sources(floats.c wide.c)
gpuj2k_sources(check_imf.c xyz.c xyz_strips.c)
