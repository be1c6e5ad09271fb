add_executable(gpuj2k-bench
  buffer.c bus.c callers.c commands.c frames.c main.c nvjpeg_search.c ours.c outputs.c
  plain_files.c rows_callers.c rows_cliffs.c rows_codec.c rows_command.c rows_cpu.c rows_folders.c
  rows_region.c rows_resize.c rows_wavelet.c session.c workload.c)
target_link_libraries(gpuj2k-bench PRIVATE gpuj2k_peers)
target_compile_definitions(gpuj2k-bench PRIVATE PEERS_FOLDER="${GPUJ2K_PEERS}")

add_subdirectory(openjp2)

if(GPUJ2K_KERNELS STREQUAL "cuda")
  target_sources(gpuj2k-bench PRIVATE gpu.c)
  add_subdirectory(integral)
  add_subdirectory(timeline)
  target_link_libraries(gpuj2k-bench PRIVATE CUDA::cudart_static)
  set(fetched ${GPUJ2K_PEERS}/nv/nvidia/nvjpeg2k)
  find_library(NVJPEG2K_LIBRARY NAMES libnvjpeg2k.so.0 nvjpeg2k HINTS ${fetched}/lib NO_CACHE)
  find_path(NVJPEG2K_HEADERS nvjpeg2k.h HINTS ${fetched}/include NO_CACHE)
else()
  target_sources(gpuj2k-bench PRIVATE gpu_absent.c)
endif()

if(NVJPEG2K_LIBRARY AND NVJPEG2K_HEADERS)
  target_sources(gpuj2k-bench PRIVATE nvjpeg.c)
  target_include_directories(gpuj2k-bench SYSTEM PRIVATE ${NVJPEG2K_HEADERS})
  target_link_libraries(gpuj2k-bench PRIVATE ${NVJPEG2K_LIBRARY})
else()
  target_sources(gpuj2k-bench PRIVATE nvjpeg_absent.c)
endif()

if(GPUJ2K_TESTS)
  gpuj2k_add_check(bench gpuj2k-bench --shrink 16 --pass-ms 2)
  find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
  add_test(NAME compare_builds COMMAND Python3::Interpreter -B -m unittest -v test_compare_builds
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/bench)
endif()
