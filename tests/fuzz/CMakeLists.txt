# With libFuzzer in the fuzz preset; elsewhere a target only replays the files that it is given.
find_package(ZLIB REQUIRED)
add_library(gpuj2k_fuzzing STATIC fuzzing.c)
target_link_libraries(gpuj2k_fuzzing PUBLIC gpuj2k_kit gpuj2k_imageio gpuj2k ZLIB::ZLIB)
add_executable(fuzz_seeds seeds.c)
target_link_libraries(fuzz_seeds PRIVATE gpuj2k_fuzzing)

if(GPUJ2K_SANITIZE MATCHES fuzzer)
  target_link_options(gpuj2k_fuzzing INTERFACE -fsanitize-link-c++-runtime)
  target_link_libraries(gpuj2k_fuzzing PUBLIC stdc++)
  # Watching comparisons guides the fuzzer through the parsers, and only slows the loops over samples.
  target_compile_options(gpuj2k_objects PRIVATE -fno-sanitize-coverage=trace-cmp)
  file(GLOB_RECURSE parsers ${PROJECT_SOURCE_DIR}/container/*.c ${PROJECT_SOURCE_DIR}/model/*.c)
  set_source_files_properties(${parsers} TARGET_DIRECTORY gpuj2k_objects
    PROPERTIES COMPILE_OPTIONS -fsanitize-coverage=trace-cmp)
endif()

foreach(name headers decode transcode readers meanings options kernels)
  add_executable(fuzz_${name} targets/${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE gpuj2k_fuzzing)
  if(GPUJ2K_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
endforeach()
