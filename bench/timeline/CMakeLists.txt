if(TARGET CUDA::cupti)
  add_library(gpuj2k-timeline MODULE recorder.c)
  target_link_libraries(gpuj2k-timeline PRIVATE gpuj2k_flags CUDA::cupti)
endif()
