gpuj2k_sources(block_run.c bound.c delivery.c depth.c layers.c output.c part.c pipeline.c
  recipe.c recipe_goals.c recipe_image.c cinema.c recipe_steps.c round.c stages.c strips.c
  transcode.c transcode_plan.c transcode_slice.c windows.c)
