# These build with gpuj2k itself, or on their own:
#
#   cmake -S examples -B build-examples                           with an installed gpuj2k
#   cmake -S examples -B build-examples -DGPUJ2K_GIT_URL=URL      fetching and building it
cmake_minimum_required(VERSION 3.22)
project(gpuj2k_examples LANGUAGES C)

if(GPUJ2K_GIT_URL)
  set(GPUJ2K_GIT_TAG main CACHE STRING "The revision of gpuj2k to fetch")
  include(FetchContent)
  FetchContent_Declare(gpuj2k GIT_REPOSITORY ${GPUJ2K_GIT_URL} GIT_TAG ${GPUJ2K_GIT_TAG})
  FetchContent_MakeAvailable(gpuj2k)
elseif(NOT TARGET gpuj2k::gpuj2k)
  find_package(gpuj2k REQUIRED)
endif()

function(add_example name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE gpuj2k::gpuj2k ${ARGN})
  if(NOT PROJECT_IS_TOP_LEVEL)
    target_link_libraries(${name} PRIVATE gpuj2k_flags)
  endif()
endfunction()

add_example(decode_to_memory)
add_example(regions)

if(PROJECT_IS_TOP_LEVEL)
  find_package(CUDAToolkit QUIET)
endif()
if(TARGET CUDA::cudart_static)
  add_example(batch_to_device CUDA::cudart_static)
endif()
# It reads and writes pictures with the command's formats, so it builds only inside the project.
if(TARGET CUDA::cufft AND TARGET gpuj2k_imageio)
  add_subdirectory(hologram)
endif()
