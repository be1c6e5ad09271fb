gpuj2k_sources(forecast.c gains.c ladder.c survey_cpu.c survey_cuda.cu)
gpuj2k_vector_sources(survey_vector.c)
