# With libFuzzer in the fuzz preset; elsewhere a target only replays the files that it is given.
add_library(gpuj2k_fuzzing STATIC fuzzing.c)
target_link_libraries(gpuj2k_fuzzing PUBLIC gpuj2k_checking gpuj2k_formats gpuj2k)
add_executable(fuzz_seeds seeds.c)
target_link_libraries(fuzz_seeds PRIVATE gpuj2k_fuzzing)
if(GPUJ2K_SANITIZE MATCHES fuzzer) # the emulated kernels need the sanitizers' C++ half
  target_link_options(gpuj2k_fuzzing INTERFACE -fsanitize-link-c++-runtime)
endif()

foreach(name headers decode transcode readers options kernels)
  add_executable(fuzz_${name} targets/${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE gpuj2k_fuzzing)
  if(GPUJ2K_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
endforeach()
