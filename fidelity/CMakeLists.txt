gpuj2k_sources(contest.c draft.c error_plan.c errors_cpu.c errors_cuda.cu excerpt.c landing.c max_error.c measure.c
  original.c pipeline.c psnr.c psnr_contest.c repair_cpu.c repair_cuda.cu step_trial.c)
gpuj2k_vector_sources(errors_vector.c repair_vector.c)
