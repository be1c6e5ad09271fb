# Languages, GPU architectures, and the flags that every target of the project is built with.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(GPUJ2K_CCACHE ccache DOC "The compiler cache, or OFF for none")
  foreach(language C CXX CUDA)
    if(GPUJ2K_CCACHE AND NOT CMAKE_${language}_COMPILER_LAUNCHER)
      set(CMAKE_${language}_COMPILER_LAUNCHER ${GPUJ2K_CCACHE})
    endif()
  endforeach()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF) # which puts the standard on the command line, where clang-tidy needs it
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

# Machine code for sm_75 and each later architecture that the toolkit knows, and PTX for the newest.
function(gpuj2k_every_architecture result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE codes)
  string(REGEX MATCHALL "[0-9]+" numbers "${codes}")
  list(FILTER numbers INCLUDE REGEX "^(7[5-9]|[89][0-9]|[1-9][0-9][0-9])$")
  if(SKBUILD) # pip's users wait for this, and a GPU runs the code of its generation's first
    list(FILTER numbers INCLUDE REGEX "^75$|0$")
  endif()
  list(SORT numbers COMPARE NATURAL)
  list(POP_BACK numbers newest)
  list(TRANSFORM numbers APPEND -real)
  set(${result} ${numbers} ${newest} PARENT_SCOPE)
endfunction()

# GPUJ2K_KERNELS says what becomes of the .cu files: cuda, simt or none.
set(GPUJ2K_KERNELS none)
if(GPUJ2K_SIMT)
  enable_language(CXX)
  set(GPUJ2K_KERNELS simt)
elseif(GPUJ2K_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      gpuj2k_every_architecture(CMAKE_CUDA_ARCHITECTURES)
    endif()
    enable_language(CXX)
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
    set(CMAKE_CUDA_RUNTIME_LIBRARY None) # linked by name below, so that C programs get it too
    set(GPUJ2K_KERNELS cuda)
  endif()
endif()
message(STATUS "gpuj2k kernels: ${GPUJ2K_KERNELS} ${CMAKE_CUDA_ARCHITECTURES}")

add_library(gpuj2k_flags INTERFACE)
target_include_directories(gpuj2k_flags INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(gpuj2k_flags INTERFACE _GNU_SOURCE _FILE_OFFSET_BITS=64)

# Contraction is off on both sides, so that float results are the same bits everywhere.
set(host_flags -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
set(cuda_flags -fmad=false -lineinfo --threads=0 -Xfatbin=-compress-all)
if(GPUJ2K_WERROR)
  list(APPEND host_flags -Werror)
  list(APPEND cuda_flags -Werror=all-warnings)
endif()
list(JOIN host_flags , joined_host_flags)
target_compile_options(gpuj2k_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags};-Wconversion;-Wundef;-Wvla>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags};-Xcompiler=${joined_host_flags}>")

if(GPUJ2K_SANITIZE)
  target_compile_options(gpuj2k_flags INTERFACE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${GPUJ2K_SANITIZE};-fno-sanitize-recover=all>")
  target_link_options(gpuj2k_flags INTERFACE -fsanitize=${GPUJ2K_SANITIZE})
endif()
if(GPUJ2K_KERNELS STREQUAL "simt")
  target_compile_definitions(gpuj2k_flags INTERFACE GPUJ2K_SIMT)
  # Kernels move data through vector types, which nvcc allows to alias. At -O3, GCC 12's vectoriser
  # loses signs in the Part 1 encoder's kernel.
  target_compile_options(gpuj2k_flags INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing;-fno-tree-slp-vectorize;-Wno-unknown-pragmas>")
endif()
